//! What a trait and its impls need for derivatives to go through its objects. See Note [Twins] in the runtime.

use crate::function::{Function, ObjectTrait, Split, allow_lints, directions};
use crate::options::{Mode, Options};
use crate::rewrite::substitute_associated;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::resolve::{ItemId, Sight};
use pullback_ir::syntax::{Bounds, is_among, last_name, mentions, single_name};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, ItemImpl, ItemTrait, Path, ReceiverKind, TraitItem, TypeParamBound, parse_quote};

/// The two methods that a vtable has for derivatives, given the body for each name and kind of receiver.
///
/// A twin is found by its `TypeId`, so they ask that the `associated` types borrow nothing.
fn lenders(
    runtime: &Path,
    associated: &[&Ident],
    body: impl Fn(TokenStream, TokenStream) -> TokenStream,
) -> TokenStream {
    let shared = body(quote!(__lend_twins), quote!(Shared));
    let unique = body(quote!(__lend_twins_mut), quote!(Unique));
    let allow = allow_lints();
    let bounds = quote!(where #(Self::#associated: 'static),*);
    quote! {
        #[doc(hidden)]
        #[inline]
        #allow
        fn __lend_twins<'__a>(&'__a self, request: &#runtime::Request<'__a>) #bounds { #shared }
        #[doc(hidden)]
        #[inline]
        #allow
        fn __lend_twins_mut<'__a>(&'__a mut self, request: &#runtime::Request<'__a>) #bounds { #unique }
    }
}

/// The members by which an `impl` offers its type to its trait. One for a type that may lack a size has none.
pub fn offers(header: &ItemImpl, runtime: &Path) -> Option<TokenStream> {
    let (of_trait, _) = header.trait_.as_ref()?;
    let mut generics = Split::default();
    generics.add(&header.generics);
    if single_name(&header.self_ty).is_some_and(|name| generics.relaxed.contains(name)) {
        return None;
    }
    let associated = header.items.iter().filter_map(|member| match member {
        syn::ImplItem::Type(ty) if is_plain(&ty.generics) => Some(&ty.ident),
        _ => None,
    });
    Some(lenders(
        runtime,
        &Vec::from_iter(associated),
        |_, kind| quote!(<Self as #of_trait>::__offer_twins(#runtime::Receiver::#kind(self), request)),
    ))
}

/// Whether an associated type with these generics is one that an object names.
fn is_plain(generics: &syn::Generics) -> bool {
    generics.params.is_empty() && generics.where_clause.is_none()
}

/// An annotated trait, as far as its objects go.
pub struct Objects<'a> {
    item: &'a ItemTrait,
    sight: Option<(&'a Sight, ItemId)>,
    runtime: Path,
    /// Whether it gets a twin.
    are_followed: bool,
}

impl<'a> Objects<'a> {
    /// `is_demanded` says that `Differentiable` could be its supertrait, which no object has.
    pub fn of(item: &'a ItemTrait, sight: Option<&'a Sight>, is_demanded: bool, options: &Options) -> Self {
        let name = &item.ident;
        let declared = sight.and_then(|it| it.trait_around().or_else(|| it.own_trait(&parse_quote!(#name))));
        let sight = sight.zip(declared);
        let is_named = sight.is_some_and(|(sight, declared)| sight.is_used_as_object(declared));
        let may_be_named = !is_demanded && sight.is_none_or(|(sight, declared)| sight.is_exported(declared));
        let is_hindered = options.is_internal()
            || item.generics.lifetimes().next().is_some()
            || item.items.iter().any(|it| matches!(it, TraitItem::Type(ty) if !is_plain(&ty.generics)))
            || sight.is_some_and(|(sight, declared)| sight.obstacle_to_objects(declared).is_some());
        let are_followed = !is_hindered && (is_named || may_be_named && plainly_has_objects(item));
        Self { item, sight, runtime: options.runtime(), are_followed }
    }

    /// Its supertraits that have the attribute.
    fn above(&self) -> Vec<&'a TypeParamBound> {
        let is_annotated = |bound: &&TypeParamBound| {
            self.sight
                .is_some_and(|(sight, _)| sight.own_trait(bound).is_some_and(|it| sight.is_annotated(it)))
        };
        self.item.supertraits.iter().filter(is_annotated).filter(|_| self.are_followed).collect()
    }

    /// The directions that the crate's entry points take, or any that another crate's may.
    fn widths(&self) -> TokenStream {
        let runtime = &self.runtime;
        let words = self.sight.map(|(sight, _)| sight.words());
        let is_open = self.sight.is_none_or(|(sight, declared)| sight.is_exported(declared));
        let is_taken = |width: &usize| match (width, words) {
            (8, _) if is_open => true,
            (_, None) => false,
            (0, Some(words)) => words.has_values_alone,
            (2, Some(words)) => words.has_batches || words.has_checks,
            (8, Some(words)) => words.has_batches || words.has_jacobians,
            (_, Some(words)) => words.has_batches,
        };
        let batches =
            [0_usize, 1, 2, 3, 4, 8].into_iter().filter(is_taken).map(|it| quote!(#runtime::Many<#it>));
        let has_patterns = cfg!(feature = "sparse") && words.is_some_and(|words| words.has_patterns);
        let probing = has_patterns.then(|| quote!(#runtime::Probing));
        let all = [quote!(#runtime::One)].into_iter().chain(batches).chain(probing);
        all.rev().fold(quote!(()), |rest, first| quote!((#first, #rest)))
    }

    /// The trait's further members and supertrait, and the items beside it.
    ///
    /// `methods` come with the modes that every `impl` has, and `has_tangent` says that some differentiates `Self`.
    pub fn expand(
        &self,
        methods: &[(Function, [bool; 3])],
        has_tangent: bool,
    ) -> (TokenStream, Option<TypeParamBound>, TokenStream) {
        let runtime = &self.runtime;
        let allow = allow_lints();
        let above = self.above();
        let passed_up = |lend: TokenStream| {
            let ask = |above| quote!(<Self as #above>::#lend);
            above.iter().map(ask).collect::<Vec<_>>()
        };
        let associated: Vec<_> = self.associated_types().map(|it| &it.ident).collect();
        let declined = lenders(runtime, &associated, |lend, _| {
            let asked = passed_up(lend).into_iter().take(1);
            quote!(request.decline::<Self>(); #(#asked(self, request);)*)
        });
        let offer = |bounds: TokenStream, block: TokenStream| {
            quote! {
                #declined
                #[doc(hidden)]
                #[inline(always)]
                #allow
                fn __offer_twins<'__a>(this: #runtime::Receiver<'__a, Self>, request: &#runtime::Request<'__a>)
                where
                    Self: ::core::marker::Sized,
                    #bounds
                {
                    #block
                }
            }
        };
        if !self.are_followed {
            return (offer(TokenStream::new(), TokenStream::new()), None, TokenStream::new());
        }

        let ItemTrait { vis, ident, .. } = self.item;
        let [twin, marker, object] =
            ["Twin", "Twins", "Object"].map(|it| format_ident!("__{}{it}", ident.unraw()));
        let mut generics = Split::default();
        generics.add(&self.item.generics);
        let Split { declared: own_declared, names: own_names, types: own_types, mut bounds, .. } = generics;
        let written = bounds.clone();
        // Outside the trait, each associated type is one more parameter.
        let parameter = |name: &Ident| format_ident!("__{}", name.unraw()).into_token_stream();
        let outside = |tokens: TokenStream| substitute_associated(tokens, &associated, &parameter);
        let with_associated = |own: Vec<TokenStream>| -> Vec<_> {
            own.into_iter().chain(associated.iter().map(|name| quote!(Self::#name))).collect()
        };
        let declared = with_associated(own_declared.iter().map(ToTokens::to_token_stream).collect());
        let names = with_associated(own_names.iter().map(ToTokens::to_token_stream).collect());
        let types = with_associated(own_types.iter().map(ToTokens::to_token_stream).collect());
        let of_associated = self.bounds_on_associated(methods);
        bounds.extend(of_associated.iter().cloned());
        let methods: Vec<_> =
            methods.iter().filter(|(method, _)| method.is_of_objects(&associated)).collect();
        bounds.extend(
            methods.iter().flat_map(|(it, _)| it.bounds_on_parameters()).map(|it| it.into_token_stream()),
        );
        bounds.extend(own_types.iter().map(|name| quote!(#name: 'static)));
        let of_trait = ObjectTrait {
            vis,
            marker: quote!(#marker<#(#names),*>),
            bounds: &bounds,
            associated: &associated,
        };
        let pieces = methods.iter().map(|(method, promises)| {
            method.for_objects(&of_trait, &|mode| {
                Mode::ALL.into_iter().zip(promises).any(|it| it == (mode, &true))
            })
        });
        let pieces: Vec<_> = pieces.collect();

        let widths = self.widths();
        let marked = &of_trait.marker;
        let is_differentiable = has_tangent.then(|| quote!(+ #runtime::Differentiable));
        let is_copied =
            has_tangent && self.sight.is_some_and(|(sight, declared)| sight.clones_plainly(declared));
        let audit = is_copied
            .then(|| quote!(<Self as #runtime::Differentiable>::check_for_autodiff::<#runtime::Cloning>();));
        let value = match has_tangent {
            true => quote!(#audit #runtime::offer_value::<#widths, Self>(this, request);),
            false => {
                let holder = above.iter().position(|&it| !self.is_constant(it)).unwrap_or(0);
                let [shared, unique] = [quote!(__lend_twins), quote!(__lend_twins_mut)]
                    .map(|lend| passed_up(lend).into_iter().nth(holder).into_iter());
                quote! {
                    match this {
                        #runtime::Receiver::Shared(this) => { #(#shared(this, request);)* }
                        #runtime::Receiver::Unique(this) => { #(#unique(this, request);)* }
                    }
                }
            }
        };
        let members = offer(
            quote!(Self: '__a #is_differentiable, #(#bounds,)*),
            quote! {
                let ::core::option::Option::Some(this) = #runtime::offer_twin::<#marked, #widths, Self>(this, request) else {
                    return;
                };
                #value
            },
        );

        let is_constant = !has_tangent && above.iter().all(|&it| self.is_constant(it));
        let holds = if is_constant { quote!(constants) } else { quote!(tangents) };
        let directions = directions();
        let along = quote!(#directions: #runtime::Directions);
        let path = quote!(#ident<#(#own_names),*>);
        let bound = quote!(#ident<#(#own_names,)* #(#associated = Self::#associated),*>);
        let declarations = pieces.iter().map(|it| &it.declarations);
        let definitions = pieces.iter().map(|it| &it.definitions);
        let probes = pieces.iter().map(|it| &it.probes);
        let rules = pieces.iter().map(|it| &it.rule);
        let beside = outside(quote! {
            #[doc(hidden)]
            #allow
            #vis trait #twin<#(#declared,)* #along> where #(#bounds,)* { #(#declarations)* }
            #[doc(hidden)]
            #allow
            #vis struct #marker<#(#declared),*>(#runtime::Key<(#(#runtime::Key<#types>,)*)>);
            #[doc(hidden)]
            #allow
            #vis trait #object<#(#own_declared),*> { #(#probes)* }
            #allow
            const _: () = {
                impl<#(#own_declared,)* __Self: #path + ?::core::marker::Sized> #object<#(#own_names),*> for __Self
                where
                    #(#written,)*
                {}
                impl<#(#declared,)* #along, __Self: #bound #is_differentiable> #twin<#(#names,)* #directions> for __Self
                where
                    #(#bounds,)*
                {
                    #(#definitions)*
                }
                impl<#(#declared),*> #runtime::Twin for #marked where #(#bounds,)* {
                    type Object<'__a, #along> = dyn #twin<#(#names,)* #directions> + '__a;
                }
                impl<#(#declared,)* __Self: #bound #is_differentiable> #runtime::TwinOf<__Self> for #marked
                where
                    #(#bounds,)*
                {
                    #[inline(always)]
                    fn erased<'__a, #along>(
                        this: #runtime::Receiver<'__a, __Self>,
                    ) -> #runtime::Receiver<'__a, Self::Object<'__a, #directions>> {
                        match this {
                            #runtime::Receiver::Shared(this) => #runtime::Receiver::Shared(this),
                            #runtime::Receiver::Unique(this) => #runtime::Receiver::Unique(this),
                        }
                    }
                }
                #runtime::objects::declare!([#(#declared),*] [#(#written,)* #(#of_associated,)*] #bound as #path, #holds, #is_copied);
            };
        });
        (members, Some(parse_quote!(#object<#(#own_names),*>)), quote!(#beside #(#rules)*))
    }

    fn associated_types(&self) -> impl Iterator<Item = &'a syn::TraitItemType> {
        self.item.items.iter().filter_map(|member| match member {
            TraitItem::Type(ty) if is_plain(&ty.generics) => Some(ty),
            _ => None,
        })
    }

    /// What the trait says of its associated types, once the attribute has added to that.
    fn bounds_on_associated(&self, methods: &[(Function, [bool; 3])]) -> Vec<TokenStream> {
        let runtime = &self.runtime;
        let bounds = |syn::TraitItemType { ident, bounds, .. }: &syn::TraitItemType| {
            let is_named = |ty: &syn::Type| {
                let marked = substitute_associated(ty.to_token_stream(), &[ident], &|_| quote!(__Found));
                mentions(&marked, |word| word == "__Found")
            };
            let is_differentiated = methods.iter().any(|(method, _)| method.differentiates(&is_named));
            let added = is_differentiated.then(|| quote!(#runtime::Differentiable));
            let all = bounds.iter().map(ToTokens::to_token_stream).chain(added);
            quote!(Self::#ident: 'static #(+ #all)*)
        };
        self.associated_types().map(bounds).collect()
    }

    fn is_constant(&self, supertrait: &TypeParamBound) -> bool {
        self.sight.is_some_and(|(sight, _)| {
            sight.own_trait(supertrait).is_some_and(|it| sight.takes_self_for_constant(it))
        })
    }
}

/// Whether its own text shows that there can be a `dyn` of it.
fn plainly_has_objects(item: &ItemTrait) -> bool {
    let is_harmless = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => is_among("Send Sync Debug Display Any", &last_name(&bound.path)),
        _ => true,
    };
    let is_dispatched = |member: &TraitItem| {
        let TraitItem::Fn(syn::TraitItemFn { sig, .. }) = member else { return false };
        let is_special = |word: &syn::Ident| word == "Self" || word == "impl";
        let is_ordinary = |input: &FnArg| match input {
            FnArg::Receiver(receiver) => !matches!(receiver.kind, ReceiverKind::Typed(..)),
            FnArg::Typed(typed) => !mentions(&typed.ty, is_special),
        };
        mentions(&sig.generics.where_clause, |word| word == "Sized")
            || sig.receiver().is_some()
                && sig.asyncness.is_none()
                && sig.generics.where_clause.is_none()
                && crate::rewrite::parameter_names(&sig.generics).next().is_none()
                && sig.inputs.iter().all(is_ordinary)
                && !mentions(&sig.output, is_special)
    };
    let bounds = Bounds::written(&[&item.generics]);
    item.supertraits.iter().all(is_harmless)
        && !mentions(&item.generics.where_clause, |word| word == "Self")
        && item.generics.type_params().all(|it| bounds.is_float(&it.ident) && it.default.is_none())
        && item.items.iter().all(is_dispatched)
}
