//! Passes the arguments and the results that only an inseparable function can have.

use crate::ir::{Container, Kind, Mutability, Passing, Place};
use crate::lower::val::{Closure, Env, Val};
use crate::lower::{Flow, Lowerer};
use crate::syntax::{Abstraction, bare, is_among, is_statable, mentions};
use std::rc::Rc;
use syn::{Type, parse_quote};

/// Dropping one of these only gives memory back.
const SILENT_TYPES: &str = "std core alloc ops vec boxed string collections rc sync Box Rc Arc String Vec VecDeque \
    Option Result Range RangeInclusive HashMap BTreeMap f32 f64 usize u8 u32 u64 i32 i64 bool";

fn behind_reference(written: &Type) -> &Type {
    if let Type::Reference(to) = bare(written) { bare(&to.elem) } else { bare(written) }
}

/// Whether no variable is asked to hold a parameter of this type.
fn is_abstract(written: &Type) -> bool {
    let is_cursor = matches!(bare(written), Type::Reference(to)
        if to.mutability.is_some() && matches!(bare(&to.elem), Type::Reference(_)));
    is_cursor || mentions(behind_reference(written), |word| word == "impl" || word == "dyn" || word == "mut")
}

impl Lowerer<'_> {
    /// Whether `arg` is bound as it is, with only the coercions that a `let` would make.
    pub(super) fn is_passed_as_it_is(&self, written: &Type, arg: &Val) -> bool {
        let is_range = matches!(arg.behind_references(), Val::Range(_));
        let is_silent = !matches!(bare(written), Type::Reference(_) | Type::Slice(_))
            && !mentions(written, |word| !is_among(SILENT_TYPES, &word.to_string()));
        let is_undropped = !matches!(bare(written), Type::Reference(_))
            && self.joining().is_some_and(|sight| !sight.has_destructors());
        is_abstract(written) || is_range || is_silent || is_undropped || self.exists_only_here(arg)
    }

    pub(super) fn passed_as_it_is(&mut self, written: &Type, arg: Val) -> Flow<Val> {
        match (Abstraction::of(behind_reference(written)), &arg) {
            (Some(Abstraction::Lender { slice, is_unique }), _) => self.lent_slice(arg, slice, is_unique),
            (Some(Abstraction::Iterator(_)), Val::Ref(target, _))
                if matches!(bare(written), Type::Reference(_)) =>
            {
                if let Some(ty) = self.type_of(target).filter(|_| !self.is_tainted(target)) {
                    self.types().presume(ty, Kind::Iterator);
                }
                Ok(arg)
            }
            (_, Val::Ref(target, _)) if matches!(**target, Val::Cell(_) | Val::Range(_)) => Ok(arg),
            _ if let Some(object) = self.lent_as_object(&arg, written)? => Ok(object),
            (_, Val::Ref(..)) if matches!(bare(written), Type::Reference(_)) => self.ascribe(arg, written),
            _ => self.read(arg).and_then(|val| self.stated(val, written)),
        }
    }

    /// Whether a reference to something of a type that is not known can be taken for a `written`. Only a
    /// `Deref` of the crate's could make that wrong without an error.
    pub(super) fn may_lend_unseen(&mut self, written: &Type, arg: &Val) -> bool {
        let (Type::Reference(_), Val::Ref(target, _)) = (bare(written), arg) else { return false };
        let is_standard = self
            .type_of(target)
            .is_some_and(|ty| self.b.function.types.map(ty).is_some() || self.b.function.types.is_heap(ty));
        let may_deref = match self.kind_of(target) {
            Kind::Unknown | Kind::Owned | Kind::Sequence(Container::Any, _) => !is_standard,
            _ => return false,
        };
        matches!(**target, Val::Place(_)) && self.joining().is_some_and(|it| !(may_deref && it.has_derefs()))
    }

    pub(super) fn lend_unseen(&mut self, written: &Type, arg: Val) -> Flow<Val> {
        let referent = behind_reference(written);
        match (&arg, referent) {
            (Val::Ref(target, access), Type::Path(_)) if let Val::Place(place) = &**target => {
                let ty = self.infer().written(referent);
                Ok(Val::Place(Place { ty, ..place.clone() }).borrowed(*access))
            }
            _ => self.ascribe(arg, written),
        }
    }

    /// What `AsRef` or `AsMut` makes of `arg`.
    fn lent_slice(&mut self, arg: Val, slice: &Type, is_unique: bool) -> Flow<Val> {
        let arg = self.temporary(arg)?;
        let (target, _) = self.referent(arg)?;
        let (access, of_trait, written): (_, _, Type) = match is_unique {
            true => (Mutability::Unique, ["AsMut", "BorrowMut"], parse_quote!(&mut #slice)),
            false => (Mutability::Shared, ["AsRef", "Borrow"], parse_quote!(&#slice)),
        };
        let mut lent = target.clone().borrowed(access);
        if let Some((sight, ty)) = self.joinable(&target) {
            let mut lenders =
                of_trait.into_iter().flat_map(|it| sight.standard_members(ty, Passing::Owned, it));
            let (Some((_, lender)), None) = (lenders.next(), lenders.next()) else {
                return self.refuse("the derivative cannot tell how this is lent as a slice; pass the slice");
            };
            let owner = self.type_of(&target);
            lent = self
                .run_member(lender, vec![lent], owner)?
                .map_or_else(|| self.refuse_as_call(lender), Ok)?;
        }
        self.ascribe(lent, &written)
    }

    /// `val`, which is known to be an iterator, or to turn into one.
    pub(super) fn abstracted(&mut self, val: Val, abstraction: Abstraction) -> Flow<Val> {
        let items = match (val, abstraction) {
            (items @ Val::Iter(_), _) => items,
            (val, _) if self.is_tainted(&val) && self.item_of_boxed(&val).is_some() => return Ok(val),
            (val, Abstraction::Iterator(_)) if self.is_tainted(&val) => Val::Iter(self.iterator(val)?),
            (Val::Ssa(constant), Abstraction::Iterator(_)) => {
                self.b.function.values[constant].ty = self.types().add(Kind::Iterator);
                return Ok(Val::Ssa(constant));
            }
            (val, _) => return Ok(val),
        };
        // The type of the items may be all that says what a closure in the chain gives.
        let Some(item) = abstraction.item().filter(|item| is_statable(item)) else { return Ok(items) };
        let typed = Closure { syntax: parse_quote!(|item: #item| item), env: Env::default() };
        let is_boxed = matches!(&items, Val::Iter(iter) if iter.notes().is_boxed.get());
        let items = self.iterator_method("map", items, vec![Val::Closure(Rc::new(typed))], None)?;
        if let Val::Iter(iter) = &items {
            iter.notes().is_boxed.set(is_boxed);
        }
        Ok(items)
    }
}
