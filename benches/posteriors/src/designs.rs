//! The predictors of the regressions, from their data.

use anyhow::{Context, Result};
use pullback::ndarray::{Array2, Axis};
use serde::Deserialize;
use serde_json::{Map, Value as Json};

pub type Data = Map<String, Json>;

pub fn field<'a, T: Deserialize<'a>>(data: &'a Data, name: &str) -> Result<T> {
    Ok(T::deserialize(data.get(name).with_context(|| format!("the data have no {name}"))?)?)
}

/// What `row` makes of the named fields of each case.
pub fn rows<const N: usize, T>(data: &Data, names: [&str; N], row: impl Fn([f64; N]) -> T) -> Result<Vec<T>> {
    let columns = names.iter().map(|name| field(data, name)).collect::<Result<Vec<Vec<f64>>>>()?;
    Ok((0..columns[0].len()).map(|n| row(std::array::from_fn(|at| columns[at][n]))).collect())
}

pub fn interaction(data: &Data, names: [&str; 2]) -> Result<Vec<Vec<f64>>> {
    rows(data, names, |[a, b]| vec![1.0, a, b, a * b])
}

pub fn mesquite(data: &Data) -> Result<Vec<Vec<f64>>> {
    rows(
        data,
        ["diam1", "diam2", "canopy_height", "total_height", "group"],
        |[a, b, canopy, height, group]| {
            vec![1.0, (a * b * canopy).ln(), (a * b).ln(), (a / b).ln(), height.ln(), group]
        },
    )
}

pub fn election(data: &Data) -> Result<Vec<Vec<f64>>> {
    let names = ["real_ideo", "race_adj", "age_discrete", "educ1", "gender", "income"];
    rows(data, names, |[ideology, race, age, education, gender, income]| {
        let [second, third, fourth] = [2.0, 3.0, 4.0].map(|level| f64::from(age == level));
        vec![1.0, ideology, race, second, third, fourth, education, gender, income]
    })
}

/// Each column is centred.
pub fn diamonds(data: &Data) -> Result<Array2<f64>> {
    let mut parts: Vec<Vec<Vec<f64>>> = vec![field(data, "size")?];
    for name in ["cut", "color", "clarity"] {
        let contrasts: Vec<Vec<f64>> = field(data, &format!("{name}_contrasts"))?;
        parts.push(rows(data, [name], |[level]| contrasts[level as usize - 1].clone())?);
    }
    parts.push(field(data, "interaction")?);
    let count = parts[0].len();
    let flat: Vec<_> =
        (0..count).flat_map(|n| parts.iter().flat_map(move |part| &part[n])).copied().collect();
    let x = Array2::from_shape_vec((count, flat.len() / count), flat)?;
    Ok(&x - &x.mean_axis(Axis(0)).context("there are no diamonds")?)
}
