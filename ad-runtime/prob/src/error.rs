//! What goes wrong when a model runs.

use super::address::Address;
use super::draws::Draws;
use std::fmt;

/// The cause of a [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// One run used an address twice.
    RepeatedAddress,
    /// A constraint, a selection or a look-up matches no choice.
    UnknownAddress,
    /// A choice has to be given, and is not.
    MissingChoice,
    /// A value has the wrong type or length.
    WrongType,
    /// A distribution's parameter is outside its range.
    InvalidParameter,
    /// A value or a factor is NaN.
    NotANumber,
    /// A value has probability zero, and the run cannot go on from it.
    Impossible,
    /// A log density met a discrete choice.
    DiscreteChoice,
    /// Which choices a log density has depends on their values.
    VaryingLayout,
    /// No point was found where a log density and its gradient are finite.
    NoStartingPoint,
    /// A setting is out of range, the model panicked in a chain, the sampler gave up, or an approximation failed.
    Inference,
}

/// Why an operation on a model failed, and where.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let error = noisy::assess(f64::NAN, &Choices::new().with("x", 0.0)).unwrap_err();
/// assert_eq!((error.kind(), error.address()), (ModelErrorKind::NotANumber, Some(&Address::new("y"))));
/// ```
#[derive(Clone)]
pub struct ModelError(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    address: Option<Address>,
    message: String,
    draws: Option<Draws>,
}

impl ModelError {
    pub(super) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, address: None, message: message.to_string(), draws: None }))
    }

    /// `predicate` says the rest of a sentence that starts with the address.
    pub(super) fn at(kind: ErrorKind, address: &Address, predicate: impl fmt::Display) -> Self {
        let mut error = Self::new(kind, format_args!("`{address}` {predicate}"));
        error.0.address = Some(address.clone());
        error
    }

    /// The same place, with more said.
    pub(super) fn reworded(mut self, kind: ErrorKind, message: impl FnOnce(&str) -> String) -> Self {
        (self.0.kind, self.0.message) = (kind, message(&self.0.message));
        self
    }

    #[cfg(feature = "nuts")]
    pub(super) fn with_draws(mut self, draws: Option<Draws>) -> Self {
        self.0.draws = draws;
        self
    }

    /// An address that matches nothing, with the nearest of those that there are.
    pub(super) fn unknown<'a>(
        address: &Address,
        role: &str,
        known: impl Iterator<Item = &'a Address>,
    ) -> Self {
        let wanted = address.to_string();
        let nearest = known.map(|known| (edit_distance(&wanted, &known.to_string()), known)).min();
        let hint = nearest.map(|(_, known)| format!("; the nearest is `{known}`")).unwrap_or_default();
        Self::at(ErrorKind::UnknownAddress, address, format_args!("is {role}, but matches no choice{hint}"))
    }

    /// Its cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The full address that it is about.
    pub fn address(&self) -> Option<&Address> {
        self.0.address.as_ref()
    }

    /// If a chain failed, the draws of those that finished.
    pub fn draws(&self) -> Option<&Draws> {
        self.0.draws.as_ref()
    }
}

fn edit_distance(a: &str, b: &str) -> usize {
    let mut row: Vec<_> = (0..=b.chars().count()).collect();
    for (i, a) in a.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, b) in b.chars().enumerate() {
            let best = (diagonal + usize::from(a != b)).min(row[j].min(row[j + 1]) + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[row.len() - 1]
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// The message too, since this is what `main` and `unwrap` print.
impl fmt::Debug for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for ModelError {}

pub(super) type Result<T> = std::result::Result<T, ModelError>;

pub(super) fn failure(message: impl fmt::Display) -> ModelError {
    ModelError::new(ErrorKind::Inference, message)
}

pub(super) fn panicked(payload: &(dyn std::any::Any + Send)) -> ModelError {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    failure(format_args!("the model panicked: {}", text.unwrap_or("(no message)")))
}

/// Leaves the model from wherever it is, even inside the user's closures, up to the nearest [`caught`].
pub(super) fn abandon(error: ModelError) -> ! {
    if !cfg!(panic = "unwind") {
        panic!("{error}");
    }
    std::panic::resume_unwind(Box::new(error))
}

#[inline]
pub(super) fn caught<T>(run: impl FnOnce() -> T) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).map_err(|payload| match payload.downcast() {
        Ok(error) => *error,
        Err(other) => std::panic::resume_unwind(other),
    })
}
