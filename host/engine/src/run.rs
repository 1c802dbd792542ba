//! Incremental runs.

use std::{collections::HashMap, sync::Arc};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use millrace_model::definition::Pipeline;
use millrace_postgres::{
    source::{Source, Tenant},
    store::{RunKind, StoredOutput, StoredPipeline},
};

use crate::{
    Call, Candidates, Engine, Error, Guarded, Outcome, Result, Scope,
    claim::Taking,
    pass::{Goal, Outlook, Pass, SourceState},
    plan::{Plan, Planning, basis},
    supervisor::Attempt,
};

#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// Only this tenant. A source without tenants is read whole.
    pub tenant: Option<Tenant>,
    /// Whether to take over tables that are already filled.
    pub adopt: bool,
}

/// What a run would find to do. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pending {
    /// The position of the newest row that may be unread.
    pub newest: Option<i64>,
    /// Whether there are rows to try again or tables to make, or there is no cursor to tell by.
    pub has_other_work: bool,
}

impl Engine {
    /// The pipelines that were named, or else all that are enabled and not paused; less those to `skip`.
    pub async fn select(&self, names: &[String], skip: &[String]) -> Result<Vec<StoredPipeline>> {
        let mut pipelines = self.store().pipelines().await?;
        if let Some(unknown) =
            names.iter().chain(skip).find(|name| !pipelines.iter().any(|pipeline| pipeline.name == **name))
        {
            return Err(Error::no_such("pipeline", unknown, pipelines.iter().map(|pipeline| pipeline.name.as_str())));
        }
        let wanted = |pipeline: &StoredPipeline| match names {
            [] => pipeline.definition.enabled && !pipeline.paused,
            names => names.contains(&pipeline.name),
        };
        pipelines.retain(|pipeline| wanted(pipeline) && !skip.contains(&pipeline.name));
        Ok(pipelines)
    }

    /// Runs pipelines in parallel, each once those of them that it comes `after` have succeeded.
    /// Gives their outcomes in the order in which they were given.
    pub async fn run_all(
        &self,
        pipelines: &[StoredPipeline],
        request: &RunRequest,
        call: &Call,
    ) -> Vec<(String, Outcome)> {
        let mut outcomes: HashMap<&str, Outcome> = HashMap::new();
        let (mut waiting, mut running): (Vec<&StoredPipeline>, _) =
            (pipelines.iter().collect(), FuturesUnordered::new());
        loop {
            let pending =
                |name: &String| pipelines.iter().any(|p| p.name == *name) && !outcomes.contains_key(name.as_str());
            let ready = waiting.iter().position(|pipeline| !pipeline.definition.after.iter().any(pending));
            if let Some(ready) = ready.filter(|_| running.len() < self.tuning().parallel_pipelines) {
                let pipeline = waiting.remove(ready);
                let failed =
                    |name: &&String| outcomes.get(name.as_str()).is_some_and(|outcome| outcome.result.is_err());
                let obstacle = match pipeline.definition.after.iter().find(failed) {
                    _ if call.cancel.is_cancelled() => Some(Error::Aborted),
                    failed => {
                        failed.map(|failed| Error::Refused(format!("not run, because `{failed}` did not succeed")))
                    }
                };
                if let Some(obstacle) = obstacle {
                    outcomes.insert(&pipeline.name, obstacle.into());
                    continue;
                }
                let (engine, owned, request, call) = (self.clone(), pipeline.clone(), request.clone(), call.clone());
                let task = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
                    engine.run(&owned, &request, &call).await
                }));
                running.push(async move {
                    (pipeline, task.await.unwrap_or_else(|panic| Error::Host(panic.to_string()).into()))
                });
            } else if let Some((pipeline, outcome)) = running.next().await {
                outcomes.insert(&pipeline.name, outcome);
            } else {
                let cyclic = || Error::Refused("not run, because `after` has a cycle".to_owned()).into();
                return pipelines
                    .iter()
                    .map(|p| (p.name.clone(), outcomes.remove(p.name.as_str()).unwrap_or_else(cyclic)))
                    .collect();
            }
        }
    }

    /// Catches up with all that was committed before the call, once any other run of the pipeline has ended.
    pub fn run<'a>(
        &'a self,
        pipeline: &'a StoredPipeline,
        request: &'a RunRequest,
        call: &'a Call,
    ) -> BoxFuture<'a, Outcome> {
        Box::pin(async move {
            let names = [pipeline.name.clone()];
            let work = |attempt| self.try_run(&pipeline.name, request, attempt).boxed();
            let tenant = request.tenant.clone().filter(|_| pipeline.definition.source.tenant.is_some());
            let scope = Scope { tenant, ..Scope::default() };
            let guarded = Guarded { pipelines: &names, kind: RunKind::Incremental, scope: &scope };
            self.supervise((guarded, pipeline.definition.timeout), call, &work).await
        })
    }

    /// Looks for work. It is far cheaper than a run, and leaves no record.
    pub fn pending<'a>(&'a self, pipeline: &'a StoredPipeline) -> BoxFuture<'a, Result<Pending>> {
        Box::pin(async move {
            let source = self.describe_source(&pipeline.name, &pipeline.definition).await?;
            let (settled, outlook) = self.look(&pipeline.name, &pipeline.definition, &source).await?;
            let newest = outlook.as_ref().and_then(|outlook| Some(outlook.probe.newest?.0));
            Ok(Pending { newest, has_other_work: !settled || outlook.is_none_or(|outlook| outlook.has_backlog) })
        })
    }

    async fn try_run(&self, name: &str, request: &RunRequest, attempt: Attempt) -> Result<()> {
        attempt.locks.lock().await.run(&[name.to_owned()]).await?;
        let (store, journal) = (self.store(), attempt.journals[0].clone());
        journal.doing("looking for new rows");
        let definition = self.definition_of(name).await?;
        let source = self.describe_source(name, &definition).await?;
        let (settled, outlook) = self.look(name, &definition, &source).await?;

        let mut through = None;
        if let Some((cursor, outlook)) = source.cursor.as_ref().zip(outlook.as_ref()) {
            let before: SourceState = store.source_state(name).await?;
            let mut memory = before.memory.clone();
            source.check_not_rewound(cursor, outlook.highest, &mut memory).await?;
            let bound = self.bound(&source, cursor, &outlook.probe, &mut memory, &journal).await?;
            let state = SourceState {
                memory,
                cursor_type: Some(cursor.ty.clone()),
                held_by: bound.held_by,
                null_cursors: outlook.probe.null_cursors,
            };
            if state != before {
                store.put_source_state(name, &state).await?;
            }
            through = bound.through;
            if settled && through.is_none() && !outlook.has_backlog {
                return Ok(());
            }
        }

        journal.doing("opening plugins");
        let (stored, surroundings) = (store.plugins().await?, self.surroundings(Some(&journal), &attempt.abort));
        let planning = Planning {
            stored: &stored,
            candidates: &Candidates::new(),
            all_tenants: false,
            surroundings: &surroundings,
        };
        let plan = Arc::new(self.plan(name, &definition, source, planning).await?);
        let newest = outlook.as_ref().and_then(|outlook| outlook.probe.newest);
        let sinks =
            self.claim(&plan, if request.adopt { Taking::Adopt(newest) } else { Taking::Refuse }, newest).await?;
        let scope =
            Scope { tenant: request.tenant.clone().filter(|_| definition.source.tenant.is_some()), ..Scope::default() };
        let pass = Pass {
            engine: self.clone(),
            plan,
            sinks,
            generation: None,
            scope,
            journal,
            surroundings,
            withheld: Arc::default(),
        };
        self.watch(&pass.plan, &pass.output_ids()).await?;
        if pass.plan.refreshes() {
            self.refresh(pass, through).await
        } else {
            pass.catch_up(&Goal::Through(through)).await
        }
    }

    /// Whether every output has its table and a claim that still holds; and the outlook, if the source has a cursor.
    async fn look(&self, name: &str, definition: &Pipeline, source: &Source) -> Result<(bool, Option<Outlook>)> {
        let (claims, basis) = (self.store().outputs().await?, basis(source));
        let holds = |claim: &&StoredOutput| claim.pipeline == name && claim.table_exists && claim.claim.basis == basis;
        let stored =
            definition.outputs.iter().filter_map(|(output, definition)| Some((output, definition.table.as_ref()?)));
        let claim_of = |(output, table): (&String, &String)| {
            claims.iter().filter(holds).find(|claim| claim.name == *output && claim.is_on(table)).map(|claim| claim.id)
        };
        let found: Vec<Option<i64>> = stored.map(claim_of).collect();
        let settled = found.iter().all(Option::is_some);
        let Some(cursor) = &source.cursor else { return Ok((settled, None)) };
        let ids: Vec<i64> = found.iter().flatten().copied().collect();
        let checkpoints = self.store().checkpoints(&ids, None).await?;
        Ok((settled, Some(Outlook::of(source, cursor, found.len(), &checkpoints).await?)))
    }

    pub(crate) async fn definition_of(&self, name: &str) -> Result<Pipeline> {
        let stored = self.store().pipeline(name).await?;
        Ok(stored.ok_or_else(|| Error::NotFound(format!("there is no pipeline `{name}`")))?.definition)
    }

    /// Fails with [`Error::Superseded`] if the definition or an active plugin has changed since `plan` was made.
    pub(crate) async fn check_current(&self, plan: &Plan, candidates: &Candidates) -> Result<()> {
        let current =
            plan.is_current(&self.definition_of(&plan.name).await?, &self.store().plugins().await?, candidates);
        if current { Ok(()) } else { Err(Error::Superseded) }
    }
}
