//! Dense Jacobians, in each mode.

use crate::panic_message;
use pullback::ndarray::array;
use pullback::{Differentiable, autodiff};
use std::cell::Cell;

macro_rules! in_modes {
    ($($name:ident: $($mode:ident),*;)*) => {$(
        #[test]
        fn $name() {
            #[autodiff($($mode),*)]
            #[allow(clippy::boxed_local)]
            fn step(
                x: Vec<f64>, dt: Box<f64>, state: &mut [f64], log: &mut Vec<f64>, n: usize,
            ) -> Option<f64> {
                for at in 0..n {
                    state[at] *= *dt * x[0];
                }
                log.push(x[0] * x[0]);
                Some(*dt)
            }
            let (mut state, mut log) = ([5.0, 7.0], Vec::new());
            let tall = step::jacobian(vec![2.0], Box::new(3.0), &mut state, &mut log, 1);
            assert_eq!(tall, array![[0.0, 1.0], [15.0, 10.0], [0.0, 0.0], [4.0, 0.0]]);
            assert_eq!((state, &log[..]), ([30.0, 7.0], &[4.0][..]));
            let wide = step::jacobian(vec![2.0, 9.0], Box::new(3.0), &mut [], &mut Vec::new(), 0);
            assert_eq!(wide, array![[0.0, 0.0, 1.0], [4.0, 0.0, 0.0]]);

            #[autodiff($($mode),*)]
            fn squares<T: num_traits::Float>(x: &[T]) -> (Vec<T>, T) {
                (x.iter().map(|&x| x * x).collect(), T::one())
            }
            assert_eq!(squares::jacobian(&[3.0_f32]), array![[6.0], [0.0]]);
            assert_eq!(squares::jacobian::<f64>(&[]).dim(), (1, 0));
        }
    )*};
}
in_modes! {
    in_forward_mode: forward;
    in_reverse_mode: reverse;
    in_both_modes: forward, reverse;
}

#[autodiff]
fn repeated(x: &[f64], rows: usize, gain: impl Fn() -> f64) -> Vec<f64> {
    vec![gain() * x[0] * x[1]; rows]
}

fn count(calls: &Cell<u8>) -> f64 {
    calls.set(calls.get() + 1);
    calls.get().into()
}

#[test]
fn forward_mode_serves_only_few_columns_or_a_tall_matrix() {
    for (columns, rows, runs) in [(8, 1, 1), (9, 9, 1), (9, 10, 3)] {
        let (calls, x) = (Cell::new(0), [&[2.0, 3.0], &[0.0; 7][..columns - 2]].concat());
        let matrix = repeated::jacobian(&x, rows, || count(&calls).min(1.0));
        assert_eq!((matrix[[rows - 1, 0]], matrix[[rows - 1, 1]], calls.get()), (3.0, 2.0, runs));
    }
}

#[test]
fn columns_of_different_runs_are_never_mixed() {
    let calls = Cell::new(0);
    assert_eq!(repeated::jacobian(&[2.0; 9], 10, || count(&calls))[[0, 1]], 2.0);

    #[autodiff(forward)]
    fn drifting(x: &[f64], gain: &dyn Fn() -> f64) -> f64 {
        gain() * x[0] * x[8]
    }
    assert!(
        panic_message(|| drifting::jacobian(&[1.0; 9], &|| count(&calls))).ends_with("its value changed")
    );
}

#[test]
fn an_argument_that_is_not_clone_needs_reverse_mode() {
    #[derive(Differentiable)]
    struct Mass(f64);
    #[autodiff]
    impl Mass {
        fn grow(&mut self, by: f64) -> f64 {
            self.0 *= by;
            by
        }
        #[autodiff(forward)]
        fn shrink(&mut self, by: &[f64]) {
            self.0 /= by[0];
        }
    }
    assert_eq!(Mass(2.0).grow_jacobian(3.0), array![[1.0], [2.0]]);
    assert_eq!(Mass(2.0).shrink_jacobian(&[2.0]), array![[-0.5]]);
    assert!(panic_message(|| Mass(2.0).shrink_jacobian(&[3.0; 9])).ends_with("must be `Clone`"));
}

#[test]
fn runs_that_differ_only_in_their_derivatives_are_not_mixed() {
    let calls = Cell::new(0);
    #[autodiff]
    fn scaled(x: &[f64], out: &mut f64, gain: &dyn Fn() -> f64) -> Vec<f64> {
        let gain = gain();
        *out = gain;
        x.iter().map(|x| gain * x).collect()
    }
    let mut gain = 0.0;
    let matrix = scaled::jacobian(&[0.0; 16], &mut gain, &|| count(&calls));
    assert_eq!(matrix.diag().to_vec(), [gain; 16]);

    #[autodiff(forward)]
    fn forward(x: &[f32], gain: &dyn Fn() -> f32) -> f32 {
        gain() * x.iter().sum::<f32>()
    }
    let message = panic_message(|| forward::jacobian(&[0.0; 9], &|| count(&calls) as f32));
    assert!(message.ends_with("its derivatives changed"), "{message}");
    let pattern = forward::jacobian_pattern(&[0.0; 9], &|| 1.0);
    let message = panic_message(|| forward::sparse_jacobian(&[0.0; 9], &|| count(&calls) as f32, &pattern));
    assert!(message.ends_with("its derivatives changed"), "{message}");

    // Its Hessian is diagonal, so symmetry shows nothing.
    #[autodiff(hessian)]
    fn squares(x: &[f64], weight: &dyn Fn() -> f64) -> f64 {
        weight() * (x[0] * x[0] + x[1] * x[1])
    }
    for period in 2..6 {
        calls.set(0);
        let message =
            panic_message(|| squares::hessian(&[0.0; 2], &|| 1.0 + count(&calls) % f64::from(period)));
        assert!(message.ends_with("its derivatives changed"), "{message}");
    }
}

#[test]
fn rounding_is_not_taken_for_a_difference_between_runs() {
    #[autodiff(forward)]
    fn cancelling(x: &[f64]) -> f64 {
        (1e12 * x[0] + x[8]) - 1e12 * x[0]
    }
    assert_eq!(cancelling::jacobian(&[1.0; 9]), array![[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]]);
}

macro_rules! stray_entries {
    ($($name:ident: $mode:ident, $float:ty, $coupling:expr;)*) => {$(
        #[test]
        fn $name() {
            #[autodiff($mode)]
            fn rates(x: &[$float], row: usize, column: usize) -> Vec<$float> {
                let mut rates = x.to_vec();
                if x[column] > 0.0 {
                    rates[row] += $coupling * x[column];
                }
                rates
            }
            let pattern = rates::jacobian_pattern(&[0.0; 12], 0, 0);
            assert_eq!(rates::sparse_jacobian(&[-1.0; 12], 0, 5, &pattern).values(), [1.0; 12]);
            for (row, column) in (0..144).map(|at| (at / 12, at % 12)).filter(|(row, column)| row != column) {
                let message = panic_message(|| rates::sparse_jacobian(&[1.0; 12], row, column, &pattern));
                assert!(message.contains(&format!("an entry at [{row}, {column}]")), "{message}");
            }
        }
    )*};
}
stray_entries! {
    a_stale_pattern_loses_no_entry_by_columns: forward, f64, 1e-300;
    a_stale_pattern_loses_no_entry_by_rows: reverse, f32, 1e-30;
}
