//! The types in which arguments, shadows and results cross the call protocol.

use super::is_consumed;
use crate::options::Mode;
use crate::rewrite::with_lasting_keys;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::syntax::{DIRECTIONS, Parameter, Role, Signature, bare, is_array_ref, single_name};
use quote::{ToTokens, quote};
use syn::{Path, Type};

/// Its type in the user's function.
pub fn as_written(parameter: &Parameter) -> Type {
    match &parameter.view {
        Some(view) => view.clone(),
        None if parameter.is_boxed => syn::parse_quote!(::std::boxed::Box<Self>),
        None if is_consumed(parameter) => parameter.referent.clone(),
        None => parameter.ty(),
    }
}

pub fn is_primitive_float(ty: &Type) -> bool {
    single_name(ty).is_some_and(|name| name == "f32" || name == "f64")
}

/// Whether it is written as `[f64]`, for which the tape has pooled buffers.
pub fn is_f64_slice(parameter: &Parameter) -> bool {
    parameter.slice_element().and_then(single_name).is_some_and(|name| name == "f64")
}

/// Whether it is a `dyn Trait`, whose shadow has no known type.
pub fn is_object(ty: &Type) -> bool {
    matches!(bare(ty), Type::TraitObject(_))
}

/// Whether the written type has one shape only.
pub fn has_fixed_shape(ty: &Type) -> bool {
    match bare(ty) {
        Type::Array(array) => has_fixed_shape(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().all(has_fixed_shape),
        other => is_primitive_float(other),
    }
}

/// The type parameter of a batched body.
pub fn directions() -> Ident {
    Ident::new(DIRECTIONS, Span::call_site())
}

/// Spells types with the runtime at this path, and shadows along these directions.
pub struct Types<'a> {
    pub runtime: &'a Path,
    pub along: TokenStream,
}

impl Types<'_> {
    /// Written out where that is plain to see, since it shows in documentation.
    pub fn tangent(&self, of: &Type) -> TokenStream {
        let runtime = self.runtime;
        let of = &with_lasting_keys(of);
        match bare(of) {
            Type::Slice(slice) => {
                let element = self.tangent(&slice.elem);
                quote!([#element])
            }
            _ if has_fixed_shape(of) => of.to_token_stream(),
            _ if is_array_ref(of) || is_object(of) => quote!(#runtime::Tangent<#of>),
            _ => quote!(#runtime::Tan<#of>),
        }
    }

    pub fn owned_tangent(&self, parameter: &Parameter) -> TokenStream {
        let runtime = self.runtime;
        match parameter.slice_element().map(|element| self.tangent(element)) {
            Some(element) => quote!(#runtime::std::vec::Vec<#element>),
            None => self.tangent(&parameter.referent),
        }
    }

    pub fn shadow(&self, of: &Type) -> TokenStream {
        let Self { runtime, along } = self;
        let of = &with_lasting_keys(of);
        match bare(of) {
            Type::TraitObject(_) => quote!((dyn #runtime::AnyShadow + 'static)),
            Type::Slice(syn::TypeSlice { elem, .. }) => {
                quote!([#runtime::Wide<#runtime::Tan<#elem>, #along>])
            }
            _ if is_array_ref(of) => quote!(#runtime::ShadowOf<#runtime::Tangent<#of>, #along>),
            _ => quote!(#runtime::ShadowOf<#of, #along>),
        }
    }

    pub fn seed(&self, of: &Signature, mode: Mode) -> TokenStream {
        let seed = self.shadow(&of.result);
        if mode == Mode::Hessian { quote!((#seed, #seed)) } else { seed }
    }

    /// `loans`, once for each shadow that an argument has in `mode`.
    pub fn all_loans(&self, loans: TokenStream, mode: Mode) -> TokenStream {
        let runtime = self.runtime;
        if mode == Mode::Hessian { quote!(#runtime::SecondLoans<#loans>) } else { loans }
    }

    /// The loan for `parameter`, which is taken to be a `referent`.
    pub fn loan(&self, parameter: &Parameter, referent: &Type, lifetime: TokenStream) -> TokenStream {
        let runtime = self.runtime;
        let shadow = self.shadow(referent);
        match parameter.role {
            Role::Input => quote!(#runtime::Lent<#lifetime, #shadow>),
            Role::Output => quote!(#runtime::Lent<#lifetime, #shadow, true>),
            Role::Constant if parameter.only_watches => quote!(#runtime::objects::Watching),
            Role::Constant | Role::Callback(_) => quote!(#runtime::Constant),
        }
    }

    pub fn loans(&self, of: &Signature) -> TokenStream {
        let loans =
            of.parameters.iter().map(|parameter| self.loan(parameter, &parameter.referent, quote!('_)));
        quote!((#(#loans,)*))
    }

    /// The arguments as a tuple, given the type of each that is not a closure.
    pub fn arguments_as(&self, of: &Signature, mode: Mode, ty: impl Fn(&Parameter) -> Type) -> TokenStream {
        let arguments = of.parameters.iter().map(|parameter| match &parameter.role {
            Role::Callback(inner) => {
                let callback = self.callback(inner, mode);
                quote!(&mut dyn #callback)
            }
            _ => ty(parameter).into_token_stream(),
        });
        match mode {
            Mode::Reverse | Mode::Hessian => quote!((#(::core::option::Option<#arguments>,)*)),
            Mode::Forward => quote!((#(#arguments,)*)),
        }
    }

    pub fn arguments(&self, of: &Signature, mode: Mode) -> TokenStream {
        self.arguments_as(of, mode, Parameter::ty)
    }

    pub fn result(&self, of: &Signature, mode: Mode) -> TokenStream {
        let runtime = self.runtime;
        let result = &of.result;
        let shadow = self.shadow(&of.result);
        match mode {
            Mode::Reverse => quote!(#runtime::Swept<#result>),
            Mode::Hessian => quote!(#runtime::Swept<(#result, #shadow)>),
            Mode::Forward => quote!(#runtime::Done<(#result, #shadow)>),
        }
    }

    /// The trait through which a closure with this signature is differentiated.
    pub fn callback(&self, of: &Signature, mode: Mode) -> TokenStream {
        let runtime = self.runtime;
        let seed = self.seed(of, mode);
        let arguments = self.arguments(of, mode);
        let loans = self.all_loans(self.loans(of), mode);
        let result = self.result(of, mode);
        match mode {
            Mode::Reverse | Mode::Hessian => {
                quote!(::core::ops::FnMut(bool, &mut #runtime::Tape, #arguments, #loans, #seed) -> #result)
            }
            Mode::Forward => quote!(::core::ops::FnMut(#arguments, #loans) -> #result),
        }
    }
}
