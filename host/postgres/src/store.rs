//! Millrace's own state, in schema `millrace` of the metrics database.

mod access;
mod browse;
mod checkpoints;
mod console;
mod counted;
mod definitions;
mod export_files;
mod exports;
pub mod inbox;
mod ledger;
mod locks;
mod migrations;
mod nodes;
mod outbox;
mod outputs;
mod plugins;
mod rebuilds;
mod retention;
mod runs;
mod schedules;
mod slots;
mod sources;
mod statistics;
mod tasks;
mod watches;

use std::sync::Arc;

pub use access::{AuditEntry, NewKey, StoredKey};
pub use checkpoints::{Advance, Checkpoint, Generation, LedgerCounts, MadeWith, Provenance};
pub use definitions::StoredPipeline;
pub use export_files::{DueFiles, NewFile, Staging};
pub use exports::{DueParcel, Parcel};
pub use ledger::{DueRow, Entry, EntryKind, MissingParent, SetAsideRow};
pub use locks::PipelineLocks;
pub use migrations::RELEASE;
pub use nodes::{Lease, NodeStatus, Post, Renewal};
pub use outbox::{Turn, Unsent};
pub use outputs::{Registration, RowKey, SourceSignature, StoredOutput, Terms};
pub use plugins::{PluginVersion, StoredPlugin};
pub use rebuilds::StoredRebuild;
pub use retention::{Periods, RetentionSetting};
pub use runs::{Balance, NewRun, OutputBalance, PluginUse, Progress, Run, RunFilter, RunKind, RunState, Stage};
pub use schedules::{Cause, Duty, Holding, LastRuns, Mark, MarkState, OwnShare, Standing, Standings};
pub use slots::StoredSlot;
pub use sources::StoredSource;
use sqlx::{Postgres, pool::PoolConnection};
pub use statistics::Figure;
pub use tasks::{Placement, ShareStatus, StoredTask, TaskFilter, Transfer, Verdict};
pub use watches::Digests;

use crate::{Database, Result, Role, Session};

/// In order. Never edit one that has been released.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/1_engine.sql"),
    include_str!("../migrations/2_access.sql"),
    include_str!("../migrations/3_operations.sql"),
    include_str!("../migrations/4_retention.sql"),
    include_str!("../migrations/5_console.sql"),
    include_str!("../migrations/6_shards.sql"),
    include_str!("../migrations/7_nodes.sql"),
    include_str!("../migrations/8_inbox.sql"),
    include_str!("../migrations/9_changes.sql"),
    include_str!("../migrations/10_exports.sql"),
    include_str!("../migrations/11_history.sql"),
    include_str!("../migrations/12_status.sql"),
    include_str!("../migrations/13_replica_identity.sql"),
];

/// The advisory lock under which migrations run and definitions change.
const SETUP_LOCK: i64 = 0x6d69_6c6c_7261_6365;

/// One for each pipeline that runs at once, which something else always limits to fewer.
const LOCK_CONNECTIONS: u32 = 1024;

/// One project's state, cheap to clone.
#[derive(Clone)]
pub struct Store {
    database: Database,
    locks: Database,
    project: Arc<str>,
    lease: Option<Lease>,
}

impl Store {
    /// Connects, and changes nothing.
    pub async fn connect(url: &str, project: &str, connections: u32) -> Result<Self> {
        let database = Database::connect(url, Role::Store, connections).await?;
        Ok(Self {
            locks: database.sibling(Role::Lock, LOCK_CONNECTIONS),
            database,
            project: project.into(),
            lease: None,
        })
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    /// Begins a transaction for long work. Under a lease, it fails unless that lasts.
    pub async fn begin(&self) -> Result<Session> {
        let mut session = self.database.session().await?;
        session.run("begin; set local statement_timeout = 0").await?;
        self.hold_lease(&mut session).await?;
        Ok(session)
    }

    /// Begins a transaction that no other one that changes definitions overlaps.
    pub async fn begin_setup(&self) -> Result<Session> {
        let mut session = self.begin().await?;
        // A command that freezes has no lease to lose, and would keep every other from changing them.
        session
            .run(format!(
                "set local idle_in_transaction_session_timeout = '1min'; select pg_advisory_xact_lock({SETUP_LOCK})"
            ))
            .await?;
        Ok(session)
    }

    async fn connection(&self) -> Result<PoolConnection<Postgres>> {
        self.database.connection().await
    }
}
