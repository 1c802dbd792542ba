//! The status table of intervals, and the closing of loads.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::AssertSqlSafe;

use super::{Inboxes, POSITION, StoredInbox};
use crate::{Result, source::Source};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Interval {
    pub starts_at: DateTime<Utc>,
    /// `open`, `loaded` or `closed`.
    pub state: String,
    pub delivered: Vec<String>,
    pub missing: Vec<String>,
    pub rows: i64,
    pub duplicates: i64,
    pub opened_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
}

/// An interval that has files in the inbox.
#[derive(Clone, Debug, Serialize)]
pub struct OpenInterval {
    pub starts_at: DateTime<Utc>,
    pub delivered: Vec<String>,
    pub missing: Vec<String>,
}

impl Inboxes<'_> {
    /// Opens the intervals that are new, and notes who has delivered. Gives those that still take files, each with
    /// the seconds for which it has been open.
    ///
    /// If `found` is `whole`, any other open interval has lost its files, and starts anew with the next.
    pub async fn open_intervals(
        self,
        pipeline: &str,
        found: &[OpenInterval],
        whole: bool,
    ) -> Result<Vec<(DateTime<Utc>, f64)>> {
        let mut tx = self.store.begin().await?;
        // Servers that look at the same time are serialised, so that they cannot deadlock.
        let lock = sqlx::query(
            "select pg_advisory_xact_lock(hashtextextended(concat_ws('/', 'millrace', 'intervals', $1, $2), 0))",
        );
        lock.bind(self.project()).bind(pipeline).execute(&mut *tx).await?;
        sqlx::query(
            "with found as (select * from jsonb_to_recordset($3) as (starts_at timestamptz, delivered text[], missing text[])),
                  emptied as (delete from millrace.intervals where (project, pipeline, state) = ($1, $2, 'open')
                              and $4 and starts_at not in (select starts_at from found))
             insert into millrace.intervals as i (project, pipeline, starts_at, delivered, missing)
             select $1, $2, * from found order by starts_at
             on conflict (project, pipeline, starts_at) do update set delivered = excluded.delivered, missing = excluded.missing
             where i.state = 'open' and (i.delivered, i.missing) <> (excluded.delivered, excluded.missing)",
        )
        .bind(self.project())
        .bind(pipeline)
        .bind(sqlx::types::Json(found))
        .bind(whole)
        .execute(&mut *tx)
        .await?;
        let open = sqlx::query_as(
            "select starts_at, extract(epoch from clock_timestamp() - opened_at)::float8 from millrace.intervals
             where (project, pipeline, state) = ($1, $2, 'open')",
        );
        let open = open.bind(self.project()).bind(pipeline).fetch_all(&mut *tx).await?;
        tx.commit().await.map(|()| open)
    }

    /// The first intervals that are not closed, and the latest that is, in order.
    pub async fn current_intervals(self, pipeline: &str, limit: i64) -> Result<Vec<Interval>> {
        let found = sqlx::query_as(
            "(select * from millrace.intervals where (project, pipeline) = ($1, $2) and state <> 'closed' order by starts_at limit $3)
             union all
             (select * from millrace.intervals where (project, pipeline, state) = ($1, $2, 'closed') order by starts_at desc limit 1)
             order by starts_at",
        );
        Ok(found.bind(self.project()).bind(pipeline).bind(limit).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Closes the loads through a position, with their intervals, now that all of `readers` have them.
    /// After a `reset` the other loads that are in the table are surveyed anew too, since `time` may have changed.
    pub async fn close_loads(
        self,
        inbox: &StoredInbox,
        source: &Source,
        through: i64,
        readers: &[String],
        reset: bool,
    ) -> Result<()> {
        let counted_by = source.counted_by();
        let tenant = counted_by.tenant.unwrap_or("null".to_owned());
        let time = counted_by.time.unwrap_or("now()".to_owned());
        // The user's expressions see only the table's columns.
        sqlx::query(AssertSqlSafe(format!(
            "with closed as (
                 update millrace.loads l set closed_at = coalesce(l.closed_at, clock_timestamp()), newest = (
                     select coalesce(jsonb_agg(jsonb_build_array(tenant, newest)), '[]') from (
                         select ({tenant})::text as tenant, least(greatest(max({time}), '1970-01-01Z'), '9000-01-01Z') as newest
                         from {table} where {POSITION} > l.after and {POSITION} <= l.through group by 1) tenants)
                 where l.inbox_id = $1 and not l.trimmed and l.through <= $2 and (l.closed_at is null or $4)
                 returning l.starts_at, l.closed_at),
             intervals as (
                 update millrace.intervals i set state = 'closed', closed_at = closed.closed_at from closed
                 where (i.project, i.pipeline, i.starts_at, i.state) = ($5, $6, closed.starts_at, 'loaded'))
             update millrace.inboxes
             set readers = $3, news_at = case when $4 or exists (select from closed) then clock_timestamp() else news_at end
             where id = $1 and ($4 or readers <> $3 or exists (select from closed))",
            table = inbox.table(),
        )))
        .bind(inbox.id)
        .bind(through)
        .bind(readers)
        .bind(reset)
        .bind(self.project())
        .bind(&inbox.pipeline)
        .execute(&mut *self.connection().await?)
        .await?;
        Ok(())
    }
}
