//! What can be known of subscripts: their strides, whether they repeat, and whether one check before
//! the loops keeps them in bounds.

use crate::ir::{Access, Expr, Extent, Kind, Nest, Origin, Statement, VariableId, is_comparison};
use syn::BinOp;

impl Expr {
    fn mentions(&self, variable: VariableId) -> bool {
        self.variables().contains(&variable)
    }

    /// Whether it is `variable` plus something that does not change with it.
    pub fn is_unit_in(&self, variable: VariableId) -> bool {
        let leads = |one: &Self, other: &Self| one.is_unit_in(variable) && !other.mentions(variable);
        match (&self.kind, self.operands()) {
            (Kind::Binary(BinOp::Add(_), _), [left, right]) => leads(left, right) || leads(right, left),
            (Kind::Binary(BinOp::Sub(_), _), [left, right]) => leads(left, right),
            _ => self.as_variable() == Some(variable),
        }
    }

    /// Whether it is a sum of variables, each times something known before the loops.
    pub fn is_affine(&self) -> bool {
        match (&self.kind, self.operands()) {
            (Kind::Binary(BinOp::Add(_) | BinOp::Sub(_), _), both) => both.iter().all(Self::is_affine),
            (Kind::Binary(BinOp::Mul(_), _), both) => {
                both.iter().all(Self::is_affine) && both.iter().any(|factor| factor.variables().is_empty())
            }
            (Kind::Constant(..) | Kind::Variable(_), _) => true,
            _ => self.as_scalar().is_some(),
        }
    }
}

impl Access {
    /// Whether a step of `variable` goes to the next element in row-major order.
    pub fn is_run_along(&self, variable: VariableId) -> bool {
        self.subscripts.split_last().is_some_and(|(last, others)| {
            last.is_unit_in(variable) && !others.iter().any(|other| other.mentions(variable))
        })
    }
}

/// How a subscript is kept in bounds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Safety {
    /// A condition may keep it from being used, so being out of bounds is no mistake yet.
    Guarded,
    /// It is checked as the loops run.
    Checked,
    /// It is checked before the loops.
    Proven,
}

impl Nest {
    /// Something known before the loops that a loop's `end` does not exceed.
    pub fn ceiling(&self, end: &Expr) -> Option<Expr> {
        match (&end.kind, end.operands()) {
            (Kind::Constant(..), _) => Some(end.clone()),
            (Kind::Variable(outer), _) => self.ceiling(&self[*outer].end),
            (Kind::Binary(BinOp::Add(_), _), [outer, Expr { kind: Kind::Constant(_, 1.0), .. }]) => {
                self.ceiling(outer).filter(|_| outer.as_variable().is_some())
            }
            (Kind::Method(name, _), both) if name == "min" => {
                both.iter().rev().find_map(|side| self.ceiling(side))
            }
            _ => end.as_scalar().map(|_| end.clone()),
        }
    }

    /// Whether no two iterations of `statement` write the same element.
    pub fn is_injective(&self, statement: &Statement) -> bool {
        let mut known = Vec::new();
        for _ in &statement.variables {
            statement.target.subscripts.iter().for_each(|subscript| self.determine(subscript, &mut known));
        }
        statement.variables.iter().all(|variable| known.contains(variable))
    }

    /// Adds the variables that follow from the value of `subscript` and from those that are known.
    fn determine(&self, subscript: &Expr, known: &mut Vec<VariableId>) {
        let is_known = |expr: &Expr| expr.variables().iter().all(|variable| known.contains(variable));
        let is_nonzero = |expr: &Expr| matches!(expr.kind, Kind::Constant(_, value) if value != 0.0);
        match (&subscript.kind, subscript.operands()) {
            (Kind::Variable(variable), _) => known.push(*variable),
            (Kind::Binary(BinOp::Add(_) | BinOp::Sub(_), _), [fixed, rest] | [rest, fixed])
                if is_known(fixed) =>
            {
                self.determine(rest, known);
            }
            (Kind::Binary(BinOp::Mul(_), _), [fixed, rest] | [rest, fixed]) if is_nonzero(fixed) => {
                self.determine(rest, known);
            }
            // In `i * n + j`, with `j` below `n`, each is a digit.
            (Kind::Binary(BinOp::Add(_), _), [high, low] | [low, high])
                if let Some(digit) = low.as_variable()
                    && let Kind::Binary(BinOp::Mul(_), factors) = &high.kind
                    && let Some(at) =
                        factors.iter().position(|factor| self.is_same_length(factor, &self[digit].end)) =>
            {
                known.push(digit);
                self.determine(&factors[1 - at], known);
            }
            _ => {}
        }
    }

    fn is_same_length(&self, one: &Expr, other: &Expr) -> bool {
        match (&one.kind, &other.kind) {
            (Kind::Constant(_, one), Kind::Constant(_, other)) => one == other,
            _ => self.extent(one).is_some_and(|extent| Some(extent) == self.extent(other)),
        }
    }

    /// The safety of one subscript of `access`: the best that any of its uses in `statement` has.
    pub fn safety(&self, statement: &Statement, access: &Access, dimension: usize) -> Safety {
        let subscript = &access.subscripts[dimension];
        let mut uses = Vec::new();
        for (at, guard) in statement.guards.iter().enumerate() {
            find_uses(guard, access, &statement.guards[..at].iter().collect::<Vec<_>>(), &mut uses);
        }
        let guards: Vec<_> = statement.guards.iter().collect();
        let bounds = statement.variables.iter().flat_map(|&id| [&self[id].start, &self[id].end]);
        for expr in bounds.chain([&statement.value]).chain(&statement.target.subscripts) {
            find_uses(expr, access, &guards, &mut uses);
        }
        uses.extend((statement.target == *access).then_some((guards, false)));

        // `get` may be asked for any index, and what it gives is read only where it is stored.
        let is_rectangular = subscript.variables().iter().all(|&variable| self[variable].is_rectangular());
        let of_use = |(conditions, is_query): &(Vec<&Expr>, bool)| match subscript.as_variable() {
            Some(variable) if conditions.iter().any(|condition| restricts(condition, variable)) => {
                Safety::Guarded
            }
            Some(_) if is_rectangular => Safety::Proven,
            _ if *is_query || !conditions.is_empty() => Safety::Guarded,
            _ if subscript.is_affine() && is_rectangular && !self.reads_temporary(subscript) => {
                Safety::Proven
            }
            _ => Safety::Checked,
        };
        uses.iter().map(of_use).max().unwrap_or(Safety::Guarded)
    }

    fn reads_temporary(&self, expr: &Expr) -> bool {
        expr.accesses().any(|access| matches!(self[access.operand].origin, Origin::Temporary(_)))
    }

    pub fn is_proven(&self, statement: &Statement, access: &Access) -> bool {
        (0..access.subscripts.len()).all(|at| self.safety(statement, access, at) == Safety::Proven)
    }

    /// Whether a dimension has to be exactly as long as its loop. That is so where the loop runs over a
    /// whole dimension of one parameter, and subscripts another by itself.
    pub fn must_match(&self, statement: &Statement, access: &Access, dimension: usize) -> bool {
        access.subscripts[dimension].as_variable().is_some_and(|variable| {
            self[access.operand].is_parameter
                && self[variable].start.is_zero()
                && self[variable].end.as_scalar().is_some_and(|end| self[end].measures.is_some())
                && access.variables().iter().filter(|&&other| other == variable).count() == 1
                && self.safety(statement, access, dimension) == Safety::Proven
        })
    }

    /// Whether the subscript is a variable that runs over exactly that dimension.
    pub fn covers(&self, statement: &Statement, access: &Access, dimension: usize) -> bool {
        let Some(variable) = access.subscripts[dimension].as_variable() else { return false };
        let mut lengths: Vec<Extent> = self.extent(&self[variable].end).into_iter().collect();
        for other in statement.reads(self).into_iter().chain([&statement.target]) {
            for (at, subscript) in other.subscripts.iter().enumerate() {
                if subscript.as_variable() == Some(variable) && self.must_match(statement, other, at) {
                    lengths.push(self[other.operand].extents[at].clone());
                }
            }
        }
        self[variable].start.is_zero() && lengths.contains(&self[access.operand].extents[dimension])
    }
}

/// Collects, for each use of `access`, the conditions that decide whether it is reached, and whether it
/// only asks if the entry is stored.
fn find_uses<'a>(
    expr: &'a Expr,
    access: &Access,
    around: &[&'a Expr],
    uses: &mut Vec<(Vec<&'a Expr>, bool)>,
) {
    if expr.access() == Some(access) {
        uses.push((around.into(), matches!(expr.kind, Kind::Stored(_))));
    }
    let children = expr.access().map_or(expr.operands(), |access| &access.subscripts);
    let is_lazy = matches!(expr.kind, Kind::If(_) | Kind::Binary(BinOp::And(_) | BinOp::Or(_), _));
    for (at, child) in children.iter().enumerate() {
        let condition = (is_lazy && at > 0).then(|| &children[0]);
        find_uses(child, access, &around.iter().copied().chain(condition).collect::<Vec<_>>(), uses);
    }
}

/// Whether `condition` may be there to keep `variable` in bounds, as `j < n` is, or to switch an operand
/// off. A test of floats, or of two variables against each other, is taken to be neither.
fn restricts(condition: &Expr, variable: VariableId) -> bool {
    condition.terms().into_iter().any(|term| match (&term.kind, term.operands()) {
        (Kind::Binary(op, _), both @ [left, _]) if is_comparison(*op) && left.ty.is_integer() => {
            let variables: Vec<_> = term.terms().into_iter().filter_map(Expr::as_variable).collect();
            term.variables().is_empty()
                || variables.contains(&variable) && both.iter().any(|side| side.as_variable().is_none())
        }
        _ => term.ty.is_bool() && term.as_scalar().is_some(),
    })
}
