//! The types that hold constants: the crate's own without the derive, and those of some well-known crates.
//!
//! A parameter of such a type is not differentiated. Where one stands beside floats, as the error of a
//! `Result` does, or is the `Self` of a trait, it is given an `impl` of `Differentiable` with no room for a
//! derivative. A wrong answer costs no derivative, since rustc refuses to pass one to either.

use super::index::{Attribute, Crate, ItemId, ItemKind};
use super::names::{Meaning, Namespace, names_of, path_of};
use super::sight::Sight;
use super::types::generics_of;
use crate::hash::HashSet;
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{bare, bounds_of, head, is_floatless, mentions, single_name};
use proc_macro2::{Ident, Span};
use syn::{Generics, Type, TypeParamBound, parse_quote};

/// What these hold is what their arguments do.
const CONTAINERS: [&str; 9] =
    ["Vec", "VecDeque", "BinaryHeap", "Reverse", "Option", "Result", "Box", "Rc", "Arc"];
/// And these what their values do.
const MAPS: [&str; 2] = ["HashMap", "BTreeMap"];

/// Crates that have no other `Differentiable` type that matters. Any that starts with `rand` is one too.
const CONSTANT_CRATES: &str = "std core alloc anyhow chrono csv fastrand log regex serde_json time toml";

/// The traits of `std` that only sinks, sources and names have.
const CONSTANT_TRAITS: [&str; 6] = ["Write", "Read", "BufRead", "Hasher", "BuildHasher", "Error"];

/// A type that is declared inside itself is followed no deeper.
const DEEPEST_FIELD: usize = 8;

/// The most that a type can hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Room {
    NoFloats,
    Constants,
    Derivatives,
}

/// A type of the crate that has no derive.
pub struct Underived {
    pub item: ItemId,
    pub name: String,
    /// Its generics, and its path with those as arguments. `None` if it cannot be given an `impl` here.
    pub header: Option<(Generics, Type)>,
    pub has_floats: bool,
    /// The path and the fields of each variant, if it is not `Clone` and can be copied field by field.
    pub parts: Option<Vec<(syn::Path, Vec<syn::Member>)>>,
}

impl Crate {
    fn derived_by_macros(&self) -> &HashSet<String> {
        self.derived_by_macros.get_or_init(|| {
            let mut names = HashSet::default();
            for &definition in self.macros.values().flatten() {
                let file = self.file_of(definition);
                let rules = &self.items[definition];
                let starts_impl = |at| file.word(at) == "Differentiable" && file.word(at + 1) == "for";
                if !rules.tokens.clone().any(starts_impl) {
                    continue;
                }
                names.extend(file.names(rules.tokens.clone()).map(String::from));
                for caller in self.files.values() {
                    for (_, group) in
                        caller.macros(caller.whole()).filter(|(called, _)| *called == rules.name)
                    {
                        names.extend(caller.names(caller.inside(group)).map(String::from));
                    }
                }
            }
            names
        })
    }
}

impl Sight {
    /// Whether a parameter of this written type is a constant, though it is not written without floats.
    pub fn is_constant(&self, ty: &Type, generics: &[&Generics], result: &syn::ReturnType) -> bool {
        let parameters = generics.iter().flat_map(|generics| generics.type_params());
        let names: Vec<_> = parameters.map(|parameter| parameter.ident.clone()).collect();
        let is_constant_parameter = |name: &Ident| {
            !mentions(result, |used| used == name)
                && bounds_of(name, generics).any(|it| self.is_constant_bound(it))
        };
        self.room(&self.spell_out(ty, &names), &is_constant_parameter) == Room::Constants
    }

    fn room(&self, spelled: &Type, is_constant_parameter: &dyn Fn(&Ident) -> bool) -> Room {
        let most = |types: Vec<&Type>| {
            types.into_iter().map(|ty| self.room(ty, is_constant_parameter)).max().unwrap_or(Room::NoFloats)
        };
        let is_constant = match bare(spelled) {
            Type::Reference(syn::TypeReference { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. })
            | Type::Array(syn::TypeArray { elem, .. }) => return most(vec![elem]),
            Type::Tuple(tuple) => return most(tuple.elems.iter().collect()),
            Type::TraitObject(object)
                if let Some(own) = object.bounds.iter().find_map(|it| self.own_trait(it))
                    && (self.only_watches(own)
                        || self.is_annotated(own) && self.takes_self_for_constant(own)) =>
            {
                true
            }
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => {
                bounds.iter().any(|it| self.is_constant_bound(it))
            }
            _ if let Some(item) = self.type_of(spelled) => self.is_underived(item),
            _ if is_floatless(spelled) => return Room::NoFloats,
            _ if let Some(name) = single_name(spelled) => {
                is_constant_parameter(name) || ["SmallRng", "StdRng", "ThreadRng"].iter().any(|it| name == it)
            }
            Type::Path(path) => match head(spelled) {
                Some((name, arguments)) if CONTAINERS.contains(&&*name) => return most(arguments),
                Some((name, arguments)) if MAPS.contains(&&*name) => {
                    return most(Vec::from_iter(arguments.get(1).copied()));
                }
                found => {
                    is_constant_crate(&names_of(&path.path)[0])
                        && found.is_some_and(|(it, _)| it != "PhantomData")
                }
            },
            _ => false,
        };
        if is_constant { Room::Constants } else { Room::Derivatives }
    }

    /// Whether only constants have this trait: a generator's, one of the crate's without the attribute, or an `Into`
    /// of a type without the derive.
    fn is_constant_bound(&self, bound: &TypeParamBound) -> bool {
        let TypeParamBound::Trait(bound) = bound else { return false };
        match self.meaning(&bound.path, Namespace::Types) {
            Meaning::Foreign(ref path) if let [krate, .., name] = &path[..] => {
                krate.starts_with("rand") || is_constant_crate(krate) && CONSTANT_TRAITS.contains(&&**name)
            }
            Meaning::Missing | Meaning::Unknown if let Some(target) = converted_into(&bound.path) => {
                self.type_of(&self.spell_out(target, &[])).is_some_and(|ty| self.is_underived(ty))
            }
            Meaning::Item(item) if *self.kind(item) == ItemKind::Trait && self.is_plain(item) => {
                let blocks =
                    self.krate.impls.get(&self.krate.items[item].name).map_or(&[][..], Vec::as_slice);
                let is_constant =
                    |&block: &ItemId| self.type_of_impl(block).is_some_and(|ty| self.is_underived(ty));
                !blocks.is_empty() && blocks.iter().all(is_constant)
            }
            // As `rand::prelude::*` brings it.
            Meaning::Unknown => ["Rng", "RngCore", "RngExt"].iter().any(|name| bound.path.is_ident(name)),
            _ => false,
        }
    }

    pub(super) fn type_of(&self, spelled: &Type) -> Option<ItemId> {
        self.type_named(&self.name_of_type(spelled)?)
    }

    pub(super) fn has_derive(&self, item: ItemId) -> bool {
        let file = self.krate.file_of(item);
        let is_ours = |name: &str| {
            let renamed = self.of(item, false).resolve(&[name.into()], Namespace::Types);
            name == "Differentiable"
                || matches!(renamed, Meaning::Foreign(path) if path.ends_with(&["Differentiable".into()]))
        };
        let derives_it =
            |it: &Attribute| it.name() == "derive" && file.names(it.arguments.clone()).any(is_ours);
        !self.attributes(item, derives_it).is_empty()
    }

    /// Whether the struct or the enum is certain not to be `Differentiable` by its author's wish.
    pub fn is_underived(&self, item: ItemId) -> bool {
        let krate = &*self.krate;
        let is_derive = |attribute: &Attribute| attribute.name() == "derive";
        // Beside a derive, an attribute that is not known is that derive's.
        let may_be_rewritten = !krate.attributes(item).iter().any(is_derive)
            && self.has_foreign_attribute(item)
            || self.is_in_foreign_block(item);
        let mut by_hand = krate.impls.get("Differentiable").into_iter().flatten();
        // An annotated `mod` derives it for these.
        let is_derived_for_it = || self.is_annotated(item) && !self.has_floats(item, 0);
        !(self.has_derive(item)
            || may_be_rewritten
            || krate.derived_by_macros().contains(&krate.items[item].name)
            || by_hand.any(|&block| self.type_of_impl(block) == Some(item))
            || is_derived_for_it())
    }

    fn has_floats(&self, item: ItemId, depth: usize) -> bool {
        struct Erase<'a>(&'a Sight, ItemId, usize);
        impl VisitMut for Erase<'_> {
            fn visit_type_mut(&mut self, ty: &mut Type) {
                let Self(sight, own, depth) = *self;
                match sight.type_of(ty) {
                    Some(item) if item == own || !sight.has_floats(item, depth + 1) => {
                        *ty = parse_quote!(bool)
                    }
                    _ => visit_mut::visit_type_mut(self, ty),
                }
            }
        }
        let holds = |mut ty: Type| {
            Erase(self, item, depth).visit_type_mut(&mut ty);
            !is_floatless(&ty)
        };
        depth == DEEPEST_FIELD
            || self.field_types(item, false).is_none_or(|types| types.into_iter().any(holds))
    }

    /// Whether something could be written through it, which generated code rules out by asking for
    /// `Differentiable`.
    fn may_write(&self, item: ItemId, depth: usize) -> bool {
        let writes = |name: &Ident| {
            ["mut", "Cell", "Mut", "Lock", "Sender"].iter().any(|it| name.to_string().contains(it))
        };
        let field_writes = |ty: &Type| {
            mentions(ty, writes)
                || self.types_in(ty).into_iter().any(|it| it != item && self.may_write(it, depth + 1))
        };
        depth == DEEPEST_FIELD
            || self.field_types(item, false).is_none_or(|types| types.iter().any(field_writes))
    }

    /// The crate's structs and enums in a spelled-out type.
    pub(super) fn types_in(&self, spelled: &Type) -> Vec<ItemId> {
        struct Search<'a>(&'a Sight, Vec<ItemId>);
        impl Visit<'_> for Search<'_> {
            fn visit_type(&mut self, ty: &Type) {
                self.1.extend(self.0.type_of(ty));
                match head(ty) {
                    // Keys have no shadows.
                    Some((name, held)) if MAPS.contains(&&*name) && held.len() > 1 => {
                        self.visit_type(held[1])
                    }
                    _ => visit::visit_type(self, ty),
                }
            }
        }
        let mut search = Search(self, Vec::new());
        search.visit_type(spelled);
        search.1
    }

    pub(super) fn holds_underived(&self, spelled: &Type) -> bool {
        self.types_in(spelled).into_iter().any(|item| self.is_underived(item))
    }

    /// The types without a derive in the error of the `Result` that `function` gives.
    pub(crate) fn underived_errors(&self, function: ItemId) -> Vec<ItemId> {
        let result = self.result_type(function);
        let errors = match result.as_ref().and_then(head) {
            Some((name, arguments)) if name == "Result" => arguments.last().map(|it| self.types_in(it)),
            _ => None,
        };
        errors.into_iter().flatten().filter(|&item| self.is_underived(item)).collect()
    }

    /// The types without a derive in a written type, among the generic parameters `generics`.
    pub fn underived_in(&self, ty: &Type, generics: &[Ident]) -> Vec<Underived> {
        self.underived_among(&self.spell_out(ty, generics))
    }

    /// The same for the `impl`s of this method's trait: their associated type `name`, or else their own.
    pub fn underived_in_impls(&self, name: Option<&str>) -> Vec<Underived> {
        let Some(declared) = self.krate.items[self.item].owner else { return Vec::new() };
        let of_impl = |block: ItemId| match (name, &*self.declaration(block)?) {
            (Some(name), _) => self.associated_type(block, name),
            (None, syn::Item::Impl(header)) => Some(self.spell_out_of(block, &header.self_ty)),
            _ => None,
        };
        let blocks = self.impls_named(&self.krate.items[declared].name).iter().copied();
        let blocks =
            blocks.filter(|&block| self.exists(block) && self.trait_of_impl(block) == Some(declared));
        blocks.filter_map(of_impl).flat_map(|ty| self.underived_among(&ty)).collect()
    }

    fn underived_among(&self, spelled: &Type) -> Vec<Underived> {
        let items = self.types_in(spelled).into_iter().filter(|&item| self.is_underived(item));
        items.map(|item| self.underived(item)).collect()
    }

    /// The types without a derive that implement one of the crate's traits among these bounds.
    pub fn underived_implementors<'a>(
        &self,
        bounds: impl Iterator<Item = &'a TypeParamBound>,
    ) -> Vec<Underived> {
        let traits = bounds.filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) => match self.meaning(&bound.path, Namespace::Types) {
                Meaning::Item(item) => self.krate.impls.get(&self.krate.items[item].name),
                _ => None,
            },
            _ => None,
        });
        let types =
            traits.flatten().filter(|&&block| self.exists(block)).filter_map(|&it| self.type_of_impl(it));
        types.filter(|&item| self.is_underived(item)).map(|item| self.underived(item)).collect()
    }

    /// This type, if it has no derive and no bounds, for code that names it as it is declared.
    pub fn own_underived(&self, name: &Ident) -> Option<Underived> {
        let generics = generics_of(&*self.declaration(self.item)?)?.clone();
        let is_unbounded =
            generics.where_clause.is_none() && generics.type_params().all(|it| it.bounds.is_empty());
        let is_fit = *self.kind(self.item) != ItemKind::Trait && is_unbounded && self.is_underived(self.item);
        let underived = is_fit.then(|| self.underived(self.item))?;
        let (_, arguments, _) = generics.split_for_impl();
        let header = underived.header.map(|_| (generics.clone(), parse_quote!(#name #arguments)));
        Some(Underived { header, parts: None, ..underived })
    }

    pub fn underived(&self, item: ItemId) -> Underived {
        Underived {
            item,
            name: self.krate.items[item].name.clone(),
            header: self.header_for(item).filter(|_| !self.may_write(item, 0)),
            has_floats: self.has_floats(item, 0),
            parts: self.parts_to_copy(item),
        }
    }

    fn parts_to_copy(&self, item: ItemId) -> Option<Vec<(syn::Path, Vec<syn::Member>)>> {
        let file = self.krate.file_of(item);
        let mut words = self.krate.items[item].attributes.iter().flat_map(|&it| file.names(file.inside(it)));
        let may_be_cloned =
            self.implements(item, "Clone") || self.made_members(item, "clone").next().is_some();
        if may_be_cloned || words.any(|it| it == "Clone" || it == "packed") || self.has_destructor(item) {
            return None;
        }
        match &*self.declaration(item)? {
            syn::Item::Struct(declared)
                if declared.fields.iter().all(|it| self.is_field_visible(item, it)) =>
            {
                Some(vec![(parse_quote!(Self), declared.fields.members().collect())])
            }
            syn::Item::Enum(declared) => {
                let parts = |syn::Variant { ident, fields, .. }: &syn::Variant| {
                    (parse_quote!(Self::#ident), fields.members().collect())
                };
                Some(declared.variants.iter().map(parts).collect())
            }
            _ => None,
        }
    }

    /// A type with floats and no derive that a derived one in `ty` holds, in a field that is not skipped.
    pub fn underived_field(&self, ty: &Type, generics: &[Ident]) -> Option<(String, String)> {
        let mut holders = self.types_in(&self.spell_out(ty, generics));
        let mut at = 0;
        while let Some(&holder) = holders.get(at) {
            at += 1;
            let fields = self.field_types(holder, true).filter(|_| !self.is_underived(holder));
            for held in fields.iter().flatten().flat_map(|ty| self.types_in(ty)) {
                if self.is_underived(held) && self.has_floats(held, 0) {
                    return Some((
                        self.krate.items[holder].name.clone(),
                        self.krate.items[held].name.clone(),
                    ));
                }
                holders.extend((!holders.contains(&held)).then_some(held));
            }
        }
        None
    }

    fn header_for(&self, item: ItemId) -> Option<(Generics, Type)> {
        let declaration = self.declaration(item)?;
        let generics = generics_of(&declaration)?;
        let has_bounds =
            generics.where_clause.is_some() || generics.type_params().any(|it| !it.bounds.is_empty());
        // Its bounds are written for its own scope.
        if has_bounds && self.krate.items[item].scope != self.host {
            return None;
        }
        let path = path_of(&self.path_to(item, Namespace::Types)?, Span::call_site());
        let (_, arguments, _) = generics.split_for_impl();
        Some((generics.clone(), parse_quote!(#path #arguments)))
    }
}

/// The `T` of `Into<T>`.
fn converted_into(bound: &syn::Path) -> Option<&Type> {
    let last = bound.segments.last().filter(|last| last.ident == "Into")?;
    let syn::PathArguments::AngleBracketed(list) = &last.arguments else { return None };
    crate::syntax::type_arguments(list).next()
}

fn is_constant_crate(name: &str) -> bool {
    name.starts_with("rand") || CONSTANT_CRATES.split(' ').any(|known| known == name)
}
