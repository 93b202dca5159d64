//! The peers in Rust, with 32-bit indices, on one thread, and with dense results written in place.

use crate::{Entrant, Problem};
use faer::sparse::linalg::matmul::{dense_sparse_matmul, sparse_dense_matmul, sparse_sparse_matmul};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Accum, Mat, Par};
use pullback::ndarray::Array2;
use pullback::sparse::Csr;
use pullback_benches::timing::contestant;

pub fn absolute_sum<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().map(|value| value.abs()).sum()
}

/// A kernel with a sparse result, which it frees after counting its entries.
pub fn counting<'a>(name: &str, mut run: impl FnMut() -> usize + 'a) -> Entrant<'a> {
    Entrant { name: name.into(), figure: run() as f64, run: contestant(run) }
}

fn writing<'a, Y: 'a>(
    name: &str,
    mut y: Y,
    mut run: impl FnMut(&mut Y) + 'a,
    sum: fn(&Y) -> f64,
) -> Entrant<'a> {
    run(&mut y);
    Entrant { name: name.into(), figure: sum(&y), run: contestant(move || run(std::hint::black_box(&mut y))) }
}

pub fn sprs<'a>(kernel: &str, Problem { a, transposed, x, tall }: &'a Problem) -> Entrant<'a> {
    let narrow = |matrix: &Csr<f64>| sprs::CsMat::from(matrix).to_other_types::<u32, f64, u32>();
    let (a, transposed) = (narrow(a), narrow(transposed));
    match kernel {
        "spmv" => {
            let run = move |y: &mut Vec<f64>| {
                y.fill(0.0);
                sprs::prod::mul_acc_mat_vec_csr(a.view(), &x[..], &mut y[..]);
            };
            writing("sprs", x.clone(), run, |y| absolute_sum(y))
        }
        "spmm" => {
            let run = move |y: &mut Array2<f64>| {
                y.fill(0.0);
                sprs::prod::csr_mulacc_dense_rowmaj(a.view(), tall.view(), y.view_mut());
            };
            writing("sprs", tall.clone(), run, |y| absolute_sum(y))
        }
        "spgemm" => counting("sprs", move || (&a * &a).nnz()),
        // Its `+` drops the entries that come out as zero, so the structure is counted apart.
        _ => {
            let ones = |matrix: &sprs::CsMatI<f64, u32>| matrix.map(|_| 1.0);
            let figure = (&ones(&a) + &ones(&transposed)).nnz() as f64;
            Entrant { figure, ..counting("sprs", move || (&a + &transposed).nnz()) }
        }
    }
}

pub fn faer<'a>(kernel: &str, Problem { a, transposed, x, tall }: &'a Problem) -> Entrant<'a> {
    let by_columns = |matrix: &Csr<f64>| {
        let entries: Vec<_> =
            matrix.entries().map(|([i, j], value)| Triplet::new(i as u32, j as u32, value)).collect();
        SparseColMat::try_new_from_triplets(x.len(), x.len(), &entries)
            .expect("the entries are within the shape")
    };
    let (a, transposed) = (by_columns(a), by_columns(transposed));
    match kernel {
        "spmv" => {
            let x = Mat::from_fn(x.len(), 1, |row, _| x[row]);
            let y = x.clone();
            let run = move |y: &mut Mat<f64>| {
                sparse_dense_matmul(y.as_mut(), Accum::Replace, a.as_ref(), x.as_ref(), 1.0, Par::Seq)
            };

            writing("faer", y, run, Mat::norm_l1)
        }
        // Its matrices are stored by columns, so `Xᵀ·Aᵀ` has the layout that the others have.
        "spmm" => {
            let wide = Mat::from_fn(tall.ncols(), tall.nrows(), |row, column| tall[[column, row]]);
            let y = wide.clone();
            let run = move |y: &mut Mat<f64>| {
                dense_sparse_matmul(
                    y.as_mut(),
                    Accum::Replace,
                    wide.as_ref(),
                    transposed.as_ref(),
                    1.0,
                    Par::Seq,
                )
            };
            writing("faer", y, run, Mat::norm_l1)
        }
        "spgemm" => counting("faer", move || {
            sparse_sparse_matmul(a.as_ref(), a.as_ref(), 1.0, Par::Seq).map_or(0, |c| c.compute_nnz())
        }),
        _ => counting("faer", move || (&a + &transposed).compute_nnz()),
    }
}
