//! Saves what a loop's body or a closure takes from around it, and binds copies of that for a second run.

use super::cursor::{Nesting, Run};
use super::journal::Kept;
use super::{Emitter, code};
use crate::analysis::Slot;
use crate::hash::HashSet;
use crate::ir::{Kind, Mutability, Passing, Place, Step, Storage, Var};
use crate::schedule::{Input, Saved};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

/// The copies that stand for variables in the second run that is being printed.
#[derive(Default)]
pub(super) struct StandIns {
    /// The variables whose names are those of references to their copies.
    borrowed: HashSet<Var>,
    fields: Vec<(Slot, TokenStream)>,
    /// In a pack, the slices through which the elements of sequences are read.
    sequences: Vec<(Place, TokenStream)>,
}

impl StandIns {
    pub fn is_borrowed(&self, var: Var) -> bool {
        self.borrowed.contains(&var)
    }

    pub fn name_sequence(&mut self, sequence: &Place, slice: TokenStream) {
        self.sequences.push((sequence.clone(), slice));
    }

    /// Forgets the last `count` that were named.
    pub fn forget_sequences(&mut self, count: usize) {
        self.sequences.truncate(self.sequences.len() - count);
    }

    /// What stands for the start of `path`, and the rest of that.
    pub fn of_fields<'p>(&self, root: Var, path: &'p [Step]) -> Option<(TokenStream, &'p [Step])> {
        for (sequence, slice) in &self.sequences {
            if let Some((start, rest @ [Step::Index(..), ..])) = path.split_at_checked(sequence.path.len())
                && sequence.is_same(&Place { root, path: start.to_vec(), ty: sequence.ty })
            {
                return Some((slice.clone(), rest));
            }
        }
        self.fields.iter().find_map(|(slot, copy)| {
            let (start, rest) = path.split_at_checked(slot.fields.len()).filter(|_| slot.var == root)?;
            let is_same =
                |(step, field): (&Step, &syn::Member)| matches!(step, Step::Field(member) if member == field);
            start.iter().zip(&slot.fields).all(is_same).then(|| (copy.clone(), rest))
        })
    }
}

/// The code that makes an input there again.
#[derive(Default)]
pub(super) struct Rebinding {
    /// Statements for outside the second run, which may be a closure.
    pub before: TokenStream,
    /// Statements for its start.
    pub bind: TokenStream,
}

/// A part of the state, as a second run owns it.
pub(super) struct Restored {
    pub holder: Ident,
    pub read: TokenStream,
    /// The holder is the primal variable itself, whose buffers can go back to the pool.
    pub is_variable: bool,
}

/// How generated code holds an input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holding {
    Owned,
    /// Behind a parameter's `&` or `&mut`.
    Shared,
    Unique,
    OwnShadow,
    LentShadow,
}

impl<'a> Emitter<'a> {
    /// A statement that keeps the current step from a second run, if `saved` is not all that it needs.
    pub(super) fn refuse_unsaved(&self, saved: &Saved) -> Option<TokenStream> {
        let rt = self.rt();
        saved.has_closure_tangent.then(|| code!(self, tape.obstruct(#rt::Obstacle::ClosureTangent);))
    }

    fn holding(&self, input: &Input) -> Holding {
        let Input::Slot(slot) = input else { return Holding::Owned };
        let data = &self.function.vars[slot.var];
        match data.storage {
            Storage::Param(..) if data.shadow => Holding::LentShadow,
            _ if data.shadow => Holding::OwnShadow,
            Storage::Param(_, Passing::Shared) => Holding::Shared,
            Storage::Param(_, Passing::Unique) if slot.fields.is_empty() => Holding::Unique,
            _ => Holding::Owned,
        }
    }

    fn as_state(&mut self, input: &'a Input) -> Kept {
        Kept::State(self.journal.position_of(input))
    }

    fn as_context(&mut self, input: &'a Input) -> Kept {
        let may_be_reference = match input {
            Input::Value(_) => false,
            Input::Slot(slot) => {
                let kind = self.function.types.kind(self.function.vars[slot.var].ty);
                !slot.fields.is_empty() || matches!(kind, Kind::Unknown | Kind::Ref(_) | Kind::Sequence(..))
            }
        };
        Kept::Context { input: self.journal.position_of(input), may_be_reference }
    }

    /// The key of the way that `input` is written down. A shadow is always cloned.
    fn way(&mut self, input: &Input, kept: Kept) -> TokenStream {
        let rt = self.rt();
        match (self.holding(input), kept) {
            (Holding::OwnShadow | Holding::LentShadow, Kept::State(_)) => {
                code!(self, #rt::key::<#rt::ByClone>())
            }
            (Holding::OwnShadow | Holding::LentShadow, _) => code!(self, #rt::key::<#rt::ByClone>().whole()),
            _ => self.keeper(kept).into_token_stream(),
        }
    }

    /// What is written down for `input`, and a statement that gives `kept` its type.
    fn written_down(&mut self, input: &Input, kept: Kept) -> (TokenStream, Option<TokenStream>) {
        let expr = match input {
            Input::Value(value) => self.value(*value),
            Input::Slot(slot) => {
                let name = self.var_name(slot.var);
                let rt = self.rt();
                match self.function.vars[slot.var].storage {
                    _ if self.holding(input) == Holding::LentShadow => {
                        code!(self, #rt::copy_of_lent(#name.as_deref()))
                    }
                    Storage::Deferred if self.stand_ins.is_borrowed(slot.var) => code!(self, (*#name)),
                    Storage::Deferred => quote!(#name),
                    _ => self.place(&slot.place(self.function), Mutability::Shared),
                }
            }
        };
        let tie = (self.nesting.run != Run::Second).then(|| self.tie(kept, &expr));
        (expr, tie)
    }

    /// A statement that `save` makes of the way to keep a part of the state, and of that part.
    pub(super) fn save_state(
        &mut self,
        input: &'a Input,
        save: impl FnOnce(&Self, TokenStream, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let kept = self.as_state(input);
        let way = self.way(input, kept);
        let (expr, tie) = self.written_down(input, kept);
        let save = save(self, way, expr);
        quote!(#tie #save)
    }

    /// The flag that says whether `input` is passed again, if it is part of a shared parameter.
    fn again(&self, input: &Input) -> Option<TokenStream> {
        match input {
            Input::Slot(slot) if let Storage::Param(at, _) = self.function.vars[slot.var].storage => {
                let flag = self.signature.parameters[at].shadow_name("again");
                (self.holding(input) == Holding::Shared).then(|| quote!(#flag))
            }
            _ => None,
        }
    }

    /// Statements that write the context to `log`, but for the parameters that are passed again.
    pub(super) fn save_context(&mut self, saved: &'a Saved, log: &TokenStream) -> TokenStream {
        let mut tokens = TokenStream::new();
        for input in &saved.context {
            let kept = self.as_context(input);
            let way = self.way(input, kept);
            let (expr, tie) = self.written_down(input, kept);
            let save = code!(self, #tie #way.hold(#log, &#expr););
            tokens.extend(match self.again(input) {
                Some(again) => code!(self, if !#again { #save }),
                None => save,
            });
        }
        tokens
    }

    /// The key of what a lent shadow points to.
    fn target_of(&mut self, shadow: Var, rebinding: &mut Rebinding) -> Ident {
        let target = self.fresh("target");
        let name = self.var_name(shadow);
        let rt = self.rt();
        rebinding.before.extend(code!(self, let #target = #rt::target_key(&#name);));
        target
    }

    /// Reads the context from the `Option` of a log that `source` is. From here on its copies stand in for
    /// it.
    pub(super) fn restore_context(&mut self, saved: &'a Saved, source: &TokenStream) -> Rebinding {
        let [log, context, views, holder] =
            ["log", "context", "views", "holder"].map(|name| self.fresh(name));
        let rt = self.rt();
        let mut rebinding = Rebinding::default();
        let mut holders = Vec::new();
        let mut viewings = Vec::new();
        for (at, input) in saved.context.iter().enumerate() {
            let at = syn::Index::from(at);
            let kept = self.as_context(input);
            let way = self.way(input, kept);
            let ty = self.kept_type(kept);
            let mut view = code!(self, #rt::held(#views.as_ref()).#at);
            if let Input::Slot(slot) = input
                && let Some(again) = self.again(input)
            {
                let name = self.var_name(slot.var);
                let fields = &slot.fields;
                holders.push(code!(self, (!#again).then(|| #way.holder(#ty, #log))));
                viewings.push(code!(self, #context.#at.as_ref().map(|#holder| #way.view(#ty, #holder))));
                view = code!(self, #rt::held(#view.as_deref().or(#name.map(|it| &(*it) #(.#fields)*))));
            } else {
                holders.push(code!(self, #way.holder(#ty, #log)));
                viewings.push(code!(self, #way.view(#ty, &#context.#at)));
            }
            let bind = self.bind_view(input, &view, &mut rebinding);
            rebinding.bind.extend(bind);
        }
        if !holders.is_empty() {
            rebinding.before.extend(code!(self,
                let #context = #source.map(|#log| (#(#holders,)*));
                let #views = #context.as_ref().map(|#context| (#(#viewings,)*));
            ));
        }
        rebinding
    }

    /// `view` derefs to a copy of `input`.
    fn bind_view(&mut self, input: &Input, view: &TokenStream, rebinding: &mut Rebinding) -> TokenStream {
        let slot = match input {
            Input::Slot(slot) => slot,
            Input::Value(value) => {
                let name = self.name(*value);
                return code!(self, let #name = *#view;);
            }
        };
        let mut name = self.var_name(slot.var);
        match self.holding(input) {
            Holding::LentShadow => {
                let target = self.target_of(slot.var, rebinding);
                let rt = self.rt();
                return code!(self, let mut #name = #rt::relent(#target, &*#view););
            }
            _ if !slot.fields.is_empty() => {
                name = self.fresh("field");
                self.stand_ins.fields.push((slot.clone(), code!(self, (*#name))));
            }
            _ => _ = self.stand_ins.borrowed.insert(slot.var),
        }
        code!(self, let #name = &*#view;)
    }

    /// Reads the state from `log`. From here on its copies stand in for it.
    pub(super) fn restore_state(
        &mut self,
        saved: &'a Saved,
        log: &Ident,
        rebinding: &mut Rebinding,
    ) -> Vec<Restored> {
        let rt = self.rt();
        let mut restored = Vec::new();
        for input in &saved.state {
            let kept = self.as_state(input);
            let way = self.way(input, kept);
            let ty = self.kept_type(kept);
            let mut read = code!(self, #way.restore(#ty, #log));
            let holding = self.holding(input);
            let holder = match input {
                Input::Value(value) => self.name(*value),
                Input::Slot(slot) if !slot.fields.is_empty() => {
                    let field = self.fresh("field");
                    self.stand_ins.fields.push((slot.clone(), quote!(#field)));
                    field
                }
                Input::Slot(slot) if matches!(holding, Holding::Owned | Holding::OwnShadow) => {
                    self.var_name(slot.var)
                }
                Input::Slot(slot) => {
                    let copy = self.fresh("copy");
                    let name = self.var_name(slot.var);
                    let lent = if holding == Holding::LentShadow {
                        let target = self.target_of(slot.var, rebinding);
                        code!(self, #rt::relent_mut(#target, &mut #copy))
                    } else {
                        read = code!(self, #way.restore_copy(#ty, #log));
                        code!(self, &mut *#copy)
                    };
                    rebinding.bind.extend(code!(self, let mut #name = #lent;));
                    copy
                }
            };
            let is_variable = holding == Holding::Owned && matches!(input, Input::Slot(_));
            restored.push(Restored { holder, read, is_variable });
        }
        restored
    }

    /// Prints a second run. The copies that `print` binds stand in for their originals until it returns.
    pub(super) fn in_second_run<R>(&mut self, print: impl FnOnce(&mut Self) -> R) -> R {
        let printed = self.inside(Nesting { run: Run::Second, is_replaying: false, ..self.nesting }, print);
        // A second run has no reverse sweep in it, so they do not nest.
        self.stand_ins = StandIns::default();
        printed
    }
}
