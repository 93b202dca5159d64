//! What takes constant time in a function does so in its derivatives.
//!
//! The shadow of a box is a box, and no pool hides those. So copying the shadow of a list of boxes shows in the
//! count of allocations.

#![allow(clippy::vec_box)]

use pullback::{Differentiable, assert_gradient, autodiff};
use std::collections::VecDeque;
use std::hint::black_box;

#[derive(Differentiable, Clone)]
struct Point {
    x: f64,
}

#[derive(Differentiable, Clone, Default)]
struct Path {
    points: Vec<Box<Point>>,
    length: f64,
}

#[autodiff(hessian)]
impl Path {
    #[inline(never)]
    fn with(mut self, x: f64) -> Self {
        self.length += x.sin();
        self.points.push(Box::new(Point { x: x * self.length.cos() }));
        self
    }

    #[inline(never)]
    fn stretched(self, by: f64) -> Self {
        Self { points: self.points, length: self.length * by }
    }

    fn total(&self) -> f64 {
        self.points.iter().map(|point| point.x.sin()).sum::<f64>() * self.length
    }
}

#[autodiff(hessian)]
fn builder(x: &[f64]) -> f64 {
    let mut path = Path { points: Vec::new(), length: 0.0 };
    for &x in x {
        path = path.with(x * x).stretched(x.cos());
    }
    path.total()
}

#[autodiff(hessian)]
#[inline(never)]
fn appended(mut points: Vec<Box<Point>>, x: f64) -> Vec<Box<Point>> {
    points.push(Box::new(Point { x: x * x }));
    points
}

#[autodiff(hessian)]
fn returned(x: &[f64]) -> f64 {
    let points = x.iter().fold(Vec::new(), |points, &x| appended(points, x));
    Path { points, length: x[0] }.total()
}

#[autodiff(hessian)]
fn exchanged(x: &[f64]) -> f64 {
    let mut front = Path { points: Vec::new(), length: x[0] };
    let mut back = Path { points: Vec::new(), length: x[1] };
    for &x in x {
        std::mem::swap(&mut front, &mut back);
        let points = appended(std::mem::take(&mut front.points), x);
        front.points = std::mem::replace(&mut back.points, points);
    }
    front.total() * back.total()
}

#[autodiff(hessian)]
fn stacked(x: &[f64]) -> f64 {
    let mut stack: Vec<Vec<Box<Point>>> = vec![Vec::new()];
    for &x in x {
        let top = stack.pop().unwrap();
        let (top, _) = (appended(top, x), x);
        stack.push(top);
    }
    Path { points: stack.remove(0), length: x[0] }.total()
}

#[autodiff(hessian)]
fn optional(x: &[f64]) -> f64 {
    let mut slot: Option<Vec<Box<Point>>> = None;
    for &x in x {
        slot = Some(match slot.take() {
            Some(points) => {
                if x > 0.0 {
                    appended(points, x)
                } else {
                    points
                }
            }
            None => Vec::new(),
        });
    }
    Path { points: slot.unwrap(), length: x[0] }.total()
}

#[derive(Differentiable, Clone)]
enum Tree {
    Leaf(f64),
    Node(Box<Tree>, Box<Tree>),
}

#[autodiff(hessian)]
fn evaluate(tree: &Tree) -> f64 {
    match tree {
        Tree::Leaf(x) => *x,
        Tree::Node(left, right) => 0.5 * evaluate(left) + evaluate(right).sin(),
    }
}

#[autodiff(hessian)]
fn tree(x: &[f64]) -> f64 {
    let mut tree = Tree::Leaf(x[0]);
    for &x in x {
        tree = Tree::Node(Box::new(tree), Box::new(Tree::Leaf(x * x)));
    }
    evaluate(&tree)
}

#[derive(Differentiable, Clone)]
struct Link {
    x: f64,
    next: Option<Box<Link>>,
}

#[autodiff(hessian)]
fn list(x: &[f64]) -> f64 {
    let mut head: Option<Box<Link>> = None;
    for &x in x {
        head = Some(Box::new(Link { x: x * x, next: head }));
    }
    let mut total = 0.0;
    while let Some(link) = head {
        total = 0.5 * total + link.x.sin();
        head = link.next;
    }
    total
}

#[autodiff(hessian)]
fn queue(x: &[f64]) -> f64 {
    let mut line = VecDeque::new();
    for &x in x {
        line.push_front(Box::new(Point { x }));
    }
    let mut total = 0.0;
    for _ in 0..2 * x.len() {
        let first = line.pop_front().unwrap();
        total += first.x * line[1].x;
        line.push_back(Box::new(Point { x: first.x.sin() }));
    }
    total
}

/// A copy that is given away leaves the original its derivative.
#[autodiff(hessian)]
fn copies(x: &[f64]) -> f64 {
    let path = Path { points: appended(Vec::new(), x[0]), length: x[1] };
    let pair = [x[2] * x[0], x[3]];
    let mut total = 0.0;
    for &x in x {
        total += path.clone().with(x).total() * product(pair);
    }
    total * path.total() * pair[0]
}

#[autodiff(hessian)]
#[inline(never)]
fn product(mut pair: [f64; 2]) -> f64 {
    pair[0] *= pair[1];
    pair[0]
}

#[autodiff]
fn first_pair(pairs: &[[f64; 2]]) -> Result<&[f64; 2], String> {
    if pairs.is_empty() { Err(String::new()) } else { Ok(&pairs[0]) }
}

/// The borrow is only copied, but the `Result` is gone with it.
#[autodiff]
fn borrow_in_a_result(x: &[f64]) -> f64 {
    let pairs = vec![[x[0], x[1] * x[0]]];
    let pair = first_pair(&pairs).expect("there is one");
    pair[0] * pair[1]
}

fn floats(len: usize) -> Vec<f64> {
    (0..len).map(|at| 0.3 + 0.6 * (at as f64).sin()).collect()
}

#[track_caller]
fn assert_linear<T>(mode: &str, derivative: impl Fn(&[f64]) -> T) {
    let [short, long] = [25, 100].map(floats).map(|x| {
        black_box(derivative(&x));
        allocation_counter::measure(|| _ = black_box(derivative(&x))).count_total
    });
    assert!(long <= 5 * short, "{mode} allocates {short} times, and {long} times for four times as much");
}

macro_rules! check {
    ($($program:ident),*) => {
        mod is_right_and_linear {
            $(#[test]
            fn $program() {
                pullback::assert_gradient!(super::$program(&super::floats(7)));
                super::assert_linear("grad", |x| super::$program::grad(x));
                super::assert_linear("jvp", |x| super::$program::jvp(x, x));
                super::assert_linear("hvp", |x| super::$program::hvp(x, x));
            })*
        }
    };
}
check!(builder, returned, exchanged, stacked, optional, tree, list, queue);

#[test]
fn a_copy_is_no_move() {
    assert_gradient!(copies(&floats(5)));
}

#[test]
fn a_borrow_can_be_taken_out_of_a_result() {
    assert_gradient!(borrow_in_a_result(&floats(2)));
}
