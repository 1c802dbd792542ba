//! Why a file cannot be read or written.

use std::{fmt, io};

/// Tells a fault of the storage, which may pass, from one of the file, which will not.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Io(io::Error),
    #[error("{}{message}", Place(*.line, *.row, .column.as_deref()))]
    Content {
        /// Counted from 1, as an editor shows it.
        line: Option<u64>,
        /// Counted from 1, where there are no lines.
        row: Option<u64>,
        column: Option<String>,
        message: String,
    },
}

impl FileError {
    pub(super) fn content(message: impl Into<String>) -> Self {
        Self::Content { line: None, row: None, column: None, message: message.into() }
    }

    pub(super) fn on_line(line: u64, message: impl Into<String>) -> Self {
        Self::Content { line: Some(line), row: None, column: None, message: message.into() }
    }

    pub(super) fn in_cell(line: u64, column: &str, message: impl Into<String>) -> Self {
        Self::Content { line: Some(line), row: None, column: Some(column.to_owned()), message: message.into() }
    }

    pub(super) fn in_row(row: u64, column: &str, message: impl Into<String>) -> Self {
        Self::Content { line: None, row: Some(row), column: Some(column.to_owned()), message: message.into() }
    }

    pub(super) fn too_large(what: &str, limit_bytes: u64) -> String {
        format!("{what} is larger than the limit of {}", bytesize::ByteSize(limit_bytes))
    }
}

/// Unwraps the faults of content that had to travel through [`io::Read`].
impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

struct Place<'a>(Option<u64>, Option<u64>, Option<&'a str>);

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.0.map(|line| format!("line {line}")),
            self.1.map(|row| format!("row {row}")),
            self.2.map(|column| format!("column {}", millrace_codec::text::quote(column))),
        ];
        let place = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        if place.is_empty() { Ok(()) } else { write!(f, "{place}: ") }
    }
}
