//! Whose trait each bound names, and the bounds that the crate's own traits bring with them.

use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{Bound, Bounds, Provenance, single_name, type_arguments};
use proc_macro2::{Ident, Span};
use syn::{ItemTrait, Type, TypeParamBound, parse_quote};

/// The crates whose traits mean what their names say.
const WELL_KNOWN: &str = "std core alloc num num_traits num_complex ndarray nalgebra simba";

/// Supertraits may go in circles, and an associated type may have its own trait as a bound.
const DEEPEST: usize = 6;

/// Rewrites a type in a trait's declaration for a function that has the trait as a bound.
struct Instance<'a> {
    reader: &'a Sight,
    writer: &'a Sight,
    /// `Self` and the trait's parameters, with what each stands for.
    parameters: &'a [(Ident, Type)],
    /// Each type has been given a spelling that means the same to the reader.
    is_faithful: bool,
}

impl VisitMut for Instance<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        let path = match ty {
            Type::Path(path) if path.qself.is_none() => &mut path.path,
            Type::Reference(to) if to.lifetime.is_none() => return,
            Type::Tuple(_) | Type::Slice(_) | Type::Paren(_) => return,
            _ => return self.is_faithful = false,
        };
        let first = &mut path.segments[0].ident;
        match self.parameters.iter().find(|(name, _)| name == first) {
            Some((_, given)) if path.segments.len() == 1 => *ty = given.clone(),
            Some((_, given)) if let Some(name) = single_name(given) => path.segments[0].ident = name.clone(),
            Some(_) => self.is_faithful = false,
            None => {
                let [read, written] = [self.reader, self.writer].map(|it| it.meaning(path, Namespace::Types));
                self.is_faithful &= read == written;
            }
        }
    }

    fn visit_lifetime_mut(&mut self, _: &mut syn::Lifetime) {
        self.is_faithful = false;
    }
}

impl Sight {
    /// Looks up each of this function's bounds, and adds those that follow from them.
    pub fn elaborate(&self, bounds: &mut Bounds) {
        for bound in std::mem::take(&mut bounds.0) {
            self.add_bound(bound, self, 0, bounds);
        }
    }

    /// Adds `bound`, whose trait is named where `writer` is.
    fn add_bound(&self, mut bound: Bound, writer: &Sight, depth: usize, bounds: &mut Bounds) {
        match writer.meaning(&bound.path, Namespace::Types) {
            Meaning::Item(item) if *self.kind(item) == ItemKind::Trait => {
                bound.provenance = Provenance::Own { differentiates_self: self.differentiates_self(item) };
                if depth < DEEPEST {
                    self.add_implied(&bound, item, depth + 1, bounds);
                }
            }
            Meaning::Foreign(ref path)
                if let [before @ .., name] = &path[..]
                    && !before.is_empty() =>
            {
                let is_known = before.iter().any(|part| WELL_KNOWN.split(' ').any(|known| known == part));
                bound.provenance = if is_known { Provenance::WellKnown } else { Provenance::Foreign };
                // It may have been imported under another name.
                if let Some((last, name)) = bound.path.segments.last_mut().zip(syn::parse_str(name).ok()) {
                    last.ident = name;
                }
            }
            _ => {}
        }
        let is_same = |known: &Bound| known.subject == bound.subject && known.path == bound.path;
        if !bounds.0.iter().any(is_same) {
            bounds.0.push(bound);
        }
    }

    /// Adds the supertraits of the trait `item`, which `bound` names, and the bounds on its associated types.
    fn add_implied(&self, bound: &Bound, item: ItemId, depth: usize, bounds: &mut Bounds) {
        let Some(syn::Item::Trait(declared)) = self.declaration(item).as_deref().cloned() else { return };
        let writer = self.of(item, false);
        let parameters = self.arguments_of(bound, &declared, &writer);
        let mut implied = Bounds::written(&[&declared.generics]);
        implied.0.retain(|it| single_name(&it.subject).is_some_and(|name| name == "Self"));
        implied.add(None, &parse_quote!(Self), &declared.supertraits);
        for (name, list) in self.associated_types(item).filter(|(name, _)| !bound.equates(name)) {
            implied.add(None, &parse_quote!(Self::#name), &list);
        }
        for mut implied in implied.0.into_iter().filter(|it| it.lifetimes.is_none()) {
            let mut instance =
                Instance { reader: self, writer: &writer, parameters: &parameters, is_faithful: true };
            instance.visit_type_mut(&mut implied.subject);
            instance.visit_path_mut(&mut implied.path);
            if instance.is_faithful {
                implied.lifetimes.clone_from(&bound.lifetimes);
                self.add_bound(implied, &writer, depth, bounds);
            }
        }
    }

    /// What `Self` and each type parameter of the trait `declared` stand for in `bound`.
    fn arguments_of(&self, bound: &Bound, declared: &ItemTrait, writer: &Sight) -> Vec<(Ident, Type)> {
        let mut parameters = vec![(Ident::new("Self", Span::call_site()), bound.subject.clone())];
        let mut given = bound.arguments().into_iter().flat_map(type_arguments).cloned();
        for parameter in declared.generics.type_params() {
            let default = || {
                let mut ty = parameter.default.as_ref()?.1.clone();
                let mut instance =
                    Instance { reader: self, writer, parameters: &parameters, is_faithful: true };
                instance.visit_type_mut(&mut ty);
                instance.is_faithful.then_some(ty)
            };
            let argument = given.next().or_else(default);
            parameters.extend(argument.map(|ty| (parameter.ident.clone(), ty)));
        }
        parameters
    }

    /// The associated types of the trait `item` that have no generics, each with its bounds.
    fn associated_types(&self, item: ItemId) -> impl Iterator<Item = (Ident, Vec<TypeParamBound>)> {
        let members = self.krate.items[item].members.iter().copied();
        members.filter(|&it| *self.kind(it) == ItemKind::Alias && self.exists(it)).filter_map(|member| {
            let text = self.krate.file_of(member).text(self.krate.items[member].tokens.clone());
            let declared: syn::TraitItemType = syn::parse_str(text).ok()?;
            declared
                .generics
                .params
                .is_empty()
                .then(|| (declared.ident, declared.bounds.into_iter().collect()))
        })
    }
}
