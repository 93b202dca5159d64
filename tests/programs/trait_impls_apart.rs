//! An annotated trait beside impls that no derivative reaches, and one that a type implements several times.

use pullback::{Differentiable, autodiff};

#[autodiff(hessian)]
trait Drag {
    fn force(&self, speed: f64) -> f64;

    fn power(&self, speed: f64) -> f64 {
        self.force(speed) * speed
    }
}

#[derive(Differentiable)]
struct Quadratic(f64);

#[autodiff(hessian)]
impl Drag for Quadratic {
    fn force(&self, speed: f64) -> f64 {
        self.0 * speed * speed
    }
}

struct Measured(std::cell::Cell<f64>);

impl Drag for Measured {
    fn force(&self, speed: f64) -> f64 {
        self.0.replace(speed)
    }
}

#[autodiff(hessian)]
trait Response<In = f64, Out = In> {
    fn respond(&self, to: In) -> Out;
}

#[autodiff(hessian)]
impl Response for Quadratic {
    fn respond(&self, to: f64) -> f64 {
        self.0 / to
    }
}

#[autodiff(hessian)]
impl Response<f64, [f64; 2]> for Quadratic {
    fn respond(&self, to: f64) -> [f64; 2] {
        [self.0 * to, to.sin()]
    }
}

#[autodiff(hessian)]
impl Response<[f64; 2], f64> for Quadratic {
    fn respond(&self, to: [f64; 2]) -> f64 {
        self.0 * to[0] * to[1]
    }
}

#[derive(Differentiable)]
struct Fall<'a, D> {
    drag: &'a D,
    speed: f64,
}

#[autodiff(hessian)]
impl<D: Drag> Fall<'_, D> {
    fn step(&mut self) {
        self.speed -= 0.1 * self.drag.power(self.speed);
    }
}

#[autodiff(hessian)]
fn twice<D: Drag + ?Sized>(drag: &D, speed: f64) -> f64 {
    drag.force(drag.force(speed))
}

#[autodiff(hessian)]
trait Count: Copy {
    fn doubled(self) -> f64;
    fn blend(self, other: Self, share: f64) -> f64;
}

macro_rules! counts {
    ($($number:ty)*) => {$(
        #[autodiff(hessian)]
        impl Count for $number {
            fn doubled(self) -> f64 {
                f64::from(self) * 2.0
            }

            fn blend(self, other: $number, share: f64) -> f64 {
                self.doubled() * share + other.doubled()
            }
        }
    )*};
}
counts!(u8 f32);

fn reference() -> f64 {
    let all: [&dyn Drag; 2] = [&Quadratic(1.0), &Measured(2.0.into())];
    all.iter().map(|drag| twice(*drag, 0.5)).sum()
}

#[autodiff(hessian)]
pub fn f(x: &[f64]) -> f64 {
    let drag = Quadratic(x[0]);
    let mut fall = Fall { drag: &drag, speed: x[1] };
    fall.step();
    let one: f64 = drag.respond(fall.speed);
    let two: [f64; 2] = drag.respond(one);
    let back: f64 = drag.respond(two);
    back * reference() + twice(&drag, 3_u8.blend(1, x[1]))
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3], &[1.9, 0.4]];
