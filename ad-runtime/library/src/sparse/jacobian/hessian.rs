//! Sparse Hessians, by a colouring that reads each entry or its mirror image.

use super::coloured::{entries_of, first_stray};
use super::colouring::{Lists, UNCOLOURED, colour_symmetric, count, transposed};
use super::search::{CUTS, Limit, Search};
use crate::sparse::Csr;
use crate::sparse::pattern::narrow;
use pullback_runtime::jacobian::agreement::{Product, are_repeatable, are_same, tolerance, weight};
use pullback_runtime::jacobian::{Columns, Pass, SecondTask};
use pullback_runtime::protocol::spread_all;
use pullback_runtime::tangent::{Flatten, One, Tangential};
use std::fmt;

const CAUSE: &str = "a sparse Hessian runs the function several times";
const ADVICE: &str = "call `hessian_pattern` again, with these arguments";

/// Which entries of a function's Hessian can be non-zero, and a colouring of them.
///
/// `f::hessian_pattern` makes one, and `f::sparse_hessian` takes it.
#[derive(Clone)]
pub struct HessianPattern {
    entries: Csr<bool>,
    colours: Vec<Colour>,
    /// The tangent of the product that checks the others.
    weights: Vec<f64>,
}

#[derive(Clone, Default)]
struct Colour {
    columns: Vec<u32>,
    /// Each row of its product that is an entry, with the positions of that and of its mirror image.
    reads: Vec<(u32, [u32; 2])>,
}

impl HessianPattern {
    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.entries.shape()
    }

    /// The number of entries, in both triangles.
    pub fn nnz(&self) -> usize {
        self.entries.nnz()
    }

    /// The number of colours. Each takes one product with the Hessian, and one more checks them all.
    pub fn colours(&self) -> usize {
        self.colours.len()
    }

    /// The entries, as a matrix of `true`.
    pub fn entries(&self) -> &Csr<bool> {
        &self.entries
    }

    fn of(lists: &Lists) -> Self {
        let entries = entries_of(lists, lists.len());
        let colour_of = colour_symmetric(lists);
        let mut colours = vec![Colour::default(); count(&colour_of)];
        for (column, &colour) in colour_of.iter().enumerate().filter(|&(_, &colour)| colour != UNCOLOURED) {
            colours[colour].columns.push(narrow(column));
            for &row in lists[column].iter().filter(|&&row| (colour_of[row], row) >= (colour, column)) {
                let position = |index| narrow(entries.position(index).expect("the pattern is symmetric"));
                colours[colour].reads.push((narrow(row), [[row, column], [column, row]].map(position)));
            }
        }
        Self { entries, colours, weights: (0..lists.len()).map(weight).collect() }
    }
}

impl fmt::Debug for HessianPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} with {} entries in {} colours", self.shape(), self.nnz(), self.colours())
    }
}

type ErasedPass<'a> = dyn FnMut(&[f64], &mut Columns<One>, bool) + 'a;

/// Products with a Hessian.
struct Curvatures<'a> {
    len: usize,
    pass: Box<ErasedPass<'a>>,
    columns: Columns<One>,
    /// That of the first run, which is on the arguments themselves.
    value: Option<Vec<f64>>,
}

impl<'a> Curvatures<'a> {
    #[track_caller]
    fn new<G: Tangential>(zeros: &G, can_repeat: bool, mut pass: impl Pass<G, One> + 'a) -> Self {
        assert!(can_repeat, "{CAUSE}, so what it takes by value or `&mut` must be `Clone`");
        let mut tangent = zeros.clone();
        let pass = move |flat: &[f64], columns: &mut Columns<One>, is_first: bool| {
            tangent.copy_from_flat(flat);
            pass(&spread_all::<G, One>([&tangent]), columns, is_first);
        };
        Self { len: zeros.flat_len(), pass: Box::new(pass), columns: Columns::default(), value: None }
    }

    /// The product with `tangent`, times `seed`.
    #[track_caller]
    fn times(&mut self, tangent: &[f64], seed: f64) -> &[f64] {
        self.columns.clear();
        self.columns.seed = seed;
        (self.pass)(tangent, &mut self.columns, self.value.is_none());
        let first = self.value.get_or_insert_with(|| self.columns.values.clone());
        assert!(are_same(&*first, &self.columns.values), "{CAUSE}, but its value changed");
        &self.columns.slopes[0]
    }

    /// The columns of each row.
    ///
    /// No factor makes an infinite tangent zero, nor an adjoint that is NaN. So `x * y * z` has its entries
    /// where `z` is zero, and a Lagrangian those of a constraint whose multiplier is.
    fn search(&mut self) -> Lists {
        let len = self.len;
        let mut probe = |is_seeded: &dyn Fn(usize, usize) -> bool| {
            let along = |cut| {
                let seed = |column| if is_seeded(column, cut) { f64::INFINITY } else { 0.0 };
                let tangent: Vec<_> = (0..len).map(seed).collect();
                let is_idle = self.value.is_some() && !tangent.contains(&f64::INFINITY);
                if is_idle { tangent } else { self.times(&tangent, f64::NAN).to_vec() }
            };
            (0..CUTS).map(along).collect()
        };
        let mut search = Search::new(len, true, Limit::None);
        let mut lists = vec![Vec::new(); len];
        loop {
            let found = search.round(len, &mut probe).expect("there was no limit");
            for triangle in [transposed(&found, len), found] {
                lists.iter_mut().zip(triangle).for_each(|(list, more)| list.extend(more));
            }
            if search.is_done() {
                break;
            }
        }
        for list in &mut lists {
            list.sort_unstable();
            list.dedup();
        }
        lists
    }

    #[track_caller]
    fn hessian(&mut self, pattern: &HessianPattern, tolerance: f64) -> Csr<f64> {
        let shape = [self.len; 2];
        assert!(
            shape == pattern.shape(),
            "the Hessian has shape {shape:?}, but its pattern has {:?}; {ADVICE}",
            pattern.shape()
        );
        let hessian = self.fill(pattern);
        let direct = self.times(&pattern.weights, 1.0);
        let (starts, columns) = hessian.pattern.arrays(1);
        let agrees = |(row, &direct): (&[u32], &f64)| {
            let mut product = Product::default();
            let entries = row[0] as usize..row[1] as usize;
            for (&value, &column) in hessian.values[entries.clone()].iter().zip(&columns[entries]) {
                product.add(value, pattern.weights[column as usize]);
            }
            product.agrees_with(direct, tolerance)
        };
        if starts.windows(2).zip(direct).all(agrees) {
            return hessian;
        }
        // The cause may also be rounding, a kink or an infinite entry.
        let direct = direct.to_vec();
        if let Some(index) = first_stray(&self.search(), &pattern.entries) {
            panic!("the pattern no longer fits: the Hessian has an entry at {index:?}; {ADVICE}");
        }
        let gives_the_same = |number: usize| match number {
            0 => are_same(hessian.values(), self.fill(pattern).values()),
            _ => are_same(&direct, self.times(&pattern.weights, 1.0)),
        };
        assert!(are_repeatable(2, gives_the_same), "{CAUSE}, but its derivatives changed");
        hessian
    }

    #[track_caller]
    fn fill(&mut self, pattern: &HessianPattern) -> Csr<f64> {
        let mut values = vec![0.0; pattern.nnz()];
        let mut tangent = vec![0.0; self.len];
        for Colour { columns, reads } in &pattern.colours {
            columns.iter().for_each(|&column| tangent[column as usize] = 1.0);
            let product = self.times(&tangent, 1.0);
            for &(row, positions) in reads {
                positions.into_iter().for_each(|at| values[at as usize] = product[row as usize]);
            }
            columns.iter().for_each(|&column| tangent[column as usize] = 0.0);
        }
        pattern.entries.with_values(values)
    }
}

/// The task of `hessian_pattern`.
pub struct FindHessianPattern;

impl SecondTask for FindHessianPattern {
    type Output = HessianPattern;

    fn by_products<G: Tangential>(
        self,
        zeros: &G,
        can_repeat: bool,
        pass: impl Pass<G, One>,
    ) -> HessianPattern {
        HessianPattern::of(&Curvatures::new(zeros, can_repeat, pass).search())
    }
}

/// The task of `sparse_hessian`.
impl SecondTask for &HessianPattern {
    type Output = Csr<f64>;

    fn by_products<G: Tangential>(self, zeros: &G, can_repeat: bool, pass: impl Pass<G, One>) -> Csr<f64> {
        Curvatures::new(zeros, can_repeat, pass).hessian(self, tolerance(zeros))
    }
}
