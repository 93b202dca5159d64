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
