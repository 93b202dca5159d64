//! Tuples of up to twelve, as values, as tangents and as shadows.

use super::{Audit, Differentiable, Directions, Flag, Leaf, Mismatch, Shadow, Tangential, Yes};
use crate::tape::Log;

macro_rules! all_inert {
    ($flag:ident:) => { Yes };
    ($flag:ident: $first:ident $($rest:ident)*) => {
        <$first::$flag as Flag>::And<all_inert!($flag: $($rest)*)>
    };
}
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuples!(@impl $($done)* $next);
        tuples!([$($done)* $next] $($rest)*);
    };
    (@impl $(($item:ident $at:tt))*) => {
        impl<$($item: Differentiable),*> Differentiable for ($($item,)*) {
            type Tangent = ($($item::Tangent,)*);
            fn zero_tangent(&self) -> Self::Tangent {
                ($(self.$at.zero_tangent(),)*)
            }
            fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
                None$(.or_else(|| Mismatch::of_field(&self.$at, &tangent.$at, stringify!($at))))*
            }
            fn __conform(&self, seed: &mut Self::Tangent) {
                $(self.$at.__conform(&mut seed.$at);)*
            }
            #[inline]
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                $(self.$at.__each_float(visitor);)*
            }
            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                $(self.$at.__map_floats(map);)*
            }

            fn check_for_autodiff<Asked: Audit>() {
                $($item::check_for_autodiff::<Asked>();)*
            }

            fn __save(&self, log: &mut Log) {
                $(self.$at.__save(log);)*
            }

            fn __restore(log: &mut Log) -> Self {
                ($($item::__restore(log),)*)
            }

            fn __duplicate<Asked: Audit>(&self) -> Self {
                ($(self.$at.__duplicate::<Asked>(),)*)
            }

            #[inline]
            fn __recycle(&mut self) {
                $(self.$at.__recycle();)*
            }
        }

        impl<$($item: Tangential),*> Tangential for ($($item,)*) {
            type Wide<Along: Directions> = ($($item::Wide<Along>,)*);
            type Floatless = all_inert!(Floatless: $($item)*);

            #[inline]
            fn blank() -> Self {
                ($($item::blank(),)*)
            }

            #[inline]
            fn spread<Along: Directions>(&self, to: &mut Self::Wide<Along>, at: usize) {
                $(self.$at.spread::<Along>(&mut to.$at, at);)*
            }

            #[inline]
            fn gather<Along: Directions>(&mut self, from: &Self::Wide<Along>, at: usize) {
                $(self.$at.gather::<Along>(&from.$at, at);)*
            }
        }
        impl<$($item: Shadow),*> Shadow for ($($item,)*) {
            crate::__unboxed!();
            type Inert = all_inert!(Inert: $($item)*);
            type Narrow = ($($item::Narrow,)*);

            #[inline]
            fn is_zero_shadow(&self) -> bool {
                $(self.$at.is_zero_shadow())&&*
            }
            #[inline(always)]
            fn shapeless() -> Self {
                ($($item::shapeless(),)*)
            }
            #[inline(always)]
            fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
                $(self.$at.add_scaled_shadow(&other.$at, scale);)*
            }

            #[inline(always)]
            fn add_shadow(&mut self, other: Self) {
                $(self.$at.add_shadow(other.$at);)*
            }
        }
        tuples!(@parts [$($item)*] $(($item $at))*);
    };
    (@parts $items:tt $($part:tt)*) => { $(tuples!(@part $items $part);)* };
    (@part [$($item:ident)*] ($part:ident $at:tt)) => {
        impl<$($item: Shadow),*> super::Part<0, $at, $part::Core> for ($($item,)*) {
            #[inline(always)]
            fn part(&self) -> Option<&$part::Core> {
                Some(self.$at.unboxed())
            }
            #[inline(always)]
            fn part_mut(&mut self) -> &mut $part::Core {
                self.$at.unboxed_mut()
            }
        }
    };
}
tuples!([] (A 0) (B 1) (C 2) (D 3) (E 4) (F 5) (G 6) (H 7) (I 8) (J 9) (K 10) (L 11));
