//! The operations on the tape.

use super::keys::Keyed;
use super::{Emitter, code};
use crate::ir::{Mutability, Op, TapeOp, Ty};
use proc_macro2::TokenStream;

impl Emitter<'_> {
    /// The stack that has the blocks of `float`s.
    pub(super) fn stack_of(&self, float: Ty, access: Mutability) -> TokenStream {
        let name = self.type_name(float);
        match access {
            _ if self.function.types.is_f64(float) => code!(self, tape.reals),
            Mutability::Shared => code!(self, tape.floats::<#name>()),
            Mutability::Unique => code!(self, tape.floats_mut::<#name>()),
        }
    }

    /// Pushes of floats of one type, or pops.
    pub(super) fn floats_on_tape(&mut self, ops: &[&Op]) -> TokenStream {
        let pushed: Vec<_> = ops.iter().flat_map(|op| op.args.iter().copied()).collect();
        let popped: Vec<_> = ops.iter().rev().flat_map(|op| op.results.iter().copied()).collect();
        let float = self.function.ty(pushed.first().copied().unwrap_or_else(|| popped[0]));
        let stack = self.stack_of(float, Mutability::Unique);
        if popped.is_empty() {
            let pushed = self.values(&pushed);
            return code!(self, #stack.push_all([#(#pushed),*]););
        }
        let names = self.names_of(&popped);
        code!(self, let [#(#names),*] = #stack.pop_all();)
    }

    pub(super) fn tape(&mut self, op: &Op, tape: &TapeOp, args: &[TokenStream]) -> TokenStream {
        match *tape {
            TapeOp::Push(_) => code!(self, tape.push(#(#args)*)),
            TapeOp::Pop(Some(value)) if self.usage().popped.contains(&value) => {
                let key = self.key(Keyed::Value(value));
                code!(self, #key.of(tape.pop()))
            }
            TapeOp::Pop(Some(_)) => code!(self, tape.pop()),
            TapeOp::Pop(None) => {
                let float = self.function.types.element(self.function.ty(op.results[0]));
                let float = float.and_then(|float| self.type_name(float));
                let rt = self.rt();
                code!(self, tape.pop::<#rt::std::vec::Vec<#float>>())
            }
            TapeOp::PushBlock(float) => {
                let stack = self.stack_of(float, Mutability::Unique);
                code!(self, #stack.push_block(#(#args)*))
            }
            TapeOp::PopBlock(float) => {
                let stack = self.stack_of(float, Mutability::Unique);
                code!(self, #stack.pop_block(#(#args)*))
            }
            TapeOp::Spill(var) => {
                let again = self.is_passed_again(var);
                code!(self, if !#again { tape.spill().push(#(#args)*); })
            }
            TapeOp::Reread(ref kind) => {
                let name = self.var_name(op.places[0].root);
                let read = self.read(op, kind);
                code!(self, match #name {
                    ::core::option::Option::Some(#name) => #read,
                    _ => tape.spill().pop()
                })
            }
        }
    }
}
