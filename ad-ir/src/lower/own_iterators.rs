//! The crate's own `Iterator`, `IntoIterator` and `FromIterator`, whose functions are inlined.

use super::guess::Receiver;
use super::method::MethodName;
use super::val::{Iter, Val};
use super::{Flow, Lowerer, position, reached};
use crate::ir::{Mutability, Passing, Ty};
use crate::library;
use crate::resolve::ItemId;
use crate::syntax::{is_among, last_name};
use std::rc::Rc;
use syn::Type;

/// The library's methods draw each item by `next` or `next_back`, which is what `std`'s do unless they are replaced.
const UNDERSTOOD: &str = "next next_back size_hint";

impl Lowerer<'_> {
    /// `target.into_iter()`, by an `impl` of the crate's.
    pub(super) fn own_iterator(&mut self, (target, through): Receiver) -> Flow<Option<Rc<Iter>>> {
        let Some((sight, ty)) = self.joinable(target) else {
            self.expect_known_container(target)?;
            return Ok(None);
        };
        let is_tainted = self.is_tainted(target);
        if is_tainted && sight.standard_member(ty, "Iterator", "next").is_some() && self.require_inlining()? {
            self.refuse_replaced_methods(ty)?;
            let state = match through {
                Some(_) => target.clone(),
                None => self.read(target.clone()).and_then(|moved| self.pin("state", moved, true))?,
            };
            let items = self.piece_of_library("own_items", &[state.borrowed(Mutability::Unique)])?;
            return self.iterator(items).map(Some);
        }
        let (passing, receiver) = match through {
            None => (Passing::Owned, target.clone()),
            Some(Mutability::Shared) => (Passing::Shared, target.clone().borrowed(Mutability::Shared)),
            Some(Mutability::Unique) => (Passing::Unique, target.clone().borrowed(Mutability::Unique)),
        };
        let may_be_written = passing == Passing::Unique && !sight.is_underived(ty);
        match sight.standard_members(ty, passing, "IntoIterator")[..] {
            [(_, into_iter)] if is_tainted || may_be_written => {
                match self.run_member(into_iter, vec![receiver], None)? {
                    Some(items) => self.iterator(items).map(Some),
                    None if is_tainted && self.may_inline() => self.refuse_as_call(into_iter),
                    None => Ok(None),
                }
            }
            _ => Ok(None),
        }
    }

    /// An attempt that inlines knows more types, and this one may be a container of the crate's.
    pub(super) fn expect_known_container(&mut self, target: &Val) -> Flow<()> {
        let is_unseen = matches!(target, Val::Place(_)) && self.may_be_own(target) && self.is_tainted(target);
        if is_unseen && self.joining().is_some_and(|sight| sight.has_own_containers()) {
            self.require_inlining()?;
        }
        Ok(())
    }

    fn refuse_replaced_methods(&self, ty: ItemId) -> Flow<()> {
        let Some(sight) = self.source.sight else { return Ok(()) };
        let traits = ["Iterator", "DoubleEndedIterator"];
        let mut members = traits.into_iter().flat_map(|it| sight.standard_members(ty, Passing::Owned, it));
        members.find(|(name, _)| !is_among(UNDERSTOOD, name)).map_or(Ok(()), |(_, replaced)| {
            self.refuse(format!(
                "the derivative would draw this iterator's items by `next`, and not as {} does; remove that method, \
                 or give it a name of its own",
                sight.describe(replaced)
            ))
        })
    }

    /// A method that one of the crate's iterators has from `Iterator`, or from a trait for all iterators.
    pub(super) fn method_of_own_iterator(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let is_involved = |_: &_| self.is_tainted(target) || args.iter().any(|arg| self.is_tainted(arg));
        let Some((sight, ty)) = self.joinable(target).filter(is_involved) else {
            return Ok(None);
        };
        let is_of_iterators =
            library::is_for_iterators(name) && name != "clone" || sight.iterator_extension(name).is_some();
        if !is_of_iterators
            || !sight.implements(ty, "Iterator")
            || self.source.has_own_method(&self.kind_of(target), name)
        {
            return Ok(None);
        }
        let through = through.or(super::guess::borrows_iterator(name).then_some(Mutability::Unique));
        let items = match self.own_iterator((target, through))? {
            Some(items) => items,
            None if self.is_tainted(target) => return Ok(None),
            None => {
                self.iterator(through.map_or(target.clone(), |access| target.clone().borrowed(access)))?
            }
        };
        self.method(method, Val::Iter(items), args.to_vec(), written).map(Some)
    }

    pub(super) fn on_own_iterator(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        let wanted: &[_] = match name {
            "own_next" => &[("Iterator", "next")],
            "own_next_back" => &[("DoubleEndedIterator", "next_back")],
            "own_len" => &[("ExactSizeIterator", "len"), ("Iterator", "size_hint")],
            _ => return Ok(None),
        };
        let (state, _) = self.referent(args[0].clone())?;
        let member = self.joinable(&state).and_then(|(sight, ty)| {
            wanted
                .iter()
                .find_map(|&(of_trait, name)| Some((name, sight.standard_member(ty, of_trait, name)?)))
        });
        let Some((name, function)) = member else { return self.refuse(super::iterator::NOT_COUNTED) };
        let owner = self.type_of(&state);
        let access = if name.starts_with("next") { Mutability::Unique } else { Mutability::Shared };
        match self.run_member(function, vec![state.borrowed(access)], owner)? {
            Some(hint) if name == "size_hint" => self.field(hint, &position(0)).map(Some),
            None => self.refuse_as_call(function),
            result => Ok(result),
        }
    }

    /// `items.collect()`, if that makes one of the crate's types.
    pub(super) fn collect_by_impl(&mut self, items: &Val, stated: &Type) -> Flow<Option<Val>> {
        let made = self.infer().written(stated);
        let Some((sight, ty)) = self.joining().zip(self.source.own_type(&self.kind(made))) else {
            return Ok(None);
        };
        let mut functions = sight.standard_members(ty, Passing::Owned, "FromIterator");
        if functions.is_empty() || !self.require_inlining()? {
            return Ok(None);
        }
        if functions.len() > 1 {
            let item = self.type_of_items(items)?;
            functions.retain(|&(_, function)| {
                let declared =
                    sight.argument_of_trait(function).map(|declared| self.infer().written(&declared));
                declared.is_none_or(|declared| self.agrees(declared, item) != Some(false))
            });
        }
        let [(_, function)] = functions[..] else {
            return self.refuse(
                "the derivative cannot tell which `FromIterator` this is; state the type of the items",
            );
        };
        let result = self.run_member(function, vec![items.clone()], Some(made))?;
        result.map_or_else(|| self.refuse_as_call(function), |val| Ok(Some(val)))
    }

    /// `items.sum()` or `items.product()` into one of the crate's types, with its `impl` in line.
    pub(super) fn accumulate_in_line(
        &mut self,
        of_trait: &str,
        items: &Val,
        stated: &Type,
    ) -> Flow<Option<Val>> {
        let made = self.infer().written(stated);
        let Some((sight, ty)) = self.joining().zip(self.source.own_type(&self.kind(made))) else {
            return Ok(None);
        };
        let mut functions = sight.standard_members(ty, Passing::Owned, of_trait);
        let is_alone = functions.len() == 1 && !sight.may_have_unseen_impls(of_trait);
        let item = self.type_of_items(items)?;
        functions.retain(|&(_, function)| {
            let declared = sight.argument_of_trait(function).map_or(made, |it| self.infer().written(&it));
            self.agrees(declared, item).unwrap_or(is_alone)
        });
        match functions[..] {
            [(_, function)] if self.require_inlining()? => {
                self.run_member(function, vec![items.clone()], Some(made))
            }
            _ => Ok(None),
        }
    }

    /// `Type::from_iter(items)`, where the type has several.
    pub(super) fn collect_by_path(&mut self, path: &syn::ExprPath, args: &[Val]) -> Flow<Option<Val>> {
        let ([items], true) = (args, last_name(&path.path) == "from_iter" && !self.env.in_library) else {
            return Ok(None);
        };
        let owner = self.owner_type(path).filter(|_| self.is_tainted(items));
        let is_of_trait = |ty: &Ty| {
            self.joining().zip(self.source.own_type(&self.kind(*ty))).is_some_and(|(sight, ty)| {
                sight.functions_on(ty, "from_iter", true).iter().all(|&it| sight.is_of_standard_trait(it))
            })
        };
        let Some(stated) = owner.filter(is_of_trait).and_then(|ty| self.infer().spelled_type(ty)) else {
            return Ok(None);
        };
        let items = Val::Iter(self.iterator(items.clone())?);
        let made = self.collect_by_impl(&items, &stated)?;
        if made.is_some() {
            self.guess_function(path, quote::quote!(::core::iter::FromIterator::from_iter));
        }
        Ok(made)
    }

    /// Found by lowering the making of one item, and throwing the code away.
    pub(super) fn type_of_items(&mut self, items: &Val) -> Flow<Ty> {
        let mark = self.b.mark();
        let sample = reached(self.piece_of_library("sample", std::slice::from_ref(items)))?;
        let payload = if let Some(Val::Variant(found)) = sample { found.payloads[0].clone() } else { None };
        let item = payload.map(|payload| self.read(payload)).transpose()?;
        self.b.rewind(mark);
        Ok(match item {
            Some(item) => self.type_as_value(&item),
            None => self.types().unknown(),
        })
    }
}
