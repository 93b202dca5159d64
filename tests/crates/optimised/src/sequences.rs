//! `Vec`s of structs, tuples and arrays, which become a `Vec` for each number.

use super::{assert_close, at_each_width, floats, slopes};
use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Default, Differentiable)]
struct Cell {
    depth: f64,
    flow: [f64; 2],
    kind: usize,
}

fn mixed(a: Cell, b: Cell) -> Cell {
    Cell {
        depth: a.depth * b.flow[0],
        flow: [a.flow[1] + b.depth, (a.depth * b.flow[1]).sin()],
        kind: a.kind + b.kind,
    }
}

#[autodiff]
fn cells(x: &[f64]) -> f64 {
    let mut cells: Vec<Cell> =
        x.iter().enumerate().map(|(i, &x)| Cell { depth: x, flow: [x * x, 1.0], kind: i % 3 }).collect();
    let mut next = cells.clone();
    let mut stack = Vec::new();
    for step in 0..x.len() / 3 {
        for i in 1..cells.len() {
            next[i] = mixed(cells[i - 1], cells[i]);
        }
        std::mem::swap(&mut cells, &mut next);
        let end = stack.len();
        stack.push((cells[step].depth, cells[step + 1].flow[1]));
        stack.insert(end, (x[step], 2.0));
        next = cells[..].to_vec();
    }
    let mut total = 0.0;
    if let Some((a, b)) = stack.pop() {
        total += a * b;
    }
    stack.truncate(4);
    for (at, (a, b)) in stack.iter().enumerate() {
        total += (at as f64 + a) * b;
    }
    let mut rows = vec![[x[1], 0.5, x[2]]; 9];
    for (row, cell) in rows.iter_mut().zip(&cells[2..]) {
        row[1] *= cell.depth * cell.kind as f64;
        row[0] += row[2] * cell.flow[0];
    }
    total + rows.into_iter().map(|[a, b, c]| a * b + c).sum::<f64>()
}

#[test]
fn columns_are_made_changed_and_swapped_as_their_whole_is() {
    at_each_width(|| {
        for len in [12, 17, 41] {
            let x = floats(len);
            let (value, gradient) = cells::value_and_grad(&x);
            assert_eq!(value.to_bits(), cells(&x).to_bits());
            assert_close(&gradient, &slopes!(cells(x)));
            pullback::assert_gradient!(cells(&x));
        }
    });
}
