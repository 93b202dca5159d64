//! The operations of scalars that have no row of partials, and what an operation costs.

use crate::named_enum;

named_enum! {
    /// An operator, with a word for it.
    pub enum Binary {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        Div = "div",
        Rem = "rem",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        Shr = "shr",
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Le = "le",
        Gt = "gt",
        Ge = "ge",
    }
}

named_enum! {
    /// A method of integers that is total or panics, and gives their own type.
    pub enum IntFn {
        Min = "min",
        Max = "max",
        Abs = "abs",
        Clamp = "clamp",
        RemEuclid = "rem_euclid",
        DivEuclid = "div_euclid",
        DivCeil = "div_ceil",
        SaturatingSub = "saturating_sub",
        SaturatingAdd = "saturating_add",
        WrappingSub = "wrapping_sub",
        WrappingAdd = "wrapping_add",
    }
}

named_enum! {
    /// A method of floats that gives a `bool`.
    pub enum Predicate {
        IsNan = "is_nan",
        IsFinite = "is_finite",
        IsInfinite = "is_infinite",
        IsNormal = "is_normal",
        IsSubnormal = "is_subnormal",
        IsSignPositive = "is_sign_positive",
        IsSignNegative = "is_sign_negative",
    }
}

/// What an operation takes about as long as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    Free,
    Addition,
    /// One slow instruction, such as a division or a square root.
    Division,
    /// A call of the mathematical library.
    Series,
}

impl Cost {
    /// Roughly how many additions it takes as long as.
    pub fn additions(self) -> u64 {
        match self {
            Self::Free => 0,
            Self::Addition => 1,
            Self::Division => 4,
            Self::Series => 40,
        }
    }
}

impl IntFn {
    pub fn arity(self) -> usize {
        match self {
            Self::Abs => 1,
            Self::Min | Self::Max | Self::RemEuclid | Self::DivEuclid | Self::DivCeil => 2,
            Self::SaturatingSub | Self::SaturatingAdd | Self::WrappingSub | Self::WrappingAdd => 2,
            Self::Clamp => 3,
        }
    }

    pub fn may_panic(self) -> bool {
        match self {
            Self::Abs | Self::Clamp | Self::RemEuclid | Self::DivEuclid | Self::DivCeil => true,
            Self::Min | Self::Max => false,
            Self::SaturatingSub | Self::SaturatingAdd | Self::WrappingSub | Self::WrappingAdd => false,
        }
    }
}

impl Binary {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }

    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// The operator, and whether it is the assigning form. `&&` and `||` are control flow.
    pub fn of(op: &syn::BinOp) -> Option<(Self, bool)> {
        use syn::BinOp as B;
        let plain = match op {
            B::Add(_) | B::AddAssign(_) => Self::Add,
            B::Sub(_) | B::SubAssign(_) => Self::Sub,
            B::Mul(_) | B::MulAssign(_) => Self::Mul,
            B::Div(_) | B::DivAssign(_) => Self::Div,
            B::Rem(_) | B::RemAssign(_) => Self::Rem,
            B::BitAnd(_) | B::BitAndAssign(_) => Self::And,
            B::BitOr(_) | B::BitOrAssign(_) => Self::Or,
            B::BitXor(_) | B::BitXorAssign(_) => Self::Xor,
            B::Shl(_) | B::ShlAssign(_) => Self::Shl,
            B::Shr(_) | B::ShrAssign(_) => Self::Shr,
            B::Eq(_) => Self::Eq,
            B::Ne(_) => Self::Ne,
            B::Lt(_) => Self::Lt,
            B::Le(_) => Self::Le,
            B::Gt(_) => Self::Gt,
            B::Ge(_) => Self::Ge,
            _ => return None,
        };
        let assigns = matches!(
            op,
            B::AddAssign(_)
                | B::SubAssign(_)
                | B::MulAssign(_)
                | B::DivAssign(_)
                | B::RemAssign(_)
                | B::BitAndAssign(_)
                | B::BitOrAssign(_)
                | B::BitXorAssign(_)
                | B::ShlAssign(_)
                | B::ShrAssign(_)
        );
        Some((plain, assigns))
    }
}
