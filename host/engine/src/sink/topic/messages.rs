//! One commit's rows as messages, and those as Kafka's records.

use std::collections::BTreeMap;

use arrow::array::AsArray;
use millrace_connectors::kafka::{self, Encoder, Record, Route};
use millrace_model::Size;
use millrace_postgres::store::{DueMessages, Messages};
use millrace_sort::Sorter;

use crate::{
    error::Result,
    plan::{ExportPlan, MessageLayout},
};
use millrace_dataflow::Sorting;

/// The size at which a chunk ends.
const PARCEL_BYTES: usize = 512 << 10;
/// What a message is taken to need besides its key and value: its headers, and Kafka's framing.
const OVERHEAD_BYTES: usize = 1024;
/// What a message in a chunk takes in memory besides those, once it is a record.
const RECORD_BYTES: usize = 128;

impl MessageLayout {
    /// A message that stands for no row. It has a key, since a compacted topic takes none without.
    pub fn notice(&self) -> Messages {
        let content_type = kafka::content_type(self.definition.format).to_owned();
        Messages { content_type, keyed: true, keys: vec![Some(b"millrace-reset".to_vec())], payloads: vec![None] }
    }

    /// Gives `done` each chunk as it is finished, none of them empty. This blocks.
    pub fn write(
        &self,
        rows: Sorter,
        export: &ExportPlan,
        sorting: &Sorting,
        mut done: impl FnMut(Messages) -> Result<()>,
    ) -> Result<()> {
        let format = self.definition.format;
        let limit = self.definition.max_message_size;
        let fields = &export.rows.fields;
        let content_type = kafka::content_type(format).to_owned();
        let empty = Messages { content_type, keyed: !self.key.is_empty(), ..Messages::default() };
        let encoder = Encoder::new(format, fields);
        let mut chunk = empty.clone();
        let mut bytes = 0;
        for batch in sorting.batches(rows)? {
            let batch = batch?;
            let deleted = batch.columns().get(fields.len());
            for row in 0..batch.rows() {
                let gone = deleted.is_some_and(|deleted| deleted.values.as_boolean().value(deleted.entry(row)));
                let key = kafka::key(&batch, &self.key, row);
                let value = (!gone).then(|| encoder.value(&batch, row));
                let size: usize = key.iter().chain(&value).map(Vec::len).sum();
                // Once it was committed, it would hold back all that follow it.
                if size + OVERHEAD_BYTES > limit.0 {
                    return Err(sorting
                        .refused(format!(
                            "a message of {} would pass `max_message_size`, which is {limit}",
                            Size(size + OVERHEAD_BYTES)
                        ))
                        .into());
                }
                chunk.keys.push(key);
                chunk.payloads.push(value);
                bytes += size + RECORD_BYTES;
                if bytes >= PARCEL_BYTES {
                    done(std::mem::replace(&mut chunk, empty.clone()))?;
                    bytes = 0;
                }
            }
        }
        if chunk.keys.is_empty() { Ok(()) } else { done(chunk) }
    }
}

/// A chunk's records, which are the same to the byte each time.
pub(super) fn records(due: DueMessages, owner: &str) -> impl Iterator<Item = (Route, Record)> + use<> {
    let DueMessages { name, epoch, reset, committed_at, chunk, .. } = due;
    let headers = [
        ("content-type", Some(chunk.content_type)),
        ("millrace-output", Some(owner.to_owned())),
        ("millrace-epoch", Some(epoch.to_string())),
        ("millrace-reset", reset),
    ];
    let headers: BTreeMap<_, _> =
        headers.into_iter().filter_map(|(header, value)| Some((header.to_owned(), value?.into_bytes()))).collect();
    let together = (!chunk.keyed).then(|| Route::of(name.as_bytes()));
    chunk.keys.into_iter().zip(chunk.payloads).enumerate().map(move |(index, (key, value))| {
        let mut headers = headers.clone();
        headers.insert("millrace-id".to_owned(), format!("{name}:{index}").into_bytes());
        let route = together.unwrap_or_else(|| Route::of(key.as_deref().unwrap_or_default()));
        (route, Record { key, value, headers, timestamp: committed_at })
    })
}
