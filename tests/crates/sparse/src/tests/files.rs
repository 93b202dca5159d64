//! Matrix Market and FROSTT files.

use pullback::ndarray::array;
use pullback::sparse::*;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

fn with_file<R>(contents: &[u8], read: impl FnOnce(&PathBuf) -> R) -> R {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("pullback-sparse-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let path = std::env::temp_dir().join(name);
    std::fs::write(&path, contents).unwrap();
    let result = read(&path);
    std::fs::remove_file(path).unwrap();
    result
}

fn matrix(kind: &str, rest: &str) -> Result<Csr<f64>, Error> {
    with_file(format!("%%MatrixMarket matrix {kind}\n{rest}").as_bytes(), |path| read_matrix_market(path))
}

#[test]
fn each_form_and_symmetry_is_expanded() {
    let dense = |kind, rest| matrix(kind, rest).unwrap().to_dense();
    assert_eq!(dense("coordinate pattern symmetric", "2 2 2\n1 1\n2 1"), array![[1.0, 1.0], [1.0, 0.0]]);
    assert_eq!(dense("coordinate integer skew-symmetric", "2 2 1\n2 1 3"), array![[0.0, -3.0], [3.0, 0.0]]);
    assert_eq!(dense("array real general", "2 2\n1\n2\n0\n4"), array![[1.0, 0.0], [2.0, 4.0]]);
    assert_eq!(dense("array real symmetric", "2 2\n1\n2\n3"), array![[1.0, 2.0], [2.0, 3.0]]);
    assert_eq!(dense("array real skew-symmetric", "2 2\n5"), array![[0.0, -5.0], [5.0, 0.0]]);
}

#[test]
fn a_file_reads_however_it_was_saved() {
    let saved = b"\xef\xbb\xbf%%MATRIXMARKET Matrix Coordinate Real General\r\n% caf\xe9\r\n\r\n 1\t2 2 \r1 2 +1.5D1 % note\r\n1 2 1";
    let a = with_file(saved, |path| read_matrix_market(path)).unwrap();
    assert_eq!(a.entries().collect::<Vec<_>>(), [([0, 1], 16.0)]);
}

#[test]
fn a_bad_file_is_refused_with_the_line_and_the_cause() {
    const GENERAL: &str = "coordinate real general";
    let cases = [
        ("coordinate complex general", "1 1 0", 1, "complex values"),
        ("coordinate real", "1 1 0", 1, "expected a banner"),
        ("packed real general", "1 1 0", 1, "`packed` where `coordinate` or `array` belongs"),
        ("array pattern general", "1 1", 1, "cannot be a `pattern`"),
        (GENERAL, "", 1, "no line of sizes"),
        (GENERAL, "2 2", 2, "rows, columns and entries"),
        (GENERAL, "2 -2 1", 2, "`-2` is not a whole number"),
        (GENERAL, "2 2 1\n0 1 1", 3, "counts from 1"),
        (GENERAL, "2 2 1\n\n1 3 1", 4, "3 is outside the shape [2, 2]"),
        (GENERAL, "2 2 1\n1 1 1,5", 3, "`1,5` is not a number"),
        (GENERAL, "2 2 1\n1 1", 3, "2 coordinates and a value"),
        (GENERAL, "2 2 1\n1 1 1\n2 2 1", 4, "more entries than the 1"),
        (GENERAL, "2 2 4000000000\n1 1 1", 2, "the file ends after 1"),
        (GENERAL, "4000000000 2 1\n1 1 1", 2, "more rows than entries"),
        ("array real general", "4000000000 4000000000\n1", 2, "the file ends after 1"),
        ("coordinate real symmetric", "2 3 0", 2, "is square"),
        ("coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1", 4, "entries in both"),
        ("coordinate real skew-symmetric", "2 2 1\n1 1 1", 3, "only zeros on its diagonal"),
    ];
    for (kind, rest, line, cause) in cases {
        let error = matrix(kind, rest).unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(cause), "{error} lacks {cause}");
    }
    assert!(read_matrix_market("no/such.mtx").unwrap_err().to_string().starts_with("no/such.mtx: "));
    let error = with_file(b"# three modes\n1 1 1 2.0\n1 1 2.0", |path| read_tns::<3>(path)).unwrap_err();
    assert!(error.to_string().contains("line 3: expected 3 coordinates and a value"));
    assert!(with_file(b"", |path| read_tns::<3>(path)).unwrap_err().to_string().contains("no entries"));
}

#[test]
fn what_is_written_reads_back_exactly() {
    let a = Csc::from_entries(
        [2, 3],
        [([1, 0], 0.1 + 0.2), ([0, 2], -1e-300), ([1, 1], 0.0), ([0, 0], f64::INFINITY)],
    )
    .unwrap();
    let back = with_file(b"", |path| write_matrix_market(path, &a).and_then(|()| read_matrix_market(path)));
    assert_eq!(back.unwrap(), a.to_csr());
    let t =
        Csf::from_entries([2, 1, 4_000_000_000], [([1, 0, 3_999_999_999], 2.5), ([0, 0, 0], 1.0)]).unwrap();
    assert_eq!(with_file(b"", |path| write_tns(path, &t).and_then(|()| read_tns(path))).unwrap(), t);
}
