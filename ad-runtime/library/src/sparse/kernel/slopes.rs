//! What a statement's derivatives are handed: its operands' shadows as slices, and a note on its target.

use super::Pattern;
use crate::sparse::Tensor;
use crate::sparse::tangent::Entries;
use ndarray::{ArrayRef, Dimension};
use pullback_runtime::buffers::{Deque, same_slice, same_slice_mut};
use pullback_runtime::tangent::{Shadow, grow};
use std::borrow::Cow;
use std::ops::Add;
use std::sync::Arc;

/// What the derivatives need to know of a statement's target, which they do not see.
#[derive(Clone)]
pub struct Witness<T, const RANK: usize> {
    pub shape: [usize; RANK],
    /// How many elements or entries it has afterwards.
    pub len: usize,
    /// Its elements before, if the statement folds them.
    pub before: Vec<T>,
    pattern: Option<Arc<Pattern<RANK>>>,
}

impl<T: Clone, const RANK: usize> Witness<T, RANK> {
    #[inline]
    pub fn dense(shape: [usize; RANK], before: &[T]) -> Self {
        Self { shape, len: shape.iter().product(), before: before.into(), pattern: None }
    }

    pub fn sparse<L>(target: &Tensor<T, L, RANK>) -> Self {
        let shape = target.pattern.shape;
        let len = target.values.len();
        Self { shape, len, before: Vec::new(), pattern: Some(target.pattern.clone()) }
    }

    #[inline]
    pub fn pattern(&self) -> &Pattern<RANK> {
        self.pattern.as_deref().expect("the target is sparse")
    }
}

/// An operand with a number of values.
pub trait Counted {
    fn count(&self) -> usize;
}

impl<T> Counted for [T] {
    fn count(&self) -> usize {
        self.len()
    }
}

impl<T, D: Dimension> Counted for ArrayRef<T, D> {
    fn count(&self) -> usize {
        self.len()
    }
}

impl<T, L, const RANK: usize> Counted for Tensor<T, L, RANK> {
    fn count(&self) -> usize {
        self.values.len()
    }
}

/// A shadow that is a run of slopes, of which it may lack the last.
pub trait Slopes {
    type Slope: 'static;
    fn slopes(&self) -> &[Self::Slope];
    fn grown(&mut self, len: usize) -> &mut [Self::Slope];
}

impl<S: 'static> Slopes for [S] {
    type Slope = S;

    fn slopes(&self) -> &[S] {
        self
    }

    fn grown(&mut self, _: usize) -> &mut [S] {
        self
    }
}

impl<S: Shadow> Slopes for Deque<S> {
    type Slope = S;

    fn slopes(&self) -> &[S] {
        self
    }

    fn grown(&mut self, len: usize) -> &mut [S] {
        grow(self, len);
        self
    }
}

impl<S: Shadow> Slopes for Entries<S> {
    type Slope = S;

    fn slopes(&self) -> &[S] {
        &self.values
    }

    fn grown(&mut self, len: usize) -> &mut [S] {
        self.values.grown(len)
    }
}

/// Generic code cannot show that the shadow of a float is its slope.
const SAME: &str = "an operand's shadow holds the slopes of its elements";

/// A shadow to be read, with zeros for what it lacks.
#[inline]
pub fn padded<S: Shadow>(shadow: Option<&(impl Slopes + ?Sized)>, len: usize) -> Cow<'_, [S]> {
    let mut slopes = Cow::Borrowed(shadow.map_or(&[][..], |shadow| same_slice(shadow.slopes()).expect(SAME)));
    if slopes.len() < len {
        slopes.to_mut().resize_with(len, S::shapeless);
    }
    slopes
}

/// A shadow to be written, which is empty for a constant.
#[inline]
pub fn grown<S: Shadow>(shadow: Option<&mut (impl Slopes + ?Sized)>, len: usize) -> &mut [S] {
    shadow.map_or(&mut [], |shadow| same_slice_mut(shadow.grown(len)).expect(SAME))
}

/// Adds to a slope, unless there is none at that position.
#[inline(always)]
pub fn add_at<S: Copy + Add<Output = S>>(slopes: &mut [S], at: usize, term: S) {
    if let Some(slope) = slopes.get_mut(at) {
        *slope = *slope + term;
    }
}
