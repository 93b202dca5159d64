//! Storage formats, described level by level.

/// How one level finds the coordinates below an entry of the level above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Every coordinate is there, so none is stored. Only a first level is dense.
    Dense,
    /// A sorted run of coordinates for each parent.
    Compressed,
    /// Compressed, with a coordinate repeated for each entry below it.
    Repeated,
    /// One coordinate for each position of a repeated level.
    Singleton,
    /// Compressed over dense blocks of this many rows and columns, each stored by rows.
    Blocks([usize; 2]),
}

/// The levels of a format, from the outermost.
pub trait Layout: Send + Sync + 'static {
    /// The kind of a level, and the dimension that it stores.
    fn level(at: usize) -> (Kind, usize);
}

/// One level, as a type. A pair of them is a [`Layout`].
pub trait LevelType: Send + Sync + 'static {
    const LEVEL: (Kind, usize);
}

macro_rules! levels {
    ($($kind:ident)*) => {$(
        pub enum $kind<const DIMENSION: usize> {}

        impl<const DIMENSION: usize> LevelType for $kind<DIMENSION> {
            const LEVEL: (Kind, usize) = (Kind::$kind, DIMENSION);
        }
    )*};
}
levels!(Dense Compressed Repeated Singleton);

pub enum Blocks<const R: usize, const C: usize> {}

impl<const R: usize, const C: usize> LevelType for Blocks<R, C> {
    const LEVEL: (Kind, usize) = {
        assert!(R > 0 && C > 0, "a block needs at least one row and one column");
        (Kind::Blocks([R, C]), 1)
    };
}

impl<Outer: LevelType, Inner: LevelType> Layout for (Outer, Inner) {
    #[inline(always)]
    fn level(at: usize) -> (Kind, usize) {
        if at == 0 { Outer::LEVEL } else { Inner::LEVEL }
    }
}

/// A compressed level for each dimension, in order.
pub enum AllCompressed {}

impl Layout for AllCompressed {
    #[inline(always)]
    fn level(at: usize) -> (Kind, usize) {
        (Kind::Compressed, at)
    }
}

/// The rows and columns of a block, in a format that has blocks.
#[inline(always)]
pub(super) fn block<L: Layout>() -> Option<[usize; 2]> {
    if let (Kind::Blocks(block), _) = L::level(1) { Some(block) } else { None }
}

/// An index or a shape, put in the order of the levels.
#[inline(always)]
pub(super) fn by_level<L: Layout, const RANK: usize>(index: [usize; RANK]) -> [usize; RANK] {
    std::array::from_fn(|level| index[L::level(level).1])
}
