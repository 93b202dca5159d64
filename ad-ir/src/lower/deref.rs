//! The crate's own `Deref` and `DerefMut`, which are inlined wherever rustc calls them without a word.

use super::guess::Receiver;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::guesses::{Meaning, Method};
use crate::ir::{Mutability, Operator};
use crate::resolve::ItemId;
use crate::syntax::{bare, is_among, label_of, mentions};
use syn::Type;

/// A type has these from a derive, or from a trait that every type has.
const OF_ANY_TYPE: &str = "borrow borrow_mut clone clone_from cmp eq fmt ge gt hash into le lt ne partial_cmp to_owned to_string try_into";

type Target = (Val, Option<Mutability>);

impl Lowerer<'_> {
    /// What `*holder` is, if a derivative is or may come to be in there.
    pub(super) fn behind_deref(&mut self, (holder, through): Receiver) -> Flow<Option<Target>> {
        let Some((sight, ty)) = self.joinable(holder) else { return Ok(None) };
        let Some(reader) = sight.standard_member(ty, "Deref", "deref") else { return Ok(None) };
        let is_fixed = matches!(holder, Val::Place(place) if !self.b.function.vars[place.root].mutable);
        let writer = sight.standard_member(ty, "DerefMut", "deref_mut");
        let writer = writer.filter(|_| through != Some(Mutability::Shared) && !is_fixed);
        // Nothing says here whether it is written to.
        let differ = writer.is_some_and(|writer| !sight.differ_only_in_access(reader, writer));
        match (self.is_tainted(holder), differ) {
            (true, true) => self.refuse(
                "the derivative cannot tell whether this calls `deref` or `deref_mut`, which differ; name the field",
            ),
            (false, _) if differ || writer.is_none() || sight.is_underived(ty) => Ok(None),
            _ => self.run_deref(holder, writer.map_or((reader, Mutability::Shared), |it| (it, Mutability::Unique))),
        }
    }

    fn run_deref(&mut self, holder: &Val, (function, access): (ItemId, Mutability)) -> Flow<Option<Target>> {
        let holder = self.temporary(holder.clone())?;
        let owner = self.type_of(&holder);
        let target = self.run_member(function, vec![holder.borrowed(access)], owner)?;
        target.map(|target| self.temporary(target).and_then(|target| self.referent(target))).transpose()
    }

    /// `holder`, or what it leads to if it cannot be indexed or be a sequence itself.
    pub(super) fn container_behind_derefs(&mut self, (mut holder, mut through): Target) -> Flow<Target> {
        while self.joinable(&holder).is_some_and(|(sight, ty)| !sight.implements(ty, "Index"))
            && let Some(target) = self.behind_deref((&holder, through))?
        {
            (holder, through) = target;
        }
        Ok((holder, through))
    }

    /// What has the field `member`, if `holder` does not.
    pub(super) fn holder_of_field(&mut self, holder: &Val, member: &syn::Member) -> Flow<Option<Val>> {
        let own = self.source.sight.zip(self.source.own_type(&self.kind_of(holder)));
        let Some((sight, ty)) = own.filter(|(sight, ty)| sight.implements(*ty, "Deref")) else {
            return Ok(None);
        };
        let is_hidden = sight.hides_field(ty, member) && !self.is_private(&label_of(member));
        if !is_hidden && !sight.lacks_field(ty, member) {
            return Ok(None);
        }
        match self.behind_deref((holder, None))? {
            // rustc passes over the private field, whose type and accessors must not be taken for this one's.
            None if is_hidden => self.dereference(holder.clone()).map(Some),
            target => Ok(target.map(|(target, _)| target)),
        }
    }

    /// A method that the receiver's type does not have itself.
    pub(super) fn method_behind_deref(
        &mut self,
        method: MethodName,
        (holder, through): Receiver,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let Some((sight, ty)) = self.joinable(holder).filter(|(sight, ty)| sight.implements(*ty, "Deref"))
        else {
            return Ok(None);
        };
        let is_iterable = |passing| !sight.standard_members(ty, passing, "IntoIterator").is_empty();
        let is_its_own = sight.has_any_member(ty, name)
            || is_among(OF_ANY_TYPE, name)
            || Operator::of_method(name).is_some()
            || name == "into_iter" && super::namesakes::order(through).iter().copied().any(is_iterable);
        let target = if is_its_own { None } else { self.behind_deref((holder, through))? };
        let Some((target, access)) = target else { return Ok(None) };
        let access = access.filter(|_| name != "into_iter").unwrap_or(Mutability::Shared);
        method.node.inspect(|node| _ = self.guesses.methods.remove(node));
        let result = self.method(method, target.borrowed(access), args.to_vec(), written)?;
        if let Some(node) = method.node {
            let certain = Method { meaning: Meaning::Standard, steps: Vec::new(), derefs: 0 };
            self.guesses.methods.entry(node).or_insert(certain).derefs += 1;
        }
        Ok(Some(result))
    }

    /// `val`, which is a reference, as rustc coerces it to one to a `wanted`.
    pub(super) fn coerced_by_deref(&mut self, mut val: Val, wanted: &Type) -> Flow<Val> {
        while let Val::Ref(_, access) = val
            && let Some((_, ty)) =
                self.joinable(val.behind_references()).filter(|it| it.0.implements(it.1, "Deref"))
            && self.is_another_type(wanted, ty)
            && let Some((target, _)) = self.behind_deref((&val.behind_references().clone(), Some(access)))?
        {
            val = target.borrowed(access);
        }
        Ok(val)
    }

    /// Whether `written` is certain not to be the crate's type `own`, nor to be coerced from it in another way.
    fn is_another_type(&mut self, written: &Type, own: ItemId) -> bool {
        let ty = self.infer().written(written);
        let is_open = matches!(bare(written), Type::Infer(_))
            || mentions(written, |word| word == "impl" || word == "dyn");
        let is_unread = self.types().is_unknown(ty) && self.array_element(ty).is_none();
        !is_open && !is_unread && self.source.own_type(&self.kind(ty)) != Some(own)
    }

    /// `args` after the coercions that a call of one of `functions` gives them, and that lowering has to make itself.
    pub(super) fn coerced_arguments(
        &mut self,
        functions: impl Fn(&Self) -> Vec<ItemId>,
        args: Vec<Val>,
    ) -> Flow<Vec<Val>> {
        let is_coerced = |this: &Self, arg: &Val| {
            let target = arg.behind_references();
            let has_deref = this.joinable(target).is_some_and(|(sight, ty)| sight.implements(ty, "Deref"));
            matches!(arg, Val::Ref(..)) && (has_deref || this.is_regrouped(target))
        };
        if !args.iter().any(|arg| is_coerced(self, arg)) {
            return Ok(args);
        }
        let ([function], Some(sight)) = (&functions(self)[..], self.source.sight) else { return Ok(args) };
        let declared = sight.parameter_types(*function).unwrap_or_default();
        // A method may be called by its path.
        let mut declared = std::iter::repeat_n(None, args.len().saturating_sub(declared.len()))
            .chain(declared.iter().map(Some));
        let coerced = |arg: Val| match declared.next().flatten() {
            Some(declared) if is_coerced(self, &arg) => self.ascribe(arg, declared),
            _ => Ok(arg),
        };
        args.into_iter().map(coerced).collect()
    }
}
