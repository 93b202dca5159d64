//! The pure functions of scalars, and what each costs.

use super::TypeName;
use pullback_rules::operations::{Binary, Cost, IntFn, Predicate};
use pullback_rules::partials::{FloatFn, Steepness};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    Binary(Binary),
    Neg,
    Not,
    /// A method of floats. Operators are [`Prim::Binary`] and [`Prim::Neg`].
    Float(FloatFn),
    Int(IntFn),
    Test(Predicate),
    /// `as`, to the type written.
    Cast(TypeName),
    /// `From`, between primitives.
    Widen,
    /// Its argument, which has the type written.
    Ascribe(TypeName),
    /// A scalar from a value of unknown type, which may be a reference to one.
    Coerce,
    /// `args[0]`, with the derivative of `args[1]`.
    Alike,
    /// One float as another, where either may be generic.
    Refloat,
    /// An `i32` as a float.
    Real,
    Select,
    /// Arithmetic on positions that the compiler made up, which cannot overflow where it matters.
    Wrapping(Binary),
    /// The length of `args[0]..args[1]`.
    Steps,
    /// `args[0]` advanced by `args[1]`, a `usize`.
    Forward,
    /// A sum of derivatives, which may be reassociated.
    Sum,
    /// A derivative times a factor. Zero stays zero, whatever the factor is.
    Scale,
    /// A product of two derivatives, which is zero if either is.
    Chain,
    /// As [`Prim::Scale`], but a factor of zero also settles the doubt of a root. See
    /// Note [Vanished derivatives].
    Curve,
    /// The derivative `args[0]`, or NaN if it has vanished, by its witness `args[1]`, and the slope `args[2]`
    /// is not finite.
    Doubt(Steepness),
    /// The derivative `args[0]`, which reports to the common witness if the slope `args[1]` is zero. See
    /// Note [The common witness].
    Report(Extreme),
    /// The common witness, once the derivative `args[0]` is known.
    Common(Extreme),
    /// The absolute value of a derivative, for a witness.
    Size,
    /// The witness `args[1]` where the derivative `args[0]` is zero, and zero elsewhere.
    Vanished,
    /// The derivative `args[0]` for other code, marked if it has vanished by its witness `args[1]`.
    Mark,
    /// A witness for a derivative that other code may have marked.
    Marked,
    /// What [`super::OpKind::Rescale`] makes of one float, `args[0]`, with the scale `args[1]`.
    Rescaled,
    /// The tangent of `args[0]`, as a constant. Forward mode puts that in its place.
    Tangent,
    /// `args[0]`, with the tangent `args[1]`.
    WithTangent,
}

impl Prim {
    /// Its row in the table of partials, if it is a method or a binary operator that has one.
    pub fn float_fn(&self) -> Option<FloatFn> {
        match self {
            Self::Float(function) => Some(*function),
            Self::Binary(operator) => FloatFn::operator(*operator),
            _ => None,
        }
    }

    pub fn cost(&self) -> Cost {
        match self {
            Self::Binary(operator) => FloatFn::operator(*operator).map_or(Cost::Addition, FloatFn::cost),
            Self::Float(function) => function.cost(),
            Self::Int(IntFn::RemEuclid | IntFn::DivEuclid) => Cost::Series,
            _ => Cost::Addition,
        }
    }
}

/// What an operation gives where its slope is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Finite,
    Infinite,
    Either,
    /// The zero of a root that is steeper than a square root. Only an infinite adjoint is reported for it.
    HighRoot,
}

impl Extreme {
    /// What `function` gives where its slope is infinite.
    pub fn given_by(function: FloatFn) -> Self {
        match function {
            FloatFn::Sqrt | FloatFn::Cbrt | FloatFn::Asin | FloatFn::Acos | FloatFn::Acosh => Self::Finite,
            FloatFn::Powf => Self::Either,
            _ => Self::Infinite,
        }
    }

    /// What `function` has to be given for its slope to be zero.
    pub fn flattening(function: FloatFn) -> Self {
        match function {
            FloatFn::Mul | FloatFn::MulAdd | FloatFn::Cos | FloatFn::Cosh => Self::Finite,
            FloatFn::Powi | FloatFn::Powf => Self::Either,
            _ => Self::Infinite,
        }
    }

    pub fn or(self, other: Self) -> Self {
        if self == other { self } else { Self::Either }
    }

    pub fn covers(self, other: Self) -> bool {
        self == other || self == Self::Either
    }
}

impl quote::ToTokens for Extreme {
    /// Its path in the runtime.
    fn to_tokens(&self, tokens: &mut proc_macro2::TokenStream) {
        tokens.extend(match self {
            Self::Finite => quote::quote!(Extreme::Finite),
            Self::Infinite => quote::quote!(Extreme::Infinite),
            Self::Either => quote::quote!(Extreme::Either),
            Self::HighRoot => quote::quote!(Extreme::HighRoot),
        });
    }
}
