//! Plans a loop whose iterations can run side by side, as a *pack*, inner loops and all.
//!
//! Each lane does the scalar operations in the written order. What is the same in every lane is computed
//! once. The iterations may meet in sums, and otherwise only where their order is kept or is no matter.
//!
//! An inner loop goes on for as long as any lane needs it, and the others are masked off.

mod buffers;
mod forms;
mod memory;
mod named;
mod serial;
mod slices;
mod tables;
mod wholes;

pub use memory::{Address, Strip, Way};
pub use slices::{Extent, Sliced, Slices};
pub use tables::Table;
pub use wholes::Whole;

use super::lanes::{Facts, LaneForm, LaneForms, reread_parameters};
use crate::analysis::{CarriedSums, Polynomial, Reason, Summing, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Binary, FloatFn, Loop, Op, OpId, OpKind, Place, Prim, Region, RegionId, Ty, Value, Var};
use std::collections::{BTreeMap, BTreeSet};

/// The lanes in one vector.
pub const WIDTH: usize = 8;
/// In a longer body than this, masks are a small part of the work.
const LARGEST_COMPILED_TWICE: usize = 160;

/// How arithmetic is done on values that differ between lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// On the first lanes and the steps.
    Ramps,
    /// By a vector instruction.
    Vector,
    /// The same for a product, or its negative, that a sum may also take in one instruction with itself.
    Product,
    /// Such a sum or difference, whose argument `at` is the product.
    PlusProduct {
        at: usize,
    },
    /// By the runtime's vector function, whose last bits are not libm's.
    Approximate,
    /// For one lane after another, live or not, which LLVM may make vector code of.
    AllLanes,
    /// The same where it may panic, so that a live lane stands in for each of the others.
    Gathered,
    LiveLanes,
}

pub struct Packs {
    /// The float that a lane holds.
    pub element: Ty,
    /// The body is small, and is compiled once more for the packs that are full.
    pub is_compiled_twice: bool,
    /// The vectors in a pack. Two share the overhead of inner loops, and hide their latency, or
    /// that of one vector function after another.
    pub vectors: usize,
    pub forms: LaneForms,
    pub sums: CarriedSums,
    arithmetic: HashMap<OpId, Arithmetic>,
    ways: HashMap<OpId, Way>,
    /// For a sine or a cosine that lanes take one by one: the other of the two, if that comes later.
    partners: HashMap<OpId, OpId>,
    /// The operations in the sections at the ends of regions.
    serial: HashSet<OpId>,
    /// The region whose section keeps the order of the iterations.
    ordered_region: Option<RegionId>,
    /// The branches that pop what an earlier one pushed.
    mirrors: HashSet<OpId>,
    /// The buffers of which each lane has its own, each with the one that says how long it is.
    pub private: BTreeMap<Var, Var>,
    /// The item and the length of those that the body declares.
    pub declared: HashMap<Var, (Value, Value)>,
    /// Each has to be zero, or keep two accesses out of each other's packs.
    pub distances: BTreeSet<Polynomial>,
    /// Some iteration touches what another writes, so packs have to keep the loop's order.
    pub is_ordered: bool,
    /// Runs of a shadow that neighbouring iterations add to, and that are summed in registers first.
    pub spreads: Vec<Strip>,
    pub slices: Vec<Slices>,
    /// The spreads that are among those, by position.
    pub sliced_spreads: HashMap<usize, Sliced>,
    /// Rows of a sequence that are read a column at a time.
    pub rows: Vec<Strip>,
    /// The same where each row is a sequence of its own.
    pub tables: Vec<Table>,
    /// Runs of a shadow that each lane adds to by itself.
    pub partials: Vec<Strip>,
    /// The same for single floats, with the indices in each place.
    pub registers: Vec<(Place, Vec<Polynomial>)>,
    pub wholes: Vec<Whole>,
    /// The sequences that each inner loop names before it starts.
    named: HashMap<OpId, Vec<Place>>,
    /// The parameters that have to be passed again.
    pub reread: BTreeSet<Var>,
}

impl Packs {
    /// Threads share the `shared` shadows.
    pub(super) fn of(facts: &Facts, op: &Op, shared: &HashSet<Var>) -> Verdict<Self> {
        let body = &op.regions[0];
        let element = facts.element_of(body);
        let is_reversed = matches!(op.kind, OpKind::Loop(Loop { reversed: true, .. }));
        let sums = CarriedSums::among(facts.function, body, |sum, summing| {
            facts.fits_a_lane(element, sum) && (!is_reversed || summing == Summing::Freely)
        });
        let has_sums = !sums.links.is_empty();
        Self::with(facts, op, shared, element, sums).or_else(|declined| match declined.reason {
            // The section may have the terms of a sum.
            Reason::Recurrence(_) | Reason::Overlap(_) if has_sums => {
                let none = CarriedSums::among(facts.function, body, |_, _| false);
                Self::with(facts, op, shared, element, none).map_err(|_| declined)
            }
            _ => Err(declined),
        })
    }

    fn with(facts: &Facts, op: &Op, shared: &HashSet<Var>, element: Ty, sums: CarriedSums) -> Verdict<Self> {
        let function = facts.function;
        let body = &op.regions[0];
        let mut forms = LaneForms::default();
        sums.links.iter().for_each(|&link| forms.set(link, Some(LaneForm::Summing)));
        forms.set(body.params[0], Some(LaneForm::Ramp));

        let has_series =
            function.options.is_fast_math && body.ops.iter().filter(|op| forms::is_series(op)).count() > 1;
        let has_loops = body.any(&mut |op| matches!(op.kind, OpKind::Loop(_)));
        let vectors = if has_series || has_loops { 2 } else { 1 };
        let mut planner = Planner {
            facts,
            body,
            counter: body.params[0],
            inner: body.definitions(),
            polynomials: HashMap::default(),
            plan: Self {
                element,
                is_compiled_twice: op.size() <= LARGEST_COMPILED_TWICE,
                vectors,
                forms,
                sums,
                arithmetic: HashMap::default(),
                ways: HashMap::default(),
                partners: HashMap::default(),
                serial: HashSet::default(),
                ordered_region: None,
                mirrors: HashSet::default(),
                private: BTreeMap::new(),
                declared: HashMap::default(),
                distances: BTreeSet::new(),
                is_ordered: false,
                spreads: Vec::new(),
                slices: Vec::new(),
                sliced_spreads: HashMap::default(),
                rows: Vec::new(),
                tables: Vec::new(),
                partials: Vec::new(),
                registers: Vec::new(),
                wholes: Vec::new(),
                named: HashMap::default(),
                reread: reread_parameters(body),
            },
        };
        planner.find_private_buffers()?;
        planner.carry_in_turn(op)?;
        planner.find_forms(op)?;
        planner.find_ways()?;
        planner.put_off_writes(body);
        planner.find_slices(shared);
        planner.find_wholes(shared);
        planner.name_sequences(&body.ops, &[]);
        planner.find_products();
        planner.pair_angles(body);
        Ok(planner.plan)
    }

    pub fn lanes(&self) -> usize {
        self.vectors * WIDTH
    }

    pub fn arithmetic(&self, op: &Op) -> Option<Arithmetic> {
        self.arithmetic.get(&op.id()).copied()
    }

    /// What each lane computes right after `op`, so that LLVM makes one call of the two.
    pub fn partner(&self, op: &Op) -> Option<OpId> {
        self.partners.get(&op.id()).copied()
    }

    pub fn is_a_partner(&self, op: &Op) -> bool {
        self.partners.values().any(|&partner| partner == op.id())
    }

    /// Whether its iterations are known to need each other's results.
    pub fn has_recurrence(&self) -> bool {
        self.ordered_region.is_some()
    }

    /// Whether it waits for the section at the end of its region, whatever else the plan says of it.
    pub fn is_serial(&self, op: &Op) -> bool {
        self.serial.contains(&op.id())
    }

    pub fn way(&self, op: &Op) -> Option<&Way> {
        self.ways.get(&op.id())
    }

    /// Whether the lanes may each run `inner_loop` a different number of times.
    pub fn is_uneven(&self, inner_loop: &Op) -> bool {
        let again = inner_loop.regions[0].yields[0];
        inner_loop.limit().into_iter().chain([again]).any(|value| self.forms.varies(value))
    }

    pub fn is_whole(&self, shadow: &Place) -> bool {
        self.wholes.iter().any(|whole| whole.shadow.is_same(shadow))
    }

    pub fn named_by(&self, inner_loop: &Op) -> &[Place] {
        &self.named[&inner_loop.id()]
    }

    /// The order in which lanes that part at a branch take its arms: backwards in a mirror, like the tape.
    pub fn arm_order(&self, op: &Op) -> [usize; 2] {
        if self.mirrors.contains(&op.id()) { [1, 0] } else { [0, 1] }
    }
}

/// A plan in the making.
struct Planner<'a> {
    facts: &'a Facts<'a>,
    body: &'a Region,
    counter: Value,
    /// The values that the body defines, but for constants.
    inner: HashSet<Value>,
    /// The indices that are known to be linear in the counter.
    polynomials: HashMap<Value, Polynomial>,
    plan: Packs,
}

impl Planner<'_> {
    fn form(&self, value: Value) -> Option<LaneForm> {
        self.plan.forms.of(value)
    }

    fn polynomial(&self, value: Value) -> Polynomial {
        match (self.polynomials.get(&value), self.facts.polynomials.number(value)) {
            (Some(polynomial), _) => polynomial.clone(),
            (None, Some(number)) => Polynomial::constant(number),
            (None, None) => Polynomial::of(value),
        }
    }

    /// Whether it has one value for the whole loop, and can be computed before it.
    fn is_invariant(&self, polynomial: &Polynomial) -> bool {
        polynomial.has_only(|value| !self.inner.contains(&value))
    }

    fn pair_angles(&mut self, region: &Region) {
        let mut alone = HashMap::<Value, &Op>::default();
        for op in &region.ops {
            op.regions.iter().for_each(|inner| self.pair_angles(inner));
            if matches!(op.kind, OpKind::Prim(Prim::Float(FloatFn::Sin | FloatFn::Cos)))
                && self.plan.arithmetic(op) == Some(Arithmetic::LiveLanes)
                && self.form(op.results[0]) == Some(LaneForm::Floats)
                && !self.plan.is_serial(op)
            {
                match alone.remove(&op.args[0]) {
                    Some(first) => _ = self.plan.partners.insert(first.id(), op.id()),
                    None => _ = alone.insert(op.args[0], op),
                }
            }
        }
    }

    /// Products of derivatives are contracted with the sums that they go into, and with `fast_math` all are.
    fn find_products(&mut self) {
        let is_fast = self.facts.function.options.is_fast_math;
        let mut products = HashSet::default();
        self.body.walk(&mut |op| {
            let (OpKind::Prim(prim), Some(Arithmetic::Vector)) = (&op.kind, self.plan.arithmetic(op)) else {
                return;
            };
            let is_product = |at: usize| products.contains(&op.args[at]);
            let may_contract = is_fast || *prim == Prim::Sum;
            let arithmetic = match prim {
                Prim::Scale | Prim::Curve | Prim::Chain => Arithmetic::Product,
                Prim::Binary(Binary::Mul) if is_fast => Arithmetic::Product,
                Prim::Neg if !is_fast && is_product(0) => Arithmetic::Product,
                Prim::Sum | Prim::Binary(Binary::Add | Binary::Sub) if may_contract && is_product(1) => {
                    Arithmetic::PlusProduct { at: 1 }
                }
                Prim::Sum | Prim::Binary(Binary::Add) if may_contract && is_product(0) => {
                    Arithmetic::PlusProduct { at: 0 }
                }
                _ => return,
            };
            if arithmetic == Arithmetic::Product {
                products.insert(op.results[0]);
            }
            self.plan.arithmetic.insert(op.id(), arithmetic);
        });
    }
}
