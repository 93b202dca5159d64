//! Enums that are only made and matched become flags and numbers.

use crate::{at_each_width, floats};
use pullback::{Differentiable, autodiff};
use std::cell::Cell;

/// Forward mode splits enums too, so differences are the reference.
#[track_caller]
fn assert_right(function: fn(&[f64]) -> f64, value_and_grad: fn(&[f64]) -> (f64, Vec<f64>)) {
    let x = floats(23);
    let beside = |at: usize, step: f64| {
        let mut moved = x.clone();
        moved[at] += step;
        function(&moved)
    };
    let expected: Vec<_> = (0..x.len()).map(|at| (beside(at, 1e-6) - beside(at, -1e-6)) / 2e-6).collect();
    at_each_width(|| {
        let (value, gradient) = value_and_grad(&x);
        assert_eq!(value.to_bits(), function(&x).to_bits());
        approx::assert_relative_eq!(&gradient[..], &expected[..], epsilon = 1e-6, max_relative = 1e-6);
    });
}

#[derive(Clone, Copy, Differentiable)]
struct Point {
    x: f64,
    y: f64,
}

#[derive(Clone, Copy, Differentiable)]
enum Contact {
    Apart,
    Sticking { at: Point, count: i32 },
    Sliding(f64, f32),
}

impl Contact {
    fn of(x: f64, y: f64) -> Self {
        if x > 0.5 {
            Self::Apart
        } else if y > 0.0 {
            Self::Sticking { count: 2, at: Point { x, y } }
        } else {
            Self::Sliding(x * y, 0.1)
        }
    }

    fn energy(&self) -> f64 {
        match self {
            Self::Apart => 0.25,
            Self::Sticking { at, count } => (at.x * at.y).powi(*count),
            &Self::Sliding(depth, friction) => depth.exp() * f64::from(friction),
        }
    }
}

#[autodiff]
fn contacts(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for pair in x.windows(2) {
        let mut contact = Contact::of(pair[0], pair[1]);
        let earlier = contact;
        if let Contact::Sticking { at, .. } = &mut contact {
            at.x += pair[1];
        }
        if matches!(earlier, Contact::Apart | Contact::Sliding(..)) {
            total += pair[0];
        }
        total += contact.energy() - 2.0 * earlier.energy();
    }
    total
}

#[test]
fn variants_with_fields_of_each_kind() {
    assert_right(contacts, |x| contacts::value_and_grad(x));
}

#[autodiff]
fn remembered(x: &[f64]) -> f64 {
    use Contact::{Apart, Sliding};
    let mut last = Apart;
    for &x in x {
        last = match last {
            Sliding(depth, _) if depth > 0.0 => Contact::of(x, depth),
            Sliding(..) | Apart => Sliding(x + last.energy(), 0.5),
            Contact::Sticking { count: 1, .. } => Apart,
            Contact::Sticking { at: Point { x: left, y }, .. } => Sliding(left * y + x, 0.5),
        };
    }
    last.energy()
}

#[test]
fn a_pattern_that_looks_inside_keeps_the_enum() {
    assert_right(remembered, |x| remembered::value_and_grad(x));
}

#[derive(Differentiable)]
enum Phase {
    Rising(f64),
    Falling(f64),
}

#[autodiff]
fn alternating(x: &[f64]) -> f64 {
    let mut phase = Phase::Rising(1.0);
    for &x in x {
        phase = match phase {
            Phase::Rising(level) if x < 0.0 => Phase::Falling(level * x),
            Phase::Rising(level) => Phase::Rising(level + x),
            Phase::Falling(level) => Phase::Rising(level.sin() - x),
        };
    }
    match phase {
        Phase::Rising(level) => level,
        Phase::Falling(level) => level * level,
    }
}

#[test]
fn a_loop_carries_one() {
    assert_right(alternating, |x| alternating::value_and_grad(x));
}

thread_local!(static DROPS: Cell<usize> = const { Cell::new(0) });

enum Side {
    Left,
    Right,
}

impl Drop for Side {
    fn drop(&mut self) {
        DROPS.set(DROPS.get() + 1);
    }
}

#[autodiff]
fn sided(x: f64) -> f64 {
    let side = if x < 0.0 { Side::Left } else { Side::Right };
    match side {
        Side::Left => x,
        Side::Right => x * x,
    }
}

#[test]
fn a_destructor_still_runs() {
    assert_eq!((sided::grad(3.0), DROPS.get()), (6.0, 1));
}
