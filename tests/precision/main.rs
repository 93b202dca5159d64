//! Every float operation to third order, in both widths, against the high-precision values of `reference.py`.

/// Declares `CASES`, and a module for each width with the derivatives of the case at a position in it.
macro_rules! cases {
    (|$x:ident, $p:ident| $($at:literal $name:ident => $value:expr,)*) => {
        const CASES: &[&str] = &[$(stringify!($name)),*];
        cases!(@width single f32 |$x, $p| $($at => $value,)*);
        cases!(@width double f64 |$x, $p| $($at => $value,)*);
    };
    (@width $module:ident $float:ident |$x:ident, $p:ident| $($at:literal => $value:expr,)*) => {
        mod $module {
            use pullback::autodiff;

            #[autodiff(wrt($x))]
            mod nested {
                pub fn zeroth($x: $float, $p: $float, case: usize) -> $float {
                    match case {
                        $($at => $value,)*
                        _ => $x,
                    }
                }

                #[autodiff(hessian)]
                pub fn first($x: $float, $p: $float, case: usize) -> $float {
                    zeroth::grad($x, $p, case)
                }
            }

            /// The macro cannot see what it is, so the runtime's rules serve.
            type Unseen = $float;

            #[autodiff(hessian, wrt($x))]
            fn unseen($x: Unseen, $p: Unseen, case: usize) -> Unseen {
                match case {
                    $($at => $value,)*
                    _ => $x,
                }
            }

            /// Each way to a derivative, with its order.
            pub fn derivatives(x: f64, p: f64, case: usize) -> [(&'static str, usize, f64); 8] {
                let [x, p] = [x, p].map(|number| number as $float);
                let found = [
                    ("reverse", 1, nested::zeroth::grad(x, p, case)),
                    ("forward", 1, nested::zeroth::jvp(x, p, case, 1.0).1),
                    ("reverse, unseen", 1, unseen::grad(x, p, case)),
                    ("forward, unseen", 1, unseen::jvp(x, p, case, 1.0).1),
                    ("reverse twice", 2, nested::first::grad(x, p, case)),
                    ("forward over reverse", 2, nested::first::jvp(x, p, case, 1.0).1),
                    ("hvp, unseen", 2, unseen::hvp(x, p, case, 1.0)),
                    ("hvp of a gradient", 3, nested::first::hvp(x, p, case, 1.0)),
                ];
                found.map(|(way, order, derivative)| (way, order, derivative.into()))
            }
        }
    };
}

cases! { |x, p|
    0 recip => x.recip(),
    1 over => p / x,
    2 ln_of_over => (p / x).ln(),
    3 sqrt => x.sqrt(),
    4 cbrt => x.cbrt(),
    5 cube => x.powi(3),
    6 inverse_square => x.powi(-2),
    7 base => x.powf(p),
    8 exponent => p.powf(x),
    9 own_power => x.powf(x),
    10 hypot => x.hypot(p),
    11 exp => x.exp(),
    12 exp2 => x.exp2(),
    13 exp_m1 => x.exp_m1(),
    14 ln => x.ln(),
    15 ln_1p => x.ln_1p(),
    16 log2 => x.log2(),
    17 log10 => x.log10(),
    18 log => x.log(p),
    19 log_base => p.log(x),
    20 sin => x.sin(),
    21 cos => x.cos(),
    22 tan => x.tan(),
    23 asin => x.asin(),
    24 acos => x.acos(),
    25 atan => x.atan(),
    26 atan2_rise => x.atan2(p),
    27 atan2_run => p.atan2(x),
    28 sinh => x.sinh(),
    29 cosh => x.cosh(),
    30 tanh => x.tanh(),
    31 asinh => x.asinh(),
    32 acosh => x.acosh(),
    33 atanh => x.atanh(),
}

struct Width {
    tolerance: f64,
    smallest: f64,
    largest: f64,
}

const SINGLE: Width = Width { tolerance: 2e-5, smallest: f32::MIN_POSITIVE as f64, largest: f32::MAX as f64 };
const DOUBLE: Width = Width { tolerance: 1e-12, smallest: f64::MIN_POSITIVE, largest: f64::MAX };

impl Width {
    fn agrees(&self, found: f64, known: f64) -> bool {
        if known.abs() > self.largest {
            return found.is_nan() || found == known.signum() * f64::INFINITY;
        }
        (found - known).abs() <= self.tolerance * known.abs() + 100.0 * self.smallest
    }
}

#[test]
fn derivatives_keep_their_digits_and_their_range() {
    let mut faults = Vec::new();
    for line in include_str!("reference.txt").lines() {
        let words: Vec<_> = line.split(' ').collect();
        let case = CASES.iter().position(|&name| name == words[1]).unwrap();
        let numbers: Vec<f64> = words[2..].iter().map(|word| word.parse().unwrap()).collect();
        let (width, derivatives) = match words[0] {
            "32" => (SINGLE, single::derivatives(numbers[0], numbers[1], case)),
            _ => (DOUBLE, double::derivatives(numbers[0], numbers[1], case)),
        };
        for (way, order, found) in derivatives {
            let known = numbers[1 + order];
            // The chain rule has no room for the tangent of `p / x` there, whatever the operations' rules
            // are.
            let is_out_of_range = words[1] == "ln_of_over"
                && way.starts_with("forward")
                && !(width.smallest..width.largest).contains(&numbers[0].powi(-2));
            if !is_out_of_range && !width.agrees(found, known) {
                faults.push(format!(
                    "{} at {:e}, {way}: {found:e} for {known:e}",
                    words[..2].join(" "),
                    numbers[0]
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}
