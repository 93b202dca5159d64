//! What a type is written as. Nothing here knows what a name means.

use super::{last_name, mentions};
use crate::syntax::visitors::visit::{self, Visit};
use proc_macro2::Ident;
use syn::Type;

pub const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

/// `ty` without parentheses.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Paren(inner) => bare(&inner.elem),
        Type::Group(inner) => bare(&inner.elem),
        other => other,
    }
}

pub fn single_name(ty: &Type) -> Option<&Ident> {
    if let Type::Path(path) = bare(ty) { path.path.get_ident() } else { None }
}

/// The last name in a type's path, and its type arguments.
pub fn head(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(path) = bare(ty) else { return None };
    let last = path.path.segments.last()?;
    let arguments = match &last.arguments {
        syn::PathArguments::AngleBracketed(list) => type_arguments(list).collect(),
        _ => Vec::new(),
    };
    Some((last.ident.to_string(), arguments))
}

pub fn type_arguments(list: &syn::AngleBracketedGenericArguments) -> impl Iterator<Item = &Type> {
    list.args.iter().filter_map(|argument| match argument {
        syn::GenericArgument::Type(ty) => Some(ty),
        _ => None,
    })
}

pub fn is_unsized(ty: &Type) -> bool {
    matches!(bare(ty), Type::Slice(_) | Type::TraitObject(_))
        || single_name(ty).is_some_and(|name| name == "str")
}

/// Whether a `let` in generated code can state this type.
pub fn is_statable(ty: &Type) -> bool {
    !mentions(ty, |name| name == "impl")
}

/// The length of an array, if it is written as a number and is short enough to spell the elements out.
pub fn short_length(ty: &Type) -> Option<usize> {
    let Type::Array(array) = bare(ty) else { return None };
    quote::ToTokens::to_token_stream(&array.len).to_string().parse().ok().filter(|len| (1..=4).contains(len))
}

/// Whether the name is that of one of ndarray's arrays or nalgebra's matrices.
pub fn is_array_name(name: &str) -> bool {
    let is_size = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || "xXD".contains(c));
    let ndarray =
        ["ArrayViewMut", "ArrayView", "ArrayRef", "Array"].iter().find_map(|start| name.strip_prefix(start));
    let name = name.trim_start_matches("Row");
    let (is_generic, name) = name.strip_prefix(['D', 'S', 'O']).map_or((false, name), |name| (true, name));
    let nalgebra = name
        .strip_prefix("Matrix")
        .or(name.strip_prefix("Vector"))
        .map(|rest| rest.trim_start_matches("View").trim_start_matches("Mut"));
    ndarray.is_some_and(is_size)
        || nalgebra.is_some_and(|rest| is_size(rest) && (is_generic || !rest.is_empty()))
}

/// Whether the written type is ndarray's `ArrayRef`, which is unsized.
pub fn is_array_ref(ty: &Type) -> bool {
    matches!(bare(ty), Type::Path(path) if last_name(&path.path).starts_with("ArrayRef"))
}

fn has_type_arguments(path: &syn::Path) -> bool {
    let is_type = |argument: &syn::GenericArgument| matches!(argument, syn::GenericArgument::Type(_));
    path.segments.iter().any(|part| match &part.arguments {
        syn::PathArguments::AngleBracketed(list) => list.args.iter().any(is_type),
        _ => false,
    })
}

/// Whether the written type holds only integers, `bool`, `char` and strings.
pub fn is_floatless(ty: &Type) -> bool {
    const LEAVES: [&str; 5] = ["bool", "char", "str", "String", "Ordering"];
    const HOLDERS: [&str; 17] = [
        "Vec",
        "VecDeque",
        "Option",
        "Result",
        "Box",
        "Rc",
        "Arc",
        "Cell",
        "RefCell",
        "Mutex",
        "Cow",
        "HashMap",
        "HashSet",
        "BTreeMap",
        "BTreeSet",
        "Range",
        "RangeInclusive",
    ];
    struct Floatless(bool);
    impl Visit<'_> for Floatless {
        fn visit_expr(&mut self, _length: &syn::Expr) {}
        fn visit_type(&mut self, ty: &Type) {
            self.0 &= match ty {
                Type::Path(path) => {
                    let name = last_name(&path.path);
                    let is_primitive = |name: &str| INTEGERS.contains(&name) || name == "bool";
                    // Without arguments a `Cell`, a `Range` or an `Arc` is the user's own.
                    let is_holder = HOLDERS.contains(&&*name) || is_array_name(&name);
                    is_primitive(&name)
                        || LEAVES.contains(&&*name)
                        || name.strip_prefix("Atomic").is_some_and(|held| is_primitive(&held.to_lowercase()))
                        || is_holder && has_type_arguments(&path.path)
                        || name == "Result" && path.path.segments.iter().any(|part| part.ident == "fmt")
                }
                Type::ImplTrait(_) | Type::TraitObject(_) | Type::Infer(_) | Type::Macro(_) => false,
                _ => true,
            };
            visit::visit_type(self, ty);
        }
    }
    let mut verdict = Floatless(true);
    verdict.visit_type(ty);
    verdict.0
}

/// Whether the function only reads its arguments, and gives an `impl Iterator` or a boxed one whose items are
/// not written to be floats.
pub fn gives_constant_items(signature: &syn::Signature) -> bool {
    const ITERATORS: [&str; 3] = ["Iterator", "DoubleEndedIterator", "ExactSizeIterator"];
    let syn::ReturnType::Type(_, result) = &signature.output else { return false };
    let boxed = head(result).filter(|(name, _)| name == "Box").and_then(|(_, held)| held.first().copied());
    let (Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
    | Type::TraitObject(syn::TypeTraitObject { bounds, .. })) = bare(boxed.unwrap_or(result))
    else {
        return false;
    };
    let is_iterator = |bound: &syn::TypeParamBound| matches!(bound, syn::TypeParamBound::Trait(bound) if ITERATORS.contains(&&*last_name(&bound.path)));
    let writes = |input: &syn::FnArg| match input {
        syn::FnArg::Receiver(receiver) => {
            matches!(receiver.kind, syn::ReceiverKind::Reference(_, _, Some(_)))
        }
        syn::FnArg::Typed(typed) => mentions(&typed.ty, |word| word == "mut"),
    };
    bounds.iter().any(is_iterator)
        && !mentions(result, |name| name == "f32" || name == "f64")
        && super::boxed_item(result).is_none_or(is_floatless)
        && !signature.inputs.iter().any(writes)
}

/// The `T` of an `Option<&mut T>`, if it has a size.
pub fn optional_borrow(ty: &Type) -> Option<&Type> {
    let (_, payloads) = head(ty).filter(|(name, _)| name == "Option")?;
    let Type::Reference(to) = bare(payloads.first()?) else { return None };
    (to.mutability.is_some() && !matches!(bare(&to.elem), Type::Slice(_) | Type::TraitObject(_)))
        .then_some(&*to.elem)
}
