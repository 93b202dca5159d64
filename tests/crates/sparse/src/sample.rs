//! Random operands of any type, and their elements as flat slices.

use fastrand::Rng;
use pullback::ndarray::{Array, Dimension};
use pullback::sparse::{Tensor, layout::Layout};

pub trait Sample: Sized {
    /// One with those of `elements` that `mask` keeps, if it can leave any out.
    fn from_flat(shape: &[usize], elements: &[f64], mask: &[bool]) -> Self;

    /// Its elements in row-major order, each if it is stored.
    fn stored(&self) -> Vec<Option<f64>>;

    fn flat(&self) -> Vec<f64> {
        self.stored().into_iter().map(Option::unwrap_or_default).collect()
    }

    fn mask(&self) -> Vec<bool> {
        self.stored().iter().map(Option::is_some).collect()
    }

    /// Other random values in the same pattern.
    fn alike(&self, shape: &[usize], rng: &mut Rng) -> Self {
        let mask = self.mask();
        Self::from_flat(shape, &Vec::from_iter(mask.iter().map(|_| rng.f64() * 2.0 - 1.0)), &mask)
    }

    fn random(shape: &[usize], rng: &mut Rng) -> Self {
        let (len, density) = (shape.iter().product(), [0.0, 0.15, 0.3, 0.3, 0.6, 1.0][rng.usize(..6)]);
        Self::from_flat(shape, &vec![1.0; len], &Vec::from_iter((0..len).map(|_| rng.f64() < density)))
            .alike(shape, rng)
    }
}

impl Sample for f64 {
    fn from_flat(_: &[usize], elements: &[f64], _: &[bool]) -> Self {
        elements[0]
    }

    fn stored(&self) -> Vec<Option<f64>> {
        vec![Some(*self)]
    }
}

impl Sample for Vec<f64> {
    fn from_flat(_: &[usize], elements: &[f64], _: &[bool]) -> Self {
        elements.into()
    }

    fn stored(&self) -> Vec<Option<f64>> {
        self.iter().copied().map(Some).collect()
    }
}

impl<D: Dimension> Sample for Array<f64, D> {
    fn from_flat(shape: &[usize], elements: &[f64], _: &[bool]) -> Self {
        Array::from_shape_vec(shape, elements.into()).unwrap().into_dimensionality().unwrap()
    }

    fn stored(&self) -> Vec<Option<f64>> {
        self.iter().copied().map(Some).collect()
    }
}

fn index_of<const RANK: usize>(mut flat: usize, shape: [usize; RANK]) -> [usize; RANK] {
    let mut index = shape;
    for coordinate in index.iter_mut().rev() {
        (*coordinate, flat) = (flat % *coordinate, flat / *coordinate);
    }
    index
}

impl<L: Layout, const RANK: usize> Sample for Tensor<f64, L, RANK> {
    fn from_flat(shape: &[usize], elements: &[f64], mask: &[bool]) -> Self {
        let (shape, kept) = (shape.try_into().unwrap(), (0..mask.len()).filter(|&at| mask[at]));
        Self::from_entries(shape, kept.map(|at| (index_of(at, shape), elements[at]))).unwrap()
    }

    fn stored(&self) -> Vec<Option<f64>> {
        let rebuilt = Self::from_entries(self.shape(), self.entries()).unwrap();
        assert_eq!(format!("{self:?}"), format!("{rebuilt:?}"), "the entries are not sorted and distinct");
        (0..self.shape().iter().product()).map(|at| self.get(index_of(at, self.shape()))).collect()
    }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64]) {
    let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-10 * (1.0 + b.abs());
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{found:?} is not {expected:?}"
    );
}

/// The message that `run` panics with.
#[track_caller]
pub fn panic_of<R>(run: impl FnOnce() -> R) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).err().expect("it panics");
    payload
        .downcast_ref::<&str>()
        .map(|text| text.to_string())
        .or(payload.downcast_ref().cloned())
        .expect("it has a message")
}
