//! Structs that write through a `&mut`, optional outputs, and slices that are moved along.

use pullback::{Differentiable, autodiff};
use std::ops::RangeInclusive;

#[derive(Differentiable)]
struct MatrixView<'a, const WIDTH: usize> {
    cells: &'a mut [f64],
    scale: f64,
}

#[autodiff]
impl<'a, const WIDTH: usize> MatrixView<'a, WIDTH> {
    fn new(cells: &'a mut [f64]) -> Self {
        Self { cells, scale: 1.0 }
    }

    fn add(&mut self, i: usize, j: usize, term: f64) {
        debug_assert!(j < WIDTH && i * WIDTH < self.cells.len());
        self.cells[i * WIDTH + j] += self.scale * term;
    }
}

struct Assembly<'a> {
    matrix: MatrixView<'a, 2>,
    load: &'a mut Vec<f64>,
    energy: Option<&'a mut f64>,
}

fn stamp(assembly: &mut Assembly, stiffness: f64) {
    let Assembly { matrix, load, energy } = assembly;
    matrix.add(0, 1, stiffness);
    matrix.scale *= stiffness;
    matrix.add(1, 1, stiffness.sin());
    load.push(stiffness * stiffness);
    if let Some(energy) = energy {
        **energy += stiffness.exp();
    }
}

struct Writer<'a>(&'a mut [f64]);

impl Writer<'_> {
    fn put(&mut self, value: f64) -> &mut Self {
        *self.0.split_off_first_mut().expect("there is room") = value;
        self
    }
}

fn step(x: f64, work: Option<&mut f64>) -> f64 {
    if let Some(work) = work {
        *work += x * x;
    }
    x.sin()
}

fn steps(x: &[f64], mut work: Option<&mut f64>, slopes: Option<&mut [f64]>) -> f64 {
    if let Some(slopes) = slopes {
        slopes[0] = x[0].cos();
    }
    let sum: f64 = x.iter().map(|&x| step(x, work.as_deref_mut())).sum();
    work.take().map_or(sum, |work| sum * *work)
}

fn read<'a>(rest: &mut &'a [f64], count: usize) -> &'a [f64] {
    rest.split_off(..count).unwrap()
}

fn ramp(over: &RangeInclusive<f64>, x: f64) -> f64 {
    if over.contains(&x) { (x - over.start()) / (over.end() - over.start()) } else { x }
}

fn relax(to: &mut Vec<f64>, from: &[f64]) {
    to.push(from[0] * from[from.len() - 1]);
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut cells, mut load, mut energy) = ([0.0; 4], Vec::new(), 0.0);
    let mut assembly =
        Assembly { matrix: MatrixView::new(&mut cells), load: &mut load, energy: Some(&mut energy) };
    for &stiffness in &x[..3] {
        stamp(&mut assembly, stiffness);
    }

    let mut written = vec![0.0; 3];
    Writer(&mut written).put(x[3]).put(x[4] * x[5]);
    let mut work = 0.0;
    let total = steps(x, Some(&mut work), None) + steps(&x[2..], None, Some(&mut written[2..]));

    let mut rest = x;
    let (head, body) = (read(&mut rest, 1), read(&mut rest, 2));
    let (mut even, mut odd) = (vec![head[0]], vec![body[1]]);
    for i in 0..3 {
        let (to, from) = match i % 2 {
            0 => (&mut even, &odd),
            _ => (&mut odd, &even),
        };
        relax(to, from);
    }
    for sum in [&mut energy, &mut work] {
        *sum *= rest[0];
    }
    let all = cells.iter().chain(&load).chain(&written).chain(&even).chain(&odd);
    all.fold(0.0, |sum, v| 0.9 * sum + v) + energy + work * total * ramp(&(x[1] - 2.0..=x[2] + 2.0), x[0])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
