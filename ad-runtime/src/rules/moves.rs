//! The standard conversions. They only move floats or change their width, so they need no tape.

use super::generic::{float_size, is_floatless};
use super::via;
use crate::faults::{self, stop};
use crate::tangent::{Differentiable, Items, Tan, Wide, add, cast, zero};
use num_traits::{AsPrimitive, FromPrimitive, NumCast, ToPrimitive};
use prelude::*;
use std::array::TryFromSliceError;
use std::collections::VecDeque;

/// What the impls that [`moves`] writes name.
pub(crate) mod prelude {
    pub use crate::protocol::{Done, Lent, SecondLoans, SecondSeed, SecondSwept, Sweep, Swept};
    pub(crate) use crate::rules::Conversion;
    pub use crate::simd::Lanes;
    pub use crate::tangent::{Directions, One, Shadow, ShadowOf, Yes};
    pub use crate::tape::Tape;
}

/// Implements `Conversion` from the plain function, a map from the source's tangent to that of what is made,
/// and its transpose. These may name the directions, `D`.
macro_rules! moves {
    ($(
        [$($generics:tt)*] $way:ty: $a:ty => $b:ty, gives $y:ty, lent $lent:ty {
            $value:expr,
            |$made:pat_param, $tangent:pat_param| $forward:expr,
            |$seed:pat_param, $loan:pat_param| $backward:expr $(,)?
        }
    )*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Conversion<$a, $way> for $b {
            type Output = $y;
            type Loan<'s, D: Directions> = Lent<'s, $lent>;
            type HasReverse = Yes;
            type HasForward = Yes;
            type HasHessian = Yes;

            #[inline(always)]
            fn __sweep<D: Directions>(
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                _: &mut Tape,
                (source,): (Option<$a>,),
                ($loan,): (Self::Loan<'_, D>,),
                $seed: ShadowOf<$y, D>,
            ) -> Swept<$y> {
                if mode.records() {
                    return Done(source.map($value));
                }
                $backward;
                Done(None)
            }

            #[inline(always)]
            fn __jvp<D: Directions>(
                _: impl Lanes,
                _: D,
                (source,): ($a,),
                (loan,): (Self::Loan<'_, D>,),
            ) -> Done<($y, ShadowOf<$y, D>)> {
                let convert: fn($a) -> $y = $value;
                let value = convert(source);
                let $made = &value;
                let tangent = loan.read().map_or_else(Shadow::shapeless, |$tangent| $forward);
                Done((value, tangent))
            }

            #[inline(always)]
            fn __second(
                mode: impl Sweep,
                lanes: impl Lanes,
                tape: &mut Tape,
                (source,): (Option<$a>,),
                (tangent, adjoint, adjoint_tangent): SecondLoans<(Self::Loan<'_, One>,)>,
                seed: SecondSeed<$y>,
            ) -> SecondSwept<$y> {
                if mode.records() {
                    let jvp = <Self as Conversion<$a, $way>>::__jvp;
                    return Done(source.map(|source| jvp(lanes, One, (source,), tangent).0));
                }
                for (loans, seed) in [(adjoint, seed.0), (adjoint_tangent, seed.1)] {
                    <Self as Conversion<$a, $way>>::__sweep(mode, lanes, One, tape, (None,), loans, seed);
                }
                Done(None)
            }
        }
    )*};
}
#[cfg(feature = "nalgebra")]
pub(crate) use moves;

#[inline(always)]
fn accumulate<S: Shadow>(loan: Lent<'_, S>, term: impl Shadow) {
    if let Some(adjoint) = loan.write() {
        add(adjoint, term);
    }
}

/// Those conversions whose two types have the same shadow.
macro_rules! alike {
    ($($a:ty => $b:ty),*) => {
        moves!($([T: Differentiable] via::From: $a => $b, gives $b, lent ShadowOf<$a, D> {
            From::from,
            |_, tangent| cast(tangent.clone()),
            |seed, loan| accumulate(loan, seed),
        })*);
    };
}
alike!(T => T, T => Box<T>, Vec<T> => Box<[T]>, Box<[T]> => Vec<T>);
alike!(Vec<T> => VecDeque<T>, VecDeque<T> => Vec<T>);

/// A type without the derive has no room for a derivative, but may hold floats.
const fn is_discrete<T: Differentiable>() -> bool {
    is_floatless::<T>() && !<ShadowOf<T, One>>::UNTRACKED
}

/// Fails as a constant. See [`faults`].
const fn write_the_conversion_as_a_bound_on_the_function<A: Differentiable, B: Differentiable>() {
    let are_floats = float_size::<A>().is_some() && float_size::<B>().is_some();
    if !(are_floats || is_discrete::<A>() || is_discrete::<B>()) {
        stop(faults::generic_code_has_no_derivative_for_this_conversion);
    }
}

/// The derivatives of a number `A`, as those of a number `B`.
#[inline(always)]
fn renumbered<A: Differentiable, B: Differentiable, To: Shadow>(slope: &impl Shadow) -> To {
    const { write_the_conversion_as_a_bound_on_the_function::<A, B>() };
    To::from_floats(|at| slope.float_along(at))
}

macro_rules! numbers {
    ($([$($generics:tt)*] $way:ty: $a:ty => $b:ty, $value:expr;)*) => {
        moves!($([$($generics)*] $way: $a => $b, gives $b, lent ShadowOf<$a, D> {
            $value,
            |_, tangent| renumbered::<$a, $b, _>(tangent),
            |seed, loan| accumulate(loan, renumbered::<$b, $a, ShadowOf<$a, D>>(&seed)),
        })*);
    };
    ($($b:ty: $($a:ty)*;)*) => { numbers!($($([] via::From: $a => $b, From::from;)*)*); };
}
numbers! {
    f32: bool i8 i16 u8 u16;
    f64: bool i8 i16 i32 u8 u16 u32 f32;
}
numbers! {
    [A: Differentiable + Into<B>, B: Differentiable] via::Primitive: A => B, Into::into;
    ['a, A: Differentiable + AsPrimitive<B>, B: Differentiable + Copy + 'static] via::As: &'a A => B,
        |number| number.as_();
}

/// The conversions between numbers that give an `Option`.
macro_rules! casts {
    ($([$($generics:tt)*] $way:ty: $a:ty => $b:ty, $value:expr;)*) => {
        moves!($([$($generics)*] $way: $a => $b, gives Option<$b>, lent ShadowOf<$a, D> {
            $value,
            |made, tangent| made.as_ref().map(|_| renumbered::<$a, $b, _>(tangent)),
            |seed, loan| if let Some(seed) = seed {
                accumulate(loan, renumbered::<$b, $a, ShadowOf<$a, D>>(&seed));
            },
        })*);
    };
}
casts! {
    [A: Differentiable + ToPrimitive, B: Differentiable + NumCast] via::NumCast: A => B, B::from;
    [B: Differentiable + FromPrimitive] via::FromF32: f32 => B, B::from_f32;
    [B: Differentiable + FromPrimitive] via::FromF64: f64 => B, B::from_f64;
    ['a, A: Differentiable + ToPrimitive] via::ToFloat: &'a A => f32, A::to_f32;
    ['a, A: Differentiable + ToPrimitive] via::ToFloat: &'a A => f64, A::to_f64;
}

/// Adds each item of a sequence's shadow to that of another.
#[inline(always)]
fn add_items<To: Items + ?Sized>(to: Option<&mut To>, items: &[impl Shadow]) {
    let Some(to) = to else { return };
    for (at, item) in items.iter().enumerate() {
        add(to.item_mut(at), item.unboxed().clone());
    }
}

#[inline(always)]
fn from_items<To: Items + Shadow>(items: &[impl Shadow]) -> To {
    let mut to = zero();
    add_items(Some(&mut to), items);
    to
}

/// `items` without the zeros at the end. The seed of a failed conversion may be longer than its source.
#[inline(always)]
fn trimmed<S: Shadow>(items: &[S]) -> &[S] {
    &items[..items.iter().rposition(|item| !item.is_zero_shadow()).map_or(0, |last| last + 1)]
}

type Run<T, D> = [Wide<Tan<T>, D>];

moves! {
    [T: Differentiable] via::From: T => Option<T>, gives Option<T>, lent ShadowOf<T, D> {
        Some,
        |_, tangent| {
            let mut shadow = None;
            add(shadow.item_mut(0), tangent.clone());
            shadow
        },
        |seed, loan| if let Some(seed) = seed {
            accumulate(loan, seed.unboxed().clone());
        },
    }
    [T: Differentiable, const N: usize] via::From: [T; N] => Vec<T>, gives Vec<T>, lent ShadowOf<[T; N], D> {
        From::from,
        |_, tangent| from_items(tangent),
        |seed, loan| add_items(loan.write(), &seed),
    }
    ['a, T: Differentiable + Clone] via::From: &'a [T] => Vec<T>, gives Vec<T>, lent Run<T, D> {
        From::from,
        |_, tangent| from_items(tangent),
        |seed, loan| add_items(loan.sized(seed.len()).write(), &seed),
    }
    [T: Differentiable, const N: usize] via::TryFrom: Vec<T> => [T; N],
        gives Result<[T; N], Vec<T>>, lent ShadowOf<Vec<T>, D> {
        TryFrom::try_from,
        |made, tangent| if made.is_ok() { Ok(from_items(tangent)) } else { Err(tangent.clone()) },
        |seed, loan| match seed {
            Ok(seed) => add_items(loan.write(), trimmed(&seed)),
            Err(seed) => accumulate(loan, seed),
        },
    }
}

macro_rules! slices_to_arrays {
    ($([$($bound:tt)*] $array:ty;)*) => {
        moves!($(['a, T: Differentiable $($bound)*, const N: usize] via::TryFrom: &'a [T] => $array,
            gives Result<$array, TryFromSliceError>, lent Run<T, D> {
            TryFrom::try_from,
            |made, tangent| if made.is_ok() { Ok(from_items(tangent)) } else { zero() },
            |seed, loan| if let Ok(seed) = seed {
                let seed = trimmed(&seed);
                add_items(loan.sized(seed.len()).write(), seed);
            },
        })*);
    };
}
slices_to_arrays! {
    [+ Copy] [T; N];
    [] &'a [T; N];
}

macro_rules! tuples {
    ($($tuple:ty, $len:literal;)*) => {
        moves!($(
            [T: Differentiable] via::From: $tuple => [T; $len], gives [T; $len], lent ShadowOf<$tuple, D> {
                From::from,
                |_, tangent| tangent.clone().into(),
                |seed, loan| accumulate(loan, <ShadowOf<$tuple, D>>::from(seed)),
            }
            [T: Differentiable] via::From: [T; $len] => $tuple, gives $tuple, lent ShadowOf<[T; $len], D> {
                From::from,
                |_, tangent| tangent.clone().into(),
                |seed, loan| accumulate(loan, <ShadowOf<[T; $len], D>>::from(seed)),
            }
        )*);
    };
}
tuples! {
    (T, T), 2;
    (T, T, T), 3;
    (T, T, T, T), 4;
}
