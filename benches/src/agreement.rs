//! Checks on answers, so that no wrong gradient is ever timed.

use anyhow::{Context, Result, ensure};

/// Loose enough for sums taken in another order, and for figures quoted to twelve digits.
const TOLERANCE: f64 = 1e-9;

/// An entry can be a difference of terms as large as the whole gradient, as lse's largest is, so it
/// may also be off by this share of the whole. A fixed allowance would swamp lse's tiny entries.
const CANCELLATION: f64 = 1e-11;

fn close(got: f64, expected: f64, slack: f64) -> Result<()> {
    let allowed = TOLERANCE * expected.abs() + slack;
    ensure!((got - expected).abs() <= allowed, "got {got}, expected {expected}");
    Ok(())
}

/// Fails unless the two numbers agree.
pub fn numbers(got: f64, expected: f64) -> Result<()> {
    close(got, expected, 0.0)
}

/// Fails at the first entry on which two gradients differ.
pub fn gradients(got: &[f64], expected: &[f64]) -> Result<()> {
    ensure!(got.len() == expected.len(), "got {} entries, expected {}", got.len(), expected.len());
    // The whole of a long Jacobian says little about any one entry.
    let largest = expected.iter().fold(1.0, |largest: f64, entry| largest.max(entry.abs()));
    let slack = (CANCELLATION * absolute_sum(expected)).min(TOLERANCE * largest);
    for (i, (&got, &expected)) in got.iter().zip(expected).enumerate() {
        close(got, expected, slack).with_context(|| format!("entry {i}"))?;
    }
    Ok(())
}

/// The figure by which a whole gradient is compared with a reference.
pub fn absolute_sum(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_forgiven_and_nothing_else() {
        let expected = [1e-6, 0.0];
        assert!(gradients(&[1e-6 + 1e-20, 1e-20], &expected).is_ok());
        assert!(gradients(&[1e-6, 1e-12], &expected).is_err());
        assert!(gradients(&[1e-6, f64::NAN], &expected).is_err());
        assert!(gradients(&[1e-6], &expected).is_err());
    }
}
