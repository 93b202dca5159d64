//! The operators of primitive numbers, and of references to them.

use super::{AssignOperator, FloatOperand, Operator, Partials, chain, op, table};
use crate::protocol::{Constant, Done, Lent, Sweep, Swept, scalar};
use crate::simd::Lanes;
use crate::tangent::{Real, Yes, Zero};
use crate::tape::Tape;
use std::ops;

/// A binary operator on floats.
pub trait Arithmetic {
    const FIXED: Option<Partials<2>>;
    fn evaluate<T: Real>(a: T, b: T) -> (T, Partials<2>);
}

/// A binary operator on anything, without its derivative.
pub trait Applies<T> {
    fn apply(a: T, b: T) -> T;
}

/// An operator that assigns the result of another.
pub trait Assigns {
    type Binary: Arithmetic;
}

macro_rules! arithmetic {
    ($($symbol:ident $assign:ident $name:ident $math:ident;)*) => {$(
        impl Arithmetic for op::$symbol {
            const FIXED: Option<Partials<2>> = table::$name::FIXED;
            #[inline(always)]
            fn evaluate<T: Real>(a: T, b: T) -> (T, Partials<2>) {
                let y = a.$math(b);
                (y, table::$name::at(a, b, y))
            }
        }
        impl<T: ops::$symbol<Output = T>> Applies<T> for op::$symbol {
            #[inline(always)]
            fn apply(a: T, b: T) -> T {
                a.$name(b)
            }
        }
        impl Assigns for op::$assign {
            type Binary = op::$symbol;
        }
    )*};
}
arithmetic! {
    Add AddAssign add __add;
    Sub SubAssign sub __sub;
    Mul MulAssign mul __mul;
    Div DivAssign div __div;
    Rem RemAssign rem __rem;
}

macro_rules! members {
    ($left:ty, $right:ty) => {
        type LeftLoan<'s> = $left;
        type RightLoan<'s> = $right;
        type HasReverse = Yes;
        type HasForward = Yes;
    };
}

macro_rules! float_binary {
    ($([$($generics:tt)*] $float:ty: $a:ty, $b:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)* Op: Arithmetic> Operator<Op, $b> for $a {
            type Output = $float;
            members!(Lent<'s, $float>, Lent<'s, $float>);

            #[inline(always)]
            fn __sweep(
                mode: impl Sweep,
                _: impl Lanes,
                tape: &mut Tape,
                args: (Option<Self>, Option<$b>),
                (a, b): (Lent<'_, $float>, Lent<'_, $float>),
                seed: $float,
            ) -> Swept<$float> {
                let wanted = |at| mode.is_active(at);
                if mode.records() {
                    let (Some(a), Some(b)) = args else { unreachable!() };
                    let (y, partials) = Op::evaluate::<$float>(scalar(&a), scalar(&b));
                    partials.record(mode, tape, Op::FIXED, wanted);
                    return Done(Some(y));
                }
                Partials::replay(mode, tape, Op::FIXED, wanted).pull_back(seed, [a.write(), b.write()]);
                Done(None)
            }

            #[inline(always)]
            fn __jvp(
                _: impl Lanes,
                args: (Self, $b),
                (a, b): (Lent<'_, $float>, Lent<'_, $float>),
            ) -> Done<($float, $float)> {
                let (y, partials) = Op::evaluate::<$float>(scalar(&args.0), scalar(&args.1));
                Done((y, partials.push_forward([a.read(), b.read()])))
            }
        }
    )*};
}
float_binary! {
    [T: FloatOperand,] T: T, T;
    ['a,] f32: &'a f32, f32;
    ['b,] f32: f32, &'b f32;
    ['a, 'b,] f32: &'a f32, &'b f32;
    ['a,] f64: &'a f64, f64;
    ['b,] f64: f64, &'b f64;
    ['a, 'b,] f64: &'a f64, &'b f64;
}

macro_rules! float_assign {
    ($([$($generics:tt)*] $float:ty: $b:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)* Op: Assigns> AssignOperator<Op, $b> for $float {
            members!(Lent<'s, $float, true>, Lent<'s, $float>);

            #[inline(always)]
            fn __sweep(
                mode: impl Sweep,
                _: impl Lanes,
                tape: &mut Tape,
                args: (Option<&mut Self>, Option<$b>),
                (a, b): (Lent<'_, $float, true>, Lent<'_, $float>),
                (): (),
            ) -> Swept<()> {
                let wanted = |at| at == 0 || mode.is_active(at);
                if mode.records() {
                    let (Some(a), Some(b)) = args else { unreachable!() };
                    let (y, partials) = Op::Binary::evaluate::<$float>(*a, scalar(&b));
                    *a = y;
                    partials.record(mode, tape, Op::Binary::FIXED, wanted);
                    return Done(Some(()));
                }
                let partials = Partials::replay(mode, tape, Op::Binary::FIXED, wanted);
                if let Some(a) = a.write() {
                    partials.pull_back(*a, [None, b.write()]);
                    *a = chain(*a, partials.0[0]);
                }
                Done(None)
            }

            #[inline(always)]
            fn __jvp(
                _: impl Lanes,
                args: (&mut Self, $b),
                (a, b): (Lent<'_, $float, true>, Lent<'_, $float>),
            ) -> Done<((), ())> {
                let (y, partials) = Op::Binary::evaluate::<$float>(*args.0, scalar(&args.1));
                *args.0 = y;
                if let Some(a) = a.write() {
                    *a = partials.push_forward([Some(&*a), b.read()]);
                }
                Done(((), ()))
            }
        }
    )*};
}
float_assign! {
    [T: FloatOperand,] T: T;
    ['b,] f32: &'b f32;
    ['b,] f64: &'b f64;
}

macro_rules! float_negation {
    ($([$($generics:tt)*] $float:ty: $a:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Operator<op::Neg, ()> for $a {
            type Output = $float;
            members!(Lent<'s, $float>, Constant);

            #[inline(always)]
            fn __sweep(
                mode: impl Sweep,
                _: impl Lanes,
                tape: &mut Tape,
                args: (Option<Self>, Option<()>),
                (a, _): (Lent<'_, $float>, Constant),
                seed: $float,
            ) -> Swept<$float> {
                if mode.records() {
                    return Done(args.0.map(|a| <$float as super::Math>::__neg(scalar(&a))));
                }
                Partials::replay(mode, tape, table::neg::FIXED, |_| true).pull_back(seed, [a.write()]);
                Done(None)
            }

            #[inline(always)]
            fn __jvp(
                _: impl Lanes,
                args: (Self, ()),
                (a, _): (Lent<'_, $float>, Constant),
            ) -> Done<($float, $float)> {
                let x: $float = scalar(&args.0);
                let y = super::Math::__neg(x);
                Done((y, table::neg::at(x, y).push_forward([a.read()])))
            }
        }
    )*};
}
float_negation! {
    [T: FloatOperand] T: T;
    [] f32: &f32;
    [] f64: &f64;
}

macro_rules! integer_operator {
    ($integer:ty: [$($generics:tt)*] $op:ty, $a:ty, $b:ty, $right:ty, $apply:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Operator<$op, $b> for $a {
            type Output = $integer;
            members!(Lent<'s, Zero>, $right);

            #[inline(always)]
            fn __sweep(
                mode: impl Sweep,
                _: impl Lanes,
                _: &mut Tape,
                (a, b): (Option<Self>, Option<$b>),
                _: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
                _: Zero,
            ) -> Swept<$integer> {
                Done(a.zip(b).filter(|_| mode.records()).map($apply))
            }

            #[inline(always)]
            fn __jvp(
                _: impl Lanes,
                args: (Self, $b),
                _: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
            ) -> Done<($integer, Zero)> {
                Done(($apply(args), Zero))
            }
        }
    };
    ($integer:ty: [$($life:lifetime)*] $a:ty, $b:ty) => {
        integer_operator!(
            $integer: [$($life,)* Op: Arithmetic + Applies<$integer>] Op, $a, $b, Lent<'s, Zero>,
            |(a, b): ($a, $b)| Op::apply(scalar(&a), scalar(&b))
        );
    };
}

macro_rules! integer_assign {
    ($integer:ty: [$($life:lifetime)?] $b:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($life,)? Op: Assigns<Binary: Applies<$integer>>> AssignOperator<Op, $b> for $integer {
            members!(Lent<'s, Zero, true>, Lent<'s, Zero>);

            #[inline(always)]
            fn __sweep(
                mode: impl Sweep,
                _: impl Lanes,
                _: &mut Tape,
                (a, b): (Option<&mut Self>, Option<$b>),
                _: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
                (): (),
            ) -> Swept<()> {
                Done(a.zip(b).filter(|_| mode.records()).map(|(a, b)| *a = Op::Binary::apply(*a, scalar(&b))))
            }

            #[inline(always)]
            fn __jvp(
                _: impl Lanes,
                (a, b): (&mut Self, $b),
                _: (Self::LeftLoan<'_>, Self::RightLoan<'_>),
            ) -> Done<((), ())> {
                *a = Op::Binary::apply(*a, scalar(&b));
                Done(((), ()))
            }
        }
    };
}

macro_rules! integers {
    (signed $($integer:ty)*) => {$(
        integer_operator!($integer: [] op::Neg, $integer, (), Constant, |(a, ()): ($integer, ())| -a);
        integer_operator!($integer: [] op::Neg, &$integer, (), Constant, |(a, ()): (&$integer, ())| -a);
        integers!($integer);
    )*};
    ($($integer:ty)*) => {$(
        integer_operator!($integer: [] $integer, $integer);
        integer_operator!($integer: ['a] &'a $integer, $integer);
        integer_operator!($integer: ['b] $integer, &'b $integer);
        integer_operator!($integer: ['a 'b] &'a $integer, &'b $integer);
        integer_assign!($integer: [] $integer);
        integer_assign!($integer: ['b] &'b $integer);
    )*};
}
integers!(u8 u16 u32 u64 u128 usize);
integers!(signed i8 i16 i32 i64 i128 isize);
