//! Appends entries to a pair of `Vec`s from a loop that keeps their state in registers.
//!
//! Two calls of `Vec::push` load both pointers, lengths and capacities and store both lengths, which
//! is most of the work of a sparse sum.
#![allow(unsafe_code)]

use super::builder::make_room;

/// The entries that were pushed join the `Vec`s when this is dropped.
pub struct Tail<'a, T: Copy> {
    coordinates: &'a mut Vec<u32>,
    values: &'a mut Vec<T>,
    /// The buffers of the two. Both have `len` items written, and room for `capacity`.
    buffers: (*mut u32, *mut T),
    len: usize,
    capacity: usize,
}

impl<'a, T: Copy> Tail<'a, T> {
    #[inline(always)]
    pub(super) fn new(coordinates: &'a mut Vec<u32>, values: &'a mut Vec<T>) -> Self {
        Self {
            buffers: (coordinates.as_mut_ptr(), values.as_mut_ptr()),
            len: coordinates.len().min(values.len()),
            capacity: coordinates.capacity().min(values.capacity()),
            coordinates,
            values,
        }
    }

    /// `coordinate` has to be within the shape, and above the last one of this fiber.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&mut self, coordinate: usize, value: T) {
        if self.len == self.capacity {
            std::hint::cold_path();
            self.commit();
            make_room(self.coordinates, 1);
            make_room(self.values, 1);
            self.buffers = (self.coordinates.as_mut_ptr(), self.values.as_mut_ptr());
            self.capacity = self.coordinates.capacity().min(self.values.capacity());
        }
        // SAFETY: `len` is below `capacity`, and so within both buffers.
        unsafe {
            self.buffers.0.add(self.len).write(coordinate as u32);
            self.buffers.1.add(self.len).write(value);
        }
        self.len += 1;
    }

    #[inline(always)]
    fn commit(&mut self) {
        // SAFETY: both buffers have `len` items written.
        unsafe {
            self.coordinates.set_len(self.len);
            self.values.set_len(self.len);
        }
    }
}

impl<T: Copy> Drop for Tail<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.commit();
    }
}
