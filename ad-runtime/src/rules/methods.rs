//! The rules of the methods of floats.

use super::curvature::Curvature;
use super::partials::{Partials, Row};
use crate::protocol::{Constant, Done, Key, Lent, Rule, SecondLoans, Sweep, Swept, key};
use crate::simd::Lanes;
use crate::tangent::{Directions, Real};
use crate::tape::Tape;

/// Declares a trait for the rows with these operands, and the rule of their methods. Each operand after the
/// first has a type and a loan.
macro_rules! methods {
    ($function:ident, $rule:ident, $count:literal: $first:ident $(, $operand:ident: $kind:ident)*) => {
        pub trait $function {
            const ROW: Row<$count>;

            fn value<T: Real>($first: T, $($operand: operand!(type $kind),)*) -> T;

            /// The partials, where the result is `y`.
            fn at<T: Real>($first: T, $($operand: operand!(type $kind),)* y: T) -> Partials<$count>;

            /// The partials with their tangents, and the tangent of `y`.
            fn curvature<T: Real>(
                $first: T,
                $($operand: operand!(type $kind),)*
                y: T,
                tangents: [Option<&T>; $count],
            ) -> (Curvature<$count>, T);
        }

        pub struct $rule<F, T>(Key<(F, T)>);

        impl<F, T> Copy for $rule<F, T> {}

        impl<F, T> Clone for $rule<F, T> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<F, T> Default for $rule<F, T> {
            #[inline(always)]
            fn default() -> Self {
                Self::RULE
            }
        }

        impl<F, T> Rule for $rule<F, T> {
            const RULE: Self = Self(key());
        }

        impl<F: $function, T: Real> $rule<F, T> {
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
                    let y = F::value($first, $($operand),*);
                    F::at($first, $($operand,)* y).record(mode, tape, F::ROW, wanted);
                    return Done(Some(y));
                }
                let ($first, $($operand,)*) = loans;
                let adjoints = [$first.write(), $(operand!(write $kind $operand)),*];
                let partials = Partials::replay(mode, tape, F::ROW, wanted);
                partials.pull_back::<T, _>(F::ROW, seed, adjoints);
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
                let y = F::value($first, $($operand),*);
                let partials = F::at($first, $($operand,)* y);
                let ($first, $($operand,)*) = loans;
                let tangents = [$first.read(), $(operand!(read $kind $operand)),*];
                Done((y, partials.push_forward::<T, _>(F::ROW, tangents)))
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
                    let y = F::value($first, $($operand),*);
                    let (curvature, y_tan) = F::curvature($first, $($operand,)* y, tangents);
                    curvature.record(tape, F::ROW, wanted);
                    return Done(Some((y, y_tan)));
                }
                let [adjoints, adjoint_tangents] = [loans.1, loans.2].map(|($first, $($operand,)*)| {
                    [$first.write(), $(operand!(write $kind $operand)),*]
                });
                let curvature = Curvature::replay(tape, F::ROW, wanted);
                curvature.pull_back(F::ROW, seed, adjoints, adjoint_tangents);
                Done(None)
            }

            pub fn on<I, P, R>(self, _: Key<I>, _: Key<()>, _: P, _: impl FnOnce(T) -> R) -> R {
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

methods!(Unary, UnaryRule, 1: x);
methods!(Binary, BinaryRule, 2: a, b: real);
methods!(Power, PowerRule, 2: x, n: integer);
methods!(Ternary, TernaryRule, 3: a, b: real, c: real);

/// The rule of each method, under its name.
#[allow(non_camel_case_types)]
pub mod float {
    include!(concat!(env!("OUT_DIR"), "/methods.rs"));
}
