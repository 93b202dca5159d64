//! The entry points of second order: forward mode over reverse.

use super::bodies::Variables;
use super::entry::{CURVATURES, EntryKind, EntryPoint};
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
        self.second_pass_from(quote!(#runtime::unit_seed()), gradient)
    }

    fn second_pass_from(&self, adjoint: TokenStream, gradient: bool) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { seed, .. } = Variables::default();
        let zeros =
            self.outputs().flat_map(|output| Order::ALL.map(|order| self.scratch_shadow(output, order)));
        let lease = self.lease();
        let fused = self.fused_with(Derivative::SecondFused, gradient);
        quote!(#lease #(#zeros)* let #seed = (#adjoint, #runtime::zero()); #fused)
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

    /// The three Hessians, and the hidden function that they share.
    pub(super) fn hessians(&self) -> Option<[EntryPoint; 4]> {
        if !self.has(Mode::Hessian) || self.may_keep_a_borrow() || self.has_stateful_closure() {
            return None;
        }
        let runtime = &self.runtime;
        let Variables { along, result, .. } = Variables::default();
        let [zeros, room, columns, sums, pass, can_repeat, task, pattern] =
            ["zeros__", "room__", "columns__", "sums__", "pass__", "can_repeat__", "task__", "pattern__"]
                .map(local);
        let names = list(self.inputs().map(|input| input.shadow_name("adj_tan")));
        let lend = self.inputs().map(|input| {
            let sum = input.shadow_name("adj_tan");
            let lent = self.as_lent(input, &sum);
            quote!(let #sum = #lent;)
        });
        let start = self.zeros();
        let spares = self.spares();
        let second_pass = self.second_pass_from(quote!(#columns.seed_shadow()), false);
        let passes = self.passes(quote! {
            let #names = &mut #sums;
            #(#lend)* #second_pass
            #columns.expect(&#result);
            #columns.take_slopes(&mut #room, &mut #sums);
        });
        let krate = self.options.krate();
        let shared = EntryPoint {
            name: CURVATURES,
            summary: "What the Hessians of {} share.",
            kind: EntryKind::SecondTask,
            extra: vec![quote!(#task: __Task)],
            result: quote!(__Task::Output),
            block: quote! {
                #start #spares
                let mut #room = ::core::clone::Clone::clone(&#zeros);
                let mut #sums = #runtime::zero_like(#along, &#zeros);
                #passes #task.by_products(&#zeros, #can_repeat, #pass)
            },
        };
        let dense = EntryPoint {
            name: "hessian",
            summary: "The Hessian of {}, with a row and a column for each float of its differentiated \
                      parameters.\n\n\
                      The function runs once for each column, and at least once more as a check.",
            kind: EntryKind::SecondDelegating,
            extra: Vec::new(),
            result: quote!(#runtime::jacobian::Matrix),
            block: quote!(#runtime::jacobian::Dense),
        };
        let finding = EntryPoint {
            name: "hessian_pattern",
            summary: "Which entries of the Hessian of {} can be non-zero, on the path that these arguments \
                      take.",
            kind: EntryKind::SecondDelegating,
            extra: Vec::new(),
            result: quote!(#krate::sparse::HessianPattern),
            block: quote!(#runtime::sparse::FindHessianPattern),
        };
        let filling = EntryPoint {
            name: "sparse_hessian",
            summary: "The Hessian of {}, with the entries of a pattern from `hessian_pattern`.\n\n\
                      # Panics\n\nIf the Hessian has another shape, or an entry outside the pattern.",
            kind: EntryKind::SecondDelegating,
            extra: vec![quote!(#pattern: &#krate::sparse::HessianPattern)],
            result: quote!(#krate::sparse::Csr<f64>),
            block: quote!(#pattern),
        };
        Some([shared, dense, finding, filling])
    }
}
