//! A differentiated variable holds a destructor deep inside, and its block has a value.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Loud(f64);

impl Drop for Loud {
    fn drop(&mut self) {
        println!("dropped");
    }
}

#[derive(Differentiable)]
struct Crowd {
    members: Vec<Loud>,
}

#[autodiff]
fn inside_another(x: f64) -> f64 {
    let square = {
        let crowd = Crowd { members: vec![Loud(x)] };
        crowd.members[0].0 * x
    };
    println!("after");
    square
}

fn main() {
    inside_another::grad(1.0);
}
