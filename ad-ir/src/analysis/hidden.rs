//! Finds where reverse mode needs the common witness, because a float's way is hidden in memory.
//!
//! # Note [The common witness]
//!
//! ```text
//! let logs: Vec<f64> = weights.iter().map(|w| w.ln()).collect();
//! log_sum_exp(&logs)
//! ```
//!
//! At a weight of zero the adjoint of its logarithm vanishes in another function, and neither a witness nor a
//! mark can come back with it (see Note [Vanished derivatives]). So the runtime keeps one witness for all
//! such floats, for as long as an entry point runs.
//!
//! A float is *hidden* if it comes out of memory that a steep result may have gone into. A slope that depends
//! on it *reports* to the common witness if it is zero under an adjoint that is not. A steep result is
//! *exposed* if it goes into such memory, and then adds the common witness to its own. That may give NaN for
//! an infinite slope that was merely unused, but only in a pass in which another derivative has vanished.
//!
//! A root is finite where it is steep, and a product or a cosine is what hides that. A logarithm or a
//! quotient is infinite, and takes an exponential or the like. Each [`Extreme`] has a witness of its own.

use super::flows::{Flows, joins, moves, origins};
use super::vanishing::is_saturating;
use super::zeros::{Zeros, field_for};
use super::{Activity, Term, Terms, cancelling};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Call, Callee, Extreme, FloatFn, Function, Op, OpKind, Operator, Origin, Pass, Phase, Prim,
    Region, RegionId, Steepness, Value,
};

#[derive(Default)]
pub struct Hidden {
    /// The terms that report, by result and operand.
    reports: HashMap<(Value, Value), Extreme>,
    /// The floats that add the common witness to their own.
    exposed: HashMap<Value, Extreme>,
    /// The function reports once and for all, with no test. It does if a loop multiplies two hidden floats,
    /// so that a product of matrices stays one, and if it both adds and subtracts a float, whose adjoints may
    /// then cancel.
    pub reports_always: bool,
    /// The arms that do the same. See Note [Changed roots].
    pub reporting_arms: HashSet<RegionId>,
    /// The roots that are steeper than a square root, and tell the runtime's array rules so. Those take an infinite
    /// adjoint times a slope of zero for zero, as suits a length.
    pub high_roots: HashSet<Value>,
    /// What may lead to one or to a logarithm, where the steps of an array expression cannot do that either.
    pub before_high_roots: HashSet<Origin>,
    pub zeros: Zeros,
}

/// A term whose slope may be zero just where its operand is extreme.
struct Bend {
    result: Value,
    operand: Value,
    extreme: Extreme,
    /// The other factor, if this is a product in a loop.
    cofactor: Option<Value>,
}

struct Survey<'a> {
    function: &'a Function,
    activity: &'a Activity,
    terms: &'a Terms,
    is_callee: bool,
    flows: Flows,
    /// Each value that becomes a part of a whole, and that whole.
    packings: Vec<(Value, Origin)>,
    /// What other code has filled.
    arrivals: Vec<Origin>,
    /// What other code will read.
    departures: Vec<Origin>,
    sources: Vec<(Value, Extreme)>,
    bends: Vec<Bend>,
    /// The floats that are subtracted or negated.
    negated: HashSet<Value>,
    /// Those that have any other use in arithmetic.
    unnegated: HashSet<Value>,
}

impl Hidden {
    pub fn of(function: &Function, activity: &Activity, terms: &Terms, is_callee: bool) -> Self {
        let mut hidden = Self::default();
        if function.options.has_strong_zero {
            return hidden;
        }
        hidden.zeros = Zeros::of(function, terms);
        hidden.reporting_arms = cancelling::regions(function, activity, terms, &hidden.zeros);
        hidden.reports_always = hidden.reporting_arms.remove(&function.body.id) || hidden.zeros.has_unwatched;
        let mut survey = Survey {
            function,
            activity,
            terms,
            is_callee,
            flows: Flows::default(),
            packings: Vec::new(),
            arrivals: Vec::new(),
            departures: Vec::new(),
            sources: Vec::new(),
            bends: Vec::new(),
            negated: HashSet::default(),
            unnegated: HashSet::default(),
        };
        survey.region(&function.body, false);
        if is_callee {
            survey.departures.extend(origins(&function.body.yields));
            for &input in &function.inputs {
                survey.share(Origin::Var(input));
            }
        }
        survey.find(Extreme::Finite, &mut hidden);
        survey.find(Extreme::Infinite, &mut hidden);
        survey.find_high_roots(&mut hidden);
        hidden
    }

    pub fn report(&self, result: Value, term: &Term) -> Option<Extreme> {
        self.reports.get(&(result, term.operand)).copied()
    }

    pub fn exposed(&self) -> impl Iterator<Item = Value> {
        self.exposed.keys().copied()
    }

    pub fn exposure(&self, value: Value) -> Option<Extreme> {
        self.exposed.get(&value).copied()
    }
}

/// Whether `op` puts `part` in a field that no derivative reads.
pub(super) fn is_unread(function: &Function, op: &Op, part: Value) -> bool {
    field_for(op, part).is_some_and(|it| function.root_names.unread_fields.contains(&it))
}

impl Survey<'_> {
    fn holds_floats(&self, origin: Origin) -> bool {
        match origin {
            Origin::Value(value) => self.activity.value(value),
            Origin::Var(var) => self.activity.var(var),
        }
    }

    fn is_float(&self, origin: Origin) -> bool {
        self.function.types.is_float(match origin {
            Origin::Value(value) => self.function.ty(value),
            Origin::Var(var) => self.function.vars[var].ty,
        })
    }

    fn flow(&mut self, from: Origin, to: Origin) {
        if self.holds_floats(from) && self.holds_floats(to) {
            self.flows.add(from, to);
        }
    }

    /// Other code may both fill and read `origin`. A whole float needs none of this, since it has marks.
    fn share(&mut self, origin: Origin) {
        if self.holds_floats(origin) && !self.is_float(origin) {
            self.arrivals.push(origin);
            self.departures.push(origin);
        }
    }

    fn region(&mut self, region: &Region, is_in_loop: bool) {
        for op in &region.ops {
            for inner in &op.regions {
                self.region(inner, is_in_loop || matches!(op.kind, OpKind::Loop(_)));
            }
            for (from, to) in joins(op) {
                self.flow(Origin::Value(from), Origin::Value(to));
            }
            match &op.kind {
                OpKind::Prim(prim) => self.prim(op, prim, is_in_loop),
                OpKind::Call(call) if call.phase == Phase::Plain && self.activity.call(call) => {
                    self.call(op, call);
                }
                _ => self.memory(op),
            }
        }
    }

    fn prim(&mut self, op: &Op, prim: &Prim, is_in_loop: bool) {
        let result = op.results[0];
        for &arg in &op.args {
            self.flow(Origin::Value(arg), Origin::Value(result));
        }
        let Some(terms) = self.terms.get(&result) else { return };
        for term in terms {
            let is_negated = term.negated && term.factor.is_none();
            if is_negated { &mut self.negated } else { &mut self.unnegated }.insert(term.operand);
        }
        let Some(function) = prim.float_fn() else { return };
        if terms.iter().any(|term| term.steepness.is_some()) {
            self.sources.push((result, Extreme::given_by(function)));
        }
        let is_product = matches!(function, FloatFn::Mul | FloatFn::MulAdd);
        // A product hides a root only if both its factors are zero, so one of its terms is enough.
        for term in terms.iter().take(if is_product { 1 } else { terms.len() }) {
            let Some(slope) = term.factor else { continue };
            let is_bend = match function {
                FloatFn::Mul | FloatFn::MulAdd => self.activity.value(slope),
                FloatFn::Cos | FloatFn::Cosh | FloatFn::Powi => true,
                _ => is_saturating(function, op, term),
            };
            if is_bend {
                let cofactor = (is_product && is_in_loop && slope != term.operand).then_some(slope);
                let extreme = if function == FloatFn::Powi && term.steepness.is_none() {
                    Extreme::Finite
                } else {
                    Extreme::flattening(function)
                };
                self.bends.push(Bend { result, operand: term.operand, extreme, cofactor });
            }
        }
    }

    fn call(&mut self, op: &Op, call: &Call) {
        let result = op.results[0];
        let places = op.places.iter().map(|place| Origin::Var(place.root));
        for argument in origins(&op.args).into_iter().chain(places) {
            self.flow(argument, Origin::Value(result));
            self.departures.push(argument);
        }
        let mut wholes: Vec<_> = op.written(self.function).map(|place| Origin::Var(place.root)).collect();
        for &written in &wholes {
            self.share(written);
        }
        wholes.push(Origin::Value(result));
        // The runtime's own rules do not look at the common witness for what they put into a whole.
        wholes.retain(|&whole| !self.is_float(whole));
        for (&part, &whole) in op.args.iter().flat_map(|part| wholes.iter().map(move |whole| (part, whole))) {
            self.flow(Origin::Value(part), whole);
            self.packings.push((part, whole));
        }
        for closure in &op.regions {
            self.departures.extend(origins(&closure.yields));
        }
        for argument in &call.arguments {
            if let Pass::Closure(_, parameters) = &argument.pass {
                parameters.iter().for_each(|&(var, _)| self.share(Origin::Var(var)));
            }
        }
        if !self.is_float(Origin::Value(result)) {
            self.arrivals.push(Origin::Value(result));
        }
        let may_be_steep = match &call.callee {
            Callee::Operator(operator) => *operator == Operator::Binary(Binary::Div),
            Callee::Method(name, _) => {
                FloatFn::method(&name.to_string()).is_none_or(|method| method.steepness(0).is_some())
            }
            _ => true,
        };
        let ty = self.function.ty(result);
        if may_be_steep && (self.function.types.is_float(ty) || self.function.types.is_unknown(ty)) {
            self.sources.push((result, Extreme::Either));
        }
    }

    fn memory(&mut self, op: &Op) {
        let place = op.places.first();
        let is_part = match op.kind {
            OpKind::Construct(_) | OpKind::Insert => true,
            _ => place.is_some_and(|place| !place.path.is_empty()),
        };
        for (from, to) in moves(op) {
            if matches!(from, Origin::Value(part) if is_unread(self.function, op, part)) {
                continue;
            }
            self.flow(from, to);
            match (from, to) {
                (Origin::Value(part), _) if is_part => self.packings.push((part, to)),
                (Origin::Var(var), Origin::Value(given))
                    if self.is_callee
                        && !is_part
                        && self.is_float(to)
                        && self.function.inputs.contains(&var) =>
                {
                    self.sources.push((given, Extreme::Either));
                }
                _ => {}
            }
        }
    }

    fn sources_of(&self, extreme: Extreme) -> Vec<Value> {
        self.sources.iter().filter(|(_, given)| given.covers(extreme)).map(|&(source, _)| source).collect()
    }

    /// The sources at `extreme`, and all that they lead to.
    fn after_sources(&self, extreme: Extreme) -> (Vec<Value>, HashSet<Origin>) {
        let mut sources = self.sources_of(extreme);
        let mut starts = origins(&sources);
        if extreme == Extreme::Finite {
            // What makes an infinity finite again may make a root, as `(0.5 * x.ln()).exp()` does.
            let infinite = self.sources_of(Extreme::Infinite);
            let after_infinite = self.flows.after(origins(&infinite));
            let ends = self.bends.iter().filter(|bend| {
                bend.extreme.covers(Extreme::Infinite)
                    && after_infinite.contains(&Origin::Value(bend.operand))
            });
            starts.extend(ends.clone().map(|bend| Origin::Value(bend.result)));
            let before_end = self.flows.before(ends.map(|bend| Origin::Value(bend.operand)));
            sources
                .extend(infinite.into_iter().filter(|&source| before_end.contains(&Origin::Value(source))));
        }
        (sources, self.flows.after(starts))
    }

    /// The floats that are both added and subtracted. Only finite ones can cancel.
    fn opposed(&self, extreme: Extreme) -> Vec<Origin> {
        let both = self.negated.intersection(&self.unnegated).copied().map(Origin::Value);
        if extreme == Extreme::Finite { both.collect() } else { Vec::new() }
    }

    /// Adds the reports about the floats in `unpacked`, and gives the floats that they are about.
    fn add_reports(&self, extreme: Extreme, unpacked: &HashSet<Origin>, hidden: &mut Hidden) -> Vec<Origin> {
        let is_hidden = |value| unpacked.contains(&Origin::Value(value));
        let mut reported = self.opposed(extreme);
        reported.retain(|float| unpacked.contains(float));
        hidden.reports_always |= !reported.is_empty();
        let watched = hidden.zeros.watched.iter().filter(|_| extreme == Extreme::Finite);
        reported.extend(watched.map(|&(_, root)| Origin::Value(root)));
        for bend in self.bends.iter().filter(|bend| bend.extreme.covers(extreme) && is_hidden(bend.operand)) {
            match bend.cofactor {
                Some(cofactor) if !is_hidden(cofactor) => continue,
                Some(_) => hidden.reports_always = true,
                None => _ = hidden.reports.insert((bend.result, bend.operand), bend.extreme),
            }
            reported.push(Origin::Value(bend.operand));
        }
        reported
    }

    fn find_high_roots(&self, hidden: &mut Hidden) {
        let is_high = |root: &Value| {
            self.terms.get(root).into_iter().flatten().any(|it| it.steepness == Some(Steepness::Logarithm))
        };
        let steep = self.sources.iter().map(|&(source, _)| source).filter(is_high).map(Origin::Value);
        let leaving = self.departures.iter().copied().filter(|_| self.function.root_names.has_high_roots);
        hidden.before_high_roots = self.flows.before(steep.chain(leaving));
        if self.is_callee || !self.departures.is_empty() {
            hidden.high_roots.extend(self.sources_of(Extreme::Finite).into_iter().filter(is_high));
        }
    }

    /// Adds what concerns one extreme.
    fn find(&self, extreme: Extreme, hidden: &mut Hidden) {
        let (sources, after_source) = self.after_sources(extreme);
        let packings = self.packings.iter().filter(|(part, _)| after_source.contains(&Origin::Value(*part)));
        let wholes = packings.clone().map(|&(_, whole)| whole);
        let unpacked = self.flows.after(wholes.chain(self.arrivals.iter().copied()));
        let reported = self.add_reports(extreme, &unpacked, hidden);

        let read = self.flows.before(reported.into_iter().chain(self.departures.iter().copied()));
        let packings = packings.filter(|(_, whole)| read.contains(whole));
        let parts: Vec<_> = packings.map(|&(part, _)| part).collect();
        let before_packing = self.flows.before(origins(&parts));
        let is_on_the_way = |float| after_source.contains(float) && before_packing.contains(float);
        let is_witnessed =
            |float: &&Origin| matches!(float, Origin::Value(it) if hidden.zeros.linear.contains(it));
        let may_cancel = self.opposed(extreme).iter().filter(|it| !is_witnessed(it)).any(is_on_the_way);
        hidden.reports_always |= may_cancel;

        // The witness of a steep operation starts where its result is packed, so that a branch or a `max` on the
        // way still makes a true zero. One for every call and parameter would slow ordinary loops down.
        let (steep, mut exposed): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|source| self.terms.contains_key(source));
        exposed.retain(|&source| before_packing.contains(&Origin::Value(source)));
        let after_steep = self.flows.after(origins(&steep));
        let is_steep_float = |&part: &Origin| after_steep.contains(&part) && self.is_float(part);
        exposed.extend(parts.into_iter().filter(|&part| is_steep_float(&Origin::Value(part))));
        for float in exposed {
            hidden.exposed.entry(float).and_modify(|known| *known = known.or(extreme)).or_insert(extreme);
        }
    }
}
