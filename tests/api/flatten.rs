//! Values and tangents to and from `[f64]`.

use crate::panic_message;
use pullback::{Differentiable, Flatten};

#[derive(Clone, Debug, PartialEq, Differentiable)]
struct Layer {
    weights: Vec<[f64; 2]>,
    width: usize,
    #[autodiff(skip)]
    rate: f64,
    bias: Option<f32>,
}

fn layer() -> Layer {
    Layer { weights: vec![[1.0, 2.0]], width: 2, rate: 0.1, bias: Some(3.0) }
}

#[test]
fn a_value_and_its_tangent_line_up() {
    let (mut value, mut tangent) = (layer(), layer().zero_tangent());
    assert_eq!((value.flat_len(), value.to_flat()), (3, vec![1.0, 2.0, 3.0]));
    tangent.copy_from_flat(&[4.0, 5.0, 6.0]);
    assert_eq!((tangent.weights[0], tangent.bias), ([4.0, 5.0], Some(6.0)));
    let mut flat = [0.0; 3];
    tangent.copy_to_flat(&mut flat);
    value.copy_from_flat(&flat);
    assert_eq!(value, Layer { weights: vec![[4.0, 5.0]], bias: Some(6.0), ..layer() });
}

#[test]
fn slices_flatten() {
    let pairs: &mut [(f64, f32)] = &mut [(0.0, 0.0); 2];
    pairs.copy_from_flat(&[1.0, 2.0, 3.0, 4.0]);
    assert_eq!(pairs[1..].to_flat(), [3.0, 4.0]);
}

#[test]
fn a_wrong_length_panics_before_anything_is_written() {
    let (mut value, message) = (layer(), "the value has 3 floats, but the flat slice has length 2");
    assert_eq!(panic_message(|| value.copy_from_flat(&[0.0; 2])), message);
    assert_eq!(panic_message(|| value.copy_to_flat(&mut [0.0; 2])), message);
    assert_eq!(value, layer());
}
