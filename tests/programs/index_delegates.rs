//! `Index` and `IndexMut` that leave the work to a helper, or to another `Index`.

use pullback::{Differentiable, autodiff};
use std::ops::{Index, IndexMut};

mod storage {
    use pullback::{Differentiable, autodiff};
    use std::ops::{Index, IndexMut};

    /// It is read from the front and written from the back.
    #[derive(Differentiable)]
    pub struct Strip<T>(Vec<T>);

    pub fn strip(items: &[f64]) -> Strip<f64> {
        Strip(items.to_vec())
    }

    #[autodiff]
    impl<T> Index<usize> for Strip<T> {
        type Output = T;

        fn index(&self, at: usize) -> &T {
            &self.0[at]
        }
    }

    #[autodiff]
    impl<T> IndexMut<usize> for Strip<T> {
        fn index_mut(&mut self, at: usize) -> &mut T {
            let last = self.0.len() - 1;
            &mut self.0[last - at]
        }
    }
}

#[derive(Differentiable)]
struct Grid<T> {
    width: usize,
    cells: storage::Strip<T>,
}

#[autodiff]
impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.cells[i * self.width + j]
    }
}

#[autodiff]
impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        self.cells.index_mut(i * self.width + j)
    }
}

#[autodiff]
impl<T> Index<[usize; 2]> for Grid<T> {
    type Output = T;

    fn index(&self, [i, j]: [usize; 2]) -> &T {
        &self[(j, i)]
    }
}

#[autodiff]
impl<T> IndexMut<[usize; 2]> for Grid<T> {
    fn index_mut(&mut self, [i, j]: [usize; 2]) -> &mut T {
        &mut self[(j, i)]
    }
}

#[derive(Differentiable)]
struct Layers {
    grids: Vec<Grid<f64>>,
}

#[autodiff]
impl Index<[usize; 3]> for Layers {
    type Output = f64;

    fn index(&self, [layer, i, j]: [usize; 3]) -> &f64 {
        let grid = &self.grids[layer];
        &grid[[i, j]]
    }
}

#[derive(Differentiable)]
struct Table {
    width: usize,
    values: Vec<f64>,
    corner: f64,
}

fn from_the_back(values: &[f64], i: usize) -> &f64 {
    &values[values.len() - 1 - i]
}

impl Table {
    fn row(&self, i: usize) -> &[f64] {
        let j = i * self.width;
        &self.values[j..j + self.width]
    }

    fn cell(&self, i: usize, j: usize) -> &f64 {
        if i + j == 0 {
            return &self.corner;
        }
        &self.row(i)[j]
    }

    fn cell_mut(&mut self, j: usize, i: usize) -> Option<&mut f64> {
        self.values.get_mut(i * self.width + j)
    }
}

#[autodiff]
impl Index<(usize, usize)> for Table {
    type Output = f64;

    fn index(&self, (j, i): (usize, usize)) -> &f64 {
        self.cell(j, i)
    }
}

#[autodiff]
impl IndexMut<(usize, usize)> for Table {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        self.cell_mut(j, i).unwrap()
    }
}

#[derive(Differentiable)]
struct Sheet {
    table: Table,
}

#[autodiff]
impl Index<usize> for Sheet {
    type Output = f64;

    fn index(&self, i: usize) -> &f64 {
        from_the_back(self.table.row(1), i)
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut grid = Grid { width: 2, cells: storage::strip(x) };
    grid[(0, 1)] *= grid[(0, 0)];
    grid[[0, 1]] *= grid[[1, 1]];
    let mut table = Table { width: 2, values: x.to_vec(), corner: grid[(1, 0)] };
    table[(1, 0)] *= table[(0, 1)] * table[(0, 0)];
    let layers = Layers { grids: vec![Grid { width: 1, cells: storage::strip(x) }, grid] };
    let sheet = Sheet { table };
    layers[[1, 1, 0]] * sheet[1] + layers[[0, 0, 2]] * sheet[0] * layers[[1, 0, 1]]
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4, 2.1], &[1.1, 0.6, 1.7, 0.9]];
