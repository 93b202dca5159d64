use pullback::autodiff;

#[autodiff]
mod descent {
    pub fn loss(mut x: f64, steps: usize) -> f64 {
        #[checkpoint(2)]
        for _ in 0..steps { // error
            x = x.sin();
        }
        x
    }

    pub fn step(x: f64) -> f64 {
        x - loss::grad(x, 10)
    }
}

fn main() {
    descent::step::grad(1.0);
}
