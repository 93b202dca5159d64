//! The plain operators, chosen by their symbols.

use super::op;
use std::ops;

/// An operator without its derivative.
pub trait Evaluates<A, B> {
    type Output;

    fn evaluate(a: A, b: B) -> Self::Output;
}

macro_rules! evaluations {
    ($($symbol:ident $method:ident $assign:ident $assign_method:ident;)*) => {$(
        impl<A: ops::$symbol<B>, B> Evaluates<A, B> for op::$symbol {
            type Output = A::Output;

            #[inline(always)]
            #[track_caller]
            fn evaluate(a: A, b: B) -> A::Output {
                a.$method(b)
            }
        }

        impl<A: ops::$assign<B> + ?Sized, B> Evaluates<&mut A, B> for op::$assign {
            type Output = ();

            #[inline(always)]
            #[track_caller]
            fn evaluate(a: &mut A, b: B) {
                a.$assign_method(b);
            }
        }
    )*};
}

evaluations! {
    Add add AddAssign add_assign;
    Sub sub SubAssign sub_assign;
    Mul mul MulAssign mul_assign;
    Div div DivAssign div_assign;
    Rem rem RemAssign rem_assign;
}

impl<A: ops::Neg> Evaluates<A, ()> for op::Neg {
    type Output = A::Output;

    #[inline(always)]
    fn evaluate(a: A, (): ()) -> A::Output {
        -a
    }
}
