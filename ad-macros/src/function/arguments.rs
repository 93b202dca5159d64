//! Turns what a body is given into the variables that the compiler's block names.

use super::bodies::Variables;
use super::types::{is_f64_slice, is_primitive_float};
use super::{Function, Home, is_callback, is_lent_self, is_output};
use proc_macro2::TokenStream;
use pullback_ir::ir::{Order, Passing};
use pullback_ir::syntax::Parameter;
use pullback_ir::{Body, Derivative};
use quote::quote;

/// Statements before and after a block.
type Bracket = (TokenStream, TokenStream);

impl Function<'_> {
    /// Gives each argument and each loan its name.
    pub(super) fn unpack(&self, derivative: Derivative) -> TokenStream {
        let Variables { args, loans, .. } = Variables::default();
        let names = self.parameters().iter().map(|parameter| &parameter.name);
        let of_order = |order: &Order| {
            let shadows = self.parameters().iter().map(|parameter| parameter.shadow_name(order.suffix()));
            quote!((#(#shadows,)* ..))
        };
        let shadows = match derivative {
            Derivative::Fused | Derivative::SecondFused => {
                let shadows =
                    self.fused_shadows(derivative).map(|(of, order, _)| of.shadow_name(order.suffix()));
                quote!((#(#shadows,)*))
            }
            _ => super::entry::tuple(derivative.orders().iter().map(of_order)),
        };
        let this = self.parameters().first().filter(|this| is_lent_self(this));
        let borrow_operand =
            this.filter(|_| self.owner.home == Home::Operator).map(|Parameter { name, .. }| {
                if derivative.is_split() {
                    quote!(let #name = #name.as_ref();)
                } else {
                    quote!(let #name = &#name;)
                }
            });
        quote! {
            let (#(#names,)* ..) = #args;
            let #shadows = #loans;
            #borrow_operand
        }
    }

    /// The block, after each loan has become an `Option` of a reference.
    pub(super) fn with_shadows(&self, derivative: Derivative, body: &Body) -> TokenStream {
        let block = &body.tokens;
        match derivative {
            Derivative::Tangent => {
                let shadows = self.differentiated().filter(|it| !keeps_loan(it)).map(tangent_from_loan);
                quote!(#(#shadows)* #block)
            }
            Derivative::Sweep | Derivative::SecondSweep => self.around_sweep(derivative, body),
            Derivative::Fused | Derivative::SecondFused => {
                let shadows = self.fused_shadows(derivative).filter(|&(.., is_optional)| !is_optional);
                let shadows = shadows.map(|(of, order, _)| of.shadow_name(order.suffix()));
                quote!(#(let #shadows = ::core::option::Option::Some(#shadows);)* #block)
            }
        }
    }

    /// What the replay needs of the arguments is pushed after the block, so that it is popped first.
    fn around_sweep(&self, derivative: Derivative, body: &Body) -> TokenStream {
        let Variables { tape, result, .. } = Variables::default();
        let mut before = Vec::new();
        let mut after = Vec::new();
        for (position, parameter) in self.parameters().iter().enumerate() {
            let name = &parameter.name;
            if is_callback(parameter) {
                before.push(quote!(let #name = #name.expect("both sweeps are given a callback");));
                continue;
            }
            // A snapshot would lack the tangent.
            let may_copy = body.rereads.contains(&position) && !derivative.is_second();
            let position = position as u32;
            let shared = (parameter.passing == Passing::Shared)
                .then(|| self.shared_argument(parameter, position, may_copy));
            let shadows =
                parameter.is_differentiated().then(|| shadows_from_loans(parameter, position, derivative));
            for (prologue, epilogue) in shared.into_iter().chain(shadows) {
                before.push(prologue);
                after.push(epilogue);
            }
        }
        let after = after.iter().rev();
        let block = &body.tokens;
        quote! {
            #(#before)*
            let #result = { let #tape = &mut *#tape; #block };
            #(#after)*
            #result
        }
    }

    /// Decides whether the replay has this argument: from the caller, or as a short snapshot.
    fn shared_argument(&self, parameter: &Parameter, position: u32, may_copy: bool) -> Bracket {
        let runtime = &self.runtime;
        let Variables { mode, tape, .. } = Variables::default();
        let name = &parameter.name;
        let again = parameter.shadow_name("again");
        let given = quote! {
            let #again = #mode.is_passed_again(#position);
            let #name = if #mode.records() || #again { #name } else { ::core::option::Option::None };
        };
        // A copy could not stand for a borrow that has to last as long as a named lifetime.
        if !may_copy || !is_f64_slice(parameter) || parameter.lifetime.is_some() {
            return (given, TokenStream::new());
        }
        let [copy, short] = ["copy__", "short__"].map(|suffix| parameter.shadow_name(suffix));
        let prologue = quote! {
            #given
            let #copy = if #mode.records() || #again {
                ::core::option::Option::None
            } else {
                #tape.pop_snapshot()
            };
            let #name = #name.or(#copy.as_ref().map(|#copy| &#copy[..]));
            let #short = #name.filter(|#name| #name.len() <= #runtime::LONGEST_SNAPSHOT);
            let #again = #again || #short.is_some();
        };
        let epilogue = quote! {
            if #mode.records() && !#mode.is_passed_again(#position) {
                #tape.push_snapshot(#short);
            }
        };
        (prologue, epilogue)
    }
}

/// Whether a body holds its tangent as it was lent, since the caller may have given it away.
fn keeps_loan(parameter: &Parameter) -> bool {
    parameter.passing == Passing::Owned && !is_primitive_float(&parameter.referent)
}

fn access(parameter: &Parameter) -> TokenStream {
    if is_output(parameter) { quote!(write) } else { quote!(read) }
}

pub fn tangent_from_loan(parameter: &Parameter) -> TokenStream {
    let name = &parameter.name;
    let tangent = parameter.shadow_name("tan");
    let access = access(parameter);
    let sized = parameter.slice_element().map(|_| quote!(.sized(#name.len())));
    quote!(let #tangent = #tangent #sized.#access();)
}

/// A slice's shadows have to have its full length, which goes on the tape if the slice will be gone.
fn shadows_from_loans(parameter: &Parameter, position: u32, derivative: Derivative) -> Bracket {
    let Variables { mode, tape, .. } = Variables::default();
    let name = &parameter.name;
    let len = parameter.shadow_name("len__");
    let again = parameter.shadow_name("again");
    let is_active = if is_output(parameter) { quote!(true) } else { quote!(#mode.is_active(#position)) };
    let sized = parameter.slice_element().map(|_| quote!(.sized(#len)));
    let shadows = derivative.orders().iter().map(|&order| {
        if order == Order::Tangent && keeps_loan(parameter) {
            return TokenStream::new();
        }
        let shadow = parameter.shadow_name(order.suffix());
        let (is_used, access) = match order {
            Order::Tangent => (is_active.clone(), access(parameter)),
            Order::Adjoint | Order::AdjointTangent => (quote!(!#mode.records() && #is_active), quote!(write)),
        };
        quote!(let #shadow = if #is_used { #shadow #sized.#access() } else { ::core::option::Option::None };)
    });
    if sized.is_none() {
        return (shadows.collect(), TokenStream::new());
    }
    let is_taped =
        if parameter.passing == Passing::Shared { quote!(#is_active && !#again) } else { is_active.clone() };
    let prologue = quote! {
        let #len: usize =
            if !#mode.records() && #is_taped {
                #tape.pop()
            } else {
                #name.as_ref().map_or(0, |#name| #name.len())
            };
        #(#shadows)*
    };
    (prologue, quote!(if #mode.records() && #is_taped { #tape.push(#len); }))
}
