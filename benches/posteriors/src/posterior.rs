//! Joins each model to its data and its reference answers.

use crate::designs::{self, field, interaction, rows};
use crate::models::{predation::lotka_volterra, *};
use crate::more::*;
use anyhow::{Context, Result};
use pullback::prob::*;
use pullback::rand::{SeedableRng, rngs::StdRng};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};
use std::path::Path;

#[derive(Deserialize)]
pub struct Reference {
    pub data: Map<String, Json>,
    pub parameters: Vec<Moments>,
    pub points: Vec<Point>,
}

#[derive(Deserialize)]
pub struct Moments {
    pub name: String,
    pub mean: f64,
    pub sd: f64,
    pub mcse_mean: f64,
    pub mcse_sd: f64,
}

#[derive(Deserialize)]
pub struct Point {
    pub values: Map<String, Json>,
    pub log_density: f64,
    pub gradient: Map<String, Json>,
}

/// A log density of any type.
pub trait AnyDensity {
    fn dim(&self) -> usize;
    fn value_and_grad(&self, q: &[f64], g: &mut [f64]) -> f64;
    fn constrain(&self, q: &[f64]) -> Result<Choices, ModelError>;
    fn unconstrain(&self, choices: &Choices) -> Result<Vec<f64>, ModelError>;
    fn sample(&self, sampler: &Nuts) -> Result<Draws, ModelError>;
}

impl<A: Clone + Sync> AnyDensity for LogDensity<A, ()> {
    fn dim(&self) -> usize {
        self.dim()
    }
    fn value_and_grad(&self, q: &[f64], g: &mut [f64]) -> f64 {
        self.value_and_grad(q, g)
    }
    fn constrain(&self, q: &[f64]) -> Result<Choices, ModelError> {
        self.constrain(q)
    }
    fn unconstrain(&self, choices: &Choices) -> Result<Vec<f64>, ModelError> {
        self.unconstrain(choices)
    }
    fn sample(&self, sampler: &Nuts) -> Result<Draws, ModelError> {
        sampler.run(self)
    }
}

pub struct Posterior<'a> {
    pub name: &'static str,
    pub reference: &'a Reference,
    pub density: &'a dyn AnyDensity,
    /// The trace at some choices, with its gradients.
    pub trace: &'a dyn Fn(&Choices) -> Result<TreeTrace, ModelError>,
}

pub fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let path = folder.join(name).with_extension("json");
    let parse = || anyhow::Ok(serde_json::from_str(&std::fs::read_to_string(&path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}

/// Shows each posterior in `folder`, in its `more` and in `../reference/posteriors` to `visit`. `steps` is the ODE
/// solvers' number for a unit of time.
pub fn each(folder: &Path, steps: usize, mut visit: impl FnMut(Posterior) -> Result<()>) -> Result<()> {
    macro_rules! posteriors {
        (in $folder:expr, given $data:ident; $(
            $name:literal: $model:ident($($argument:expr),*) with $($field:ident = $key:literal as $ty:ty),*
            $(=> $($made:ident = $make:expr),+)?;
        )*) => {$({
            let reference: &Reference = &read(&folder.join($folder), $name)?;
            let $data = &reference.data;
            $(let $field: $ty = field($data, $key).context($name)?;)*
            $($(let $made = $make.context($name)?;)+)?
            let trace = &|choices: &Choices| {
                let (mut trace, _) = $model::generate($($argument,)* choices, &mut StdRng::seed_from_u64(0))?;
                $model::gradients($($argument,)* &mut trace).map(|()| trace)
            };
            let density = &$model::log_density($($argument),*);
            visit(Posterior { name: $name, reference, density, trace }).context($name)?;
        })*};
    }
    posteriors! { in "", given data;
        "eight_schools_noncentered": eight_schools(&y, &sigma) with y = "y" as Vec<f64>, sigma = "sigma" as Vec<f64>;
        "blr": blr(&x, &y) with x = "X" as Vec<Vec<f64>>, y = "y" as Vec<f64>;
        "arK": ar_k(lags, &y) with lags = "K" as usize, y = "y" as Vec<f64>;
        "garch11": garch(&y, sigma1) with y = "y" as Vec<f64>, sigma1 = "sigma1" as f64;
        "low_dim_gauss_mix": mixture(&y) with y = "y" as Vec<f64>;
        "hmm_example": hmm(&y) with y = "y" as Vec<f64>;
        "gp_pois_regr": gp_poisson(&x, &k) with x = "x" as Vec<f64>, k = "k" as Vec<u32>;
        "lotka_volterra": lotka_volterra(first, &y, steps) with first = "y_init" as [f64; 2], y = "y" as Vec<[f64; 2]>;
        "wells_logistic": wells(&switched, &dist) with switched = "switched" as Vec<u8>, dist = "dist" as Vec<f64>;
    }
    posteriors! { in "more", given data;
        "diamonds": diamonds(&x, &y) with y = "Y" as Vec<f64> => x = designs::diamonds(data);
        "kilpisjarvi": kilpisjarvi(&x, &y, (a, a_sd), (b, b_sd)) with x = "x" as Vec<f64>, y = "y" as Vec<f64>,
            a = "pmualpha" as f64, a_sd = "psalpha" as f64, b = "pmubeta" as f64, b_sd = "psbeta" as f64;
        "logearn_interaction": regression(&x, &y, None) with
            => x = interaction(data, ["height", "male"]), y = rows(data, ["earn"], |[earn]| earn.ln());
        "logmesquite_logvash": regression(&x, &y, None) with
            => x = designs::mesquite(data), y = rows(data, ["weight"], |[weight]| weight.ln());
        "nes2000": regression(&x, &y, None) with y = "partyid7" as Vec<f64> => x = designs::election(data);
        "one_comp_mm_elim_abs": one_compartment(dose, volume, &times, &measured, 2 * steps) with
            dose = "D" as f64, volume = "V" as f64, times = "times" as Vec<f64>, measured = "C_hat" as Vec<f64>;
        "hmm_drive_1": drive(&u, &v, &alpha, Some((tau, rho))) with u = "u" as Vec<f64>, v = "v" as Vec<f64>,
            alpha = "alpha" as Vec<Vec<f64>>, tau = "tau" as f64, rho = "rho" as f64;
    }
    posteriors! { in "../reference/posteriors", given data;
        "kidscore_interaction": regression(&x, &y, Some(2.5)) with y = "kid_score" as Vec<f64>
            => x = interaction(data, ["mom_hs", "mom_iq"]);
        "arma11": arma(&y) with y = "y" as Vec<f64>;
        "hmm_drive_0": drive(&u, &v, &alpha, None) with u = "u" as Vec<f64>, v = "v" as Vec<f64>,
            alpha = "alpha" as Vec<Vec<f64>>;
        "gp_regr": gp_regression(&apart, &y) with x = "x" as Vec<f64>, y = "y" as Vec<f64>
            => apart = anyhow::Ok(distances(&x, &x, 1));
    }
    Ok(())
}

impl Posterior<'_> {
    /// Those that converge: two parameters of one posterior have no finite variance.
    pub fn moments(&self) -> impl Iterator<Item = &Moments> {
        self.reference.parameters.iter().filter(|moments| !["K_m", "V_m"].contains(&&*moments.name))
    }

    /// Numbers by the reference's names, at the addresses that the model has for them.
    pub fn choices(&self, values: &Map<String, Json>) -> Result<Choices> {
        let own = self.density.constrain(&vec![0.0; self.density.dim()])?;
        let mut choices = Choices::new();
        for (name, value) in values {
            match (value.as_f64(), own.get(name)) {
                (Some(x), _) => _ = choices.insert(name, x),
                (None, Some(_)) => _ = choices.insert(name, Vec::<f64>::deserialize(value)?),
                (None, None) => {
                    for (at, x) in Vec::<f64>::deserialize(value)?.into_iter().enumerate() {
                        choices.insert((name, at), x);
                    }
                }
            }
        }
        Ok(choices)
    }
}
