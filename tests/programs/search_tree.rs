//! A search tree of optional boxes with a recursive insert.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Differentiable)]
struct Node {
    v: f64,
    left: Option<Box<Node>>,
    right: Option<Box<Node>>,
}

#[autodiff]
impl Node {
    fn leaf(v: f64) -> Self {
        Node { v, left: None, right: None }
    }

    fn insert(&mut self, v: f64) {
        if v < self.v {
            match &mut self.left {
                Some(n) => n.insert(v),
                None => self.left = Some(Box::new(Node::leaf(v))),
            }
        } else if let Some(n) = self.right.as_mut() {
            n.insert(v)
        } else {
            self.right = Some(Box::new(Self::leaf(v)));
        }
    }

    fn weight(&self) -> f64 {
        self.v.sin()
            + 0.5 * self.left.as_ref().map_or(0.0, |n| n.weight())
            + self.right.as_deref().map(Node::weight).unwrap_or(1.0) * self.v
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut t = Node::leaf(x[0]);
    for &v in &x[1..] {
        t.insert(v);
    }
    t.weight()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
