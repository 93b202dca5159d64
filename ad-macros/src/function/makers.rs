//! Functions that make closures, or keep those that they are given. See Note [Stored closures] in the runtime.

use super::{Home, Owner, Written};
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{Calling, ClosureType, Role, Signature, bare, holds_closures, is_stored};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{FnArg, Lifetime, Path, ReceiverKind, Type, TypeParamBound, parse_quote};

/// The positions of the closure parameters that outlive their call, and how each is called.
pub fn stored_parameters(written: &Written, owner: &Owner) -> Vec<(usize, Calling)> {
    let Written { sig, body: Some(body), .. } = written else { return Vec::new() };
    let stored = |(at, input): (usize, &FnArg)| {
        let FnArg::Typed(typed) = input else { return None };
        let syn::Pat::Ident(name) = &*typed.pat else { return None };
        let referent = if let Type::Reference(to) = bare(&typed.ty) { &to.elem } else { &typed.ty };
        let closure = ClosureType::of(referent, &[&sig.generics, &owner.generics])?;
        is_stored(&name.ident, &sig.output, body).then_some((at, closure.calling))
    };
    // A trait and its impls have to agree, so their methods store nothing.
    let is_standalone = matches!(owner.home, Home::Free | Home::Inherent);
    sig.inputs.iter().enumerate().filter(|_| is_standalone).filter_map(stored).collect()
}

/// Gives a name to each `impl Fn` that is stored, since it is a value like any other.
pub fn name_stored(sig: &mut syn::Signature, stored: &[(usize, Calling)]) {
    for &(at, _) in stored {
        let FnArg::Typed(typed) = &mut sig.inputs[at] else { continue };
        let ty = match &mut *typed.ty {
            Type::Reference(to) => &mut *to.elem,
            other => other,
        };
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = bare(ty) {
            let name = format_ident!("Stored{at}", span = ty.span());
            sig.generics.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }
}

/// A stored closure has the shadow of its captures, and a function pointer has none.
pub fn take_as_values(signature: &mut Signature, stored: &[(usize, Calling)]) {
    for &(at, calling) in stored {
        signature.parameters[at].role =
            if calling == Calling::Pointer { Role::Constant } else { Role::Input };
    }
}

/// Whether it needs a derivative even where it is given constants: the closures that it makes have theirs inside.
pub fn makes_closures(signature: &Signature, owner: &Owner, sight: Option<&Sight>) -> bool {
    match (owner.home, sight) {
        (Home::Operator, _) => false,
        (Home::Free | Home::Inherent, Some(sight)) => sight.makes_closures_itself(),
        _ => holds_closures(&signature.result),
    }
}

/// Gives each parameter that callers lodge the type in which they pass it.
pub fn take_lodged(sig: &mut syn::Signature, sight: Option<&Sight>, runtime: &Path) {
    for at in sight.map(Sight::own_lodged_parameters).unwrap_or_default() {
        let FnArg::Typed(typed) = &mut sig.inputs[at] else { continue };
        if let Some(guest) = pullback_ir::syntax::optional_borrow(&typed.ty) {
            *typed.ty = parse_quote!(&mut #runtime::lodging::Option<#guest>);
        } else if let Some(item) = pullback_ir::syntax::lent_item(&typed.ty) {
            *typed.ty =
                parse_quote!(&mut #runtime::lodging::Box<dyn ::core::iter::Iterator<Item = #item> + '_>);
        }
    }
}

/// Lets the bodies of a trait's method borrow what `self: Box<Self>` holds, as an object can lend it.
pub fn unbox_receiver(signature: &mut Signature, owner: &Owner) {
    if let Some(this) = signature.parameters.first_mut().filter(|it| it.consumed_self.is_some())
        && matches!(owner.home, Home::Trait | Home::TraitImpl)
        && let Some((pointer, held)) = pullback_ir::syntax::head(&this.referent)
        && let ("Box", [held]) = (&*pointer, &held[..])
    {
        this.referent = (*held).clone();
        this.is_boxed = true;
    }
}

/// Turns each `impl Fn` in the result into a boxed closure, which is what a derivative gives.
pub fn box_made(sig: &mut syn::Signature, owner: &Owner, runtime: &Path) {
    struct Boxer<'a> {
        runtime: &'a Path,
        made: &'a Lifetime,
        is_used: bool,
    }
    impl VisitMut for Boxer<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            let Type::ImplTrait(opaque) = ty else { return visit_mut::visit_type_mut(self, ty) };
            let Some(closure) = ClosureType::of_bounds(&opaque.bounds) else { return };
            let written = opaque.bounds.iter().find(|bound| matches!(bound, TypeParamBound::Lifetime(_)));
            self.is_used |= written.is_none();
            let Self { runtime, made, .. } = self;
            let lifetime = written.map_or(quote!(#made), |written| quote!(#written));
            let bounds = closure.bounds();
            *ty = parse_quote!(#runtime::std::boxed::Box<dyn #bounds + #lifetime>);
        }
    }
    if !matches!(owner.home, Home::Free | Home::Inherent) {
        return;
    }
    let borrows =
        crate::sight::opaque_types_borrow() && !pullback_ir::syntax::mentions(&sig.output, |it| it == "use");
    let made: Lifetime = parse_quote!('__made);
    let mut boxer = Boxer { runtime, made: &made, is_used: false };
    boxer.visit_return_type_mut(&mut sig.output);
    if !boxer.is_used {
        return;
    }
    // It lives as long as all that an opaque type may capture.
    let mut captured = Vec::new();
    for generics in [&sig.generics, &owner.generics] {
        captured.extend(generics.type_params().map(|syn::TypeParam { ident, .. }| quote!(#ident)));
        captured.extend(
            generics
                .lifetimes()
                .filter(|_| borrows)
                .map(|syn::LifetimeParam { lifetime, .. }| quote!(#lifetime)),
        );
    }
    for input in sig.inputs.iter_mut().filter(|_| borrows) {
        let lifetime = match input {
            FnArg::Typed(typed) => match &mut *typed.ty {
                Type::Reference(to) => &mut to.lifetime,
                _ => continue,
            },
            FnArg::Receiver(syn::Receiver { kind: ReceiverKind::Reference(_, lifetime, _), .. }) => lifetime,
            _ => continue,
        };
        lifetime.get_or_insert_with(|| made.clone());
    }
    sig.generics.params.insert(0, parse_quote!(#made));
    let outlive = captured.iter().map(|it| -> syn::WherePredicate { parse_quote!(#it: #made) });
    sig.generics.make_where_clause().predicates.extend(outlive);
}
