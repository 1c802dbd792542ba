//! Reads from the log which rows changed, and leaves the slot where it is.

use std::{collections::HashMap, ops::Range};

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use millrace_codec::text;
use millrace_model::Column;
use sqlx::{AssertSqlSafe, Row};
use tokio::sync::mpsc;

use super::{
    Log,
    message::{Cell, Message},
    slot::RELEASE,
};
use crate::{
    Doing, Error, Result, Session,
    source::{Changes, Position, Source, clock::Clock},
    sql,
};

const CHANGES_PER_MESSAGE: u64 = 4096;

/// A part of the log that has been read.
#[derive(Clone, Copy, Debug)]
pub struct LogSegment {
    pub through: Position,
    /// The transaction at `through`, if it is committed but not visible yet. Later changes were still reported.
    pub held_by: Option<u32>,
    /// How many rows were inserted, updated or deleted, or tables truncated.
    pub changes: u64,
    /// Whether rows changed whose identity the log does not tell.
    pub any_row: bool,
    /// Whether rows changed whose time, before or after, it does not tell.
    pub any_time: bool,
}

impl Log<'_> {
    /// Sends what changed from `after` on. It ends at `goal`, or after the transaction that makes `limit` messages.
    /// The limit counts from the slot's position, so it applies only if that is `after`.
    pub async fn read(
        &self,
        Range { start: after, end: goal }: Range<Position>,
        limit: Option<u64>,
        changes: mpsc::Sender<Changes>,
    ) -> Result<LogSegment> {
        let read: Result<LogSegment> = async {
            let mut session = self.slot.take().await?;
            let found = sqlx::query_scalar(
                "select (confirmed_flush_lsn - '0/0')::bigint from pg_replication_slots where slot_name = $1",
            );
            let confirmed: Option<Position> =
                found.bind(&self.slot.name).fetch_optional(&mut *session).await?.flatten();
            let confirmed = confirmed.filter(|confirmed| *confirmed <= after).ok_or(Error::Fenced)?;
            let limit = limit.filter(|_| confirmed == after).map(|limit| limit.min(i32::MAX as u64));

            let mut reader = Reader::new(self.source, after, goal, Visible::now(&mut session).await?);
            let question = format!("select data from {}", self.peek(goal, limit));
            let mut rows = sqlx::query(AssertSqlSafe(question)).persistent(false).fetch(&mut *session);
            let mut count = 0;
            while let Some(row) = rows.try_next().await? {
                let strange = || Error::Unsuitable("the log has a message that is not of `pgoutput`".to_owned());
                reader.take(Message::parse(row.try_get(0)?).ok_or_else(strange)?).ok_or_else(strange)?;
                count += 1;
                if count % CHANGES_PER_MESSAGE == 0 {
                    // A receiver that has gone has its own error to report.
                    changes.send(std::mem::take(&mut reader.changes)).await.ok();
                }
            }
            drop(rows);
            changes.send(reader.changes).await.ok();
            session.end(RELEASE).await?;
            if limit.is_some_and(|limit| count >= limit) {
                reader.segment.through = reader.segment.through.min(reader.last_end);
            }
            Ok(reader.segment)
        }
        .await;
        read.doing(|| format!("reading the log of {}", self.source.label))
    }

    /// Where the first transaction ends that changed the table between the slot's position and `goal`.
    pub async fn first_change(&self, goal: Position) -> Result<Option<Position>> {
        let mut session = self.slot.take().await?;
        let question = format!("select (max(lsn) - '0/0')::bigint from {}", self.peek(goal, Some(1)));
        let found = sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_one(&mut *session).await;
        let found = found.doing(|| format!("reading the log of {}", self.source.label))?;
        session.end(RELEASE).await?;
        Ok(found)
    }

    fn peek(&self, goal: Position, limit: Option<u64>) -> String {
        format!(
            "pg_logical_slot_peek_binary_changes({name}, '{}', {}, 'proto_version', '1', 'publication_names', {name})",
            goal.show_as_lsn(),
            limit.map_or("null".to_owned(), |limit| limit.to_string()),
            name = sql::literal(&self.slot.name),
        )
    }
}

/// The transactions that one snapshot sees, and so every later one. The log has only the low half of their ids.
struct Visible {
    next: u32,
    running: Vec<u32>,
}

impl Visible {
    async fn now(session: &mut Session) -> Result<Self> {
        let found = sqlx::query_as(
            "select pg_snapshot_xmax(s)::text::bigint, array(select pg_snapshot_xip(s)::text::bigint)
             from pg_current_snapshot() s",
        );
        let (next, running): (i64, Vec<i64>) = found.fetch_one(&mut **session).await?;
        Ok(Self { next: next as u32, running: running.into_iter().map(|xid| xid as u32).collect() })
    }

    fn sees(&self, xid: u32) -> bool {
        xid.wrapping_sub(self.next).cast_signed() < 0 && !self.running.contains(&xid)
    }
}

/// Where a table's rows have a column, and whether it is part of the replica identity.
type ColumnIndex = Option<(usize, bool)>;

/// Each partition is published as itself, with its own order of columns and its own replica identity.
struct Indexes {
    identity: Vec<ColumnIndex>,
    time: ColumnIndex,
}

struct Reader<'a> {
    source: &'a Source,
    after: Position,
    visible: Visible,
    tables: HashMap<u32, Indexes>,
    /// Whether the transaction at hand was dealt with before. A slot can go back in a crash.
    known: bool,
    last_end: Position,
    changes: Changes,
    segment: LogSegment,
}

impl<'a> Reader<'a> {
    fn new(source: &'a Source, after: Position, goal: Position, visible: Visible) -> Self {
        let segment = LogSegment { through: goal, held_by: None, changes: 0, any_row: false, any_time: false };
        let (tables, changes) = Default::default();
        Self { source, after, visible, tables, known: false, last_end: after, changes, segment }
    }

    /// Gives `None` for a change to a table that was never described.
    fn take(&mut self, message: Message<'_>) -> Option<()> {
        match message {
            Message::Begin { commit, xid } => {
                self.known = commit < self.after;
                if !self.known && commit < self.segment.through && !self.visible.sees(xid) {
                    (self.segment.through, self.segment.held_by) = (commit, Some(xid));
                }
            }
            Message::Commit { end } => self.last_end = self.last_end.max(end),
            Message::Relation { oid, columns } => {
                let definition = &self.source.definition;
                let index = |name: &String| {
                    let index = columns.iter().position(|(logged, _)| *logged == name.as_bytes())?;
                    (!definition.computed.contains_key(name)).then_some((index, columns[index].1))
                };
                let identity = self.source.identity.iter().map(index).collect();
                self.tables.insert(oid, Indexes { identity, time: definition.time.as_ref().and_then(index) });
            }
            Message::Other => {}
            _ if self.known => {}
            Message::Truncate => {
                self.segment.changes += 1;
                (self.segment.any_row, self.segment.any_time) = (true, true);
            }
            Message::Insert { oid, new: row } | Message::Delete { oid, old: row } => {
                self.segment.changes += 1;
                self.note(oid, |(index, _)| row.get(index).copied())?;
            }
            Message::Update { oid, old, new } => {
                self.segment.changes += 1;
                let before = |(index, identifies): (usize, bool)| match &old {
                    Some(old) => old.get(index).copied(),
                    None => new.get(index).copied().filter(|_| identifies),
                };
                self.note(oid, before)?;
                if old.is_some() {
                    let after =
                        |index: (usize, bool)| new.get(index.0).copied().filter(|cell| *cell != Cell::Unchanged);
                    self.note(oid, |index| after(index).or_else(|| before(index)))?;
                }
            }
        }
        Some(())
    }

    /// Notes one version of a row.
    fn note<'m>(&mut self, table: u32, cell: impl Fn((usize, bool)) -> Option<Cell<'m>>) -> Option<()> {
        let indexes = self.tables.get(&table)?;
        let value = |index: &ColumnIndex| match cell((*index)?)? {
            Cell::Text(bytes) => str::from_utf8(bytes).ok(),
            Cell::Null | Cell::Unchanged => None,
        };
        match indexes.identity.iter().map(|index| value(index).map(str::to_owned)).collect() {
            Some(identity) => self.changes.identities.push(identity),
            None => self.segment.any_row = true,
        }
        if !self.segment.any_time {
            match value(&indexes.time).and_then(|time| self.instant(time)) {
                Some(time) => self.changes.times.push(time),
                None => self.segment.any_time = true,
            }
        }
        Some(())
    }

    fn instant(&self, time: &str) -> Option<DateTime<Utc>> {
        let definition = &self.source.definition;
        let ty = &self.source.column(definition.time.as_deref()?)?.sql_type.ty;
        let value = Column::plain(text::parse(ty, [Some(time)]).ok()?);
        Clock::of(ty, definition.zone).instant(Position::of(&value, ty, 0)?)
    }
}

#[cfg(test)]
mod tests {
    use super::Visible;

    #[test]
    fn visibility_holds_where_transaction_ids_wrap_around() {
        let visible = Visible { next: 5, running: vec![u32::MAX - 1, 3] };
        let seen = [u32::MAX - 2, u32::MAX - 1, u32::MAX, 3, 4, 5, 6].map(|xid| visible.sees(xid));
        assert_eq!(seen, [true, false, true, false, true, false, false]);
    }
}
