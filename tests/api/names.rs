//! Programs in which one name has several meanings, and the derivative takes the one that rustc does.

use pullback::{Differentiable, assert_gradient, autodiff};
use std::cell::Cell;

#[autodiff]
mod springs {
    use pullback::Differentiable;

    #[derive(Differentiable)]
    pub struct Builder(pub f64);
    #[derive(Differentiable)]
    pub struct Spring(pub f64);

    impl Spring {
        #[allow(clippy::new_ret_no_self)]
        pub fn new() -> Builder {
            Builder(3.0)
        }
        pub fn energy(&self, x: f64) -> f64 {
            self.0 * x * x
        }
    }

    impl Builder {
        pub fn energy(&self, x: f64) -> f64 {
            self.0 * x
        }
    }

    pub fn stored(x: f64) -> f64 {
        Spring::new().energy(x)
    }
}

#[test]
fn a_constructor_may_give_another_type() {
    assert_eq!(springs::stored::value_and_grad(2.0), (6.0, 3.0));
}

mod old {
    #[derive(pullback::Differentiable)]
    pub struct Model(pub f64);

    #[pullback::autodiff]
    impl Model {
        pub fn new(k: f64) -> Self {
            Self(k)
        }
        pub fn at(&self, x: f64) -> f64 {
            self.0 * x
        }
    }
}

#[derive(Differentiable)]
struct Model(f64);

#[autodiff]
impl Model {
    fn at(&self, x: f64) -> f64 {
        self.0 * x * x
    }
    fn gain_over_old(&self, x: f64) -> f64 {
        self.at(x) - old::Model::new(self.0).at(x)
    }
}

#[autodiff]
mod with_a_free_namesake {
    pub fn at(_: &super::old::Model, x: f64) -> f64 {
        x
    }

    pub fn both(x: f64) -> f64 {
        let model = super::old::Model::new(2.0);
        model.at(x) + at(&model, x)
    }
}

#[test]
fn a_method_is_not_the_free_function_of_its_name() {
    assert_eq!(with_a_free_namesake::both::grad(1.0), 3.0);
}

#[test]
fn two_types_may_have_one_name() {
    assert_eq!(Model(2.0).gain_over_old_grad(3.0).1, 10.0);
}

#[autodiff]
#[allow(non_snake_case)]
fn radiated(T: f64, measured: Option<f64>, area: Option<f64>) -> f64 {
    let area = match area {
        Some(A) => A * A,
        None => 1.0,
    };
    if let Some(T) = measured { area * T * T } else { area * T }
}

#[test]
fn a_capital_in_a_pattern_may_be_a_variable() {
    assert_eq!(radiated::value_and_grad(5.0, Some(3.0), Some(2.0)), (36.0, (0.0, Some(24.0), Some(36.0))));
}

/// Each of these comes after the standard method in rustc's search.
mod outranked {
    use pullback::autodiff;

    #[allow(dead_code)]
    pub trait Late {
        fn len(&self) -> usize;
        fn abs(&mut self) -> f64;
    }

    impl Late for [f64] {
        fn len(&self) -> usize {
            0
        }
        fn abs(&mut self) -> f64 {
            0.0
        }
    }

    #[autodiff]
    pub fn mean(x: Vec<f64>) -> f64 {
        x.iter().map(|x| x.abs()).sum::<f64>() / x.len() as f64
    }

    /// The type of the items is still to be inferred where they are first taken out.
    #[autodiff]
    pub fn delayed(x: f64) -> f64 {
        let mut line = Vec::new();
        let mut total = 0.0;
        for _ in 0..3 {
            if line.len() > 1 {
                let oldest = line.remove(0);
                total = f64::max(total, oldest);
            }
            line.push(x * x);
        }
        total
    }
}

#[test]
fn a_trait_that_rustc_passes_over_is_no_rival() {
    assert_eq!(outranked::mean::grad(vec![1.0, -2.0]), [0.5, -0.5]);
    assert_eq!(outranked::delayed::grad(3.0), 6.0);
}

#[derive(Differentiable)]
struct Gain(f64);

impl Gain {
    #[allow(dead_code)]
    fn energy(&self) -> f64 {
        self.0
    }
}

#[autodiff]
trait Energy {
    fn energy(&self) -> f64;
}

#[autodiff]
impl Energy for Gain {
    fn energy(&self) -> f64 {
        self.0 * self.0
    }
}

#[autodiff]
fn energy_of<T: Energy>(it: &T) -> f64 {
    it.energy()
}

#[autodiff]
fn energies(k: f64) -> f64 {
    energy_of(&Gain(k)) + Energy::energy(&Gain(k))
}

#[test]
fn a_bound_or_a_path_gets_past_an_inherent_method() {
    assert_eq!(energies::grad(3.0), 12.0);
}

mod library {
    #[pullback::autodiff]
    pub fn activation(x: f64) -> f64 {
        x.tanh()
    }
}

mod overriding {
    #[allow(unused_imports)]
    use super::library::*;

    fn activation(x: f64) -> f64 {
        x.max(0.0)
    }

    #[pullback::autodiff]
    pub fn layer(x: f64) -> f64 {
        activation(x)
    }
}

#[test]
fn a_function_that_hides_an_annotated_one_gets_its_own_derivative() {
    assert_eq!(overriding::layer::grad(1.0), 1.0);
}

mod overriding_unseen {
    pub use super::library::*;

    fn activation(x: f64) -> f64 {
        x.max(0.0)
    }

    macro_rules! layer {
        ($name:ident) => {
            #[pullback::autodiff]
            pub fn $name(x: f64) -> f64 {
                activation(x)
            }
        };
    }
    layer!(layer);
}

#[test]
#[should_panic(expected = "has no derivative, and hides")]
fn a_caller_that_a_macro_has_made_does_not_get_the_derivative_of_the_hidden_function() {
    overriding_unseen::layer::grad(1.0);
}

#[derive(Clone, Differentiable)]
struct Range {
    high: f64,
}

#[derive(Differentiable)]
struct Window {
    range: Range,
}

#[autodiff]
fn width(window: &Window) -> f64 {
    2.0 * window.range.high
}

#[test]
fn a_type_that_is_named_like_a_holder_of_integers_has_its_floats() {
    assert_eq!(width::grad(&Window { range: Range { high: 1.0 } }).range.high, 2.0);
}

#[derive(Differentiable)]
struct Clock {
    phase: f64,
    #[autodiff(skip)]
    time: f64,
    #[autodiff(skip)]
    step: f64,
    #[autodiff(skip)]
    seen: Vec<f64>,
}

/// It is written by hand, and is a plain copy.
impl Clone for Clock {
    fn clone(&self) -> Self {
        Self { phase: self.phase, time: self.time, step: self.step, seen: self.seen.clone() }
    }
}

#[autodiff(reverse, forward, hessian)]
impl Clock {
    fn new(phase: f64, step: f64) -> Self {
        Self { phase, time: 0.0, step, seen: Vec::new() }
    }

    fn tick(&mut self) {
        self.time += self.step;
        self.phase *= self.phase + self.time;
        self.seen.push(pullback::stop_gradient(self.phase));
    }
}

#[autodiff(reverse, forward, hessian)]
fn ticked(phase: f64) -> f64 {
    let mut clock = Clock::new(phase, 0.5);
    clock.tick();
    let mut copy = clock.clone();
    copy.tick();
    copy.phase
}

#[test]
fn a_skipped_field_takes_constants_and_a_plain_copy_may_be_written_by_hand() {
    assert_gradient!(ticked(0.7));
}

#[autodiff(forward)]
fn with_varied_step(step: f64) -> f64 {
    Clock::new(1.0, step).step
}

#[test]
#[should_panic(expected = "stored in a field that is marked `#[autodiff(skip)]`")]
fn forward_mode_stops_at_a_store_to_a_skipped_field() {
    with_varied_step::jvp(1.0, 1.0);
}

struct Doubled<'a>(&'a Cell<f64>);

impl<'a> Doubled<'a> {
    fn new(scale: &'a Cell<f64>) -> Self {
        scale.set(2.0 * scale.get());
        Self(scale)
    }

    fn scale(&self) -> f64 {
        self.0.get()
    }
}

impl Drop for Doubled<'_> {
    fn drop(&mut self) {
        self.0.set(0.5 * self.0.get());
    }
}

#[autodiff]
fn scaled_for_a_while(x: f64) -> f64 {
    let scale = Cell::new(3.0_f64);
    let inner = {
        let doubled = Doubled::new(&scale);
        x * doubled.scale()
    };
    inner * scale.get()
}

#[test]
fn a_constant_is_dropped_where_its_block_ends() {
    assert_eq!(scaled_for_a_while::value_and_grad(1.0), (18.0, 18.0));
}

#[autodiff]
fn rescaled(x: f64) -> f64 {
    let exponent = x.log2().floor() as i64;
    x / f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[test]
fn bits_that_arithmetic_makes_are_a_constant() {
    assert_eq!(rescaled::value_and_grad(12.0), (1.5, 0.125));
}

mod closures {
    #[pullback::autodiff]
    pub fn twice(f: impl Fn(f64) -> f64, x: f64) -> f64 {
        f(f(x))
    }

    #[pullback::autodiff]
    pub fn by_pointer(f: fn(f64) -> f64, x: f64) -> f64 {
        f(x)
    }

    /// Only the closure says what `T` is.
    #[pullback::autodiff]
    pub fn discarding<T: num_traits::Float>(f: &impl Fn(f64) -> T, x: f64) -> f64 {
        if f(x).is_nan() { 0.0 } else { x }
    }
}

mod overriding_closures {
    pub use super::closures::*;

    fn twice(f: impl Fn(f64) -> f64, x: f64) -> f64 {
        2.0 * f(x)
    }

    #[pullback::autodiff]
    pub fn hidden(x: f64) -> f64 {
        twice(|t| t * x, x)
    }

    #[pullback::autodiff]
    pub fn visible(x: f64) -> f64 {
        by_pointer(|t| t * t, x) + discarding(&|t: f64| t * x, x)
    }
}

#[test]
fn a_hiding_function_that_takes_a_closure_gets_its_own_derivative() {
    assert_eq!(overriding_closures::hidden::value_and_grad(3.0), (18.0, 12.0));
}

#[test]
fn a_callee_is_identified_however_it_takes_its_closure() {
    assert_eq!(overriding_closures::visible::value_and_grad(3.0), (12.0, 7.0));
    assert_eq!(overriding_closures::visible::jvp(3.0, 1.0), (12.0, 7.0));
}

mod iter {
    #[pullback::autodiff]
    pub fn take(x: f64) -> f64 {
        x * x
    }
}

#[autodiff]
fn taken(x: f64) -> f64 {
    iter::take(x) + iter::take(2.0) * x
}

#[test]
fn a_module_of_the_users_may_be_called_iter() {
    assert_eq!(taken::value_and_grad(3.0), (21.0, 10.0));
}

#[derive(Differentiable)]
struct Scaled<'a, E: Energy, const N: usize>(&'a E);

#[autodiff]
impl<E: Energy, const N: usize> Energy for Scaled<'_, E, N> {
    fn energy(&self) -> f64 {
        N as f64 * self.0.energy()
    }
}

#[autodiff]
fn scaled_energy(gain: &Gain) -> f64 {
    Scaled::<_, 3>(gain).energy()
}

#[test]
fn a_generic_impl_with_bounds_is_not_taken_to_be_hidden() {
    assert_eq!(scaled_energy::grad(&Gain(2.0)).0, 12.0);
}

struct Countdown(u32);

impl Iterator for Countdown {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0.into())
    }
}

#[autodiff]
fn counted_down(x: f64) -> f64 {
    Countdown(3).map(|k| k * x).sum::<f64>() + Countdown(4).fold(0.0, |sum, k| sum + k * x)
}

#[test]
fn an_iterator_of_the_users_has_the_standard_methods() {
    assert_eq!(counted_down::grad(1.0), 9.0);
}

#[derive(Differentiable)]
struct Unclonable<T>(T);

#[autodiff]
fn through_cloned_references(x: f64) -> f64 {
    let held = Unclonable(x * x);
    let references = vec![&held, &held];
    let copies = references.clone();
    copies[0].0 + references[1].0
}

#[test]
fn a_reference_is_cloned_without_what_it_points_to() {
    assert_eq!(through_cloned_references::grad(3.0), 12.0);
}

fn weights() -> Vec<f64> {
    vec![2.0, 3.0]
}

#[autodiff(wrt(x))]
fn weighted(x: &[f64], weights: &[f64]) -> f64 {
    x[0] * weights[0] + x[1] * weights[1]
}

#[autodiff]
fn borrowing_from_temporaries(x: &[f64]) -> f64 {
    let table = std::cell::RefCell::new(weights());
    let mut total = weighted(x, table.borrow().as_slice());
    table.borrow_mut().reverse();
    total += weighted(x, table.borrow().as_slice());
    table.borrow_mut().clear();
    for weight in weights().iter().skip(1) {
        total += weight * x[0];
    }
    total
        + weighted(x, weights().as_slice())
        + x.iter().zip(weights().iter()).map(|(x, w)| x * w).sum::<f64>()
}

#[test]
fn a_constant_may_borrow_from_a_temporary_until_its_statement_ends() {
    assert_eq!(borrowing_from_temporaries::value_and_grad(&[1.0, 1.0]), (23.0, vec![12.0, 11.0]));
}
