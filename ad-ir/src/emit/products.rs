//! Hands a nest that multiplies matrices to matrixmultiply, if they are large enough and in bounds.

use super::{Emitter, code};
use crate::ir::{Mutability, Op};
use crate::schedule::products::{Matrix, Nest, Product};
use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;

impl Emitter<'_> {
    /// `loops`, which run only if the products could not be taken in their place.
    pub(super) fn products_or(&mut self, op: &Op, nest: &Nest, loops: TokenStream) -> TokenStream {
        self.at(op.span);
        let rt = self.rt();
        let span = self.span();
        let [done, limits] = ["multiplied", "limits"].map(|stem| self.fresh(stem));
        let mut conditions = vec![code!(self, #rt::products::are_worthwhile(#limits))];
        conditions.extend(self.conditions_for_lanes(&nest.reread));
        let mut checks = Vec::new();
        let mut work = TokenStream::new();
        for product in &nest.products {
            work.extend(self.multiply(product, &limits, &mut checks));
        }
        for matrix in &nest.taken {
            let layout = self.layout(matrix, [0, 1], &limits);
            checks.push(code!(self, #layout.is_distinct()));
            let clear = |shadow| quote_spanned!(span=> #layout.clear(#layout.floats_of(#shadow)));
            work.extend(self.change_shadow(&matrix.sequence, clear));
        }
        let sizes = self.values(&nest.limits);
        let parameters = self.unwrap_parameters(&nest.reread);
        code!(self,
            let mut #done = false;
            let #limits = [#(#sizes),*];
            #[cfg(not(debug_assertions))]
            if #(#conditions)&&* {
                #parameters
                if #(#checks)&&* {
                    #work
                    #done = true;
                }
            }
            if !#done { #loops }
        )
    }

    /// A statement that takes the product. It adds to `checks` what has to hold for that.
    fn multiply(&mut self, product: &Product, limits: &Ident, checks: &mut Vec<TokenStream>) -> TokenStream {
        let &Product { ref target, ref factors, axes: [rows, columns, summed], overwrites } = product;
        let span = self.span();
        let own = self.layout(target, [rows, columns], limits);
        checks.push(code!(self, #own.is_distinct()));
        let left = self.factor(&factors[0], [rows, summed], limits, checks);
        let right = self.factor(&factors[1], [summed, columns], limits, checks);
        let multiply = |floats| quote_spanned!(span=> #own.multiply(#floats, [#left, #right], #overwrites));
        if self.function.vars[target.sequence.root].shadow {
            let multiply = |shadow| multiply(quote_spanned!(span=> #own.floats_of(#shadow)));
            return self.change_shadow(&target.sequence, multiply);
        }
        let sequence = self.place(&target.sequence, Mutability::Unique);
        checks.push(code!(self, #own.is_in(&#sequence[..])));
        let multiply = multiply(code!(self, &mut #sequence[..]));
        code!(self, #multiply;)
    }

    fn factor(
        &mut self,
        factor: &Matrix,
        axes: [usize; 2],
        limits: &Ident,
        checks: &mut Vec<TokenStream>,
    ) -> TokenStream {
        let span = self.span();
        let layout = self.layout(factor, axes, limits);
        let floats = self.floats(factor);
        if self.function.vars[factor.sequence.root].shadow {
            // A shadow is made long enough first.
            let reach = |shadow| quote_spanned!(span=> #layout.floats_of(#shadow));
            let reach = self.change_shadow(&factor.sequence, reach);
            checks.push(code!(self, { #reach true }));
        }
        checks.push(code!(self, #layout.is_finite_in(#floats)));
        code!(self, (#layout, #floats))
    }

    fn layout(&mut self, matrix: &Matrix, axes: [usize; 2], limits: &Ident) -> TokenStream {
        let start = self.polynomial(&matrix.start);
        let strides = axes.map(|axis| self.polynomial(&matrix.strides[axis]));
        let rt = self.rt();
        code!(self, #rt::products::Layout::new(#start, [#(#limits[#axes]),*], [#(#strides),*]))
    }

    fn floats(&mut self, Matrix { sequence, .. }: &Matrix) -> TokenStream {
        let rt = self.rt();
        if self.function.vars[sequence.root].shadow {
            let shadow = self.shadow(sequence);
            return code!(self, #rt::products::floats(#shadow));
        }
        let sequence = self.place(sequence, Mutability::Shared);
        code!(self, &#sequence[..])
    }
}
