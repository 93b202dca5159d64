//! The bounds by which a signature asks for any iterator, or for anything that lends a slice.

use super::{bare, head, is_among, last_name, type_arguments};
use syn::{GenericArgument, PathArguments, Type, TypeParamBound};

const ITERATORS: &str = "Iterator DoubleEndedIterator ExactSizeIterator FusedIterator";
const LENDERS: &str = "AsRef Borrow";
const UNIQUE_LENDERS: &str = "AsMut BorrowMut";

/// What the bounds of a type let code do with it.
#[derive(Clone, Copy)]
pub enum Abstraction<'a> {
    /// With its item, if that is stated.
    Iterator(Option<&'a Type>),
    Iterable(Option<&'a Type>),
    Lender {
        slice: &'a Type,
        is_unique: bool,
    },
}

impl<'a> Abstraction<'a> {
    /// That of an `impl Trait`, or of a trait object that may be boxed.
    pub fn of(ty: &'a Type) -> Option<Self> {
        match (bare(ty), head(ty)) {
            (Type::ImplTrait(syn::TypeImplTrait { bounds, .. }), _)
            | (Type::TraitObject(syn::TypeTraitObject { bounds, .. }), _) => Self::of_bounds(bounds),
            (_, Some((name, held))) if name == "Box" => {
                held.into_iter().find(|it| matches!(bare(it), Type::TraitObject(_))).and_then(Self::of)
            }
            _ => None,
        }
    }

    pub fn of_bounds(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> Option<Self> {
        let paths: Vec<_> = bounds.into_iter().filter_map(path_of).collect();
        let named = |names| paths.iter().copied().filter(move |path| is_among(names, &last_name(path)));
        if named(ITERATORS).next().is_some() {
            return Some(Self::Iterator(named(ITERATORS).find_map(stated_item)));
        }
        if let Some(path) = named("IntoIterator").next() {
            return Some(Self::Iterable(stated_item(path)));
        }
        let unique = named(UNIQUE_LENDERS).find_map(lent_slice);
        let slice = unique.or_else(|| named(LENDERS).find_map(lent_slice))?;
        Some(Self::Lender { slice, is_unique: unique.is_some() })
    }

    /// Whether `bound` is one of those that make an abstraction.
    pub fn is_made_by(bound: &TypeParamBound) -> bool {
        Abstraction::of_bounds([bound]).is_some()
    }

    pub fn item(self) -> Option<&'a Type> {
        match self {
            Self::Iterator(item) | Self::Iterable(item) => item,
            Self::Lender { .. } => None,
        }
    }
}

/// The item of a `Box<dyn Iterator>` that has no other trait, which a derivative can make at run time.
pub fn boxed_item(ty: &Type) -> Option<&Type> {
    let (_, held) = head(ty).filter(|(name, _)| name == "Box")?;
    only_item(held.first()?)
}

/// The same for a `&mut dyn Iterator` or a `&mut impl Iterator`, unless its items lend in turn.
pub fn lent_item(ty: &Type) -> Option<&Type> {
    let Type::Reference(to) = bare(ty) else { return None };
    only_item(&to.elem).filter(|item| to.mutability.is_some() && !super::mentions(item, |word| word == "mut"))
}

fn only_item(iterator: &Type) -> Option<&Type> {
    let (Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
    | Type::TraitObject(syn::TypeTraitObject { bounds, .. })) = bare(iterator)
    else {
        return None;
    };
    let mut traits = bounds.iter().filter_map(path_of);
    traits
        .next()
        .filter(|path| last_name(path) == "Iterator" && traits.next().is_none())
        .and_then(stated_item)
}

fn path_of(bound: &TypeParamBound) -> Option<&syn::Path> {
    if let TypeParamBound::Trait(bound) = bound { Some(&bound.path) } else { None }
}

fn stated_item(path: &syn::Path) -> Option<&Type> {
    let PathArguments::AngleBracketed(list) = &path.segments.last()?.arguments else { return None };
    list.args.iter().find_map(|argument| match argument {
        GenericArgument::AssocType(stated) if stated.ident == "Item" => Some(&stated.ty),
        _ => None,
    })
}

fn lent_slice(path: &syn::Path) -> Option<&Type> {
    let PathArguments::AngleBracketed(list) = &path.segments.last()?.arguments else { return None };
    type_arguments(list).next().filter(|ty| matches!(bare(ty), Type::Slice(_)))
}
