//! What `std` knows about an iterator, which decides whether `zip` draws an item that finds no partner.
//!
//! In `x.iter().map(f).zip(short)` it calls `f` once too often, unless it can tell beforehand that `short` is
//! spent. That takes a marker trait on both sides: `TrustedRandomAccess` for `next`, and for a fold also its
//! `NoCoerce` twin or `TrustedLen`. They follow from an iterator's [`Recipe`]. Where they depend on a type
//! that is not known here, generated code asks the runtime's `protocol::iterators`.

use super::val::{Iter, Recipe, Val};
use super::{Flow, Lowerer, reached};
use crate::ir::{Binary, Container, Kind, Mutability, Ty, Value};
use crate::library::Shelf;
use quote::format_ident;
use syn::parse_quote;

/// The runtime's type of this name has the same variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Marker {
    Indexed,
    IndexedInFolds,
    Counted,
}

/// What has to be asked at run time for an iterator to have a marker.
enum Question {
    Foreign(Val, Marker),
    Borrowing(Val),
    Owning(Val, Marker),
}

impl Lowerer<'_> {
    pub(super) fn on_markers(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("are_indexed", iters) => self.all_have(iters, Marker::Indexed)?,
            ("are_indexed_in_folds", iters) => self.all_have(iters, Marker::IndexedInFolds)?,
            ("are_counted", iters) => self.all_have(iters, Marker::Counted)?,
            ("is_folded", [Val::Flag(is_folded)]) => Val::Flag(*is_folded),
            ("is_folded", [decide]) => self.apply(decide.clone(), Vec::new())?,
            ("is_possible", [test]) => {
                let mark = self.b.mark();
                let outcome = self.apply(test.clone(), Vec::new())?;
                self.b.rewind(mark);
                Val::Flag(!matches!(outcome, Val::Flag(false)))
            }
            ("is_quiet", [Val::Iter(iter)]) => Val::Flag(self.is_quiet(iter)),
            ("has_tail", [Val::Iter(iter)]) => Val::Flag(self.has_tail(iter)),
            ("is_collected_in_place", [Val::Iter(iter), out]) => match reusable_source(iter) {
                Some(source) => {
                    let out = self.referent(out.clone())?.0.borrowed(Mutability::Shared);
                    self.runtime_call("is_storage_reused", &[source, out], Kind::Bool)?
                }
                None => Val::Flag(false),
            },
            _ => return Ok(None),
        }))
    }

    /// Whether nothing shows how many items have been drawn from it.
    pub(super) fn is_quiet(&self, iter: &Iter) -> bool {
        let Some(Recipe { name, args, .. }) = iter.recipe().filter(|_| !iter.is_indexed()) else {
            return iter.is_pure();
        };
        let is_quiet = |arg: &Val| match arg {
            Val::Iter(inner) => self.is_quiet(inner),
            _ => !arg.is_callable() || self.is_pure_function(arg),
        };
        !["by_ref", "drawn", "foreign", "own_items"].contains(&&**name) && args.iter().all(is_quiet)
    }

    /// Whether it may show that it has been asked for an item after its last.
    fn has_tail(&self, iter: &Iter) -> bool {
        iter.recipe().is_some_and(|recipe| {
            ["skip", "step_by", "zip"].contains(&&*recipe.name) && !self.is_quiet(iter)
                || recipe.sources().any(|source| self.has_tail(source))
        })
    }

    fn all_have(&mut self, iters: &[Val], marker: Marker) -> Flow<Val> {
        let mut questions = Vec::new();
        for iter in iters {
            if !matches!(iter, Val::Iter(iter) if self.may_have(iter, marker, &mut questions)?) {
                return Ok(Val::Flag(false));
            }
        }
        let mut all = None;
        for question in questions {
            let answer = self.ask(question)?;
            all = Some(all.map_or(answer, |earlier| self.b.test(Binary::And, earlier, answer)));
        }
        Ok(all.map_or(Val::Flag(true), Val::Ssa))
    }

    fn ask(&mut self, question: Question) -> Flow<Value> {
        let (function, subject, marker) = match question {
            Question::Foreign(state, marker) => ("iterator_has", state, Some(marker)),
            Question::Borrowing(sequence) => ("is_standard_sequence", sequence, None),
            Question::Owning(sequence, marker) => ("owning_iterator_has", sequence, Some(marker)),
        };
        let runtime = self.source.runtime;
        let function = format_ident!("{function}");
        let marker = marker.iter().map(|marker| format_ident!("{marker:?}"));
        let subject = self.referent(subject)?.0.borrowed(Mutability::Shared);
        let call = parse_quote!(#runtime::#function(subject #(, #runtime::Marker::#marker)*));
        self.native(call, &[("subject", subject)], Ty::BOOL)
    }

    /// Whether `iter` has `marker`, if all the `questions` that this adds are answered with yes.
    fn may_have(&mut self, iter: &Iter, marker: Marker, questions: &mut Vec<Question>) -> Flow<bool> {
        let Some(recipe) = iter.recipe() else { return Ok(false) };
        let is_counted = marker == Marker::Counted;
        let needed = match (recipe.shelf, &*recipe.name, &recipe.args[..]) {
            (Shelf::Adaptor, "map" | "enumerate" | "fuse" | "zip", _) => marker,
            (Shelf::Adaptor, "rev" | "take" | "chain" | "peekable" | "by_ref", _) if is_counted => marker,
            (Shelf::Adaptor, "skip" | "step_by", _) if is_counted => Marker::Indexed,
            (Shelf::Adaptor, "skip", _) => marker,
            (Shelf::Adaptor, "flatten", [Val::Iter(outer)]) if is_counted && self.yields_arrays(outer)? => {
                marker
            }
            (Shelf::View, "iter", [sequence]) => {
                let (sequence, _) = self.referent(sequence.clone())?;
                return Ok(match self.kind_of(&sequence) {
                    _ if self.is_array(&sequence) => false,
                    Kind::Sequence(container, _) if container != Container::Any => true,
                    _ => {
                        questions.push(Question::Borrowing(sequence));
                        true
                    }
                });
            }
            (Shelf::Part, "owning", [sequence]) => {
                questions.push(Question::Owning(sequence.clone(), marker));
                return Ok(true);
            }
            (Shelf::Part, "foreign", [state]) => {
                questions.push(Question::Foreign(state.clone(), marker));
                return Ok(true);
            }
            (
                Shelf::View,
                "windows" | "chunks" | "chunks_exact" | "rchunks" | "rchunks_exact" | "range",
                _,
            )
            | (Shelf::Chunk, "array_windows", _)
            | (Shelf::Part, "range", _) => {
                return Ok(true);
            }
            (Shelf::Function, "once" | "once_with" | "repeat" | "repeat_n" | "repeat_with", _)
            | (Shelf::Part, "other_range", _)
            | (Shelf::Variant, "into_iter", _) => return Ok(is_counted),
            (Shelf::Edit, "drain", [sequence, _]) => {
                let (sequence, _) = self.referent(sequence.clone())?;
                return Ok(is_counted && matches!(self.kind_of(&sequence), Kind::Sequence(Container::Vec, _)));
            }
            _ => return Ok(false),
        };
        for source in recipe.sources() {
            if !self.may_have(source, needed, questions)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether its items are known to be arrays, or references to them.
    fn yields_arrays(&mut self, iter: &Iter) -> Flow<bool> {
        let Iter::Indexed { item, .. } = iter else { return Ok(false) };
        let mark = self.b.mark();
        let index = Val::Ssa(self.b.usize(0));
        let sample = reached(self.apply(item.clone(), vec![index]).and_then(|val| self.referent(val)))?;
        self.b.rewind(mark);
        Ok(sample.is_some_and(|(val, _)| matches!(self.kind_of(&val), Kind::Sequence(Container::Array, _))))
    }
}

/// The sequence that the chain consumes, if `std` can write the chain's items over it.
fn reusable_source(iter: &Iter) -> Option<Val> {
    let recipe = iter.recipe()?;
    match &*recipe.name {
        "owning" => recipe.args.first().cloned(),
        "map" | "enumerate" | "zip" | "skip" | "take" => reusable_source(recipe.sources().next()?),
        _ => None,
    }
}
