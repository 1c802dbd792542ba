//! The one way in for the CLI, the API and the scheduler.
//!
//! The long calls return boxed futures, since an `async fn` is compiled anew in each crate that awaits it.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use millrace_connectors::kafka::Producer;
use millrace_model::{
    Place, Tenant,
    definition::{KafkaDestination, Tuning},
};
use millrace_postgres::{
    Database,
    store::{self, Lease, PipelineLocks, Run, StoredPipeline, TaskFilter},
};

use crate::{
    context::{Context, EngineOptions},
    databases::Databases,
    definitions::Definitions,
    error::Result,
    explain::{self, ExplainRequest, Explanation},
    feed::Pending,
    guard::Guard,
    hooks::{self, Chain},
    rebuild::{self, Rebuilt},
    request::{RebuildRequest, RunRequest, TaskSet},
    retention::{self, Expired, RetainRequest, TenantPeriods},
    run,
    sample::{self, Sample},
    sink, staleness,
    status::{self, PipelineStatus, TaskStatus},
    supervisor::{Call, Outcome},
};

/// One project in one metrics database, cheap to clone. It holds no state that another process would need.
#[derive(Clone)]
pub struct Engine(Context);

/// The subjects of the store that callers work with. Checkpoints, ledgers and rebuilds are the engine's alone.
macro_rules! subjects {
    ($($method:ident: $name:ident),*) => {
        impl Engine {$(
            pub fn $method(&self) -> store::$name<'_> {
                self.0.store.$method()
            }
        )*}
    };
}

subjects!(history: History);
subjects!(access: Access, nodes: Nodes, outbox: Outbox, outputs: Outputs, pipelines: Pipelines, plugins: Plugins);
subjects!(retention: Retention, runs: Runs, schedules: Schedules, schema: Schema, set_aside: SetAside, tasks: Tasks);

impl Engine {
    /// Connects to the metrics database, and changes nothing there.
    pub async fn connect(options: EngineOptions) -> Result<Self> {
        Context::connect(options).await.map(Self)
    }

    /// The same engine, which asks `guard` before every run.
    pub fn guarded_by(mut self, guard: impl Guard + 'static) -> Self {
        self.0.guard = Some(Arc::new(guard));
        self
    }

    /// The same engine, whose runs can commit only while `lease` lasts, however they retry.
    pub fn under(&self, lease: Lease) -> Self {
        let mut leased = self.clone();
        leased.0.store = self.0.store.under(lease);
        leased
    }

    /// The pipelines and plugins in force, and changes to them.
    pub fn definitions(&self) -> Definitions<'_> {
        Definitions(&self.0)
    }

    /// The databases that definitions name.
    pub fn databases(&self) -> &Databases {
        &self.0.databases
    }

    /// The metrics database.
    pub fn database(&self) -> &Database {
        self.0.store.database()
    }

    pub fn project(&self) -> &str {
        self.0.store.project()
    }

    /// A holder of pipelines' locks, with none yet.
    pub async fn locks(&self) -> Result<PipelineLocks> {
        Ok(self.0.store.locks().await?)
    }

    pub fn tuning(&self) -> &Tuning {
        &self.0.tuning
    }

    pub fn node(&self) -> &str {
        &self.0.node
    }

    /// A client for a topic, which connects when it is first used.
    pub fn producer(&self, definition: &KafkaDestination, place: &Place) -> Result<Producer> {
        sink::producer(&self.0, definition, place)
    }

    /// The pipelines that were named, or else all that are enabled and not paused; less those to `skip`.
    pub async fn select(&self, names: &[String], skip: &[String]) -> Result<Vec<StoredPipeline>> {
        self.0.select(names, skip).await
    }

    /// Catches up with all that was committed before the call, once any other run of the same rows has ended.
    /// Each shard has a run of its own, and one that fails holds back no other.
    pub fn run<'a>(
        &'a self,
        pipeline: &'a StoredPipeline,
        request: &'a RunRequest,
        call: &'a Call,
    ) -> BoxFuture<'a, Outcome> {
        run::run(&self.0, pipeline, request, call).boxed()
    }

    /// Runs pipelines in parallel, each once those of them that it comes `after` have succeeded.
    /// Gives their outcomes in the order in which they were given.
    pub fn run_all<'a>(
        &'a self,
        pipelines: &'a [StoredPipeline],
        request: &'a RunRequest,
        call: &'a Call,
    ) -> BoxFuture<'a, Vec<(String, Outcome)>> {
        run::run_all(&self.0, pipelines, request, call).boxed()
    }

    /// Looks for work, among some tasks or all. It is far cheaper than a run, and leaves no record.
    pub fn pending<'a>(
        &'a self,
        pipeline: &'a StoredPipeline,
        tasks: Option<&'a TaskSet>,
    ) -> BoxFuture<'a, Result<Pending>> {
        run::pending(&self.0, pipeline, tasks).boxed()
    }

    /// Gives the difference for each table, as it was before any was written. A pipeline that comes `after` another is
    /// rebuilt once that one has been, in a transaction of its own, since it may read its tables.
    pub fn rebuild<'a>(&'a self, request: &'a RebuildRequest, call: &'a Call) -> BoxFuture<'a, Rebuilt> {
        rebuild::rebuild_all(&self.0, request, call).boxed()
    }

    /// Looks for what is stale. If the pipeline has `rebuild_stale` and no reset of it is running, resets that: tenant
    /// by tenant where it can, and never at a loss of history. It records no run if there is nothing to do.
    pub fn rebuild_stale<'a>(&'a self, pipeline: &'a StoredPipeline, call: &'a Call) -> BoxFuture<'a, Rebuilt> {
        rebuild::rebuild_stale(&self.0, pipeline, call).boxed()
    }

    /// Drops a pipeline's interrupted reset with its tables, so that the next one starts afresh.
    pub fn drop_reset<'a>(&'a self, pipeline: &'a str) -> BoxFuture<'a, Result<()>> {
        rebuild::drop_reset(&self.0, pipeline).boxed()
    }

    /// Drops the interrupted rebuilds of some pipelines that have rows of a tenant. The caller holds their locks.
    pub async fn drop_interrupted(&self, is_chosen: fn(&str) -> bool, tenant: &Tenant) -> Result<()> {
        rebuild::drop_interrupted(&self.0, is_chosen, tenant).await
    }

    /// Removes what failed recomputes and removed pipelines left behind, and records how each feed stands.
    /// Interrupted resets stay, so that they can go on.
    pub fn sweep(&self) -> BoxFuture<'_, Result<()>> {
        async { rebuild::sweep(&self.0).await.and(staleness::record_feeds(&self.0).await) }.boxed()
    }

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
        retention::retain(&self.0, pipeline, request, call).boxed()
    }

    /// How long each tenant's rows are kept. It asks the source, which may have periods of its own.
    pub fn periods_in_force<'a>(&'a self, pipeline: &'a str) -> BoxFuture<'a, Result<Vec<TenantPeriods>>> {
        retention::periods_in_force(&self.0, pipeline).boxed()
    }

    /// Finishes the chain of a call whose runs have ended, unless it continues.
    pub async fn finish_chain(&self, chain: Option<&Chain>, succeeded: bool) {
        hooks::finish_chain(&self.0, chain, succeeded).await;
    }

    /// From stored state alone: it opens no plugin, and queries no source.
    pub fn status<'a>(&'a self, pipeline: &'a StoredPipeline) -> BoxFuture<'a, Result<PipelineStatus>> {
        status::status(&self.0, pipeline).boxed()
    }

    /// The open transactions that kept a pipeline's last run from the newest rows, if any did.
    pub async fn held_by(&self, pipeline: &str) -> Result<Option<String>> {
        status::held_by(&self.0, pipeline).await
    }

    /// A pipeline's latest failed retention run that no later one has made up for.
    pub async fn failed_retention(&self, pipeline: &StoredPipeline) -> Result<Option<Run>> {
        retention::failed_retention(&self.0, pipeline).await
    }

    pub async fn task_statuses(&self, filter: &TaskFilter) -> Result<Vec<TaskStatus>> {
        status::tasks(&self.0, filter).await
    }

    /// Says what one row of a table holds, held before and would hold if it were recomputed. It changes nothing.
    pub fn explain<'a>(&'a self, request: &'a ExplainRequest) -> BoxFuture<'a, Result<Explanation>> {
        explain::explain(&self.0, request).boxed()
    }

    /// Reads up to `rows` source rows, or the one with `identity`, and passes them through the steps before the first
    /// that uses `plugin`.
    pub fn sample<'a>(
        &'a self,
        pipeline: &'a str,
        plugin: &'a str,
        rows: u32,
        identity: &'a [String],
    ) -> BoxFuture<'a, Result<Sample>> {
        sample::sample(&self.0, pipeline, plugin, rows, identity).boxed()
    }
}
