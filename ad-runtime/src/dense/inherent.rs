//! Which operations in the compiler's table are inherent methods, so that a trait's of that name is a rival.

use super::call::Has;
use super::operand::{Receiver, family};
use crate::protocol::guess::Elsewhere;
use crate::protocol::{Key, key};
use crate::tangent::Yes;

/// The method of `T` whose name has this hash. `IN_TRAITS` says that well-known traits have it for complex numbers.
pub struct Operation<T: ?Sized, const NAME: u64, const IN_TRAITS: bool>(pub Key<T>);

pub trait Inherently<const IN_TRAITS: bool> {}

impl<K> Inherently<false> for K {}

macro_rules! real_families {
    ($($family:ident)*) => {$(impl Inherently<true> for family::$family {})*};
}
real_families!(Array Matrix Rotation Quaternion Versor Lu Cholesky);

impl<T, const NAME: u64, const IN_TRAITS: bool> Operation<T, NAME, IN_TRAITS>
where
    T: Receiver<Kind: Has<NAME> + Inherently<IN_TRAITS>> + ?Sized,
{
    pub fn __is_dense(self) -> Key<Yes> {
        key()
    }
}

impl<T: ?Sized, const NAME: u64, const IN_TRAITS: bool> Elsewhere for Operation<T, NAME, IN_TRAITS> {}
