use crate::*;
use pullback::implicit::{Error, Limits, Preconditioner, System, conjugate_gradients, gmres};
use pullback::{Differentiable, autodiff, stop_gradient};

/// The operator of [`grid`], which borrows its parameters.
#[derive(Differentiable)]
struct Flow<'a> {
    conductivities: &'a [f64],
    wind: f64,
}

#[autodiff(hessian)]
impl System for Flow<'_> {
    fn evaluate(&self, u: &[f64]) -> Vec<f64> {
        let n = u.len();
        let side = n.isqrt();
        let mut out: Vec<f64> = (0..n).map(|i| 0.1 * self.conductivities[i] * u[i]).collect();
        for i in 0..n {
            for j in [i + 1, i + side] {
                if j < n {
                    let flux = self.conductivities[i] * self.conductivities[j] * (u[i] - u[j]);
                    out[i] += flux + self.wind * u[j];
                    out[j] -= flux;
                }
            }
        }
        out
    }
}

fn tight() -> Limits {
    Limits::default().tolerance(1e-13)
}

#[autodiff(hessian, wrt(x))]
fn by_products(x: &[f64], wind: f64) -> f64 {
    let flow = Flow { conductivities: x, wind };
    let scaling = Preconditioner::diagonal(stop_gradient(x));
    let solution = if wind == 0.0 {
        conjugate_gradients(&flow, &loads(x), &scaling, tight())
    } else {
        gmres(&flow, &loads(x), &scaling, tight())
    };
    score(&solution.unwrap())
}

#[autodiff(hessian)]
fn cubes(a: &Csr<f64>, b: &[f64]) -> f64 {
    let preconditioner = Preconditioner::incomplete_lu(stop_gradient(a)).unwrap();
    gmres(a, b, &preconditioner, tight()).unwrap().iter().map(|x| x.powi(3)).sum()
}

#[test]
fn products_give_the_derivatives_of_elimination() {
    for wind in [0.0, 0.3] {
        assert_same_derivatives!(by_products, by_elimination, &waves(25), 1e-10, wind);
    }
}

#[test]
fn a_matrix_is_an_operator_with_its_own_preconditioner() {
    assert_follows_scaling!(cubes, &grid(&waves(100), 0.02), 1e-9);
}

#[test]
fn the_tape_does_not_grow_with_the_iterations() {
    #[autodiff(wrt(x))]
    fn within(x: &[f64], limits: Limits) -> f64 {
        let flow = Flow { conductivities: x, wind: 0.0 };
        score(&conjugate_gradients(&flow, &loads(x), &Preconditioner::default(), limits).unwrap())
    }
    // The count of bytes is each thread's own.
    let bytes = |tolerance: f64| {
        let measure = move || {
            within::grad(&waves(144), Limits::default().tolerance(tolerance));
            pullback::tape::peak_bytes()
        };
        std::thread::spawn(measure).join().unwrap()
    };
    assert_eq!(bytes(1e-1), bytes(1e-13));
}

#[test]
fn bad_operators_are_errors() {
    #[derive(Differentiable)]
    struct Shifted(f64);

    #[autodiff]
    impl System for Shifted {
        fn evaluate(&self, x: &[f64]) -> Vec<f64> {
            x.iter().map(|x| x + self.0).collect()
        }
    }
    let x = waves(25);
    let none = &Preconditioner::default();
    let limits = Limits::default();
    let a = grid(&x, 0.0);
    assert_eq!(gmres(&Shifted(1.0), &x, none, limits), Err(Error::NotLinear));
    assert_eq!(conjugate_gradients(&grid(&x, 0.3), &x, none, limits), Err(Error::NotSymmetric));
    assert_eq!(conjugate_gradients(&(&a - Csr::identity(25)), &x, none, limits), Err(Error::Indefinite));
    assert!(matches!(
        conjugate_gradients(&a, &x, none, limits.iterations(3)),
        Err(Error::NoConvergence { iterations: 3, .. })
    ));
    let floating = &a - Csr::from_diagonal(&x) * 0.1;
    assert!(matches!(gmres(&floating, &x, none, limits), Err(Error::NoConvergence { .. })));
    assert!(conjugate_gradients(&floating, &x, none, limits).is_err());
    assert!(matches!(
        gmres(&a, &x, &Preconditioner::diagonal(&[1.0]), limits),
        Err(Error::WrongShape { .. })
    ));
    assert!(matches!(gmres(&a, &[f64::NAN; 25], none, limits), Err(Error::NotFinite { .. })));
    assert_eq!(gmres(&a, &[0.0; 25], none, limits), Ok(vec![0.0; 25]));

    // No tolerance is too tight, and no right-hand side too small.
    let tiny: Vec<_> = (&a * &x).iter().map(|b| b * 1e-250).collect();
    let found = conjugate_gradients(&a, &tiny, none, limits.tolerance(0.0)).unwrap();
    assert_near(&Vec::from_iter(found.iter().map(|x| x * 1e250)), &x, 1e-13);
}

#[test]
#[should_panic(expected = "derivative cannot be solved: the solver did not converge")]
fn a_solution_that_is_not_the_only_one_has_no_gradient() {
    #[autodiff(wrt(b))]
    fn total(a: &Csr<f64>, b: &[f64]) -> f64 {
        gmres(a, b, &Preconditioner::default(), Limits::default()).unwrap().iter().sum()
    }
    let a = Csr::from_diagonal(&[1.0, 0.0]);
    assert_eq!(total(&a, &[2.0, 0.0]), 2.0);
    total::grad(&a, &[2.0, 0.0]);
}

#[test]
#[ignore = "needs `SPARSE_DATA`"]
fn real_matrices_have_their_derivatives() {
    #[autodiff(hessian)]
    fn symmetric_cubes(a: &Csr<f64>, b: &[f64]) -> f64 {
        let preconditioner = Preconditioner::diagonal(&stop_gradient(a).diagonal());
        conjugate_gradients(a, b, &preconditioner, tight()).unwrap().iter().map(|x| x.powi(3)).sum()
    }
    let links = real_matrix("bcspwr10");
    let degrees = &links * &vec![1.0; links.shape()[0]];
    assert_follows_scaling!(symmetric_cubes, &(Csr::from_diagonal(&degrees) * 1.2 - links), 1e-8);
    let citations = real_matrix("cora");
    assert_follows_scaling!(cubes, &(Csr::identity(citations.shape()[0]) * 6.0 - citations), 1e-8);
}
