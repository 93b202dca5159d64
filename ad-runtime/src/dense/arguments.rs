//! The arguments of a call and their shadows, from tuples of any types to arrays of one.

use super::floats::Floats;
use super::operand::{Form, Operand, Parts, Sign};
use super::plan::Seen;
use super::region::{Region, Shape};
use super::track::Store;
use crate::buffers::Deque;
use crate::protocol::{Absent, Constant, Lent};
use crate::tangent::{Directions, Flag, No, Real, Shadow, Target, Yes};
use crate::tape::Tape;

/// What is seen of an operand before the call, which may consume or change it.
pub struct Note<'a> {
    pub shape: Shape,
    pub floats: Floats<'a>,
    /// It is a result that is `None` or an error.
    pub has_failed: bool,
    pub parts: Parts,
    /// A bit for each part of a joined result that has an adjoint.
    pub used_parts: u8,
}

impl Note<'_> {
    pub const BLANK: Self = Self {
        shape: Shape::SCALAR,
        floats: Floats::NONE,
        has_failed: false,
        parts: [0; 4],
        used_parts: u8::MAX,
    };

    /// What `sign` says is left out.
    #[inline]
    pub fn push_on(&mut self, tape: &mut Tape, sign: &Sign, with_floats: bool) {
        if with_floats {
            std::mem::replace(&mut self.floats, Floats::NONE).push_on(tape, sign.shape.is_some());
        }
        if sign.shape.is_none() {
            self.shape.push_on(tape);
        }
        if sign.is_joined {
            self.parts.iter().for_each(|&len| tape.push(len as usize));
        }
    }

    /// It has to be blank before.
    #[inline]
    pub fn pop_off(&mut self, tape: &mut Tape, sign: &Sign, with_floats: bool) {
        if sign.is_joined {
            self.parts.iter_mut().rev().for_each(|len| *len = tape.pop::<usize>() as u32);
        }
        match &sign.shape {
            Some(shape) => self.shape = *shape,
            None => self.shape.pop_off(tape),
        }
        if with_floats {
            self.floats = Floats::pop_off(
                tape,
                sign.shape.as_ref().map(|shape| shape.len() * sign.floats_per_element()),
            );
        }
    }
}

/// An argument that is only borrowed, and so need not be copied.
pub struct Stays<'a, T: ?Sized>(pub &'a T);

pub trait Argument<'a> {
    type Form: Form;

    /// Fills in a blank note, and the region if there is one.
    fn note(self, note: &mut Note<'a>, wants_floats: bool, region: Option<&mut Region>);
}

#[inline(never)]
fn outline<T: Operand + ?Sized>(operand: &T, note: &mut Note<'_>, region: Option<&mut Region>) {
    match operand.outline() {
        Some(shape) => note.shape = const { T::Form::SIGN.shape }.unwrap_or(shape),
        None => note.has_failed = true,
    }
    if const { T::Form::SIGN.is_joined } {
        note.parts = operand.part_lengths();
    }
    if let Some(region) = region {
        *region = operand.region();
    }
}

#[inline(never)]
fn floats<T: Operand + ?Sized>(operand: &T) -> Floats<'_> {
    operand.floats()
}

impl<'a, T: Operand + ?Sized> Argument<'a> for Stays<'a, T> {
    type Form = T::Form;

    #[inline]
    fn note(self, note: &mut Note<'a>, wants_floats: bool, region: Option<&mut Region>) {
        outline(self.0, note, region);
        if wants_floats {
            note.floats = floats(self.0);
        }
    }
}

impl<'a, T: Operand + ?Sized> Argument<'a> for &T {
    type Form = T::Form;

    #[inline]
    fn note(self, note: &mut Note<'a>, wants_floats: bool, region: Option<&mut Region>) {
        outline(self, note, region);
        if wants_floats {
            note.floats = floats(self).into_owned();
        }
    }
}

/// An argument as a replay is given it. The branch that records through a rule of the user's has one too.
pub trait Returning {
    fn floats_again(&self) -> Floats<'_>;
}

impl<T: Operand> Returning for Option<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn floats_again(&self) -> Floats<'_> {
        floats(self.as_ref().expect("the argument is passed again"))
    }
}

/// A shadow on loan, in any of the forms that a caller has it in.
pub trait Loan {
    /// Whether it belongs to a constant.
    type IsAbsent: Flag;

    /// Whether its primal's type is not `Differentiable`.
    const IS_UNTRACKED: bool = false;

    #[inline(always)]
    fn reading<F: Real>(&self) -> Store<'_, F> {
        Store::Absent
    }

    #[inline(always)]
    fn writing<F: Real>(&mut self, _len: usize) -> Store<'_, F> {
        Store::Absent
    }

    /// The shadow, if it is a run of floats that has none yet.
    #[inline(always)]
    fn vacancy<F: Real>(&mut self) -> Option<&mut Deque<F>> {
        None
    }

    /// See [`Form::copy_out`].
    fn copy_out<A: Form, D: Directions, F: Real>(&self, _: &Parts, _flat: &mut [F]) -> u8 {
        0
    }

    fn add_in<A: Form, D: Directions, F: Real>(&mut self, _: &Parts, _flat: &[F]) {}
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

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn reading<T: Target + ?Sized, F: Real>(shadow: Option<&T>) -> Store<'_, F> {
    match shadow {
        Some(shadow) if !shadow.flat_run::<F>().is_empty() => Store::Read(shadow.flat_run()),
        _ => Store::Absent,
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn writing<T: Target + ?Sized, F: Real>(shadow: Option<&mut T>, len: usize) -> Store<'_, F> {
    let Some(shadow) = shadow else { return Store::Absent };
    Store::writing(shadow.flat_run_mut(len))
}

macro_rules! loans {
    ($([$($generics:tt)*] $loan:ty: |$this:ident| $read:expr, $write:expr;)*) => {$(
        impl<T: Target + ?Sized, $($generics)*> Loan for $loan {
            type IsAbsent = No;
            const IS_UNTRACKED: bool = T::Owned::UNTRACKED;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn reading<F: Real>(&self) -> Store<'_, F> {
                let $this = self;
                reading::<T, F>($read)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn writing<F: Real>(&mut self, len: usize) -> Store<'_, F> {
                let $this = self;
                writing::<T, F>($write, len)
            }

            #[inline]
            fn vacancy<F: Real>(&mut self) -> Option<&mut Deque<F>> {
                let $this = self;
                T::as_any($write?)?.downcast_mut::<Deque<F>>().filter(|run| run.is_empty())
            }

            fn copy_out<A: Form, D: Directions, F: Real>(&self, parts: &Parts, flat: &mut [F]) -> u8 {
                let $this = self;
                $read.map_or(0, |shadow: &T| A::copy_out::<D, F>(shadow, parts, flat))
            }

            fn add_in<A: Form, D: Directions, F: Real>(&mut self, parts: &Parts, flat: &[F]) {
                let $this = self;
                let shadow: Option<&mut T> = $write;
                shadow.into_iter().for_each(|shadow| A::add_in::<D, F>(shadow, parts, flat));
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
    type First: Form;
    const SIGNS: [Sign; N];
}

#[diagnostic::on_unimplemented(message = "this operation has no derivative with these arguments")]
pub trait Arguments<'a, const N: usize> {
    type Forms: Forms<N>;

    /// `with_floats` has a bit for each argument. One may be `located`.
    fn note(self, seen: &mut Seen<'a, N>, with_floats: u32, located: Option<usize>);
}

pub trait Returned<const N: usize> {
    /// Gives the notes that have a bit in `which` their floats.
    fn pass_again<'a>(&'a self, which: u32, notes: &mut [Note<'a>; N]);
}

pub trait Loans<const N: usize> {
    type First: Loan;

    /// Those that have a bit in `written` are given their `room`.
    fn stores<F: Real>(&mut self, written: u32, room: [usize; N]) -> [Store<'_, F>; N];

    fn vacancy<F: Real>(&mut self, at: usize) -> Option<&mut Deque<F>>;
    fn first(&mut self) -> &mut Self::First;

    /// The same as `stores`, with `first` in place of the first.
    fn stores_after<'a, F: Real>(
        &'a mut self,
        first: Store<'a, F>,
        written: u32,
        room: [usize; N],
    ) -> [Store<'a, F>; N];
}

macro_rules! tuples {
    ($len:literal: $($item:ident $at:tt)*) => {
        impl<$($item: Form),*> Forms<$len> for ($($item,)*) {
            type First = A;
            const SIGNS: [Sign; $len] = [$($item::SIGN),*];
        }

        impl<'a, $($item: Argument<'a>),*> Arguments<'a, $len> for ($($item,)*) {
            type Forms = ($($item::Form,)*);

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn note(self, seen: &mut Seen<'a, $len>, with_floats: u32, located: Option<usize>) {
                $(
                    let region = (located == Some($at)).then_some(&mut seen.region);
                    self.$at.note(&mut seen.operands[$at], with_floats >> $at & 1 == 1, region);
                )*
            }
        }

        impl<$($item: Returning),*> Returned<$len> for ($($item,)*) {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn pass_again<'a>(&'a self, which: u32, notes: &mut [Note<'a>; $len]) {
                $(if which >> $at & 1 == 1 {
                    notes[$at].floats = self.$at.floats_again();
                })*
            }
        }

        impl<$($item: Loan),*> Loans<$len> for ($($item,)*) {
            type First = A;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn stores<F: Real>(&mut self, written: u32, room: [usize; $len]) -> [Store<'_, F>; $len] {
                [$(if written >> $at & 1 == 1 { self.$at.writing(room[$at]) } else { self.$at.reading() }),*]
            }

            #[inline]
            fn vacancy<F: Real>(&mut self, at: usize) -> Option<&mut Deque<F>> {
                match at {
                    $($at => self.$at.vacancy(),)*
                    _ => None,
                }
            }

            fn first(&mut self) -> &mut A {
                &mut self.0
            }

            fn stores_after<'a, F: Real>(&'a mut self, first: Store<'a, F>, written: u32, room: [usize; $len]) -> [Store<'a, F>; $len] {
                [$(match written >> $at & 1 == 1 {
                    _ if $at == 0 => first,
                    true => self.$at.writing(room[$at]),
                    false => self.$at.reading(),
                }),*]
            }
        }
    };
}

tuples!(1: A 0);
tuples!(2: A 0 B 1);
tuples!(3: A 0 B 1 C 2);
tuples!(4: A 0 B 1 C 2 D 3);

tuples!(5: A 0 B 1 C 2 D 3 E 4);

/// For `Matrix4::new` and its like.
#[cfg(any(feature = "glam", feature = "nalgebra"))]
const _: () = {
    tuples!(6: A 0 B 1 C 2 D 3 E 4 G 5);
    tuples!(8: A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7);
    tuples!(9: A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8);
    tuples!(12: A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8 K 9 L 10 M 11);
    tuples!(16: A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8 K 9 L 10 M 11 N 12 O 13 P 14 Q 15);
};
