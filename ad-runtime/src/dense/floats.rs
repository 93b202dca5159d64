//! The floats of an operand, in the order of its shadow, wherever they have to be kept.

use crate::buffers::{Buffer, same_slice, to_vec, vec_with_room};
use crate::tangent::Real;
use crate::tape::Tape;
use std::ops::Deref;

/// So many need no buffer. Room for more would make every note dear to move.
const FEW: usize = 4;

pub enum Floats<'a> {
    Lent(&'a [f64]),
    Few([f64; FEW], usize),
    Many(Buffer<f64>),
}

impl<'a> Floats<'a> {
    pub const NONE: Self = Self::Lent(&[]);

    /// The first `len` of `floats`, and zeros for those that it lacks.
    #[inline]
    pub fn collect(len: usize, floats: impl Iterator<Item = f64>) -> Self {
        if len <= FEW {
            let mut few = [0.0; FEW];
            few[..len].iter_mut().zip(floats).for_each(|(slot, float)| *slot = float);
            return Self::Few(few, len);
        }
        let mut many = vec_with_room(len);
        // Unlike `extend`, this lets an array go row by row.
        floats.for_each(|float| many.push(float));
        many.resize(len, 0.0);
        Self::many(many)
    }

    #[inline]
    fn many(floats: Vec<f64>) -> Self {
        let mut many = Buffer::default();
        *many = floats;
        Self::Many(many)
    }

    #[inline]
    pub fn of_slice<T: Real>(floats: &'a [T]) -> Self {
        same_slice(floats).map_or_else(
            || match floats.len() {
                len @ ..=FEW => Self::collect(len, floats.iter().map(|x| x.real_into())),
                _ => Self::Many(Buffer::collect(floats.iter().map(|x| x.real_into()))),
            },
            Self::Lent,
        )
    }

    pub fn into_owned(self) -> Floats<'static> {
        match self {
            Self::Lent(floats) if floats.len() > FEW => Floats::many(to_vec(floats)),
            Self::Lent(floats) => Floats::collect(floats.len(), floats.iter().copied()),
            Self::Few(floats, len) => Floats::Few(floats, len),
            Self::Many(floats) => Floats::Many(floats),
        }
    }

    /// The length is left out if it `is_known`.
    pub fn push_on(self, tape: &mut Tape, is_known: bool) {
        let len = self.len();
        match self.into_owned() {
            Floats::Many(mut floats) => tape.push(std::mem::take(&mut *floats)),
            few => {
                let start = tape.reals.push_block(len);
                tape.reals.slots[start..][..len].copy_from_slice(&few);
            }
        }
        if !is_known {
            tape.push(len);
        }
    }

    pub fn pop_off(tape: &mut Tape, len: Option<usize>) -> Self {
        let len = len.unwrap_or_else(|| tape.pop());
        if len > FEW {
            return Self::many(tape.pop());
        }
        let start = tape.reals.pop_block(len);
        Self::collect(len, tape.reals.slots[start..][..len].iter().copied())
    }
}

impl Deref for Floats<'_> {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Lent(floats) => floats,
            Self::Few(floats, len) => &floats[..*len],
            Self::Many(floats) => floats,
        }
    }
}
