//! What the table cannot say: small entries beside large ones, branch cuts, and derivatives that do not
//! exist.

use crate::programs::double::program;
use approx::assert_relative_eq;
use nalgebra::{Matrix3, Matrix3x2, Rotation3, Vector3};
use pullback::{assert_gradient, autodiff};

#[test]
fn the_slopes_of_a_vector_near_an_axis_keep_their_digits() {
    let x = [1.0, 1e-10];
    let by_first = program::grad("vector", "cosine", "plain", &x)[0];
    assert_relative_eq!(by_first, 1e-20, epsilon = 0.0, max_relative = 1e-14);
    let curvature = program::hessian("vector", "norm", "plain", &x)[[0, 0]];
    assert_relative_eq!(curvature, 1e-20, epsilon = 0.0, max_relative = 1e-14);
}

#[test]
fn a_straight_angle_has_no_slope_along_its_arms_and_bends_as_a_square() {
    for k in 1..=200 {
        let a = Vector3::new(0.1 * f64::from(k), 0.7, -1.3);
        for (ratio, outer) in [(-1.7, "bend"), (-2.0, "bend"), (0.3, "square")] {
            let x = [a, a * ratio].map(<[f64; 3]>::from).concat();
            let slope = Vector3::from_column_slice(&program::grad("vector", "angle", "plain", &x)[..3]);
            assert!(slope.dot(&a).abs() < 1e-14 && slope.norm() * a.norm() < 1.0 + 1e-14, "{slope} at {x:?}");

            // The angle's own value is off by up to 2e-8 here.
            let hessian = program::hessian("vector", "angle", outer, &x);
            for (i, j) in (0..3).flat_map(|i| (0..3).map(move |j| (i, j))) {
                let across = f64::from(i == j) - a[i] * a[j] / a.norm_squared();
                assert_relative_eq!(hessian[[i, j]] * a.norm_squared(), 2.0 * across, epsilon = 1e-6);
            }
        }
    }
}

#[test]
fn arms_that_turn_together_do_not_bend_a_straight_angle() {
    let a = Vector3::new(0.3, 0.7, -1.3);
    let turn = Vector3::new(0.2, -0.9, 0.4).cross(&a);
    let [x, direction] = [a, turn].map(|arm| [arm, arm * -1.7].map(<[f64; 3]>::from).concat());
    let hvp = program::hvp("vector", "angle", "bend", &x, &direction);
    assert!(hvp.iter().all(|entry| entry.abs() < 1e-7), "{hvp:?}");
}

#[test]
fn on_a_branch_cut_the_slope_is_that_of_the_side_that_the_value_is_on() {
    let cuts = [("asin", 0), ("acos", 0), ("acosh", 0), ("atanh", 0), ("asinh", 1), ("atan", 1)];
    for (name, along) in cuts {
        for (position, zero) in [(2.5, 0.0), (2.5, -0.0), (-2.5, 0.0), (-2.5, -0.0), (0.5, 0.0), (0.5, -0.0)]
        {
            let at = |position| if along == 0 { [position, zero] } else { [zero, position] };
            let value = |position| program("complex", name, "plain", &at(position));
            let difference = (value(position + 1e-6) - value(position - 1e-6)) / 2e-6;
            let slope = program::grad("complex", name, "plain", &at(position))[along];
            assert!(
                (slope - difference).abs() < 1e-8,
                "{name} at {:?}: {slope}, not {difference}",
                at(position)
            );
        }
    }
}

#[test]
fn a_complex_power_with_infinite_curvature_at_zero_has_no_finite_one() {
    let hvp = program::hvp("complex", "powf", "plain", &[0.0, 0.0, 1.5], &[1.0, 0.0, 0.0]);
    assert!(!hvp[0].is_finite(), "{hvp:?}");
}

#[test]
fn the_factors_below_a_zero_pivot_have_no_derivative() {
    let x = [0.0, 1.0, 0.0, 2.0, 0.0, 4.0];
    let gradient = program::grad("matrix", "tall", "plain", &x);
    assert!(gradient[2].is_nan() && gradient[4].is_nan(), "{gradient:?}");
    // While the first column stays zero, the second is eliminated as usual.
    let (_, tangent) = program::jvp("matrix", "tall", "plain", &x, &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    assert_relative_eq!(tangent, gradient[3]);
}

#[test]
fn lu_takes_a_rectangular_matrix_of_fixed_size() {
    #[autodiff]
    fn factors(a: Matrix3x2<f64>) -> f64 {
        let lu = a.lu();
        lu.u().norm_squared() + lu.l().sum()
    }
    assert_gradient!(factors(Matrix3x2::new(0.7, 0.45, -1.3, 1.9, 2.1, -0.6)));
}

#[test]
fn the_angle_of_a_rotation_has_slopes_by_its_floats() {
    #[autodiff]
    fn angle(rotation: Rotation3<f64>) -> f64 {
        rotation.angle()
    }
    assert_gradient!(angle(Rotation3::new(Vector3::new(0.3, 0.1, -0.2))));
}

#[test]
fn a_squared_angle_has_its_hessian_where_the_angle_has_lost_its_digits() {
    for size in [1e-3, 1e-6, 3e-8, 1e-8, 1e-10, 1e-17] {
        let hessian = program::hessian("rotation", "matrix_angle", "square", &[size, 0.5 * size, 0.0]);
        assert_relative_eq!(
            hessian.as_slice().unwrap(),
            (Matrix3::identity() * 2.0).as_slice(),
            epsilon = 1e-7
        );

        let hessian = program::hessian("vector", "angle", "bend", &[1.0, size, 0.0, -1.0, 0.0, 0.0]);
        assert_relative_eq!(hessian[[1, 1]], 2.0, epsilon = 1e-5);
        assert_relative_eq!(hessian[[2, 2]], 2.0, epsilon = 1e-5);
    }
    let hessian = program::hessian("vector", "norm", "square", &[3e-170, 1e-170]);
    assert_relative_eq!(hessian.as_slice().unwrap(), &[2.0, 0.0, 0.0, 2.0][..]);
}

#[test]
fn a_slope_that_is_out_of_range_meets_its_adjoint_first() {
    let by_divisor = program::grad("elementwise", "div", "ln", &[1.0, 1e200])[1];
    assert_relative_eq!(by_divisor * 1e200, -1.0, max_relative = 1e-14);
    assert_relative_eq!(
        program::grad("elementwise", "recip", "ln", &[1e200])[0] * 1e200,
        -1.0,
        max_relative = 1e-14
    );
}
