//! Lets code run twice under a checkpoint: what may have an effect runs once, and its answer is kept.
//!
//! Any sweep may be called under a checkpoint, so all have these hooks. How a type is kept is found by
//! method resolution, at the end of the body, where rustc has inferred it. Types are tied together in
//! dead code, where a key keeps no borrow alive.

use super::cursor::Run;
use super::keys::Keyed;
use super::{Emitter, code};
use crate::ir::{Argument, Callee, Constructor, Effect, Mutability, Op, OpId, OpKind, Pass, Phase, Value};
use crate::schedule::Input;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

const MOST_UNFOUND: usize = 32;

/// What the body writes down for second runs.
#[derive(Default)]
pub(super) struct Journal<'a> {
    /// All that is saved anywhere in the body. A [`Kept`] holds a position in this.
    inputs: Vec<&'a Input>,
    /// What is written down in a way that is still to be found, oldest first.
    unfound: Vec<Kept>,
}

impl<'a> Journal<'a> {
    pub fn position_of(&mut self, input: &'a Input) -> usize {
        self.inputs.iter().position(|&known| known == input).unwrap_or_else(|| {
            self.inputs.push(input);
            self.inputs.len() - 1
        })
    }
}

/// Something that is written down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kept {
    Answer(Value),
    /// These hold the position of an [`Input`].
    State(usize),
    Context {
        input: usize,
        may_be_reference: bool,
    },
    /// One of the places that this operation changes.
    Followed(OpId, usize),
}

impl Emitter<'_> {
    /// The key of the way that `kept` is written down.
    pub(super) fn keeper(&mut self, kept: Kept) -> Ident {
        if !self.keys.has(Keyed::Keeper(kept)) {
            self.journal.unfound.push(kept);
        }
        self.key(Keyed::Keeper(kept))
    }

    /// Says that `kept` has the type of `place`.
    pub(super) fn tie(&mut self, kept: Kept, place: impl quote::ToTokens) -> TokenStream {
        let key = self.key(Keyed::Kept(kept));
        let rt = self.rt();
        self.dead(code!(self, #key.is(#rt::key_of(&#place));))
    }

    /// A key of the type of `kept`, with lifetimes of its own.
    pub(super) fn kept_type(&mut self, kept: Kept) -> TokenStream {
        let key = self.key(Keyed::Kept(kept));
        let rt = self.rt();
        let tie = self.dead(code!(self, it.is(#key);));
        code!(self, { let it = #rt::key(); #tie it })
    }

    /// A long region does not wait for the end of the body. See Note [Few open questions].
    pub(super) fn find_old_keepers(&mut self) -> TokenStream {
        self.find_keepers(self.journal.unfound.len().saturating_sub(MOST_UNFOUND))
    }

    pub(super) fn find_all_keepers(&mut self) -> TokenStream {
        self.find_keepers(self.journal.unfound.len())
    }

    /// A statement that finds the way for the `count` oldest that have none yet.
    fn find_keepers(&mut self, count: usize) -> TokenStream {
        let all: Vec<_> = self.journal.unfound.drain(..count).collect();
        let find = |kept| {
            let keeper = self.key(Keyed::Keeper(kept));
            let key = self.key(Keyed::Kept(kept));
            let owned = self.function.has_maps.then(|| code!(self, .__unless_keys_borrow()));
            let key = code!(self, #key #owned);
            let way = match kept {
                Kept::Context { may_be_reference: true, .. } => code!(self, #key.__holder(#key.__keeper())),
                Kept::Context { .. } => code!(self, #key.__keeper().whole()),
                Kept::Answer(_) | Kept::State(_) | Kept::Followed(..) => code!(self, #key.__keeper()),
            };
            code!(self, #keeper.is(#way);)
        };
        let found: TokenStream = all.into_iter().map(find).collect();
        if found.is_empty() { found } else { self.dead(found) }
    }

    /// `expr`, or in a second run its answer. [`Self::note`] has to follow its definition.
    /// `or` may add a condition under which it runs again.
    pub(super) fn once(&mut self, result: Value, expr: TokenStream, or: Option<TokenStream>) -> TokenStream {
        let kept = Kept::Answer(result);
        let keeper = self.keeper(kept);
        if self.nesting.run == Run::Second {
            let ty = self.kept_type(kept);
            return code!(self, #ty.of(tape.recall(#keeper)));
        }
        code!(self, if tape.runs_effects() #or { #expr } else { tape.recall(#keeper) })
    }

    pub(super) fn note(&mut self, result: Value) -> TokenStream {
        let kept = Kept::Answer(result);
        let name = self.name(result);
        let keeper = self.keeper(kept);
        let tie = self.tie(kept, &name);
        if self.nesting.run == Run::Second {
            TokenStream::new()
        } else {
            code!(self, #tie tape.note(#keeper, &#name);)
        }
    }

    /// The statements of an opaque operation or a plain call: `setup`, and `define` of `expr`.
    pub(super) fn effect(
        &mut self,
        op: &Op,
        setup: TokenStream,
        expr: TokenStream,
        define: impl Fn(&mut Self, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let result = op.results.first().copied().filter(|&result| self.is_named(result));
        let is_second = self.nesting.run == Run::Second;
        let diverges = matches!(&op.kind, OpKind::Opaque(opaque) if opaque.effect == Effect::Diverges);
        if diverges && self.function.options.forbids_unreachable_code {
            let call = if is_second { code!(self, ::core::unreachable!()) } else { quote!({ #setup #expr }) };
            let rt = self.rt();
            let otherwise = result.map(|_| code!(self, else { #rt::key().any() }));
            let statement = define(self, code!(self, if true { #call } #otherwise));
            let dead_end = crate::syntax::dead_end();
            return code!(self, #statement #dead_end);
        }
        if is_second && diverges {
            return define(self, code!(self, ::core::unreachable!()));
        }
        if self.nesting.run == Run::Only || diverges || !crate::analysis::is_skipped(op) {
            let statement = define(self, expr);
            return quote!(#setup #statement);
        }
        if let Some((walk, result)) = self.spanning_walk(op).zip(result) {
            let is_passive = self.fresh("is_passive");
            let or_passive = Some(code!(self, || #is_passive));
            let expr =
                self.inside(self.nesting.in_run(Run::Either), |this| this.once(result, expr, or_passive));
            let statement = define(self, expr);
            let note = self.note(result);
            return code!(self,
                let #is_passive = #walk.is_passive();
                #setup
                #statement
                if !#is_passive { #note }
            );
        }
        let mut tokens = if is_second { TokenStream::new() } else { setup };
        if let Some(result) = result {
            let expr = self.once(result, expr, None);
            tokens.extend([define(self, expr), self.note(result)]);
        } else if !is_second {
            let statement = define(self, expr);
            tokens.extend(code!(self, if tape.runs_effects() { #statement }));
        }
        // The result may hold the borrow, and then what is written through it cannot be followed.
        let changes = self.schedule.reruns.followed.get(&op.id()).is_some_and(|places| !places.is_empty());
        if changes && result.is_some_and(|result| !self.function.is_scalar(result)) {
            let rt = self.rt();
            return code!(self, #tokens tape.obstruct(#rt::Obstacle::BorrowedChange););
        }
        tokens.extend(self.follow(op));
        tokens
    }

    /// Statements that note or recall what the effects of `op` have left in variables.
    pub(super) fn follow(&mut self, op: &Op) -> TokenStream {
        let places = self.schedule.reruns.followed.get(&op.id()).filter(|_| self.nesting.run != Run::Only);
        let mut tokens = TokenStream::new();
        for (at, place) in places.into_iter().flatten().enumerate() {
            let kept = Kept::Followed(op.id(), at);
            let place = self.place(place, Mutability::Unique);
            let keeper = self.keeper(kept);
            let tie = (self.nesting.run != Run::Second).then(|| self.tie(kept, &place));
            tokens.extend(code!(self, #tie tape.follow(#keeper, &mut #place);));
        }
        tokens
    }

    /// Keeps `op` from a second run if that would go wrong: a destructor would run twice, an iterator may
    /// have effects, or a callee would leave out what its effects do to a constant.
    pub(super) fn guard(&mut self, op: &Op) -> TokenStream {
        let rt = self.rt();
        let mut tokens = TokenStream::new();
        match &op.kind {
            OpKind::Declare => return self.start_walk(op.places[0].root),
            _ if self.nesting.run != Run::Either => {}
            OpKind::Construct(Constructor::Record(..)) if self.is_named(op.results[0]) => {
                let name = self.name(op.results[0]);
                tokens.extend(code!(self,
                    if #rt::key_of(&#name).__has_destructor() { tape.obstruct(#rt::Obstacle::Destructor); }
                ));
            }
            OpKind::Call(call)
                if call.phase == Phase::Record
                    && !matches!(call.callee, Callee::Operator(_) | Callee::Dense(..)) =>
            {
                let is_lent =
                    |argument: &&Argument| matches!(argument.pass, Pass::Borrow(_, Mutability::Unique));
                for argument in call.arguments.iter().filter(is_lent) {
                    let is_inert =
                        self.inertness(op, argument).unwrap_or(code!(self, #rt::key::<#rt::Yes>()));
                    tokens.extend(code!(self, tape.obstruct_if(#is_inert, #rt::Obstacle::LentConstant);));
                }
            }
            _ => {}
        }
        tokens
    }
}
