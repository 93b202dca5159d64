//! Files that may be packed with gzip, as the collections of matrices and tensors are.

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

const MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A file may unpack to this many times its size, and the allowance besides. Lists of entries shrink by far
/// less, whereas gzip can fit a gigabyte in a megabyte.
const MOST_GROWTH: u64 = 100;
const ALLOWANCE: u64 = 16 << 20;

/// What the file holds, unpacked if it is packed.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = std::fs::read(path)?;
    if !bytes.starts_with(&MAGIC) {
        return Ok(bytes);
    }
    let limit = ALLOWANCE + MOST_GROWTH * bytes.len() as u64;
    let mut unpacked = Vec::new();
    MultiGzDecoder::new(&bytes[..])
        .take(limit + 1)
        .read_to_end(&mut unpacked)
        .map_err(|error| io::Error::other(format!("its gzip data are damaged or cut short: {error}")))?;
    if unpacked.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "it unpacks to over {MOST_GROWTH} times its size; if you trust it, unpack it with gunzip first"
        )));
    }
    Ok(unpacked)
}

/// Creates the file, packed if its name ends in `.gz`.
pub(super) fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let file = File::create(path)?;
    if path.extension().is_some_and(|extension| extension == "gz") {
        let mut out = BufWriter::new(GzEncoder::new(file, Compression::default()));
        fill(&mut out)?;
        out.into_inner()?.try_finish()
    } else {
        let mut out = BufWriter::new(file);
        fill(&mut out)?;
        out.flush()
    }
}
