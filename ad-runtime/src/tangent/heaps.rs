//! `BinaryHeap`, whose tangent is a `Vec` in the order of its `iter`, and `Reverse`, which goes with it.

use super::{Audit, Differentiable, Leaf, Mismatch, Part, Shadow, mismatch_of_items, name};
use crate::tape::Log;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A `Vec` that is in a heap's order becomes a heap without a move.
impl<T: Differentiable + Ord> Differentiable for BinaryHeap<T> {
    type Tangent = Vec<T::Tangent>;
    fn zero_tangent(&self) -> Self::Tangent {
        self.iter().map(T::zero_tangent).collect()
    }
    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
        mismatch_of_items(self.iter(), tangent)
    }
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.iter().for_each(|item| item.__each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        let mut items = std::mem::take(self).into_vec();
        items.__map_floats(map);
        *self = items.into();
    }
    fn check_for_autodiff<Asked: Audit>() {
        T::check_for_autodiff::<Asked>();
    }
    fn __save(&self, log: &mut Log) {
        log.save_items(self.iter());
    }
    fn __restore(log: &mut Log) -> Self {
        log.restore_items().into()
    }
    fn __duplicate<Asked: Audit>(&self) -> Self {
        self.iter().map(T::__duplicate::<Asked>).collect()
    }
}

impl<T: Differentiable> Differentiable for Reverse<T> {
    type Tangent = (T::Tangent,);
    fn zero_tangent(&self) -> Self::Tangent {
        (self.0.zero_tangent(),)
    }
    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
        Mismatch::of_field(&self.0, &tangent.0, "0")
    }
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.0.__each_float(visitor);
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.0.__map_floats(map);
    }
    fn check_for_autodiff<Asked: Audit>() {
        T::check_for_autodiff::<Asked>();
    }
    fn __save(&self, log: &mut Log) {
        self.0.__save(log);
    }
    fn __restore(log: &mut Log) -> Self {
        Self(T::__restore(log))
    }
    fn __duplicate<Asked: Audit>(&self) -> Self {
        Self(self.0.__duplicate::<Asked>())
    }
}

impl<S: Shadow> Part<{ name("Reverse") }, 0, S::Core> for (S,) {
    #[inline(always)]
    fn part(&self) -> Option<&S::Core> {
        Some(self.0.unboxed())
    }
    #[inline(always)]
    fn part_mut(&mut self) -> &mut S::Core {
        self.0.unboxed_mut()
    }
}
