//! The guard of a `match` arm, which sees what the arm binds before any of that has been moved.

use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::Kind;

/// What has been learnt while the names of a pattern are bound without a move.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Looking {
    /// There was nothing to move so far.
    InVain,
    Spared,
    /// Only rustc can tell what some name is.
    Impossible,
}

impl Lowerer<'_> {
    /// Binds the names in `pattern` to the places that they would be moved from, if there are any. They have to be
    /// bound again then, once the guard has held.
    pub(super) fn bind_for_guard(&mut self, pattern: &syn::Pat, val: Val) -> Flow<bool> {
        let mark = self.b.mark();
        let env = self.env.clone();
        self.enclosing.looking = Some(Looking::InVain);
        let bound = self.bind(pattern, val);
        let is_spared = self.enclosing.looking.take() == Some(Looking::Spared);
        bound?;
        if !is_spared {
            self.b.rewind(mark);
            self.env = env;
        }
        Ok(is_spared)
    }

    /// Says whether a guard's names are being bound.
    pub(super) fn note_looking(&mut self, learnt: Looking) -> bool {
        self.enclosing.looking.as_mut().map(|so_far| *so_far = learnt.max(*so_far)).is_some()
    }

    /// Whether a name is to stand for `val` itself.
    pub(super) fn only_looks_at(&mut self, val: &Val) -> bool {
        let ty = if let Val::Cell(cell) = val { self.cell_type(*cell) } else { self.type_of(val) };
        let may_move = !matches!(val, Val::Ssa(_))
            && ty.is_some_and(|ty| !self.is_scalar(ty) && !matches!(self.kind(ty), Kind::Ref(_)));
        may_move && self.note_looking(Looking::Spared)
    }
}
