//! What a caller says about a file.

use std::path::Path;

use millrace_model::Field;
pub use millrace_model::definition::{DateOrder, DecimalMark, FileFormat};

use super::FileError;

/// How to read a file. With the defaults, everything is taken from the file.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// If absent, the file's extension says.
    pub format: Option<FileFormat>,
    /// The types of some or all columns; the others are inferred. Names match in any case and spacing.
    pub fields: Vec<Field>,
    /// Whether a declared column that the file lacks is left out, rather than an error (in JSON Lines, nulls).
    pub allow_missing: bool,
    /// The declared columns for which that holds in any case.
    pub optional: Vec<String>,
    /// The declared columns whose types were inferred from other files. A code such as `007` is then no number.
    pub guessed: Vec<String>,
    /// Whether other files of the same origin had decimal commas, so that `2.000` is not taken to be 2.
    pub after_decimal_commas: bool,
    /// More spellings of null, such as `NA`. In a text column they count only without quotes.
    pub nulls: Vec<String>,
    /// One ASCII character.
    pub separator: Option<char>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    pub limits: Limits,
    /// The most rows in a batch. Batches of long rows end sooner.
    pub batch_rows: usize,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            format: None,
            fields: Vec::new(),
            allow_missing: false,
            optional: Vec::new(),
            guessed: Vec::new(),
            after_decimal_commas: false,
            nulls: Vec::new(),
            separator: None,
            date_order: None,
            decimal_mark: None,
            limits: Limits::default(),
            batch_rows: 8192,
        }
    }
}

/// The size at which a batch ends, however few its rows.
pub(super) const BATCH_BYTES: usize = 8 << 20;

/// The sizes past which a file is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// One row of a text file, with any line breaks inside its quotes.
    pub max_line_bytes: usize,
    /// The file as it is stored.
    pub max_file_bytes: u64,
    /// What gzip, or Parquet's own compression, unpacks to.
    pub max_decompressed_bytes: u64,
    pub max_columns: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_line_bytes: 16 << 20, max_file_bytes: 16 << 30, max_decompressed_bytes: 16 << 30, max_columns: 1600 }
    }
}

/// The format that a file's extension names, in any case and before any `.gz`.
pub fn format_of(path: &Path) -> Result<FileFormat, FileError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.trim_end_matches(".gz").rsplit_once('.').map(|(_, extension)| extension) {
        Some("csv" | "txt") => Ok(FileFormat::Csv),
        Some("tsv" | "tab") => Ok(FileFormat::Tsv),
        Some("jsonl" | "ndjson" | "json") => Ok(FileFormat::Jsonl),
        Some("parquet") => Ok(FileFormat::Parquet),
        _ => Err(FileError::content("the name does not end in .csv, .tsv, .jsonl or .parquet, with or without .gz")),
    }
}
