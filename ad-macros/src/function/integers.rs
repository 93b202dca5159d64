//! The parameters that a trait's `impl` writes as integers, where the trait has `Self` or a type parameter.
//!
//! The trait takes those to be differentiated, so the `impl`'s derivatives have to take shadows for them too.

use super::Owner;
use proc_macro2::Ident;
use pullback_ir::ir::Passing;
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::{Role, Signature, is_floatless, mentions, single_name};

/// `wrt` is what the user has listed.
pub fn promote(signature: &mut Signature, owner: &Owner, sight: Option<&Sight>, wrt: Option<&[Ident]>) {
    let Some(of_trait) = &owner.declared_in else { return };
    let seen = sight.and_then(|sight| sight.generic_parameters_in(of_trait));
    // In an `impl` that a macro has made, the header and the parameter then have the same token.
    let place = |word: &Ident| {
        let span = word.span().unwrap();
        (span.file(), span.line(), span.column())
    };
    let is_in_header = |name: &Ident| {
        let is_same = |word: &Ident| word == name && place(word) == place(name);
        mentions(&owner.self_ty, is_same) || mentions(of_trait, is_same)
    };
    for (at, parameter) in signature.parameters.iter_mut().enumerate() {
        let is_listed = wrt.is_none_or(|names| names.iter().any(|name| *name == parameter.label()));
        if !matches!(parameter.role, Role::Constant) || !is_floatless(&parameter.referent) || !is_listed {
            continue;
        }
        let is_generic = match &seen {
            Some(seen) => seen.get(at) == Some(&true),
            None => single_name(parameter.slice_element().unwrap_or(&parameter.referent))
                .is_some_and(is_in_header),
        };
        if is_generic {
            parameter.role = if parameter.passing == Passing::Unique { Role::Output } else { Role::Input };
        }
    }
}
