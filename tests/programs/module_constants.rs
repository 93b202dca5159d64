//! Constants and statics of many types, with user macros on constants.

use pullback::autodiff;

macro_rules! kilo {
    ($v:expr) => {
        $v * 1e3
    };
}

struct Species {
    mass: f64,
    charge: i8,
}

const TABLE: [Species; 2] = [Species { mass: 1.5, charge: -1 }, Species { mass: 4.0, charge: 2 }];
const NODES: &[(f64, f64)] = &[(-0.5, 1.0), (0.5, 0.7)];
static BONDS: [(usize, usize); 3] = [(0, 1), (2, 2), (5, 3)];
const GAIN: Option<f32> = Some(0.3);
const POWER: i32 = 3;
const MODE: &str = "soft";
#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut s = 0.0;
    for (sp, v) in TABLE.iter().zip(x) {
        s += sp.mass * v.powi(POWER) * f64::from(sp.charge);
    }

    for &(t, w) in NODES {
        s += w * (x[2] * t).exp();
    }

    for (i, j) in BONDS {
        s += x[i] * x[j] * kilo!(0.002);
    }

    if let Some(g) = GAIN {
        s *= g as f64 * x[4];
    }

    match MODE {
        "soft" => s.tanh() + s,
        _ => s,
    }
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3, 0.25, -1.1, 0.9], &[-0.6, 1.2, 0.35, -0.85, 0.55, 1.7]];
