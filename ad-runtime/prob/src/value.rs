//! The values that traces hold.

use std::fmt;

/// A choice, an argument, a result or a gradient.
///
/// ```
/// # use pullback::prob::*;
/// assert_eq!([1.0, 2.0].to_value(), Value::Vector(vec![1.0, 2.0]));
/// assert_eq!(usize::from_value(&Value::Int(3)), Some(3));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `()` or `None`.
    #[default]
    Unit,
    /// A `bool`.
    Bool(bool),
    /// Any integer.
    Int(i128),
    /// Any float.
    Real(f64),
    /// A sequence of floats.
    Vector(Vec<f64>),
    /// A string.
    Text(String),
    /// Any other sequence, or a tuple.
    List(Vec<Value>),
    /// An argument or a result without [`ToValue`], by the name of its type.
    Opaque(String),
}

impl Value {
    /// Shows each number, with the indices that lead to it. It stops, giving `false`, at what is no number.
    pub(super) fn each_number(&self, path: &mut Vec<usize>, visit: &mut dyn FnMut(&[usize], f64)) -> bool {
        let mut inside = |at: usize, part: &Value| {
            path.push(at);
            let is_numeric = part.each_number(path, visit);
            path.pop();
            is_numeric
        };
        let number = match *self {
            Self::Bool(holds) => f64::from(holds),
            Self::Int(integer) => integer as f64,
            Self::Real(real) => real,
            Self::Vector(ref reals) => {
                return reals.iter().enumerate().all(|(at, &x)| inside(at, &Self::Real(x)));
            }
            Self::List(ref parts) => return parts.iter().enumerate().all(|(at, part)| inside(at, part)),
            Self::Unit | Self::Text(_) | Self::Opaque(_) => return false,
        };
        visit(path, number);
        true
    }

    /// Its numbers, in order.
    pub(super) fn numbers(&self) -> Vec<f64> {
        let mut numbers = Vec::new();
        self.each_number(&mut Vec::new(), &mut |_, number| numbers.push(number));
        numbers
    }

    /// The indices that lead to its first NaN.
    pub(super) fn find_nan(&self) -> Option<Vec<usize>> {
        let mut found = None;
        self.each_number(&mut Vec::new(), &mut |path, number| {
            found = found.take().or_else(|| number.is_nan().then(|| path.to_vec()));
        });
        found
    }
}

/// A long sequence is cut short.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        fn list(f: &mut fmt::Formatter<'_>, parts: impl ExactSizeIterator<Item = String>) -> fmt::Result {
            let more = (parts.len() > SHOWN).then(|| format!("… {} more", parts.len() - SHOWN));
            write!(f, "[{}]", parts.take(SHOWN).chain(more).collect::<Vec<_>>().join(", "))
        }
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool(holds) => write!(f, "{holds}"),
            Self::Int(integer) => write!(f, "{integer}"),
            Self::Real(real) => write!(f, "{real:?}"),
            Self::Vector(reals) => list(f, reals.iter().map(|real| format!("{real:?}"))),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::List(parts) => list(f, parts.iter().map(Self::to_string)),
            Self::Opaque(name) => write!(f, "<{name}>"),
        }
    }
}

/// What a trace can hold. Implement it to keep a type of your own as more than [`Value::Opaque`].
#[diagnostic::on_unimplemented(
    message = "a trace cannot hold a `{Self}`",
    note = "give numbers, strings, or sequences or tuples of them, or implement `ToValue`"
)]
pub trait ToValue {
    /// A copy, as a [`Value`].
    fn to_value(&self) -> Value;

    #[doc(hidden)]
    fn __sequence(items: &[Self]) -> Value
    where
        Self: Sized,
    {
        Value::List(items.iter().map(Self::to_value).collect())
    }
}

/// What can be read from a trace.
pub trait FromValue: Sized {
    /// What it is called in messages, such as "a real number".
    const DESCRIPTION: &'static str;

    /// `None` if `value` has another type, or does not fit.
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl ToValue for $float {
            fn to_value(&self) -> Value {
                Value::Real((*self).into())
            }
            fn __sequence(items: &[Self]) -> Value {
                Value::Vector(items.iter().map(|&item| item.into()).collect())
            }
        }
    )*};
}
floats!(f32 f64);

macro_rules! integers {
    ($($description:literal: $($integer:ty)*;)*) => {$($(
        impl ToValue for $integer {
            fn to_value(&self) -> Value {
                Value::Int(*self as i128)
            }
        }
        impl FromValue for $integer {
            const DESCRIPTION: &'static str = $description;
            fn from_value(value: &Value) -> Option<Self> {
                if let Value::Int(integer) = *value { integer.try_into().ok() } else { None }
            }
        }
    )*)*};
}
integers! {
    "an integer from 0": u8 u16 u32 u64 usize;
    "an integer": i8 i16 i32 i64 isize;
}

macro_rules! to_value {
    ($([$($generics:tt)*] $ty:ty => |$it:pat_param| $value:expr;)*) => {$(
        impl<$($generics)*> ToValue for $ty {
            fn to_value(&self) -> Value {
                let $it = self;
                $value
            }
        }
    )*};
}
to_value! {
    [] () => |_| Value::Unit;
    [] bool => |it| Value::Bool(*it);
    [] str => |it| Value::Text(it.into());
    [] String => |it| Value::Text(it.clone());
    [] Value => |it| it.clone();
    [T: ToValue + ?Sized] &T => |it| (**it).to_value();
    [T: ToValue] Option<T> => |it| it.as_ref().map_or(Value::Unit, T::to_value);
    [T: ToValue] [T] => |it| T::__sequence(it);
    [T: ToValue] Vec<T> => |it| T::__sequence(it);
    [T: ToValue, const N: usize] [T; N] => |it| T::__sequence(it);
    [A: ToValue, B: ToValue] (A, B) => |(a, b)| Value::List(vec![a.to_value(), b.to_value()]);
    [A: ToValue, B: ToValue, C: ToValue] (A, B, C) =>
        |(a, b, c)| Value::List(vec![a.to_value(), b.to_value(), c.to_value()]);
    [A: ToValue, B: ToValue, C: ToValue, D: ToValue] (A, B, C, D) =>
        |(a, b, c, d)| Value::List(vec![a.to_value(), b.to_value(), c.to_value(), d.to_value()]);
}

fn each<T: FromValue>(parts: &[Value]) -> Option<Vec<T>> {
    parts.iter().map(T::from_value).collect()
}

macro_rules! from_value {
    ($($ty:ty, $description:literal: $($pattern:pat => $read:expr),*;)*) => {$(
        impl FromValue for $ty {
            const DESCRIPTION: &'static str = $description;
            fn from_value(value: &Value) -> Option<Self> {
                match value {
                    $($pattern => Some($read),)*
                    _ => None,
                }
            }
        }
    )*};
}
from_value! {
    f64, "a real number": Value::Real(real) => *real;
    bool, "a bool": Value::Bool(holds) => *holds, Value::Int(bit @ (0 | 1)) => *bit == 1;
    Vec<f64>, "a vector": Value::Vector(reals) => reals.clone();
    String, "a string": Value::Text(text) => text.clone();
    Vec<bool>, "a list of bools": Value::List(parts) => each(parts)?;
    Vec<usize>, "a list of integers from 0": Value::List(parts) => each(parts)?;
    Vec<Vec<f64>>, "a list of rows": Value::List(parts) => each(parts)?;
}

/// `(&Probe(&x)).describe()` is `x.to_value()` where there is one, and opaque elsewhere.
pub struct Probe<'a, T>(pub &'a T);

pub trait Described {
    fn describe(&self) -> Value;
}
impl<T: ToValue> Described for Probe<'_, T> {
    fn describe(&self) -> Value {
        self.0.to_value()
    }
}

pub trait Undescribed {
    fn describe(&self) -> Value;
}
impl<T> Undescribed for &Probe<'_, T> {
    fn describe(&self) -> Value {
        Value::Opaque(std::any::type_name::<T>().into())
    }
}
