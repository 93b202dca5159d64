//! What the targets for the two file formats share.

use pullback::sparse::layout::Layout;
use pullback::sparse::{Error, Tensor};
use std::path::Path;

/// `bytes` have to give an error, or a tensor that is written and read again unchanged.
pub fn read_and_write_back<L: Layout, const RANK: usize>(
    bytes: &[u8],
    read: impl Fn(&Path) -> Result<Tensor<f64, L, RANK>, Error>,
    write: impl Fn(&Path, &Tensor<f64, L, RANK>) -> Result<(), Error>,
) {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, bytes).unwrap();
    let tensor = match read(&path) {
        Ok(tensor) => tensor,
        Err(error) => {
            return assert!(error.to_string().len() < 1000, "a message quotes only the start of a line");
        }
    };
    write(&path, &tensor).unwrap();
    let contents =
        |tensor: &Tensor<f64, L, RANK>| format!("{:?}", (tensor.shape(), Vec::from_iter(tensor.entries())));
    assert_eq!(contents(&read(&path).unwrap()), contents(&tensor));
}
