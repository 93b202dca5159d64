//! Rewrites written types so that they mean the same away from where they were written.

use proc_macro2::{Group, Ident, Spacing, Span, TokenStream, TokenTree};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{bare, mentions, type_arguments};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{FnArg, GenericParam, Generics, Lifetime, ReceiverKind, Type, parse_quote};

/// `tokens` with `ty` in place of the type called `name`.
pub fn substitute(tokens: TokenStream, name: &str, ty: &impl ToTokens) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut rewritten = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path = matches!(tokens.peek(), Some(TokenTree::Punct(next))
            if next.as_char() == ':' && next.spacing() == Spacing::Joint);
        match token {
            TokenTree::Ident(ident) if ident == name && starts_path => rewritten.extend(quote!(<#ty>)),
            TokenTree::Ident(ident) if ident == name => ty.to_tokens(&mut rewritten),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), substitute(group.stream(), name, ty));
                inner.set_span(group.span());
                inner.to_tokens(&mut rewritten);
            }
            other => other.to_tokens(&mut rewritten),
        }
    }
    rewritten
}

/// Replaces each `Self::Name`, of those `names`, with what `to` makes of the name.
pub fn substitute_associated(
    tokens: TokenStream,
    names: &[&Ident],
    to: &dyn Fn(&Ident) -> TokenStream,
) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let mut rest = &tokens[..];
    let mut rewritten = TokenStream::new();
    loop {
        rest = match rest {
            [] => return rewritten,
            [
                TokenTree::Ident(this),
                TokenTree::Punct(_),
                TokenTree::Punct(colon),
                TokenTree::Ident(name),
                rest @ ..,
            ] if this == "Self" && colon.as_char() == ':' && names.contains(&name) => {
                rewritten.extend(to(name));
                rest
            }
            [TokenTree::Group(group), rest @ ..] => {
                let mut inner =
                    Group::new(group.delimiter(), substitute_associated(group.stream(), names, to));
                inner.set_span(group.span());
                inner.to_tokens(&mut rewritten);
                rest
            }
            [other, rest @ ..] => {
                other.to_tokens(&mut rewritten);
                rest
            }
        };
    }
}

/// The name in `Self::Name` or `<Self as Trait>::Name`.
pub fn associated_name(ty: &Type) -> Option<&Ident> {
    let Type::Path(path) = ty else { return None };
    let segments = &path.path.segments;
    let is_of_self = match &path.qself {
        Some(qualified) => pullback_ir::syntax::single_name(&qualified.ty).is_some_and(|n| n == "Self"),
        None => segments.len() == 2 && segments[0].ident == "Self",
    };
    segments.last().filter(|last| is_of_self && last.arguments.is_none()).map(|last| &last.ident)
}

/// Writes out each `Self::Name` that an `impl` with these items defines.
pub struct ResolveAssociated<'a>(pub &'a [syn::ImplItem]);

impl VisitMut for ResolveAssociated<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match associated_name(ty).and_then(|name| associated_type(self.0, &name.to_string())) {
            Some(definition) => *ty = definition.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

pub fn associated_type<'a>(items: &'a [syn::ImplItem], name: &str) -> Option<&'a Type> {
    items.iter().find_map(|item| match item {
        syn::ImplItem::Type(definition) if definition.ident == name => Some(&definition.ty),
        _ => None,
    })
}

/// Shows each lifetime of a type, with `'_` for that of a bare `&`. Closures have their own.
struct EachLifetime<F>(F);

impl<F: FnMut(&mut Lifetime)> VisitMut for EachLifetime<F> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        (self.0)(lifetime);
    }
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| Lifetime::new("'_", reference.and_token.span));
        visit_mut::visit_type_reference_mut(self, reference);
    }
    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}
    fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}
    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

pub fn has_lifetimes(ty: &Type) -> bool {
    let mut found = false;
    EachLifetime(|lifetime: &mut Lifetime| found |= lifetime.ident != "static")
        .visit_type_mut(&mut ty.clone());
    found
}

/// Declares `lifetime` in `generics` under a new name, if it has none.
fn name(lifetime: &mut Lifetime, prefix: &str, generics: &mut Generics) {
    if lifetime.ident == "_" {
        let count = generics.lifetimes().count();
        *lifetime = Lifetime::new(&format!("'{prefix}{count}"), Span::call_site());
        generics.params.insert(count, parse_quote!(#lifetime));
    }
}

/// Names the lifetimes that the header of an `impl` elides.
pub fn name_header_lifetimes(header: &mut syn::ItemImpl) {
    let mut namer = EachLifetime(|lifetime: &mut Lifetime| name(lifetime, "outer", &mut header.generics));
    namer.visit_type_mut(&mut header.self_ty);
    if let Some((path, _)) = &mut header.trait_ {
        namer.visit_path_mut(path);
    }
}

/// The `A` and `B` of `Trait<A, B>`.
pub fn trait_arguments(path: &syn::Path) -> Vec<&Type> {
    match path.segments.last().map(|last| &last.arguments) {
        Some(syn::PathArguments::AngleBracketed(list)) => type_arguments(list).collect(),
        _ => Vec::new(),
    }
}

/// In an `impl Trait<&'a T>`, gives that lifetime to each `&T` that stands for the trait's parameter.
pub fn name_argument_lifetimes(
    sig: &mut syn::Signature,
    of_trait: &syn::Path,
    stands_for_one: impl Fn(usize) -> bool,
) {
    for (position, input) in sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(typed) = input else { continue };
        let Type::Reference(written) = &mut *typed.ty else { continue };
        let is_alike =
            |it: &&syn::TypeReference| it.elem == written.elem && it.mutability == written.mutability;
        let mut references = trait_arguments(of_trait).into_iter().filter_map(|argument| {
            if let Type::Reference(reference) = argument { Some(reference) } else { None }
        });
        if let Some(argument) = references.find(is_alike).filter(|_| stands_for_one(position)) {
            written.lifetime.clone_from(&argument.lifetime);
        }
    }
}

/// Names the lifetimes that would be ambiguous beside further parameters: those in the result, and
/// those inside parameters' types, which come back in the types of their gradients.
pub fn name_lifetimes(sig: &mut syn::Signature) {
    let syn::Signature { inputs, output, generics, .. } = sig;
    let mut is_elided = false;
    EachLifetime(|lifetime: &mut Lifetime| is_elided |= lifetime.ident == "_").visit_return_type_mut(output);

    let mut source = None;
    for input in inputs.iter_mut().filter(|_| is_elided) {
        let mut take_first = EachLifetime(|lifetime: &mut Lifetime| {
            if source.is_none() {
                name(lifetime, "elided", generics);
                source = Some(lifetime.clone());
            }
        });
        match input {
            FnArg::Typed(typed) => take_first.visit_type_mut(&mut typed.ty),
            FnArg::Receiver(receiver) => match &mut receiver.kind {
                ReceiverKind::Reference(_, lifetime, _) => {
                    take_first.visit_lifetime_mut(lifetime.get_or_insert_with(|| parse_quote!('_)));
                }
                ReceiverKind::Typed(_, ty) => take_first.visit_type_mut(ty),
                _ => {}
            },
        }
    }
    if let Some(source) = source {
        let fill_in = |lifetime: &mut Lifetime| {
            if lifetime.ident == "_" {
                lifetime.clone_from(&source);
            }
        };
        EachLifetime(fill_in).visit_return_type_mut(output);
    }

    for input in inputs {
        let FnArg::Typed(typed) = input else { continue };
        *typed.ty = bare(&typed.ty).clone();
        let referent = match &mut *typed.ty {
            Type::Reference(reference) => &mut reference.elem,
            other => other,
        };
        EachLifetime(|lifetime: &mut Lifetime| name(lifetime, "elided", generics)).visit_type_mut(referent);
    }
}

/// Turns each `impl Trait` among the parameters, other than a closure, into a type parameter.
pub fn name_opaque_types(sig: &mut syn::Signature) {
    struct Namer<'a>(&'a mut Generics);
    impl VisitMut for Namer<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            let is_call = |bound: &syn::TypeParamBound| {
                matches!(bound, syn::TypeParamBound::Trait(bound) if bound.path.segments.iter()
                    .any(|segment| matches!(segment.arguments, syn::PathArguments::Parenthesized(_))))
            };
            visit_mut::visit_type_mut(self, ty);
            if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = &*ty
                && !bounds.iter().any(is_call)
            {
                let name = format_ident!("Impl{}", self.0.params.len(), span = ty.span());
                self.0.params.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
        }
    }
    sig.inputs.iter_mut().for_each(|input| Namer(&mut sig.generics).visit_fn_arg_mut(input));
}

/// The names of the type and const parameters.
pub fn parameter_names(generics: &Generics) -> impl Iterator<Item = &Ident> {
    generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    })
}

/// `tokens` without the `#[checkpoint]` attributes on its loops, which only the compiler knows.
pub fn without_checkpoints(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    let mut trees = tokens.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let TokenTree::Group(group) = tree else {
            kept.push(tree);
            continue;
        };
        let is_attribute = matches!(kept.last(), Some(TokenTree::Punct(mark)) if mark.as_char() == '#');
        let is_on_loop = |next: &TokenTree| ["for", "while", "loop", "'", "#"].contains(&&*next.to_string());
        let is_ours =
            || syn::parse2::<syn::Meta>(group.stream()).is_ok_and(|meta| meta.path().is_ident("checkpoint"));
        if is_attribute && is_ours() && trees.peek().is_some_and(is_on_loop) {
            kept.pop();
            // The plain function would otherwise have no use for a parameter that holds the count.
            let starts_statement = kept.last().is_none_or(|last| match last {
                TokenTree::Group(block) => block.delimiter() == proc_macro2::Delimiter::Brace,
                other => other.to_string() == ";",
            });
            let count = group
                .stream()
                .into_iter()
                .nth(1)
                .filter(|count| starts_statement && mentions(count, |_| true));
            kept.extend(count.into_iter().flat_map(|count| quote!(if false { let _ = &#count; })));
        } else {
            let mut inner = Group::new(group.delimiter(), without_checkpoints(group.stream()));
            inner.set_span(group.span());
            kept.push(inner.into());
        }
    }
    kept.into_iter().collect()
}

/// Writes `ArrayView2<'_, f64>` for an `ArrayView2<f64>` in a signature, and likewise for nalgebra's views.
/// Generated code has to name every lifetime, and users tend to hide this one.
pub fn show_view_lifetimes(item: &mut syn::Item) {
    struct Show {
        is_in_signature: bool,
    }
    impl VisitMut for Show {
        fn visit_block_mut(&mut self, _: &mut syn::Block) {}

        fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
            let mut inside = Show { is_in_signature: true };
            signature.inputs.iter_mut().for_each(|input| inside.visit_fn_arg_mut(input));
            inside.visit_return_type_mut(&mut signature.output);
        }

        fn visit_path_segment_mut(&mut self, segment: &mut syn::PathSegment) {
            let name = segment.ident.to_string();
            if let syn::PathArguments::AngleBracketed(list) = &mut segment.arguments
                && self.is_in_signature
                && (pullback_ir::syntax::is_array_name(&name) && name.contains("View") || name == "CowArray")
                && matches!(list.args.first(), Some(syn::GenericArgument::Type(_)))
            {
                list.args.insert(0, syn::parse_quote!('_));
            }
            visit_mut::visit_path_segment_mut(self, segment);
        }
    }
    Show { is_in_signature: false }.visit_item_mut(item);
}

/// `tokens` with the lifetime `name` in place of each that has a name of the user's.
pub fn with_lifetimes_as(name: &str, tokens: TokenStream) -> TokenStream {
    let mut follows_mark = false;
    let rewrite = |token: TokenTree| {
        let is_lifetime = std::mem::replace(
            &mut follows_mark,
            matches!(&token, TokenTree::Punct(it) if it.as_char() == '\''),
        );
        match token {
            TokenTree::Ident(old) if is_lifetime && old != "_" && old != "static" => {
                Ident::new(name, old.span()).into()
            }
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), with_lifetimes_as(name, group.stream())).into()
            }
            other => other,
        }
    };
    tokens.into_iter().map(rewrite).collect()
}

/// Shows each lifetime in the keys of a type's maps.
struct EachLifetimeOfKeys<F>(EachLifetime<F>);

impl<F: FnMut(&mut Lifetime)> VisitMut for EachLifetimeOfKeys<F> {
    fn visit_path_segment_mut(&mut self, segment: &mut syn::PathSegment) {
        if let syn::PathArguments::AngleBracketed(list) = &mut segment.arguments
            && (segment.ident == "HashMap" || segment.ident == "BTreeMap")
            && let Some(key) = list.args.first_mut()
        {
            self.0.visit_generic_argument_mut(key);
        }
        visit_mut::visit_path_segment_mut(self, segment);
    }
}

/// A type with the same shadow as `ty`, and with a tangent: that of a map cannot borrow its keys.
pub fn with_lasting_keys(ty: &Type) -> Type {
    let mut ty = ty.clone();
    EachLifetimeOfKeys(EachLifetime(|it: &mut Lifetime| *it = parse_quote!('static))).visit_type_mut(&mut ty);
    ty
}

pub fn lifetimes_of_keys(ty: &Type) -> Vec<Lifetime> {
    let mut found = Vec::new();
    EachLifetimeOfKeys(EachLifetime(|it: &mut Lifetime| found.push(it.clone())))
        .visit_type_mut(&mut ty.clone());
    found.retain(|it| it.ident != "static" && it.ident != "_");
    found
}
