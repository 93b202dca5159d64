//! Tells the compiler of kernels what the crate's aliases and fields are.

use pullback_ir::resolve::{ItemKind, Meaning, Namespace, Sight};
use pullback_ir::syntax::{Conditions, bare, head};
use pullback_sparse::Types;
use std::rc::Rc;
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Member, Signature, Type};

struct Seen {
    sight: Sight,
    /// The type parameters of the function and of its `impl`.
    generics: Vec<Ident>,
    self_ty: Option<Type>,
}

/// `None` for a function that is not in the crate's files.
pub fn of(sig: &Signature, conditions: &Rc<Conditions>) -> Option<Rc<dyn Types>> {
    let sight = crate::sight::of(&sig.ident, conditions)?;
    let header = sight.is_associated().then(|| sight.impl_header(sig.ident.span())).flatten();
    let outer = header.iter().flat_map(|header| header.generics.type_params());
    let generics = sig.generics.type_params().chain(outer).map(|it| it.ident.clone()).collect();
    Some(Rc::new(Seen { sight, generics, self_ty: header.map(|header| *header.self_ty) }))
}

impl Types for Seen {
    fn unaliased(&self, ty: &Type) -> Option<Type> {
        let Type::Path(path) = bare(ty) else { return None };
        let Meaning::Item(item) = self.sight.meaning(&path.path, Namespace::Types) else { return None };
        let is_alias = *self.sight.kind(item) == ItemKind::Alias
            && !self.generics.iter().any(|name| path.path.is_ident(name));
        is_alias.then(|| self.sight.spell_out(ty, &self.generics))
    }

    fn field(&self, owner: &Type, member: &Member) -> Option<Type> {
        let owner = match bare(owner) {
            Type::Reference(reference) => return self.field(&reference.elem, member),
            Type::Path(path) if path.path.is_ident("Self") => self.self_ty.as_ref()?,
            other => other,
        };
        let owner = self.sight.spell_out(owner, &self.generics);
        let item = self.sight.type_named(&self.sight.name_of_type(&owner)?)?;
        let mut ty = self.sight.declared_field_type(item, member)?;
        let parameters = self.sight.generic_parameters(item)?.into_iter().filter_map(|it| match it {
            syn::GenericParam::Type(parameter) => Some(parameter.ident),
            _ => None,
        });
        Arguments(parameters.zip(head(&owner)?.1.into_iter().cloned()).collect()).visit_type_mut(&mut ty);
        Some(ty)
    }
}

/// Puts a struct's arguments in place of its parameters.
struct Arguments(Vec<(Ident, Type)>);

impl VisitMut for Arguments {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match self.0.iter().find(|(name, _)| matches!(ty, Type::Path(path) if path.path.is_ident(name))) {
            Some((_, argument)) => *ty = argument.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}
