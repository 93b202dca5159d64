//! Reads the type under the derive. A struct is taken as an enum of one variant.

use super::guard::{Guard, guarded};
use super::types::{TangentGenerics, TangentTypes};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Member, Result, Type, parse_quote};

pub struct Input<'a> {
    pub item: &'a DeriveInput,
    pub tangent: Ident,
    pub shadow: Ident,
    pub generics: TangentGenerics,
    pub variants: Vec<Variant<'a>>,
    pub runtime: syn::Path,
}

pub struct Variant<'a> {
    /// `None` for a struct.
    pub name: Option<&'a Ident>,
    pub written: &'a syn::Fields,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub written: &'a syn::Field,
    pub member: Member,
    pub is_skipped: bool,
    pub guard: Option<Guard>,
    /// Its type in the tangent.
    pub tangent: Type,
}

impl<'a> Input<'a> {
    pub fn read(item: &'a DeriveInput) -> Result<Self> {
        let written = written_variants(item)?;
        let runtime = runtime_path(&item.attrs)?;
        let mut types = TangentTypes::new(item, &runtime);
        let mut variants = Vec::new();
        let mut positions = 0..;
        for (name, written) in written {
            let mut fields = Vec::new();
            for (field, member) in written.iter().zip(written.members()) {
                let is_skipped = is_skipped(&field.attrs)?;
                let guard = positions.next().and_then(|position| Guard::new(item, position, &field.ty));
                let tangent = match is_skipped {
                    true => parse_quote!(#runtime::Zero),
                    false => types.of(&guarded(guard.as_ref(), &field.ty)),
                };
                fields.push(Field { written: field, member, is_skipped, guard, tangent });
            }
            variants.push(Variant { name, written, fields });
        }
        let tangent = format_ident!("{}Tangent", item.ident, span = item.ident.span());
        let shadow = format_ident!("__{}Shadow", item.ident, span = Span::call_site());
        Ok(Self { item, tangent, shadow, generics: types.into_generics(), variants, runtime })
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.item.data, Data::Enum(_))
    }

    pub fn differentiated_fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields).filter(|field| !field.is_skipped)
    }

    /// The tangent type, as its own impls name it.
    pub fn tangent_type(&self) -> TokenStream {
        let tangent = &self.tangent;
        let (_, arguments, _) = self.generics.declared.split_for_impl();
        quote!(#tangent #arguments)
    }
}

impl Variant<'_> {
    /// This variant of `owner`, as an expression or a pattern. Braces suit any kind of fields.
    pub fn of(&self, owner: &Ident, value: impl Fn(&Field) -> TokenStream) -> TokenStream {
        let name = self.name.iter();
        let members = self.fields.iter().map(|field| &field.member);
        let values = self.fields.iter().map(value);
        quote!(#owner #(::#name)* { #(#members: #values),* })
    }

    /// A pattern that gives each field the name [`Field::binding`].
    pub fn bound(&self, owner: &Ident, prefix: &str) -> TokenStream {
        self.of(owner, |field| {
            let binding = field.binding(prefix);
            quote!(#binding)
        })
    }
}

impl Field<'_> {
    pub fn label(&self) -> String {
        pullback_ir::syntax::label_of(&self.member)
    }

    /// The underscores keep it from being read as one of the user's constants.
    pub fn binding(&self, prefix: &str) -> Ident {
        format_ident!("__{prefix}_{}", self.label(), span = self.span())
    }

    /// Where errors about it point.
    pub fn span(&self) -> Span {
        Span::call_site().located_at(self.written.ty.span())
    }
}

fn written_variants(item: &DeriveInput) -> Result<Vec<(Option<&Ident>, &syn::Fields)>> {
    match &item.data {
        Data::Struct(data) => Ok(vec![(None, &data.fields)]),
        Data::Union(data) => {
            let advice = "a union cannot be `Differentiable`, since its live field is unknown; use an enum";
            Err(Error::new(data.union_token.span, advice))
        }
        Data::Enum(data) if data.variants.is_empty() => {
            let advice = "an enum with no variants has no zero tangent; use `std::convert::Infallible`";
            Err(Error::new(item.ident.span(), advice))
        }
        Data::Enum(data) => {
            if let Some(misplaced) = data.variants.iter().flat_map(|variant| ours(&variant.attrs)).next() {
                let advice = "a variant takes no `#[autodiff]` option; put `#[autodiff(skip)]` on its fields";
                return Err(Error::new_spanned(misplaced, advice));
            }
            Ok(data.variants.iter().map(|variant| (Some(&variant.ident), &variant.fields)).collect())
        }
    }
}

fn ours(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("autodiff"))
}

fn runtime_path(attributes: &[Attribute]) -> Result<syn::Path> {
    let mut root: syn::Path = parse_quote!(::pullback);
    for attribute in ours(attributes) {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("crate") {
                return Err(option.error("the only `#[autodiff]` option of a type is `crate = path`"));
            }
            root = option.value()?.call(syn::Path::parse_mod_style)?;
            Ok(())
        })?;
    }
    Ok(parse_quote!(#root::__runtime))
}

fn is_skipped(attributes: &[Attribute]) -> Result<bool> {
    let mut is_skipped = false;
    for attribute in ours(attributes) {
        attribute.parse_nested_meta(|option| {
            is_skipped = option.path.is_ident("skip");
            if is_skipped {
                Ok(())
            } else {
                Err(option.error("the only `#[autodiff]` option of a field is `skip`"))
            }
        })?;
    }
    Ok(is_skipped)
}
