//! What a made-up program sees, and its judge.

pub mod case;
mod effects;
mod judge;
mod observe;
mod reference;
mod tolerance;

/// The crates that a program may name. Their traits are in scope only where it asks for them.
pub mod crates {
    pub use nalgebra::{
        self, DMatrix, DVector, Matrix2x3, Matrix3, Rotation3, UnitQuaternion, Vector2, Vector3,
    };
    pub use pullback::ndarray::{
        self, Array1, Array2, ArrayView1, ArrayView2, Axis, ShapeBuilder, Zip, array, s,
    };
    pub use rayon;
}

macro_rules! preludes {
    ($($module:ident: $float:ident,)*) => {$(
        /// For a program in these floats.
        pub mod $module {
            pub use super::crates::*;
            pub use super::effects::{coin, note};
            pub use num_traits::Float;
            pub use pullback::{Differentiable, autodiff, stop_gradient};

            /// A sum in which each item and its position count.
            #[autodiff(hessian, __only())]
            pub fn digest(items: &[$float]) -> $float {
                let mut sum = 0.0;
                for item in items {
                    sum = sum * 0.875 + item;
                }
                sum
            }

            pub fn draw() -> $float {
                super::effects::draw().into()
            }

            /// A function with no rule that reads a differentiated value.
            pub fn peek(x: $float) -> bool {
                super::effects::peek(x > 0.0)
            }

            /// A function with no rule, so only a custom rule gets a derivative past it.
            pub fn foreign(x: $float) -> $float {
                x
            }

            /// It is not generic, so that the judge is compiled only once.
            pub fn judge(case: &super::case::Case<$float>) -> crate::Verdict {
                super::judge::judge(case)
            }
        }
    )*};
}

preludes! {
    double: f64,
    single: f32,
}

/// For the same program on dual numbers.
pub mod oracle {
    pub use super::crates::*;
    pub use super::effects::{coin, note};
    pub use crate::Dual;
    pub use crate::dual::arrays::{ArrayOfDuals, MatrixOfDuals, RotationOfDuals, SquareOfDuals};
    pub use std::convert::identity as foreign;

    pub fn digest(items: &[Dual]) -> Dual {
        items.iter().fold(Dual::of(0.0), |sum, item| sum * Dual::of(0.875) + item)
    }

    pub fn draw() -> Dual {
        Dual::of(super::effects::draw().into())
    }

    pub fn peek(x: Dual) -> bool {
        super::effects::peek(x > Dual::of(0.0))
    }

    pub fn stop_gradient(x: Dual) -> Dual {
        x.held()
    }
}
