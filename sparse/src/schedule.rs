//! Orders a statement's loops, and chooses how its result is assembled.
//!
//! The iteration graph has an edge from the variables of each sparse level to those of the next, and a
//! loop order should follow every edge. Where the edges form a cycle, some operand has to be converted.
//! Each order is priced by the iterations that it leaves, the conversions that it needs and how the
//! result's entries come, and the cheapest is taken. `Aᵀ·B` into rows thus converts `A`, which is cheaper
//! than sorting the products.

use crate::combinatorics::{are_distinct, permutations};
use crate::format::Format;
use crate::ir::{Access, Expr, Nest, Statement, Update, VariableId};
use crate::support::{EVERYWHERE, Formula};

/// The sizes that orders are compared at: a sparse dimension, a fiber, and a dimension that is only dense.
const LONG: f64 = 1e4;
const FIBER: f64 = 10.0;
const SHORT: f64 = 32.0;
/// Converting an entry, and writing one out of order, in iterations.
const CONVERSION: f64 = 8.0;
const SCATTERING: f64 = 20.0;
/// With more loops than this, only the written order and the formats' own are tried.
const MOST_PERMUTED: usize = 6;

#[derive(Clone, PartialEq)]
pub enum Insertion {
    /// The target is dense.
    InPlace,
    /// It gets the pattern of this operand.
    Shared(Access),
    /// Entries come in order. A fiber is complete after the loops from one depth, an entry from another.
    Ordered {
        fiber: usize,
        entry: usize,
    },
    /// Fibers come in order, and each is gathered in a workspace.
    Expanded {
        fiber: usize,
    },
    Scattered,
}

/// A sparse access, as the loops meet it.
#[derive(Clone)]
pub struct Walk {
    pub access: Access,
    pub format: Format,
    pub is_converted: bool,
    /// For each level, how many loops have to be open before it can be entered.
    pub depths: Vec<usize>,
}

impl Walk {
    pub fn subscript(&self, level: usize) -> &Expr {
        &self.access.subscripts[self.format.levels[level].dimension]
    }
}

#[derive(Clone)]
pub struct Schedule {
    pub order: Vec<VariableId>,
    pub walks: Vec<Walk>,
    pub support: Formula,
    pub insertion: Insertion,
}

impl Schedule {
    pub fn choose(nest: &Nest, statement: &Statement, is_parallel: bool) -> Self {
        let written = &statement.variables;
        let support = nest.support(statement);
        let sparse: Vec<_> =
            statement.reads(nest).into_iter().filter(|access| nest.is_sparse(access)).collect();
        let orders: Vec<Vec<_>> = if written.len() <= MOST_PERMUTED {
            permutations(written)
        } else {
            let by_format = |access: &&Access| {
                let levels = nest[access.operand].format().into_iter().flat_map(|format| &format.levels);
                let first = levels.flat_map(|level| access.subscripts[level.dimension].variables());
                crate::ir::distinct(first.chain(written.iter().copied()))
            };
            std::iter::once(written.clone()).chain(sparse.iter().map(by_format)).collect()
        };
        let shared = shared_pattern(nest, statement, &support, &sparse);
        let priced = orders.into_iter().filter(|order| is_legal(nest, statement, order)).map(|order| {
            let mut schedule =
                Self { order, walks: Vec::new(), support: support.clone(), insertion: Insertion::InPlace };
            schedule.walks = sparse.iter().map(|access| schedule.walk(nest, access)).collect();
            schedule.insertion = schedule.insertion_for(nest, statement, shared);
            let threads = if is_parallel && schedule.can_split(nest, statement) { 4.0 } else { 1.0 };
            (schedule.cost(nest, statement) / threads, schedule)
        });
        priced.min_by(|one, other| one.0.total_cmp(&other.0)).expect("the written order is legal").1
    }

    /// How many loops have to be open for all these variables to have values.
    pub fn depth(&self, variables: &[VariableId]) -> usize {
        self.order.iter().rposition(|variable| variables.contains(variable)).map_or(0, |at| at + 1)
    }

    fn walk(&self, nest: &Nest, access: &Access) -> Walk {
        let own = nest[access.operand].format().expect("only sparse accesses are walked");
        let depth_of = |dimension: usize| self.depth(&access.subscripts[dimension].variables());
        let dimensions = || own.levels.iter().map(|level| level.dimension);
        // A fixed subscript is looked up in each fiber, which is no dearer than converting.
        let is_converted =
            !dimensions().map(depth_of).filter(|&depth| depth > 0 || !own.is_stored()).is_sorted();
        let mut sorted: Vec<_> = dimensions().collect();
        sorted.sort_by_key(|&dimension| depth_of(dimension));
        let format = if is_converted { own.reordered(&sorted) } else { own.clone() };
        let mut deepest = 0;
        let reached = |dimension| {
            deepest = depth_of(dimension).max(deepest);
            deepest
        };
        let depths = format.levels.iter().map(|level| level.dimension).map(reached).collect();
        Walk { access: access.clone(), format, is_converted, depths }
    }

    /// The walks, and their levels, that the loop at `depth` steps through rather than looks up in.
    pub fn cursors(&self, depth: usize, support: &Formula) -> Vec<(usize, usize)> {
        let steps = |(at, walk): (usize, &Walk)| {
            let level = walk.depths.iter().position(|&ready| ready == depth + 1)?;
            let can_step =
                !walk.format.levels[level].is_full() && walk.subscript(level).is_unit_in(self.order[depth]);
            can_step.then_some((at, level))
        };
        let mut cursors: Vec<_> = self.walks.iter().enumerate().filter_map(steps).collect();
        // A fiber that stays the same while an outer loop runs would be stepped through again and again.
        for (at, level) in cursors.clone() {
            let others: Vec<_> = cursors.iter().copied().filter(|cursor| cursor.0 != at).collect();
            let is_revisited = level.checked_sub(1).map_or(0, |parent| self.walks[at].depths[parent]) < depth;
            let singles: Vec<_> = others.iter().copied().filter(|&it| self.is_single(it)).collect();
            if is_revisited && self.bounds(&others, support) || self.bounds(&singles, support) {
                cursors = others;
            }
        }
        cursors
    }

    fn is_single(&self, (at, level): (usize, usize)) -> bool {
        self.walks[at].format.levels[level].is_single()
    }

    /// Whether the statement runs only where one of these cursors has an entry.
    fn bounds(&self, cursors: &[(usize, usize)], support: &Formula) -> bool {
        !support.holds(|access| cursors.iter().all(|cursor| self.walks[cursor.0].access != *access))
    }

    fn insertion_for(&self, nest: &Nest, statement: &Statement, shared: Option<&Access>) -> Insertion {
        let Some(format) = nest[statement.target.operand].format() else { return Insertion::InPlace };
        if let Some(walk) = self.walks.iter().find(|walk| Some(&walk.access) == shared && !walk.is_converted)
        {
            return Insertion::Shared(walk.access.clone());
        }
        // The depth at which each level's coordinate is known, for as long as they rise with the loops.
        let mut depths = vec![0];
        for level in &format.levels {
            let subscript = &statement.target.subscripts[level.dimension];
            let open = depths[depths.len() - 1];
            match self.depth(&subscript.variables()) {
                _ if !level.is_contiguous() => return Insertion::Scattered,
                _ if !subscript.is_affine() => break,
                depth if depth <= open => depths.push(open),
                depth if depth == open + 1 && subscript.is_unit_in(self.order[open]) => depths.push(depth),
                _ => break,
            }
        }
        match depths[..].get(format.rank() - 1..) {
            Some(&[fiber, entry]) => Insertion::Ordered { fiber, entry },
            Some(&[fiber]) => Insertion::Expanded { fiber },
            _ => Insertion::Scattered,
        }
    }

    /// Whether different ranges of the outermost loop write different parts of the target, or one sum.
    pub fn can_split(&self, nest: &Nest, statement: &Statement) -> bool {
        let Some(&outer) = self.order.first().filter(|&&outer| nest[outer].is_rectangular()) else {
            return false;
        };
        let target = &statement.target;
        let leads = |dimension: usize| target.subscripts[dimension].as_variable() == Some(outer);
        let levels = nest[target.operand].format().map_or(&[][..], |format| &format.levels);
        match self.insertion {
            Insertion::InPlace if target.subscripts.is_empty() => statement.update == Update::Sum,
            Insertion::InPlace => leads(0) && nest.is_proven(statement, target),
            Insertion::Shared(_) => {
                levels[0].is_full() && levels[1].is_contiguous() && leads(levels[0].dimension)
            }
            Insertion::Ordered { .. } | Insertion::Expanded { fiber: 1.. } => leads(levels[0].dimension),
            Insertion::Expanded { .. } | Insertion::Scattered => false,
        }
    }

    fn cost(&self, nest: &Nest, statement: &Statement) -> f64 {
        let mut iterations = 1.0;
        let mut total = 0.0;
        for (depth, variable) in self.order.iter().enumerate() {
            let cursors = self.cursors(depth, &self.support);
            let keep = |test: &dyn Fn(&(usize, usize)) -> bool| {
                cursors.iter().copied().filter(test).collect::<Vec<_>>()
            };
            let sparse = self
                .walks
                .iter()
                .map(|walk| &walk.access)
                .chain(Some(&statement.target).filter(|it| nest.is_sparse(it)));
            let is_in =
                |access: &Access| access.subscripts.iter().any(|it| it.variables().first() == Some(variable));
            iterations *= match () {
                () if self.bounds(&keep(&|&cursor| self.is_single(cursor)), &self.support) => 1.0,
                () if self.bounds(&keep(&|cursor| cursor.1 > 0), &self.support) => FIBER,
                () if self.bounds(&cursors, &self.support) => LONG / 2.0,
                () if sparse.into_iter().any(is_in) => LONG,
                () => SHORT,
            };
            total += iterations;
        }
        let dense =
            statement.reads(nest).into_iter().chain([&statement.target]).filter(|it| !nest.is_sparse(it));
        let is_strided = |access: &&Access| {
            self.order
                .last()
                .is_some_and(|last| access.variables().contains(last) && !access.is_run_along(*last))
        };
        let writing = match self.insertion {
            Insertion::InPlace | Insertion::Shared(_) | Insertion::Ordered { .. } => 0.0,
            Insertion::Expanded { .. } => 1.0,
            Insertion::Scattered => SCATTERING,
        };
        let converted = self.walks.iter().filter(|walk| walk.is_converted && walk.format.is_stored());
        let converting: f64 =
            converted.map(|walk| CONVERSION * LONG * FIBER.powi(walk.depths.len() as i32 - 1)).sum();
        total + iterations * (writing + 0.5 * dense.filter(is_strided).count() as f64) + converting
    }

    /// What was decided, a sentence each.
    pub fn report(&self, nest: &Nest, statement: &Statement, is_parallel: bool) -> Vec<String> {
        let target = &nest[statement.target.operand].label;
        let order: Vec<_> = self.order.iter().map(|&it| nest[it].label.to_string()).collect();
        let order = order.join(", ");
        let mut report = vec![format!("`{target}` is written in the loop order ({order}).")];
        for walk in self.walks.iter().filter(|walk| walk.is_converted && walk.format.is_stored()) {
            let label = &nest[walk.access.operand].label;
            let order: Vec<_> = walk.format.levels.iter().map(|it| it.dimension.to_string()).collect();
            report.push(format!(
                "`{label}` is converted on each call, to have its dimensions in the order ({}).",
                order.join(", ")
            ));
        }
        if self.support == EVERYWHERE && !self.walks.is_empty() {
            report.push("Absent entries matter here, so every coordinate is visited.".into());
        }
        report.extend(match &self.insertion {
            Insertion::InPlace => None,
            Insertion::Shared(access) => {
                Some(format!("`{target}` shares the pattern of `{}`.", nest[access.operand].label))
            }
            Insertion::Ordered { .. } => Some(format!("The entries of `{target}` are appended in order.")),
            Insertion::Expanded { .. } => {
                Some(format!("Each fiber of `{target}` is gathered in a workspace."))
            }
            Insertion::Scattered => Some(format!("The entries of `{target}` are collected and sorted.")),
        });
        if is_parallel && !self.can_split(nest, statement) {
            report.push(format!(
                "It runs on one thread, since the outer loop does not split `{target}` into parts."
            ));
        }
        report
    }
}

/// Bounds have to be known when their loop starts, and a fold has to see its terms in the written order.
fn is_legal(nest: &Nest, statement: &Statement, order: &[VariableId]) -> bool {
    let has_bounds = order.iter().enumerate().all(|(at, &variable)| {
        let needed = [&nest[variable].start, &nest[variable].end].map(Expr::variables).concat();
        needed.iter().all(|outer| order[..at].contains(outer))
    });
    let kept: Vec<_> = statement.target.subscripts.iter().filter_map(Expr::as_variable).collect();
    let reduced =
        |order: &[VariableId]| order.iter().copied().filter(|it| !kept.contains(it)).collect::<Vec<_>>();
    let is_free = statement.update != Update::Fold { is_commutative: false } || nest.is_injective(statement);
    has_bounds && (is_free || reduced(order) == reduced(&statement.variables))
}

/// The operand whose entries are exactly those that the statement writes.
fn shared_pattern<'a>(
    nest: &Nest,
    statement: &Statement,
    support: &Formula,
    sparse: &[&'a Access],
) -> Option<&'a Access> {
    let target = &statement.target;
    let variables = statement.target.plain_variables()?;
    let is_total = statement.variables.iter().all(|&variable| nest[variable].is_rectangular())
        && are_distinct(&variables);
    sparse.iter().copied().find(|&access| {
        is_total
            && access.subscripts == target.subscripts
            && nest[access.operand].storage == nest[target.operand].storage
            && support.needs(access)
            && support.holds(|other| other == access)
            && statement.guards.iter().all(|guard| *guard == Expr::stored(access.clone()))
            && (0..variables.len())
                .all(|at| nest.covers(statement, access, at) && nest.covers(statement, target, at))
    })
}
