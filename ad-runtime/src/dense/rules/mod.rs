//! The rules, under the names that the compiler's table uses.

#[cfg(feature = "nalgebra")]
mod angles;
#[cfg(feature = "nalgebra")]
mod block;
#[cfg(feature = "nalgebra")]
mod decompose;
mod direction;
#[cfg(feature = "nalgebra")]
mod editing;
#[cfg(feature = "nalgebra")]
mod eigenvalues;
#[cfg(feature = "nalgebra")]
mod factors;
pub mod float;
#[cfg(any(feature = "glam", feature = "nalgebra"))]
mod formula;
#[cfg(feature = "nalgebra")]
mod functions;
#[cfg(feature = "nalgebra")]
mod hermitian;
#[cfg(feature = "num-complex")]
mod holomorphic;
#[cfg(feature = "nalgebra")]
mod inverses;
mod layout;
mod lengths;
#[cfg(feature = "nalgebra")]
mod lu;
#[cfg(feature = "nalgebra")]
mod nearest;
#[cfg(feature = "num-complex")]
pub(super) mod plane;
mod pointwise;
mod products;
#[cfg(feature = "nalgebra")]
mod qr;
#[cfg(feature = "nalgebra")]
pub(super) mod sandwiches;
#[cfg(feature = "nalgebra")]
mod singular;
mod spacing;
#[cfg(feature = "nalgebra")]
mod spectral;
mod statistics;

#[cfg(any(feature = "glam", feature = "nalgebra"))]
pub use formula::{ByFormula, Center, Distance, SquaredDistance};
#[cfg(feature = "num-complex")]
pub use holomorphic::*;
#[cfg(feature = "nalgebra")]
pub use {
    angles::*,
    editing::*,
    eigenvalues::*,
    factors::*,
    functions::*,
    hermitian::*,
    inverses::*,
    lu::*,
    nearest::*,
    qr::*,
    sandwiches::{Probed, Sandwiched},
    singular::*,
    spectral::*,
};
pub use {layout::*, lengths::*, pointwise::*, products::*, spacing::*, statistics::*};

use super::kernels::Factors;
use super::linear::{Call, Linear, OnComplexArrays, Reads, Term};
use super::number::Number;
use super::region::{Line, Region, Shape, Sheet, each_sheet};
use super::track::{Track, Zeros};
use crate::tangent::Yes;

/// Declares rules. Each may name the floats that it `reads`, and `writes` to its first operand or `gives` a
/// result.
macro_rules! linear {
    ($($(#[$doc:meta])* $name:ident $(<$(const $flag:ident: $flag_ty:ty),*>)? $how:ident $(, reads $reads:ident)?
        $(, complex $complex:ident)? $(, on_pairs $on_pairs:expr)? $(, has_kinks $has_kinks:expr)? $(, passes $passes:literal)?
        $(, locates $locate:expr)? $(, scratch $scratch:expr)? => |$call:pat_param, $track:ident| $flow:block)*) => {$(
        $(#[$doc])*
        pub enum $name $(<$(const $flag: $flag_ty),*>)? {}

        impl $(<$(const $flag: $flag_ty),*>)? $crate::dense::Linear for $name $(<$($flag),*>)? {
            type Writes = linear!(@$how);
            $(const READS: $crate::dense::linear::Reads = $crate::dense::linear::Reads::$reads;)?
            $(const ON_COMPLEX: $crate::dense::linear::OnComplexArrays = $crate::dense::linear::OnComplexArrays::$complex;)?
            $(const ON_COMPLEX: $crate::dense::linear::OnComplexArrays = $crate::dense::linear::OnComplexArrays::Own;
            fn flow_on_pairs<T: Track>(call: &Call<'_, T>) {
                $on_pairs(call);
            })?
            $(const HAS_KINKS: bool = $has_kinks;)?
            $(const PASSES: usize = $passes;)?
            $(const LOCATE: Option<$crate::dense::linear::Locate> = Some($locate);)?

            $(#[inline(always)]
            fn scratch(first: $crate::dense::region::Shape, result: $crate::dense::region::Shape) -> usize {
                use $crate::dense::region::Shape;
                let scratch: fn(Shape, Shape) -> usize = $scratch;
                scratch(first, result)
            })?

            fn flow<$track: Track>($call: &Call<'_, $track>) $flow
        }
    )*};
    (@gives) => { $crate::tangent::No };
    (@writes) => { $crate::tangent::Yes };
}
use linear;

/// The rule `R`, whose result replaces the first operand. `R` may not need scratch or its result's floats.
pub struct Assigning<R>(R);

impl<R: Linear> Linear for Assigning<R> {
    type Writes = Yes;
    const READS: Reads = R::READS;
    const HAS_KINKS: bool = R::HAS_KINKS;
    const ON_COMPLEX: OnComplexArrays = R::ON_COMPLEX;

    #[inline(always)]
    fn scratch(first: Shape, _: Shape) -> usize {
        first.len()
    }

    #[inline]
    fn flow<T: Track>(call: &Call<'_, T>) {
        let target = call.operands[0];
        let compute =
            || R::flow(&Call { result: Term { track: call.scratch, floats: &[], ..target }, ..*call });
        T::then(compute, || {
            T::then(|| target.track.clear(target.len()), || target.track.pass(call.scratch, target.len()))
        });
    }
}

/// `to += from`, between regions of one shape.
fn pass<T: Track>(to: (T, Region), from: (T, Region)) {
    let sheet = Sheet { line: Line { start: 0, step: 0 }, down: 0 };
    let ones = Factors { floats: &[T::Number::of(1.0)], sheet, sign: 1.0 };
    each_sheet([&to.1, &from.1], &mut |[a, b], size| to.0.add_rows(a, (from.0, b), ones, size, Zeros::Plain));
}

#[inline]
fn whole<T: Track>(term: &Term<'_, T>) -> (T, Region) {
    (term.track, Region::whole(term.shape))
}
