//! Matrix Market and FROSTT files. Only what a file holds is allocated for, not what it announces.

use super::layout::Layout;
use super::pattern::LIMIT;
use super::{Csf, Csr, Element, Error, Tensor, gzip};
use std::path::Path;

/// A `Csr` takes four bytes for a row even if it is empty, so the rows need a limit of their own.
const MOST_SURPLUS_ROWS: usize = 1 << 26;

/// Reads a real, integer or pattern matrix from a Matrix Market file, in coordinate or array form.
///
/// A symmetric or skew-symmetric matrix is expanded, and duplicates are summed. Zeros are kept in
/// coordinate form and dropped in array form. The file may be packed with gzip.
///
/// # Errors
///
/// If the file cannot be read, breaks the format, or has over 2²⁶ more rows than entries.
pub fn read_matrix_market(path: impl AsRef<Path>) -> Result<Csr<f64>, Error> {
    read(path.as_ref(), parse_matrix_market)
}

/// Writes a matrix in Matrix Market's general coordinate form. It reads back bit for bit.
///
/// It is packed with gzip if the name ends in `.gz`.
///
/// # Errors
///
/// If the file cannot be written.
pub fn write_matrix_market<T: Element + Into<f64>, L: Layout>(
    path: impl AsRef<Path>,
    matrix: &Tensor<T, L, 2>,
) -> Result<(), Error> {
    let ([rows, columns], nnz) = (matrix.shape(), matrix.nnz());
    write(
        path.as_ref(),
        &format!("%%MatrixMarket matrix coordinate real general\n{rows} {columns} {nnz}\n"),
        matrix,
    )
}

/// Reads a FROSTT file: on each line, `RANK` coordinates from 1 and a value. Duplicates are summed.
///
/// The format has no header, so each dimension is as long as its largest coordinate. The file may be packed
/// with gzip.
///
/// # Errors
///
/// If the file cannot be read, has no entries, or has a line that is not of that form.
pub fn read_tns<const RANK: usize>(path: impl AsRef<Path>) -> Result<Csf<f64, RANK>, Error> {
    read(path.as_ref(), |text| {
        // Its banner would pass for a comment, and its sizes for an entry.
        if let Some(banner) = lines(text).take_while(|line| !line.has_data()).find(Line::is_banner) {
            return banner.refuse("this is a Matrix Market file; use `read_matrix_market`");
        }
        let mut shape = [0; RANK];
        let mut entries = Vec::new();
        for line in lines(text).filter(Line::has_data) {
            let (index, value) = line.entry([LIMIT; RANK], true)?;
            shape = std::array::from_fn(|at| shape[at].max(index[at] + 1));
            entries.push((index, value));
        }
        if entries.is_empty() {
            return Err(Error::new("the file has no entries, and so no shape"));
        }
        Csf::from_entries(shape, entries)
    })
}

/// Writes a tensor as a FROSTT file, which records its entries but not its shape.
///
/// It is packed with gzip if the name ends in `.gz`.
///
/// # Errors
///
/// If the file cannot be written.
pub fn write_tns<T: Element + Into<f64>, L: Layout, const RANK: usize>(
    path: impl AsRef<Path>,
    tensor: &Tensor<T, L, RANK>,
) -> Result<(), Error> {
    write(path.as_ref(), "", tensor)
}

fn read<R>(path: &Path, parse: impl FnOnce(&str) -> Result<R, Error>) -> Result<R, Error> {
    let attempt = || {
        let bytes = gzip::read(path).map_err(Error::new)?;
        // SuiteSparse ships its matrices so.
        if bytes.get(257..263).is_some_and(|mark| mark == b"ustar\0" || mark == b"ustar ")
            && bytes[..257].contains(&0)
        {
            return Err(Error::new("it is a tar archive; extract it, and read the file inside"));
        }
        parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
    };
    attempt().map_err(|error| error.in_file(path))
}

fn write<T: Element + Into<f64>, L: Layout, const RANK: usize>(
    path: &Path,
    header: &str,
    tensor: &Tensor<T, L, RANK>,
) -> Result<(), Error> {
    let written = gzip::write(path, |out| {
        out.write_all(header.as_bytes())?;
        for (index, value) in tensor.entries() {
            index.iter().try_for_each(|coordinate| write!(out, "{} ", coordinate + 1))?;
            writeln!(out, "{:?}", value.into())?;
        }
        Ok(())
    });
    written.map_err(|error| Error::new(error).in_file(path))
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

/// The lines that are not blank.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let all = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    all.map(|(text, number)| Line { number, text: text.trim() }).filter(|line| !line.text.is_empty())
}

/// The start of some text, fit for a message.
fn excerpt(text: &str) -> String {
    format!("`{}`", text.chars().take(40).flat_map(char::escape_debug).collect::<String>())
}

/// A whole number that is written as a float, as by `numpy.savetxt`. The digits have to reach its units:
/// `1.23457e+06` may have been rounded.
fn whole_float(field: &str) -> Option<usize> {
    let (mantissa, exponent) = field.split_once(['e', 'E']).unwrap_or((field, "0"));
    let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let number: f64 = field.parse().ok()?;
    let is_exact = exponent.parse::<usize>().ok()? <= decimals && number >= 0.0 && number.fract() == 0.0;
    is_exact.then_some(number as usize)
}

impl<'a> Line<'a> {
    fn has_data(&self) -> bool {
        !self.text.starts_with(['%', '#'])
    }

    fn is_banner(&self) -> bool {
        self.text.trim_start_matches(['%', ' ']).to_lowercase().starts_with("matrixmarket")
    }

    fn refuse<R>(self, cause: impl std::fmt::Display) -> Result<R, Error> {
        Err(Error::at(self.number, cause))
    }

    /// Its words, if there are `count` of them before any comment.
    fn fields(
        self,
        count: usize,
        meaning: impl Fn() -> String,
    ) -> Result<impl Iterator<Item = &'a str>, Error> {
        let fields = self.text.split_whitespace().take_while(|field| !field.starts_with(['%', '#']));
        if fields.clone().count() != count {
            return self.refuse(format!(
                "expected {}, separated by spaces, but found {}",
                meaning(),
                excerpt(self.text)
            ));
        }
        Ok(fields)
    }

    fn whole(self, field: &str) -> Result<usize, Error> {
        match field.parse().ok().or_else(|| whole_float(field)) {
            Some(number) if number <= LIMIT => Ok(number),
            _ => self.refuse(format!("{} is not a whole number from 0 to {LIMIT}", excerpt(field))),
        }
    }

    fn real(self, field: &str) -> Result<f64, Error> {
        // Fortran writes `D` before an exponent.
        let number = field.parse().or_else(|_| field.replace(['D', 'd'], "e").parse());
        match number {
            Ok(f64::INFINITY | f64::NEG_INFINITY) if field.ends_with(|c: char| c.is_ascii_digit()) => {
                self.refuse(format!("{} is too large for an `f64`", excerpt(field)))
            }
            Ok(number) => Ok(number),
            Err(_) => self.refuse(format!("{} is not a number such as `-1.5e3`", excerpt(field))),
        }
    }

    fn entry<const RANK: usize>(
        self,
        shape: [usize; RANK],
        has_value: bool,
    ) -> Result<([usize; RANK], f64), Error> {
        let meaning = || format!("{RANK} coordinates and {} value", if has_value { "a" } else { "no" });
        let mut fields = self.fields(RANK + usize::from(has_value), meaning)?;
        let mut index = [0; RANK];
        for ((coordinate, len), field) in index.iter_mut().zip(shape).zip(&mut fields) {
            *coordinate = match self.whole(field)? {
                0 => return self.refuse("a coordinate is 0, but this format counts from 1"),
                written if written > len => {
                    return self.refuse(format!("the coordinate {written} is outside the shape {shape:?}"));
                }
                written => written - 1,
            };
        }
        Ok((index, fields.next().map_or(Ok(1.0), |field| self.real(field))?))
    }
}

struct Banner {
    is_array: bool,
    has_values: bool,
    /// The factor from an entry to its mirror image, if only one triangle is written.
    mirror: Option<f64>,
}

impl Banner {
    fn read(line: Line) -> Result<Self, Error> {
        let text = line.text.to_lowercase();
        let words: Vec<_> = text.trim_start_matches('%').split_whitespace().collect();
        let ["matrixmarket", "matrix", form, field, symmetry] = words[..] else {
            let example = "`%%MatrixMarket matrix coordinate real general`";
            return line.refuse(format!(
                "expected a banner such as {example} in UTF-8, but found {}",
                excerpt(line.text)
            ));
        };
        let unknown = |word, choices| format!("the banner has {} where {choices} belongs", excerpt(word));
        let is_array = match form {
            "coordinate" | "array" => form == "array",
            _ => return line.refuse(unknown(form, "`coordinate` or `array`")),
        };
        let has_values = match field {
            "real" | "double" | "integer" | "unsigned-integer" => true,
            "pattern" if is_array => return line.refuse("an `array` cannot be a `pattern`"),
            "pattern" => false,
            "complex" => return line.refuse("the matrix has complex values, and only real ones can be read"),
            _ => return line.refuse(unknown(field, "`real`, `integer` or `pattern`")),
        };
        let mirror = match symmetry {
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => return line.refuse(unknown(symmetry, "`general`, `symmetric` or `skew-symmetric`")),
        };
        Ok(Self { is_array, has_values, mirror })
    }

    /// The shape, and how many lines of entries follow.
    fn sizes(&self, line: Line) -> Result<([usize; 2], u128), Error> {
        let meaning = if self.is_array { "rows and columns" } else { "rows, columns and entries" };
        let fields = line.fields(3 - usize::from(self.is_array), || format!("the numbers of {meaning}"))?;
        let sizes = fields.map(|field| line.whole(field)).collect::<Result<Vec<_>, _>>()?;
        let rows = sizes[0] as u128;
        let columns = sizes[1] as u128;
        if self.mirror.is_some() && rows != columns {
            return line.refuse(format!("a symmetric matrix is square, but this one is {rows} by {columns}"));
        }
        let count = match (sizes.get(2), self.mirror) {
            (Some(&count), _) => count as u128,
            (None, None) => rows * columns,
            (None, Some(factor)) => rows * (rows + 1) / 2 - if factor < 0.0 { rows } else { 0 },
        };
        Ok(([sizes[0], sizes[1]], count))
    }
}

fn parse_matrix_market(text: &str) -> Result<Csr<f64>, Error> {
    let mut lines = lines(text);
    let first = lines.next().ok_or_else(|| Error::at(1, "the file is empty"))?;
    let banner = Banner::read(first)?;
    let mut lines = lines.filter(Line::has_data);
    let size_line =
        lines.next().ok_or_else(|| Error::at(first.number, "no line of sizes follows the banner"))?;
    let (shape @ [rows, columns], count) = banner.sizes(size_line)?;

    let top = |column| banner.mirror.map_or(0, |factor| column + usize::from(factor < 0.0));
    let mut cells = (0..columns).flat_map(|column| (top(column)..rows).map(move |row| [row, column]));
    let mut entries = Vec::new();
    let mut found = 0;
    let mut is_lower = None;
    for line in lines {
        if found == count {
            return line.refuse(format!(
                "there are more entries than the {count} that line {} announces",
                size_line.number
            ));
        }
        found += 1;
        let ([row, column], value) = match banner.is_array.then(|| cells.next()).flatten() {
            Some(cell) => {
                (cell, line.fields(1, || "one value".into())?.try_fold(0.0, |_, field| line.real(field))?)
            }
            None => line.entry(shape, banner.has_values)?,
        };
        if banner.is_array && value == 0.0 {
            continue;
        }
        entries.push(([row, column], value));
        match banner.mirror {
            Some(factor) if row == column && factor < 0.0 && value != 0.0 => {
                return line.refuse("a skew-symmetric matrix has only zeros on its diagonal");
            }
            Some(_) if row != column && *is_lower.get_or_insert(row > column) != (row > column) => {
                return line.refuse(
                    "a symmetric file lists one triangle, but this has entries in both; call it `general`",
                );
            }
            Some(factor) if row != column => entries.push(([column, row], factor * value)),
            _ => {}
        }
    }
    if found < count {
        return size_line.refuse(format!("this announces {count} entries, but the file ends after {found}"));
    }
    if rows.saturating_sub(entries.len()) > MOST_SURPLUS_ROWS {
        let limit = format!("the limit is {MOST_SURPLUS_ROWS} more rows than entries");
        return size_line.refuse(format!("there are {rows} rows for {} entries; {limit}", entries.len()));
    }
    Csr::from_entries(shape, entries)
}
