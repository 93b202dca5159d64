//! Checks the gradients of whole programs, and times them beside their plain functions.

use anyhow::{Context, Result, ensure};

use crate::random::SplitMix64;
use crate::timing::{self, contestant, milliseconds};
use crate::workload::Program;
use crate::{agreement, differences};

/// Each involves every entry of the gradient.
const DIRECTIONS: usize = 8;

fn check(program: &dyn Program, keeps_bits: bool) -> Result<()> {
    let point = program.parameters();
    // Starting from NaN exposes any entry that is not overwritten, and the second run finds its buffers used.
    let mut gradient = vec![f64::NAN; point.len()];
    program.gradient_into(point, &mut gradient);
    let (value, plain) = (program.gradient_into(point, &mut gradient), program.value(point));
    ensure!(!keeps_bits || value.to_bits() == plain.to_bits(), "the value is {value}, the plain one {plain}");
    agreement::numbers(value, plain).context("the value that comes with the gradient")?;

    let norm = gradient.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
    let mut random = SplitMix64::default();
    (0..DIRECTIONS).try_for_each(|_| {
        let direction = random.normals(point.len());
        let slope = gradient.iter().zip(&direction).map(|(g, d)| g * d).sum();
        differences::check(|x| vec![program.value(x)], point, &direction, &[slope], norm)
            .context("the slope in a random direction")
    })
}

/// Prints a table. With `keeps_bits`, each value that comes with a gradient has to be the plain one exactly.
pub fn report(heading: &str, programs: &[(&str, Box<dyn Program>)], keeps_bits: bool) -> Result<()> {
    println!("\n{heading:<42}{:>12}{:>12}{:>9}", "plain", "gradient", "/ plain");
    let mut product = 1.0;
    for (title, program) in programs {
        check(&**program, keeps_bits).context(title.to_string())?;
        let point = program.parameters();
        let mut gradient = vec![0.0; point.len()];
        let times = timing::fastest(&mut [
            contestant(|| program.value(point)),
            contestant(|| program.gradient_into(point, &mut gradient)),
        ])?;
        let ratio = times[1].div_duration_f64(times[0]);
        println!("{title:<42}{:>12}{:>12}{ratio:>9.2}", milliseconds(times[0]), milliseconds(times[1]));
        product *= ratio;
    }
    println!("{:<66}{:>9.2}", "geometric mean", product.powf(1.0 / programs.len() as f64));
    Ok(())
}
