//! The arithmetic operators, and their traits in `std::ops`.

use pullback_rules::operations::Binary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Binary(Binary),
    Assign(Binary),
    Neg,
}

impl Operator {
    /// The one whose trait in `std::ops` has the method `name`.
    pub fn of_method(name: &str) -> Option<Self> {
        let arithmetic = [Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Rem];
        let binary = |name: &str| arithmetic.into_iter().find(|op| op.name() == name);
        match name.strip_suffix("_assign") {
            Some(name) => binary(name).map(Self::Assign),
            None if name == "neg" => Some(Self::Neg),
            None => binary(name).map(Self::Binary),
        }
    }

    pub fn trait_name(self) -> String {
        match self {
            Self::Binary(op) => format!("{op:?}"),
            Self::Assign(op) => format!("{op:?}Assign"),
            Self::Neg => "Neg".into(),
        }
    }

    pub fn method_name(self) -> String {
        match self {
            Self::Binary(op) => op.name().into(),
            Self::Assign(op) => format!("{}_assign", op.name()),
            Self::Neg => "neg".into(),
        }
    }

    pub fn arity(self) -> usize {
        if self == Self::Neg { 1 } else { 2 }
    }
}
