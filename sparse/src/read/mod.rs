//! Reads a `for` loop as statements in tensor index notation.
//!
//! An immutable `let` is replaced by its value, and a condition becomes a guard of the statements under
//! it. A `let mut` becomes a temporary tensor, with an element for each iteration of the loops around it.

mod expression;
mod pattern;
mod probe;
pub mod scope;
pub mod syntax;

use crate::dependence::carried;
use crate::ir::{Access, Expr, Kind, Nest, OperandId, Origin, Statement, Storage, Ty, Update, VariableId};
use proc_macro2::Ident;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use quote::{ToTokens, quote};
use scope::Scope;
use syn::{Error, Pat, Result, Stmt};
use syntax::{is_assignment, root_of, ungrouped};

/// The variables whose elements are all one constant, by their ids, with that constant unless it is zero.
pub type Fresh = Vec<(usize, Option<syn::Expr>)>;

pub struct Reader<'a> {
    scope: &'a Scope,
    fresh: &'a Fresh,
    pub nest: Nest,
    pub statements: Vec<Statement>,
    /// Whether it only asks where the loop does something, and so reads what a nest cannot hold too.
    is_probing: bool,
    /// The variables that the nest assigns to, or to a part of.
    assigned: Vec<Ident>,
    /// The user's places and values that have become operands, by their text.
    operands: Vec<(String, OperandId)>,
    locals: Vec<Local>,
    guards: Vec<Held>,
    loops: Vec<VariableId>,
}

struct Local {
    name: Ident,
    meaning: Meaning,
}

enum Meaning {
    Value(Held),
    /// What `get` gave, as the test of whether that entry is stored.
    Lookup(Held),
    Temporary(Access),
}

/// An expression that was evaluated earlier than it is used.
#[derive(Clone)]
struct Held {
    value: Expr,
    /// An operand that it read, and that may have been written since.
    outdated: Option<OperandId>,
}

impl From<Expr> for Held {
    fn from(value: Expr) -> Self {
        Self { value, outdated: None }
    }
}

fn refuse<T>(tokens: &impl ToTokens, advice: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(tokens, advice))
}

/// The places that `code` assigns to.
pub fn assigned_places(code: &syn::Block) -> Vec<&syn::Expr> {
    struct Places<'a>(Vec<&'a syn::Expr>);
    impl<'a> Visit<'a> for Places<'a> {
        fn visit_expr(&mut self, expr: &'a syn::Expr) {
            match expr {
                syn::Expr::Assign(assignment) => self.0.push(&assignment.left),
                syn::Expr::Binary(binary) if is_assignment(binary.op) => self.0.push(&binary.left),
                _ => {}
            }
            visit::visit_expr(self, expr);
        }
    }
    let mut places = Places(Vec::new());
    places.visit_block(code);
    places.0
}

impl<'a> Reader<'a> {
    pub fn new(scope: &'a Scope, fresh: &'a Fresh, root: &syn::ExprForLoop) -> Self {
        Self {
            scope,
            fresh,
            nest: Nest::default(),
            statements: Vec::new(),
            is_probing: false,
            assigned: assigned_places(&root.body).into_iter().filter_map(root_of).cloned().collect(),
            operands: Vec::new(),
            locals: Vec::new(),
            guards: Vec::new(),
            loops: Vec::new(),
        }
    }

    pub fn for_loop(&mut self, each: &syn::ExprForLoop) -> Result<()> {
        let label = match &*each.pat {
            Pat::Ident(plain) if plain.by_ref.is_none() && plain.mutability.is_none() => Some(&plain.ident),
            Pat::Wild(_) => None,
            other => {
                return refuse(
                    other,
                    "a loop of a `#[sparse_kernel]` has one plain variable, as in `for i in 0..n`",
                );
            }
        };
        let syn::Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) =
            ungrouped(&each.expr)
        else {
            return refuse(
                &each.expr,
                "a loop of a `#[sparse_kernel]` runs over a range; write `0..n`, and index by its variable",
            );
        };
        let end = match limits {
            syn::RangeLimits::HalfOpen(_) => (**end).clone(),
            syn::RangeLimits::Closed(_) => syn::parse_quote!((#end) + 1),
        };
        let start = self.bound(start)?;
        let end = self.bound(&end)?;
        let variable = self.nest.add_variable(&label.map_or("_".into(), Ident::to_string), start, end);

        // What the body writes is written before all of its iterations but the first.
        let roots: Vec<_> = assigned_places(&each.body).into_iter().filter_map(root_of).collect();
        let is_written =
            |label: &str| roots.iter().any(|root| label.split('.').next() == Some(&root.to_string()));
        let written =
            (0..self.nest.operands.len()).map(OperandId).filter(|&id| is_written(&self.nest[id].label));
        written.collect::<Vec<_>>().into_iter().for_each(|operand| self.outdate(operand));

        self.loops.push(variable);
        self.scoped(|this| {
            label.into_iter().for_each(|name| this.define(name, Expr::variable(variable)));
            this.block(&each.body, true)
        })?;
        self.loops.pop();
        Ok(())
    }

    fn bound(&mut self, written: &syn::Expr) -> Result<Expr> {
        let usize_ty = Ty::named("usize");
        if syntax::constant(written).is_some() {
            return self.expr(written, Some(&usize_ty)).map(|bound| Expr { ty: usize_ty, ..bound });
        }
        if self.is_invariant(written) {
            let operand = self.invariant(written, &usize_ty);
            return Ok(self.nest.scalar(operand));
        }
        // Even a plain variable may change here, so this must not pass for a bound that is known ahead.
        let bound = self.subscript(written)?;
        Ok(if bound.as_scalar().is_some() { bound.cast(usize_ty) } else { bound })
    }

    /// Runs `read`, and forgets the variables and guards that it adds.
    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let locals = self.locals.len();
        let guards = self.guards.len();
        let result = read(self);
        self.locals.truncate(locals);
        self.guards.truncate(guards);
        result
    }

    fn define(&mut self, name: &Ident, value: Expr) {
        self.locals.push(Local { name: name.clone(), meaning: Meaning::Value(value.into()) });
    }

    fn guard(&mut self, condition: Expr) {
        self.guards.extend(condition.conjuncts().into_iter().map(Held::from));
    }

    fn outdate(&mut self, operand: OperandId) {
        let values = self.locals.iter_mut().filter_map(|it| {
            if let Meaning::Value(held) | Meaning::Lookup(held) = &mut it.meaning { Some(held) } else { None }
        });
        for held in values.chain(&mut self.guards) {
            if held.value.accesses().any(|access| access.operand == operand) {
                held.outdated = Some(operand);
            }
        }
    }

    fn recall(&self, held: Held, at: &impl ToTokens) -> Result<Expr> {
        held.outdated
            .filter(|_| !self.is_probing)
            .map_or(Ok(held.value), |operand| refuse(at, carried(&self.nest[operand].label)))
    }

    /// `ends_iteration` says that nothing follows the block in its loop, so that `continue` skips only it.
    fn block(&mut self, block: &syn::Block, ends_iteration: bool) -> Result<()> {
        self.scoped(|this| {
            let loops = this.loops.len();
            let read = this.in_order(&block.stmts, ends_iteration);
            if read.is_err() && this.is_probing {
                this.loops.truncate(loops);
                return this.do_anything();
            }
            read
        })
    }

    fn in_order(&mut self, statements: &[Stmt], ends_iteration: bool) -> Result<()> {
        for (at, statement) in statements.iter().enumerate() {
            match statement {
                Stmt::Local(local) => self.local(local, ends_iteration)?,
                Stmt::Expr(syn::Expr::If(test), _)
                    if ends_iteration && test.else_branch.is_none() && skips(&test.then_branch) =>
                {
                    let condition = self.scoped(|this| this.condition(&test.cond))?;
                    self.guard(condition.negated());
                }
                Stmt::Expr(expr, _) => self.statement(expr, ends_iteration && at + 1 == statements.len())?,
                Stmt::Item(_) | Stmt::Macro(_) => return refuse_statement(statement),
            }
        }
        Ok(())
    }

    fn local(&mut self, local: &syn::Local, ends_iteration: bool) -> Result<()> {
        let Some(init) = &local.init else {
            return refuse(local, "a `let` in a `#[sparse_kernel]` loop needs its value at once");
        };
        if let Some((_, otherwise)) = &init.diverge {
            if !ends_iteration
                || !matches!(&**otherwise, syn::Expr::Block(otherwise) if skips(&otherwise.block))
            {
                return refuse_statement(otherwise);
            }
            let condition = self.matches(&local.pat, &init.expr)?;
            self.guard(condition);
            return Ok(());
        }
        let (pattern, written) = self.typed(&local.pat);
        let name = match pattern {
            Pat::Ident(plain) if plain.mutability.is_some() && self.assigned.contains(&plain.ident) => {
                &plain.ident
            }
            Pat::Ident(plain) if let Some(access) = self.lookup(&init.expr)? => {
                let meaning = Meaning::Lookup(Expr::stored(access).into());
                self.locals.push(Local { name: plain.ident.clone(), meaning });
                return Ok(());
            }
            _ => return self.bind(&local.pat, &init.expr),
        };
        let element =
            written.or_else(|| self.type_of(&init.expr)).unwrap_or_else(|| self.literal_type(&init.expr));
        let value = self.expr(&init.expr, Some(&element))?;
        let fill = syntax::fill(Some(&init.expr), &element);
        let Some(shape) =
            self.loops.iter().map(|&variable| self.nest.ceiling(&self.nest[variable].end)).collect()
        else {
            return refuse(
                local,
                "a `let mut` cannot stand in a loop whose end is computed from another loop's variable; \
                 update the result directly",
            );
        };
        let zero = Expr::zero(&element);
        let operand = self.nest.add_operand(
            &name.to_string(),
            Storage::dense(self.loops.len()),
            element,
            Origin::Temporary(shape),
        );
        let access = Access::by(operand, &self.loops);
        self.nest.operands[operand.0].fill = Some(fill.clone().unwrap_or(zero));
        if fill.is_none() {
            self.write(access.clone(), value, local)?;
        }
        self.locals.push(Local { name: name.clone(), meaning: Meaning::Temporary(access) });
        Ok(())
    }

    fn statement(&mut self, expr: &syn::Expr, ends_iteration: bool) -> Result<()> {
        match ungrouped(expr) {
            syn::Expr::ForLoop(each) => self.for_loop(each),
            syn::Expr::Block(inner) if inner.label.is_none() => self.block(&inner.block, ends_iteration),
            syn::Expr::Tuple(unit) if unit.elems.is_empty() => Ok(()),
            syn::Expr::Continue(next) if ends_iteration && next.label.is_none() => Ok(()),
            syn::Expr::Match(choice) => self.statement(&pattern::as_if(choice)?, ends_iteration),
            syn::Expr::If(choice) => self.branches(choice, ends_iteration),
            syn::Expr::Assign(assignment) => {
                let target = self.target(&assignment.left, &assignment.right)?;
                let value = self.expr(&assignment.right, Some(&self.nest[target.operand].element.clone()))?;
                self.write(target, value, expr)
            }
            syn::Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_assignment(*op) => {
                let target = self.target(left, right)?;
                let term = self.expr(right, Some(&self.nest[target.operand].element.clone()))?;
                let op = syn::parse_str(quote!(#op).to_string().trim_end_matches('='))?;
                let value = Expr::binary(op, self.nest.read(target.clone()), term);
                self.write(target, value, expr)
            }
            _ => refuse_statement(expr),
        }
    }

    fn branches(&mut self, choice: &syn::ExprIf, ends_iteration: bool) -> Result<()> {
        let first = self.statements.len();
        let outer = self.guards.clone();
        let condition = self.scoped(|this| {
            let condition = this.condition(&choice.cond)?;
            this.guard(condition.clone());
            this.block(&choice.then_branch, ends_iteration).map(|()| condition)
        })?;
        let Some((_, otherwise)) = &choice.else_branch else { return Ok(()) };
        let second = self.statements.len();
        // Only one branch runs, so what the first writes does not outdate the guards of the second.
        let after_first = std::mem::replace(&mut self.guards, outer);
        self.scoped(|this| {
            this.guard(condition.clone().negated());
            this.statement(otherwise, ends_iteration)
        })?;
        for (guard, other) in self.guards.iter_mut().zip(after_first) {
            guard.outdated = guard.outdated.or(other.outdated);
        }
        self.merge_branches(first, second, &condition, choice)
    }

    /// Makes one statement of two branches that each update the same element.
    fn merge_branches(
        &mut self,
        first: usize,
        second: usize,
        condition: &Expr,
        choice: &syn::ExprIf,
    ) -> Result<()> {
        let outer = self.guards.len();
        let count = |condition: Expr| outer + condition.conjuncts().len();
        if let ([then], [otherwise]) = (&self.statements[first..second], &self.statements[second..])
            && then.target == otherwise.target
            && (&then.variables, &otherwise.variables) == (&self.loops, &self.loops)
            && (then.guards.len(), otherwise.guards.len())
                == (count(condition.clone()), count(condition.clone().negated()))
        {
            let condition = as_current(condition, &then.target);
            let value = Expr::choice(condition, then.value.clone(), otherwise.value.clone());
            let merged = Statement {
                value,
                guards: then.guards[..outer].into(),
                written: quote!(#choice),
                ..then.clone()
            };
            self.statements.splice(first.., [merged]);
            return Ok(());
        }
        // The branches will run one after the other, and the second will test the condition again.
        let is_tested =
            |it: &&Statement| condition.accesses().any(|access| access.operand == it.target.operand);
        match self.statements[first..second].iter().find(is_tested).filter(|_| second < self.statements.len())
        {
            Some(writer) => {
                let held = Held { value: condition.clone(), outdated: Some(writer.target.operand) };
                self.recall(held, &choice.cond).map(drop)
            }
            None => Ok(()),
        }
    }

    fn target(&mut self, place: &syn::Expr, value: &syn::Expr) -> Result<Access> {
        let guess = self.type_of(value).unwrap_or_else(|| self.literal_type(value));
        let is_value = |local: &Local| matches!(local.meaning, Meaning::Value(_));
        match self.expr(place, Some(&guess))?.kind {
            Kind::Read(access) if !root_of(place).and_then(|name| self.find(name)).is_some_and(is_value) => {
                Ok(access)
            }
            _ => refuse(
                place,
                "a `#[sparse_kernel]` loop assigns only to a variable or to an element of a tensor",
            ),
        }
    }

    fn write(&mut self, target: Access, value: Expr, written: &impl ToTokens) -> Result<()> {
        let mut guards = Vec::new();
        for guard in self.guards.clone() {
            guards.push(as_current(&self.recall(guard, written)?, &target));
        }
        // A test of the element itself is part of its update: `if v > best { best = v }` is a maximum.
        let first_own = guards.iter().position(Expr::reads_current).unwrap_or(guards.len());
        let current = Expr { kind: Kind::Current, ty: value.ty.clone() };
        let value = guards
            .drain(first_own..)
            .rfold(as_current(&value, &target), |value, test| Expr::choice(test, value, current.clone()));
        self.outdate(target.operand);
        let variables = self.loops.clone();
        let update = Update::Fold { is_commutative: false };
        self.statements.push(Statement {
            variables,
            guards,
            target,
            update,
            value,
            fill: None,
            written: quote!(#written),
        });
        Ok(())
    }

    fn find(&self, name: &Ident) -> Option<&Local> {
        self.locals.iter().rev().find(|local| local.name == *name)
    }
}

/// `expr`, with `Current` for its reads of `target`. Those in subscripts stay, to be refused.
fn as_current(expr: &Expr, target: &Access) -> Expr {
    expr.replaced(&|part| match &part.kind {
        Kind::Read(access) if access == target => Some(Expr { kind: Kind::Current, ty: part.ty.clone() }),
        Kind::Read(_) | Kind::Stored(_) => Some(part.clone()),
        _ => None,
    })
}

/// Whether a block is only `continue`.
fn skips(block: &syn::Block) -> bool {
    matches!(&block.stmts[..], [Stmt::Expr(syn::Expr::Continue(next), _)] if next.label.is_none())
}

fn refuse_statement<T>(statement: &impl ToTokens) -> Result<T> {
    refuse(
        statement,
        "a `#[sparse_kernel]` skips and reorders iterations, so its loops hold only `for`, `if`, `match`, \
         `let`, assignments and a plain `continue`; move this out of the loop nest",
    )
}
