//! Operations whose partial at an element depends on the operands and the result there, with broadcasting.

use crate::dense::erased;
use crate::dense::linear::{Call, Linear, Reads, Term};
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::region::{Line, Region, Shape, walk};
use crate::dense::track::Track;
use crate::tangent::{No, Yes};

pub trait Pointwise: 'static {
    const READS: Reads;

    /// How many operands may be differentiated.
    const ARITY: usize;

    /// Whether the result sums over elements of the first operand.
    const REDUCES: bool;

    /// Whether the partial by the first operand is 1.
    const KEEPS: bool = false;

    /// Whether it divides by its last operand, so that a slope may be out of range where a derivative is not.
    const DIVIDES: bool = false;

    /// See [`Linear::HAS_KINKS`].
    const HAS_KINKS: bool = false;

    /// `count` is how many elements meet in one of the result.
    fn partial<N: Number>(by: usize, operands: [N; 3], result: N, count: f64) -> N;
}

pub struct Each<P>(P);

/// The first operand is the result.
pub struct InPlace<P>(P);

/// The partials by the operand `by`, which go from its track to that of `result`, or else `scale` that.
#[derive(Clone, Copy)]
struct Step {
    by: usize,
    reduces: bool,
    scales: bool,
    /// Whether a partial of zero may be so just here, and not for want of a part in the result.
    may_vanish: bool,
}

/// Elements that are evenly spaced in each of three operands and in the result, which is last.
struct Run<'a, N> {
    floats: [&'a [N]; 4],
    lines: [Line; 4],
    len: usize,
    /// How many elements meet in one of the result.
    count: f64,
}

impl<N: Number> Run<'_, N> {
    /// A float that the rule does not read is zero.
    #[inline(always)]
    fn read(&self, which: usize, at: usize) -> N {
        self.floats[which].get(self.lines[which].at(at)).copied().unwrap_or(N::of(0.0))
    }

    #[inline(always)]
    fn operands(&self, at: usize) -> [N; 3] {
        [self.read(0, at), self.read(1, at), self.read(2, at)]
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn each_run<T: Track>(
    call: &Call<'_, T>,
    result: &Term<'_, T>,
    reduces: bool,
    visit: impl Fn(Run<'_, T::Number>),
) {
    let domain = if reduces { call.operands[0].shape } else { result.shape };
    let mut shapes = [Shape::SCALAR; 4];
    let mut floats = [&[][..]; 4];
    for (at, term) in call.operands.iter().chain([result]).enumerate() {
        let at = if at < call.operands.len() { at } else { 3 };
        shapes[at] = term.shape;
        floats[at] = term.floats;
    }
    if let Some(axis) = call.setting(Family::Axis) {
        shapes[3] = shapes[3].with_axis(axis[0].index(), 1);
    }
    let len = domain.len();
    let count = len as f64 / result.len() as f64;
    let visit = |lines: [Line; 4], len: usize| visit(Run { floats, lines, len, count });
    if shapes.iter().all(|shape| shape.len() == len || shape.len() == 1) {
        return visit(shapes.map(|shape| Line { start: 0, step: (shape.len() > 1).into() }), len);
    }
    walk(shapes.map(|shape| Region::broadcast(shape, domain)), &visit as &dyn Fn([Line; 4], usize));
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn apply<T: Track>(
    call: &Call<'_, T>,
    result: &Term<'_, T>,
    Step { by, reduces, scales, may_vanish }: Step,
    partial: impl Fn(usize, [T::Number; 3], T::Number, f64) -> T::Number,
) {
    each_run(call, result, reduces, |run| {
        let partial = |at| partial(by, run.operands(at), run.read(3, at), run.count);
        let to = result.track.along(run.lines[3]);
        if scales {
            to.scale(run.len, partial)
        } else {
            to.add_slopes(call.operands[by].track.along(run.lines[by]), run.len, may_vanish, partial)
        }
    });
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn apply_unbounded<P: Pointwise, T: Track>(call: &Call<'_, T>, result: &Term<'_, T>, by: usize) {
    each_run(call, result, P::REDUCES, |run| {
        let partial = |at| {
            P::partial(by, run.operands(at).map(Number::unbounded), run.read(3, at).unbounded(), run.count)
        };
        let from = call.operands[by].track.along(run.lines[by]);
        result.track.along(run.lines[3]).add_unbounded(from, run.len, &partial);
    });
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn step<P: Pointwise, T: Track>(call: &Call<'_, T>, result: &Term<'_, T>, by: usize, scales: bool) {
    if by >= call.operands.len() || call.operands[by].track.is_absent() {
        return;
    }
    if const { P::DIVIDES } {
        let divisor = &call.operands[P::ARITY - 1];
        let is_moderate = || divisor.floats.iter().fold(true, |all, float| all & float.is_moderate());
        if !scales && !divisor.track.is_absent() && !is_moderate() {
            return apply_unbounded::<P, T>(call, result, by);
        }
    }
    let partial = P::partial;
    let partial = erased!(partial: Fn(usize, [T::Number; 3], T::Number, f64) -> T::Number);
    let is_differentiated = |at: usize| call.operands.get(at).is_some_and(|term| !term.track.is_absent());
    let may_vanish = match P::READS {
        Reads::Nothing => false,
        Reads::Others => (0..P::ARITY).any(|other| other != by && is_differentiated(other)),
        _ => !P::HAS_KINKS,
    };
    apply(call, result, Step { by, reduces: P::REDUCES, scales, may_vanish }, partial);
}

// The steps are written out, so that each has its own loop with one partial in it.

impl<P: Pointwise> Linear for Each<P> {
    type Writes = No;
    const READS: Reads = P::READS;
    const HAS_KINKS: bool = P::HAS_KINKS;
    const MARKS: bool = true;

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        step::<P, T>(call, &call.result, 0, false);
        if P::ARITY > 1 {
            step::<P, T>(call, &call.result, 1, false);
        }
        if P::ARITY > 2 {
            step::<P, T>(call, &call.result, 2, false);
        }
    }
}

impl<P: Pointwise> Linear for InPlace<P> {
    type Writes = Yes;
    const READS: Reads = P::READS;

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        let target = Term { floats: &[], ..call.operands[0] };
        let scale = || {
            if !P::KEEPS {
                step::<P, T>(call, &target, 0, true)
            }
        };
        T::then(scale, || {
            step::<P, T>(call, &target, 1, false);
            if P::ARITY > 2 {
                step::<P, T>(call, &target, 2, false);
            }
        });
    }
}

/// Declares an operation with a partial for each operand, and the flag of [`Pointwise`] that it sets.
macro_rules! pointwise {
    ($reduces:literal $($(#[$doc:meta])* $name:ident $reads:ident $($flag:ident)? |$operands:pat_param, $y:pat_param, $count:pat_param| [$($partial:expr),*];)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Pointwise for $name {
            const READS: Reads = Reads::$reads;
            const ARITY: usize = [$(stringify!($partial)),*].len();
            const REDUCES: bool = $reduces;
            $(const $flag: bool = true;)?

            #[inline(always)]
            fn partial<N: Number>(by: usize, $operands: [N; 3], $y: N, $count: f64) -> N {
                [$($partial),*][by]
            }
        }
    )*};
}
pub(super) use pointwise;

pointwise! { false
    Plus Nothing KEEPS |_, _, _| [N::of(1.0), N::of(1.0)];
    Minus Nothing KEEPS |_, _, _| [N::of(1.0), N::of(-1.0)];
    Negated Nothing |_, _, _| [N::of(-1.0)];
    Times Others |[a, b, _], _, _| [b, a];
    Over Operands DIVIDES |[a, b, _], _, _| [N::of(1.0) / b, -(a / b) / b];
    Replaced Nothing |_, _, _| [N::of(0.0), N::of(1.0)];
    Square Operands |[x, ..], _, _| [x + x];
    /// `a + s * b`.
    PlusScaled Operands KEEPS |[_, s, b], _, _| [N::of(1.0), b, s];
    Lerp Operands |[a, b, t], _, _| [N::of(1.0) - t, t, b - a];
}

pointwise! { true
    Sum Nothing |_, _, _| [N::of(1.0)];
    Mean Nothing |_, _, count| [N::of(1.0 / count)];
    Dot Others |[a, b, _], _, _| [b, a];
    SumOfSquares Operands |[x, ..], _, _| [x + x];
}
