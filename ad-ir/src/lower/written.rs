//! Reads the types that the user wrote.

use super::*;
use crate::syntax::limits::DEEPEST;
use crate::syntax::{bare, mentions};
use crate::syntax::{head, is_statable};
use syn::Type;

pub(super) fn family_of(ty: &Type) -> Option<Family> {
    match &*head(ty)?.0 {
        "Option" => Some(Family::Option),
        name => name.ends_with("Result").then_some(Family::Result),
    }
}

pub(super) fn primitive(name: &str) -> Option<Kind> {
    TypeName::primitive(name).map(Kind::from)
}

impl Lowerer<'_> {
    pub(super) fn written_type(&mut self, written: &Type) -> Ty {
        let kind = match bare(written) {
            Type::Slice(slice) => Kind::Sequence(Container::Slice, self.written_type(&slice.elem)),
            Type::Array(array) => Kind::Sequence(Container::Array, self.written_type(&array.elem)),
            Type::Tuple(tuple) => Kind::Tuple(tuple.elems.iter().map(|ty| self.written_type(ty)).collect()),
            Type::Reference(to) if to.mutability.is_none() => Kind::Ref(self.written_type(&to.elem)),
            Type::Path(path)
                if let Some(ty) = path.path.segments.last().and_then(|last| self.named_array(last)) =>
            {
                return ty;
            }
            Type::Path(path) if path.qself.is_none() => match (path.path.get_ident(), head(written)) {
                (Some(name), _) => return self.named_type(&name.to_string()),
                (None, Some((name, arguments))) => match (&*name, &arguments[..]) {
                    ("Vec", [item]) => Kind::Sequence(Container::Vec, self.written_type(item)),
                    ("VecDeque", [item]) => Kind::Sequence(Container::Any, self.written_type(item)),
                    ("Option", [value]) => Kind::Option(self.written_type(value)),
                    ("Result", [value, ..]) => Kind::Result(self.written_type(value), self.types().unknown()),
                    _ => Kind::Owned,
                },
                (None, None) => Kind::Unknown,
            },
            _ => Kind::Unknown,
        };
        self.types().add(kind)
    }

    pub(super) fn named_type(&mut self, name: &str) -> Ty {
        let scope = self.source.scope;
        let local_alias = self.b.function.items.iter().find_map(|item| match item {
            syn::Item::Type(alias) if alias.ident == name => Some((*alias.ty).clone()),
            _ => None,
        });
        let alias = local_alias.or_else(|| scope.aliases.get(name).cloned());

        let kind = match (primitive(name), alias, self.env.self_ty) {
            (Some(kind), ..) => kind,
            (.., Some(self_ty)) if name == "Self" => self.kind(self_ty),
            _ if self.source.signature.floats.iter().any(|float| float == name) => {
                Kind::Float(Some(FloatType::Generic(name.into())))
            }
            _ if self.source.signature.generics.iter().any(|generic| generic == name) => Kind::Unknown,
            (_, Some(alias), _) if self.nesting < DEEPEST => {
                self.nesting += 1;
                let ty = self.written_type(&alias);
                self.nesting -= 1;
                return ty;
            }
            _ if scope.declares(name) => Kind::Named(name.into()),
            _ => Kind::Owned,
        };
        self.types().add(kind)
    }

    pub(super) fn field_type(&mut self, base: Ty, member: &syn::Member) -> Ty {
        let declared = match (self.kind(base), member) {
            (Kind::Tuple(parts), syn::Member::Unnamed(at)) if (at.index as usize) < parts.len() => {
                return parts[at.index as usize];
            }
            (Kind::Named(name), _) => self.source.scope.structs.get(&*name).and_then(|fields| {
                fields
                    .iter()
                    .zip(fields.members())
                    .find(|(_, name)| name == member)
                    .map(|(field, _)| &field.ty)
            }),
            _ => None,
        };
        let key = (self.types().class(base), member.clone());
        if let Some(&ty) = self.fields.get(&key) {
            return ty;
        }
        let ty = match declared.filter(|ty| !mentions(ty, |name| name == "Self")) {
            Some(written) => self.written_type(written),
            None => self.types().unknown(),
        };
        self.fields.insert(key, ty);
        ty
    }

    /// Tells inference, ours and rustc's, that `val` has the type `written`.
    pub(super) fn ascribe(&mut self, val: Val, written: &Type) -> Flow<Val> {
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
                let (item, slice) = (self.item_type(&target)?, self.written_type(&to.elem));
                self.types().presume(slice, Kind::Sequence(Container::Slice, item));
                self.whole_window(target)?.borrowed(mutability)
            }
            (Val::Ref(target, mutability), Type::Reference(to))
                if !matches!(bare(&to.elem), Type::Reference(_)) =>
            {
                let (target, _) = self.referent((*target).clone())?;
                if let Some(found) = self.type_of(&target).filter(|&ty| self.is_scalar(ty)) {
                    let ty = self.written_type(&to.elem);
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
                let (ty, found) = (self.written_type(written), self.ty(value));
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
