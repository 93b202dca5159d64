use pullback::autodiff;

#[autodiff]
struct Point(f64);

#[autodiff]
const SCALE: f64 = 2.0;

impl Point {
    #[autodiff]
    fn norm(&self) -> f64 {
        self.0.abs()
    }
}

#[autodiff]
#[path = "placement/elsewhere.rs"]
mod elsewhere;

fn main() {}
