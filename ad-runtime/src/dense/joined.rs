//! Tuples of floats and small types, as one operand: the floats of the parts, one after another.

use super::floats::Floats;
use super::operand::{Form, Kind, Operand, Parts, Sign, family};
use super::region::Shape;
use crate::buffers::Buffer;
use crate::tangent::{Directions, Real, Target};
use std::marker::PhantomData;
use std::ops::Range;

/// The form of a type whose shadow is a tuple of those of these forms.
pub struct Joined<K, Forms>(PhantomData<(K, Forms)>);

/// What a tuple may hold. Tuples of integers are settings.
pub trait Piece: Operand {}

impl Piece for f32 {}
impl Piece for f64 {}
impl<T: Piece> Piece for Option<T> {}

/// Where a part is in a flat shadow.
fn range<D: Directions>(parts: &Parts, at: usize) -> Range<usize> {
    let start: usize = parts[..at].iter().map(|&len| len as usize).sum();
    start * D::WIDTH..(start + parts[at] as usize) * D::WIDTH
}

macro_rules! tuples {
    ($($item:ident $at:tt)*) => {
        impl<K: Kind, $($item: Form),*> Form for Joined<K, ($($item,)*)> {
            type Kind = K;
            const SIGN: Sign = Sign { family: K::FAMILY, shape: None, is_optional: false, is_complex: false, is_joined: true, ..A::SIGN };
            type Shadow<Along: Directions> = ($($item::Shadow<Along>,)*);

            fn copy_out<Along: Directions, F: Real>(shadow: &(impl Target + ?Sized), parts: &Parts, flat: &mut [F]) -> u8 {
                let Some(whole) = shadow.flat_run::<Self::Shadow<Along>>().first() else { return 0 };
                0 $(| $item::copy_out::<Along, F>(&whole.$at, parts, &mut flat[range::<Along>(parts, $at)]) << $at)*
            }

            fn add_in<Along: Directions, F: Real>(shadow: &mut (impl Target + ?Sized), parts: &Parts, flat: &[F]) {
                if let Some(whole) = shadow.flat_run_mut::<Self::Shadow<Along>>(1).first_mut() {
                    $($item::add_in::<Along, F>(&mut whole.$at, parts, &flat[range::<Along>(parts, $at)]);)*
                }
            }
        }

        impl<$($item: Piece),*> Operand for ($($item,)*) {
            type Form = Joined<family::Tuple, ($($item::Form,)*)>;
            type Core = Self;

            fn outline(&self) -> Option<Shape> {
                Some(Shape::new(&[self.part_lengths().iter().map(|&len| len as usize).sum()]))
            }

            fn floats(&self) -> Floats<'_> {
                let mut all = Buffer::default();
                $(self.$at.floats().iter().for_each(|&float| all.push(float));)*
                Floats::collect(all.len(), all.iter().copied())
            }

            fn part_lengths(&self) -> Parts {
                let mut parts = Parts::default();
                $(
                    let len = self.$at.outline().map_or(0, |shape| shape.len() * $item::Form::SIGN.floats_per_element());
                    parts[$at] = len.try_into().expect("a factor has fewer than 2³² elements");
                )*
                parts
            }
        }
    };
}

tuples!(A 0 B 1);
tuples!(A 0 B 1 C 2);
tuples!(A 0 B 1 C 2 D 3);
