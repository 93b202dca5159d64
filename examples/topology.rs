//! Finds the stiffest beam that a given amount of material can make, by topology optimisation.
//!
//! The whole simulation is differentiated as it is written: the filter, the assembly and the sparse solve.
//!
//! `cargo run --release --features faer --example topology [beam.svg]`

use pullback::autodiff;
use pullback::sparse::{self, Assembly, Csr};
use std::error::Error;
use std::fmt::Write;

const VOLUME: f64 = 0.45;
const POISSON: f64 = 0.3;
/// The stiffness of a cell without material, which keeps the matrix definite.
const VOID: f64 = 1e-6;
/// In cells. No part of the beam is much thinner than twice this.
const FILTER_RADIUS: f64 = 1.8;

/// The right half of a beam that rests on its ends and is loaded in the middle. Its cells go row by row.
struct Beam {
    width: usize,
    filter: Csr<f64>,
    assembly: Assembly,
    /// For each index of the assembly: its cell, and its stiffness if that is full.
    terms: Vec<(usize, f64)>,
    load: Vec<f64>,
}

/// The stiffness of a unit square in plane stress, by Gauss's rule. Its corners go row by row.
fn cell_stiffness() -> [[f64; 8]; 8] {
    let mut stiffness = [[0.0; 8]; 8];
    let points = [-1.0, 1.0].map(|side| 0.5 + side / 12_f64.sqrt());
    for (x, y) in points.into_iter().flat_map(|x| points.map(|y| (x, y))) {
        let slopes = [[y - 1.0, x - 1.0], [1.0 - y, -x], [-y, 1.0 - x], [y, x]];
        let strains = slopes.map(|[by_x, by_y]| [[by_x, 0.0, by_y], [0.0, by_y, by_x]]);
        for (row, a) in stiffness.iter_mut().zip(strains.as_flattened()) {
            for (entry, b) in row.iter_mut().zip(strains.as_flattened()) {
                let stretch = a[0] * (b[0] + POISSON * b[1]) + a[1] * (b[1] + POISSON * b[0]);
                let shear = 0.5 * (1.0 - POISSON) * a[2] * b[2];
                *entry += 0.25 * (stretch + shear) / (1.0 - POISSON * POISSON);
            }
        }
    }
    stiffness
}

/// Takes a weighted mean of the cells near each.
fn filter(width: usize, height: usize) -> Result<Csr<f64>, sparse::Error> {
    let cells = width * height;
    let reach = FILTER_RADIUS as usize;
    let near = |at: usize, len: usize| at.saturating_sub(reach)..len.min(at + reach + 1);
    let mut entries = Vec::new();
    for cell in 0..cells {
        for y in near(cell / width, height) {
            for x in near(cell % width, width) {
                let distance = (x.abs_diff(cell % width) as f64).hypot(y.abs_diff(cell / width) as f64);
                entries.push(([cell, y * width + x], (FILTER_RADIUS - distance).max(0.0)));
            }
        }
    }
    let weights = Csr::from_entries([cells, cells], entries)?;
    let shares: Vec<_> = (&weights * &vec![1.0; cells]).into_iter().map(f64::recip).collect();
    Ok(&Csr::from_diagonal(&shares) * &weights)
}

impl Beam {
    fn new(width: usize, height: usize) -> Result<Self, sparse::Error> {
        // Each node moves along x and y, but for those on the line of symmetry and the one on the support.
        let nodes = (width + 1) * (height + 1);
        let is_held = |motion: usize| motion.is_multiple_of(2 * (width + 1)) || motion == 2 * nodes - 1;
        let mut count = 0..;
        let unknowns: Vec<_> =
            (0..2 * nodes).map(|it| if is_held(it) { None } else { count.next() }).collect();

        let stiffness = cell_stiffness();
        let mut indices = Vec::new();
        let mut terms = Vec::new();
        for cell in 0..width * height {
            let corner = cell + cell / width;
            let own = [0, 1, width + 1, width + 2]
                .map(|step| [0, 1].map(|axis| unknowns[2 * (corner + step) + axis]));
            for (row, entries) in own.as_flattened().iter().zip(stiffness) {
                for (column, entry) in own.as_flattened().iter().zip(entries) {
                    if let (Some(row), Some(column)) = (*row, *column) {
                        indices.push([row, column]);
                        terms.push((cell, entry));
                    }
                }
            }
        }
        let mut load = vec![0.0; count.start];
        load[0] = 1.0;
        let assembly = Assembly::new([load.len(); 2], indices)?;
        Ok(Self { width, filter: filter(width, height)?, assembly, terms, load })
    }
}

/// How far the load moves. Cubing the density makes a half-filled cell a bad bargain.
#[autodiff(reverse, wrt(design))]
fn compliance(beam: &Beam, design: &[f64]) -> f64 {
    let density: Vec<f64> = &beam.filter * design;
    let values: Vec<f64> =
        beam.terms.iter().map(|&(cell, entry)| (VOID + density[cell].powi(3)) * entry).collect();
    let factor = sparse::cholesky(&beam.assembly.assemble(&values)).expect("the beam is held");
    factor.solve(&beam.load).iter().zip(&beam.load).map(|(motion, force)| motion * force).sum()
}

/// Moves material to where it stiffens the most, at the price that keeps the volume.
fn improved(design: &[f64], gradient: &[f64]) -> Vec<f64> {
    let at_price = |price: f64| -> Vec<f64> {
        let moved =
            |(x, slope): (&f64, &f64)| (x * ((-slope).max(0.0) / price).sqrt()).clamp(x - 0.2, x + 0.2);
        design.iter().zip(gradient).map(moved).map(|x| x.clamp(0.0, 1.0)).collect()
    };
    let mut prices = 1e-9..1e9_f64;
    for _ in 0..40 {
        let price = (prices.start * prices.end).sqrt();
        let is_too_much = at_price(price).iter().sum::<f64>() > VOLUME * design.len() as f64;
        *(if is_too_much { &mut prices.start } else { &mut prices.end }) = price;
    }
    at_price(prices.end)
}

/// The density of each cell, and the compliance before each step.
fn optimise(beam: &Beam, steps: usize) -> (Vec<f64>, Vec<f64>) {
    let mut design = vec![VOLUME; beam.filter.shape()[0]];
    let mut history = Vec::new();
    for _ in 0..steps {
        let (value, gradient) = compliance::value_and_grad(beam, &design);
        history.push(value);
        design = improved(&design, &gradient);
    }
    (&beam.filter * &design, history)
}

/// The whole beam, as SVG.
fn picture(beam: &Beam, density: &[f64]) -> Result<String, std::fmt::Error> {
    let width = beam.width;
    let mut svg = String::from(r#"<svg xmlns="http://www.w3.org/2000/svg" shape-rendering="crispEdges" "#);
    writeln!(svg, r#"viewBox="0 0 {} {}">"#, 2 * width, density.len() / width)?;
    for (cell, density) in density.iter().enumerate().filter(|(_, density)| **density > 0.01) {
        for x in [width - 1 - cell % width, width + cell % width] {
            writeln!(
                svg,
                r#"<rect x="{x}" y="{}" width="1" height="1" opacity="{density:.2}"/>"#,
                cell / width
            )?;
        }
    }
    Ok(svg + "</svg>\n")
}

fn main() -> Result<(), Box<dyn Error>> {
    let beam = Beam::new(72, 24)?;
    let (density, history) = optimise(&beam, 60);
    for row in density.chunks(beam.width) {
        println!(
            "{}",
            String::from_iter(row.iter().map(|it| [' ', '░', '▒', '▓', '█'][(it * 4.0).round() as usize]))
        );
    }
    println!("The compliance has gone from {:.1} to {:.1}.", history[0], history[history.len() - 1]);
    if let Some(path) = std::env::args().nth(1) {
        std::fs::write(path, picture(&beam, &density)?)?;
    }
    Ok(())
}

#[test]
fn the_beam_gets_stiffer_and_keeps_its_volume() {
    let beam = Beam::new(18, 6).unwrap();
    let (density, history) = optimise(&beam, 12);
    assert!(history[11] < 0.6 * history[0], "{history:?}");
    assert!((density.iter().sum::<f64>() / 108.0 - VOLUME).abs() < 0.02);
    assert!(picture(&beam, &density).unwrap().contains(r#"<rect x="18" y="0""#));
}

#[test]
fn the_gradient_is_that_of_differences() {
    let beam = Beam::new(3, 2).unwrap();
    let design = [0.3, 0.9, 0.5, 0.7, 0.4, 0.6];
    let moved = |step: f64| compliance(&beam, &design.map(|x| x + step * x * x));
    let slope: f64 =
        compliance::grad(&beam, &design).iter().zip(design).map(|(slope, x)| slope * x * x).sum();
    assert!(((moved(1e-5) - moved(-1e-5)) / 2e-5 / slope - 1.0).abs() < 1e-6);
}
