//! The arguments of a call and their shadows, from tuples of any types to arrays of one.

use super::floats::Floats;
use super::operand::{Form, Operand, Sign};
use super::region::{Region, Shape};
use super::track::Store;
use crate::protocol::{Absent, Constant, Lent};
use crate::tangent::{Flag, No, Shadow, Target, Yes};

/// What is seen of an operand before the call, which may consume or change it.
pub struct Note<'a> {
    pub shape: Option<Shape>,
    pub floats: Floats<'a>,
    pub region: Region,
}

/// An argument that is only borrowed, and so need not be copied.
pub struct Stays<'a, T: ?Sized>(pub &'a T);

pub trait Argument<'a> {
    type Form: Form;

    fn note(self, wants_floats: bool, wants_region: bool) -> Note<'a>;
}

impl<'a, T: Operand + ?Sized> Argument<'a> for Stays<'a, T> {
    type Form = T::Form;

    #[inline]
    fn note(self, wants_floats: bool, wants_region: bool) -> Note<'a> {
        Note {
            shape: self.0.outline(),
            floats: if wants_floats { self.0.floats() } else { Floats::NONE },
            region: if wants_region { self.0.region() } else { Region::POINT },
        }
    }
}

impl<'a, T: Operand + ?Sized> Argument<'a> for &T {
    type Form = T::Form;

    #[inline]
    fn note(self, wants_floats: bool, wants_region: bool) -> Note<'a> {
        let Note { shape, floats, region } = Stays(self).note(wants_floats, wants_region);
        Note { shape, floats: floats.into_owned(), region }
    }
}

/// An argument as a replay is given it. The branch that records through a rule of the user's has one too.
pub trait Returning {
    fn floats_again(&self) -> Floats<'_>;
}

impl<T: Operand> Returning for Option<T> {
    #[inline]
    fn floats_again(&self) -> Floats<'_> {
        self.as_ref().expect("the argument comes again").floats()
    }
}

/// A shadow on loan, in any of the forms that a caller has it in.
pub trait Loan {
    /// Whether it belongs to a constant.
    type IsAbsent: Flag;

    /// Whether its primal's type is not `Differentiable`.
    const IS_UNTRACKED: bool = false;

    #[inline(always)]
    fn reading<S: Shadow + Copy>(&self) -> Store<'_, S> {
        Store::Absent
    }

    #[inline(always)]
    fn writing<S: Shadow + Copy>(&mut self, _len: usize) -> Store<'_, S> {
        Store::Absent
    }
}

/// Stands where a sweep uses no shadows.
pub struct Unlent;

impl Loan for Unlent {
    type IsAbsent = No;
}

impl Loan for Absent {
    type IsAbsent = Yes;
}

impl Loan for &mut Constant {
    type IsAbsent = Yes;
}

#[inline]
pub fn reading<T: Target + ?Sized, S: Shadow + Copy>(shadow: Option<&T>) -> Store<'_, S> {
    shadow.map(T::flat_run).filter(|slopes| !slopes.is_empty()).map_or(Store::Absent, Store::Read)
}

#[inline]
pub fn writing<T: Target + ?Sized, S: Shadow + Copy>(shadow: Option<&mut T>, len: usize) -> Store<'_, S> {
    shadow
        .map(|shadow| shadow.flat_run_mut(len))
        .filter(|slopes| !slopes.is_empty())
        .map_or(Store::Absent, Store::writing)
}

macro_rules! loans {
    ($([$($generics:tt)*] $loan:ty: |$this:ident| $read:expr, $write:expr;)*) => {$(
        impl<T: Target + ?Sized, $($generics)*> Loan for $loan {
            type IsAbsent = No;
            const IS_UNTRACKED: bool = T::Owned::UNTRACKED;

            #[inline]
            fn reading<S: Shadow + Copy>(&self) -> Store<'_, S> {
                let $this = self;
                reading::<T, S>($read)
            }

            #[inline]
            fn writing<S: Shadow + Copy>(&mut self, len: usize) -> Store<'_, S> {
                let $this = self;
                writing::<T, S>($write, len)
            }
        }
    )*};
}

loans! {
    [] Option<&T>: |it| *it, it.and_then(|_| unreachable!("what is written is lent to be written"));
    [] Option<&mut T>: |it| it.as_deref(), it.as_deref_mut();
    [const OUTPUT: bool] Lent<'_, T, OUTPUT>: |it| it.peek(), it.as_deref_mut();
    [const OUTPUT: bool] &mut Lent<'_, T, OUTPUT>: |it| it.peek(), it.as_deref_mut();
}

pub trait Forms<const N: usize>: 'static {
    const SIGNS: [Sign; N];
}

#[diagnostic::on_unimplemented(message = "this operation has no derivative with these arguments")]
pub trait Arguments<'a, const N: usize> {
    type Forms: Forms<N>;

    fn notes(self, wants_floats: impl Fn(usize) -> bool, wants_regions: bool) -> [Note<'a>; N];
}

pub trait Returned<const N: usize> {
    fn floats_again(&self, at: usize) -> Floats<'_>;
}

pub trait Loans<const N: usize> {
    type First: Loan;

    /// Those for which `written` gives a length are made that long.
    fn stores<S: Shadow + Copy>(&mut self, written: impl Fn(usize) -> Option<usize>) -> [Store<'_, S>; N];
}

macro_rules! tuples {
    ($len:literal: $($item:ident $at:tt)*) => {
        impl<$($item: Form),*> Forms<$len> for ($($item,)*) {
            const SIGNS: [Sign; $len] = [$($item::SIGN),*];
        }

        impl<'a, $($item: Argument<'a>),*> Arguments<'a, $len> for ($($item,)*) {
            type Forms = ($($item::Form,)*);

            #[inline]
            fn notes(self, wants_floats: impl Fn(usize) -> bool, wants_regions: bool) -> [Note<'a>; $len] {
                [$(self.$at.note(wants_floats($at), wants_regions)),*]
            }
        }

        impl<$($item: Returning),*> Returned<$len> for ($($item,)*) {
            #[inline]
            fn floats_again(&self, at: usize) -> Floats<'_> {
                match at {
                    $($at => self.$at.floats_again(),)*
                    _ => Floats::NONE,
                }
            }
        }

        impl<$($item: Loan),*> Loans<$len> for ($($item,)*) {
            type First = A;

            #[inline]
            fn stores<S: Shadow + Copy>(&mut self, written: impl Fn(usize) -> Option<usize>) -> [Store<'_, S>; $len] {
                [$(match written($at) {
                    Some(len) => self.$at.writing(len),
                    None => self.$at.reading(),
                }),*]
            }
        }
    };
}

tuples!(1: A 0);
tuples!(2: A 0 B 1);
tuples!(3: A 0 B 1 C 2);
tuples!(4: A 0 B 1 C 2 D 3);

/// For `Matrix4::new` and its like.
#[cfg(feature = "nalgebra")]
const _: () = {
    tuples!(5: A 0 B 1 C 2 D 3 E 4);
    tuples!(6: A 0 B 1 C 2 D 3 E 4 F 5);
    tuples!(8: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
    tuples!(9: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8);
    tuples!(12: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    tuples!(16: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);
};
