//! The user's constant code, with our names in place of its variables.

use super::{Emitter, code};
use crate::hash::HashMap;
use crate::ir::{Access, Mutability, Op, Opaque, Operand};
use crate::names::each_free;
use Mutability::{Shared, Unique};
use proc_macro2::TokenStream;
use quote::quote;

impl Emitter<'_> {
    pub(super) fn opaque(&mut self, op: &Op, opaque: &Opaque) -> TokenStream {
        let mut accesses = vec![Shared; op.places.len()];
        for capture in &opaque.captures {
            if let (Operand::Place(at), Access::Own | Access::Borrow(Unique)) =
                (capture.source, capture.access)
            {
                accesses[at] = Unique;
            }
        }
        let (mut tokens, places) = self.places_together(&op.places.iter().zip(accesses).collect::<Vec<_>>());
        let mut replacements = HashMap::default();
        for capture in &opaque.captures {
            let replacement = match (capture.source, capture.access) {
                // The runtime's functions only borrow a key.
                (Operand::Value(at), _)
                    if self.function.types.is_handle(self.function.ty(op.args[at]))
                        && matches!(opaque.expr, syn::Expr::Call(_)) =>
                {
                    quote::ToTokens::into_token_stream(self.name(op.args[at]))
                }
                (Operand::Value(at), _) => self.value(op.args[at]),
                (Operand::Place(at), Access::Own) => places[at].clone(),
                (Operand::Place(at), access) => {
                    let name = self.fresh(&capture.name);
                    let borrowed = self.borrow(
                        places[at].clone(),
                        if access == Access::Borrow(Unique) { Unique } else { Shared },
                    );
                    tokens.extend(code!(self, let #name = #borrowed;));
                    if access == Access::Look { code!(self, (*#name)) } else { quote!(#name) }
                }
            };
            replacements.insert(&*capture.name, replacement);
        }
        let mut expr = opaque.expr.clone();
        each_free(&mut expr, &mut |name, _| replacements.get(&*name.to_string()).cloned());
        // A `break` that a macro hides is an error in a labelled block, where it would leave our loop.
        let expr = if opaque.may_hide_exit { code!(self, 'opaque: { #expr }) } else { self.pooled(expr) };
        self.effect(op, tokens, expr, |this, expr| {
            let Some(written) = &opaque.annotation else { return this.statement(op, expr) };
            let name = this.name(op.results[0]);
            let restated = this.function.is_scalar(op.results[0]).then(|| this.statement(op, quote!(#name)));
            code!(this, let #name: #written = #expr; #restated)
        })
    }

    /// `expr`, with its storage from the pool if it makes an empty `Vec`.
    fn pooled(&self, expr: syn::Expr) -> TokenStream {
        let rt = self.rt();
        match &expr {
            syn::Expr::Call(syn::ExprCall { func, args, .. })
                if **func == syn::parse_quote!(Vec::with_capacity) =>
            {
                code!(self, #rt::vec_with_room(#args))
            }
            _ => quote!(#expr),
        }
    }
}
