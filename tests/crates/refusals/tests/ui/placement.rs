use pullback::autodiff;

#[autodiff] // error
struct Point(f64);

#[autodiff] // error
const SCALE: f64 = 2.0;

impl Clone for Point {
    #[autodiff] // error
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

// rustc refuses this too, without advice.
#[autodiff] // error
#[path = "placement/elsewhere.rs"]
mod elsewhere; // error

fn main() {}
