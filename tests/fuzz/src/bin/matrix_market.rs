//! Any bytes as a Matrix Market file.

#![no_main]

use pullback::sparse::{read_matrix_market, write_matrix_market};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pullback_fuzz::read_and_write_back(
    bytes,
    |path| read_matrix_market(path),
    |path, matrix| write_matrix_market(path, matrix),
));
