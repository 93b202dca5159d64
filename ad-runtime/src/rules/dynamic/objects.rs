//! Calls of a trait object's methods. See `Note [Twins]`.
//!
//! Note [Probes of objects]. A trait's probes return types with `Self` in them, so they cannot be called on an
//! object. Those of objects have the same names, stand in a hidden supertrait, and take `Pin<&Self>`. A call site
//! turns a receiver that is an object into such a pin, in code that never runs, and then tells the rule which
//! pointer the receiver is.

use crate::protocol::{Key, Lend, Lent, Moved, Peel, Unlent};
use crate::tangent::{AnyShadow, Shadow, Yes};
use std::pin::Pin;

/// An object of an annotated trait, behind any number of pointers.
pub trait Object {
    type Dyn: ?Sized;
    fn object(&self) -> &Self::Dyn;
}

#[diagnostic::on_unimplemented(message = "the object in this `{Self}` cannot be changed")]
pub trait ObjectMut: Object {
    fn object_mut(&mut self) -> &mut Self::Dyn;
}

macro_rules! pointers {
    ($($pointer:ty),*; $($unique:ty),*) => {
        $(impl<T: Object + ?Sized> Object for $pointer {
            type Dyn = T::Dyn;
            #[inline(always)]
            fn object(&self) -> &T::Dyn {
                T::object(self)
            }
        })*
        $(impl<T: ObjectMut + ?Sized> ObjectMut for $unique {
            #[inline(always)]
            fn object_mut(&mut self) -> &mut T::Dyn {
                T::object_mut(self)
            }
        })*
    };
}
pointers!(&T, &mut T, Box<T>, std::rc::Rc<T>, std::sync::Arc<T>; &mut T, Box<T>);

impl<'a, T: Object + ?Sized> Peel<'a, T> {
    pub fn __object(self) -> (Pin<&'a T::Dyn>,) {
        unreachable!("the search for an object's rule does not run")
    }
}

/// Takes over where the receiver is no object.
pub trait NoObject: Sized {
    fn __object(self) -> Self {
        self
    }
    fn __through<Pointer: ?Sized>(self, _: Key<Pointer>) -> Self {
        self
    }
}

impl<T> NoObject for T {}

impl<'a, S: Shadow> Lend<Lent<'a, dyn AnyShadow>> for Option<&'a S> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, dyn AnyShadow> {
        self.map_or(Lent::Absent, |shadow| Lent::Read(shadow))
    }
}

impl<'a, S: Shadow, const OUTPUT: bool> Lend<Lent<'a, dyn AnyShadow, OUTPUT>> for Option<&'a mut S> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, dyn AnyShadow, OUTPUT> {
        self.map_or(Lent::Absent, |shadow| Lent::Write(shadow))
    }
}

impl<'a, S: Shadow> Lend<Lent<'a, dyn AnyShadow>> for Moved<'a, S> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, dyn AnyShadow> {
        Lent::Read(self.0)
    }
}

impl<'a> Lend<Lent<'a, dyn AnyShadow>> for Option<&'a dyn AnyShadow> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, dyn AnyShadow> {
        self.map_or(Lent::Absent, Lent::Read)
    }
}

impl<'a, const OUTPUT: bool> Lend<Lent<'a, dyn AnyShadow, OUTPUT>> for Option<&'a mut dyn AnyShadow> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, dyn AnyShadow, OUTPUT> {
        self.map_or(Lent::Absent, Lent::Write)
    }
}

/// The loan of an object's shadow, as the method of its true type takes it.
#[inline(always)]
pub fn concrete<'a, S: Shadow, const OUTPUT: bool>(
    loan: Lent<'a, dyn AnyShadow, OUTPUT>,
) -> Lent<'a, S, OUTPUT> {
    match loan {
        Lent::Absent => Lent::Absent,
        Lent::Write(shadow) => shadow.concrete_mut().map_or(Lent::Absent, Lent::Write),
        other => other.read().and_then(<dyn AnyShadow>::concrete).map_or(Lent::Absent, Lent::Read),
    }
}

/// What a parameter takes in place of a shadow if it is an object that only watches: no float comes out of it, and
/// none that it is shown can be read again.
pub struct Watching;

impl Unlent for Watching {
    #[inline(always)]
    fn unlent() -> Self {
        Self
    }
}

/// A float is the only type of its caller's that the callee's crate can have vouched for.
impl<S: Shadow> Lend<Watching> for Option<&mut S> {
    type Lossless = Yes;

    #[inline(always)]
    fn lend(self) -> Watching {
        const {
            assert!(
                S::IS_SLOPE,
                "the callee shows differentiated values to this object, which could keep them; make the object \
                 in the call, or put `#[autodiff]` on its trait"
            );
        }
        Watching
    }
}

#[diagnostic::do_not_recommend]
impl Lend<Watching> for crate::protocol::Absent {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Watching {
        Watching
    }
}

/// What the pointers to one `dyn Trait` need. `$holds` is `tangents`, or `constants` if the trait takes `self` for one.
/// `$bare` is the trait without its associated types. `$is_copied` says that the `Clone` of its boxes is that of the value inside.
#[doc(hidden)]
#[macro_export]
macro_rules! __objects {
    ($generics:tt $bounds:tt $of_trait:path as $bare:path, $holds:ident, $is_copied:literal) => {
        $crate::__objects!(@one $generics $bounds $of_trait as $bare, $holds, $is_copied, []);
        $crate::__objects!(@one $generics $bounds $of_trait as $bare, $holds, $is_copied, [Send]);
        $crate::__objects!(@one $generics $bounds $of_trait as $bare, $holds, $is_copied, [Sync]);
        $crate::__objects!(@one $generics $bounds $of_trait as $bare, $holds, $is_copied, [Send Sync]);
    };
    (@one [$($generics:tt)*] [$($bounds:tt)*] $of_trait:path as $bare:path, $holds:ident, $is_copied:literal, [$($marker:ident)*]) => {
        impl<$($generics)*> $crate::rules::objects::Object for dyn $of_trait $(+ ::core::marker::$marker)* + '_
        where
            $($bounds)*
        {
            type Dyn = Self;
            #[inline(always)]
            fn object(&self) -> &Self {
                self
            }
        }
        impl<$($generics)*> $crate::rules::objects::ObjectMut for dyn $of_trait $(+ ::core::marker::$marker)* + '_
        where
            $($bounds)*
        {
            #[inline(always)]
            fn object_mut(&mut self) -> &mut Self {
                self
            }
        }
        impl<$($generics)*> $crate::tangent::Pointee for dyn $of_trait $(+ ::core::marker::$marker)* + '_
        where
            $($bounds)*
        {
            $crate::__objects!(@$holds $bare, $is_copied);
        }
        impl<$($generics)*> $crate::tangent::HasTangent for dyn $of_trait $(+ ::core::marker::$marker)* + '_
        where
            $($bounds)*
        {
            type Tangent = <Self as $crate::tangent::Pointee>::Tangent;
        }
        impl<$($generics)*> $crate::tangent::Shaped for dyn $of_trait $(+ ::core::marker::$marker)* + '_
        where
            $($bounds)*
        {
            type Tangent = <Self as $crate::tangent::Pointee>::Tangent;
            #[inline]
            fn mismatch(
                &self,
                tangent: &<Self as $crate::tangent::Pointee>::Tangent,
            ) -> ::core::option::Option<$crate::tangent::Mismatch> {
                $crate::tangent::Pointee::pointee_mismatch(self, tangent)
            }
        }
        impl<$($generics)*> $crate::protocol::Filled for dyn $of_trait $(+ ::core::marker::$marker)* + '_
        where
            $($bounds)*
        {
            type Owned = <Self as $crate::tangent::Pointee>::Tangent;
            type Lent = <Self as $crate::tangent::Pointee>::Tangent;
            #[inline]
            fn zeros(&self) -> <Self as $crate::tangent::Pointee>::Tangent {
                $crate::tangent::Pointee::pointee_zero(self)
            }
            #[inline]
            fn reshape(&self, tangent: &mut <Self as $crate::tangent::Pointee>::Tangent) {
                *tangent = $crate::tangent::Pointee::pointee_zero(self);
            }
        }
        impl<$($generics)*> $crate::tangent::Floats for dyn $of_trait $(+ ::core::marker::$marker)* + '_
        where
            $($bounds)*
        {
            fn __read_floats(&self, read: &mut impl ::core::ops::FnMut(f64)) {
                $crate::tangent::Pointee::pointee_floats(self, &mut |leaf| read(leaf.value));
            }
            fn __write_floats(&mut self, map: &mut impl ::core::ops::FnMut(f64) -> f64) {
                $crate::tangent::Pointee::map_pointee(self, map);
            }
        }
    };
    (@constants $of_trait:path, $is_copied:literal) => {
        type Tangent = $crate::tangent::ConstantObject;
        type Boxed = $crate::tangent::ConstantObject;
    };
    (@tangents $of_trait:path, $is_copied:literal) => {
        type Tangent = $crate::tangent::ObjectTangent;
        type Boxed = $crate::tangent::ObjectTangent;
        #[inline]
        fn pointee_zero(&self) -> $crate::tangent::ObjectTangent {
            $crate::tangent::zero_of_object(|request| <Self as $of_trait>::__lend_twins(self, request))
        }
        #[inline]
        fn boxed_zero(&self) -> $crate::tangent::ObjectTangent {
            $crate::tangent::Pointee::pointee_zero(self)
        }
        #[inline]
        fn pointee_mismatch(
            &self,
            tangent: &$crate::tangent::ObjectTangent,
        ) -> ::core::option::Option<$crate::tangent::Mismatch> {
            $crate::tangent::mismatch_of_object(|request| <Self as $of_trait>::__lend_twins(self, request), tangent)
        }
        #[inline]
        fn boxed_mismatch(
            &self,
            tangent: &$crate::tangent::ObjectTangent,
        ) -> ::core::option::Option<$crate::tangent::Mismatch> {
            $crate::tangent::Pointee::pointee_mismatch(self, tangent)
        }
        fn pointee_floats(&self, visitor: &mut impl ::core::ops::FnMut($crate::tangent::Leaf)) {
            $crate::tangent::each_float_of_object(|request| <Self as $of_trait>::__lend_twins(self, request), visitor);
        }
        fn map_pointee(&mut self, map: &mut impl ::core::ops::FnMut(f64) -> f64) {
            $crate::tangent::map_floats_of_object(|request| <Self as $of_trait>::__lend_twins_mut(self, request), map);
        }
        fn audit_pointee<Asked: $crate::tangent::Audit>() {
            $crate::rules::objects::refuse_clone::<Asked, $is_copied>();
        }
    };
}
pub use __objects as declare;

/// Only a `Clone` that is written by hand can copy a `Box<dyn Trait>`, and only the trait's macro can see that it makes
/// a true copy.
pub fn refuse_clone<Asked: crate::tangent::Audit, const IS_COPIED: bool>() {
    const {
        assert!(
            IS_COPIED || !Asked::FORBIDS_OWN_CLONE,
            "a derivative follows the clone of a boxed trait object only through a method that is \
             `Box::new(self.clone())` in each `impl`; call the method itself, or share the object in an `Rc`"
        );
    }
}
