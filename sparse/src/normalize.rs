//! Turns the statements of a nest, as they were written, into ones that can each run by itself.
//!
//! Needs a nest whose loops may be distributed over its statements. Afterwards each temporary has a
//! storage, each statement says how it updates, each sparse target starts empty, and no reduction has to
//! visit absent entries to see their zeros.

use crate::absent::common_term;
use crate::format::Format;
use crate::ir::{
    Access, Expr, Kind, Nest, OperandId, Origin, Statement, Step, Storage, Ty, Update, VariableId, distinct,
};
use crate::subscripts::Safety;
use crate::support::{EVERYWHERE, NOWHERE};
use syn::{BinOp, Result, parse_quote};

pub fn normalize(nest: &mut Nest, mut statements: Vec<Statement>) -> Result<Vec<Step>> {
    statements.iter_mut().for_each(classify);
    let targets = distinct(statements.iter().map(|statement| statement.target.clone()));
    let temporaries: Vec<_> = targets.into_iter().filter(|it| is_temporary(nest, it.operand)).collect();
    for temporary in &temporaries {
        nest.operands[temporary.operand.0].storage = storage_for(nest, &statements, temporary)?;
    }
    statements.iter_mut().for_each(|statement| statement.rewrite(&|expr| with_fills(nest, expr)));
    for temporary in temporaries.iter().rev() {
        mask(nest, &mut statements, temporary);
    }
    let mut normalizer = Normalizer { nest, steps: Vec::new(), written: Vec::new() };
    statements.into_iter().try_for_each(|statement| normalizer.add(statement))?;
    Ok(normalizer.steps)
}

fn is_temporary(nest: &Nest, operand: OperandId) -> bool {
    matches!(nest[operand].origin, Origin::Temporary(_))
}

pub fn classify(statement: &mut Statement) {
    if let Some(term) = summand(&statement.value) {
        statement.update = Update::Sum;
        statement.value = term;
    } else {
        statement.update = Update::Fold { is_commutative: folded_term(&statement.value).is_some() };
    }
}

/// What `value` adds to the current element, if that is all that it does.
pub fn summand(value: &Expr) -> Option<Expr> {
    let is_sum = |op: &BinOp| match op {
        BinOp::BitOr(_) | BinOp::Or(_) => value.ty.is_bool(),
        op => matches!(op, BinOp::Add(_)),
    };
    let extended = |sum: &Expr, term: Expr| match sum.kind {
        _ if term.reads_current() => None,
        Kind::Current => Some(term),
        _ => Some(summand(sum)?.plus(term)),
    };
    match (&value.kind, value.operands()) {
        (Kind::Binary(op, _), [sum, term] | [term, sum]) if is_sum(op) && sum.reads_current() => {
            extended(sum, term.clone())
        }
        (Kind::Binary(BinOp::Sub(_), _), [sum, term]) if value.ty.is_float() => {
            extended(sum, Expr::unary(parse_quote!(-), term.clone()))
        }
        (Kind::If(_), [condition, then, otherwise]) if !condition.reads_current() => {
            Some(Expr::choice(condition.clone(), summand(then)?, summand(otherwise)?))
        }
        _ => None,
    }
}

/// The term of a fold whose order does not matter, and in which a second zero changes nothing.
pub fn folded_term(value: &Expr) -> Option<&Expr> {
    let pair = match (&value.kind, value.operands()) {
        (Kind::Method(name, _), pair) if name == "max" || name == "min" => pair,
        (Kind::Binary(BinOp::Mul(_) | BinOp::BitAnd(_) | BinOp::And(_), _), pair) => pair,
        (Kind::If(_), [condition, pair @ ..]) => {
            let is_order = matches!(
                condition.kind,
                Kind::Binary(BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_), _)
            );
            (is_order && pair.iter().all(|arm| condition.operands().contains(arm))).then_some(pair)?
        }
        _ => return None,
    };
    match pair {
        [current, term] | [term, current] if current.kind == Kind::Current && !term.reads_current() => {
            Some(term)
        }
        _ => None,
    }
}

/// A temporary is dense only if that takes no more room than a vector, or than a dense result.
fn storage_for(nest: &Nest, statements: &[Statement], temporary: &Access) -> Result<Storage> {
    let operand = &nest[temporary.operand];
    let variables = temporary.variables();
    let results = || statements.iter().map(|it| &it.target).filter(|it| !is_temporary(nest, it.operand));
    let fits_in = |result: &Access| {
        !nest.is_sparse(result) && variables.iter().all(|it| result.variables().contains(it))
    };
    // As in `let mut top = b[i];` before a reduction.
    let starts_full = match statements.iter().filter(|it| it.target == *temporary).collect::<Vec<_>>()[..] {
        [first, _, ..] => {
            first.variables.len() == 1
                && first.guards.is_empty()
                && !first.value.accesses().any(|it| nest.is_sparse(it))
        }
        _ => false,
    };
    let is_dense = match variables.len() {
        1 if starts_full => true,
        // Only a sparse one can tell a sparse result that a reduction was empty.
        1 => {
            !results().any(|result| nest.is_sparse(result))
                || !operand.fill.as_ref().is_some_and(Expr::is_zero)
        }
        _ => results().any(fits_in),
    };
    if is_dense || operand.element.is_integer() && variables.len() == 1 {
        return Ok(Storage::dense(variables.len()));
    }
    if operand.element.is_integer() {
        let writer = statements.iter().find(|it| it.target == *temporary).expect("it was found as a target");
        return writer.refuse(format!(
            "`{}` is kept in a sparse tensor, which cannot hold integers; make it a float",
            operand.label
        ));
    }
    let alike = statements
        .iter()
        .flat_map(|statement| statement.reads(nest))
        .filter(|it| it.subscripts == temporary.subscripts);
    let mut formats = alike.filter_map(|access| nest[access.operand].format());
    // Blocks would store entries that nothing wrote, which then no longer read as the fill.
    let format = formats.find(|format| format.levels.iter().all(|level| level.is_contiguous()));
    Ok(Storage::Sparse(format.cloned().unwrap_or_else(|| Format::usual(variables.len()))))
}

/// Computes a temporary only where something uses it. In `c[[i, j]] = s[[i, j]] * dot`, the products
/// that make up `dot` are then taken for the entries of `s` alone.
fn mask(nest: &Nest, statements: &mut [Statement], temporary: &Access) {
    let reads_it = |expr: &Expr| expr.accesses().any(|access| access == temporary);
    let is_usable = |access: &Access| {
        access.variables().iter().all(|variable| temporary.variables().contains(variable))
            && access.plain_variables().is_some()
            && statements.iter().all(|statement| statement.target.operand != access.operand)
    };
    let demand_of = |user: &Statement| {
        let demand = match user.update {
            Update::Sum => nest.support(user),
            _ if user.guards.iter().any(reads_it) => nest.reach(user),
            _ => nest.reach(user).and(nest.sparsity(&user.value).varies),
        };
        // As a guard it must not get a check of its shape that its use is spared.
        let is_sound = |access: &Access| {
            let gains_no_check = |(at, &variable): (usize, &VariableId)| {
                !nest[variable].is_rectangular() || nest.safety(user, access, at) == Safety::Proven
            };
            is_usable(access) && access.variables().iter().enumerate().all(gains_no_check)
        };
        demand.given(|access| (!is_sound(access)).then_some(true))
    };
    let users = statements.iter().filter(|it| it.target != *temporary && it.expressions(nest).any(reads_it));
    let guards = users.map(demand_of).fold(NOWHERE, |any, demand| any.or(demand)).guards();
    for writer in statements.iter_mut().filter(|statement| statement.target == *temporary) {
        writer.guards = distinct(guards.iter().cloned().chain(std::mem::take(&mut writer.guards)));
    }
}

/// Makes reads of sparse temporaries give their fills where nothing was written.
fn with_fills(nest: &Nest, expr: &Expr) -> Option<Expr> {
    let Kind::Read(access) = &expr.kind else { return None };
    let fill = nest[access.operand].fill.as_ref().filter(|fill| !fill.is_zero() && nest.is_sparse(access))?;
    Some(Expr::choice(Expr::stored(access.clone()), expr.clone(), fill.clone()))
}

struct Normalizer<'a> {
    nest: &'a mut Nest,
    steps: Vec<Step>,
    written: Vec<OperandId>,
}

impl Normalizer<'_> {
    fn add(&mut self, mut statement: Statement) -> Result<()> {
        let target = statement.target.operand;
        let made = self.nest[target].fill.clone().filter(|_| !self.written.contains(&target));
        statement.fill = statement.fill.or(made);
        self.written.push(target);
        if self.nest.is_sparse(&statement.target) && statement.fill.is_none() {
            return self.update_sparse(statement);
        }
        let is_there = Kind::Stored(statement.target.clone());
        statement.rewrite(&|expr| (expr.kind == is_there).then(|| Expr::zero(&expr.ty)));
        let Update::Fold { .. } = statement.update else { return self.sum(statement) };
        if self.nest.is_injective(&statement) {
            if let Some(fill) = &statement.fill {
                statement.value = statement.value.with(&Kind::Current, fill);
                if fill.is_zero() {
                    statement.update = Update::Initialize;
                }
            }
            return self.run(statement);
        }
        self.reduce(statement)
    }

    fn run(&mut self, statement: Statement) -> Result<()> {
        let nest = &*self.nest;
        let reads_sparse =
            statement.value.terms().into_iter().filter_map(Expr::access).any(|it| nest.is_sparse(it));
        let is_kept_sparse =
            nest.is_sparse(&statement.target) && !is_temporary(nest, statement.target.operand);
        if is_kept_sparse && reads_sparse {
            refuse_filling(nest, &statement)?;
        }
        self.steps.push(Step::Run(Box::new(statement)));
        Ok(())
    }

    /// A maximum, a minimum or a product sees all its absent entries as one zero. So it runs over the
    /// stored ones, counts them, and takes in a zero where they were fewer than the loops' iterations.
    fn reduce(&mut self, mut statement: Statement) -> Result<()> {
        let nest = &mut *self.nest;
        let Some(term) = folded_term(&statement.value).cloned() else { return self.run(statement) };
        let stored = nest.nonzero(&term).guards();
        if nest.is_sparse(&statement.target) && statement.fill.as_ref().is_some_and(Expr::is_zero) {
            // It starts with a zero, so more of them change nothing.
            statement.guards.extend(stored);
            return self.run(statement);
        }
        if stored.is_empty() || !self.is_countable(&statement) {
            return self.run(statement);
        }
        let take_zero = statement.value.with(&term.kind, &Expr::zero(&term.ty));
        self.count_absent(statement, stored, |_| take_zero)
    }

    /// A sum whose absent entries all give one term takes that term times their number.
    fn sum(&mut self, statement: Statement) -> Result<()> {
        match common_term(self.nest, &statement).filter(|_| self.is_countable(&statement)) {
            Some((stored, term)) => self.count_absent(statement, stored.guards(), |absent| {
                Expr::binary(parse_quote!(*), term.clone(), absent.cast(term.ty))
            }),
            None => self.run(statement),
        }
    }

    fn is_countable(&self, statement: &Statement) -> bool {
        let is_outer =
            |guard: &Expr| guard.variables().iter().all(|it| statement.target.variables().contains(it));
        statement.guards.iter().all(is_outer)
            && !self.nest.is_sparse(&statement.target)
            && statement.variables.iter().all(|&variable| self.nest[variable].is_rectangular())
            && statement.target.plain_variables().is_some()
    }

    /// Runs a reduction where `stored` holds, and then once more for each element that has had other iterations
    /// too, with the value that `rest` makes of their number.
    fn count_absent(
        &mut self,
        mut statement: Statement,
        stored: Vec<Expr>,
        rest: impl FnOnce(Expr) -> Expr,
    ) -> Result<()> {
        let nest = &mut *self.nest;
        let kept = distinct(statement.target.variables());
        let shape = kept.iter().map(|&variable| nest[variable].end.clone()).collect();
        let count =
            nest.add_operand("count", Storage::dense(kept.len()), Ty::named("u64"), Origin::Temporary(shape));
        nest.operands[count.0].fill = Some(Expr::zero(&Ty::named("u64")));
        let count = Access::by(count, &kept);
        let one = Expr::constant(parse_quote!(1u64), 1.0, "u64");
        let method = |name, left: Expr, right| Expr {
            ty: left.ty.clone(),
            kind: Kind::Method(crate::local(name), vec![left, right]),
        };
        let trips = |&variable: &VariableId| {
            method("saturating_sub", nest[variable].end.clone(), nest[variable].start.clone())
                .cast(Ty::named("u64"))
        };
        let reduced = statement.variables.iter().filter(|variable| !kept.contains(variable));
        let total =
            reduced.map(trips).fold(one.clone(), |product, trips| method("saturating_mul", product, trips));
        let counted = nest.read(count.clone());
        let has_others = Expr::binary(parse_quote!(<), counted.clone(), total.clone());
        let take_rest = Statement {
            guards: [&statement.guards[..], &[has_others]].concat(),
            value: rest(method("saturating_sub", total, counted)),
            variables: statement.variables.iter().copied().filter(|it| kept.contains(it)).collect(),
            fill: None,
            ..statement.clone()
        };
        statement.guards.extend(stored);
        let counting =
            Statement { target: count, update: Update::Sum, value: one, fill: None, ..statement.clone() };
        [statement, counting, take_rest].into_iter().try_for_each(|statement| self.run(statement))
    }

    /// Entries cannot be inserted among others, so the changes go to a new tensor, and a third is the
    /// merge of that with the old one.
    fn update_sparse(&mut self, statement: Statement) -> Result<()> {
        let nest = &mut *self.nest;
        let old = nest[statement.target.operand].clone();
        let usize_ty = Ty::named("usize");
        let zero = Expr::zero(&old.element);
        let mut length = |dimension| {
            let origin = Origin::Length(statement.target.operand, dimension);
            let length = nest.add_operand("len", Storage::Scalar, usize_ty.clone(), origin);
            nest.scalar(length)
        };
        let shape: Vec<_> = (0..old.storage.rank()).map(&mut length).collect();
        let mut like_old = |label, storage| {
            let id = nest.add_operand(label, storage, old.element.clone(), Origin::Temporary(shape.clone()));
            nest.operands[id.0].fill = Some(zero.clone());
            nest.operands[id.0].label.clone_from(&old.label);
            id
        };
        // Blocks would store zeros that are no changes.
        let has_blocks =
            old.format().is_some_and(|format| !format.levels.iter().all(|level| level.is_contiguous()));
        let plain =
            if has_blocks { Storage::Sparse(Format::usual(shape.len())) } else { old.storage.clone() };
        let changes = like_old("changes", plain);
        let merged = like_old("merged", old.storage.clone());

        let mut change = Statement { fill: Some(zero.clone()), ..statement.clone() };
        if statement.update != Update::Sum {
            if !nest.is_injective(&statement) {
                return statement.refuse(format!(
                    "only a sum can be reduced into `{}`, which may have entries already; reduce into a \
                     tensor that `zeros` has just made, and combine the two afterwards",
                    old.label
                ));
            }
            let current = nest.read(statement.target.clone());
            change.value =
                statement.value.with(&Kind::Current, &with_fills(nest, &current).unwrap_or(current));
            if old.fill.as_ref().is_none_or(Expr::is_zero) {
                let stored = nest.nonzero(&nest.read(statement.target.clone()));
                change.guards.extend(stored.or(nest.nonzero(&change.value)).guards());
            }
        }
        if !is_temporary(nest, statement.target.operand)
            && change.value.accesses().any(|it| nest.is_sparse(it))
        {
            refuse_filling(nest, &change)?;
        }
        change.target.operand = changes;

        let variables: Vec<_> =
            shape.iter().map(|end| nest.add_variable("at", Expr::zero(&usize_ty), end.clone())).collect();
        let before = Access::by(statement.target.operand, &variables);
        let after = Access::by(changes, &variables);
        let guards =
            vec![Expr::binary(parse_quote!(||), Expr::stored(before.clone()), Expr::stored(after.clone()))];
        let before = nest.read(before);
        let value = match statement.update {
            Update::Sum => with_fills(nest, &before).unwrap_or(before).plus(nest.read(after)),
            _ => Expr::choice(Expr::stored(after.clone()), nest.read(after), before),
        };
        let target = Access::by(merged, &variables);
        let update = Update::Initialize;
        let merge = Statement {
            variables,
            guards,
            target,
            update,
            value,
            fill: Some(zero),
            written: statement.written,
        };
        self.steps.extend([change, merge].map(Box::new).map(Step::Run));
        self.steps.push(Step::Replace { old: statement.target.operand, new: merged });
        Ok(())
    }
}

fn refuse_filling(nest: &Nest, statement: &Statement) -> Result<()> {
    // A diagonal or a single row may be full.
    let is_thin = distinct(statement.target.variables()).len() < statement.target.subscripts.len();
    if is_thin || nest.support(statement) != EVERYWHERE || !statement.guards.is_empty() {
        return Ok(());
    }
    statement.refuse(format!(
        "this does not preserve zero, as far as `#[sparse_kernel]` can tell, so it would fill the sparse \
         `{}`; make that dense, or visit only stored entries with `if let Some(v) = a.get([i, j])`",
        nest[statement.target.operand].label
    ))
}
