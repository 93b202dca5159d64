//! A checkpointed loop: each step's tape is dropped, and the mirror runs the body again from a snapshot.

use super::{Emitter, code};
use crate::ir::Op;
use crate::schedule::Checkpoint;
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};

/// What goes around a loop, and around its body.
#[derive(Default)]
pub(super) struct Wrapping {
    pub before: TokenStream,
    pub step_begins: TokenStream,
    pub step_ends: TokenStream,
    pub after: TokenStream,
}

impl<'a> Emitter<'a> {
    /// Statements for the start of a step, and for its end.
    fn step(&mut self, of: &'a Checkpoint<'a>, plan: &Ident, counter: &Ident) -> (TokenStream, TokenStream) {
        let Checkpoint { forward, saved, walks } = of;
        let log = self.fresh("snapshot");
        let mut saves = TokenStream::new();
        for input in &saved.state {
            saves.extend(self.save_state(input, |this, way, expr| {
                let rt = this.rt();
                code!(this, #way.save(#rt::key(), #log, &#expr);)
            }));
        }
        let walks: Vec<_> = walks.iter().map(|walk| self.var_name(walk.state)).collect();
        let refusal = self.refuse_unsaved(saved);
        let begins = code!(self,
            if let ::core::option::Option::Some(#log) = #plan.begin_step(tape, #counter) {
                #saves
                #(#walks.save(#log);)*
            }
            #refusal
        );
        // A token of the macro's own would give a panic the attribute's line.
        let arguments = code!(self, tape, #counter);
        let end_step = quote_spanned!(forward.span=> end_step(#arguments));
        (begins, code!(self, #plan.#end_step;))
    }

    /// What `op` needs if it is a checkpointed loop or the mirror of one.
    pub(super) fn wrapping(&mut self, op: &Op) -> Wrapping {
        let Some((site, marker)) = op.checkpoint() else { return Wrapping::default() };
        let checkpoint = &self.schedule.reruns.checkpoints[&site];
        let plan = &self.fresh("plan");
        let counter = self.name(op.regions[0].params[0]);
        let Some(&snapshots) = marker.args.first() else {
            return self.in_second_run(|this| this.mirror(checkpoint, plan, &counter));
        };
        let steps = match op.limit().filter(|_| op.runs_to_its_limit()).map(|limit| self.value(limit)) {
            Some(limit) => code!(self, ::core::option::Option::Some(#limit)),
            None => code!(self, ::core::option::Option::None),
        };

        let saves = self.save_context(&checkpoint.saved, &quote!(&mut #plan.context));
        let snapshots = self.value(snapshots);
        let (step_begins, step_ends) = self.step(checkpoint, plan, &counter);
        let follows = self.follow(op);
        Wrapping {
            before: code!(self, let mut #plan = tape.checkpoints(#snapshots, #steps); #saves),
            step_begins,
            step_ends,
            after: code!(self, tape.keep(#plan); #follows),
        }
    }

    fn mirror(&mut self, of: &'a Checkpoint<'a>, plan: &Ident, counter: &Ident) -> Wrapping {
        let Checkpoint { forward, saved, walks } = of;
        let [log, first] = ["log", "first"].map(|name| self.fresh(name));
        let rt = self.rt();
        let mut rebinding = self.restore_context(saved, &code!(self, #plan.context()));
        let restored = self.restore_state(saved, &log, &mut rebinding);
        let holders = restored.iter().map(|restored| &restored.holder);
        let reads = restored.iter().map(|restored| &restored.read);
        let variables =
            restored.iter().filter(|restored| restored.is_variable).map(|restored| &restored.holder);
        let walks: TokenStream = walks.iter().map(|walk| self.restore_walk(walk, &log)).collect();

        let body = &forward.regions[0];
        let step = self.name(body.params[0]);
        let carried = self.values(&body.params[1..]);
        let (begins, ends) = self.step(of, plan, &step);
        let statements = self.statements(body);
        let next = self.values(&body.yields[1..]);
        let before = &rebinding.before;
        let bind = &rebinding.bind;
        Wrapping {
            before: code!(self, let mut #plan = tape.resume(); #before),
            step_begins: code!(self,
                if let ::core::option::Option::Some((#first, #log)) = #plan.rewind(tape, #counter) {
                    #(let mut #holders = #reads;)*
                    #bind #walks
                    for #step in #first..#counter + 1 {
                        #begins #statements #ends
                        (#(#carried),*) = (#(#next),*);
                    }
                    #(#rt::key_of(&#variables).__retire(#variables);)*
                }
            ),
            step_ends: TokenStream::new(),
            after: code!(self, #plan.finish(tape);),
        }
    }
}
