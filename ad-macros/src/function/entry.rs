//! The functions that users call: `grad`, `value_and_grad`, `grad_into`, `vjp` and `jvp`.

use super::bodies::Variables;
use super::types::{as_written, has_fixed_shape, is_f64_slice, is_primitive_float};
use super::{Function, Home, allow_lints, is_callback, is_consumed, is_output, label, local};
use crate::check::{self, Subject};
use crate::options::Mode;
use crate::rewrite::{has_lifetimes, parameter_names};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::ir::{Passing, last_name};
use pullback_ir::signature::{Parameter, Role};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, Type, parse_quote};

pub struct EntryPoint {
    pub name: &'static str,
    /// Its documentation, with `{}` for the function's name.
    pub summary: &'static str,
    pub needs_scalar: bool,
    /// The parameters after the function's own.
    pub extra: Vec<TokenStream>,
    pub result: TokenStream,
    pub block: TokenStream,
}

/// One item as itself, and any other number as a tuple.
pub fn tuple(items: impl Iterator<Item = impl ToTokens>) -> TokenStream {
    match &items.collect::<Vec<_>>()[..] {
        [only] => quote!(#only),
        items => quote!((#(#items),*)),
    }
}

/// A shared reference to the argument's referent.
pub fn borrowed(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    if parameter.passing == Passing::Owned { quote!(&#name) } else { quote!(&*#name) }
}

/// The argument as a body takes it, so that a borrow can be used again afterwards.
fn argument(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    if parameter.passing == Passing::Unique { quote!(&mut *#name) } else { quote!(#name) }
}

/// Whether its shadow may come back from a body with parts missing.
fn may_lose_shape(parameter: &Parameter) -> bool {
    !has_fixed_shape(parameter.slice_element().unwrap_or(&parameter.referent))
}

impl Function<'_> {
    pub fn entry_points(&self) -> Vec<TokenStream> {
        if !self.has_entry_points() {
            return Vec::new();
        }
        let reverse = self.has(Mode::Reverse);
        let reverse = reverse.then(|| [self.grad(), self.value_and_grad(), self.grad_into(), self.vjp()]);
        let forward = self.has(Mode::Forward).then(|| self.jvp());
        let entry_points =
            reverse.into_iter().flatten().chain(forward).chain(self.pullback()).chain(self.jacobian());
        entry_points.map(|entry_point| self.declare(entry_point)).chain([self.checker()]).collect()
    }

    /// The `#[test]` that its options ask for, or the error if it cannot have one.
    pub fn test(&self) -> Option<TokenStream> {
        let (span, _) = self.options.tests.first()?;
        if !self.has_entry_points() || matches!(self.owner.home, Home::Trait | Home::Operator) {
            let advice = "`test(..)` needs entry points, which this function lacks; \
                          test an `#[autodiff]` function that calls it";
            return Some(syn::Error::new(*span, advice).into_compile_error());
        }
        let (checker, function) = (self.hidden("check"), self.sig.ident.unraw());
        let (name, owner) = match &self.owner.self_ty {
            None => (
                function.to_string(),
                self.options.name.as_ref().unwrap_or(&self.sig.ident).to_token_stream(),
            ),
            Some(Type::Path(ty)) => {
                let mut path = ty.path.clone();
                if !self.owner.generics.params.is_empty() {
                    path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
                }
                let name = format!("{}_{function}", last_name(&path).to_lowercase());
                (name, if self.owner.generics.params.is_empty() { quote!(<#path>) } else { quote!(#path) })
            }
            Some(other) => (function.to_string(), quote!(<#other>)),
        };
        let name = format_ident!("derivatives_of_{name}");
        let arguments = self.options.tests.iter().map(|(_, arguments)| arguments);
        Some(quote! {
            #[::core::prelude::v1::test]
            fn #name() { #(#owner::#checker(#arguments);)* }
        })
    }

    fn entry_name(&self, entry_point: &str) -> Ident {
        let prefix = self.options.name.as_ref().unwrap_or(&self.sig.ident).unraw();
        match self.owner.home {
            Home::Free => format_ident!("{entry_point}"),
            _ => format_ident!("{}_{entry_point}", prefix.to_string()),
        }
    }

    fn entry_path(&self, entry_point: &str) -> TokenStream {
        let (owner, name) =
            (super::qualified_self(self.owner.declared_in.as_ref()), self.entry_name(entry_point));
        let arguments = parameter_names(&self.sig.generics);
        quote!(#owner::#name::<#(#arguments),*>)
    }

    fn declare(&self, entry_point: EntryPoint) -> TokenStream {
        let EntryPoint { name, summary, needs_scalar, extra, result, block } = entry_point;
        let (runtime, vis, allow) = (&self.runtime, self.written.vis, allow_lints());
        let summary = summary.replace("{}", &format!("`{}`", self.sig.ident.unraw()));
        let mut generics = self.entry_generics();
        let value = &self.signature.result;
        if needs_scalar && !is_primitive_float(value) {
            // Under `for`, a bound that cannot hold is an error only where the function is called.
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(for<'__any> #value: #runtime::OneFloat));
        }
        let block =
            if needs_scalar && !self.may_take_any_seed() { quote!(::core::unreachable!()) } else { block };

        let mut name_self = None;
        let inputs = self.sig.inputs.iter().zip(self.parameters()).map(|(input, parameter)| {
            let name = &parameter.name;
            let receiver = match input {
                FnArg::Receiver(receiver) => receiver,
                FnArg::Typed(syn::PatType { ty, .. }) if is_callback(parameter) => return quote!(#name: #ty),
                FnArg::Typed(_) => {
                    let ty = as_written(parameter);
                    return quote!(#name: #ty);
                }
            };
            let (this, borrow) = (receiver.self_token, parameter.consumed_self.map(|_| quote!(&)));
            name_self = Some(quote!(let #name = #borrow #this;));
            syn::Receiver { mutability: None, ..receiver.clone() }.into_token_stream()
        });
        let inputs: Vec<_> = inputs.chain(extra).collect();
        let (name, bounds) = (self.entry_name(name), &generics.where_clause);
        let closures = self.hold_closures();
        quote! {
            #[doc = #summary]
            #[inline]
            #[track_caller]
            #allow
            #vis fn #name #generics(#(#inputs),*) -> #result #bounds { #name_self #closures #block }
        }
    }

    fn checker(&self) -> TokenStream {
        check::checker(&Subject {
            sig: &self.sig,
            generics: &self.entry_generics(),
            owner: match self.owner.home {
                Home::Free => check::Owner::Free,
                Home::Trait => check::Owner::Trait(&self.owner.generics),
                _ => check::Owner::Impl(&self.owner.generics),
            },
            signature: &self.signature,
            plain: self.plain_path(),
            vjp: self.has(Mode::Reverse).then(|| self.entry_path("vjp")),
            jvp: self.has(Mode::Forward).then(|| self.entry_path("jvp")),
            exact: true,
            vis: self.written.vis,
            runtime: &self.runtime,
        })
    }

    pub(super) fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters().iter().filter(|parameter| matches!(parameter.role, Role::Input))
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters().iter().filter(|parameter| is_output(parameter))
    }

    pub(super) fn gradients_type(&self) -> TokenStream {
        tuple(self.inputs().map(|parameter| self.types().owned_tangent(parameter)))
    }

    fn grad(&self) -> EntryPoint {
        let whole = self.value_and_grad();
        let block = whole.block;
        EntryPoint {
            name: "grad",
            summary: "The gradient of {} by each differentiated parameter.",
            result: self.gradients_type(),
            block: quote!(({ #block }).1),
            ..whole
        }
    }

    fn value_and_grad(&self) -> EntryPoint {
        let (Variables { result, .. }, value) = (Variables::default(), &self.signature.result);
        let ((zeros, gradients), gradients_ty) = (self.zero_gradients(), self.gradients_type());
        let gradient = self.gradient(|gradient| quote!(&mut #gradient));
        EntryPoint {
            name: "value_and_grad",
            summary: "The value of {}, and its gradient by each differentiated parameter.",
            needs_scalar: true,
            extra: Vec::new(),
            result: quote!((#value, #gradients_ty)),
            block: quote!(#zeros #gradient (#result, #gradients)),
        }
    }

    fn grad_into(&self) -> EntryPoint {
        let (runtime, Variables { result, .. }) = (&self.runtime, Variables::default());
        let checks = self.inputs().map(|parameter| self.check(parameter, "grad", "gradient"));
        let clear = self.inputs().map(|parameter| {
            let (value, gradient) = (borrowed(parameter), parameter.shadow_name("grad"));
            quote!(#runtime::fill_zero(#value, #gradient);)
        });
        let gradient = self.gradient(|gradient| quote!(#gradient));
        EntryPoint {
            name: "grad_into",
            summary: "The value of {}. Its gradients overwrite the last arguments.\n\n\
                      # Panics\n\nIf a gradient does not have its parameter's shape.",
            needs_scalar: true,
            extra: self.inputs().map(|parameter| self.lent_input(parameter, "grad")).collect(),
            result: self.signature.result.to_token_stream(),
            block: quote!(#(#checks)* #(#clear)* #gradient #result),
        }
    }

    fn vjp(&self) -> EntryPoint {
        let (runtime, Variables { seed, result, .. }) = (&self.runtime, Variables::default());
        let (value, seed_ty) = (&self.signature.result, self.types().tangent(&self.signature.result));
        let ((zeros, gradients), gradients_ty) = (self.zero_gradients(), self.gradients_type());
        let (seed_input, unit_seed) = match self.signature.returns_unit() {
            true => (None, Some(quote!(let #seed = ();))),
            false => (Some(quote!(#seed: #seed_ty)), None),
        };
        let checks = self.outputs().map(|parameter| self.check(parameter, "adj", "shadow"));
        let reshaped = || self.outputs().filter(|parameter| may_lose_shape(parameter));
        let shapes: Vec<_> = reshaped().map(|parameter| parameter.shadow_name("zeros__")).collect();
        let (initial, shadows) = (reshaped().map(borrowed), reshaped().map(|p| p.shadow_name("adj")));
        let referents = reshaped().map(|parameter| &parameter.referent);

        let lend = self.lend_adjoints(|gradient| quote!(&mut #gradient), |shadow| quote!(&mut *#shadow));
        let sweeps = if has_fixed_shape(value) {
            self.fused()
        } else {
            // The seed's shape can be checked only against the result, so between the sweeps.
            self.both_sweeps(quote! {
                #runtime::check_shape(&#result, &#seed, "seed", "result");
                let #seed = #runtime::into_shadow(#seed);
            })
        };
        let lease = self.lease();
        EntryPoint {
            name: "vjp",
            summary: "The value of {}, and the product of a seed with its Jacobian.\n\n\
                      The shadow of a `&mut` parameter holds its seed before the call, and the cotangent of \
                      its initial contents after.\n\n\
                      # Panics\n\nIf the seed or a shadow does not have the shape of its value.",
            needs_scalar: false,
            extra: seed_input.into_iter().chain(self.outputs().map(|p| self.lent_input(p, "adj"))).collect(),
            result: quote!((#value, #gradients_ty)),
            block: quote! {
                #(#checks)*
                #zeros #unit_seed #lease
                #(let #shapes = #runtime::Filled::zeros(#initial);)*
                let #result = { #lend #sweeps #result };
                #(<#referents as #runtime::Filled>::fill_out(#shadows, #shapes);)*
                (#result, #gradients)
            },
        }
    }

    fn jvp(&self) -> EntryPoint {
        let (runtime, Variables { result, .. }) = (&self.runtime, Variables::default());
        let (value, result_tan) = (&self.signature.result, local("result_tan__"));
        let tangents = self.inputs().map(|parameter| {
            let (name, ty) = (parameter.shadow_name("tan"), self.types().tangent(&parameter.referent));
            if is_consumed(parameter) { quote!(#name: #ty) } else { quote!(#name: &#ty) }
        });
        let consumed = self.inputs().filter(|p| is_consumed(p)).map(|parameter| parameter.shadow_name("tan"));
        let checks = self.differentiated().map(|parameter| self.check(parameter, "tan", "tangent"));
        // A result that borrows from an output keeps it from being looked at.
        let reshape =
            self.outputs().filter(|p| may_lose_shape(p) && !has_lifetimes(value)).map(|parameter| {
                let (referent, value, tangent) =
                    (&parameter.referent, borrowed(parameter), parameter.shadow_name("tan"));
                quote!(<#referent as #runtime::Filled>::fill_out(#tangent, #runtime::Filled::zeros(#value));)
            });
        let pass = self.forward_pass();
        let tangent_ty = self.types().tangent(value);
        EntryPoint {
            name: "jvp",
            summary: "The value of {}, and its derivative along the given tangents.\n\n\
                      The shadow of a `&mut` parameter holds its tangent, before the call and after.\n\n\
                      # Panics\n\nIf a tangent does not have its parameter's shape.",
            needs_scalar: false,
            extra: tangents
                .chain(self.outputs().map(|parameter| self.lent_input(parameter, "tan")))
                .collect(),
            result: quote!((#value, #tangent_ty)),
            block: quote! {
                #(let #consumed = &#consumed;)*
                #(#checks)*
                let (#result, #result_tan) = #pass;
                #(#reshape)*
                let #result_tan = #runtime::reshaped(#runtime::Filled::zeros(&#result), #result_tan);
                (#result, #result_tan)
            },
        }
    }

    /// The result and its lazy tangent, given a reference to the tangent of each parameter.
    pub(super) fn forward_pass(&self) -> TokenStream {
        let runtime = &self.runtime;
        let body = self.body_path("jvp");
        let arguments = self.parameters().iter().map(|parameter| match &parameter.role {
            Role::Callback(inner) => self.constant_tangent(parameter, inner),
            _ => argument(parameter),
        });
        let loans = self.parameters().iter().map(|parameter| {
            let tangent = parameter.shadow_name("tan");
            match parameter.role {
                Role::Input if parameter.slice_element().is_some() => quote!(#runtime::Lent::Read(#tangent)),
                Role::Input => quote!(#runtime::Lent::Read(#runtime::Shadow::unboxed(#tangent))),
                Role::Output => {
                    let shadow = self.as_shadow(parameter, quote!(&mut *#tangent));
                    quote!(#runtime::Lent::Write(#shadow))
                }
                Role::Constant | Role::Callback(_) => quote!(#runtime::Constant),
            }
        });
        quote!(#body(#runtime::baseline(), (#(#arguments,)*), (#(#loans,)*)).0)
    }

    /// A parameter through which the user lends a tangent to be written.
    fn lent_input(&self, parameter: &Parameter, suffix: &str) -> TokenStream {
        let (name, ty) = (parameter.shadow_name(suffix), self.types().tangent(&parameter.referent));
        quote!(#name: &mut #ty)
    }

    fn check(&self, parameter: &Parameter, suffix: &str, role: &str) -> TokenStream {
        let (runtime, value, label) = (&self.runtime, borrowed(parameter), label(parameter));
        let tangent = parameter.shadow_name(suffix);
        quote!(#runtime::check_shape(#value, #tangent, #role, #label);)
    }

    /// Statements that make a zero gradient for each input, and the tuple of those.
    pub(super) fn zero_gradients(&self) -> (TokenStream, TokenStream) {
        let (runtime, values) = (&self.runtime, self.inputs().map(borrowed));
        let names: Vec<_> = self.inputs().map(|parameter| parameter.shadow_name("grad")).collect();
        (quote!(#(let mut #names = #runtime::Filled::zeros(#values);)*), tuple(names.iter()))
    }

    /// A `&mut` to a tangent, as a `&mut` to the shadow that bodies take.
    pub(super) fn as_shadow(&self, parameter: &Parameter, tangent: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        match parameter.slice_element() {
            Some(_) => quote!(&mut (#tangent)[..]),
            None => quote!(#runtime::Shadow::unboxed_mut(#tangent)),
        }
    }

    /// Binds each adjoint, given how to borrow an input's gradient and an output's shadow.
    pub(super) fn lend_adjoints(
        &self,
        gradient: fn(Ident) -> TokenStream,
        shadow: fn(Ident) -> TokenStream,
    ) -> TokenStream {
        let lend = |parameter: &Parameter| {
            let adjoint = parameter.shadow_name("adj");
            let tangent = if is_output(parameter) {
                shadow(adjoint.clone())
            } else {
                gradient(parameter.shadow_name("grad"))
            };
            let shadow = self.as_shadow(parameter, tangent);
            quote!(let #adjoint = #shadow;)
        };
        self.differentiated().map(lend).collect()
    }

    pub(super) fn lease(&self) -> TokenStream {
        let (runtime, Variables { lanes, tape, .. }, lease) =
            (&self.runtime, Variables::default(), local("lease__"));
        quote! {
            let mut #lease = <#runtime::Lease as ::core::default::Default>::default();
            let (#lanes, #tape) = (#runtime::baseline(), &mut #lease.0);
        }
    }

    /// Binds the result, and adds its gradient to the inputs'. Outputs are seeded with zero.
    fn gradient(&self, borrow: fn(Ident) -> TokenStream) -> TokenStream {
        let (runtime, Variables { tape, seed, result, .. }) = (&self.runtime, Variables::default());
        let zeros = self.outputs().map(|parameter| {
            let (name, adjoint) = (&parameter.name, parameter.shadow_name("adj"));
            match is_f64_slice(parameter) {
                true => quote!(let mut #adjoint = #tape.buffer(); #adjoint.resize(#name.len(), 0.0);),
                false => quote!(let mut #adjoint = #runtime::Filled::zeros(&*#name);),
            }
        });
        let pooled = self.outputs().filter(|p| is_f64_slice(p)).map(|parameter| parameter.shadow_name("adj"));
        let (lease, fused) = (self.lease(), self.fused());
        let lend = self.lend_adjoints(borrow, |shadow| quote!(&mut #shadow));
        quote! {
            #lease
            #(#zeros)*
            let #seed = #runtime::unit_seed();
            let #result = { #lend #fused #result };
            #(#tape.recycle(#pooled);)*
        }
    }

    fn fused(&self) -> TokenStream {
        if !self.has_fused() {
            return self.both_sweeps(TokenStream::new());
        }
        let Variables { lanes, tape, seed, result, .. } = Variables::default();
        let (body, arguments) = (self.body_path("fused"), self.parameters().iter().map(argument));
        let adjoints = self.differentiated().map(|parameter| parameter.shadow_name("adj"));
        quote!(let #result = #body(#lanes, #tape, (#(#arguments,)*), (#(#adjoints,)*), #seed).0;)
    }

    /// Binds the result by recording, runs `between`, and replays into the adjoints.
    pub(super) fn both_sweeps(&self, between: TokenStream) -> TokenStream {
        let Variables { result, .. } = Variables::default();
        let again = |parameter: &Parameter| parameter.passing == Passing::Shared && !is_callback(parameter);
        let (record, replay) = (self.record(again), self.replay(again));
        quote!(let #result = #record; #between #replay)
    }

    /// The result, by a recording sweep. The replay will be given the arguments that pass `again`.
    pub(super) fn record(&self, again: fn(&Parameter) -> bool) -> TokenStream {
        let (runtime, Variables { lanes, tape, .. }) = (&self.runtime, Variables::default());
        let (body, active) = (self.body_path("sweep"), self.mask(Parameter::is_differentiated));
        let arguments = self.parameters().iter().map(|parameter| match &parameter.role {
            Role::Callback(inner) => self.constant_record(parameter, inner),
            _ => argument(parameter),
        });
        let unlent = self.parameters().iter().map(|_| quote!(#runtime::Unlent::unlent()));
        let again = self.mask(again);
        quote! {
            #runtime::held(#body(
                #runtime::Half::<true, #active>(#again), #lanes, #tape,
                (#(::core::option::Option::Some(#arguments),)*), (#(#unlent,)*), #runtime::zero(),
            ).0)
        }
    }

    pub(super) fn replay(&self, again: fn(&Parameter) -> bool) -> TokenStream {
        let (runtime, Variables { lanes, tape, seed, .. }) = (&self.runtime, Variables::default());
        let (body, active) = (self.body_path("sweep"), self.mask(Parameter::is_differentiated));
        let given = self.parameters().iter().map(|parameter| {
            let given = match parameter.role {
                Role::Callback(_) => self.constant_replay(),
                _ if again(parameter) => parameter.name.to_token_stream(),
                _ => return quote!(::core::option::Option::None),
            };
            quote!(::core::option::Option::Some(#given))
        });
        let loans = self.parameters().iter().map(|parameter| {
            let adjoint = parameter.shadow_name("adj");
            match parameter.is_differentiated() {
                true => quote!(#runtime::Lent::Write(#adjoint)),
                false => quote!(#runtime::Constant),
            }
        });
        let again = self.mask(again);
        quote!(#body(#runtime::Half::<false, #active>(#again), #lanes, #tape, (#(#given,)*), (#(#loans,)*), #seed);)
    }

    /// A bit for each parameter that passes `test`.
    pub(super) fn mask(&self, test: impl Fn(&Parameter) -> bool) -> u64 {
        self.parameters().iter().enumerate().map(|(at, parameter)| u64::from(test(parameter)) << at).sum()
    }
}
