//! Where the printing is: at which of the user's tokens, and inside what generated code.

use super::Emitter;
use crate::Derivative;
use crate::RUNTIME_ALIAS;
use proc_macro2::{Ident, Span};

/// `quote!` at the current operation.
macro_rules! code {
    ($printer:expr, $($tokens:tt)*) => { quote::quote_spanned!($printer.span()=> $($tokens)*) };
}
pub(super) use code;

/// The operation that is being printed, which rustc's errors should point at.
pub(super) struct Cursor<'a> {
    /// The path of the runtime's hidden module, as it was given.
    pub runtime: &'a syn::Path,
    span: Span,
}

impl<'a> Cursor<'a> {
    pub fn new(runtime: &'a syn::Path) -> Self {
        Self { runtime, span: Span::mixed_site() }
    }
}

/// Which time the code runs, since a checkpoint runs some twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Run {
    Only,
    /// It may be a first run or a second.
    Either,
    Second,
}

/// What is open around the code that is being printed.
#[derive(Clone, Copy)]
pub(super) struct Nesting {
    pub is_in_loop: bool,
    pub is_in_closure: bool,
    /// In the reverse half of a split sweep, where parameters are `Option`s.
    pub is_replaying: bool,
    pub run: Run,
}

impl Nesting {
    pub fn of_body(derivative: Derivative) -> Self {
        // Any sweep may be called under a checkpoint.
        let run = if derivative.is_split() { Run::Either } else { Run::Only };
        Self { is_in_loop: false, is_in_closure: false, is_replaying: false, run }
    }

    pub fn in_loop(self) -> Self {
        Self { is_in_loop: true, ..self }
    }

    pub fn in_run(self, run: Run) -> Self {
        Self { run, ..self }
    }

    /// In code that may run again.
    pub fn under_checkpoint(self) -> Self {
        if self.run == Run::Only { self.in_run(Run::Either) } else { self }
    }
}

impl Emitter<'_> {
    pub(super) fn at(&mut self, span: Span) {
        self.cursor.span = Span::mixed_site().located_at(span);
    }

    pub(super) fn span(&self) -> Span {
        self.cursor.span
    }

    /// The runtime, at the current operation.
    pub(super) fn rt(&self) -> Ident {
        Ident::new(RUNTIME_ALIAS, self.span())
    }

    pub(super) fn inside<R>(&mut self, nesting: Nesting, print: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.nesting, nesting);
        let printed = print(self);
        self.nesting = outer;
        printed
    }
}
