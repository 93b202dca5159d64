//! The well-known traits through which a type parameter has methods of floats, and which those are.
//!
//! Any other method of that name is from some other trait, and may mean anything.

const OF_ALL: &str = "abs signum";
const ROUNDING: &str =
    "floor ceil round trunc fract min max clamp recip powi is_sign_positive is_sign_negative";
const CLASSIFYING: &str = "is_nan is_finite is_infinite is_normal is_subnormal";
const CONVERTING: &str = "to_degrees to_radians to_f32 to_f64";
const TRANSCENDENTAL: &str = "mul_add sqrt cbrt powf hypot exp exp2 exp_m1 ln ln_1p log log2 log10 \
    sin cos tan sin_cos asin acos atan atan2 sinh cosh tanh asinh acosh atanh";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumericTrait {
    Float,
    FloatCore,
    Signed,
    /// That of `num_traits`.
    Real,
    /// That of nalgebra.
    RealField,
}

impl NumericTrait {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Float" | "NdFloat" => Self::Float,
            "FloatCore" => Self::FloatCore,
            "Signed" => Self::Signed,
            "Real" => Self::Real,
            "RealField" => Self::RealField,
            _ => return None,
        })
    }

    pub(super) fn implies_num_cast(self) -> bool {
        matches!(self, Self::Float | Self::FloatCore | Self::Real)
    }

    pub fn has_method(self, name: &str) -> bool {
        let lists: &[&str] = match self {
            Self::Float => &[OF_ALL, ROUNDING, CLASSIFYING, CONVERTING, TRANSCENDENTAL, "copysign"],
            Self::FloatCore => &[OF_ALL, ROUNDING, CLASSIFYING, CONVERTING],
            Self::Signed => &[OF_ALL],
            Self::Real => &[OF_ALL, ROUNDING, CONVERTING, TRANSCENDENTAL],
            Self::RealField => &[OF_ALL, ROUNDING, TRANSCENDENTAL, "copysign is_finite"],
        };
        let is_listed = lists.iter().flat_map(|list| list.split_whitespace()).any(|known| known == name);
        is_listed && (self, name) != (Self::Real, "clamp")
    }
}
