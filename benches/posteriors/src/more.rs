//! Eleven more posteriors of posteriordb, written with vectors. Most are strongly correlated.

use pullback::ndarray::Array2;
use pullback::{prob::*, probabilistic};

#[probabilistic]
pub fn diamonds(x: &Array2<f64>, y: &[f64]) {
    let b = sample!("b", Iid::new(Normal::new(0.0, 1.0), x.ncols()));
    let intercept = sample!("Intercept", StudentT::new(3.0, 8.0, 10.0));
    let sigma = sample!("sigma", Truncated::new(StudentT::new(3.0, 0.0, 10.0), 0.0, f64::INFINITY));
    for n in 0..y.len() {
        let mean = intercept + (0..b.len()).map(|d| x[[n, d]] * b[d]).sum::<f64>();
        observe!(("Y", n), Normal::new(mean, sigma), y[n]);
    }
}

#[probabilistic]
pub fn kilpisjarvi(x: &[f64], y: &[f64], alpha_prior: (f64, f64), beta_prior: (f64, f64)) {
    let alpha = sample!("alpha", Normal::new(alpha_prior.0, alpha_prior.1));
    let beta = sample!("beta", Normal::new(beta_prior.0, beta_prior.1));
    let sigma = sample!("sigma", Flat::positive());
    for n in 0..y.len() {
        observe!(("y", n), Normal::new(alpha + beta * x[n], sigma), y[n]);
    }
}

/// With flat priors, but for `sigma` if it is given a scale.
#[probabilistic(wrt())]
pub fn regression(x: &[Vec<f64>], y: &[f64], sigma_scale: Option<f64>) {
    let beta = sample!("beta", Iid::new(Flat::new(), x[0].len()));
    let sigma = match sigma_scale {
        Some(scale) => sample!("sigma", HalfCauchy::new(scale)),
        None => sample!("sigma", Flat::positive()),
    };
    for n in 0..y.len() {
        let mean: f64 = x[n].iter().zip(&beta).map(|(x, beta)| x * beta).sum();
        observe!(("y", n), Normal::new(mean, sigma), y[n]);
    }
}

#[probabilistic]
pub fn arma(y: &[f64]) {
    let mu = sample!("mu", Normal::new(0.0, 10.0));
    let phi = sample!("phi", Normal::new(0.0, 2.0));
    let theta = sample!("theta", Normal::new(0.0, 2.0));
    let sigma = sample!("sigma", HalfCauchy::new(2.5));
    let mut errors = vec![y[0] - (mu + phi * mu); y.len()];
    for t in 1..y.len() {
        errors[t] = y[t] - (mu + phi * y[t - 1] + theta * errors[t - 1]);
    }
    observe!("errors", Iid::new(Normal::new(0.0, sigma), y.len()), errors);
}

/// The two series are normal with the standard deviations `noise`, or else exponential.
#[probabilistic(wrt())]
pub fn drive(u: &[f64], v: &[f64], alpha: &[Vec<f64>], noise: Option<(f64, f64)>) {
    let from_low = sample!("theta1", Dirichlet::new(&alpha[0]));
    let from_high = sample!("theta2", Dirichlet::new(&alpha[1]));
    let least = if noise.is_some() { f64::NEG_INFINITY } else { 0.0 };
    let mut low = [0.0; 2];
    let mut high = [0.0; 2];
    for (k, name) in ["phi", "lambda"].into_iter().enumerate() {
        low[k] = sample!((name, 0), Restricted::new(Normal::new(0.0, 1.0), least, f64::INFINITY));
        high[k] = sample!((name, 1), Restricted::new(Normal::new(3.0, 1.0), low[k], f64::INFINITY));
    }
    let emit = |phi: f64, lambda: f64, t: usize| match noise {
        Some((tau, rho)) => {
            Normal::new(phi, tau).log_density(&u[t]) + Normal::new(lambda, rho).log_density(&v[t])
        }
        None => Exponential::new(phi).log_density(&u[t]) + Exponential::new(lambda).log_density(&v[t]),
    };
    let (mut at_low, mut at_high) = (emit(low[0], low[1], 0), emit(high[0], high[1], 0));
    for t in 1..u.len() {
        (at_low, at_high) = (
            log_mix(&[from_low[0], from_high[0]], &[at_low, at_high]) + emit(low[0], low[1], t),
            log_mix(&[from_low[1], from_high[1]], &[at_low, at_high]) + emit(high[0], high[1], t),
        );
    }
    factor!(log_mix(&[1.0, 1.0], &[at_low, at_high]));
}

#[probabilistic(wrt())]
pub fn gp_regression(apart: &[Vec<f64>], y: &[f64]) {
    let rho = sample!("rho", Gamma::new(25.0, 4.0));
    let alpha = sample!("alpha", HalfNormal::new(2.0));
    let sigma = sample!("sigma", HalfNormal::new(1.0));
    let mut cov = kernel_matrix(CovarianceKernel::SquaredExponential, apart, alpha, rho);
    for (i, row) in cov.iter_mut().enumerate() {
        row[i] += sigma;
    }
    observe!("y", MultivariateNormal::new(&vec![0.0; y.len()], &cov), y);
}

/// The time between two observations is cut into `steps` of classical Runge-Kutta.
#[probabilistic(wrt())]
pub fn one_compartment(dose: f64, volume: f64, times: &[f64], measured: &[f64], steps: usize) {
    let k_a = sample!("k_a", HalfCauchy::new(1.0));
    let k_m = sample!("K_m", HalfCauchy::new(1.0));
    let v_m = sample!("V_m", HalfCauchy::new(1.0));
    let sigma = sample!("sigma", HalfCauchy::new(1.0));
    let change = |t: f64, c: f64| (dose * k_a * (-k_a * t).exp() - v_m * c / (k_m + c)) / volume;
    let mut c = 0.0;
    for n in 0..times.len() {
        let from = if n == 0 { 0.0 } else { times[n - 1] };
        let h = (times[n] - from) / steps as f64;
        for step in 0..steps {
            let t = from + step as f64 * h;
            let first = change(t, c);
            let second = change(t + 0.5 * h, c + 0.5 * h * first);
            let third = change(t + 0.5 * h, c + 0.5 * h * second);
            c += h / 6.0 * (first + 2.0 * (second + third) + change(t + h, c + h * third));
        }
        observe!(("C_hat", n), LogNormal::new(f64::ln(c), sigma), measured[n]);
    }
}
