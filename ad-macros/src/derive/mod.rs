//! `#[derive(Differentiable)]`: declares a type's tangent, and implements the runtime's traits.

mod accessors;
mod audit;
mod clone;
mod declare;
mod guard;
mod impls;
mod inert;
mod input;
mod shadow;
mod types;

use input::Input;
use proc_macro2::TokenStream;
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::Conditions;
use quote::quote;

pub fn expand(input: syn::DeriveInput) -> syn::Result<TokenStream> {
    let input = Input::read(&input)?;
    let conditions = std::rc::Rc::default();
    let sight = crate::sight::of(&input.item.ident, &conditions);
    let invitation = (sight.as_ref().filter(|sight| sight.may_host()))
        .map(|_| crate::item::host::invitation(&input.item.ident, &input.runtime));
    // A derivative has a variable for each field of such a struct, and never the struct.
    if sight.as_ref().is_some_and(|sight| sight.own_carriage() >= pullback_ir::resolve::Carriage::Uncarried) {
        return Ok(quote!(#invitation));
    }
    let declaration = declare::tangent_type(&input);
    let conveniences = declare::conveniences(&input);
    let accessors =
        sight.as_ref().is_some_and(Sight::is_below_the_root).then(|| accessors::accessors(&input));
    let impls = [impls::differentiable, impls::discrete, shadow::tangential, shadow::shadow, shadow::parts]
        .map(|write| write(&input));
    let guards = input.differentiated_fields().flat_map(|field| &field.guard);
    let proofs = guards.map(|guard| guard.proof(&input.runtime));

    let constants = sight.as_ref().and_then(|sight| constants(&input, sight, &conditions));

    let allow = crate::lints::allow_lints();
    Ok(quote! {
        #constants
        #invitation
        #(#proofs)*
        #declaration
        #allow
        const _: () = {
            #conveniences
            #accessors
            #(#impls)*
        };
    })
}

/// Makes `Differentiable` the types in its fields that have no derive, and so hold constants.
fn constants(input: &Input, sight: &Sight, conditions: &Conditions) -> Option<TokenStream> {
    let generics: Vec<_> = crate::rewrite::parameter_names(&input.item.generics).cloned().collect();
    let fields = input.differentiated_fields();
    let underived: Vec<_> =
        fields.flat_map(|field| sight.underived_in(&field.written.ty, &generics)).collect();
    // A derive cannot be expanded again, to learn what a `cfg` says.
    if conditions.has_open_questions() {
        return None;
    }
    let options = crate::options::Options::default();
    underived.iter().for_each(|underived| options.additions.supply(sight, underived, &input.runtime));
    options.additions.commit();
    Some(options.additions.take(&options))
}
