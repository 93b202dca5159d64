//! The entry points of second order: forward mode over reverse.

use super::bodies::Variables;
use super::entry::{EntryKind, EntryPoint};
use super::repeated::list;
use super::{Function, local};
use crate::options::Mode;
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::Order;
use quote::quote;

impl Function<'_> {
    /// Binds the result, and adds the tangent of its gradient to the inputs' `adj_tan`, and the `gradient` to
    /// their `adj`.
    fn second_pass(&self, gradient: bool) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { seed, .. } = Variables::default();
        let zeros =
            self.outputs().flat_map(|output| Order::ALL.map(|order| self.scratch_shadow(output, order)));
        let lease = self.lease();
        let fused = self.fused_with(Derivative::SecondFused, gradient);
        quote!(#lease #(#zeros)* let #seed = (#runtime::unit_seed(), #runtime::zero()); #fused)
    }

    pub(super) fn hvp(&self) -> Option<EntryPoint> {
        let (tangents, lend) = self.given_tangents(EntryKind::Plain);
        let (start, finish) = self.new_gradients(EntryKind::Plain);
        let lend_gradients = self.lend_gradients(Order::AdjointTangent);
        let pass = self.second_pass(false);
        self.has(Mode::Hessian).then(|| EntryPoint {
            name: "hvp",
            summary: "The product of the Hessian of {} with the given tangents.\n\n\
                      # Panics\n\nIf a tangent does not have its parameter's shape.",
            kind: EntryKind::Scalar,
            extra: tangents,
            result: self.gradients_type(),
            block: quote!(#lend #start #lend_gradients #pass #finish),
        })
    }

    pub(super) fn grad_and_hvp(&self) -> Option<EntryPoint> {
        let hvp = self.hvp()?;
        let (_, lend) = self.given_tangents(EntryKind::Plain);
        let [(start, finish), (start_product, finish_product)] =
            ["grad", "product__"].map(|suffix| self.gradients_named(suffix, EntryKind::Plain));
        let lend_gradients = self.lend_gradients(Order::Adjoint);
        let lend_products = self.lend_named("product__", Order::AdjointTangent);
        let pass = self.second_pass(true);
        let gradients = self.gradients_type();
        Some(EntryPoint {
            name: "grad_and_hvp",
            summary: "The gradient of {}, and the product of its Hessian with the given tangents, from one \
                      pass.\n\n\
                      # Panics\n\nIf a tangent does not have its parameter's shape.",
            result: quote!((#gradients, #gradients)),
            block: quote! {
                #lend #start #start_product #lend_gradients #lend_products #pass (#finish, #finish_product)
            },
            ..hvp
        })
    }

    pub(super) fn hessian(&self) -> Option<EntryPoint> {
        if !self.has(Mode::Hessian) || self.may_keep_a_borrow() || self.has_stateful_closure() {
            return None;
        }
        let runtime = &self.runtime;
        let Variables { along, result, .. } = Variables::default();
        let [zeros, room, columns, sums, pass, can_repeat] =
            ["zeros__", "room__", "columns__", "sums__", "pass__", "can_repeat__"].map(local);
        let names = list(self.inputs().map(|input| input.shadow_name("adj_tan")));
        let lend = self.inputs().map(|input| {
            let sum = input.shadow_name("adj_tan");
            let lent = self.as_lent(input, &sum);
            quote!(let #sum = #lent;)
        });
        let start = self.zeros();
        let spares = self.spares();
        let second_pass = self.second_pass(false);
        let passes = self.passes(quote! {
            let mut #sums = #runtime::zero_like(#along, &#zeros);
            let #names = &mut #sums;
            #(#lend)* #second_pass
            #columns.expect(&#result);
            #columns.push_slopes(&mut #room, &#sums);
        });
        Some(EntryPoint {
            name: "hessian",
            summary: "The Hessian of {}, with a row and a column for each float of its differentiated \
                      parameters.\n\n\
                      The function runs once for each column, and at least once more as a check.",
            kind: EntryKind::Scalar,
            extra: Vec::new(),
            result: quote!(#runtime::jacobian::Matrix),
            block: quote! {
                #start #spares
                let mut #room = ::core::clone::Clone::clone(&#zeros);
                #passes #runtime::jacobian::by_columns(#along, &#zeros, #can_repeat, #pass)
            },
        })
    }
}
