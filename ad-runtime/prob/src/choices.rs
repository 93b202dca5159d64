//! Values and sets of addresses, as operations take them.

use super::address::{Address, ToAddress};
use super::value::{ToValue, Value};
use std::collections::BTreeMap;
use std::fmt;

/// Values by their full addresses. A sub-model's choice `"y"` under `call!("a", ..)` is `("a", "y")`.
///
/// ```
/// # use pullback::prob::*;
/// let choices = Choices::new().with("mu", 1.5).with(("flip", 0), true);
/// assert_eq!(choices.get("mu"), Some(&Value::Real(1.5)));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices(pub(super) BTreeMap<Address, Value>);

impl Choices {
    /// No choices.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same with one more, or with another value at `address`.
    #[must_use]
    pub fn with(mut self, address: impl ToAddress, value: impl ToValue) -> Self {
        self.insert(address, value);
        self
    }

    /// Sets the value at `address`, and gives the one that was there.
    pub fn insert(&mut self, address: impl ToAddress, value: impl ToValue) -> Option<Value> {
        self.0.insert(Address::new(address), value.to_value())
    }

    /// The value at `address`.
    pub fn get(&self, address: impl ToAddress) -> Option<&Value> {
        self.0.get(&Address::new(address))
    }

    /// Every choice, in the order of addresses.
    pub fn iter(&self) -> impl Iterator<Item = (&Address, &Value)> {
        self.0.iter()
    }

    /// The number of choices.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any address starts with `prefix`.
    pub(super) fn has_under(&self, prefix: &Address) -> bool {
        self.0
            .range::<Address, _>(prefix..)
            .next()
            .is_some_and(|(address, _)| address.0.starts_with(&prefix.0))
    }
}

impl<A: ToAddress, V: ToValue> FromIterator<(A, V)> for Choices {
    fn from_iter<I: IntoIterator<Item = (A, V)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Self::new(), |choices, (address, value)| choices.with(address, value))
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(address, value)| format!("{address}: {value}")).collect();
        write!(f, "{{{}}}", pairs.join(", "))
    }
}

/// A set of choices. An address selects all that start with it: `"z"` selects every `("z", j)`.
///
/// ```
/// # use pullback::prob::*;
/// assert!(Selection::new().with("z").contains(&Address::new(("z", 3))));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection(pub(super) Vec<Address>);

impl Selection {
    /// No choice.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every choice.
    pub fn all() -> Self {
        Self(vec![Address::default()])
    }

    /// The same with the choices at and under `address`.
    #[must_use]
    pub fn with(mut self, address: impl ToAddress) -> Self {
        self.0.push(Address::new(address));
        self
    }

    /// Whether the choice at `address` is selected.
    pub fn contains(&self, address: &Address) -> bool {
        self.0.iter().any(|prefix| address.0.starts_with(&prefix.0))
    }

    /// Whether it may select an address that starts with `prefix`.
    pub(super) fn reaches(&self, prefix: &Address) -> bool {
        self.0.iter().any(|own| own.0.starts_with(&prefix.0) || prefix.0.starts_with(&own.0))
    }

    /// An entry that selects none of `known`.
    pub(super) fn unmatched<'a>(&self, known: impl Iterator<Item = &'a Address> + Clone) -> Option<&Address> {
        let matches = |prefix: &Address| known.clone().any(|address| address.0.starts_with(&prefix.0));
        self.0.iter().find(|prefix| !prefix.0.is_empty() && !matches(prefix))
    }
}
