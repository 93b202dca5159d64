//! ndarray's arrays and views, of any layout. A shadow has the elements' slopes in row-major order.

mod elements;
pub(super) mod row_major;
mod tangent;

pub use elements::*;
pub use tangent::Storage;

use super::call::Has;
use super::element::Element;
use super::floats::Floats;
use super::operand::{Open, Operand, Receiver, family, settings};
use super::operators::{operators, pairs, prelude::*};
use super::region::{Region, Shape};
use super::rules::*;
use ndarray::{
    ArrayBase, ArrayRef, Axis, Data, Dim, Dimension, Order, RawData, Slice, SliceInfo, StrideShape,
};

/// What generated code names of these crates, which the user may know by another name.
pub mod functions {
    pub use ndarray::linalg::{general_mat_mul, general_mat_vec_mul, kron};
    pub use ndarray::{
        ArrayRef, ArrayRef0, ArrayRef1, ArrayRef2, ArrayRef3, ArrayRef4, ArrayRef5, ArrayRef6, ArrayRefD,
    };
    pub use ndarray::{Axis, Zip, arr0, arr1, arr2, arr3, aview1, aview2, concatenate, stack};

    /// The user's function, which has to be ndarray's.
    #[inline(always)]
    pub fn same<F>(users: F, _ndarrays: F) -> F {
        users
    }
}

fn memory<T, D: Dimension>(array: &ArrayRef<T, D>) -> Region {
    Region::of_memory(array.as_ptr(), array.shape(), array.strides())
}

macro_rules! operands {
    ($([$($generics:tt)*] $array:ty;)*) => {$(
        impl<T: Element, D: Dimension, $($generics)*> Operand for $array {
            type Form = Open<family::Array, T>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                Some(Shape::new(self.shape()))
            }

            #[inline]
            fn floats(&self) -> Floats<'_> {
                self.as_slice().map_or_else(|| T::floats_of(self.len(), self.iter()), T::floats_in)
            }

            #[inline]
            fn region(&self) -> Region {
                memory(self)
            }
        }

        impl<T, D, $($generics)*> Receiver for $array {
            type Element = T;
            type Kind = family::Array;
        }
    )*};
}

operands!([] ArrayRef<T, D>; [S: Data<Elem = T>] ArrayBase<S, D, T>;);

settings! {
    [] Axis => Axis: |axis| [axis.0];
    [] Slice => Unread: |_| [];
    [T, A: Dimension, B: Dimension] SliceInfo<T, A, B> => Unread: |_| [];
    [D] StrideShape<D> => Unread: |_| [];
    [D] ndarray::Shape<D> => Unread: |_| [];
    [] Order => Order: |order| [order.is_column_major().into()];
    [Lengths] (Lengths, Order) => Order: |(_, order)| [order.is_column_major().into()];
    [] ndarray::IxDyn => Integers: |lengths| *lengths.slice();
    [const RANK: usize] Dim<[usize; RANK]> where Self: Dimension => Integers: |lengths| *lengths.slice();
}

// The rule of each name, from the table in `pullback-rules`.
include!(concat!(env!("OUT_DIR"), "/arrays.rs"));

macro_rules! elementwise {
    ($($left:ident $right:ident)*) => {
        pairs!($($left $right: Add => Each<Plus>, Sub => Each<Minus>, Mul => Each<Times>, Div => Each<Over>;)*);
    };
}

elementwise!(Array Array Array Scalar Scalar Array);

pairs! {
    Array Unread: Neg => Each<Negated>;
    Array Array: AddAssign => InPlace<Plus>, SubAssign => InPlace<Minus>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
    Array Scalar: AddAssign => InPlace<Plus>, SubAssign => InPlace<Minus>, MulAssign => InPlace<Times>, DivAssign => InPlace<Over>;
}

operators! { binary
    [S: RawData<Elem = T>, D, T, B] ArrayBase<S, D, T>, B;
    ['a, S: RawData<Elem = T>, D, T, B] &'a ArrayBase<S, D, T>, B;
    ['a, D, T, B] &'a ArrayRef<T, D>, B;
    [S: RawData<Elem = T>, D, T: Real] T, ArrayBase<S, D, T>;
    ['a, S: RawData<Elem = T>, D, T: Real] T, &'a ArrayBase<S, D, T>;
    ['a, D, T: Real] T, &'a ArrayRef<T, D>;
}

operators! { negation
    [S: RawData<Elem = T>, D, T] ArrayBase<S, D, T>;
    ['a, S: RawData<Elem = T>, D, T] &'a ArrayBase<S, D, T>;
    ['a, D, T] &'a ArrayRef<T, D>;
}

operators! { assignment
    [S: RawData<Elem = T>, D, T] ArrayBase<S, D, T>;
    [D, T] ArrayRef<T, D>;
}
