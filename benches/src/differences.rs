//! Checks a derivative against central differences, where there is no other answer to hold it to.

use anyhow::{Result, ensure};

/// Short enough that a kink, such as an option's, is seldom within it.
const STEP: f64 = 1e-6;

/// Allows for the rounding of long sums, which the step magnifies.
const TOLERANCE: f64 = 1e-6;

/// Fails unless `slopes` are the derivatives of `function` at `point` along `direction`. Errors are
/// relative to `scale`, the size that a slope has if its terms do not cancel.
pub fn check(
    function: impl Fn(&[f64]) -> Vec<f64>,
    point: &[f64],
    direction: &[f64],
    slopes: &[f64],
    scale: f64,
) -> Result<()> {
    let at =
        |step: f64| function(&point.iter().zip(direction).map(|(x, d)| x + step * d).collect::<Vec<_>>());
    let (above, below) = (at(STEP), at(-STEP));
    ensure!(slopes.len() == above.len(), "got {} entries, expected {}", slopes.len(), above.len());
    for (i, slope) in slopes.iter().enumerate() {
        let expected = (above[i] - below[i]) / (2.0 * STEP);
        ensure!(
            (slope - expected).abs() <= TOLERANCE * scale,
            "entry {i} is {slope}, differences give {expected}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_slope_passes() {
        let passes = |slope| check(|x| vec![x[0] * x[1]], &[2.0, 3.0], &[1.0, 0.5], &[slope], 4.0).is_ok();
        assert_eq!([4.0, 4.0001, f64::NAN].map(passes), [true, false, false]);
    }
}
