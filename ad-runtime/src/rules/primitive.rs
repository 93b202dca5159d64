//! The operators of primitive numbers, and of references to them.

use super::curvature::Curvature;
use super::methods::{Binary as _, Unary as _};
use super::partials::{Partials, Row};
use super::{AssignOperator, FloatOperand, Operator, op, table};
use crate::protocol::{Constant, Done, Lent, SecondLoans, SecondSeed, SecondSwept, Sweep, Swept};
use crate::simd::{Extreme, Lanes};
use crate::tangent::{
    Directions, Math, One, Real, ShadowOf, Yes, Zero, cast, common_witness, marked, scalar, take, zero,
};
use crate::tape::Tape;
use std::ops;

/// A binary operator on floats.
pub trait Arithmetic {
    const ROW: Row<2>;
    fn evaluate<T: Real>(a: T, b: T) -> (T, Partials<2>);
    fn curve<T: Real>(a: T, b: T, tangents: [Option<&T>; 2]) -> (T, (Curvature<2>, T));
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
            const ROW: Row<2> = table::$name::ROW;
            #[inline(always)]
            fn evaluate<T: Real>(a: T, b: T) -> (T, Partials<2>) {
                let y = a.$math(b);
                (y, table::$name::at(a, b, y))
            }

            #[inline(always)]
            fn curve<T: Real>(a: T, b: T, tangents: [Option<&T>; 2]) -> (T, (Curvature<2>, T)) {
                let y = a.$math(b);
                (y, table::$name::curvature(a, b, y, tangents))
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
        type LeftLoan<'s, D: Directions> = $left;
        type RightLoan<'s, D: Directions> = $right;
        type HasReverse = Yes;
        type HasForward = Yes;
        type HasHessian = Yes;
    };
}

macro_rules! float_binary {
    ($([$($generics:tt)*] $float:ty: $a:ty, $b:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)* Op: Arithmetic> Operator<Op, $b> for $a {
            type Output = $float;
            members!(Lent<'s, D::Of<$float>>, Lent<'s, D::Of<$float>>);

            #[inline(always)]
            fn __sweep<D: Directions>(
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                tape: &mut Tape,
                args: (Option<Self>, Option<$b>),
                (a, b): (Lent<'_, D::Of<$float>>, Lent<'_, D::Of<$float>>),
                seed: ShadowOf<$float, D>,
            ) -> Swept<$float> {
                let wanted = |at| mode.is_active(at);
                if mode.records() {
                    let (Some(a), Some(b)) = args else { unreachable!() };
                    let (y, partials) = Op::evaluate::<$float>(scalar(&a), scalar(&b));
                    partials.record(mode, tape, Op::ROW, wanted);
                    return Done(Some(y));
                }
                let partials = Partials::replay(mode, tape, Op::ROW, wanted);
                partials.pull_back::<$float, _>(Op::ROW, cast(seed), [a.write(), b.write()]);
                Done(None)
            }

            #[inline(always)]
            fn __jvp<D: Directions>(
                _: impl Lanes,
                _: D,
                args: (Self, $b),
                (a, b): (Lent<'_, D::Of<$float>>, Lent<'_, D::Of<$float>>),
            ) -> Done<($float, ShadowOf<$float, D>)> {
                let (y, partials) = Op::evaluate::<$float>(scalar(&args.0), scalar(&args.1));
                Done((y, cast(partials.push_forward::<$float, _>(Op::ROW, [a.read(), b.read()]))))
            }

            #[inline(always)]
            fn __second(
                mode: impl Sweep,
                _: impl Lanes,
                tape: &mut Tape,
                args: (Option<Self>, Option<$b>),
                ((a_tan, b_tan), adjoints, adjoint_tangents):
                    SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
                seed: SecondSeed<$float>,
            ) -> SecondSwept<$float> {
                let wanted = |at| mode.is_active(at);
                if mode.records() {
                    let (Some(a), Some(b)) = args else { unreachable!() };
                    let tangents = [a_tan.read(), b_tan.read()];
                    let (y, (curvature, y_tan)) = Op::curve::<$float>(scalar(&a), scalar(&b), tangents);
                    curvature.record(tape, Op::ROW, wanted);
                    return Done(Some((y, cast(y_tan))));
                }
                Curvature::replay(tape, Op::ROW, wanted).pull_back::<$float>(
                    Op::ROW,
                    (cast(seed.0), cast(seed.1)),
                    [adjoints.0.write(), adjoints.1.write()],
                    [adjoint_tangents.0.write(), adjoint_tangents.1.write()],
                );
                Done(None)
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
            members!(Lent<'s, D::Of<$float>, true>, Lent<'s, D::Of<$float>>);

            #[inline(always)]
            fn __sweep<D: Directions>(
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                tape: &mut Tape,
                args: (Option<&mut Self>, Option<$b>),
                (a, b): (Lent<'_, D::Of<$float>, true>, Lent<'_, D::Of<$float>>),
                (): (),
            ) -> Swept<()> {
                let wanted = |at| at == 0 || mode.is_active(at);
                if mode.records() {
                    let (Some(a), Some(b)) = args else { unreachable!() };
                    let (y, partials) = Op::Binary::evaluate::<$float>(*a, scalar(&b));
                    *a = y;
                    partials.record(mode, tape, Op::Binary::ROW, wanted);
                    return Done(Some(()));
                }
                let partials = Partials::replay(mode, tape, Op::Binary::ROW, wanted);
                if let Some(a) = a.write() {
                    let mut seed = take(a);
                    // The result stays in memory, where a mark does not get to.
                    if Op::Binary::ROW.steep.is_some() {
                        seed = marked(seed, common_witness(&seed, Extreme::Either));
                    }
                    partials.pull_back::<$float, _>(Op::Binary::ROW, seed, [Some(a), b.write()]);
                }
                Done(None)
            }

            #[inline(always)]
            fn __jvp<D: Directions>(
                _: impl Lanes,
                _: D,
                args: (&mut Self, $b),
                (a, b): (Lent<'_, D::Of<$float>, true>, Lent<'_, D::Of<$float>>),
            ) -> Done<((), ())> {
                let (y, partials) = Op::Binary::evaluate::<$float>(*args.0, scalar(&args.1));
                *args.0 = y;
                if let Some(a) = a.write() {
                    *a = partials.push_forward::<$float, _>(Op::Binary::ROW, [Some(&*a), b.read()]);
                }
                Done(((), ()))
            }

            #[inline(always)]
            fn __second(
                mode: impl Sweep,
                _: impl Lanes,
                tape: &mut Tape,
                args: (Option<&mut Self>, Option<$b>),
                ((a_tan, b_tan), adjoints, adjoint_tangents):
                    SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
                _: SecondSeed<()>,
            ) -> SecondSwept<()> {
                let wanted = |at| at == 0 || mode.is_active(at);
                if mode.records() {
                    let (Some(a), Some(b)) = args else { unreachable!() };
                    let a_tan = a_tan.write();
                    let tangents = [a_tan.as_deref(), b_tan.read()];
                    let (y, (curvature, y_tan)) = Op::Binary::curve::<$float>(*a, scalar(&b), tangents);
                    *a = y;
                    a_tan.into_iter().for_each(|a_tan| *a_tan = y_tan);
                    curvature.record(tape, Op::Binary::ROW, wanted);
                    return Done(Some(((), ())));
                }
                let mut a_adj = adjoints.0.write();
                let mut a_adj_tan = adjoint_tangents.0.write();
                let seed = |adjoint: &mut Option<&mut $float>| adjoint.as_deref_mut().map_or_else(zero, take);
                Curvature::replay(tape, Op::Binary::ROW, wanted).pull_back::<$float>(
                    Op::Binary::ROW,
                    (seed(&mut a_adj), seed(&mut a_adj_tan)),
                    [a_adj, adjoints.1.write()],
                    [a_adj_tan, adjoint_tangents.1.write()],
                );
                Done(None)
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
            members!(Lent<'s, D::Of<$float>>, Constant);

            #[inline(always)]
            fn __sweep<D: Directions>(
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                tape: &mut Tape,
                args: (Option<Self>, Option<()>),
                (a, _): (Lent<'_, D::Of<$float>>, Constant),
                seed: ShadowOf<$float, D>,
            ) -> Swept<$float> {
                if mode.records() {
                    return Done(args.0.map(|a| <$float as Math>::__neg(scalar(&a))));
                }
                let partials = Partials::replay(mode, tape, table::neg::ROW, |_| true);
                partials.pull_back::<$float, _>(table::neg::ROW, cast(seed), [a.write()]);
                Done(None)
            }

            #[inline(always)]
            fn __jvp<D: Directions>(
                _: impl Lanes,
                _: D,
                args: (Self, ()),
                (a, _): (Lent<'_, D::Of<$float>>, Constant),
            ) -> Done<($float, ShadowOf<$float, D>)> {
                let x: $float = scalar(&args.0);
                let y = Math::__neg(x);
                Done((y, cast(table::neg::at(x, y).push_forward::<$float, _>(table::neg::ROW, [a.read()]))))
            }

            #[inline(always)]
            fn __second(
                mode: impl Sweep,
                lanes: impl Lanes,
                tape: &mut Tape,
                args: (Option<Self>, Option<()>),
                (tangents, adjoints, adjoint_tangents):
                    SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
                seed: SecondSeed<$float>,
            ) -> SecondSwept<$float> {
                if let Some(a) = args.0.filter(|_| mode.records()) {
                    let Done(both) = <Self as Operator<op::Neg, ()>>::__jvp(lanes, One, (a, ()), tangents);
                    return Done(Some(both));
                }
                for (loans, seed) in [(adjoints, seed.0), (adjoint_tangents, seed.1)] {
                    <Self as Operator<op::Neg, ()>>::__sweep(
                        mode, lanes, One, tape, (None, None), loans, seed,
                    );
                }
                Done(None)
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
            fn __sweep<D: Directions>(
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                _: &mut Tape,
                (a, b): (Option<Self>, Option<$b>),
                _: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
                _: Zero,
            ) -> Swept<$integer> {
                Done(a.zip(b).filter(|_| mode.records()).map($apply))
            }

            #[inline(always)]
            fn __jvp<D: Directions>(
                _: impl Lanes,
                _: D,
                args: (Self, $b),
                _: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
            ) -> Done<($integer, Zero)> {
                Done(($apply(args), Zero))
            }

            #[inline(always)]
            fn __second(
                mode: impl Sweep,
                _: impl Lanes,
                _: &mut Tape,
                (a, b): (Option<Self>, Option<$b>),
                _: SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
                _: SecondSeed<$integer>,
            ) -> SecondSwept<$integer> {
                Done(a.zip(b).filter(|_| mode.records()).map(|args| ($apply(args), Zero)))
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
            fn __sweep<D: Directions>(
                mode: impl Sweep,
                _: impl Lanes,
                _: D,
                _: &mut Tape,
                (a, b): (Option<&mut Self>, Option<$b>),
                _: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
                (): (),
            ) -> Swept<()> {
                Done(a.zip(b).filter(|_| mode.records()).map(|(a, b)| *a = Op::Binary::apply(*a, scalar(&b))))
            }

            #[inline(always)]
            fn __jvp<D: Directions>(
                _: impl Lanes,
                _: D,
                (a, b): (&mut Self, $b),
                _: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
            ) -> Done<((), ())> {
                *a = Op::Binary::apply(*a, scalar(&b));
                Done(((), ()))
            }

            #[inline(always)]
            fn __second(
                mode: impl Sweep,
                _: impl Lanes,
                _: &mut Tape,
                (a, b): (Option<&mut Self>, Option<$b>),
                _: SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
                _: SecondSeed<()>,
            ) -> SecondSwept<()> {
                let args = a.zip(b).filter(|_| mode.records());
                Done(args.map(|(a, b)| *a = Op::Binary::apply(*a, scalar(&b))).map(|()| ((), ())))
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
