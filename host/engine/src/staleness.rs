//! Finds why a reset would give other rows than are stored, and records that for `status`.
//!
//! A cause is *stale* for good once rows were made with it, or a watched row has changed. Until then it is only
//! *outdated*, and undoing the change clears it. Runs, changes of definitions and `serve`'s schedule all look.

mod watches;

use std::{collections::BTreeSet, time::Duration};

use futures::future::try_join_all;
use itertools::Itertools;
use millrace_model::definition::Pipeline;
use millrace_postgres::store::{Checkpoint, Provenance, StoredOutput, StoredPipeline};
pub(crate) use watches::{check_watches, read_watches, unwatched};

use crate::{
    context::Context,
    error::{Error, Result},
    feed,
    plan::{PipelineShard, Plan},
    waiting::within,
};

/// How long a shard that is down may hold up a look at the others.
const SHARD_PATIENCE: Duration = Duration::from_secs(3);

/// Whether a change in the source's database, other than to its rows, can make the pipeline's metrics stale.
pub fn can_go_stale(definition: &Pipeline) -> bool {
    let mut steps = definition.steps.iter().chain(definition.outputs.values().flat_map(|output| &output.steps));
    definition.rebuild_stale || !definition.watch.is_empty() || steps.any(|step| !step.lookups.is_empty())
}

/// Records what is outdated in one shard by a plan of what is in force.
pub(crate) async fn review(cx: &Context, plan: &Plan) -> Result<()> {
    cx.store.checkpoints().put_outdated(&outdated(cx, plan).await?).await?;
    Ok(cx.store.sources().put_problem(&plan.name, &plan.shard, None).await?)
}

/// For each checkpoint of a plan's shard, how the plan differs from what its rows were made with.
pub(crate) async fn outdated(cx: &Context, plan: &Plan) -> Result<Vec<(i64, BTreeSet<String>)>> {
    let (outputs, checkpoints) = live_checkpoints(cx, &plan.name, &plan.shard).await?;
    let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();
    let mut outdated = Vec::new();
    for Provenance { checkpoint, made_with, .. } in cx.store.checkpoints().provenance(&ids).await? {
        let Checkpoint { output_id, tenant, .. } = &checkpoints[ids.binary_search(&checkpoint).expect("in order")];
        let name = outputs.iter().find(|stored| stored.id == *output_id).map(|stored| &stored.name);
        let Some((output, _)) = plan.stored().find(|(output, _)| name == Some(&plan.outputs[*output].name)) else {
            continue;
        };
        let Some(made_with) = made_with else { continue };
        let now = plan.made_with(output, Some(tenant));
        let changed = made_with.keys().chain(now.keys()).filter(|cause| made_with.get(*cause) != now.get(*cause));
        outdated.push((checkpoint, changed.map(|cause| has_changed(cause)).collect::<BTreeSet<_>>()));
    }
    Ok(outdated)
}

pub(crate) fn has_changed(cause: &str) -> String {
    format!("{cause} changed")
}

/// After a change of its definition or plugins. It fails only if the metrics database does.
pub(crate) async fn review_pipeline(cx: &Context, name: &str, definition: &Pipeline) -> Result<()> {
    let shards = PipelineShard::all(name, definition);
    try_join_all(shards.iter().map(|at| plan_and_review(cx, at, false)).collect_vec()).await.map(drop)
}

pub(crate) async fn review_after_run(cx: &Context, at: &PipelineShard, plan: &Plan) -> Result<()> {
    match plan.check_current(cx, &Default::default()).await {
        Err(Error::Superseded) => review_pipeline(cx, &at.pipeline, &cx.definition_of(&at.pipeline).await?).await,
        Err(Error::NotFound(_)) => Ok(()),
        current => current.and(review(cx, plan).await),
    }
}

/// For a run with no rows to load. The caller holds its lock.
pub(crate) async fn review_if_idle(cx: &Context, at: &PipelineShard) -> Result<()> {
    if can_go_stale(&at.definition) { plan_and_review(cx, at, true).await } else { Ok(()) }
}

/// Leaves it to the run, if one is under way.
pub(crate) async fn review_between_runs(cx: &Context, pipeline: &StoredPipeline) -> Result<()> {
    let mut locks = cx.store.locks().await?;
    if locks.try_run(std::slice::from_ref(&pipeline.name)).await? {
        let shards = PipelineShard::all(&pipeline.name, &pipeline.definition);
        try_join_all(shards.iter().map(|at| review_if_idle(cx, at)).collect_vec()).await?;
    }
    Ok(locks.release().await?)
}

/// Records why it could not look, if it could not.
async fn plan_and_review(cx: &Context, at: &PipelineShard, reads_watches: bool) -> Result<()> {
    let (outputs, checkpoints) = live_checkpoints(cx, &at.pipeline, &at.shard.name).await?;
    if checkpoints.is_empty() {
        return Ok(());
    }
    let look = async {
        let plan = feed::plan(cx, at, &Default::default()).await?;
        if reads_watches {
            read_watches(cx, &plan, &outputs.iter().map(|stored| stored.id).collect_vec()).await?;
        }
        review(cx, &plan).await
    };
    let problem = match at.definition.source.is_sharded() {
        false => look.await.err().map(|error| error.to_string()),
        true => within(SHARD_PATIENCE, "it", look).await.err().map(|it| format!("shard `{}`: {it}", at.shard.name)),
    };
    match problem {
        Some(problem) => Ok(cx.store.sources().put_problem(&at.pipeline, &at.shard.name, Some(&problem)).await?),
        None => Ok(()),
    }
}

/// The checkpoints are in the order of their ids.
async fn live_checkpoints(cx: &Context, pipeline: &str, shard: &str) -> Result<(Vec<StoredOutput>, Vec<Checkpoint>)> {
    let mut outputs = cx.store.outputs().list().await?;
    outputs.retain(|stored| stored.pipeline == pipeline);
    let checkpoints =
        cx.store.checkpoints().of_shard(&outputs.iter().map(|it| it.id).collect_vec(), shard, None).await?;
    Ok((outputs, checkpoints))
}

/// Also for pipelines that are paused, whose slots hold back the most.
pub(crate) async fn record_feeds(cx: &Context) -> Result<()> {
    for pipeline in cx.store.pipelines().list().await? {
        for at in PipelineShard::all(&pipeline.name, &pipeline.definition) {
            // A feed that cannot be opened fails its runs, which says so.
            if let Ok(feed) = feed::open(cx, &at) {
                feed.record_health().await?;
            }
        }
    }
    Ok(())
}
