//! What one of the crate's traits and its impls have to know of each other.

use super::adoption::only_reads;
use super::index::{Attribute, ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use super::types::generics_of;
use crate::syntax::{Bounds, bare, is_unsized, mentions, single_name};
use proc_macro2::Ident;
use pullback_rules::partials::FloatFn;

impl Sight {
    /// Whether the trait around this method is to have `Differentiable` as a supertrait.
    ///
    /// With it, plain generic code can use the generic impls, which ask that of their parameters. Without it,
    /// an impl that lacks the attribute needs nothing. Other crates may have one of those if the trait is
    /// public.
    pub fn may_demand_of_all_impls(&self) -> bool {
        let Some(declared) = self.krate.items[self.item].owner.map(|it| &self.krate.items[it]) else {
            return false;
        };
        let blocks = self.krate.impls.get(&declared.name).into_iter().flatten().copied();
        let mut has_generic_impl = false;
        for block in blocks.filter(|&block| self.exists(block)) {
            let Some(syn::Item::Impl(header)) = self.declaration(block).as_deref().cloned() else {
                return false;
            };
            if !self.is_annotated(block) || is_unsized(&header.self_ty) {
                return false;
            }
            has_generic_impl |= header.generics.type_params().next().is_some();
        }
        has_generic_impl
            || !self.krate.target.is_library
            || declared.visible_in.is_some()
            || self.bounds_annotated_impl(&declared.name)
    }

    /// Whether the trait `name` is a bound in the header of an annotated `impl` of some trait.
    fn bounds_annotated_impl(&self, name: &str) -> bool {
        let krate = &*self.krate;
        let mut blocks =
            krate.impls.iter().filter(|(of_trait, _)| *of_trait != name).flat_map(|(_, blocks)| blocks);
        blocks.any(|&block| {
            let item = &krate.items[block];
            let header = item.tokens.start..item.body.unwrap_or(item.tokens.end);
            krate.file_of(block).names(header).any(|it| it == name)
                && self.is_annotated(block)
                && self.exists(block)
        })
    }

    /// Whether the derivatives of the trait `item` are certain to need `Self: Differentiable`.
    pub(super) fn differentiates_self(&self, item: ItemId) -> bool {
        let has_wrt = |item: ItemId| {
            let file = self.krate.file_of(item);
            let lists =
                |it: &Attribute| it.is_ours() && file.names(it.arguments.clone()).any(|word| word == "wrt");
            !self.attributes(item, lists).is_empty()
        };
        let takes_self = |&member: &ItemId| {
            let is_self =
                |ty: &syn::Type| matches!(bare(ty), syn::Type::Path(it) if it.path.is_ident("Self"));
            self.written_signature(member).is_some_and(|sig| {
                sig.receiver().is_some() || matches!(&sig.output, syn::ReturnType::Type(_, ty) if is_self(ty))
            }) && !has_wrt(member)
        };
        self.is_annotated(item) && !has_wrt(item) && self.krate.items[item].members.iter().any(takes_self)
    }

    /// For each parameter of this method of an impl of `of_trait`: whether the trait writes its type with
    /// `Self` or with a type parameter.
    pub fn generic_parameters_in(&self, of_trait: &syn::Path) -> Option<Vec<bool>> {
        let Meaning::Item(item) = self.meaning(of_trait, Namespace::Types) else { return None };
        let syn::Item::Trait(declared) = &*self.declaration(item)? else { return None };
        let name = &self.krate.items[self.item].name;
        let mut members = self.krate.items[item].members.iter();
        let member = members.find(|&&it| self.krate.items[it].name == *name && self.exists(it))?;
        let is_open =
            |word: &Ident| word == "Self" || declared.generics.type_params().any(|it| it.ident == *word);
        Some(self.written_signature(*member)?.inputs.iter().map(|input| mentions(input, is_open)).collect())
    }

    /// Whether the trait of this method gives its input at `position` the type of one of its own parameters.
    pub fn is_parameter_of_trait(&self, position: usize) -> Option<bool> {
        let items = &self.krate.items;
        let of_trait = self.trait_of_impl(items[self.item].owner?)?;
        let is_declaration =
            |&&member: &&ItemId| items[member].name == items[self.item].name && self.exists(member);
        let declared = self.signature(*items[of_trait].members.iter().find(is_declaration)?)?;
        let syn::FnArg::Typed(input) = declared.inputs.iter().nth(position)? else { return None };
        let declaration = self.declaration(of_trait)?;
        Some(generics_of(&declaration)?.type_params().any(|it| single_name(&input.ty) == Some(&it.ident)))
    }

    /// Whether `function` is of one of the crate's traits, may pass a derivative on, and lacks an attribute that a
    /// rule would need.
    pub(super) fn lacks_rule_of_trait(&self, function: ItemId) -> bool {
        let owner = self.krate.items[function].owner;
        let of_trait = owner
            .and_then(|it| if *self.kind(it) == ItemKind::Trait { Some(it) } else { self.trait_of_impl(it) });
        of_trait.is_some_and(|it| self.is_plain(it) || self.is_plain(function))
            && self.signature(function).is_some_and(|it| !only_reads(&it))
    }

    /// The only method called `name` that a trait of the crate's gives to `float`, and the path of that trait.
    pub fn extension_of_float(&self, name: &str, float: &str) -> Option<(ItemId, syn::Path)> {
        let krate = &*self.krate;
        let is_for_it = |&it: &ItemId| krate.owner_name(it) == Some(float) && self.exists(it);
        let with_trait = |it: ItemId| Some((it, self.trait_of_impl(krate.items[it].owner?)?));
        let mut methods: Vec<_> =
            krate.functions_named(name).filter(is_for_it).filter_map(with_trait).collect();
        if methods.len() > 1 {
            let is_in_scope = |of_trait: ItemId| {
                self.resolve(std::slice::from_ref(&krate.items[of_trait].name), Namespace::Types)
                    == Meaning::Item(of_trait)
            };
            methods.retain(|&(_, of_trait)| is_in_scope(of_trait));
        }
        let (&[(method, of_trait)], None) = (&methods[..], FloatFn::method(name)) else { return None };
        let is_generic = !generics_of(&*self.declaration(of_trait)?)?.params.is_empty()
            || !self.signature(method)?.generics.params.is_empty();
        Some((method, self.nameable(of_trait, Namespace::Types).filter(|_| !is_generic)?))
    }

    /// Whether `bound` names one of the crate's traits that declares the constant `name`.
    pub fn declares_constant(&self, bound: &syn::Path, name: &str) -> bool {
        let Meaning::Item(item) = self.meaning(bound, Namespace::Types) else { return false };
        let is_it = |&it: &ItemId| *self.kind(it) == ItemKind::Constant && self.krate.items[it].name == name;
        self.krate.items[item].members.iter().any(is_it)
    }

    /// Whether only floats have this trait, and a generic `impl` of another trait counts on that.
    ///
    /// Such an `impl` asks its parameter to be a float that has derivatives. Plain generic code can use it only if
    /// the trait says so.
    pub fn promises_floats(&self) -> bool {
        let item = self.item;
        let name = &self.krate.items[item].name;
        let is_float = |bound: syn::Path| {
            let subject = Ident::new("Implementor", proc_macro2::Span::call_site());
            let mut bounds = Bounds::written(&[&syn::parse_quote!(<#subject: #bound>)]);
            self.elaborate(&mut bounds);
            bounds.is_float(&subject)
        };
        let is_for_floats = |&block: &ItemId| match self.declaration(block).as_deref() {
            Some(syn::Item::Impl(header)) => single_name(&header.self_ty).is_some_and(|ty| {
                ty == "f32"
                    || ty == "f64"
                    || self.is_annotated(block) && header.generics.type_params().any(|it| it.ident == *ty)
            }),
            _ => false,
        };
        self.is_annotated(item)
            && self.bounds_annotated_impl(name)
            && self.nameable(item, Namespace::Types).is_some_and(is_float)
            && self.impls_named(name).iter().all(is_for_floats)
    }

    /// Whether one of the crate's traits declares a method with this name.
    pub fn is_declared_in_a_trait(&self, method: &str) -> bool {
        let mut functions = self.krate.functions.get(method).into_iter().flatten();
        functions.any(|&it| self.krate.items[it].owner.is_some_and(|it| *self.kind(it) == ItemKind::Trait))
    }

    fn written_signature(&self, function: ItemId) -> Option<syn::Signature> {
        let declaration =
            self.declaration(function).filter(|_| *self.kind(function) == ItemKind::Function)?;
        if let syn::Item::Fn(function) = &*declaration { Some(function.sig.clone()) } else { None }
    }
}
