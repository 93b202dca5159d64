//! The items that `skip` and `step_by` jump over, which `std` makes all the same, so that an index in one may
//! panic.

use super::val::{Iter, UNIT, Val};
use super::{Flow, Lowerer};
use crate::ir::Binary;
use crate::syntax::visitors::visit::Visit;

/// How far a chain is certain to run one of its sources.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// To its first item, if the chain has any.
    StartIfAny,
    Start,
    End,
}

/// Items that are jumped over.
struct Skipped {
    source: Val,
    /// How many at its start, or `None` if they are anywhere.
    count: Option<Val>,
    reach: Reach,
}

fn find_skipped(iter: &Iter, mut reach: Reach, skipped: &mut Vec<Skipped>) {
    let Some(recipe) = iter.recipe().filter(|_| checks_bounds(iter)) else { return };
    match (&*recipe.name, &recipe.args[..]) {
        ("skip", [source, count]) => {
            skipped.push(Skipped { source: source.clone(), count: Some(count.clone()), reach })
        }
        ("step_by", [source, _]) if reach == Reach::End => {
            skipped.push(Skipped { source: source.clone(), count: None, reach })
        }
        ("map" | "enumerate" | "step_by", _) => {}
        ("zip" | "take", _) => reach = Reach::StartIfAny,
        _ => return,
    }
    recipe.sources().for_each(|source| find_skipped(source, reach, skipped));
}

/// Whether one of the user's closures in `iter` has an index, which has to be checked even if its item is not
/// used.
pub(super) fn checks_bounds(iter: &Iter) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_expr_index(&mut self, _: &syn::ExprIndex) {
            self.0 = true;
        }
    }
    let indexes = |arg: &Val| match arg {
        Val::Iter(source) => checks_bounds(source),
        Val::Closure(closure) if !closure.env.in_library => {
            let mut search = Search(false);
            search.visit_expr(&closure.syntax.body);
            search.0
        }
        _ => false,
    };
    iter.recipe().is_some_and(|recipe| recipe.args.iter().any(indexes))
}

impl Lowerer<'_> {
    /// Makes the items that `skip` and `step_by` jump over, where that may panic. Only if `iter` is going to
    /// be run to its end is it certain that `std` gets to all of those.
    pub(super) fn check_skipped(&mut self, iter: &Iter, is_run_out: bool) -> Flow<()> {
        let Iter::Indexed { position, end, .. } = iter else { return Ok(()) };
        let mut skipped = Vec::new();
        find_skipped(iter, if is_run_out { Reach::End } else { Reach::Start }, &mut skipped);
        for Skipped { source, count, reach } in skipped {
            let zero = self.b.usize(0);
            let position = self.b.load(&self.b.function.place(*position));
            let mut starts = self.b.test(Binary::Eq, position, zero);
            if reach == Reach::StartIfAny {
                let end = self.b.load(&self.b.function.place(*end));
                let has_items = self.b.test(Binary::Gt, end, zero);
                starts = self.b.test(Binary::And, starts, has_items);
            }
            let count = count.unwrap_or_else(|| Val::Ssa(self.b.usize(usize::MAX)));
            self.branch(Val::Ssa(starts), &mut |this, starts| {
                if starts {
                    this.part_of_library("made_in_vain", &[source.clone(), count.clone()])
                } else {
                    Ok(UNIT)
                }
            })?;
        }
        Ok(())
    }
}
