//! Nine posteriors of posteriordb, as a user would write them.

use pullback::{autodiff, prob::*, probabilistic};

#[probabilistic]
pub fn eight_schools(y: &[f64], sigma: &[f64]) {
    let mu = sample!("mu", Normal::new(0.0, 5.0));
    let tau = sample!("tau", HalfCauchy::new(5.0));
    for j in 0..y.len() {
        let theta = mu + tau * sample!(("theta_trans", j), Normal::new(0.0, 1.0));
        record!(("theta", j), theta);
        observe!(("y", j), Normal::new(theta, sigma[j]), y[j]);
    }
}

#[probabilistic]
pub fn blr(x: &[Vec<f64>], y: &[f64]) {
    let mut beta = vec![0.0; x[0].len()];
    for (d, beta) in beta.iter_mut().enumerate() {
        *beta = sample!(("beta", d), Normal::new(0.0, 10.0));
    }
    let sigma = sample!("sigma", HalfNormal::new(10.0));
    for n in 0..y.len() {
        let mean: f64 = x[n].iter().zip(&beta).map(|(x, beta)| x * beta).sum();
        observe!(("y", n), Normal::new(mean, sigma), y[n]);
    }
}

#[probabilistic]
pub fn ar_k(lags: usize, y: &[f64]) {
    let alpha = sample!("alpha", Normal::new(0.0, 10.0));
    let mut beta = vec![0.0; lags];
    for (k, beta) in beta.iter_mut().enumerate() {
        *beta = sample!(("beta", k), Normal::new(0.0, 10.0));
    }
    let sigma = sample!("sigma", HalfCauchy::new(2.5));
    for t in lags..y.len() {
        let mut mean = alpha;
        for k in 0..lags {
            mean += beta[k] * y[t - 1 - k];
        }
        observe!(("y", t), Normal::new(mean, sigma), y[t]);
    }
}

#[probabilistic]
pub fn garch(y: &[f64], sigma1: f64) {
    let mu = sample!("mu", Flat::new());
    let alpha0 = sample!("alpha0", Flat::positive());
    let alpha1 = sample!("alpha1", Flat::between(0.0, 1.0));
    let beta1 = sample!("beta1", Flat::between(0.0, 1.0 - alpha1));
    let (mut variance, mut next) = (vec![0.0; y.len()], sigma1 * sigma1);
    for t in 0..y.len() {
        variance[t] = next;
        next = alpha0 + alpha1 * (y[t] - mu) * (y[t] - mu) + beta1 * next;
    }
    for t in 0..y.len() {
        observe!(("y", t), Normal::new(mu, variance[t].sqrt()), y[t]);
    }
}

#[probabilistic]
pub fn mixture(y: &[f64]) {
    let low = sample!(("mu", 0), Normal::new(0.0, 2.0));
    let high = sample!(("mu", 1), Restricted::new(Normal::new(0.0, 2.0), low, f64::INFINITY));
    let low_sd = sample!(("sigma", 0), HalfNormal::new(2.0));
    let high_sd = sample!(("sigma", 1), HalfNormal::new(2.0));
    let theta = sample!("theta", Beta::new(5.0, 5.0));
    for y in y {
        let scores = (Normal::new(low, low_sd).log_density(y), Normal::new(high, high_sd).log_density(y));
        factor!(log_mix(&[theta, 1.0 - theta], &[scores.0, scores.1]));
    }
}

#[probabilistic]
pub fn hmm(y: &[f64]) {
    let from_low = sample!("theta1", Simplex::new(2));
    let from_high = sample!("theta2", Simplex::new(2));
    let low = sample!(("mu", 0), Restricted::new(Normal::new(3.0, 1.0), 0.0, f64::INFINITY));
    let high = sample!(("mu", 1), Restricted::new(Normal::new(10.0, 1.0), low, f64::INFINITY));
    let emit = |mean: f64, t: usize| Normal::new(mean, 1.0).log_density(&y[t]);
    let (mut at_low, mut at_high) = (emit(low, 0), emit(high, 0));
    for t in 1..y.len() {
        (at_low, at_high) = (
            log_mix(&[from_low[0], from_high[0]], &[at_low, at_high]) + emit(low, t),
            log_mix(&[from_low[1], from_high[1]], &[at_low, at_high]) + emit(high, t),
        );
    }
    factor!(log_mix(&[1.0, 1.0], &[at_low, at_high]));
}

#[probabilistic]
pub fn gp_poisson(x: &[f64], counts: &[u32]) {
    let n = x.len();
    let rho = sample!("rho", Gamma::new(25.0, 4.0));
    let alpha = sample!("alpha", HalfNormal::new(2.0));
    let mut chol = vec![0.0; n * n];
    let mut noise = vec![0.0; n];
    for i in 0..n {
        noise[i] = sample!(("f_tilde", i), Normal::new(0.0, 1.0));
        let mut f = 0.0;
        for j in 0..=i {
            let mut rest = alpha * alpha * (-0.5 / (rho * rho) * (x[i] - x[j]) * (x[i] - x[j])).exp();
            for k in 0..j {
                rest -= chol[i * n + k] * chol[j * n + k];
            }
            chol[i * n + j] = if i == j { (rest + 1e-10).sqrt() } else { rest / chol[j * n + j] };
            f += chol[i * n + j] * noise[j];
        }
        record!(("f", i), f);
        observe!(("k", i), PoissonLog::new(f), counts[i]);
    }
}

#[autodiff(reverse)]
pub mod predation {
    use super::*;

    fn growth(theta: &[f64; 4], prey: f64, predators: f64) -> (f64, f64) {
        ((theta[0] - theta[1] * predators) * prey, (theta[3] * prey - theta[2]) * predators)
    }

    /// The observations are a unit of time apart, which is cut into `steps` of classical Runge-Kutta.
    #[probabilistic]
    pub fn lotka_volterra(first: [f64; 2], later: &[[f64; 2]], steps: usize) {
        let mut theta = [0.0; 4];
        for (i, (mean, sd)) in [(1.0, 0.5), (0.05, 0.05), (1.0, 0.5), (0.05, 0.05)].into_iter().enumerate() {
            theta[i] = sample!(("theta", i), Restricted::new(Normal::new(mean, sd), 0.0, f64::INFINITY));
        }
        let mut u = sample!(("z_init", 0), LogNormal::new(std::f64::consts::LN_10, 1.0));
        let mut v = sample!(("z_init", 1), LogNormal::new(std::f64::consts::LN_10, 1.0));
        let u_sd = sample!(("sigma", 0), LogNormal::new(-1.0, 1.0));
        let v_sd = sample!(("sigma", 1), LogNormal::new(-1.0, 1.0));
        observe!(("y_init", 0), LogNormal::new(u.ln(), u_sd), first[0]);
        observe!(("y_init", 1), LogNormal::new(v.ln(), v_sd), first[1]);
        let h = 1.0 / steps as f64;
        for (n, y) in later.iter().enumerate() {
            for _ in 0..steps {
                let a = growth(&theta, u, v);
                let b = growth(&theta, u + 0.5 * h * a.0, v + 0.5 * h * a.1);
                let c = growth(&theta, u + 0.5 * h * b.0, v + 0.5 * h * b.1);
                let d = growth(&theta, u + h * c.0, v + h * c.1);
                u += h / 6.0 * (a.0 + 2.0 * (b.0 + c.0) + d.0);
                v += h / 6.0 * (a.1 + 2.0 * (b.1 + c.1) + d.1);
            }
            observe!(("y", n, 0), LogNormal::new(u.ln(), u_sd), y[0]);
            observe!(("y", n, 1), LogNormal::new(v.ln(), v_sd), y[1]);
        }
    }
}

#[probabilistic]
pub fn wells(switched: &[u8], distance: &[f64]) {
    let alpha = sample!("alpha", Flat::new());
    let beta = sample!("beta", Flat::new());
    for n in 0..switched.len() {
        observe!(("switched", n), BernoulliLogit::new(alpha + beta / 100.0 * distance[n]), switched[n]);
    }
}
