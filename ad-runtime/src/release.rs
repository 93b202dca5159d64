//! Gives back the memory that each layer keeps between calls.

use crate::{buffers, protocol, tape};

/// Frees the tapes and the buffers that threads keep for reuse.
///
/// This thread keeps nothing. Any other keeps what it is using, and its small tapes and buffers, which
/// come to about 2 MiB at most.
pub fn release() {
    tape::release();
    buffers::release();
    protocol::release_stack();
    buffers::idle::free_all();
}
