//! Branches, loops and jumps.

use super::expr::Demand;
use super::inference::family_of;
use super::val::{Family, LoopBody, Target, UNIT, Val};
use super::{Flow, Lowerer, Stop, reached};
use crate::Cause;
use crate::ir::{Constructor, Kind, Label, Op, OpKind, Region, Ty, Value};
use crate::names::bindings;
use crate::syntax::visitors::visit::Visit;
use crate::syntax::{head, mentions, plain};
use std::rc::Rc;
use syn::{Expr, Type};

const BREAK: &str = "'break";
const CONTINUE: &str = "'continue";
const RETURN: &str = "'return";

type Then<'a, L> = &'a mut dyn FnMut(&mut L) -> Flow<()>;

impl Lowerer<'_> {
    /// A region made by `body`, and whether control gets to its end.
    pub(super) fn region(&mut self, body: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<(Region, bool)> {
        self.b.open();
        let ends = reached(self.scoped(body))?.is_some();
        Ok((self.b.close(), ends))
    }

    /// Lowers `arm` for each value that `condition` can have, and joins the results.
    pub(super) fn branch(
        &mut self,
        condition: Val,
        arm: &mut dyn FnMut(&mut Self, bool) -> Flow<Val>,
    ) -> Flow<Val> {
        if let Val::Flag(holds) = condition {
            return self.scoped(|this| arm(this, holds));
        }
        let condition = self.materialize(condition)?;
        let cell = self.new_cell("chosen");
        let mut lower =
            |holds| self.region(|this| arm(this, holds).and_then(|val| this.assign_cell(cell, val)));
        let (then, then_ends) = lower(true)?;
        let (otherwise, otherwise_ends) = lower(false)?;
        self.b.nest(OpKind::If, &[condition], vec![then, otherwise]);
        if then_ends || otherwise_ends { self.read_cell(cell) } else { Err(Stop::Diverged) }
    }

    /// A block that `body` can leave early, with a value.
    pub(super) fn escapable(
        &mut self,
        written: Option<&Type>,
        body: impl FnOnce(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let cell = self.new_cell("result");
        let label = Label(cell.0 as u32);
        let target = Rc::new(Target { label, cell, written: written.cloned() });
        self.b.open();
        let last = reached(self.scoped(|this| body(this, Val::Target(target))))?;
        if !self.cells.is_assigned(cell) {
            let region = self.b.close();
            self.b.current().ops.extend(region.ops);
            return last.ok_or(Stop::Diverged);
        }
        reached(last.map_or(Ok(()), |val| self.assign_cell(cell, val)))?;
        let region = self.b.close();
        self.b.nest(OpKind::Block(label), &[], vec![region]);
        self.read_cell(cell)
    }

    fn leave<T>(&mut self, target: &Val, mut val: Val) -> Flow<T> {
        if let Val::Target(target) = target {
            if let Some(written) = &target.written {
                val = self.ascribe(val, written)?;
            }
            self.assign_cell(target.cell, val)?;
            self.b.effect(OpKind::Exit(target.label), &[], &[]);
        }
        Err(Stop::Diverged)
    }

    /// The body of a function or a closure, which `return` leaves.
    pub(super) fn function_body(
        &mut self,
        written: Option<&Type>,
        body: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        self.escapable(written, |this, target| {
            this.env.bind(RETURN, target);
            let val = body(this)?;
            written.map_or(Ok(val.clone()), |written| this.ascribe(val, written))
        })
    }

    fn target(&self, kind: &str, label: Option<&syn::Lifetime>) -> Flow<Rc<Target>> {
        match self.env.get(&label.map_or(kind.into(), |label| format!("{kind}{label}"))) {
            Some(Val::Target(target)) => Ok(target.clone()),
            _ => self.refuse_for(Cause::Mistake, "`#[autodiff]` finds no loop or block for this to leave"),
        }
    }

    fn name_target(&mut self, kind: &str, label: Option<&syn::Label>, target: &Val) {
        if let Some(label) = label {
            self.env.bind(format!("{kind}{}", label.name), target.clone());
        }
    }

    pub(super) fn jump(&mut self, expr: &Expr) -> Flow<Val> {
        let (target, value) = match expr {
            Expr::Break(jump) => (self.target(BREAK, jump.label.as_ref())?, jump.expr.as_deref()),
            Expr::Continue(jump) => (self.target(CONTINUE, jump.label.as_ref())?, None),
            Expr::Return(jump) => (self.target(RETURN, None)?, jump.expr.as_deref()),
            _ => return Ok(UNIT),
        };
        let val = value.map_or(Ok(UNIT), |value| self.value_as(value, target.written.as_ref()))?;
        self.leave(&Val::Target(target), val)
    }

    /// Whether the function or closure around here is written to return an `Option` or a `Result`.
    pub(super) fn returned_family(&self) -> Option<Family> {
        family_of(self.target(RETURN, None).ok()?.written.as_ref()?)
    }

    pub(super) fn returned_type(&self) -> Option<Type> {
        self.target(RETURN, None).ok()?.written.clone()
    }

    /// `return val`.
    pub(super) fn leave_function(&mut self, val: Val) -> Flow<Val> {
        let target = self.target(RETURN, None)?;
        self.leave(&Val::Target(target), val)
    }

    pub(super) fn question_mark(&mut self, attempt: &syn::ExprTry) -> Flow<Val> {
        let val = match plain(&attempt.expr) {
            // Nothing says what else `Err(..)?` could have given.
            Expr::Call(call) if matches!(plain(&call.func), Expr::Path(it) if it.path.is_ident("Err")) => {
                self.call(call, None)?
            }
            other => self.value(other)?,
        };
        self.at(attempt.question_token.span);
        let variant = self.as_variant(val, self.returned_family())?;
        let target = self.target(RETURN, None)?;
        self.branch(variant.tag.clone(), &mut |this, holds| {
            let Some(payload) = variant.payloads[usize::from(!holds)].clone() else {
                return this.impossible();
            };
            let mut payload = this.read(payload)?;
            let family = match variant.family {
                _ if holds => return Ok(payload),
                Some(family) => family,
                None => {
                    let failure = this.failure_of_unknown(&variant)?.unwrap_or(Val::variant(
                        Family::Option,
                        false,
                        UNIT,
                    ));
                    let failure = this.variable("failure", failure, false, target.written.as_ref())?;
                    return this.leave(&Val::Target(target.clone()), Val::Place(failure));
                }
            };
            if let (Family::Result, Some(written)) = (family, &target.written) {
                payload = this.convert_error(payload, written)?;
            }
            this.leave(&Val::Target(target.clone()), Val::variant(family, false, payload))
        })
    }

    /// `error` as `?` converts it, in a function that returns `result`.
    fn convert_error(&mut self, error: Val, result: &Type) -> Flow<Val> {
        let stated = head(result).and_then(|(_, arguments)| arguments.get(1).copied());
        if let Some(Type::Path(to)) = stated
            && to.path.segments.iter().all(|segment| segment.arguments.is_none())
            && !mentions(to, |name| self.source.signature.generics.contains(name))
            && self.is_tainted(&error)
        {
            let from = syn::parse_quote_spanned!(self.b.span=> #to::from);
            return self.apply(Val::Function(Rc::new(from)), vec![error]);
        }
        self.refuse_downcast(self.is_tainted(&error))?;
        let error = self.materialize(error)?;
        let converted = Val::Ssa(self.construct(Constructor::Converted, &[error], Kind::Unknown));
        // Nothing else says in time what `From` is to make.
        let runtime = self.source.runtime;
        let error_type =
            stated.cloned().unwrap_or_else(|| syn::parse_quote!(<#result as #runtime::Failing>::Error));
        self.variable("error", converted, false, Some(&error_type)).map(Val::Place)
    }

    pub(super) fn block_expr(&mut self, block: &syn::ExprBlock, written: Option<&Type>) -> Flow<Val> {
        if block.label.is_some() {
            return self.escapable(None, |this, target| {
                this.name_target(BREAK, block.label.as_ref(), &target);
                this.scoped_block(&block.block, written)
            });
        }
        self.scoped_block(&block.block, written)
    }

    /// Runs `then` if `condition` holds, with what its `let`s bind in scope.
    fn when(&mut self, condition: &Expr, then: Then<Self>) -> Flow<()> {
        match plain(condition) {
            Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_)) && binds(condition) => {
                self.when(&both.left, &mut |this| this.when(&both.right, then))
            }
            Expr::Let(test) => {
                let val = self.expr(&test.expr, None)?;
                let val = self.pin("matched", val, true)?;
                self.when_matches(&test.pat, val, then)
            }
            _ => {
                let holds = self.condition(condition)?;
                self.only_if(holds, then)
            }
        }
    }

    fn only_if(&mut self, condition: Val, then: Then<Self>) -> Flow<()> {
        self.branch(condition, &mut |this, holds| if holds { then(this).map(|()| UNIT) } else { Ok(UNIT) })
            .map(drop)
    }

    fn when_matches(&mut self, pattern: &syn::Pat, val: Val, then: Then<Self>) -> Flow<()> {
        if let syn::Pat::Guard(guarded) = pattern {
            // The guard is tried with the bindings of each alternative that matches.
            let cases: Vec<_> = match &*guarded.pat {
                syn::Pat::Or(any) if !bindings(&guarded.pat).is_empty() => any.cases.iter().collect(),
                only => vec![only],
            };
            if cases.iter().any(|case| has_binding_alternatives(case)) {
                self.at(syn::spanned::Spanned::span(&guarded.pat));
                return self.refuse(
                    "`#[autodiff]` cannot try a guard with each of these \
                     alternatives; move the `|` to the top of the pattern",
                );
            }
            return cases.into_iter().try_for_each(|case| {
                let matches = self.test(case, val.clone())?;
                self.only_if(matches, &mut |this| {
                    if !binds(&guarded.guard) && this.bind_for_guard(case, val.clone())? {
                        return this.when(&guarded.guard, &mut |this| {
                            this.bind(case, val.clone()).and_then(|()| then(this))
                        });
                    }
                    this.bind(case, val.clone()).and_then(|()| this.when(&guarded.guard, then))
                })
            });
        }
        let matches = self.test(pattern, val.clone())?;
        self.only_if(matches, &mut |this| this.bind(pattern, val.clone()).and_then(|()| then(this)))
    }

    pub(super) fn if_expr(&mut self, choice: &syn::ExprIf, written: Option<&Type>) -> Flow<Val> {
        self.at(choice.if_token.span);
        let then = |this: &mut Self| this.block(&choice.then_branch, written);
        let Some((_, otherwise)) = &choice.else_branch else {
            return self.when(&choice.cond, &mut |this| then(this).map(drop)).map(|()| UNIT);
        };
        if binds(&choice.cond) {
            return self.escapable(written, |this, done| {
                this.when(&choice.cond, &mut |this| then(this).and_then(|val| this.leave(&done, val)))?;
                this.value_as(otherwise, written)
            });
        }
        let condition = self.condition(&choice.cond)?;
        self.at(choice.if_token.span);
        self.branch(condition, &mut |this, holds| {
            let val = match &**otherwise {
                _ if holds => then(this)?,
                Expr::Block(block) if block.label.is_none() => this.block(&block.block, written)?,
                otherwise => this.value_as(otherwise, written)?,
            };
            written.map_or(Ok(val.clone()), |written| this.ascribe(val, written))
        })
    }

    pub(super) fn match_expr(&mut self, choice: &syn::ExprMatch, written: Option<&Type>) -> Flow<Val> {
        let val = self.expr(&choice.expr, None)?;
        let val = self.pin("matched", val, true)?;
        self.at(choice.match_token.span);
        choice.arms.iter().try_for_each(|arm| self.refuse_conditional(arm))?;
        let Some((last, others)) = choice.arms.split_last() else { return self.impossible() };
        self.escapable(written, |this, done| {
            for arm in others {
                let mut then = |this: &mut Self| {
                    this.value_as(&arm.body, written).and_then(|val| this.leave(&done, val))
                };
                this.when_matches(&arm.pat, val.clone(), &mut then)?;
            }
            this.bind(&last.pat, val)?;
            this.value_as(&last.body, written)
        })
    }

    /// A loop over `body`, which is given the counter.
    pub(super) fn counted(
        &mut self,
        limit: Option<Value>,
        mut body: impl FnMut(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        self.settle(|this| {
            let counter = this.b.open_loop();
            reached(this.scoped(|this| body(this, counter)))?;
            this.b.close_loop(limit, false);
            Ok(())
        })
    }

    fn breakable(
        &mut self,
        label: Option<&syn::Label>,
        body: impl FnOnce(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        self.escapable(None, |this, target| {
            this.env.bind(BREAK, target.clone());
            this.name_target(BREAK, label, &target);
            body(this, target)
        })
    }

    fn iteration(&mut self, label: Option<&syn::Label>, block: &syn::Block) -> Flow<Val> {
        self.escapable(None, |this, target| {
            this.env.bind(CONTINUE, target.clone());
            this.name_target(CONTINUE, label, &target);
            this.block(block, None).map(|_| UNIT)
        })
    }

    /// Lowers a loop, and marks it if `#[checkpoint(n)]` is among its attributes.
    pub(super) fn checkpointed(
        &mut self,
        attributes: &[syn::Attribute],
        lower: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        fn mark(op: &mut Op, snapshots: Value) {
            for region in &mut op.regions {
                match op.kind {
                    OpKind::Loop(_) => region.ops.insert(
                        0,
                        Op { args: vec![snapshots], ..Op::new(OpKind::Checkpoint(region.id), op.span) },
                    ),
                    _ => region.ops.iter_mut().for_each(|op| mark(op, snapshots)),
                }
            }
        }
        let Some(attribute) = attributes.iter().find(|attribute| attribute.path().is_ident("checkpoint"))
        else {
            return lower(self);
        };
        self.at(syn::spanned::Spanned::span(&attribute.meta));
        let is_zero = |count: &Expr| *count == syn::parse_quote!(0);
        let Some(count) = attribute.parse_args::<Expr>().ok().filter(|count| !is_zero(count)) else {
            return self.refuse(
                "say how many snapshots the derivative may keep, at least one, as in `#[checkpoint(20)]`",
            );
        };
        let snapshots = self.value(&count).and_then(|count| self.scalar(count, Ty::USIZE))?;
        let (depth, start) = self.b.mark();
        let result = lower(self);
        if self.b.depth() == depth {
            self.b.current().ops.iter_mut().skip(start).for_each(|op| mark(op, snapshots));
        }
        result
    }

    /// `while` or `loop`.
    pub(super) fn repeat(
        &mut self,
        label: Option<&syn::Label>,
        condition: Option<&Expr>,
        block: &syn::Block,
    ) -> Flow<Val> {
        self.at(block.brace_token.span.open());
        self.breakable(label, |this, done| {
            this.counted(None, |this, _| match condition {
                None => this.iteration(label, block).map(drop),
                Some(condition) => {
                    let attempt = |this: &mut Self, again: Val| {
                        this.when(condition, &mut |this| {
                            this.iteration(label, block).and_then(|_| this.leave(&again, UNIT))
                        })?;
                        this.leave(&done, UNIT)
                    };
                    this.escapable(None, attempt).map(drop)
                }
            })?;
            Err(Stop::Diverged)
        })
    }

    pub(super) fn for_loop(&mut self, each: &syn::ExprForLoop) -> Flow<Val> {
        let source = self.receiver(&each.expr, Demand::IntoIterator)?;
        self.at(each.for_token.span);
        // The library's generators name this parameter, and pass it on to what they draw from.
        let is_resumed = self.env.in_library && matches!(self.env.get("resumable"), Some(Val::Flag(true)));
        let iter = self.iterator(source)?;
        self.breakable(each.label.as_ref(), |this, _| {
            let pattern = (*each.pat).clone();
            let block = each.body.clone();
            let body = LoopBody { pattern, block, label: each.label.clone(), env: this.env.clone() };
            this.drive(&iter, Val::Body(Rc::new(body)), is_resumed).map(|()| UNIT)
        })
    }

    pub(super) fn run_body(&mut self, body: &LoopBody, item: Val) -> Flow<Val> {
        self.within(body.env.clone(), |this| {
            this.bind(&body.pattern, item)?;
            this.iteration(body.label.as_ref(), &body.block)
        })
    }
}

fn has_binding_alternatives(pattern: &syn::Pat) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_pat_or(&mut self, any: &syn::PatOr) {
            self.0 |= any.cases.iter().any(|case| !bindings(case).is_empty());
        }
    }
    let mut search = Search(false);
    search.visit_pat(pattern);
    search.0
}

fn binds(condition: &Expr) -> bool {
    match plain(condition) {
        Expr::Binary(both) => binds(&both.left) || binds(&both.right),
        other => matches!(other, Expr::Let(_)),
    }
}
