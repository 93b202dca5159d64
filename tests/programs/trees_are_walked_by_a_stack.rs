//! References that are put on a stack by `extend`, and `as_ref` and `as_mut` on the boxes in a variant.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
enum Term {
    Number(f64),
    Minus(Box<Term>),
    Product(Box<Term>, Box<Term>),
}

#[derive(Differentiable)]
struct Branch {
    weight: f64,
    twigs: Vec<Branch>,
}

fn value(term: &Term) -> f64 {
    match term {
        Term::Number(number) => *number,
        Term::Minus(inner) => match inner.as_ref() {
            Term::Minus(innermost) => value(innermost),
            other => -value(other),
        },
        Term::Product(left, right) => value(left.as_ref()) * value(right.as_ref()),
    }
}

fn scale_last(term: &mut Term, by: f64) {
    match term {
        Term::Number(number) => *number *= by,
        Term::Minus(last) | Term::Product(_, last) => scale_last(last.as_mut(), by),
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let negated = Term::Minus(Box::new(Term::Number(x[1])));
    let mut term = Term::Product(Box::new(Term::Number(x[0])), Box::new(negated));
    scale_last(&mut term, x[2]);
    let mut total = value(&term);
    let mut terms = vec![&term];
    while let Some(term) = terms.pop() {
        match term {
            Term::Number(number) => total = total * number + 1.0,
            Term::Minus(inner) => terms.push(inner),
            Term::Product(left, right) => terms.extend([left.as_ref(), &**right]),
        }
    }

    let twigs = x.iter().map(|&weight| Branch { weight, twigs: Vec::new() }).collect();
    let trunk = Branch { weight: total, twigs };
    let mut branches = vec![&trunk];
    while let Some(branch) = branches.pop() {
        total = 0.5 * total + branch.weight.sin();
        branches.extend(branch.twigs.iter().rev());
    }
    total
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[-0.6, 1.2, 0.35]];
