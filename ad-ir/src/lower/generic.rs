//! What a method means on a value of a type parameter, which has only the methods of its bounds.

use super::Lowerer;
use super::guess::OF_TRAITS;
use super::method::{OBSERVERS, is_arithmetic, operator};
use super::val::Val;
use crate::ir::{FloatType, Kind, Operator, Predicate};
use proc_macro2::Ident;

impl Lowerer<'_> {
    /// The type parameter that `val` is known to be of, unless that is a float.
    fn parameter_of(&self, val: &Val) -> Option<&Ident> {
        self.inference.parameter(&self.b.function.types, self.type_of(val)?)
    }

    /// Whether `receiver.name(..)` is the method of a user's trait, however standard its name.
    pub(super) fn is_method_of_bound(&self, name: &str, receiver: &Val) -> bool {
        let is_called_as_written = OBSERVERS.contains(&name)
            || ["len", "is_empty"].contains(&name)
            || Predicate::named(name).is_some();
        let bounds = &self.source.signature.bounds;
        !is_called_as_written
            && !OF_TRAITS.contains(&name)
            && !self.env.in_library
            && self.parameter_of(receiver).is_some_and(|parameter| !bounds.may_be_sequence(parameter))
    }

    /// The operator that `receiver.name(..)` is, if the receiver is of a type parameter that is bound by it.
    pub(super) fn operator_of_bound(&self, name: &str, receiver: &Val) -> Option<Operator> {
        let operator = Operator::of_method(name).filter(|it| !matches!(it, Operator::Assign(_)))?;
        let parameter = self.parameter_of(receiver)?;
        self.source.signature.bounds.has_operator(parameter, &operator.trait_name()).then_some(operator)
    }

    /// Whether `receiver` may be a generic float whose method `name` is from a trait of the user's.
    pub(super) fn may_have_own_method(&self, receiver: &Val, name: &str) -> bool {
        let signature = self.source.signature;
        let is_of_floats = is_arithmetic(name) && operator(name).is_none() || name.starts_with("to_f");
        let mut kind = self.kind_of(receiver);
        while let Kind::Ref(target) = kind {
            kind = self.kind(target);
        }
        let may_be = |float: &&Ident| match &kind {
            Kind::Float(Some(FloatType::Generic(known))) => **float == **known,
            Kind::Float(None) => true,
            _ => name == "sin_cos" && matches!(kind, Kind::Unknown | Kind::Owned),
        };
        let mut floats = signature.floats.iter().filter(may_be);
        is_of_floats
            && !self.env.in_library
            && floats.any(|float| !signature.bounds.has_float_method(float, name))
    }
}
