//! Why a function has no derivative. The cause decides whether the user has been told already.

use crate::resolve::ItemId;

#[derive(Debug)]
pub struct Refusal {
    pub error: syn::Error,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It is valid Rust that cannot be differentiated.
    Unsupported,
    /// This type lacks the derive, or this `impl` the attribute, which other functions may run into as well.
    Underived(ItemId),
    /// It calls a function that has to be inlined, and nothing was to be. Another attempt follows.
    Inseparable,
    /// It is not valid Rust, which rustc says of the plain function.
    Mistake,
}

impl From<syn::Error> for Refusal {
    fn from(error: syn::Error) -> Self {
        Self { error, cause: Cause::Unsupported }
    }
}
