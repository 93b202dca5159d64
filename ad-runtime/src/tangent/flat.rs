//! Values and tangents as runs of `f64`, which is how optimisers take them.

use super::Differentiable;

/// Copies the differentiated floats of a value, a tangent or a slice to and from `[f64]`.
///
/// They come in the order of declaration, so a value and its tangent line up. Integers and skipped
/// fields take no room, and no shape is ever changed.
pub trait Flatten: Floats {
    /// The number of floats.
    #[inline]
    fn flat_len(&self) -> usize {
        let mut len = 0;
        self.__read_floats(&mut |_| len += 1);
        len
    }

    /// The floats, in a new vector.
    fn to_flat(&self) -> Vec<f64> {
        let mut flat = Vec::with_capacity(self.flat_len());
        self.__read_floats(&mut |float| flat.push(float));
        flat
    }

    /// Overwrites `flat` with the floats.
    ///
    /// # Panics
    ///
    /// If `flat` has another length.
    #[track_caller]
    #[inline]
    fn copy_to_flat(&self, flat: &mut [f64]) {
        check_len(self.flat_len(), flat.len());
        let mut at = 0;
        self.__read_floats(&mut |float| {
            flat[at] = float;
            at += 1;
        });
    }

    /// Overwrites the floats with `flat`, rounding those that are `f32`.
    ///
    /// # Panics
    ///
    /// If `flat` has another length, or a float is behind a `&`, an `Rc` or an `Arc`.
    #[track_caller]
    fn copy_from_flat(&mut self, flat: &[f64]) {
        check_len(self.flat_len(), flat.len());
        let mut flat = flat.iter().copied();
        self.__write_floats(&mut |old| flat.next().unwrap_or(old));
    }
}
impl<T: Floats + ?Sized> Flatten for T {}

#[track_caller]
#[inline]
fn check_len(floats: usize, given: usize) {
    assert!(floats == given, "the value has {floats} floats, but the flat slice has length {given}");
}

/// Extends the traversals of [`Differentiable`] to slices.
#[doc(hidden)]
pub trait Floats {
    fn __read_floats(&self, read: &mut impl FnMut(f64));
    fn __write_floats(&mut self, map: &mut impl FnMut(f64) -> f64);
}
impl<T: Differentiable> Floats for T {
    #[inline]
    fn __read_floats(&self, read: &mut impl FnMut(f64)) {
        self.__each_float(&mut |leaf| read(leaf.value));
    }
    fn __write_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.__map_floats(map);
    }
}
impl<T: Differentiable> Floats for [T] {
    #[inline]
    fn __read_floats(&self, read: &mut impl FnMut(f64)) {
        self.iter().for_each(|item| item.__read_floats(read));
    }
    fn __write_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|item| item.__map_floats(map));
    }
}
