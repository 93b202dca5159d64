//! Reads the written types of objects, maps and heaps, and writes those that a coercion needs.

use crate::ir::{Container, Count, Detail, Dynamic, Kind, Object, Ty};
use crate::lower::inference::Reader;
use crate::resolve::{Namespace, is_followed};
use crate::syntax::visitors::visit_mut::VisitMut;
use crate::syntax::{ClosureType, POINTERS, bare, boxed_item, head, is_among};
use quote::quote;
use std::rc::Rc;
use syn::{Type, parse_quote};

/// `ty` as it can be written in any function: without the names of lifetimes that it does not declare itself.
pub(super) fn without_lifetimes(ty: &Type) -> Type {
    struct Elide;
    impl VisitMut for Elide {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            if lifetime.ident != "static" {
                *lifetime = syn::Lifetime::new("'_", lifetime.span());
            }
        }
    }
    let mut ty = ty.clone();
    if !crate::syntax::mentions(&ty, |word| word == "for") {
        Elide.visit_type_mut(&mut ty);
    }
    ty
}

impl Reader<'_, '_> {
    /// `None` unless it is written as an object, a map or a heap.
    pub fn dynamic(&mut self, written: &Type) -> Option<Ty> {
        let dynamic = match (bare(written), head(written)) {
            _ if let Some(item) = boxed_item(written) => Dynamic::Iterator(self.written(item)),
            (Type::FnPtr(_), _) => {
                self.object(without_lifetimes(bare(written)), None, ClosureType::of(written, &[]))?
            }
            (Type::TraitObject(object), _) if object.bounds.iter().any(is_followed) => {
                self.object(without_lifetimes(&parse_quote!((#object))), None, ClosureType::of(written, &[]))?
            }
            (Type::Path(path), Some((name, arguments))) => match (&*name, &arguments[..]) {
                (_, []) => return None,
                _ if self.known.source.item(&path.path, Namespace::Types).is_some() => return None,
                (_, [held]) if is_among(POINTERS, &name) => {
                    let pointee = Some(self.written(held));
                    if matches!(self.types.kind(pointee?), Kind::Named(_)) {
                        return Some(self.types.add_dynamic(Dynamic::Pointer));
                    }
                    let inner = self
                        .types
                        .object(pointee?)
                        .filter(|it| matches!(bare(&it.spelled), Type::TraitObject(_)));
                    let closure = inner?.closure.clone();
                    self.object(without_lifetimes(written), pointee, closure)?
                }
                ("HashMap" | "BTreeMap", [key, value, ..]) => {
                    Dynamic::Map { key: self.written(key), value: self.written(value) }
                }
                ("BinaryHeap", [item]) => {
                    let item = self.written(item);
                    return Some(self.heap(item));
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(self.types.add_dynamic(dynamic))
    }

    fn object(&self, spelled: Type, pointee: Option<Ty>, closure: Option<ClosureType>) -> Option<Dynamic> {
        let sight = self.known.source.sight;
        let only_watches = match (pointee, bare(&spelled), sight) {
            (Some(pointee), ..) => self.types.object(pointee)?.only_watches,
            (None, Type::TraitObject(object), Some(sight)) => object
                .bounds
                .iter()
                .filter_map(|bound| sight.own_trait(bound))
                .any(|it| sight.only_watches(it)),
            _ => false,
        };
        Some(Dynamic::Object(Rc::new(Object { spelled, pointee, closure, only_watches })))
    }

    pub fn heap(&mut self, item: Ty) -> Ty {
        let ty = self.types.add(Kind::Sequence(Container::Any, item));
        self.types.set_dynamic(ty, Dynamic::Heap);
        ty
    }

    /// A map or a heap of which nothing else is known, if `owner` is the name of such a type.
    pub fn collection_named(&mut self, owner: &syn::PathSegment) -> Option<Ty> {
        let written = match (&*owner.ident.to_string(), &owner.arguments) {
            ("HashMap" | "BTreeMap", syn::PathArguments::None) => parse_quote!(#owner<_, _>),
            ("BinaryHeap", syn::PathArguments::None) => parse_quote!(#owner<_>),
            ("HashMap" | "BTreeMap" | "BinaryHeap", _) => parse_quote!(#owner),
            _ => return None,
        };
        self.dynamic(&written)
    }

    /// The type to coerce to, if `ty` holds objects. All that is no object is left for rustc to infer.
    pub fn coercion_to(&self, ty: Ty) -> Option<Type> {
        let runtime = self.known.source.runtime;
        let part = |ty: Ty| self.coercion_to(ty).unwrap_or(parse_quote!(_));
        Some(match self.types.kind(ty).clone() {
            _ if !self.types.holds_objects(ty) => return None,
            Kind::Sequence(container, item) => {
                let item = part(item);
                let length = match self.types.detail(ty) {
                    Some(Detail::Length(length @ Count::Number(_))) => quote!(#length),
                    _ => quote!(_),
                };
                match container {
                    Container::Slice => parse_quote!([#item]),
                    Container::Array => parse_quote!([#item; #length]),
                    Container::Vec => parse_quote!(#runtime::std::vec::Vec<#item>),
                    Container::Any => return None,
                }
            }
            Kind::Tuple(parts) => {
                let parts = parts.into_iter().map(part);
                parse_quote!((#(#parts,)*))
            }
            Kind::Option(payload) => {
                self.coercion_to(payload).map(|it| parse_quote!(::core::option::Option<#it>))?
            }
            Kind::Result(value, _) => {
                self.coercion_to(value).map(|it| parse_quote!(::core::result::Result<#it, _>))?
            }
            Kind::Ref(target) => self.coercion_to(target).map(|target| parse_quote!(&#target))?,
            _ => self.types.object(ty)?.spelled.clone(),
        })
    }
}
