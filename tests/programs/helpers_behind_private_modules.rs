//! A helper is reached through re-exports, globs and private modules, and may read a private table.

use optics::prelude::*;
use pullback::autodiff;

mod optics {
    pub mod prelude {
        pub use super::glass::*;
        pub use super::lens::{Kind, Kind::*, power};
    }

    mod glass {
        mod sellmeier {
            static TERMS: [(f64, f64); 2] = [(1.04, 0.006), (0.23, 0.02)];

            pub fn index(wavelength: f64) -> f64 {
                let square = wavelength * wavelength;
                (1.0 + TERMS.iter().map(|&(b, c)| b * square / (square - c)).sum::<f64>()).sqrt()
            }
        }

        pub use sellmeier::index;

        pub fn scaled<const N: usize>(x: f64) -> f64 {
            x * N as f64
        }
    }

    mod lens {
        use super::glass::*;
        use Kind::*;

        #[derive(Clone, Copy)]
        pub enum Kind {
            Convex,
            Concave,
        }

        pub fn power(kind: Kind, radius: f64, wavelength: f64) -> f64 {
            let bend = scaled::<2>(index(wavelength) - 1.0) / radius;
            match kind {
                Convex => bend,
                Concave => -bend,
            }
        }
    }
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    power(Convex, x[0], x[2]) * index(x[2]) + power(Concave, x[1], x[2])
}

pub const POINTS: &[&[f64]] = &[&[0.4, 1.3, 0.55]];
