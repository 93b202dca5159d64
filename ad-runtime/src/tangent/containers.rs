//! The standard containers, whose tangents keep their shape.

use super::pointers::borrowed;
use super::{Audit, Differentiable, Leaf, Mismatch, duplicated_as_clone, mismatch_of_items};
use crate::buffers::{collected, recycle};
use crate::tape::Log;
use std::collections::VecDeque;

macro_rules! sequences {
    ($($sequence:ty: |$items:ident| $items_mut:expr, { $($members:tt)* })*) => {$(
        impl<T: Differentiable> Differentiable for $sequence {
            type Tangent = Vec<T::Tangent>;
            fn zero_tangent(&self) -> Self::Tangent {
                self.iter().map(T::zero_tangent).collect()
            }
            fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
                mismatch_of_items(self.iter(), tangent)
            }
            fn __conform(&self, seed: &mut Self::Tangent) {
                self.iter().zip(seed).for_each(|(item, seed)| item.__conform(seed));
            }
            #[inline]
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                self.iter().for_each(|item| item.__each_float(visitor));
            }
            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                let $items = self;
                $items_mut.for_each(|item: &mut T| item.__map_floats(map));
            }

            $($members)*
        }
    )*};
}
macro_rules! owning {
    ($($owned:ident)*) => {
        fn check_for_autodiff<Asked: Audit>() {
            $($owned::check_for_autodiff::<Asked>();)*
        }
    };
}
macro_rules! pointing {
    () => {
        fn check_for_autodiff<Asked: Audit>() {
            T::check_for_autodiff::<Asked::OfPointees>();
        }
    };
}
macro_rules! owned_as_vec {
    () => {
        owning!(T);

        fn __save(&self, log: &mut Log) {
            log.save_items(self.iter());
        }

        fn __restore(log: &mut Log) -> Self {
            log.restore_items().into()
        }

        fn __duplicate<Asked: Audit>(&self) -> Self {
            self.iter().map(T::__duplicate::<Asked>).collect()
        }
    };
}

sequences! {
    Vec<T>: |items| items.iter_mut(), {
        owned_as_vec!();

        #[inline]
        fn __recycle(&mut self) {
            self.iter_mut().for_each(T::__recycle);
            recycle(std::mem::take(self));
        }
    }
    VecDeque<T>: |items| items.iter_mut(), { owned_as_vec!(); }
    Box<[T]>: |items| items.iter_mut(), { owned_as_vec!(); }
    &[T]: |items| items.iter().map(|_| borrowed()), {
        pointing!();
 duplicated_as_clone!(); }
}

impl<T: Differentiable, const N: usize> Differentiable for [T; N] {
    type Tangent = [T::Tangent; N];
    owning!(T);
    #[inline]
    fn zero_tangent(&self) -> Self::Tangent {
        self.each_ref().map(T::zero_tangent)
    }
    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
        mismatch_of_items(self.iter(), tangent)
    }
    #[inline]
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.iter().for_each(|item| item.__each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|item| item.__map_floats(map));
    }

    fn __save(&self, log: &mut Log) {
        self.iter().for_each(|item| item.__save(log));
    }

    fn __restore(log: &mut Log) -> Self {
        std::array::from_fn(|_| T::__restore(log))
    }

    fn __duplicate<Asked: Audit>(&self) -> Self {
        self.each_ref().map(T::__duplicate::<Asked>)
    }

    #[inline]
    fn __recycle(&mut self) {
        self.iter_mut().for_each(T::__recycle);
    }
}

impl<T: Differentiable> Differentiable for Option<T> {
    type Tangent = Option<T::Tangent>;
    owning!(T);
    fn zero_tangent(&self) -> Self::Tangent {
        self.as_ref().map(T::zero_tangent)
    }
    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
        match (self, tangent) {
            (Some(value), Some(tangent)) => value.__mismatch(tangent),
            (None, None) => None,
            _ => Some(Mismatch::variant()),
        }
    }
    #[inline]
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.iter().for_each(|item| item.__each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|item| item.__map_floats(map));
    }

    fn __save(&self, log: &mut Log) {
        self.is_some().__save(log);
        self.iter().for_each(|item| item.__save(log));
    }

    fn __restore(log: &mut Log) -> Self {
        bool::__restore(log).then(|| T::__restore(log))
    }

    fn __duplicate<Asked: Audit>(&self) -> Self {
        self.as_ref().map(T::__duplicate::<Asked>)
    }

    #[inline]
    fn __recycle(&mut self) {
        self.iter_mut().for_each(T::__recycle);
    }
}

impl<T: Differentiable, E: Differentiable> Differentiable for Result<T, E> {
    type Tangent = Result<T::Tangent, E::Tangent>;
    owning!(T E);
    fn zero_tangent(&self) -> Self::Tangent {
        self.as_ref().map(T::zero_tangent).map_err(E::zero_tangent)
    }
    fn __mismatch(&self, tangent: &Self::Tangent) -> Option<Mismatch> {
        match (self, tangent) {
            (Ok(value), Ok(tangent)) => value.__mismatch(tangent),
            (Err(value), Err(tangent)) => value.__mismatch(tangent),
            _ => Some(Mismatch::variant()),
        }
    }
    #[inline]
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        match self {
            Ok(value) => value.__each_float(visitor),
            Err(value) => value.__each_float(visitor),
        }
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        match self {
            Ok(value) => value.__map_floats(map),
            Err(value) => value.__map_floats(map),
        }
    }

    fn __save(&self, log: &mut Log) {
        self.is_ok().__save(log);
        match self {
            Ok(value) => value.__save(log),
            Err(error) => error.__save(log),
        }
    }

    fn __restore(log: &mut Log) -> Self {
        if bool::__restore(log) { Ok(T::__restore(log)) } else { Err(E::__restore(log)) }
    }

    fn __duplicate<Asked: Audit>(&self) -> Self {
        self.as_ref().map(T::__duplicate::<Asked>).map_err(E::__duplicate::<Asked>)
    }

    #[inline]
    fn __recycle(&mut self) {
        self.iter_mut().for_each(T::__recycle);
    }
}

impl Log {
    pub(crate) fn save_items<'a, T: Differentiable + 'a>(
        &mut self,
        items: impl ExactSizeIterator<Item = &'a T>,
    ) {
        self.write(items.len() as u64);
        items.for_each(|item| item.__save(self));
    }

    pub(crate) fn restore_items<T: Differentiable>(&mut self) -> Vec<T> {
        collected((0..self.read() as usize).map(|_| T::__restore(self)))
    }
}
