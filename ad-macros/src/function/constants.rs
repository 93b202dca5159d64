//! Which parameters are constants by their types, and the types without a derive that a derivative meets.

use super::{Home, Owner};
use crate::options::Options;
use pullback_ir::resolve::{Reach, Sight, Underived};
use pullback_ir::syntax::{Parameter, Passing, Role, Signature, bounds_of, mentions};
use syn::{Error, Result, Type};

/// Makes constants of the parameters that no derivative can enter. `wrt` is what the user has listed.
pub fn demote(
    signature: &mut Signature,
    sig: &syn::Signature,
    owner: &Owner,
    sight: &Sight,
    wrt: Option<&[syn::Ident]>,
) -> Result<()> {
    let generics = signature.generics.clone();
    let mut first_with_floats = None;
    for parameter in signature.parameters.iter_mut().filter(|parameter| parameter.is_differentiated()) {
        if !sight.is_constant(&parameter.referent, &[&sig.generics, &owner.generics], &sig.output)
            || sight.reach() != Reach::Asked
                && sight.may_hold_differentiated_distribution(&parameter.referent)
        {
            continue;
        }
        let underived = sight.underived_in(&parameter.referent, &generics);
        let refusal =
            underived.iter().find(|it| it.has_floats).map(|it| lacks_derive(&parameter.referent, it));
        if wrt.is_some_and(|names| names.iter().any(|name| *name == parameter.label())) {
            refusal.map_or(Ok(()), Err)?;
            continue;
        }
        first_with_floats = first_with_floats.or(refusal);
        // A trait and its impls have to agree, and an impl that a macro has made sees no types.
        if underived.is_empty() || matches!(owner.home, Home::Free | Home::Inherent) {
            parameter.role = Role::Constant;
        }
    }
    for parameter in &mut signature.parameters {
        let Type::TraitObject(object) = &parameter.referent else { continue };
        let mut traits = object.bounds.iter().filter_map(|bound| sight.own_trait(bound));
        if parameter.passing == Passing::Unique && traits.any(|it| sight.only_watches(it)) {
            (parameter.role, parameter.only_watches) = (Role::Constant, true);
        }
    }
    let has_none =
        !signature.has_callbacks() && !signature.parameters.iter().any(Parameter::is_differentiated);
    first_with_floats.filter(|_| has_none && sight.reach() == Reach::Asked).map_or(Ok(()), Err)
}

/// Makes `Differentiable` each type without a derive that has a shadow in this signature.
pub fn supply(
    signature: &Signature,
    generics: &syn::Generics,
    owner: &Owner,
    sight: &Sight,
    options: &Options,
) -> Result<()> {
    let mut types = Vec::new();
    shadowed(signature, &mut types);
    let is_asked = options.helper.is_none() && sight.reach() == Reach::Asked;
    let is_standalone = matches!(owner.home, Home::Free | Home::Inherent);
    for input in
        signature.parameters.iter().filter(|it| matches!(it.role, Role::Input) && is_asked && is_standalone)
    {
        // Its floats would be left out of the gradient without a word.
        if let Some((holder, held)) = sight.underived_field(&input.referent, &signature.generics) {
            let advice = format!(
                "`{holder}` holds a `{held}`, whose floats would get no derivatives; put \
                 `#[derive(Differentiable)]` on `{held}`, or `#[autodiff(skip)]` on that field"
            );
            return Err(Error::new_spanned(&input.referent, advice));
        }
    }
    // A marker, such as the unit of a quantity, has to be `Differentiable` as a type argument.
    for name in signature
        .generics
        .iter()
        .filter(|&name| types.iter().any(|ty| mentions(ty, |it| it == name || it == "Self")))
    {
        let declared = [generics, &owner.generics];
        let markers = sight.underived_implementors(bounds_of(name, &declared));
        for marker in markers.iter().filter(|marker| !marker.has_floats) {
            options.additions.supply(sight, marker, &options.runtime());
        }
    }
    for ty in types {
        for underived in sight.underived_in(ty, &signature.generics) {
            if underived.header.is_none() {
                return Err(lacks_derive(ty, &underived));
            }
            options.additions.supply(sight, &underived, &options.runtime());
        }
    }
    Ok(())
}

fn shadowed<'a>(signature: &'a Signature, types: &mut Vec<&'a Type>) {
    types.push(&signature.result);
    for parameter in &signature.parameters {
        match &parameter.role {
            Role::Constant => {}
            Role::Input | Role::Output => types.push(&parameter.referent),
            Role::Callback(inner) => shadowed(inner, types),
        }
    }
}

fn lacks_derive(written: &Type, underived: &Underived) -> Error {
    let name = &underived.name;
    Error::new_spanned(
        written,
        format!("`{name}` cannot carry derivatives; put `#[derive(Differentiable)]` on it"),
    )
}
