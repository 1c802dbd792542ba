//! What all schedulers go by: how far each schedule has been served, who holds which tasks, and how those last did.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Lease, RunState, Schedules};
use crate::{Process, Result, source::Tenant};

/// Where a project stood at one moment.
#[derive(Clone, Debug, Default, sqlx::FromRow)]
pub struct ClusterState {
    /// The database's clock, which is the one that all nodes go by.
    pub now: DateTime<Utc>,
    #[sqlx(json)]
    pub pipelines: HashMap<String, PipelineState>,
    /// The nodes that take tasks, by their leases and names, oldest first.
    #[sqlx(json)]
    pub nodes: Vec<(Lease, String)>,
    #[sqlx(json)]
    pub holdings: Vec<Holding>,
    /// What is held under the store's lease, unless that has ended.
    #[sqlx(json)]
    pub task_groups: Vec<OwnTaskGroup>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct PipelineState {
    /// Whether an incremental run is under way, in any process.
    pub is_running: bool,
    /// Whether any task is.
    pub is_due: bool,
    pub last: Option<LastRuns>,
    /// For a source of files, when a load was last closed.
    pub news_at: Option<DateTime<Utc>>,
    pub marks: HashMap<JobKind, Mark>,
}

/// The latest incremental runs or resets that have ended, one for each of a pipeline's tasks that has had any.
#[derive(Clone, Debug, Deserialize)]
pub struct LastRuns {
    /// Complete only if all are.
    pub state: RunState,
    pub first_started_at: DateTime<Utc>,
    /// None if a task has had no run.
    pub first_finished_at: Option<DateTime<Utc>>,
    pub last_finished_at: DateTime<Utc>,
    /// All that was committed in the source before this has been read.
    pub caught_up_at: Option<DateTime<Utc>>,
}

/// How many of a shard's tasks have one lease, which may have ended.
#[derive(Clone, Debug, Deserialize)]
pub struct Holding {
    pub pipeline: String,
    pub shard: String,
    pub preferred_node: Option<String>,
    pub lease: Option<Lease>,
    pub tasks: u64,
}

/// The tasks of one shard that this node holds.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct OwnTaskGroup {
    pub pipeline: String,
    pub shard: String,
    pub tenants: Vec<Tenant>,
    /// Those of them that are due.
    pub due: Vec<Tenant>,
    /// Whether the shard has no other tasks.
    pub is_whole: bool,
    /// Whether a command or a request is running the shard.
    pub is_taken: bool,
    /// Whether any has had no run, or did not complete its last.
    pub lacks_success: bool,
    pub last_started_at: Option<DateTime<Utc>>,
}

/// Something that is done for a pipeline from time to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum JobKind {
    Run,
    Retention,
    RebuildStale,
}

/// How far a schedule has been served.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Mark {
    pub schedule: String,
    pub at: DateTime<Utc>,
    pub state: MarkState,
    /// Why it fired, unless it is only armed.
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum MarkState {
    /// The schedule was first seen then.
    Armed,
    /// It fired then. For runs, that made every task due.
    Started,
    /// The housekeeping that started was cut short, and is due again.
    Owed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Cause {
    Schedule,
    After,
    Continuous,
}

impl Schedules<'_> {
    pub async fn cluster_state(self) -> Result<ClusterState> {
        let found = sqlx::query_as(
            "with running as (select pipeline, shard, lease from millrace.runs
                              where project = $1 and finished_at is null and kind = 'incremental'),
             holding as (
                 select pipeline, shard, lease, count(*) as tasks, count(*) over (partition by pipeline, shard) = 1 as is_whole,
                        array_agg(tenant) filter (where lease = $2) as tenants,
                        coalesce(array_agg(tenant) filter (where lease = $2 and due_at is not null), '{}') as due,
                        count(due_at) > 0 as is_due, max(state) filter (where state <> 'complete') as failure,
                        count(state) = count(*) as all_ran, min(started_at) as last_started_at,
                        min(finished_at) as first_finished_at, max(finished_at) as last_finished_at
                 from millrace.tasks where project = $1 group by pipeline, shard, lease),
             whole as (
                 select pipeline as name, bool_or(is_due) as is_due, coalesce(max(failure), 'complete') as state,
                        min(last_started_at) as first_started_at, max(last_finished_at) as last_finished_at,
                        case when every(all_ran) then min(first_finished_at) end as first_finished_at,
                        (select caught_up_at from millrace.last_runs l where (l.project, l.pipeline) = ($1, holding.pipeline))
                 from holding group by pipeline)
             select clock_timestamp() as now,
                 (select coalesce(json_object_agg(p.name, json_build_object(
                      'is_running', p.name in (select pipeline from running), 'is_due', is_due is true,
                      'last', case when last_finished_at is not null then to_json(whole) end,
                      'news_at', (select news_at from millrace.inboxes i where (i.project, i.pipeline) = ($1, p.name)),
                      'marks', (select coalesce(json_object_agg(duty, m), '{}') from millrace.schedule_marks m
                                where (m.project, m.pipeline) = ($1, p.name)))), '{}')
                  from millrace.pipelines p left join whole using (name) where project = $1 and not removed) as pipelines,
                 (select coalesce(json_agg(json_build_array(lease, name) order by joined_at, process), '[]')
                  from millrace.nodes where project = $1 and lease is not null) as nodes,
                 (select coalesce(json_agg(json_build_object(
                      'pipeline', pipeline, 'shard', shard, 'preferred_node', preferred_node, 'lease', lease, 'tasks', tasks)
                      order by pipeline, shard, lease), '[]')
                  from holding join millrace.shards using (pipeline, shard) where project = $1) as holdings,
                 (select coalesce(json_agg(json_build_object(
                      'pipeline', pipeline, 'shard', shard, 'tenants', tenants, 'due', due, 'is_whole', is_whole,
                      'is_taken', (pipeline, shard) in (select pipeline, shard from running where lease is null),
                      'lacks_success', failure is not null or not all_ran, 'last_started_at', last_started_at)
                      order by pipeline, shard), '[]')
                  from holding where lease = $2 and exists (select from millrace.nodes where lease = $2))
                 as task_groups",
        );
        let found = found.bind(self.project()).bind(self.store.lease);
        let mut cluster: ClusterState = found.fetch_one(&mut *self.connection().await?).await?;
        cluster.task_groups.iter_mut().for_each(|group| group.tenants.sort());
        Ok(cluster)
    }

    /// Moves a mark, unless another process has moved it from `from` first. Gives whether it did.
    /// Housekeeping that it starts is this process's until [`Self::end_job`].
    pub async fn move_mark(self, pipeline: &str, job: JobKind, from: Option<DateTime<Utc>>, to: &Mark) -> Result<bool> {
        let moved = sqlx::query(
            "insert into millrace.schedule_marks as m
             select project, name, $3, $4, $5, $6, $8, $9 from millrace.pipelines where (project, name) = ($1, $2)
             on conflict (project, pipeline, duty) do update
             set (schedule, at, state, cause, process) = ($4, $5, $6, $8, $9) where m.at = $7",
        );
        let process = (job != JobKind::Run && to.state == MarkState::Started).then(Process::this);
        let moved = moved.bind(self.project()).bind(pipeline).bind(job);
        let moved = moved.bind(&to.schedule).bind(to.at).bind(to.state).bind(from).bind(to.cause).bind(process);
        Ok(moved.execute(&mut *self.connection().await?).await?.rows_affected() == 1)
    }

    /// Ends this process's housekeeping, and leaves its mark in `state`.
    pub async fn end_job(self, pipeline: &str, job: JobKind, state: MarkState) -> Result<()> {
        let end = sqlx::query(
            "update millrace.schedule_marks set state = $5, process = null
             where (project, pipeline, duty, process) = ($1, $2, $3, $4)",
        );
        let end = end.bind(self.project()).bind(pipeline).bind(job).bind(Process::this()).bind(state);
        Ok(end.execute(&mut *self.connection().await?).await.map(drop)?)
    }
}
