//! rand_distr's distributions that have a location or a scale. The tangent of each is by those two, in an array.
//!
//! The scale of `Exp` is the inverse of its rate, and that of `Uniform` is its width.

use super::floats::Floats;
use super::operand::{Open, Operand, family};
use super::region::Shape;
use crate::tangent::{Differentiable, Leaf, Mismatch, Real};
use crate::tape::Log;
use rand_distr::{Cauchy, Exp, Frechet, Gumbel, LogNormal, Normal, Pareto, SkewNormal, Uniform, Weibull};

/// The location, the scale and the shape of a [`Shifted::marked`] member.
const MARKS: [f32; 3] = [3.0, 4.0, 8.0];

/// # Safety
///
/// The type has nothing but fields of `Self::Float`, any of which may have any value.
#[allow(unsafe_code)]
#[diagnostic::on_unimplemented(
    message = "a sample of `{Self}` has no derivative",
    note = "of rand_distr's distributions, those with a location or a scale have one; call a `sample` of your own as \
            `Type::sample(..)`"
)]
pub unsafe trait Shifted: Copy {
    type Float: Real;
    /// The type of the member whose draws are shifted and scaled.
    type Standard: Shifted<Float = Self::Float>;
    /// Whether a sample is the exponential of such a draw.
    const IS_EXPONENTIATED: bool;

    /// The fields are private, and this member shows which is which.
    fn marked() -> Self;
    /// A member of `Standard` with the same shape.
    fn with_same_shape(&self) -> Self::Standard;
}

#[allow(unsafe_code)]
#[inline]
fn fields<D: Shifted>(distribution: &mut D) -> &mut [D::Float] {
    // SAFETY: that is what `Shifted` promises.
    unsafe {
        std::slice::from_raw_parts_mut(
            (&raw mut *distribution).cast(),
            size_of::<D>() / size_of::<D::Float>(),
        )
    }
}

/// Gives `change` the location, if there is one, and then the scale, each with its position among the two.
#[inline]
fn each_parameter<D: Shifted>(distribution: &mut D, mut change: impl FnMut(usize, &mut D::Float)) {
    for (at, &mark) in MARKS[..2].iter().enumerate() {
        let field = fields(&mut D::marked()).iter().position(|it| it.real_into() == f64::from(mark));
        assert!(field.is_some() || at == 0, "this version of rand_distr keeps its scales in another way");
        field.into_iter().for_each(|field| change(at, &mut fields(distribution)[field]));
    }
}

/// The location and the scale.
#[inline]
pub fn parameters<D: Shifted>(distribution: &D) -> [D::Float; 2] {
    let mut parameters = [Real::real_from(0.0); 2];
    each_parameter(&mut { *distribution }, |at, parameter| parameters[at] = *parameter);
    parameters
}

#[inline]
pub fn standard_member<D: Shifted>(distribution: &D) -> D::Standard {
    let mut standard = distribution.with_same_shape();
    each_parameter(&mut standard, |at, parameter| *parameter = Real::real_from(at as f64));
    standard
}

#[inline]
pub fn is_exponentiated<D: Shifted>(_: &D) -> bool {
    D::IS_EXPONENTIATED
}

macro_rules! distributions {
    ($($family:ident $count:literal |$marks:pat_param| $arguments:tt => $standard:ident $is_exponentiated:literal |$this:pat_param| $same:expr;)*) => {
        $(distributions!(@one f32 $family $count |$marks| $arguments => $standard $is_exponentiated |$this| $same);)*
        $(distributions!(@one f64 $family $count |$marks| $arguments => $standard $is_exponentiated |$this| $same);)*
    };
    (@one $float:ident $family:ident $count:literal |$marks:pat_param| $arguments:tt => $standard:ident $is_exponentiated:literal
        |$this:pat_param| $same:expr) => {
        const _: () = assert!(size_of::<$family<$float>>() == $count * size_of::<$float>());

        // SAFETY: it is a struct of so many floats, which the assertion confirms by its size.
        #[allow(unsafe_code)]
        unsafe impl Shifted for $family<$float> {
            type Float = $float;
            type Standard = $standard<$float>;
            const IS_EXPONENTIATED: bool = $is_exponentiated;

            #[inline]
            fn marked() -> Self {
                let $marks = MARKS.map($float::from);
                $family::new $arguments.expect("the marks are valid")
            }

            #[inline]
            fn with_same_shape(&self) -> Self::Standard {
                let $this = *self;
                $same
            }
        }

        impl Differentiable for $family<$float> {
            type Tangent = [$float; 2];
            crate::tangent::duplicated_as_clone!();

            #[inline]
            fn zero_tangent(&self) -> [$float; 2] {
                [0.0; 2]
            }

            #[inline]
            fn __mismatch(&self, _: &[$float; 2]) -> Option<Mismatch> {
                None
            }

            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                parameters(self).__each_float(visitor);
            }

            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                let mut new = parameters(self);
                new.__map_floats(map);
                each_parameter(self, |at, parameter| *parameter = new[at]);
            }

            fn __save(&self, log: &mut Log) {
                log.save_clone(self);
            }

            fn __restore(log: &mut Log) -> Self {
                log.restore_clone()
            }
        }

        impl Operand for $family<$float> {
            type Form = Open<family::List, $float>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                Some(Shape::new(&[2]))
            }

            #[inline]
            fn floats(&self) -> Floats<'_> {
                Floats::collect(2, parameters(self).into_iter().map(Real::real_into))
            }
        }
    };
}

distributions! {
    Normal 2 |[location, scale, _]| (location, scale) => Normal false |it| it;
    LogNormal 2 |[location, scale, _]| (location, scale) => Normal true |_| Shifted::marked();
    Cauchy 2 |[location, scale, _]| (location, scale) => Cauchy false |it| it;
    Gumbel 2 |[location, scale, _]| (location, scale) => Gumbel false |it| it;
    Frechet 3 |[location, scale, shape]| (location, scale, shape) => Frechet false |it| it;
    SkewNormal 3 |[location, scale, shape]| (location, scale, shape) => SkewNormal false |it| it;
    Pareto 2 |[_, scale, shape]| (scale, shape) => Pareto false |it| it;
    Weibull 2 |[_, scale, shape]| (scale, shape) => Weibull false |it| it;
    Exp 1 |[_, scale, _]| (1.0 / scale) => Exp false |it| it;
    Uniform 2 |[location, scale, _]| (location, location + scale) => Uniform false |it| it;
}
