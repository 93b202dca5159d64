//! The names of scalar types.

use pullback_rules::named_enum;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FloatType {
    F32,
    F64,
    /// The type parameter with this name.
    Generic(Rc<str>),
}

named_enum! {
    /// A primitive integer type.
    pub enum IntType {
        U8 = "u8",
        U16 = "u16",
        U32 = "u32",
        U64 = "u64",
        U128 = "u128",
        Usize = "usize",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        I128 = "i128",
        Isize = "isize",
    }
}

/// A scalar type as generated code can write it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeName {
    Float(FloatType),
    Int(IntType),
    Bool,
    /// Any other type, as the user wrote it.
    Alias(Rc<str>),
}

impl FloatType {
    pub fn name(&self) -> &str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Generic(name) => name,
        }
    }
}

impl TypeName {
    pub fn primitive(name: &str) -> Option<Self> {
        match name {
            "f32" => Some(Self::Float(FloatType::F32)),
            "f64" => Some(Self::Float(FloatType::F64)),
            "bool" => Some(Self::Bool),
            _ => IntType::named(name).map(Self::Int),
        }
    }

    pub fn written(ty: &syn::Type) -> Self {
        let text = quote::ToTokens::to_token_stream(ty).to_string();
        Self::primitive(&text).unwrap_or_else(|| Self::Alias(text.into()))
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Float(float) => float.name(),
            Self::Int(integer) => integer.name(),
            Self::Bool => "bool",
            Self::Alias(text) => text,
        }
    }
}
