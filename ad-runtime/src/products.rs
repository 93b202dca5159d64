//! Matrix products over strided runs of floats, by matrixmultiply.

use crate::tangent::Windows;
use ndarray::{ArrayView2, ArrayViewMut2, Ix2, ShapeBuilder, StrideShape};

/// With a shorter side, packing the operands costs more than it gains.
const SHORTEST_SIDE: usize = 16;

#[inline(always)]
pub fn are_worthwhile(sides: [usize; 3]) -> bool {
    sides.iter().all(|&side| side >= SHORTEST_SIDE)
}

#[inline]
pub fn floats<W: Windows + ?Sized>(shadow: Option<&W>) -> &[f64] {
    shadow.and_then(W::floats).unwrap_or_default()
}

/// Where a matrix with at least one element is in a run of floats.
#[derive(Clone, Copy)]
pub struct Layout {
    start: usize,
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Layout {
    #[inline(always)]
    pub fn new(start: usize, shape: [usize; 2], strides: [usize; 2]) -> Self {
        Self { start, shape, strides }
    }

    /// `None` if a stride runs backwards.
    fn end(self) -> Option<usize> {
        (0..2).try_fold(self.start.checked_add(1)?, |end, axis| {
            end.checked_add(self.strides[axis].checked_mul(self.shape[axis] - 1)?)
        })
    }

    fn stride_shape(self) -> StrideShape<Ix2> {
        self.shape.strides(self.strides)
    }

    /// Whether no two of its elements are one float.
    pub fn is_distinct(self) -> bool {
        let [short, long] = if self.strides[0] < self.strides[1] { [0, 1] } else { [1, 0] };
        self.end().is_some()
            && self.strides[short] > 0
            && self.strides[short] * (self.shape[short] - 1) < self.strides[long]
    }

    pub fn is_in(self, floats: &[f64]) -> bool {
        self.end().is_some_and(|end| end <= floats.len())
    }

    /// Otherwise a zero derivative times an element would not be zero.
    pub fn is_finite_in(self, floats: &[f64]) -> bool {
        self.is_in(floats) && self.view(floats).fold(true, |are_finite, x| are_finite & x.is_finite())
    }

    /// The floats of a shadow, which grows to hold the matrix.
    #[inline]
    pub fn floats_of<W: Windows + ?Sized>(self, shadow: &mut W) -> &mut [f64] {
        self.end().and_then(|end| shadow.floats_mut(0, end)).unwrap_or_default()
    }

    fn view(self, floats: &[f64]) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape(self.stride_shape(), &floats[self.start..]).expect("the bounds were checked")
    }

    /// `None` for an inert shadow, which has no floats.
    fn view_mut(self, floats: &mut [f64]) -> Option<ArrayViewMut2<'_, f64>> {
        let floats = (!floats.is_empty()).then(|| &mut floats[self.start..])?;
        Some(ArrayViewMut2::from_shape(self.stride_shape(), floats).expect("the bounds were checked"))
    }

    pub fn multiply(self, target: &mut [f64], factors: [(Self, &[f64]); 2], overwrites: bool) {
        self.combine(target, 1.0, factors, f64::from(!overwrites));
    }

    /// `target = scale * product + kept * target`.
    pub(crate) fn combine(self, target: &mut [f64], scale: f64, factors: [(Self, &[f64]); 2], kept: f64) {
        let [left, right] = factors.map(|(layout, floats)| layout.view(floats));
        if let Some(mut target) = self.view_mut(target) {
            ndarray::linalg::general_mat_mul(scale, &left, &right, kept, &mut target);
        }
    }

    pub fn clear(self, floats: &mut [f64]) {
        self.view_mut(floats).iter_mut().for_each(|matrix| matrix.fill(0.0));
    }
}
