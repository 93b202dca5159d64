//! Blocks and `let`s.

use super::val::{UNIT, Val};
use super::{Flow, Lowerer};
use crate::syntax::{NodeId, ids};
use syn::{Expr, Stmt, Type};

impl Lowerer<'_> {
    pub(super) fn block(&mut self, block: &syn::Block, written: Option<&Type>) -> Flow<Val> {
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                self.hoist(item)?;
            }
        }
        self.scoped(|this| {
            for (at, statement) in block.stmts.iter().enumerate() {
                let is_last = at + 1 == block.stmts.len();
                if !matches!(statement, Stmt::Item(_)) {
                    this.refuse_conditional(statement)?;
                }
                let changed = this.roles_after(statement);
                match statement {
                    Stmt::Item(_) => {}
                    Stmt::Local(local) => this.local_with_roles(local, &block.stmts[at + 1..])?,
                    Stmt::Expr(tail, None) if is_last => {
                        return this.with_temporaries(tail, |this| this.value_as(tail, written));
                    }
                    Stmt::Expr(expr, _) => {
                        _ = this.with_temporaries(expr, |this| this.expr(expr, None).map(|_| UNIT))?
                    }
                    Stmt::Macro(call) => {
                        let expr = Expr::Macro(syn::ExprMacro {
                            attrs: ids::only_id(&call.attrs),
                            mac: call.mac.clone(),
                        });
                        let val = this.value(&expr)?;
                        if is_last && call.semi_token.is_none() {
                            return Ok(val);
                        }
                    }
                }
                this.sandwiches.restore(changed);
            }
            Ok(UNIT)
        })
    }

    /// A `let` with no value.
    fn defer(&mut self, pattern: &syn::Pat, written: Option<&Type>) {
        if let (syn::Pat::Tuple(patterns), Some(Type::Tuple(types))) = (pattern, written) {
            return patterns
                .elems
                .iter()
                .zip(&types.elems)
                .for_each(|(pattern, ty)| self.defer(pattern, Some(ty)));
        }
        for binding in crate::names::bindings(pattern) {
            let name = binding.ident.to_string();
            let written = written.filter(|_| matches!(pattern, syn::Pat::Ident(_)));
            let cell = self.at_node(NodeId::of(&binding.attrs), |this| this.variable_cell(&name, written));
            self.env.bind(&binding.ident, Val::Cell(cell));
        }
    }

    pub(super) fn local(&mut self, local: &syn::Local) -> Flow<()> {
        let (pattern, written) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        self.at(local.let_token.span);
        let Some(init) = &local.init else {
            self.defer(pattern, written);
            return Ok(());
        };
        let is_read = matches!(pattern, syn::Pat::Ident(name) if name.by_ref.is_none());
        let mut val = if is_read {
            self.with_temporaries(&init.expr, |this| this.value_as(&init.expr, written))?
        } else {
            self.expr(&init.expr, written)?
        };
        if let Some((_, otherwise)) = &init.diverge {
            val = self.pin("matched", val, true)?;
            let matches = self.test(pattern, val.clone())?;
            self.branch(matches, &mut |this, holds| {
                if holds { Ok(UNIT) } else { this.value(otherwise).and_then(|_| this.impossible()) }
            })?;
        }
        self.bind(&local.pat, val)
    }
}
