//! A user's trait gets hidden methods for its derivatives, and its impls fill them in.

use super::objects::{self, Objects};
use super::{Block, errors};
use crate::function::{Function, Home, Implementor, Owner, Poison, Written, allow_lints, promise};
use crate::options::{Mode, Options};
use crate::rewrite::{ResolveAssociated, associated_name, name_argument_lifetimes};
use proc_macro2::TokenStream;
use pullback_ir::Scope;
use pullback_ir::syntax::mentions;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::visitors::visit_mut::VisitMut;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Ident, ImplItem, ItemTrait, TraitItem, Type, Visibility, parse_quote};

/// The header of the method by which an impl says that it has the attribute.
///
/// Note [Impls without the attribute]. Such an impl inherits every hidden method, and with those the
/// derivatives of default methods that it may have overridden. So each body in the trait first calls this
/// method, and the trait's own fails to be instantiated. It is generic so that only a derivative that gets
/// there instantiates it.
fn marker(runtime: &syn::Path) -> TokenStream {
    let allow = allow_lints();
    quote!(#[doc(hidden)] #[inline(always)] #allow fn __has_the_attribute(_: impl #runtime::Lanes))
}

/// Whether some method of the trait differentiates `Self`.
fn differentiates_self(item: &ItemTrait, owner: &Owner, options: &Options) -> bool {
    item.items.iter().any(|member| {
        let TraitItem::Fn(method) = member else { return false };
        let options = options.refined_by(&mut method.attrs.clone());
        let written = Written { vis: &Visibility::Inherited, sig: &method.sig, body: None };
        matches!(Function::read(written, owner, &options), Ok(Some(function))
            if function.differentiates(&|ty| Uses::of(ty).is_self))
    })
}

pub fn declaration(mut item: ItemTrait, options: &Options, scope: &Scope) -> TokenStream {
    let name = &item.ident;
    let (_, arguments, _) = item.generics.split_for_impl();
    let path: syn::Path = parse_quote!(#name #arguments);
    let mut owner = Owner {
        home: Home::Trait,
        generics: item.generics.clone(),
        self_ty: None,
        declared_in: Some(path.clone()),
        bodies_in: Some(path),
        scope,
        implementor: Implementor {
            supertraits: item.supertraits.iter().cloned().collect(),
            is_differentiated: false,
        },
    };
    owner.implementor.is_differentiated = differentiates_self(&item, &owner, options);
    let associated: Vec<_> = (item.items.iter())
        .filter_map(|member| if let TraitItem::Type(ty) = member { Some(ty.ident.clone()) } else { None })
        .collect();
    let runtime = options.runtime();
    let mut added = Vec::new();
    let mut beside = TokenStream::new();
    let mut differentiated = Vec::new();

    let methods = item.items.iter_mut().filter_map(|member| {
        let TraitItem::Fn(method) = member else { return None };
        let options = options.refined_by(&mut method.attrs);
        Some((method.clone(), options))
    });
    let methods: Vec<_> = methods.collect();
    let mut functions = Vec::new();
    for (method, options) in &methods {
        let vis = &Visibility::Inherited;
        let sig = &method.sig;
        let promises = |offers: &dyn Fn(Mode) -> bool| {
            Mode::ALL.map(|mode| promise::declare(sig, mode, offers(mode), &runtime)).to_vec()
        };
        let (members, rules) =
            match Function::read(Written { vis, sig, body: method.default.as_ref() }, &owner, options) {
                Ok(None) => (promises(&|_| false), Vec::new()),
                Err(error) => {
                    let Poison { declaration, probes, .. } = Poison::new(&owner, vis, sig, options, error);
                    (probes, vec![declaration])
                }
                Ok(Some(function)) => {
                    let is_used =
                        |name: &&Ident| function.differentiates(&|ty| Uses::of(ty).associated.contains(name));
                    differentiated.extend(associated.iter().filter(is_used));
                    let bodies = function.bodies();
                    beside.extend(errors(bodies.error));
                    beside.extend(function.test());
                    let is_promised =
                        |mode| function.has(mode) && !(mode == Mode::Hessian && options.is_hessian_optional);
                    let plumbing = [promises(&is_promised), vec![function.mention()]].concat();
                    let members = [function.entry_points(), function.probes(), bodies.functions, plumbing];
                    let (rules, promised) =
                        (function.rules(&item.vis, &quote!()), Mode::ALL.map(is_promised));
                    functions.push((function, promised));
                    (members.concat(), rules)
                }
            };
        added.extend(members);
        beside.extend(rules);
    }

    let sight = item.items.iter().find_map(|member| match member {
        TraitItem::Fn(method) => crate::sight::of(&method.sig.ident, &options.conditions),
        _ => None,
    });
    // Impls that no derivative reaches have to meet the bounds too, as do calls of them that never run.
    let supply = |associated: Option<&str>| {
        let Some(sight) = &sight else { return };
        for underived in sight.underived_in_impls(associated) {
            options.additions.supply(sight, &underived, &runtime);
        }
    };
    if owner.implementor.is_differentiated {
        supply(None);
    }
    let has_tangent = owner.implementor.is_differentiated;
    let is_demanded = has_tangent && sight.as_ref().is_some_and(|it| it.may_demand_of_all_impls());
    let around = sight.clone().or_else(|| crate::sight::of(&item.ident, &options.conditions));
    let objects = Objects::of(&item, around.as_ref(), is_demanded, options);
    let (members, supertrait, items) = objects.expand(&functions, has_tangent);
    added.push(members);
    beside.extend(items);
    item.supertraits
        .extend(supertrait.or_else(|| is_demanded.then(|| parse_quote!(#runtime::Differentiable))));
    for member in &mut item.items {
        if let TraitItem::Type(ty) = member
            && differentiated.contains(&&ty.ident)
        {
            ty.bounds.push(parse_quote!(#runtime::Differentiable));
            supply(Some(&ty.ident.unraw().to_string()));
        }
    }
    let own = crate::sight::by_name(&item.ident, &options.conditions);
    own.iter().for_each(|sight| super::host::invite_guests(sight, item.ident.span(), options));
    if own.is_some_and(|sight| sight.promises_floats()) {
        item.supertraits.push(parse_quote!(#runtime::Real));
    }
    let marker = marker(&runtime);
    added.push(quote! {
        #marker where Self: ::core::marker::Sized { #runtime::put_autodiff_on_the_impl_for::<Self>() }
    });
    item.items.extend(added.into_iter().map(TraitItem::Verbatim));
    quote!(#item #beside)
}

/// What a type needs of the trait's implementor.
#[derive(Default)]
struct Uses {
    is_self: bool,
    associated: Vec<Ident>,
}

impl Uses {
    fn of(ty: &Type) -> Self {
        let mut uses = Self::default();
        uses.visit_type(ty);
        uses
    }
}

impl Visit<'_> for Uses {
    fn visit_type(&mut self, ty: &Type) {
        match (associated_name(ty), ty) {
            (Some(name), _) => self.associated.push(name.clone()),
            (None, Type::Path(path)) if path.path.is_ident("Self") => self.is_self = true,
            _ => visit::visit_type(self, ty),
        }
    }
}

pub fn implementation(block: Block, options: &Options) -> TokenStream {
    let runtime = &options.runtime();
    let owner = block.owner(Home::TraitImpl, block.header.trait_.as_ref().map(|(path, _)| path.clone()));
    let mut added = Vec::new();
    let mut bounds = Vec::new();
    let mut beside = TokenStream::new();
    let mut without_rules = Vec::new();
    for (method, options) in &block.methods {
        // Parameters stay as they are written, so that they get the roles that the trait gave them.
        let mut sig = method.sig.clone();
        ResolveAssociated(&block.written.items).visit_return_type_mut(&mut sig.output);
        if let Some(path) = &owner.declared_in {
            let sight = || crate::sight::of(&method.sig.ident, &options.conditions);
            let stands_for_one = |at| sight().and_then(|it| it.is_parameter_of_trait(at)).unwrap_or(true);
            name_argument_lifetimes(&mut sig, path, stands_for_one);
        }
        match Function::read(
            Written { vis: &method.vis, sig: &sig, body: Some(&method.block) },
            &owner,
            options,
        ) {
            Ok(None) => {
                let checks = Mode::ALL.map(|mode| promise::check(&owner, &sig, mode, runtime));
                without_rules.push(quote!({ #(#checks)* }));
            }
            // Its trait has no room for a rule either.
            Err(_)
                if crate::sight::of(&sig.ident, &options.conditions)
                    .is_some_and(|it| it.own_ties().is_inseparable()) => {}
            Err(error) => beside.extend(error.into_compile_error()),
            Ok(Some(function)) => {
                let bodies = function.bodies();
                added.extend(bodies.functions);
                bounds.extend(function.outer_bounds());
                beside.extend(errors(bodies.error));
                beside.extend(function.namesake_question());
                beside.extend(function.test());
            }
        }
    }
    // Nothing says of a generic `impl` without derivatives that its type is `Differentiable`.
    let is_known = !added.is_empty() || block.header.generics.type_params().next().is_none();
    let is_internal = block.methods.iter().any(|(_, options)| options.is_internal());
    added.extend(objects::offers(&block.written, runtime).filter(|_| is_known && !is_internal));
    let marker = marker(runtime);
    let has_macros = block.written.items.iter().any(|item| matches!(item, ImplItem::Macro(_)));
    let unseen = has_macros.then(|| quote!(#runtime::write_out_the_macros_in_the_impl_for::<Self>();));
    added.push(quote!(#marker { #(#without_rules)* #unseen }));

    // A method may ask no more than its trait's does, so what derivatives need goes on the `impl`.
    let Block { written, header, .. } = block;
    let names_lifetimes = added.iter().any(|body| {
        header.generics.lifetimes().any(|own| mentions(body, |used| *used == own.lifetime.ident))
    });
    let mut item = if names_lifetimes {
        syn::ItemImpl { attrs: written.attrs, items: written.items, ..header }
    } else {
        written
    };
    let implementor = &item.self_ty;
    let is_for_any = item
        .generics
        .type_params()
        .any(|it| pullback_ir::syntax::single_name(implementor) == Some(&it.ident));
    let of_trait = item.trait_.as_ref().and_then(|(path, _)| path.segments.last()).filter(|_| is_for_any);
    if of_trait
        .and_then(|it| crate::sight::by_name(&it.ident, &options.conditions))
        .is_some_and(|it| it.promises_floats())
    {
        bounds.push(parse_quote!(#implementor: #runtime::Real));
    }
    bounds.dedup();
    item.generics.make_where_clause().predicates.extend(bounds);
    item.items.extend(added.into_iter().map(ImplItem::Verbatim));
    quote!(#item #beside)
}
