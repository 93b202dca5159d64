//! The partial derivatives of every float operation, each written once.
//!
//! Both modes read this table, and the runtime's rules are generated from it. A row gives the
//! variant of [`FloatFn`], the function and its operands, and a partial for each. `y` is the result.
//! A partial that is `0.0` under an `if` is a true zero: the other operand's NaN does not get in.
//!
//! A partial may use these:
//! - `real(n)` is the integer `n` as a float.
//! - `steps(f, g)` is `f * g`, where a derivative is multiplied by one and then the other, since their
//!   product could overflow.
//! - `AGAIN` holds if the partial will be differentiated too, which may need another formula to keep its
//!   digits.

use crate::formula::Formula;
use crate::operations::{Binary, Cost};
use std::sync::OnceLock;

/// A row of the table, as it is written.
struct Row {
    name: &'static str,
    operands: &'static [Operand],
    partials: &'static [&'static str],
    cost: Cost,
    singularity: Option<Singularity>,
}

pub struct Operand {
    pub name: &'static str,
    /// It is an `i32`, and not a float.
    pub is_integer: bool,
}

/// Where an operation is not smooth, if that can be so while the function around it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Singularity {
    /// Two sides meet where this condition holds. Just beside it, the partials are those at the
    /// operands' tangents.
    Kink(&'static str),
    /// The same with a side for every direction in a plane.
    Cone(&'static str),
    /// It has linear pieces, and a point where two meet belongs to one of them.
    Piecewise,
    /// The slope by this operand can be infinite.
    Steep(&'static str, Steepness),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Steepness {
    /// As a square root's. If its operand is stationary there, as a sum of squares is, the two make a mere
    /// kink.
    Root,
    /// Worse: as a logarithm's or a cube root's.
    Logarithm,
    /// The same for a quotient, which is too cheap and too common to be followed as closely.
    Pole,
}

macro_rules! singularity {
    () => {
        None
    };
    (piecewise) => {
        Some(Singularity::Piecewise)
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

macro_rules! operand {
    ($name:ident) => {
        Operand { name: stringify!($name), is_integer: false }
    };
    ($name:ident: i32) => {
        Operand { name: stringify!($name), is_integer: true }
    };
}

macro_rules! partials {
    ($(cost $cost:ident {$(
        $variant:ident: $name:ident($($operand:ident $(: $ty:ident)?),*)
            = [$($partial:expr),*] $(($($singularity:tt)*))?;
    )*})*) => {
        /// An operation that makes a float of floats.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum FloatFn {
            $($($variant,)*)*
        }

        impl FloatFn {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];
        }

        /// In the order of the variants.
        static ROWS: &[Row] = &[$($(Row {
            name: stringify!($name),
            operands: &[$(operand!($operand $(: $ty)?)),*],
            partials: &[$(stringify!($partial)),*],
            cost: Cost::$cost,
            singularity: singularity!($($($singularity)*)?),
        },)*)*];
    };
}

partials! {
    cost Addition {
        Add: add(a, b) = [1.0, 1.0];
        Sub: sub(a, b) = [1.0, -1.0];
        Mul: mul(a, b) = [b, a];
        Neg: neg(x) = [-1.0];
        Midpoint: midpoint(a, b) = [0.5, 0.5];
        ToDegrees: to_degrees(x) = [57.29577951308232];
        ToRadians: to_radians(x) = [0.017453292519943295];
        Abs: abs(x) = [if x == 0.0 { 0.0 } else { x.signum() }] (kink where x == 0.0);
        Copysign: copysign(x, s) = [if x == 0.0 { 0.0 } else { x.signum() * y.signum() }, 0.0] (piecewise);
        // Whichever operand came out gets the slope, so a NaN is passed over. Halving a tie agrees with
        // `abs`.
        Max: max(a, b) = [
            if y == a { if y == b { 0.5 } else { 1.0 } } else { 0.0 },
            if y == b { if y == a { 0.5 } else { 1.0 } } else { 0.0 }
        ] (kink where a == b);
        Min: min(a, b) = [
            if y == a { if y == b { 0.5 } else { 1.0 } } else { 0.0 },
            if y == b { if y == a { 0.5 } else { 1.0 } } else { 0.0 }
        ] (kink where a == b);
        Clamp: clamp(x, low, high) = [
            if (x < low) | (x > high) { 0.0 } else { 1.0 },
            if x < low { 1.0 } else { 0.0 },
            if x > high { 1.0 } else { 0.0 }
        ] (piecewise);
        Signum: signum(x) = [0.0];
        NextUp: next_up(x) = [1.0];
        NextDown: next_down(x) = [1.0];
    }
    cost Division {
        MulAdd: mul_add(a, b, c) = [b, a, 1.0];
        Div: div(a, b) = [1.0 / b, -steps(1.0 / b, y)] (Pole in b);
        Recip: recip(x) = [-steps(y, y)] (Pole in x);
        // Infinite at zero, like the true slope. The function often has the reciprocal already.
        Sqrt: sqrt(x) = [0.5 * (1.0 / y)] (Root in x);
        Powi: powi(x, n: i32) = [
            if n == 0 { 0.0 } else { real(n) * x.powi(n.saturating_sub(1)) },
            0.0
        ] (Pole in x);
        Floor: floor(x) = [0.0];
        Ceil: ceil(x) = [0.0];
        Round: round(x) = [0.0];
        RoundTiesEven: round_ties_even(x) = [0.0];
        Trunc: trunc(x) = [0.0];
        Fract: fract(x) = [1.0];
    }
    cost Series {
        // The quotient is recovered from the remainder: `a / b` may round up to the next integer.
        Rem: rem(a, b) = [1.0, ((y - a) / b).round()] (piecewise);
        RemEuclid: rem_euclid(a, b) = [1.0, ((y - a) / b).round()] (piecewise);
        DivEuclid: div_euclid(a, b) = [0.0, 0.0];
        Cbrt: cbrt(x) = [1.0 / (3.0 * y * y)] (Logarithm in x);
        Powf: powf(x, p) = [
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
        Hypot: hypot(a, b) = [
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
        Exp: exp(x) = [y];
        Exp2: exp2(x) = [y * 0.6931471805599453];
        // `y + 1` would cancel far to the left.
        ExpM1: exp_m1(x) = [x.exp()];
        Ln: ln(x) = [1.0 / x] (Logarithm in x);
        Ln1p: ln_1p(x) = [1.0 / (1.0 + x)] (Logarithm in x);
        Log2: log2(x) = [1.4426950408889634 / x] (Logarithm in x);
        Log10: log10(x) = [0.4342944819032518 / x] (Logarithm in x);
        Log: log(x, base) = [1.0 / base.ln() / x, -y / base.ln() / base] (Logarithm in x);
        Sin: sin(x) = [x.cos()];
        Cos: cos(x) = [-x.sin()];
        Tan: tan(x) = [1.0 + y * y];
        // `1 - x²` is factored so that it does not cancel near ±1. The slope of the factors cancels near 0.
        Asin: asin(x) = [
            1.0 / (if AGAIN & (x.abs() < 0.5) { 1.0 - x * x } else { (1.0 - x) * (1.0 + x) }).sqrt()
        ] (Root in x);
        Acos: acos(x) = [
            -1.0 / (if AGAIN & (x.abs() < 0.5) { 1.0 - x * x } else { (1.0 - x) * (1.0 + x) }).sqrt()
        ] (Root in x);
        Atanh: atanh(x) = [
            1.0 / (if AGAIN & (x.abs() < 0.5) { 1.0 - x * x } else { (1.0 - x) * (1.0 + x) })
        ] (Logarithm in x);
        Atan: atan(x) = [if x.abs() > 1.0 { 1.0 / x / (x + 1.0 / x) } else { 1.0 / (1.0 + x * x) }];
        // Dividing twice by the length keeps its square from overflowing.
        Atan2: atan2(a, b) = [b / a.hypot(b) / a.hypot(b), -a / a.hypot(b) / a.hypot(b)];
        Sinh: sinh(x) = [x.cosh()];
        Cosh: cosh(x) = [x.sinh()];
        // `1 - y²` would cancel in the tails, and the other formula has a kink at 0.
        Tanh: tanh(x) = [if AGAIN & (x.abs() < 0.5) { 1.0 - y * y } else {
            let e = (-2.0 * x.abs()).exp();
            4.0 * e / ((1.0 + e) * (1.0 + e))
        }];
        Asinh: asinh(x) = [1.0 / x.hypot(1.0)];
        Acosh: acosh(x) = [1.0 / (x - 1.0).sqrt() / (x + 1.0).sqrt()] (Root in x);
    }
}

/// What a row's expressions mean.
struct Formulas {
    partials: Vec<Formula>,
    kink: Option<Formula>,
}

impl FloatFn {
    /// The method of floats that is called `name`.
    pub fn method(name: &str) -> Option<Self> {
        let at = ROWS.iter().position(|row| row.name == name)?;
        Some(Self::ALL[at]).filter(|function| !function.is_operator())
    }

    /// What `operator` does to floats.
    pub fn operator(operator: Binary) -> Option<Self> {
        match operator {
            Binary::Add => Some(Self::Add),
            Binary::Sub => Some(Self::Sub),
            Binary::Mul => Some(Self::Mul),
            Binary::Div => Some(Self::Div),
            Binary::Rem => Some(Self::Rem),
            _ => None,
        }
    }

    pub fn is_operator(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem | Self::Neg)
    }

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// A row is parsed when it is first needed, and once in a process.
    fn formulas(self) -> &'static Formulas {
        static PARSED: [OnceLock<Formulas>; FloatFn::ALL.len()] = [const { OnceLock::new() }; _];
        PARSED[self as usize].get_or_init(|| {
            let parse = |text: &str| Formula::parse(text, self.operands());
            let kink = match self.singularity() {
                Some(Singularity::Kink(condition) | Singularity::Cone(condition)) => Some(parse(condition)),
                Some(Singularity::Piecewise | Singularity::Steep(..)) | None => None,
            };
            Formulas { partials: self.row().partials.iter().copied().map(parse).collect(), kink }
        })
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn operands(self) -> &'static [Operand] {
        self.row().operands
    }

    pub fn cost(self) -> Cost {
        self.row().cost
    }

    pub fn singularity(self) -> Option<Singularity> {
        self.row().singularity
    }

    /// The partial by each operand.
    pub fn partials(self) -> &'static [Formula] {
        &self.formulas().partials
    }

    /// The same as Rust source.
    pub fn written_partials(self) -> &'static [&'static str] {
        self.row().partials
    }

    /// The condition that holds at its kink, if it has one.
    pub fn kink(self) -> Option<&'static Formula> {
        self.formulas().kink.as_ref()
    }

    /// Whether every partial is zero.
    pub fn is_flat(self) -> bool {
        self.partials().iter().all(Formula::is_zero)
    }

    /// Whether no partial depends on an operand.
    pub fn is_linear(self) -> bool {
        self.partials().iter().all(|partial| partial.number().is_some())
    }

    /// Whether its slopes are piecewise constant, or as good as, so that a zero one means that the
    /// operand takes no part.
    pub fn selects(self) -> bool {
        match self.singularity() {
            Some(Singularity::Kink(_) | Singularity::Cone(_) | Singularity::Piecewise) => true,
            Some(Singularity::Steep(..)) | None => self.is_flat(),
        }
    }

    /// How the slope by the operand at `position` can be infinite.
    pub fn steepness(self, position: usize) -> Option<Steepness> {
        match self.singularity()? {
            Singularity::Steep(name, steepness) if name == self.operands()[position].name => Some(steepness),
            _ => None,
        }
    }
}
