//! Writes files that the readers give back exactly, given the same fields.

use std::{
    fs::{File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use arrow::{array::AsArray, datatypes::SchemaRef};
use flate2::write::GzEncoder;
use itertools::Itertools;
use millrace_codec::{json, text};
use millrace_model::{Batch, Column, Fields, Type};
use parquet::{arrow::ArrowWriter, basic::Compression, errors::ParquetError, file::properties::WriterProperties};

use super::{FileError, FileFormat, NumericForms, cells::NULL, delimited::is_total, parquet::written};

/// How much of a Parquet file is held in memory before it is written as a row group.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// Writes `batch` in the format that the extension names. Replaces the file at once, or not at all.
pub fn write(path: impl AsRef<Path>, batch: &Batch) -> Result<(), FileError> {
    let path = path.as_ref();
    let format = super::format_of(path)?;
    let folder = path.parent().unwrap_or(Path::new("."));
    let named = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    let gzip = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let mut draft =
        Draft::over(named.as_file().try_clone()?, format, gzip, batch.fields().clone(), &NumericForms::new())?;
    draft.write(batch)?;
    draft.finish()?.sync_all()?;
    named.persist(path).map_err(io::Error::from)?;
    Ok(())
}

/// A file that is being written and has no name, so that a crash leaves nothing of it.
pub struct Draft {
    writer: Writer<Packing>,
}

enum Packing {
    Plain(File),
    Gzip(GzEncoder<File>),
}

impl Draft {
    /// Creates `dir` if it is missing.
    pub fn new(
        dir: &Path,
        format: FileFormat,
        gzip: bool,
        fields: Fields,
        forms: &NumericForms,
    ) -> Result<Self, FileError> {
        std::fs::create_dir_all(dir)?;
        Self::over(tempfile::tempfile_in(dir)?, format, gzip, fields, forms)
    }

    fn over(
        file: File,
        format: FileFormat,
        gzip: bool,
        fields: Fields,
        forms: &NumericForms,
    ) -> Result<Self, FileError> {
        let out = if gzip { Packing::Gzip(GzEncoder::new(file, Default::default())) } else { Packing::Plain(file) };
        Ok(Self { writer: Writer::new(out, format, fields, forms)? })
    }

    /// Panics unless `batch` has the draft's fields.
    pub fn write(&mut self, batch: &Batch) -> Result<(), FileError> {
        self.writer.write(batch)
    }

    /// About how large the file would be if it ended now.
    pub fn bytes(&self) -> u64 {
        match &self.writer.sink {
            Sink::Parquet(writer, _) => (writer.bytes_written() + writer.in_progress_size()) as u64,
            Sink::Delimited(out, _) | Sink::JsonLines(out) => {
                let file = match out.get_ref() {
                    Packing::Plain(file) => file,
                    Packing::Gzip(gzip) => gzip.get_ref(),
                };
                file.metadata().map_or(0, |metadata| metadata.len())
            }
        }
    }

    pub fn finish(self) -> Result<File, FileError> {
        match self.writer.finish()? {
            Packing::Plain(file) => Ok(file),
            Packing::Gzip(gzip) => Ok(gzip.finish()?),
        }
    }
}

impl Write for Packing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(gzip) => gzip.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(file) => file.flush(),
            Self::Gzip(gzip) => gzip.flush(),
        }
    }
}

/// Writes batches to a stream. The file is whole only after [`Self::finish`].
pub struct Writer<W: Write + Send> {
    fields: Fields,
    rows: u64,
    sink: Sink<W>,
}

enum Sink<W: Write + Send> {
    Delimited(BufWriter<W>, &'static str),
    JsonLines(BufWriter<W>),
    Parquet(Box<ArrowWriter<W>>, SchemaRef),
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, format: FileFormat, fields: Fields, forms: &NumericForms) -> Result<Self, FileError> {
        let sink = match format {
            FileFormat::Jsonl => Sink::JsonLines(BufWriter::new(out)),
            _ if fields.is_empty() => return Err(FileError::content("only JSON Lines can hold rows without columns")),
            FileFormat::Csv | FileFormat::Tsv => {
                let mut out = BufWriter::new(out);
                let separator = if format == FileFormat::Csv { "," } else { "\t" };
                writeln!(out, "{}", fields.iter().map(|field| delimited_text(field.name.clone())).format(separator))?;
                Sink::Delimited(out, separator)
            }
            FileFormat::Parquet => {
                let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
                let schema = written::schema(&fields, forms);
                let writer = ArrowWriter::try_new(out, schema.clone(), Some(properties)).map_err(failed)?;
                Sink::Parquet(Box::new(writer), schema)
            }
        };
        Ok(Self { fields, rows: 0, sink })
    }

    /// Panics unless `batch` has the writer's fields.
    pub fn write(&mut self, batch: &Batch) -> Result<(), FileError> {
        assert_eq!(*batch.fields(), self.fields, "the batch has the writer's fields");
        let refuse =
            |row: usize, column: &str, message: &str| FileError::in_row(self.rows + row as u64 + 1, column, message);
        match &mut self.sink {
            Sink::Delimited(out, separator) => {
                for row in 0..batch.rows() {
                    // A row of empty cells would be skipped as blank.
                    let null = if batch.columns().iter().all(|column| column.is_null(row)) { NULL } else { "" };
                    let cells = batch.pairs().map(|(field, column)| match text::cell(&field.ty, column, row) {
                        Some(text) if field.ty == Type::Text => delimited_text(text),
                        Some(text) => quote_if_needed(text),
                        None => null.to_owned(),
                    });
                    writeln!(out, "{}", cells.format(separator))?;
                }
            }
            Sink::JsonLines(out) => {
                let keys: Vec<_> = self.fields.iter().map(|field| serde_json::Value::from(&*field.name)).collect();
                for row in 0..batch.rows() {
                    if let Some((field, _)) =
                        batch.pairs().find(|(field, column)| holds_json_null(&field.ty, column, row))
                    {
                        let message =
                            "JSON Lines cannot tell the JSON value `null` from no value; write CSV or Parquet";
                        return Err(refuse(row, &field.name, message));
                    }
                    let members = batch.pairs().zip(&keys).map(|((field, column), key)| {
                        // In JSON, a line break can only be space between tokens.
                        format!("{key}:{}", json::to_string(&field.ty, column, row).replace(['\n', '\r'], " "))
                    });
                    writeln!(out, "{{{}}}", members.format(","))?;
                }
            }
            Sink::Parquet(writer, schema) => {
                let rows =
                    written::rows(batch, schema).map_err(|error| refuse(error.row, &error.column, &error.message))?;
                writer.write(&rows).map_err(failed)?;
                if writer.memory_size() >= ROW_GROUP_BYTES {
                    writer.flush().map_err(failed)?;
                }
            }
        }
        self.rows += batch.rows() as u64;
        Ok(())
    }

    /// Ends the file and gives back the stream.
    pub fn finish(self) -> Result<W, FileError> {
        match self.sink {
            Sink::Delimited(out, _) | Sink::JsonLines(out) => Ok(out.into_inner().map_err(io::Error::from)?),
            Sink::Parquet(writer, _) => writer.into_inner().map_err(failed),
        }
    }
}

fn failed(error: ParquetError) -> FileError {
    FileError::Io(io::Error::other(error))
}

fn holds_json_null(ty: &Type, column: &Column, row: usize) -> bool {
    let documents = match ty {
        Type::Json => column.values.slice(column.entry(row), 1),
        Type::Array(item) if **item == Type::Json && !column.is_null(row) => {
            column.values.as_list::<i32>().value(column.entry(row))
        }
        _ => return false,
    };
    documents.as_string::<i32>().iter().flatten().any(|document| document.trim() == "null")
}

/// Whether a spreadsheet would run `text` as a formula, or would once [`unguard`] had taken an apostrophe off.
fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// A quoted cell without the apostrophe that kept it from being a formula.
pub(super) fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

fn delimited_text(text: String) -> String {
    if needs_guard(&text) { quoted(&format!("'{text}")) } else { quote_if_needed(text) }
}

/// Also quotes the other separators, so that the reader has no doubt about this one.
fn quote_if_needed(text: String) -> String {
    let special = text.contains([',', ';', '|', '\t', '"', '\r', '\n', '\u{feff}']) || text.starts_with("sep=");
    if special || text.is_empty() || text == NULL || is_total(&text) || text.trim() != text {
        quoted(&text)
    } else {
        text
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
