//! Real matrices against SciPy's figures. `SPARSE_DATA` names the folder that holds `expected.json`.

use super::faults::symmetrised;
use pullback::sparse::*;
use serde_json::{Value, json};
use std::path::Path;

fn norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

fn harmonic(len: usize) -> Vec<f64> {
    (1..=len).map(|at| 1.0 / at as f64).collect()
}

fn figures(shape: &[usize], values: &[f64]) -> Value {
    json!({
        "shape": shape,
        "stored": values.len(),
        "nonzero": values.iter().filter(|&&value| value != 0.0).count(),
        "sum": values.iter().sum::<f64>(),
        "abs_sum": values.iter().map(|value| value.abs()).sum::<f64>(),
        "frobenius": norm(values),
    })
}

fn measure(path: &Path) -> Result<Value, Error> {
    if path.extension().is_some_and(|extension| extension == "tns") {
        let t = read_tns::<3>(path)?;
        let mut found = figures(&t.shape(), t.values());
        found["ttv_frobenius"] = norm(ttv(&t, &harmonic(t.shape()[2])).values()).into();
        return Ok(found);
    }
    let a = read_matrix_market(path)?;
    let mut found = figures(&a.shape(), a.values());
    found["ax_norm2"] = norm(&spmv(&a, &harmonic(a.shape()[1]))).into();
    if a.shape()[0] == a.shape()[1] {
        assert_eq!(symmetrised(&a), add(&a, &a.transpose()));
        found["a_times_a"] = figures(&a.shape(), spgemm(&a, &a).values());
        found["a_plus_at"] = figures(&a.shape(), symmetrised(&a).values());
    }
    Ok(found)
}

fn compare(name: &str, found: &Value, expected: &Value) {
    for (key, wanted) in expected.as_object().unwrap() {
        let (name, figure) = (format!("{name} {key}"), &found[key]);
        match wanted {
            Value::Object(_) => compare(&name, figure, wanted),
            Value::Number(number) if number.is_f64() => {
                let scale = expected[if key == "sum" { "abs_sum" } else { key }].as_f64().unwrap();
                let error = figure.as_f64().unwrap() - number.as_f64().unwrap();
                assert!(error.abs() <= 1e-12 * scale, "{name} is {figure}, not {wanted}");
            }
            // An array has no count of stored entries, and which products cancel depends on rounding.
            _ if wanted.is_null() || name.ends_with("a_times_a nonzero") => {}
            _ => assert_eq!(figure, wanted, "{name}"),
        }
    }
}

#[test]
#[ignore = "it needs the outside data"]
fn every_reference_figure_is_matched() {
    let folder = std::path::PathBuf::from(std::env::var_os("SPARSE_DATA").expect("SPARSE_DATA is set"));
    let expected: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert!(!expected.as_object().unwrap().is_empty());
    for (name, expected) in expected.as_object().unwrap() {
        match (measure(&folder.join(name)), expected["refuse"].as_str()) {
            (Ok(found), None) => compare(name, &found, expected),
            (Err(error), Some(cause)) => assert!(error.to_string().contains(cause), "{error}"),
            (outcome, _) => panic!("{name} gave {outcome:?}"),
        }
    }
}
