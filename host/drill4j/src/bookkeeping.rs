//! Takes Drill4J's lock around every run and keeps its records, so that its backend neither repeats nor fights them.

mod deletions;
mod lease;
mod progress;

use std::sync::OnceLock;

pub(crate) use deletions::expect_deletes;
use futures::{FutureExt, future::BoxFuture};
use lease::Lease;
pub(crate) use lease::is_locked;
use millrace_engine::{
    Engine, Error, Guard, Guarded, Permit, Result,
    store::{Run, RunKind},
};
use millrace_postgres::{Connection, Database, Doing, Role};
use progress::Entry;
pub(crate) use progress::status;

use crate::{Installation, installation::is_the_presets};

/// Every run that shares the lock has a connection of its own, and something else limits the runs.
const LEASE_CONNECTIONS: u32 = 1024;

/// The advisory lock under which the records are written, since they are written in no one order.
const WRITING: i64 = 0x6472_696c_6c34_6a00;

/// The [`Guard`] of a project that works for a Drill4J.
pub struct Bookkeeping {
    engine: Engine,
    installation: Installation,
    leases: OnceLock<Database>,
}

impl Bookkeeping {
    pub fn new(engine: Engine, installation: Installation) -> Self {
        Self { engine, installation, leases: OnceLock::new() }
    }

    async fn open(&self, runs: Guarded<'_>) -> Result<Option<Box<dyn Permit>>> {
        let engine = &self.engine;
        let writes = matches!(runs.kind, RunKind::Incremental | RunKind::Reset);
        if !writes || !runs.pipelines.iter().any(|pipeline| is_the_presets(pipeline)) {
            return Ok(None);
        }
        if let Some(problem) = self.installation.unmigrated(engine).await? {
            return Err(Error::Refused(format!("{}\n  help: {}", problem.message, problem.help.unwrap_or_default())));
        }
        let groups: Vec<String> = match (&runs.region.tenant, runs.tasks.and_then(|tasks| tasks.tenants.as_ref())) {
            (Some(tenant), _) => self.installation.existing_group(engine, tenant).await?.into_iter().collect(),
            (None, Some(tenants)) => tenants.iter().flatten().cloned().collect(),
            (None, None) => self.installation.groups(engine).await?,
        };
        let database = engine.database();
        let tables = Tables::find(&mut *database.connection().await?).await?;
        let mut lease = None;
        if tables.etl_runs {
            let leases = self.leases.get_or_init(|| database.sibling(Role::Lock, LEASE_CONNECTIONS));
            let taken = Lease::take(leases, &groups, self.installation.zone).await;
            lease = Some(taken.doing(|| "taking Drill4J's lock in metrics.etl_runs".to_owned())?);
        }
        deletions::notice(engine, &self.installation, &groups).await?;
        let catches_up = !runs.region.is_ranged();
        let engine = engine.clone();
        let installation = self.installation.clone();
        Ok(Some(Box::new(Page { engine, installation, groups, catches_up, lease })))
    }
}

impl Guard for Bookkeeping {
    fn enter<'a>(&'a self, runs: Guarded<'a>) -> BoxFuture<'a, Result<Option<Box<dyn Permit>>>> {
        self.open(runs).boxed()
    }
}

/// What is known about some runs while they last.
struct Page {
    engine: Engine,
    installation: Installation,
    groups: Vec<String>,
    /// A reset of a time range says nothing about new rows.
    catches_up: bool,
    lease: Option<Lease>,
}

impl Page {
    async fn record(&mut self, runs: &[Run], failure: Option<&Error>) -> Result<()> {
        let mut entries = Vec::new();
        for run in runs.iter().filter(|run| is_the_presets(&run.pipeline)) {
            let whole = self.engine.held_by(&run.pipeline).await?.is_none();
            for group in &self.groups {
                let error = match failure {
                    // A reset writes all of its groups or none.
                    Some(failure) if run.kind == RunKind::Incremental => failure.for_tenant(&Some(group.clone())),
                    failure => failure,
                };
                let processed_at = (whole && error.is_none()).then(|| run.started_at - self.installation.delay.0);
                entries.push(Entry::new(run, group, processed_at, error));
            }
        }
        let written = progress::write(&self.engine, &entries, self.installation.zone).await;
        Ok(written.doing(|| "keeping Drill4J's records".to_owned())?)
    }
}

impl Permit for Page {
    fn leave<'a>(mut self: Box<Self>, runs: &'a [Run], failure: Option<&'a Error>) -> BoxFuture<'a, Result<()>> {
        let leaving = async move {
            let tells = match failure {
                Some(Error::Aborted) => false,
                // A reset that is refused leaves the metrics as fresh as they were.
                Some(Error::Refused(_)) => runs.iter().all(|run| run.kind == RunKind::Incremental),
                _ => self.catches_up,
            };
            let recorded = if tells { self.record(runs, failure).await } else { Ok(()) };
            let recorded = recorded.and(deletions::notice(&self.engine, &self.installation, &self.groups).await);
            if let Some(lease) = self.lease {
                lease.give_back().await?;
            }
            recorded
        };
        leaving.boxed()
    }
}

/// Which of the records exist. Drill4J's are looked for each time, since its backend may be upgraded at any.
#[derive(sqlx::FromRow)]
pub(crate) struct Tables {
    pub etl_metadata: bool,
    /// Whether `etl_metadata` has the columns that came after version 0.10.
    pub contexts: bool,
    pub etl_runs: bool,
}

impl Tables {
    pub(crate) async fn find(connection: &mut Connection) -> millrace_postgres::Result<Self> {
        let find = sqlx::query_as(
            "select to_regclass('metrics.etl_metadata') is not null as etl_metadata,
                    exists (select from pg_attribute
                            where (attrelid, attname) = (to_regclass('metrics.etl_metadata'), 'app_id')) as contexts,
                    to_regclass('metrics.etl_runs') is not null as etl_runs",
        );
        Ok(find.fetch_one(connection).await?)
    }
}

/// Picks the rows of a whole group from among those of Drill4J's narrower runs.
macro_rules! no_context {
    () => {
        "concat(t.app_id, t.instance_id, t.build_id, t.test_session_id, t.test_definition_id, t.test_launch_id) = ''"
    };
}
use no_context;
