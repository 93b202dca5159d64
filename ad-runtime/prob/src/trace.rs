//! The interface of a record of one run.

use super::address::{Address, ToAddress};
use super::choices::Choices;
use super::error::{ErrorKind, ModelError, Result};
use super::tree::TreeTrace;
use super::value::{FromValue, Value};

/// Which macro made a [`Choice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `sample!`
    Sampled,
    /// `observe!`, or a `factor!` with an address, whose value is `()`.
    Observed,
    /// `record!`. Its score is 0.
    Recorded,
}

/// What a trace holds at an address.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// What was drawn, given or recorded.
    pub value: Value,
    /// The log density of the value.
    pub score: f64,
    /// How it came about.
    pub role: Role,
}

/// A record of one run of one model. Each `call!` has a trace of its own inside it.
///
/// The addresses here are those that the model itself wrote. [`TraceExt`] looks through calls.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// # use pullback::rand::{SeedableRng, rngs::StdRng};
/// # let mut rng = StdRng::seed_from_u64(1);
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let trace: &mut dyn Trace = &mut TreeTrace::new();
/// noisy::bind(3.0).simulate_into(trace, &mut rng)?;
/// assert_eq!(trace.choice(&Address::new("y")).map(|choice| choice.role), Some(Role::Observed));
/// # Ok::<(), ModelError>(())
/// ```
pub trait Trace {
    /// An empty trace.
    fn new() -> Self
    where
        Self: Sized;
    /// Drops all that it holds.
    fn clear(&mut self);

    /// The addresses of its choices, observations and records.
    fn choice_addresses(&self) -> Vec<Address>;
    /// What is at `address`.
    fn choice(&self, address: &Address) -> Option<Choice>;
    /// Whether anything is.
    fn has_choice(&self, address: &Address) -> bool {
        self.choice(address).is_some()
    }
    /// Puts `choice` at `address`.
    fn insert_choice(&mut self, address: Address, choice: Choice);

    /// The addresses of its calls.
    fn call_addresses(&self) -> Vec<Address>;
    /// The trace of the call at `address`.
    fn call(&self, address: &Address) -> Option<&dyn Trace>;
    /// The same, to be changed.
    fn call_mut(&mut self, address: &Address) -> Option<&mut dyn Trace>;
    /// Whether there is one.
    fn has_call(&self, address: &Address) -> bool {
        self.call(address).is_some()
    }
    /// Puts an empty trace at `address`, and gives it to be filled.
    fn insert_call(&mut self, address: Address) -> &mut dyn Trace;

    /// The log joint density: its choices, observations, factors and calls together.
    fn score(&self) -> f64;
    /// Takes the score.
    fn set_score(&mut self, score: f64);
    /// Takes the name of the model.
    fn set_function(&mut self, name: &str);
    /// Takes the arguments of the model.
    fn set_arguments(&mut self, arguments: Vec<Value>);
    /// Takes the result of the model.
    fn set_return_value(&mut self, value: Value);

    /// The gradient of the whole run's score by the choice at `address`, if it is stored.
    fn choice_gradient(&self, address: &Address) -> Option<Value>;
    /// Takes that gradient. `None` removes one.
    fn set_choice_gradient(&mut self, address: &Address, gradient: Option<Value>);
    /// The gradient of the score by the argument at `position`, if it is stored.
    fn argument_gradient(&self, position: usize) -> Option<Value>;
    /// Takes that gradient.
    fn set_argument_gradient(&mut self, position: usize, gradient: Value);

    /// Itself, if it is a [`TreeTrace`], whose calls a later run can share.
    #[doc(hidden)]
    fn __as_tree(&self) -> Option<&TreeTrace> {
        None
    }
    #[doc(hidden)]
    fn __as_tree_mut(&mut self) -> Option<&mut TreeTrace> {
        None
    }
}

/// Look-ups by full address, for every [`Trace`].
pub trait TraceExt: Trace {
    /// What is at `address`, here or in a call.
    fn find(&self, address: impl ToAddress) -> Option<Choice> {
        search(self, &Address::new(address), &|trace, own| trace.choice(own), &|own| self.choice(own))
    }

    /// The value at `address`.
    fn get<T: FromValue>(&self, address: impl ToAddress) -> Result<T> {
        let address = Address::new(address);
        let Some(Choice { value, .. }) = self.find(&address) else {
            return Err(ModelError::unknown(
                &address,
                "asked for",
                entries(self).iter().map(|(known, _)| known),
            ));
        };
        T::from_value(&value).ok_or_else(|| wrong_type(&address, T::DESCRIPTION, &value))
    }

    /// The gradient that `gradients` has stored for the choice at `address`.
    fn gradient<T: FromValue>(&self, address: impl ToAddress) -> Result<T> {
        let address = Address::new(address);
        let own = |own: &Address| self.choice_gradient(own);
        let Some(value) = search(self, &address, &|trace, own| trace.choice_gradient(own), &own) else {
            let advice = "has no stored gradient; `gradients` stores one for each continuous choice";
            return Err(ModelError::at(ErrorKind::UnknownAddress, &address, advice));
        };
        T::from_value(&value).ok_or_else(|| wrong_type(&address, T::DESCRIPTION, &value))
    }

    /// The values of all that was sampled, here and in calls.
    fn choices(&self) -> Choices {
        let sampled = entries(self).into_iter().filter(|(_, choice)| choice.role == Role::Sampled);
        Choices(sampled.map(|(address, choice)| (address, choice.value)).collect())
    }
}
impl<T: Trace + ?Sized> TraceExt for T {}

pub(super) fn wrong_type(address: &Address, wanted: &str, value: &Value) -> ModelError {
    ModelError::at(ErrorKind::WrongType, address, format_args!("has to be {wanted}, but is {value}"))
}

/// `own` is `read` for `trace` itself, which may be unsized and so cannot be made a `dyn Trace`.
fn search<T>(
    trace: &(impl Trace + ?Sized),
    address: &Address,
    read: &dyn Fn(&dyn Trace, &Address) -> Option<T>,
    own: &dyn Fn(&Address) -> Option<T>,
) -> Option<T> {
    own(address).or_else(|| {
        (0..address.0.len()).find_map(|split| {
            let inner = trace.call(&Address(address.0[..split].to_vec()))?;
            search(inner, &Address(address.0[split..].to_vec()), read, &|own| read(inner, own))
        })
    })
}

/// All that `trace` and its calls hold, by full address.
pub(super) fn entries(trace: &(impl Trace + ?Sized)) -> Vec<(Address, Choice)> {
    fn gather(trace: &(impl Trace + ?Sized), prefix: &Address, found: &mut Vec<(Address, Choice)>) {
        for own in trace.choice_addresses() {
            found.extend(trace.choice(&own).map(|choice| (Address::new((prefix, &own)), choice)));
        }
        for own in trace.call_addresses() {
            if let Some(inner) = trace.call(&own) {
                gather(inner, &Address::new((prefix, &own)), found);
            }
        }
    }
    let mut found = Vec::new();
    gather(trace, &Address::default(), &mut found);
    found
}
