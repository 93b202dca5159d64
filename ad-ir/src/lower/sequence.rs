//! The elements and windows of sequences, as places.

use super::inference::Component;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{Binary, Container, Kind, Mutability, OpKind, Place, Query, Step, Ty, Value};
use std::rc::Rc;

impl Lowerer<'_> {
    /// The type of the elements of `sequence`, which is taken to be a standard one.
    pub(super) fn item_type(&mut self, sequence: &Val) -> Flow<Ty> {
        if let Val::View(view) = sequence {
            return self.item_type(view.root());
        }
        let Some(ty) = self.type_of(sequence) else {
            return self.refuse(
                "the derivative needs a slice, an array or a `Vec` here; collect this into one first",
            );
        };
        let item = self.array_element(ty).unwrap_or_else(|| self.types().unknown());
        self.types().presume(ty, Kind::Sequence(Container::Any, item));
        Ok(item)
    }

    pub(super) fn len(&mut self, sequence: Val) -> Flow<Value> {
        let (sequence, _) = self.referent(sequence)?;
        if let Val::View(view) = &sequence {
            return self.view_len(view);
        }
        if let Val::Virtual(slice) = &sequence {
            return Ok(slice.len);
        }
        let len = self.on_each(sequence, &mut |this, val| {
            let place = this.in_memory(val)?;
            Ok(Val::Ssa(match place.path.last() {
                Some(&Step::Range(_, len)) => len,
                _ => this.b.compute(OpKind::Query(Query::Len), &[], &[&place], Ty::USIZE),
            }))
        })?;
        self.scalar(len, Ty::USIZE)
    }

    /// `sequence[index]`. Unless it is `checked`, the index is known to be inside any window.
    pub(super) fn element(&mut self, sequence: Val, index: Value, checked: bool) -> Flow<Val> {
        if let Val::Virtual(slice) = &sequence {
            return self.virtual_element(slice, index, checked);
        }
        self.project(sequence, &mut |this, place| {
            let mut place = this.as_window(place);
            let item = this.item_type(&Val::Place(place.clone()))?;
            let mut index = index;
            if let (Some(&Step::Range(start, _)), false) = (place.path.last(), checked) {
                place.path.pop();
                index = this.b.wrapping(Binary::Add, start, index);
            }
            let mut ty = place.ty;
            // It may turn out to be a window, once the borrow has been followed.
            if !checked && matches!(place.path.last(), Some(Step::Deref)) {
                let alias = this.types().unknown();
                this.types().unify(std::mem::replace(&mut ty, alias), alias);
                this.b.function.within_bounds.insert(alias);
            }
            Ok(place.then(Step::Index(index, ty), item))
        })
    }

    /// The element that `iter` or `iter_mut` yields after `index` others.
    pub(super) fn counted_element(
        &mut self,
        sequence: Val,
        index: Value,
        checked: bool,
        access: Mutability,
    ) -> Flow<Val> {
        if let Val::View(view) = &sequence {
            return self.view_element(view, Val::Ssa(index), true);
        }
        let mut element = self.element(sequence, index, checked)?;
        if let Val::Place(Place { path, .. }) = &mut element
            && let Some(Step::Index(_, ty)) = path.last_mut()
            && matches!(self.kind(*ty), Kind::Sequence(Container::Any, _))
        {
            // Another name for the same type marks this step alone.
            let alias = self.types().unknown();
            self.types().unify(std::mem::replace(ty, alias), alias);
            self.b.function.counted.insert(alias, access);
        }
        Ok(element)
    }

    /// `as_slice`, on what may be no slice itself.
    pub(super) fn run_of(&mut self, sequence: Val, access: Mutability) -> Flow<Val> {
        let run = self.project(sequence, &mut |this, place| {
            let item = this.item_type(&Val::Place(place.clone()))?;
            Ok(place.then(Step::Run(access), this.types().add(Kind::Sequence(Container::Slice, item))))
        })?;
        Ok(self.whole_window(run)?.borrowed(access))
    }

    /// `container[index]`, where the container may be the user's own.
    pub(super) fn locate(&mut self, container: Val, index: Value) -> Flow<Val> {
        self.project(container, &mut |this, place| {
            let item = this.array_element(place.ty).filter(|&item| this.is_scalar(item));
            let item = item.unwrap_or_else(|| this.infer().component(place.ty, Component::Element));
            Ok(place.then(Step::Index(index, place.ty), item))
        })
    }

    /// `val` where it is assigned to or borrowed uniquely, so that its containers are asked by `index_mut`.
    pub(super) fn for_writing(&mut self, val: Val) -> Val {
        match val {
            Val::Place(mut place) => {
                for step in &mut place.path {
                    if let Step::Index(_, ty) = step
                        && self.types().element(*ty).is_none()
                    {
                        // Another name for the same type marks this step alone.
                        let alias = self.types().unknown();
                        self.types().unify(std::mem::replace(ty, alias), alias);
                        self.b.function.written_through.insert(alias);
                    }
                }
                Val::Place(place)
            }
            Val::Either(condition, both) => {
                Val::Either(condition, Rc::new((*both).clone().map(|val| self.for_writing(val))))
            }
            other => other,
        }
    }

    pub(super) fn window(&mut self, sequence: Val, start: Value, len: Value, checked: bool) -> Flow<Val> {
        if let Val::Virtual(slice) = &sequence {
            return self.virtual_window(slice, start, len, checked);
        }
        self.project(sequence, &mut |this, mut place| {
            let item = this.item_type(&Val::Place(place.clone()))?;
            let ty = this.types().add(Kind::Sequence(Container::Slice, item));
            if checked {
                this.check_bounds(&place.then(Step::Range(start, len), ty));
            }
            let mut start = start;
            if let Some(&Step::Range(outer, _)) = place.path.last() {
                place.path.pop();
                start = this.b.wrapping(Binary::Add, outer, start);
            }
            Ok(place.then(Step::Range(start, len), ty))
        })
    }

    pub(super) fn whole_window(&mut self, sequence: Val) -> Flow<Val> {
        let sequence = self.temporary(sequence)?;
        let start = self.b.usize(0);
        let len = self.len(sequence.clone())?;
        self.window(sequence, start, len, false)
    }

    pub(super) fn check_bounds(&mut self, place: &Place) {
        self.b.effect(OpKind::Query(Query::InBounds), &[], &[place]);
        self.b.last().traps = true;
    }
}
