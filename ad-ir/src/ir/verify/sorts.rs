//! What an operation asks of the type of an argument or a result.

use super::{Verdict, require};
use crate::ir::{Function, IntType, Kind, Op, Ty, Types, Value};

#[derive(Clone, Copy, Debug)]
pub enum Sort {
    Any,
    Float,
    Int,
    I32,
    Usize,
    Bool,
    /// An integer or a `bool`.
    Bits,
    /// A float, a batch of its derivatives, or any other shadow.
    Derivative,
    /// The type of the argument at this position.
    Like(usize),
    /// The type of the first argument, or the float that that is a batch of derivatives of.
    Factor,
}

impl Sort {
    pub fn check(self, function: &Function, op: &Op, value: Value) -> Verdict {
        let ty = function.ty(value);
        let kind = function.types.kind(ty);
        let other = match self {
            Self::Like(at) => Some(function.ty(op.args[at])),
            Self::Factor => {
                let first = function.ty(op.args[0]);
                function.types.slope_of(first).or(Some(first))
            }
            _ => None,
        };
        if let Some(other) = other {
            return require(!differ(&function.types, ty, other), "mixes two types");
        }
        if self.admits(kind) { Ok(()) } else { Err(format!("has a {kind:?} in place of a {self:?}")) }
    }

    /// False only if a type of this kind is known not to be of this sort.
    pub fn admits(self, kind: &Kind) -> bool {
        match self {
            _ if is_open(kind) => true,
            Self::Any | Self::Like(_) | Self::Factor => true,
            Self::Float => matches!(kind, Kind::Float(_)),
            Self::Int => matches!(kind, Kind::Int(_)),
            Self::I32 => matches!(kind, Kind::Int(None | Some(IntType::I32))),
            Self::Usize => matches!(kind, Kind::Int(None | Some(IntType::Usize))),
            Self::Bool => matches!(kind, Kind::Bool),
            Self::Bits => matches!(kind, Kind::Int(_) | Kind::Bool),
            Self::Derivative => matches!(kind, Kind::Float(_) | Kind::Slope(_)),
        }
    }
}

/// Whether it may turn out to be a number.
fn is_open(kind: &Kind) -> bool {
    matches!(kind, Kind::Unknown | Kind::Owned | Kind::Shadow)
}

/// Whether one of the types is a scalar, and the other is known not to be the same.
pub fn differ(types: &Types, a: Ty, b: Ty) -> bool {
    match (types.kind(a), types.kind(b)) {
        (first, second) if is_open(first) || is_open(second) => false,
        (Kind::Float(None), Kind::Float(_)) | (Kind::Float(_), Kind::Float(None)) => false,
        (Kind::Int(None), Kind::Int(_)) | (Kind::Int(_), Kind::Int(None)) => false,
        (Kind::Slope(first), Kind::Slope(second)) => differ(types, *first, *second),
        (first, second) => (types.is_scalar(a) || types.is_scalar(b)) && first != second,
    }
}
