//! Conversions of an error into one whose type is erased, and which holds no derivative.
//!
//! Only a `downcast` could bring a float out again, and lowering refuses a conversion where one may.

use super::conversion::Conversion;
use crate::protocol::{Done, Lent, SecondLoans, SecondSeed, SecondSwept, Sweep, Swept};
use crate::simd::Lanes;
use crate::tangent::{Differentiable, Directions, No, One, ShadowOf, Tangential, Yes, zero};
use crate::tape::Tape;
use std::error::Error;

macro_rules! erasures {
    ($($(#[$condition:meta])* [$($bounds:tt)*] $erased:ty;)*) => {$(
        $(#[$condition])*
        #[diagnostic::do_not_recommend]
        impl<A> Conversion<A> for $erased
        where
            A: Differentiable<Tangent: Tangential<Floatless = No>> + Error + $($bounds)* 'static,
        {
            type Output = Self;
            type Loan<'s, D: Directions> = Lent<'s, ShadowOf<A, D>>;
            type HasReverse = Yes;
            type HasForward = Yes;
            type HasHessian = Yes;

            fn __sweep<D: Directions>(
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                _: &mut Tape,
                (error,): (Option<A>,),
                _: (Self::Loan<'_, D>,),
                _: ShadowOf<Self, D>,
            ) -> Swept<Self> {
                Done(error.filter(|_| mode.records()).map(Self::from))
            }

            fn __jvp<D: Directions>(
                _: impl Lanes,
                _: D,
                (error,): (A,),
                _: (Self::Loan<'_, D>,),
            ) -> Done<(Self, ShadowOf<Self, D>)> {
                Done((error.into(), zero()))
            }

            fn __second(
                mode: impl Sweep,
                _: impl Lanes,
                _: &mut Tape,
                (error,): (Option<A>,),
                _: SecondLoans<(Self::Loan<'_, One>,)>,
                _: SecondSeed<Self>,
            ) -> SecondSwept<Self> {
                Done(error.filter(|_| mode.records()).map(|error| (error.into(), zero())))
            }
        }
    )*};
}

erasures! {
    [] Box<dyn Error>;
    [Send + Sync +] Box<dyn Error + Send + Sync>;
    #[cfg(feature = "anyhow")]
    [Send + Sync +] anyhow::Error;
}
