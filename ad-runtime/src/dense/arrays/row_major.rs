//! An array's elements as one run, in row-major order.

use ndarray::{ArrayRef, Dimension};
use std::borrow::Cow;

/// An array's elements. They are copied unless they are in row-major order.
#[inline]
pub fn elements<T: Copy, D: Dimension>(array: &ArrayRef<T, D>) -> Cow<'_, [T]> {
    array.as_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed)
}

/// An array's elements, to be written. A copy is put back when this is dropped.
pub struct ElementsMut<'a, T: Copy, D: Dimension> {
    array: &'a mut ArrayRef<T, D>,
    copy: Vec<T>,
}

impl<'a, T: Copy, D: Dimension> ElementsMut<'a, T, D> {
    #[inline]
    pub fn new(array: &'a mut ArrayRef<T, D>) -> Self {
        let copy = if array.is_standard_layout() { Vec::new() } else { array.iter().copied().collect() };
        Self { array, copy }
    }

    #[inline]
    pub fn get(&mut self) -> &mut [T] {
        self.array.as_slice_mut().unwrap_or(&mut self.copy)
    }
}

impl<T: Copy, D: Dimension> Drop for ElementsMut<'_, T, D> {
    fn drop(&mut self) {
        self.copy.iter().zip(self.array.iter_mut()).for_each(|(new, element)| *element = *new);
    }
}
