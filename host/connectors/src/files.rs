//! Reads and writes CSV, TSV, JSON Lines and Parquet, plain or gzip. `docs/files.md` has the rules.
//!
//! ```text
//! input --> records --> layout --> delimited --+--> survey (first pass: types, spellings)
//!       --> json_lines ------------------------+--> cells  (second pass) --> batches
//!       --> parquet -----------------------------------------------------> batches
//! ```
//!
//! Everything here blocks.

mod cells;
mod delimited;
mod error;
mod input;
mod json_lines;
mod layout;
mod loss;
mod names;
mod options;
mod parquet;
mod records;
mod spelling;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod write;

use std::{fs::File, io::Read, path::Path};

use arrow::compute::concat;
use millrace_model::{Batch, Column, Fields, definition::MarkUse};

pub(crate) use self::parquet::written::forms_in;
use self::{delimited::Delimited, input::Input, json_lines::JsonLines, parquet::ParquetTable, table::TextTable};
pub use self::{
    error::FileError,
    names::{letters, shortened},
    options::{DateOrder, DecimalMark, FileFormat, Limits, ReadOptions, format_of},
    parquet::written::NumericForms,
    survey::wider,
    write::{Draft, Writer, write},
};

/// Opens a file. A text file is read through once, to settle its columns, before this returns.
///
/// Errors do not name the file, which the caller knows better by what name to call.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Reader, FileError> {
    let format = options.format.map_or_else(|| format_of(path.as_ref()), Ok)?;
    Reader::new(Input::new(File::open(path)?, options.limits)?, format, options)
}

/// As [`read`], for a file that is open. The options must name the format.
pub fn read_file(file: File, options: &ReadOptions) -> Result<Reader, FileError> {
    let format = options.format.ok_or_else(|| FileError::content("the format of an open file must be given"))?;
    Reader::new(Input::new(file, options.limits)?, format, options)
}

/// As [`read`], for a stream, which is first copied to a temporary file. The options must name the format.
pub fn read_from(stream: impl Read, options: &ReadOptions) -> Result<Reader, FileError> {
    let format = options.format.ok_or_else(|| FileError::content("the format of a stream must be given"))?;
    Reader::new(Input::spool(stream, options.limits)?, format, options)
}

/// The batches of a file, none of them empty. Ends after the first error.
pub struct Reader {
    fields: Fields,
    mark_uses: Vec<(String, MarkUse)>,
    table: Option<Box<dyn Table>>,
}

trait Table: Send {
    fn fields(&self) -> &Fields;

    fn mark_uses(&self) -> &[(String, MarkUse)] {
        &[]
    }

    fn next_batch(&mut self) -> Result<Option<Batch>, FileError>;
}

impl Reader {
    fn new(input: Input, format: FileFormat, options: &ReadOptions) -> Result<Self, FileError> {
        let table: Box<dyn Table> = match format {
            FileFormat::Csv | FileFormat::Tsv => {
                Box::new(TextTable::new(Delimited::open(input, format, options)?, options)?)
            }
            FileFormat::Jsonl => Box::new(TextTable::new(JsonLines::open(input, options)?, options)?),
            FileFormat::Parquet => Box::new(ParquetTable::open(input, options)?),
        };
        Ok(Self { fields: table.fields().clone(), mark_uses: table.mark_uses().to_vec(), table: Some(table) })
    }

    /// The columns: in the declared order if all are declared, and otherwise in the file's.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// The columns whose numbers were read with a decimal mark that no option gave.
    pub fn mark_uses(&self) -> &[(String, MarkUse)] {
        &self.mark_uses
    }

    /// All remaining rows at once, for files that fit in memory.
    pub fn into_batch(self) -> Result<Batch, FileError> {
        let fields = self.fields.clone();
        let batches = self.collect::<Result<Vec<_>, _>>()?;
        if batches.is_empty() {
            return Ok(Batch::empty(fields));
        }
        let column = |index: usize| {
            let pieces: Vec<_> = batches.iter().map(|batch| batch.columns()[index].to_plain()).collect();
            concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map(Column::plain)
        };
        let columns = (0..fields.len()).map(column).collect::<Result<_, _>>();
        let columns =
            columns.map_err(|error| FileError::content(format!("the file is too large for one batch: {error}")))?;
        Ok(Batch::new(fields, columns, batches.iter().map(Batch::rows).sum()))
    }
}

impl Iterator for Reader {
    type Item = Result<Batch, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.table.as_mut()?.next_batch().transpose();
        if !matches!(next, Some(Ok(_))) {
            self.table = None;
        }
        next
    }
}
