//! `Type::add(a, b)` and its like.
//!
//! Note [Operators by name]. The path may name a function of the type's own, which has a probe if it is
//! annotated. Where there is no probe and the operator has a rule, that rule is taken. rustc then confirms
//! that the path names the operator's method, and not a function without the attribute that hides it.

use super::Symbol;
use super::generic::{Finds, Twinned};
use crate::protocol::{Key, NoRule, Rule};

/// What the probe found, the operator, and the type of its right operand.
///
/// Where it finds no rule, the probe gives the key of the type.
pub struct Naming<Found, Op, Right>(pub Found, pub Op, pub Key<Right>);

impl<Left, Op: Symbol + Finds<Op, Left, Right>, Right> Naming<Key<Left>, Op, Right> {
    #[inline(always)]
    pub fn __named(self) -> Op::Rule<Op, Left, Right> {
        Rule::RULE
    }

    /// The function that has to be the operator's method.
    pub fn __taken_for_operator<Users, Known>(&self, users: Users, _: Known) -> Users {
        users
    }
}

/// The same for a type parameter. See Note [Operators in generic code].
pub trait NamedTwin: Sized {
    type Rule: Rule;

    #[inline(always)]
    fn __named(self) -> Self::Rule {
        Rule::RULE
    }

    fn __taken_for_operator<Users, Known>(self, users: Users, _: Known) -> Users {
        users
    }
}

impl<Left, Op: Symbol + Finds<Twinned<Op>, Left, Right>, Right> NamedTwin for Naming<Key<Left>, Op, Right> {
    type Rule = Op::Rule<Twinned<Op>, Left, Right>;
}

/// Answers where the rule is not the operator's.
pub trait NoOperator: Sized {
    type Rule;

    fn __named(&self) -> Self::Rule;

    fn __taken_for_operator<Users, Known>(&self, _: Users, known: Known) -> Known {
        known
    }
}

impl<Left, Op, Right> NoOperator for Naming<Key<Left>, Op, Right> {
    type Rule = NoRule;

    #[inline(always)]
    fn __named(&self) -> NoRule {
        NoRule::default()
    }
}

impl<Reason, Op, Right> NoOperator for Naming<NoRule<Reason>, Op, Right> {
    type Rule = NoRule<Reason>;

    #[inline(always)]
    fn __named(&self) -> Self::Rule {
        NoRule::default()
    }
}

impl<Own: Rule, Op, Right> NoOperator for Naming<Own, Op, Right> {
    type Rule = Own;

    #[inline(always)]
    fn __named(&self) -> Own {
        self.0
    }
}
