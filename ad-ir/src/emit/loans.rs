//! Lends a call the shadows of its arguments.
//!
//! Two parts of one shadow cannot be borrowed at once, so each but the first is moved out for the
//! length of the call, or copied if it is only read.

use super::{Emitter, code};
use crate::ir::{Argument, Call, Mutability, Op, Order, Pass, Phase, Place, Storage, Var};
use proc_macro2::TokenStream;
use quote::quote;

impl Emitter<'_> {
    /// Statements for before the call, the loans in the form that it takes, and statements for after it.
    /// Loans that are `bare` do not go through the rule.
    pub(super) fn loans(
        &mut self,
        op: &Op,
        call: &Call,
        bare: bool,
    ) -> (TokenStream, TokenStream, TokenStream) {
        let mut before = TokenStream::new();
        let mut tuples = Vec::new();
        let mut after = TokenStream::new();
        for &order in self.derivative.orders() {
            let loans = self.loans_of(op, call, order, &mut before, &mut after);
            let mut loans: Vec<_> = loans
                .into_iter()
                .map(|loan| match (loan, bare) {
                    (Some(loan), true) => loan,
                    (Some(loan), false) => code!(self, rule.lend(#loan)),
                    (None, true) => quote!(()),
                    (None, false) => code!(self, rule.unlent()),
                })
                .collect();
            for (argument, loan) in call.arguments.iter().zip(&mut loans) {
                if let Some(at) = argument.loans[order as usize]
                    && order == Order::Tangent
                    && argument.is_spent
                    && call.phase != Phase::Replay
                    && !bare
                {
                    *loan = self.given_away(&op.places[at], loan);
                }
            }
            tuples.push(code!(self, (#(#loans,)*)));
        }
        (before, self.together(&tuples), after)
    }

    /// The loan of a tangent that the callee may move. One that this function may not move is only `lent`.
    fn given_away(&mut self, tangent: &Place, lent: &TokenStream) -> TokenStream {
        let rt = self.rt();
        let name = self.var_name(tangent.root);
        let reached = self.shadow_mut(tangent);
        let moved = code!(self, rule.lend(#rt::Moved(#reached)));
        if !self.is_lent(tangent) {
            return moved;
        }
        code!(self, match #rt::Loaned::moved(&mut #name) {
            ::core::option::Option::Some(it) => #moved,
            _ => #lent,
        })
    }

    /// One thing as itself, and more as a tuple.
    pub(super) fn together(&self, things: &[TokenStream]) -> TokenStream {
        if let [only] = things { only.clone() } else { code!(self, (#(#things),*)) }
    }

    /// `None` where the sweep uses no shadows.
    fn loans_of(
        &mut self,
        op: &Op,
        call: &Call,
        order: Order,
        before: &mut TokenStream,
        after: &mut TokenStream,
    ) -> Vec<Option<TokenStream>> {
        let rt = self.rt();
        let mut loans = Vec::new();
        let shadow_of = |argument: &Argument| argument.loans[order as usize].map(|at| &op.places[at]);
        let root_of = |argument: &Argument| shadow_of(argument).map(|shadow| shadow.root);
        let is_used = (order == Order::Tangent) != (call.phase == Phase::Replay);
        let is_captured = |root: Var| op.regions.iter().any(|region| region.touches(root));
        let shares = |argument: &Argument| {
            call.arguments.iter().filter(|other| root_of(other) == root_of(argument)).count() > 1
                || root_of(argument).is_some_and(is_captured)
        };
        // In forward mode a closure's parameter that is used twice cannot be a `&mut`.
        let writes = |argument: &Argument| {
            order != Order::Tangent
                || matches!(argument.pass, Pass::Borrow(_, Mutability::Unique))
                || matches!(argument.pass, Pass::Native(_)) && !shares(argument)
        };
        for (at, argument) in call.arguments.iter().enumerate() {
            let Some(shadow) = shadow_of(argument) else {
                loans.push(is_used.then(|| code!(self, #rt::Absent)));
                continue;
            };
            let mut writers = call
                .arguments
                .iter()
                .enumerate()
                .filter(|(_, other)| root_of(other) == Some(shadow.root) && writes(other));
            let is_contested =
                writers.next().is_some_and(|(first, _)| first != at) || is_captured(shadow.root);
            let name = self.var_name(shadow.root);
            let lent = match (writes(argument), is_contested) {
                (false, false) => self.shadow(shadow),
                (true, false)
                    if matches!(self.function.vars[shadow.root].storage, Storage::Callback)
                        && shadow.path.is_empty() =>
                {
                    code!(self, &mut #name)
                }
                (true, false) => self.optional(shadow, |reached| reached),
                (false, true) => {
                    let copy = self.fresh("copy");
                    let read = self.shadow(shadow);
                    before.extend(code!(self, let #copy = #rt::copied(#read);));
                    code!(self, ::core::option::Option::Some(&#copy))
                }
                (true, true) => {
                    let moved = self.fresh("moved");
                    let taken = self.optional(shadow, |reached| quote!(#rt::Target::taken(#reached)));
                    let restored = self.change_shadow(shadow, |reached| quote!(#rt::add(#reached, #moved)));
                    before.extend(code!(self, let mut #moved = #taken;));
                    after.extend(
                        code!(self, if let ::core::option::Option::Some(#moved) = #moved { #restored }),
                    );
                    code!(self, #moved.as_mut())
                }
            };
            loans.push(Some(lent));
        }
        loans
    }

    /// An `Option` of what `reach` makes of a `&mut` to the shadow.
    pub(super) fn optional(
        &mut self,
        shadow: &Place,
        reach: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let name = self.var_name(shadow.root);
        let reached = reach(self.shadow_mut(shadow));
        if self.is_lent(shadow) {
            code!(self, #name.as_deref_mut().map(|it| #reached))
        } else {
            code!(self, ::core::option::Option::Some(#reached))
        }
    }
}
