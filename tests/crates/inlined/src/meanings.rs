//! An inlined function means what it did where it stands.

use crate::right;
use num_traits::Float;
use pullback::{Differentiable, autodiff};
use std::ops::{Add, Mul};

#[autodiff]
trait Law {
    fn force(&self, stretch: f64) -> f64;

    fn work(&self, stretch: f64) -> f64 {
        self.force(stretch) * stretch
    }
}

#[derive(Default, Differentiable)]
struct Spring {
    rates: [f64; 2],
}

#[autodiff]
impl Law for Spring {
    fn force(&self, stretch: f64) -> f64 {
        self.rates[0] * stretch + self.rates[1] * stretch.powi(3)
    }
}

struct Rope;

#[autodiff]
impl Law for Rope {
    fn force(&self, stretch: f64) -> f64 {
        stretch.exp()
    }

    fn work(&self, stretch: f64) -> f64 {
        stretch.sinh()
    }
}

fn effort(law: &impl Law, stretch: f64) -> f64 {
    law.work(stretch) + law.force(stretch)
}

#[autodiff(reverse)]
fn efforts(x: &[f64]) -> f64 {
    let mut spring = Spring::default();
    spring.rates[1] += x[0];
    x.iter().map(|&x| effort(&spring, x) * effort(&Rope, x)).sum()
}
right!(traits_and_their_provided_methods: efforts(11), fused);

#[derive(Clone, Copy, Differentiable)]
struct Pair<T>(T, T);

#[autodiff]
impl<T: Float> Add for Pair<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.1, self.1 + other.0)
    }
}

#[autodiff]
impl<T: Float> Mul<T> for Pair<T> {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        Self(self.0 * factor, self.1 / (factor * factor + T::one()))
    }
}

fn mean<T: Float, const N: usize>(items: [T; N]) -> T {
    items.iter().fold(T::zero(), |sum, &item| sum + item) / T::from(N).unwrap()
}

fn transposed<const N: usize>(rows: [[f64; N]; N]) -> [[f64; N]; N] {
    std::array::from_fn(|i| std::array::from_fn(|j| rows[j][i]))
}

#[autodiff(reverse)]
fn generic(x: &[f64]) -> f64 {
    let term = |p: &[f64]| {
        let Pair(a, b) = Pair(p[0], p[1]) * p[2] + Pair(p[1], 0.5);
        mean(transposed([[a, b], [a * b, p[0]]])[0]) * mean([a, b, p[2]])
    };
    x.windows(3).map(term).sum()
}
right!(generic_operators_and_lengths: generic(12), fused);

/// Its variables have the names of its caller's, and it leaves early.
fn clipped(sum: f64, x: f64) -> f64 {
    if x < 0.0 {
        return sum;
    }
    let sum = sum * x;
    sum.sin()
}

fn halve(x: &mut f64) -> f64 {
    *x *= 0.5;
    *x
}

fn difference(first: f64, second: f64) -> f64 {
    first - second * second
}

#[autodiff(reverse)]
fn in_order(x: &[f64]) -> f64 {
    let mut sum = x[0];
    for &item in x {
        sum = clipped(item, sum) + difference(sum, halve(&mut sum)) + difference(halve(&mut sum), sum);
    }
    sum
}
right!(arguments_are_read_in_their_order: in_order(7));

#[inline(never)]
fn apart(x: &[f64]) -> f64 {
    x[0] * x[1].exp()
}

#[autodiff(reverse)]
fn with_a_call(x: &[f64]) -> f64 {
    apart(x)
}

#[test]
fn a_function_that_is_never_inlined_stays_a_call() {
    assert_eq!(with_a_call::grad(&[2.0, 0.0]), [1.0, 2.0]);
    assert!(crate::tape_of(|| with_a_call::grad(&[2.0, 0.0])) > 0);
}

#[autodiff(reverse)]
fn with_an_inner_function(x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for &item in x {
        fn bent(x: f64) -> f64 {
            x * x.sin()
        }
        sum += bent(item);
    }
    sum
}
right!(a_function_in_an_inner_block: with_an_inner_function(3));

#[autodiff(reverse)]
fn by_its_type(x: &[f64]) -> f64 {
    Chain::force(&Chain, x[0]) * Spring::work(&Spring { rates: [x[0], x[1]] }, x[2])
}
right!(a_method_of_a_trait_is_called_by_its_type: by_its_type(3));

struct Chain;

#[autodiff]
impl Law for Chain {
    #[inline(never)]
    fn force(&self, stretch: f64) -> f64 {
        stretch.cosh()
    }
}

fn cast<T: num_traits::Float>(number: f64) -> T {
    T::from(number).unwrap()
}

fn spread<T: num_traits::Float + std::iter::Sum>(x: &[T]) -> T {
    x[0] * cast(0.5) + x.iter().map(|&x| x * x).sum() - num_traits::NumCast::from(2).unwrap()
}

#[autodiff(reverse)]
fn with_open_operands(x: &[f64]) -> f64 {
    spread(x)
}
right!(an_operand_has_the_type_that_a_bound_gave_it: with_open_operands(3));

#[derive(Clone, Copy, pullback::Differentiable)]
struct Moments(f64, f64);

impl std::iter::Sum for Moments {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self(0.0, 1.0), |sum, item| Self(sum.0 + item.0, sum.1 + item.1))
    }
}

#[autodiff(reverse)]
fn summed_over_a_nest(x: &[f64]) -> f64 {
    let pairs = (0..x.len()).flat_map(|i| (0..2).map(move |j| (i, j)));
    let total: Moments = pairs.map(|(i, j)| Moments(x[i] * x[j], x[i].sin())).sum();
    total.0 * total.1
}
right!(a_sum_of_your_own_takes_a_nested_iterator: summed_over_a_nest(4));

#[autodiff(forward, wrt(x))]
fn blended(x: &[f64], weights: &[f64]) -> [f64; 2] {
    let mut blend = [0.0; 2];
    for (row, weight) in x.chunks_exact(8).zip(weights) {
        blend[0] += weight * (row[0] * row[1] + row[2] * row[3]);
        blend[1] += weight * (row[4] * row[5] + row[6] * row[7]);
    }
    blend
}

#[test]
fn a_weight_of_zero_gives_no_tangent_and_the_others_give_theirs() {
    let x: Vec<_> = (0..24).map(f64::from).collect();
    let (_, [tangent]) = blended::jvp_batch(&x, &[2.0, 0.0, -1.0], [&[1.0; 24]]);
    assert_eq!(tangent, [2.0 * 6.0 - 70.0, 2.0 * 22.0 - 86.0]);
}
