//! Sparse Jacobians by colouring, after Curtis, Powell and Reid (1974).
//!
//! Columns that share no row get one colour, and one product with the sum of their unit vectors gives them
//! all. Reverse mode does the same with rows, so here a *source* is a column or a row, whichever is seeded,
//! and a *sink* is the other.
//!
//! The pattern is found the same way. Each sink starts with one block of sources as its candidate. The
//! blocks are cut in eight, coloured and probed, until they are single sources. That takes a few products
//! for each factor of eight, and not one for every eight sources.

use super::Probing;
use super::codes::Codes;
use crate::sparse::Csr;
use pullback_runtime::jacobian::agreement::{Product, are_repeatable, are_same, tolerance, weight};
use pullback_runtime::jacobian::{Columns, Pass, Task};
use pullback_runtime::protocol::{Recording, spread_all};
use pullback_runtime::tangent::{Directions, Flatten, Many, Tangential};
use std::fmt;

/// As many as a pass has directions.
const CUTS: usize = 8;
/// A row with more entries than this needs as many colours, so reverse mode is tried.
const LONGEST_ROW: usize = 64;

const CAUSE: &str = "a sparse Jacobian in forward mode runs the function several times";

/// Which entries of a function's Jacobian can be non-zero, and a colouring of them.
///
/// `f::jacobian_pattern` makes one, and `f::sparse_jacobian` takes it.
#[derive(Clone)]
pub struct JacobianPattern {
    entries: Csr<bool>,
    is_by_rows: bool,
    colours: Vec<usize>,
}

impl JacobianPattern {
    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.entries.shape()
    }

    /// The number of entries.
    pub fn nnz(&self) -> usize {
        self.entries.nnz()
    }

    /// The number of colours. One pass serves eight directions: one for each colour, and some for checks.
    pub fn colours(&self) -> usize {
        count(&self.colours)
    }

    /// The entries, as a matrix of `true`.
    pub fn entries(&self) -> &Csr<bool> {
        &self.entries
    }
}

impl fmt::Debug for JacobianPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} with {} entries in {} colours", self.shape(), self.nnz(), self.colours())
    }
}

/// The sources of each sink.
type Lists = Vec<Vec<usize>>;

/// What a source is seeded with, along a direction.
type Seeds<'a> = &'a dyn Fn(usize, usize) -> f64;

/// The sinks' derivatives along each direction of one pass.
type Found = Vec<Vec<f64>>;

/// Products with the Jacobian, or with its transpose.
struct Side<'a> {
    sources: usize,
    width: usize,
    pass: Box<dyn FnMut(Seeds) -> Found + 'a>,
}

/// The ways that an entry point has to multiply by its function's Jacobian.
pub struct Products<'a> {
    columns: Option<Side<'a>>,
    rows: Option<Side<'a>>,
    /// For the coarsest float among the inputs and the results.
    tolerance: f64,
}

fn seeded<T: Tangential>(zeros: &T, width: usize, seeds: Seeds) -> Vec<T> {
    let along = |direction| {
        let mut tangent = zeros.clone();
        let mut sources = 0..;
        tangent.__map_floats(&mut |_| sources.next().map_or(0.0, |source| seeds(source, direction)));
        tangent
    };
    (0..width).map(along).collect()
}

/// A task that goes by colours.
pub trait Coloured {
    type Along: Directions;
    type Output;

    fn prefers_rows(&self) -> bool;

    #[track_caller]
    fn finish(self, products: Products) -> Self::Output;
}

/// The task of `jacobian_pattern`.
impl Coloured for Probing {
    type Along = Self;
    type Output = JacobianPattern;

    fn prefers_rows(&self) -> bool {
        true
    }

    fn finish(self, products: Products) -> JacobianPattern {
        products.pattern()
    }
}

/// The task of `sparse_jacobian`.
impl Coloured for &JacobianPattern {
    type Along = Many<CUTS>;
    type Output = Csr<f64>;

    fn prefers_rows(&self) -> bool {
        self.is_by_rows
    }

    fn finish(self, products: Products) -> Csr<f64> {
        products.jacobian(self)
    }
}

/// A coloured task, as an entry point takes it.
pub struct ByColours<T>(pub T);

impl<T: Coloured> Task for ByColours<T> {
    type Along = T::Along;
    type Output = T::Output;

    fn wants_rows(&self, _: &impl Tangential, can_repeat: bool) -> bool {
        self.0.prefers_rows() || !can_repeat
    }

    fn by_rows<S: Tangential, G: Tangential>(self, recording: Recording<S, G, T::Along>) -> T::Output {
        let mut products = Products::new();
        products.add_rows(recording);
        self.0.finish(products)
    }

    fn by_columns<G: Tangential>(
        self,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, T::Along>,
    ) -> T::Output {
        let mut products = Products::new();
        products.add_columns(zeros, can_repeat, pass);
        self.0.finish(products)
    }

    fn by_either<S: Tangential, G: Tangential>(
        self,
        recording: Option<Recording<S, G, T::Along>>,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, T::Along>,
    ) -> T::Output {
        let mut products = Products::new();
        recording.into_iter().for_each(|recording| products.add_rows(recording));
        products.add_columns(zeros, can_repeat, pass);
        self.0.finish(products)
    }
}

impl<'a> Products<'a> {
    fn new() -> Self {
        Self { columns: None, rows: None, tolerance: 0.0 }
    }

    fn note_precision(&mut self, zeros: &impl Tangential) {
        self.tolerance = self.tolerance.max(tolerance(zeros));
    }

    fn add_rows<S: Tangential, G: Tangential, D: Directions>(&mut self, recording: Recording<S, G, D>) {
        self.note_precision(&recording.zero_gradients);
        self.note_precision(&recording.zero_seed);
        let sources = recording.zero_seed.flat_len();
        let pass = move |seeds: Seeds| {
            recording
                .pull_back(&seeded(&recording.zero_seed, D::WIDTH, seeds))
                .map(|it| it.to_flat())
                .collect()
        };
        self.rows = Some(Side { sources, width: D::WIDTH, pass: Box::new(pass) });
    }

    /// `pass` is told whether to run on the arguments themselves, which one run has to, or on copies.
    #[track_caller]
    fn add_columns<G: Tangential, D: Directions>(
        &mut self,
        zeros: &'a G,
        can_repeat: bool,
        mut pass: impl Pass<G, D> + 'a,
    ) {
        if !can_repeat {
            return assert!(
                self.rows.is_some(),
                "{CAUSE}, so what it takes by value or `&mut` must be `Clone`"
            );
        }
        self.note_precision(zeros);
        let mut has_run = self.rows.is_some();
        let mut first = None;
        let pass = move |seeds: Seeds| {
            let mut columns = Columns::default();
            let tangents = spread_all::<G, D>(&seeded(zeros, D::WIDTH, seeds));
            pass(&tangents, &mut columns, !std::mem::replace(&mut has_run, true));
            let bits: Vec<_> =
                columns.values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect();
            assert!(*first.get_or_insert_with(|| bits.clone()) == bits, "{CAUSE}, but its value changed");
            columns.slopes
        };
        self.columns = Some(Side { sources: zeros.flat_len(), width: D::WIDTH, pass: Box::new(pass) });
    }

    /// The columns of each row, and the number of columns.
    fn probe(&mut self) -> (Lists, usize) {
        let longest = if self.rows.is_some() { LONGEST_ROW } else { usize::MAX };
        if let Some(found) = self.columns.as_mut().and_then(|side| Some((side.probe(longest)?, side.sources)))
        {
            return found;
        }
        let side = self.rows.as_mut().expect("it has one mode at least");
        let by_column = side.probe(usize::MAX).expect("there was no limit");
        (transposed(&by_column, side.sources), by_column.len())
    }

    fn pattern(mut self) -> JacobianPattern {
        let (by_row, columns) = self.probe();
        let by_column = transposed(&by_row, columns);
        // The longest list is a lower bound on the colours. A recording costs about as much as a pass.
        let passes = |lists: &Lists| lists.iter().map(Vec::len).max().unwrap_or(0) / CUTS;
        let is_by_rows =
            self.columns.is_none() || self.rows.is_some() && passes(&by_column) + 1 < passes(&by_row);
        let colours = if is_by_rows { colour(&by_column, &by_row) } else { colour(&by_row, &by_column) };
        let entries = by_row
            .iter()
            .enumerate()
            .flat_map(|(row, list)| list.iter().map(move |&column| ([row, column], true)));
        let entries =
            Csr::from_entries([by_row.len(), columns], entries).unwrap_or_else(|error| panic!("{error}"));
        JacobianPattern { entries, is_by_rows, colours }
    }

    #[track_caller]
    fn jacobian(mut self, pattern: &JacobianPattern) -> Csr<f64> {
        const ADVICE: &str = "call `jacobian_pattern` again, with these arguments";
        let &JacobianPattern { ref entries, is_by_rows, ref colours } = pattern;
        let Some(side) = (if is_by_rows { &mut self.rows } else { &mut self.columns }) else {
            panic!("the pattern is for another mode than this function has; {ADVICE}");
        };
        // The colours come first, then a direction with the weights, and then those of the codes.
        let check = pattern.colours();
        let codes = Codes::new(colours, check, check + 1);
        let seeds = |source: usize, direction: usize| match colours.get(source) {
            Some(&colour) if direction < check => f64::from(colour == direction),
            Some(&colour) if direction == check || codes.seeds(source, colour, direction) => weight(source),
            _ => 0.0,
        };
        let orient = |[row, column]: [usize; 2]| if is_by_rows { (row, column) } else { (column, row) };
        let known: Vec<_> = entries.entries().map(|(index, _)| orient(index)).collect();

        let mut found = Found::new();
        let mut has_stray = false;
        for first in (0..codes.end().unwrap_or(1)).step_by(side.width) {
            let batch = side.batch(first, &seeds);
            let sources = side.sources;
            let sinks = batch[0].len();
            let shape = if is_by_rows { [sources, sinks] } else { [sinks, sources] };
            assert!(
                shape == pattern.shape(),
                "the Jacobian has shape {shape:?}, but its pattern has {:?}; {ADVICE}",
                pattern.shape()
            );
            has_stray |= shows_a_stray(&batch, &known, sources, &|source, at| seeds(source, first + at));
            found.extend(batch.into_iter().filter(|_| first <= check));
        }

        let mut products = vec![Product::default(); found[check].len()];
        let jacobian = entries.mapped(|index| {
            let (source, sink) = orient(index);
            let entry = found[colours[source]][sink];
            products[sink].add(entry, weight(source));
            entry
        });
        let agrees = |(product, &direct): (&Product, &f64)| product.agrees_with(direct, self.tolerance);
        // All rows are of one run.
        if !is_by_rows && !products.iter().zip(&found[check]).all(agrees) {
            let gives_the_same = |number: usize| {
                let first = number * side.width;
                found[first..].iter().zip(side.batch(first, &seeds)).all(|(then, now)| are_same(then, &now))
            };
            assert!(are_repeatable(check / CUTS + 1, gives_the_same), "{CAUSE}, but its derivatives changed");
        }
        if has_stray {
            let (by_row, _) = self.probe();
            let mut all = by_row
                .iter()
                .enumerate()
                .flat_map(|(row, list)| list.iter().map(move |&column| [row, column]));
            match all.find(|&index| entries.get(index).is_none()) {
                Some(index) => {
                    panic!("the pattern no longer fits: the Jacobian has an entry at {index:?}; {ADVICE}")
                }
                None => panic!("{CAUSE}, but its entries changed"),
            }
        }
        jacobian
    }
}

/// Whether a sink moves along a direction that seeds none of the sources that it is `known` to have.
fn shows_a_stray(batch: &Found, known: &[(usize, usize)], sources: usize, seeds: Seeds) -> bool {
    let along = |source| (0..batch.len()).map(|at| u64::from(seeds(source, at) != 0.0) << at).sum();
    let seeded: Vec<u64> = (0..sources).map(along).collect();
    let mut reached = vec![0; batch[0].len()];
    known.iter().for_each(|&(source, sink)| reached[sink] |= seeded[source]);
    batch.iter().enumerate().any(|(at, slopes)| {
        slopes.iter().zip(&reached).any(|(&slope, reached)| slope != 0.0 && reached >> at & 1 == 0)
    })
}

impl Side<'_> {
    /// One pass, along the directions from `first` on.
    fn batch(&mut self, first: usize, seeds: Seeds) -> Found {
        (self.pass)(&|source, direction| seeds(source, first + direction))
    }

    /// `None` if a sink has more than `longest` sources.
    fn probe(&mut self, longest: usize) -> Option<Lists> {
        let mut size = std::iter::successors(Some(1), |size| Some(size * CUTS))
            .find(|size| size * CUTS >= self.sources)?;
        let first = (self.pass)(&|source, direction| if source / size == direction { f64::NAN } else { 0.0 });
        let reached = |sink: usize| {
            (0..self.sources.div_ceil(size)).filter(|&block| first[block][sink] != 0.0).collect()
        };
        let mut lists: Lists = (0..first[0].len()).map(reached).collect();
        while size > 1 {
            // Blocks of one colour share no sink, so each pass can cut all of them in eight at once.
            let by_block = transposed(&lists, self.sources.div_ceil(size));
            let colours = colour(&lists, &by_block);
            let finer = size / CUTS;
            lists.iter_mut().for_each(Vec::clear);
            for colour in 0..count(&colours) {
                let is_seeded = |source: usize, cut: usize| {
                    colours[source / size] == colour && source / finer % CUTS == cut
                };
                let found = (self.pass)(&|source, cut| if is_seeded(source, cut) { f64::NAN } else { 0.0 });
                for (block, sinks) in
                    by_block.iter().enumerate().filter(|&(block, _)| colours[block] == colour)
                {
                    for &sink in sinks {
                        lists[sink].extend(
                            (0..CUTS).filter(|&cut| found[cut][sink] != 0.0).map(|cut| block * CUTS + cut),
                        );
                    }
                }
            }
            size = finer;
            lists.iter_mut().for_each(|list| list.retain(|block| block * size < self.sources));
            if lists.iter().any(|list| list.len() > longest) {
                return None;
            }
        }
        Some(lists)
    }
}

fn transposed(lists: &Lists, len: usize) -> Lists {
    let mut transposed = vec![Vec::new(); len];
    for (at, list) in lists.iter().enumerate() {
        list.iter().for_each(|&other| transposed[other].push(at));
    }
    transposed
}

/// Gives each source the first colour that none of its sinks has seen yet.
fn colour(by_sink: &Lists, by_source: &Lists) -> Vec<usize> {
    let mut colours = Vec::<usize>::with_capacity(by_source.len());
    let mut taken_for = Vec::new();
    for (source, sinks) in by_source.iter().enumerate() {
        for &other in sinks.iter().flat_map(|&sink| &by_sink[sink]).filter(|&&other| other < source) {
            taken_for[colours[other]] = source;
        }
        let free = taken_for.iter().position(|&last| last != source).unwrap_or(taken_for.len());
        taken_for.resize(taken_for.len().max(free + 1), usize::MAX);
        colours.push(free);
    }
    colours
}

fn count(colours: &[usize]) -> usize {
    colours.iter().max().map_or(0, |last| last + 1)
}
