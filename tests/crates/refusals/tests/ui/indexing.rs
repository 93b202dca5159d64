use pullback::{Differentiable, autodiff};
use std::ops::{Index, IndexMut};

#[derive(Differentiable)]
struct Grid<const CASE: usize>([f64; 4]);

#[autodiff]
impl Index<usize> for Grid<1> {
    type Output = f64;
    fn index(&self, i: usize) -> &f64 {
        &self.0[i]
    }
}

impl IndexMut<usize> for Grid<1> {
    fn index_mut(&mut self, i: usize) -> &mut f64 {
        &mut self.0[3 - i]
    }
}

#[autodiff]
fn write_without_the_attribute(grid: &mut Grid<1>, x: f64) {
    grid[1] = x; // error
}

impl Index<usize> for Grid<2> {
    type Output = f64;
    fn index(&self, i: usize) -> &f64 {
        &self.0[i]
    }
}

#[autodiff]
impl IndexMut<usize> for Grid<2> {
    fn index_mut(&mut self, i: usize) -> &mut f64 {
        &mut self.0[i]
    }
}

#[autodiff]
fn read_without_the_attribute(grid: &Grid<2>) -> f64 {
    grid[1] // error
}

#[autodiff]
impl Index<usize> for Grid<3> {
    type Output = f64;
    fn index(&self, i: usize) -> &f64 {
        self.0.get(i).unwrap_or(&0.0) // error
    }
}

fn main() {}
