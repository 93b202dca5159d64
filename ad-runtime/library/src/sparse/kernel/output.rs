//! Sparse results whose entries do not simply come in order.

use crate::sparse::builder::{Builder, make_room};
use crate::sparse::layout::{Layout, by_level};
use crate::sparse::pattern::Pattern;
use crate::sparse::{Element, Tensor};
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

/// Up to this many coordinates are sorted by insertion, and more through a bitmap.
const FEW: usize = 32;

/// One fiber of a result, expanded to its full length so that it can be written in any order.
pub struct Workspace<T> {
    values: Vec<T>,
    filled: Vec<bool>,
    /// The coordinates that are filled, in the order of their first write.
    added: Vec<u32>,
    /// A bit for each coordinate, all clear between fibers, and the words that have one set.
    bits: Vec<u64>,
    words: Vec<u32>,
    fill: T,
}

/// A workspace while a fiber is written. It is a local of the loop, so that it stays in registers.
pub struct Expanded<'a, T> {
    values: &'a mut [T],
    filled: &'a mut [bool],
    added: &'a mut [u32],
    pub count: usize,
}

impl<T: Element> Workspace<T> {
    /// An entry starts as `fill`.
    pub fn new(len: usize, fill: T) -> Self {
        let values = vec![fill; len];
        let filled = vec![false; len];
        let added = vec![0; len];
        Self { values, filled, added, bits: vec![0; len.div_ceil(64)], words: Vec::new(), fill }
    }

    #[inline(always)]
    pub fn expand(&mut self) -> Expanded<'_, T> {
        let len = self.values.len();
        Expanded {
            values: &mut self.values,
            filled: &mut self.filled[..len],
            added: &mut self.added,
            count: 0,
        }
    }

    /// Moves the `count` entries that were written to the result, in order.
    #[inline]
    pub fn compress<L: Layout, const RANK: usize>(
        &mut self,
        count: usize,
        builder: &mut Builder<T, L, RANK>,
    ) {
        let added = &mut self.added[..count];
        if count <= FEW {
            sort_by_insertion(added);
        } else {
            sort_by_bitmap(added, &mut self.bits, &mut self.words);
        }
        let values = &mut self.values[..];
        let fill = self.fill;
        let filled = &mut self.filled[..values.len()];
        let take = |&coordinate: &u32| {
            filled[coordinate as usize] = false;
            std::mem::replace(&mut values[coordinate as usize], fill)
        };
        builder.extend(added, added.iter().map(take));
    }
}

impl<T> Expanded<'_, T> {
    #[inline(always)]
    pub fn slot(&mut self, coordinate: usize) -> &mut T {
        let slot = &mut self.values[coordinate];
        if !self.filled[coordinate] {
            self.filled[coordinate] = true;
            self.added[self.count] = coordinate as u32;
            self.count += 1;
        }
        slot
    }
}

#[inline]
fn sort_by_insertion(items: &mut [u32]) {
    for next in 1..items.len() {
        let item = items[next];
        let mut at = next;
        while at > 0 && items[at - 1] > item {
            items[at] = items[at - 1];
            at -= 1;
        }
        items[at] = item;
    }
}

/// Neighbours share a word, so there are far fewer words to sort than coordinates.
fn sort_by_bitmap(items: &mut [u32], bits: &mut [u64], words: &mut Vec<u32>) {
    words.clear();
    words.resize(items.len(), 0);
    let mut count = 0;
    for &item in &*items {
        let word = &mut bits[item as usize / 64];
        words[count] = item / 64;
        count += usize::from(*word == 0);
        *word |= 1 << (item % 64);
    }
    words[..count].sort_unstable();
    let mut sorted = items.iter_mut();
    for &word in &words[..count] {
        let mut rest = std::mem::take(&mut bits[word as usize]);
        for item in sorted.by_ref().take(rest.count_ones() as usize) {
            *item = word * 64 + rest.trailing_zeros();
            rest &= rest - 1;
        }
    }
}

/// A whole result that is written in any order. Entries that do come in order are only appended.
pub struct Scattered<T, L, const RANK: usize> {
    ordered: Vec<([u32; RANK], T)>,
    others: BTreeMap<[u32; RANK], T>,
    fill: T,
    layout: PhantomData<L>,
}

impl<T: Element, L: Layout, const RANK: usize> Scattered<T, L, RANK> {
    pub fn new(_: &Tensor<T, L, RANK>, fill: T) -> Self {
        Self { ordered: Vec::new(), others: BTreeMap::new(), fill, layout: PhantomData }
    }

    /// `index` has to be within the shape.
    pub fn slot(&mut self, index: [usize; RANK]) -> &mut T {
        let index = index.map(|coordinate| coordinate as u32);
        let key = |index: [u32; RANK]| by_level::<L, RANK>(index.map(|coordinate| coordinate as usize));
        if self.ordered.last().is_none_or(|last| key(last.0) < key(index)) {
            return &mut self.ordered.push_mut((index, self.fill)).1;
        }
        match self.ordered.binary_search_by_key(&key(index), |entry| key(entry.0)) {
            Ok(at) => &mut self.ordered[at].1,
            Err(_) => self.others.entry(index).or_insert(self.fill),
        }
    }

    pub fn finish(mut self, builder: Builder<T, L, RANK>) -> Tensor<T, L, RANK> {
        self.ordered.extend(self.others);
        builder.collect(self.ordered)
    }
}

/// Gives a result the pattern of an operand, with every value `fill`.
pub fn share<'a, T: Element, L: Layout, const RANK: usize>(
    result: &'a mut Tensor<T, L, RANK>,
    pattern: &Arc<Pattern<RANK>>,
    fill: T,
) -> &'a mut [T] {
    assert_eq!(result.shape(), pattern.shape, "mismatched shapes");
    result.pattern = pattern.clone();
    result.values.clear();
    make_room(&mut result.values, pattern.nnz());
    result.values.resize(pattern.nnz(), fill);
    &mut result.values
}

/// `Tensor::zeros(shape)` in the storage of `old`.
#[track_caller]
pub fn emptied<T: Element, L: Layout, const RANK: usize>(
    old: &mut Tensor<T, L, RANK>,
    shape: [usize; RANK],
) -> Tensor<T, L, RANK> {
    Tensor::<T, L, RANK>::require(shape);
    let mut tensor = std::mem::take(old);
    match Arc::get_mut(&mut tensor.pattern) {
        Some(pattern) => pattern.shape = shape,
        None => tensor.pattern = Arc::new(Pattern::unbuilt::<L>(shape)),
    }
    Builder::reusing(tensor, 0).finish()
}

/// Notes the position of each entry of one fiber under its coordinate.
#[inline]
pub fn number_fiber<const RANK: usize>(pattern: &Pattern<RANK>, upper: &[usize], slots: &mut [u32]) {
    let fiber = pattern.last_fiber(upper);
    for (&coordinate, position) in pattern.levels[RANK - 1].coordinates[fiber.clone()].iter().zip(fiber) {
        slots[coordinate as usize] = position as u32;
    }
}
