//! `assert_gradient!` passes right derivatives, and says what is wrong with the others.

use pullback::{Differentiable, assert_gradient, autodiff};

#[autodiff(test(&[-1.2, 1.0, 0.7]))]
fn rosenbrock(x: &[f64]) -> f64 {
    x.windows(2).map(|w| 100.0 * (w[1] - w[0] * w[0]).powi(2) + (1.0 - w[0]).powi(2)).sum()
}

#[autodiff(forward)]
fn polar(radius: f32, angle: f32) -> [f32; 2] {
    [radius * angle.cos(), radius * angle.sin()]
}

#[autodiff(reverse, wrt(rate))]
fn decay(state: &mut [f64], rate: f64, step: f64, calls: &mut usize) {
    *calls += 1;
    for value in state {
        *value *= (-rate * step).exp();
    }
}

#[autodiff]
fn hinge(x: f64) -> f64 {
    assert!(x >= 0.0);
    (x - 1.0).max(0.0)
}

mod shapes {
    #[pullback::autodiff]
    pub fn volume<const N: usize>(sides: [f64; N]) -> f64 {
        sides.iter().product()
    }
}

#[derive(Clone, Differentiable)]
struct Spring {
    stiffness: f64,
    rest: Vec<f64>,
}

#[autodiff]
impl Spring {
    fn energy(&self, x: f64) -> f64 {
        0.5 * self.stiffness * (x - self.rest[0]).powi(2)
    }

    fn soften(&mut self, factor: f64) {
        self.stiffness /= factor;
    }
}

#[test]
fn right_derivatives_pass() {
    assert_gradient!(rosenbrock(&[1.0, 1.0]));
    assert_gradient!(rosenbrock(&[]));
    assert_gradient!(polar(2.0, 0.3));
    assert_gradient!(shapes::volume::<3>([1e-8, 2.0, 1e8]));
}

#[test]
fn methods_are_checked_in_either_spelling() {
    let mut spring = Spring { stiffness: 3.0, rest: vec![0.5] };
    assert_gradient!(spring.energy(2.0));
    assert_gradient!(Spring::energy(&spring, 2.0));
    assert_gradient!(spring.soften(2.0));
}

#[test]
fn mutable_arguments_are_left_as_they_were() {
    let (mut state, mut calls) = ([1.0, -2.0], 0);
    assert_gradient!(decay(&mut state, 0.3, 0.1, &mut calls));
    assert_eq!((state, calls), ([1.0, -2.0], 0));
}

#[test]
fn a_kink_or_the_edge_of_the_domain_raises_no_alarm() {
    assert_gradient!(hinge(1.0));
    assert_gradient!(hinge(0.0));
}

#[autodiff(reverse, vjp = lopsided_vjp)]
fn lopsided(x: &[f64]) -> f64 {
    x[0] + 2.0 * x[1]
}
fn lopsided_vjp(_: &[f64], _: &f64, seed: f64) -> Vec<f64> {
    vec![seed, 3.0 * seed]
}

#[test]
#[should_panic(expected = "with respect to `x` at index 1 is 3.0 in reverse mode, but")]
fn a_wrong_entry_is_named() {
    assert_gradient!(lopsided(&[1.0, 2.0]));
}

#[autodiff(reverse, vjp = seedless_vjp)]
fn seedless(x: f64) -> f64 {
    x * x
}
fn seedless_vjp(x: f64, _: &f64, _: f64) -> f64 {
    2.0 * x
}

#[test]
#[should_panic(expected = "by finite differences")]
fn a_rule_that_ignores_its_seed_is_caught() {
    assert_gradient!(seedless(3.0));
}

#[autodiff(forward, jvp = off_by_a_bit_jvp)]
fn off_by_a_bit(x: f64) -> f64 {
    x
}
fn off_by_a_bit_jvp(x: f64, tangent: f64) -> (f64, f64) {
    (x.next_up(), tangent)
}

#[test]
#[should_panic(expected = "1.0000000000000002 in forward mode, but 1.0 in the plain function")]
fn the_value_must_match_bit_for_bit() {
    assert_gradient!(off_by_a_bit(1.0));
}

#[autodiff(vjp = ramp_vjp, jvp = ramp_jvp)]
fn ramp(x: f64) -> f64 {
    x.max(0.0)
}
fn ramp_vjp(x: f64, _: &f64, seed: f64) -> f64 {
    if x > 0.0 { seed } else { 0.0 }
}
fn ramp_jvp(x: f64, tangent: f64) -> (f64, f64) {
    (ramp(x), if x >= 0.0 { tangent } else { 0.0 })
}

#[test]
#[should_panic(expected = "1.0 in forward mode, but 0.0 in reverse mode")]
fn the_modes_must_agree_at_a_kink() {
    assert_gradient!(ramp(0.0));
}

#[derive(Differentiable)]
struct Unique(f64);

#[autodiff]
fn doubled(unique: &Unique) -> f64 {
    2.0 * unique.0
}

#[test]
fn an_argument_that_is_not_clone_still_has_a_gradient() {
    assert_eq!(doubled::grad(&Unique(1.0)), UniqueTangent(2.0));
}

#[test]
#[should_panic(expected = "the type of `unique` must be `Clone`")]
fn an_argument_that_is_not_clone_cannot_be_checked() {
    assert_gradient!(doubled(&Unique(1.0)));
}
