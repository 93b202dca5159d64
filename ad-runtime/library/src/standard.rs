//! Rules for the methods of standard sequences whose names users like to give to their own.
//!
//! Where the macro cannot see whether `stack.push(x)` is the user's method or `Vec`'s, it asks for
//! the method's rule with these traits in scope. The methods themselves are never called.

use pullback_macros::autodiff;
use pullback_runtime::tangent::Differentiable;
use std::collections::VecDeque;

#[autodiff(crate = crate, __only(), hessian)]
pub trait Stack<T: Differentiable> {
    fn push(&mut self, item: T);
    fn pop(&mut self) -> Option<T>;
    fn remove(&mut self, at: usize) -> T;
}

#[autodiff(crate = crate, __only(), hessian)]
impl<T: Differentiable> Stack<T> for Vec<T> {
    fn push(&mut self, item: T) {
        self.push(item);
    }
    fn pop(&mut self) -> Option<T> {
        self.pop()
    }
    fn remove(&mut self, at: usize) -> T {
        self.remove(at)
    }
}

#[autodiff(crate = crate, __only(), hessian)]
pub trait Queue<T: Differentiable> {
    fn remove(&mut self, at: usize) -> Option<T>;
}

#[autodiff(crate = crate, __only(), hessian)]
impl<T: Differentiable> Queue<T> for VecDeque<T> {
    /// The item is moved to the nearer end.
    fn remove(&mut self, at: usize) -> Option<T> {
        let len = self.len();
        if at >= len {
            return None;
        }
        if at < len / 2 {
            for step in 0..at {
                self.swap(at - step - 1, at - step);
            }
            return self.pop_front();
        }
        for next in at + 1..len {
            self.swap(next - 1, next);
        }
        self.pop_back()
    }
}

#[autodiff(crate = crate, __only(), hessian)]
pub trait Resizable<T: Differentiable> {
    fn insert(&mut self, at: usize, item: T);
    fn clear(&mut self);
}

#[autodiff(crate = crate, __only(), hessian)]
pub trait Fillable<T: Differentiable + Clone> {
    fn fill(&mut self, item: T);
}

#[autodiff(crate = crate, __only(), hessian)]
pub trait Indexed<T: Differentiable> {
    fn swap(&mut self, a: usize, b: usize);
    fn get<'a>(&'a self, at: usize) -> Option<&'a T>
    where
        T: 'a;
}

macro_rules! resizable {
    ($($sequence:ty),*) => {$(
        #[autodiff(crate = crate, __only(), hessian)]
        impl<T: Differentiable> Resizable<T> for $sequence {
            fn insert(&mut self, at: usize, item: T) {
                self.insert(at, item);
            }
            fn clear(&mut self) {
                self.clear();
            }
        }
    )*};
}
resizable!(Vec<T>, VecDeque<T>);

macro_rules! contiguous {
    ($([$($generics:tt)*] $sequence:ty;)*) => {$(
        #[autodiff(crate = crate, __only(), hessian)]
        impl<T: Differentiable + Clone, $($generics)*> Fillable<T> for $sequence {
            fn fill(&mut self, item: T) {
                self[..].fill(item);
            }
        }
        #[autodiff(crate = crate, __only(), hessian)]
        impl<T: Differentiable, $($generics)*> Indexed<T> for $sequence {
            fn swap(&mut self, a: usize, b: usize) {
                self[..].swap(a, b);
            }
            fn get<'a>(&'a self, at: usize) -> Option<&'a T> where T: 'a {
                self[..].get(at)
            }
        }
    )*};
}
contiguous! {
    [] Vec<T>;
    [const N: usize] [T; N];
}

#[autodiff(crate = crate, __only(), hessian)]
impl<T: Differentiable> Indexed<T> for VecDeque<T> {
    fn swap(&mut self, a: usize, b: usize) {
        self.swap(a, b);
    }
    fn get<'a>(&'a self, at: usize) -> Option<&'a T>
    where
        T: 'a,
    {
        self.get(at)
    }
}
