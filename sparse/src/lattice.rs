//! Merge lattices, after Kjolstad et al., "The Tensor Algebra Compiler" (2017).
//!
//! A *point* is a set of a loop's cursors whose entries suffice for the statement to run. The loop is
//! split into one for each point, from the largest, and each ends when one of its cursors does. For
//! `a + b` the points are `{a, b}`, `{a}` and `{b}`; for `a * b` there is only `{a, b}`.

use crate::combinatorics::combinations;
use crate::ir::Access;
use crate::support::Formula;

/// The cases of a lattice triple with each cursor, so beyond this one loop tests the formula as it runs.
const MOST_CURSORS: usize = 2;

/// Cursors, by their places in the list that the lattice was built for.
pub type Point = Vec<usize>;

pub struct Lattice {
    /// Each comes before its subsets.
    pub points: Vec<Point>,
}

impl Lattice {
    /// `None` if the cursors are too many, or if their entries alone do not decide `support`.
    pub fn new(support: &Formula, cursors: &[&Access]) -> Option<Self> {
        let holds = |point: &Point, others: bool| {
            support.holds(|access| {
                cursors.iter().position(|&it| it == access).map_or(others, |at| point.contains(&at))
            })
        };
        let all = (cursors.len() <= MOST_CURSORS).then(|| subsets(&Vec::from_iter(0..cursors.len())))?;
        let is_decided =
            !holds(&Vec::new(), true) && all.iter().all(|it| holds(it, true) == holds(it, false));
        is_decided.then(|| Self { points: all.into_iter().filter(|point| holds(point, true)).collect() })
    }
}

/// The subsets of `point` that are not empty, from the largest.
pub fn subsets(point: &Point) -> Vec<Point> {
    (1..=point.len()).rev().flat_map(|size| combinations(point, size)).collect()
}
