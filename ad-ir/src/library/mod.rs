//! The standard library's methods, written in the Rust that lowering understands.
//!
//! These are lowered like the user's closures, so they need no derivative rules of their own. A free function
//! here is an intrinsic (`lower/intrinsic.rs`), `rt::f(..)` is run as it stands, and `true` and `false` are
//! decided at compile time. A sequence `s` is a reference, which is unique in a method whose name ends in
//! `_mut`. A generator's `for` loops resume where they stopped if `resumable` is true.
//!
//! A `for` loop draws as `fold` does if a variable `folding` says so, and otherwise as `next` does;
//! `lower/markers.rs` says why that matters. It is a `bool`, or a closure that gives one. An adaptor whose
//! `fold` is that of its source names it as its generator's third parameter.

mod adaptors;
mod arrays;
mod chunks;
mod complex;
mod consumers;
mod cursors;
mod draws;
mod edits;
mod functions;
mod itertools;
mod libm;
mod maps;
mod parts;
mod pieces;
mod rayon;
mod variants;
mod views;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    /// Methods that view a sequence.
    View,
    /// Those that view it as arrays.
    Chunk,
    /// Those that move a reference to a slice along.
    Cursor,
    /// Methods that change one.
    Edit,
    Adaptor,
    Consumer,
    Itertools,
    Rayon,
    /// Methods of `Option` and `Result`.
    Variant,
    /// Methods of `HashMap` and `BTreeMap`, of their entries, and of `BinaryHeap`.
    Map,
    Entry,
    Heap,
    /// What those are written in.
    Keyed,
    /// Free functions of `std`.
    Function,
    /// The derivatives of the `libm` crate's functions.
    Libm,
    /// rand_distr's families.
    Draws,
    /// Methods of the crates of arrays that are written with others of theirs.
    Arrays,
    /// The arithmetic of complex numbers.
    Complex,
    /// Functions that the library calls as it does intrinsics.
    Piece,
    /// Parts of methods that lowering puts together itself.
    Part,
}

impl Shelf {
    fn definitions(self) -> &'static [Definition] {
        match self {
            Self::View => views::VIEWS,
            Self::Edit => edits::EDITS,
            Self::Chunk => chunks::CHUNKS,
            Self::Cursor => cursors::CURSORS,
            Self::Itertools => itertools::ITERTOOLS,
            Self::Rayon => rayon::RAYON,
            Self::Piece => pieces::PIECES,
            Self::Adaptor => adaptors::ADAPTORS,
            Self::Consumer => consumers::CONSUMERS,
            Self::Variant => variants::VARIANTS,
            Self::Map => maps::MAPS,
            Self::Entry => maps::ENTRIES,
            Self::Heap => maps::HEAPS,
            Self::Keyed => maps::KEYED_PARTS,
            Self::Function => functions::FUNCTIONS,
            Self::Draws => draws::DRAWS,
            Self::Libm => libm::LIBM,
            Self::Arrays => arrays::ARRAYS,
            Self::Complex => complex::COMPLEX,
            Self::Part => parts::PARTS,
        }
    }
}

pub struct Definition {
    names: &'static [&'static str],
    /// The receiver is the first.
    pub parameters: &'static [&'static str],
    /// The text of a block.
    pub body: &'static str,
}

macro_rules! shelf {
    ($($($name:ident)|+ ($($parameter:ident),*) $body:tt)*) => {
        &[$(Definition {
            names: &[$(stringify!($name)),+],
            parameters: &[$(stringify!($parameter)),*],
            body: stringify!($body),
        }),*]
    };
}
use shelf;

/// The names on each shelf that users call, under a heading for the manual.
pub fn catalogue() -> Vec<(&'static str, Vec<&'static str>)> {
    let names = |shelves: &[Shelf]| {
        shelves
            .iter()
            .flat_map(|shelf| shelf.definitions())
            .flat_map(|definition| definition.names)
            .copied()
            .collect()
    };
    let floats = pullback_rules::partials::FloatFn::ALL.iter().filter(|function| !function.is_operator());
    vec![
        ("floats", floats.map(|function| function.name()).collect()),
        (
            "sequences, with their `_mut` forms",
            names(&[Shelf::View, Shelf::Chunk, Shelf::Cursor, Shelf::Edit]),
        ),
        ("`HashMap` and `BTreeMap`, and their entries", names(&[Shelf::Map, Shelf::Entry])),
        ("`BinaryHeap`, which also has `iter`, `into_vec` and `into_sorted_vec`", names(&[Shelf::Heap])),
        ("iterators", names(&[Shelf::Adaptor, Shelf::Consumer])),
        ("itertools, and its `izip!` and `iproduct!`", names(&[Shelf::Itertools])),
        ("`Option` and `Result`", names(&[Shelf::Variant])),
        ("`std::iter`, `mem`, `cmp`, `slice`, `convert` and `hint`", names(&[Shelf::Function])),
        ("`libm`, with their `f32` forms", names(&[Shelf::Libm])),
        ("rand_distr, for samples by location and scale", names(&[Shelf::Draws])),
        ("nalgebra, ndarray and glam, beside those with rules", names(&[Shelf::Arrays])),
    ]
}

/// The definition of `name` with this many parameters.
pub fn find(shelf: Shelf, name: &str, arity: usize) -> Option<&'static Definition> {
    shelf.definitions().iter().find(|it| it.names.contains(&name) && it.parameters.len() == arity)
}

/// The first definition of `name`.
pub fn named(shelf: Shelf, name: &str) -> Option<&'static Definition> {
    shelf.definitions().iter().find(|definition| definition.names.contains(&name))
}

pub fn holds(shelf: Shelf, name: &str) -> bool {
    named(shelf, name).is_some()
}

pub fn is_method(name: &str) -> bool {
    let shelves = [Shelf::View, Shelf::Edit, Shelf::Adaptor, Shelf::Consumer, Shelf::Variant];
    shelves.into_iter().any(|shelf| holds(shelf, name)) || name == "sum" || name == "product"
}

pub fn is_for_iterators(name: &str) -> bool {
    [Shelf::Adaptor, Shelf::Consumer, Shelf::Itertools].into_iter().any(|shelf| holds(shelf, name))
        || ["sum", "product", "collect", "partition", "unzip"].contains(&name)
}

/// Whether the method only sets up a view or an iterator.
pub fn is_lazy(name: &str) -> bool {
    let name = name.strip_suffix("_mut").unwrap_or(name);
    holds(Shelf::Adaptor, name)
        || ["iter", "indexed_iter", "into_iter", "windows", "chunks", "chunks_exact"].contains(&name)
}
