//! Objects of a trait below another, chosen at run time, borrowed, and returned in an `Arc`.

use pullback::{Differentiable, autodiff};
use std::fmt::Debug;
use std::sync::Arc;

#[autodiff]
trait Shape: Debug {
    fn area(&self) -> f64;
}

#[autodiff]
trait Plate: Shape {
    fn density(&self) -> f64;
    fn mass(&self) -> f64 {
        self.area() * self.density()
    }
}

#[derive(Debug, Differentiable)]
struct Disc {
    radius: f64,
}

#[derive(Debug, Differentiable)]
struct Tile {
    sides: [f64; 2],
    density: f64,
}

#[autodiff]
impl Shape for Disc {
    fn area(&self) -> f64 {
        3.0 * self.radius * self.radius
    }
}

#[autodiff]
impl Plate for Disc {
    fn density(&self) -> f64 {
        self.radius.cos()
    }
}

#[autodiff]
impl Shape for Tile {
    fn area(&self) -> f64 {
        self.sides[0] * self.sides[1]
    }
}

#[autodiff]
impl Plate for Tile {
    fn density(&self) -> f64 {
        self.density
    }
}

fn plate(x: &[f64]) -> Arc<dyn Plate + Send + Sync> {
    match x[0] > 0.0 {
        true => Arc::new(Disc { radius: x[1] }),
        false => Arc::new(Tile { sides: [x[0], x[1]], density: x[2] }),
    }
}

fn areas(shapes: &[&dyn Shape]) -> f64 {
    shapes.iter().map(|shape| shape.area()).product()
}

fn load(plate: &dyn Plate, gravity: f64) -> f64 {
    plate.mass() * gravity + plate.area()
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (disc, tile) = (Disc { radius: x[3] }, Tile { sides: [x[2], x[3]], density: x[0] });
    let chosen: &dyn Plate = if x[1] > 0.0 { &disc } else { &tile };
    let made = plate(x);
    load(chosen, x[1]) + load(&*made, x[3]) * made.mass() + areas(&[&disc, &tile])
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
