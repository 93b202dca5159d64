//! Times the ready-made sparse kernels beside their gradients and their peers, on each Matrix Market file
//! that it is given and on a Laplacian with a million rows. `docs/sparse.md` has the command.

mod gradients;
mod native;
mod python;

use anyhow::{Context, Result, ensure};
use pullback::ndarray::Array2;
use pullback::sparse::{self, Csr};
use pullback_benches::agreement;
use pullback_benches::timing::{Contestant, contestant, fastest_in};
use std::path::Path;

const KERNELS: [&str; 4] = ["spmv", "spmm", "spgemm", "add"];
const COLUMNS: [&str; 6] = ["pullback", "sprs", "faer", "scipy", "MKL", "MLIR"];
/// The columns of the dense matrix in SpMM.
const WIDTH: usize = 32;
const ROUNDS: usize = 9;

/// The operands of `A·x`, `A·X`, `A·A` and `A + Aᵀ`.
pub struct Problem {
    a: Csr<f64>,
    transposed: Csr<f64>,
    x: Vec<f64>,
    tall: Array2<f64>,
}

/// One library's way to run one kernel. A name may go on after a `/`, for another spelling.
pub struct Entrant<'a> {
    name: String,
    /// The sum of a dense result's absolute values, or the number of entries of a sparse one.
    figure: f64,
    run: Contestant<'a>,
}

/// The 7-point stencil on a cube.
fn laplacian(side: usize) -> Result<Csr<f64>> {
    let row = |at: usize| {
        let neighbours = [1, side, side * side].into_iter().flat_map(move |stride| {
            let along = at / stride % side;
            [(along > 0).then(|| at - stride), (along + 1 < side).then(|| at + stride)]
        });
        neighbours.flatten().map(move |other| ([at, other], -1.0)).chain([([at, at], 6.0)])
    };
    Ok(Csr::from_entries([side.pow(3); 2], (0..side.pow(3)).flat_map(row))?)
}

fn ours<'a>(kernel: &str, Problem { a, transposed, x, tall }: &'a Problem) -> Entrant<'a> {
    let (figure, run) = match kernel {
        "spmv" => {
            let mut y = sparse::spmv(a, x);
            (native::absolute_sum(&y), contestant(move || sparse::spmv::eval_into(a, x, &mut y)))
        }
        "spmm" => {
            let mut y = sparse::spmm(a, tall);
            (native::absolute_sum(&y), contestant(move || sparse::spmm::eval_into(a, tall, &mut y)))
        }
        "spgemm" => return native::counting("pullback", || sparse::spgemm(a, a).nnz()),
        _ => return native::counting("pullback", || sparse::add(a, transposed).nnz()),
    };
    Entrant { name: "pullback".into(), figure, run }
}

/// Prints a row for each kernel, and returns the ratios to the fastest peers.
fn compare(name: &str, problem: &Problem) -> Result<Vec<f64>> {
    let python = python::Peers::start(&problem.a)?;
    let mut ratios = Vec::new();
    for kernel in KERNELS {
        let mut entrants =
            vec![ours(kernel, problem), native::sprs(kernel, problem), native::faer(kernel, problem)];
        entrants.extend(python.entrants(kernel)?);
        for peer in &entrants[1..] {
            // SciPy drops the entries that come out as zero.
            if !(peer.name == "scipy" && ["spgemm", "add"].contains(&kernel)) {
                agreement::numbers(entrants[0].figure, peer.figure)
                    .with_context(|| format!("{kernel} by {}", peer.name))?;
            }
        }
        let (names, mut runs): (Vec<_>, Vec<_>) = entrants.into_iter().map(|it| (it.name, it.run)).unzip();
        let times = fastest_in(ROUNDS, &mut runs)?;
        let best = |column: &str| {
            names.iter().zip(&times).filter(|(name, _)| name.starts_with(column)).map(|(_, time)| time).min()
        };
        let cells = COLUMNS
            .map(|column| best(column).map_or("".into(), |time| format!("{:.3}", time.as_secs_f64() * 1e3)));
        let ratio = times[0].div_duration_f64(*times[1..].iter().min().context("there is no peer")?);
        println!("| {kernel} | {name} | {} | {ratio:.2} |", cells.join(" | "));
        ratios.push(ratio);
    }
    Ok(ratios)
}

fn main() -> Result<()> {
    let mut matrices = Vec::new();
    for path in std::env::args().skip(1) {
        let (a, name) =
            (sparse::read_matrix_market(&path)?, Path::new(&path).file_stem().unwrap_or_default());
        ensure!(a.shape()[0] == a.shape()[1], "{path} is not square");
        matrices.push((name.to_string_lossy().into_owned(), a));
    }
    matrices.push(("Laplacian".into(), laplacian(100)?));
    let problem = |(name, a): (String, Csr<f64>)| {
        let x = (1..=a.shape()[0]).map(|row| 1.0 / row as f64).collect();
        let tall =
            Array2::from_shape_fn((a.shape()[0], WIDTH), |(row, column)| 1.0 / (1 + row + column) as f64);
        (name, Problem { transposed: a.transpose(), a, x, tall })
    };
    let problems: Vec<_> = matrices.into_iter().map(problem).collect();

    println!("| `vjp`, to its kernel | {} |\n|{}", KERNELS.join(" | "), " --- |".repeat(KERNELS.len() + 1));
    for (name, problem) in &problems {
        println!(
            "| {name} | {} |",
            gradients::ratios(problem)?.map(|ratio| format!("{ratio:.1}")).join(" | ")
        );
    }

    println!(
        "\n| kernel, in ms | matrix | {} | to the fastest peer |\n|{}",
        COLUMNS.join(" | "),
        " --- |".repeat(COLUMNS.len() + 3)
    );
    let ratios =
        problems.iter().map(|(name, problem)| compare(name, problem)).collect::<Result<Vec<_>>>()?.concat();
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("\nGeometric mean {mean:.2}, worst {:.2}.", ratios.iter().copied().fold(0.0, f64::max));
    Ok(())
}
