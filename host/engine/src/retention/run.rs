//! Retention as a run, so that the history has what it removed, what held the rest back, and why it failed.

use std::{collections::HashMap, time::Instant};

use futures::FutureExt;
use itertools::Itertools;
use millrace_model::{Region, definition::Pipeline};
use millrace_postgres::store::{Run, RunKind, StoredPipeline};

use super::{
    Expired, RetainRequest, in_force::propose, ordered::retain_ordered, retain_exports, retain_metrics, retain_raw,
};
use crate::{
    context::Context,
    error::{Error, Result},
    feed,
    guard::Guarded,
    load::RunContext,
    plan::{PipelineShard, Plan},
    repair,
    run_log::{RunLog, Work},
    supervisor::{Attempt, Call, Outcome, supervise},
};

pub(crate) async fn retain(
    cx: &Context,
    pipeline: &str,
    request: &RetainRequest,
    call: &Call,
) -> Outcome<Vec<Expired>> {
    let is_set = async { has_retention(cx, pipeline, &cx.definition_of(pipeline).await?).await };
    match is_set.await.map(|is_set| is_set || request.proposed().is_some() || request.proposed_setting().is_some()) {
        Ok(true) => {}
        other => return Outcome { runs: Vec::new(), result: other.map(|_| Vec::new()) },
    }
    let kind = if request.dry_run { RunKind::Count } else { RunKind::Retention };
    let region = Region::of_tenant(request.tenant.clone());
    let guarded = Guarded { pipelines: &[pipeline.to_owned()], kind, region: &region, tasks: None };
    supervise(cx, guarded, None, call, &|attempt| try_retain(cx, pipeline, request, attempt).boxed()).await
}

/// A pipeline's latest failed retention run that no later one has made up for, while it has retention. Runs go on
/// regardless, so nothing else shows that expired rows are piling up.
pub(crate) async fn failed_retention(cx: &Context, pipeline: &StoredPipeline) -> Result<Option<Run>> {
    match has_retention(cx, &pipeline.name, &pipeline.definition).await? {
        true => Ok(cx.store.runs().standing_failure(&pipeline.name, RunKind::Retention).await?),
        false => Ok(None),
    }
}

async fn has_retention(cx: &Context, pipeline: &str, definition: &Pipeline) -> Result<bool> {
    Ok(definition.retention.is_some() || !cx.store.retention().settings(pipeline).await?.is_empty())
}

async fn try_retain(cx: &Context, pipeline: &str, request: &RetainRequest, attempt: Attempt) -> Result<Vec<Expired>> {
    let mut unchecked = HashMap::new();
    for at in PipelineShard::all(pipeline, &cx.definition_of(pipeline).await?).into_iter().filter(|_| !request.dry_run)
    {
        unchecked.extend(Box::pin(check(cx, &at, &attempt)).await.err().map(|error| (at.shard.name, error)));
    }
    attempt.locks.lock().await.retention().await?;
    let log = &*attempt.logs[0];
    log.doing("looking for expired rows");
    let mut definition = cx.definition_of(pipeline).await?;
    definition.retention = request.proposed().cloned().or(definition.retention);
    let plan = feed::plan_any(cx, pipeline, &definition, &Default::default()).await?;
    let plan = with_proposal(cx, plan, request).await?;
    plan.retention_warnings().into_iter().for_each(|warning| log.warn(warning.message));
    let stage = if request.dry_run { "count" } else { "remove" };
    let mut report = Report { log, stage, since: Instant::now(), expired: Vec::new() };
    let mut failures = Vec::new();
    for at in PipelineShard::all(pipeline, &definition) {
        let retained = match unchecked.remove(&at.shard.name) {
            Some(error) => Err(error),
            None if at.shard.name == plan.shard => retain_raw(cx, &plan, request, &mut report).await,
            None => match feed::plan(cx, &at, &Default::default()).await {
                Ok(plan) => {
                    Box::pin(retain_raw(cx, &with_proposal(cx, plan, request).await?, request, &mut report)).await
                }
                Err(error) => Err(error),
            },
        };
        match retained {
            Err(error) if definition.source.is_sharded() => failures.push((at.shard.name, error)),
            other => other?,
        }
    }
    retain_metrics(cx, &plan, request, &mut report).await?;
    retain_exports(cx, &plan, request, &mut report).await?;
    let planned =
        RunContext::new(cx, plan, Region::default(), &attempt.logs[0], attempt.plugin_env(cx, &attempt.logs[0]));
    Box::pin(retain_ordered(planned, request, &mut report)).await?;
    if failures.is_empty() { Ok(report.expired) } else { Err(Error::Shards(failures)) }
}

/// The figures of raw rows cannot be repaired once those are removed.
async fn check(cx: &Context, at: &PipelineShard, attempt: &Attempt) -> Result<()> {
    let plan = feed::plan(cx, at, &Default::default()).await?;
    if !plan.cutoffs.raw.is_set() || !plan.has_digests() || plan.definition.source.follows_deletes() {
        return Ok(());
    }
    let log = &attempt.logs[0];
    let planned = RunContext::new(cx, plan, Region::default(), log, attempt.plugin_env(cx, log));
    attempt.locks.lock().await.run_shard(&at.pipeline, &at.shard.name, false).await?;
    let checked = repair::check_without_load(planned, at, attempt).await;
    attempt.locks.lock().await.end_run().await?;
    checked
}

async fn with_proposal(cx: &Context, mut plan: Plan, request: &RetainRequest) -> Result<Plan> {
    if let Some(setting) = request.proposed_setting() {
        propose(cx, &mut plan, setting).await?;
    }
    Ok(plan)
}

/// What has been found so far. The log has it too, summed over the tenants, however the run ends.
pub(super) struct Report<'a> {
    pub log: &'a RunLog,
    stage: &'static str,
    since: Instant,
    expired: Vec<Expired>,
}

impl Report<'_> {
    /// Takes what became of one table's rows.
    pub fn extend(&mut self, found: impl IntoIterator<Item = Expired>) {
        let found = found.into_iter().collect_vec();
        let elapsed = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        let Some(Expired { table, .. }) = found.first() else { return };
        let rows = found.iter().map(|expired| expired.removed).sum();
        self.log.stage(Some(table), self.stage, Work { elapsed, busy: elapsed, rows, bytes: 0 });
        let held = found.iter().flat_map(|expired| &expired.held_by).map(|(reason, rows)| (reason, *rows));
        for (reason, rows) in held.into_grouping_map().sum().into_iter().sorted() {
            self.log.note(format!("{table}: {rows} row(s) stay, because {reason}"));
        }
        self.expired.extend(found);
    }
}
