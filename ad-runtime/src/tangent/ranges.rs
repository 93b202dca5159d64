//! A range of floats, whose tangent is the pair of those of its ends.

use super::{Differentiable, Leaf, Mismatch, Part, Shadow, duplicated_as_clone, name};
use crate::tape::Log;
use std::ops::Range;

macro_rules! ranges {
    ($($float:ty),*) => {$(
        impl Differentiable for Range<$float> {
            type Tangent = ($float, $float);

            fn zero_tangent(&self) -> Self::Tangent {
                (0.0, 0.0)
            }
            fn __mismatch(&self, _: &Self::Tangent) -> Option<Mismatch> {
                None
            }
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                (self.start, self.end).__each_float(visitor);
            }
            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                self.start.__map_floats(map);
                self.end.__map_floats(map);
            }
            fn __save(&self, log: &mut Log) {
                (self.start, self.end).__save(log);
            }
            fn __restore(log: &mut Log) -> Self {
                <$float>::__restore(log)..<$float>::__restore(log)
            }
            duplicated_as_clone!();
        }
    )*};
}
ranges!(f32, f64);

macro_rules! ends {
    ($($name:literal: $position:tt),*) => {$(
        impl<const VARIANT: u64, S: Shadow> Part<VARIANT, { name($name) }, S::Core> for (S, S) {
            #[inline(always)]
            fn part(&self) -> Option<&S::Core> {
                Some(self.$position.unboxed())
            }
            #[inline(always)]
            fn part_mut(&mut self) -> &mut S::Core {
                self.$position.unboxed_mut()
            }
        }
    )*};
}
ends!("start": 0, "end": 1);
