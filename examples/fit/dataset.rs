//! Reads one of NIST's nonlinear regression problems, written as JSON:
//!
//! ```json
//! {
//!   "name": "Example",
//!   "model": "b[0] * x[0].powf(b[1])",
//!   "x": [[1.0], [2.0], [3.0]],
//!   "y": [2.1, 7.9, 18.0],
//!   "starts": [[1.0, 1.0]]
//! }
//! ```
//!
//! `model` is one of the formulas in `models.rs`. The optional `certified`, `certified_sd` and
//! `residual_sd` are printed beside the results, and play no part in the fit.

use std::fs;
use std::path::Path;

use argmin::core::Error;
use serde::Deserialize;

use crate::models;
use crate::solver::{Fit, LeastSquares};

pub struct Dataset {
    pub name: String,
    pub formula: String,
    pub certified: Certified,
    problem: LeastSquares,
    starts: Vec<Vec<f64>>,
}

pub struct Certified {
    pub parameters: Option<Vec<f64>>,
    pub standard_errors: Option<Vec<f64>>,
    pub residual_sd: Option<f64>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `name`, `model`, `x`, `y` and `starts`")]
struct File {
    name: String,
    model: String,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
    starts: Vec<Vec<f64>>,
    certified: Option<Vec<f64>>,
    certified_sd: Option<Vec<f64>>,
    residual_sd: Option<f64>,
}

impl Dataset {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&fs::read_to_string(path)?)
    }

    fn parse(text: &str) -> Result<Self, Error> {
        let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Error::new(error).context("not a dataset in JSON"))?;
        let model = models::find(&file.model).ok_or_else(|| {
            Error::msg(format!("unknown model `{}`: add it to examples/fit/models.rs", file.model))
        })?;

        check_length("x", file.x.len(), file.y.len())?;
        for (i, row) in file.x.iter().enumerate() {
            check_length(&format!("x[{i}]"), row.len(), model.predictors)?;
        }
        for (i, start) in file.starts.iter().enumerate() {
            check_length(&format!("starts[{i}]"), start.len(), model.parameters)?;
        }
        for (field, values) in [("certified", &file.certified), ("certified_sd", &file.certified_sd)] {
            if let Some(values) = values {
                check_length(field, values.len(), model.parameters)?;
            }
        }
        if file.y.len() <= model.parameters {
            let (needed, found) = (model.parameters + 1, file.y.len());
            return Err(Error::msg(format!(
                "the model needs at least {needed} observations, and `y` has {found}"
            )));
        }

        Ok(Self {
            name: file.name,
            formula: file.model,
            certified: Certified {
                parameters: file.certified,
                standard_errors: file.certified_sd,
                residual_sd: file.residual_sd,
            },
            problem: LeastSquares { model: model.value_and_grad, x: file.x, y: file.y },
            starts: file.starts,
        })
    }

    /// Fits from every start and keeps the best, since a far one may lead to a local minimum.
    pub fn fit(&self) -> Result<Fit, Error> {
        let fits = self.starts.iter().map(|start| self.problem.fit(start));
        let misfit = |fit: &Result<Fit, Error>| fit.as_ref().map_or(f64::INFINITY, |fit| fit.residual_sd);
        fits.min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
            .unwrap_or_else(|| Err(Error::msg("`starts` is empty")))
    }
}

fn check_length(field: &str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected {
        Ok(())
    } else {
        Err(Error::msg(format!("`{field}` has length {found}, expected {expected}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Exactly `2 x²`.
    const SQUARES: &str = r#"{
        "name": "Squares",
        "model": "b[0] * x[0].powf(b[1])",
        "x": [[1], [2], [3]],
        "y": [2, 8, 18],
        "starts": [[1, 1]]
    }"#;

    fn parameters(text: &str) -> Result<Vec<f64>, Error> {
        Ok(Dataset::parse(text)?.fit()?.parameters)
    }

    #[test]
    fn exact_data_give_exact_parameters() {
        let b = parameters(SQUARES).unwrap();
        assert!(b.iter().all(|b| (b - 2.0).abs() < 1e-12), "{b:?}");
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        let windows = format!("\u{feff}{}", SQUARES.replace('\n', "\r\n"));
        assert_eq!(parameters(&windows).unwrap(), parameters(SQUARES).unwrap());
    }

    #[test]
    fn a_failed_start_is_passed_over() {
        let two_starts = SQUARES.replace("[[1, 1]]", "[[1, 1000], [1, 1]]");
        assert_eq!(parameters(&two_starts).unwrap(), parameters(SQUARES).unwrap());
    }

    #[test]
    fn each_fault_is_named() {
        for (good, bad, cause) in [
            ("powf", "max", "unknown model `b[0] * x[0].max(b[1])`"),
            ("\"y\"", "\"z\"", "missing field `y`"),
            ("8, 18", "8 18", "line 5"),
            ("8, 18", "8", "`x` has length 3, expected 2"),
            ("[2],", "[],", "`x[1]` has length 0, expected 1"),
            ("[[1, 1]]", "[[1]]", "`starts[0]` has length 1, expected 2"),
            ("[[1, 1]]", "[]", "`starts` is empty"),
            ("[[1, 1]]", "[[1, 1000]]", "not finite at the start"),
            ("\"x\"", "\"certified\": [2], \"x\"", "`certified` has length 1"),
        ] {
            let error = format!("{:#}", parameters(&SQUARES.replace(good, bad)).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
