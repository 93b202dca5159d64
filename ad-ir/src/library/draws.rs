//! rand_distr's families with a location or a scale, each as a function of a draw `z` of its standard member.
//!
//! The arithmetic is the crate's own, so the bits are the same. Any further parameter is a shape.

use super::{Definition, shelf};

pub(super) const DRAWS: &[Definition] = shelf! {
    Cauchy | Frechet | Gumbel | Normal | SkewNormal(z, location, scale) { location + scale * z }
    Pareto | Weibull(z, scale) { scale * z }
    Exp(z, rate) { z * (1.0 / rate) }
    LogNormal(z, location, scale) { (location + scale * z).exp() }
    Uniform(z, low, high) { z * (high - low) + low }
};
