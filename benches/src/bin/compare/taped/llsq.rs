use echidna::Reverse64;
use pullback_benches::problems::llsq::Llsq;

use super::{Taped, ValueAndGrad, sum_in_blocks, zero};

const POINTS_PER_TAPE: usize = 32;

impl Taped for Llsq {
    fn value_and_grad(&self) -> ValueAndGrad<'_> {
        sum_in_blocks(self.x.clone(), self.n, POINTS_PER_TAPE, |x, points| {
            let mut sum = zero();
            for i in points {
                let t = -1.0 + 2.0 * i as f64 / (self.n - 1) as f64;
                let mut residual = Reverse64::constant(if t == 0.0 { 0.0 } else { t.signum() });
                let mut power = 1.0;
                for j in 0..x.len() {
                    residual -= x[j] * power;
                    power *= t;
                }
                sum += residual * residual;
            }
            sum * 0.5
        })
    }
}
