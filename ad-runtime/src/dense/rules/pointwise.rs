//! Operations whose partial at an element depends on the operands and the result there, with broadcasting.

use super::*;
use crate::rules::table;

pub trait Pointwise: 'static {
    const READS: Reads;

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

/// Calls `step` with a line of the result and one of the operand `by`, their length, and the partials along them.
macro_rules! each_partial {
    ($call:expr, $result:expr, $by:expr, |$to:pat_param, $from:pat_param, $len:ident, $partial:ident| $step:expr) => {{
        let (operands, mut shape) = ($call.operands, $result.shape);
        let domain = if P::REDUCES { operands[0].shape } else { shape };
        if let Some(axis) = $call.setting(Family::Axis) {
            shape = shape.with_axis(axis[0].index(), 1);
        }
        let has_floats = |at: usize| operands.get(at).filter(|operand| operand.family != Family::Unread);
        let shapes = [0, 1, 2].map(|at| has_floats(at).map_or(Shape::SCALAR, |operand| operand.shape));
        let floats = [0, 1, 2].map(|at| operands.get(at).map_or(&[][..], |operand| operand.floats));
        let count = domain.len() as f64 / shape.len() as f64;
        let visit = |[own, lines @ ..]: [Line; 4], $len: usize| {
            let read = |floats: &[T::Number], at: usize| floats.get(at).copied().unwrap_or(Number::of(0.0));
            let $partial = |at| {
                let operand = |which: usize| read(floats[which], lines[which].at(at));
                P::partial($by, [operand(0), operand(1), operand(2)], read($result.floats, own.at(at)), count)
            };
            let ($to, $from) = ($result.track.along(own), operands[$by].track.along(lines[$by]));
            $step
        };
        each_broadcast_line(domain, [shape, shapes[0], shapes[1], shapes[2]], visit);
    }};
}

#[inline]
fn each_broadcast_line(domain: Shape, shapes: [Shape; 4], visit: impl Fn([Line; 4], usize)) {
    let len = domain.len();
    if shapes.iter().all(|shape| shape.len() == len || shape.len() == 1) {
        return visit(shapes.map(|shape| Line { start: 0, step: (shape.len() > 1).into() }), len);
    }
    each_line(shapes.map(|shape| Region::broadcast(shape, domain)), &visit);
}

impl<P: Pointwise> Linear for Each<P> {
    type Writes = No;
    const READS: Reads = P::READS;

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        for by in (0..call.operands.len()).filter(|&by| !call.operands[by].track.is_absent()) {
            each_partial!(call, call.result, by, |to, from, len, partial| to.add(from, len, partial));
        }
    }
}

impl<P: Pointwise> Linear for InPlace<P> {
    type Writes = Yes;
    const READS: Reads = P::READS;

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        let target = Term { floats: &[], ..call.operands[0] };
        T::in_turn(usize::from(P::KEEPS)..call.operands.len(), |by| match by {
            _ if call.operands[by].track.is_absent() => {}
            0 => each_partial!(call, target, by, |to, _, len, partial| to.scale(len, partial)),
            _ => each_partial!(call, target, by, |to, from, len, partial| to.add(from, len, partial)),
        });
    }
}

/// Declares an operation with a partial for each operand. The last stands for any further ones.
macro_rules! pointwise {
    ($reduces:literal $($(#[$doc:meta])* $name:ident $reads:ident $($keeps:ident)? |$operands:pat_param, $y:pat_param, $count:pat_param| [$($partial:expr),*];)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Pointwise for $name {
            const READS: Reads = Reads::$reads;
            const REDUCES: bool = $reduces;
            const KEEPS: bool = !stringify!($($keeps)?).is_empty();

            #[inline(always)]
            fn partial<N: Number>(by: usize, $operands: [N; 3], $y: N, $count: f64) -> N {
                let partials = [$($partial),*];
                partials[by.min(partials.len() - 1)]
            }
        }
    )*};
}

pointwise! { false
    Plus Nothing keeps |_, _, _| [N::of(1.0)];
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
            const REDUCES: bool = false;
            const KEEPS: bool = false;

            #[inline]
            fn partial<N: Number>(by: usize, x: [N; 3], y: N, _: f64) -> N {
                let tangents = [$(x[$at].tangent()),*];
                let (partials, _) = table::$name::curvature($(x[$at].value() $(as $integer)?,)* y.value(), tangents.each_ref().map(Some));
                N::with_tangent(partials.0[by].0, partials.0[by].1)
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
