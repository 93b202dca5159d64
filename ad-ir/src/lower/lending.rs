//! References that are chosen at run time or moved along, and what a call is lent in place of one that has no place.

use super::val::{Family, UNIT, Val};
use super::{Flow, Lowerer};
use crate::ir::{Callee, Kind, Mutability, Place, Ty};
use crate::library::{self, Shelf};

/// Whether the two are certain to overlap.
fn is_within(inner: &Place, outer: &Place) -> bool {
    let start = Place { path: inner.path.iter().take(outer.path.len()).cloned().collect(), ..*inner };
    start.is_same(outer)
}

fn borrowed_place(arg: &Val) -> Option<(&Place, Mutability)> {
    match arg {
        Val::Ref(target, access) if let Val::Place(place) = &**target => Some((place, *access)),
        _ => None,
    }
}

fn chosen_at_run_time(arg: &Val) -> Option<(Val, Mutability)> {
    match arg {
        Val::Ref(target, access) if matches!(**target, Val::Either(..)) => {
            Some(((**target).clone(), *access))
        }
        _ => None,
    }
}

impl Lowerer<'_> {
    /// The result of a call, unless each of its arguments can be passed as it is.
    pub(super) fn call_by_places(&mut self, callee: &Callee, args: &[Val], ty: Ty) -> Flow<Option<Val>> {
        self.expect_separable(callee, args)?;
        let is_written =
            |arg: &Val| chosen_at_run_time(arg).is_some_and(|(_, access)| access == Mutability::Unique);
        if args.iter().any(is_written) && args.iter().any(|arg| self.is_tainted(arg)) {
            return self.call_for_each_choice(callee, args.to_vec(), ty).map(Some);
        }
        if !args.iter().any(|arg| matches!(arg, Val::Ref(target, _) if self.is_regrouped(target))) {
            return Ok(None);
        }
        let mut args = args.to_vec();
        let mut copies = Vec::new();
        for arg in &mut args {
            if let Val::Ref(target, access) = arg.clone()
                && self.is_regrouped(&target)
            {
                let copy = self.borrowable((*target).clone())?;
                *arg = copy.clone().borrowed(access);
                copies.extend((access == Mutability::Unique).then(|| ((*target).clone(), copy)));
            }
        }
        let result = self.call_with_rule(callee.clone(), args, ty)?;
        copies.into_iter().try_for_each(|(target, copy)| self.assign_regrouped(target, copy))?;
        Ok(Some(result))
    }

    fn call_for_each_choice(&mut self, callee: &Callee, args: Vec<Val>, ty: Ty) -> Flow<Val> {
        if let Some((at, (chosen, access))) =
            args.iter().enumerate().find_map(|(at, it)| Some((at, chosen_at_run_time(it)?)))
        {
            return self.on_each(chosen, &mut |this, place| {
                let mut args = args.clone();
                args[at] = place.borrowed(access);
                this.call_for_each_choice(callee, args, ty)
            });
        }
        // The borrow checker has seen that the plain function never makes these choices together.
        let places: Vec<_> = args.iter().filter_map(borrowed_place).collect();
        let collide = |(a, b): (&(&Place, Mutability), &(&Place, Mutability))| {
            [a.1, b.1].contains(&Mutability::Unique) && (is_within(a.0, b.0) || is_within(b.0, a.0))
        };
        let mut pairs =
            places.iter().enumerate().flat_map(|(at, a)| places[..at].iter().map(move |b| (a, b)));
        if pairs.any(collide) { self.impossible() } else { self.call_with_rule(callee.clone(), args, ty) }
    }

    /// The cell that `val` is or borrows, if it holds a reference or an `Option`.
    pub(super) fn cursor(&self, val: &Val) -> Option<Val> {
        let held = val.behind_references();
        matches!(held, Val::Cell(cell) if self.cell_type(*cell).is_none()).then(|| held.clone())
    }

    /// A method that assigns to such a cell.
    pub(super) fn cursor_method(&mut self, name: &str, receiver: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let moves_on = library::holds(Shelf::Cursor, name.trim_end_matches("_mut"));
        let Some(cell) = self.cursor(receiver).filter(|_| moves_on || name == "take" || name == "replace")
        else {
            return Ok(None);
        };
        match (self.resolve(cell.clone())?, name, args) {
            (Val::Variant(_), "take", []) => self.vacate(cell).map(Some),
            (Val::Variant(_), "replace", [new]) => {
                let old = self.read(cell.clone())?;
                self.assign(cell, Val::variant(Family::Option, true, new.clone())).map(|()| Some(old))
            }
            (Val::Ref(..), _, [] | [Val::Range(_)]) if moves_on => {
                let args = [&[cell.borrowed(Mutability::Unique)], args].concat();
                self.try_library(Shelf::Cursor, name.trim_end_matches("_mut"), &args)
            }
            _ => Ok(None),
        }
    }

    /// `mem::take` of an `Option` or of a reference to a slice.
    fn vacate(&mut self, cell: Val) -> Flow<Val> {
        let old = self.read(cell.clone())?;
        let empty = match &old {
            Val::Ref(slice, access) if matches!(self.kind_of(slice), Kind::Sequence(..)) => {
                let zero = self.b.usize(0);
                self.window((**slice).clone(), zero, zero, false)?.borrowed(*access)
            }
            Val::Variant(_) => Val::variant(Family::Option, false, UNIT),
            _ => {
                return self
                    .refuse("the derivative cannot take this out of its variable; assign each part in turn");
            }
        };
        self.assign(cell, empty).map(|()| old)
    }

    pub(super) fn on_borrows(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("is_cursor", [val]) => Val::Flag(self.cursor(val).is_some()),
            ("vacate", [val]) => self.vacate(val.behind_references().clone())?,
            ("is_lending", [val]) => Val::Flag(self.holds_unique(val)),
            ("is_boxed", [Val::Variant(variant)]) => {
                Val::Flag(variant.payloads[0].as_ref().is_some_and(|payload| self.is_pointer(payload)))
            }
            // Whether a reference goes into the sequence as it is, and not what it points to.
            ("is_item_of", [item, sequence]) => Val::Flag(
                matches!(self.kind_of(sequence.behind_references()), Kind::Sequence(_, held) if matches!(self.kind(held), Kind::Ref(_)))
                    && matches!(item, Val::Ref(target, _) if !matches!(**target, Val::Ref(..)) && !matches!(self.kind_of(target), Kind::Ref(_))),
            ),
            // No cell can point to a reference, so these are never assigned to one.
            ("lent_payloads" | "lent_payloads_mut", [Val::Variant(variant)]) => {
                let access = if name.ends_with("_mut") { Mutability::Unique } else { Mutability::Shared };
                let mut variant = (**variant).clone();
                let lent = usize::from(variant.family == Some(Family::Result));
                for payload in variant.payloads[..=lent].iter_mut().flatten() {
                    *payload = payload.clone().borrowed(access);
                }
                Val::Variant(variant.into())
            }
            ("dereferenced", [Val::Ref(target, access)]) => match self.resolve((**target).clone())? {
                Val::Ref(inner, _) => Val::Ref(inner, *access),
                pointer @ Val::Place(_) if self.is_pointer(&pointer) => {
                    self.dereference(pointer)?.borrowed(*access)
                }
                _ => args[0].clone(),
            },
            ("dereferenced", [val]) => val.clone(),
            _ => return Ok(None),
        }))
    }

    /// A method of a range of differentiated floats.
    pub(super) fn interval_method(&mut self, name: &str, target: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let Val::Range(range) = target else { return Ok(None) };
        let (Some(start), Some(end), true) =
            (range.start.clone(), range.end.clone(), self.is_tainted(target))
        else {
            return Ok(None);
        };
        Ok(Some(match (name, args) {
            ("start", []) => start.borrowed(Mutability::Shared),
            ("end", []) => end.borrowed(Mutability::Shared),
            ("into_inner", []) => Val::Tuple(vec![start, end]),
            ("clone", []) => target.clone(),
            ("contains", [_]) | ("is_empty", []) => {
                let closed = if range.inclusive { "closed_" } else { "" };
                self.piece_of_library(
                    &format!("{closed}interval_{name}"),
                    &[std::slice::from_ref(target), args].concat(),
                )?
            }
            _ => return Ok(None),
        }))
    }
}
