//! Types as generated code can write them, and what rustc is asked to confirm of them.

use super::Lowerer;
use super::inference::{Component, Reader};
use crate::ir::{
    Callee, Container, Conversion, Count, Detail, Field, Function, GenericArgument, Kind, Layout, OpKind,
    Small, SmallFamily, Storage, Syntax, Ty,
};
use crate::names::accessors;
use crate::resolve::Namespace;
use crate::syntax::{identifier, last_name, mentions};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::Type;

/// A struct that may hold itself is looked into no deeper.
const DEEPEST_FIELD: usize = 4;

impl ToTokens for Count {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Number(number) => Literal::usize_unsuffixed(*number).to_tokens(tokens),
            Self::Parameter(name) => identifier(name, Span::call_site()).to_tokens(tokens),
        }
    }
}

impl Reader<'_, '_> {
    /// `ty`, if all of it is known. A path has a turbofish, so that it can stand in an expression too.
    pub fn spell(&self, ty: Ty) -> Option<TokenStream> {
        let source = self.known.source;
        let runtime = source.runtime;
        if let Some(small) = self.types.small(ty) {
            let home: TokenStream = small.home.parse().ok()?;
            let element = self.spell(small.element)?;
            let [rows, columns] = [small.rows, small.columns].map(Count::Number);
            return Some(match small.family {
                SmallFamily::Matrix => quote!(#home::SMatrix::<#element, #rows, #columns>),
                SmallFamily::Point => quote!(#home::Point::<#element, #rows>),
                SmallFamily::Complex => quote!(#home::Complex::<#element>),
                SmallFamily::Quaternion => quote!(#home::Quaternion::<#element>),
                SmallFamily::Versor => quote!(#home::UnitQuaternion::<#element>),
                SmallFamily::Direction => quote!(#home::Unit::<#home::SVector<#element, #rows>>),
                SmallFamily::Rotation => quote!(#home::Rotation::<#element, #rows>),
                SmallFamily::UnitComplex => quote!(#home::UnitComplex::<#element>),
                SmallFamily::Translation => quote!(#home::Translation::<#element, #rows>),
                SmallFamily::Isometry(rotor) => {
                    let kind = if rotor == pullback_geometry::Rotor::Matrix { "Matrix" } else { "" };
                    let name = quote::format_ident!("Isometry{kind}{}", small.rows);
                    quote!(#home::#name::<#element>)
                }
                _ => small.path(self.types)?.into_token_stream(),
            });
        }
        Some(match self.types.kind(ty) {
            _ if let Some(name) = self.types.scalar_name(ty) => {
                identifier(name.text(), Span::call_site()).into_token_stream()
            }
            _ if let Some(parameter) = self.known.parameter(self.types, ty) => parameter.to_token_stream(),
            Kind::Sequence(container, item) => {
                let item = self.spell(*item)?;
                match (container, self.types.detail(ty)) {
                    (Container::Slice, _) => quote!([#item]),
                    (Container::Vec, _) => quote!(#runtime::std::vec::Vec::<#item>),
                    (Container::Array, Some(Detail::Length(length))) => quote!([#item; #length]),
                    _ => return None,
                }
            }
            Kind::Tuple(parts) => {
                let parts = parts.iter().map(|&part| self.spell(part)).collect::<Option<Vec<_>>>()?;
                quote!((#(#parts,)*))
            }
            Kind::Option(payload) => {
                self.spell(*payload).map(|payload| quote!(::core::option::Option::<#payload>))?
            }
            Kind::Ref(target) => self.spell(*target).map(|target| quote!(&#target))?,
            kind => {
                let path = source.sight?.nameable(source.own_type(kind)?, Namespace::Types)?;
                let arguments = self.types.generic_arguments(ty)?.iter().map(|it| self.spell_argument(it));
                let arguments = arguments.collect::<Option<Vec<_>>>()?;
                if arguments.is_empty() { quote!(#path) } else { quote!(#path::<#(#arguments),*>) }
            }
        })
    }

    pub fn spell_argument(&self, argument: &GenericArgument) -> Option<TokenStream> {
        match argument {
            GenericArgument::Lifetime => Some(quote!('_)),
            GenericArgument::Type(ty) => self.spell(*ty),
            GenericArgument::Count(count) => count.as_ref().map(ToTokens::to_token_stream),
        }
    }

    pub fn spelled_type(&self, ty: Ty) -> Option<Type> {
        syn::parse2(self.spell(ty)?).ok()
    }

    /// Has rustc confirm the type of a field.
    pub(super) fn claim_field(&mut self, whole: Ty, member: &syn::Member, field: Ty) {
        let source = self.known.source;
        let runtime = source.runtime;
        let own = source.sight.zip(source.own_type(self.types.kind(whole)));
        if self.types.generic_arguments(whole).is_some()
            && let Some((whole, field)) = self.spell(whole).zip(self.spell(field))
        {
            let whole = quote!(#runtime::key::<#whole>().any());
            let reader = accessors::reader(member);
            let is_private =
                own.and_then(|(sight, ty)| sight.record(ty)).is_some_and(|it| it.private.contains(member));
            if is_private && !source.options.inlines {
                return;
            }
            let borrow = if is_private { quote!(#whole.#reader()) } else { quote!(&#whole.#member) };
            self.known.claim(quote!(#runtime::key_of(#borrow).is(#runtime::key::<#field>());));
        }
    }

    /// The declared type of a field of the variant at `path`, if `whole` is its enum. rustc confirms that.
    pub fn variant_field(&mut self, whole: Ty, path: &syn::Path, member: &syn::Member) -> Option<Ty> {
        let source = self.known.source;
        let (variant, _) = source.item(path, Namespace::Values).filter(|_| source.options.inlines)?;
        let (owner, declared) = source.sight?.variant_field(variant, member)?;
        let spelled = self.spell(whole).filter(|_| source.own_type(self.types.kind(whole)) == Some(owner))?;
        let ty = self.written(&declared);
        let field = self.spell(ty)?;
        let name = &path.segments.last()?.ident;
        let runtime = source.runtime;
        self.known.claim(quote! {
            if let #spelled::#name { #member: __field, .. } = &#runtime::key::<#spelled>().any() {
                #runtime::key_of(__field).is(#runtime::key::<#field>());
            }
        });
        Some(ty)
    }

    /// Gives `ty`, and the types that it holds in place, their layouts.
    pub fn lay_out(&mut self, ty: Ty) {
        if self.types.layout(ty).is_some() {
            return;
        }
        let layout = match (self.types.small(ty), self.types.kind(ty).clone()) {
            (Some(small), _) => self.layout_of_small(ty, small),
            (_, Kind::Sequence(Container::Array, item)) => return self.lay_out(item),
            (_, Kind::Tuple(parts)) => return parts.into_iter().for_each(|part| self.lay_out(part)),
            (_, Kind::Named(_)) => self.layout_of_record(ty),
            _ => None,
        };
        if let Some(layout) = layout {
            layout.fields.iter().for_each(|field| self.lay_out(field.ty));
            self.types.set_layout(ty, layout);
        }
    }

    /// A matrix needs none, since it is indexed as an array is.
    fn layout_of_small(&mut self, ty: Ty, small: Small) -> Option<Layout> {
        if !self.types.is_float(small.element) {
            return None;
        }
        let Some(path) = small.path(self.types) else {
            self.types.presume(ty, Kind::Sequence(Container::Any, small.element));
            return None;
        };
        let members = small.members();
        let field = |member: syn::Member| Field {
            ty: self.component(ty, Component::Field(member.clone())),
            member,
            annotation: None,
            is_private: false,
        };
        let fields = members.into_iter().map(field).collect();
        Some(Layout {
            path: Rc::new(path),
            syntax: Syntax::Braces,
            fields,
            is_copy: true,
            has_derived_clone: true,
        })
    }

    fn layout_of_record(&mut self, ty: Ty) -> Option<Layout> {
        let source = self.known.source;
        let sight = source.sight?;
        let item = source.own_type(self.types.kind(ty))?;
        let record = sight.record(item)?;
        let whole = self.spell(ty)?;
        let mut fields = Vec::new();
        for member in &record.members {
            let field = self.component(ty, Component::Field(member.clone()));
            let is_plainly_foreign = |declared: &Type| {
                self.types.generic_arguments(ty).is_some_and(<[_]>::is_empty)
                    && !mentions(declared, |name| name == "_" || name == "crate")
            };
            let annotation = self
                .spelled_type(field)
                .or_else(|| sight.field_type(item, member).filter(is_plainly_foreign))?;
            let annotation = (!self.types.is_scalar(field)).then(|| Rc::new(annotation));
            fields.push(Field {
                member: member.clone(),
                ty: field,
                annotation,
                is_private: record.private.contains(member),
            });
        }
        let path = sight.nameable(item, Namespace::Types)?;
        let runtime = source.runtime;
        let members = &record.members;
        let constructor = accessors::constructor();
        let anything = members.iter().map(|_| quote!(#runtime::key().any()));
        self.known.claim(match record.private.is_empty() {
            true => quote!(let #path { #(#members: _),* } = #runtime::key::<#whole>().any();),
            false => quote!(#whole::#constructor(#(#anything),*);),
        });
        Some(Layout {
            path: Rc::new(path),
            syntax: Syntax::Braces,
            fields,
            is_copy: record.is_copy,
            has_derived_clone: record.has_derived_clone,
        })
    }

    /// Whether nothing but memory is given back when a `ty` is dropped.
    pub fn drops_silently(&mut self, ty: Ty) -> bool {
        self.drops_silently_within(ty, DEEPEST_FIELD)
    }

    fn drops_silently_within(&mut self, ty: Ty, depth: usize) -> bool {
        let source = self.known.source;
        let parts = match self.types.kind(ty).clone() {
            _ if self.types.is_scalar(ty) || self.types.small(ty).is_some() => return true,
            _ if self.known.array_element(self.types, ty).is_some() => return true,
            Kind::Ref(_) => return true,
            Kind::Sequence(_, inner) | Kind::Option(inner) => vec![inner],
            Kind::Tuple(parts) => parts,
            kind => {
                let own =
                    source.sight.zip(source.own_type(&kind)).filter(|_| self.types.detail(ty).is_some());
                let Some((sight, item)) = own.filter(|(sight, item)| !sight.has_destructor(*item)) else {
                    return false;
                };
                match sight.record(item) {
                    Some(record) if !record.is_copy => record
                        .members
                        .into_iter()
                        .map(|it| self.component(ty, Component::Field(it)))
                        .collect(),
                    Some(_) => return true,
                    None => return !source.is_struct(&kind),
                }
            }
        };
        depth > 0 && parts.into_iter().all(|part| self.drops_silently_within(part, depth - 1))
    }
}

impl Lowerer<'_> {
    /// Finds what the types of all the values and places are made of.
    pub(super) fn lay_out_types(&mut self) {
        let body = self.b.close();
        let mut types = Vec::new();
        body.walk(&mut |op| {
            types.extend(op.results.iter().map(|&result| self.ty(result)));
            types.extend(op.places.iter().map(|place| place.ty));
            // A private field is known by the layouts on the way to it.
            for place in op.places.iter().filter(|_| !self.b.function.private_names.is_empty()) {
                types.extend(self.b.function.wholes(place.root, &place.path).flatten());
            }
        });
        self.b.reopen(body);
        types.iter_mut().for_each(|ty| *ty = self.b.function.types.class(*ty));
        types.sort();
        types.dedup();
        types.iter().for_each(|&ty| self.infer().lay_out(ty));
        // Private fields are looked for only where a function that uses them has been inlined.
        let Function { types: known, private_names, .. } = &mut self.b.function;
        known.retain_layouts(|it| {
            it.fields.iter().all(|it| !it.is_private) || private_names.contains(&last_name(&it.path))
        });
        for ty in types {
            // The uses from which rustc would infer it may be split.
            if !self.is_scalar(ty) && self.b.function.types.is_plain_data(ty) {
                let spelled =
                    self.infer().spelled_type(ty).map(|it| (self.b.function.types.class(ty), Rc::new(it)));
                self.b.function.spellings.extend(spelled);
            }
        }
        let function = &mut self.b.function;
        for data in function.vars.values_mut().filter(|it| matches!(it.storage, Storage::Local)) {
            let spelled = function.spellings.get(&function.types.class(data.ty));
            data.annotation = spelled.cloned().or(data.annotation.take());
        }
        self.state_targets();
    }

    /// Gives each conversion the type that its uses have decided.
    fn state_targets(&mut self) {
        let mut body = self.b.close();
        let function = &self.b.function;
        body.walk_mut(&mut |op| {
            let (OpKind::Call(call), Some(&result)) = (&mut op.kind, op.results.first()) else { return };
            let Callee::Conversion(way, None) = call.callee else { return };
            let made = match (way, function.types.kind(function.ty(result))) {
                (Conversion::From, _) => function.ty(result),
                (Conversion::TryFrom, &Kind::Result(made, _)) => made,
                _ => return,
            };
            let target = function.spellings.get(&function.types.class(made)).cloned();
            Rc::make_mut(call).callee = Callee::Conversion(way, target);
        });
        self.b.reopen(body);
    }
}
