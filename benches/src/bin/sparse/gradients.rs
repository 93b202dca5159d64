//! Times each kernel's `vjp`, which gives its value and the gradients by both operands, beside the kernel.

use crate::{Problem, ROUNDS};
use anyhow::Result;
use pullback::sparse::{add, spgemm, spmm, spmv};
use pullback_benches::timing::{Contestant, contestant, fastest_in, timed};

/// Both allocate their results. The seed is a copy of the value, and making it is not timed.
fn ratio<R: Clone, G>(kernel: impl Fn() -> R, vjp: impl Fn(R) -> G) -> Result<f64> {
    let value = kernel();
    let gradient: Contestant = Box::new(|| {
        let seed = value.clone();
        Ok(timed(|| vjp(seed)).1)
    });
    let times = fastest_in(ROUNDS, &mut [contestant(kernel), gradient])?;
    Ok(times[1].div_duration_f64(times[0]))
}

/// In the order of `KERNELS`.
pub fn ratios(Problem { a, transposed, x, tall }: &Problem) -> Result<[f64; 4]> {
    Ok([
        ratio(|| spmv(a, x), |seed| spmv::vjp(a, x, seed))?,
        ratio(|| spmm(a, tall), |seed| spmm::vjp(a, tall, seed))?,
        ratio(|| spgemm(a, a), |seed| spgemm::vjp(a, a, seed))?,
        ratio(|| add(a, transposed), |seed| add::vjp(a, transposed, seed))?,
    ])
}
