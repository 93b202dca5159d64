//! A recursive struct changed in place through `Vec` and `Option<Box<_>>`.

use pullback::{Differentiable, autodiff};

#[derive(Clone, Differentiable)]
struct Node {
    v: f64,
    kids: Vec<Node>,
    next: Option<Box<Node>>,
}

#[autodiff]
impl Node {
    fn scale(&mut self, k: f64) {
        self.v *= k;
        for c in &mut self.kids {
            c.scale(self.v);
        }
        if let Some(n) = &mut self.next {
            n.scale(k);
        }
    }
    fn total(&self) -> f64 {
        let mut s = self.v + self.kids.iter().map(Node::total).sum::<f64>();
        if let Some(n) = &self.next {
            s *= n.total();
        }
        s
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let leaf = |v| Node { v, kids: vec![], next: None };
    let mut t = Node { v: x[0], kids: vec![leaf(x[1]), leaf(x[2])], next: Some(Box::new(leaf(x[3]))) };
    t.scale(x[4]);
    t.total()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
