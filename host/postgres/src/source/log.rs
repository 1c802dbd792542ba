//! A table's changes, as logical decoding gives them over an ordinary connection.
//!
//! A [`Position`] here is a place in the write-ahead log. It stands for the transactions whose commit record begins
//! before it, and is given out only when every snapshot taken afterwards sees those that wrote the table.

mod message;
mod read;
mod slot;
mod table;

use std::{collections::HashSet, time::Duration};

use itertools::Itertools;
use millrace_codec::{Decoder, text};
use millrace_model::Times;
pub use read::LogSegment;
pub use slot::{Slot, SlotState};
pub use table::{Layout, Traces};
use tokio::time::{Instant, sleep};

use super::{Position, Rows, Selection, Source, Tenant, read::Candidates};
use crate::{
    Doing, Error, Result, SqlColumn,
    catalog::Relation,
    query::{decode_row, finish_whole},
    sql,
};

/// From here on a standby can keep a copy of a slot.
const FAILOVER_SLOTS: u32 = 170_000;

/// Each the text of its columns.
type Identities = Vec<Vec<String>>;

/// The log of one source's table.
pub struct Log<'a> {
    source: &'a Source,
    table: &'a Relation,
    pub slot: Slot,
}

impl Position {
    /// Behind every slot, so that it is never taken for a position in one.
    pub const BEFORE_ANY_LOG: Self = Self(0);

    /// As PostgreSQL writes a place in its log.
    pub fn show_as_lsn(self) -> String {
        format!("{:X}/{:X}", self.0 >> 32, self.0 as u32)
    }
}

impl Source {
    /// `name` is that of the slot and of the publication.
    pub fn log(&self, name: String) -> Result<Log<'_>> {
        let table = self.relation.as_ref().ok_or_else(|| Error::Unsuitable("a query has no log".to_owned()))?;
        Ok(Log { source: self, table, slot: Slot::new(&self.database, name) })
    }

    /// The identities that a row has, whether it meets `where` or not; and those that none has.
    pub async fn present_and_absent(&self, identities: Identities) -> Result<(Identities, Identities)> {
        let mut found = self.has_rows(&identities, "true").await?.into_iter();
        Ok(identities.into_iter().partition(|_| found.next() == Some(true)))
    }

    /// For each identity, whether a read of some tenants or all would come to its row, whether that meets `where` or not.
    pub async fn would_read(&self, identities: &[Vec<String>], tenants: Option<Vec<Tenant>>) -> Result<Vec<bool>> {
        let Candidates { certain, by_time } =
            self.candidates(&Selection { rows: Rows::All, tenants, times: Times::All });
        self.has_rows(identities, &format!("{certain} and {by_time}")).await
    }

    async fn has_rows(&self, identities: &[Vec<String>], condition: &str) -> Result<Vec<bool>> {
        let names = |alias: &str| self.identity.iter().map(|name| format!("{alias}{}", sql::name(name))).join(", ");
        let question = format!(
            "select \"#place\" - 1 from unnest({}) with ordinality as k ({}, \"#place\")
             where exists (select from {} where ({}) = ({}) and {condition})",
            self.arrays_of(identities),
            names(""),
            self.from,
            names("s."),
            names("k."),
        );
        let found: HashSet<(i64,)> = self.ask(question).await?.into_iter().collect();
        Ok((0..identities.len() as i64).map(|place| found.contains(&(place,))).collect())
    }

    /// Identities in PostgreSQL's text, spelt as those of rows that are read, and so as the ledger has them.
    pub async fn respell(&self, identities: &[Vec<String>]) -> Result<Vec<Vec<String>>> {
        let columns = self.identity_columns();
        let question = format!(
            "select {} from unnest({}) as s ({})",
            columns.iter().map(|column| column.read_from("s")).join(", "),
            self.arrays_of(identities),
            columns.iter().map(|column| sql::name(&column.name)).join(", "),
        );
        let mut connection = self.database.connection().await?;
        let rows = sqlx::query(sqlx::AssertSqlSafe(question)).persistent(false).fetch_all(&mut *connection).await?;
        let mut decoder = Decoder::new(columns.iter().map(|column| column.field()).collect());
        rows.iter().for_each(|row| decode_row(&mut decoder, row, 0));
        let batch = finish_whole(&mut decoder)?;
        let identity = |row| batch.pairs().filter_map(|(field, column)| text::cell(&field.ty, column, row)).collect();
        Ok((0..batch.rows()).map(identity).collect())
    }

    fn identity_columns(&self) -> Vec<&SqlColumn> {
        self.identity.iter().filter_map(|name| self.column(name)).collect()
    }

    /// An array for each column of the identity.
    fn arrays_of(&self, identities: &[Vec<String>]) -> String {
        let array = |(part, column): (usize, &SqlColumn)| {
            let texts = sql::text_array(identities.iter().map(|identity| identity[part].as_str()));
            format!("{texts}::{}[]", column.sql_type.name)
        };
        self.identity_columns().into_iter().enumerate().map(array).join(", ")
    }
}

impl Log<'_> {
    /// Makes the slot anew, and the publication unless it is as it should be. That waits for every transaction that
    /// has written anything on the server. Gives where the slot begins.
    ///
    /// The table must have passed [`Self::check`], or its updates and deletes may fail from now on.
    pub async fn create(&self) -> Result<Position> {
        let name = &self.slot.name;
        let published = self.publication().await?.is_some();
        let statement = self.publishing().await?;
        let created: Result<i64> = async {
            let mut session = self.slot.take().await?;
            self.slot.drop_in(&mut session).await?;
            if !published {
                // First, since a change is decoded with the catalog as it was at the time.
                let name = sql::name(name);
                session
                    .run(format!("{}; drop publication if exists {name}; {statement}; commit", slot::BEGIN_PUBLISHING))
                    .await?;
            }
            let create = sqlx::query_scalar(sqlx::AssertSqlSafe(format!(
                "select (lsn - '0/0')::bigint from pg_create_logical_replication_slot($1::name, 'pgoutput'{})",
                if session.server_version_num() >= Some(FAILOVER_SLOTS) { ", failover => true" } else { "" },
            )));
            let start = create.bind(name).fetch_one(&mut *session).await?;
            session.end(slot::RELEASE).await?;
            Ok(start)
        }
        .await;
        let start = created.doing(|| format!("creating replication slot `{name}`"))?;
        self.outlast_writers(None).await?;
        Ok(Position(start))
    }

    /// A position past all that has been committed. Some of that may not be visible yet.
    pub async fn end(&self) -> Result<Position> {
        const FLUSHED: &str = "(pg_current_wal_flush_lsn() - '0/0')::bigint";
        let question = format!("select {FLUSHED}, pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()");
        let (flushed, unflushed) = self.source.ask_one::<(i64, bool)>(question).await?;
        if !unflushed {
            return Ok(Position(flushed));
        }
        // Decoding sees only what is on disk, which an asynchronous commit may not be. A commit of ours puts it there.
        let flush = "set local synchronous_commit = local; select pg_logical_emit_message(true, 'millrace', '')";
        let mut tx = self.source.database.begin().await?;
        tx.run(flush).await?;
        tx.commit().await?;
        Ok(Position(self.source.ask_one::<(i64,)>(format!("select {FLUSHED}")).await?.0))
    }

    /// The present position, found without decoding; unless writers of the table stay open longer than `patience`.
    pub async fn present(&self, patience: Duration) -> Result<Option<Position>> {
        let end = self.end().await?;
        Ok(self.outlast_writers(Some(Instant::now() + patience)).await?.then_some(end))
    }

    /// Waits until the transactions that write the table now have ended. They give up their locks only once they
    /// are visible, which is some time after their commit is in the log.
    async fn outlast_writers(&self, deadline: Option<Instant>) -> Result<bool> {
        let question = format!(
            "select distinct virtualtransaction from pg_locks
             where database = (select oid from pg_database where datname = current_database())
               and (relation = {0} or {0}::oid in (select pg_partition_ancestors(relation)::oid))
               and granted and mode in ('RowExclusiveLock', 'AccessExclusiveLock')",
            self.table.oid.0
        );
        let mut writers = self.source.ask::<(String,)>(question.clone()).await?;
        while !writers.is_empty() {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
            sleep(Duration::from_millis(20)).await;
            let still = self.source.ask::<(String,)>(question.clone()).await?;
            writers.retain(|writer| still.contains(writer));
        }
        Ok(true)
    }
}
