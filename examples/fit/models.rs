//! The models of NIST's nonlinear regression problems (Statistical Reference Datasets).
//!
//! Derivatives are generated when the program is compiled, so a file can only choose among these.
//! To add a model, write its function and give it a row in `MODELS`.

use pullback::autodiff;

use crate::solver::ValueAndGrad;

/// BoxBOD and Misra1a.
#[autodiff(reverse, wrt(b))]
fn saturation(b: &[f64], x: &[f64]) -> f64 {
    b[0] * (1.0 - (-b[1] * x[0]).exp())
}

/// Chwirut1 and Chwirut2.
#[autodiff(reverse, wrt(b))]
fn damped_reciprocal(b: &[f64], x: &[f64]) -> f64 {
    (-b[0] * x[0]).exp() / (b[1] + b[2] * x[0])
}

/// DanWood.
#[autodiff(reverse, wrt(b))]
fn power_law(b: &[f64], x: &[f64]) -> f64 {
    b[0] * x[0].powf(b[1])
}

/// Gauss1, Gauss2 and Gauss3.
#[autodiff(reverse, wrt(b))]
fn two_peaks(b: &[f64], x: &[f64]) -> f64 {
    b[0] * (-b[1] * x[0]).exp()
        + b[2] * (-(x[0] - b[3]).powi(2) / b[4].powi(2)).exp()
        + b[5] * (-(x[0] - b[6]).powi(2) / b[7].powi(2)).exp()
}

/// Hahn1 and Thurber.
#[autodiff(reverse, wrt(b))]
fn cubic_ratio(b: &[f64], x: &[f64]) -> f64 {
    (b[0] + b[1] * x[0] + b[2] * x[0].powi(2) + b[3] * x[0].powi(3))
        / (1.0 + b[4] * x[0] + b[5] * x[0].powi(2) + b[6] * x[0].powi(3))
}

/// Kirby2.
#[autodiff(reverse, wrt(b))]
fn quadratic_ratio(b: &[f64], x: &[f64]) -> f64 {
    (b[0] + b[1] * x[0] + b[2] * x[0].powi(2)) / (1.0 + b[3] * x[0] + b[4] * x[0].powi(2))
}

/// Lanczos1, Lanczos2 and Lanczos3.
#[autodiff(reverse, wrt(b))]
fn three_decays(b: &[f64], x: &[f64]) -> f64 {
    b[0] * (-b[1] * x[0]).exp() + b[2] * (-b[3] * x[0]).exp() + b[4] * (-b[5] * x[0]).exp()
}

/// MGH09.
#[autodiff(reverse, wrt(b))]
fn enzyme_kinetics(b: &[f64], x: &[f64]) -> f64 {
    b[0] * (x[0].powi(2) + x[0] * b[1]) / (x[0].powi(2) + x[0] * b[2] + b[3])
}

/// MGH17.
#[autodiff(reverse, wrt(b))]
fn two_decays(b: &[f64], x: &[f64]) -> f64 {
    b[0] + b[1] * (-x[0] * b[3]).exp() + b[2] * (-x[0] * b[4]).exp()
}

/// Misra1b.
#[autodiff(reverse, wrt(b))]
fn inverse_square_saturation(b: &[f64], x: &[f64]) -> f64 {
    b[0] * (1.0 - (1.0 + b[1] * x[0] / 2.0).powi(-2))
}

/// Misra1d.
#[autodiff(reverse, wrt(b))]
fn hyperbolic_saturation(b: &[f64], x: &[f64]) -> f64 {
    b[0] * b[1] * x[0] * (1.0 + b[1] * x[0]).recip()
}

/// Nelson.
#[autodiff(reverse, wrt(b))]
fn degradation(b: &[f64], x: &[f64]) -> f64 {
    b[0] - b[1] * x[0] * (-b[2] * x[1]).exp()
}

/// Rat42.
#[autodiff(reverse, wrt(b))]
fn logistic(b: &[f64], x: &[f64]) -> f64 {
    b[0] / (1.0 + (b[1] - b[2] * x[0]).exp())
}

/// Each formula as a file spells it, and its generated derivative.
const MODELS: &[(&str, ValueAndGrad)] = &[
    ("b[0] * (1.0 - (-b[1] * x[0]).exp())", saturation::value_and_grad),
    ("(-b[0] * x[0]).exp() / (b[1] + b[2] * x[0])", damped_reciprocal::value_and_grad),
    ("b[0] * x[0].powf(b[1])", power_law::value_and_grad),
    (
        "b[0] * (-b[1] * x[0]).exp() \
         + b[2] * (-(x[0] - b[3]).powi(2) / b[4].powi(2)).exp() \
         + b[5] * (-(x[0] - b[6]).powi(2) / b[7].powi(2)).exp()",
        two_peaks::value_and_grad,
    ),
    (
        "(b[0] + b[1] * x[0] + b[2] * x[0].powi(2) + b[3] * x[0].powi(3)) \
         / (1.0 + b[4] * x[0] + b[5] * x[0].powi(2) + b[6] * x[0].powi(3))",
        cubic_ratio::value_and_grad,
    ),
    (
        "(b[0] + b[1] * x[0] + b[2] * x[0].powi(2)) / (1.0 + b[3] * x[0] + b[4] * x[0].powi(2))",
        quadratic_ratio::value_and_grad,
    ),
    (
        "b[0] * (-b[1] * x[0]).exp() + b[2] * (-b[3] * x[0]).exp() + b[4] * (-b[5] * x[0]).exp()",
        three_decays::value_and_grad,
    ),
    (
        "b[0] * (x[0].powi(2) + x[0] * b[1]) / (x[0].powi(2) + x[0] * b[2] + b[3])",
        enzyme_kinetics::value_and_grad,
    ),
    ("b[0] + b[1] * (-x[0] * b[3]).exp() + b[2] * (-x[0] * b[4]).exp()", two_decays::value_and_grad),
    ("b[0] * (1.0 - (1.0 + b[1] * x[0] / 2.0).powi(-2))", inverse_square_saturation::value_and_grad),
    ("b[0] * b[1] * x[0] * (1.0 + b[1] * x[0]).recip()", hyperbolic_saturation::value_and_grad),
    ("b[0] - b[1] * x[0] * (-b[2] * x[1]).exp()", degradation::value_and_grad),
    ("b[0] / (1.0 + (b[1] - b[2] * x[0]).exp())", logistic::value_and_grad),
];

pub struct Model {
    pub value_and_grad: ValueAndGrad,
    /// The lengths of `b` and of `x`.
    pub parameters: usize,
    pub predictors: usize,
}

/// The model with this formula, however it is spaced.
pub fn find(formula: &str) -> Option<Model> {
    let formula = unspaced(formula);
    let &(_, value_and_grad) = MODELS.iter().find(|(known, _)| unspaced(known) == formula)?;
    let length = |array: char| (0..).take_while(|i| formula.contains(&format!("{array}[{i}]"))).count();
    Some(Model { value_and_grad, parameters: length('b'), predictors: length('x') })
}

fn unspaced(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_formula_is_the_body_of_a_function() {
        let source = unspaced(include_str!("models.rs"));
        for (formula, _) in MODELS {
            assert!(source.contains(&format!("{{{}}}", unspaced(formula))), "{formula}");
        }
    }

    #[test]
    fn every_gradient_matches_central_differences() {
        for (formula, _) in MODELS {
            let model = find(formula).unwrap();
            let b: Vec<f64> = (0..model.parameters).map(|j| 0.4 + 0.1 * j as f64).collect();
            let x = vec![1.3; model.predictors];
            for (j, slope) in (model.value_and_grad)(&b, &x).1.into_iter().enumerate() {
                let shifted = |step: f64| {
                    let mut b = b.clone();
                    b[j] += step;
                    (model.value_and_grad)(&b, &x).0
                };
                let estimate = (shifted(1e-6) - shifted(-1e-6)) / 2e-6;
                assert!((slope - estimate).abs() < 1e-8, "b[{j}] in {formula}");
            }
        }
    }
}
