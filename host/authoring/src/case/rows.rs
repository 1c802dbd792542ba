//! Rows as a case gives them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use millrace_codec::text::Parser;
use millrace_connectors::files::{self, Limits, ReadOptions};
use millrace_model::{Batch, Column, Field, Place, Problem};
use serde_json::value::RawValue;
use toml::{Spanned, de::DeValue};

/// A case holds all its rows in memory, several times over.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// Rows whose types may not be known yet, since those of expected rows come from the plugin.
pub(crate) enum Rows {
    Inline(Vec<Row>),
    File(PathBuf, ReadOptions),
}

pub(crate) struct Row {
    line: usize,
    cells: Vec<(String, Cell)>,
}

enum Cell {
    Text(String),
    /// An array or a table.
    Json(Box<RawValue>),
}

impl Rows {
    /// `rows` is a part of the syntax tree of `text`.
    pub(super) fn inline(rows: &Spanned<DeValue<'_>>, text: &str) -> Result<Self> {
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |value: &Spanned<DeValue<'_>>| line_ends.partition_point(|&end| end < value.span().start) + 1;
        let shape = |value| anyhow!("line {}: `rows` must be a list of tables, such as [{{ id = 1 }}]", line(value));
        let row = |row| {
            let table = Spanned::get_ref(row);
            let cells = DeValue::as_table(table).ok_or_else(|| shape(row))?.iter();
            let cells = cells.map(|(name, value)| (name.get_ref().to_string(), Cell::new(value.get_ref())));
            Ok(Row { line: line(row), cells: cells.collect() })
        };
        rows.get_ref().as_array().ok_or_else(|| shape(rows))?.iter().map(row).collect::<Result<_>>().map(Self::Inline)
    }

    /// Reads the rows with the types in `fields`. A file may have more columns, whose types are inferred.
    pub fn read(&self, fields: Option<&[Field]>) -> Result<Batch> {
        match (self, fields) {
            (Self::File(path, options), fields) => read_file(path, options, fields.unwrap_or_default(), false),
            (Self::Inline(rows), Some(fields)) => read_inline(rows, fields),
            (Self::Inline(_), None) => {
                bail!("`columns` is missing\n  help: give each column's type: columns = {{ id = \"int64\" }}")
            }
        }
    }

    /// Reads the rows as exactly `fields`, with nulls in a column that they leave out.
    pub fn read_as(&self, fields: &[Field]) -> Result<Batch> {
        let Self::File(path, options) = self else { return self.read(Some(fields)) };
        let found = read_file(path, options, fields, true)?;
        if let Some(extra) = found.fields().iter().find(|field| !fields.contains(field)) {
            bail!("{}: {}", path.display(), no_column(&extra.name, fields));
        }
        let column = |Field { name, ty }: &Field| {
            found.get(name).map_or_else(|| Column::nulls(ty, found.rows()), |it| it.1.clone())
        };
        Ok(Batch::new(fields, fields.iter().map(column).collect(), found.rows()))
    }
}

/// Says that `name` is not among `fields`, and what may have been meant.
pub(crate) fn no_column(name: &str, fields: &[Field]) -> Problem {
    let problem = Place::default().problem(format!("there is no column `{name}`"));
    problem.suggest(name, fields.iter().map(|field| field.name.as_str()))
}

fn read_file(path: &Path, options: &ReadOptions, fields: &[Field], allow_missing: bool) -> Result<Batch> {
    let limits = Limits { max_file_bytes: MAX_FILE_BYTES, max_decompressed_bytes: MAX_FILE_BYTES, ..Limits::default() };
    let options = ReadOptions { fields: fields.to_vec(), allow_missing, limits, ..options.clone() };
    let read = || {
        let reader = files::read(path, &options)?;
        let mut batches = vec![Batch::empty(reader.fields().clone())];
        let mut bytes = 0;
        for batch in reader {
            let batch = batch?;
            // Parquet's encodings can stand for far more than a file unpacks to.
            bytes += batch.memory_bytes() as u64;
            ensure!(bytes <= 4 * MAX_FILE_BYTES, "the rows take more than the 512 MiB that a case may");
            batches.push(batch);
        }
        Ok(millrace_sort::concat(&batches))
    };
    read().with_context(|| path.display().to_string())
}

fn read_inline(rows: &[Row], fields: &[Field]) -> Result<Batch> {
    let places: HashMap<&str, usize> =
        fields.iter().enumerate().map(|(place, field)| (field.name.as_str(), place)).collect();
    let mut parsers: Vec<Parser> = fields.iter().map(|field| Parser::new(&field.ty)).collect();
    for Row { line, cells } in rows {
        let mut placed = vec![None; fields.len()];
        for (name, cell) in cells {
            let place =
                places.get(name.as_str()).with_context(|| format!("line {line}: {}", no_column(name, fields)))?;
            placed[*place] = Some(cell);
        }
        for ((parser, field), cell) in parsers.iter_mut().zip(fields).zip(placed) {
            let pushed = match cell {
                None => parser.push(None),
                Some(Cell::Text(text)) => parser.push(Some(text)),
                Some(Cell::Json(json)) => parser.push_json(json),
            };
            pushed.map_err(|message| anyhow!("line {line}: column `{}`: {message}", field.name))?;
        }
    }
    Ok(Batch::new(fields, parsers.iter_mut().map(|parser| Column::plain(parser.finish())).collect(), rows.len()))
}

impl Cell {
    fn new(value: &DeValue<'_>) -> Self {
        match value {
            DeValue::String(text) => Self::Text(text.to_string()),
            DeValue::Integer(integer) => {
                let decimal = i128::from_str_radix(integer.as_str(), integer.radix());
                Self::Text(decimal.map_or_else(|_| integer.to_string(), |decimal| decimal.to_string()))
            }
            DeValue::Float(float) => Self::Text(float.as_str().trim_start_matches('+').to_owned()),
            DeValue::Boolean(flag) => Self::Text(flag.to_string()),
            DeValue::Datetime(time) => Self::Text(time.to_string()),
            DeValue::Array(items) => Self::nested('[', items.iter().map(|item| json(item.get_ref())), ']'),
            DeValue::Table(table) => {
                let entries =
                    table.iter().map(|(key, item)| format!("{}:{}", quote(key.get_ref()), json(item.get_ref())));
                Self::nested('{', entries, '}')
            }
        }
    }

    fn nested(open: char, parts: impl Iterator<Item = String>, close: char) -> Self {
        let json = format!("{open}{}{close}", parts.collect::<Vec<_>>().join(","));
        Self::Json(RawValue::from_string(json).expect("each part is JSON"))
    }
}

fn json(value: &DeValue<'_>) -> String {
    match Cell::new(value) {
        Cell::Json(json) => json.get().to_owned(),
        // `inf`, `nan` and times are not JSON as they stand.
        Cell::Text(text) if !value.is_str() && serde_json::from_str::<&RawValue>(&text).is_ok() => text,
        Cell::Text(text) => quote(&text),
    }
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
