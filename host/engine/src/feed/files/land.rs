//! One file's rows, into the landing table.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use arrow::array::{ArrayRef, Int64Array, StringArray, TimestampMicrosecondArray};
use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_codec::{Encoder, Target, conform, text::quote};
use millrace_connectors::{
    files::{self, FileError, FileFormat, Limits, ReadOptions, Reader},
    inbox::Fetched,
};
use millrace_model::{Batch, Column, Field, definition::MarkUse};
use millrace_postgres::store::inbox::{BOOKKEEPING, FileColumn, Landing, StoredFile};
use tokio::sync::mpsc;

use super::{
    Inbox,
    columns::{MarkUses, kept_name, learn_marks},
};
use crate::{
    error::{Error, Result},
    run_log::{RunLog, Work},
    waiting::blocking,
};

/// A file to land, at the positions past its `after`.
pub(super) struct FetchedFile {
    pub file: StoredFile,
    pub interval: Option<DateTime<Utc>>,
    pub fetched: Arc<Fetched>,
}

#[derive(Default)]
struct Sent {
    rows: i64,
    /// The file's columns that the table lacks.
    ignored: Vec<String>,
    mark_uses: MarkUses,
    busy: Duration,
}

impl Inbox {
    /// Gives the number of rows, or what is wrong with the file; `landing` must then be dropped. What the file shows
    /// of the `columns` is added to them.
    pub(super) async fn copy(
        &self,
        landing: &mut Landing<'_>,
        columns: &mut [FileColumn],
        fetched_file: FetchedFile,
        log: &RunLog,
    ) -> Result<Result<i64, String>> {
        let started = Instant::now();
        let name = fetched_file.file.name.clone();
        let bytes = fetched_file.file.bytes as u64;
        let options = self.read_options(&name, columns);
        let fields = landing.fields();
        let (pieces, unsent) = mpsc::channel(2);
        let (sent, copied) =
            tokio::join!(blocking(move || send(&fetched_file, &options?, fields, &pieces)), landing.copy(unsent));
        let sent = match (sent, copied) {
            (_, Err(error)) if error.is_data() => return Ok(Err(error.to_string())),
            (_, Err(error)) => return Err(error.into()),
            (Err(FileError::Io(error)), _) => {
                return Err(Error::Host(format!("cannot read {}: {error}", quote(&name))));
            }
            (Err(wrong), _) => return Ok(Err(wrong.to_string())),
            (Ok(sent), Ok(())) => sent,
        };
        if let Err(objection) = learn_marks(columns, &sent.mark_uses) {
            return Ok(Err(objection));
        }
        if !sent.ignored.is_empty() {
            let names = sent.ignored.iter().take(10).map(|name| quote(name)).join(", ");
            log.warn(format!("the files have columns that are not loaded: {names}; declare them in `columns`"));
        }
        log.stage(None, "land", Work { elapsed: started.elapsed(), busy: sent.busy, rows: sent.rows as u64, bytes });
        Ok(Ok(sent.rows))
    }

    pub(super) fn limits(&self) -> Limits {
        let usual = Limits::default();
        let size = self.settings.max_size.map(|size| size.0 as u64);
        Limits {
            max_line_bytes: self.settings.max_line.map_or(usual.max_line_bytes, |size| size.0),
            max_file_bytes: size.unwrap_or(usual.max_file_bytes),
            max_decompressed_bytes: size.unwrap_or(usual.max_decompressed_bytes),
            max_columns: usual.max_columns - BOOKKEEPING.len(),
        }
    }

    pub(super) fn format_of(&self, name: &str) -> Result<FileFormat, FileError> {
        self.settings.format.map_or_else(|| files::format_of(Path::new(name)), Ok)
    }

    pub(super) fn read_options(&self, name: &str, columns: &[FileColumn]) -> Result<ReadOptions, FileError> {
        let settings = &self.settings;
        Ok(ReadOptions {
            format: Some(self.format_of(name)?),
            fields: columns.iter().map(|column| column.field.clone()).collect(),
            optional: settings.optional.iter().map(|name| kept_name(name)).collect(),
            guessed: columns.iter().filter(|column| column.inferred).map(|column| column.field.name.clone()).collect(),
            after_decimal_commas: columns.iter().any(|column| column.mark_use == Some(MarkUse::Comma)),
            nulls: settings.nulls.clone(),
            separator: settings.separator.as_ref().and_then(|separator| separator.chars().next()),
            date_order: settings.date_order,
            decimal_mark: settings.decimal_mark,
            limits: self.limits(),
            ..ReadOptions::default()
        })
    }
}

pub(super) fn open(fetched: &Fetched, options: &ReadOptions) -> Result<Reader, FileError> {
    files::read_file(fetched.file.try_clone()?, options)
}

/// Encodes the file's rows as `fields`, until it ends or nothing takes them any more.
fn send(
    fetched_file: &FetchedFile,
    options: &ReadOptions,
    fields: Vec<Field>,
    pieces: &mpsc::Sender<Vec<u8>>,
) -> Result<Sent, FileError> {
    let started = Instant::now();
    let mut waited = Duration::ZERO;
    let reader = open(&fetched_file.fetched, options)?;
    let names = reader.fields().iter().map(|field| field.name.clone());
    let ignored = names.filter(|name| options.fields.iter().all(|field| field.name != *name)).collect();
    let mut sent = Sent { ignored, mark_uses: reader.mark_uses().to_vec(), ..Sent::default() };
    let encoder = Encoder::new(fields.iter().map(|field| Target::new(&field.name, field.ty.clone())).collect_vec());
    let mut has_values = false;
    for batch in reader {
        let batch = batch?;
        let first = fetched_file.file.after + sent.rows + 1;
        let rows = batch.rows();
        let own = options.fields.iter().map(|field| match batch.get(&field.name) {
            Some((_, column)) => column.clone(),
            None => Column::nulls(&field.ty, rows),
        });
        let own = own.collect_vec();
        has_values = has_values || own.iter().any(|column| column.values.null_count() < column.values.len());
        let constant = |value: ArrayRef| Column::dictionary(value, vec![0; rows]);
        let collector = Some(fetched_file.file.collector.as_str()).filter(|collector| !collector.is_empty());
        let interval =
            TimestampMicrosecondArray::from(vec![fetched_file.interval.map(|start| start.timestamp_micros())]);
        let bookkeeping = [
            Column::plain(Arc::new(Int64Array::from_iter_values(first..first + rows as i64))),
            constant(Arc::new(StringArray::from(vec![fetched_file.file.name.as_str()]))),
            constant(Arc::new(StringArray::from(vec![collector]))),
            constant(Arc::new(interval.with_timezone("+00:00"))),
        ];
        let batch = Batch::new(fields.clone(), bookkeeping.into_iter().chain(own).collect(), rows);
        let batch = conform(&batch, encoder.targets()).map_err(|error| FileError::Content {
            line: None,
            row: Some(sent.rows as u64 + error.row as u64 + 1),
            column: Some(error.column),
            message: error.message,
        })?;
        let mut piece = Vec::new();
        encoder.encode(&batch, &mut piece);
        let ready = Instant::now();
        if pieces.blocking_send(piece).is_err() {
            return Ok(sent);
        }
        waited += ready.elapsed();
        sent.rows += rows as i64;
    }
    // JSON Lines may leave out any key, so only this tells a file of something else.
    if sent.rows > 0 && !has_values && !sent.ignored.is_empty() {
        let message = format!("no row has any of the columns; it has others, such as {}", quote(&sent.ignored[0]));
        return Err(FileError::Content { line: None, row: None, column: None, message });
    }
    Ok(Sent { busy: started.elapsed() - waited, ..sent })
}
