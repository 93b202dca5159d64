//! A postfix evaluator over an enum, with `while let` and `?` on options.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Copy, Differentiable)]
enum Op {
    Push(f64),
    Add,
    Mul,
    Scale { by: f64 },
}

#[autodiff]
fn run(mut program: Vec<Op>) -> Option<f64> {
    let mut stack: Vec<f64> = Vec::new();
    program.reverse();
    while let Some(op) = program.pop() {
        match op {
            Op::Push(v) => stack.push(v),
            Op::Add | Op::Mul => {
                let (a, b) = (stack.pop()?, stack.pop()?);
                stack.push(if matches!(op, Op::Add) { a + b } else { a * b });
            }
            Op::Scale { by } => *stack.last_mut()? *= by,
        }
    }

    stack.pop()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    run(vec![Op::Push(x[0]), Op::Push(x[1]), Op::Mul, Op::Scale { by: x[2] }, Op::Push(x[3]), Op::Add])
        .unwrap()
        * run(vec![Op::Push(x[4]), Op::Add]).unwrap_or(x[5])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
