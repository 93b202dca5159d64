//! Assembles a tensor from entries that come in the order of its levels.

use super::layout::{Kind, Layout, block, by_level};
use super::pattern::{Pattern, narrow};
use super::tail::Tail;
use super::{Element, Tensor};
use pullback_runtime::buffers::prefer_huge_pages;
use std::marker::PhantomData;
use std::sync::Arc;

/// `Vec::reserve`, in huge pages if it comes to that.
#[inline(always)]
pub(super) fn make_room<T>(items: &mut Vec<T>, more: usize) {
    #[cold]
    fn grow<T>(items: &mut Vec<T>, more: usize) {
        items.reserve(more);
        prefer_huge_pages(items.as_ptr(), items.capacity());
    }
    if items.capacity() - items.len() < more {
        grow(items, more);
    }
}

/// Entries are pushed to the last level, and each fiber of them is then closed with its index.
pub struct Builder<T, L, const RANK: usize> {
    /// The allocation that the finished pattern goes in.
    pattern: Arc<Pattern<RANK>>,
    /// Its positions hold only where each fiber starts, and it lacks its last coordinates.
    upper: Pattern<RANK>,
    coordinates: Vec<u32>,
    values: Vec<T>,
    closed: usize,
    layout: PhantomData<L>,
}

impl<T: Element, L: Layout, const RANK: usize> Builder<T, L, RANK> {
    pub fn new(shape: [usize; RANK], room: usize) -> Self {
        let pattern = Arc::new(Pattern::unbuilt::<L>(shape));
        Self::reusing(Tensor { pattern, values: Vec::new(), layout: PhantomData }, room)
    }

    /// Builds in the storage of `old`, whose shape it takes. `room` is a guess at the entries to come.
    pub fn reusing(old: Tensor<T, L, RANK>, room: usize) -> Self {
        let Tensor { mut pattern, mut values, layout } = old;
        let mut upper = Pattern::unbuilt::<L>(pattern.shape);
        match Arc::get_mut(&mut pattern) {
            Some(own) => std::mem::swap(own, &mut upper),
            None => pattern = Arc::new(upper.clone()),
        }
        for level in &mut upper.levels {
            level.positions.clear();
            level.coordinates.clear();
        }
        if L::level(0).0 == Kind::Dense {
            let rows = Self::dense_len(&upper);
            make_room(&mut upper.levels[RANK - 1].positions, rows + 1);
        }
        let mut coordinates = std::mem::take(&mut upper.levels[RANK - 1].coordinates);
        values.clear();
        // Storage that is there already was sized by a real result, which beats a guess.
        if values.capacity() == 0 {
            make_room(&mut values, room);
            make_room(&mut coordinates, room);
        }
        Self { pattern, upper, coordinates, values, closed: 0, layout }
    }

    fn dense_len(pattern: &Pattern<RANK>) -> usize {
        pattern.shape[L::level(0).1] / pattern.block()[0]
    }

    /// Where the entries of the next fiber are pushed.
    #[inline(always)]
    pub fn tail(&mut self) -> Tail<'_, T> {
        Tail::new(&mut self.coordinates, &mut self.values)
    }

    /// Pushes sorted coordinates, with a value for each.
    #[inline(always)]
    pub(super) fn extend(&mut self, coordinates: &[u32], values: impl Iterator<Item = T>) {
        make_room(&mut self.coordinates, coordinates.len());
        make_room(&mut self.values, coordinates.len());
        self.coordinates.extend_from_slice(coordinates);
        self.values.extend(values);
    }

    /// Files what was pushed since the last call under these coordinates of the upper levels.
    #[inline(always)]
    pub fn close(&mut self, upper: &[usize]) {
        let start = self.closed;
        let end = self.coordinates.len();
        if start == end {
            return;
        }
        self.closed = end;
        let levels = &mut self.upper.levels;
        match L::level(0).0 {
            Kind::Dense => {
                let starts = &mut levels[RANK - 1].positions;
                while starts.len() <= upper[0] {
                    starts.push(narrow(start));
                }
            }
            Kind::Repeated => levels[0].coordinates.resize(end, upper[0] as u32),
            _ => {
                let is_same = |&at: &usize| levels[at].coordinates.last() == Some(&(upper[at] as u32));
                for at in (0..RANK - 1).take_while(is_same).count()..RANK - 1 {
                    levels[at].coordinates.push(upper[at] as u32);
                    let below = &mut levels[at + 1];
                    below.positions.push(narrow(if at + 2 == RANK {
                        start
                    } else {
                        below.coordinates.len()
                    }));
                }
            }
        }
    }

    /// Adds an entry that comes after all others, and says where its value is. In a format with blocks
    /// it may also be in the last block.
    pub(super) fn append(&mut self, index: [usize; RANK], is_new_block: bool) -> &mut T {
        let (index, offset) = self.upper.split(index);
        let coordinates = by_level::<L, RANK>(index);
        let block_len = self.upper.block_len();
        if is_new_block {
            self.coordinates.push(coordinates[RANK - 1] as u32);
            self.values.resize(self.values.len() + block_len, T::default());
            self.close(&coordinates);
        }
        let at = self.values.len() - block_len + offset;
        &mut self.values[at]
    }

    pub fn finish(self) -> Tensor<T, L, RANK> {
        let Self { mut pattern, mut upper, coordinates, values, layout, .. } = self;
        narrow(values.len());
        upper.levels[RANK - 1].coordinates = coordinates;
        let dense_len = (L::level(0).0 == Kind::Dense).then(|| Self::dense_len(&upper));
        for (at, level) in upper.levels.iter_mut().enumerate() {
            let end = narrow(level.coordinates.len());
            match (level.kind, dense_len) {
                (Kind::Dense | Kind::Singleton, _) => {}
                (_, Some(len)) => level.positions.resize(len + 1, end),
                _ if at == 0 => level.positions.extend([0, end]),
                _ => level.positions.push(end),
            }
        }
        *Arc::make_mut(&mut pattern) = upper;
        Tensor { pattern, values, layout }
    }

    /// The tensor of these entries, which are within its shape. Duplicates are summed in their order.
    pub(super) fn collect(mut self, mut entries: Vec<([u32; RANK], T)>) -> Tensor<T, L, RANK> {
        // Counting takes room for each row and each column.
        let is_countable = self.upper.shape.iter().all(|&len| len / 4 <= entries.len());
        if RANK == 2 && block::<L>().is_none() && is_countable {
            return self.collect_by_counting(&entries);
        }
        let widen = |index: [u32; RANK]| index.map(|coordinate| coordinate as usize);
        let key = |index: [u32; RANK]| {
            let index = widen(index);
            by_level::<L, RANK>(
                block::<L>().map_or(index, |block| std::array::from_fn(|at| index[at] / block[at])),
            )
        };
        entries.sort_by_key(|&(index, _)| (key(index), block::<L>().map(|_| index)));
        let mut last = None;
        for (index, value) in entries {
            let slot = self.append(widen(index), last.map(key) != Some(key(index)));
            *slot = if last == Some(index) { slot.__plus(value) } else { value };
            last = Some(index);
        }
        self.finish()
    }

    /// The same for a matrix. A counting sort brings each fiber together, so that only its distinct entries
    /// have to be sorted.
    fn collect_by_counting(mut self, entries: &[([u32; RANK], T)]) -> Tensor<T, L, RANK> {
        let outer = L::level(0).1;
        let inner = L::level(1).1;
        let mut ends = vec![0_u32; self.upper.shape[outer] + 1];
        entries.iter().for_each(|(index, _)| ends[index[outer] as usize + 1] += 1);
        (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let mut by_fiber = Vec::new();
        make_room(&mut by_fiber, entries.len());
        by_fiber.resize(entries.len(), (0, T::default()));
        for &(index, value) in entries {
            let end = &mut ends[index[outer] as usize];
            by_fiber[*end as usize] = (index[inner], value);
            *end += 1;
        }

        // Where each coordinate is in `distinct`, if what is there has it.
        let mut places = vec![0_u32; self.upper.shape[inner]];
        let mut distinct: Vec<(u32, T)> = Vec::new();
        let mut start = 0;
        for (fiber, &end) in ends[..ends.len() - 1].iter().enumerate() {
            distinct.clear();
            for &(coordinate, value) in &by_fiber[start..end as usize] {
                let place = &mut places[coordinate as usize];
                match distinct.get_mut(*place as usize) {
                    Some((known, sum)) if *known == coordinate => *sum = sum.__plus(value),
                    _ => {
                        *place = distinct.len() as u32;
                        distinct.push((coordinate, value));
                    }
                }
            }
            distinct.sort_unstable_by_key(|&(coordinate, _)| coordinate);
            self.coordinates.extend(distinct.iter().map(|&(coordinate, _)| coordinate));
            self.values.extend(distinct.iter().map(|&(_, value)| value));
            self.close(&[fiber]);
            start = end as usize;
        }
        // Duplicates may have left most of the room unused.
        self.coordinates.shrink_to_fit();
        self.values.shrink_to_fit();
        self.finish()
    }
}
