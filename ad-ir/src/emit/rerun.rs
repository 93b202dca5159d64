//! Saves what a loop's body or a closure takes from around it, and binds copies of that for a second run.
//!
//! The *state* is what the code changes, and is saved again and again. The *context* is what it only reads,
//! and is saved once.

use super::journal::{Kept, Run};
use super::{Emitter, code};
use crate::analysis::{Definition, Layout, Reload, Slot, Surroundings};
use crate::ir::{Kind, Mutability, Op, Passing, Step, Storage, Value, Var};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Input {
    Value(Value),
    Slot(Slot),
}

pub(super) struct Saved {
    pub state: Vec<Input>,
    pub context: Vec<Input>,
    /// It uses the tangent of a parameter of a closure around it, for which no copy can stand.
    has_closure_tangent: bool,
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

impl Saved {
    pub fn is_empty(&self) -> bool {
        self.state.is_empty() && self.context.is_empty() && !self.has_closure_tangent
    }
}

impl Emitter<'_> {
    /// What to save of `around` at `first`, for a second run at the position `second`.
    pub(super) fn saved(&self, around: Surroundings, layout: &Layout, first: &Op, second: usize) -> Saved {
        let function = self.function;
        // The outermost operation around `first` may be a loop, all of whose writes then come in between.
        let mut start = Definition { op: None, region: function.body.id, position: 1 };
        for outermost in &function.body.ops {
            let mut size = 0;
            let mut is_around = false;
            outermost.walk(&mut |op| {
                size += 1;
                is_around |= op.id() == first.id();
            });
            if is_around {
                break;
            }
            start.position += size;
        }
        let is_still_there = |slot: &Slot| {
            layout.homes.get(&slot.var).is_none_or(|&home| home == function.body.id)
                && layout.reload(&slot.place(function), false, &start, Some(second)) == Some(Reload::InScope)
        };
        let is_closure_tangent = |slot: &Slot| {
            function.vars[slot.var].shadow && matches!(function.vars[slot.var].storage, Storage::Callback)
        };
        let has_closure_tangent = around.read.iter().chain(&around.written).any(is_closure_tangent);
        let values = around.values.into_iter().filter(|value| !self.constants.contains_key(value));
        let read = around.read.into_iter().filter(|slot| !is_closure_tangent(slot) && !is_still_there(slot));
        Saved {
            state: around
                .written
                .into_iter()
                .filter(|slot| !is_closure_tangent(slot))
                .map(Input::Slot)
                .collect(),
            context: values.map(Input::Value).chain(read.map(Input::Slot)).collect(),
            has_closure_tangent,
        }
    }

    /// A statement that keeps the current step from a second run, if `saved` is not all that it needs.
    pub(super) fn refuse_unsaved(&self, saved: &Saved) -> Option<TokenStream> {
        let rt = &self.rt;
        saved.has_closure_tangent.then(|| code!(self, tape.spoil(#rt::Obstacle::ClosureTangent);))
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

    fn position_of(&mut self, input: &Input) -> usize {
        let inputs = &mut self.reruns.inputs;
        inputs.iter().position(|known| known == input).unwrap_or_else(|| {
            inputs.push(input.clone());
            inputs.len() - 1
        })
    }

    fn as_state(&mut self, input: &Input) -> Kept {
        Kept::State(self.position_of(input))
    }

    fn as_context(&mut self, input: &Input) -> Kept {
        let may_be_reference = matches!(input, Input::Slot(slot) if !slot.fields.is_empty()
            || matches!(self.function.types.kind(self.function.vars[slot.var].ty), Kind::Unknown | Kind::Ref(_) | Kind::Sequence(..)));
        Kept::Context { input: self.position_of(input), may_be_reference }
    }

    /// The key of the way that `input` is written down. A shadow is always cloned.
    fn way(&mut self, input: &Input, kept: Kept) -> TokenStream {
        let rt = self.rt.clone();
        match (self.holding(input), kept) {
            (Holding::OwnShadow | Holding::LentShadow, Kept::State(_)) => {
                code!(self, #rt::key::<#rt::ByClone>())
            }
            (Holding::OwnShadow | Holding::LentShadow, _) => code!(self, #rt::key::<#rt::ByClone>().whole()),
            _ => quote::ToTokens::into_token_stream(self.keeper(kept)),
        }
    }

    /// What is written down for `input`, and a statement that gives `kept` its type.
    fn written_down(&mut self, input: &Input, kept: Kept) -> (TokenStream, Option<TokenStream>) {
        let expr = match input {
            Input::Value(value) => self.value(*value),
            Input::Slot(slot) => {
                let name = self.var_name(slot.var);
                let rt = &self.rt;
                match self.function.vars[slot.var].storage {
                    _ if self.holding(input) == Holding::LentShadow => {
                        code!(self, #rt::copy_of_lent(#name.as_deref()))
                    }
                    Storage::Deferred if self.borrowed.contains(&slot.var) => code!(self, (*#name)),
                    Storage::Deferred => quote!(#name),
                    _ => self.place(&slot.place(self.function), Mutability::Shared),
                }
            }
        };
        let tie = (self.run != Run::Second).then(|| self.tie(kept, &expr));
        (expr, tie)
    }

    /// A statement that `save` makes of the way to keep a part of the state, and of that part.
    pub(super) fn save_state(
        &mut self,
        input: &Input,
        save: impl FnOnce(&Self, TokenStream, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let kept = self.as_state(input);
        let way = self.way(input, kept);
        let (expr, tie) = self.written_down(input, kept);
        let save = save(self, way, expr);
        quote!(#tie #save)
    }

    /// The flag that says whether `input` comes again, if it is part of a shared parameter.
    fn again(&self, input: &Input) -> Option<TokenStream> {
        match input {
            Input::Slot(slot) if let Storage::Param(at, _) = self.function.vars[slot.var].storage => {
                let flag = self.signature.parameters[at].shadow_name("again");
                (self.holding(input) == Holding::Shared).then(|| quote!(#flag))
            }
            _ => None,
        }
    }

    /// Statements that write the context to `log`, but for the parameters that come again.
    pub(super) fn save_context(&mut self, saved: &Saved, log: &TokenStream) -> TokenStream {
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
        let rt = &self.rt;
        rebinding.before.extend(code!(self, let #target = #rt::target_key(&#name);));
        target
    }

    /// Reads the context from the `Option` of a log that `source` is. From here on its copies stand in for it.
    pub(super) fn restore_context(&mut self, saved: &Saved, source: &TokenStream) -> Rebinding {
        let [log, context, views, holder] =
            ["log", "context", "views", "holder"].map(|name| self.fresh(name));
        let rt = self.rt.clone();
        let mut rebinding = Rebinding::default();
        let mut holders = Vec::new();
        let mut viewings = Vec::new();
        for (at, input) in saved.context.iter().enumerate() {
            let at = syn::Index::from(at);
            let kept = self.as_context(input);
            let way = self.way(input, kept);
            let ty = self.kept_type(kept);
            let mut view = code!(self, #rt::held(#views.as_ref()).#at);
            if let (Some(again), Input::Slot(slot)) = (self.again(input), input) {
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
                let rt = &self.rt;
                return code!(self, let mut #name = #rt::relent(#target, &*#view););
            }
            _ if !slot.fields.is_empty() => {
                name = self.fresh("field");
                self.reruns.stand_ins.push((slot.clone(), code!(self, (*#name))));
            }
            _ => _ = self.borrowed.insert(slot.var),
        }
        code!(self, let #name = &*#view;)
    }

    /// Reads the state from `log`. From here on its copies stand in for it.
    pub(super) fn restore_state(
        &mut self,
        saved: &Saved,
        log: &Ident,
        rebinding: &mut Rebinding,
    ) -> Vec<Restored> {
        let rt = self.rt.clone();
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
                    self.reruns.stand_ins.push((slot.clone(), quote!(#field)));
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

    /// Emits a second run. The copies that `emit` binds stand in for their originals until it returns.
    pub(super) fn in_second_run<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        let run = std::mem::replace(&mut self.run, Run::Second);
        let is_replaying = std::mem::replace(&mut self.is_replaying, false);
        let result = emit(self);
        self.run = run;
        self.is_replaying = is_replaying;
        // A second run has no reverse sweep in it, so they do not nest.
        self.borrowed.clear();
        self.reruns.stand_ins.clear();
        result
    }

    /// The copy that stands in for the fields at the start of `path`, and the rest of that.
    pub(super) fn stand_in<'p>(&self, root: Var, path: &'p [Step]) -> Option<(TokenStream, &'p [Step])> {
        self.reruns.stand_ins.iter().find_map(|(slot, copy)| {
            let (start, rest) = path.split_at_checked(slot.fields.len()).filter(|_| slot.var == root)?;
            let is_same =
                |(step, field): (&Step, &syn::Member)| matches!(step, Step::Field(member) if member == field);
            start.iter().zip(&slot.fields).all(is_same).then(|| (copy.clone(), rest))
        })
    }
}

/// What the emitter keeps for second runs.
#[derive(Default)]
pub(super) struct Reruns {
    /// All that is saved anywhere in the body. A [`Kept`] holds a position in this.
    inputs: Vec<Input>,
    stand_ins: Vec<(Slot, TokenStream)>,
}
