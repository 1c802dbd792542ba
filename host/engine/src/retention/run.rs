//! Retention as a run, so that the history has what it removed, what held the rest back, and why it failed.

use std::time::Instant;

use futures::{FutureExt, future::BoxFuture};
use itertools::Itertools;
use millrace_model::definition::Pipeline;
use millrace_postgres::store::{Run, RunKind, StoredPipeline};

use super::{Expired, RetainRequest};
use crate::{Call, Engine, Error, Guarded, Journal, Outcome, Result, Scope, journal::Work, supervisor::Attempt};

impl Engine {
    /// Removes what has expired for a pipeline, and lists each table and tenant that had such rows. It records no run
    /// for a pipeline that has no retention.
    ///
    /// If it fails or is cancelled, what it has removed stays removed, and the next call goes on from there.
    pub fn retain<'a>(
        &'a self,
        pipeline: &'a str,
        request: &'a RetainRequest,
        call: &'a Call,
    ) -> BoxFuture<'a, Outcome<Vec<Expired>>> {
        Box::pin(async move {
            let has_retention = async { self.has_retention(pipeline, &self.definition_of(pipeline).await?).await };
            match has_retention.await.map(|has| has || request.proposed().is_some()) {
                Ok(true) => {}
                other => return Outcome { runs: Vec::new(), result: other.map(|_| Vec::new()) },
            }
            let (names, scope) = ([pipeline.to_owned()], Scope { tenant: request.tenant.clone(), ..Scope::default() });
            let work = |attempt| self.try_retain(pipeline, request, attempt).boxed();
            let kind = if request.dry_run { RunKind::Count } else { RunKind::Retention };
            let guarded = Guarded { pipelines: &names, kind, scope: &scope, share: None };
            self.supervise((guarded, None), call, &work).await
        })
    }

    /// A pipeline's latest failed retention run that no later one has made up for, while it has retention. Runs go on
    /// regardless, so nothing else shows that expired rows are piling up.
    pub async fn failed_retention(&self, pipeline: &StoredPipeline) -> Result<Option<Run>> {
        match self.has_retention(&pipeline.name, &pipeline.definition).await? {
            true => Ok(self.store().standing_failure(&pipeline.name, RunKind::Retention).await?),
            false => Ok(None),
        }
    }

    async fn has_retention(&self, pipeline: &str, definition: &Pipeline) -> Result<bool> {
        Ok(definition.retention.is_some() || !self.store().retention_settings(pipeline).await?.is_empty())
    }

    async fn try_retain(&self, pipeline: &str, request: &RetainRequest, attempt: Attempt) -> Result<Vec<Expired>> {
        attempt.locks.lock().await.retention().await?;
        let journal = &*attempt.journals[0];
        journal.doing("looking for expired rows");
        let mut definition = self.definition_of(pipeline).await?;
        definition.retention = request.proposed().cloned().or(definition.retention);
        let plan = self.plan_in_force(pipeline, &definition).await?;
        plan.retention_warnings().into_iter().for_each(|warning| journal.warn(warning.message));
        let stage = if request.dry_run { "count" } else { "remove" };
        let mut report = Report { journal, stage, since: Instant::now(), expired: Vec::new() };
        let mut failures = Vec::new();
        for shard in definition.source.shards() {
            let retained = match shard.name == plan.shard {
                true => self.retain_raw(&plan, request, &mut report).await,
                false => match self.shard_plan_in_force(pipeline, &definition, &shard).await {
                    Ok(plan) => Box::pin(self.retain_raw(&plan, request, &mut report)).await,
                    Err(error) => Err(error),
                },
            };
            match retained {
                Err(error) if definition.source.is_sharded() => failures.push((shard.name, error)),
                other => other?,
            }
        }
        self.retain_metrics(&plan, request, &mut report).await?;
        self.retain_files(&plan, request, &mut report).await?;
        if failures.is_empty() { Ok(report.expired) } else { Err(Error::Shards(failures)) }
    }
}

/// What has been found so far. The journal has it too, summed over the tenants, however the run ends.
pub(super) struct Report<'a> {
    journal: &'a Journal,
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
        self.journal.stage(Some(table), self.stage, Work { elapsed, busy: elapsed, rows, bytes: 0 });
        let held = found.iter().flat_map(|expired| &expired.held_by).map(|(reason, rows)| (reason, *rows));
        for (reason, rows) in held.into_grouping_map().sum().into_iter().sorted() {
            self.journal.note(format!("{table}: {rows} row(s) stay, because {reason}"));
        }
        self.expired.extend(found);
    }
}
