//! An `Option<&mut T>` for a callee that cannot be inlined. Its rule takes a `&mut Option<T>`, in which the caller
//! *lodges* the value for the time of the call.
//!
//! In the same way it takes a `&mut` to a boxed iterator, where the function takes one to any iterator.

use crate::ir::{Callee, Container, Dynamic, Kind, Mutability, Ty};
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::syntax::lent_item;

impl Lowerer<'_> {
    /// The positions of the arguments that the rule of `callee` takes so.
    pub(in crate::lower) fn lodged_among(&self, callee: &Callee, args: &[Val]) -> Vec<usize> {
        let Some(sight) = self.source.sight.filter(|_| args.iter().any(|arg| self.is_tainted(arg))) else {
            return Vec::new();
        };
        let mut each = self.candidates(callee, args).into_iter().map(|it| sight.lodged_parameters(it));
        let first = each.next().unwrap_or_default();
        if each.all(|other| other == first) { first } else { Vec::new() }
    }

    pub(in crate::lower) fn call_with_lodged(
        &mut self,
        callee: Callee,
        mut args: Vec<Val>,
        lodged: &[usize],
        ty: Ty,
    ) -> Flow<Val> {
        let mut guests = Vec::new();
        for &at in lodged {
            if self.lends_iterator(&callee, &args, at) {
                args[at] = self.lodged_iterator(args[at].clone())?;
                continue;
            }
            let borrow = self.pin("borrow", args[at].clone(), false)?;
            let room = self.keyed_part("lodged", std::slice::from_ref(&borrow))?;
            args[at] = self.owned(room, None)?;
            guests.push([borrow, args[at].clone()]);
        }
        let viewed = vec![None; args.len()];
        let result = self.push_call(callee, args, &viewed, ty)?;
        guests.iter().try_for_each(|guest| self.keyed_part("sent_home", guest).map(drop))?;
        Ok(result)
    }

    /// What the callee's own code sees of such a parameter.
    pub(in crate::lower) fn as_guest(&mut self, room: Val) -> Flow<Val> {
        let is_iterator = self.item_of_boxed(&room).is_some();
        let room = room.borrowed(Mutability::Unique);
        if is_iterator { Ok(room) } else { self.keyed_part("guest", &[room]) }
    }

    fn lends_iterator(&self, callee: &Callee, args: &[Val], at: usize) -> bool {
        let declared =
            self.declarations(callee, args).into_iter().filter_map(|it| it.inputs.into_iter().nth(at));
        { declared }.any(|it| matches!(it, syn::FnArg::Typed(typed) if lent_item(&typed.ty).is_some()))
    }

    fn lodged_iterator(&mut self, borrow: Val) -> Flow<Val> {
        let (items, _) = self.referent(borrow.clone())?;
        let boxed = match items {
            _ if self.item_of_boxed(&items).is_some() => return Ok(items.borrowed(Mutability::Unique)),
            // The callee leaves the items that it does not draw in the box.
            Val::Iter(iter) if iter.notes().is_named.get() => {
                return self.refuse(
                    "the derivative passes this iterator in a box, and cannot get it back; make it in the call, or \
                     declare it as a `Box<dyn Iterator>`",
                );
            }
            Val::Iter(iter) => self.box_items(iter)?,
            _ if self.is_tainted(&items) => {
                return self.refuse("the derivative cannot pass this iterator; `collect` it");
            }
            _ => {
                let runtime = self.source.runtime;
                let item = self.types().unknown();
                let ty = self.types().add_dynamic(Dynamic::Iterator(item));
                self.native(syn::parse_quote!(#runtime::iterators::lazy(items)), &[("items", borrow)], ty)?
            }
        };
        self.owned(Val::Ssa(boxed), None)
    }

    /// Whether what `borrow` refers to can be taken away, and need not be copied.
    pub(super) fn has_cheap_default(&self, borrow: &Val) -> bool {
        let target = borrow.behind_references();
        matches!(self.kind_of(target), Kind::Sequence(Container::Vec, _))
            || self.type_of(target).is_some_and(|ty| self.b.function.types.map(ty).is_some())
    }
}
