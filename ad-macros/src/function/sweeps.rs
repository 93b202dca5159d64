//! How entry points call bodies. Each expects `along`, and a reference to each shadow under its name.

use super::bodies::Variables;
use super::entry::tuple;
use super::{Function, is_callback, is_output, local};
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::{Order, Passing};
use pullback_ir::syntax::{Parameter, Role};
use quote::{ToTokens, quote};

/// The argument as a body takes it, so that a borrow can be used again afterwards.
fn argument(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    if parameter.passing == Passing::Unique { quote!(&mut *#name) } else { quote!(#name) }
}

/// Whether the replay is given this argument.
pub type Again = fn(&Parameter) -> bool;

impl Function<'_> {
    pub(super) fn lease(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { lanes, tape, .. } = Variables::default();
        let lease = local("lease__");
        quote! {
            let mut #lease = <#runtime::Lease as ::core::default::Default>::default();
            let (#lanes, #tape) = (#runtime::baseline(), #lease.tape());
        }
    }

    /// The same for the fused body. A tape that stays empty is optimised away.
    pub(super) fn fused_lease(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { lanes, tape, .. } = Variables::default();
        match self.fused.get().needs_no_tape {
            true => {
                quote! {
                    let mut #tape = #runtime::Tape::unused();
                    let (#lanes, #tape) = (#runtime::baseline(), &mut *#tape);
                }
            }
            false => self.lease(),
        }
    }

    /// A loan of each shadow of `derivative` that `is_lent`.
    pub(super) fn loans(
        &self,
        derivative: Derivative,
        is_lent: impl Fn(&Parameter, Order) -> bool,
    ) -> TokenStream {
        let runtime = &self.runtime;
        tuple(derivative.orders().iter().map(|&order| {
            let loans = self.parameters().iter().map(|parameter| {
                let shadow = parameter.shadow_name(order.suffix());
                match order {
                    _ if !parameter.is_differentiated() || !is_lent(parameter, order) => {
                        quote!(#runtime::Unlent::unlent())
                    }
                    Order::Tangent if !is_output(parameter) => quote!(#runtime::Lent::Read(#shadow)),
                    _ => quote!(#runtime::Lent::Write(#shadow)),
                }
            });
            quote!((#(#loans,)*))
        }))
    }

    /// The result and its lazy tangent.
    pub(super) fn forward_pass(&self, has_tangents: bool) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let body = self.body_path(Derivative::Tangent);
        let loans = self.loans(Derivative::Tangent, |_, _| has_tangents);
        let arguments = self.parameters().iter().map(|parameter| match &parameter.role {
            Role::Callback(inner) => self.constant_tangent(parameter, inner),
            _ => argument(parameter),
        });
        quote!(#body(#runtime::baseline(), #along, (#(#arguments,)*), #loans).0)
    }

    /// Binds the result, and runs the reverse sweep from `seed`. `derivative` is a fused one.
    pub(super) fn fused(&self, derivative: Derivative) -> TokenStream {
        self.fused_with(derivative, !derivative.is_second())
    }

    /// The same, and in second order the gradient itself may be left out.
    pub(super) fn fused_with(&self, derivative: Derivative, gradient: bool) -> TokenStream {
        if !self.has_body(derivative) {
            let split = if derivative.is_second() { Derivative::SecondSweep } else { Derivative::Sweep };
            return self.sweeps_with(split, TokenStream::new(), gradient);
        }
        let Variables { lanes, along, tape, seed, result, .. } = Variables::default();
        let along = derivative.has_directions().then(|| quote!(#along,));
        let body = self.body_path(derivative);
        let arguments = self.parameters().iter().map(argument);
        let shadows = self.fused_shadows(derivative).map(|(of, order, is_optional)| {
            match (of.shadow_name(order.suffix()), is_optional) {
                (name, false) => quote!(#name),
                (name, true) if gradient => quote!(::core::option::Option::Some(#name)),
                _ => quote!(::core::option::Option::None),
            }
        });
        quote!(let #result = #body(#lanes, #along #tape, (#(#arguments,)*), (#(#shadows,)*), #seed).0;)
    }

    /// Binds the result by recording, runs `between`, and replays into the adjoints.
    pub(super) fn both_sweeps(&self, derivative: Derivative, between: TokenStream) -> TokenStream {
        self.sweeps_with(derivative, between, true)
    }

    /// Statements for the start of a fused body, which run the two sweeps in its place if a call could reach
    /// another rank. See Note [Every rank takes part] in the runtime's library.
    pub(super) fn sweeps_apart_under_mpi(&self, derivative: Derivative) -> TokenStream {
        let runtime = &self.runtime;
        let guard = local("alone__");
        let apart = self.sweeps_apart(derivative);
        quote! {
            #runtime::with_mpi! {
                let ::core::option::Option::Some(#guard) = #runtime::ranks::Alone::before_mpi() else {
                    #apart
                };
            }
        }
    }

    /// Statements that do the work of a fused body by calling the two sweeps, and return.
    pub(super) fn sweeps_apart(&self, derivative: Derivative) -> TokenStream {
        let runtime = &self.runtime;
        let result = Variables::default().result;
        let unpack = self.unpack(derivative);
        let sweeps = |split, gradient| {
            let sweeps = self.sweeps_with(split, TokenStream::new(), gradient);
            quote!(#sweeps return #runtime::Done(#result);)
        };
        if !derivative.is_second() {
            let sweeps = sweeps(Derivative::Sweep, true);
            return quote!(#unpack #sweeps);
        }
        let optional = self.fused_shadows(derivative).filter(|&(.., is_optional)| is_optional);
        let gradients: Vec<_> = optional.map(|(of, order, _)| of.shadow_name(order.suffix())).collect();
        let [with, without] = [true, false].map(|gradient| sweeps(Derivative::SecondSweep, gradient));
        quote! {
            #unpack
            if let (#(::core::option::Option::Some(#gradients),)*) = (#(#gradients,)*) { #with }
            #without
        }
    }

    fn sweeps_with(&self, derivative: Derivative, between: TokenStream, gradient: bool) -> TokenStream {
        let Variables { result, .. } = Variables::default();
        let again = |parameter: &Parameter| parameter.passing == Passing::Shared && !is_callback(parameter);
        let record = self.record(derivative, again);
        let replay = self.replay(derivative, again, gradient);
        quote!(let #result = #record; #between #replay)
    }

    /// A call of one half, without its last three arguments.
    fn half(&self, derivative: Derivative, records: bool, again: Again, rest: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { lanes, along, tape, .. } = Variables::default();
        let body = self.body_path(derivative);
        let active = self.mask(Parameter::is_differentiated);
        let again = self.mask(again);
        let along = derivative.has_directions().then(|| quote!(#along,));
        quote!(#body(#runtime::Half::<#records, #active>(#again), #lanes, #along #tape, #rest))
    }

    /// The result, by a recording sweep.
    pub(super) fn record(&self, derivative: Derivative, again: Again) -> TokenStream {
        let runtime = &self.runtime;
        let arguments = self.parameters().iter().map(|parameter| match &parameter.role {
            Role::Callback(inner) => self.constant_record(parameter, inner, derivative),
            _ => argument(parameter),
        });
        let loans = self.loans(derivative, |_, order| order == Order::Tangent);
        let rest = quote!((#(::core::option::Option::Some(#arguments),)*), #loans, #runtime::zero());
        let half = self.half(derivative, true, again, rest);
        let value = derivative.is_second().then(|| quote!(.0));
        quote!(#runtime::held(#half.0)#value)
    }

    pub(super) fn replay(&self, derivative: Derivative, again: Again, gradient: bool) -> TokenStream {
        let Variables { seed, .. } = Variables::default();
        let given = self.parameters().iter().map(|parameter| {
            let given = match &parameter.role {
                Role::Callback(inner) => self.constant_replay(inner, derivative),
                _ if again(parameter) => parameter.name.to_token_stream(),
                _ => return quote!(::core::option::Option::None),
            };
            quote!(::core::option::Option::Some(#given))
        });
        let loans = self.loans(derivative, |parameter, order| match order {
            Order::Tangent => again(parameter),
            Order::Adjoint => gradient || is_output(parameter),
            Order::AdjointTangent => true,
        });
        let half = self.half(derivative, false, again, quote!((#(#given,)*), #loans, #seed));
        quote!(#half;)
    }

    /// A bit for each parameter that passes `test`.
    pub(super) fn mask(&self, test: impl Fn(&Parameter) -> bool) -> u64 {
        self.parameters().iter().enumerate().map(|(at, parameter)| u64::from(test(parameter)) << at).sum()
    }

    /// Statements that make a shadow of zeros for an output, which nobody will read.
    pub(super) fn scratch_shadow(&self, output: &Parameter, order: Order) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let name = &output.name;
        let shadow = output.shadow_name(order.suffix());
        match output.slice_element() {
            Some(_) => {
                quote!(let mut #shadow = #runtime::zero_run(#name.len()); let #shadow = &mut #shadow[..];)
            }
            None if pullback_ir::syntax::is_array_ref(&output.referent)
                || super::types::is_object(&output.referent) =>
            {
                quote! {
                    let mut #shadow = #runtime::shadow_key(#along, &&*#name).zero();
                    let #shadow = &mut #shadow;
                }
            }
            None => {
                quote! {
                    let mut #shadow = #runtime::shadow_key(#along, &*#name).zero();
                    let #shadow = &mut #shadow;
                }
            }
        }
    }

    /// A `&mut` to the shadow of an owned tangent, as bodies take that of `parameter`.
    pub(super) fn as_lent(&self, parameter: &Parameter, shadow: impl ToTokens) -> TokenStream {
        let runtime = &self.runtime;
        match parameter.slice_element() {
            Some(_) => quote!(&mut #shadow[..]),
            None => quote!(#runtime::Shadow::unboxed_mut(#shadow)),
        }
    }
}
