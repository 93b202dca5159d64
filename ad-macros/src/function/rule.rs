//! The zero-sized rule through which differentiated code calls a function, and the probes for it.

use super::bodies::{Interface, Variables, mode_of, name_of};
use super::generics::Split;
use super::judging::{Judging, reason};
use super::types::{as_written, directions};
use super::{Function, Home, Owner, allow_lints, hidden, is_lent_self, is_output};
use crate::options::{Mode, Options};
use crate::rewrite::{parameter_names, substitute};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::resolve::Reach;
use pullback_ir::syntax::{Parameter, last_name};
use pullback_ir::{Derivative, blame_of};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Visibility};

/// Those of a rule's `sweep`, which has the most.
pub(super) const SWEEP_PARAMETERS: usize = 8;

/// How a call is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Method,
    Path,
}

impl Call {
    fn all(sig: &syn::Signature) -> impl Iterator<Item = Self> {
        sig.receiver().map(|_| Self::Method).into_iter().chain([Self::Path])
    }

    /// A probe's name and inputs.
    fn probe(self, home: Home, sig: &syn::Signature, mode: Mode) -> (Ident, TokenStream) {
        let suffix = if self == Self::Path && home != Home::Free { "_by_path" } else { "" };
        let inputs = if self == Self::Method { quote!(&self) } else { TokenStream::new() };
        (hidden(home, &sig.ident, &format!("{}{suffix}", mode.name())), inputs)
    }
}

/// Stands in for a function that was refused. It reports the error from inside a type, and
/// rustc says nothing more about code that meets that type.
pub struct Poison {
    /// `None` if the error waits for a call that would lose a derivative.
    pub ty: Option<Ident>,
    pub declaration: TokenStream,
    pub probes: Vec<TokenStream>,
}

impl Poison {
    pub fn new(
        owner: &Owner,
        vis: &Visibility,
        sig: &syn::Signature,
        options: &Options,
        error: Error,
    ) -> Self {
        let allow = allow_lints();
        let bounds = (owner.home == Home::Trait).then(|| quote!(where Self: ::core::marker::Sized));
        // A call without a turbofish would leave generic parameters open.
        let mut generics = Split::default();
        if options.sight_of(&sig.ident).is_some_and(|sight| sight.needs_turbofish()) {
            generics.add(&sig.generics);
        }
        let declared = generics.declared;
        let probes = |result: TokenStream, value: TokenStream| {
            let probe = |(call, mode): (Call, Mode)| {
                let (name, inputs) = call.probe(owner.home, sig, mode);
                quote! {
                    #[doc(hidden)] #[inline(always)] #allow #vis fn #name<#(#declared),*>(#inputs) -> #result #bounds { #value }
                }
            };
            Call::all(sig).flat_map(|call| Mode::ALL.map(|mode| (call, mode))).map(probe).collect()
        };
        let judging = Judging::of(&sig.ident, options);
        if judging.reach < Reach::Asked && !judging.is_needed && options.error.is_none() {
            let runtime = options.runtime();
            let ty = reason_name(owner, sig);
            let declaration =
                reason(&ty, &syn::parse_quote!(pub), &judging.explain(&error), error.span(), &runtime);
            let probes = probes(quote!(#runtime::NoRule<#ty>), quote!(::core::default::Default::default()));
            return Self { ty: None, declaration, probes };
        }
        let ty = type_name(owner, sig, "Refused");
        let mut errors = judging.reported(error).into_iter().map(Error::into_compile_error);
        let first = errors.next();
        let probes = probes(quote!(#ty), quote!(loop {}));
        // In the place of a type, rather than a length, the error would be read as `()`.
        Self { declaration: quote!(#allow type #ty = [(); #first]; #(#errors)*), ty: Some(ty), probes }
    }
}

/// It shows in errors, and so is in words.
fn reason_name(owner: &Owner, sig: &syn::Signature) -> Ident {
    let of_trait = owner.declared_in.as_ref().map(|path| format!("{}_", last_name(path)));
    blame_of(&format_ident!("{}{}", of_trait.unwrap_or_default(), sig.ident))
}

/// The types of a trait's method stand beside the trait; the others are alone in a block.
fn type_name(owner: &Owner, sig: &syn::Signature, name: &str) -> Ident {
    match owner.declared_in.as_ref().and_then(|path| path.segments.last()) {
        Some(owner) => {
            format_ident!("__{}_{}_{name}", owner.ident.unraw().to_string(), sig.ident.unraw().to_string())
        }
        // It shows in errors.
        None => format_ident!("Autodiff{name}"),
    }
}

impl Function<'_> {
    /// Only a call by path can tell that it gives `self` away, so that needs a rule of its own.
    fn consumes_self(&self, call: Call) -> bool {
        call == Call::Path && self.parameters().first().is_some_and(|this| this.consumed_self.is_some())
    }

    fn rule_name(&self, call: Call) -> Ident {
        type_name(self.owner, &self.sig, if self.consumes_self(call) { "PathRule" } else { "Rule" })
    }

    /// The type of the rule of a free function or an inherent method, inside that function.
    pub(super) fn rule_type(&self) -> TokenStream {
        let name = self.rule_name(Call::Method);
        let arguments = parameter_names(&self.owner.generics).chain(parameter_names(&self.generics));
        quote!(#name<#(#arguments),*>)
    }

    pub(super) fn object_rule_name(&self) -> Ident {
        type_name(self.owner, &self.sig, "ObjectRule")
    }

    /// What the probe for a mode gives that the function does not have.
    pub(super) fn lack_of(&self, mode: Mode) -> TokenStream {
        let runtime = &self.runtime;
        let lacks = match mode {
            Mode::Reverse => quote!(LacksReverse),
            Mode::Forward => quote!(LacksForward),
            Mode::Hessian => quote!(LacksHessian),
        };
        quote!(#runtime::NoRule<#runtime::#lacks>)
    }

    pub fn probes(&self) -> Vec<TokenStream> {
        let runtime = &self.runtime;
        let vis = self.written.vis;
        let home = self.owner.home;
        let mut own = Split::default();
        own.add(&self.generics);
        let Split { declared, names, .. } = &own;
        let outer: Vec<_> = parameter_names(&self.owner.generics).collect();
        let this = (home == Home::Trait).then(|| quote!(Self,));
        let bounds = (home == Home::Trait).then(|| quote!(where Self: ::core::marker::Sized));
        let probe = |(call, mode): (Call, Mode)| {
            let (name, inputs) = call.probe(home, &self.sig, mode);
            let rule = self.rule_name(call);
            let (generics, result, value) = match self.offers(mode) {
                true => (
                    quote!(<#(#declared),*>),
                    quote!(#rule<#this #(#outer,)* #(#names),*>),
                    quote!(#runtime::Rule::RULE),
                ),
                false => {
                    (TokenStream::new(), self.lack_of(mode), quote!(::core::default::Default::default()))
                }
            };
            let allow = self.allow_lints();
            quote! {
                #[doc(hidden)]
                #[inline(always)]
                #allow
                #vis fn #name #generics(#inputs) -> #result #bounds { #value }
            }
        };
        Call::all(&self.sig).flat_map(|call| Mode::ALL.map(|mode| (call, mode))).map(probe).collect()
    }

    /// The items that declare its rules. Outside a trait, `Self` is `self_ty`.
    pub fn rules(&self, vis: &Visibility, self_ty: &dyn ToTokens) -> Vec<TokenStream> {
        let calls = [Call::Method, Call::Path].into_iter();
        let calls = calls.filter(|&call| call == Call::Method || self.consumes_self(call));
        let items = calls.flat_map(|call| self.rule(call, vis)).chain(self.ways_to_float_bodies());
        let self_ty = if self.owner.home == Home::Trait { quote!(__Self) } else { self_ty.to_token_stream() };
        let allow = self.allow_lints();
        items.map(|item| substitute(quote!(#allow #item), "Self", &self_ty)).collect()
    }

    /// In here `Self` is still the function's own.
    fn rule(&self, call: Call, vis: &Visibility) -> [TokenStream; 5] {
        let runtime = &self.runtime;
        let name = self.rule_name(call);
        let mut generics = Split::default();
        if let Some(owner) = &self.owner.declared_in {
            generics.add(&syn::parse_quote!(<__Self: #owner>));
        }
        generics.add(&self.owner.generics);
        generics.add(&self.generics);
        let Split { lifetimes, declared, names, types, bounds, .. } = &generics;

        let mut methods = Vec::new();
        for derivative in [Derivative::Sweep, Derivative::Tangent, Derivative::SecondSweep] {
            if self.offers(mode_of(derivative)) {
                methods.push(self.rule_method(derivative, call));
            }
        }
        if self.sig.receiver().is_some() && call == Call::Method {
            methods.push(self.receiver_method());
        }
        let methods = methods.into_iter().map(|Method { name, types, inputs, result, bound, block }| {
            let convention = crate::lints::convention(if name == "sweep" { SWEEP_PARAMETERS } else { 0 });
            crate::lints::with_named_types(quote! {
                #[inline(always)]
                #vis #convention fn #name<#(#lifetimes,)* #types>(self, #inputs) -> #result where #(#bounds,)* #bound {
                    #block
                }
            })
        });
        let given = (call == Call::Method && self.consumes_self(Call::Path)).then(|| {
            let by_path = self.rule_name(Call::Path);
            quote! {
                #[inline(always)]
                #vis fn given_receiver(self) -> #by_path<#(#names),*> { #runtime::Rule::RULE }
            }
        });
        let facts = match self.parameters().first() {
            _ if self.owner.home == Home::Free && self.options.name.is_none() => Some(quote! {
                #[inline(always)]
                fn companion() -> &'static ::core::primitive::str { ::core::any::type_name::<Self>() }
            }),
            Some(this) if this.pattern.is_none() && is_output(this) => Some(quote!(
                const WRITES_SELF: ::core::primitive::bool = true;
            )),
            _ => None,
        };
        let header = quote!(impl<#(#declared),*>);
        let rule = quote!(#name<#(#names),*>);
        let rank = self.rank_for_callers();
        [
            quote! {
                #[doc(hidden)] #vis struct #name<#(#declared),*>(#runtime::Key<(#(#runtime::Key<#types>,)*)>);
            },
            quote!(#header ::core::marker::Copy for #rule {}),
            quote! {
                #[automatically_derived]
                #header ::core::clone::Clone for #rule {
                    #[inline(always)] fn clone(&self) -> #rule { *self }
                }
            },
            quote! {
                #header #runtime::Rule for #rule { const RULE: #rule = #name(#runtime::key()); #rank #facts }
            },
            quote!(#header #rule { #(#methods)* #given }),
        ]
    }

    fn rule_method(&self, derivative: Derivative, call: Call) -> Method {
        let mode = mode_of(derivative);
        let Variables { args, mode: half, .. } = Variables::default();
        let mut tuples = self.tuples(mode);
        let mut borrow_self = None;
        let this = self.parameters().first().filter(|this| this.consumed_self.is_some());
        if this.is_some_and(|this| is_lent_self(this) == (call == Call::Path)) {
            tuples.arguments = self.types_in(mode).arguments_as(&self.signature, mode, |parameter| {
                let ty = if parameter.view.is_some() { parameter.ty() } else { as_written(parameter) };
                if call == Call::Method && parameter.pattern.is_none() { syn::parse_quote!(&#ty) } else { ty }
            });
            let runtime = &self.runtime;
            let it = super::local("it");
            let copy = quote!({
                use #runtime::prelude::*;
                #runtime::key_of(#it).__if_clone().check_for_autodiff::<#runtime::Cloning>();
                #runtime::key_of(#it).__copy(#it)
            });
            let this = match (call, derivative.is_split()) {
                (Call::Path, true) if self.parameters()[0].is_boxed => quote!(#args.0.as_deref()),
                (Call::Path, false) if self.parameters()[0].is_boxed => quote!(&*#args.0),
                (Call::Path, true) => quote!(#args.0.as_ref()),
                (Call::Path, false) => quote!(&#args.0),
                (Call::Method, true) => {
                    quote!(#args.0.filter(|_| #runtime::Sweep::records(#half)).map(|#it| #copy))
                }
                (Call::Method, false) => quote!({ let #it = #args.0; #copy }),
            };
            let rest = (1..self.parameters().len()).map(syn::Index::from);
            borrow_self = Some(quote!(let #args = (#this, #(#args.#rest),*);));
        }
        let Interface { inputs, passed, result, .. } = self.interface(derivative, &tuples);
        let name = format_ident!("{}", name_of(derivative));
        let body = self.body_path(derivative);
        Method {
            name,
            types: self.directions_in(mode),
            inputs,
            result,
            bound: None,
            block: quote!(#borrow_self #body(#passed)),
        }
    }

    pub(super) fn directions_in(&self, mode: Mode) -> Option<TokenStream> {
        let runtime = &self.runtime;
        let directions = directions();
        (mode != Mode::Hessian).then(|| quote!(#directions: #runtime::Directions))
    }

    /// Never runs, but lets the plain call beside the rule's pass the type checker. The key of the receiver
    /// brings the bounds that its type implies, such as `T: 'a`.
    pub(super) fn receiver_method(&self) -> Method {
        let runtime = &self.runtime;
        let this = &self.parameters()[0];
        let referent = &this.referent;
        let receiver = as_written(&Parameter { lifetime: Some(syn::parse_quote!('__this)), ..this.clone() });
        let gives_self_back = self.judging.sight.as_ref().is_some_and(|it| it.gives_own_self_back());
        Method {
            name: format_ident!("on"),
            types: Some(quote!('__this, __Inert, __Place, __Result)),
            inputs: quote! {
                _: #runtime::Key<__Inert>,
                _: #runtime::Key<#referent>,
                _: __Place,
                _: impl ::core::ops::FnOnce(#receiver) -> __Result,
            },
            result: if gives_self_back { self.signature.result.to_token_stream() } else { quote!(__Result) },
            bound: Some(quote!(#referent: '__this)),
            block: quote!(::core::unreachable!()),
        }
    }
}

/// A method of a rule, less the lifetimes and bounds that all of them share.
pub(super) struct Method {
    name: Ident,
    /// Its further generic parameters.
    types: Option<TokenStream>,
    inputs: TokenStream,
    result: TokenStream,
    bound: Option<TokenStream>,
    block: TokenStream,
}

impl Method {
    /// It stands alone, and shares nothing.
    pub(super) fn declared(self, vis: &Visibility) -> TokenStream {
        let Self { name, types, inputs, result, bound, block } = self;
        crate::lints::with_named_types(
            quote!(#vis fn #name<#types>(self, #inputs) -> #result where #bound { #block }),
        )
    }
}
