//! Functions that use what is private to their modules.

use crate::right;
use pullback::autodiff;

#[autodiff]
mod plane {
    use pullback::Differentiable;

    const STRETCH: f64 = 1.5;

    #[derive(Clone, Copy, Differentiable)]
    pub struct Vector {
        x: f64,
        y: f64,
    }

    #[derive(Clone, Copy, Differentiable)]
    pub struct Angle(f64);

    fn squared(x: f64) -> f64 {
        x * x
    }

    impl Vector {
        pub fn new(y: f64, x: f64) -> Self {
            Self { y, x }
        }

        fn area(self) -> f64 {
            let Self { x, y } = self;
            squared(x) + STRETCH * squared(y)
        }

        pub fn angle(self) -> Angle {
            Angle(self.area().atan())
        }

        pub fn turn(&mut self, by: Angle) {
            self.x += by.0 * self.y;
        }
    }

    impl Angle {
        pub fn sine(self) -> f64 {
            self.0.sin()
        }
    }
}

#[autodiff]
mod tables {
    use pullback::Differentiable;

    #[derive(Differentiable)]
    pub struct Table {
        columns: usize,
        entries: Vec<f64>,
        spare: Vec<f64>,
    }

    impl Table {
        pub fn new(entries: &[f64], columns: usize) -> Self {
            Self { columns, entries: entries.to_vec(), spare: vec![0.0; entries.len()] }
        }

        pub fn at(&self, row: usize, column: usize) -> f64 {
            assert!(column < self.columns, "there is no such column");
            self.entries[row * self.columns + column]
        }

        pub fn square(&mut self) {
            for (to, from) in self.spare.iter_mut().zip(&self.entries) {
                *to = from * from;
            }
            std::mem::swap(&mut self.entries, &mut self.spare);
        }

        pub fn into_entries(self) -> Vec<f64> {
            self.entries
        }
    }
}

/// The caller has its own, which must not be taken for the callee's.
const STRETCH: f64 = 7.0;

fn squared(x: f64) -> f64 {
    STRETCH * x
}

#[autodiff(reverse)]
fn bearings(x: &[f64]) -> f64 {
    x.windows(2).map(|pair| plane::Vector::new(pair[0], squared(pair[1])).angle().sine()).sum()
}
right!(fields_functions_and_constants: bearings(9), fused);

#[autodiff(reverse)]
fn in_memory(x: &[f64]) -> f64 {
    let mut points: Vec<_> = x.chunks(2).map(|pair| plane::Vector::new(pair[0], pair[1])).collect();
    for at in 1..points.len() {
        let angle = points[at - 1].angle();
        points[at].turn(angle);
    }
    points.iter().map(|point| point.angle().sine()).sum()
}
right!(fields_in_a_vec: in_memory(20));

#[autodiff(reverse, wrt(x))]
fn corner(x: &[f64], column: usize) -> f64 {
    let mut table = tables::Table::new(x, 3);
    table.square();
    table.at(1, column) * table.into_entries()[1]
}

#[test]
fn an_assertion_reads_a_private_field() {
    assert_eq!(corner::grad(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2), [0.0, 144.0, 0.0, 0.0, 0.0, 48.0]);
    assert!(std::panic::catch_unwind(|| corner::grad(&[1.0; 9], 3)).is_err());
}

/// Two fields of an element are borrowed at once, and one is moved out.
#[autodiff(reverse)]
fn shelved(x: &[f64]) -> f64 {
    let mut shelf = vec![tables::Table::new(&x[..4], 2), tables::Table::new(&x[4..], 2)];
    shelf.iter_mut().for_each(|table| table.square());
    shelf.swap_remove(0).into_entries()[2] * shelf[0].at(1, 1)
}
right!(what_accessors_cannot_do_stays_a_call: shelved(8));

#[autodiff(reverse)]
fn recurrence(x: &[f64]) -> f64 {
    let table = tables::Table::new(x, 6);
    let mut state = vec![1.0; 6];
    for row in 0..x.len() / 6 {
        for (column, item) in state.iter_mut().enumerate() {
            *item *= table.at(row, column);
        }
    }
    state.iter().sum()
}
right!(an_assertion_in_a_loop_that_tapes: recurrence(18));
