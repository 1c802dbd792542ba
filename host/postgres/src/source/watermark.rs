//! How far a source can be read without passing a row that is yet to be committed.
//!
//! Ids and times are given out before commit, so a row can appear below one that is already visible. But whoever
//! writes it began before that visible row was written. So:
//!
//! ```text
//! note the newest visible cursor -> list the open transactions that may write below it -> see them all end
//! ```
//!
//! Writers are never blocked. If they outlast a short wait, the run stops at what is known to be safe, and the
//! list is kept for the next run, so that transactions which always overlap cannot hold a source for ever.

use std::time::Duration;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::postgres::types::Oid;
use tokio::time::{Instant, sleep};

use super::{Cursor, Position, Probe, Source};
use crate::{Error, Result, Role};

/// If no more of the highest ids are missing, their rows were deleted. A check finds any that take their place.
const FEW_IDS: i64 = 1000;

/// A transaction's `now()` is fixed a moment before the transaction can be seen.
const MARGIN: Duration = Duration::from_millis(100);

/// How far a run may read.
#[derive(Clone, Debug, Default)]
pub struct Watermark {
    pub through: Option<Position>,
    /// What keeps it short of the newest row.
    pub held_by: Option<String>,
}

/// What one run tells the next about a source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// A position that is safe once these transactions have ended.
    pending: Option<(Position, Vec<String>)>,
    /// The highest value that the cursor's sequence was seen at.
    sequence: Option<i64>,
}

#[derive(sqlx::FromRow)]
struct Writer {
    id: String,
    /// None for a prepared transaction.
    pid: Option<i32>,
    role: Option<String>,
    /// None if it is prepared, or hidden from this role.
    began: Option<DateTime<Utc>>,
    /// Whether it has begun to write anything.
    is_writing: bool,
}

impl Source {
    /// Waits up to `patience` for the probe's newest row to become safe to read up to.
    ///
    /// A transaction that has written nothing may yet write its starting time. Unless `awaits_readers`, it is passed,
    /// and such a row is left to a repair.
    pub async fn watermark(
        &self,
        cursor: &Cursor,
        probe: &Probe,
        memory: &mut Memory,
        patience: Duration,
        awaits_readers: bool,
    ) -> Result<Watermark> {
        let Some(newest) = probe.newest else { return Ok(Watermark::default()) };
        let margin = MARGIN + cursor.rounding;
        if cursor.clock.is_some_and(|clock| clock.surely_from(probe.now - margin) <= newest) {
            sleep(margin).await;
        }
        let least_write = |writer: &Writer| Some(cursor.clock?.surely_from(writer.began? - cursor.rounding));
        let own_writes = cursor.clock.is_some() && self.may_be_written_by_loads().await?;
        let mut open = self.writers(cursor, own_writes).await?;
        open.retain(|writer| awaits_readers || writer.is_writing);
        open.retain(|writer| least_write(writer).is_none_or(|least| least <= newest));
        let awaited: Vec<String> = open.iter().map(|writer| writer.id.clone()).collect();
        // A transaction that is prepared may change its id, so any prepared one counts as awaited.
        let among = |writer: &Writer, ids: &[String]| writer.pid.is_none() || ids.contains(&writer.id);

        let deadline = Instant::now() + patience;
        let mut pause = Duration::from_millis(2);
        while !open.is_empty() && Instant::now() < deadline {
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(100));
            open = self.writers(cursor, own_writes).await?;
            open.retain(|writer| among(writer, &awaited));
        }
        // One that lies past the newest row was noted before the source went back, or for another cursor.
        let earlier = memory.pending.take().filter(|(position, _)| *position <= newest);
        if open.is_empty() {
            return Ok(Watermark { through: Some(newest), held_by: None });
        }

        let (ripe, unripe): (Vec<_>, Vec<_>) =
            earlier.into_iter().partition(|(_, ids)| !open.iter().any(|writer| among(writer, ids)));
        memory.pending = unripe.into_iter().next().or(Some((newest, awaited)));
        let below_writers = open.iter().map(least_write).min().flatten().map(|least| Position(least.0 - 1));
        let through = ripe.first().map(|(position, _)| *position).max(below_writers).map(|safe| safe.min(newest));
        Ok(Watermark { through, held_by: Some(open.iter().take(3).map(Writer::to_string).join(", ")) })
    }

    /// Whether the transactions in which Millrace loads this database, for any project, could write a row of the
    /// source. They cannot if it is a table that is no output, nor a parent or child of one, and no output has
    /// triggers or rules.
    pub(super) async fn may_be_written_by_loads(&self) -> Result<bool> {
        let Some(table) = self.relation.as_ref().filter(|relation| relation.is_table) else { return Ok(true) };
        let mut connection = self.database.connection().await?;
        let can_tell = sqlx::query_scalar(
            "select exists (select from pg_class c join pg_namespace n on n.oid = relnamespace
                            where (nspname, relname) = ('millrace', 'outputs')
                              and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select'))",
        );
        if !can_tell.fetch_one(&mut *connection).await? {
            return Ok(true);
        }
        let written = sqlx::query_scalar(
            "with recursive written (oid) as (
                 select c.oid from pg_class c join pg_namespace n on n.oid = relnamespace
                 where relkind in ('r', 'p')
                   and (nspname = 'millrace' or format('%I.%I', nspname, relname) in (select table_name from millrace.outputs))
                 union select inhrelid from pg_inherits join written on inhparent = oid),
             read (oid) as (select $1::oid union select inhrelid from pg_inherits join read on inhparent = oid)
             select exists (select from written join pg_class c using (oid)
                 where oid in (table read) or relnamespace <> 'millrace'::regnamespace
                   and (relhasrules or exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal)))",
        );
        Ok(written.bind(table.oid).fetch_one(&mut *connection).await?)
    }

    /// The open transactions that could write a row; with `own_writes`, Millrace's loads too.
    async fn writers(&self, cursor: &Cursor, own_writes: bool) -> Result<Vec<Writer>> {
        let mut connection = self.database.connection().await?;
        let table = self.relation.as_ref().filter(|relation| relation.is_table && cursor.clock.is_none());
        if let Some(table) = table {
            // An id is drawn under a lock on the sequence, and written under one on the table or a partition.
            let locked: Vec<Oid> = [table.oid].into_iter().chain(cursor.sequence).collect();
            let writers = sqlx::query_as(
                "with recursive family (oid) as (
                     select unnest($1::oid[]) union select inhrelid from pg_inherits join family on inhparent = oid)
                 select distinct l.virtualtransaction as id, l.pid, a.usename::text as role, a.xact_start as began,
                        true as is_writing
                 from pg_locks l left join pg_stat_activity a using (pid)
                 where l.mode = 'RowExclusiveLock' and l.relation in (select oid from family)
                   and l.database = (select oid from pg_database where datname = current_database())",
            );
            return Ok(writers.bind(locked).fetch_all(&mut *connection).await?);
        }
        // Any transaction may yet write its starting time. Its lock on itself is visible to every role.
        let mut readers = vec![Role::Source.application_name(), Role::Lock.application_name(), "pg_dump"];
        let own_writes = own_writes || cursor.clock.is_none();
        readers.extend((!own_writes).then(|| Role::Store.application_name()));
        // Transactions that are sent in one message share a starting time, so they are named by that and count as one.
        let mut writers: Vec<Writer> = sqlx::query_as(
            "select coalesce(l.pid || '@' || extract(epoch from a.xact_start), l.virtualtransaction) as id,
                    l.pid, a.usename::text as role, a.xact_start as began,
                    l.pid in (select pid from pg_locks where mode = 'RowExclusiveLock' and pid is not null) as is_writing
             from pg_locks l join pg_stat_activity a using (pid)
             where l.locktype = 'virtualxid' and l.virtualxid = l.virtualtransaction and a.datname = current_database()
               and a.usesysid is not null and a.application_name <> all($1)",
        )
        .bind(readers)
        .fetch_all(&mut *connection)
        .await?;
        // Asked second, so that a transaction which is being prepared shows in one list or the other.
        let prepared = sqlx::query_as(
            "select gid as id, null::int as pid, owner::text as role, null::timestamptz as began, true as is_writing
             from pg_prepared_xacts where database = current_database()",
        );
        writers.extend(prepared.fetch_all(&mut *connection).await?);
        Ok(writers)
    }

    /// Fails if the source has gone back behind `checkpoint`, since its next rows would then be passed over.
    pub async fn check_not_rewound(
        &self,
        cursor: &Cursor,
        checkpoint: Option<Position>,
        memory: &mut Memory,
    ) -> Result<()> {
        let reached = match (cursor.clock, cursor.sequence) {
            (Some(clock), _) => Some(("the database's clock", clock.shows(self.now().await?).0)),
            (None, sequence) => {
                let (visible, drawn, newest): (bool, i64, Option<i64>) = self
                    .ask_one(format!(
                        "select visible, coalesce(case when visible then pg_sequence_last_value(oid) end, 0),
                                case when not visible or {} then (select max({})::bigint from {}) end
                         from (select oid, coalesce(has_sequence_privilege(oid, 'select, usage'), false) as visible
                               from (select {}::oid) given (oid)) sequence",
                        memory.sequence.is_none() && checkpoint.is_some(),
                        cursor.column(),
                        self.outline,
                        sequence.map_or("null".to_owned(), |oid| oid.0.to_string()),
                    ))
                    .await?;
                if visible {
                    // A sequence that has not fallen is no sign of anything: rows may be given their ids by hand.
                    // Where it has not been seen yet, as after a reset, the rows must tell.
                    let fell = memory.sequence.map_or(newest.map(Position) < checkpoint, |seen| drawn < seen);
                    if !fell || checkpoint <= Some(Position(drawn)) {
                        memory.sequence = Some(drawn);
                    }
                    fell.then_some(("its sequence", drawn))
                } else {
                    let slack = if self.definition.is_checked() { FEW_IDS } else { 0 };
                    let newest = newest.filter(|newest| Some(Position(newest.saturating_add(slack))) < checkpoint);
                    newest.map(|newest| ("its newest row", newest))
                }
            }
        };
        match reached.zip(checkpoint) {
            Some(((what, value), checkpoint)) if value < checkpoint.0 => Err(Error::Unsuitable(format!(
                "{} has gone back: {what} is at {}, below the checkpoint at {}, so new rows would be missed\n  \
                 help: if the source was restored or its sequence restarted, rebuild with `millrace run --reset`",
                self.label,
                Position(value).show(&cursor.ty),
                checkpoint.show(&cursor.ty),
            ))),
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for Writer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.pid {
            Some(pid) => write!(f, "an open transaction of `{}` (pid {pid})", self.role.as_deref().unwrap_or("?"))?,
            None => f.write_str("a prepared transaction (see pg_prepared_xacts)")?,
        }
        self.began.iter().try_for_each(|began| write!(f, " since {}", began.format("%F %T UTC")))
    }
}
