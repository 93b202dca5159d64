//! Operations whose partial at an element depends on the operands and the result there, with broadcasting.

use crate::buffers::{Buffer, repeated, vec_with_room};
use crate::dense::kernels::Factors;
use crate::dense::linear::{AtZero, Call, Linear, OnComplexArrays, Reads, Term};
use crate::dense::number::Number;
use crate::dense::operand::Family;
use crate::dense::region::{Region, Shape, copy_region, each_line, each_sheet};
use crate::dense::track::{Track, Zeros};
use crate::tangent::{No, Yes};

pub trait Pointwise: 'static {
    /// With `Others` or `LastPair`, the last two operands are in it as their product.
    const READS: Reads;

    /// How many operands may be differentiated.
    const ARITY: usize;

    /// Whether the result sums over elements of the first operand.
    const REDUCES: bool;

    /// Whether the partial by the first operand is 1.
    const KEEPS: bool = false;

    /// Whether that by the second is 1 too.
    const ADDS: bool = false;

    /// Whether it divides by its last operand, so that a slope may be out of range where a derivative is not.
    const DIVIDES: bool = false;

    /// See [`Linear::HAS_KINKS`].
    const HAS_KINKS: bool = false;

    /// Whether the partials that depend on the operands hold for complex ones.
    const IS_HOLOMORPHIC: bool = false;
    /// Whether it takes the two parts of a complex element for elements.
    const IS_OF_PARTS: bool = false;
    /// Whether it is `AtZero::Steep`.
    const IS_STEEP: bool = false;
    /// Whether it is `AtZero::Power`.
    const IS_POWER: bool = false;

    /// `count` is how many elements meet in one of the result.
    fn partial<N: Number>(by: usize, operands: [N; 3], result: N, count: f64) -> N;
}

const fn on_complex<P: Pointwise>() -> OnComplexArrays {
    match (P::IS_HOLOMORPHIC || matches!(P::READS, Reads::Nothing), P::IS_OF_PARTS) {
        (true, _) => OnComplexArrays::Alike,
        (false, true) => OnComplexArrays::AsReals,
        (false, false) => OnComplexArrays::Refused,
    }
}

pub struct Each<P>(P);

/// The first operand is the result.
pub struct InPlace<P>(P);

/// The position of the result among the terms of a [`Domain`].
const RESULT: usize = 3;

/// The elements that an operation runs over, with three operands and the result.
struct Domain<'a, N> {
    shape: Shape,
    shapes: [Shape; 4],
    floats: [&'a [N]; 4],
    /// How many elements meet in one of the result.
    count: f64,
}

impl<'a, N: Number> Domain<'a, N> {
    fn of<T: Track<Number = N>>(call: &Call<'a, T>, result: &Term<'a, T>, reduces: bool) -> Self {
        let mut shape = if reduces { call.operands[0].shape } else { result.shape };
        let mut shapes = [Shape::SCALAR; 4];
        let mut floats = [&[][..]; 4];
        for (at, term) in call.operands.iter().enumerate().chain([(RESULT, result)]) {
            shapes[at] = term.shape;
            floats[at] = term.floats;
        }
        if let Some(axis) = call.setting(Family::Axis) {
            shapes[RESULT] = shapes[RESULT].with_axis(axis[0].index(), 1);
        }
        let len = shape.len();
        if shapes.iter().all(|shape| shape.len() == len || shape.len() == 1) {
            shape = Shape::new(&[len]);
            shapes.iter_mut().for_each(|shape| *shape = Shape::new(&[shape.len()]));
        }
        Self { shape, shapes, floats, count: len as f64 / result.len() as f64 }
    }

    fn region(&self, term: usize) -> Region {
        Region::broadcast(self.shapes[term], self.shape)
    }

    /// Gives `work` the float of each term at each element. One that the rule does not read may be any other.
    fn with_floats(&self, work: &mut dyn FnMut([&[N]; 4])) {
        let len = self.shape.len();
        let mut copies: [Buffer<N>; 4] = Default::default();
        for (at, copy) in copies.iter_mut().enumerate() {
            if let Some(&first) = self.floats[at].first().filter(|_| self.floats[at].len() != len) {
                **copy = repeated(first, len);
                if self.floats[at].len() > 1 {
                    copy_region((copy, Region::whole(self.shape)), (self.floats[at], self.region(at)));
                }
            }
        }
        let floats =
            [0, 1, 2, 3].map(|at| if copies[at].is_empty() { self.floats[at] } else { &copies[at][..] });
        if let Some(&any) = floats.iter().find(|floats| floats.len() == len) {
            work(floats.map(|floats| if floats.len() == len { floats } else { any }));
        }
    }
}

type Partial<N> = fn(usize, [N; 3], N, f64) -> N;

/// Where the partials by one operand come from. Only this is compiled for each operation.
#[derive(Clone, Copy)]
enum Partials<N: Number> {
    Fixed(Partial<N>),
    Operand(usize),
    /// It appends one for each element.
    Computed(fn(&mut Vec<N>, [&[N]; 4], f64)),
}

/// The partials by the operand `by`, which go from its track to that of `result`, or else scale that.
#[derive(Clone, Copy)]
struct Step {
    by: usize,
    reduces: bool,
    scales: bool,
    zeros: Zeros,
}

#[inline(never)]
fn apply<'a, T: Track>(call: &Call<'a, T>, result: &Term<'a, T>, step: Step, partials: Partials<T::Number>) {
    let Step { by, reduces, scales, zeros } = step;
    let domain = Domain::of(call, result, reduces);
    let none = T::Number::of(0.0);
    let everywhere = Region { shape: domain.shape, ..Region::POINT };
    let mut computed = Buffer::default();
    let (floats, positions): (&[T::Number], _) = match partials {
        Partials::Fixed(partial) => (&[partial(by, [none; 3], none, domain.count)], everywhere),
        Partials::Operand(at) => (domain.floats[at], domain.region(at)),
        Partials::Computed(append) => {
            *computed = vec_with_room(domain.shape.len());
            domain.with_floats(&mut |floats| append(&mut computed, floats, domain.count));
            (&computed, Region::whole(domain.shape))
        }
    };
    let to = domain.region(RESULT);
    if scales {
        return each_line([to, positions], |[to, line], len| {
            result.track.along(to).scale(len, |at| floats[line.at(at)]);
        });
    }
    each_sheet([&to, &domain.region(by), &positions], &mut |[to, from, sheet], size| {
        let factors = Factors { floats, sheet, sign: 1.0 };
        result.track.add_rows(to, (call.operands[by].track, from), factors, size, zeros);
    });
}

#[cold]
fn apply_unbounded<'a, T: Track>(
    call: &Call<'a, T>,
    result: &Term<'a, T>,
    Step { by, reduces, .. }: Step,
    partial: Partial<<T::Number as Number>::Unbounded>,
) {
    let domain = Domain::of(call, result, reduces);
    let regions = [domain.region(RESULT), domain.region(by), Region::whole(domain.shape)];
    domain.with_floats(&mut |floats| {
        each_line(regions, |[to, from, line], len| {
            let partial = |at| {
                let [a, b, c, y] = floats.map(|floats| floats[line.at(at)].unbounded());
                partial(by, [a, b, c], y, domain.count)
            };
            result.track.along(to).add_unbounded(call.operands[by].track.along(from), len, &partial);
        });
    });
}

fn append_partials<P: Pointwise, N: Number, const BY: usize>(
    partials: &mut Vec<N>,
    floats: [&[N]; 4],
    count: f64,
) {
    let len = floats[0].len();
    let [a, b, c, y] = [floats[0], &floats[1][..len], &floats[2][..len], &floats[3][..len]];
    partials.extend((0..len).map(|at| P::partial(BY, [a[at], b[at], c[at]], y[at], count)));
}

#[inline(never)]
fn are_moderate<N: Number>(floats: &[N]) -> bool {
    floats.iter().fold(true, |all, float| all & float.is_moderate())
}

#[inline]
fn step<'a, P: Pointwise, T: Track, const BY: usize>(call: &Call<'a, T>, result: &Term<'a, T>, scales: bool) {
    let is_differentiated = |at: usize| call.operands.get(at).is_some_and(|term| !term.track.is_absent());
    if !is_differentiated(BY) {
        return;
    }
    let partials = const {
        match P::READS {
            Reads::Others | Reads::LastPair if BY < P::ARITY && BY + 2 >= P::ARITY => {
                Partials::Operand(2 * P::ARITY - 3 - BY)
            }
            Reads::Nothing | Reads::LastPair => Partials::Fixed(P::partial),
            _ => Partials::Computed(append_partials::<P, T::Number, BY>),
        }
    };
    let may_vanish = match partials {
        Partials::Fixed(_) => false,
        Partials::Operand(other) => is_differentiated(other),
        Partials::Computed(_) => !P::HAS_KINKS,
    };
    let zeros = if may_vanish { Zeros::VanishingSlopes } else { Zeros::FixedSlopes };
    let step = Step { by: BY, reduces: P::REDUCES, scales, zeros };
    if const { P::DIVIDES } {
        let divisor = &call.operands[P::ARITY - 1];
        if !scales && !divisor.track.is_absent() && !are_moderate(divisor.floats) {
            return apply_unbounded(call, result, step, P::partial);
        }
    }
    apply(call, result, step, partials);
}

impl<P: Pointwise> Linear for Each<P> {
    type Writes = No;
    const READS: Reads = P::READS;
    const ON_COMPLEX: OnComplexArrays = on_complex::<P>();
    const HAS_KINKS: bool = P::HAS_KINKS;
    const MARKS: bool = true;
    const AT_ZERO: AtZero = match (P::IS_STEEP, P::IS_POWER) {
        (true, _) => AtZero::Steep,
        (false, true) => AtZero::Power,
        (false, false) => AtZero::Mild,
    };
    const PASSES: usize = P::KEEPS as usize + P::ADDS as usize;

    fn flow<T: Track>(call: &Call<'_, T>) {
        step::<P, T, 0>(call, &call.result, false);
        if const { P::ARITY > 1 } {
            step::<P, T, 1>(call, &call.result, false);
        }
        if const { P::ARITY > 2 } {
            step::<P, T, 2>(call, &call.result, false);
        }
    }
}

impl<P: Pointwise> Linear for InPlace<P> {
    type Writes = Yes;
    const READS: Reads = P::READS;
    const ON_COMPLEX: OnComplexArrays = on_complex::<P>();

    fn flow<T: Track>(call: &Call<'_, T>) {
        let target = Term { floats: &[], ..call.operands[0] };
        let scale = || {
            if const { !P::KEEPS } {
                step::<P, T, 0>(call, &target, true)
            }
        };
        T::then(scale, || {
            step::<P, T, 1>(call, &target, false);
            if const { P::ARITY > 2 } {
                step::<P, T, 2>(call, &target, false);
            }
        });
    }
}

/// Declares an operation with a partial for each operand, and the flags of [`Pointwise`] that it sets.
macro_rules! pointwise {
    ($reduces:literal $($(#[$doc:meta])* $name:ident $reads:ident $($flag:ident)* |$operands:pat_param, $y:pat_param, $count:pat_param| [$($partial:expr),*];)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Pointwise for $name {
            const READS: Reads = Reads::$reads;
            const ARITY: usize = [$(stringify!($partial)),*].len();
            const REDUCES: bool = $reduces;
            $(const $flag: bool = true;)*

            #[inline(always)]
            fn partial<N: Number>(by: usize, $operands: [N; 3], $y: N, $count: f64) -> N {
                [$($partial),*][by]
            }
        }
    )*};
}
pub(super) use pointwise;

pointwise! { false
    Plus Nothing KEEPS ADDS |_, _, _| [N::of(1.0), N::of(1.0)];
    Minus Nothing KEEPS |_, _, _| [N::of(1.0), N::of(-1.0)];
    Negated Nothing |_, _, _| [N::of(-1.0)];
    Times Others IS_HOLOMORPHIC |[a, b, _], _, _| [b, a];
    Over Operands IS_HOLOMORPHIC DIVIDES |[a, b, _], _, _| [N::of(1.0) / b, -(a / b) / b];
    Replaced Nothing |_, _, _| [N::of(0.0), N::of(1.0)];
    Square Operands IS_HOLOMORPHIC |[x, ..], _, _| [x + x];
    /// `a + s * b`.
    PlusScaled LastPair IS_HOLOMORPHIC KEEPS |[_, s, b], _, _| [N::of(1.0), b, s];
    Lerp Operands IS_HOLOMORPHIC |[a, b, t], _, _| [N::of(1.0) - t, t, b - a];
}

pointwise! { true
    Sum Nothing |_, _, _| [N::of(1.0)];
    Mean Nothing |_, _, count| [N::of(1.0 / count)];
    Dot Others IS_HOLOMORPHIC |[a, b, _], _, _| [b, a];
    SumOfSquares Operands IS_OF_PARTS |[x, ..], _, _| [x + x];
}
