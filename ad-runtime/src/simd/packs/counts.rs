//! How often each lane runs an inner loop.

use super::{Each, Live, WIDTH, each};
use crate::simd::Element;
use fearless_simd::prelude::*;
use fearless_simd::{mask64x8, u64x8};

/// The limits of a loop, and the least of them in any live lane.
#[derive(Clone, Copy)]
pub struct Limits<S: Simd, const K: usize>(Counts<S, K>, usize);

#[derive(Clone, Copy)]
pub struct Counts<S: Simd, const K: usize>([u64x8<S>; K]);

impl<S: Simd, const K: usize> Counts<S, K> {
    #[inline(always)]
    pub fn each(self) -> Each<usize, K> {
        boiled!(self.0[0].simd, {
            vectors!(|k| {
                let counts = self.0[k].to_array();
                each(|lane| counts[lane] as usize)
            })
        })
    }
}

impl<S: Simd, F: Element, const K: usize> Live<S, F, K> {
    /// The greatest of the live lanes' counts.
    #[inline]
    pub fn most(self, counts: Each<usize, K>) -> usize {
        let own = |(lane, &count): (usize, &usize)| if self.bits >> lane & 1 == 1 { count } else { 0 };
        counts.as_flattened().iter().enumerate().map(own).fold(0, usize::max)
    }

    #[inline(always)]
    pub fn limits(self, limits: Each<usize, K>) -> Limits<S, K> {
        let negated = vectors!(|k| each(|lane| !limits[k][lane]));
        Limits(self.counts(limits), !self.most(negated))
    }

    #[inline(always)]
    pub fn counts(self, counts: Each<usize, K>) -> Counts<S, K> {
        let simd = self.simd;
        boiled!(simd, Counts(vectors!(|k| u64x8::load_array(simd, each(|lane| counts[k][lane] as u64)))))
    }

    /// The live lanes whose limits `counter` is below.
    #[inline(always)]
    pub fn below(self, counter: usize, Limits(limits, least): Limits<S, K>) -> Self {
        if counter < least {
            return self;
        }
        let bits = self.bits
            & boiled!(self.simd, {
                let bits =
                    vectors!(|k| (limits.0[k].simd_gt(counter as u64).to_bitmask() as u16) << (k * WIDTH));
                bits[0] | bits[K - 1]
            });
        self.only(self.flags_of(bits), bits)
    }

    /// `counts`, with one more in each live lane.
    #[inline(always)]
    pub fn count(self, counts: Counts<S, K>) -> Counts<S, K> {
        let Self { simd, bits, .. } = self;
        boiled!(simd, {
            Counts(vectors!(|k| {
                let lanes = mask64x8::from_bitmask(simd, u64::from(bits >> (k * WIDTH)) & 0xff);
                lanes.select(counts.0[k] + 1, counts.0[k])
            }))
        })
    }
}
