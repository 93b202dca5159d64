//! rand_distr's samples, by their locations and scales.

use pullback::{assert_gradient, autodiff};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::{
    Cauchy, Distribution, Exp, Frechet, Gumbel, LogNormal, Normal, Pareto, SkewNormal, Uniform, Weibull,
};

#[autodiff(hessian)]
fn draws(location: f64, scale: f64) -> Vec<f64> {
    let mut generator = StdRng::seed_from_u64(3);
    let normal = Normal::new(location, scale).expect("the scale is finite");
    let mut draws: Vec<f64> = (0..3).map(|_| normal.sample(&mut generator)).collect();
    draws.push(generator.sample(normal));
    draws.push(Cauchy::new(location, scale).unwrap().sample(&mut generator));
    draws.push(Gumbel::new(location, scale).unwrap().sample(&mut generator));
    draws.push(Frechet::new(location, scale, 2.5).unwrap().sample(&mut generator));
    draws.push(SkewNormal::new(location, scale, 0.4).unwrap().sample(&mut generator));
    draws.push(Pareto::new(scale, 3.0).unwrap().sample(&mut generator));
    draws.push(Weibull::new(scale, 1.5).unwrap().sample(&mut generator));
    draws.push(Exp::new(scale).unwrap().sample(&mut generator));
    draws.push(LogNormal::new(location, scale).unwrap().sample(&mut generator));
    draws.push(Uniform::new(location, location + scale).unwrap().sample(&mut generator));
    draws
}

fn step(x: f32, generator: &mut StdRng) -> Option<f32> {
    Some(Normal::new(x, x.ln()).ok()?.sample(generator))
}

#[autodiff]
fn walk(x: f32) -> f32 {
    step(x, &mut StdRng::seed_from_u64(1)).unwrap_or(x * x)
}

#[test]
fn samples_keep_their_bits() {
    for at in 1..200 {
        let (location, scale) = (f64::from(at).sin() * 9.0, f64::from(at) / 70.0);
        assert_eq!(draws::jvp(location, scale, 1.0, 1.0).0, draws(location, scale));
    }
}

#[test]
fn samples_follow_their_parameters() {
    assert_gradient!(draws(0.3, 1.7));
    assert_gradient!(walk(2.0));
}

#[test]
fn bad_parameters_fail_as_they_do_in_the_function() {
    assert_eq!(walk::value_and_grad(-3.0), (9.0, -6.0));
}
