//! The states of a machine as objects, whose methods take `self: Box<Self>`.

use pullback::{Differentiable, autodiff};

#[autodiff]
trait Phase {
    fn next(self: Box<Self>, drive: f64) -> Box<dyn Phase>;
    fn energy(&self) -> f64;
    fn settle(self: Box<Self>) -> f64 {
        self.energy().sin()
    }
}

#[derive(Differentiable)]
struct Solid {
    heat: f64,
    drives: Vec<f64>,
}

#[derive(Differentiable)]
struct Liquid(f64);

#[autodiff]
impl Phase for Solid {
    fn next(mut self: Box<Self>, drive: f64) -> Box<dyn Phase> {
        self.heat += drive * drive;
        self.drives.push(drive);
        if self.drives.len() > 2 { Box::new(Liquid(self.heat * self.drives[0])) } else { self }
    }
    fn energy(&self) -> f64 {
        self.heat
    }
}

#[autodiff]
impl Phase for Liquid {
    fn next(self: Box<Self>, drive: f64) -> Box<dyn Phase> {
        let Liquid(heat) = *self;
        Box::new(Liquid(heat * drive.cos()))
    }
    fn energy(&self) -> f64 {
        self.0 * self.0
    }
    fn settle(self: Box<Self>) -> f64 {
        self.0.exp()
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut phase: Box<dyn Phase> = Box::new(Solid { heat: x[0], drives: Vec::new() });
    let mut total = 0.0;
    for &drive in x {
        phase = phase.next(drive);
        total += phase.energy();
    }
    total + phase.settle() + Box::new(Solid { heat: x[1], drives: Vec::new() }).settle()
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25], &[-0.6, 1.2, 0.35, -0.85]];
