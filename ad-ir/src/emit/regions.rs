//! A region as statements, and an `if` of two regions.

use super::{Emitter, code};
use crate::ir::{Op, Region};
use crate::schedule::{RegionPlan, share_a_check};
use proc_macro2::TokenStream;
use quote::quote;

impl Emitter<'_> {
    pub(super) fn statements(&mut self, region: &Region) -> TokenStream {
        let Some(plan) = self.schedule.of_region(region) else { return TokenStream::new() };
        self.name_partials(&plan.nearby_calls);
        if plan.is_long {
            return self.long_statements(plan);
        }
        plan.stretches.iter().map(|(_, stretch)| self.stretch(stretch)).collect()
    }

    /// Declares each key before the stretch that first needs it. See Note [Few open questions].
    fn long_statements(&mut self, plan: &RegionPlan) -> TokenStream {
        let outer = self.keys.open_scope();
        let mut tokens = TokenStream::new();
        for (due, stretch) in &plan.stretches {
            let statements = [self.each(due.iter().copied()), self.stretch(stretch), self.find_old_keepers()];
            tokens.extend([self.keys.take_declarations()].into_iter().chain(statements));
        }
        let unused = self.each(plan.unused.iter().copied());
        tokens.extend([self.keys.take_declarations(), unused, self.close_key_scope(outer)]);
        tokens
    }

    pub(super) fn each<'a>(&mut self, ops: impl IntoIterator<Item = &'a Op>) -> TokenStream {
        let function = self.function;
        let ops = Vec::from_iter(ops);
        let mut tokens = TokenStream::new();
        for ops in ops.chunk_by(|a, b| share_a_check(function, a, b)) {
            let op = ops[0];
            self.at(op.span);
            if ops.len() > 1 {
                tokens.extend(self.floats_on_tape(ops));
                continue;
            }
            tokens.extend([self.declare_partials(op), self.check_writes_by_index(op)]);
            tokens.extend(self.op(op));
            self.at(op.span);
            tokens.extend(self.guard(op));
            for &result in &op.results {
                tokens.extend(self.bind_keys(result));
            }
            tokens.extend([
                self.expect_no_loss(op),
                self.expect_faithful_clone(op),
                self.expect_no_destructor(op),
            ]);
        }
        tokens
    }

    /// A region as a block, whose value is what it yields.
    fn block(&mut self, region: &Region) -> TokenStream {
        let statements = self.statements(region);
        let yields = self.values(&region.yields);
        if yields.is_empty() {
            code!(self, { #statements })
        } else {
            code!(self, { #statements (#(#yields),*) })
        }
    }

    pub(super) fn branch(&mut self, op: &Op) -> TokenStream {
        let condition = self.value(op.args[0]);
        let then = self.block(&op.regions[0]);
        let otherwise = self.block(&op.regions[1]);
        let results = self.names_of(&op.results);
        // Without them, each level of a deep nest would leave rustc some open questions.
        let types =
            op.results.iter().map(|&result| self.written_type(self.function.ty(result)).unwrap_or(quote!(_)));
        match (&results[..], op.regions[1].ops.is_empty()) {
            ([], true) => code!(self, if #condition #then),
            ([], false) => code!(self, if #condition #then else #otherwise;),
            _ => code!(self, let (#(#results),*): (#(#types),*) = if #condition #then else #otherwise;),
        }
    }
}
