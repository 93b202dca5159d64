//! What a method means on a value of a type parameter, which has only the methods of its bounds.

use super::Lowerer;
use super::guess::OF_TRAITS;
use super::method::{OBSERVERS, is_arithmetic, operator};
use super::val::Val;
use crate::ir::{FloatType, Kind, Operator, Predicate};
use crate::resolve::Sight;
use crate::syntax::Signature;
use proc_macro2::Ident;

impl Lowerer<'_> {
    /// The type parameter that `val` is known to be of, unless that is a float.
    fn parameter_of(&self, val: &Val) -> Option<&Ident> {
        self.inference.parameter(&self.b.function.types, self.type_of(val)?)
    }

    /// Whether the casts of `num_traits` can get rules, which would be ambiguous with a trait's of the same
    /// name.
    pub(super) fn has_casts(&self) -> bool {
        let Signature { bounds, generics, .. } = self.source.signature;
        let is_bound = |name| bounds.has_num_cast(name) || bounds.has(name, "ToPrimitive AsPrimitive");
        let has_own =
            |sight: &Sight| ["to_f32", "to_f64", "as_"].iter().any(|it| sight.is_declared_in_a_trait(it));
        generics.iter().any(is_bound) || self.source.sight.is_some_and(|sight| !has_own(sight))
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
        let is_declared = |sight: &Sight| sight.is_declared_in_a_trait(name);
        let is_bare = matches!(kind, Kind::Float(None | Some(FloatType::F32 | FloatType::F64)));
        if is_bare && name.starts_with("to_f") && self.source.sight.is_some_and(is_declared) {
            return true;
        }
        // Its two results are not those of a rule that could become arithmetic once the type is known.
        let may_be_parameter = matches!(kind, Kind::Unknown | Kind::Owned) && !signature.generics.is_empty();
        if name == "sin_cos" && may_be_parameter && self.source.sight.is_some_and(is_declared) {
            return true;
        }
        let mut floats = signature.floats.iter().filter(may_be);
        is_of_floats
            && !self.env.in_library
            && floats.any(|float| !signature.bounds.has_float_method(float, name))
    }
}
