//! Scratch that holds a float for each lane: transposed rows, partial gradients, and the terms of a sum.

use super::{Each, Live, Pack, Ramp, Stored, Term, Vector, WIDTH, each};
use crate::buffers::{Buffer, reserve};
use crate::simd::{Element, Masked};
use fearless_simd::prelude::*;
use std::hint::cold_path;

/// Two mebibytes. Past that, partial gradients would leave the cache, and summing the lanes is as quick.
const MOST_COLUMNS: usize = 1 << 15;

/// Transposes the vector `$row` of each `$lane` into the vectors `$k` of a block of slots.
macro_rules! fill {
    ($block:expr, $k:ident, |$lane:ident| $row:expr) => { fill!($block, $k, |$lane| $row, 0 1 2 3 4 5 6 7) };
    ($block:expr, $k:ident, |$lane:ident| $row:expr, $($at:literal)*) => {{
        let columns = shuffled(shuffled(shuffled([$({ let $lane: usize = $at; $row }),*])));
        $($block[$at][$k] = Stored(columns[$at].to_array());)*
    }};
}

/// A run of slots that grows between packs, as far as earlier packs have reached.
#[derive(Default)]
pub struct Columns<F, const K: usize> {
    slots: Buffer<[Stored<F>; K]>,
    demand: Demand,
}

#[derive(Default)]
struct Demand {
    columns: usize,
    misses: usize,
}

/// The columns as one pack sees them. Nothing takes its address, so it stays in registers.
pub struct View<'a, F, const K: usize> {
    slots: &'a mut [[Stored<F>; K]],
    start: usize,
    demand: &'a mut Demand,
}

impl Demand {
    #[inline(always)]
    fn miss(&mut self, column: usize) {
        self.misses += 1;
        if column < MOST_COLUMNS {
            self.columns = self.columns.max(column + 1);
        }
    }
}

impl<F: Element, const K: usize> Columns<F, K> {
    #[inline(always)]
    pub fn new() -> Self {
        Self::default()
    }

    #[inline(never)]
    fn grow(&mut self) {
        let len = self.demand.columns.next_multiple_of(WIDTH);
        reserve(&mut self.slots, len);
        self.slots.resize(len, [Stored::default(); K]);
    }

    /// Partial sums for the floats of a shadow from `start` on.
    #[inline(always)]
    pub fn partials(&mut self, start: usize) -> View<'_, F, K> {
        // Columns never cost much more than the misses that asked for them, however far apart those were.
        if self.slots.len() < self.demand.columns && self.demand.columns <= 4 * self.demand.misses {
            self.grow();
        }
        View { slots: &mut self.slots, start, demand: &mut self.demand }
    }
}

impl<F: Element> Columns<F, 1> {
    #[inline(always)]
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    /// The index and the total of each partial sum that has any.
    #[inline(always)]
    pub fn sums(&self, start: usize) -> impl Iterator<Item = (usize, F)> + use<'_, F> {
        let totals = self
            .slots
            .iter()
            .map(|&[Stored([a, b, c, d, e, f, g, h])]| ((a + e) + (c + g)) + ((b + f) + (d + h)));
        totals
            .enumerate()
            .filter(|&(_, total)| total != F::default())
            .map(move |(at, total)| (start.wrapping_add(at), total))
    }
}

impl<S: Masked, F: Element, const K: usize> Live<S, F, K> {
    /// Transposes the lanes' rows, which are `step` apart from `start` on.
    #[inline(always)]
    pub fn rows<'a>(
        self,
        columns: &'a mut Columns<F, K>,
        floats: &[F],
        start: usize,
        step: usize,
    ) -> View<'a, F, K> {
        let View { slots, demand, .. } = columns.partials(start);
        let row = |lane: usize| {
            floats.get(Ramp { first: start, step }.lane(lane.min(self.highest))..).unwrap_or_default()
        };
        let filled = transpose(self.simd, slots, &vectors!(|k| each(|lane| row(k * WIDTH + lane))));
        View { slots: &mut slots[..filled], start, demand }
    }

    #[inline(always)]
    pub fn column(self, rows: &mut View<F, K>, floats: &[F], at: Ramp) -> Pack<S, F, K> {
        let column = at.first.wrapping_sub(rows.start);
        match rows.slots.get(column) {
            Some(&slot) => self.unslot(slot),
            None => {
                cold_path();
                rows.demand.miss(column);
                self.stride(floats, at)
            }
        }
    }

    /// Gives the sum of the lanes if there is no partial sum for `index`.
    #[inline(always)]
    pub fn add_partial(self, partials: &mut View<F, 1>, index: usize, term: impl Term<S, F, K>) -> Option<F> {
        let column = index.wrapping_sub(partials.start);
        let Some([slot]) = partials.slots.get_mut(column) else {
            cold_path();
            partials.demand.miss(column);
            return Some(self.total(term));
        };
        let mut sum = Vector::<S, F>::load_array(self.simd, slot.0);
        for k in 0..K {
            sum = term.added_to(sum, k, self.flags.0[k]);
        }
        *slot = Stored(sum.to_array());
        None
    }
}

/// Rows of one length, one for each iteration of a loop.
pub struct Table<'a, R, F, const K: usize> {
    rows: &'a [R],
    width: usize,
    /// Serves for rows that fit in a vector, where drawing from the pool would cost as much as the loop.
    narrow: [[Stored<F>; K]; WIDTH],
    columns: Columns<F, K>,
}

/// The rows of one pack, transposed.
pub struct Rows<'a, R, F, const K: usize> {
    rows: &'a [R],
    width: usize,
    columns: View<'a, F, K>,
}

impl<'a, R: AsRef<[F]>, F: Element, const K: usize> Table<'a, R, F, K> {
    /// `None` if a row is missing, or of another length than the first.
    #[inline(always)]
    pub fn of(rows: &'a [R], start: usize, count: usize) -> Option<Self> {
        let rows = rows.get(start..)?.get(..count)?;
        let width = rows.first()?.as_ref().len();
        let differences = rows.iter().fold(0, |bits, row| bits | row.as_ref().len() ^ width);
        let narrow = [[Stored::default(); K]; WIDTH];
        (differences == 0).then(|| Self { rows, width, narrow, columns: Columns::new() })
    }

    #[inline(always)]
    pub fn rows<S: Masked>(&mut self, live: Live<S, F, K>, first: usize) -> Rows<'_, R, F, K> {
        let rows = &self.rows[first..][..=live.highest];
        let width = self.width;
        let View { mut slots, start, demand } = self.columns.partials(0);
        let row = |lane: usize| rows[lane.min(live.highest)].as_ref();
        let filled = if (1..=WIDTH).contains(&width) {
            let present = Live::<S, F, 1>::all(live.simd).first(width);
            for k in 0..K {
                // A pack that is not full takes the slower way, which repeats its last row.
                match rows.get(k * WIDTH..).and_then(<[R]>::first_chunk::<WIDTH>) {
                    Some(own) => {
                        fill!(self.narrow, k, |lane| present.load(&own[lane].as_ref()[..width], 0).0[0])
                    }
                    None if k * WIDTH < rows.len() => {
                        fill!(self.narrow, k, |lane| present.load(row(k * WIDTH + lane), 0).0[0])
                    }
                    None => {}
                }
            }
            slots = &mut self.narrow;
            width
        } else {
            transpose(live.simd, slots, &vectors!(|k| each(|lane| row(k * WIDTH + lane))))
        };
        Rows { rows, width, columns: View { slots: &mut slots[..filled], start, demand } }
    }
}

impl<R: AsRef<[F]>, F: Element, const K: usize> Rows<'_, R, F, K> {
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn column<S: Simd>(&mut self, live: Live<S, F, K>, column: usize) -> Pack<S, F, K> {
        if let Some(&slot) = self.columns.slots.get(column) {
            return live.unslot(slot);
        }
        cold_path();
        self.columns.demand.miss(column);
        let mut each = live.unset();
        each.as_flattened_mut().iter_mut().zip(self.rows).for_each(|(own, row)| *own = row.as_ref()[column]);
        live.floats(each)
    }
}

/// Fills as many slots as there are columns in bounds, and says how many.
#[inline(never)]
fn transpose<S: Masked, F: Element, const K: usize>(
    simd: S,
    slots: &mut [[Stored<F>; K]],
    rows: &Each<&[F], K>,
) -> usize {
    let len = rows.as_flattened().iter().fold(slots.len(), |len, row| len.min(row.len()));
    let whole = len / WIDTH;
    let rest = len % WIDTH;
    // There are whole blocks of slots, so the last columns have one too.
    let blocks = &mut slots.as_chunks_mut::<WIDTH>().0[..len.div_ceil(WIDTH)];
    simd.vectorize(
        #[inline(always)]
        || {
            for (k, rows) in rows.iter().enumerate() {
                let chunks = each(|lane| &rows[lane].as_chunks::<WIDTH>().0[..whole]);
                for (at, block) in blocks[..whole].iter_mut().enumerate() {
                    fill!(block, k, |lane| Vector::<S, F>::load_array(simd, chunks[lane][at]));
                }
                if let Some(block) = blocks.get_mut(whole) {
                    let last = Live::<S, F, 1>::all(simd).first(rest);
                    fill!(block, k, |lane| last.load(rows[lane], whole * WIDTH).0[0]);
                }
            }
        },
    );
    len
}

/// A perfect shuffle of 64 floats. Three of them transpose the floats.
#[inline(always)]
fn shuffled<S: Simd, V: SimdBase<S>>([a, b, c, d, e, f, g, h]: [V; WIDTH]) -> [V; WIDTH] {
    let (a, e) = a.interleave(e);
    let (b, f) = b.interleave(f);
    let (c, g) = c.interleave(g);
    let (d, h) = d.interleave(h);
    [a, e, b, f, c, g, d, h]
}

/// What each lane has added to a sum, in order.
#[derive(Default)]
pub struct Terms<F, const K: usize>(Buffer<[Stored<F>; K]>);

impl<F: Element, const K: usize> Terms<F, K> {
    #[inline(always)]
    pub fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    pub fn log<S: Simd>(&mut self, live: Live<S, F, K>, term: Pack<S, F, K>) {
        self.0.push(live.blend(term, live.constant(-0.0)).slot());
    }

    /// `sum` plus all the terms of each lane in turn. They are forgotten.
    #[inline]
    pub fn added_in_order(&mut self, sum: F) -> F {
        let sum = (0..K * WIDTH).fold(sum, |sum, lane| {
            self.0.iter().fold(sum, |sum, terms| sum + terms[lane / WIDTH].0[lane % WIDTH])
        });
        self.0.clear();
        sum
    }
}
