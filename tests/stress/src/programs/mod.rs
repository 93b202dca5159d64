//! What a made-up program sees, and its judge.

pub mod case;
mod effects;
mod judge;

pub use judge::judge;

/// For the program itself.
pub mod real {
    pub use super::effects::{coin, draw, note, peek};
    pub use num_traits::Float;
    pub use pullback::{Differentiable, autodiff, stop_gradient};

    /// A sum in which each item and its position count.
    #[autodiff(hessian)]
    pub fn digest(items: &[f64]) -> f64 {
        let mut sum = 0.0;
        for item in items {
            sum = sum * 0.875 + item;
        }
        sum
    }
}

/// For the same program on dual numbers.
pub mod oracle {
    pub use super::effects::{coin, note};
    pub use crate::Dual;

    pub fn digest(items: &[Dual]) -> Dual {
        items.iter().fold(Dual::of(0.0), |sum, item| sum * Dual::of(0.875) + item)
    }

    pub fn draw() -> Dual {
        Dual::of(super::effects::draw())
    }

    pub fn peek(x: Dual) -> bool {
        x.decide(0.0);
        super::effects::peek(x.value)
    }

    pub fn stop_gradient(x: Dual) -> Dual {
        x.held()
    }
}
