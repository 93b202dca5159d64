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
        (GENERAL, "2 2 1\n1 1 1e999", 3, "`1e999` is too large"),
        (GENERAL, "2 2 1\n1.5 1 1", 3, "`1.5` is not a whole number"),
        (GENERAL, "2000000 2 1\n1.23457e+06 1 1", 3, "`1.23457e+06` is not a whole number"),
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
fn what_numpy_and_scipy_write_is_read() {
    assert_eq!(
        matrix("coordinate unsigned-integer general", "1 1 1\n1 1 3").unwrap().to_dense(),
        array![[3.0]]
    );
    let saved = b"1.000000000000000000e+00 1.200000000000000000e+01 3.500000000000000000e+00\n";
    let t = with_file(saved, |path| read_tns::<2>(path)).unwrap();
    assert_eq!(t.entries().collect::<Vec<_>>(), [([0, 11], 3.5)]);
}

#[test]
fn another_kind_of_file_is_named() {
    let refusal = |bytes: &[u8]| with_file(bytes, |path| read_tns::<2>(path)).unwrap_err().to_string();
    let matrix = refusal(b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 3\n");
    assert!(matrix.contains("line 1: this is a Matrix Market file"), "{matrix}");
    assert!(refusal(&[&[0; 257][..], b"ustar\0"].concat()).contains("tar archive"));
}

/// `2 1 3.5` and a line break, as gzip packs it.
const PACKED: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x33\x52\x30\x54\x30\xd6\x33\xe5\x02\x00\xf4\x5e\x39\xf1\x08\x00\x00\x00";

#[test]
fn gzip_is_unpacked_whole_or_not_at_all() {
    let read = |bytes: &[u8]| with_file(bytes, |path| read_tns::<2>(path));
    assert_eq!(read(PACKED).unwrap().entries().collect::<Vec<_>>(), [([1, 0], 3.5)]);
    assert_eq!(read(&PACKED.repeat(2)).unwrap().entries().collect::<Vec<_>>(), [([1, 0], 7.0)]);
    let mut damaged = PACKED.to_vec();
    damaged[12] ^= 1;
    for bytes in [&damaged, &PACKED[..PACKED.len() - 4]] {
        assert!(read(bytes).unwrap_err().to_string().contains("gzip data are damaged or cut short"));
    }
}

#[test]
fn gzip_that_grows_without_measure_is_refused() {
    // A mebibyte of line breaks, as gzip packs it.
    let start: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xed\xc1\x21\x01\x00\x00\x00\xc3\x20\xbf\xfe\x81\x1f\xe2\x16\x28";
    let end = b"\x80\xcf\x00\x85\xdf\xd0\xe7\x00\x00\x10\x00";
    let member = [start, &[0; 1015], end].concat();
    let error = with_file(&member.repeat(64), |path| read_tns::<2>(path)).unwrap_err();
    assert!(error.to_string().contains("unpacks to over 100 times its size"), "{error}");
}

#[test]
fn a_name_that_ends_in_gz_is_written_packed() {
    let a = Csr::from_entries([2, 3], [([1, 0], 0.5), ([0, 2], -3.0)]).unwrap();
    let path = std::env::temp_dir().join(format!("pullback-sparse-{}.mtx.gz", std::process::id()));
    write_matrix_market(&path, &a).unwrap();
    assert!(std::fs::read(&path).unwrap().starts_with(&PACKED[..2]));
    assert_eq!(read_matrix_market(&path).unwrap(), a);
    std::fs::remove_file(path).unwrap();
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
