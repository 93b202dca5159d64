//! Which operations in the compiler's table are inherent methods, so that a trait's of that name is a rival.

use super::call::Has;
use super::operand::Receiver;
use crate::protocol::guess::Elsewhere;
use crate::protocol::{Key, key};

/// The method of `T` whose name has this hash.
pub struct Operation<T: ?Sized, const NAME: u64>(pub Key<T>);

impl<T: Receiver<Kind: Has<NAME>> + ?Sized, const NAME: u64> Operation<T, NAME> {
    pub fn __is_dense(self) -> Key<<T::Kind as Has<NAME>>::IsInherent> {
        key()
    }
}

impl<T: ?Sized, const NAME: u64> Elsewhere for Operation<T, NAME> {}
