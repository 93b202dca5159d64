//! Why a file, some entries or a Jacobian's pattern were refused.

use std::fmt;
use std::path::{Path, PathBuf};

/// Bad input. It prints as the file and line, where there are any, and the cause.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    path: Option<PathBuf>,
    line: Option<usize>,
    cause: String,
}

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self { path: None, line: None, cause: cause.to_string() }
    }

    pub(super) fn at(line: usize, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::new(cause) }
    }

    pub(super) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// The line of the file that is at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(formatter, "{}: ", path.display())?;
        }
        if let Some(line) = self.line {
            write!(formatter, "line {line}: ")?;
        }
        formatter.write_str(&self.cause)
    }
}

/// The same as `Display`, since this is what `unwrap` and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

/// So that one function can assemble a matrix and solve with it.
#[cfg(feature = "implicit")]
impl From<crate::implicit::Error> for Error {
    fn from(error: crate::implicit::Error) -> Self {
        Self::new(error)
    }
}
