//! Rules for floats whose type the macro could not see. They come from the compiler's own table.
#![allow(
    clippy::too_many_arguments,
    clippy::type_complexity,
    reason = "the call protocol fixes these signatures"
)]

mod conversion;
mod curvature;
mod operator;
mod partials;
mod primitive;

pub use conversion::*;
pub use operator::*;
pub(crate) use primitive::{Arithmetic, Assigns};

use crate::protocol::{Constant, Done, Key, Lent, Rule, SecondLoans, Sweep, Swept};
use crate::simd::Lanes;
use crate::tangent::{Directions, Real};
use crate::tape::Tape;
use curvature::{Curvature, Jet};
pub(crate) use partials::chain;
use partials::{Partials, Row, Steep};
use std::marker::PhantomData;

/// Declares the rule of a float method. Each operand after the first has a type and a loan.
macro_rules! method_rule {
    ($name:ident, $math:ident, $first:ident $(, $operand:ident: $kind:ident)*) => {
        #[derive(Clone, Copy)]
        #[allow(non_camel_case_types)]
        pub struct $name<T>(PhantomData<T>);

        impl<T> Default for $name<T> {
            #[inline(always)]
            fn default() -> Self {
                Self(PhantomData)
            }
        }

        impl<T: Copy> Rule for $name<T> {
            const RULE: Self = Self(PhantomData);
        }

        impl<T: Real> $name<T> {
            #[inline(always)]
            pub fn sweep<D: Directions>(
                self,
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                tape: &mut Tape,
                args: (Option<&T>, $(Option<operand!(type $kind)>,)*),
                loans: (Lent<'_, D::Of<T>>, $(operand!(loan $kind D::Of<T>),)*),
                seed: D::Of<T>,
            ) -> Swept<T> {
                let wanted = |at| mode.is_active(at);
                if mode.records() {
                    let (Some(&$first), $(Some($operand),)*) = args else { unreachable!() };
                    let y = $first.$math($($operand),*);
                    table::$name::at($first, $($operand,)* y).record(mode, tape, table::$name::ROW, wanted);
                    return Done(Some(y));
                }
                let ($first, $($operand,)*) = loans;
                let adjoints = [$first.write(), $(operand!(write $kind $operand)),*];
                Partials::replay(mode, tape, table::$name::ROW, wanted).pull_back::<T, _>(table::$name::ROW, seed, adjoints);
                Done(None)
            }

            #[inline(always)]
            pub fn jvp<D: Directions>(
                self,
                _: impl Lanes,
                _: D,
                (&$first, $($operand,)*): (&T, $(operand!(type $kind),)*),
                loans: (Lent<'_, D::Of<T>>, $(operand!(loan $kind D::Of<T>),)*),
            ) -> Done<(T, D::Of<T>)> {
                let y = $first.$math($($operand),*);
                let partials = table::$name::at($first, $($operand,)* y);
                let ($first, $($operand,)*) = loans;
                Done((y, partials.push_forward::<T, _>(table::$name::ROW, [$first.read(), $(operand!(read $kind $operand)),*])))
            }

            #[inline(always)]
            pub fn second(
                self,
                mode: impl Sweep,
                _: impl Lanes,
                tape: &mut Tape,
                args: (Option<&T>, $(Option<operand!(type $kind)>,)*),
                loans: SecondLoans<(Lent<'_, T>, $(operand!(loan $kind T),)*)>,
                seed: (T, T),
            ) -> Swept<(T, T)> {
                let wanted = |at| mode.is_active(at);
                if mode.records() {
                    let ($first, $($operand,)*) = loans.0;
                    let tangents = [$first.read(), $(operand!(read $kind $operand)),*];
                    let (Some(&$first), $(Some($operand),)*) = args else { unreachable!() };
                    let y = $first.$math($($operand),*);
                    let (curvature, y_tan) = table::$name::curvature($first, $($operand,)* y, tangents);
                    curvature.record(tape, table::$name::ROW, wanted);
                    return Done(Some((y, y_tan)));
                }
                let [adjoints, adjoint_tangents] = [loans.1, loans.2]
                    .map(|($first, $($operand,)*)| [$first.write(), $(operand!(write $kind $operand)),*]);
                Curvature::replay(tape, table::$name::ROW, wanted).pull_back(table::$name::ROW, seed, adjoints, adjoint_tangents);
                Done(None)
            }

            pub fn on<I, P, R>(self, _: Key<I>, _: P, _: impl FnOnce(T) -> R) -> R {
                unreachable!()
            }
        }
    };
}

macro_rules! operand {
    (type real) => { T };
    (type integer) => { i32 };
    (loan real $slope:ty) => { Lent<'_, $slope> };
    (loan integer $slope:ty) => { Constant };
    ($access:ident real $loan:ident) => { $loan.$access() };
    ($access:ident integer $loan:ident) => {{
        let Constant = $loan;
        None
    }};
}

// Declares `Math`, `table` and `float`.
pullback_macros::float_rules!();
