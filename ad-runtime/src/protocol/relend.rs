//! Passes a loan on to a callee whose own kind of loan generic code cannot see.

use super::{Constant, Lend, Lent, Moved};
use crate::buffers::Deque;
use crate::tangent::{Flag, Shadow, Zero};

/// What a rule takes for an argument.
pub trait Loan<'s>: Sized {
    /// The loan of the same shadow as `lent`.
    fn of<S: Shadow, const OUTPUT: bool>(lent: Lent<'s, S, OUTPUT>) -> Self;
}

impl<'s> Loan<'s> for Constant {
    #[inline(always)]
    #[track_caller]
    fn of<S: Shadow, const OUTPUT: bool>(lent: Lent<'s, S, OUTPUT>) -> Self {
        assert!(
            S::Inert::HOLDS || matches!(lent, Lent::Absent),
            "generic code passes a differentiated value to an operator or a conversion that does not \
             differentiate it; add the parameter to its `#[autodiff(wrt(..))]`"
        );
        Self
    }
}

impl<'s, T: Shadow, const WRITES: bool> Loan<'s> for Lent<'s, T, WRITES> {
    #[inline(always)]
    fn of<S: Shadow, const OUTPUT: bool>(lent: Lent<'s, S, OUTPUT>) -> Self {
        match lent {
            Lent::Absent => Self::Absent,
            Lent::Read(shadow) => {
                let lent: Lent<T> = Some(shadow).lend();
                lent.read().map_or(Self::Absent, Self::Read)
            }
            Lent::Moved(shadow) => {
                let lent: Lent<T> = Moved(shadow).lend();
                if let Lent::Moved(shadow) = lent { Self::Moved(shadow) } else { Self::Absent }
            }
            Lent::Write(shadow) | Lent::Short(shadow) => Some(shadow).lend(),
        }
    }
}

impl<'s, T: Shadow, const WRITES: bool> Loan<'s> for Lent<'s, [T], WRITES> {
    #[inline(always)]
    fn of<S: Shadow, const OUTPUT: bool>(lent: Lent<'s, S, OUTPUT>) -> Self {
        match <Lent<Deque<T>, WRITES>>::of(lent) {
            Lent::Absent => Self::Absent,
            Lent::Read(shadow) => Self::Read(shadow),
            Lent::Moved(shadow) => Self::Read(shadow),
            Lent::Write(shadow) | Lent::Short(shadow) => Self::Short(shadow),
        }
    }
}

/// A loan that can be passed on.
pub trait Relend<'s> {
    fn relent<L: Loan<'s>>(self) -> L;
}

impl<'s, S: Shadow, const OUTPUT: bool> Relend<'s> for Lent<'s, S, OUTPUT> {
    #[inline(always)]
    fn relent<L: Loan<'s>>(self) -> L {
        L::of(self)
    }
}

impl<'s> Relend<'s> for Constant {
    #[inline(always)]
    fn relent<L: Loan<'s>>(self) -> L {
        L::of(Lent::<Zero>::Absent)
    }
}

/// Passes on the loans for two operands.
#[inline(always)]
pub fn both_relent<'a, 'b, A: Loan<'a>, B: Loan<'b>>((a, b): (impl Relend<'a>, impl Relend<'b>)) -> (A, B) {
    (a.relent(), b.relent())
}
