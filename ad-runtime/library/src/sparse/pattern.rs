//! Where a tensor's entries are. Tensors with the same entries can share one pattern.

use super::Error;
use super::layout::{Kind, Layout, block};
use std::ops::Range;

/// The longest dimension, and the most entries. Positions and coordinates are `u32`s.
pub const LIMIT: usize = u32::MAX as usize;

/// A count of entries as a position, which never wraps.
#[inline(always)]
pub(super) fn narrow(count: usize) -> u32 {
    u32::try_from(count).expect("a sparse tensor holds at most 4294967295 entries")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Level {
    pub kind: Kind,
    pub dimension: usize,
    /// The coordinates below the parent `p` are at `positions[p]..positions[p + 1]`.
    pub positions: Vec<u32>,
    pub coordinates: Vec<u32>,
}

/// Its entries are sorted, level by level, and no index occurs twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern<const RANK: usize> {
    pub shape: [usize; RANK],
    pub levels: [Level; RANK],
}

/// The first position in `fiber` whose coordinate is at least `wanted`, or else its end.
#[inline]
pub fn seek(coordinates: &[u32], fiber: Range<usize>, wanted: usize) -> usize {
    fiber.start + coordinates[fiber].partition_point(|&coordinate| (coordinate as usize) < wanted)
}

/// The same along one row of blocks, where each block takes `width` positions.
#[inline]
pub fn seek_in_blocks(coordinates: &[u32], fiber: Range<usize>, wanted: usize, width: usize) -> usize {
    let at = seek(coordinates, fiber.start / width..fiber.end / width, wanted / width);
    let is_inside = at * width < fiber.end && coordinates[at] as usize == wanted / width;
    (at * width + if is_inside { wanted % width } else { 0 }).max(fiber.start)
}

impl Level {
    /// The positions below `parent`, which is a range because a repeated level has several.
    #[inline]
    fn fiber(&self, parent: Range<usize>) -> Range<usize> {
        match self.kind {
            Kind::Dense | Kind::Singleton => parent,
            Kind::Compressed | Kind::Repeated | Kind::Blocks(_) => {
                self.positions[parent.start] as usize..self.positions[parent.end] as usize
            }
        }
    }

    /// The positions of a coordinate below `parent`. If there are none, the range is where it belongs.
    #[inline]
    fn find(&self, parent: Range<usize>, coordinate: usize) -> Range<usize> {
        if self.kind == Kind::Dense {
            return coordinate..coordinate + 1;
        }
        let fiber = self.fiber(parent);
        let start = seek(&self.coordinates, fiber.clone(), coordinate);
        match self.kind {
            Kind::Repeated => start..seek(&self.coordinates, start..fiber.end, coordinate + 1),
            _ => {
                start
                    ..start + usize::from(start < fiber.end && self.coordinates[start] as usize == coordinate)
            }
        }
    }
}

impl<const RANK: usize> Pattern<RANK> {
    /// Refuses a shape that the format cannot hold.
    pub(super) fn admit<L: Layout>(shape: [usize; RANK]) -> Result<(), Error> {
        const { assert!(RANK > 0, "a sparse tensor has at least one dimension") };
        if shape.iter().any(|&len| len > LIMIT) {
            return Err(Error::new(format!(
                "the shape {shape:?} has a dimension above the limit of {LIMIT}"
            )));
        }
        match block::<L>() {
            Some(block) if shape.iter().zip(block).any(|(len, side)| len % side != 0) => {
                Err(Error::new(format!("the shape {shape:?} is not a whole number of {block:?} blocks")))
            }
            _ => Ok(()),
        }
    }

    /// Levels with empty arrays, which are yet to be built.
    pub(super) fn unbuilt<L: Layout>(shape: [usize; RANK]) -> Self {
        let level = |at| {
            let (kind, dimension) = L::level(at);
            Level { kind, dimension, positions: Vec::new(), coordinates: Vec::new() }
        };
        Self { shape, levels: std::array::from_fn(level) }
    }

    /// The extent of a block in each dimension; 1 in a format without blocks.
    #[inline]
    pub(super) fn block(&self) -> [usize; RANK] {
        match self.levels[RANK - 1].kind {
            Kind::Blocks(block) => std::array::from_fn(|dimension| block[dimension]),
            _ => [1; RANK],
        }
    }

    /// The index of the block that holds `index`, and its offset there.
    #[inline]
    pub(super) fn split(&self, mut index: [usize; RANK]) -> ([usize; RANK], usize) {
        let mut offset = 0;
        if let Kind::Blocks(block) = self.levels[RANK - 1].kind {
            for (coordinate, side) in index.iter_mut().zip(block) {
                (*coordinate, offset) = (*coordinate / side, offset * side + *coordinate % side);
            }
        }
        (index, offset)
    }

    #[inline]
    pub(super) fn block_len(&self) -> usize {
        self.block().iter().product()
    }

    pub fn nnz(&self) -> usize {
        self.levels[RANK - 1].coordinates.len() * self.block_len()
    }

    #[inline]
    pub(super) fn contains(&self, index: [usize; RANK]) -> bool {
        index.iter().zip(self.shape).all(|(&coordinate, len)| coordinate < len)
    }

    #[inline]
    fn descend(&self, coordinates: impl Iterator<Item = usize>) -> Option<Range<usize>> {
        self.levels.iter().zip(coordinates).try_fold(0..1, |parent, (level, coordinate)| {
            let found = (coordinate < self.shape[level.dimension]).then(|| level.find(parent, coordinate));
            found.filter(|found| !found.is_empty())
        })
    }

    /// The position of an entry among the values.
    #[inline]
    pub fn locate(&self, index: [usize; RANK]) -> Option<usize> {
        let (index, offset) = self.contains(index).then(|| self.split(index))?;
        Some(
            self.descend(self.levels.iter().map(|level| index[level.dimension]))?.start * self.block_len()
                + offset,
        )
    }

    /// The positions of the entries that have these coordinates on all levels but the last.
    #[inline]
    pub(super) fn last_fiber(&self, upper: &[usize]) -> Range<usize> {
        self.descend(upper.iter().copied()).map_or(0..0, |parent| self.levels[RANK - 1].fiber(parent))
    }

    /// The positions and the coordinates of a level.
    #[inline(always)]
    pub fn arrays(&self, level: usize) -> (&[u32], &[u32]) {
        (&self.levels[level].positions, &self.levels[level].coordinates)
    }

    /// Adds an absent entry, with the rest of its block, and returns the positions of their values.
    pub(super) fn insert(&mut self, index: [usize; RANK]) -> Range<usize> {
        let (index, _) = self.split(index);
        let mut parent = 0..1;
        let mut is_new = false;
        for level in &mut self.levels {
            if is_new && level.kind != Kind::Singleton {
                level.positions.insert(parent.start, level.positions[parent.start]);
            }
            let coordinate = index[level.dimension];
            let found = level.find(parent.clone(), index[level.dimension]);
            is_new = found.is_empty() || level.kind == Kind::Repeated;
            if is_new {
                level.coordinates.insert(found.start, narrow(coordinate));
                let later = level.positions.iter_mut().skip(parent.end);
                later.for_each(|position| *position = narrow(*position as usize + 1));
            }
            // The singleton level has not grown yet, so its fiber is still the old one.
            parent = if level.kind == Kind::Repeated { found } else { found.start..found.start + 1 };
        }
        parent.start * self.block_len()..parent.end * self.block_len()
    }

    /// The index of each entry, in the order of the values.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = [usize; RANK]> {
        let block = self.block();
        let block_len = self.block_len();
        let mut parents = [0; RANK];
        (0..self.nnz()).map(move |position| {
            let (mut at, mut offset) =
                if block_len == 1 { (position, 0) } else { (position / block_len, position % block_len) };
            let mut index = [0; RANK];
            for (level, parent) in self.levels.iter().zip(&mut parents).rev() {
                index[level.dimension] =
                    if level.kind == Kind::Dense { at } else { level.coordinates[at] as usize };
                if !level.positions.is_empty() {
                    while level.positions[*parent + 1] as usize <= at {
                        *parent += 1;
                    }
                    at = *parent;
                }
            }
            if block_len > 1 {
                for (coordinate, side) in index.iter_mut().zip(block).rev() {
                    (*coordinate, offset) = (*coordinate * side + offset % side, offset / side);
                }
            }
            index
        })
    }
}
