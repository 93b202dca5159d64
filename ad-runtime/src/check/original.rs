//! Copies of arguments, asked for without a `Clone` bound.
//!
//! Every annotated function gets a checker, which must compile whatever the parameters are. In
//! `(&Original(x)).copy_or_panic(..)` method resolution tries [`Cloneable`] first, and borrows once
//! more to reach [`NotCloneable`] only if that does not apply.

/// An argument as the user gave it.
pub struct Original<'a, T: ?Sized>(pub &'a T);

pub trait Cloneable<T: ?Sized> {
    fn copy_or_panic(&self, parameter: &str) -> Box<T>;
}

impl<T: Clone> Cloneable<T> for Original<'_, T> {
    fn copy_or_panic(&self, _: &str) -> Box<T> {
        Box::new(self.0.clone())
    }
}

impl<T: Clone> Cloneable<[T]> for Original<'_, [T]> {
    fn copy_or_panic(&self, _: &str) -> Box<[T]> {
        self.0.into()
    }
}

pub trait NotCloneable<T: ?Sized> {
    #[track_caller]
    fn copy_or_panic(&self, parameter: &str) -> Box<T> {
        panic!(
            "`assert_gradient!` calls the function many times, so the type of `{parameter}` must be `Clone`"
        )
    }
}

impl<T: ?Sized> NotCloneable<T> for &Original<'_, T> {}
