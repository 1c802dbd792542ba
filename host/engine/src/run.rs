//! Incremental runs.

use std::{collections::HashMap, sync::Arc, time::Instant};

use futures::{FutureExt, StreamExt, future::join_all, stream::FuturesUnordered};
use millrace_model::{Region, definition::Pipeline};
use millrace_postgres::store::{RunKind, StoredPipeline};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    backfill::Backfill,
    context::Context,
    error::{Error, Result, no_rows_of},
    feed::{self, ChangeFeed, Exclusion, Pending, Start},
    guard::Guarded,
    load::RunContext,
    plan::{PipelineShard, Plan, PlanOptions},
    repair,
    request::{RunRequest, TaskSet},
    sink::{self, FilledSink},
    staleness,
    supervisor::{Attempt, Call, Outcome, supervise},
    update,
};

pub(crate) async fn run_all(
    cx: &Context,
    pipelines: &[StoredPipeline],
    request: &RunRequest,
    call: &Call,
) -> Vec<(String, Outcome)> {
    let mut outcomes: HashMap<&str, Outcome> = HashMap::new();
    let mut waiting: Vec<&StoredPipeline> = pipelines.iter().collect();
    let mut running = FuturesUnordered::new();
    let together: Arc<[StoredPipeline]> = pipelines.into();
    loop {
        let is_pending = |name: &String| pipelines.iter().any(|p| p.name == *name) && !outcomes.contains_key(&**name);
        let ready = waiting.iter().position(|pipeline| !pipeline.definition.after.iter().any(is_pending));
        if let Some(ready) = ready.filter(|_| running.len() < cx.tuning.parallel_pipelines) {
            let pipeline = waiting.remove(ready);
            let has_failed = |name: &&String| outcomes.get(name.as_str()).is_some_and(|it| it.result.is_err());
            let obstacle = match pipeline.definition.after.iter().find(has_failed) {
                _ if call.cancel.is_cancelled() => Some(Error::Aborted),
                failed => failed.map(|failed| Error::Refused(format!("not run, because `{failed}` did not succeed"))),
            };
            if let Some(obstacle) = obstacle {
                outcomes.insert(&pipeline.name, obstacle.into());
                continue;
            }
            let work = run_if_due(cx.clone(), pipeline.clone(), together.clone(), request.clone(), call.clone());
            let task = AbortOnDropHandle::new(tokio::spawn(work));
            running
                .push(task.map(move |ended| (pipeline, ended.unwrap_or_else(|it| Error::Host(it.to_string()).into()))));
        } else if let Some((pipeline, outcome)) = running.next().await {
            outcomes.insert(&pipeline.name, outcome);
        } else {
            let cyclic = || Error::Refused("not run, because `after` has a cycle".to_owned()).into();
            return pipelines
                .iter()
                .map(|p| (p.name.clone(), outcomes.remove(&*p.name).unwrap_or_else(cyclic)))
                .collect();
        }
    }
}

async fn run_if_due(
    cx: Context,
    pipeline: StoredPipeline,
    together: Arc<[StoredPipeline]>,
    request: RunRequest,
    call: Call,
) -> Outcome {
    match feed::awaits_files(&cx, &pipeline, &together).await {
        Ok(false) => run(&cx, &pipeline, &request, &call).await,
        waits => Outcome { runs: Vec::new(), result: waits.map(drop) },
    }
}

pub(crate) async fn run(cx: &Context, pipeline: &StoredPipeline, request: &RunRequest, call: &Call) -> Outcome {
    let requests = for_each_shard(&pipeline.definition, request);
    let each: Vec<_> = requests.iter().map(|request| run_shard(cx, pipeline, request, call)).collect();
    let mut outcomes = join_all(each).await;
    if !pipeline.definition.source.is_sharded() || request.tasks.is_some() {
        return outcomes.remove(0);
    }
    let mut runs = Vec::new();
    let mut failures = Vec::new();
    for (request, outcome) in requests.iter().zip(outcomes) {
        runs.extend(outcome.runs);
        failures.extend(outcome.result.err().map(|error| (shard_of(request).to_owned(), error)));
    }
    runs.sort_by_key(|run| run.id);
    let result = match failures.is_empty() {
        true => Ok(()),
        false if call.cancel.is_cancelled() => Err(Error::Aborted),
        false => Err(Error::Shards(failures)),
    };
    Outcome { runs, result }
}

pub(crate) async fn pending(cx: &Context, pipeline: &StoredPipeline, tasks: Option<&TaskSet>) -> Result<Pending> {
    let mut pending = Pending::default();
    for request in for_each_shard(&pipeline.definition, &RunRequest { tasks: tasks.cloned(), ..RunRequest::default() })
    {
        let at = PipelineShard::named(&pipeline.name, &pipeline.definition, shard_of(&request))?;
        let own = feed::open(cx, &at)?.pending(&request).await?;
        pending.newest = pending.newest.max(own.newest);
        pending.has_other_work |= own.has_other_work;
    }
    Ok(pending)
}

/// The request for the tasks that it names, or else one for each shard that still gets rows.
fn for_each_shard(definition: &Pipeline, request: &RunRequest) -> Vec<RunRequest> {
    let tenant = request.tenant.clone().filter(|_| definition.source.tenant.is_some());
    let active = definition.source.shards().into_iter().filter(|shard| !shard.retired);
    let all = active.map(|shard| TaskSet { shard: shard.name, tenants: None });
    let each = request.tasks.clone().map_or_else(|| all.collect(), |tasks| vec![tasks]);
    each.into_iter().map(|tasks| RunRequest { tasks: Some(tasks), tenant: tenant.clone(), ..request.clone() }).collect()
}

fn shard_of(request: &RunRequest) -> &str {
    &request.tasks.as_ref().expect("set for each shard").shard
}

async fn run_shard(cx: &Context, pipeline: &StoredPipeline, request: &RunRequest, call: &Call) -> Outcome {
    let region = Region::of_tenant(request.tenant.clone());
    let pipelines = std::slice::from_ref(&pipeline.name);
    let guarded = Guarded { pipelines, kind: RunKind::Incremental, region: &region, tasks: request.tasks.as_ref() };
    let work = |attempt| try_run(cx, &pipeline.name, request, attempt).boxed();
    supervise(cx, guarded, pipeline.definition.timeout, call, &work).await
}

async fn try_run(cx: &Context, name: &str, request: &RunRequest, attempt: Attempt) -> Result<()> {
    let log = &attempt.logs[0];
    let at = PipelineShard::named(name, &cx.definition_of(name).await?, shard_of(request))?;
    let mut feed = feed::open(cx, &at)?;
    let mut locks = attempt.locks.lock().await;
    match feed.exclusion() {
        Exclusion::Pipeline => locks.run(std::slice::from_ref(&at.pipeline)).await?,
        Exclusion::Shard => locks.run_shard(name, &at.shard.name, false).await?,
        Exclusion::Tenants => locks.run_shard(name, &at.shard.name, at.tenants_of(request).is_some()).await?,
    }
    drop(locks);
    if cx.definition_of(name).await? != at.definition {
        return Err(Error::Superseded);
    }
    if request.adopt && at.definition.source.is_sharded() {
        return Err(Error::Refused("shards cannot adopt a filled table\n  help: fill it with `--reset`".to_owned()));
    }
    log.doing("looking for new rows");
    let begun = feed.begin(request, log).await;
    if begun.is_err() {
        feed.record_health().await.ok();
    }
    let result = match begun? {
        Some(start) => load(cx, &at, &mut *feed, start, request, &attempt).await,
        None => staleness::review_if_idle(cx, &at).await,
    };
    let recorded = feed.record_health().await;
    feed.end(result, request, log).await.and(recorded)?;
    if let Some(tenant) = &request.tenant
        && !cx.store.checkpoints().knows_tenant(tenant).await?
    {
        log.warn(no_rows_of(tenant));
    }
    Ok(())
}

async fn load(
    cx: &Context,
    at: &PipelineShard,
    feed: &mut dyn ChangeFeed,
    Start { source, adoptable, look }: Start,
    request: &RunRequest,
    attempt: &Attempt,
) -> Result<()> {
    let log = &attempt.logs[0];
    log.doing("opening plugins");
    let env = attempt.plugin_env(cx, log);
    let plan = Plan::new(cx, at, source, &PlanOptions { env: Some(env.clone()), ..PlanOptions::default() }).await?;
    let filled = if request.adopt { FilledSink::Adopt } else { FilledSink::Refuse };
    let outputs = sink::register(cx, &plan, &plan.stored_indexes(), filled, adoptable).await?;
    // Where one checkpoint serves all tenants, so does each run.
    let region = Region::of_tenant(request.tenant.clone().filter(|_| plan.tenant().is_some()));
    let tenants = at.tenants_of(request).map(Arc::new);
    let mut live = RunContext { outputs, tenants, ..RunContext::new(cx, plan, region, log, env) };
    check_none_retired(&live).await?;
    staleness::read_watches(cx, &live.plan, &live.output_ids()).await?;
    let stalled = resume_sinks(&mut live).await?;
    let backfill = Backfill::plan(&mut live).await?;
    let started = Instant::now();
    let permit = live.permit_to_read().await;
    repair::check_replaced(&live, look.as_ref()).await?;
    repair::digest_before_load(&live).await?;
    let loaded = update::catch_up(feed, &live).await;
    drop(permit);
    let ordered = live.update_ordered().await;
    backfill.mark_incomplete(&live).await?;
    // Tenants that have failed hold back no repair of the others.
    if let Some(mut look) = look.filter(|_| matches!(loaded, Ok(()) | Err(Error::Tenants(_)))) {
        look.note_first_load(&live, started.elapsed()).await?;
        if backfill.reads_tables() {
            look.insist();
        }
        let checked = async {
            Box::pin(repair::digest_after_load(&live, attempt)).await?;
            let scans = look.is_due();
            repair::check(&live, look, attempt).await?;
            if scans && live.has_due_rows().await? {
                Box::pin(update::load_due_rows(feed, &live)).await?;
                live.update_ordered().await?;
            }
            Ok(())
        };
        let checked = checked.await;
        loaded.and(checked)?;
    } else {
        loaded?;
    }
    // A repair may have mended the row at which a step failed.
    if ordered.is_err() {
        live.update_ordered().await?;
    }
    Box::pin(backfill.fill(&live, attempt)).await?;
    if let Some(age) = at.definition.source.moves_within {
        cx.store.ledger().forget_counted(&live.output_ids(), age.0).await?;
    }
    staleness::review_after_run(cx, at, &live.plan).await?;
    stalled.map_or(Ok(()), Err)
}

/// Has each sink finish what earlier runs left. One that cannot is left out, so that it holds back no other output
/// and what waits for it does not grow; the run is to end with the error that this gives.
async fn resume_sinks(live: &mut RunContext) -> Result<Option<Error>> {
    let mut failure = None;
    for output in live.outputs.clone() {
        if let Err(error) = output.sink.resume(output.id, &live.log).await {
            live.outputs.retain(|other| other.id != output.id);
            failure.replace(error).into_iter().for_each(|earlier: Error| live.log.warn(earlier.to_string()));
        }
    }
    match failure {
        Some(error) if live.outputs.is_empty() => Err(error),
        failure => Ok(failure),
    }
}

/// Refuses an output that would begin without the rows of a shard that runs leave alone.
async fn check_none_retired(live: &RunContext) -> Result<()> {
    let Some(retired) = live.plan.definition.source.shards().into_iter().find(|shard| shard.retired) else {
        return Ok(());
    };
    let checkpoints = live.cx.store.checkpoints().of(&live.output_ids(), None).await?;
    match live.outputs.iter().find(|output| checkpoints.iter().all(|checkpoint| checkpoint.output_id != output.id)) {
        Some(new) => Err(Error::Refused(format!(
            "{} would lack the rows of the retired shard `{}`\n  help: fill it with `millrace run {} --reset`",
            new.sink.label(),
            retired.name,
            live.plan.name
        ))),
        None => Ok(()),
    }
}
