//! Which type parameters are floats, by the names in their bounds.

use super::{last_name, mentions, single_name};
use proc_macro2::Ident;
use syn::{Generics, TypeParamBound};

pub(crate) fn bounds_of<'a>(
    name: &'a Ident,
    generics: &'a [&Generics],
) -> impl Iterator<Item = &'a TypeParamBound> {
    let inline = (generics.iter().flat_map(|generics| generics.type_params()))
        .filter(move |param| param.ident == *name)
        .flat_map(|param| &param.bounds);
    let predicates = generics.iter().flat_map(|g| &g.where_clause).flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(move |predicate| match predicate {
        syn::WherePredicate::Type(bounded) if single_name(&bounded.bounded_ty) == Some(name) => {
            Some(&bounded.bounds)
        }
        _ => None,
    });
    inline.chain(later.flatten())
}

/// Whether the parameter is bound by `Float`, or by arithmetic and nothing that the user defines.
pub(super) fn is_generic_float(name: &Ident, generics: &[&Generics]) -> bool {
    const ARITHMETIC: &str = "Num NumAssign NumOps Signed Add Sub Mul Div";
    const HARMLESS: &str = "Copy Clone Debug Display Default PartialEq PartialOrd Send Sync Sized \
        Zero One Neg Sum AddAssign SubAssign MulAssign DivAssign From FromPrimitive \
        NumCast Differentiable";
    let is_among = |names: &str, bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => {
            let takes_others = names == ARITHMETIC
                && mentions(&bound.path.segments.last().map(|last| &last.arguments), |word| {
                    word != "Output" && word != name && word != "Self"
                });
            !takes_others && names.split_whitespace().any(|known| known == last_name(&bound.path))
        }
        _ => true,
    };
    let is_arithmetic =
        |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(_)) && is_among(ARITHMETIC, bound);
    bounds_of(name, generics).any(is_float_bound)
        || bounds_of(name, generics).any(is_arithmetic)
            && bounds_of(name, generics).all(|bound| is_arithmetic(bound) || is_among(HARMLESS, bound))
}

/// The trait of `num_traits` from which the parameter seems to have the methods of floats.
pub(super) fn numeric_bound(name: &Ident, generics: &[&Generics]) -> Option<(Ident, &'static str)> {
    let implied = |bound: &TypeParamBound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        match &*last_name(&bound.path) {
            "Float" | "NdFloat" => Some("Float"),
            "FloatCore" => Some("FloatCore"),
            "Signed" => Some("Signed"),
            _ => None,
        }
    };
    bounds_of(name, generics).find_map(implied).map(|bound| (name.clone(), bound))
}

fn is_float_bound(bound: &TypeParamBound) -> bool {
    let is_float = |name: &str| ["Float", "FloatCore", "NdFloat"].contains(&name);
    matches!(bound, TypeParamBound::Trait(bound) if is_float(&last_name(&bound.path)))
}
