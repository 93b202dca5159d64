//! Sparse Jacobians by colouring, after Curtis, Powell and Reid (1974).
//!
//! Columns that share no row get one colour, and one product with the sum of their unit vectors gives them
//! all. Reverse mode does the same with rows. Where a few full rows would give every column a colour of its
//! own, or the other way round, each mode takes a *part* of the matrix.

use super::Probing;
use super::codes::Codes;
use super::colouring::{Lists, UNCOLOURED, colour, count, transposed};
use super::products::{CAUSE, Coloured, Found, Products, Seeds, Side};
use super::search::{CUTS, Limit, Search};
use crate::sparse::Csr;
use pullback_runtime::jacobian::agreement::{Product, are_repeatable, are_same, weight};
use pullback_runtime::tangent::Many;
use std::cmp::Reverse;
use std::fmt;

const ADVICE: &str = "call `jacobian_pattern` again, with these arguments";

/// Which entries of a function's Jacobian can be non-zero, and a colouring of them.
///
/// `f::jacobian_pattern` makes one, and `f::sparse_jacobian` takes it.
#[derive(Clone)]
pub struct JacobianPattern {
    entries: Csr<bool>,
    parts: Vec<Part>,
}

/// The entries that one mode gives: those of its coloured sources, but for the sinks that it leaves out.
#[derive(Clone)]
struct Part {
    is_by_rows: bool,
    colours: Vec<usize>,
    is_left_out: Vec<bool>,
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
        self.parts.iter().map(|part| count(&part.colours)).sum()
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

/// The task of `jacobian_pattern`.
impl Coloured for Probing {
    type Along = Self;
    type Output = JacobianPattern;

    fn prefers_rows(&self) -> bool {
        true
    }

    fn finish(self, mut products: Products) -> JacobianPattern {
        let (by_row, columns) = products.search();
        products.pattern(by_row, columns)
    }
}

/// The task of `sparse_jacobian`.
impl Coloured for &JacobianPattern {
    type Along = Many<CUTS>;
    type Output = Csr<f64>;

    fn prefers_rows(&self) -> bool {
        self.parts.iter().any(|part| part.is_by_rows)
    }

    fn finish(self, products: Products) -> Csr<f64> {
        products.jacobian(self)
    }
}

/// Finds a pattern, but gives up on one that is close to dense.
#[cfg(feature = "implicit")]
pub(crate) struct IfSparse;

#[cfg(feature = "implicit")]
impl Coloured for IfSparse {
    type Along = Probing;
    type Output = Option<JacobianPattern>;

    fn prefers_rows(&self) -> bool {
        true
    }

    fn finish(self, mut products: Products) -> Self::Output {
        let (by_row, columns) = products.search_within(Limit::Sparse)?;
        Some(products.pattern(by_row, columns))
    }
}

/// Fills a pattern, unless one more product shows that it has ceased to fit.
#[cfg(feature = "implicit")]
pub(crate) struct IfItFits<'a> {
    pub pattern: &'a JacobianPattern,
    /// It was found at this point, so only rounding can say that it does not fit.
    pub is_new: bool,
}

#[cfg(feature = "implicit")]
impl Coloured for IfItFits<'_> {
    type Along = Many<CUTS>;
    type Output = Option<Csr<f64>>;

    fn prefers_rows(&self) -> bool {
        self.pattern.prefers_rows()
    }

    fn finish(self, mut products: Products) -> Self::Output {
        let (jacobian, has_stray) = products.fill(self.pattern, Check::Roughly);
        (self.is_new || !has_stray).then_some(jacobian)
    }
}

/// How entries outside a pattern are looked for.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// By [codes](Codes), which show the smallest.
    Exactly,
    /// By one product, which shows those that are well above rounding.
    #[cfg_attr(not(feature = "implicit"), expect(dead_code))]
    Roughly,
}

/// The share of a row's size by which a rough check lets it be off.
const ROUGHLY: f64 = 1e-10;

/// A way to colour a matrix: one mode takes all but the `longest` of its sinks, and the other takes those.
struct Division {
    is_by_rows: bool,
    longest: Vec<usize>,
    /// About how many passes it takes, where a recording counts as one.
    cost: usize,
}

impl Division {
    /// The longest list is a lower bound on the colours.
    fn whole(is_by_rows: bool, by_sink: &Lists) -> Self {
        let colours = by_sink.iter().map(Vec::len).max().unwrap_or(0);
        Self { is_by_rows, longest: Vec::new(), cost: colours / CUTS + usize::from(is_by_rows) }
    }

    fn best_split(is_by_rows: bool, by_sink: &Lists, sources: usize) -> Option<Self> {
        let mut longest: Vec<_> = (0..by_sink.len()).collect();
        longest.sort_by_key(|&sink| Reverse(by_sink[sink].len()));
        let mut shared = vec![0; sources];
        let mut most_shared = 0;
        let cost_after = |pair: &[usize]| {
            for &source in &by_sink[pair[0]] {
                shared[source] += 1;
                most_shared = most_shared.max(shared[source]);
            }
            most_shared / CUTS + by_sink[pair[1]].len() / CUTS + 2
        };
        let (cost, taken) = longest.windows(2).map(cost_after).zip(1..).min()?;
        longest.truncate(taken);
        Some(Self { is_by_rows, longest, cost })
    }

    fn parts(self, mut by_sink: Lists, sources: usize) -> Vec<Part> {
        let mut is_left_out = vec![false; by_sink.len()];
        self.longest.iter().for_each(|&sink| is_left_out[sink] = true);
        let taken: Lists = self.longest.iter().map(|&sink| std::mem::take(&mut by_sink[sink])).collect();
        let colours = colour(&by_sink, &transposed(&by_sink, sources));
        let mut parts = vec![Part { is_by_rows: self.is_by_rows, colours, is_left_out }];
        if !taken.is_empty() {
            let mut colours = vec![UNCOLOURED; by_sink.len()];
            for (sink, colour) in self.longest.into_iter().zip(colour(&transposed(&taken, sources), &taken)) {
                colours[sink] = colour;
            }
            parts.push(Part { is_by_rows: !self.is_by_rows, colours, is_left_out: vec![false; sources] });
        }
        parts
    }
}

impl<'a> Products<'a> {
    /// The columns of each row, and the number of columns.
    fn search(&mut self) -> (Lists, usize) {
        self.search_within(Limit::None).expect("there was no limit")
    }

    /// Each mode leaves the sinks with many sources to the other, which has few sources then.
    fn search_within(&mut self, limit: Limit) -> Option<(Lists, usize)> {
        let has_both = self.columns.is_some() && self.rows.is_some();
        let mut is_by_rows = self.columns.is_none();
        let mut search = Search::new(self.side(is_by_rows).sources, has_both, limit);
        let mut by_row = Lists::new();
        let columns = loop {
            let side = self.side(is_by_rows);
            let found = search.round(side.sources, &mut |is_seeded| {
                (side.pass)(&|source, cut| if is_seeded(source, cut) { f64::NAN } else { 0.0 })
            })?;
            let columns = if is_by_rows { found.len() } else { side.sources };
            let found = if is_by_rows { transposed(&found, side.sources) } else { found };
            by_row.resize(found.len(), Vec::new());
            by_row.iter_mut().zip(found).for_each(|(list, more)| list.extend(more));
            if search.is_done() {
                break columns;
            }
            is_by_rows = !is_by_rows;
        };
        for list in &mut by_row {
            list.sort_unstable();
            list.dedup();
        }
        Some((by_row, columns))
    }

    fn pattern(&self, by_row: Lists, columns: usize) -> JacobianPattern {
        let rows = by_row.len();
        let entries = entries_of(&by_row, columns);
        let by_column = transposed(&by_row, columns);
        let mut divisions = Vec::new();
        divisions.extend(self.columns.is_some().then(|| Division::whole(false, &by_row)));
        divisions.extend(self.rows.is_some().then(|| Division::whole(true, &by_column)));
        if divisions.len() == 2 && divisions.iter().all(|whole| whole.cost > 2) {
            divisions.extend(Division::best_split(false, &by_row, columns));
            divisions.extend(Division::best_split(true, &by_column, rows));
        }
        let best = divisions.into_iter().min_by_key(|division| division.cost).expect("it has a mode");
        let parts = if best.is_by_rows { best.parts(by_column, rows) } else { best.parts(by_row, columns) };
        JacobianPattern { entries, parts }
    }

    #[track_caller]
    fn jacobian(mut self, pattern: &JacobianPattern) -> Csr<f64> {
        let (jacobian, has_stray) = self.fill(pattern, Check::Exactly);
        if has_stray {
            match first_stray(&self.search().0, &pattern.entries) {
                Some(index) => {
                    panic!("the pattern no longer fits: the Jacobian has an entry at {index:?}; {ADVICE}")
                }
                None => panic!("{CAUSE}, but its entries changed"),
            }
        }
        jacobian
    }

    /// The entries of the pattern, and whether there are others.
    #[track_caller]
    fn fill(&mut self, pattern: &JacobianPattern, check: Check) -> (Csr<f64>, bool) {
        let mut jacobian = pattern.entries.map(|_| 0.0);
        let mut has_stray = false;
        for part in &pattern.parts {
            let tolerance = self.tolerance;
            has_stray |= part.fill(self.side(part.is_by_rows), &mut jacobian, check, tolerance);
        }
        (jacobian, has_stray)
    }

    #[track_caller]
    fn side(&mut self, is_by_rows: bool) -> &mut Side<'a> {
        match if is_by_rows { &mut self.rows } else { &mut self.columns } {
            Some(side) => side,
            None => panic!("the pattern is for another mode than this function has; {ADVICE}"),
        }
    }
}

/// An entry of a part.
struct Known {
    source: usize,
    sink: usize,
    position: usize,
}

impl Part {
    /// Writes its own entries, and says whether there are any outside the pattern.
    #[track_caller]
    fn fill(&self, side: &mut Side, jacobian: &mut Csr<f64>, check: Check, tolerance: f64) -> bool {
        let &Self { is_by_rows, ref colours, ref is_left_out } = self;
        // The colours come first, then a direction with the weights, and then those of the codes.
        let weighted = count(colours);
        let codes = (check == Check::Exactly).then(|| Codes::new(colours, weighted, weighted + 1));
        let seeds = |source: usize, direction: usize| match colours.get(source) {
            None | Some(&UNCOLOURED) => 0.0,
            Some(&colour) if direction < weighted => f64::from(colour == direction),
            Some(&colour) if codes.as_ref().is_some_and(|it| it.seeds(source, colour, direction)) => {
                weight(source)
            }
            Some(_) => f64::from(direction == weighted) * weight(source),
        };
        let own = |(position, ([row, column], _)): (usize, ([usize; 2], f64))| {
            let (source, sink) = if is_by_rows { (row, column) } else { (column, row) };
            (colours[source] != UNCOLOURED && !is_left_out[sink]).then_some(Known { source, sink, position })
        };
        let known: Vec<_> = jacobian.entries().enumerate().filter_map(own).collect();

        let mut found = Found::new();
        let mut has_stray = false;
        for first in (0..codes.as_ref().and_then(Codes::end).unwrap_or(weighted + 1)).step_by(side.width) {
            let batch = side.batch(first, &seeds);
            let sources = side.sources;
            let sinks = batch[0].len();
            let shape = if is_by_rows { [sources, sinks] } else { [sinks, sources] };
            assert!(
                shape == jacobian.shape(),
                "the Jacobian has shape {shape:?}, but its pattern has {:?}; {ADVICE}",
                jacobian.shape()
            );
            has_stray |= self.shows_a_stray(&batch, &known, &|source, at| seeds(source, first + at));
            found.extend(batch.into_iter().filter(|_| first <= weighted));
        }

        let mut products = vec![Product::default(); is_left_out.len()];
        for &Known { source, sink, position } in &known {
            let entry = found[colours[source]][sink];
            products[sink].add(entry, weight(source));
            jacobian.values_mut()[position] = entry;
        }
        let agree_within = |tolerance: f64| {
            let agrees = |sink: usize| products[sink].agrees_with(found[weighted][sink], tolerance);
            (0..products.len()).all(|sink| is_left_out[sink] || agrees(sink))
        };
        if check == Check::Roughly {
            return has_stray || !agree_within(tolerance.max(ROUGHLY));
        }
        // All rows are of one run.
        if !is_by_rows && !agree_within(tolerance) {
            let gives_the_same = |number: usize| {
                let first = number * side.width;
                found[first..].iter().zip(side.batch(first, &seeds)).all(|(then, now)| are_same(then, &now))
            };
            assert!(
                are_repeatable(weighted / CUTS + 1, gives_the_same),
                "{CAUSE}, but its derivatives changed"
            );
        }
        has_stray
    }

    /// Whether a sink moves along a direction that seeds none of the sources that it is `known` to have.
    fn shows_a_stray(&self, batch: &Found, known: &[Known], seeds: Seeds) -> bool {
        let along = |source| (0..batch.len()).map(|at| u64::from(seeds(source, at) != 0.0) << at).sum();
        let seeded: Vec<u64> = (0..self.colours.len()).map(along).collect();
        let mut reached: Vec<_> = self.is_left_out.iter().map(|&it| if it { u64::MAX } else { 0 }).collect();
        known.iter().for_each(|entry| reached[entry.sink] |= seeded[entry.source]);
        batch.iter().enumerate().any(|(at, slopes)| {
            slopes.iter().zip(&reached).any(|(&slope, reached)| slope != 0.0 && reached >> at & 1 == 0)
        })
    }
}

fn indices(by_row: &Lists) -> impl Iterator<Item = [usize; 2]> {
    by_row.iter().enumerate().flat_map(|(row, list)| list.iter().map(move |&column| [row, column]))
}

pub(super) fn entries_of(by_row: &Lists, columns: usize) -> Csr<bool> {
    let entries = indices(by_row).map(|index| (index, true));
    Csr::from_entries([by_row.len(), columns], entries).unwrap_or_else(|error| panic!("{error}"))
}

pub(super) fn first_stray(by_row: &Lists, entries: &Csr<bool>) -> Option<[usize; 2]> {
    indices(by_row).find(|&index| entries.get(index).is_none())
}
