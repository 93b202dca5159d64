//! An iterator that is chosen at run time is *listed*: its items are put into a `Vec`, and drawn from there.
//!
//! That is the same program only if making them has no effect, and comes to an end.

use super::val::{Iter, Notes, Val};
use super::{Flow, Lowerer};
use crate::ir::{Mutability, Var};
use crate::syntax::is_among;
use std::rc::Rc;

/// Whether nothing ends `iter` that it has from one of these `sources`.
fn is_unbounded(iter: &Iter, sources: &str) -> bool {
    iter.recipe().is_some_and(|recipe| match &*recipe.name {
        "take" | "take_while" | "map_while" => false,
        "zip" => recipe.sources().all(|it| is_unbounded(it, sources)),
        name => is_among(sources, name) || recipe.sources().any(|it| is_unbounded(it, sources)),
    })
}

pub(super) fn is_endless(iter: &Iter) -> bool {
    is_unbounded(iter, "cycle repeat repeat_with")
}

fn may_be_endless(iter: &Iter) -> bool {
    is_unbounded(iter, "cycle drawn foreign from_fn other_range own_items repeat repeat_with successors")
}

impl Lowerer<'_> {
    pub(super) fn can_list(&self, iter: &Iter) -> bool {
        self.is_quiet(iter) && !may_be_endless(iter)
    }

    /// The items that `iter` has left, in a `Vec`.
    pub(super) fn list_of(&mut self, iter: Rc<Iter>) -> Flow<Val> {
        if !self.can_list(&iter) {
            return self.refuse(
                "the derivative can choose this iterator at run time only if it ends and its closures call nothing; \
                 `collect` it into a `Vec`",
            );
        }
        self.iterator_method("collect", Val::Iter(iter), Vec::new(), Some(&syn::parse_quote!(Vec<_>)))
    }

    /// The items of `list` from `position` up to `end`.
    pub(super) fn listed_items(&mut self, list: Val, [position, end]: [Var; 2]) -> Flow<Val> {
        let item = self.piece_of_library("taker", &[list.borrowed(Mutability::Shared)])?;
        Ok(Val::Iter(Rc::new(Iter::Indexed {
            end,
            item,
            position,
            pure: true,
            extra: None,
            notes: Notes::default(),
        })))
    }
}
