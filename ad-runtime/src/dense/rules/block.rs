//! Matrices of coefficients and matrices of derivatives, for the rules of linear algebra.

use crate::buffers::Buffer;
use crate::dense::linear::Term;
use crate::dense::number::Number;
use crate::dense::region::Grid;
use crate::dense::track::Track;
use std::cell::Cell;
use std::ops::{Index, IndexMut};

fn by_columns(rows: usize, columns: usize) -> Grid {
    Grid::by_rows(columns, rows).transposed()
}

/// Its items go by columns.
#[derive(Clone)]
pub struct Block<N> {
    pub rows: usize,
    pub columns: usize,
    pub items: Buffer<N>,
}

impl<N> Index<(usize, usize)> for Block<N> {
    type Output = N;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &N {
        &self.items[column * self.rows + row]
    }
}

impl<N> IndexMut<(usize, usize)> for Block<N> {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut N {
        &mut self.items[column * self.rows + row]
    }
}

impl<N: Number> Block<N> {
    pub fn new(rows: usize, columns: usize, item: impl Fn(usize, usize) -> N) -> Self {
        Self {
            rows,
            columns,
            items: Buffer::collect((0..rows * columns).map(|at| item(at % rows, at / rows))),
        }
    }

    /// The first floats of `floats`.
    pub fn holding(rows: usize, columns: usize, floats: &[N]) -> Self {
        Self { rows, columns, items: Buffer::collect(floats[..rows * columns].iter().copied()) }
    }

    pub fn of<T: Track<Number = N>>(term: &Term<'_, T>) -> Self {
        Self::holding(term.grid().rows, term.grid().columns, term.floats)
    }

    pub fn identity(side: usize) -> Self {
        Self::new(side, side, |row, column| N::of(f64::from(row == column)))
    }

    pub fn map<M: Number>(&self, map: impl Fn(N) -> M) -> Block<M> {
        Block {
            rows: self.rows,
            columns: self.columns,
            items: Buffer::collect(self.items.iter().map(|&it| map(it))),
        }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        self.map(|it| it * N::of(factor))
    }

    /// `self + sign * other`.
    pub fn plus(mut self, sign: f64, other: &Self) -> Self {
        self.items
            .iter_mut()
            .zip(other.items.iter())
            .for_each(|(sum, &term)| *sum = *sum + term * N::of(sign));
        self
    }

    pub fn transposed(&self) -> Self {
        Self::new(self.columns, self.rows, |row, column| self[(column, row)])
    }

    pub fn column(&self, at: usize) -> &[N] {
        &self.items[at * self.rows..][..self.rows]
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::new(self.rows, other.columns, |_, _| N::of(0.0));
        for (column, sums) in product.items.chunks_exact_mut(self.rows.max(1)).enumerate() {
            for (at, &factor) in other.column(column).iter().enumerate() {
                sums.iter_mut().zip(self.column(at)).for_each(|(sum, &item)| *sum = *sum + item * factor);
            }
        }
        product
    }

    /// The greatest size of a value.
    pub fn size(&self) -> f64 {
        self.items.iter().fold(0.0, |most, it| it.value().abs().max(most))
    }

    /// By elimination on the columns of a square matrix.
    pub fn inverse(mut self) -> Self {
        let side = self.rows;
        let mut inverse = Self::identity(side);
        for k in 0..side {
            let size = |&column: &usize| self[(k, column)].value().abs();
            let pivot = (k..side).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(k);
            let factors =
                Buffer::collect((0..side).map(|column| self[(k, if column == pivot { k } else { column })]));
            let divisor = self[(k, pivot)];
            for block in [&mut self, &mut inverse] {
                for row in 0..side {
                    block.items.swap(k * side + row, pivot * side + row);
                    block[(row, k)] = block[(row, k)] / divisor;
                }
                for column in (0..side).filter(|&column| column != k) {
                    (0..side).for_each(|row| {
                        block[(row, column)] = block[(row, column)] - block[(row, k)] * factors[column]
                    });
                }
            }
        }
        inverse
    }
}

/// A matrix of derivatives. As with a [`Track`], its methods are described as forward mode runs them.
#[derive(Clone, Copy)]
pub struct Slopes<T> {
    pub track: T,
    pub grid: Grid,
}

impl<T: Track> Slopes<T> {
    /// Those from `start` on in a track, by columns.
    pub fn within(track: T, start: usize, rows: usize, columns: usize) -> Self {
        Self { track: track.from(start), grid: by_columns(rows, columns) }
    }

    pub fn of(term: &Term<'_, T>) -> Self {
        Self { track: term.track, grid: term.grid() }
    }

    pub fn transposed(self) -> Self {
        Self { grid: self.grid.transposed(), ..self }
    }

    pub fn columns(self, start: usize, columns: usize) -> Self {
        Self { track: self.track.from(self.grid.at(0, start)), grid: Grid { columns, ..self.grid } }
    }

    pub fn column(self, at: usize) -> T {
        self.track.along(self.grid.column(0, at))
    }

    /// `self += sign * factor * from`.
    pub fn add_left(self, sign: f64, factor: &Block<T::Number>, from: Self) {
        let factor = (&factor.items[..], by_columns(factor.rows, factor.columns));
        self.track.add_product(self.grid, sign, factor, (from.track, from.grid));
    }

    /// `self += sign * from * factor`.
    pub fn add_right(self, sign: f64, from: Self, factor: &Block<T::Number>) {
        self.transposed().add_left(sign, &factor.transposed(), from.transposed());
    }

    /// Each gets the one in its place, times a coefficient.
    pub fn add_each(self, from: Self, by: &dyn Fn(usize, usize) -> T::Number) {
        for column in 0..self.grid.columns {
            self.column(column).add(from.column(column), self.grid.rows, |row| by(row, column));
        }
    }

    pub fn pass(self, from: Self) {
        (0..self.grid.columns)
            .for_each(|column| self.column(column).pass(from.column(column), self.grid.rows));
    }

    fn positions(self) -> impl Iterator<Item = usize> {
        (0..self.grid.columns)
            .flat_map(move |column| (0..self.grid.rows).map(move |row| self.grid.at(row, column)))
    }

    /// As they are now.
    pub fn read(self) -> Block<T::Number> {
        let Grid { rows, columns, .. } = self.grid;
        Block::new(rows, columns, |row, column| {
            self.track.read(self.grid.at(row, column)).unwrap_or(Number::of(0.0))
        })
    }

    /// The two in the order in which derivatives go, if there are any to go.
    fn ends(self, from: Self) -> Option<(Self, Self)> {
        let (source, target) = if T::IS_REVERSE { (self, from) } else { (from, self) };
        (!target.track.is_absent() && source.positions().any(|at| source.track.read(at).is_some()))
            .then_some((source, target))
    }

    /// `self += map(from)`, for a linear map that is told whether to be its transpose.
    pub fn add_mapped(self, from: Self, map: &dyn Fn(Block<T::Number>, bool) -> Block<T::Number>) {
        if T::IS_PATTERN {
            let everywhere = |source| {
                (0..self.grid.columns)
                    .for_each(|column| self.column(column).add(source, self.grid.rows, |_| Number::of(1.0)))
            };
            return from.positions().for_each(|at| everywhere(from.track.at(at)));
        }
        let Some((source, target)) = self.ends(from) else { return };
        target
            .positions()
            .zip(map(source.read(), T::IS_REVERSE).items.iter())
            .for_each(|(at, &term)| target.track.increase(at, term));
    }

    /// Each has no derivative by any of `from`.
    pub fn spoil(self, from: Self) {
        if let Some((_, target)) = self.ends(from).filter(|_| !T::IS_PATTERN) {
            target
                .positions()
                .for_each(|at| target.track.increase(at, Number::with_tangent(f64::NAN, f64::NAN)));
        }
    }
}

/// Hands out the scratch of a call.
pub struct Scratch<T> {
    track: T,
    used: Cell<usize>,
}

impl<T: Track> Scratch<T> {
    pub fn new(track: T) -> Self {
        Self { track, used: Cell::new(0) }
    }

    pub fn take(&self, rows: usize, columns: usize) -> Slopes<T> {
        Slopes::within(self.track, self.used.replace(self.used.get() + rows * columns), rows, columns)
    }
}
