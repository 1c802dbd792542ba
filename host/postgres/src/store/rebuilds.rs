//! Rebuilds that are under way, and how their checkpoints become the live ones.

use chrono::{DateTime, Utc};
use millrace_model::TimeRange;

use super::{Checkpoint, Rebuilds, RunKind};
use crate::{Error, Result, Transaction, source::Tenant, sql::TableName};

/// A rebuild that is under way, or was interrupted and can go on.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredRebuild {
    /// Also the generation of its checkpoints.
    pub id: i64,
    /// That of its run. An incremental run rebuilds in order to refresh.
    pub kind: RunKind,
    pub pipelines: Vec<String>,
    pub scope: serde_json::Value,
    pub fingerprint: String,
    pub started_at: DateTime<Utc>,
}

impl StoredRebuild {
    pub fn is_reset_of(&self, pipeline: &str) -> bool {
        self.kind == RunKind::Reset && self.pipelines.iter().any(|name| name == pipeline)
    }

    /// The table in which it gathers the rows of its live table with the given number.
    pub fn table(&self, number: usize) -> TableName {
        TableName { schema: Some("millrace".to_owned()), table: format!("rebuild_{}_{number}", self.id) }
    }
}

impl Rebuilds<'_> {
    pub async fn list(self) -> Result<Vec<StoredRebuild>> {
        let found = sqlx::query_as("select * from millrace.rebuilds where project = $1 order by id");
        Ok(found.bind(self.project()).fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn add(
        self,
        tx: &mut Transaction,
        kind: RunKind,
        pipelines: &[String],
        scope: &serde_json::Value,
        fingerprint: &str,
    ) -> Result<StoredRebuild> {
        let added = sqlx::query_as(
            "insert into millrace.rebuilds (project, kind, pipelines, scope, fingerprint) values ($1, $2, $3, $4, $5) returning *",
        );
        Ok(added
            .bind(self.project())
            .bind(kind)
            .bind(pipelines)
            .bind(scope)
            .bind(fingerprint)
            .fetch_one(&mut **tx)
            .await?)
    }

    /// Removes a rebuild with its tables and whatever checkpoints it still has. Gives false if it was gone.
    pub async fn remove(self, tx: &mut Transaction, id: i64) -> Result<bool> {
        let removed = sqlx::query("delete from millrace.rebuilds where id = $1").bind(id).execute(&mut **tx).await?;
        let tables: Option<String> = sqlx::query_scalar(
            "select string_agg(format('millrace.%I', tablename), ', ') from pg_tables
             where schemaname = 'millrace' and starts_with(tablename, 'rebuild_' || $1 || '_')",
        )
        .bind(id)
        .fetch_one(&mut **tx)
        .await?;
        if let Some(tables) = tables {
            tx.run(format!("drop table {tables}")).await?;
        }
        Ok(removed.rows_affected() == 1)
    }

    /// Keeps every commit from the outputs' checkpoints, live or of the rebuild, until the transaction ends. Fails
    /// with [`Error::Fenced`] if one has committed since `known` was read, as a run that has lost its lock can.
    pub async fn fence(self, tx: &mut Transaction, rebuild: i64, outputs: &[i64], known: &[Checkpoint]) -> Result<()> {
        let found = sqlx::query_as(
            "select id, revision from millrace.checkpoints
             where output_id = any($2) and (generation is null or generation = $1) order by id for update",
        );
        let found: Vec<(i64, i64)> = found.bind(rebuild).bind(outputs).fetch_all(&mut **tx).await?;
        let committed = |(_, revision): &(i64, i64)| *revision > 0;
        let known = known.iter().map(|checkpoint| (checkpoint.id, checkpoint.revision)).filter(committed);
        if itertools::sorted(known).eq(found.into_iter().filter(committed)) { Ok(()) } else { Err(Error::Fenced) }
    }

    /// The tenant and time of each row that waits in a rebuild of an output, although the live table counts it.
    pub async fn newly_waiting(self, rebuild: i64, output: i64) -> Result<Vec<(Tenant, Option<DateTime<Utc>>)>> {
        let found = sqlx::query_as(
            "with entry as (select generation, shard, tenant, identity, happened_at
                            from millrace.ledger join millrace.checkpoints c on c.id = checkpoint_id
                            where output_id = $2 and kind in ('waiting', 'set_aside', 'replay'))
             select distinct tenant, happened_at from entry where generation = $1
               and (shard, identity) in (select shard, identity from entry where generation = $1
                                         except select shard, identity from entry where generation is null)",
        );
        Ok(found.bind(rebuild).bind(output).persistent(false).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Has a rebuild's checkpoints remember what the live rows were made with and why they are stale, where some stay.
    pub async fn inherit_provenance(self, tx: &mut Transaction, rebuild: i64) -> Result<()> {
        let inherit = sqlx::query(
            "update millrace.checkpoints rebuilt set (made_with, stale, unrepaired) = (live.made_with, live.stale, live.unrepaired)
             from millrace.checkpoints live
             where rebuilt.generation = $1 and live.generation is null and live.output_id = rebuilt.output_id",
        );
        Ok(inherit.bind(rebuild).execute(&mut **tx).await.map(drop)?)
    }

    /// Puts a rebuild's checkpoints in the place of the live ones, for every tenant or for one. A run that began
    /// with the old ones can no longer commit.
    pub async fn promote_checkpoints(
        self,
        tx: &mut Transaction,
        rebuild: i64,
        outputs: &[i64],
        tenant: Option<&Tenant>,
    ) -> Result<()> {
        let scope = "output_id = any($2) and (not $3 or tenant is not distinct from $4)";
        for statement in [
            // In a shard that was not read, the tenant begins anew. Without a checkpoint it would pass for a new one,
            // which has no rows behind those of the others.
            format!(
                "insert into millrace.checkpoints (generation, shard, output_id, tenant)
                 select $1, shard, output_id, tenant from millrace.checkpoints
                 where generation is null and $3 and {scope} and shard <> ''
                   and shard not in (select shard from millrace.checkpoints where generation = $1)"
            ),
            format!("delete from millrace.checkpoints where generation is null and $1::bigint is not null and {scope}"),
            format!(
                "update millrace.counted set generation = 0
                 where checkpoint_id in (select id from millrace.checkpoints where generation = $1 and {scope})"
            ),
            format!(
                "update millrace.checkpoints set generation = null, revision = revision + 1 where generation = $1 and {scope}"
            ),
        ] {
            let query = sqlx::query(sqlx::AssertSqlSafe(statement)).bind(rebuild).bind(outputs).bind(tenant.is_some());
            query.bind(tenant.and_then(Option::as_deref)).execute(&mut **tx).await?;
        }
        Ok(())
    }

    /// After a rebuild that stands exactly at the live checkpoints: puts its ledger entries in the
    /// place of the live ones in that range, and fences runs that began before.
    pub async fn promote_ledger(
        self,
        tx: &mut Transaction,
        rebuild: i64,
        outputs: &[i64],
        TimeRange { from, to }: TimeRange,
        tenant: Option<&Tenant>,
    ) -> Result<()> {
        let pairs = "with pair as (
            select live.id as live, rebuilt.id as rebuilt, tstzrange($2, $3) as times from millrace.checkpoints rebuilt
            join millrace.checkpoints live on live.generation is null and (live.output_id, live.shard) = (rebuilt.output_id, rebuilt.shard)
                                          and array[live.tenant] = array[rebuilt.tenant]
            where rebuilt.generation = $1 and rebuilt.output_id = any($6)
              and (not $4 or rebuilt.tenant is not distinct from $5))";
        for statement in [
            "update millrace.checkpoints set revision = revision + 1 from pair where id = pair.live",
            "delete from millrace.ledger using pair
             where checkpoint_id = pair.live and coalesce(happened_at <@ times, times = '(,)')",
            "insert into millrace.ledger
             select (json_populate_record(l, json_build_object('checkpoint_id', pair.live))).*
             from millrace.ledger l join pair on l.checkpoint_id = pair.rebuilt on conflict do nothing",
            // Those of a shard that has gone too, since one of its rows may yet come from the shard that it moved to.
            "delete from millrace.counted using millrace.checkpoints c
             where checkpoint_id = c.id and c.generation is null and (not $4 or c.tenant is not distinct from $5)
               and c.output_id in (select output_id from millrace.checkpoints join pair on id = pair.live)
               and coalesce(happened_at <@ tstzrange($2, $3), tstzrange($2, $3) = '(,)')",
            "insert into millrace.counted (output_id, generation, checkpoint_id, happened_at, identity)
             select output_id, 0, pair.live, happened_at, identity
             from millrace.counted join pair on checkpoint_id = pair.rebuilt on conflict do nothing",
        ] {
            let query =
                sqlx::query(sqlx::AssertSqlSafe(format!("{pairs} {statement}"))).bind(rebuild).bind(from).bind(to);
            query
                .bind(tenant.is_some())
                .bind(tenant.and_then(Option::as_deref))
                .bind(outputs)
                .execute(&mut **tx)
                .await?;
        }
        Ok(())
    }
}
