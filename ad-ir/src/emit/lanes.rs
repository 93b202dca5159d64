//! What vector loops, packs and matrix products all print: their conditions, and indices from before the
//! loop.

use super::{Emitter, code};
use crate::analysis::Polynomial;
use crate::ir::{Value, Var};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeSet;

/// Statements that do some of a loop's iterations in lanes.
pub(super) struct InLanes {
    /// The variable that counts those.
    pub done: Ident,
    pub statements: TokenStream,
}

impl Emitter<'_> {
    /// A body is compiled for its lanes only if it has loops, and a closure never is.
    pub(super) fn enabled_lanes(&self) -> TokenStream {
        let rt = self.rt();
        let is_enabled = self.nesting.is_in_loop && !self.nesting.is_in_closure;
        if is_enabled { code!(self, lanes) } else { code!(self, #rt::baseline()) }
    }

    /// There has to be one direction, since a batch has its own in the lanes, and no spills.
    pub(super) fn conditions_for_lanes(&mut self, reread: &BTreeSet<Var>) -> Vec<TokenStream> {
        let rt = self.rt();
        let is_single = self.derivative.is_batched().then(|| code!(self, #rt::is_single(along)));
        is_single.into_iter().chain(reread.iter().map(|&var| self.is_passed_again(var))).collect()
    }

    /// Takes the parameters that were passed again out of their `Option`s.
    pub(super) fn unwrap_parameters(&mut self, reread: &BTreeSet<Var>) -> TokenStream {
        let function = self.function;
        let is_replaying = self.nesting.is_replaying;
        let optional = reread.iter().filter(|&&var| is_replaying && !function.vars[var].shadow);
        let names: Vec<_> = optional.map(|&var| self.var_name(var)).collect();
        let rt = self.rt();
        code!(self, #(let #names = #rt::held(#names);)*)
    }

    pub(super) fn is_slope(&self, value: Value) -> bool {
        self.function.types.slope_of(self.function.ty(value)).is_some()
    }

    /// The float from a lane with the type of `value`, which may be a derivative along one direction.
    pub(super) fn float_as(&self, value: Value, float: TokenStream) -> TokenStream {
        let rt = self.rt();
        if self.is_slope(value) { code!(self, #rt::only_slope(along, #float)) } else { float }
    }

    /// The reverse of [`Self::float_as`].
    pub(super) fn plain_float(&mut self, value: Value) -> TokenStream {
        let tokens = self.value(value);
        let rt = self.rt();
        if self.is_slope(value) { code!(self, #rt::Slope::along(#tokens, 0)) } else { tokens }
    }

    pub(super) fn polynomial(&mut self, polynomial: &Polynomial) -> TokenStream {
        self.polynomial_in_first_lane(polynomial, |_| false)
    }

    /// A factor that `varies` stands for its first lane.
    pub(super) fn polynomial_in_first_lane(
        &mut self,
        polynomial: &Polynomial,
        varies: impl Fn(Value) -> bool,
    ) -> TokenStream {
        polynomial.terms().fold(code!(self, 0_usize), |sum, (factors, coefficient)| {
            let size = coefficient.unsigned_abs() as usize;
            let product = factors.iter().fold(quote!(#size), |product, &factor| {
                let first = varies(factor).then(|| code!(self, .first));
                let factor = self.value(factor);
                code!(self, #product.wrapping_mul(#factor #first))
            });
            if coefficient < 0 {
                code!(self, #sum.wrapping_sub(#product))
            } else {
                code!(self, #sum.wrapping_add(#product))
            }
        })
    }
}
