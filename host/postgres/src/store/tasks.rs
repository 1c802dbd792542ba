//! Tasks: who holds each (pipeline, shard, tenant), and how it last did. Triggers keep them in step with runs.

use chrono::{DateTime, Utc};
use millrace_model::definition::Pipeline;

use super::{Lease, RunState, Tasks};
use crate::{
    Result, Transaction,
    source::{Position, Tenant},
};

/// Some of a shard's tasks going from one lease to another. Without a lease they are free.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub pipeline: String,
    pub shard: String,
    pub from: Option<Lease>,
    pub to: Option<Lease>,
    pub tasks: u64,
}

/// What the end of a run means for its tasks.
pub struct TaskOutcome {
    /// If not, they are due again.
    pub is_seen_through: bool,
    /// The tenants that failed, if all others succeeded.
    pub tenant_errors: Option<Vec<(Tenant, String)>>,
}

/// Which tasks to list.
#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    pub pipeline: Option<String>,
    pub shard: Option<String>,
    pub node: Option<String>,
    pub offset: i64,
    /// Default: all.
    pub limit: Option<u32>,
}

/// Where some tasks are, and how the worst of them does.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Placement {
    pub pipeline: String,
    pub shard: String,
    pub node: Option<String>,
    pub preferred_node: Option<String>,
    /// `connected`, `unreachable` or `unknown`, as the responsible node last found the shard.
    pub connection: String,
    pub connection_error: Option<String>,
    /// All that was committed in the source before then has been read.
    pub caught_up_at: Option<DateTime<Utc>>,
    pub lag_seconds: Option<f64>,
    /// The latest failure, even if a run has succeeded since.
    pub error: Option<String>,
    pub failed_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredTask {
    #[sqlx(flatten)]
    pub placement: Placement,
    pub tenant: Tenant,
    pub due_at: Option<DateTime<Utc>>,
    pub run_id: Option<i64>,
    /// How its last run went for it.
    pub state: Option<RunState>,
    /// The lowest of its outputs' checkpoints.
    pub position: Option<Position>,
    #[sqlx(json(nullable))]
    pub cursor_type: Option<millrace_model::Type>,
}

/// The tasks of one shard that one node holds, or that none does.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct TaskGroupStatus {
    #[sqlx(flatten)]
    pub placement: Placement,
    pub tasks: i64,
    /// How many of them did not complete their last run.
    pub failing: i64,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct FailingTask {
    shard: String,
    by_tenant: bool,
    tenant: Tenant,
    pub error: String,
}

impl Tasks<'_> {
    /// Gives a pipeline tasks for the shards of its definition, and takes away those of others.
    pub(super) async fn define(self, tx: &mut Transaction, name: &str, definition: &Pipeline) -> Result<()> {
        let source = &definition.source;
        let in_force = source.shards().into_iter().filter(|shard| !shard.retired);
        let (shards, nodes): (Vec<_>, Vec<_>) =
            in_force.map(|shard| (shard.name, shard.node.or_else(|| definition.node.clone()))).unzip();
        // Where rows change they may change tenant, and a run that rebuilds does so for all tenants at once.
        let by_tenant = source.tenant.is_some() && source.cursor.is_some() && !source.capabilities().updates;
        let define = sqlx::query("select millrace.define_tasks($1, $2, $3, $4, $5)");
        define.bind(self.project()).bind(name).bind(shards).bind(nodes).bind(by_tenant).execute(&mut **tx).await?;
        Ok(())
    }

    /// Moves up to so many tasks, passing over those that another is moving. Gives whether it moved any.
    pub async fn transfer(self, transfer: &Transfer) -> Result<bool> {
        let moved = sqlx::query(
            "with moved as (
                 update millrace.tasks set lease = $5 where id = any (array(
                     select id from millrace.tasks where (project, pipeline, shard) = ($1, $2, $3) and lease is not distinct from $4
                     order by tenant limit $6 for update skip locked))
                 returning id)
             select pg_notify('millrace', $1) where exists (select from moved)",
        );
        let moved = moved.bind(self.project()).bind(&transfer.pipeline).bind(&transfer.shard);
        let moved = moved.bind(transfer.from).bind(transfer.to).bind(transfer.tasks as i64);
        Ok(moved.fetch_optional(&mut *self.connection().await?).await?.is_some())
    }

    /// Records that some tenants of a shard, or all, had nothing to read so many seconds ago.
    pub async fn note_caught_up(
        self,
        pipeline: &str,
        shard: &str,
        tenants: Option<&[Tenant]>,
        seconds_ago: f64,
    ) -> Result<()> {
        let note = sqlx::query("select millrace.note_caught_up($1, $2, $3, $4, now() - make_interval(secs => $5))");
        let note = note.bind(self.project()).bind(pipeline).bind(shard).bind(tenants).bind(seconds_ago);
        Ok(note.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// Those that are failing come first, then by pipeline, shard and tenant.
    pub async fn list(self, filter: &TaskFilter) -> Result<Vec<StoredTask>> {
        let found = sqlx::query_as(
            "with lowest as materialized (
                 select o.pipeline, c.shard, array[case when by_tenant then c.tenant end] as key,
                        case when every(position is not null) then min(position) end as position
                 from millrace.outputs o join millrace.checkpoints c on c.output_id = o.id
                 join millrace.shards s on (s.project, s.pipeline, s.shard) = (o.project, o.pipeline, c.shard)
                 where o.project = $1 and ($2::text is null or o.pipeline = $2) and generation is null group by 1, 2, 3),
             page as (
                 select * from millrace.task_status
                 where project = $1 and ($2 is null or pipeline = $2) and ($3::text is null or shard = $3) and ($4::text is null or node = $4)
                 order by (state <> 'complete') is not true, pipeline, shard, tenant offset $5 limit $6)
             select t.*, position, nullif(s.state -> 'cursor_type', 'null') as cursor_type from page t
             left join lowest l on (l.pipeline, l.shard, l.key) = (t.pipeline, t.shard, array[t.tenant])
             left join millrace.sources s on (s.project, s.pipeline, s.shard) = (t.project, t.pipeline, t.shard)
             order by (t.state <> 'complete') is not true, t.pipeline, t.shard, t.tenant",
        );
        let found = found.bind(self.project()).bind(&filter.pipeline).bind(&filter.shard).bind(&filter.node);
        let found = found.bind(filter.offset).bind(filter.limit.map(i64::from)).persistent(false);
        let mut tx = Transaction::begin(self.store.database.companion().await?).await?;
        // Before the tables are first analysed, the planner would compare every task with every checkpoint.
        tx.run("set local enable_nestloop = off").await?;
        let found = found.fetch_all(&mut *tx).await?;
        tx.commit().await.map(|()| found)
    }

    /// Default: those of all pipelines.
    pub async fn groups(self, pipeline: Option<&str>) -> Result<Vec<TaskGroupStatus>> {
        let found = sqlx::query_as(
            "select pipeline, shard, node, preferred_node, connection, connection_error,
                    count(*) as tasks, count(*) filter (where state <> 'complete') as failing,
                    case when every(caught_up_at is not null) then min(caught_up_at) end as caught_up_at,
                    case when every(caught_up_at is not null) then max(lag_seconds) end as lag_seconds,
                    (array_agg(error order by state = 'complete', failed_at desc) filter (where error is not null))[1] as error,
                    (array_agg(failed_at order by state = 'complete', failed_at desc) filter (where error is not null))[1] as failed_at
             from millrace.task_status where project = $1 and ($2::text is null or pipeline = $2)
             group by 1, 2, 3, 4, 5, 6 order by 1, 2, 3",
        );
        Ok(found.bind(self.project()).bind(pipeline).fetch_all(&mut *self.connection().await?).await?)
    }

    /// A time before which all that was committed in the pipeline's source has been read.
    pub async fn caught_up_at(self, pipeline: &str) -> Result<Option<DateTime<Utc>>> {
        let found =
            sqlx::query_scalar("select max(caught_up_at) from millrace.last_runs where (project, pipeline) = ($1, $2)");
        Ok(found.bind(self.project()).bind(pipeline).fetch_one(&mut *self.connection().await?).await?)
    }

    /// The run that has left some of a pipeline's tasks unfinished, whatever has succeeded for the others since.
    pub async fn failing_run(self, pipeline: &str) -> Result<Option<i64>> {
        let found = sqlx::query_scalar(
            "select run_id from millrace.tasks where (project, pipeline) = ($1, $2) and state <> 'complete'
             order by state = 'aborted', finished_at desc limit 1",
        );
        Ok(found.bind(self.project()).bind(pipeline).fetch_optional(&mut *self.connection().await?).await?)
    }

    /// Those whose last run failed or timed out.
    pub async fn failing(self, pipeline: &str) -> Result<Vec<FailingTask>> {
        let found = sqlx::query_as(
            "select shard, by_tenant, tenant, coalesce(error, state) as error
             from millrace.tasks join millrace.shards using (project, pipeline, shard)
             where (project, pipeline) = ($1, $2) and state in ('error', 'timeout')",
        );
        Ok(found.bind(self.project()).bind(pipeline).fetch_all(&mut *self.connection().await?).await?)
    }
}

impl FailingTask {
    pub fn covers(&self, shard: &str, tenant: &Tenant) -> bool {
        self.shard == shard && (!self.by_tenant || self.tenant == *tenant)
    }
}
