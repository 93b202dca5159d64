//! Whether the passes that a matrix is put together from all ran the same function.
//!
//! A random draw can change the derivatives and leave the value, as where that is zero. So one more direction
//! seeds every source, and its product has to be the one that the matrix gives. If it is not, rounding may be
//! the cause, and only running the passes again can tell.

use crate::tangent::Tangential;

/// The pass with the weights is repeated this often in a row, so that even a tossed coin or a cycle shows.
const REPEATS: usize = 20;

/// A number from 1 to 2 that looks random. Evenly spaced ones would cancel in a difference stencil.
#[inline]
pub fn weight(source: usize) -> f64 {
    let mix = |bits: u64, _| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    f64::from_bits(1f64.to_bits() | (0..3).fold(source as u64 + 1, mix) >> 12)
}

/// A tangent with the shape of `zeros`, and the weight of each source.
pub fn weights<T: Tangential>(zeros: &T) -> T {
    let mut tangent = zeros.clone();
    let mut sources = 0..;
    tangent.__map_floats(&mut |_| sources.next().map_or(0.0, weight));
    tangent
}

/// The share of a sum's terms that rounding can account for, with the coarsest float in `zeros`.
pub fn tolerance(zeros: &impl Tangential) -> f64 {
    let mut epsilon = f64::EPSILON;
    zeros.__each_float(&mut |leaf| epsilon = epsilon.max(leaf.epsilon));
    epsilon.powf(0.75)
}

/// One float of the product of a matrix with the weights.
#[derive(Clone, Copy, Default)]
pub struct Product {
    pub sum: f64,
    /// The sum of its terms' magnitudes.
    pub size: f64,
}

impl Product {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a f64>, weights: &[f64]) -> Self {
        let mut product = Self::default();
        entries.into_iter().zip(weights).for_each(|(&entry, &weight)| product.add(entry, weight));
        product
    }

    #[inline]
    pub fn add(&mut self, entry: f64, weight: f64) {
        self.sum += entry * weight;
        self.size += entry.abs();
    }

    #[inline]
    pub fn agrees_with(self, direct: f64, tolerance: f64) -> bool {
        (self.sum - direct).abs() <= tolerance * self.size
    }
}

/// Whether each of this many passes, by its number, gives again what it gave at first. The last has the
/// weights.
pub fn are_repeatable(passes: usize, gives_the_same: impl FnMut(usize) -> bool) -> bool {
    (0..passes - 1).chain([passes - 1; REPEATS]).all(gives_the_same)
}

pub fn are_same<'a>(
    first: impl IntoIterator<Item = &'a f64, IntoIter: ExactSizeIterator>,
    second: &[f64],
) -> bool {
    let first = first.into_iter();
    first.len() == second.len() && first.zip(second).all(|(a, b)| a == b || a.is_nan() && b.is_nan())
}
