//! Gives a value the type that the user wrote for it, and makes the coercions that this asks for.

use super::inference::family_of;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{Container, Kind, OpKind, Prim, TypeName, Value};
use crate::syntax::{bare, head, is_statable};
use std::rc::Rc;
use syn::Type;

impl Lowerer<'_> {
    /// Gives the call that has just made `value` its written type, if that is one which may be split.
    fn state_result(&mut self, value: Value, written: &Type) {
        if let Some(op) = self.b.current().ops.last_mut().filter(|op| op.results == [value])
            && let OpKind::Call(call) = &mut op.kind
            && matches!(bare(written), Type::Tuple(_) | Type::Array(_))
            && is_statable(written)
        {
            Rc::make_mut(call).stated = Some(Rc::new(written.clone()));
        }
    }

    /// Tells inference, ours and rustc's, that `val` has the type `written`.
    pub(super) fn ascribe(&mut self, val: Val, written: &Type) -> Flow<Val> {
        if let Some(borrows) = self.ascribe_to_borrows(&val, written)? {
            return Ok(borrows);
        }
        let val = match (val, bare(written)) {
            (val @ Val::Ref(..), Type::Reference(to)) => {
                let val = self.coerced_by_deref(val, &to.elem)?;
                self.type_of(val.behind_references())
                    .map_or(Ok(()), |ty| self.learn_lengths(ty, &to.elem))?;
                val
            }
            (Val::Tuple(parts), Type::Tuple(types)) => {
                self.learn_arity(parts.len(), types.elems.len()).map(|()| Val::Tuple(parts))?
            }
            (val, _) => val,
        };
        Ok(match (val, bare(written)) {
            (Val::Tuple(parts), Type::Tuple(types)) if parts.len() == types.elems.len() => {
                let parts = parts.into_iter().zip(&types.elems).map(|(part, ty)| self.ascribe(part, ty));
                Val::Tuple(parts.collect::<Flow<_>>()?)
            }
            // This is where `&Vec` and `&[T; N]` are coerced to a slice.
            (val @ Val::Ref(_, mutability), Type::Reference(to))
                if matches!(bare(&to.elem), Type::Slice(_)) =>
            {
                let (target, _) = self.referent(val)?;
                let item = self.item_type(&target)?;
                let slice = self.infer().written(&to.elem);
                self.types().presume(slice, Kind::Sequence(Container::Slice, item));
                self.whole_window(target)?.borrowed(mutability)
            }
            (Val::Ref(target, mutability), Type::Reference(to))
                if !matches!(bare(&to.elem), Type::Reference(_)) =>
            {
                let (target, _) = self.referent((*target).clone())?;
                if let Some(found) = self.type_of(&target).filter(|&ty| self.is_scalar(ty)) {
                    let ty = self.infer().written(&to.elem);
                    self.types().unify(ty, found);
                }
                target.borrowed(mutability)
            }
            (Val::Variant(variant), _) => {
                let mut variant = (*variant).clone();
                if let (Val::Flag(true), Some(payload), Some((_, arguments))) =
                    (&variant.tag, &variant.payloads[0], head(written))
                    && family_of(written).is_some()
                    && let Some(inner) = arguments.first()
                {
                    variant.payloads[0] = Some(self.ascribe(payload.clone(), inner)?);
                }
                Val::Variant(Rc::new(variant))
            }
            (Val::Ssa(value), _) => {
                self.state_result(value, written);
                let ty = self.infer().written(written);
                let found = self.ty(value);
                let is_alias = self.types().is_unknown(ty) && !matches!(bare(written), Type::Infer(_));
                self.types().unify(ty, found);
                if is_alias
                    && self.is_scalar(ty)
                    && self.types().scalar_name(ty).is_none()
                    && is_statable(written)
                {
                    let ascribed = self.b.prim(Prim::Ascribe(TypeName::written(written)), &[value], ty);
                    self.b.last().traps = true;
                    return Ok(Val::Ssa(ascribed));
                }
                Val::Ssa(value)
            }
            (val, _) => val,
        })
    }
}
