//! `Index` and `IndexMut` have to agree, but need not be spelled exactly alike.

use pullback::{Differentiable, autodiff};
use std::ops::{Index, IndexMut};

#[derive(Differentiable)]
struct Symmetric<T>([T; 3]);

#[autodiff]
impl<T> Index<(usize, usize)> for Symmetric<T> {
    type Output = T;
    fn index(&self, (i, j): (usize, usize)) -> &T {
        assert!(i < 2 && j < 2, "read out of bounds");
        if i == j { &self.0[i] } else { &self.0[2] }
    }
}

#[autodiff]
impl<T> IndexMut<(usize, usize)> for Symmetric<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
        debug_assert!(row.max(column) < 2, "write out of bounds");
        if row == column { &mut self.0[row] } else { &mut self.0[2] }
    }
}

#[test]
fn a_write_reaches_the_element_that_a_read_finds() {
    #[autodiff]
    fn mirrored(x: f64) -> f64 {
        let mut matrix = Symmetric([x, 1.0, 1.0]);
        matrix[(0, 1)] = x * x;
        matrix[(1, 0)] * matrix[(0, 0)]
    }
    assert_eq!(mirrored::value_and_grad(2.0), (8.0, 12.0));
    assert_eq!(mirrored::jvp(2.0, 1.0), (8.0, 12.0));
}
