//! The runs of floats that are sliced before a loop of packs.

use super::{Brackets, PackPrinter};
use crate::emit::code;
use crate::ir::{Mutability, Op, OpKind, Storage};
use crate::schedule::kind_of;
use crate::schedule::packs::{Extent, Sliced, Slices};
use proc_macro2::{Ident, TokenStream};

impl PackPrinter<'_, '_> {
    /// If a run is out of bounds, the scalar loop does everything, and panics where the plain function would.
    pub(super) fn bracket_slices(&mut self, op: &Op, slices: &Slices, name: &Ident, brackets: &mut Brackets) {
        let Slices { sequence, is_written, runs } = slices;
        let limit = self.scalar.value(op.args[0]);
        let rt = self.scalar.rt();
        let element = self.element();
        let extent = |Extent { start, step, last }: &Extent| {
            let start = self.scalar.polynomial(start);
            match (step, last) {
                (1, 1) => code!(self, (#start, #limit)),
                _ => code!(self, (#start, usize::saturating_mul(#limit - 1, #step).saturating_add(#last))),
            }
        };
        let extents: Vec<_> = runs.iter().map(extent).collect();
        let extents = code!(self, [#(#extents),*]);
        let some = code!(self, ::core::option::Option::Some);
        let data = &self.scalar.function.vars[sequence.root];
        brackets.before.extend(if data.shadow {
            let shadow = self.scalar.shadow_mut(sequence);
            let mut found = code!(self, #rt::shadow_cells::<#element, _>(#shadow, #extents));
            if self.scalar.is_lent(sequence) {
                let whole = self.scalar.var_name(sequence.root);
                found = code!(self, match #whole.as_deref_mut() { #some(it) => #found, _ => ::core::option::Option::None });
            }
            code!(self, let #name = #found;)
        } else if *is_written {
            let whole = self.scalar.place(sequence, Mutability::Unique);
            code!(self, let #name @ #some(_) = #rt::cells_of(&mut #whole[..], #extents) else { return };)
        } else {
            let whole = self.scalar.place(sequence, Mutability::Shared);
            code!(self, let #some(#name) = #rt::runs_of(&#whole[..], #extents) else { return };)
        });
        if matches!(data.storage, Storage::Tape) && !is_written {
            let counter = &self.vars.counter;
            let positions = 0..runs.len();
            brackets
                .opening
                .extend(code!(self, #(#rt::expect_next_block(#name[#positions], #counter.first, false);)*));
        }
    }

    /// Statements that do something with `run`, unless it is of a shadow that is not there.
    pub(super) fn with_cells(&self, sliced: Sliced, statements: TokenStream) -> TokenStream {
        let runs = &self.vars.slices[sliced.sequence];
        let at = sliced.run;
        code!(self, if let ::core::option::Option::Some(it) = #runs { let it = it[#at]; #statements })
    }

    pub(super) fn sliced_access(&mut self, op: &Op, sliced: Sliced) -> TokenStream {
        let live = &self.vars.live;
        let counter = &self.vars.counter;
        let runs = &self.vars.slices[sliced.sequence];
        let at = sliced.run;
        let result = self.result(op);
        if !self.plan.slices[sliced.sequence].is_written {
            return code!(self, let #result = #live.load(#runs[#at], #counter.first););
        }
        let read = result.map(|result| {
            code!(self, let #result = match #runs {
                ::core::option::Option::Some(it) => #live.get(it[#at], #counter.first),
                _ => #live.constant(0.0),
            };)
        });
        let value = self.written_value(op);
        let new = match kind_of(op) {
            OpKind::Load(_) => return code!(self, #read),
            OpKind::Accumulate => code!(self, #live.get(it, #counter.first).plus(#value)),
            _ => value,
        };
        let write = self.with_cells(sliced, code!(self, #live.set(it, #counter.first, #new);));
        code!(self, #read #write)
    }
}
