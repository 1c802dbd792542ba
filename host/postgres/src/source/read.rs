//! Streams a source's rows with binary COPY.

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use itertools::Itertools;
use millrace_codec::{CellError, Decoder};
use millrace_model::{Batch, Field, Type};
use tokio::sync::mpsc;

use super::{Position, Source, Tenant, clock::Clock};
use crate::{Doing, Result, Session, sql};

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
    /// Only rows whose `time` is at or after this.
    pub from: Option<DateTime<Utc>>,
    /// Only rows whose `time` is before this.
    pub to: Option<DateTime<Utc>>,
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
    /// Those whose `time` is in any of these ranges.
    During(Vec<std::ops::Range<DateTime<Utc>>>),
    /// Any few.
    Sample(u64),
}

/// How to read.
#[derive(Clone, Debug)]
pub struct Reading {
    pub columns: Vec<String>,
    /// Whether rows must come by cursor, then identity.
    pub ordered: bool,
    /// Whether rows that fail `where` come too, marked in [`KEEP`].
    pub unfiltered: bool,
    pub batch_rows: usize,
    pub batch_bytes: usize,
}

/// Rows as they were read.
pub struct Chunk {
    pub batch: Batch,
    /// Their size on the wire.
    pub bytes: usize,
    /// Values that cannot be represented. They are null in the batch.
    pub errors: Vec<CellError>,
}

/// One view of the source's database.
pub struct Snapshot {
    session: Session,
    /// The source's clock when it was taken.
    pub now: DateTime<Utc>,
    id: Option<String>,
}

impl Snapshot {
    /// Another connection with the same view.
    pub(super) async fn share(&self, source: &Source) -> Result<Option<Session>> {
        let Some(id) = &self.id else { return Ok(None) };
        let mut session = source.database.companion().await?;
        session.run(format!("{BEGIN}; set transaction snapshot {}", sql::literal(id))).await?;
        Ok(Some(session))
    }

    pub async fn end(self) -> Result<()> {
        self.session.end("rollback").await
    }
}

/// A read lasts as long as its rows take to process, whatever the server's defaults.
const BEGIN: &str = "begin isolation level repeatable read read only;
    set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0";

impl Source {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let mut session = self.database.session().await?;
        session.run(BEGIN).await?;
        let taken = sqlx::query_as("select clock_timestamp(), case when $1 then pg_export_snapshot() end");
        let (now, id) = taken.bind(!self.joins.is_empty()).fetch_one(&mut *session).await?;
        Ok(Snapshot { session, now, id })
    }

    /// Sends the selected rows, pausing while `chunks` is full and stopping if it is closed.
    pub async fn read(
        &self,
        snapshot: &mut Snapshot,
        selection: &Selection,
        reading: &Reading,
        chunks: mpsc::Sender<Chunk>,
    ) -> Result<()> {
        let (fields, select): (Vec<Field>, Vec<String>) = self.select_list(reading).into_iter().unzip();
        let statement = format!(
            "copy (select {} from {} where {} {}) to stdout (format binary)",
            select.join(", "),
            self.from,
            self.condition(selection, reading),
            self.ending(selection, reading),
        );
        let mut decoder = Decoder::new(fields.into());
        let cut = |decoder: &mut Decoder| Chunk {
            bytes: decoder.bytes(),
            batch: decoder.finish(),
            errors: decoder.take_errors(),
        };
        let streamed: Result<()> = async {
            let mut messages = snapshot.session.copy_out_raw(&statement).await?;
            while let Some(message) = messages.try_next().await? {
                decoder.push_copy(&message)?;
                let full = decoder.rows() >= reading.batch_rows || decoder.bytes() >= reading.batch_bytes;
                if full && decoder.rows() > 0 && chunks.send(cut(&mut decoder)).await.is_err() {
                    return Ok(());
                }
            }
            if decoder.rows() > 0 {
                // A receiver that has gone has its own error to report.
                chunks.send(cut(&mut decoder)).await.ok();
            }
            Ok(())
        }
        .await;
        streamed.doing(|| format!("reading {}", self.label))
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

    fn condition(&self, selection: &Selection, reading: &Reading) -> String {
        let mut conditions =
            vec![self.of_tenants(selection.tenants.as_deref()), self.within(selection.from, selection.to)];
        if !reading.unfiltered {
            conditions.push(format!("s.{}", sql::name(KEEP)));
        }
        if self.horizon.is_set() {
            conditions
                .push(format!("{} is not true", self.behind(&self.horizon, |name| format!("s.{}", sql::name(name)))));
        }
        match &selection.rows {
            Rows::All | Rows::Sample(_) => {}
            Rows::Range { after, through } => {
                conditions.extend(self.cursor.iter().map(|c| c.between(*after, *through)))
            }
            Rows::During(ranges) => {
                conditions.push(sql::any(ranges.iter().map(|range| self.within(Some(range.start), Some(range.end)))))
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
        sql::all(conditions)
    }

    /// The condition for rows whose `time` is in a range.
    pub(super) fn within(&self, from: Option<DateTime<Utc>>, to: Option<DateTime<Utc>>) -> String {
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
        Clock::of(&field.ty, self.definition.zone).instant(Position::of(column, &field.ty, row)?)
    }

    fn ending(&self, selection: &Selection, reading: &Reading) -> String {
        let order = self.cursor.iter().map(|cursor| &cursor.name).chain(&self.identity).unique();
        let order = order.map(|name| format!("s.{}", sql::name(name))).join(", ");
        match selection.rows {
            Rows::Sample(rows) => format!("limit {rows}"),
            _ if reading.ordered && !order.is_empty() => format!("order by {order}"),
            _ => String::new(),
        }
    }
}
