//! Tangents of the standard containers, which keep their shape.

use super::{Differentiable, Flag, Leaf, Misfit, Shadow, Yes, is_zero, misfit_of_items, zero};
use std::collections::VecDeque;

macro_rules! sequences {
    ($($sequence:ty: |$items:ident| $items_mut:expr;)*) => {$(
        impl<T: Differentiable> Differentiable for $sequence {
            type Tangent = Vec<T::Tangent>;
            fn zero_tangent(&self) -> Self::Tangent {
                self.iter().map(T::zero_tangent).collect()
            }
            fn __misfit(&self, tangent: &Self::Tangent) -> Option<Misfit> {
                misfit_of_items(self.iter(), tangent)
            }
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                self.iter().for_each(|item| item.__each_float(visitor));
            }
            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                let $items = self;
                $items_mut.for_each(|item: &mut T| item.__map_floats(map));
            }
        }
    )*};
}
sequences! {
    Vec<T>: |items| items.iter_mut();
    VecDeque<T>: |items| items.iter_mut();
    Box<[T]>: |items| items.iter_mut();
    &[T]: |items| items.iter().map(|_| borrowed());
}

fn borrowed<T>() -> T {
    panic!("floats behind a shared reference cannot be overwritten")
}

impl<S: Shadow> Shadow for Vec<S> {
    crate::__unboxed!();
    type Inert = S::Inert;
    #[inline(always)]
    fn shapeless() -> Self {
        Vec::new()
    }
    #[inline]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        if self.len() < other.len() {
            self.resize_with(other.len(), zero);
        }
        for (sum, term) in self.iter_mut().zip(other) {
            sum.add_scaled_shadow(term, scale);
        }
    }
    #[inline]
    fn add_shadow(&mut self, other: Self) {
        if self.capacity() == 0 && size_of::<S>() > 0 {
            *self = other;
        } else {
            self.add_scaled_shadow(&other, 1.0);
        }
    }
    #[inline]
    fn reset_shadow(&mut self) {
        self.clear();
    }
}

impl<T: Differentiable, const N: usize> Differentiable for [T; N] {
    type Tangent = [T::Tangent; N];
    #[inline]
    fn zero_tangent(&self) -> Self::Tangent {
        self.each_ref().map(T::zero_tangent)
    }
    fn __misfit(&self, tangent: &Self::Tangent) -> Option<Misfit> {
        misfit_of_items(self.iter(), tangent)
    }
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.iter().for_each(|item| item.__each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|item| item.__map_floats(map));
    }
}
impl<S: Shadow, const N: usize> Shadow for [S; N] {
    crate::__unboxed!();
    type Inert = S::Inert;
    #[inline(always)]
    fn shapeless() -> Self {
        std::array::from_fn(|_| zero())
    }
    #[inline(always)]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        for (sum, term) in self.iter_mut().zip(other) {
            sum.add_scaled_shadow(term, scale);
        }
    }
}

macro_rules! shared_pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Differentiable> Differentiable for $pointer {
            type Tangent = T::Tangent;
            #[inline]
            fn zero_tangent(&self) -> Self::Tangent {
                T::zero_tangent(self)
            }
            fn __misfit(&self, tangent: &Self::Tangent) -> Option<Misfit> {
                T::__misfit(self, tangent)
            }
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                T::__each_float(self, visitor);
            }
            fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {
                T::__each_float(self, &mut |_| borrowed());
            }
        }
    )*};
}
shared_pointers!(&T, std::rc::Rc<T>, std::sync::Arc<T>);

impl<T: Differentiable> Differentiable for Box<T> {
    type Tangent = Box<T::Tangent>;
    fn zero_tangent(&self) -> Self::Tangent {
        Box::new(T::zero_tangent(self))
    }
    fn __misfit(&self, tangent: &Self::Tangent) -> Option<Misfit> {
        T::__misfit(self, tangent)
    }
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        T::__each_float(self, visitor);
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        T::__map_floats(self, map);
    }
}
impl<S: Shadow> Shadow for Box<S> {
    type Core = S::Core;
    type Inert = S::Inert;
    fn shapeless() -> Self {
        Box::new(zero())
    }
    fn unboxed(&self) -> &S::Core {
        S::unboxed(self)
    }
    fn unboxed_mut(&mut self) -> &mut S::Core {
        S::unboxed_mut(self)
    }
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        S::add_scaled_shadow(self, other, scale);
    }
}

impl<T: Differentiable> Differentiable for Option<T> {
    type Tangent = Option<T::Tangent>;
    fn zero_tangent(&self) -> Self::Tangent {
        self.as_ref().map(T::zero_tangent)
    }
    fn __misfit(&self, tangent: &Self::Tangent) -> Option<Misfit> {
        match (self, tangent) {
            (Some(value), Some(tangent)) => value.__misfit(tangent),
            (None, None) => None,
            _ => Some(Misfit::variant()),
        }
    }
    fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
        self.iter().for_each(|item| item.__each_float(visitor));
    }
    fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
        self.iter_mut().for_each(|item| item.__map_floats(map));
    }
}
impl<S: Shadow> Shadow for Option<S> {
    crate::__unboxed!();
    type Inert = S::Inert;
    #[inline(always)]
    fn shapeless() -> Self {
        None
    }
    #[inline]
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        if let Some(term) = other {
            self.get_or_insert_with(zero).add_scaled_shadow(term, scale);
        }
    }
}

impl<T: Differentiable, E: Differentiable> Differentiable for Result<T, E> {
    type Tangent = Result<T::Tangent, E::Tangent>;
    fn zero_tangent(&self) -> Self::Tangent {
        self.as_ref().map(T::zero_tangent).map_err(E::zero_tangent)
    }
    fn __misfit(&self, tangent: &Self::Tangent) -> Option<Misfit> {
        match (self, tangent) {
            (Ok(value), Ok(tangent)) => value.__misfit(tangent),
            (Err(value), Err(tangent)) => value.__misfit(tangent),
            _ => Some(Misfit::variant()),
        }
    }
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
}
impl<S: Shadow, E: Shadow> Shadow for Result<S, E> {
    crate::__unboxed!();
    type Inert = <S::Inert as Flag>::And<E::Inert>;
    fn shapeless() -> Self {
        Ok(zero())
    }
    fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
        match (&mut *self, other) {
            (Ok(sum), Ok(term)) => sum.add_scaled_shadow(term, scale),
            (Err(sum), Err(term)) => sum.add_scaled_shadow(term, scale),
            _ => add_other_variant(self, other, scale),
        }
    }
}

/// Adds shadows of different variants. One of the two is all zero: see "Lazy shadows".
pub fn add_other_variant<S: Shadow>(sum: &mut S, term: &S, scale: f64) {
    if !is_zero(term) {
        *sum = term.zero_tangent();
        sum.add_scaled_shadow(term, scale);
    }
}

macro_rules! all_inert {
    () => { Yes };
    ($first:ident $($rest:ident)*) => { <$first::Inert as Flag>::And<all_inert!($($rest)*)> };
}
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuples!(@impl $($done)* $next);
        tuples!([$($done)* $next] $($rest)*);
    };
    (@impl $(($item:ident $at:tt))*) => {
        impl<$($item: Differentiable),*> Differentiable for ($($item,)*) {
            type Tangent = ($($item::Tangent,)*);
            fn zero_tangent(&self) -> Self::Tangent {
                ($(self.$at.zero_tangent(),)*)
            }
            fn __misfit(&self, tangent: &Self::Tangent) -> Option<Misfit> {
                None$(.or_else(|| Misfit::of_field(&self.$at, &tangent.$at, stringify!($at))))*
            }
            fn __each_float(&self, visitor: &mut impl FnMut(Leaf)) {
                $(self.$at.__each_float(visitor);)*
            }
            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                $(self.$at.__map_floats(map);)*
            }
        }
        impl<$($item: Shadow),*> Shadow for ($($item,)*) {
            crate::__unboxed!();
            type Inert = all_inert!($($item)*);
            #[inline(always)]
            fn shapeless() -> Self {
                ($($item::shapeless(),)*)
            }
            #[inline(always)]
            fn add_scaled_shadow(&mut self, other: &Self, scale: f64) {
                $(self.$at.add_scaled_shadow(&other.$at, scale);)*
            }
        }
        tuples!(@parts [$($item)*] $(($item $at))*);
    };
    (@parts $items:tt $($part:tt)*) => { $(tuples!(@part $items $part);)* };
    (@part [$($item:ident)*] ($part:ident $at:tt)) => {
        impl<$($item: Shadow),*> super::Part<0, $at, $part::Core> for ($($item,)*) {
            #[inline(always)]
            fn part(&self) -> Option<&$part::Core> {
                Some(self.$at.unboxed())
            }
            #[inline(always)]
            fn part_mut(&mut self) -> &mut $part::Core {
                self.$at.unboxed_mut()
            }
        }
    };
}
tuples!([] (A 0) (B 1) (C 2) (D 3) (E 4) (F 5) (G 6) (H 7) (I 8) (J 9) (K 10) (L 11));
