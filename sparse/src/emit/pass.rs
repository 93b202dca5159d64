//! What the loops do: where a pass writes, what it holds in locals, and how a sparse result is built.

use super::expression::Outside;
use super::{Kernel, Presence, State};
use crate::ir::{Expr, Update};
use crate::local;
use crate::schedule::Insertion;
use proc_macro2::{Ident, TokenStream};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// `is_split` says that the outermost loop runs over one thread's part.
    Value {
        is_split: bool,
    },
    Tangent,
    Adjoint,
}

pub struct Pass {
    pub purpose: Purpose,
    pub writes: Vec<Write>,
    /// Whether a derivative is part of a second one, and so knows the operands' tangents.
    pub is_second: bool,
}

/// An array that a pass updates, at the elements of an access.
#[derive(Clone)]
pub struct Write {
    pub array: Ident,
    pub access: usize,
    pub zero: TokenStream,
}

impl Pass {
    pub fn is_split(&self) -> bool {
        self.purpose == Purpose::Value { is_split: true }
    }

    pub fn is_value(&self) -> bool {
        matches!(self.purpose, Purpose::Value { .. })
    }

    /// The same, with just one of its writes.
    pub fn only(&self, write: usize) -> Self {
        Self { writes: vec![self.writes[write].clone()], ..*self }
    }

    /// A position in the target, as one in the part of it that this pass has.
    pub fn offset(&self, position: TokenStream) -> TokenStream {
        if self.is_split() { code!((#position - origin)) } else { position }
    }
}

impl Kernel<'_> {
    pub(super) fn fill(&self, state: &State) -> Option<TokenStream> {
        self.statement.fill.as_ref().map(|fill| self.expr(fill, state))
    }

    /// The access whose positions are those of `access` among its operand's own values. A result that is
    /// being built has none.
    pub(super) fn addressing(&self, access: usize) -> Option<usize> {
        match &self.schedule.insertion {
            _ if access != self.target() => {
                Some(access).filter(|_| self.walk(access).is_none_or(|walk| !walk.is_converted))
            }
            Insertion::InPlace => Some(access),
            Insertion::Shared(operand) => Some(self.place_of(operand)),
            _ => None,
        }
    }

    /// Where an element is among its operand's own values, or those of the finished result.
    pub(super) fn slot(&self, access: usize, state: &State, outside: Outside) -> TokenStream {
        if let Some(access) = self.addressing(access) {
            return self.position(access, state, outside);
        }
        if access != self.target() {
            let origins = self.array(access, "origins");
            let position = self.position(access, state, outside);
            return code!((#origins[#position] as usize));
        }
        let last = self.level_coordinates(state).pop();
        let index = self.index(access, state, outside);
        match self.schedule.insertion {
            Insertion::Ordered { .. } => code!(slot),
            Insertion::Expanded { .. } => code!((slots[#last] as usize)),
            _ => code!(pattern.locate(#index).expect("the same loops made this entry")),
        }
    }

    /// The place of one of a pass's writes.
    pub(super) fn cell(&self, pass: &Pass, write: usize, state: &State) -> TokenStream {
        let Write { array, access, .. } = &pass.writes[write];
        let run = self
            .addressing(*access)
            .and_then(|access| self.run_start(access, state))
            .zip(state.runs.as_ref());
        match (&state.accumulators[write], run) {
            (Some(accumulator), _) => accumulator.clone(),
            (None, Some((start, runs))) => runs.element(array, *access, pass.offset(start), true),
            (None, None) if state.sets_term => {
                let outside =
                    if pass.purpose == Purpose::Adjoint { Outside::ReadsZero } else { Outside::Panics };
                let [terms, places] = ["terms", "places"].map(|role| local(&format!("{role}{write}")));
                let slot = pass.offset(self.slot(*access, state, outside));
                code!(*{ #places[lane] = #slot; &mut #terms[lane] })
            }
            (None, None) => {
                let slot = pass.offset(self.slot(*access, state, Outside::Panics));
                code!(#array[#slot])
            }
        }
    }

    /// The subscripts of a sparse target, in the order of its levels.
    fn level_coordinates(&self, state: &State) -> Vec<TokenStream> {
        let levels =
            self.nest[self.statement.target.operand].format().into_iter().flat_map(|format| &format.levels);
        levels
            .map(|level| {
                self.subscript(&self.statement.target.subscripts[level.dimension], state, Outside::Panics)
            })
            .collect()
    }

    /// What the target's element is, if the loops so far come to each only once and need not load it.
    pub(super) fn known_before(&self, pass: &Pass, state: &State) -> Option<TokenStream> {
        let subscripts = &self.statement.target.subscripts;
        let is_once = subscripts.iter().all(|subscript| subscript.as_variable().is_some())
            && self.schedule.order[..state.depth]
                .iter()
                .all(|&variable| subscripts.contains(&Expr::variable(variable)));
        self.fill(state).filter(|_| pass.is_value() && is_once)
    }

    /// The inner loops, with what they do not change held in locals, and around them the work on the
    /// result that falls at this depth.
    pub(super) fn accumulating(&self, pass: &Pass, mut state: State) -> TokenStream {
        let mut before = TokenStream::new();
        let mut after = TokenStream::new();
        if state.depth < self.schedule.order.len() {
            before = match pass.purpose {
                Purpose::Value { .. } => self.hoist(&self.statement.value, &mut state),
                Purpose::Tangent | Purpose::Adjoint => self.hoist_operands(pass, &mut state),
            };
            for at in 0..pass.writes.len() {
                let (opening, closing) = self.accumulator(pass, at, &mut state).unzip();
                before.extend(opening);
                after.extend(closing);
            }
        }
        let depth = state.depth;
        let is_entry = matches!(self.schedule.insertion, Insertion::Ordered { entry, .. } if entry == depth);
        if is_entry && pass.is_value() {
            state.accumulators[0] = Some(code!(entry));
        }
        let mut inner = self.tiled(pass, &state).unwrap_or_else(|| self.deeper(pass, state.clone()));

        let runtime = &self.runtime;
        let fill = self.fill(&state);
        let mut upper = self.level_coordinates(&state);
        let last = upper.pop();
        let element = &self.statement.value.ty;
        if is_entry {
            inner = match pass.is_value() {
                true => {
                    code! {
                        let (mut entry, mut found): (#element, _) = (#fill, false);
                        #inner if found { tail.push(#last, entry); }
                    }
                }
                false => code!(let mut found = false; #inner slot += usize::from(found);),
            };
        }
        inner = match (&self.schedule.insertion, pass.is_value()) {
            (&Insertion::Ordered { fiber, .. }, true) if fiber == depth => {
                code!({ let mut tail = builder.tail(); #inner } builder.close(&[#(#upper),*]);)
            }
            (&Insertion::Expanded { fiber }, true) if fiber == depth => code! {
                let mut fiber = workspace.expand();
                #inner
                let count = fiber.count;
                workspace.compress(count, &mut builder);
                builder.close(&[#(#upper),*]);
            },
            (&Insertion::Expanded { fiber }, false) if fiber == depth => {
                code!(#runtime::number_fiber(pattern, &[#(#upper),*], slots); #inner)
            }
            _ => inner,
        };
        code!(#before #inner #after)
    }

    /// Keeps an element in a local while the inner loops update it, if this is the first depth that can.
    fn accumulator(&self, pass: &Pass, at: usize, state: &mut State) -> Option<(TokenStream, TokenStream)> {
        let Write { array, access, zero } = &pass.writes[at];
        let is_there = match self.walk(*access) {
            Some(_) => state.progress[*access].presence == Presence::Present,
            None => self.addressing(*access).is_some() && self.is_proven(*access),
        };
        if !is_there || self.depth_of(*access) != state.depth {
            return None;
        }
        let runtime = &self.runtime;
        let name = local(&format!("held{at}"));
        let cell = self.cell(pass, at, state);
        state.accumulators[at] = Some(code!(#name));
        if pass.is_value() {
            let before = self.known_before(pass, state).unwrap_or_else(|| cell.clone());
            let element = &self.statement.value.ty;
            return Some((code!(let mut #name: #element = #before;), code!(#cell = #name;)));
        }
        let slot = self.slot(*access, state, Outside::Panics);
        Some((code!(let mut #name = #zero;), code!(#runtime::add_at(#array, #slot, #name);)))
    }

    /// The statement itself.
    pub(super) fn leaf(&self, pass: &Pass, state: &State) -> TokenStream {
        let found =
            matches!(self.schedule.insertion, Insertion::Ordered { .. }).then(|| code!(found = true;));
        if !pass.is_value() {
            let derivative = self.derivative_leaf(pass, state);
            return code!(#found #derivative);
        }
        let target = self.target();
        let element = &self.statement.value.ty;
        let index = self.index(target, state, Outside::Panics);
        let last = self.level_coordinates(state).pop();
        let check = (last.is_some() && !self.is_proven(target)).then(|| code!(#index;));
        let cell = match self.schedule.insertion {
            Insertion::Expanded { .. } => code!(*fiber.slot(#last)),
            Insertion::Scattered => code!(*scattered.slot(#index)),
            _ => self.cell(pass, 0, state),
        };
        let value = self.expr(&self.statement.value, state);
        let plus = if element.is_bool() { code!(|) } else { code!(+) };
        let update = match self.statement.update {
            Update::Sum => {
                let add = state.add(cell, plus, code!(term));
                code!(let term: #element = #value; #add)
            }
            _ => code!(let cell = &mut #cell; let current: #element = *cell; *cell = #value;),
        };
        code!(#check #found #update)
    }
}
