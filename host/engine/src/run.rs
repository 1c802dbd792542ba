//! Incremental runs.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, join_all},
    stream::FuturesUnordered,
};
use millrace_model::definition::{Mode, Pipeline};
use millrace_postgres::{
    source::{Source, Tenant},
    store::{RunKind, StoredOutput, StoredPipeline},
};

use crate::{
    Call, Candidates, Engine, Error, Guarded, Outcome, Result, Scope, Share,
    claim::Taking,
    error::no_rows_of,
    pass::{Goal, Outlook, Pass, SourceState},
    plan::{Plan, Planning, basis},
    shards::shard_named,
    supervisor::Attempt,
};

#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// Only this tenant. A source without tenants is read whole.
    pub tenant: Option<Tenant>,
    /// Whether to take over tables that are already filled.
    pub adopt: bool,
    /// Default: every shard and tenant.
    pub share: Option<Share>,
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
                let with_files: Vec<_> =
                    pipelines.iter().filter(|p| p.definition.source.files.is_some()).map(|p| p.name.clone()).collect();
                let task = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
                    match engine.awaits_files(&owned, &with_files).await {
                        Ok(false) => engine.run(&owned, &request, &call).await,
                        waits => Outcome { runs: Vec::new(), result: waits.map(drop) },
                    }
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

    /// Catches up with all that was committed before the call, once any other run of the same rows has ended.
    /// Each shard has a run of its own, and one that fails holds back no other.
    pub fn run<'a>(
        &'a self,
        pipeline: &'a StoredPipeline,
        request: &'a RunRequest,
        call: &'a Call,
    ) -> BoxFuture<'a, Outcome> {
        Box::pin(async move {
            let shares = shares(&pipeline.definition, request.share.as_ref());
            let each: Vec<_> = shares.iter().map(|share| self.run_share(pipeline, share, request, call)).collect();
            let mut outcomes = join_all(each).await;
            if !pipeline.definition.source.is_sharded() || request.share.is_some() {
                return outcomes.remove(0);
            }
            let (mut runs, mut failures) = (Vec::new(), Vec::new());
            for (share, outcome) in shares.into_iter().zip(outcomes) {
                runs.extend(outcome.runs);
                failures.extend(outcome.result.err().map(|error| (share.shard, error)));
            }
            runs.sort_by_key(|run| run.id);
            let result = match failures.is_empty() {
                true => Ok(()),
                false if call.cancel.is_cancelled() => Err(Error::Aborted),
                false => Err(Error::Shards(failures)),
            };
            Outcome { runs, result }
        })
    }

    async fn run_share(&self, pipeline: &StoredPipeline, share: &Share, request: &RunRequest, call: &Call) -> Outcome {
        let names = [pipeline.name.clone()];
        let tenant = request.tenant.clone().filter(|_| pipeline.definition.source.tenant.is_some());
        let scope = Scope { tenant, ..Scope::default() };
        let work = |attempt: Attempt| {
            let (journal, tenant) = (attempt.journals[0].clone(), scope.tenant.as_ref());
            let running = match pipeline.definition.source.files {
                Some(_) => self.try_inbox_run(pipeline, request, attempt),
                None => self.try_run(pipeline, share, request, attempt).boxed(),
            };
            let noting = async move {
                running.await?;
                if let Some(tenant) = tenant
                    && !self.store().knows_tenant(tenant).await?
                {
                    journal.warn(no_rows_of(tenant));
                }
                Ok(())
            };
            noting.boxed()
        };
        let guarded = Guarded { pipelines: &names, kind: RunKind::Incremental, scope: &scope, share: Some(share) };
        self.supervise((guarded, pipeline.definition.timeout), call, &work).await
    }

    /// Looks for work, in one share or in any. It is far cheaper than a run, and leaves no record.
    pub fn pending<'a>(
        &'a self,
        pipeline: &'a StoredPipeline,
        share: Option<&'a Share>,
    ) -> BoxFuture<'a, Result<Pending>> {
        if pipeline.definition.source.files.is_some() {
            return self.poll_inbox(pipeline);
        }
        Box::pin(async move {
            let (name, definition, mut pending) = (&pipeline.name, &pipeline.definition, Pending::default());
            for share in shares(definition, share) {
                let source = self.describe_source(name, definition, &shard_named(definition, &share.shard)?).await?;
                let (settled, outlook) = self.look(name, definition, (&share, &source)).await?;
                if definition.source.mode == Mode::Changes {
                    let own = self.pending_changes((name, &share.shard), &source, settled).await?;
                    pending.newest = pending.newest.max(own.newest);
                    pending.has_other_work |= own.has_other_work;
                    continue;
                }
                pending.newest = pending.newest.max(outlook.as_ref().and_then(|outlook| Some(outlook.probe.newest?.0)));
                pending.has_other_work |= !settled || outlook.is_none_or(|outlook| outlook.has_backlog);
            }
            Ok(pending)
        })
    }

    pub(crate) async fn try_run(
        &self,
        pipeline: &StoredPipeline,
        share: &Share,
        request: &RunRequest,
        attempt: Attempt,
    ) -> Result<()> {
        let (name, store, journal) = (&pipeline.name, self.store(), attempt.journals[0].clone());
        // Where rows change, a run may rebuild for every tenant.
        let some_tenants =
            tenants_of(&pipeline.definition, share).is_some() && pipeline.definition.source.mode == Mode::Append;
        // Where changes are captured, a shard's run may read the others, so they all take turns under one lock.
        let turn = if pipeline.definition.source.mode == Mode::Changes { "" } else { &share.shard };
        attempt.locks.lock().await.run_shard(name, turn, some_tenants).await?;
        journal.doing("looking for new rows");
        let definition = self.definition_of(name).await?;
        if request.adopt && definition.source.is_sharded() {
            return Err(Error::Refused(
                "shards cannot adopt a filled table\n  help: fill it with `--reset`".to_owned(),
            ));
        }
        let shard = shard_named(&definition, &share.shard)?;
        let source = self.describe_source(name, &definition, &shard).await?;
        let (settled, outlook) = self.look(name, &definition, (share, &source)).await?;

        let mut through = None;
        if let Some((cursor, outlook)) = source.cursor.as_ref().zip(outlook.as_ref()) {
            let before: SourceState = store.source_state(name, &shard.name).await?;
            let mut state = SourceState {
                cursor_type: Some(cursor.ty.clone()),
                null_cursors: outlook.probe.null_cursors,
                ..before.clone()
            };
            self.recognise((name, &shard), &source, &mut state, &journal).await?;
            source.check_not_rewound(cursor, outlook.highest, &mut state.memory).await?;
            let bound = self.bound(&source, cursor, &outlook.probe, &mut state.memory, &journal).await?;
            (through, state.held_by) = (bound.through, bound.held_by);
            if state != before {
                store.put_source_state(name, &shard.name, &state).await?;
            }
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
        let plan = self.plan(name, &definition, (&shard, source), planning).await?;
        let newest = outlook.as_ref().and_then(|outlook| outlook.probe.newest);
        let newest = self.adoptable(name, &definition, newest).await?;
        let sinks =
            self.claim(&plan, if request.adopt { Taking::Adopt(newest) } else { Taking::Refuse }, newest).await?;
        let scope =
            Scope { tenant: request.tenant.clone().filter(|_| definition.source.tenant.is_some()), ..Scope::default() };
        let tenants = tenants_of(&definition, share).map(Arc::new);
        let mut pass = Pass { sinks, tenants, ..Pass::new(self, plan, scope, &journal, surroundings) };
        self.check_none_retired(&pass).await?;
        self.watch(&pass.plan, &pass.output_ids()).await?;
        let stalled = pass.resume_exports().await?.map_or(Ok(()), Err);
        if pass.plan.refreshes() {
            return self.refresh(pass, through).await.and(stalled);
        }
        let _turn = self.turn_to_read(&pass.plan).await;
        pass.catch_up(&Goal::Through(through)).await?;
        if let Some(age) = definition.source.moves_within {
            store.forget_counted(&pass.output_ids(), age.0).await?;
        }
        stalled
    }

    /// Whether every output has a claim that still holds and nothing to deliver; and the outlook, if the source has a cursor.
    async fn look(
        &self,
        name: &str,
        definition: &Pipeline,
        (share, source): (&Share, &Source),
    ) -> Result<(bool, Option<Outlook>)> {
        let (claims, basis) = (self.store().outputs().await?, basis(source));
        let holds = |claim: &&StoredOutput| claim.pipeline == name && claim.table_exists && claim.claim.basis == basis;
        let stored = definition.outputs.iter().filter_map(|(output, definition)| Some((output, definition.target()?)));
        let claim_of = |(output, table): (&String, String)| {
            claims.iter().filter(holds).find(|claim| claim.name == *output && claim.is_on(&table)).map(|claim| claim.id)
        };
        let found: Vec<Option<i64>> = stored.map(claim_of).collect();
        let settled = found.iter().all(Option::is_some) && !self.has_undelivered(name, &claims).await?;
        let Some(cursor) = &source.cursor else { return Ok((settled, None)) };
        let ids: Vec<i64> = found.iter().flatten().copied().collect();
        let (checkpoints, only) =
            (self.store().shard_checkpoints(&ids, &share.shard, None).await?, tenants_of(definition, share));
        Ok((settled, Some(Outlook::for_tenants(source, cursor, found.len(), (&checkpoints, only.as_ref())).await?)))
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

/// The share that was asked for, or else each shard that still gets rows.
fn shares(definition: &Pipeline, asked: Option<&Share>) -> Vec<Share> {
    let active = definition.source.shards().into_iter().filter(|shard| !shard.retired);
    let all = active.map(|shard| Share { shard: shard.name, ..Share::default() });
    asked.map_or_else(|| all.collect(), |share| vec![share.clone()])
}

fn tenants_of(definition: &Pipeline, share: &Share) -> Option<HashSet<Tenant>> {
    share.tenants.as_ref().filter(|_| definition.source.tenant.is_some()).map(|some| some.iter().cloned().collect())
}
