//! A pipeline and where it stands, as the API shows it.

use chrono::{DateTime, Utc};
use millrace_engine::{
    self as engine, Engine,
    store::{StoredPipeline, TaskGroupStatus},
};
use millrace_schedule::Timetable;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Result, freshness::Freshness, inbox::InboxStatus, runs::Run, tasks::Share};

/// A pipeline's table of the project file, as JSON. The document takes its schema from that of the file.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Pipeline, value_type = Object)]
pub struct Definition(pub Value);

#[derive(Serialize, ToSchema)]
pub struct PipelineStatus {
    name: String,
    definition: Definition,
    updated_at: DateTime<Utc>,
    updated_by: String,
    /// Whether the project file has a pipeline of this name.
    in_file: bool,
    enabled: bool,
    paused: bool,
    /// When its schedule fires next, unless it is paused, disabled, continuous or has none.
    next_start: Option<DateTime<Utc>>,
    freshness: Freshness,
    /// The latest run that has ended, or the latest that left a task failing.
    last_run: Option<Run>,
    /// Runs that have not, with their progress.
    running: Vec<Run>,
    /// A failed retention run that no later one has made up for.
    failed_retention: Option<Run>,
    /// All that was committed in the source before then has been read.
    caught_up_at: Option<DateTime<Utc>>,
    /// When the last check of the whole source against the figures began.
    checked_at: Option<DateTime<Utc>>,
    /// Whether counted rows may have changed since then.
    unchecked_changes: bool,
    /// The figures that count rows which have left the source, and so are not recomputed.
    sealed: Vec<Sealed>,
    /// How many parents have gone whose rows stay counted.
    gone_parents: i64,
    /// The open transactions that kept the last run from the newest rows.
    held_by: Option<String>,
    /// How many rows are left out for their null cursor.
    null_cursors: i64,
    /// A reset that is under way, or was interrupted and can go on.
    reset: Option<Reset>,
    /// Whether any checkpoint is stale.
    stale: bool,
    /// Why staleness could not be judged in full.
    problem: Option<String>,
    /// Where changes are captured, one for each shard.
    slots: Vec<SlotStatus>,
    outputs: Vec<OutputStatus>,
    /// Set if the source is files.
    files: Option<InboxStatus>,
    /// Its tasks, by shard and node.
    shares: Vec<Share>,
}

/// The times between which one tenant's rows have left the source. An end that is null is open.
#[derive(Serialize, ToSchema)]
pub struct Sealed {
    /// Null for all.
    output: Option<String>,
    tenant: Option<String>,
    from: Option<DateTime<Utc>>,
    to: Option<DateTime<Utc>>,
}

impl From<engine::SealedHistory> for Sealed {
    fn from(engine::SealedHistory { output, tenant, from, to }: engine::SealedHistory) -> Self {
        Self { output, tenant, from, to }
    }
}

/// A replication slot.
#[derive(Serialize, ToSchema)]
pub struct SlotStatus {
    shard: String,
    name: String,
    /// How much log the source's server keeps for it.
    held_bytes: i64,
    /// How much more may be written before the server gives it up, if there is a limit.
    spare_bytes: Option<i64>,
    /// Why the pipeline cannot go on without a reset, or why the slot could not be looked at.
    problem: Option<String>,
}

impl From<engine::SlotStatus> for SlotStatus {
    fn from(engine::SlotStatus { shard, name, held_bytes, spare_bytes, problem }: engine::SlotStatus) -> Self {
        Self { shard, name, held_bytes, spare_bytes, problem }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Reset {
    started_at: DateTime<Utc>,
    pipelines: Vec<String>,
    /// Its `tenant`, `from` and `to`.
    #[schema(value_type = Object)]
    scope: Value,
}

#[derive(Serialize, ToSchema)]
pub struct OutputStatus {
    name: String,
    table: String,
    /// Columns that are null in the rows which were there before them, until a reset fills them.
    unfilled: Vec<String>,
    /// Whether its table has a time, and so a series.
    has_time: bool,
    /// Whether a reset can be limited to one tenant. Null for an export, and until the output has written rows.
    resets_by_tenant: Option<bool>,
    /// The same for a range of time.
    resets_by_time: Option<bool>,
    checkpoints: Vec<CheckpointStatus>,
}

#[derive(Serialize, ToSchema)]
pub struct CheckpointStatus {
    /// Empty for a source without shards.
    shard: String,
    tenant: Option<String>,
    /// The cursor's value, as PostgreSQL writes it.
    position: Option<String>,
    updated_at: DateTime<Utc>,
    /// Rows that wait for a parent.
    waiting: i64,
    /// Of those, how many have waited longer than their join's `wait`.
    overdue: i64,
    set_aside: i64,
    /// What has changed since the rows were made, or could not be repaired. A reset brings them up to date.
    stale: Vec<String>,
    /// Why the last run for its shard and tenant failed, if it did.
    error: Option<String>,
}

impl PipelineStatus {
    pub async fn of(engine: &Engine, pipeline: StoredPipeline) -> Result<Self> {
        let status = engine.status(&pipeline).await?;
        let task_groups = engine.tasks().groups(Some(&pipeline.name)).await?;
        Ok(Self::new(pipeline, status, task_groups))
    }

    pub fn new(pipeline: StoredPipeline, status: engine::PipelineStatus, task_groups: Vec<TaskGroupStatus>) -> Self {
        let timetable = pipeline.definition.schedules().and_then(|it| Timetable::new(it.as_slice()).ok());
        let next_start =
            timetable.as_ref().filter(|_| status.enabled && !status.paused).and_then(|it| it.next_after(Utc::now()));
        Self {
            freshness: Freshness::of(&status, &task_groups, timetable.as_ref()),
            shares: task_groups.into_iter().map(Into::into).collect(),
            definition: Definition(json!(pipeline.definition)),
            in_file: pipeline.applied.is_some(),
            name: pipeline.name,
            updated_at: pipeline.updated_at,
            updated_by: pipeline.updated_by,
            enabled: status.enabled,
            paused: status.paused,
            next_start,
            last_run: status.last_run.map(Run::from),
            running: status.running.into_iter().map(Run::from).collect(),
            failed_retention: status.failed_retention.map(Run::from),
            caught_up_at: status.caught_up_at,
            checked_at: status.checked_at,
            unchecked_changes: status.has_unchecked_changes,
            sealed: status.sealed.into_iter().map(Into::into).collect(),
            gone_parents: status.gone_parents,
            held_by: status.held_by,
            null_cursors: status.null_cursors,
            reset: status.reset.map(|it| Reset { started_at: it.started_at, pipelines: it.pipelines, scope: it.scope }),
            stale: status.outputs.iter().flat_map(|output| &output.checkpoints).any(|it| !it.stale.is_empty()),
            problem: status.problem,
            files: status.files.map(Into::into),
            slots: status.slots.into_iter().map(Into::into).collect(),
            outputs: status.outputs.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<engine::OutputStatus> for OutputStatus {
    fn from(output: engine::OutputStatus) -> Self {
        let checkpoints = output.checkpoints.into_iter().map(|checkpoint| CheckpointStatus {
            shard: checkpoint.shard,
            tenant: checkpoint.tenant,
            position: checkpoint.position,
            updated_at: checkpoint.updated_at,
            waiting: checkpoint.ledger.waiting,
            overdue: checkpoint.ledger.overdue,
            set_aside: checkpoint.ledger.set_aside,
            stale: checkpoint.stale,
            error: checkpoint.error,
        });
        Self {
            has_time: output.schema.as_ref().is_some_and(|schema| schema.time.is_some()),
            resets_by_tenant: output.schema.as_ref().map(|schema| schema.separates_tenants),
            resets_by_time: output.schema.as_ref().map(|schema| schema.separates_times),
            name: output.name,
            table: output.table,
            unfilled: output.unfilled,
            checkpoints: checkpoints.collect(),
        }
    }
}
