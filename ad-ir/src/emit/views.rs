//! Slices that stand for `Vec`s in a loop.

use super::cursor::Run;
use super::{Emitter, code};
use crate::ir::{Op, Storage};
use crate::schedule::View;
use proc_macro2::TokenStream;

impl<'a> Emitter<'a> {
    /// A second run has stand-ins of its own.
    fn views_of(&self, op: &Op) -> &'a [View] {
        if self.nesting.run == Run::Second { &[] } else { self.schedule.views_of(op) }
    }

    fn is_of_tape(&self, view: &View) -> bool {
        matches!(self.function.vars[view.var].storage, Storage::Tape)
    }

    /// The loop `op`, as `print` gives it, after the statements that make its views.
    pub(super) fn with_views(
        &mut self,
        op: &Op,
        print: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let mut tokens = self.open_views(op, false);
        tokens.extend(print(self));
        for view in self.views_of(op) {
            self.views.remove(&view.var);
        }
        tokens
    }

    /// The views of the tape, which only the scalar loop has: packs keep things of their own on it.
    pub(super) fn view_blocks(&mut self, op: &Op) -> TokenStream {
        self.open_views(op, true)
    }

    fn open_views(&mut self, op: &Op, of_tape: bool) -> TokenStream {
        let rt = self.rt();
        let mut tokens = TokenStream::new();
        for view @ &View { var, access, len } in self.views_of(op) {
            if self.is_of_tape(view) != of_tape {
                continue;
            }
            let whole = self.function.place(var);
            let slice = match len {
                Some(len) => {
                    let shadow = self.shadow_mut(&whole);
                    let len = self.value(len);
                    code!(self, #rt::lengthened(#shadow, #len))
                }
                None => {
                    let whole = self.place(&whole, access);
                    self.borrow(code!(self, #whole[..]), access)
                }
            };
            let name = self.fresh(&self.function.vars[var].name.clone());
            tokens.extend(code!(self, let mut #name = #slice;));
            self.views.insert(var, name);
        }
        tokens
    }
}
