//! Declares variables, and reads, writes and projects places.

use super::inference::Component;
use super::val::{UNIT, Val};
use super::{Flow, Lowerer, Stop, shared};
use crate::ir::{
    Container, Kind, Mutability, OpKind, Origin, Passing, Place, Read, Step, Storage, Ty, Value, Var,
};
use crate::syntax::is_statable;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use syn::parse_quote;

/// What is known of variables beyond what the IR keeps.
#[derive(Default)]
pub(super) struct Variables {
    /// The constants and statics that have been named.
    pub globals: HashMap<syn::ExprPath, Var>,
    /// Those that stand for temporaries of the user's.
    temporaries: HashSet<Var>,
    pub has_bundles: bool,
}

impl Variables {
    pub fn is_temporary(&self, var: Var) -> bool {
        self.temporaries.contains(&var)
    }
}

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
            Some(written) => self.infer().written(written),
            None => self.ty(value),
        };
        let found = self.ty(value);
        self.types().unify(ty, found);
        let var = self.new_var(name, ty, Storage::Local);
        self.foresee_reference(var, ty);
        let tainted = self.is_tainted(&Val::Ssa(value));
        self.b.function.values[value].name.get_or_insert(name.into());
        let data = &mut self.b.function.vars[var];
        (data.tainted, data.mutable) = (tainted, mutable);
        data.annotation = shared(written.filter(|ty| is_statable(ty)));
        Ok(self.b.declare(var, Some(value)))
    }

    /// `val` in a form that can be used more than once.
    pub(super) fn pin(&mut self, name: &str, val: Val, mutable: bool) -> Flow<Val> {
        Ok(match val {
            Val::Ssa(value)
                if self.is_scalar(self.ty(value)) || self.b.function.types.is_handle(self.ty(value)) =>
            {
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
            // What is written to a copy would be lost.
            Val::Virtual(_) => self.refuse(
                "the derivative cannot follow this use of a regrouped slice; index it, or loop over it",
            ),
            val => {
                let place = self.variable("temporary", val, true, None)?;
                self.variables.temporaries.insert(place.root);
                Ok(place)
            }
        }
    }

    /// Pins `val` as a temporary of the user's.
    pub(super) fn temporary(&mut self, val: Val) -> Flow<Val> {
        let earlier = self.b.function.vars.len();
        let pinned = self.pin("temporary", val, true)?;
        let vars = &self.b.function.vars;
        self.variables.temporaries.extend(vars.iter().rev().take(vars.len() - earlier).map(|(var, _)| var));
        Ok(pinned)
    }

    /// The value that a place holds now.
    pub(super) fn read(&mut self, val: Val) -> Flow<Val> {
        self.read_as(val, Read::Move)
    }

    pub(super) fn read_as(&mut self, val: Val, mut how: Read) -> Flow<Val> {
        Ok(match val {
            _ if self.is_regrouped(&val) && how != Read::Borrow => self.copy_of_regrouped(val)?,
            _ if self.is_regrouped(&val) => self.borrowable(val).and_then(|copy| self.read_as(copy, how))?,
            Val::Bundle(bundle) => self.read_bundle(&bundle, how)?,
            Val::Place(place) => {
                if how == Read::Move && self.is_borrowed_in_disguise(&place)
                    || how == Read::Clone && self.is_scalar(place.ty)
                {
                    how = Read::Duplicate;
                }
                if matches!(how, Read::Clone | Read::Duplicate) {
                    self.expect_quiet_clone(place.ty);
                }
                let ty = match (how, self.kind(place.ty)) {
                    (Read::Clone, _) if self.types().small(place.ty).is_some() => place.ty,
                    (Read::Clone | Read::ToOwned, _)
                        if let Some(ty) = self.infer().derived_array(place.ty, "clone") =>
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
                Storage::Param(at, Passing::Shared) => {
                    self.source.signature.parameters.get(at).is_some_and(|it| it.consumed_self.is_some())
                }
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
    pub(super) fn project(
        &mut self,
        val: Val,
        step: &mut dyn FnMut(&mut Self, Place) -> Flow<Place>,
    ) -> Flow<Val> {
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
            Val::Bundle(bundle) => self.assign_bundle(&bundle, val),
            _ if self.is_regrouped(&target) => self.assign_regrouped(target, val),
            Val::Place(place) => {
                let val = if let Val::Variant(_) = val { self.coerce(val, place.ty)? } else { val };
                let value = self.materialize(val)?;
                let found = self.ty(value);
                self.types().unify(place.ty, found);
                self.receive(&place, value)?;
                self.b.store(&place, value);
                Ok(())
            }
            Val::Either(..) => {
                let val = self.pin("assigned", val, false)?;
                self.on_each(target, &mut |this, place| this.assign(place, val.clone()).map(|()| UNIT))
                    .map(drop)
            }
            _ => self.refuse(
                "this cannot be assigned to where derivatives are taken; bind \
                 the new value with a `let` of its own",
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
            // A closure is never moved, so it need not be told from a reference to it.
            callable if callable.is_callable() => Ok(callable),
            val => {
                let reference = self.steady(val)?;
                self.project(reference, &mut |this, place| {
                    let ty = match this.kind(place.ty) {
                        Kind::Ref(target) => target,
                        _ if let Some(pointee) = this.pointee(&place) => return Ok(pointee),
                        _ => this.types().unknown(),
                    };
                    Ok(place.then(Step::Deref, ty))
                })
            }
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
            Val::Bundle(bundle) => Some(bundle.ty),
            Val::Virtual(slice) => Some(slice.ty),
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
            (Val::Bundle(bundle), _) if let Some(field) = bundle.field(member) => Ok(field),
            (Val::Range(range), syn::Member::Named(name)) => {
                let bound = if name == "start" { &range.start } else { &range.end };
                bound.clone().map_or_else(|| self.impossible(), Ok)
            }
            (base, _) if let Some(holder) = self.holder_of_field(&base, member)? => {
                self.field(holder, member)
            }
            (base, _) if let Some(element) = self.small_field(&base, member)? => Ok(element),
            (base, _) => self.project(base, &mut |this, place| {
                let ty = this.infer().component(place.ty, Component::Field(member.clone()));
                Ok(place.then(Step::Field(member.clone()), ty))
            }),
        }
    }

    /// Ends a path that is never taken.
    pub(super) fn impossible<T>(&mut self) -> Flow<T> {
        self.native(parse_quote!(::core::unreachable!()), &[], Ty::BOOL)?;
        self.b.last().results.clear();
        Err(Stop::Diverged)
    }
}
