//! Arrays as parameters, fields and results.

use ndarray::prelude::*;
use pullback::{Differentiable, assert_gradient, autodiff};

#[derive(Clone, Differentiable)]
struct Layer {
    weights: Array2<f64>,
    bias: Array1<f64>,
}

#[autodiff]
impl Layer {
    fn forward(&self, inputs: &ArrayRef2<f64>) -> Array2<f64> {
        (inputs.dot(&self.weights) + &self.bias).mapv(f64::tanh)
    }
}

#[autodiff(wrt(layers))]
fn loss(layers: &[Layer], inputs: ArrayView2<f64>, labels: &Array1<usize>) -> f64 {
    let mut h = inputs.to_owned();
    for layer in layers {
        h = layer.forward(&h);
    }
    let penalty: f64 = layers.iter().map(|layer| layer.weights.iter().map(|w| w * w).sum::<f64>()).sum();
    (0..h.nrows()).map(|i| h[[i, labels[i]]]).sum::<f64>() + 0.1 * penalty
}

#[test]
fn a_network_of_structs_differentiates() {
    let layer =
        |seed: f64| Layer { weights: array![[seed, 0.2], [-0.7, 0.4 * seed]], bias: array![0.1, -seed] };
    let inputs = array![[0.5, -1.0, 0.3], [1.5, 0.3, -0.8]];
    assert_gradient!(loss(&[layer(0.3), layer(-0.9)], inputs.t(), &array![0, 1, 1]));
    assert_gradient!(layer(0.3).forward(&inputs.t()));
}

#[autodiff]
fn column(a: &Array2<f64>, at: usize) -> ArrayView1<'_, f64> {
    a.column(at)
}

#[autodiff]
fn weighted(a: ArrayView2<f64>) -> f64 {
    column(&a.to_owned(), 1).dot(&array![1.0, 10.0])
}

#[test]
fn a_gradient_is_indexed_as_its_parameter_is_in_any_layout() {
    let a = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]];
    for view in [a.slice(s![..2, ..2]), a.slice(s![..;-2, ..;2]), a.slice(s![1.., 1..]).reversed_axes()] {
        assert_eq!(weighted::grad(view), array![[0.0, 1.0], [0.0, 10.0]]);
    }
    assert_eq!(column::jacobian(&array![[1.0, 2.0]], 1), array![[0.0, 1.0]]);
}

#[test]
fn single_precision_differentiates() {
    #[autodiff(hessian)]
    fn energy(a: &Array1<f32>) -> f32 {
        (a * a).dot(a)
    }
    assert_eq!(energy::grad(&array![1.0, 2.0]), array![3.0, 12.0]);
    assert_eq!(energy::hessian(&array![1.0, 2.0]), array![[6.0, 0.0], [0.0, 12.0]]);
}
