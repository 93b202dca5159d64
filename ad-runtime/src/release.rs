//! Gives back the memory that each layer keeps between calls.

/// Frees the tapes and the buffers that threads keep for reuse.
///
/// This thread keeps nothing. Any other keeps what it is using, and its small tapes and buffers, which
/// come to about 2 MiB at most.
pub fn release() {
    crate::tape::release();
    crate::buffers::release();
    crate::protocol::release_stack();
    crate::buffers::idle::free_all();
}
