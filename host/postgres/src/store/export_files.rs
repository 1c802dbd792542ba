//! The files that outputs have written, and which of them readers are to see.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use sqlx::AssertSqlSafe;

use super::{ExportFiles, Generation};
use crate::{Horizon, Result, Transaction, sink::Extent, source::Tenant, sql};

/// A transaction in which files are staged. None of them is swept while it lasts.
pub struct Staging {
    /// Unlike any other's, and in the order of `at`.
    pub name: String,
    /// Later than that of every commit of the output which had ended when this one began.
    pub at: DateTime<Utc>,
}

/// A file that has been staged.
pub struct NewFile {
    pub path: String,
    pub rows: u64,
    pub tenant: Tenant,
    pub earliest: Option<DateTime<Utc>>,
}

/// Files that are not yet where they belong. Only one of the lists has any.
#[derive(Default)]
pub struct DueFiles {
    pub retired: Vec<String>,
    pub staged: Vec<String>,
}

/// The key of the lock that a staging named `name` holds.
const STAGING_LOCK: &str = "hashtextextended('millrace/staging/' || name, 0)";
/// The files of output `$1` that readers see, or will once they are published.
const LIVE: &str = "output_id = $1 and generation is null and state <> 'retired'";

impl ExportFiles<'_> {
    pub async fn begin_staging(self, tx: &mut Transaction, output: i64) -> Result<Staging> {
        // The transaction is idle while the files are written.
        tx.run("set local idle_in_transaction_session_timeout = 0").await?;
        let begun = sqlx::query_as(AssertSqlSafe(format!(
            "with stamp as materialized (
                 select greatest(clock_timestamp(), max(committed_at) + interval '1 microsecond') as at
                 from millrace.export_files where output_id = $1)
             select name, at
             from stamp, concat(to_char(at at time zone 'UTC', 'YYYYMMDD\"T\"HH24MISSUS\"Z-\"'), pg_current_xact_id()) name,
                  pg_advisory_xact_lock({STAGING_LOCK})"
        )));
        let (name, at) = begun.bind(output).fetch_one(&mut **tx).await?;
        Ok(Staging { name, at })
    }

    pub async fn add(
        self,
        tx: &mut Transaction,
        output: i64,
        generation: Generation,
        staging: &Staging,
        files: Vec<NewFile>,
    ) -> Result<()> {
        let (paths, rows, tenants, times): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            files.into_iter().map(|file| (file.path, file.rows as i64, file.tenant, file.earliest)).multiunzip();
        let added = sqlx::query(
            "insert into millrace.export_files (output_id, generation, committed_at, state, path, rows, tenant, earliest)
             select $1, $2, $3, 'staged', * from unnest($4::text[], $5::bigint[], $6::text[], $7::timestamptz[])",
        );
        let added = added.bind(output).bind(generation).bind(staging.at);
        Ok(added.bind(paths).bind(rows).bind(tenants).bind(times).execute(&mut **tx).await.map(drop)?)
    }

    /// Records published files that the output is not known to have written.
    pub async fn add_found(self, tx: &mut Transaction, output: i64, paths: &[String]) -> Result<()> {
        let added = sqlx::query(
            "insert into millrace.export_files (output_id, state, path)
             select $1, 'published', unnest($2::text[]) on conflict do nothing",
        );
        Ok(added.bind(output).bind(paths).execute(&mut **tx).await.map(drop)?)
    }

    /// How many files readers are to see, and how many of those were found rather than written.
    pub async fn count(self, output: i64) -> Result<(i64, i64)> {
        let counted = format!("select count(*), count(*) - count(rows) from millrace.export_files where {LIVE}");
        Ok(sqlx::query_as(AssertSqlSafe(counted)).bind(output).fetch_one(&mut *self.connection().await?).await?)
    }

    /// The path of the latest file that readers are to see, or else that a rebuild holds back.
    pub async fn newest(self, tx: &mut Transaction, output: i64, generation: Generation) -> Result<Option<String>> {
        // Found files have no time. They are asked for apart, so that each part follows the index.
        let found = sqlx::query_scalar(
            "with files as not materialized (
                 select path, committed_at from millrace.export_files
                 where output_id = $1 and generation is not distinct from $2 and state <> 'retired')
             select coalesce((select path from files where committed_at is not null order by committed_at desc limit 1),
                             (select max(path) from files where committed_at is null))",
        );
        Ok(found.bind(output).bind(generation).fetch_one(&mut **tx).await?)
    }

    /// Up to `limit` files to remove or else to publish, oldest first. The caller must have the output's delivery lock.
    pub async fn due(self, tx: &mut Transaction, output: i64, limit: u32) -> Result<DueFiles> {
        let mut due = DueFiles::default();
        for (state, paths) in [("retired", &mut due.retired), ("staged", &mut due.staged)] {
            let found = sqlx::query_scalar(
                "select path from millrace.export_files
                 where output_id = $1 and generation is null and state = $2 and state <> 'published'
                 order by committed_at limit $3",
            );
            *paths = found.bind(output).bind(state).bind(i64::from(limit)).fetch_all(&mut **tx).await?;
            if !paths.is_empty() {
                break;
            }
        }
        Ok(due)
    }

    /// Records that the files have been removed or published.
    pub async fn settle(self, tx: &mut Transaction, output: i64, due: &DueFiles) -> Result<()> {
        let settled = sqlx::query(
            "with removed as (delete from millrace.export_files where output_id = $1 and path = any($2))
             update millrace.export_files set state = 'published' where output_id = $1 and path = any($3)",
        );
        Ok(settled.bind(output).bind(&due.retired).bind(&due.staged).execute(&mut **tx).await.map(drop)?)
    }

    /// Those of the named stagings whose transactions have ended, and the files that are recorded as staged since.
    /// Any other file of those stagings is of no use to anyone.
    pub async fn ended_stagings(self, output: i64, names: &[String]) -> Result<(Vec<String>, Vec<String>)> {
        let mut connection = self.connection().await?;
        let mut ended = Vec::new();
        // A statement holds its locks until it ends, and the server has room for only so many.
        for names in names.chunks(64) {
            let free = format!(
                "select name from unnest($1::text[]) name where pg_try_advisory_xact_lock_shared({STAGING_LOCK})"
            );
            let free = sqlx::query_scalar::<_, String>(AssertSqlSafe(free)).bind(names);
            ended.extend(free.fetch_all(&mut *connection).await?);
        }
        // In a later statement, whose snapshot has whatever they committed.
        let staged =
            sqlx::query_scalar("select path from millrace.export_files where output_id = $1 and state = 'staged'");
        Ok((ended, staged.bind(output).fetch_all(&mut *connection).await?))
    }

    /// Puts a rebuild's files in the place of the live ones in an extent. Gives the rows of the new and of the old.
    /// The caller must have the output's delivery lock.
    pub async fn promote(self, tx: &mut Transaction, output: i64, rebuild: i64, extent: &Extent) -> Result<(u64, u64)> {
        let promoted = sqlx::query_as(AssertSqlSafe(format!(
            "with old as (update millrace.export_files set state = 'retired' where {LIVE} and {} returning rows),
                  new as (update millrace.export_files set generation = null
                          where output_id = $1 and generation = $2 returning rows)
             select (select coalesce(sum(rows), 0)::bigint from new), (select coalesce(sum(rows), 0)::bigint from old)",
            within(extent)
        )));
        let (new, old): (i64, i64) = promoted.bind(output).bind(rebuild).fetch_one(&mut **tx).await?;
        Ok((new as u64, old as u64))
    }

    /// The live files that are known to have no row in an extent.
    pub async fn outside(self, output: i64, extent: &Extent) -> Result<Vec<String>> {
        let found = format!(
            "select path from millrace.export_files where {LIVE} and rows is not null and not ({})",
            within(extent)
        );
        let found = sqlx::query_scalar(AssertSqlSafe(found)).persistent(false);
        Ok(found.bind(output).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Each tenant that has files in an extent, with their earliest time if they have one.
    pub async fn earliest(self, output: i64, extent: &Extent) -> Result<Vec<(Tenant, Option<DateTime<Utc>>)>> {
        // The year 1 stands for all before it, such as `-infinity`.
        let found = sqlx::query_as(AssertSqlSafe(format!(
            "select {}, min(earliest) filter (where earliest >= '0002-01-01Z') from millrace.export_files
             where {LIVE} and {} and ({}) is not true group by 1",
            if extent.tenant_column.is_some() { "tenant" } else { "null::text" },
            within(extent),
            behind(&extent.skipped)
        )));
        Ok(found.persistent(false).bind(output).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Retires the published files behind a horizon, unless in a `dry_run`. Gives each tenant's rows in them.
    pub async fn expire(self, output: i64, horizon: &Horizon, dry_run: bool) -> Result<Vec<(Tenant, i64)>> {
        let expired = sqlx::query_as(AssertSqlSafe(format!(
            "with expired as (select * from millrace.export_files where {LIVE} and state = 'published' and {}),
                  retired as (update millrace.export_files set state = 'retired'
                              where not $2 and output_id = $1 and path in (select path from expired))
             select tenant, sum(rows)::bigint from expired group by 1 order by 1",
            behind(horizon)
        )));
        Ok(expired.persistent(false).bind(output).bind(dry_run).fetch_all(&mut *self.connection().await?).await?)
    }
}

/// The condition for files in an extent's tenant and range, which must not cut through any.
fn within(extent: &Extent) -> String {
    let tenant = extent.region.tenant.iter().map(|tenant| sql::one_of("tenant", "text", std::slice::from_ref(tenant)));
    let span = extent.region.times.span();
    let from = span.from.map(|from| format!("earliest >= {}", instant(from)));
    sql::all(tenant.chain(from).chain(span.to.map(|to| format!("earliest < {}", instant(to)))))
}

fn behind(horizon: &Horizon) -> String {
    horizon.behind(Some("tenant"), |cutoff| format!("earliest < {}", instant(cutoff)))
}

fn instant(instant: DateTime<Utc>) -> String {
    sql::time(instant, &millrace_model::Type::Timestamptz, Default::default())
}
