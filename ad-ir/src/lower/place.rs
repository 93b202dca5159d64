//! Reads, writes and projects places, and puts compile-time values into memory.

use super::*;
use syn::parse_quote;

impl Lowerer<'_> {
    /// Declares a variable that holds `val`.
    pub(super) fn variable(
        &mut self,
        name: &str,
        val: Val,
        mutable: bool,
        written: Option<&syn::Type>,
    ) -> Flow<Place> {
        let value = self.materialize(val)?;
        let ty = match written {
            Some(written) => self.written_type(written),
            None => self.ty(value),
        };
        let found = self.ty(value);
        self.types().unify(ty, found);
        let var = self.new_var(name, ty, Storage::Local);
        let tainted = self.is_tainted(&Val::Ssa(value));
        self.b.function.values[value].name.get_or_insert(name.into());
        let data = &mut self.b.function.vars[var];
        (data.tainted, data.mutable) = (tainted, mutable);
        data.annotation = shared(written.filter(|ty| crate::syntax::is_statable(ty)));
        Ok(self.b.declare(var, Some(value)))
    }

    /// `val` in a form that can be used more than once.
    pub(super) fn pin(&mut self, name: &str, val: Val, mutable: bool) -> Flow<Val> {
        Ok(match val {
            Val::Ssa(value) if self.is_scalar(self.ty(value)) => {
                self.b.function.values[value].name.get_or_insert(name.into());
                val
            }
            Val::Ssa(_) => Val::Place(self.variable(name, val, mutable, None)?),
            Val::Tuple(parts) => {
                Val::Tuple(parts.into_iter().map(|part| self.pin(name, part, mutable)).collect::<Flow<_>>()?)
            }
            Val::Variant(variant) if matches!(variant.tag, Val::Flag(_)) => {
                let mut variant = (*variant).clone();
                for payload in variant.payloads.iter_mut().flatten() {
                    *payload = self.pin(name, payload.clone(), mutable)?;
                }
                Val::Variant(Rc::new(variant))
            }
            other => other,
        })
    }

    /// `val` as one place, which is a temporary if it is no place already.
    pub(super) fn in_memory(&mut self, val: Val) -> Flow<Place> {
        match self.resolve(val)? {
            Val::Place(place) => Ok(place),
            val => self.variable("temporary", val, true, None),
        }
    }

    /// The value that a place holds now.
    pub(super) fn read(&mut self, val: Val) -> Flow<Val> {
        self.read_as(val, Read::Move)
    }

    pub(super) fn read_as(&mut self, val: Val, mut how: Read) -> Flow<Val> {
        Ok(match val {
            Val::Place(place) => {
                if how == Read::Move && self.is_borrowed_in_disguise(&place)
                    || how == Read::Clone && self.is_scalar(place.ty)
                {
                    how = Read::Duplicate;
                }
                let ty = match (how, self.kind(place.ty)) {
                    (Read::Clone | Read::ToOwned, _)
                        if let Some(ty) = self.derived_array(place.ty, "clone") =>
                    {
                        ty
                    }
                    (Read::Clone, Kind::Unknown | Kind::Sequence(Container::Any, _))
                    | (Read::ToOwned | Read::Mapped | Read::Element, _) => self.types().unknown(),
                    (Read::Borrow, _) => self.types().add(Kind::Ref(place.ty)),
                    _ => place.ty,
                };
                let value = self.b.compute(OpKind::Load(how), &[], &[&place], ty);
                self.b.last().traps = !self.env.in_library && place.values().next().is_some();
                Val::Ssa(value)
            }
            Val::Cell(cell) => self.read_cell(cell)?,
            Val::Either(..) => self.on_each(val, &mut |this, place| this.read_as(place, how))?,
            Val::Tuple(parts) => {
                Val::Tuple(parts.into_iter().map(|part| self.read_as(part, how)).collect::<Flow<_>>()?)
            }
            other => other,
        })
    }

    /// Whether the user owns `place`, but generated code reaches it through a reference.
    pub(super) fn is_borrowed_in_disguise(&self, place: &Place) -> bool {
        let through_variant =
            place.path.iter().rev().skip(1).any(|step| matches!(step, Step::Variant(..) | Step::Payload));
        through_variant
            || match self.b.function.vars[place.root].storage {
                Storage::Param(at, _) => self.source.signature.parameters[at].consumed_self.is_some(),
                Storage::Deferred => !place.path.is_empty(),
                _ => false,
            }
    }

    /// Whether generated code moves out of `place` by naming it, as the user's code does.
    pub(super) fn is_read_in_place(&self, place: &Place) -> bool {
        !self.is_borrowed_in_disguise(place)
            && !matches!(place.path.last(), Some(Step::Variant(..) | Step::Payload))
            && !matches!(self.b.function.vars[place.root].storage, Storage::Deferred)
    }

    /// Applies `action` to whichever place `val` is.
    pub(super) fn on_each(
        &mut self,
        val: Val,
        action: &mut dyn FnMut(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        match val {
            Val::Either(condition, both) => self.branch(Val::Ssa(condition), &mut |this, first| {
                this.on_each(both[usize::from(!first)].clone(), action)
            }),
            other => action(self, other),
        }
    }

    /// Applies a projection to whichever place `val` is.
    fn project(&mut self, val: Val, step: &mut dyn FnMut(&mut Self, Place) -> Flow<Place>) -> Flow<Val> {
        let projected = self.on_each(val, &mut |this, val| {
            let place = this.in_memory(val)?;
            // Unique, so that a join keeps the place, and not a copy of the number in it.
            Ok(Val::Place(step(this, place)?).borrowed(Mutability::Unique))
        })?;
        self.dereference(projected)
    }

    pub(super) fn assign(&mut self, target: Val, val: Val) -> Flow<()> {
        match target {
            Val::Cell(cell) => self.assign_cell(cell, val),
            Val::Place(place) => {
                let value = self.materialize(val)?;
                let found = self.ty(value);
                self.types().unify(place.ty, found);
                self.receive(&place, value)?;
                self.b.store(&place, value);
                Ok(())
            }
            Val::Either(..) => {
                let val = self.pin("assigned", val, false)?;
                self.on_each(target, &mut |this, place| this.assign(place, val.clone()).map(|()| UNIT)).map(drop)
            }
            _ => self.refuse(
                "this cannot be assigned to where derivatives are taken; bind the new value with a `let` of its own",
            ),
        }
    }

    /// Records that `value` is about to be put into `place`.
    pub(super) fn receive(&mut self, place: &Place, value: Value) -> Flow<()> {
        if !self.is_tainted(&Val::Ssa(value)) {
            return Ok(());
        }
        if !place.path.is_empty() || matches!(self.kind(place.ty), Kind::Sequence(..)) {
            self.b.function.receivers.insert(Origin::Var(place.root));
        }
        self.taint(place)
    }

    /// What `*val` names.
    pub(super) fn dereference(&mut self, val: Val) -> Flow<Val> {
        match self.resolve(val)? {
            Val::Ref(target, _) => Ok((*target).clone()),
            val => self.project(val, &mut |this, place| {
                let ty = match this.kind(place.ty) {
                    Kind::Ref(target) => target,
                    _ => this.types().unknown(),
                };
                Ok(place.then(Step::Deref, ty))
            }),
        }
    }

    /// What is behind all the references that `val` is known to be, and whether it may be changed.
    pub(super) fn referent(&mut self, mut val: Val) -> Flow<(Val, Option<Mutability>)> {
        let mut through = None;
        loop {
            val = match self.resolve(val)? {
                Val::Ref(target, mutability) => {
                    through = through.filter(|&outer| outer == Mutability::Shared).or(Some(mutability));
                    (*target).clone()
                }
                val if matches!(self.kind_of(&val), Kind::Ref(_)) => {
                    through = Some(Mutability::Shared);
                    self.dereference(val)?
                }
                val => return Ok((val, through)),
            };
        }
    }

    pub(super) fn type_of(&self, val: &Val) -> Option<Ty> {
        match val {
            Val::Ssa(value) => Some(self.ty(*value)),
            Val::Place(place) => Some(place.ty),
            Val::Either(_, both) => self.type_of(&both[0]),
            Val::Flag(_) => Some(Ty::BOOL),
            _ => None,
        }
    }

    pub(super) fn kind_of(&self, val: &Val) -> Kind {
        self.type_of(val).map_or(Kind::Owned, |ty| self.kind(ty))
    }

    pub(super) fn field(&mut self, base: Val, member: &syn::Member) -> Flow<Val> {
        match (self.referent(base)?.0, member) {
            (Val::Tuple(mut parts), syn::Member::Unnamed(at)) if (at.index as usize) < parts.len() => {
                Ok(parts.swap_remove(at.index as usize))
            }
            (base, _) => self.project(base, &mut |this, place| {
                let ty = this.field_type(place.ty, member);
                Ok(place.then(Step::Field(member.clone()), ty))
            }),
        }
    }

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
        self.project(sequence, &mut |this, mut place| {
            let item = this.item_type(&Val::Place(place.clone()))?;
            let mut index = index;
            if let (Some(&Step::Range(start, _)), false) = (place.path.last(), checked) {
                place.path.pop();
                index = this.b.wrapping(Binary::Add, start, index);
            }
            Ok(place.then(Step::Index(index, place.ty), item))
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
            let item = item.unwrap_or_else(|| this.field_type(place.ty, &position(u32::MAX as usize - 1)));
            Ok(place.then(Step::Index(index, place.ty), item))
        })
    }

    pub(super) fn window(&mut self, sequence: Val, start: Value, len: Value, checked: bool) -> Flow<Val> {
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
        let sequence = self.pin("temporary", sequence, true)?;
        let (start, len) = (self.b.usize(0), self.len(sequence.clone())?);
        self.window(sequence, start, len, false)
    }

    pub(super) fn check_bounds(&mut self, place: &Place) {
        self.b.effect(OpKind::Query(Query::InBounds), &[], &[place]);
        self.b.last().traps = true;
    }

    pub(super) fn construct(&mut self, constructor: Constructor, args: &[Value], kind: Kind) -> Value {
        let ty = self.types().add(kind);
        let value = self.b.compute(OpKind::Construct(constructor), args, &[], ty);
        self.b.function.receivers.insert(Origin::Value(value));
        value
    }

    /// `val` as it is at run time.
    pub(super) fn materialize(&mut self, val: Val) -> Flow<Value> {
        match self.read(val)? {
            Val::Ssa(value) => Ok(value),
            Val::Flag(holds) => Ok(self.b.bool(holds)),
            // Nothing can be written through this, so a write that was not followed is a compile error.
            Val::View(view) => self.shared_view(&view).and_then(|view| self.materialize(view)),
            Val::Tuple(parts) => {
                let parts = parts.into_iter().map(|part| self.materialize(part)).collect::<Flow<Vec<_>>>()?;
                let kind = Kind::Tuple(parts.iter().map(|&part| self.ty(part)).collect());
                Ok(self.construct(Constructor::Tuple, &parts, kind))
            }
            Val::Variant(variant) => {
                let built = self.branch(variant.tag.clone(), &mut |this, holds| this.build_case(&variant, holds))?;
                self.materialize(built)
            }
            Val::Ref(target, Mutability::Shared) => {
                let target = self.resolve((*target).clone())?;
                let borrowed = self.on_each(target, &mut |this, val| {
                    let place = this.in_memory(val)?;
                    this.read_as(Val::Place(place), Read::Borrow)
                })?;
                self.materialize(borrowed)
            }
            val if self.is_tainted(&val) => self.refuse(match val {
                Val::Ref(..) => "a `&mut` to differentiated values cannot be stored or returned; keep an index in its place",
                Val::Iter(_) => "the derivative cannot follow this iterator out of the function, or into a variable that changes; `collect` it into a `Vec`",
                _ => "this holds differentiated values, and cannot be stored, returned or chosen at run time; call it where it is made",
            }),
            val => self.constant_value(val),
        }
    }

    fn build_case(&mut self, variant: &Variant, holds: bool) -> Flow<Val> {
        let Some(payload) = variant.payloads[usize::from(!holds)].clone() else { return self.impossible() };
        let (other, family) = (self.types().unknown(), variant.family.unwrap_or(Family::Option));
        if (family, holds) == (Family::Option, false) {
            let ty = self.types().add(Kind::Option(other));
            return self.native(parse_quote!(::core::option::Option::None), &[], ty).map(Val::Ssa);
        }
        let payload = self.materialize(payload)?;
        let ty = self.ty(payload);
        let kind = match (family, holds) {
            (Family::Option, _) => Kind::Option(ty),
            (Family::Result, true) => Kind::Result(ty, other),
            (Family::Result, false) => Kind::Result(other, ty),
        };
        let record = Constructor::Record(case_path(family, holds), [position(0)].into(), Syntax::Parentheses);
        Ok(Val::Ssa(self.construct(record, &[payload], kind)))
    }

    /// Ends a path that is never taken.
    pub(super) fn impossible<T>(&mut self) -> Flow<T> {
        self.native(parse_quote!(::core::unreachable!()), &[], Ty::BOOL)?;
        self.b.last().results.clear();
        Err(Stop::Diverged)
    }

    /// `val` taken apart as an `Option` or a `Result`, of the family `hint` if its type does not say.
    pub(super) fn as_variant(&mut self, val: Val, hint: Option<Family>) -> Flow<Rc<Variant>> {
        let place = match self.resolve(val)? {
            Val::Variant(variant) => return Ok(variant),
            val => self.in_memory(val)?,
        };
        let (family, value, error) = match self.kind(place.ty) {
            Kind::Option(value) => (Some(Family::Option), value, value),
            Kind::Result(value, error) => (Some(Family::Result), value, error),
            _ => (hint, self.types().unknown(), self.types().unknown()),
        };
        let tag = Val::Ssa(self.b.compute(OpKind::Query(Query::HasPayload), &[], &[&place], Ty::BOOL));
        let failure = match family {
            Some(Family::Result) => {
                Val::Place(place.then(Step::Variant(case_path(Family::Result, false), position(0)), error))
            }
            _ => UNIT,
        };
        let payloads = [Some(Val::Place(place.then(Step::Payload, value))), Some(failure)];
        Ok(Rc::new(Variant { family, tag, payloads }))
    }
}

fn case_path(family: Family, holds: bool) -> Rc<syn::Path> {
    Rc::new(match (family, holds) {
        (Family::Option, _) => parse_quote!(::core::option::Option::Some),
        (Family::Result, true) => parse_quote!(::core::result::Result::Ok),
        (Family::Result, false) => parse_quote!(::core::result::Result::Err),
    })
}
