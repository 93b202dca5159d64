//! Storage formats as lists of levels. The other passes ask a level what it can do, and for the code
//! that does it; only this file knows the kinds.

use crate::ir::Ty;
use proc_macro2::{Ident, TokenStream};

#[derive(Clone, PartialEq)]
pub struct Format {
    /// The runtime's alias, and its arguments after the element type.
    alias: &'static str,
    arguments: Vec<syn::GenericArgument>,
    pub levels: Vec<Level>,
}

#[derive(Clone, PartialEq)]
pub struct Level {
    kind: Kind,
    pub dimension: usize,
}

#[derive(Clone, PartialEq)]
enum Kind {
    Dense,
    Compressed,
    Repeated,
    Singleton,
    /// The columns of one row of blocks, `C` positions to a block. The parent is a row, not a block.
    Blocks(Box<[syn::GenericArgument; 2]>),
    /// One coordinate, that of its parent. It stores nothing.
    Equal,
}

/// What a level's code refers to.
pub struct Arrays<'a> {
    pub positions: Ident,
    pub coordinates: Ident,
    pub runtime: &'a TokenStream,
}

/// The positions in a level that share a coordinate. There is one unless the level has repeats.
#[derive(Clone)]
pub struct Positions {
    pub start: TokenStream,
    pub end: TokenStream,
}

impl Positions {
    pub fn one(at: TokenStream) -> Self {
        Self { end: code!((#at + 1)), start: at }
    }
}

impl Format {
    pub const ALIASES: [&str; 7] = ["Csr", "Csc", "Dcsr", "Coo", "Bsr", "SparseVec", "Csf"];

    /// The format called `alias`. `rank` serves where the arguments do not give it as a number.
    pub fn named(alias: &str, arguments: &[syn::GenericArgument], rank: Option<usize>) -> Option<Self> {
        let (alias, outer, inner) = match (alias, arguments) {
            ("Csr", _) => ("Csr", (Kind::Dense, 0), (Kind::Compressed, 1)),
            ("Csc", _) => ("Csc", (Kind::Dense, 1), (Kind::Compressed, 0)),
            ("Coo", _) => ("Coo", (Kind::Repeated, 0), (Kind::Singleton, 1)),
            ("Bsr", [rows, columns]) => {
                ("Bsr", (Kind::Dense, 0), (Kind::Blocks(Box::new([rows.clone(), columns.clone()])), 1))
            }
            ("SparseVec", _) => return Some(Self::compressed(&[0])),
            ("Dcsr", _) => return Some(Self::compressed(&[0, 1])),
            ("Csf", _) => return Some(Self::compressed(&Vec::from_iter(0..rank.filter(|&rank| rank > 0)?))),
            _ => return None,
        };
        let levels = [outer, inner].map(|(kind, dimension)| Level { kind, dimension }).into();
        Some(Self { alias, arguments: arguments.into(), levels })
    }

    fn compressed(order: &[usize]) -> Self {
        let rank = proc_macro2::Literal::usize_unsuffixed(order.len());
        let levels = order.iter().map(|&dimension| Level { kind: Kind::Compressed, dimension }).collect();
        Self { alias: "Csf", arguments: vec![syn::parse_quote!(#rank)], levels }
    }

    /// The usual format for a tensor of this rank.
    pub fn usual(rank: usize) -> Self {
        Self::named(if rank == 2 { "Csr" } else { "Csf" }, &[], Some(rank)).expect("a tensor has a dimension")
    }

    /// The identity matrix, which stands for a test such as `i == j`.
    pub fn identity() -> Self {
        let levels =
            vec![Level { kind: Kind::Dense, dimension: 0 }, Level { kind: Kind::Equal, dimension: 1 }];
        Self { alias: "", arguments: Vec::new(), levels }
    }

    /// Whether a tensor of this format exists at run time.
    pub fn is_stored(&self) -> bool {
        !self.alias.is_empty()
    }

    pub fn rank(&self) -> usize {
        self.levels.len()
    }

    /// The format that a tensor is converted to, to be walked with its dimensions in `order`.
    pub fn reordered(&self, order: &[usize]) -> Self {
        let mut format = match self.levels[0].is_full() {
            true if !self.is_stored() => self.clone(),
            true => Self::usual(order.len()),
            false => Self::compressed(order),
        };
        format.levels.iter_mut().zip(order).for_each(|(level, &dimension)| level.dimension = dimension);
        format
    }

    /// The runtime's function that makes a [`reordered`](Self::reordered) format.
    pub fn reordering(&self) -> TokenStream {
        if self.levels[0].is_full() { code!(Reordered::transposed) } else { code!(Reordered::compressed) }
    }

    pub fn ty(&self, runtime: &TokenStream, element: &Ty) -> TokenStream {
        let alias = crate::local(self.alias);
        let arguments = &self.arguments;
        code!(#runtime::#alias::<#element, #(#arguments),*>)
    }
}

impl Level {
    /// Whether it has every coordinate, which is then its own position.
    pub fn is_full(&self) -> bool {
        self.kind == Kind::Dense
    }

    /// Whether no coordinate has two positions below one parent.
    pub fn is_unique(&self) -> bool {
        self.kind != Kind::Repeated
    }

    /// Whether a position indexes the coordinates and what lies below directly, so that a fiber is a
    /// run of memory, and a result can be built by appending.
    pub fn is_contiguous(&self) -> bool {
        !matches!(self.kind, Kind::Blocks(_) | Kind::Equal)
    }

    /// Whether a fiber has one coordinate at most.
    pub fn is_single(&self) -> bool {
        self.kind == Kind::Equal
    }

    /// The first position below `parent`, and the end.
    pub fn fiber(
        &self,
        Arrays { positions, .. }: &Arrays,
        Positions { start, end }: &Positions,
    ) -> TokenStream {
        match &self.kind {
            Kind::Dense | Kind::Singleton => code!((#start, #end)),
            Kind::Compressed | Kind::Repeated => {
                code!((#positions[#start] as usize, #positions[#end] as usize))
            }
            Kind::Blocks(block) => {
                let [rows, columns] = &**block;
                code! {
                    (
                        #positions[#start / #rows] as usize * #columns,
                        #positions[#start / #rows + 1] as usize * #columns
                    )
                }
            }
            Kind::Equal => code!((#start, usize::saturating_add(#start, 1))),
        }
    }

    pub fn coordinate(&self, Arrays { coordinates, .. }: &Arrays, at: &TokenStream) -> TokenStream {
        match &self.kind {
            Kind::Dense | Kind::Equal => at.clone(),
            Kind::Compressed | Kind::Repeated | Kind::Singleton => code!((#coordinates[#at] as usize)),
            Kind::Blocks(block) => {
                let columns = &block[1];
                code!((#coordinates[#at / #columns] as usize * #columns + #at % #columns))
            }
        }
    }

    /// The first position in `start..end` whose coordinate is at least `wanted`, or else `end`.
    pub fn seek(&self, arrays: &Arrays, start: &Ident, end: &Ident, wanted: &TokenStream) -> TokenStream {
        let Arrays { coordinates, runtime, .. } = arrays;
        match &self.kind {
            Kind::Dense | Kind::Equal => code!(usize::min(usize::max(#wanted, #start), #end)),
            Kind::Compressed | Kind::Repeated | Kind::Singleton => {
                code!(#runtime::seek(#coordinates, #start..#end, #wanted))
            }
            Kind::Blocks(block) => {
                let columns = &block[1];
                code!(#runtime::seek_in_blocks(#coordinates, #start..#end, #wanted, #columns))
            }
        }
    }

    /// The position after those with the coordinate of `at`.
    pub fn next(&self, Arrays { coordinates, runtime, .. }: &Arrays, at: &Ident, end: &Ident) -> TokenStream {
        if self.is_unique() {
            code!(usize::wrapping_add(#at, 1))
        } else {
            code!(#runtime::run_end(#coordinates, #at, #end))
        }
    }

    /// What the level below, or the values, know `found` as.
    pub fn descend(&self, parent: &Positions, found: Positions) -> Positions {
        let Kind::Blocks(block) = &self.kind else { return found };
        let [rows, columns] = &**block;
        let row = &parent.start;
        let at = found.start;
        Positions::one(code!(((#at / #columns * #rows + #row % #rows) * #columns + #at % #columns)))
    }
}
