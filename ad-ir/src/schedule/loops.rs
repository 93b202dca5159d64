//! Gives each loop its plan, and chooses in each nest between packs across an outer loop, vectors along the
//! innermost, and neither.
//!
//! Inner loops are planned first. A loop takes packs if they cost less than the best that was found inside
//! it.

use super::cost;
use super::lanes::{Facts, unsupported};
use super::packs::{Packs, WIDTH};
use super::products::Nest;
use super::vectors::VectorLoop;
use super::{Search, Usage};
use crate::analysis::{Reason, Verdict};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Fork, Function, Op, OpId, OpKind, Optimisation, Region, Var};

/// Larger bodies are not packed, so that planning them and compiling them again stay quick.
const MOST_PACKED_OPS: usize = 1200;

/// The ways that a loop can run, from the outside in, each with its plan or the reason for none.
pub struct LoopPlan<'a> {
    /// Its iterations are parts that go to threads. Then it has no other plan.
    pub threads: Option<&'a Fork>,
    /// Matrix products, in place of it and the loops inside.
    pub products: Verdict<Nest>,
    pub packs: Verdict<Packs>,
    pub vectors: Verdict<VectorLoop>,
    /// The scalar loop passes over the blocks of iterations that would change nothing.
    pub search: Verdict<Search>,
}

/// What runs before a scalar loop, and may leave it nothing to do.
pub enum Lanes<'p> {
    Packs(&'p Packs),
    Vectors(&'p VectorLoop),
    Scalar,
}

impl LoopPlan<'_> {
    pub fn lanes(&self) -> Lanes<'_> {
        self.packs.as_ref().map_or_else(|_| self.lanes_when_rerun(), Lanes::Packs)
    }

    /// The copy of a loop that a checkpoint runs again has no packs, which are a lot of code.
    pub fn lanes_when_rerun(&self) -> Lanes<'_> {
        self.vectors.as_ref().map_or(Lanes::Scalar, Lanes::Vectors)
    }
}

pub(super) fn plan<'a>(function: &'a Function, usage: &Usage) -> HashMap<OpId, LoopPlan<'a>> {
    if !function.has_loops() {
        return HashMap::default();
    }
    let mut planner = Planner { function, facts: Facts::of(function, usage), plans: HashMap::default() };
    planner.region(&function.body, Around { is_closure: false, shared: &HashSet::default() });
    planner.plans
}

/// What a loop is inside of.
#[derive(Clone, Copy)]
struct Around<'s> {
    /// A closure is not compiled with the lanes' instructions.
    is_closure: bool,
    /// The shadows that threads share, which cannot be made longer.
    shared: &'s HashSet<Var>,
}

impl Around<'_> {
    fn expect_unshared(self, mut roots: impl Iterator<Item = Var>, op: &Op) -> Verdict<()> {
        let shared = roots.find(|root| self.shared.contains(root));
        shared.map_or(Ok(()), |root| Err(Reason::SharedByThreads(root).at(op)))
    }
}

struct Planner<'a, 'f> {
    function: &'a Function,
    facts: Facts<'f>,
    plans: HashMap<OpId, LoopPlan<'a>>,
}

impl<'a> Planner<'a, '_> {
    /// Plans the loops in `region`, and gives its cost with them.
    fn region(&mut self, region: &Region, around: Around) -> u64 {
        let cost = |op: &Op| match op.kind {
            OpKind::Loop(_) => {
                let iteration = self.plan_loop(op, around);
                cost::of_loop(&self.facts, op, iteration)
            }
            _ if op.regions.is_empty() => cost::scalar(self.function, op),
            _ => {
                let around = Around { is_closure: around.is_closure || op.call().is_some(), ..around };
                cost::of_branch(op.regions.iter().map(|arm| self.region(arm, around)).sum())
            }
        };
        region.ops.iter().map(cost).fold(0, u64::saturating_add)
    }

    /// Gives the cost of an iteration.
    fn plan_loop(&mut self, op: &Op, around: Around) -> u64 {
        let body = &op.regions[0];
        if let Some(fork) = self.function.forks.get(&body.id) {
            return self.plan_fork(op, fork, around);
        }
        let inside = self.region(body, around);
        let allowed = self.allows_lanes(op, around);
        let vectors = allowed.and_then(|()| VectorLoop::of(&self.facts, op));
        let (packs, cost) = match allowed {
            Ok(()) => {
                self.weigh_packs(op, around, cost::of_iteration(&self.facts, body, inside), vectors.is_ok())
            }
            Err(declined) => (Err(declined), inside),
        };
        if packs.is_ok() {
            body.walk(&mut |inner| {
                if let Some(plan) = self.plans.get_mut(&inner.id()) {
                    plan.packs = Err(Reason::InPacks.at(op));
                }
            });
        }
        let vectors = vectors.and_then(|plan| around.expect_unshared(plan.written(), op).map(|()| plan));
        let products = Nest::of(&self.facts, op);
        let products = products.and_then(|nest| around.expect_unshared(nest.read(), op).map(|()| nest));
        let search = Search::of(&self.facts, op);
        self.plans.insert(op.id(), LoopPlan { threads: None, products, packs, vectors, search });
        cost
    }

    fn plan_fork(&mut self, op: &Op, fork: &'a Fork, around: Around) -> u64 {
        let body = &op.regions[0];
        let declined = Reason::OnThreads.at(op);
        let plan = LoopPlan {
            threads: Some(fork),
            products: Err(declined),
            packs: Err(declined),
            vectors: Err(declined),
            search: Err(declined),
        };
        self.plans.insert(op.id(), plan);
        self.region(body, Around { shared: &shared_shadows(self.function, body, fork), ..around })
    }

    /// What both kinds of lanes need.
    fn allows_lanes(&self, op: &Op, around: Around) -> Verdict<()> {
        Reason::InClosure.unless(!around.is_closure, op)?;
        Reason::StopsEarly.unless(op.runs_to_its_limit(), op)?;
        // Foreign code is blamed first, since it is why much else in such a body is no plain number.
        let mut foreign = None;
        op.walk(&mut |inner| {
            if foreign.is_none() && is_foreign(inner) {
                foreign = Some(inner);
            }
        });
        foreign.map_or(Ok(()), |foreign| Err(unsupported(foreign).at(foreign)))
    }

    /// Packs if they are the cheapest way, and the cost of an iteration in the way that is.
    fn weigh_packs(&self, op: &Op, around: Around, scalar: u64, has_vectors: bool) -> (Verdict<Packs>, u64) {
        let facts = &self.facts;
        let considered = Reason::SwitchedOff
            .unless(self.function.allows(Optimisation::Packs), op)
            .and(Reason::FewIterations.unless(cost::trips(facts, op) >= WIDTH as u64 / 2, op))
            .and(Reason::TooLarge.unless(op.size() <= MOST_PACKED_OPS, op));
        if let Err(declined) = considered {
            return (Err(declined), scalar);
        }
        let packs = Packs::of(facts, op, around.shared);
        // Runs that overlap would fail the vector loop's check each time.
        let overlaps = packs.as_ref().is_ok_and(|packs| !packs.spreads.is_empty() || packs.has_recurrence());
        if has_vectors && !overlaps {
            return (Err(Reason::VectorsAreFaster.at(op)), cost::in_vectors(scalar));
        }
        match packs.map(|packs| (cost::in_packs(facts, op, &packs), packs)) {
            Ok((packed, packs)) if cost::is_clearly_less(packed, scalar) => (Ok(packs), packed),
            Ok(_) => (Err(Reason::NoFaster.at(op)), scalar),
            Err(declined) => (Err(declined), scalar),
        }
    }
}

/// Whether it is code that lanes can neither do nor repeat for each of them.
fn is_foreign(op: &Op) -> bool {
    match &op.kind {
        OpKind::Opaque(opaque) => !op.places.is_empty() || !opaque.only_checks(),
        kind => matches!(kind, OpKind::Call(_)),
    }
}

/// The shadows that `body` names, and of which its threads do not each have their own.
fn shared_shadows(function: &Function, body: &Region, fork: &Fork) -> HashSet<Var> {
    let mut shared = HashSet::from_iter(body.roots());
    body.walk(&mut |op| {
        if let OpKind::Declare = op.kind {
            shared.remove(&op.places[0].root);
        }
    });
    let is_own = |var: Var| fork.summed.contains(&var) || fork.windows.iter().any(|&(own, _)| own == var);
    shared.retain(|&var| function.vars[var].shadow && !is_own(var));
    shared
}
