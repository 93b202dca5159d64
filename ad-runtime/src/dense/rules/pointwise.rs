//! Operations whose partial at an element depends on the operands and the result there, with broadcasting.

use super::*;
use crate::dense::erased;
use crate::rules::table;

pub trait Pointwise: 'static {
    const READS: Reads;

    /// How many operands may be differentiated.
    const ARITY: usize;

    /// Whether the result sums over elements of the first operand.
    const REDUCES: bool;

    /// Whether the partial by the first operand is 1.
    const KEEPS: bool;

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
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn apply<T: Track>(
    call: &Call<'_, T>,
    result: &Term<'_, T>,
    Step { by, reduces, scales }: Step,
    partial: impl Fn(usize, [T::Number; 3], T::Number, f64) -> T::Number,
) {
    let domain = if reduces { call.operands[0].shape } else { result.shape };
    let (mut shapes, mut floats) = ([Shape::SCALAR; 4], [&[][..]; 4]);
    for (at, term) in call.operands.iter().chain([result]).enumerate() {
        let at = if at < call.operands.len() { at } else { 3 };
        (shapes[at], floats[at]) = (term.shape, term.floats);
    }
    if let Some(axis) = call.setting(Family::Axis) {
        shapes[3] = shapes[3].with_axis(axis[0].index(), 1);
    }
    let (len, count) = (domain.len(), domain.len() as f64 / result.len() as f64);
    let visit = |lines: [Line; 4], len: usize| {
        let partial = |at| {
            let read =
                |which: usize| floats[which].get(lines[which].at(at)).copied().unwrap_or(Number::of(0.0));
            partial(by, [read(0), read(1), read(2)], read(3), count)
        };
        let to = result.track.along(lines[3]);
        if scales {
            to.scale(len, partial)
        } else {
            to.add(call.operands[by].track.along(lines[by]), len, partial)
        }
    };
    if shapes.iter().all(|shape| shape.len() == len || shape.len() == 1) {
        return visit(shapes.map(|shape| Line { start: 0, step: (shape.len() > 1).into() }), len);
    }
    crate::dense::region::walk(
        shapes.map(|shape| Region::broadcast(shape, domain)),
        &visit as &dyn Fn([Line; 4], usize),
    );
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn step<P: Pointwise, T: Track>(call: &Call<'_, T>, result: &Term<'_, T>, by: usize, scales: bool) {
    let partial = P::partial;
    if by < call.operands.len() && !call.operands[by].track.is_absent() {
        let partial = erased!(partial: Fn(usize, [T::Number; 3], T::Number, f64) -> T::Number);
        apply(call, result, Step { by, reduces: P::REDUCES, scales }, partial);
    }
}

// The steps are written out, so that each has its own loop with one partial in it.

impl<P: Pointwise> Linear for Each<P> {
    type Writes = No;
    const READS: Reads = P::READS;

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

/// Declares an operation with a partial for each operand.
macro_rules! pointwise {
    ($reduces:literal $($(#[$doc:meta])* $name:ident $reads:ident $($keeps:ident)? |$operands:pat_param, $y:pat_param, $count:pat_param| [$($partial:expr),*];)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Pointwise for $name {
            const READS: Reads = Reads::$reads;
            const ARITY: usize = [$(stringify!($partial)),*].len();
            const REDUCES: bool = $reduces;
            const KEEPS: bool = !stringify!($($keeps)?).is_empty();

            #[inline(always)]
            fn partial<N: Number>(by: usize, $operands: [N; 3], $y: N, $count: f64) -> N {
                [$($partial),*][by]
            }
        }
    )*};
}

pointwise! { false
    Plus Nothing keeps |_, _, _| [N::of(1.0), N::of(1.0)];
    Minus Nothing keeps |_, _, _| [N::of(1.0), N::of(-1.0)];
    Negated Nothing |_, _, _| [N::of(-1.0)];
    Times Others |[a, b, _], _, _| [b, a];
    Over Operands |[a, b, _], _, _| [N::of(1.0) / b, -(a / b) / b];
    Replaced Nothing |_, _, _| [N::of(0.0), N::of(1.0)];
    Square Operands |[x, ..], _, _| [x + x];
    /// `a + s * b`.
    PlusScaled Operands keeps |[_, s, b], _, _| [N::of(1.0), b, s];
    Lerp Operands |[a, b, t], _, _| [N::of(1.0) - t, t, b - a];
}

/// The slope of a length, which is 0 where that is.
#[inline(always)]
pub(super) fn direction<N: Number>(x: N, length: N) -> N {
    if length.value() == 0.0 { N::of(0.0) } else { x / length }
}

pointwise! { true
    Sum Nothing |_, _, _| [N::of(1.0)];
    Mean Nothing |_, _, count| [N::of(1.0 / count)];
    Dot Others |[a, b, _], _, _| [b, a];
    SumOfSquares Operands |[x, ..], _, _| [x + x];
    Norm Everything |[x, ..], y, _| [direction(x, y)];
    Distance Everything |[a, b, _], y, _| [direction(a - b, y), direction(b - a, y)];
}

/// Declares the operations whose partials are in the table for floats.
macro_rules! of_floats {
    ($($($name:ident)* ($($at:literal $($integer:ident)?),*);)*) => {
        /// The methods of floats, on each element.
        #[allow(non_camel_case_types)]
        pub mod float {
            use super::*;

            $(of_floats!(@each [$($name)*] ($($at $($integer)?),*));)*
        }
    };
    (@each [$($name:ident)*] $operands:tt) => { $(of_floats!(@one $name $operands);)* };
    (@one $name:ident ($($at:literal $($integer:ident)?),*)) => {
        pub enum $name {}

        impl Pointwise for $name {
            const READS: Reads = Reads::Everything;
            const ARITY: usize = [$($at),*].len();
            const REDUCES: bool = false;
            const KEEPS: bool = false;

            #[inline]
            fn partial<N: Number>(by: usize, x: [N; 3], y: N, _: f64) -> N {
                let tangents = [$(x[$at].tangent()),*];
                let (partials, _) = table::$name::curvature($(x[$at].value() $(as $integer)?,)* y.value(), tangents.each_ref().map(Some));
                N::with_tangent(partials.partials[by].0, partials.partials[by].1)
            }
        }
    };
}

of_floats! {
    abs signum floor ceil round trunc fract recip sqrt cbrt exp exp2 exp_m1 ln log2 log10 ln_1p to_degrees to_radians (0);
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh (0);
    powf log hypot (0, 1);
    powi (0, 1 i32);
    clamp (0, 1, 2);
}
