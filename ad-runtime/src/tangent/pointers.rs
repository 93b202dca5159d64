//! References, `Box`, `Rc` and `Arc`, which may also point to a trait object or a closure.

use super::derive_clone_since_a_derivative_copies_what_is_moved as refuse_copy;
use super::{Audit, Differentiable, Leaf, Mismatch, Tangential, duplicated_as_clone};
use crate::tape::Log;

/// What a pointer that is `Differentiable` points to. The provided methods are those of a constant.
#[diagnostic::on_unimplemented(
    message = "`{Self}` takes part in a derivative, but is not `Differentiable`",
    label = "this has to carry derivatives",
    note = "put `#[derive(Differentiable)]` on a type of your own, and `#[autodiff]` on a trait"
)]
pub trait Pointee {
    /// That of a shared pointer to it.
    type Tangent: Tangential;
    /// That of a `Box`.
    type Boxed: Tangential;

    fn pointee_zero(&self) -> Self::Tangent {
        Tangential::blank()
    }
    fn pointee_mismatch(&self, _: &Self::Tangent) -> Option<Mismatch> {
        None
    }
    fn boxed_zero(&self) -> Self::Boxed {
        Tangential::blank()
    }
    fn boxed_mismatch(&self, _: &Self::Boxed) -> Option<Mismatch> {
        None
    }
    fn pointee_floats(&self, _: &mut impl FnMut(Leaf)) {}
    fn map_pointee(&mut self, _: &mut impl FnMut(f64) -> f64) {}
    fn audit_pointee<A: Audit>() {}
    fn save_pointee(&self, log: &mut Log) {
        log.fail();
    }
    fn restore_boxed(_: &mut Log) -> Box<Self> {
        unreachable!("a log that failed is not read")
    }
    fn duplicate_boxed<A: Audit>(&self) -> Box<Self> {
        const { refuse_copy::<A>(true) };
        unreachable!("this is not instantiated")
    }
    /// See [`Differentiable::__closure_address`].
    #[inline(always)]
    fn closure_address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl<T: Differentiable> Pointee for T {
    type Tangent = T::Tangent;
    type Boxed = Box<T::Tangent>;

    #[inline]
    fn pointee_zero(&self) -> T::Tangent {
        self.zero_tangent()
    }
    fn pointee_mismatch(&self, tangent: &T::Tangent) -> Option<Mismatch> {
        self.__mismatch(tangent)
    }
    fn boxed_zero(&self) -> Self::Boxed {
        Box::new(self.zero_tangent())
    }
    fn boxed_mismatch(&self, tangent: &Self::Boxed) -> Option<Mismatch> {
        self.__mismatch(tangent)
    }
    #[inline]
    fn pointee_floats(&self, visitor: &mut impl FnMut(Leaf)) {
        self.__each_float(visitor);
    }
    fn map_pointee(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.__map_floats(map);
    }
    fn audit_pointee<A: Audit>() {
        T::check_for_autodiff::<A>();
    }
    fn save_pointee(&self, log: &mut Log) {
        self.__save(log);
    }
    fn restore_boxed(log: &mut Log) -> Box<T> {
        Box::new(T::__restore(log))
    }
    fn duplicate_boxed<A: Audit>(&self) -> Box<T> {
        Box::new(self.__duplicate::<A>())
    }
    #[inline(always)]
    fn closure_address(&self) -> usize {
        self.__closure_address()
    }
}

pub(super) fn borrowed<T>() -> T {
    panic!("floats behind a shared reference cannot be overwritten")
}

macro_rules! shared_pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Pointee + ?Sized> Differentiable for $pointer {
            type Tangent = T::Tangent;
            duplicated_as_clone!();
            #[inline]
            fn zero_tangent(&self) -> Self::Tangent {
                T::pointee_zero(self)
            }
            fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
                T::pointee_mismatch(self, tangent)
            }
            #[inline]
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                T::pointee_floats(self, visitor);
            }
            fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {
                T::pointee_floats(self, &mut |_| borrowed());
            }
            fn check_for_autodiff<Asked: Audit>() {
                T::audit_pointee::<Asked::OfPointees>();
            }
            #[inline(always)]
            fn __closure_address(&self) -> usize {
                T::closure_address(self)
            }
        }
    )*};
}
shared_pointers!(&T, std::rc::Rc<T>, std::sync::Arc<T>);

impl<T: Pointee + ?Sized> Differentiable for Box<T> {
    type Tangent = T::Boxed;
    fn zero_tangent(&self) -> Self::Tangent {
        T::boxed_zero(self)
    }
    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
        T::boxed_mismatch(self, tangent)
    }
    #[inline]
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        T::pointee_floats(self, visitor);
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        T::map_pointee(self, map);
    }
    fn check_for_autodiff<Asked: Audit>() {
        T::audit_pointee::<Asked>();
    }
    fn __save(&self, log: &mut Log) {
        T::save_pointee(self, log);
    }
    fn __restore(log: &mut Log) -> Self {
        T::restore_boxed(log)
    }
    fn __duplicate<Asked: Audit>(&self) -> Self {
        T::duplicate_boxed::<Asked>(self)
    }
    #[inline(always)]
    fn __closure_address(&self) -> usize {
        T::closure_address(self)
    }
}
