//! Rules for floats whose type the macro could not see. They come from the compiler's own table.

mod conversion;
mod operator;
mod primitive;

pub use conversion::*;
pub use operator::*;

use crate::protocol::{Constant, Done, Key, Lent, Rule, Sweep, Swept};
use crate::simd::Lanes;
use crate::tangent::{Real, lit};
use crate::tape::Tape;
use std::marker::PhantomData;

/// A zero on either side is a true zero, whatever the other side is.
#[inline(always)]
fn chain<T: Real>(derivative: T, partial: f64) -> T {
    let derivative = derivative.real_into();
    lit(if derivative == 0.0 || partial == 0.0 { 0.0 } else { derivative * partial })
}

/// The partials of one operation by each of its `N` operands.
#[derive(Clone, Copy)]
pub struct Partials<const N: usize>([f64; N]);

impl<const N: usize> Partials<N> {
    /// Tapes those that `wanted` selects, unless they are `fixed`.
    #[inline(always)]
    fn record(self, mode: impl Sweep, tape: &mut Tape, fixed: Option<Self>, wanted: impl Fn(u32) -> bool) {
        for at in 0..N {
            if fixed.is_none() && wanted(at as u32) {
                match mode.pocket() {
                    Some(pocket) => pocket[at].set(self.0[at]),
                    None => tape.push(self.0[at]),
                }
            }
        }
    }

    #[inline(always)]
    fn replay(mode: impl Sweep, tape: &mut Tape, fixed: Option<Self>, wanted: impl Fn(u32) -> bool) -> Self {
        let mut partials = [0.0; N];
        for at in (0..N).rev() {
            if wanted(at as u32) {
                partials[at] = match (fixed, mode.pocket()) {
                    (Some(fixed), _) => fixed.0[at],
                    (_, Some(pocket)) => pocket[at].get(),
                    _ => tape.pop(),
                };
            }
        }
        Self(partials)
    }

    #[inline(always)]
    fn pull_back<T: Real>(self, seed: T, adjoints: [Option<&mut T>; N]) {
        for (adjoint, partial) in adjoints.into_iter().zip(self.0) {
            if let Some(adjoint) = adjoint {
                *adjoint = adjoint.__add(chain(seed, partial));
            }
        }
    }

    #[inline(always)]
    fn push_forward<T: Real>(self, tangents: [Option<&T>; N]) -> T {
        let terms = tangents.into_iter().zip(self.0);
        terms.fold(lit(0.0), |sum, (tangent, partial)| tangent.map_or(sum, |&t| sum.__add(chain(t, partial))))
    }
}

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
            pub fn sweep(
                self,
                mode: impl Sweep,
                _: impl Lanes,
                tape: &mut Tape,
                args: (Option<&T>, $(Option<operand!(type $kind)>,)*),
                loans: (Lent<'_, T>, $(operand!(loan $kind),)*),
                seed: T,
            ) -> Swept<T> {
                let wanted = |at| mode.is_active(at);
                if mode.records() {
                    let (Some(&$first), $(Some($operand),)*) = args else { unreachable!() };
                    let y = $first.$math($($operand),*);
                    table::$name::at($first, $($operand,)* y).record(mode, tape, table::$name::FIXED, wanted);
                    return Done(Some(y));
                }
                let ($first, $($operand,)*) = loans;
                let adjoints = [$first.write(), $(operand!(write $kind $operand)),*];
                Partials::replay(mode, tape, table::$name::FIXED, wanted).pull_back(seed, adjoints);
                Done(None)
            }

            #[inline(always)]
            pub fn jvp(
                self,
                _: impl Lanes,
                (&$first, $($operand,)*): (&T, $(operand!(type $kind),)*),
                loans: (Lent<'_, T>, $(operand!(loan $kind),)*),
            ) -> Done<(T, T)> {
                let y = $first.$math($($operand),*);
                let partials = table::$name::at($first, $($operand,)* y);
                let ($first, $($operand,)*) = loans;
                Done((y, partials.push_forward([$first.read(), $(operand!(read $kind $operand)),*])))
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
    (loan real) => { Lent<'_, T> };
    (loan integer) => { Constant };
    ($access:ident real $loan:ident) => { $loan.$access() };
    ($access:ident integer $loan:ident) => {{
        let Constant = $loan;
        None
    }};
}

// Declares `Math`, `table` and `float`.
pullback_macros::float_rules!();
