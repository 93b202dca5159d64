//! Any bytes as a FROSTT file.

#![no_main]

use pullback::sparse::{read_tns, write_tns};

fn of_rank<const RANK: usize>(bytes: &[u8]) {
    pullback_fuzz::read_and_write_back(
        bytes,
        |path| read_tns::<RANK>(path),
        |path, tensor| write_tns(path, tensor),
    );
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    of_rank::<1>(bytes);
    of_rank::<3>(bytes);
});
