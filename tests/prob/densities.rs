//! A log density is compiled apart from the run that traces use. Each has to be the other's, with the
//! Jacobian that finite differences give, however the model is written.

use crate::*;
use pullback::rand::{Rng, RngExt};
use pullback::{Differentiable, autodiff, probabilistic};

/// The values at `q`, less those that follow from the others, which their names tell.
fn free_values<A: Clone, R>(density: &LogDensity<A, R>, q: &[f64]) -> Vec<f64> {
    let numbers = |(address, value): (&Address, &Value)| match value {
        Value::Vector(x) if ["simplex", "zero sum"].iter().any(|word| address.to_string().contains(word)) => {
            x[..x.len() - 1].to_vec()
        }
        Value::List(_) => {
            let diagonal = usize::from(address.to_string().contains("covariance"));
            let rows = Vec::<Vec<f64>>::from_value(value).unwrap();
            rows.iter().enumerate().flat_map(|(i, row)| &row[..i + diagonal]).copied().collect()
        }
        Value::Vector(x) => x.clone(),
        scalar => vec![f64::from_value(scalar).unwrap()],
    };
    density.constrain(q).unwrap().iter().flat_map(numbers).collect()
}

fn log_determinant(mut rows: Vec<Vec<f64>>) -> f64 {
    let size = rows.len();
    let eliminate = |at: usize| {
        let pivot =
            (at..rows.len()).max_by(|&a, &b| rows[a][at].abs().total_cmp(&rows[b][at].abs())).unwrap();
        rows.swap(at, pivot);
        let pivot = rows[at].clone();
        for row in &mut rows[at + 1..] {
            let factor = row[at] / pivot[at];
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= factor * above);
        }
        pivot[at].abs().ln()
    };
    (0..size).map(eliminate).sum()
}

#[track_caller]
pub fn assert_agreement<A: Clone, R>(model: Model<A, R>, density: LogDensity<A, R>) {
    const STEP: f64 = 1e-5;
    density.check().unwrap();
    let mut rng = rng();
    for _ in 0..4 {
        let q: Vec<f64> = (0..density.dim()).map(|_| rng.random_range(-1.0..1.0)).collect();
        let around = |at: usize| {
            [STEP, -STEP].map(|step| {
                q.iter().enumerate().map(|(i, u)| u + if i == at { step } else { 0.0 }).collect::<Vec<_>>()
            })
        };
        let slopes = |at| {
            let [above, below] = around(at).map(|q| free_values(&density, &q));
            above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * STEP)).collect()
        };
        let (choices, (value, g)) = (density.constrain(&q).unwrap(), value_and_grad(&density, &q));
        let expected =
            model.assess(&choices).unwrap().0 + log_determinant((0..q.len()).map(slopes).collect());
        approx::assert_relative_eq!(value, expected, epsilon = 1e-7, max_relative = 1e-10);
        for (at, slope) in g.into_iter().enumerate() {
            let [above, below] = around(at).map(|q| value_and_grad(&density, &q).0);
            approx::assert_relative_eq!(
                slope,
                (above - below) / (2.0 * STEP),
                epsilon = 1e-6,
                max_relative = 1e-6
            );
        }
        approx::assert_abs_diff_eq!(density.unconstrain(&choices).unwrap()[..], q[..], epsilon = 1e-9);
    }
}

macro_rules! assert_agrees {
    ($($model:ident)::+($($argument:expr),*)) => {
        assert_agreement($($model)::+::bind($($argument),*), $($model)::+::log_density($($argument),*))
    };
}

const Y: &[f64] = &[0.4, 1.7, 0.9, 2.6];

#[probabilistic]
fn supports(limit: f64) {
    let scale = sample!("positive", Gamma::new(2.0, 3.0));
    let share = sample!("unit", Beta::new(2.0, scale));
    let rest = sample!("bounded by others", Flat::between(-scale, 1.0 - share));
    sample!("below", Flat::between(f64::NEG_INFINITY, rest));
    sample!("uniform", Uniform::new(rest, limit));
    sample!("restricted", Restricted::new(LogNormal::new(rest, 2.0), rest, 3.0));
    sample!("truncated", Truncated::new(Normal::new(rest, scale), share, limit));
    sample!("truncated by data", Truncated::new(Gamma::new(2.0, 1.0), 1.0, limit));
    let simplex = sample!("simplex", Dirichlet::new(&[1.5, scale, 3.0]));
    let ordered = sample!("ordered", Ordered::new(Normal::new(rest, scale), 3));
    sample!("positive ordered", Ordered::new(Exponential::new(scale), 2));
    let noise = sample!("iid", Iid::new(HalfNormal::new(scale), 2));
    let even = sample!("even simplex", Simplex::new(3));
    let cov = vec![vec![1.0 + noise[0], 0.5 * share], vec![0.5 * share, 1.0 + noise[1]]];
    sample!("correlated", MultivariateNormal::new(&ordered[..2], &cov));
    observe!("pair", MultivariateNormal::new(&ordered[1..], &cov), Y[..2]);
    observe!("index", Categorical::new(&even), 2);
    observe!("other index", CategoricalLogit::new(&simplex), 1_u8);
    observe!("count", Truncated::new(Poisson::new(scale), 1.0, 9.0), 3);
}

#[test]
fn every_support_has_its_jacobian() {
    assert_agrees!(supports(4.0));
}

#[probabilistic]
fn likelihoods(y: &[f64], counts: &[u32]) {
    let (loc, scale) = (sample!("loc", Cauchy::new(0.0, 2.0)), sample!("scale", InverseGamma::new(3.0, 2.0)));
    let shape = sample!("shape", Flat::positive());
    for (i, (y, count)) in y.iter().zip(counts).enumerate() {
        observe!(("t", i), StudentT::new(shape, loc, scale), y);
        observe!(("gamma", i), Gamma::new(shape, scale * y), y);
        observe!(("weibull", i), Weibull::new(shape, scale), *y);
        observe!(("laplace", i), Laplace::new(loc, *y), &(i as f64 + 2.0));
        observe!(("poisson", i), PoissonLog::new(loc), count);
        observe!(("spread", i), NegativeBinomial::new(scale, shape), counts[i]);
        observe!(("binomial", i), Binomial::new(9, shape / (1.0 + shape)), count);
        observe!(("flag", i), Bernoulli::new(0.3), *y > 1.0);
        factor!(y.ln());
        factor!(log_mix(
            &[0.3, 0.7],
            &[Normal::new(loc, scale).log_density(y), Exponential::new(shape).log_density(y)]
        ));
    }
}

#[test]
fn terms_are_hoisted_without_changing_the_sum() {
    assert_agrees!(likelihoods(Y, &[0, 3, 9, 1]));
    assert_agrees!(likelihoods(&[], &[]));
}

/// Each constant here is reached, or has its value, only for some values of `x`.
#[probabilistic]
fn conditional(y: &[f64], way: u8) -> Option<f64> {
    let x = sample!("x", Normal::new(0.0, 1.0));
    let mut sd = 2.0;
    if x > 0.0 {
        sd = 3.0;
        observe!("if", Normal::new(x, 5.0), y[0]);
    }
    observe!("mutated", Normal::new(x, sd), y[1]);
    for held in [2.0].iter_mut() {
        *held += x;
        observe!("through a borrow", Normal::new(0.0, *held), y[1]);
    }
    let y = if x > 0.3 { &y[1..] } else { y };
    observe!("shadowed", Exponential::new(2.0), y[0]);
    match way {
        0 if x < 0.0 => factor!(-1.5),
        _ => factor!(0.25),
    }
    Some(x)
}

#[probabilistic]
fn jumping(y: &[f64]) -> Option<f64> {
    let x = sample!("x", Normal::new(0.0, 1.0));
    for (i, y) in y.iter().enumerate() {
        observe!(("y", i), Normal::new(x, 3.0), y);
        if x < y - 1.5 {
            break;
        }
    }
    let kept = (x > -0.4).then_some(x)?;
    factor!(2.0);
    if x > 0.4 {
        return None;
    }
    factor!(4.0);
    Some(kept)
}

#[test]
fn a_term_that_sampled_values_decide_on_is_not_hoisted() {
    assert_agrees!(conditional(Y, 0));
    assert_agrees!(jumping(Y));
}

#[probabilistic]
fn walk(start: f64, steps: usize, sd: &[f64]) -> Vec<f64> {
    if steps == 0 {
        return Vec::new();
    }
    let next = sample!("step", Normal::new(start, sd[steps]));
    let mut rest = call!("rest", walk(next, steps - 1, sd));
    rest.push(next);
    rest
}

struct Survey<'a> {
    name: String,
    y: &'a [f64],
}

#[probabilistic]
fn spellings<const N: usize>(survey: &Survey<'_>, (low, high): (f64, f64), extra: Vec<f64>) {
    use std::f64::consts::*;
    let effects: Vec<f64> = (0..N).map(|i| sample!((&survey.name, i), Normal::new(0.0, PI))).collect();
    let pair = vec![sample!("a", Uniform::new(low, high)), sample!("b", HalfCauchy::new(E))];
    let draw = |name: &str| sample!(name, Normal::new(pair[0], pair[1]));
    let sum = draw("c") + draw("d");
    let mut i = 0;
    while i < extra.len() {
        sample!(("w", i), Normal::new(extra[i], sample!(("sd", i), HalfNormal::new(1.0))));
        i += 1;
    }
    let prior = if sum > 0.0 { Normal::new(sum, 1.0) } else { Normal::new(0.0, 2.0) };
    let path = call!("path", walk(sample!("start", prior), 3, survey.y));
    let last = if sum > 0.5 {
        sample!("either", Normal::new(1.0, 2.0))
    } else {
        sample!("either", Cauchy::new(0.0, 1.0))
    };
    observe!("y", Normal::new(path[0] + last + effects.iter().sum::<f64>(), 2.0), survey.y[0]);
    record!("steps", path.iter().map(|x| x.to_string().len()).collect::<Vec<_>>().len());
}

#[test]
fn closures_calls_and_recursion_keep_the_order_of_sampling() {
    let survey = Survey { name: "effect".into(), y: Y };
    let model = spellings::bind::<2>(&survey, (-1.0, 2.0), vec![0.5]);
    assert_agreement(model, spellings::log_density::<2>(&survey, (-1.0, 2.0), vec![0.5]));

    let choices = walk::log_density(0.0, 2, Y).constrain(&[1.0, 2.0]).unwrap();
    assert_eq!(choices, Choices::new().with("step", 1.0).with(("rest", "step"), 2.0));
}

#[derive(Clone, Differentiable)]
struct Pareto {
    least: f64,
    index: f64,
}

#[autodiff]
impl Density for Pareto {
    type Value = f64;

    fn log_density(&self, x: &Self::Value) -> f64 {
        if *x < self.least {
            f64::NEG_INFINITY
        } else {
            (self.index / x).ln() + self.index * (self.least / x).ln()
        }
    }

    fn bounds(&self) -> (f64, f64) {
        (self.least, f64::INFINITY)
    }
}

impl Distribution for Pareto {
    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.least * rng.random::<f64>().powf(-1.0 / self.index))
    }

    fn check(&self) -> Result<(), String> {
        if self.index < 10.0 { Ok(()) } else { Err("the index is too large".into()) }
    }
}

#[probabilistic(wrt(prior))]
fn tail(prior: &Pareto) {
    let index = sample!("index", prior);
    let least = sample!("least", Pareto { least: 0.5, index });
    observe!("y", Pareto { least, index }, 50.0);
}

#[test]
fn a_distribution_of_ones_own_is_differentiated_and_checked() {
    let prior = Pareto { least: 1.0, index: 2.0 };
    assert_agrees!(tail(&prior));
    assert_eq!(value_and_grad(&tail::log_density(&prior), &[3.0, 0.0]), (f64::NEG_INFINITY, vec![0.0; 2]));
    assert!(tail::simulate(&prior, &mut rng()).unwrap().get::<f64>("least").unwrap() >= 0.5);
}

#[autodiff(reverse)]
mod regression {
    use pullback::{prob::*, probabilistic};

    fn predict(slope: f64, x: f64) -> f64 {
        slope * x.tanh()
    }

    #[probabilistic]
    pub fn model(x: &[f64], y: &[f64]) {
        let (slope, sd) = (sample!("slope", Normal::new(0.0, 1.0)), sample!("sd", Beta::new(2.0, 2.0)));
        let noise = Normal::new(0.0, sd);
        for i in 0..y.len() {
            let z = sample!(("z", i), noise);
            observe!(("y", i), StudentT::new(4.0, predict(slope, x[i]) + z, sd), y[i]);
        }
    }
}

#[test]
fn a_model_may_stand_among_its_helpers() {
    assert_agrees!(regression::model(Y, Y));
}

#[track_caller]
pub fn assert_no_allocation<A: Clone, R>(density: LogDensity<A, R>) {
    let (q, mut g) = (vec![0.3; density.dim()], vec![0.0; density.dim()]);
    let mut evaluate = || assert!(density.value_and_grad(&q, &mut g).is_finite());
    (0..3).for_each(|_| evaluate());
    assert_eq!(allocation_counter::measure(evaluate).count_total, 0);
}

#[test]
fn a_warm_gradient_allocates_nothing() {
    assert_no_allocation(regression::model::log_density(Y, Y));
    assert_no_allocation(jumping::log_density(Y));
}

#[probabilistic]
fn narrow(y: &[f64]) {
    let sd = sample!("sd", Flat::new());
    for (i, y) in y.iter().enumerate() {
        observe!(("y", i), Normal::new(0.0, sd), y);
    }
}

#[test]
fn an_invalid_parameter_gives_minus_infinity() {
    for sd in [0.0, -1.0, f64::INFINITY, f64::NAN] {
        assert_eq!(value_and_grad(&narrow::log_density(Y), &[sd]), (f64::NEG_INFINITY, vec![0.0]));
    }
}

#[test]
fn a_hoisted_reciprocal_does_not_overflow() {
    assert_close(value_and_grad(&narrow::log_density(&[3e-200]), &[1e-200]).1[0], 8e200);
    assert_close(value_and_grad(&narrow::log_density(&[3e200]), &[1e200]).1[0], 8e-200);
}
