//! Guesses which counts and which sequences' lengths are within a constant factor of each other.
//!
//! Only the speed of a program may depend on this.

use super::Polynomials;
use crate::hash::HashMap;
use crate::ir::{Binary, Constructor, Function, IntFn, Op, OpKind, Origin, Prim, Query, Step, Value};

/// A forest, in which those that are alike have one root.
#[derive(Default)]
pub struct Magnitudes(HashMap<Origin, Origin>);

impl Magnitudes {
    pub fn of(function: &Function) -> Self {
        let polynomials = Polynomials::of(function);
        let mut magnitudes = Self::default();
        function
            .body
            .walk(&mut |op| magnitudes.add(function, op, &|value| polynomials.number(value).is_some()));
        magnitudes
    }

    pub fn are_alike(&self, a: Origin, b: Origin) -> bool {
        self.root(a) == self.root(b)
    }

    fn root(&self, mut origin: Origin) -> Origin {
        while let Some(&next) = self.0.get(&origin) {
            origin = next;
        }
        origin
    }

    fn join(&mut self, a: Origin, b: Origin) {
        let [a, b] = [a, b].map(|origin| self.root(origin));
        if a != b {
            self.0.insert(a.max(b), a.min(b));
        }
    }

    fn add(&mut self, function: &Function, op: &Op, is_constant: &dyn Fn(Value) -> bool) {
        use Binary::{Add, Div, Mul, Sub};
        let value = Origin::Value;
        let is_whole = |at: usize| op.places[at].values().next().is_none();
        let whole = |at: usize| Origin::Var(op.places[at].root);
        match (&op.kind, &op.args[..], &op.results[..]) {
            (OpKind::Query(Query::Len), _, &[len]) if is_whole(0) => self.join(value(len), whole(0)),
            (OpKind::Load(_), _, &[made]) if !function.is_scalar(made) => match op.places[0].path.last() {
                Some(&Step::Range(_, len)) => self.join(value(made), value(len)),
                _ if is_whole(0) => self.join(value(made), whole(0)),
                _ => {}
            },
            (OpKind::Declare | OpKind::Store, &[stored], _) if is_whole(0) && !function.is_scalar(stored) => {
                self.join(value(stored), whole(0));
            }
            (OpKind::Swap, ..) if is_whole(0) && is_whole(1) => self.join(whole(0), whole(1)),
            (OpKind::Construct(Constructor::RepeatVec | Constructor::RepeatArray(_)), &[_, len], &[made])
            | (OpKind::Construct(Constructor::Growable(_)), &[len], &[made])
            | (OpKind::Prim(Prim::Steps), &[_, len], &[made]) => self.join(value(made), value(len)),
            (OpKind::Prim(Prim::Int(IntFn::Min)), &[a, b], &[least]) => {
                self.join(value(least), value(a));
                self.join(value(least), value(b));
            }
            (OpKind::Prim(Prim::Binary(Add | Sub | Mul | Div) | Prim::Wrapping(_)), &[a, b], &[made])
                if function.types.is_usize(function.ty(made)) && is_constant(a) != is_constant(b) =>
            {
                self.join(value(made), value(if is_constant(a) { b } else { a }));
            }
            _ => {}
        }
    }
}
