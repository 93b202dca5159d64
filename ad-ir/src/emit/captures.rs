//! A closure that is passed to a function, as each sweep passes it.
//!
//! The callee may have a checkpoint, so the closure of the reverse sweep can also record again. It does so
//! from what the closure of the forward sweep has saved, which that does only under a checkpoint.

use super::rerun::Rebinding;
use super::{Emitter, code};
use crate::analysis::Surroundings;
use crate::ir::{Call, Op, Origin, Region, Storage, Var};
use crate::schedule::Closure;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeMap;

/// What the closures among a call's arguments need before and after it.
#[derive(Default)]
pub(super) struct AroundCall {
    pub before: TokenStream,
    pub after: TokenStream,
}

impl Emitter<'_> {
    /// The statements of a recording closure, whose parameters are bound.
    pub(super) fn recording_closure(
        &mut self,
        op: &Op,
        call: &Call,
        at: usize,
        around: &mut AroundCall,
    ) -> TokenStream {
        let saved = &self.schedule.reruns.closures[&(call.site, at)].saved;
        let mut saves = TokenStream::new();
        if !saved.is_empty() {
            let [captures, log] = ["captures", "log"].map(|name| self.fresh(name));
            let context = self.save_context(saved, &quote!(#log));
            let mut state = self.refuse_unsaved(saved).unwrap_or_default();
            for input in &saved.state {
                state.extend(
                    self.save_state(input, |this, way, expr| code!(this, tape.note_state(#way, &#expr);)),
                );
            }
            saves = code!(self, if #captures.is_checkpointed(tape) {
                if let ::core::option::Option::Some(#log) = #captures.unsaved() { #context }
                #captures.vouch(tape);
                #state
            });
            around.before.extend(code!(self, let mut #captures = tape.captures();));
            // The reverse sweep takes them up in the order of the arguments.
            let later = &around.after;
            around.after = code!(self, tape.keep_captures(#captures); #later);
        }
        let statements =
            self.inside(self.nesting.under_checkpoint(), |this| this.statements(&op.regions[at]));
        code!(self, #saves #statements)
    }

    /// Statements that record again in a closure of the reverse sweep, whose parameters are bound, and its
    /// result.
    pub(super) fn rerun_closure(&mut self, call: &Call, at: usize, around: &mut AroundCall) -> TokenStream {
        let Closure { body, surroundings, saved } = &self.schedule.reruns.closures[&(call.site, at)];
        let [captures, state, log, result] =
            ["captures", "state", "log", "result"].map(|name| self.fresh(name));
        let rt = self.rt();
        self.in_second_run(|this| {
            let unused = this.unused_loans(body, surroundings);
            let mut rebinding = this.restore_context(saved, &code!(this, #captures.context()));
            let restored = this.restore_state(saved, &log, &mut rebinding);
            let holders: Vec<_> = restored.iter().map(|restored| &restored.holder).collect();
            let reads = restored.iter().map(|restored| &restored.read);
            let mut take = None;
            let mut put_back = None;
            if !saved.is_empty() {
                around.before.extend(code!(this, let mut #captures = tape.resume_captures();));
            }
            if !holders.is_empty() {
                rebinding.before.extend(code!(this, let mut #state = ::core::option::Option::None;));
                take = Some(code!(this,
                    if #captures.begins_step(tape) {
                        let #log = tape.notes();
                        #state = ::core::option::Option::Some((#(#reads,)*));
                    }
                    let (#(mut #holders,)*) = #rt::held(#state.take());
                ));
                put_back = Some(code!(this, #state = ::core::option::Option::Some((#(#holders,)*));));
            }
            around.before.extend([unused.before, rebinding.before]);
            let statements = this.statements(body);
            let recorded = this.recorded(body);
            let binds = [unused.bind, take.unwrap_or_default(), rebinding.bind];
            code!(this, #(#binds)* #statements let #result = #recorded; #put_back #result)
        })
    }

    /// A second run names some lent shadows only for their types, while the call may have borrowed them.
    fn unused_loans(&mut self, body: &Region, around: &Surroundings) -> Rebinding {
        let function = self.function;
        let is_lent = |var: Var| matches!(function.vars[var].storage, Storage::Param(..) | Storage::Callback);
        let outer =
            || around.read.iter().chain(&around.written).map(|slot| slot.var).filter(|&var| is_lent(var));
        let mut parameters: Vec<_> = outer().collect();
        for root in body.roots() {
            if let Some(Origin::Var(parameter)) = function.vars[root].origin
                && matches!(function.vars[parameter].storage, Storage::Param(..))
            {
                parameters.push(parameter);
            }
        }
        let mut names: BTreeMap<String, Ident> = parameters
            .into_iter()
            .filter_map(|parameter| self.lent_shadow(parameter))
            .map(|name| (name.to_string(), name))
            .collect();
        for shadow in outer().filter(|&var| function.vars[var].shadow) {
            let name = self.var_name(shadow);
            if matches!(function.vars[shadow].storage, Storage::Callback) {
                names.insert(name.to_string(), name);
            } else {
                names.remove(&name.to_string());
            }
        }
        let mut rebinding = Rebinding::default();
        for name in names.into_values() {
            let key = self.fresh("key");
            let rt = self.rt();
            rebinding.before.extend(code!(self, let #key = #rt::key_of(&#name);));
            rebinding.bind.extend(code!(self, let mut #name = #key.of(#rt::Unlent::unlent());));
        }
        rebinding
    }
}
