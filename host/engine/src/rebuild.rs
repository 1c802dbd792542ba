//! Reset, `verify` and `diff`: a recompute that someone asks for, beside the live runs.

mod cleanup;
mod scope;
mod stale;

use std::{sync::Arc, time::Duration};

pub(crate) use cleanup::{drop_interrupted, drop_reset, sweep};
use futures::{FutureExt, future::try_join_all};
use itertools::Itertools;
use millrace_model::{Region, TimeRange};
use millrace_postgres::{
    sql::TableName,
    store::{Run, StoredPipeline, Terms},
};
use stale::due_resets;

use crate::{
    check,
    context::Context,
    definitions::{Definitions, uses},
    error::{Error, Result, RetryPolicy},
    fault,
    feed::{self, ChangeFeed},
    guard::Guarded,
    load::RunContext,
    plan::{PipelineShard, Plan, PlanOptions},
    preview,
    recompute::{Recompute, TableDifference},
    repair,
    request::{CheckOptions, Purpose, RebuildRequest},
    run_log::RunLog,
    sink::{self, FilledSink},
    staleness,
    supervisor::{Attempt, Call, Outcome, supervise},
};

pub(crate) type Rebuilt = Outcome<Vec<TableDifference>>;

pub(crate) async fn rebuild_all(cx: &Context, request: &RebuildRequest, call: &Call) -> Rebuilt {
    let mut waiting = match stages_of(cx, request).await {
        Ok(pipelines) => pipelines,
        Err(error) => return error.into(),
    };
    let mut runs = Vec::<Run>::new();
    let mut tables = Vec::new();
    while !waiting.is_empty() {
        let is_waiting = |name: &String| waiting.iter().any(|pipeline| pipeline.name == *name);
        let ready = waiting.iter().filter(|pipeline| !pipeline.definition.after.iter().any(is_waiting));
        let mut pipelines = ready.map(|pipeline| pipeline.name.clone()).collect_vec();
        if pipelines.is_empty() {
            pipelines.push(waiting[0].name.clone());
        }
        let stage = RebuildRequest { pipelines, ..request.clone() };
        let outcome = rebuild(cx, &stage, call).await;
        runs.extend(outcome.runs);
        match outcome.result {
            Ok(found) => tables.extend(found),
            Err(error) => return Outcome { runs, result: Err(error) },
        }
        waiting.retain(|it| !stage.pipelines.contains(&it.name) && runs.iter().all(|run| run.pipeline != it.name));
    }
    if !runs.is_empty() && tables.is_empty() && !request.purpose.writes() {
        let refusal = format!(
            "a topic is not read back, and `{}` writes nothing else to compare\n  help: feed a table or a folder with \
             the same steps",
            runs.iter().map(|run| &run.pipeline).unique().join("`, `")
        );
        return Outcome { runs, result: Err(Error::Refused(refusal)) };
    }
    if tables.is_empty() && !request.columns.is_empty() {
        let missing = format!("no table of these pipelines has a column `{}`", request.columns.join("`, `"));
        return Outcome { runs, result: Err(Error::NotFound(missing)) };
    }
    Outcome { runs, result: Ok(tables) }
}

/// The request's pipelines. Refuses at once a region that a later stage would, when the earlier ones had been written.
async fn stages_of(cx: &Context, request: &RebuildRequest) -> Result<Vec<StoredPipeline>> {
    let mut pipelines = cx.select(&request.pipelines, &[]).await?;
    pipelines.retain(|pipeline| request.pipelines.contains(&pipeline.name));
    scope::keep_those_with_outputs(&mut pipelines, &request.outputs)?;
    scope::keep_those_with_tenants(&mut pipelines, request);
    for StoredPipeline { name, definition, .. } in &pipelines {
        // The table that it reads may be made only by an earlier stage.
        if pipelines.iter().any(|other| definition.after.contains(&other.name))
            && !request.region.is_whole()
            && let Ok(plan) = feed::plan_any(cx, name, definition, &PlanOptions::default()).await
        {
            plan.check_region(&plan.stored_indexes(), &request.region)?;
        }
    }
    Ok(pipelines)
}

async fn rebuild(cx: &Context, request: &RebuildRequest, call: &Call) -> Rebuilt {
    let TimeRange { from, to } = request.region.times.span();
    if from.zip(to).is_some_and(|(from, to)| from >= to) {
        return Error::Refused("the time range is empty\n  help: `--from` must come before `--to`".to_owned()).into();
    }
    if request.allow_loss && request.keep_history {
        return Error::Refused("a reset cannot both keep history and be allowed to lose it".to_owned()).into();
    }
    let pipelines = match with_co_writers(cx, &request.pipelines).await {
        Ok(pipelines) if pipelines.is_empty() => return Outcome { runs: Vec::new(), result: Ok(Vec::new()) },
        Ok(pipelines) => pipelines,
        Err(error) => return error.into(),
    };
    let work = |attempt| try_rebuild(cx, &pipelines, request, attempt).boxed();
    let guarded =
        Guarded { pipelines: &pipelines, kind: request.purpose.run_kind(), region: &request.region, tasks: None };
    let outcome = supervise(cx, guarded, None, call, &work).await;
    if outcome.result.is_ok()
        && let Err(error) = cx.store.outputs().drop_unused_inputs().await
    {
        tracing::warn!("the former input of an ordered step is left for the next rebuild to remove: {error}");
    }
    if outcome.result.is_err()
        && let Err(error) = sweep(cx).await
    {
        tracing::warn!("the tables of a failed rebuild are left for the next one to remove: {error}");
    }
    outcome
}

pub(crate) async fn rebuild_stale(cx: &Context, pipeline: &StoredPipeline, call: &Call) -> Rebuilt {
    let resets = match due_resets(cx, pipeline).await {
        Ok(resets) => resets,
        Err(error) => return error.into(),
    };
    let mut runs = Vec::new();
    let mut tables = Vec::new();
    let mut failure = None;
    for (request, text) in resets {
        let outcome = rebuild(cx, &request, &Call { text, ..call.clone() }).await;
        runs.extend(outcome.runs);
        match outcome.result {
            Ok(found) if request.region.is_whole() => return Outcome { runs, result: Ok(found) },
            Ok(found) => tables.extend(found),
            Err(Error::Aborted) => return Outcome { runs, result: Err(Error::Aborted) },
            Err(error) => failure = Some(error),
        }
    }
    Outcome { runs, result: failure.map_or(Ok(tables), Err) }
}

/// The pipelines, and all others that have written or will write any of their tables.
async fn with_co_writers(cx: &Context, names: &[String]) -> Result<Vec<String>> {
    let all = cx.store.pipelines().list().await?;
    let registered = cx.store.outputs().list().await?;
    let mut chosen = if names.is_empty() { Vec::new() } else { cx.select(names, &[]).await? };
    let tables = |pipeline: &StoredPipeline| {
        let written = registered.iter().filter(|stored| stored.pipeline == pipeline.name && !stored.is_export);
        let named = pipeline.definition.outputs.values().flat_map(|output| &output.table);
        let all = named.chain(written.map(|stored| &stored.registration.sink));
        all.filter_map(|table| TableName::parse(table).ok()).collect_vec()
    };
    let writes = |pipeline: &StoredPipeline| {
        pipeline.definition.enabled || registered.iter().any(|it| it.pipeline == pipeline.name && it.has_run())
    };
    loop {
        let taken = chosen.iter().flat_map(tables).collect_vec();
        let is_new = |pipeline: &StoredPipeline| chosen.iter().all(|other| other.name != pipeline.name);
        match all.iter().find(|p| is_new(p) && writes(p) && tables(p).iter().any(|table| taken.contains(table))) {
            Some(co_writer) => chosen.push(co_writer.clone()),
            None => return Ok(chosen.into_iter().map(|pipeline| pipeline.name).collect()),
        }
    }
}

async fn try_rebuild(
    cx: &Context,
    names: &[String],
    request: &RebuildRequest,
    attempt: Attempt,
) -> Result<Vec<TableDifference>> {
    attempt.locks.lock().await.rebuild(names).await?;
    if request.purpose == Purpose::Diff
        && let Some(found) = preview::of_candidates(cx, request, &attempt.logs).await?
    {
        return Ok(found);
    }
    let mut planned = Vec::new();
    for log in &attempt.logs {
        let shards = PipelineShard::all(&log.pipeline, &cx.definition_of(&log.pipeline).await?);
        for at in shards.iter().filter(|at| at.definition.source.is_sharded()).collect_vec() {
            wait_for_shard(cx, at, log).await?;
        }
        for at in shards {
            let feed: Arc<dyn ChangeFeed> = feed::open(cx, &at)?.into();
            feed.before_rebuild(request, log).await?;
            log.doing("opening plugins");
            let env = attempt.plugin_env(cx, log);
            let options =
                PlanOptions { candidates: request.candidates.clone(), all_tenants: false, env: Some(env.clone()) };
            let plan = Plan::new(cx, &at, feed.describe().await?, &options).await?;
            planned.push((feed, RunContext::new(cx, plan, request.region.clone(), log, env)));
        }
    }
    let all = planned.iter().map(|(_, live)| live).collect_vec();
    let request = &scope::settle(&all, request).await?;
    let chosen = scope::choose_outputs(&all, request)?;
    for ((_, live), chosen) in planned.iter().zip(&chosen).filter(|(_, chosen)| !chosen.is_empty()).collect_vec() {
        check_region(&live.plan, chosen, &request.region).await?;
    }
    let mut feeds = Vec::new();
    let mut live = Vec::new();
    for ((feed, context), chosen) in planned.into_iter().zip(chosen) {
        let plan = &context.plan;
        let mut outputs = match request.purpose {
            _ if request.replaces_outputs() => sink::register(cx, plan, &chosen, FilledSink::Replace, None).await?,
            Purpose::Reset => sink::register(cx, plan, &chosen, FilledSink::ReplacePart, None).await?,
            _ => sink::registered(cx, plan, &context.log).await?,
        };
        outputs.retain(|output| chosen.contains(&output.index));
        // Outputs whose buckets differ round a range each in their own way.
        let region_of = |index| plan.round_out(index, &request.region);
        let regions = outputs.iter().map(|output| region_of(output.index)).unique_by(|region| region.times.clone());
        for region in regions.pad_using(usize::from(!chosen.is_empty()), |_| request.region.clone()).collect_vec() {
            let outputs = outputs.iter().filter(|output| region_of(output.index) == region).cloned().collect();
            live.push(RunContext { outputs, region, ..context.clone() });
            feeds.push(feed.clone());
        }
    }
    if live.is_empty() {
        return Ok(Vec::new());
    }
    if request.purpose == Purpose::Reset {
        check_reset(cx, &live, request).await?;
        for live in &live {
            staleness::read_watches(cx, &live.plan, &live.output_ids()).await?;
        }
    }

    let mut parents = Vec::new();
    for live in live.iter().filter(|_| request.is_whole_reset()).collect_vec() {
        parents.push(Box::pin(repair::ParentsBefore::of(live)).await?);
    }
    let mut recompute = Recompute::begin(live, request).await?;
    // What reads everything at once is read only once, with the live runs fenced.
    fill(&recompute, &feeds, request, |plan| !plan.recomputes()).await?;
    fault::point("rebuild.caught_up").await?;
    attempt.logs.iter().for_each(|log| log.doing("waiting for live runs"));
    attempt.locks.lock().await.run(names).await?;
    for live in recompute.live() {
        live.plan.check_current(cx, &request.candidates).await?;
    }
    recompute.fence().await?;
    fill(&recompute, &feeds, request, |_| true).await?;
    for (feed, live, shadow) in itertools::izip!(&feeds, recompute.live(), recompute.shadows()).collect_vec() {
        feed.reconcile(live, shadow, request).await?;
    }
    fault::point("rebuild.fenced").await?;
    let live = recompute.live().to_vec();
    let is_resumed = recompute.is_resumed();
    let mut differences = recompute.finish().await?.differences;
    if !request.columns.is_empty() {
        differences = differences.into_iter().map(|found| found.in_columns(&request.columns)).collect();
    }
    for (before, live) in parents.into_iter().zip(&live).collect_vec() {
        if let Some(before) = before {
            before.settle(live, is_resumed).await?;
        }
    }
    for (feed, live) in feeds.iter().zip(&live) {
        feed.after_rebuild(request, &live.log).await;
        if request.purpose == Purpose::Reset {
            if is_resumed && live.plan.has_digests() {
                Box::pin(repair::check_resumed(live, &attempt)).await?;
            }
            staleness::review(cx, &live.plan).await?;
            feed.record_health().await?;
        }
    }
    if request.purpose == Purpose::Reset && !request.candidates.is_empty() {
        Definitions(cx).review(|_, pipeline| request.candidates.keys().any(|name| uses(pipeline, name))).await?;
    }
    Ok(differences)
}

async fn fill(
    recompute: &Recompute<'_>,
    feeds: &[Arc<dyn ChangeFeed>],
    request: &RebuildRequest,
    is_wanted: fn(&Plan) -> bool,
) -> Result<()> {
    let mut each = Vec::new();
    for (feed, live, shadow) in itertools::izip!(feeds, recompute.live(), recompute.shadows()) {
        each.extend(is_wanted(&live.plan).then_some(async move {
            let _permit = live.permit_to_read().await;
            feed.fill(live, shadow, request).await
        }));
    }
    if !recompute.live().iter().any(|live| live.plan.dedupes_recomputes()) {
        return try_join_all(each).await.map(drop);
    }
    // Each shard passes over the rows that those before it had.
    for fill in each {
        fill.await?;
    }
    Ok(())
}

async fn check_region(plan: &Plan, outputs: &[usize], region: &Region) -> Result<()> {
    plan.check_region(outputs, region)?;
    let Some(Some(tenant)) = &region.tenant else { return Ok(()) };
    // The table would take `007` for 7, and the checkpoints would not.
    match plan.source.spelling(tenant).await? {
        same if same == *tenant => Ok(()),
        other => Err(Error::Refused(format!("there is no tenant `{tenant}`\n  help: write it as `{other}`"))),
    }
}

/// Refuses a reset that would lose another project's rows, or whose candidates break another pipeline.
async fn check_reset(cx: &Context, live: &[RunContext], request: &RebuildRequest) -> Result<()> {
    let is_rebuilt = |name: &String| live.iter().any(|live| live.plan.name == *name);
    if !request.candidates.is_empty() {
        let mut others = Definitions(cx).users_of(&request.candidates).await?;
        others.retain(|name, _| !is_rebuilt(name));
        Error::unless_empty(check::check(cx, &others, &request.candidates, CheckOptions::default()).await?.errors)?;
    }
    let tables =
        live.iter().flat_map(|live| &live.outputs).filter_map(|output| output.sink.table().map(|_| output.sink.name()));
    for table in tables.unique().collect_vec() {
        let Some(project) = cx.store.outputs().other_writers(table).await?.pop() else { continue };
        // A registration that was made just for this reset would keep that project from its own.
        let mut tx = cx.store.begin().await?;
        let registered = cx.store.outputs().list_in(&mut tx).await?;
        let void =
            registered.iter().filter(|it| is_rebuilt(&it.pipeline) && it.registration.terms == Terms::AwaitsReset);
        cx.store.outputs().remove(&mut tx, &void.map(|stored| stored.id).collect_vec()).await?;
        tx.commit().await?;
        return Err(Error::Refused(format!(
            "project `{project}` also writes table `{table}`, and its rows would be lost"
        )));
    }
    Ok(())
}

/// Returns once the shard answers, however long that takes. A rebuild without it would drop its rows.
async fn wait_for_shard(cx: &Context, at: &PipelineShard, log: &RunLog) -> Result<()> {
    let mut is_told = false;
    loop {
        let answer = async { Ok::<_, Error>(cx.databases.shard(&at.pipeline, &at.shard).await?.ping().await?) };
        match answer.await {
            Err(error) if error.retry_policy() == RetryPolicy::Retry => {
                if !std::mem::replace(&mut is_told, true) {
                    log.warn(format!("waiting for shard `{}`: {error}", at.shard.name));
                }
            }
            answered => return answered,
        }
        log.doing("waiting for a shard");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
