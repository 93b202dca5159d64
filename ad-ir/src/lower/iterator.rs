//! Iterators, which become loops, and the intrinsics that the library makes them from.

use super::borrow_lists::order_of;
use super::expr::Demand;
use super::skipping::checks_bounds;
use super::val::{Iter, Notes, Range, UNIT, Val};
use super::{Flow, Lowerer, Stop};
use crate::Cause;
use crate::ir::{Binary, IntFn, Kind, Mutability, Prim, Storage, Ty, Value};
use crate::library;
use crate::library::Shelf;
use crate::syntax::{NodeId, plain};
use std::cell::Cell;
use std::rc::Rc;
use syn::Expr;

pub(super) const NOT_COUNTED: &str =
    "the derivative cannot measure or copy this iterator; `collect` it into a `Vec` first";

impl Lowerer<'_> {
    /// Evaluates what a method is called on, or a `for` runs over. A constant chain over a range
    /// or a known sequence is taken apart, so that it becomes a counted loop.
    pub(super) fn receiver(&mut self, expr: &Expr, demand: Demand) -> Flow<Val> {
        self.operand(expr, |this, expr| this.chain_or_value(expr, demand))
    }

    fn chain_or_value(&mut self, expr: &Expr, demand: Demand) -> Flow<Val> {
        let call = match plain(expr) {
            Expr::MethodCall(call) if library::is_lazy(&call.method.to_string()) => call,
            _ => return self.demanded(expr, None, demand),
        };
        let mut first = call;
        while let Expr::MethodCall(inner) = plain(&first.receiver)
            && library::is_lazy(&inner.method.to_string())
        {
            first = inner;
        }
        let root = plain(&first.receiver);
        let borrows_uniquely = first.method.to_string().ends_with("_mut");
        if !self.is_constant(expr) || !self.is_transparent(root) {
            return self.demanded(expr, None, demand);
        }
        let mark = self.b.mark();
        let (source, _) = self.expr(root, None).and_then(|val| self.referent(val))?;
        self.b.rewind(mark);
        if borrows_uniquely
            || matches!(source, Val::Range(_))
            || matches!(self.kind_of(&source), Kind::Sequence(..))
        {
            match self.at_node(NodeId::of(&call.attrs), |this| this.method_call(call, None, demand)) {
                Err(Stop::Refused(_)) => self.b.rewind(mark),
                lowered => return lowered,
            }
        }
        self.demanded(expr, None, demand)
    }

    /// `val.into_iter()`.
    pub(super) fn iterator(&mut self, val: Val) -> Flow<Rc<Iter>> {
        let pinned = self.pin("items", val, true)?;
        let (target, through) = self.referent(pinned)?;
        if let Some(items) = self.own_iterator((&target, through))? {
            return Ok(items);
        }
        if let Some(Val::Iter(items)) = self.dynamic_items((&target, through))? {
            return Ok(items);
        }
        let reference = through.map(|mutability| target.clone().borrowed(mutability));
        let made = match (&target, self.kind_of(&target), reference) {
            (Val::Iter(iter), _, None) => return Ok(iter.clone()),
            (Val::Iter(_), ..) => self.try_library(Shelf::Adaptor, "by_ref", &[target])?,
            (Val::Tuple(borrows), _, None) => {
                let count = Val::Ssa(self.b.usize(borrows.len()));
                Some(self.piece_of_library("listed", &[target.clone(), count])?)
            }
            (Val::Tuple(_), ..) if let Some(borrows) = self.listed_borrows(&target)? => {
                let slice = self.slice_of_borrows(borrows)?;
                self.try_library(Shelf::View, "iter", &[slice])?
            }
            (Val::Virtual(_), _, None) if order_of(&target).is_some() => {
                Some(self.piece_of_library("handed_out", &[target.borrowed(Mutability::Unique)])?)
            }
            (Val::Range(range), ..) => Some(self.count_through(range)?),
            (Val::View(_), ..) => {
                self.try_library(Shelf::View, "iter", &[target.borrowed(Mutability::Unique)])?
            }
            (Val::Variant(_), _, reference) | (_, Kind::Option(_) | Kind::Result(..), reference) => {
                let target = if reference.is_some() { target } else { self.read(target)? };
                let variant = Val::Variant(self.as_variant(target, None)?);
                let name = match through {
                    Some(Mutability::Shared) => "iter",
                    Some(Mutability::Unique) => "iter_mut",
                    None => "into_iter",
                };
                self.try_library(Shelf::Variant, name, &[variant])?
            }
            (_, kind, reference)
                if !self.is_tainted(&target)
                    && !matches!(kind, Kind::Sequence(..))
                    && (through != Some(Mutability::Unique) || kind == Kind::Iterator) =>
            {
                let source = reference.map_or_else(|| self.read(target), Ok)?;
                let state = self.runtime_call("foreign", &[source], Kind::Unknown)?;
                let state = self.owned(state, None)?;
                Some(self.part_of_library("foreign", &[state])?)
            }
            (_, kind, _) if self.source.iterates_by_itself(&kind) => {
                return self.refuse(
                    "a derivative cannot follow this type's own iterator; loop over the field that holds \
                     its items",
                );
            }
            (.., Some(reference)) => self.try_library(Shelf::View, "iter", &[reference])?,
            (.., None) => {
                let owned = self.read(target)?;
                let owned = self.pin("items", owned, false)?;
                Some(self.part_of_library("owning", &[owned.borrowed(Mutability::Shared)])?)
            }
        };
        match made {
            Some(Val::Iter(iter)) => Ok(iter),
            _ => self.refuse("the derivative cannot iterate over this; collect it into a `Vec` first"),
        }
    }

    fn count_through(&mut self, range: &Range) -> Flow<Val> {
        let ty = self.types().add(Kind::Int(None));
        let Some(start) = range.start.clone() else {
            return self.refuse_for(Cause::Mistake, "this range has no start to differentiate from");
        };
        let start = self.scalar(start, ty)?;
        let mut len = self.b.usize(usize::MAX);
        if let Some(end) = range.end.clone() {
            let end = self.scalar(end, ty)?;
            len = self.b.prim(Prim::Steps, &[start, end], Ty::USIZE);
            if range.inclusive {
                let is_ordered = self.b.test(Binary::Le, start, end);
                let one = self.b.usize(1);
                let none = self.b.usize(0);
                let with_end = self.b.prim(Prim::Int(IntFn::SaturatingAdd), &[len, one], Ty::USIZE);
                len = self.b.select(is_ordered, with_end, none);
            }
        }
        let is_half_open = range.end.is_some() && !range.inclusive;
        self.part_of_library(
            if is_half_open { "range" } else { "other_range" },
            &[Val::Ssa(start), Val::Ssa(len)],
        )
    }

    /// Calls `emit` with each item that `iter` has left.
    pub(super) fn drive(&mut self, iter: &Iter, emit: Val, is_resumed: bool) -> Flow<()> {
        let folding = self.env.get("folding").filter(|_| self.env.in_library);
        let folding = folding.cloned().unwrap_or(Val::Flag(false));
        match iter {
            Iter::Indexed { end, item, position, .. } => {
                self.check_skipped(iter, matches!(folding, Val::Flag(true)))?;
                let end = self.b.load(&self.b.function.place(*end));
                let position = self.b.function.place(*position);
                let start = self.b.load(&position);
                let one = self.b.usize(1);
                let left = self.b.wrapping(Binary::Sub, end, start);
                self.counted(Some(left), |this, counter| {
                    let index = this.b.wrapping(Binary::Add, start, counter);
                    let next = this.b.wrapping(Binary::Add, index, one);
                    this.b.store(&position, next);
                    let item = this.apply(item.clone(), vec![Val::Ssa(index)])?;
                    this.apply(emit.clone(), vec![item]).map(drop)
                })
            }
            Iter::Generator { run, resumable, born, .. } => {
                // A loop around here may have taken it for untouched.
                if is_resumed && !resumable.replace(true) {
                    self.history.note_change(*born);
                }
                self.apply(run.clone(), vec![emit, Val::Flag(resumable.get()), folding]).map(drop)
            }
        }
    }

    fn indexed(&mut self, len: Value, item: Val, pure: bool) -> Val {
        let start = self.b.usize(0);
        let position = self.new_var("position", Ty::USIZE, Storage::Local);
        self.b.declare(position, Some(start));
        let end = self.new_var("end", Ty::USIZE, Storage::Local);
        self.b.declare(end, Some(len));
        Val::Iter(Rc::new(Iter::Indexed { end, item, position, pure, extra: None, notes: Notes::default() }))
    }

    pub(super) fn on_iterator(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("iterate", [val]) => Val::Iter(self.iterator(val.clone())?),
            ("endless", []) => Val::Ssa(self.b.usize(usize::MAX)),
            ("forward", &[Val::Ssa(start), Val::Ssa(steps)]) => {
                Val::Ssa(self.b.prim(Prim::Forward, &[start, steps], self.ty(start)))
            }
            ("generator", [run, backwards @ ..]) => Val::Iter(Rc::new(Iter::Generator {
                run: run.clone(),
                backwards: backwards.first().cloned(),
                resumable: Cell::new(false),
                born: self.history.tick(),
                size: None,
                extra: None,
                notes: Notes::default(),
            })),
            ("indexed", [len, item, Val::Flag(pure)]) => {
                let len = self.scalar(len.clone(), Ty::USIZE)?;
                self.indexed(len, item.clone(), *pure)
            }
            ("is_pure", [function]) if function.is_callable() => Val::Flag(self.is_pure_function(function)),
            ("is_pure", [Val::Place(_) | Val::Ssa(_) | Val::Ref(..)]) => Val::Flag(false),
            ("fork", [it]) => self.with_own_state(it)?,
            ("restore", [clone, original]) => self.restore(clone, original).map(|()| UNIT)?,
            ("is_shared", [Val::Iter(iter)]) => Val::Flag(iter.notes().is_named.get()),
            ("with_size" | "with_extra", [Val::Iter(iter), function]) => {
                let mut iter = (**iter).clone();
                match &mut iter {
                    Iter::Generator { size, .. } if name == "with_size" => *size = Some(function.clone()),
                    Iter::Generator { extra, .. } | Iter::Indexed { extra, .. } => {
                        *extra = Some(function.clone())
                    }
                }
                Val::Iter(Rc::new(iter))
            }
            (_, [Val::Iter(iter), rest @ ..]) => match (name, &**iter, rest) {
                ("is_indexed", iter, []) => Val::Flag(iter.is_indexed()),
                ("is_pure", iter, []) => Val::Flag(iter.is_pure()),
                ("check_skipped", iter, []) => self.check_skipped(iter, true).map(|()| UNIT)?,
                ("is_skippable", iter, []) => Val::Flag(iter.is_pure() && !checks_bounds(iter)),
                ("backwards", Iter::Generator { backwards: Some(backwards), resumable, .. }, [])
                    if !resumable.get() =>
                {
                    self.apply(backwards.clone(), Vec::new())?
                }
                ("backwards" | "no_way_back", ..) => {
                    return self.refuse(
                        "the derivative cannot run this iterator backwards; put `rev` \
                         earlier in the chain, or `collect` first",
                    );
                }
                (
                    "extra",
                    Iter::Indexed { extra: Some(function), .. }
                    | Iter::Generator { extra: Some(function), .. },
                    [],
                )
                | ("size", Iter::Generator { size: Some(function), .. }, []) => {
                    self.apply(function.clone(), Vec::new())?
                }
                (
                    "count" | "size" | "nth" | "advance" | "shorten",
                    Iter::Indexed { end, item, position, .. },
                    _,
                ) => {
                    let position = self.b.function.place(*position);
                    let end = self.b.function.place(*end);
                    let start = self.b.load(&position);
                    let len = self.b.load(&end);
                    let offset =
                        rest.first().map(|offset| self.scalar(offset.clone(), Ty::USIZE)).transpose()?;
                    match (name, offset.map(|offset| self.b.wrapping(Binary::Add, start, offset))) {
                        ("nth", Some(index)) => self.apply(item.clone(), vec![Val::Ssa(index)])?,
                        ("advance", Some(index)) => {
                            self.b.store(&position, index);
                            UNIT
                        }
                        ("shorten", _) => {
                            let by = offset.unwrap_or_else(|| self.b.usize(1));
                            let shorter = self.b.wrapping(Binary::Sub, len, by);
                            self.b.store(&end, shorter);
                            UNIT
                        }
                        _ => Val::Ssa(self.b.wrapping(Binary::Sub, len, start)),
                    }
                }
                ("count" | "size", ..) => return self.refuse(NOT_COUNTED),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }
}
