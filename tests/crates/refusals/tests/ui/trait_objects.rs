#![allow(dead_code)]

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Shape {
    fn area(&self) -> f64;
}

#[autodiff]
fn by_reference(shape: &dyn Shape, x: f64) -> f64 { // error
    shape.area() * x
}

#[autodiff]
fn in_boxes(shapes: &[Box<dyn Shape>], x: f64) -> f64 { // error
    shapes[0].area() * x
}

#[autodiff(wrt(x))]
fn as_advised(shape: &dyn Shape, x: f64) -> f64 {
    shape.area() * x
}

#[derive(Differentiable)]
struct Scene {
    scale: f64,
    shapes: Vec<Box<dyn Shape>>, // error
}

#[autodiff]
fn of_a_scene(scene: &Scene) -> f64 {
    scene.scale * scene.scale
}

fn main() {}
