//! Where each pipeline and task stands, from stored state alone.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Tenant, Type, definition::Pipeline};
use millrace_postgres::{
    source::Position,
    store::{
        Check, Checkpoint, LedgerCounts, OutputSchema, Run, RunFilter, RunKind, Seal, StoredPipeline, StoredRebuild,
        StoredSource, StoredTask, TaskFilter,
    },
};

use crate::{
    context::Context,
    error::Result,
    feed::{self, InboxStatus, SlotStatus},
    hints::CheckState,
    retention::failed_retention,
    source_state::SourceState,
    staleness::has_changed,
};

#[derive(Clone, Debug)]
pub struct PipelineStatus {
    pub name: String,
    pub enabled: bool,
    pub paused: bool,
    /// The latest incremental run or reset that has ended, or the latest that left a task failing.
    pub last_run: Option<Run>,
    /// Whether any task failed or timed out in its last run. A reset that fails has changed nothing, and does not count.
    pub is_failing: bool,
    /// Runs that have not ended, with their progress.
    pub running: Vec<Run>,
    /// A failed retention run that no later one has made up for.
    pub failed_retention: Option<Run>,
    /// All that was committed in the source before then has been read.
    pub caught_up_at: Option<DateTime<Utc>>,
    /// The figures then agreed with all of the source, or were repaired or marked stale.
    pub checked_at: Option<DateTime<Utc>>,
    /// Whether there are signs of changes that no check has covered.
    pub has_unchecked_changes: bool,
    pub sealed: Vec<SealedHistory>,
    /// How many parents have gone whose rows stay counted.
    pub gone_parents: i64,
    /// The open transactions that kept the last run from the newest rows.
    pub held_by: Option<String>,
    /// How many rows are left out for their null cursor.
    pub null_cursors: i64,
    /// A reset that is under way, or was interrupted and can go on.
    pub reset: Option<StoredRebuild>,
    /// Why staleness could not be judged in full.
    pub problem: Option<String>,
    /// Where changes are captured, one for each shard.
    pub slots: Vec<SlotStatus>,
    pub outputs: Vec<OutputStatus>,
    /// Set if the source is files.
    pub files: Option<InboxStatus>,
}

/// Figures that count rows which have left the source, and so are not recomputed.
#[derive(Clone, Debug)]
pub struct SealedHistory {
    /// Default: all.
    pub output: Option<String>,
    pub tenant: Tenant,
    /// The times of those rows lie between these. One that is not known is open.
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug)]
pub struct OutputStatus {
    /// Columns that are null in the rows which were there before them.
    pub unfilled: Vec<String>,
    pub name: String,
    pub table: String,
    /// None for an export, and until the output has written rows.
    pub schema: Option<OutputSchema>,
    pub checkpoints: Vec<CheckpointStatus>,
}

#[derive(Clone, Debug)]
pub struct CheckpointStatus {
    /// Empty if the source has no shards.
    pub shard: String,
    pub tenant: Tenant,
    /// The cursor's value, as PostgreSQL writes it.
    pub position: Option<String>,
    pub updated_at: DateTime<Utc>,
    pub ledger: LedgerCounts,
    /// What has changed since the rows were made. A reset brings them up to date.
    pub stale: Vec<String>,
    /// Why the last run of its task failed, if it did.
    pub error: Option<String>,
}

#[derive(Clone, Debug)]
pub struct TaskStatus {
    pub task: StoredTask,
    /// The cursor's value at the lowest of its checkpoints, as PostgreSQL writes it.
    pub checkpoint: Option<String>,
}

pub(crate) async fn status(cx: &Context, pipeline: &StoredPipeline) -> Result<PipelineStatus> {
    let StoredPipeline { name, definition, .. } = pipeline;
    let store = &cx.store;
    let mut registered = store.outputs().list().await?;
    registered.retain(|stored| stored.pipeline == *name && definition.outputs.contains_key(&stored.name));
    let checkpoints = store.checkpoints().of(&registered.iter().map(|stored| stored.id).collect_vec(), None).await?;
    let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();
    let ledgers = store.checkpoints().ledger_counts(&ids).await?;
    let stale = store.checkpoints().provenance(&ids).await?.into_iter().map(|made| {
        (
            made.checkpoint,
            made.stale.iter().map(|cause| has_changed(cause)).chain(made.outdated).chain(made.unrepaired).collect(),
        )
    });
    let stale: HashMap<i64, BTreeSet<String>> = stale.collect();
    let shards = definition.source.shards();
    let mut sources: Vec<StoredSource<SourceState, SlotStatus>> = store.sources().list(name).await?;
    sources.retain(|source| shards.iter().any(|shard| shard.name == source.shard));
    let cursor_type = sources.iter().find_map(|source| source.state.cursor_type.as_ref());
    let has_slot = |slot: &SlotStatus| {
        definition.source.capabilities().names_deleted_rows()
            && shards.iter().any(|it| it.name == slot.shard && !it.retired)
    };

    let failing_tasks = store.tasks().failing(name).await?;
    let describe = |checkpoint: &Checkpoint| CheckpointStatus {
        error: failing_tasks
            .iter()
            .find(|it| it.covers(&checkpoint.shard, &checkpoint.tenant))
            .map(|it| it.error.clone()),
        shard: checkpoint.shard.clone(),
        tenant: checkpoint.tenant.clone(),
        position: checkpoint.position.and_then(|position| show_position(definition, position, cursor_type)),
        updated_at: checkpoint.updated_at,
        ledger: ledgers.get(&checkpoint.id).copied().unwrap_or_default(),
        stale: stale.get(&checkpoint.id).into_iter().flatten().cloned().collect(),
    };
    let outputs = definition.outputs.iter().filter_map(|(name, output)| {
        let stored = registered.iter().find(|stored| stored.name == *name);
        let id = stored.map(|stored| stored.id);
        let unfilled =
            stored.filter(|it| it.unfilled_before.is_none()).map(|it| it.unfilled.clone()).unwrap_or_default();
        let own = checkpoints.iter().filter(|checkpoint| Some(checkpoint.output_id) == id);
        let checkpoints =
            own.sorted_by_key(|checkpoint| (&checkpoint.shard, &checkpoint.tenant)).map(describe).collect();
        let schema = stored.and_then(|stored| stored.schema.clone());
        Some(OutputStatus { schema, unfilled, name: name.clone(), table: output.target()?, checkpoints })
    });
    let outputs = outputs.collect();

    let mut checks: Vec<Check<CheckState>> = store.checks().list(name).await?;
    checks.retain(|check| {
        definition.source.is_checked() && shards.iter().any(|it| it.name == check.shard && !it.retired)
    });
    let purged =
        store.history().removals(name).await?.tenants.into_iter().filter(|_| !definition.source.capabilities().deletes);
    let has_time = definition.source.time.is_some();
    let purged =
        purged.map(|(tenant, to)| SealedHistory { output: None, tenant, from: None, to: to.filter(|_| has_time) });
    let mut sealed = purged.collect_vec();
    for stored in &registered {
        let own = store.history().seals(stored.id).await?.into_iter();
        sealed.extend(own.map(|Seal { tenant, times }| SealedHistory {
            output: Some(stored.name.clone()),
            tenant,
            from: times.from,
            to: times.to,
        }));
    }

    let runs = |ended, limit| RunFilter {
        pipeline: Some(name.clone()),
        ended: Some(ended),
        kinds: ended.then(|| vec![RunKind::Incremental, RunKind::Reset]),
        limit,
        ..RunFilter::default()
    };
    let failing = store.tasks().failing_run(name).await?.map(|run| vec![run]);
    Ok(PipelineStatus {
        name: name.clone(),
        enabled: definition.enabled,
        paused: pipeline.paused,
        last_run: store.runs().list(&RunFilter { ids: failing, ..runs(true, Some(1)) }).await?.pop(),
        is_failing: !failing_tasks.is_empty(),
        running: store.runs().list(&runs(false, None)).await?,
        failed_retention: failed_retention(cx, pipeline).await?,
        caught_up_at: store.tasks().caught_up_at(name).await?,
        checked_at: checks.iter().map(|check| check.checked_at).min().flatten(),
        has_unchecked_changes: checks.iter().any(Check::has_unchecked_signs),
        sealed,
        gone_parents: store.parents().count_gone(name).await?,
        held_by: sources.iter().find_map(|source| source.state.held_by.clone()),
        null_cursors: sources.iter().map(|source| source.state.null_cursors).sum(),
        reset: store.rebuilds().list().await?.into_iter().find(|rebuild| rebuild.is_reset_of(name)),
        problem: sources.iter().find_map(|source| source.problem.clone()),
        slots: sources.iter().filter_map(|source| source.slot.clone()).filter(has_slot).collect(),
        outputs,
        files: feed::inbox_status(cx, name, definition).await?,
    })
}

/// The open transactions that kept a pipeline's last run from the newest rows, if any did.
pub(crate) async fn held_by(cx: &Context, pipeline: &str) -> Result<Option<String>> {
    Ok(cx.store.sources().states::<SourceState>(pipeline).await?.into_iter().find_map(|(_, state)| state.held_by))
}

pub(crate) async fn tasks(cx: &Context, filter: &TaskFilter) -> Result<Vec<TaskStatus>> {
    let pipelines = cx.store.pipelines().list().await?;
    let describe = |task: StoredTask| {
        let pipeline = pipelines.iter().find(|pipeline| pipeline.name == task.placement.pipeline);
        let checkpoint =
            pipeline.and_then(|it| show_position(&it.definition, task.position?, task.cursor_type.as_ref()));
        TaskStatus { checkpoint, task }
    };
    Ok(cx.store.tasks().list(filter).await?.into_iter().map(describe).collect())
}

/// As PostgreSQL writes the cursor's value, or the place in its log.
fn show_position(pipeline: &Pipeline, position: Position, cursor_type: Option<&Type>) -> Option<String> {
    let is_in_log = pipeline.source.capabilities().names_deleted_rows();
    if is_in_log { Some(position.show_as_lsn()) } else { Some(position.show(cursor_type?)) }
}
