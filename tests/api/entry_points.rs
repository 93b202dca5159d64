//! Each entry point, on each kind of parameter. The numbers are exact.

use pullback::{Differentiable, Tangent, autodiff, stop_gradient};

#[autodiff(test(&[1.0, 2.0], 4.0), test(&[], 0.5))]
fn energy(x: &[f64], stiffness: f64) -> f64 {
    0.5 * stiffness * x.iter().map(|x| x * x).sum::<f64>()
}

#[test]
fn gradients_come_in_parameter_order() {
    assert_eq!(energy::grad(&[1.0, 2.0], 4.0), (vec![4.0, 8.0], 2.5));
    assert_eq!(energy::value_and_grad(&[1.0, 2.0], 4.0), (10.0, (vec![4.0, 8.0], 2.5)));
}

#[test]
fn grad_into_overwrites_its_buffers() {
    let (mut x_grad, mut stiffness_grad) = ([f64::NAN; 2], f64::NAN);
    assert_eq!(energy::grad_into(&[1.0, 2.0], 4.0, &mut x_grad, &mut stiffness_grad), 10.0);
    assert_eq!((x_grad, stiffness_grad), ([4.0, 8.0], 2.5));
}

#[test]
fn seeds_and_tangents_weigh_the_derivative() {
    assert_eq!(energy::vjp(&[1.0, 2.0], 4.0, 2.0), (10.0, (vec![8.0, 16.0], 5.0)));
    assert_eq!(energy::jvp(&[1.0, 2.0], 4.0, &[1.0, -1.0], 2.0), (10.0, 1.0));
}

#[test]
fn the_test_option_emits_a_test() {
    derivatives_of_energy();
}

#[test]
fn a_result_has_seeds_and_tangents_of_its_own_shape() {
    #[autodiff]
    fn powers(x: f64) -> (Vec<f64>, Option<f64>) {
        (vec![x * x, 1.0], Some(x * x * x))
    }
    let value = powers(2.0);
    assert_eq!(powers::vjp(2.0, (vec![1.0, 9.0], Some(0.5))), (value.clone(), 10.0));
    assert_eq!(powers::jvp(2.0, 1.0), (value, (vec![4.0, 0.0], Some(12.0))));
}

#[test]
fn constants_have_no_gradient_and_take_no_tangent() {
    #[autodiff(wrt(weight))]
    fn listed(data: &[f64], weight: f64) -> f64 {
        data[0] * weight
    }
    #[autodiff]
    fn by_type(x: f64, count: usize, negate: bool, _label: &str) -> f64 {
        x * count as f64 * if negate { -1.0 } else { 1.0 }
    }
    #[autodiff]
    fn stopped(x: f64) -> f64 {
        x * stop_gradient(x)
    }
    assert_eq!(listed::grad(&[3.0], 2.0), 3.0);
    assert_eq!(listed::jvp(&[3.0], 2.0, 1.0), (6.0, 3.0));
    assert_eq!(by_type::grad(2.0, 3, true, "x"), -3.0);
    assert_eq!(stopped::value_and_grad(3.0), (9.0, 3.0));
}

#[autodiff]
fn scale(values: &mut [f64], factor: f64) {
    for value in values {
        *value *= factor;
    }
}

#[test]
fn in_vjp_a_shadow_holds_the_seed_and_then_the_initial_cotangent() {
    let (mut values, mut shadow) = ([1.0, 2.0], [1.0, 10.0]);
    assert_eq!(scale::vjp(&mut values, 3.0, &mut shadow), ((), 21.0));
    assert_eq!((values, shadow), ([3.0, 6.0], [3.0, 30.0]));
}

#[test]
fn in_jvp_a_shadow_holds_the_tangent_before_and_after() {
    let (mut values, mut shadow) = ([1.0, 2.0], [1.0, 10.0]);
    scale::jvp(&mut values, 3.0, 1.0, &mut shadow);
    assert_eq!((values, shadow), ([3.0, 6.0], [4.0, 32.0]));
}

#[test]
fn grad_seeds_an_output_with_zero_and_leaves_it_written() {
    #[autodiff]
    fn scaled_first(values: &mut [f64], factor: f64) -> f64 {
        scale(values, factor);
        values[0]
    }
    let mut values = [5.0, 2.0];
    assert_eq!(scaled_first::grad(&mut values, 3.0), 5.0);
    assert_eq!(values, [15.0, 6.0]);
}

#[test]
fn a_shadow_follows_an_output_that_grows() {
    #[autodiff]
    fn append(list: &mut Vec<f64>, x: f64) {
        list.push(x * x);
        list.push(1.0);
    }
    let (mut list, mut shadow) = (vec![1.0], vec![7.0]);
    append::jvp(&mut list, 3.0, 1.0, &mut shadow);
    assert_eq!((list, shadow), (vec![1.0, 9.0, 1.0], vec![7.0, 6.0, 0.0]));
}

#[derive(Clone, Differentiable)]
struct Line {
    slope: f64,
    offsets: Vec<f64>,
    #[autodiff(skip)]
    gain: f64,
}

#[autodiff]
impl Line {
    #[autodiff(test(&line(), 3.0))]
    fn at(&self, x: f64) -> f64 {
        self.gain * (self.slope * x + self.offsets[0])
    }

    #[autodiff(wrt(self), name = fit)]
    fn residual(&self, x: f64, y: f64) -> f64 {
        self.at(x) - y
    }
}

fn line() -> Line {
    Line { slope: 2.0, offsets: vec![1.0, 5.0], gain: 10.0 }
}

#[test]
fn a_struct_has_a_gradient_with_its_fields_at_full_length() {
    #[autodiff]
    fn at_three(line: &Line) -> f64 {
        line.at(3.0)
    }
    let gradient: Tangent<Line> = at_three::grad(&line());
    assert_eq!((gradient.slope, &gradient.offsets[..]), (30.0, &[10.0, 0.0][..]));
    assert_eq!(at_three::jvp(&line(), &gradient), (70.0, 1000.0));
}

#[test]
fn a_method_has_siblings() {
    let (line, mut line_grad, mut x_grad) = (line(), line().zero_tangent(), 0.0);
    assert_eq!(line.at_grad(3.0).1, 20.0);
    assert_eq!(line.at_value_and_grad(3.0).0, 70.0);
    assert_eq!(line.at_vjp(3.0, 2.0).1.0.slope, 60.0);
    assert_eq!(line.at_jvp(3.0, &line_grad, 1.0), (70.0, 20.0));
    assert_eq!(line.at_grad_into(3.0, &mut line_grad, &mut x_grad), 70.0);
    assert_eq!((line_grad.slope, x_grad), (30.0, 20.0));
}

#[test]
fn single_precision_has_single_precision_derivatives() {
    #[autodiff]
    fn product(x: &[f32]) -> f32 {
        x[0] * x[1]
    }
    #[autodiff]
    fn cube<T: num_traits::Float>(x: T) -> T {
        x * x * x
    }
    assert_eq!(product::grad(&[2.0, 3.0]), [3.0_f32, 2.0]);
    assert_eq!(product::jvp(&[2.0, 3.0], &[1.0, 1.0]), (6.0_f32, 5.0_f32));
    assert_eq!((cube::grad(2.0_f32), cube::grad(2.0_f64)), (12.0_f32, 12.0_f64));
}

#[test]
fn the_name_option_avoids_a_name_that_is_taken() {
    mod square {
        pub const POINT: f64 = 3.0;
    }
    #[autodiff(name = Square)]
    fn square(x: f64) -> f64 {
        x * x
    }
    assert_eq!(Square::grad(square::POINT), 6.0);
    assert_eq!(line().fit_grad(3.0, 0.0).slope, 30.0);
}

#[test]
fn the_crate_option_finds_a_re_export() {
    mod facade {
        pub use pullback as engine;
    }
    #[autodiff(crate = facade::engine)]
    fn square(x: f64) -> f64 {
        x * x
    }
    assert_eq!(square::grad(3.0), 6.0);
}

#[test]
fn parameters_may_have_the_names_of_generated_variables() {
    #[autodiff]
    fn clash(seed: f64, tape: f64, x: f64, x_adj: f64) -> f64 {
        seed * tape + x * x_adj
    }
    assert_eq!(clash::vjp(1.0, 2.0, 3.0, 4.0, 1.0), (14.0, (2.0, 1.0, 4.0, 3.0)));
}
