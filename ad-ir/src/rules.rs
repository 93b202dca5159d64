//! The partial derivatives of every float operation, each written once.
//!
//! Both modes read this table, and the runtime's rules are generated from it. `y` is the result.
//! A partial that is `0.0` under an `if` is a true zero: the other operand's NaN does not get in.
//!
//! A partial may use these:
//! - `real(n)` is the integer `n` as a float.
//! - `steps(f, g)` is `f * g`, where a derivative is multiplied by one and then the other, since their product
//!   could overflow.
//! - `AGAIN` holds if the partial will be differentiated too, which may need another formula to keep its digits.

use syn::{Expr, Ident};

pub struct Rule {
    pub name: &'static str,
    pub operands: &'static [&'static str],
    partials: &'static [&'static str],
    /// Roughly how many additions it takes as long as.
    pub cost: u64,
    pub singularity: Option<Singularity>,
}

/// Where an operation is not smooth, if that can be so while the function around it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Singularity {
    /// Two sides meet where this condition holds. Just beside it, the partials are those at the operands' tangents.
    Kink(&'static str),
    /// The same with a side for every direction in a plane.
    Cone(&'static str),
    /// The slope by this operand can be infinite.
    Steep(&'static str, Steepness),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Steepness {
    /// As a square root's. If its operand is stationary there, as a sum of squares is, the two make a mere kink.
    Root,
    /// Worse: as a logarithm's or a cube root's.
    Logarithm,
    /// The same for a quotient, which is too cheap and too common to be watched as closely.
    Pole,
}

macro_rules! singularity {
    () => {
        None
    };
    (kink where $at:expr) => {
        Some(Singularity::Kink(stringify!($at)))
    };
    (cone where $at:expr) => {
        Some(Singularity::Cone(stringify!($at)))
    };
    ($how:ident in $operand:ident) => {
        Some(Singularity::Steep(stringify!($operand), Steepness::$how))
    };
}

macro_rules! partials {
    ($(cost $cost:literal {
        $($name:ident($($operand:ident),*) = [$($partial:expr),*] $(($($singularity:tt)*))?;)*
    })*) => {
        pub const RULES: &[Rule] = &[$($(Rule {
            name: stringify!($name),
            operands: &[$(stringify!($operand)),*],
            partials: &[$(stringify!($partial)),*],
            cost: $cost,
            singularity: singularity!($($($singularity)*)?),
        },)*)*];
    };
}

partials! {
    cost 1 {
        add(a, b) = [1.0, 1.0];
        sub(a, b) = [1.0, -1.0];
        mul(a, b) = [b, a];
        neg(x) = [-1.0];
        midpoint(a, b) = [0.5, 0.5];
        to_degrees(x) = [57.29577951308232];
        to_radians(x) = [0.017453292519943295];
        abs(x) = [if x == 0.0 { 0.0 } else { x.signum() }] (kink where x == 0.0);
        copysign(x, s) = [if x == 0.0 { 0.0 } else { x.signum() * y.signum() }, 0.0];
        // Whichever operand came out gets the slope, so a NaN is passed over. Halving a tie agrees with `abs`.
        max(a, b) = [
            if y == a { if a == b { 0.5 } else { 1.0 } } else { 0.0 },
            if y == b { if a == b { 0.5 } else { 1.0 } } else { 0.0 }
        ] (kink where a == b);
        min(a, b) = [
            if y == a { if a == b { 0.5 } else { 1.0 } } else { 0.0 },
            if y == b { if a == b { 0.5 } else { 1.0 } } else { 0.0 }
        ] (kink where a == b);
        clamp(x, low, high) = [
            if (x < low) | (x > high) { 0.0 } else { 1.0 },
            if x < low { 1.0 } else { 0.0 },
            if x > high { 1.0 } else { 0.0 }
        ];
        signum(x) = [0.0];
        next_up(x) = [1.0];
        next_down(x) = [1.0];
    }
    cost 4 {
        mul_add(a, b, c) = [b, a, 1.0];
        div(a, b) = [1.0 / b, -steps(1.0 / b, y)] (Pole in b);
        recip(x) = [-steps(y, y)] (Pole in x);
        // Infinite at zero, like the true slope. The function often has the reciprocal already.
        sqrt(x) = [0.5 * (1.0 / y)] (Root in x);
        powi(x, n) = [if n == 0 { 0.0 } else { real(n) * x.powi(n.saturating_sub(1)) }, 0.0] (Pole in x);
        floor(x) = [0.0];
        ceil(x) = [0.0];
        round(x) = [0.0];
        round_ties_even(x) = [0.0];
        trunc(x) = [0.0];
        fract(x) = [1.0];
    }
    cost 40 {
        // The quotient is recovered from the remainder: `a / b` may round up to the next integer.
        rem(a, b) = [1.0, ((y - a) / b).round()];
        rem_euclid(a, b) = [1.0, ((y - a) / b).round()];
        div_euclid(a, b) = [0.0, 0.0];
        cbrt(x) = [1.0 / (3.0 * y * y)] (Logarithm in x);
        powf(x, p) = [
            // Away from zero the product is zero by itself, and has a slope in `p`.
            // The slope of `x.powf(p - 1.0)` would overflow for a tiny `p` that makes up for it.
            if (p == 0.0) & (x.abs() < 1e-30) {
                0.0
            } else if AGAIN & (p.abs() < 0.5) & (x > 0.0) & (x < 1.0) {
                p * y / x
            } else {
                p * x.powf(p - 1.0)
            },
            if y == 0.0 { 0.0 } else { y * x.ln() }
        ] (Logarithm in x);
        // The slope of `a / y` cancels where `a` is most of `y`.
        hypot(a, b) = [
            if y == 0.0 {
                0.0
            } else if AGAIN & (a.abs() > 2.0 * b.abs()) {
                a.signum() / (1.0 + b / a * (b / a)).sqrt()
            } else {
                a / y
            },
            if y == 0.0 {
                0.0
            } else if AGAIN & (b.abs() > 2.0 * a.abs()) {
                b.signum() / (1.0 + a / b * (a / b)).sqrt()
            } else {
                b / y
            }
        ] (cone where y == 0.0);
        exp(x) = [y];
        exp2(x) = [y * 0.6931471805599453];
        // `y + 1` would cancel far to the left.
        exp_m1(x) = [x.exp()];
        ln(x) = [1.0 / x] (Logarithm in x);
        ln_1p(x) = [1.0 / (1.0 + x)] (Logarithm in x);
        log2(x) = [1.4426950408889634 / x] (Logarithm in x);
        log10(x) = [0.4342944819032518 / x] (Logarithm in x);
        log(x, base) = [1.0 / base.ln() / x, -y / base.ln() / base] (Logarithm in x);
        sin(x) = [x.cos()];
        cos(x) = [-x.sin()];
        tan(x) = [1.0 + y * y];
        // `1 - x²` is factored so that it does not cancel near ±1. The slope of the factors cancels near 0.
        asin(x) = [
            1.0 / (if AGAIN & (x.abs() < 0.5) { 1.0 - x * x } else { (1.0 - x) * (1.0 + x) }).sqrt()
        ] (Root in x);
        acos(x) = [
            -1.0 / (if AGAIN & (x.abs() < 0.5) { 1.0 - x * x } else { (1.0 - x) * (1.0 + x) }).sqrt()
        ] (Root in x);
        atanh(x) = [
            1.0 / (if AGAIN & (x.abs() < 0.5) { 1.0 - x * x } else { (1.0 - x) * (1.0 + x) })
        ] (Logarithm in x);
        atan(x) = [if x.abs() > 1.0 { 1.0 / x / (x + 1.0 / x) } else { 1.0 / (1.0 + x * x) }];
        // Dividing twice by the length keeps its square from overflowing.
        atan2(a, b) = [b / a.hypot(b) / a.hypot(b), -a / a.hypot(b) / a.hypot(b)];
        sinh(x) = [x.cosh()];
        cosh(x) = [x.sinh()];
        // `1 - y²` would cancel in the tails, and the other formula has a kink at 0.
        tanh(x) = [if AGAIN & (x.abs() < 0.5) { 1.0 - y * y } else {
            let e = (-2.0 * x.abs()).exp();
            4.0 * e / ((1.0 + e) * (1.0 + e))
        }];
        asinh(x) = [1.0 / x.hypot(1.0)];
        acosh(x) = [1.0 / (x - 1.0).sqrt() / (x + 1.0).sqrt()] (Root in x);
    }
}

/// The names that are operators, and so not methods.
const OPERATORS: [&str; 6] = ["add", "sub", "mul", "div", "rem", "neg"];

/// Methods of floats that return a `bool`.
pub const PREDICATES: [&str; 7] = [
    "is_nan",
    "is_finite",
    "is_infinite",
    "is_normal",
    "is_subnormal",
    "is_sign_positive",
    "is_sign_negative",
];

pub fn find(name: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.name == name)
}

/// The rule of the float method called `name`.
pub fn method(name: &str) -> Option<&'static Rule> {
    find(name).filter(|rule| !rule.is_operator())
}

impl Rule {
    pub fn is_operator(&self) -> bool {
        OPERATORS.contains(&self.name)
    }

    /// Whether the operand at `position` is an `i32`.
    pub fn takes_integer(&self, position: usize) -> bool {
        self.operands[position] == "n"
    }

    /// Whether every partial is zero.
    pub fn is_flat(&self) -> bool {
        self.partials.iter().all(|&partial| partial == "0.0")
    }

    /// Whether no partial depends on an operand.
    pub fn is_linear(&self) -> bool {
        self.partials.iter().all(|partial| partial.parse::<f64>().is_ok())
    }

    /// Whether its slopes are piecewise constant, or as good as, so that a zero one means that the operand takes
    /// no part.
    pub fn selects(&self) -> bool {
        let has_kink = matches!(self.singularity, Some(Singularity::Kink(_) | Singularity::Cone(_)));
        has_kink || self.is_flat() || ["clamp", "copysign", "rem", "rem_euclid"].contains(&self.name)
    }

    /// The condition that holds at its kink, if it has one.
    pub fn kink(&self) -> Option<Expr> {
        let (Singularity::Kink(condition) | Singularity::Cone(condition)) = self.singularity? else {
            return None;
        };
        Some(syn::parse_str(condition).expect("it was parsed as an expression above"))
    }

    /// How the slope by the operand at `position` can be infinite.
    pub fn steepness(&self, position: usize) -> Option<Steepness> {
        match self.singularity? {
            Singularity::Steep(operand, steepness) if operand == self.operands[position] => Some(steepness),
            _ => None,
        }
    }

    /// The partial by the operand at `position`.
    pub fn partial(&self, position: usize) -> Expr {
        syn::parse_str(self.partials[position]).expect("it was parsed as an expression above")
    }

    pub fn ident(&self) -> Ident {
        quote::format_ident!("{}", self.name)
    }
}
