//! Clones of iterators and closures, which exist only while lowering runs.
//!
//! The *state* of one is the variables that it owns and may change: an iterator's position, and what a `move`
//! closure has captured. A clone is the same code over new variables.

use super::constant::free_variables;
use super::val::{Closure, Iter, Val};
use super::{Flow, Lowerer, iterator};
use crate::ir::{Kind, Place, Read, Var};
use std::rc::Rc;
use syn::Expr;

/// Gives the variable or cell that takes the place of one in a state.
type Replace<'a, L> = &'a mut dyn FnMut(&mut L, Val) -> Flow<Val>;

impl Lowerer<'_> {
    /// `val`, with a state of its own in each iterator and closure that it holds.
    pub(super) fn with_own_state(&mut self, val: &Val) -> Flow<Val> {
        // The closures of one generator share their variables.
        let mut copies: Vec<(Val, Val)> = Vec::new();
        self.replace_state(val, &mut |this, part| {
            if let Some((_, copy)) = copies.iter().find(|(original, _)| is_same_variable(original, &part)) {
                return Ok(copy.clone());
            }
            let copy = this.copy_of_variable(part.clone())?;
            copies.push((part, copy.clone()));
            Ok(copy)
        })
    }

    fn copy_of_variable(&mut self, part: Val) -> Flow<Val> {
        let Val::Place(place) = &part else {
            let copy = self.variable_cell("state", None);
            let held = self.resolve(part).and_then(|held| self.read_as(held, Read::Duplicate))?;
            return self.assign_cell(copy, held).map(|()| Val::Cell(copy));
        };
        let name = self.b.function.vars[place.root].name.clone();
        let how = if self.is_scalar(place.ty) { Read::Move } else { Read::Duplicate };
        let copy = self.read_as(part, how)?;
        self.variable(&name, copy, true, None).map(Val::Place)
    }

    /// The same for what a variable or a field holds.
    fn replace_owned(&mut self, val: &Val, replace: Replace<Self>) -> Flow<Val> {
        match val {
            Val::Place(_) | Val::Cell(_) => replace(self, val.clone()),
            _ => self.replace_state(val, replace),
        }
    }

    /// Makes `clone` what it was when it was made from `original`, which has not been used since.
    pub(super) fn restore(&mut self, clone: &Val, original: &Val) -> Flow<()> {
        for (part, earlier) in self.state(clone)?.into_iter().zip(self.state(original)?) {
            let earlier = self.read_as(earlier, Read::Duplicate)?;
            self.assign(part, earlier)?;
        }
        Ok(())
    }

    fn state(&mut self, val: &Val) -> Flow<Vec<Val>> {
        let mut parts = Vec::new();
        self.replace_state(val, &mut |_, part| {
            parts.push(part.clone());
            Ok(part)
        })?;
        Ok(parts)
    }

    fn replace_state(&mut self, val: &Val, replace: Replace<Self>) -> Flow<Val> {
        Ok(match val {
            Val::Iter(iter)
                if let Iter::Generator { run, backwards, resumable, size, extra, notes, .. } = &**iter
                    && iter.recipe().is_none_or(|recipe| recipe.name != "foreign") =>
            {
                let run = self.replace_state(run, replace)?;
                let mut replaced = |function: &Option<Val>| {
                    function.as_ref().map(|it| self.replace_state(it, replace)).transpose()
                };
                Val::Iter(Rc::new(Iter::Generator {
                    run,
                    backwards: replaced(backwards)?,
                    size: replaced(size)?,
                    extra: replaced(extra)?,
                    resumable: resumable.clone(),
                    born: self.history.tick(),
                    notes: notes.clone(),
                }))
            }
            Val::Bundle(bundle) => {
                let fields = bundle.fields.iter().map(|(_, field)| self.replace_owned(field, replace));
                bundle.with(fields.collect::<Flow<Vec<_>>>()?)
            }
            Val::Iter(iter) => {
                let Iter::Indexed { end, item, position, pure, extra, notes } = &**iter else {
                    return self.refuse(iterator::NOT_COUNTED);
                };
                let mut replace_var = |var: Var| {
                    let place = Val::Place(self.b.function.place(var));
                    replace(self, place).and_then(|place| self.in_memory(place)).map(|place| place.root)
                };
                Val::Iter(Rc::new(Iter::Indexed {
                    position: replace_var(*position)?,
                    end: replace_var(*end)?,
                    item: if *pure { item.clone() } else { self.replace_state(item, replace)? },
                    pure: *pure,
                    extra: extra.clone(),
                    notes: notes.clone(),
                }))
            }
            Val::Closure(closure) if self.may_own_state(closure) => {
                let mut env = closure.env.clone();
                for (name, captured, _) in
                    free_variables(&Expr::Closure(closure.syntax.clone()), &closure.env).0
                {
                    let replaced = match &captured {
                        Val::Cell(_) => replace(self, captured)?,
                        // The library has this name for what an iterator owns, and reaches through a reference.
                        Val::Ref(owned, access) if closure.env.in_library && name == "state" => {
                            self.replace_owned(owned, replace)?.borrowed(*access)
                        }
                        _ if closure.env.in_library => self.replace_state(&captured, replace)?,
                        Val::Place(place) if self.may_change(place) => replace(self, captured)?,
                        _ => self.replace_state(&captured, replace)?,
                    };
                    env.bind(name, replaced);
                }
                Val::Closure(Rc::new(Closure { syntax: closure.syntax.clone(), env }))
            }
            Val::Tuple(parts) => {
                Val::Tuple(parts.iter().map(|part| self.replace_state(part, replace)).collect::<Flow<_>>()?)
            }
            Val::Variant(variant) => {
                let mut variant = (**variant).clone();
                for payload in variant.payloads.iter_mut().flatten() {
                    *payload = self.replace_state(payload, replace)?;
                }
                Val::Variant(Rc::new(variant))
            }
            _ => val.clone(),
        })
    }

    /// The library's closures own the iterators and closures that they name.
    fn may_own_state(&self, closure: &Rc<Closure>) -> bool {
        closure.env.in_library
            || closure.syntax.capture.is_some() && !self.is_pure_function(&Val::Closure(closure.clone()))
    }

    /// A constant that is not `mut` may still hold a `Cell`.
    fn may_change(&self, place: &Place) -> bool {
        let data = &self.b.function.vars[place.root];
        let is_plain = match self.kind(place.ty) {
            Kind::Sequence(_, item) => self.is_scalar(item),
            Kind::Ref(_) => true,
            _ => self.is_scalar(place.ty),
        };
        data.mutable || !data.tainted && !is_plain
    }
}

fn is_same_variable(a: &Val, b: &Val) -> bool {
    match (a, b) {
        (Val::Cell(a), Val::Cell(b)) => a == b,
        (Val::Place(a), Val::Place(b)) => a.is_same(b),
        _ => false,
    }
}
