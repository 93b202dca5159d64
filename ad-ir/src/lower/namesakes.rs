//! Method calls whose rule a probe would not find.
//!
//! An operator's method has no probe. And a probe always takes `&self`, so it finds an inherent method even
//! where rustc finds a trait's first, because of how each takes `self`. See Note [Rival methods] in the
//! runtime.

use super::guess::Receiver;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::guesses::{Meaning, Step};
use crate::ir::{Callee, Kind, Mutability, Operator, Passing};
use crate::syntax::bare;
use syn::{Ident, Type, parse_quote};

/// The ways to take `self` that rustc tries, in its order, for a receiver behind this reference.
pub(super) fn order(through: Option<Mutability>) -> &'static [Passing] {
    match through {
        None => &[Passing::Owned, Passing::Shared, Passing::Unique],
        Some(Mutability::Shared) => &[Passing::Shared, Passing::Owned, Passing::Unique],
        Some(Mutability::Unique) => &[Passing::Unique, Passing::Owned, Passing::Shared],
    }
}

pub(super) fn passing_of(written: &Type) -> Passing {
    match bare(written) {
        Type::Reference(to) => to.mutability.map_or(Passing::Shared, |_| Passing::Unique),
        _ => Passing::Owned,
    }
}

/// Where a trait's method would be found before one that `takes` its receiver so.
pub(super) fn steps_before(takes: Passing, through: Option<Mutability>) -> Vec<Step> {
    let step = |(at, tried): (usize, &Passing)| match tried {
        _ if at == 0 && through.is_some() => Step::Written,
        Passing::Owned => Step::ByValue,
        Passing::Shared => Step::Shared,
        Passing::Unique => Step::Unique,
    };
    order(through).iter().take_while(|&&tried| tried != takes).enumerate().map(step).collect()
}

impl Lowerer<'_> {
    /// `a.add(b)` or `a.neg()`, on one of the crate's types or a float, that has no other method of that
    /// name.
    pub(super) fn operator_with_dot(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = method.to_string();
        let operator =
            Operator::of_method(&name).filter(|it| it.arity() == args.len() + 1 && through.is_none());
        let kind = self.kind_of(target);
        let (operator, owner) = match (operator, &kind) {
            (Some(operator @ Operator::Neg), Kind::Float(Some(float))) => (operator, float.name().into()),
            (Some(operator @ (Operator::Neg | Operator::Binary(_))), Kind::Named(Some(owner)))
                if self.source.own_type(&kind).is_some() && !self.source.has_own_method(&kind, &name) =>
            {
                (operator, owner.clone())
            }
            _ => return Ok(None),
        };
        self.guess_method(
            method,
            Meaning::Operator { name: operator.trait_name().into(), owner },
            Vec::new(),
        );
        let operands = [&[self.read(target.clone())?], args].concat();
        self.operator_by_name(operator, &operands).map(Some)
    }

    /// Calls the trait's method by its path, if it comes before an inherent one.
    pub(super) fn trait_before_inherent(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let kind = self.kind_of(target);
        let found = self.source.sight.zip(self.source.own_type(&kind)).filter(|_| method.node.is_some());
        let found = found.and_then(|(sight, ty)| sight.namesakes(ty, &method.to_string()));
        let (Some(namesakes), Kind::Named(Some(owner))) = (found, kind) else { return Ok(None) };
        let rank = |passing| order(through).iter().position(|&tried| tried == passing);
        if rank(namesakes.trait_takes) >= rank(namesakes.inherent_takes) {
            return Ok(None);
        }

        let earlier = order(through).iter().take_while(|&&tried| tried != namesakes.trait_takes);
        let step = |(at, _): (usize, &Passing)| {
            if at == 0 && through.is_some() { Step::Written } else { Step::ByValue }
        };
        let meaning = Meaning::OfTraitBefore {
            owner,
            takes: namesakes.inherent_takes,
            arity: namesakes.inherent_arity,
        };
        self.guess_method(method, meaning, earlier.enumerate().map(step).collect());

        let receiver = match namesakes.trait_takes {
            Passing::Owned => self.read(target.clone())?,
            Passing::Shared => target.clone().borrowed(Mutability::Shared),
            Passing::Unique => target.clone().borrowed(Mutability::Unique),
        };
        let MethodName { ident, turbofish, .. } = method;
        let of_trait = Ident::new(&namesakes.of_trait, ident.span());
        let callee =
            Callee::Associated { path: parse_quote!(#of_trait::#ident #turbofish), may_lack_rule: false };
        let ty = self.types().unknown();
        self.call_with_rule(callee, [&[receiver], args].concat(), ty).map(Some)
    }
}
