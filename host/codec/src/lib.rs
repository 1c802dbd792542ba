//! Converts batches to and from PostgreSQL's binary and text forms, and JSON. Nothing here does I/O.
//!
//! Every conversion is exact, or gives a [`CellError`]. `wit/plugin.wit` has the layout of each type.

mod builder;
mod conform;
mod convert;
mod decode;
mod dictionary;
mod encode;
pub mod json;
mod numeric;
mod refusal;
#[cfg(test)]
mod tests;
pub mod text;
mod value;
mod wire;

pub use conform::{Target, conform, refused_rows};
pub use convert::can_convert;
pub use decode::Decoder;
pub use encode::Encoder;
pub use wire::{HEADER, TRAILER};

/// A value that cannot be read, converted or stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column `{column}`: {message}")]
pub struct CellError {
    /// Counted from 0 within the batch. Left out of the error's text, as only the caller can name the row.
    pub row: usize,
    /// Empty if the function was given no names, or if the whole row is at fault.
    pub column: String,
    /// Quotes a value only when parsing text or JSON, which come from a user's own files.
    pub message: String,
}

impl CellError {
    fn new(row: usize, column: &str, message: impl Into<String>) -> Self {
        Self { row, column: column.to_owned(), message: message.into() }
    }
}
