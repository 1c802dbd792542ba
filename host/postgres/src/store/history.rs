//! Which figures count raw rows that have gone, and the rows by which a purge is noticed.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use millrace_model::TimeRange;
use sqlx::types::Json;

use super::{History, Sign};
use crate::{
    Horizon, Result, Transaction,
    source::{OldestRow, Tenant},
};

/// Buckets of one output and tenant that are not to be recomputed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Seal {
    pub tenant: Tenant,
    pub times: TimeRange,
}

/// Missing rows that have been taken for a purge.
#[derive(sqlx::FromRow)]
pub struct PresumedPurge {
    pub tenant: Tenant,
    pub seconds_ago: i64,
    /// How far the tenant's rows were known to be purged without it.
    pub certain: Option<DateTime<Utc>>,
}

impl History<'_> {
    /// For each tenant, the newest time among the removed raw rows that a pipeline's metrics count.
    pub async fn removals(self, pipeline: &str) -> Result<Horizon> {
        let found = sqlx::query_as("select tenant, newest from millrace.removals where (project, pipeline) = ($1, $2)");
        let found = found.bind(self.project()).bind(pipeline).fetch_all(&mut *self.connection().await?).await?;
        Ok(Horizon { default: None, tenants: found.into_iter().collect() })
    }

    pub async fn note_removal(self, pipeline: &str, tenant: &Tenant, newest: DateTime<Utc>) -> Result<()> {
        let noted = sqlx::query(
            "insert into millrace.removals as r values ($1, $2, $3, $4)
             on conflict (project, pipeline, tenant) do update
             set newest = greatest(r.newest, $4), certain = greatest(r.certain, $4)
             where r.newest < $4 or r.presumed_at is not null",
        );
        let noted = noted.bind(self.project()).bind(pipeline).bind(tenant).bind(newest);
        Ok(noted.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// As [`Self::note_removal`], for rows that only look purged. It can be taken back until it is confirmed.
    pub async fn presume_purge(self, pipeline: &str, tenant: &Tenant, newest: DateTime<Utc>) -> Result<()> {
        let noted = sqlx::query(
            "insert into millrace.removals as r values ($1, $2, $3, $4, now())
             on conflict (project, pipeline, tenant) do update
             set newest = $4, presumed_at = coalesce(r.presumed_at, now()),
                 certain = case when r.presumed_at is null then r.newest else r.certain end
             where r.newest < $4",
        );
        let noted = noted.bind(self.project()).bind(pipeline).bind(tenant).bind(newest);
        Ok(noted.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// Each tenant for which any of these pipelines has presumed a purge.
    pub async fn presumed_purges(self, tx: &mut Transaction, pipelines: &[&str]) -> Result<Vec<PresumedPurge>> {
        let found = sqlx::query_as(
            "select tenant, extract(epoch from now() - min(presumed_at))::int8 as seconds_ago, max(certain) as certain
             from millrace.removals where project = $1 and pipeline = any($2) and presumed_at is not null group by 1",
        );
        Ok(found.bind(self.project()).bind(pipelines).fetch_all(&mut **tx).await?)
    }

    pub async fn confirm_purge(self, tx: &mut Transaction, pipelines: &[&str], tenant: &Tenant) -> Result<()> {
        let confirm = sqlx::query(
            "update millrace.removals set presumed_at = null
             where project = $1 and pipeline = any($2) and tenant is not distinct from $3",
        );
        Ok(confirm.bind(self.project()).bind(pipelines).bind(tenant).execute(&mut **tx).await.map(drop)?)
    }

    /// Unseals the figures of a presumed purge, other than those from before `since`, and makes them stale.
    pub async fn take_back_purge(
        self,
        tx: &mut Transaction,
        pipelines: &[&str],
        tenant: &Tenant,
        since: Option<DateTime<Utc>>,
    ) -> Result<()> {
        const WHY: &str = "rows that were taken for purged have been deleted";
        let outputs = sqlx::query_scalar(
            "with presumed as (
                 select pipeline, greatest(certain, $4) as kept from millrace.removals
                 where project = $1 and pipeline = any($2) and tenant is not distinct from $3 and presumed_at is not null
                   and (newest <= greatest(certain, $4)) is not true),
             lowered as (update millrace.removals r set newest = kept from presumed p
                         where (r.project, r.pipeline) = ($1, p.pipeline) and r.tenant is not distinct from $3 and kept is not null),
             removed as (delete from millrace.removals r using presumed p
                         where (r.project, r.pipeline) = ($1, p.pipeline) and r.tenant is not distinct from $3 and kept is null)
             select id from millrace.outputs where project = $1 and pipeline in (select pipeline from presumed)",
        );
        let outputs = outputs.bind(self.project()).bind(pipelines).bind(tenant).bind(since);
        for output in outputs.fetch_all(&mut **tx).await? {
            self.store.checkpoints().mark_unrepaired(tx, output, std::slice::from_ref(tenant), WHY).await?;
        }
        self.confirm_purge(tx, pipelines, tenant).await
    }

    /// For metrics that were rebuilt from the rows that are left: every tenant's, or one's.
    pub async fn forget_removals(self, tx: &mut Transaction, pipeline: &str, tenant: Option<&Tenant>) -> Result<()> {
        let forget = sqlx::query(
            "delete from millrace.removals where (project, pipeline) = ($1, $2) and (not $3 or tenant is not distinct from $4)",
        );
        let forget = forget.bind(self.project()).bind(pipeline).bind(tenant.is_some());
        Ok(forget.bind(tenant.and_then(Option::as_deref)).execute(&mut **tx).await.map(drop)?)
    }

    /// Those that `removals` do not imply.
    pub async fn seals(self, output: i64) -> Result<Vec<Seal>> {
        let found =
            sqlx::query_as("select tenant, starts, ends from millrace.seals where output_id = $1 order by 1, 2");
        let found = found.bind(output).fetch_all(&mut *self.connection().await?).await?;
        Ok(found.into_iter().map(|(tenant, from, to)| Seal { tenant, times: TimeRange { from, to } }).collect())
    }

    pub async fn seal(self, tx: &mut Transaction, output: i64, seals: &[Seal]) -> Result<()> {
        if seals.is_empty() {
            return Ok(());
        }
        let add = sqlx::query(
            "insert into millrace.seals select $1, * from unnest($2::text[], $3::timestamptz[], $4::timestamptz[])
             on conflict do nothing",
        );
        let (tenants, starts, ends): (Vec<_>, Vec<_>, Vec<_>) =
            itertools::multiunzip(seals.iter().map(|seal| (&seal.tenant, seal.times.from, seal.times.to)));
        Ok(add.bind(output).bind(tenants).bind(starts).bind(ends).execute(&mut **tx).await.map(drop)?)
    }

    /// Removes the seals within a range, of one tenant or all.
    pub async fn unseal(
        self,
        tx: &mut Transaction,
        output: i64,
        tenant: Option<&Tenant>,
        times: TimeRange,
    ) -> Result<()> {
        let remove = sqlx::query(
            "delete from millrace.seals where output_id = $1 and (not $2 or tenant is not distinct from $3)
               and tstzrange(starts, ends) <@ tstzrange($4, $5)",
        );
        let remove = remove.bind(output).bind(tenant.is_some()).bind(tenant.and_then(Option::as_deref));
        Ok(remove.bind(times.from).bind(times.to).execute(&mut **tx).await.map(drop)?)
    }

    /// Those that are known by the given columns.
    pub async fn oldest_rows(self, pipeline: &str, shard: &str, finders: &[String]) -> Result<Vec<OldestRow>> {
        let found = sqlx::query_as(
            "select * from millrace.oldest_rows where (project, pipeline, shard, finders) = ($1, $2, $3, $4)",
        );
        let found = found.bind(self.project()).bind(pipeline).bind(shard).bind(finders);
        Ok(found.fetch_all(&mut *self.connection().await?).await?)
    }

    /// Keeps each row unless its tenant has an older one.
    pub async fn note_oldest_rows(
        self,
        tx: &mut Transaction,
        pipeline: &str,
        shard: &str,
        finders: &[String],
        rows: &[OldestRow],
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let note = sqlx::query(
            "with new as (select * from jsonb_to_recordset($5) new (tenant text, found_by text[], age bigint))
             insert into millrace.oldest_rows as o
             select $1, $2, $3, tenant, $4, found_by, age from new
             where not exists (select from millrace.oldest_rows known where (project, pipeline, shard, finders) = ($1, $2, $3, $4)
                                 and array[known.tenant] = array[new.tenant] and known.age <= new.age)
             order by tenant
             on conflict (project, pipeline, shard, tenant) do update
             set (finders, found_by, age) = ($4, excluded.found_by, excluded.age) where excluded.age < o.age or o.finders <> $4",
        );
        let note = note.bind(self.project()).bind(pipeline).bind(shard).bind(finders).bind(Json(rows));
        Ok(note.persistent(false).execute(&mut **tx).await.map(drop)?)
    }

    pub async fn forget_oldest_rows(self, tx: &mut Transaction, pipeline: &str, shard: &str) -> Result<()> {
        let forget = sqlx::query("delete from millrace.oldest_rows where (project, pipeline, shard) = ($1, $2, $3)");
        Ok(forget.bind(self.project()).bind(pipeline).bind(shard).execute(&mut **tx).await.map(drop)?)
    }

    /// Tells the pipelines that read a table that its rows have changed behind their cursors.
    pub async fn signal_readers(self, tx: &mut Transaction, table: &str, has_removed: bool) -> Result<()> {
        let registered = self.store.outputs().list_in(tx).await?;
        let readers = registered.iter().filter(|stored| stored.registration.reads_table(table));
        for name in readers.map(|stored| &stored.pipeline).collect::<BTreeSet<_>>() {
            match has_removed {
                true => self.expect_deletes(tx, name, None, None).await?,
                false => self.store.checks().signal(tx, name, None, Sign::Change).await?,
            }
        }
        Ok(())
    }

    /// Has the next check follow the rows that are missing, however many or old they are. That holds for one tenant or
    /// all. Those from before `since` may still have been purged.
    pub async fn expect_deletes(
        self,
        tx: &mut Transaction,
        pipeline: &str,
        tenant: Option<&Tenant>,
        since: Option<DateTime<Utc>>,
    ) -> Result<()> {
        let forget = sqlx::query(
            "delete from millrace.oldest_rows where (project, pipeline) = ($1, $2)
               and (not $3 or tenant is not distinct from $4) and (age < $5) is not true",
        );
        let forget = forget.bind(self.project()).bind(pipeline).bind(tenant.is_some());
        let forget = forget.bind(tenant.and_then(Option::as_deref)).bind(since.map(|at| at.timestamp_micros()));
        forget.execute(&mut **tx).await?;
        self.store.checks().signal(tx, pipeline, None, Sign::Removal).await
    }
}
