//! Which types have derivatives, and the types that hold those derivatives.

mod access;
mod audit;
mod callables;
mod containers;
mod directions;
mod erased;
mod flat;
mod heaps;
mod lanes;
mod lazy;
mod leaves;
mod maps;
mod math;
pub mod moving;
mod numbers;
mod objects;
mod offers;
mod packs;
mod pointers;
mod ranges;
mod shadow;
mod shape;
mod tangential;
mod tuples;
mod vanishing;
mod views;

pub use access::*;
pub use audit::{
    Audit, Cloning, Duplicating, Lingering, derive_clone_since_a_derivative_copies_what_is_moved,
};
pub(crate) use callables::NO_CAPTURES;
pub use directions::*;
pub use erased::{AnyShadow, ConstantObject, Erased};
pub use flat::{Flatten, Floats};
pub use lanes::{shadow_cells, shadow_run, shadow_runs_mut};
pub use lazy::{add_other_variant, move_other_variant};
pub use leaves::{
    AtFloats, BareFloat, NumFloat, PutThisCallInAStatementOfItsOwn, Real, StandardMember, Untracked, Zero,
    lit,
};
pub use maps::{ClonedMap, Entries, MapShadow, named, named_mut};
pub use math::Math;
pub use numbers::{Number, Scalar, scalar};
pub use objects::*;
pub use offers::*;
pub use pointers::Pointee;
pub use shadow::*;
pub use shape::*;
pub use tangential::*;
pub use vanishing::*;
pub use views::lengthened;

use crate::tape::Log;

/// A type whose floats can be differentiated.
///
/// Derive it for your own structs and enums. It is not meant to be implemented by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` takes part in a derivative, but is not `Differentiable`",
    label = "this has to carry derivatives",
    note = "put `#[derive(Differentiable)]` on a type of your own",
    note = "to keep it constant, leave a parameter out of `#[autodiff(wrt(..))]`, or mark a field \
            `#[autodiff(skip)]` if no differentiated value is stored in it"
)]
pub trait Differentiable {
    /// The type of its tangents and gradients.
    type Tangent: Tangential
    where
        Self: Sized;

    /// A tangent of the same shape, all zero.
    fn zero_tangent(&self) -> Self::Tangent
    where
        Self: Sized;

    /// The first place where `tangent` has another shape than `self`.
    #[doc(hidden)]
    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch>
    where
        Self: Sized;

    /// Gives a seed the patterns of the sparse tensors in `self`, where only those differ.
    #[doc(hidden)]
    #[inline(always)]
    fn __conform(&self, _seed: &mut Self::Tangent)
    where
        Self: Sized,
    {
    }

    /// Shows each differentiated float, in declaration order.
    #[doc(hidden)]
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf))
    where
        Self: Sized;

    /// Replaces each differentiated float, in the same order.
    #[doc(hidden)]
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64)
    where
        Self: Sized;

    /// Never runs. It instantiates the same function for each type that `Self` owns.
    #[doc(hidden)]
    fn check_for_autodiff<A: Audit>()
    where
        Self: Sized,
    {
    }

    /// An equal value, for a derivative that copies where the function moves a type that is not `Clone`.
    #[doc(hidden)]
    fn __duplicate<A: Audit>(&self) -> Self
    where
        Self: Sized,
    {
        const { derive_clone_since_a_derivative_copies_what_is_moved::<A>(true) };
        unreachable!("this is not instantiated")
    }

    /// Writes all of itself down for a checkpoint, or tells the log that it cannot.
    #[doc(hidden)]
    fn __save(&self, log: &mut Log)
    where
        Self: Sized,
    {
        log.fail();
    }

    #[doc(hidden)]
    fn __restore(_: &mut Log) -> Self
    where
        Self: Sized,
    {
        unreachable!("a log that failed is not read")
    }

    /// The body for floats that `Function` has, if this is a float.
    #[doc(hidden)]
    #[inline(always)]
    fn __at_floats<Function: AtFloats<Self, WHICH, Call>, const WHICH: usize, Call>(
        _: Call,
    ) -> Option<Function::Body>
    where
        Self: Sized,
    {
        None
    }

    /// Where the captures are, if this points to a closure. See Note [Stored closures].
    #[doc(hidden)]
    #[inline(always)]
    fn __closure_address(&self) -> usize
    where
        Self: Sized,
    {
        usize::MAX
    }

    /// The way to write down a `HashMap` of these, if they are `Clone`.
    #[doc(hidden)]
    fn __cloned_map<K: crate::tape::MapKey, S: Clone + 'static>() -> Option<ClonedMap<K, Self, S>>
    where
        Self: Sized,
    {
        None
    }

    /// Gives the storage of its `Vec`s to the pool, just before it is dropped.
    #[doc(hidden)]
    #[inline(always)]
    fn __recycle(&mut self)
    where
        Self: Sized,
    {
    }
}

/// Copies a type that is always `Clone`.
macro_rules! duplicated_as_clone {
    () => {
        #[inline(always)]
        fn __duplicate<Asked: $crate::tangent::Audit>(&self) -> Self {
            Clone::clone(self)
        }
    };
}
pub(crate) use duplicated_as_clone;

/// Lets a checkpoint keep the `HashMap`s of a type that is always `Clone` and `'static`.
macro_rules! cloned_in_maps {
    () => {
        fn __cloned_map<K: $crate::tape::MapKey, S: Clone + 'static>()
        -> Option<$crate::tangent::ClonedMap<K, Self, S>> {
            Some((|map, log| log.save_clone(map), $crate::tape::Log::restore_clone))
        }
    };
}
pub(crate) use cloned_in_maps;

/// One float of a value, with the precision that it is held in.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub value: f64,
    pub epsilon: f64,
}

/// Extends [`Differentiable::Tangent`] to slices.
pub trait HasTangent {
    type Tangent;
}
impl<T: Differentiable> HasTangent for T {
    type Tangent = T::Tangent;
}
impl<T: Differentiable> HasTangent for [T] {
    type Tangent = Vec<T::Tangent>;
}

/// The type of the tangents and gradients of `T`.
pub type Tangent<T> = <T as HasTangent>::Tangent;

/// [`Tangent`] for sized types, which gives better error messages.
pub type Tan<T> = <T as Differentiable>::Tangent;

/// The shadow that generated code keeps for a `T`: its tangent along `D`, less any outer boxes.
pub type ShadowOf<T, D> = <Wide<Tan<T>, D> as Shadow>::Core;
