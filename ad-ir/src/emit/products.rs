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
        for Product { target, factors, axes: [rows, columns, summed], overwrites } in &nest.products {
            let own = self.layout(target, [*rows, *columns], &limits);
            checks.push(code!(self, #own.is_distinct()));
            let operands = [(&factors[0], [*rows, *summed]), (&factors[1], [*summed, *columns])].map(
                |(factor, axes)| {
                    let layout = self.layout(factor, axes, &limits);
                    let floats = self.floats(factor);
                    if self.function.vars[factor.sequence.root].shadow {
                        let reach = self.change_shadow(
                            &factor.sequence,
                            |shadow| quote_spanned!(span=> #layout.floats_of(#shadow)),
                        );
                        checks.push(code!(self, { #reach true }));
                    }
                    checks.push(code!(self, #layout.is_finite_in(#floats)));
                    code!(self, (#layout, #floats))
                },
            );
            let multiply =
                |floats| quote_spanned!(span=> #own.multiply(#floats, [#(#operands),*], #overwrites));
            work.extend(if self.function.vars[target.sequence.root].shadow {
                self.change_shadow(&target.sequence, |shadow| {
                    multiply(quote_spanned!(span=> #own.floats_of(#shadow)))
                })
            } else {
                let sequence = self.place(&target.sequence, Mutability::Unique);
                checks.push(code!(self, #own.is_in(&#sequence[..])));
                let multiply = multiply(code!(self, &mut #sequence[..]));
                code!(self, #multiply;)
            });
        }
        for matrix in &nest.taken {
            let layout = self.layout(matrix, [0, 1], &limits);
            checks.push(code!(self, #layout.is_distinct()));
            work.extend(self.change_shadow(
                &matrix.sequence,
                |shadow| quote_spanned!(span=> #layout.clear(#layout.floats_of(#shadow))),
            ));
        }
        let sizes = self.values(&nest.limits);
        let again = self.unwrap_parameters(&nest.reread);
        code!(self,
            let mut #done = false;
            let #limits = [#(#sizes),*];
            #[cfg(not(debug_assertions))]
            if #(#conditions)&&* {
                #again
                if #(#checks)&&* {
                    #work
                    #done = true;
                }
            }
            if !#done { #loops }
        )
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
