//! Values as rules see them: a shape and floats. A setting, such as an axis, is a constant with floats too.

use super::element::Element;
use super::floats::Floats;
use super::region::{Region, Shape};
use super::staged;
use crate::buffers::Deque;
use crate::tangent::{Directions, Real, Shadow, Target};
use std::marker::PhantomData;

macro_rules! families {
    (@class $class:ident $($family:ident)?) => { $class };
    ($($(#[$doc:meta])* $family:ident $(like $class:ident)?,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(dead_code, reason = "most belong to a feature")]
        pub enum Family { $($(#[$doc])* $family,)* }

        /// Each family as a type, on which rules are looked up.
        #[allow(dead_code)]
        pub mod family {
            $(pub enum $family {}

            impl super::Kind for $family {
                const FAMILY: super::Family = super::Family::$family;
                type Class = families!(@class $($class)? $family);
            })*
        }
    };
}

families! {
    Scalar,
    /// A slice, an array or a `Vec` of floats.
    List,
    Tuple,
    Array,
    /// Vectors too.
    Matrix,
    Point like Matrix,
    /// A unit vector.
    Direction like Matrix,
    Rotation,
    Quaternion,
    /// A unit quaternion.
    Versor,
    UnitComplex,
    Translation,
    Isometry,
    IsometryMatrix like Isometry,
    Similarity,
    SimilarityMatrix like Similarity,
    Transform,
    AffineTransform like Transform,
    Perspective,
    Orthographic,
    Scale,
    /// A dual quaternion.
    Dual,
    UnitDual,
    Lu,
    Cholesky,
    Qr,
    /// Factors with pivoted columns, or Schur's, which stand for their product.
    Pivoted,
    Eigen,
    Svd,
    Complex,
    /// This and the next three are glam's.
    Vec,
    Mat,
    Quat,
    Affine,
    Axis,
    /// Its float is 1 if a reshaping goes by columns.
    Order,
    Integers,
    Unread,
}

impl Family {
    #[inline(always)]
    pub const fn is_setting(self) -> bool {
        matches!(self, Self::Axis | Self::Order | Self::Integers | Self::Unread)
    }
}

pub trait Kind: 'static {
    const FAMILY: Family;
    /// The family whose rules it has.
    type Class: Kind;
}

/// What the type of an operand says about it.
#[derive(Clone, Copy)]
pub struct Sign {
    pub family: Family,
    pub shape: Option<Shape>,
    pub is_single: bool,
    pub is_optional: bool,
    /// Each element is two floats.
    pub is_complex: bool,
    /// Its shadow is a tuple, and not flat: see `staged`.
    pub is_joined: bool,
}

impl Sign {
    #[inline(always)]
    pub const fn floats_per_element(&self) -> usize {
        1 + self.is_complex as usize
    }
}

/// How many floats each part of a joined operand has.
pub type Parts = [u32; 4];

/// A [`Sign`] as a type. Unlike the operand's own it has no lifetime, so it can last until the reverse sweep.
pub trait Form: 'static {
    type Kind: Kind;
    const SIGN: Sign;

    /// The shadow, for the operands of operators.
    type Shadow<D: Directions>: Shadow;

    /// Copies a shadow to `flat`, and gives a bit for each of its parts that is there.
    fn copy_out<D: Directions, F: Real>(shadow: &(impl Target + ?Sized), _: &Parts, flat: &mut [F]) -> u8 {
        let copy =
            if Self::SIGN.is_single { staged::copy_out::<f32, F, _> } else { staged::copy_out::<f64, F, _> };
        copy(shadow, flat).into()
    }

    /// Adds `flat` to a shadow.
    fn add_in<D: Directions, F: Real>(shadow: &mut (impl Target + ?Sized), _: &Parts, flat: &[F]) {
        let add =
            if Self::SIGN.is_single { staged::add_in::<f32, F, _> } else { staged::add_in::<f64, F, _> };
        add(shadow, flat.len() / D::WIDTH, flat);
    }
}

/// One number.
pub struct Single<K, T>(PhantomData<(K, T)>);
/// Its shape is known only at run time.
pub struct Open<K, T>(PhantomData<(K, T)>);
/// In an `Option` or a `Result`.
pub struct Maybe<F>(PhantomData<F>);

pub const fn sign<K: Kind, T: Element>(shape: Option<Shape>) -> Sign {
    let is_single = size_of::<T::Real>() == size_of::<f32>();
    Sign {
        family: K::FAMILY,
        shape,
        is_single,
        is_optional: false,
        is_complex: T::IS_COMPLEX,
        is_joined: false,
    }
}

impl<K: Kind, T: Real> Form for Single<K, T> {
    type Kind = K;
    const SIGN: Sign = sign::<K, T>(Some(Shape::SCALAR));
    type Shadow<D: Directions> = D::Of<T>;
}

impl<K: Kind, T: Element> Form for Open<K, T> {
    type Kind = K::Class;
    const SIGN: Sign = sign::<K, T>(None);
    type Shadow<D: Directions> = Deque<T::Slopes<D>>;
}

impl<F: Form> Form for Maybe<F> {
    type Kind = family::Unread;
    const SIGN: Sign = Sign { is_optional: true, ..F::SIGN };
    type Shadow<D: Directions> = Option<F::Shadow<D>>;

    fn copy_out<D: Directions, G: Real>(
        shadow: &(impl Target + ?Sized),
        parts: &Parts,
        flat: &mut [G],
    ) -> u8 {
        F::copy_out::<D, G>(shadow, parts, flat)
    }

    fn add_in<D: Directions, G: Real>(shadow: &mut (impl Target + ?Sized), parts: &Parts, flat: &[G]) {
        F::add_in::<D, G>(shadow, parts, flat);
    }
}

#[diagnostic::on_unimplemented(
    message = "this operation has no derivative where it takes or gives `{Self}`",
    note = "the types of nalgebra, glam and num-complex need the features of those names, and elements of `f32` or `f64`"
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

    #[inline(always)]
    fn part_lengths(&self) -> Parts {
        Parts::default()
    }
}

/// Arithmetic in place of an operation needs the feature that its rule would.
pub fn expect_operand<T: Operand>(_: crate::protocol::Key<T>) {}

/// A type whose methods or constructors have rules.
pub trait Receiver {
    type Kind: Kind;
    /// It has to be an `Element` for a rule to apply, which the user's generic code cannot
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

            #[inline(always)]
            fn part_lengths(&self) -> Parts {
                let $this = self;
                $inner.map_or(Parts::default(), T::part_lengths)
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

/// What a list may hold: a number, or arrays of numbers. The names are odd, since generic floats have them.
pub trait Packed {
    type ListKind: Kind;
    type ListElement: Element;
    /// How many floats it has.
    const PACKED_LEN: usize;

    fn packed_float(&self, at: usize) -> f64;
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
            type ListKind = family::$list;
            type ListElement = $float;
            const PACKED_LEN: usize = 1;

            #[inline(always)]
            fn packed_float(&self, _: usize) -> f64 {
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
    type ListKind = T::ListKind;
    type ListElement = T::ListElement;
    const PACKED_LEN: usize = T::PACKED_LEN;

    #[inline(always)]
    fn packed_float(&self, at: usize) -> f64 {
        T::packed_float(self, at)
    }
}

impl<T: Packed, const N: usize> Packed for [T; N] {
    type ListKind = T::ListKind;
    type ListElement = T::ListElement;
    const PACKED_LEN: usize = N * T::PACKED_LEN;

    #[inline(always)]
    fn packed_float(&self, at: usize) -> f64 {
        self[at / T::PACKED_LEN].packed_float(at % T::PACKED_LEN)
    }
}

#[inline(always)]
fn elements_in<T: Packed>(items: usize) -> usize {
    items * T::PACKED_LEN / (1 + usize::from(T::ListElement::IS_COMPLEX))
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        impl<T: Packed, $($generics)*> Operand for $list {
            type Form = Open<T::ListKind, T::ListElement>;
            type Core = Self;

            #[inline]
            fn outline(&self) -> Option<Shape> {
                Some(Shape::new(&[elements_in::<T>(self.len())]))
            }

            #[inline]
            fn floats(&self) -> Floats<'_> {
                let len = self.len() * T::PACKED_LEN;
                Floats::collect(len, (0..len).map(|at| self[at / T::PACKED_LEN].packed_float(at % T::PACKED_LEN)))
            }

            #[inline]
            fn region(&self) -> Region {
                Region::of_memory(self.as_ptr().cast::<T::ListElement>(), &[elements_in::<T>(self.len())], &[1])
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
    [] bool => Unread: |_| [];
    [T] Setting<T> => Unread: |_| [];
    [] (usize,) => Integers: |it| [it.0];
    [] (usize, usize) => Integers: |it| [it.0, it.1];
    [] (usize, usize, usize) => Integers: |it| [it.0, it.1, it.2];
    [] (usize, usize, usize, usize) => Integers: |it| [it.0, it.1, it.2, it.3];
    [] (usize, usize, usize, usize, usize) => Integers: |it| [it.0, it.1, it.2, it.3, it.4];
    [] std::slice::Iter<'_, usize> => Integers: |it| *it.as_slice();
    [] std::ops::RangeFull => Unread: |_| [];
    [T] std::ops::Range<T> => Unread: |_| [];
    [T] std::ops::RangeFrom<T> => Unread: |_| [];
    [T] std::ops::RangeTo<T> => Unread: |_| [];
    [T] std::ops::RangeInclusive<T> => Unread: |_| [];
}
