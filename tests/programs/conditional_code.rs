//! `#[cfg]` and `#[cfg_attr]` wherever Rust takes them, and expressions that a macro has put in.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Pair {
    #[cfg(target_pointer_width = "16")]
    narrow: Missing,
    wide: f64,
}

#[autodiff]
impl Pair {
    #[cfg(target_pointer_width = "16")]
    fn damped(&self) -> f64 {
        self.narrow
    }

    #[cfg(not(target_pointer_width = "16"))]
    #[cfg_attr(true, inline, cfg_attr(any(unix, not(unix)), autodiff(wrt(self))))]
    fn damped(&self, #[cfg(false)] absent: Missing, rate: f64) -> f64 {
        let Pair {
            #[cfg(false)]
            narrow,
            wide,
        } = self;
        #[cfg(debug_assertions)]
        {
            (-rate * wide).exp()
        }
        #[cfg(not(debug_assertions))]
        {
            1.0 / (1.0 + rate * wide * wide)
        }
    }
}

macro_rules! scaled {
    ($name:ident, $x:ident => $term:expr, $factor:expr, $shift:literal, $condition:meta) => {
        #[autodiff]
        fn $name($x: f64) -> f64 {
            #[cfg($condition)]
            let $x = $x * 100.0;
            let terms = vec![$term * 2.0; 2];
            terms[1] + $term.sin() * ($factor * 3.0) + $shift.max(-5.0) * $x
        }
    };
}

scaled!(bumped, x => x + x * x, 1.0 + 0.5, -2.0_f64, target_pointer_width = "16");

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    assert_eq!(bumped(1.0), 4.0 + 2.0_f64.sin() * 4.5 - 2.0);
    let pair = Pair {
        #[cfg(false)]
        narrow: x[1],
        wide: x[0],
    };
    let mut total = pair.damped(
        #[cfg(false)]
        x[1],
        0.5,
    );
    #[cfg_attr(true, cfg(false))]
    let total = 0.0;
    let terms = vec![
        #[cfg(false)]
        x[0],
        x[1],
        x[0] * x[1],
    ];
    #[cfg_attr(true, checkpoint(2))]
    for (at, term) in terms.iter().enumerate() {
        total *= match at {
            #[cfg(false)]
            0 => 0.0,
            #[cfg(true)]
            0 => term.cos(),
            _ => bumped(*term),
        };
    }
    total
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3], &[-1.9, 0.4]];
