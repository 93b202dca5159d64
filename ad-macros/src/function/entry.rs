//! The functions that users call, and those among them that run the function once in first order.

use super::bodies::Variables;
use super::types::{as_written, has_fixed_shape, is_primitive_float};
use super::{Function, Home, is_callback, is_consumed, is_output, label, local};
use crate::check::{self, Subject};
use crate::options::Mode;
use crate::rewrite::{has_lifetimes, parameter_names};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::Derivative;
use pullback_ir::ir::{Order, Passing};
use pullback_ir::syntax::{Parameter, Role, last_name, single_name};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, Type, parse_quote};

/// The hidden entry point behind the Jacobians.
pub const PRODUCTS: &str = "__products";

/// The one behind the Hessians.
pub const CURVATURES: &str = "__curvatures";

pub struct EntryPoint {
    pub name: &'static str,
    /// Its documentation, with `{}` for the function's name.
    pub summary: &'static str,
    pub kind: EntryKind,
    /// The parameters after the function's own.
    pub extra: Vec<TokenStream>,
    pub result: TokenStream,
    pub block: TokenStream,
}

impl EntryPoint {
    /// The runtime's macro that keeps it only with the feature that it needs.
    fn gate(&self) -> Option<TokenStream> {
        match self.name {
            "jacobian_pattern" | "sparse_jacobian" | "hessian_pattern" | "sparse_hessian" => {
                Some(quote!(with_sparse))
            }
            "problem" => Some(quote!(with_argmin)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    Plain,
    /// The result has to be one float.
    Scalar,
    /// The result has to be a buffer.
    Buffer,
    /// It takes an array, of any length, for each tangent and seed.
    Batch,
    /// It is hidden, and generic over what is to be made of the Jacobian.
    Task,
    /// It passes its arguments on to that one, with its block as the task.
    Delegating,
    /// The same two for the Hessian, which needs a result of one float.
    SecondTask,
    SecondDelegating,
}

impl EntryKind {
    fn needs_one_float(self) -> bool {
        matches!(self, Self::Scalar | Self::SecondTask | Self::SecondDelegating)
    }

    /// The hidden entry point that it passes its arguments on to.
    fn delegate(self) -> Option<&'static str> {
        match self {
            Self::Delegating => Some(PRODUCTS),
            Self::SecondDelegating => Some(CURVATURES),
            _ => None,
        }
    }

    /// The type of one `ty` for each direction.
    fn each(self, ty: impl ToTokens) -> TokenStream {
        if self == Self::Batch { quote!([#ty; __WIDTH]) } else { quote!(#ty) }
    }

    /// An array from what the user passed, or a pattern for the array that the user gets.
    fn array(self, name: impl ToTokens) -> TokenStream {
        if self == Self::Batch { quote!(#name) } else { quote!([#name]) }
    }
}

fn is_hidden(entry_point: &str) -> bool {
    [PRODUCTS, CURVATURES].contains(&entry_point)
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

impl Function<'_> {
    pub fn entry_points(&self) -> Vec<TokenStream> {
        if !self.has_entry_points() {
            return Vec::new();
        }
        let kinds = [EntryKind::Plain, EntryKind::Batch];
        let mut entry_points = Vec::new();
        if self.has(Mode::Reverse) {
            entry_points.extend([self.grad(), self.value_and_grad(), self.grad_into()]);
            entry_points.extend(kinds.map(|kind| self.vjp(kind)));
        }
        entry_points
            .extend(self.has(Mode::Forward).then(|| kinds.map(|kind| self.jvp(kind))).into_iter().flatten());
        entry_points.extend(
            [self.pullback(), self.hvp(), self.grad_and_hvp(), self.eval_into()].into_iter().flatten(),
        );
        entry_points.extend(self.hessians().into_iter().flatten());
        entry_points.extend(self.jacobians().into_iter().flatten().chain(self.problem()));
        entry_points
            .into_iter()
            .filter(|entry_point| self.options.offers(entry_point.name))
            .map(|entry_point| self.gated(entry_point))
            .chain(self.options.offers("__check").then(|| self.checker()))
            .collect()
    }

    /// The `#[test]` that its options ask for, or the error if it cannot have one.
    pub fn test(&self) -> Option<TokenStream> {
        let (span, _) = self.options.tests.first()?;
        if !self.has_entry_points() || matches!(self.owner.home, Home::Trait | Home::Operator) {
            let advice = "`test(..)` needs entry points, which this function lacks; \
                          test an `#[autodiff]` function that calls it";
            return Some(syn::Error::new(*span, advice).into_compile_error());
        }
        let checker = self.hidden("check");
        let function = self.sig.ident.unraw();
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
            _ if is_hidden(entry_point) => format_ident!("{entry_point}_{}", prefix.to_string()),
            _ => format_ident!("{}_{entry_point}", prefix.to_string()),
        }
    }

    pub(super) fn entry_path(&self, entry_point: &str) -> TokenStream {
        let owner = super::qualified_self(self.owner.declared_in.as_ref());
        let name = self.entry_name(entry_point);
        let arguments = parameter_names(&self.sig.generics);
        let inferred = (entry_point.ends_with("batch") || is_hidden(entry_point)).then(|| quote!(_));
        quote!(#owner::#name::<#(#arguments,)* #inferred>)
    }

    fn gated(&self, entry_point: EntryPoint) -> TokenStream {
        let runtime = &self.runtime;
        let gate = entry_point.gate();
        let declaration = self.declare(entry_point);
        match gate {
            Some(gate) => quote!(#runtime::#gate! { #declaration }),
            None => declaration,
        }
    }

    fn declare(&self, entry_point: EntryPoint) -> TokenStream {
        let EntryPoint { name, summary, kind, extra, result, block } = entry_point;
        let runtime = &self.runtime;
        let vis = self.written.vis;
        let allow = self.allow_lints();
        let summary = summary.replace("{}", &format!("`{}`", self.sig.ident.unraw()));
        let mut generics = self.entry_generics();
        let value = &self.signature.result;
        // Under `for`, a bound that cannot hold is an error only where the function is called.
        let mut require = |bound| {
            generics.make_where_clause().predicates.push(parse_quote!(for<'__any> #value: #runtime::#bound))
        };
        if kind.needs_one_float() && !is_primitive_float(value) {
            require(quote!(OneFloat));
        }
        match kind {
            EntryKind::Buffer => require(quote!(Refill)),
            EntryKind::Batch => generics.params.push(parse_quote!(const __WIDTH: ::core::primitive::usize)),
            EntryKind::Task => generics.params.push(parse_quote!(__Task: #runtime::jacobian::Task)),
            EntryKind::SecondTask => {
                generics.params.push(parse_quote!(__Task: #runtime::jacobian::SecondTask))
            }
            EntryKind::Plain | EntryKind::Scalar | EntryKind::Delegating | EntryKind::SecondDelegating => {}
        }
        let block = if kind.needs_one_float() && kind.delegate().is_none() && !self.may_take_any_seed() {
            quote!(::core::unreachable!())
        } else {
            block
        };
        let along = Variables::default().along;
        let directions = match kind {
            EntryKind::Batch => quote!(Many::<__WIDTH>),
            EntryKind::Task => quote!(default::<__Task::Along>()),
            _ => quote!(One),
        };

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
            let this = receiver.self_token;
            let unboxed = parameter.is_boxed.then(|| quote!(*));
            let borrow = super::is_lent_self(parameter).then(|| quote!(&#unboxed));
            name_self = Some(quote!(let #name = #borrow #this;));
            syn::Receiver { mutability: None, ..receiver.clone() }.into_token_stream()
        });
        let inputs: Vec<_> = inputs.chain(extra).collect();
        let name = self.entry_name(name);
        let bounds = &generics.where_clause;
        let arguments = self.sig.inputs.iter().zip(self.parameters()).map(|(input, parameter)| match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(_) => parameter.name.to_token_stream(),
        });
        let arguments: Vec<_> = arguments.collect();
        let block = if let Some(delegate) = kind.delegate() {
            let products = self.entry_path(delegate);
            quote!(#products(#(#arguments,)* #block))
        } else {
            let closures = self.hold_closures();
            let views =
                self.parameters().iter().filter(|parameter| parameter.view.is_some()).map(|parameter| {
                    let name = &parameter.name;
                    let ty = parameter.ty();
                    quote!(let mut #name = #name; let #name: #ty = &mut #name;)
                });
            // Without an `allow`, its mention is itself dead code, and keeps nothing alive.
            let keep_alive = (!crate::lints::may_allow("dead_code")).then(|| {
                let plain = self.plain_path();
                quote!(if false && loop {} { let _ = #plain(#(#arguments),*); })
            });
            quote! {
                #keep_alive
                let #along = #runtime::#directions;
                let _witness = #runtime::fresh_witness();
                #name_self #(#views)* #closures #block
            }
        };
        let convention = crate::lints::convention(inputs.len());
        let tracking = convention.is_none().then(|| quote!(#[track_caller]));
        let hidden = matches!(kind, EntryKind::Task | EntryKind::SecondTask).then(|| quote!(#[doc(hidden)]));
        quote! {
            #[doc = #summary]
            #hidden
            #[inline]
            #tracking
            #allow
            #vis #convention fn #name #generics(#(#inputs),*) -> #result #bounds { #block }
        }
    }

    fn checker(&self) -> TokenStream {
        let result = &self.signature.result;
        let is_float = is_primitive_float(result)
            || single_name(result).is_some_and(|name| self.signature.floats.contains(name));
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
            vjp: self.has(Mode::Reverse).then(|| ["vjp", "vjp_batch"].map(|name| self.entry_path(name))),
            jvp: self.has(Mode::Forward).then(|| ["jvp", "jvp_batch"].map(|name| self.entry_path(name))),
            hvp: (self.has(Mode::Hessian) && is_float).then(|| self.entry_path("hvp")),
            exact: !self.options.fast_math
                && !self.written.body.is_some_and(pullback_ir::mentions_rayon)
                && !self.owner.scope.has_nested_derivatives(),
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
        let Variables { result, .. } = Variables::default();
        let value = &self.signature.result;
        let (start, finish) = self.new_gradients(EntryKind::Plain);
        let gradient = self.gradient();
        let gradients_ty = self.gradients_type();
        EntryPoint {
            name: "value_and_grad",
            summary: "The value of {}, and its gradient by each differentiated parameter.",
            kind: EntryKind::Scalar,
            extra: Vec::new(),
            result: quote!((#value, #gradients_ty)),
            block: quote!(#start #gradient (#result, #finish)),
        }
    }

    fn grad_into(&self) -> EntryPoint {
        let runtime = &self.runtime;
        let Variables { along, result, .. } = Variables::default();
        let checks =
            self.inputs().map(|parameter| self.check(parameter, "grad", "gradient", EntryKind::Plain));
        let names: Vec<_> = self.inputs().map(|parameter| parameter.shadow_name("grad")).collect();
        let gradient = self.gradient();
        EntryPoint {
            name: "grad_into",
            summary: "The value of {}. Its gradients overwrite the last arguments.\n\n\
                      # Panics\n\nIf a gradient does not have its parameter's shape.",
            kind: EntryKind::Scalar,
            extra: self.inputs().map(|parameter| self.lent(parameter, "grad", EntryKind::Plain)).collect(),
            result: self.signature.result.to_token_stream(),
            block: quote! {
                #(#checks)*
                #(let mut #names = #runtime::overwritten(#along, #names);)*
                #gradient
                #(#names.finish();)*
                #result
            },
        }
    }

    /// Binds the result, and adds its gradient to the inputs'. Outputs are seeded with zero.
    fn gradient(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { seed, .. } = Variables::default();
        let zeros = self.outputs().map(|output| self.scratch_shadow(output, Order::Adjoint));
        let lease = self.fused_lease();
        let lend = self.lend_gradients(Order::Adjoint);
        let fused = self.fused(Derivative::Fused);
        quote!(#lease #(#zeros)* #lend let #seed = #runtime::unit_seed(); #fused)
    }

    fn vjp(&self, kind: EntryKind) -> EntryPoint {
        let runtime = &self.runtime;
        let Variables { along, seed, result, .. } = Variables::default();
        let value = &self.signature.result;
        let gradients_ty = kind.each(self.gradients_type());
        let seed_ty = kind.each(self.types().tangent(value));
        let seeds = kind.array(&seed);
        let seed_input = (!self.signature.returns_unit()).then(|| quote!(#seed: #seed_ty));
        let seeds = if seed_input.is_some() { seeds } else { quote!([(); 0]) };
        let spread = quote!(let #seed = #runtime::seed_shadow(#along, #seed););
        let is_fused = has_fixed_shape(value) && (kind == EntryKind::Plain || self.fused.get().takes_batches);
        let sweeps = if is_fused {
            let fused = self.fused(Derivative::Fused);
            quote!(#spread #fused)
        } else {
            // The seed's shape can be checked only against the result, so between the sweeps.
            self.both_sweeps(
                Derivative::Sweep,
                quote!(let #seed = #runtime::fitted_seeds(&#result, #seed); #spread),
            )
        };
        let checks = self.outputs().map(|parameter| self.check(parameter, "adj", "shadow", kind));
        let (start, finish) = self.new_gradients(kind);
        let (lend_outputs, held) = self.lend_outputs(Order::Adjoint, kind);
        let lease = if is_fused { self.fused_lease() } else { self.lease() };
        let lend = self.lend_gradients(Order::Adjoint);
        let finish_outputs = self.finish_outputs(held, quote!(finish_for));
        EntryPoint {
            name: if kind == EntryKind::Batch { "vjp_batch" } else { "vjp" },
            summary: match kind {
                EntryKind::Batch => {
                    "The value of {}, and the product of each seed with its Jacobian, from one tape.\n\n\
                      It takes an array where `vjp` takes a seed or a shadow, and panics as that does."
                }
                _ => {
                    "The value of {}, and the product of a seed with its Jacobian.\n\n\
                      The shadow of a `&mut` parameter holds its seed before the call, and the adjoint of \
                      its initial contents after.\n\n\
                      # Panics\n\nIf the seed or a shadow does not have the shape of its value."
                }
            },
            kind,
            extra: seed_input.into_iter().chain(self.outputs().map(|p| self.lent(p, "adj", kind))).collect(),
            result: quote!((#value, #gradients_ty)),
            block: quote! {
                #(#checks)*
                #start #lease #lend #lend_outputs
                let #seed = #seeds;
                #sweeps
                #(#finish_outputs)*
                (#result, #finish)
            },
        }
    }

    fn jvp(&self, kind: EntryKind) -> EntryPoint {
        let runtime = &self.runtime;
        let Variables { along, result, .. } = Variables::default();
        let value = &self.signature.result;
        let result_tan = local("result_tan__");
        let (tangents, lend) = self.given_tangents(kind);
        let (lend_outputs, held) = self.lend_outputs(Order::Tangent, kind);
        let checks = self.outputs().map(|parameter| self.check(parameter, "tan", "tangent", kind));
        let finish = self.finish_outputs(held, quote!(finish_as));
        let pass = self.forward_pass(true);
        let pattern = kind.array(&result_tan);
        let tangent_ty = kind.each(self.types().tangent(value));
        EntryPoint {
            name: if kind == EntryKind::Batch { "jvp_batch" } else { "jvp" },
            summary: match kind {
                EntryKind::Batch => {
                    "The value of {}, and its derivative along each of several directions, in one pass.\n\n\
                      It takes an array where `jvp` takes a tangent or a shadow, and panics as that does."
                }
                _ => {
                    "The value of {}, and its derivative along the given tangents.\n\n\
                      The shadow of a `&mut` parameter holds its tangent, before the call and after.\n\n\
                      # Panics\n\nIf a tangent does not have its parameter's shape."
                }
            },
            kind,
            extra: tangents.into_iter().chain(self.outputs().map(|p| self.lent(p, "tan", kind))).collect(),
            result: quote!((#value, #tangent_ty)),
            block: quote! {
                #lend #(#checks)* #lend_outputs
                let (#result, #result_tan) = #pass;
                #(#finish)*
                let #pattern = #runtime::tangents_of(#along, &#result, #result_tan);
                (#result, #result_tan)
            },
        }
    }

    fn eval_into(&self) -> Option<EntryPoint> {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let value = &self.signature.result;
        if is_primitive_float(value) || self.signature.returns_unit() || has_lifetimes(value) {
            return None;
        }
        let out = local("out__");
        let run = if self.has(Mode::Forward) {
            let pass = self.forward_pass(false);
            quote!(#pass.0)
        } else {
            let lease = self.lease();
            let record = self.record(Derivative::Sweep, |p| p.passing == Passing::Shared);
            quote!({ #lease #record })
        };
        Some(EntryPoint {
            name: "eval_into",
            summary: "Writes the value of {} to the last argument, and reuses its storage.",
            kind: EntryKind::Buffer,
            extra: vec![quote!(#out: &mut #value)],
            result: quote!(()),
            block: quote!(let #along = #runtime::Many::<0>; #runtime::Refill::refill(#out, #run);),
        })
    }

    /// A parameter through which the user lends tangents to be written.
    fn lent(&self, parameter: &Parameter, suffix: &str, kind: EntryKind) -> TokenStream {
        let name = parameter.shadow_name(suffix);
        let ty = self.types().tangent(&parameter.referent);
        let ty = kind.each(quote!(&mut #ty));
        quote!(#name: #ty)
    }

    /// Checks what the user has lent, or given by reference.
    fn check(&self, parameter: &Parameter, suffix: &str, role: &str, kind: EntryKind) -> TokenStream {
        let runtime = &self.runtime;
        let value = borrowed(parameter);
        let label = label(parameter);
        let tangent = parameter.shadow_name(suffix);
        match kind {
            EntryKind::Batch => quote!(#runtime::check_shapes(#value, &#tangent, #role, #label);),
            _ => quote!(#runtime::check_shape(#value, #tangent, #role, #label);),
        }
    }

    /// The parameters for the inputs' tangents, and statements that check them and bind their shadows.
    pub(super) fn given_tangents(&self, kind: EntryKind) -> (Vec<TokenStream>, TokenStream) {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let given = self.inputs().map(|parameter| {
            let name = parameter.shadow_name("tan");
            let ty = self.types().tangent(&parameter.referent);
            let (ty, borrow) = match (is_consumed(parameter), kind) {
                (false, _) => (quote!(&#ty), quote!(#name)),
                (true, EntryKind::Batch) => (ty, quote!(#name.each_ref())),
                (true, _) => (ty, quote!(&#name)),
            };
            let ty = kind.each(ty);
            let check = self.check(parameter, "tan", "tangent", kind);
            let array = kind.array(&name);
            let lend = quote! {
                let #name = #borrow;
                #check
                let mut #name = #runtime::Given::new(#along, #array);
                let #name = #name.shadow();
            };
            (quote!(#name: #ty), lend)
        });
        given.unzip()
    }

    /// Statements that bind the outputs' shadows, and the variables that hold those until they are finished.
    fn lend_outputs(&self, order: Order, kind: EntryKind) -> (TokenStream, Vec<Ident>) {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let lend = self.outputs().map(|output| {
            let shadow = output.shadow_name(order.suffix());
            let held = output.shadow_name("held__");
            let array = kind.array(&shadow);
            (quote!(let mut #held = #runtime::updated(#along, #array); let #shadow = #held.shadow();), held)
        });
        lend.unzip()
    }

    /// Statements that give the outputs' shadows back, each by a `method` that looks at its output.
    fn finish_outputs(&self, held: Vec<Ident>, method: TokenStream) -> impl Iterator<Item = TokenStream> {
        // A result that borrows from an output keeps it from being looked at.
        let is_borrowed = has_lifetimes(&self.signature.result);
        self.outputs().map(borrowed).zip(held).map(move |(output, held)| {
            if is_borrowed { quote!(#held.finish();) } else { quote!(#held.#method(#output);) }
        })
    }

    /// Statements that start a zero gradient for each input, and an expression that finishes them.
    pub(super) fn new_gradients(&self, kind: EntryKind) -> (TokenStream, TokenStream) {
        self.gradients_named("grad", kind)
    }

    pub(super) fn gradients_named(&self, suffix: &str, kind: EntryKind) -> (TokenStream, TokenStream) {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let values = self.inputs().map(borrowed);
        let names: Vec<_> = self.inputs().map(|parameter| parameter.shadow_name(suffix)).collect();
        let gradients =
            tuple(names.iter().map(|name| quote!(#runtime::held(::core::iter::Iterator::next(&mut #name)))));
        let (width, gradients) = match kind {
            EntryKind::Batch => {
                (quote!(__WIDTH), quote!(::core::array::from_fn(#[inline(always)] |_| #gradients)))
            }
            _ => (quote!(1), gradients),
        };
        (
            quote!(#(let mut #names = #runtime::gradients::<_, _, #width>(#along, #values);)*),
            quote!({ #(let mut #names = #runtime::into_iter(#names.finish());)* #gradients }),
        )
    }

    /// Binds each input's shadow of this order to that of its gradient.
    pub(super) fn lend_gradients(&self, order: Order) -> TokenStream {
        self.lend_named("grad", order)
    }

    pub(super) fn lend_named(&self, suffix: &str, order: Order) -> TokenStream {
        let lend = self.inputs().map(|input| {
            let shadow = input.shadow_name(order.suffix());
            let gradient = input.shadow_name(suffix);
            quote!(let #shadow = #gradient.shadow();)
        });
        lend.collect()
    }
}
