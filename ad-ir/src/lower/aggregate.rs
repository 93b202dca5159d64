//! Arrays, `vec!`s and structs that are written out.

use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{Constructor, Container, Kind, Read, Syntax, Ty, Value};
use quote::ToTokens;
use std::rc::Rc;
use syn::Expr;
use syn::spanned::Spanned;

impl Lowerer<'_> {
    /// `[a, b]` or `[a; n]`, or the same inside `vec!`.
    pub(super) fn sequence(&mut self, expr: &Expr, container: Container) -> Flow<Val> {
        let item = self.types().unknown();
        let is_vec = container == Container::Vec;
        let mut args = Vec::new();
        let mut push_item = |this: &mut Self, expr: &Expr| {
            let val = this.value(expr)?;
            let value = this.materialize(val)?;
            let ty = this.ty(value);
            this.types().unify(item, ty);
            args.push(value);
            Ok(())
        };
        let constructor = match expr {
            Expr::Repeat(repeat) => {
                push_item(self, &repeat.expr)?;
                let len = self.value(&repeat.len)?;
                args.push(self.scalar(len, Ty::USIZE)?);
                if is_vec {
                    Constructor::RepeatVec
                } else {
                    Constructor::RepeatArray(repeat.len.to_token_stream())
                }
            }
            Expr::Array(array) => {
                array.elems.iter().try_for_each(|expr| push_item(self, expr))?;
                if is_vec { Constructor::Vec } else { Constructor::Array }
            }
            _ => return self.value(expr),
        };
        Ok(Val::Ssa(self.construct(constructor, &args, Kind::Sequence(container, item))))
    }

    pub(super) fn record(&mut self, record: &syn::ExprStruct) -> Flow<Val> {
        let ty = self.infer().record(&record.path);
        let mut fields = Vec::new();
        for field in &record.fields {
            self.refuse_conditional(field)?;
            let val = self.value(&field.expr)?;
            fields.push((field.member.clone(), self.materialize(val)?));
        }
        self.at(record.path.span());
        let Some(rest) = &record.rest else {
            return Ok(self.build_record(&record.path, fields, Syntax::Braces));
        };
        // The struct's name has to stay beside a constant base, which may get its type from it.
        let path = &record.path;
        let is_constant = self.is_opaque(rest);
        let rest = if is_constant {
            self.value(&syn::parse_quote!(#path { ..#rest }))?
        } else {
            self.expr(rest, None)?
        };
        let rest = self.read_as(rest, Read::Duplicate)?;
        let place = self.variable("updated", rest, true, None)?;
        self.types().unify(ty, place.ty);
        for (member, value) in fields {
            let field = self.field(Val::Place(place.clone()), &member)?;
            self.assign(field, Val::Ssa(value))?;
        }
        self.read(Val::Place(place))
    }

    pub(super) fn build_record(
        &mut self,
        path: &syn::Path,
        fields: Vec<(syn::Member, Value)>,
        syntax: Syntax,
    ) -> Val {
        let ty = self.infer().record(path);
        let (members, args): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        Val::Ssa(self.construct(
            Constructor::Record(Rc::new(path.clone()), members.into(), syntax),
            &args,
            self.kind(ty),
        ))
    }
}
