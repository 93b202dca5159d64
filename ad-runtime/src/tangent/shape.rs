//! Checks that a tangent which a user hands in has the shape of its value.

use super::{Differentiable, Tan};
use std::borrow::Borrow;

/// Where a tangent's shape departs from its value's.
#[derive(Debug)]
pub struct Mismatch {
    path: String,
    difference: Difference,
}

/// Each has the value's measure, and then the tangent's.
#[derive(Debug)]
enum Difference {
    Lengths(usize, usize),
    Shapes(Box<[Vec<usize>; 2]>),
    Variants,
    Keys,
    Patterns,
}

impl Mismatch {
    pub fn variant() -> Self {
        Self { path: String::new(), difference: Difference::Variants }
    }

    pub(super) fn keys() -> Self {
        Self { path: String::new(), difference: Difference::Keys }
    }

    pub(super) fn of_entry<T: Differentiable>(value: &T, tangent: &Tan<T>) -> Option<Self> {
        value.__mismatch(tangent).map(|mismatch| mismatch.below("[..]"))
    }

    pub fn pattern() -> Self {
        Self { path: String::new(), difference: Difference::Patterns }
    }

    pub fn of_shapes(value: &[usize], tangent: &[usize]) -> Option<Self> {
        let difference =
            (value != tangent).then(|| Difference::Shapes(Box::new([value.into(), tangent.into()])))?;
        Some(Self { path: String::new(), difference })
    }

    pub fn of_field<T: Differentiable>(value: &T, tangent: &Tan<T>, name: &str) -> Option<Self> {
        value.__mismatch(tangent).map(|mismatch| mismatch.below(&format!(".{name}")))
    }

    fn below(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }

    #[cold]
    #[track_caller]
    fn report(self, role: &str, name: &str) -> ! {
        let path = self.path;
        match self.difference {
            Difference::Lengths(wanted, given) => {
                panic!("`{name}{path}` has length {wanted}, but its {role} has length {given}")
            }
            Difference::Shapes(both) => {
                panic!("`{name}{path}` has shape {:?}, but its {role} has shape {:?}", both[0], both[1])
            }
            Difference::Patterns => {
                panic!("`{name}{path}` and its {role} store different entries; start from `zero_tangent()`")
            }
            Difference::Keys => panic!("`{name}{path}` and its {role} have different keys"),
            Difference::Variants => panic!("`{name}{path}` and its {role} are different variants"),
        }
    }
}

pub(super) fn mismatch_of_items<'a, T: Differentiable + 'a>(
    items: impl ExactSizeIterator<Item = &'a T>,
    tangents: &[Tan<T>],
) -> Option<Mismatch> {
    if items.len() != tangents.len() {
        return Some(Mismatch {
            path: String::new(),
            difference: Difference::Lengths(items.len(), tangents.len()),
        });
    }
    (items.zip(tangents).enumerate())
        .find_map(|(at, (item, tangent))| Some(item.__mismatch(tangent)?.below(&format!("[{at}]"))))
}

/// A value or a slice, and what is passed for its tangent.
pub trait Shaped {
    type Tangent: ?Sized;
    fn mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch>;
}
impl<T: Differentiable> Shaped for T {
    type Tangent = Tan<T>;
    fn mismatch(&self, tangent: &Tan<T>) -> Option<Mismatch> {
        self.__mismatch(tangent)
    }
}
impl<T: Differentiable> Shaped for [T] {
    type Tangent = [Tan<T>];
    fn mismatch(&self, tangent: &[Tan<T>]) -> Option<Mismatch> {
        mismatch_of_items(self.iter(), tangent)
    }
}

/// Panics unless `tangent`, which plays `role`, fits the value called `name`.
#[inline]
#[track_caller]
pub fn check_shape<T: Shaped + ?Sized>(value: &T, tangent: &T::Tangent, role: &str, name: &str) {
    if let Some(mismatch) = value.mismatch(tangent) {
        mismatch.report(role, name);
    }
}

/// The same for each tangent of a batch.
#[inline]
#[track_caller]
pub fn check_shapes<T: Shaped + ?Sized>(
    value: &T,
    tangents: &[impl Borrow<T::Tangent>],
    role: &str,
    name: &str,
) {
    for tangent in tangents {
        check_shape(value, tangent.borrow(), role, name);
    }
}

/// Panics if a tensor or an array in an output is no longer laid out as its seed was. A `Vec` may have
/// another length, since its elements keep their positions.
#[inline]
#[track_caller]
pub(crate) fn check_layout<T: Shaped + ?Sized>(value: &T, seed: &T::Tangent) {
    if let Some(Mismatch { difference: Difference::Patterns | Difference::Shapes(_), .. }) =
        value.mismatch(seed)
    {
        panic!(
            "the function changed the pattern or the shape of a `&mut` parameter, so its seed does not fit; \
             return a new tensor instead"
        );
    }
}

/// The seeds, in the patterns of `result`. Panics unless they then fit it.
#[inline]
#[track_caller]
pub fn fitted_seeds<T: Differentiable, const W: usize>(result: &T, mut seeds: [Tan<T>; W]) -> [Tan<T>; W] {
    for seed in &mut seeds {
        result.__conform(seed);
        check_shape(result, seed, "seed", "result");
    }
    seeds
}
