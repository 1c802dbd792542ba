//! Plans, runs and rebuilds pipelines. The CLI, the API and the scheduler all work through [`Engine`].
//!
//! The long calls return boxed futures, since an `async fn` is compiled anew in each crate that awaits it.
//! `docs/architecture.md` has the map and the invariants.

mod apply;
mod changes;
mod check;
mod claim;
mod connections;
mod error;
mod export;
mod fault;
mod guard;
mod inbox;
mod journal;
mod lifecycle;
mod lookups;
mod pass;
mod plan;
mod plugins;
mod rebuild;
mod retention;
mod run;
mod sample;
mod sequel;
mod shards;
mod status;
mod supervisor;
mod tasks;
mod watch;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub use apply::{Action, Applied, ApplyOptions, Definitions, Object};
pub use changes::SlotStatus;
pub use check::{Examination, Findings};
use connections::Connections;
pub use error::{Error, Result};
pub use guard::{Guard, Guarded, Permit};
pub use inbox::InboxStatus;
pub use journal::{Journal, printed_by};
pub use lifecycle::uses;
pub use millrace_connectors::choose_cryptography;
use millrace_model::{Variables, definition::Tuning};
pub use millrace_postgres::{Error as DatabaseError, Process, TextRows, source::Tenant, store};
use millrace_sandbox::Sandbox;
pub use plugins::{Candidates, Resolved, STANDARD_PLUGINS};
pub use rebuild::{Purpose, RebuildRequest, RowChange, Scope, TableDifference};
pub use retention::{Expired, Period, RetainRequest};
pub use run::{Pending, RunRequest};
pub use sample::Sample;
pub use sequel::{Chain, ChainName};
pub use shards::Share;
pub use status::{CheckpointStatus, OutputStatus, PipelineStatus};
use store::Store;
pub use supervisor::{Call, Outcome};
pub use tasks::TaskStatus;

/// One project in one metrics database, cheap to clone. It holds no state that another process would need.
#[derive(Clone)]
pub struct Engine(Arc<Parts>, Store);

struct Parts {
    connections: Connections,
    sandbox: Sandbox,
    compiled: plugins::Compiled,
    inboxes: inbox::Memories,
    looks: changes::Looks,
    tuning: Tuning,
    shard_turns: tokio::sync::Semaphore,
    node: String,
    dir: PathBuf,
    spill_dir: PathBuf,
    guard: Option<Box<dyn Guard>>,
}

pub struct EngineOptions {
    /// The URL of the metrics database.
    pub database: String,
    pub project: String,
    pub tuning: Tuning,
    /// What `${NAME}` in a source's URL reads.
    pub variables: Variables,
    pub sandbox: Sandbox,
    /// Names this process in the history of runs.
    pub node: String,
    /// What relative paths in definitions start from.
    pub dir: PathBuf,
    /// Where results that outgrow memory wait for their commit.
    pub spill_dir: PathBuf,
    pub guard: Option<Box<dyn Guard>>,
}

impl Engine {
    /// Connects to the metrics database, and changes nothing there.
    pub async fn connect(options: EngineOptions) -> Result<Self> {
        let EngineOptions { database, project, tuning, variables, sandbox, node, dir, spill_dir, guard } = options;
        let store = Store::connect(&database, &project, tuning.store_connections).await?;
        let connections = Connections::new(store.database(), database, variables, tuning.source_connections);
        let parts = Parts {
            connections,
            sandbox,
            compiled: Default::default(),
            inboxes: Default::default(),
            looks: Default::default(),
            shard_turns: tokio::sync::Semaphore::new(tuning.parallel_pipelines),
            tuning,
            node,
            dir,
            spill_dir,
            guard,
        };
        Ok(Self(Arc::new(parts), store))
    }

    pub fn store(&self) -> &Store {
        &self.1
    }

    pub fn tuning(&self) -> &Tuning {
        &self.0.tuning
    }

    pub fn dir(&self) -> &std::path::Path {
        &self.0.dir
    }

    pub fn node(&self) -> &str {
        &self.0.node
    }
}

/// Runs work that may block, such as a call of a plugin, off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

/// Gives up on `work` after `limit`, as an outage of `who`.
pub async fn within<T>(
    limit: Duration,
    who: &str,
    work: impl Future<Output = Result<T, impl Into<Error>>>,
) -> Result<T> {
    let done = tokio::time::timeout(limit, work).await;
    done.map_err(|_| Error::Outage(format!("{who} did not answer")))?.map_err(Into::into)
}

/// A short, stable digest of anything that can be written as JSON.
fn fingerprint(value: &impl serde::Serialize) -> String {
    let mut digest = millrace_sandbox::digest(&serde_json::to_vec(value).expect("plain data"));
    digest.truncate(16);
    digest
}
