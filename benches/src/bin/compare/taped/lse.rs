use echidna::{BReverse64, Scalar};
use num_traits::Float;
use pullback_benches::problems::lse::Lse;

use super::{Taped, ValueAndGrad};

impl Taped for Lse {
    fn value_and_grad(&self) -> ValueAndGrad<'_> {
        let (mut tape, _) = echidna::record(log_sum_exp, &self.x);
        let mut adjoints = Vec::new();
        Box::new(move || {
            let gradient = tape.gradient_with_buf(&self.x, &mut adjoints);
            (tape.output_value(), gradient)
        })
    }
}

/// The maximum is on the tape, so that a replay is right for any input of the same length.
fn log_sum_exp(x: &[BReverse64]) -> BReverse64 {
    let top = x[1..].iter().fold(x[0], |top, &x| top.max(x));
    let sum = x.iter().fold(BReverse64::from_f(0.0), |sum, &x| sum + (x - top).exp());
    top + sum.ln()
}
