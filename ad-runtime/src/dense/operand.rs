//! Values as rules see them: a shape and floats. A setting, such as an axis, is a constant with floats too.

use super::floats::Floats;
use super::region::{Region, Shape};
use crate::buffers::Deque;
use crate::tangent::{Directions, Real, Shadow};
use std::marker::PhantomData;

macro_rules! families {
    ($($(#[$doc:meta])* $family:ident)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(dead_code, reason = "most belong to a feature")]
        pub enum Family { $($(#[$doc])* $family,)* }

        /// Each family as a type, on which rules are looked up.
        #[allow(dead_code)]
        pub mod family {
            $(pub enum $family {}

            impl super::Kind for $family {
                const FAMILY: super::Family = super::Family::$family;
            })*
        }
    };
}

families! {
    Scalar
    /// A slice, an array or a `Vec` of floats.
    List
    Array
    /// Vectors and points too.
    Matrix
    Rotation
    Quaternion
    /// A unit quaternion.
    Versor
    Lu
    Cholesky
    Complex
    Axis
    /// Its float is 1 if a reshaping goes by columns.
    Order
    Integers
    Unread
}

impl Family {
    #[inline(always)]
    pub const fn is_setting(self) -> bool {
        matches!(self, Self::Axis | Self::Order | Self::Integers | Self::Unread)
    }
}

pub trait Kind: 'static {
    const FAMILY: Family;
}

/// What the type of an operand says about it.
#[derive(Clone, Copy)]
pub struct Sign {
    pub family: Family,
    /// Its floats are then as many as its elements.
    pub shape: Option<Shape>,
    pub is_single: bool,
    pub is_optional: bool,
}

/// A [`Sign`] as a type. Unlike the operand's own it has no lifetime, so it can last until the reverse sweep.
pub trait Form: 'static {
    type Kind: Kind;
    const SIGN: Sign;

    /// The shadow, for the operands of operators.
    type Shadow<D: Directions>: Shadow;
}

/// One number.
pub struct Single<K, T>(PhantomData<(K, T)>);
/// Its shape is known only at run time.
pub struct Open<K, T>(PhantomData<(K, T)>);
/// In an `Option` or a `Result`.
pub struct Maybe<F>(PhantomData<F>);

pub const fn sign<K: Kind, T>(shape: Option<Shape>) -> Sign {
    Sign { family: K::FAMILY, shape, is_single: size_of::<T>() == size_of::<f32>(), is_optional: false }
}

impl<K: Kind, T: Real> Form for Single<K, T> {
    type Kind = K;
    const SIGN: Sign = sign::<K, T>(Some(Shape::SCALAR));
    type Shadow<D: Directions> = D::Of<T>;
}

impl<K: Kind, T: Real> Form for Open<K, T> {
    type Kind = K;
    const SIGN: Sign = sign::<K, T>(None);
    type Shadow<D: Directions> = Deque<D::Of<T>>;
}

impl<F: Form> Form for Maybe<F> {
    type Kind = family::Unread;
    const SIGN: Sign = Sign { is_optional: true, ..F::SIGN };
    type Shadow<D: Directions> = Option<F::Shadow<D>>;
}

#[diagnostic::on_unimplemented(
    message = "this operation has no derivative where it takes or gives `{Self}`",
    note = "arrays, matrices and complex numbers are differentiated with elements of `f32` and `f64`, and the last two with the features `nalgebra` and `num-complex`"
)]
pub trait Operand {
    type Form: Form;

    /// Itself, or what is in an `Option` or a `Result`.
    type Core: ?Sized;

    /// `None` for a failure.
    fn outline(&self) -> Option<Shape>;

    fn floats(&self) -> Floats<'_>;

    /// The addresses of its elements, or the positions that a setting stands for.
    #[inline(always)]
    fn region(&self) -> Region {
        Region::POINT
    }
}

/// A type whose methods or constructors have rules.
pub trait Receiver {
    type Kind: Kind;
    /// It has to be [`Real`](crate::tangent::Real) for a rule to apply, which the user's generic code cannot
    /// show.
    type Element;
}

macro_rules! behind {
    ($([$($generics:tt)*] $outer:ty => $form:ty: |$this:ident| $inner:expr;)*) => {$(
        impl<$($generics)*> Operand for $outer {
            type Form = $form;
            type Core = T::Core;

            #[inline(always)]
            fn outline(&self) -> Option<Shape> {
                let $this = self;
                T::outline($inner?)
            }

            #[inline(always)]
            fn floats(&self) -> Floats<'_> {
                let $this = self;
                $inner.map_or(Floats::NONE, T::floats)
            }

            #[inline(always)]
            fn region(&self) -> Region {
                let $this = self;
                $inner.map_or(Region::POINT, T::region)
            }
        }
    )*};
}

behind! {
    [T: Operand + ?Sized] &T => T::Form: |it| Some(&**it);
    [T: Operand + ?Sized] &mut T => T::Form: |it| Some(&**it);
    [T: Operand + ?Sized] Box<T> => T::Form: |it| Some(&**it);
    [T: Operand + ?Sized] std::rc::Rc<T> => T::Form: |it| Some(&**it);
    [T: Operand + ?Sized] std::sync::Arc<T> => T::Form: |it| Some(&**it);
    [T: Operand] Option<T> => Maybe<T::Form>: |it| it.as_ref();
    [T: Operand, E] Result<T, E> => Maybe<T::Form>: |it| it.as_ref().ok();
}

/// What a list may hold: a number, or arrays of numbers.
pub trait Packed {
    type Kind: Kind;
    type Float: Real;
    const COUNT: usize;

    fn float(&self, at: usize) -> f64;
}

macro_rules! numbers {
    ($($kind:ident $list:ident $float:ty: $($number:ty)*;)*) => {$($(
        impl Operand for $number {
            type Form = Single<family::$kind, $float>;
            type Core = Self;

            #[inline(always)]
            fn outline(&self) -> Option<Shape> {
                Some(Shape::SCALAR)
            }

            #[inline(always)]
            fn floats(&self) -> Floats<'_> {
                Floats::collect(1, [*self as f64].into_iter())
            }
        }

        impl Packed for $number {
            type Kind = family::$list;
            type Float = $float;
            const COUNT: usize = 1;

            #[inline(always)]
            fn float(&self, _: usize) -> f64 {
                *self as f64
            }
        }
    )*)*};
}

numbers! {
    Scalar List f64: f64;
    Scalar List f32: f32;
    Integers Integers f64: usize isize i32 u32;
}

impl<T: Packed> Packed for &T {
    type Kind = T::Kind;
    type Float = T::Float;
    const COUNT: usize = T::COUNT;

    #[inline(always)]
    fn float(&self, at: usize) -> f64 {
        T::float(self, at)
    }
}

impl<T: Packed, const N: usize> Packed for [T; N] {
    type Kind = T::Kind;
    type Float = T::Float;
    const COUNT: usize = N * T::COUNT;

    #[inline(always)]
    fn float(&self, at: usize) -> f64 {
        self[at / T::COUNT].float(at % T::COUNT)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        impl<T: Packed, $($generics)*> Operand for $list {
            type Form = Open<T::Kind, T::Float>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                Some(Shape::new(&[self.len() * T::COUNT]))
            }

            #[inline]
            fn floats(&self) -> Floats<'_> {
                let len = self.len() * T::COUNT;
                Floats::collect(len, (0..len).map(|at| self[at / T::COUNT].float(at % T::COUNT)))
            }

            #[inline]
            fn region(&self) -> Region {
                Region::of_memory(self.as_ptr().cast::<T::Float>(), &[self.len() * T::COUNT], &[1])
            }
        }
    )*};
}

lists!([] [T]; [] Vec<T>; [const N: usize] [T; N];);

/// Arguments that a call needs and its rule does not.
pub struct Setting<T>(pub T);

/// Implements [`Operand`] for settings, given the integers that each stands for.
macro_rules! settings {
    ($([$($generics:tt)*] $setting:ty $(where Self: $bound:path)? => $kind:ident: |$this:pat_param| $integers:expr;)*) => {$(
        impl<$($generics)*> $crate::dense::operand::Operand for $setting $(where Self: $bound)? {
            type Form = $crate::dense::operand::Open<$crate::dense::operand::family::$kind, f64>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<$crate::dense::region::Shape> {
                Some($crate::dense::region::Shape::SCALAR)
            }

            #[inline]
            fn floats(&self) -> $crate::dense::floats::Floats<'_> {
                let $this = self;
                let integers: &[usize] = &$integers;
                $crate::dense::floats::Floats::collect(integers.len(), integers.iter().map(|&integer| integer as f64))
            }
        }
    )*};
}
pub(super) use settings;

settings! {
    [] () => Unread: |_| [];
    [T] Setting<T> => Unread: |_| [];
    [] (usize,) => Integers: |it| [it.0];
    [] (usize, usize) => Integers: |it| [it.0, it.1];
    [] (usize, usize, usize) => Integers: |it| [it.0, it.1, it.2];
    [] (usize, usize, usize, usize) => Integers: |it| [it.0, it.1, it.2, it.3];
    [] (usize, usize, usize, usize, usize) => Integers: |it| [it.0, it.1, it.2, it.3, it.4];
    [] std::ops::RangeFull => Unread: |_| [];
    [T] std::ops::Range<T> => Unread: |_| [];
    [T] std::ops::RangeFrom<T> => Unread: |_| [];
    [T] std::ops::RangeTo<T> => Unread: |_| [];
    [T] std::ops::RangeInclusive<T> => Unread: |_| [];
}
