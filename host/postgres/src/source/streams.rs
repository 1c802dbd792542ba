//! The connections of one read. They share a snapshot, and take the parts of a large range in turn.

use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::Field;
use tokio::{sync::mpsc, task::JoinSet};

use super::{Chunk, FailingRows, Position, Reading, Rows, Selection, Source, read::copy};
use crate::{
    Doing, Result, Session,
    snapshot::{Input, ReadTransaction, begin_long_read},
    sql,
};

/// A read of fewer batches is not worth dividing.
const LEAST_BATCHES: u64 = 4;
/// Parts of equal width differ in rows, so there are more of them than connections.
const PARTS_PER_CONNECTION: usize = 2;

/// One view of the source's database.
pub struct Snapshot {
    /// At least one.
    streams: Vec<ReadTransaction>,
    /// Conditions over `s`, of which each row meets exactly one.
    parts: Vec<String>,
    /// Another connection with the same view, until a [`super::Joiner`] takes it.
    pub(super) parents: Option<ReadTransaction>,
    /// The source's clock when it was taken.
    pub now: DateTime<Utc>,
}

impl Source {
    /// For a read over one connection.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.open_snapshot(vec![self.database.session().await?], &[]).await
    }

    /// For a read over up to `most` connections: as many as are free, if the rows are many and may come in any order.
    pub async fn snapshot_for(&self, selection: &Selection, reading: &Reading, most: usize) -> Result<Snapshot> {
        let is_divisible =
            most > 1 && !reading.ordered && reading.part.is_none() && reading.failing_rows == FailingRows::NotSought;
        // Citus reads its shards in parallel by itself, and shares no snapshot with them.
        let cursor = self
            .cursor
            .as_ref()
            .filter(|it| is_divisible && self.has_cursor_index(it) && self.distribution().is_none());
        let size = match (cursor, &selection.rows) {
            (Some(cursor), Rows::All) => self.range_size(cursor, None, Position(i64::MAX)).await?,
            (Some(cursor), Rows::Range { after, through }) => self.range_size(cursor, *after, *through).await?,
            _ => None,
        };
        let Some(size) = size.filter(|size| size.rows >= LEAST_BATCHES * reading.batch_rows as u64) else {
            return self.snapshot().await;
        };
        let mut sessions = vec![self.database.session().await?];
        sessions.extend(self.database.spare_sessions(most - 1).await);
        let parts = if sessions.len() > 1 { sessions.len() * PARTS_PER_CONNECTION } else { 1 };
        let cut =
            |part: usize| size.oldest.0.saturating_add_unsigned((size.width() / parts as f64 * part as f64) as u64);
        self.open_snapshot(sessions, &(1..parts).map(cut).dedup().map(Position).collect_vec()).await
    }

    /// Its parts end at the `cuts`, which are in order.
    async fn open_snapshot(&self, mut sessions: Vec<Session>, cuts: &[Position]) -> Result<Snapshot> {
        let count = sessions.len();
        if !self.joins.is_empty() {
            sessions.push(self.database.companion().await?);
        }
        let allow_row_security = self.definition.allow_row_security;
        let own = (0..count).map(|connection| Input {
            connection,
            from: &self.from,
            columns: &self.columns,
            allow_row_security,
        });
        let inputs = own.chain(self.joins.iter().map(|join| join.input(count))).collect();
        let mut streams = begin_long_read(sessions, inputs).await.doing(|| format!("reading {}", self.label))?;
        let now = sqlx::query_scalar("select clock_timestamp()").fetch_one(&mut *streams[0].session).await?;
        let mut parents = streams.split_off(count).pop();
        if let Some(parents) = &mut parents {
            parents.set_savepoint().await?;
        }
        Ok(Snapshot { streams, parts: self.parts_between(cuts), parents, now })
    }

    fn parts_between(&self, cuts: &[Position]) -> Vec<String> {
        let Some((cursor, last)) = self.cursor.as_ref().zip(cuts.last()) else { return vec![sql::all([])] };
        let starts = [None].into_iter().chain(cuts.iter().copied().map(Some));
        let bounded = starts.zip(cuts).map(|(after, through)| cursor.between(after, *through));
        let rest = format!("{} > {}", cursor.column(), cursor.literal(*last));
        bounded.chain([rest]).chain(cursor.nullable.then(|| format!("{} is null", cursor.column()))).collect()
    }
}

impl Snapshot {
    /// Nothing that was read counts unless this succeeds.
    pub async fn end(self) -> Result<()> {
        for mut stream in self.streams {
            stream.confirm().await?;
            stream.session.end("rollback").await?;
        }
        Ok(())
    }

    pub(super) fn first(&mut self) -> &mut ReadTransaction {
        &mut self.streams[0]
    }

    /// As [`copy`], for what `rows` makes of each part. Each connection has a task, so that they decode in parallel.
    /// If this fails or is cancelled, they are closed.
    pub(super) async fn copy_in_parts(
        &mut self,
        list: Vec<(Field, String)>,
        rows: impl Fn(&str) -> String,
        reading: &Reading,
        chunks: &mpsc::Sender<Chunk>,
    ) -> Result<()> {
        let parts = Arc::new(Mutex::new(self.parts.iter().map(|part| rows(part)).collect_vec().into_iter()));
        let mut tasks = JoinSet::new();
        for mut stream in self.streams.drain(..) {
            let parts = parts.clone();
            let list = list.clone();
            let reading = reading.clone();
            let chunks = chunks.clone();
            tasks.spawn(async move {
                let next = || parts.lock().expect("never poisoned").next().filter(|_| !chunks.is_closed());
                while let Some(rows) = next() {
                    copy(&mut stream, list.clone(), &rows, &reading, &chunks).await?;
                }
                Result::<_>::Ok(stream)
            });
        }
        while let Some(ended) = tasks.join_next().await {
            self.streams.push(ended.map_err(|_| sqlx::Error::WorkerCrashed)??);
        }
        Ok(())
    }
}
