//! Shapes the far field of a phase mask, through a fast Fourier transform in place.

use std::f64::consts::TAU;

use num_complex::Complex64;
use pullback::autodiff;

pub struct Data {
    beam: Vec<f64>,
    wanted: Vec<f64>,
    twiddles: Vec<Complex64>,
}

fn butterfly(a: Complex64, b: Complex64, twiddle: Complex64) -> (Complex64, Complex64) {
    let turned = b * twiddle;
    (a + turned, a - turned)
}

fn transform(field: &mut [Complex64], twiddles: &[Complex64]) {
    let n = field.len();
    for at in 0..n {
        let mirrored = at.reverse_bits() >> (usize::BITS - n.trailing_zeros());
        if at < mirrored {
            field.swap(at, mirrored);
        }
    }
    let mut half = 1;
    while half < n {
        for start in (0..n).step_by(2 * half) {
            for k in 0..half {
                let (low, high) = (start + k, start + k + half);
                (field[low], field[high]) = butterfly(field[low], field[high], twiddles[k * n / (2 * half)]);
            }
        }
        half *= 2;
    }
}

#[autodiff(reverse, wrt(x))]
pub fn f(x: &[f64], data: &Data) -> f64 {
    let mut field: Vec<Complex64> =
        x.iter().zip(&data.beam).map(|(&phase, &height)| Complex64::from_polar(height, phase)).collect();
    transform(&mut field, &data.twiddles);
    let scale = (x.len() as f64).recip();
    field.iter().zip(&data.wanted).map(|(z, wanted)| (z.norm_sqr() * scale - wanted).powi(2)).sum()
}

pub fn setup() -> (Vec<f64>, Data) {
    let n = 4096;
    let along = |k: usize| k as f64 / n as f64;
    let data = Data {
        beam: (0..n).map(|k| (-(4.0 * along(k) - 2.0).powi(2)).exp()).collect(),
        wanted: (0..n).map(|k| (9.0 * along(k)).sin().powi(2)).collect(),
        twiddles: (0..n / 2).map(|k| Complex64::cis(-TAU * along(k))).collect(),
    };
    ((0..n).map(|k| 3.0 * (0.37 * (k * k % 1009) as f64).sin()).collect(), data)
}
