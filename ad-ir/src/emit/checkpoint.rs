//! A checkpointed loop: each step's tape is dropped, and the mirror runs the body again from a snapshot.
//!
//! The *state* is what steps change, and each snapshot has it. The *context* is what they only read,
//! and is saved once.

use super::journal::{Kept, Run};
use super::*;
use crate::analysis::{Layout, Reload, Surroundings};

/// What goes around a loop, and around its body.
#[derive(Default)]
pub(super) struct Wrapping {
    pub before: TokenStream,
    pub step_begins: TokenStream,
    pub step_ends: TokenStream,
    pub after: TokenStream,
}

struct Saved {
    state: Vec<Origin>,
    context: Vec<Origin>,
}

impl<'a> Emitter<'a> {
    /// The loop with this body, and its mirror.
    fn halves(&self, site: RegionId) -> [&'a Op; 2] {
        let mut halves = Vec::new();
        self.function
            .body
            .walk(&mut |op| halves.extend(op.checkpoint().filter(|(other, _)| *other == site).map(|_| op)));
        halves.try_into().unwrap_or_else(|_| unreachable!("a marked loop has one mirror"))
    }

    fn saved(&self, site: RegionId) -> Saved {
        let (function, [forward, mirror], mirrors) = (self.function, self.halves(site), HashMap::new());
        let (around, layout) =
            (Surroundings::of(function, &forward.regions[0], &self.followed), Layout::of(function, &mirrors));
        let [start, end] = [forward, mirror].map(|op| &layout.definitions[&op.results[0]]);
        let is_still_there = |var: Var| {
            let is_shared = matches!(function.vars[var].storage, Storage::Param(_, Passing::Shared));
            (is_shared || start.region == function.body.id)
                && layout.reload(&function.place(var), false, start, Some(end.position))
                    == Some(Reload::InScope)
        };
        let values = around
            .values
            .iter()
            .filter(|value| !self.constants.contains_key(value))
            .copied()
            .map(Origin::Value);
        let vars = around.read.iter().copied().filter(|&var| !is_still_there(var)).map(Origin::Var);
        let carried = forward.regions[0].params[1..].iter().copied().map(Origin::Value);
        Saved {
            state: carried.chain(around.written.iter().copied().map(Origin::Var)).collect(),
            context: values.chain(vars).collect(),
        }
    }

    fn passing(&self, origin: Origin) -> Passing {
        match origin {
            Origin::Var(var) if let Storage::Param(_, passing) = self.function.vars[var].storage => passing,
            _ => Passing::Owned,
        }
    }

    fn holder(&mut self, origin: Origin) -> Ident {
        match origin {
            Origin::Value(value) => self.name(value),
            Origin::Var(var) => self.var_name(var),
        }
    }

    /// A statement that writes `origin` to `log`, unless it is a parameter that comes again.
    fn save(&mut self, origin: Origin, log: TokenStream) -> TokenStream {
        let (name, keeper, rt) = (self.holder(origin), self.keeper(Kept::Whole(origin)), self.rt.clone());
        let is_borrowed = matches!(origin, Origin::Var(var) if self.borrowed.contains(&var));
        let whole = if self.passing(origin) == Passing::Owned && !is_borrowed {
            quote!(#name)
        } else {
            quote!(*#name)
        };
        let tie = (self.run != Run::Second).then(|| self.tie(Kept::Whole(origin), &whole));
        let save = code!(self, #tie #keeper.save(#rt::key(), #log, &#whole););
        match origin {
            Origin::Var(var) if self.passing(origin) == Passing::Shared => {
                let again = self.comes_again(var);
                code!(self, if !#again { #save })
            }
            _ => save,
        }
    }

    fn restore(&mut self, origin: Origin, is_owned: bool, log: &Ident) -> TokenStream {
        let (keeper, ty) = (self.keeper(Kept::Whole(origin)), self.kept_type(Kept::Whole(origin)));
        if is_owned {
            code!(self, #keeper.restore(#ty, #log))
        } else {
            code!(self, #keeper.restore_copy(#ty, #log))
        }
    }

    fn step(&mut self, plan: &Ident, counter: &Ident, state: &[Origin]) -> (TokenStream, TokenStream) {
        let log = self.fresh("snapshot");
        let saves: Vec<_> = state.iter().map(|&origin| self.save(origin, quote!(#log))).collect();
        (
            code!(self, if let ::core::option::Option::Some(#log) = #plan.begin_step(tape, #counter) { #(#saves)* }),
            code!(self, #plan.end_step(tape, #counter);),
        )
    }

    /// What `op` needs if it is a checkpointed loop or the mirror of one.
    pub(super) fn wrapping(&mut self, op: &Op) -> Wrapping {
        let Some((site, marker)) = op.checkpoint() else { return Wrapping::default() };
        let (saved, plan, counter) =
            (self.saved(site), self.fresh("plan"), self.name(op.regions[0].params[0]));
        let Some(&snapshots) = marker.args.first() else { return self.mirror(site, &saved, &plan, &counter) };
        let steps = match op.limit().filter(|_| op.runs_to_its_limit()).map(|limit| self.value(limit)) {
            Some(limit) => code!(self, ::core::option::Option::Some(#limit)),
            None => code!(self, ::core::option::Option::None),
        };
        let saves: Vec<_> =
            saved.context.iter().map(|&origin| self.save(origin, quote!(&mut #plan.context))).collect();
        let (snapshots, (step_begins, step_ends)) =
            (self.value(snapshots), self.step(&plan, &counter, &saved.state));
        let before = code!(self, let mut #plan = tape.checkpoints(#snapshots, #steps); #(#saves)*);
        Wrapping { before, step_begins, step_ends, after: code!(self, tape.keep(#plan);) }
    }

    fn mirror(&mut self, site: RegionId, saved: &Saved, plan: &Ident, counter: &Ident) -> Wrapping {
        let ([log, context, first], rt) =
            (["log", "context", "first"].map(|name| self.fresh(name)), self.rt.clone());
        let (mut copies, mut bind, mut retire) = (Vec::new(), TokenStream::new(), TokenStream::new());
        let outer = (self.run, self.is_replaying, self.borrowed.clone());
        for (at, &origin) in saved.context.iter().enumerate() {
            let (name, at) = (self.holder(origin), syn::Index::from(at));
            let (mut copy, kept) = (
                self.restore(origin, matches!(origin, Origin::Value(_)), &log),
                code!(self, #rt::held(#context.as_ref()).#at),
            );
            bind.extend(match origin {
                Origin::Value(_) => code!(self, let #name = #kept;),
                Origin::Var(var) if self.passing(origin) == Passing::Shared => {
                    let again = self.comes_again(var);
                    copy = code!(self, (!#again).then(|| #copy));
                    code!(self, let #name = #rt::held(#kept.as_deref().or(#name));)
                }
                Origin::Var(var) => {
                    self.borrowed.insert(var);
                    code!(self, let #name = &*#kept;)
                }
            });
            copies.push(copy);
        }
        for &origin in &saved.state {
            let (name, is_owned) = (self.holder(origin), self.passing(origin) == Passing::Owned);
            let restored = self.restore(origin, is_owned, &log);
            bind.extend(code!(self, let mut #name = #restored;));
            bind.extend((!is_owned).then(|| code!(self, let #name = &mut *#name;)));
            retire.extend(
                (is_owned && matches!(origin, Origin::Var(_)))
                    .then(|| code!(self, #rt::key_of(&#name).__retire(#name);)),
            );
        }
        (self.run, self.is_replaying) = (Run::Second, false);
        let body = &self.halves(site)[0].regions[0];
        let (step, carried) = (self.name(body.params[0]), self.values(&body.params[1..]));
        let ((begins, ends), statements) = (self.step(plan, &step, &saved.state), self.statements(body));
        let next = self.values(&body.yields[1..]);
        (self.run, self.is_replaying, self.borrowed) = outer;
        Wrapping {
            before: code!(self, let mut #plan = tape.resume(); let #context = #plan.context().map(|#log| (#(#copies,)*));),
            step_begins: code!(self,
                if let ::core::option::Option::Some((#first, #log)) = #plan.rewind(tape, #counter) {
                    #bind
                    for #step in #first..#counter + 1 {
                        #begins #statements #ends
                        (#(#carried),*) = (#(#next),*);
                    }
                    #retire
                }
            ),
            step_ends: TokenStream::new(),
            after: code!(self, #plan.finish(tape);),
        }
    }
}
