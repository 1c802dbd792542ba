//! Streams a source's rows with binary COPY.

use std::ops::Range;

use arrow::array::AsArray;
use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use itertools::Itertools;
use millrace_codec::Decoder;
use millrace_model::{Batch, Field, TimeRange, Times, Type, definition::NullCursor};
use tokio::sync::mpsc;

use super::{
    Position, Snapshot, Source, Tenant,
    clock::Clock,
    failing::{CAUSE, FailingRows},
};
use crate::{Doing, Error, Result, snapshot::ReadTransaction, sql};

/// The hidden column that says whether a row meets the source's `where`.
pub const KEEP: &str = "#keep";
/// The hidden column of a row's tenant as text, read where the tenant column is of another type.
pub const TENANT: &str = "#tenant";

/// Which rows to read.
#[derive(Clone, Debug)]
pub struct Selection {
    pub rows: Rows,
    /// Default: all.
    pub tenants: Option<Vec<Tenant>>,
    /// By the source's `time`.
    pub times: Times,
}

#[derive(Clone, Debug)]
pub enum Rows {
    All,
    /// Those whose cursor is after one position, if any, up to and with another.
    Range {
        after: Option<Position>,
        through: Position,
    },
    /// Those with these identities, each the text of its columns.
    Listed(Vec<Vec<String>>),
    /// Any few.
    Sample(u64),
}

/// A [`Selection`] as conditions over `s`.
pub(super) struct Candidates {
    /// It cannot fail.
    pub certain: String,
    /// It may use a computed `time`, and fail with that.
    pub by_time: String,
}

/// How to read.
#[derive(Clone, Debug)]
pub struct Reading {
    pub columns: Vec<String>,
    /// Whether rows must come by cursor, then identity.
    pub ordered: bool,
    /// Whether rows that fail `where` come too, marked in [`KEEP`].
    pub unfiltered: bool,
    /// Only the rows at these places, in that order. Default: all.
    pub part: Option<Range<u64>>,
    pub failing_rows: FailingRows,
    pub batch_rows: usize,
    pub batch_bytes: usize,
}

/// Rows as they were read.
pub struct Chunk {
    pub batch: Batch,
    /// Their size on the wire.
    pub bytes: usize,
    /// Values that cannot be represented or computed. They are null in the batch.
    pub errors: Vec<RowError>,
}

/// What is wrong with a row of a batch.
pub struct RowError {
    pub row: usize,
    pub cause: String,
}

impl Source {
    /// Sends the selected rows, pausing while `chunks` is full and stopping if it is closed.
    pub async fn read(
        &self,
        snapshot: &mut Snapshot,
        selection: &Selection,
        reading: &Reading,
        chunks: mpsc::Sender<Chunk>,
    ) -> Result<()> {
        let read = self.read_in(snapshot, selection, reading, &chunks).await;
        read.doing(|| format!("reading {}", self.label))
    }

    async fn read_in(
        &self,
        snapshot: &mut Snapshot,
        selection: &Selection,
        reading: &Reading,
        chunks: &mpsc::Sender<Chunk>,
    ) -> Result<()> {
        let candidates = self.candidates(selection);
        let Candidates { certain, by_time } = &candidates;
        let list = self.select_list(reading);
        let ending = self.ending(selection, reading);
        if reading.failing_rows == FailingRows::NotSought {
            let from = self.subquery(reading, &self.origin.from);
            let rows = |part: &str| format!("{from} where {certain} and {by_time} and {part} {ending}");
            return match snapshot.copy_in_parts(list, rows, reading, chunks).await {
                Err(error) if error.is_failed_expression() => {
                    Err(Error::Expression(format!("reading {}: {error}", self.label)))
                }
                copied => copied,
            };
        }
        let transaction = snapshot.first();
        let mut failures = self.failures_of_read(&mut transaction.session, &candidates, reading).await?;
        if let Some(first) = failures.first.take() {
            if reading.failing_rows == FailingRows::NameFirst {
                return Err(first.into_error());
            }
            let cause = (Field::new(CAUSE, Type::Text), format!("s.{}", sql::name(CAUSE)));
            let list = list.iter().cloned().chain([cause]).collect();
            copy(transaction, list, &self.failed_rows(&candidates, &failures), reading, chunks).await?;
            if chunks.is_closed() {
                return Ok(());
            }
        }
        let sound = self.subquery(reading, &self.sound_rows(&candidates, &failures));
        copy(transaction, list, &format!("{sound} where {by_time} {ending}"), reading, chunks).await
    }

    /// A subquery, `s`, over `origin`. It works out no expression for a row that `where` refuses, and none that the
    /// reading does not need. The planner would not see to that for a volatile function.
    fn subquery(&self, reading: &Reading, origin: &str) -> String {
        let keep = self.keep();
        // A row that `where` refuses must still be found in a range of time, so that it leaves the table.
        let select = self.select_with(|name, value| match reading.unfiltered && !self.places_rows(name) {
            _ if !reading.columns.contains(name) && !self.places_rows(name) => None,
            true => Some(format!("case when {keep} then {value} end")),
            false => Some(value),
        });
        match reading.unfiltered {
            true => format!("(select {select}, {keep} as {} from {origin}) as s", sql::name(KEEP)),
            false => format!("(select {select} from {origin} where {keep} and {}) as s", self.is_first()),
        }
    }

    fn select_list(&self, reading: &Reading) -> Vec<(Field, String)> {
        let wanted = self.columns.iter().filter(|column| reading.columns.contains(&column.name));
        let mut list: Vec<_> = wanted.map(|column| (column.field(), column.read_from("s"))).collect();
        let tenant = self.definition.tenant.as_deref().and_then(|name| self.column(name));
        if let Some(tenant) =
            tenant.filter(|tenant| reading.columns.contains(&tenant.name) && !tenant.sql_type.travels_as_its_text())
        {
            list.push((Field::new(TENANT, Type::Text), format!("s.{}::text", sql::name(&tenant.name))));
        }
        if reading.unfiltered {
            list.push((Field::new(KEEP, Type::Bool), format!("s.{} is true", sql::name(KEEP))));
        }
        list
    }

    pub(super) fn candidates(&self, selection: &Selection) -> Candidates {
        let mut conditions = vec![self.of_tenants(selection.tenants.as_deref())];
        let mut by_time = vec![sql::any(selection.times.ranges().iter().map(|range| self.within(*range)))];
        if self.horizon.is_set() {
            by_time
                .push(format!("{} is not true", self.behind(&self.horizon, |name| format!("s.{}", sql::name(name)))));
        }
        let skipped = self.cursor.as_ref().filter(|_| self.definition.null_cursor == NullCursor::Skip);
        conditions.extend(skipped.map(|cursor| format!("s.{} is not null", sql::name(&cursor.name))));
        match &selection.rows {
            Rows::All | Rows::Sample(_) => {}
            Rows::Range { after, through } => {
                conditions.extend(self.cursor.iter().map(|c| c.between(*after, *through)))
            }
            Rows::Listed(identities) => {
                let columns = || self.identity.iter().filter_map(|name| self.column(name)).enumerate();
                let values = |part: usize| sql::text_array(identities.iter().map(|identity| identity[part].as_str()));
                conditions.push(format!(
                    "({}) in (select * from unnest({}))",
                    columns().map(|(_, column)| format!("s.{}", sql::name(&column.name))).join(", "),
                    columns().map(|(part, column)| format!("{}::{}[]", values(part), column.sql_type.name)).join(", "),
                ));
            }
        }
        if self.computed_time().is_none() {
            conditions.append(&mut by_time);
        }
        Candidates { certain: sql::all(conditions), by_time: sql::all(by_time) }
    }

    /// The condition for rows whose `time` is in a range.
    fn within(&self, TimeRange { from, to }: TimeRange) -> String {
        let Some(time) = self.definition.time.as_deref().and_then(|name| self.column(name)) else {
            return "true".to_owned();
        };
        let limit = |operator: &str, instant: Option<DateTime<Utc>>| {
            Some(format!(
                "s.{} {operator} {}",
                sql::name(&time.name),
                sql::time(instant?, &time.sql_type.ty, self.definition.zone.unwrap_or_default())
            ))
        };
        sql::all(limit(">=", from).into_iter().chain(limit("<", to)))
    }

    /// When a row happened, if the source says.
    pub fn time_of(&self, batch: &Batch, row: usize) -> Option<DateTime<Utc>> {
        let (field, column) = batch.get(self.definition.time.as_deref()?)?;
        self.instant_shown(&field.ty, Position::of(column, &field.ty, row)?)
    }

    /// The instant that a value of the source's `time` stands for.
    pub fn instant_shown(&self, ty: &Type, value: Position) -> Option<DateTime<Utc>> {
        Clock::of(ty, self.definition.zone).instant(value)
    }

    fn ending(&self, selection: &Selection, reading: &Reading) -> String {
        let order = self.cursor.iter().map(|cursor| &cursor.name).chain(&self.identity).unique();
        let order = order.map(|name| format!("s.{}", sql::name(name))).join(", ");
        let order = if order.is_empty() { order } else { format!("order by {order}") };
        match (&selection.rows, &reading.part) {
            (Rows::Sample(rows), _) => format!("limit {rows}"),
            (_, Some(part)) => format!("{order} offset {} limit {}", part.start, part.end - part.start),
            _ if reading.ordered => order,
            _ => String::new(),
        }
    }
}

/// Sends the listed values of `rows`, which is what follows `from`.
pub(super) async fn copy(
    transaction: &mut ReadTransaction,
    list: Vec<(Field, String)>,
    rows: &str,
    reading: &Reading,
    chunks: &mpsc::Sender<Chunk>,
) -> Result<()> {
    let (fields, select): (Vec<Field>, Vec<String>) = list.into_iter().unzip();
    let statement = format!("copy (select {} from {rows}) to stdout (format binary)", select.join(", "));
    let mut decoder = Decoder::new(fields.into());
    let mut messages = transaction.session.copy_out_raw(&statement).await?;
    while let Some(message) = messages.try_next().await? {
        decoder.push_copy(&message)?;
        let full = decoder.rows() >= reading.batch_rows || decoder.bytes() >= reading.batch_bytes;
        if full && decoder.rows() > 0 && chunks.send(Chunk::cut(&mut decoder)).await.is_err() {
            return Ok(());
        }
    }
    if decoder.rows() > 0 {
        // A receiver that has gone has its own error to report.
        chunks.send(Chunk::cut(&mut decoder)).await.ok();
    }
    Ok(())
}

impl Chunk {
    /// Takes up to so many rows off its front.
    pub fn split_to(&mut self, rows: usize) -> Self {
        let all = self.batch.rows();
        let rows = rows.min(all);
        let batch = if rows == all { self.batch.clone() } else { self.batch.slice(0, rows).compact() };
        let bytes = self.bytes * rows / all.max(1);
        let errors = self.errors.extract_if(.., |error| error.row < rows).collect();
        self.errors.iter_mut().for_each(|error| error.row -= rows);
        self.batch = self.batch.slice(rows, all - rows);
        self.bytes -= bytes;
        Self { batch, bytes, errors }
    }

    fn cut(decoder: &mut Decoder) -> Self {
        let bytes = decoder.bytes();
        let batch = decoder.finish();
        let unreadable = decoder.take_errors().into_iter();
        let Some((_, causes)) = batch.get(CAUSE) else {
            let errors = unreadable.map(|error| RowError { row: error.row, cause: error.to_string() }).collect();
            return Self { batch, bytes, errors };
        };
        let cause = |row| causes.values.as_string::<i32>().value(causes.entry(row)).to_owned();
        let errors = (0..batch.rows()).map(|row| RowError { row, cause: cause(row) }).collect();
        Self { batch: batch.retain(|field| field.name != CAUSE), bytes, errors }
    }
}
