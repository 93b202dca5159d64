//! Distributions whose parameters are differentiated, in fields, lists and arguments.

use pullback::{Differentiable, assert_gradient, autodiff};
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Distribution, Exp, Gamma, LogNormal, Uniform, Weibull};

#[derive(Differentiable)]
struct Market {
    price: LogNormal<f64>,
    waits: Vec<Exp<f64>>,
    #[autodiff(skip)]
    volume: Gamma<f64>,
}

fn worn<R: Rng>(wear: &Weibull<f64>, spread: Uniform<f64>, generator: &mut R) -> f64 {
    wear.sample(generator) * generator.sample(spread)
}

#[autodiff(hessian)]
fn revenue(location: f64, scale: f64) -> f64 {
    let mut generator = StdRng::seed_from_u64(5);
    let market = Market {
        price: LogNormal::new(location, scale).unwrap(),
        waits: (1..3).map(|at| Exp::new(scale * f64::from(at)).unwrap()).collect(),
        volume: Gamma::new(2.0, 1.0).unwrap(),
    };
    let mut total: f64 = market.price.sample_iter(&mut generator).take(3).sum();
    for wait in &market.waits {
        total *= wait.sample(&mut generator) + market.volume.sample(&mut generator);
    }
    let spread = Uniform::new(location, location + scale).unwrap();
    total + worn(&Weibull::new(scale, 1.5).unwrap(), spread, &mut generator)
}

#[test]
fn stored_distributions_follow_their_parameters() {
    assert_gradient!(revenue(0.3, 0.7));
    assert_eq!(revenue::value_and_grad(0.3, 0.7).0, revenue(0.3, 0.7));
}
