//! The oracle: hyper-dual numbers, which share neither code nor formulas with the compiler.
//!
//! Their values have the bits of the program's own floats, so that they take its path. Derivatives are in
//! `f64`.

/// An expression of the named `f64`s, computed in the program's floats.
macro_rules! rounded {
    (|$($operand:ident),*| $value:expr) => {
        if $crate::dual::Run::current(|run| run.precision) == $crate::dual::Precision::Single {
            $(let $operand = $operand as f32;)*
            f64::from($value)
        } else {
            $value
        }
    };
}

pub mod arrays;
mod bounded;
mod kinks;
mod run;
mod smooth;

pub use bounded::Bounded;
pub use run::{Precision, Run, Side};

/// The derivatives along two directions, and the mixed second one. One that no seed reaches is `None`, which
/// unlike a computed zero stays zero at an infinite slope.
type Slopes = [Option<Bounded>; 3];

#[derive(Clone, Copy, Debug, Default)]
pub struct Dual {
    pub value: f64,
    slopes: Slopes,
    /// How far the value moves, in ulps of 1, if each operation may be rounded otherwise.
    drift: f64,
    /// The most that a change in anything before it is multiplied by, which is how large an adjoint gets.
    gain: f64,
}

fn add_to(sum: &mut Option<Bounded>, term: Bounded) {
    *sum = Some(sum.map_or(term, |sum| sum + term));
}

impl Dual {
    pub const INFINITY: Self = Self::of(f64::INFINITY);
    pub const NEG_INFINITY: Self = Self::of(f64::NEG_INFINITY);

    pub const fn of(value: f64) -> Self {
        Self { value, slopes: [None; 3], drift: 0.0, gain: 1.0 }
    }

    pub fn input(value: f64, first: f64, second: f64) -> Self {
        let slopes = [first, second, 0.0].map(|seed| (seed != 0.0).then(|| Bounded::of(seed)));
        Self { slopes, ..Self::of(value) }
    }

    pub fn held(self) -> Self {
        Self { slopes: [None; 3], ..self }
    }

    pub fn first(self) -> Bounded {
        self.slopes[0].unwrap_or_default()
    }

    pub fn mixed(self) -> Bounded {
        self.slopes[2].unwrap_or_default()
    }

    pub fn is_finite(self) -> bool {
        self.value.is_finite()
    }

    fn is_constant(self) -> bool {
        self.slopes.iter().all(Option::is_none)
    }

    /// The same value, of whose derivatives nothing is known.
    fn unjudged(self) -> Self {
        Self { slopes: self.slopes.map(|slope| slope.and(Some(Bounded::of(f64::NAN)))), ..self }
    }

    /// Notes that the path depends on which side of `edge` it is.
    pub fn decide(self, edge: f64) {
        Run::current(|run| {
            run.is_fragile |= (self.value - edge).abs() < run.precision.choose(1e-13, 2e-6) * self.drift;
        });
    }

    /// `value` as a function of `operands`, with these first and second partials.
    fn chain<const N: usize>(
        value: f64,
        operands: [Self; N],
        first: [f64; N],
        second: [[f64; N]; N],
    ) -> Self {
        let precision = Run::current(|run| run.precision);
        let mut result = Self { drift: value.abs(), ..Self::of(value) };
        for (at, operand) in operands.iter().enumerate() {
            result.drift += if operand.drift > 0.0 { first[at].abs() * operand.drift } else { 0.0 };
            if operand.is_constant() {
                continue;
            }
            result.gain = result.gain.max(first[at].abs() * operand.gain);
            let partial = Bounded::of(first[at]);
            for (sum, slope) in result.slopes.iter_mut().zip(&operand.slopes) {
                if let Some(slope) = *slope {
                    add_to(sum, partial * slope);
                }
            }
            for (other, &curvature) in operands.iter().zip(&second[at]) {
                let (Some(along), Some(across)) = (operand.slopes[0], other.slopes[1]) else { continue };
                // A second partial that is small beside the first may have come from terms that cancel.
                let size = curvature.abs() + precision.choose(1e-3, 0.1) * partial.size;
                add_to(&mut result.slopes[2], Bounded { size, ..Bounded::of(curvature) } * along * across);
            }
        }
        Run::current(|run| {
            run.operations += 1;
            run.is_fragile |= result.drift > precision.choose(1e4, 300.0) * (1.0 + value.abs());
            run.has_nonfinite_value |= !value.is_finite();
        });
        // Nothing is promised for a derivative that passes through an overflow.
        let is_extreme = |size: f64| size != 0.0 && !precision.safe_sizes().contains(&size);
        let may_overflow = is_extreme(value.abs())
            || result.gain.is_finite() && result.gain > precision.choose(1e200, 1e15)
            || first.into_iter().any(|partial| partial.is_finite() && is_extreme(partial.abs()));
        if may_overflow { result.unjudged() } else { result }
    }

    fn unary(self, value: f64, first: f64, second: f64) -> Self {
        Self::chain(value, [self], [first], [[second]])
    }
}
