//! Operators on type parameters.
//!
//! Note [Operators in generic code]. A call site takes the first of three ways that rustc can prove.
//!
//! 1. The operands' types have an [`Operator`].
//! 2. The derivative has a *twin* of the user's bound, such as `V: Operates<op::Add, V>` beside `V: Add`.
//!    Each caller proves that in turn, so the rule of any type gets here.
//! 3. The operator comes from a supertrait that the macro has not seen. Then `Differentiable` is all that is
//!    known, which is enough for primitive numbers. Any other type is refused when the derivative is built.
//!
//! The last two are operators of their own, [`Twinned`] and [`Primitive`], with loans that generic code can
//! name.

use super::{Arithmetic, AssignOperator, Assigns, Evaluates, Operator, Symbol, op};
use crate::faults::{self, stop};
use crate::protocol::{
    Constant, Done, Key, Lent, Rule, SecondLoans, SecondSeed, SecondSwept, Sweep, Swept, both_relent, held,
};
use crate::simd::Lanes;
use crate::tangent::{
    Differentiable, Directions, Flag, One, Real, Shadow, ShadowOf, Tan, Wide, Yes, cast, lit, zero,
};
use crate::tape::Tape;

/// The twin of a bound such as `Add<Rhs>`. It hides [`Operator`], whose `Output` would be ambiguous.
#[diagnostic::on_unimplemented(
    message = "this needs an operator on `{Self}` that has no derivative",
    label = "the derivative would be lost in the generic code that this calls",
    note = "put `#[autodiff]` on the operator's `impl`",
    note = "if `{Self}` is a type parameter, repeat the callee's operator bounds on it"
)]
pub trait Operates<Op, Rhs>: Sized {
    type __Output: Differentiable;
    type __Operand: Operator<Op, Rhs, Output = Self::__Output>;

    fn __operand(self) -> Self::__Operand;
}

#[diagnostic::do_not_recommend]
impl<Op, A: Operator<Op, B>, B> Operates<Op, B> for A {
    type __Output = A::Output;
    type __Operand = A;

    #[inline(always)]
    fn __operand(self) -> A {
        self
    }
}

/// The twin of a bound such as `AddAssign<Rhs>`.
#[diagnostic::on_unimplemented(
    message = "this needs an assignment operator on `{Self}` that has no derivative",
    label = "the derivative would be lost in the generic code that this calls",
    note = "put `#[autodiff]` on the operator's `impl`",
    note = "if `{Self}` is a type parameter, repeat the callee's operator bounds on it"
)]
pub trait Updates<Op, Rhs> {
    type __Target: AssignOperator<Op, Rhs>;

    fn __target(&mut self) -> &mut Self::__Target;
}

#[diagnostic::do_not_recommend]
impl<Op, A: AssignOperator<Op, B>, B> Updates<Op, B> for A {
    type __Target = A;

    #[inline(always)]
    fn __target(&mut self) -> &mut A {
        self
    }
}

/// `Op`, by the rule that a twin leads to.
pub struct Twinned<Op>(Op);

/// `Op`, on types that have to turn out to be primitive numbers.
pub struct Primitive<Op>(Op);

/// The symbol has a rule for these operands, by way of `Way`.
pub trait Finds<Way, A, B> {}

/// Chooses the rule of `a op b` in generic code, by the order in which rustc looks for methods.
pub struct Operands<Op, A, B>(pub Op, pub Key<A>, pub Key<B>);

impl<Op: Symbol + Finds<Op, A, B>, A, B> Operands<Op, A, B> {
    #[inline(always)]
    pub fn __operation(self) -> Op::Rule<Op, A, B> {
        Rule::RULE
    }
}

pub trait ByTwin: Sized {
    type Rule: Rule;

    #[inline(always)]
    fn __operation(self) -> Self::Rule {
        Rule::RULE
    }
}

impl<Op: Symbol + Finds<Twinned<Op>, A, B>, A, B> ByTwin for Operands<Op, A, B> {
    type Rule = Op::Rule<Twinned<Op>, A, B>;
}

pub trait AsPrimitives {
    type Rule: Rule;

    #[inline(always)]
    fn __operation(&self) -> Self::Rule {
        Rule::RULE
    }
}

impl<Op: Symbol, A, B> AsPrimitives for Operands<Op, A, B> {
    type Rule = Op::Rule<Primitive<Op>, A, B>;
}

macro_rules! finds {
    ($($direct:ident, $twin:ident: $($symbol:ident)*;)*) => {$($(
        impl<A: $direct<Self, B>, B> Finds<Self, A, B> for op::$symbol {}
        impl<A: $twin<Self, B>, B> Finds<Twinned<Self>, A, B> for op::$symbol {}
    )*)*};
}
finds! {
    Operator, Operates: Add Sub Mul Div Rem Neg;
    AssignOperator, Updates: AddAssign SubAssign MulAssign DivAssign RemAssign;
}

/// Fails to be instantiated unless the flag holds. rustc's message names `T`.
#[inline(always)]
#[expect(clippy::extra_unused_type_parameters, reason = "it is there for the message")]
pub(super) fn expect_mode<HasMode: Flag, T>() {
    const {
        if !HasMode::HOLDS {
            stop(faults::an_operator_lacks_the_derivative_that_generic_code_needs);
        }
    }
}

/// The bytes in a `T`, if it is a float or points to one.
pub(super) const fn float_size<T: Differentiable>() -> Option<usize> {
    if <Wide<Tan<T>, One>>::IS_SLOPE { Some(size_of::<Tan<T>>()) } else { None }
}

pub(super) const fn is_floatless<T: Differentiable>() -> bool {
    <<ShadowOf<T, One> as Shadow>::Inert>::HOLDS
}

/// The `F` that `number` is or points to.
#[inline(always)]
fn float_in<F: Real>(number: &impl Differentiable) -> F {
    let mut float = zero();
    number.__each_float(&mut |leaf| float = lit(leaf.value));
    float
}

/// What the operands of a [`Primitive`] operator are.
enum Numbers {
    Floatless,
    F32,
    F64,
}

/// What `A` and `B` are. No crate can give an operator between floats another meaning, so their rules are
/// right.
///
/// It fails as a constant. See [`faults`].
const fn write_the_operator_as_a_bound_on_the_function<A: Differentiable, B: Differentiable>() -> Numbers {
    let numbers = match (float_size::<A>(), float_size::<B>()) {
        (Some(4), Some(4)) => Some(Numbers::F32),
        (Some(8), Some(8)) => Some(Numbers::F64),
        _ if is_floatless::<A>() && is_floatless::<B>() => Some(Numbers::Floatless),
        _ => None,
    };
    if numbers.is_none() {
        stop(faults::generic_code_has_no_derivative_for_this_operator);
    }
    numbers.unwrap()
}

/// Evaluates `$floats` with `F` for the float that `$a` and `$b` are, or else `$floatless`.
macro_rules! by_number {
    ($a:ty, $b:ty: $floats:expr, $floatless:expr) => {
        match const { write_the_operator_as_a_bound_on_the_function::<$a, $b>() } {
            Numbers::F32 => {
                type F = f32;
                $floats
            }
            Numbers::F64 => {
                type F = f64;
                $floats
            }
            Numbers::Floatless => $floatless,
        }
    };
}

/// The members of [`Operator`] or [`AssignOperator`], given the types of the arguments and the result.
macro_rules! members {
    (
        ($a:ty, $b:ty) -> $y:ty, $left:ty, $right:ty,
        |$mode:ident, $lanes:ident, $along:ident, $tape:ident, $args:ident, $loans:ident, $seed:ident|
        $sweep:block $jvp:block $second:block
    ) => {
        type LeftLoan<'s, D: Directions> = $left;
        type RightLoan<'s, D: Directions> = $right;
        type HasReverse = Yes;
        type HasForward = Yes;
        type HasHessian = Yes;

        #[inline(always)]
        fn __sweep<D: Directions>(
            $mode: impl Sweep,
            $lanes: impl Lanes,
            $along: D,
            $tape: &mut Tape,
            $args: (Option<$a>, Option<$b>),
            $loans: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
            $seed: ShadowOf<$y, D>,
        ) -> Swept<$y> $sweep

        #[inline(always)]
        fn __jvp<D: Directions>(
            $lanes: impl Lanes,
            $along: D,
            $args: ($a, $b),
            $loans: (Self::LeftLoan<'_, D>, Self::RightLoan<'_, D>),
        ) -> Done<($y, ShadowOf<$y, D>)> $jvp

        #[inline(always)]
        fn __second(
            $mode: impl Sweep,
            $lanes: impl Lanes,
            $tape: &mut Tape,
            $args: (Option<$a>, Option<$b>),
            $loans: SecondLoans<(Self::LeftLoan<'_, One>, Self::RightLoan<'_, One>)>,
            $seed: SecondSeed<$y>,
        ) -> SecondSwept<$y> $second
    };
}

macro_rules! all_relent {
    ($loans:ident) => {
        (both_relent($loans.0), both_relent($loans.1), both_relent($loans.2))
    };
}

/// The members for [`Twinned`]. `$rule` has the derivatives, and `$same` makes its left operand.
macro_rules! twinned {
    (($a:ty, $b:ty) -> $y:ty, $left:ty, $right:ty, <$own:ty as $rule:path>, $same:expr) => {
        members! {
            ($a, $b) -> $y, $left, $right,
            |mode, lanes, along, tape, args, loans, seed| {
                expect_mode::<<$own as $rule>::HasReverse, A>();
                let args = (args.0.map($same), args.1);
                <$own as $rule>::__sweep(mode, lanes, along, tape, args, both_relent(loans), seed)
            } {
                expect_mode::<<$own as $rule>::HasForward, A>();
                <$own as $rule>::__jvp(lanes, along, ($same(args.0), args.1), both_relent(loans))
            } {
                expect_mode::<<$own as $rule>::HasHessian, A>();
                let args = (args.0.map($same), args.1);
                <$own as $rule>::__second(mode, lanes, tape, args, all_relent!(loans), seed)
            }
        }
    };
}

/// The members for [`Primitive`]. The value is the plain operator's, and the float's rule runs beside that.
///
/// `$like` is the right operand's type, or the left one's if there is none. `$copies` makes floats of the
/// operands, and `$pass` is the method of `Option` that hands the left one over.
macro_rules! primitive {
    (
        $op:ty: ($a:ty, $b:ty) -> $y:ty, $left:ty, $right:ty,
        $like:ty, $rule:path, |$x:ident, $z:pat_param| $copies:expr, $pass:ident
    ) => {
        members! {
            ($a, $b) -> $y, $left, $right,
            |mode, lanes, along, tape, args, loans, seed| {
                by_number!(A, $like: {
                    let (mut a, b) = args.0.as_ref().zip(args.1.as_ref()).map(|($x, $z)| $copies).unzip();
                    let loans = both_relent(loans);
                    <F as $rule>::__sweep(mode, lanes, along, tape, (a.$pass(), b), loans, cast(seed));
                }, {});
                Done(mode.records().then(|| <$op as Evaluates<_, _>>::evaluate(held(args.0), held(args.1))))
            } {
                let tangent = by_number!(A, $like: {
                    let ($x, $z) = &args;
                    let (mut a, b) = Some($copies).unzip();
                    let floats = (held(a.$pass()), held(b));
                    cast(<F as $rule>::__jvp(lanes, along, floats, both_relent(loans)).0.1)
                }, zero());
                Done((<$op as Evaluates<_, _>>::evaluate(args.0, args.1), tangent))
            } {
                let tangent = by_number!(A, $like: {
                    let (mut a, b) = args.0.as_ref().zip(args.1.as_ref()).map(|($x, $z)| $copies).unzip();
                    let seed = (cast(seed.0), cast(seed.1));
                    let loans = all_relent!(loans);
                    let swept = <F as $rule>::__second(mode, lanes, tape, (a.$pass(), b), loans, seed);
                    swept.0.map_or_else(zero, |(_, tangent)| cast(tangent))
                }, zero());
                let value = || <$op as Evaluates<_, _>>::evaluate(held(args.0), held(args.1));
                Done(mode.records().then(|| (value(), tangent)))
            }
        }
    };
}

type Operand<'s, T, D> = Lent<'s, ShadowOf<T, D>>;
type Target<'s, T, D> = Lent<'s, ShadowOf<T, D>, true>;

#[diagnostic::do_not_recommend]
impl<Op: Arithmetic, A: Operates<Op, B> + Differentiable, B: Differentiable> Operator<Twinned<Op>, B> for A {
    type Output = A::__Output;

    twinned! {
        (A, B) -> A::__Output, Operand<'s, A, D>, Operand<'s, B, D>,
        <A::__Operand as Operator<Op, B>>, A::__operand
    }
}

#[diagnostic::do_not_recommend]
impl<A: Operates<op::Neg, ()> + Differentiable> Operator<Twinned<op::Neg>, ()> for A {
    type Output = A::__Output;

    twinned! {
        (A, ()) -> A::__Output, Operand<'s, A, D>, Constant,
        <A::__Operand as Operator<op::Neg, ()>>, A::__operand
    }
}

#[diagnostic::do_not_recommend]
impl<Op, A: Updates<Op, B> + Differentiable, B: Differentiable> AssignOperator<Twinned<Op>, B> for A {
    twinned! {
        (&mut A, B) -> (), Target<'s, A, D>, Operand<'s, B, D>,
        <A::__Target as AssignOperator<Op, B>>, A::__target
    }
}

#[diagnostic::do_not_recommend]
impl<Op, A: Differentiable, B: Differentiable, Y: Differentiable> Operator<Primitive<Op>, B> for A
where
    Op: Arithmetic + Evaluates<A, B, Output = Y>,
{
    type Output = Y;

    primitive! {
        Op: (A, B) -> Y, Operand<'s, A, D>, Operand<'s, B, D>,
        B, Operator<Op, F>, |a, b| (float_in::<F>(a), float_in::<F>(b)), take
    }
}

#[diagnostic::do_not_recommend]
impl<A: Differentiable, Y: Differentiable> Operator<Primitive<op::Neg>, ()> for A
where
    op::Neg: Evaluates<A, (), Output = Y>,
{
    type Output = Y;

    primitive! {
        op::Neg: (A, ()) -> Y, Operand<'s, A, D>, Constant,
        A, Operator<op::Neg, ()>, |a, _| (float_in::<F>(a), ()), take
    }
}

#[diagnostic::do_not_recommend]
impl<Op, A: Differentiable, B: Differentiable> AssignOperator<Primitive<Op>, B> for A
where
    Op: Assigns + for<'any> Evaluates<&'any mut A, B, Output = ()>,
{
    primitive! {
        Op: (&mut A, B) -> (), Target<'s, A, D>, Operand<'s, B, D>,
        B, AssignOperator<Op, F>, |a, b| (float_in::<F>(&**a), float_in::<F>(b)), as_mut
    }
}
