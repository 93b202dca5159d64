//! What holds no float may come from a function with no rule, and so may a float's sign and exponent.

use pullback::{Differentiable, autodiff};

const SIGN: u64 = 1 << 63;

#[derive(Differentiable)]
enum Phase {
    Solid,
    Liquid { layers: usize },
}

#[derive(Differentiable)]
struct Reading {
    value: f64,
    rough: f32,
}

mod plain {
    pub fn phase(t: f64) -> super::Phase {
        if t < 1.0 { super::Phase::Solid } else { super::Phase::Liquid { layers: t as usize } }
    }

    pub fn order(x: &[f64]) -> Vec<usize> {
        let mut order: Vec<_> = (0..x.len()).collect();
        order.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
        order
    }

    pub fn pixel(grey: f64) -> (char, [u8; 2], bool) {
        (if grey > 1.0 { '#' } else { '.' }, [grey as u8, 3], grey > 0.0)
    }
}

#[derive(Differentiable)]
struct Chain(Vec<f64>);

#[autodiff]
impl Chain {
    fn links(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        (1..self.0.len()).filter(|&at| self.0[at] > 0.0).map(|at| (at - 1, at))
    }

    fn inner(&self) -> std::ops::Range<usize> {
        1..self.0.len()
    }
}

#[autodiff]
fn below(x: &[f64], limit: f64) -> impl DoubleEndedIterator<Item = usize> {
    (0..x.len()).filter(move |&at| x[at] < limit)
}

#[autodiff]
fn octaves(reading: &Reading) -> i32 {
    let bits = reading.value.to_bits();
    let sign = if bits & SIGN == 0 { 1 } else { -1 };
    let single = (reading.rough.to_bits() >> 23) & 0xff;
    sign * (((bits & (0x7ff << 52)) >> (f64::MANTISSA_DIGITS - 1)) as i32 - 1023) + single as i32 - 127
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let layers = match plain::phase(x[0]) {
        Phase::Solid => 0.5,
        Phase::Liquid { layers } => layers as f64,
    };
    let (symbol, bytes, _) = plain::pixel(x[1]);
    let mut total = if symbol == '#' { x[0] } else { x[1] * bytes[1] as f64 };
    for at in plain::order(x) {
        total = total.sin() + layers * x[at];
    }
    let chain = Chain(x.to_vec());
    total += chain.links().map(|(a, b)| chain.0[a] * chain.0[b]).sum::<f64>();
    for at in below(x, x[0] + 0.1).rev().chain(chain.inner()) {
        total = total.cos() * x[at];
    }
    let high = (f64::to_bits(total) >> 32) as i32;
    total * 2f64.powi(octaves(&Reading { value: x[2], rough: x[0] as f32 }) + ((high >> 20) & 1))
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[1.1, 0.6, -2.7]];
