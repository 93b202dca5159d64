//! Names in `std` and in well-known crates that several layers treat specially.

/// The functions that make a float of bits.
pub const DECODERS: [&str; 5] = ["from_bits", "from_ne_bytes", "from_le_bytes", "from_be_bytes", "transmute"];

/// The methods that give the bits of a float.
pub const ENCODERS: [&str; 5] = ["to_bits", "to_ne_bytes", "to_le_bytes", "to_be_bytes", "integer_decode"];

/// Methods of sequences that are often a user's own too. The runtime has rules for the standard
/// ones, so on a type that is not known they are calls like any other.
pub const CONTESTED: [&str; 8] = ["push", "pop", "remove", "insert", "clear", "fill", "swap", "get"];

pub const ITERTOOLS_MACROS: [&str; 2] = ["izip", "iproduct"];
