//! A tensor's tangent is a tensor with the same pattern, and its shadow has a slope for each stored value.

use super::layout::{AllCompressed, Blocks, Compressed, Dense, Layout, Repeated, Singleton};
use super::{Element, Tensor};
use pullback_runtime::buffers::Deque;
use pullback_runtime::protocol::{Locate, Refill, Route, Routed, Sequence, SequenceMut};
use pullback_runtime::tangent::moving::Outline;
use pullback_runtime::tangent::{
    Differentiable, Directions, Items, Leaf, Mismatch, Part, Shadow, ShadowOf, Tan, Tangential, Wide,
    Windows, Zero, gather_items, name, spread_run, zero,
};
use pullback_runtime::tape::Log;
use std::sync::Arc;

impl<T: Differentiable + Clone + 'static, L: Layout, const RANK: usize> Differentiable
    for Tensor<T, L, RANK>
{
    type Tangent = Tensor<Tan<T>, L, RANK>;

    fn zero_tangent(&self) -> Self::Tangent {
        self.with_values(pullback_runtime::tangent::moving::zeros(self.values.len()))
    }

    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
        let is_other = self.pattern != tangent.pattern;
        Mismatch::of_shapes(&self.pattern.shape, &tangent.pattern.shape).or(is_other.then(Mismatch::pattern))
    }

    /// The seed's entries that the tensor lacks are those of constant zeros, and so count for nothing.
    fn __conform(&self, seed: &mut Self::Tangent) {
        if self.pattern.shape == seed.pattern.shape && self.pattern != seed.pattern {
            let stored = |index| Some(seed.values[seed.pattern.locate(index)?].clone());
            *seed = self.mapped(|index| stored(index).unwrap_or_else(Tangential::blank));
        }
    }

    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.values.__each_float(visitor);
    }

    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.values.__map_floats(map);
    }

    fn __save(&self, log: &mut Log) {
        log.save_clone(self);
    }

    fn __restore(log: &mut Log) -> Self {
        log.restore_clone()
    }
}

impl<T: Tangential, L: Layout, const RANK: usize> Tangential for Tensor<T, L, RANK> {
    type Wide<D: Directions> = Entries<Wide<T, D>>;
    type Floatless = T::Floatless;

    fn blank() -> Self {
        Tensor::<bool, L, RANK>::default().with_values(Vec::new())
    }

    fn spread<D: Directions>(&self, to: &mut Self::Wide<D>, at: usize) {
        spread_run::<T, D>(&self.values, &mut to.values, at);
    }

    fn gather<D: Directions>(&mut self, from: &Self::Wide<D>, at: usize) {
        gather_items::<T, D>(&mut self.values, &from.values, at);
    }

    fn surrender<D: Directions>(&mut self, to: &mut Self::Wide<D>) -> Option<Outline> {
        self.values.surrender::<D>(&mut to.values)
    }

    fn reclaim<D: Directions>(&mut self, from: &mut Self::Wide<D>, outline: Outline) {
        self.values.reclaim::<D>(&mut from.values, outline);
    }
}

impl<T: Element, L: Layout, const RANK: usize> Refill for Tensor<T, L, RANK> {
    fn refill(&mut self, new: Self) {
        self.values.clone_from(&new.values);
        self.pattern = Arc::clone(&new.pattern);
    }
}

/// A tensor's shadow. Its items are those of `values()`; an index finds its own by a route.
#[derive(Clone)]
pub struct Entries<S> {
    pub(super) values: Deque<S>,
    /// Takes what is added to the slope of an absent entry, and is never read.
    sink: S,
    constant: Zero,
}

impl<S: Shadow> Shadow for Entries<S> {
    pullback_runtime::__unboxed!();
    type Inert = S::Inert;
    type Narrow = Vec<S::Narrow>;

    fn shapeless() -> Self {
        Self { values: zero(), sink: zero(), constant: Zero }
    }

    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        self.values.add_scaled_shadow(&other.values, scale);
    }

    fn add_shadow(&mut self, other: Self) {
        self.values.add_shadow(other.values);
    }

    fn is_zero_shadow(&self) -> bool {
        self.values.is_zero_shadow()
    }

    fn reset_shadow(&mut self) {
        self.values.reset_shadow();
    }
}

macro_rules! parts {
    ($($field:literal: $held:ident $shadow:ty),*) => {$(
        impl<S, const VARIANT: u64> Part<VARIANT, { name($field) }, $shadow> for Entries<S> {
            fn part(&self) -> Option<&$shadow> {
                Some(&self.$held)
            }

            fn part_mut(&mut self) -> &mut $shadow {
                &mut self.$held
            }
        }
    )*};
}
parts!("values": values Deque<S>, "pattern": constant Zero);

// These make `values()` and `values_mut()` a place in the tensor, so that its derivative copies nothing.
#[doc(hidden)]
impl<T, L, const RANK: usize> Sequence for Tensor<T, L, RANK> {
    type Item = T;

    #[inline]
    fn count(&self) -> usize {
        self.values.len()
    }

    #[inline]
    fn contiguous(&self) -> Option<&[T]> {
        Some(&self.values)
    }

    #[inline]
    fn nth(&self, at: usize) -> &T {
        &self.values[at]
    }
}

#[doc(hidden)]
impl<T, L, const RANK: usize> SequenceMut for Tensor<T, L, RANK> {
    #[inline]
    fn contiguous_mut(&mut self) -> Option<&mut [T]> {
        Some(&mut self.values)
    }

    #[inline]
    fn nth_mut(&mut self, at: usize) -> &mut T {
        &mut self.values[at]
    }
}

impl<S: Shadow> Items for Entries<S> {
    type Item = S::Core;

    #[inline(always)]
    fn item(&self, at: usize) -> Option<&S::Core> {
        self.values.item(at)
    }

    #[inline(always)]
    fn item_mut(&mut self, at: usize) -> &mut S::Core {
        self.values.item_mut(at)
    }
}

impl<S: Shadow> Windows for Entries<S> {
    type Window = [S];

    #[inline(always)]
    fn window(&self, start: usize, len: usize) -> Option<&[S]> {
        self.values.window(start, len)
    }

    #[inline(always)]
    fn window_mut(&mut self, start: usize, len: usize) -> &mut [S] {
        self.values.window_mut(start, len)
    }

    #[inline(always)]
    fn floats_mut(&mut self, start: usize, len: usize) -> Option<&mut [f64]> {
        self.values.floats_mut(start, len)
    }

    #[inline(always)]
    fn floats(&self) -> Option<&[f64]> {
        self.values.floats()
    }
}

/// The position of an entry that is not stored.
const ABSENT: usize = usize::MAX;

// These let differentiated code read by index. It cannot write by index, since an insertion would move
// the entries after it away from their slopes.
impl<T: Element, L: Layout, const RANK: usize> Locate<[usize; RANK]> for Tensor<T, L, RANK> {
    type Location = Route<Self, [usize; RANK], 1>;
    type Element = T;

    #[track_caller]
    fn locate(&self, index: [usize; RANK]) -> Self::Location {
        Route::new([self.position(index).unwrap_or(ABSENT)])
    }
}

impl<T: Element, L: Layout> Locate<usize> for Tensor<T, L, 1> {
    type Location = Route<Self, [usize; 1], 1>;
    type Element = T;

    #[track_caller]
    fn locate(&self, index: usize) -> Self::Location {
        Locate::locate(self, [index])
    }
}

impl<T: Differentiable, L, D: Directions, const RANK: usize> Routed<[usize; RANK], D> for Tensor<T, L, RANK> {
    type Whole = Entries<Wide<Tan<T>, D>>;
    type Part = ShadowOf<T, D>;

    fn follow<'s>(whole: &'s Self::Whole, steps: &[usize]) -> Option<&'s Self::Part> {
        whole.values.item(steps[0])
    }

    fn follow_mut<'s>(whole: &'s mut Self::Whole, steps: &[usize]) -> &'s mut Self::Part {
        match steps[0] {
            ABSENT => whole.sink.unboxed_mut(),
            at => whole.values.item_mut(at),
        }
    }
}

/// `#[autodiff]` asks this of every type parameter, and so of a layout.
macro_rules! constants {
    ($([$($generics:tt)*] $level:ty),*) => {$(
        impl<$($generics)*> Differentiable for $level {
            type Tangent = Zero;

            fn zero_tangent(&self) -> Zero {
                Zero
            }

            fn __mismatch(&self, _: &Zero) -> Option<Mismatch> {
                None
            }

            fn __each_float(&self, _: &mut impl FnMut(Leaf)) {}
            fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {}
        }
    )*};
}
constants! {
    [] AllCompressed,
    [const AT: usize] Dense<AT>,
    [const AT: usize] Compressed<AT>,
    [const AT: usize] Repeated<AT>,
    [const AT: usize] Singleton<AT>,
    [const R: usize, const C: usize] Blocks<R, C>
}
