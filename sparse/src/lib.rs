//! The sparse tensor compiler behind `pullback`. Nothing here is a stable interface.
//!
//! `docs/architecture.md` follows a loop nest through the passes.

/// `quote!`, for code whose variables cannot clash with the user's.
macro_rules! code {
    ($($tokens:tt)*) => { ::quote::quote_spanned!(::proc_macro2::Span::mixed_site()=> $($tokens)*) };
}

mod absent;
mod combinatorics;
mod dependence;
mod emit;
mod fields;
mod format;
mod function;
mod identity;
mod ir;
mod lattice;
mod normalize;
mod read;
mod reuse;
mod schedule;
mod spelling;
mod stored;
mod subscripts;
mod support;

pub use emit::{Primitive, Rule};
pub use function::{Sparsified, sparsify};

use proc_macro2::{Ident, Span, TokenStream};
use syn::parse::Parser;
use syn::{Attribute, Meta};

/// The options of `#[sparse_kernel(..)]`.
#[derive(Clone, Default)]
pub struct Options {
    pub is_parallel: bool,
    /// A reduction may visit every coordinate without a warning.
    pub may_visit_all: bool,
    pub krate: Option<syn::Path>,
}

impl Options {
    pub fn read(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let read_one = |option: syn::meta::ParseNestedMeta| {
            if option.path.is_ident("parallel") {
                options.is_parallel = true;
            } else if option.path.is_ident("every_coordinate") {
                options.may_visit_all = true;
            } else if option.path.is_ident("crate") {
                options.krate = Some(option.value()?.call(syn::Path::parse_mod_style)?);
            } else {
                return Err(option.error(
                    "`#[sparse_kernel]` has no such option; choose from `parallel`, `every_coordinate` and `crate = ..`",
                ));
            }
            Ok(())
        };
        syn::meta::parser(read_one).parse2(tokens)?;
        Ok(options)
    }

    /// Takes a `#[sparse_kernel]` off, and gives its path and its options.
    pub fn take_from(attrs: &mut Vec<Attribute>) -> Option<(syn::Path, syn::Result<Self>)> {
        let attr = attrs.remove(attrs.iter().position(is_attribute)?);
        let options = if let Meta::List(list) = &attr.meta {
            Self::read(list.tokens.clone())
        } else {
            Ok(Self::default())
        };
        Some((attr.path().clone(), options))
    }
}

pub fn is_attribute(attr: &Attribute) -> bool {
    pullback_ir::syntax::last_name(attr.path()) == "sparse_kernel"
}

/// The derivatives that are wanted.
#[derive(Clone, Copy)]
pub struct Modes {
    pub forward: bool,
    pub reverse: bool,
    pub hessian: bool,
}

/// What the crate's source says of the types that a function names.
pub trait Types {
    /// What `ty` stands for, if it is an alias.
    fn unaliased(&self, ty: &syn::Type) -> Option<syn::Type>;

    /// The type of a field of `owner`, which may be a reference or `Self`.
    fn field(&self, owner: &syn::Type, member: &syn::Member) -> Option<syn::Type>;
}

/// What the code of a function's nests depends on, beside the nests.
#[derive(Clone)]
pub struct Context {
    /// The start of the names of its items.
    pub prefix: Ident,
    pub krate: syn::Path,
    pub modes: Option<Modes>,
    pub is_parallel: bool,
    pub may_visit_all: bool,
    pub types: Option<std::rc::Rc<dyn Types>>,
    /// The types and constants that its items are generic over.
    pub generics: syn::Generics,
    /// The attribute that silences lints.
    pub allow: TokenStream,
}

impl Context {
    fn runtime(&self) -> TokenStream {
        let krate = &self.krate;
        code!(#krate::__runtime)
    }

    fn kernels(&self) -> TokenStream {
        let krate = &self.krate;
        code!(#krate::__runtime::sparse)
    }

    /// `value`, which differentiated code may read only as a constant.
    fn constant(&self, value: TokenStream) -> TokenStream {
        let krate = &self.krate;
        if self.modes.is_some() { code!(#krate::stop_gradient(#value)) } else { value }
    }

    fn turbofish(&self) -> TokenStream {
        let (_, arguments, _) = self.generics.split_for_impl();
        let turbofish = arguments.as_turbofish();
        code!(#turbofish)
    }
}

/// A variable of generated code.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
