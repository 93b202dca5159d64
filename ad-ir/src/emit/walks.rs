//! The [walks](crate::analysis::walks): rustc's word that they have no effects, and their places in
//! snapshots.

use super::cursor::Run;
use super::{Emitter, code};
use crate::analysis::walks::Walk;
use crate::hash::HashMap;
use crate::ir::{Access, Mutability, Op, OpKind, Operand, Var};
use crate::names::each_free;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

impl Emitter<'_> {
    /// Statements for after the declaration of `var`, if that holds a walk.
    pub(super) fn start_walk(&mut self, var: Var) -> TokenStream {
        let walks = &self.schedule.reruns.walks;
        let is_checked = |walk: &&Walk| self.nesting.run == Run::Either || !walk.spans.is_empty();
        let Some(walk) = walks.iter().find(|walk| walk.state == var).filter(is_checked) else {
            return TokenStream::new();
        };
        let obstacle = self.fresh("obstacle");
        let verdicts = self.verdicts(walk);
        let name = self.var_name(var);
        let rt = self.rt();
        let refusal = (self.nesting.run == Run::Either).then(|| code!(self, tape.obstruct_by(#obstacle);));
        let count =
            (!walk.spans.is_empty()).then(|| code!(self, let mut #name = #rt::Walk::new(#name, #obstacle);));
        code!(self, let #obstacle = ::core::option::Option::None #(.or(#verdicts))*; #refusal #count)
    }

    /// For each root, an `Option` of why it cannot be gone through twice.
    fn verdicts(&mut self, walk: &Walk) -> Vec<TokenStream> {
        let source = walk.source();
        let OpKind::Opaque(opaque) = &source.kind else { unreachable!("a walk starts with the user's code") };
        let mut operands = HashMap::default();
        for capture in &opaque.captures {
            let operand = match capture.source {
                Operand::Value(at) => self.value(source.args[at]),
                Operand::Place(at) => self.place(&source.places[at], Mutability::Shared),
            };
            let operand = match capture.access {
                Access::Borrow(access) => self.borrow(operand, access),
                Access::Own | Access::Look => operand,
            };
            operands.insert(&*capture.name, code!(self, (#operand)));
        }
        let rt = self.rt();
        let verdict = |root: &syn::Expr| {
            let mut root = root.clone();
            each_free(&mut root, &mut |name, _| operands.get(&*name.to_string()).cloned());
            let tie = self.dead(code!(self, it.is(#rt::key_of(&(#root)));));
            code!(self, { let it = #rt::key(); #tie it.__obstacle() })
        };
        walk.roots().into_iter().map(verdict).collect()
    }

    /// The iterator that `op` advances, if that goes on from one step of a checkpointed loop to the next.
    pub(super) fn spanning_walk(&mut self, op: &Op) -> Option<Ident> {
        let is_its =
            |walk: &&Walk| !walk.spans.is_empty() && walk.steps.iter().any(|step| step.id() == op.id());
        let state = self.schedule.reruns.walks.iter().find(is_its)?.state;
        Some(self.var_name(state))
    }

    /// A statement that makes the iterator again, as far on as the snapshot in `log` says.
    pub(super) fn restore_walk(&mut self, walk: &Walk, log: &Ident) -> TokenStream {
        let source = walk.source();
        let make = self.op(source);
        let made = self.name(source.results[0]);
        let name = self.var_name(walk.state);
        let rt = self.rt();
        let started = if walk.chain.is_some() { code!(self, #rt::foreign(#made)) } else { quote!(#made) };
        code!(self, let mut #name = #rt::Walk::restore(#log, || { #make #started });)
    }
}
