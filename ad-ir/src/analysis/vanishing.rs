//! Finds where reverse mode has to tell an adjoint that has vanished from one that was never there.
//!
//! # Note [Vanished derivatives]
//!
//! ```text
//! let sd = variance.sqrt();
//! if is_used { sd * sd } else { 0.0 }
//! ```
//!
//! At a variance of zero the adjoint of `sd` is zero either way, and meets an infinite slope. If `sd` is not
//! used, the product has to be zero. If it is, the adjoint has *vanished*: a slope that depends on `sd` is
//! zero just there, or terms have cancelled. The product is then a limit that first order cannot know, so it
//! has to be NaN.
//!
//! So each float between a steep operation and such a slope has a *witness* beside its adjoint: the sum of
//! the sizes of the adjoints that came to those slopes. Nothing reads it unless a slope is infinite. A local
//! buffer of roots or logarithms has one witness for all its floats. Across a call, a float's adjoint is its
//! own witness: one that has vanished is *marked* as `-0.0`, which no sum that starts from `0.0` can be. For
//! every other way through memory, see Note [The common witness] and Note [Roots in memory].
//!
//! If a root's operand is stationary, as in the length of a vector at the origin, the limit is zero after
//! all. So a root's NaN is a special one, a *doubt*, which a slope of zero further back settles.

use super::flows::{Flows, joins, moves, origins, reach};
use super::{Activity, Hidden, Term, Terms};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Call, Callee, Extreme, Function, Op, OpKind, Origin, Phase, Prim, Region, Storage, Value};
use crate::ir::{FloatFn, Steepness};

#[derive(Default)]
pub struct Vanishing {
    /// What has a witness, with a float of the witness's type.
    witnessed: HashMap<Origin, Value>,
    /// The results and operands whose slope can make an adjoint vanish.
    bends: HashSet<(Value, Value)>,
    /// The floats that are read from a place whose shadow may be marked for them.
    marking: HashSet<Value>,
    /// The floats that other code is given, and whose adjoints it may mark.
    given: HashSet<Value>,
    /// What a doubt can get to.
    doubtful: HashSet<Origin>,
    pub hidden: Hidden,
}

struct Survey<'a> {
    function: &'a Function,
    activity: &'a Activity,
    terms: &'a Terms,
    is_callee: bool,
    /// Between floats, and through buffers of roots and logarithms.
    close: Flows,
    /// What else goes into memory.
    stored: Flows,
    /// Roots and logarithms, and their constant multiples.
    roots: HashSet<Value>,
    /// The results of calls, and of steep operations that may be finite where they are steep.
    steep: Vec<Value>,
    /// The results of the other steep operations.
    infinite: Vec<Value>,
    /// The results and operands of operations that may make something finite of an infinity, with a slope of
    /// zero.
    saturating: Vec<(Value, Value)>,
    /// The floats that a caller gives.
    passed: Vec<Value>,
    /// The floats whose adjoints come from other code.
    returned: Vec<Value>,
    /// The results of calls that may be the roots of floats or of arrays.
    called_roots: Vec<Value>,
    found: Vanishing,
}

impl Vanishing {
    /// `is_callee` says that the seed comes from a caller's sweep, and the parameters' adjoints go back to
    /// it.
    pub fn of(function: &Function, activity: &Activity, terms: &Terms, is_callee: bool) -> Self {
        if function.options.has_strong_zero {
            return Self::default();
        }
        let mut survey = Survey {
            function,
            activity,
            terms,
            is_callee,
            close: Flows::default(),
            stored: Flows::default(),
            roots: HashSet::default(),
            steep: Vec::new(),
            infinite: Vec::new(),
            saturating: Vec::new(),
            passed: Vec::new(),
            returned: Vec::new(),
            called_roots: Vec::new(),
            found: Self { hidden: Hidden::of(function, activity, terms, is_callee), ..Self::default() },
        };
        survey.region(&function.body, true);
        if is_callee {
            survey.give(&function.body.yields);
        }
        survey.finish()
    }

    /// A float of the type of the witness of `origin`, if it has one.
    pub fn witness_like(&self, origin: Origin) -> Option<Value> {
        self.witnessed.get(&origin).copied()
    }

    pub fn bends(&self, result: Value, term: &Term) -> bool {
        self.bends.contains(&(result, term.operand))
    }

    pub fn marks_its_source(&self, value: Value) -> bool {
        self.marking.contains(&value)
    }

    pub fn may_be_marked(&self, value: Value) -> bool {
        self.given.contains(&value)
    }

    pub fn may_be_in_doubt(&self, value: Value) -> bool {
        self.doubtful.contains(&Origin::Value(value))
    }
}

/// Whether the slope of `term` can be zero because its operand is infinite, while the result is not.
pub(super) fn is_saturating(function: FloatFn, op: &Op, term: &Term) -> bool {
    match function {
        FloatFn::Div => term.operand == op.args[1],
        FloatFn::Powi => term.steepness.is_some(),
        FloatFn::Sqrt | FloatFn::Cbrt | FloatFn::Ln | FloatFn::Sin | FloatFn::Tan | FloatFn::Sinh => false,
        _ => {
            Extreme::flattening(function).covers(Extreme::Infinite)
                && !function.selects()
                && !function.is_linear()
        }
    }
}

impl Survey<'_> {
    fn is_float(&self, value: Value) -> bool {
        self.function.types.is_float(self.function.ty(value))
    }

    fn is_active_float(&self, value: Value) -> bool {
        self.is_float(value) && self.activity.value(value)
    }

    fn flow(&mut self, from: Value, to: Value) {
        if self.is_float(from) && self.is_float(to) {
            self.close.add(Origin::Value(from), Origin::Value(to));
        }
    }

    fn give(&mut self, values: &[Value]) {
        let floats: Vec<_> = values.iter().copied().filter(|&value| self.is_active_float(value)).collect();
        self.found.given.extend(&floats);
        self.returned.extend(floats);
    }

    /// Marks would keep a loop out of lanes, so one that makes no call has none.
    fn region(&mut self, region: &Region, has_marks: bool) {
        for op in &region.ops {
            let has_marks = match op.kind {
                OpKind::Loop(_) => op.regions[0].any(&mut |op| op.call().is_some()),
                _ => has_marks,
            };
            op.regions.iter().for_each(|region| self.region(region, has_marks));
            for (from, to) in joins(op) {
                self.flow(from, to);
                if !self.function.is_scalar(from) {
                    self.stored.add(Origin::Value(from), Origin::Value(to));
                }
            }
            match &op.kind {
                OpKind::Prim(prim) => self.prim(op, prim, has_marks),
                OpKind::Call(call) if call.phase == Phase::Plain && self.activity.call(call) => {
                    self.call(op, call);
                    self.give(&op.args);
                    op.regions.iter().for_each(|closure| self.give(&closure.yields));
                    if self.is_active_float(op.results[0]) {
                        self.steep.push(op.results[0]);
                    }
                }
                _ => self.memory(op, has_marks),
            }
        }
    }

    fn call(&mut self, op: &Op, call: &Call) {
        let values = op.args.iter().copied().map(Origin::Value);
        for argument in values.chain(op.places.iter().map(|place| Origin::Var(place.root))) {
            self.stored.add(argument, Origin::Value(op.results[0]));
        }
        if let Callee::Method(name, _) = &call.callee
            && let Some(rule) = FloatFn::method(&name.to_string())
            && (rule.steepness(0) == Some(Steepness::Root) || rule == FloatFn::Powf)
        {
            self.called_roots.push(op.results[0]);
        }
    }

    fn prim(&mut self, op: &Op, prim: &Prim, has_marks: bool) {
        let result = op.results[0];
        op.args.iter().for_each(|&arg| self.flow(arg, result));
        if *prim == Prim::Coerce && has_marks && self.is_active_float(result) {
            self.found.marking.insert(result);
            self.steep.push(result);
        }
        for term in self.terms.get(&result).into_iter().flatten() {
            if let Some(function) = prim.float_fn()
                && is_saturating(function, op, term)
            {
                self.saturating.push((result, term.operand));
            }
            let is_linear = term.factors().all(|factor| !self.function.values[factor].tainted);
            match prim.float_fn().filter(|_| term.steepness.is_some()).map(Extreme::given_by) {
                Some(Extreme::Infinite) => self.infinite.push(result),
                Some(_) => self.steep.push(result),
                None => {}
            }
            if term.steepness.is_some_and(|steepness| steepness != Steepness::Pole)
                || is_linear && self.roots.contains(&term.operand)
            {
                self.roots.insert(result);
            }
        }
    }

    fn memory(&mut self, op: &Op, has_marks: bool) {
        let types = &self.function.types;
        if let Some(place) = op.places.first().filter(|place| has_marks && place.path.is_empty())
            && (types.is_unknown(place.ty) || types.is_float(place.ty))
        {
            // The inputs of a nested derivative are local variables.
            let is_parameter = matches!(self.function.vars[place.root].storage, Storage::Param(..))
                || self.function.inputs.contains(&place.root);
            match op.kind {
                _ if is_parameter && !self.is_callee => {}
                OpKind::Declare | OpKind::Store => self.give(&op.args),
                OpKind::Load(_) if self.is_active_float(op.results[0]) => {
                    self.found.marking.insert(op.results[0]);
                    if is_parameter { &mut self.passed } else { &mut self.steep }.push(op.results[0]);
                }
                _ => {}
            }
        }
        for (from, to) in moves(op) {
            let is_close = match (from, to) {
                (Origin::Var(var), _) | (_, Origin::Var(var)) if !self.function.is_local(var) => false,
                (Origin::Value(value), _) if self.function.is_scalar(value) => self.roots.contains(&value),
                _ => true,
            };
            if is_close { &mut self.close } else { &mut self.stored }.add(from, to);
        }
    }

    fn finish(mut self) -> Vanishing {
        // Only a saturating operation can be flat at an infinity. What it gives may be as steep as a root.
        let forward = [&self.close.forward];
        let after_infinite = reach(&forward, &origins(&self.infinite));
        let mut vanishing = self.returned.clone();
        for &(result, operand) in &self.saturating {
            if after_infinite.contains_key(&Origin::Value(operand)) {
                self.found.bends.insert((result, operand));
                vanishing.push(operand);
                self.steep.push(result);
            }
        }
        let after_steep = reach(&forward, &origins(&self.steep));
        let after_finite = reach(&forward, &origins(&[&self.steep[..], &self.passed].concat()));
        for (&result, terms) in self.terms {
            for term in terms {
                // A slope that is zero for a reason of its own, as in `x * x.sqrt()`, is a true zero.
                let after = if after_steep.contains_key(&Origin::Value(term.operand)) {
                    &after_steep
                } else {
                    &after_finite
                };
                let is_after = |value| after.contains_key(&Origin::Value(value));
                // Where a root is zero, its reciprocal and its logarithm are steep too.
                let is_root = |inner: &Term| inner.steepness == Some(Steepness::Root);
                let is_steep_too = term.steepness.is_some()
                    && self.terms.get(&term.operand).is_some_and(|inner| inner.iter().any(is_root));
                if !is_steep_too && is_after(term.operand) && term.factors().any(is_after) {
                    self.found.bends.insert((result, term.operand));
                    vanishing.push(term.operand);
                }
            }
        }
        vanishing.extend(self.found.hidden.exposed());
        vanishing.extend(&self.found.hidden.zeros.spread);
        let before_vanishing = reach(&[&self.close.backward], &origins(&vanishing));
        let sources = [&self.infinite[..], &self.steep, &self.passed].concat();
        let after_any = reach(&forward, &origins(&sources));
        for (&origin, &source) in after_any.iter().filter(|(origin, _)| before_vanishing.contains_key(origin))
        {
            let like = match (origin, source) {
                (Origin::Value(value), _) if self.is_float(value) => value,
                (_, Origin::Value(source)) => source,
                (_, Origin::Var(_)) => unreachable!("the sources are values"),
            };
            self.found.witnessed.insert(origin, like);
        }

        let has_witness = |result: Value| self.found.witnessed.contains_key(&Origin::Value(result));
        let terms =
            self.terms.iter().filter(|(result, _)| has_witness(**result)).flat_map(|(_, terms)| terms);
        let mut radicands: Vec<_> =
            terms.filter(|term| term.steepness == Some(Steepness::Root)).map(|term| term.operand).collect();
        radicands.extend(&self.called_roots);
        // A caller may take the root of any float in the result, but a loop over buffers is not slowed for
        // that.
        if self.is_callee && !self.function.has_loops() {
            radicands.extend(&self.function.body.yields);
        }
        let by_roots = reach(&[&self.close.backward, &self.stored.backward], &origins(&radicands));
        let by_others = reach(&[&self.close.backward], &origins(&self.returned));
        self.found.doubtful = by_roots.into_keys().chain(by_others.into_keys()).collect();
        self.found
    }
}
