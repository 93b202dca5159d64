//! The ids of operations, by which side tables name them.
//!
//! Passes clone and rebuild operations freely, so an id is not plain data. A new operation has none, and
//! neither has a clone. [`Function::number_ops`] gives one to each that lacks it, and never gives the same
//! one twice. So two operations cannot share an id, and an operation that a table has not seen cannot pass
//! for one that it has.

use super::{Function, Op, mnemonic};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpId(u32);

/// Where an operation keeps its id. It moves with the operation, and a clone of it is empty.
#[derive(Debug, Default)]
pub struct Identity(pub(super) Option<OpId>);

impl Clone for Identity {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl Op {
    /// Panics if the operation was made or cloned since [`Function::number_ops`].
    #[track_caller]
    pub fn id(&self) -> OpId {
        match self.identity.0 {
            Some(id) => id,
            None => panic!("`{}` has no id yet", mnemonic(&self.kind)),
        }
    }
}

impl Function {
    /// Gives an id to each operation that has none.
    pub fn number_ops(&mut self) {
        self.body.walk_mut(&mut |op| {
            if op.identity.0.is_none() {
                op.identity.0 = Some(OpId(self.numbered_ops));
                self.numbered_ops += 1;
            }
        });
    }
}
