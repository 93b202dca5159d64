//! Finds where the adjoints of a root may cancel after it has been in memory, and no watch would see that.
//!
//! # Note [Changed roots]
//!
//! ```text
//! let noise = Noise { factor: 1.0 + variance.sqrt() };
//! draws.iter().map(|z| ((noise.factor - 1.0) * z).exp()).sum()
//! ```
//!
//! A watch knows a root by its being zero (see Note [Roots in memory]), and `factor` is not. Nor does the crate's
//! text say where another crate keeps its roots. Memory that may hold such a float is *suspect*.
//!
//! Adjoints can only cancel where there are several, so at a *fork*: a float or a whole that is used twice, or in
//! each pass of a loop, or by a callee. Code with a fork after suspect memory reports to the common witness, once
//! and with no test.

use super::flows::{Flows, joins, moves};
use super::zeros::{Zeros, field_of};
use super::{Activity, Terms};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Callee, Extreme, FloatFn, Function, Op, OpKind, Origin, Phase, Prim, Region, RegionId, Step,
    Value,
};
use crate::resolve::Rootedness;
use crate::syntax::owner_and_name;
use std::rc::Rc;

/// What is around an operation.
#[derive(Clone)]
struct Site {
    /// The innermost region that is in no loop.
    anchor: RegionId,
    /// The counter of each loop. A closure runs any number of times too, and has none.
    counters: Vec<Option<Value>>,
    arms: Vec<Arm>,
}

#[derive(Clone, Copy)]
struct Arm {
    /// The first arm of its branch.
    branch: RegionId,
    own: RegionId,
    /// How many loops are around it.
    depth: usize,
}

struct Use {
    site: Rc<Site>,
    field: Option<String>,
    /// The loops in each of whose passes it takes another element.
    counters: Vec<Value>,
    is_by_callee: bool,
}

struct Survey<'a> {
    function: &'a Function,
    activity: &'a Activity,
    terms: &'a Terms,
    zeros: &'a Zeros,
    flows: Flows,
    uses: HashMap<Origin, Vec<Use>>,
    /// How many loops are around each definition.
    depths: HashMap<Origin, usize>,
    /// The counter that each index is at a fixed distance from.
    counted: HashMap<Value, Value>,
    roots: Vec<Origin>,
    /// The roots that are not zero where they are steep.
    shifted: HashSet<Value>,
    logarithms: Vec<Origin>,
    exponentials: Vec<Origin>,
    /// Each float that becomes a part of a whole, that whole, and whether a watch can follow it there.
    packings: Vec<(Value, Origin, bool)>,
    suspects: Vec<Origin>,
}

/// The regions whose mirrors have to report.
pub(super) fn regions(
    function: &Function,
    activity: &Activity,
    terms: &Terms,
    zeros: &Zeros,
) -> HashSet<RegionId> {
    let mut survey = Survey {
        function,
        activity,
        terms,
        zeros,
        flows: Flows::default(),
        uses: HashMap::default(),
        depths: HashMap::default(),
        counted: HashMap::default(),
        roots: zeros.read.iter().copied().map(Origin::Value).collect(),
        shifted: HashSet::default(),
        logarithms: Vec::new(),
        exponentials: Vec::new(),
        packings: Vec::new(),
        suspects: zeros.out_of_sight.clone(),
    };
    let site = Site { anchor: function.body.id, counters: Vec::new(), arms: Vec::new() };
    survey.region(&function.body, &Rc::new(site));
    survey.finish()
}

impl Survey<'_> {
    fn is_active(&self, origin: Origin) -> bool {
        match origin {
            Origin::Value(value) => self.activity.value(value),
            Origin::Var(var) => self.activity.var(var),
        }
    }

    fn is_float(&self, value: Value) -> bool {
        self.function.types.is_float(self.function.ty(value))
    }

    /// Notes one use of `from`, which leads to each of `to`.
    fn add_use(&mut self, from: Origin, to: &[Origin], site: &Rc<Site>) -> Option<&mut Use> {
        let to: Vec<_> = to.iter().copied().filter(|&it| self.is_active(it)).collect();
        if !self.is_active(from) || to.is_empty() {
            return None;
        }
        to.into_iter().for_each(|to| self.flows.add(from, to));
        let uses = self.uses.entry(from).or_default();
        uses.push(Use { site: site.clone(), field: None, counters: Vec::new(), is_by_callee: false });
        uses.last_mut()
    }

    fn region(&mut self, region: &Region, site: &Rc<Site>) {
        let depth = site.counters.len();
        self.depths.extend(region.params.iter().map(|&param| (Origin::Value(param), depth)));
        for op in &region.ops {
            self.depths.extend(op.results.iter().map(|&result| (Origin::Value(result), depth)));
            self.nest(op, site);
            match &op.kind {
                OpKind::Prim(prim) => self.prim(op, prim, site),
                OpKind::Call(call) if call.phase == Phase::Plain && self.activity.call(call) => {
                    self.call(op, &call.callee, site);
                }
                _ => self.memory(op, site),
            }
        }
    }

    /// Goes through the regions of `op`.
    fn nest(&mut self, op: &Op, around: &Rc<Site>) {
        let mut sites = Vec::new();
        for region in &op.regions {
            let mut site = Site::clone(around);
            let depth = site.counters.len();
            match op.kind {
                OpKind::If => {
                    site.arms.push(Arm { branch: op.regions[0].id, own: region.id, depth });
                    site.anchor = if depth == 0 { region.id } else { site.anchor };
                }
                OpKind::Loop(_) => {
                    self.counted.insert(region.params[0], region.params[0]);
                    site.counters.push(Some(region.params[0]));
                }
                _ => site.counters.push(None),
            }
            sites.push(Rc::new(site));
            self.region(region, &sites[sites.len() - 1]);
        }
        // They come arm by arm, or else as a carried value's start, its next and its last.
        for (at, (from, to)) in joins(op).into_iter().enumerate() {
            let [from, to] = [from, to].map(Origin::Value);
            match op.kind {
                OpKind::If => _ = self.add_use(from, &[to], &sites[at / op.results.len()]),
                _ if at % 3 == 0 => _ = self.add_use(from, &[to], around),
                _ if at % 3 == 1 => _ = self.add_use(from, &[to], &sites[0]),
                _ => self.flows.add(from, to),
            }
        }
    }

    fn prim(&mut self, op: &Op, prim: &Prim, site: &Rc<Site>) {
        let result = op.results[0];
        if let (Prim::Binary(Binary::Add | Binary::Sub) | Prim::Wrapping(Binary::Add | Binary::Sub), &[a, b]) =
            (prim, &op.args[..])
            && let Some(&counter) = self.counted.get(&a).xor(self.counted.get(&b))
        {
            self.counted.insert(result, counter);
        }
        let terms = self.terms.get(&result);
        let mut operands = terms.map_or(op.args.clone(), |terms| terms.iter().map(|it| it.operand).collect());
        // The two terms of a square are alike.
        operands.dedup();
        for operand in operands {
            self.add_use(Origin::Value(operand), &[Origin::Value(result)], site);
        }
        let is_steep = terms.into_iter().flatten().any(|term| term.steepness.is_some());
        match prim.float_fn() {
            Some(FloatFn::Exp | FloatFn::Exp2) => self.exponentials.push(Origin::Value(result)),
            Some(FloatFn::Ln | FloatFn::Log2) if is_steep => self.logarithms.push(Origin::Value(result)),
            Some(function) if is_steep && Extreme::given_by(function).covers(Extreme::Finite) => {
                self.roots.push(Origin::Value(result));
                self.shifted.extend((function == FloatFn::Asin).then_some(result));
            }
            _ => {}
        }
    }

    fn rootedness(&self, callee: &Callee) -> Rootedness {
        let names = &self.function.root_names;
        match callee {
            Callee::Function(path) | Callee::Associated { path, .. } => {
                let (owner, name) = owner_and_name(&path.path);
                names.rootedness(owner.as_deref(), &name)
            }
            Callee::Method(name, _) => names.rootedness(None, &name.to_string()),
            Callee::Operator(operator) => match names.rootedness(None, &operator.method_name()) {
                Rootedness::Changed => Rootedness::Changed,
                _ => Rootedness::Ruled,
            },
            Callee::Conversion(..) => names.rootedness(None, "from"),
            Callee::Callback(_) | Callee::Stored => Rootedness::Unseen,
            Callee::Exchange | Callee::Dense(..) => Rootedness::Ruled,
        }
    }

    fn call(&mut self, op: &Op, callee: &Callee, site: &Rc<Site>) {
        let rootedness = self.rootedness(callee);
        let result = op.results[0];
        let written = op.written(self.function).map(|place| Origin::Var(place.root));
        let outputs: Vec<_> = written.chain([Origin::Value(result)]).collect();
        let wholes = &outputs[..outputs.len() - usize::from(self.is_float(result))];
        let places = op.places.iter().map(|place| Origin::Var(place.root));
        let values = op.args.iter().chain(op.regions.iter().flat_map(|closure| &closure.yields));
        let mut arguments: Vec<_> = values.copied().map(Origin::Value).chain(places).collect();
        arguments.dedup();
        let is_own = matches!(rootedness, Rootedness::Plain | Rootedness::Changed);
        for argument in arguments {
            let float = if let Origin::Value(value) = argument {
                self.is_float(value).then_some(value)
            } else {
                None
            };
            if let Some(used) = self.add_use(argument, &outputs, site) {
                // A float's adjoint has marks, and the runtime's rules report for themselves.
                used.is_by_callee =
                    float.is_none() && !matches!(rootedness, Rootedness::Ruled | Rootedness::Root);
            }
            match float {
                Some(part) => self.packings.extend(wholes.iter().map(|&whole| (part, whole, is_own))),
                None if self.zeros.untold.contains(&argument)
                    || !is_own && self.zeros.held.contains(&argument) =>
                {
                    self.suspects.push(argument);
                }
                None => {}
            }
        }
        if matches!(rootedness, Rootedness::Changed | Rootedness::Root | Rootedness::Unseen) {
            self.suspects.extend(wholes);
            self.roots.push(Origin::Value(result));
        }
    }

    fn memory(&mut self, op: &Op, site: &Rc<Site>) {
        let place = op.places.first();
        if let OpKind::Declare = op.kind {
            self.depths.insert(Origin::Var(op.places[0].root), site.counters.len());
        }
        let is_part = matches!(op.kind, OpKind::Construct(_) | OpKind::Insert)
            || place.is_some_and(|place| !place.path.is_empty());
        let counter_of = |step: &Step| match step {
            Step::Index(index, _) | Step::Located(index, ..) => self.counted.get(index).copied(),
            _ => None,
        };
        let counters: Vec<_> = place.iter().flat_map(|place| &place.path).filter_map(counter_of).collect();
        for (from, to) in moves(op) {
            match (from, self.add_use(from, &[to], site)) {
                (Origin::Var(_), Some(used)) => {
                    used.field = place.and_then(field_of);
                    used.counters.clone_from(&counters);
                }
                (Origin::Value(part), Some(_)) => {
                    let is_unread = super::hidden::is_unread(self.function, op, part);
                    self.packings
                        .extend((is_part && self.is_float(part) && !is_unread).then_some((part, to, true)));
                }
                (_, None) => {}
            }
        }
    }

    fn finish(mut self) -> HashSet<RegionId> {
        // The exponential of a multiple of a logarithm is a power.
        let after_logarithm = self.flows.after(self.logarithms.iter().copied());
        self.roots.extend(self.exponentials.iter().filter(|it| after_logarithm.contains(it)));
        let after_root = self.flows.after(self.roots.iter().copied());
        for &(part, whole, is_followed) in &self.packings {
            let is_plain = self.zeros.held.contains(&Origin::Value(part)) && !self.shifted.contains(&part);
            if after_root.contains(&Origin::Value(part)) && !(is_plain && is_followed) {
                self.suspects.push(whole);
            }
        }
        let mut anchors = HashSet::default();
        for origin in self.flows.after(self.suspects.iter().copied()) {
            let depth = self.depths.get(&origin).copied().unwrap_or(0);
            let uses = self.uses.get(&origin).map_or(&[][..], Vec::as_slice);
            for (at, used) in uses.iter().enumerate() {
                let is_second = || uses[..at].iter().any(|earlier| used.may_meet(earlier, depth));
                if used.is_by_callee || used.is_repeated(depth) || is_second() {
                    anchors.insert(used.site.anchor);
                }
            }
        }
        anchors
    }
}

impl Use {
    /// Whether it may take the same float again, of something that is defined inside `depth` loops.
    fn is_repeated(&self, depth: usize) -> bool {
        self.site.counters.iter().skip(depth).any(|it| it.is_none_or(|it| !self.counters.contains(&it)))
    }

    /// Whether the two may take the same float of such a thing.
    fn may_meet(&self, other: &Self, depth: usize) -> bool {
        let is_apart = |(a, b): (&Arm, &Arm)| a.branch == b.branch && a.own != b.own && a.depth <= depth;
        let are_apart = self.site.arms.iter().zip(&other.site.arms).any(is_apart);
        !are_apart && self.field.as_ref().zip(other.field.as_ref()).is_none_or(|(a, b)| a == b)
    }
}
