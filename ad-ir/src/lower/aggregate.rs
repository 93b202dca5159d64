//! Arrays, `vec!`s and structs that are written out.

use super::inference::Component;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{Constructor, Container, Count, Detail, Kind, Read, Syntax, Ty, Value};
use quote::ToTokens;
use std::rc::Rc;
use syn::Expr;
use syn::spanned::Spanned;

impl Lowerer<'_> {
    /// `[a, b]` or `[a; n]`, or the same inside `vec!`.
    pub(super) fn sequence(&mut self, expr: &Expr, container: Container) -> Flow<Val> {
        if let (Expr::Array(array), Container::Array) = (expr, container)
            && array.elems.iter().any(|item| self.ends_in_borrow_of_floats(item))
        {
            return array.elems.iter().map(|item| self.value(item)).collect::<Flow<_>>().map(Val::Tuple);
        }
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
        let length = match expr {
            _ if is_vec => None,
            Expr::Repeat(repeat) => self.infer().count(&repeat.len),
            _ => Some(Count::Number(args.len())),
        };
        let ty = self.types().add_with(Kind::Sequence(container, item), length.map(Detail::Length));
        Ok(Val::Ssa(self.construct_as(constructor, &args, ty)))
    }

    pub(super) fn record(&mut self, record: &syn::ExprStruct) -> Flow<Val> {
        if let Some(bundle) = self.bundle_by_fields(record)? {
            return Ok(bundle);
        }
        let ty = self.infer().record(&record.path);
        let mut fields = Vec::new();
        for field in &record.fields {
            self.refuse_conditional(field)?;
            let declared = self.declared_field(ty, &field.member);
            let val = self.value_as(&field.expr, declared.as_ref())?;
            let val = match (&val, &declared) {
                (Val::Ref(..), Some(declared)) => self.ascribe(val, declared)?,
                _ => val,
            };
            fields.push((field.member.clone(), self.materialize(val)?));
        }
        self.at(record.path.span());
        let Some(rest) = &record.rest else {
            return Ok(self.build_record(&record.path, ty, fields, Syntax::Braces));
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

    /// The type of a field of the struct `ty`, if all of it is known.
    fn declared_field(&mut self, ty: Ty, member: &syn::Member) -> Option<syn::Type> {
        if !self.is_laid_out(ty) {
            return None;
        }
        let field = self.infer().component(ty, Component::Field(member.clone()));
        self.infer().spelled_type(field)
    }

    /// Whether the types of the fields of `ty` come from its declaration.
    pub(super) fn is_laid_out(&self, ty: Ty) -> bool {
        let types = &self.b.function.types;
        types.small(ty).is_some() || types.detail(ty).is_some() && self.source.is_struct(types.kind(ty))
    }

    pub(super) fn build_record(
        &mut self,
        path: &syn::Path,
        ty: Ty,
        fields: Vec<(syn::Member, Value)>,
        syntax: Syntax,
    ) -> Val {
        let ty = match self.joining().and_then(|sight| sight.type_made_by(path)) {
            Some(item) if self.source.options.inlines && self.has_open_count(ty) => {
                let given: Vec<_> =
                    fields.iter().map(|(member, value)| (member.clone(), Val::Ssa(*value))).collect();
                self.type_by_fields(path, item, &given)
            }
            _ => ty,
        };
        for (member, value) in fields.iter().filter(|_| self.source.options.inlines) {
            let declared =
                self.is_laid_out(ty).then(|| self.infer().component(ty, Component::Field(member.clone())));
            if let Some(declared) = declared {
                self.unify_uncoerced(declared, self.ty(*value));
            }
        }
        let (members, args): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        let constructor = Constructor::Record(Rc::new(path.clone()), members.into(), syntax);
        Val::Ssa(self.construct_as(constructor, &args, ty))
    }

    /// Whether it is a struct with a const argument that has not been written.
    fn has_open_count(&self, ty: Ty) -> bool {
        let types = &self.b.function.types;
        let arguments = types.generic_arguments(ty).filter(|_| self.source.is_struct(types.kind(ty)));
        arguments.into_iter().flatten().any(|it| matches!(it, crate::ir::GenericArgument::Count(None)))
    }

    /// Takes `found` for the type `declared`, unless it may be coerced to that.
    fn unify_uncoerced(&mut self, declared: Ty, found: Ty) {
        match (self.kind(declared), self.kind(found)) {
            (Kind::Ref(declared), Kind::Ref(found)) if !self.types().is_unknown(found) => {
                self.types().unify(declared, found)
            }
            (Kind::Ref(_) | Kind::Owned, _) if self.types().small(declared).is_none() => {}
            _ => self.types().unify(declared, found),
        }
    }
}
