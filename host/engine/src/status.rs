//! Where each pipeline stands, and whether its metrics are what a rebuild would give.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use futures::future::{BoxFuture, join_all};
use itertools::Itertools;
use millrace_model::{
    Type,
    definition::{Mode, Pipeline, Shard},
};
use millrace_postgres::{
    source::{Position, Tenant},
    store::{Checkpoint, LedgerCounts, Run, RunFilter, RunKind, StoredOutput, StoredPipeline, StoredRebuild},
};

use crate::{
    Engine, Result, SlotStatus,
    pass::{PAGE, SourceState, arrived},
    within,
};

/// How long a shard that is down may hold up the status of the others.
const SHARD_PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

#[derive(Clone, Debug)]
pub struct PipelineStatus {
    pub name: String,
    pub enabled: bool,
    pub paused: bool,
    /// The latest incremental run or reset that has ended, or the latest that left a task failing.
    pub last_run: Option<Run>,
    /// Runs that have not, with their progress.
    pub running: Vec<Run>,
    /// A failed retention run that no later one has made up for.
    pub failed_retention: Option<Run>,
    /// All that was committed in the source before then has been read.
    pub caught_up_at: Option<DateTime<Utc>>,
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
    pub files: Option<crate::InboxStatus>,
}

#[derive(Clone, Debug)]
pub struct OutputStatus {
    pub name: String,
    pub table: String,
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
}

/// As PostgreSQL writes the cursor's value, or the place in its log.
pub(crate) fn show_position(pipeline: &Pipeline, position: Position, cursor_type: Option<&Type>) -> Option<String> {
    match pipeline.source.mode {
        Mode::Changes => Some(position.show_as_lsn()),
        _ => Some(position.show(cursor_type?)),
    }
}

impl Engine {
    pub fn status<'a>(&'a self, pipeline: &'a StoredPipeline) -> BoxFuture<'a, Result<PipelineStatus>> {
        Box::pin(async move {
            let (store, name) = (self.store(), &pipeline.name);
            let mut claims = store.outputs().await?;
            claims.retain(|claim| claim.pipeline == *name && pipeline.definition.outputs.contains_key(&claim.name));
            let checkpoints = store.checkpoints(&claims.iter().map(|claim| claim.id).collect_vec(), None).await?;
            let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();
            let (ledgers, states) = (store.ledger_counts(&ids).await?, self.source_states(pipeline).await?);
            let cursor_type = states.iter().find_map(|state| state.cursor_type.as_ref());
            let (stale, problem) = self.staleness(pipeline, &claims, &checkpoints).await;

            let describe = |checkpoint: &Checkpoint| CheckpointStatus {
                shard: checkpoint.shard.clone(),
                tenant: checkpoint.tenant.clone(),
                position: checkpoint
                    .position
                    .and_then(|position| show_position(&pipeline.definition, position, cursor_type)),
                updated_at: checkpoint.updated_at,
                ledger: ledgers.get(&checkpoint.id).copied().unwrap_or_default(),
                stale: stale.get(&checkpoint.id).into_iter().flatten().cloned().collect(),
            };
            let outputs = pipeline.definition.outputs.iter().filter_map(|(name, output)| {
                let id = claims.iter().find(|claim| claim.name == *name).map(|claim| claim.id);
                let own = checkpoints
                    .iter()
                    .filter(|checkpoint| Some(checkpoint.output_id) == id)
                    .sorted_by_key(|checkpoint| (&checkpoint.shard, &checkpoint.tenant));
                Some(OutputStatus {
                    name: name.clone(),
                    table: output.target()?,
                    checkpoints: own.map(describe).collect(),
                })
            });
            let outputs = outputs.collect();

            let runs = |ended, limit| RunFilter {
                pipeline: Some(name.clone()),
                ended: Some(ended),
                kinds: ended.then(|| vec![RunKind::Incremental, RunKind::Reset]),
                limit,
                ..RunFilter::default()
            };
            let failing = store.failing_run(name).await?.map(|run| vec![run]);
            Ok(PipelineStatus {
                name: name.clone(),
                enabled: pipeline.definition.enabled,
                paused: pipeline.paused,
                last_run: store.runs(&RunFilter { ids: failing, ..runs(true, Some(1)) }).await?.pop(),
                running: store.runs(&runs(false, None)).await?,
                failed_retention: self.failed_retention(pipeline).await?,
                caught_up_at: store.caught_up_at(name).await?,
                held_by: states.iter().find_map(|state| state.held_by.clone()),
                null_cursors: states.iter().map(|state| state.null_cursors).sum(),
                reset: store.rebuilds().await?.into_iter().find(|rebuild| rebuild.is_reset_of(name)),
                problem,
                slots: self.slot_statuses(name, &pipeline.definition).await,
                outputs,
                files: self.inbox_status(name, &pipeline.definition).await?,
            })
        })
    }

    /// The open transactions that kept a pipeline's last run from the newest rows, if any did.
    pub async fn held_by(&self, pipeline: &str) -> Result<Option<String>> {
        Ok(self.store().source_states::<SourceState>(pipeline).await?.into_iter().find_map(|(_, state)| state.held_by))
    }

    /// Those of the shards that are listed.
    async fn source_states(&self, pipeline: &StoredPipeline) -> Result<Vec<SourceState>> {
        let (states, shards) = (self.store().source_states(&pipeline.name).await?, pipeline.definition.source.shards());
        let listed = states.into_iter().filter(|(name, _)| shards.iter().any(|shard| shard.name == *name));
        Ok(listed.map(|(_, state)| state).collect())
    }

    /// The causes for each checkpoint's id, and why they could not all be found.
    async fn staleness(
        &self,
        pipeline: &StoredPipeline,
        claims: &[StoredOutput],
        checkpoints: &[Checkpoint],
    ) -> (HashMap<i64, BTreeSet<String>>, Option<String>) {
        let (shards, mut each) = (pipeline.definition.source.shards(), Vec::new());
        for shard in &shards {
            each.push(async move {
                let own = checkpoints.iter().filter(|checkpoint| checkpoint.shard == shard.name).cloned().collect_vec();
                let mut stale = HashMap::new();
                let found = self.find_stale((pipeline, shard), claims, &own, &mut stale);
                let problem = match pipeline.definition.source.is_sharded() {
                    false => found.await.err().map(|error| error.to_string()),
                    true => within(SHARD_PATIENCE, "it", found)
                        .await
                        .err()
                        .map(|error| format!("shard `{}`: {error}", shard.name)),
                };
                (stale, problem)
            });
        }
        let (stale, problems): (Vec<_>, Vec<_>) = join_all(each).await.into_iter().unzip();
        (stale.into_iter().flatten().collect(), problems.into_iter().flatten().next())
    }

    /// Adds the causes for each checkpoint's id. Those found before a failure stay.
    async fn find_stale(
        &self,
        (pipeline, shard): (&StoredPipeline, &Shard),
        claims: &[StoredOutput],
        checkpoints: &[Checkpoint],
        stale: &mut HashMap<i64, BTreeSet<String>>,
    ) -> Result<()> {
        let (store, changed) = (self.store(), |cause: &String| format!("{cause} changed"));
        let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();
        let made = store.made_with(&ids).await?;
        if made.is_empty() {
            return Ok(());
        }
        for (id, _, causes) in &made {
            stale.entry(*id).or_default().extend(causes.iter().map(changed));
        }

        let plan = self.shard_plan_in_force(&pipeline.name, &pipeline.definition, shard).await?;
        let by_id: HashMap<i64, &Checkpoint> =
            checkpoints.iter().map(|checkpoint| (checkpoint.id, checkpoint)).collect();
        for (id, then, _) in &made {
            let claim = claims.iter().find(|claim| claim.id == by_id[id].output_id);
            let Some((output, _)) =
                plan.stored().find(|(output, _)| claim.is_some_and(|claim| claim.name == plan.outputs[*output].name))
            else {
                continue;
            };
            let now = plan.made_with(output, Some(&by_id[id].tenant));
            let differing = then.keys().chain(now.keys()).filter(|cause| then.get(*cause) != now.get(*cause));
            stale.entry(*id).or_default().extend(differing.map(changed));
        }

        for (cause, tenants) in self.watched_changes(&plan).await? {
            let affects = |tenant: &Tenant| tenants.iter().any(|other| other.is_none() || other == tenant);
            for (id, ..) in made.iter().filter(|(id, ..)| affects(&by_id[id].tenant)) {
                stale.entry(*id).or_default().insert(changed(&cause));
            }
        }

        let given_up = store.missing_parents(&ids, true, None, PAGE).await?;
        if !given_up.is_empty() {
            for (id, parent) in store.orphaned(&ids, &arrived(&plan.source, &given_up).await?).await? {
                stale
                    .entry(id)
                    .or_default()
                    .insert(format!("a row of {parent} came after its children had stopped waiting"));
            }
        }
        Ok(())
    }
}
