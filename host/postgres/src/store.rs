//! Millrace's own state, in schema `millrace` of the metrics database.

mod access;
mod alerts;
mod browse;
mod checkpoints;
mod checks;
mod counted;
mod deliveries;
mod digests;
mod export_files;
mod history;
pub mod inbox;
mod ledger;
mod locks;
mod migrations;
mod nodes;
mod outbox;
mod output_schema;
mod outputs;
mod parents;
mod pipelines;
mod plugins;
mod rebuilds;
mod repairs;
mod retention;
mod runs;
mod schedules;
mod sent;
mod series;
mod set_aside;
mod sign_ins;
mod slots;
mod sources;
mod statistics;
mod subjects;
mod tasks;
mod watches;

use std::sync::Arc;

pub use access::{AuditEntry, AuditFilter, AuditedEnd, NewKey, StoredKey};
pub use alerts::{Alert, Alerts};
pub use browse::{Comparison, Condition, RowOrder, StoredColumn, StoredTable};
pub use checkpoints::{Advance, Checkpoint, Generation, LedgerCounts, MadeWith, Provenance};
pub use checks::{Check, Sign};
pub use deliveries::{DueMessages, Messages};
pub use digests::{Digest, DigestSet, HASH_MODULUS};
pub use export_files::{DueFiles, NewFile, Staging};
pub use history::{PresumedPurge, Seal};
pub use ledger::{DueRow, Entry, EntryKind, MissingParent};
pub use locks::PipelineLocks;
pub use migrations::RELEASE;
pub use nodes::{Lease, NodeConnection, NodeStatus, Renewal};
pub use outbox::{DestinationLease, Unsent};
pub use output_schema::{Aggregate, OutputSchema, TimeAxis};
pub use outputs::{Registration, RowKey, SourceSignature, StoredOutput, Terms};
pub use parents::{ParentPage, ParentVersion, StoredParent};
pub use pipelines::StoredPipeline;
pub use plugins::{PluginVersion, StoredPlugin};
pub use rebuilds::StoredRebuild;
pub use repairs::{Repair, StoredRepair};
pub use retention::{Periods, RetentionSetting};
pub use runs::{Balance, NewRun, OutputBalance, PluginUse, Progress, Run, RunFilter, RunKind, RunState, Stage};
pub use schedules::{Cause, ClusterState, Holding, JobKind, LastRuns, Mark, MarkState, OwnTaskGroup, PipelineState};
pub use sent::DifferingRow;
pub use series::{Point, SeriesRequest, TimeSpread};
pub use set_aside::SetAsideRow;
pub use slots::StoredSlot;
pub use sources::StoredSource;
pub use statistics::Figure;
pub use subjects::*;
pub use tasks::{FailingTask, Placement, StoredTask, TaskFilter, TaskGroupStatus, TaskOutcome, Transfer};
pub use watches::WatchedRows;

use crate::{Database, Result, Role, Transaction};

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
    include_str!("../migrations/14_sketches.sql"),
    include_str!("../migrations/15_digests.sql"),
    include_str!("../migrations/16_ordered_steps.sql"),
    include_str!("../migrations/17_operating.sql"),
    include_str!("../migrations/18_charts.sql"),
    include_str!("../migrations/19_purges.sql"),
    include_str!("../migrations/20_ledger_sums.sql"),
    include_str!("../migrations/21_sent_rows.sql"),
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

    /// Every project in the database, this one included.
    pub async fn projects(&self) -> Result<Vec<Self>> {
        let names = sqlx::query_scalar("select distinct project from millrace.pipelines order by 1");
        let names: Vec<String> = names.fetch_all(&mut *self.database.connection().await?).await?;
        Ok(names.into_iter().map(|name| Self { project: name.into(), ..self.clone() }).collect())
    }

    /// The same store, whose transactions begin only while `lease` lasts, and make it last until they end.
    pub fn under(&self, lease: Lease) -> Self {
        Self { lease: Some(lease), ..self.clone() }
    }

    /// Begins a transaction for long work. Under a lease, it fails unless that lasts.
    pub async fn begin(&self) -> Result<Transaction> {
        let mut tx = self.database.begin().await?;
        if let Some(lease) = self.lease {
            lease.hold(&mut tx).await?;
        }
        Ok(tx)
    }

    /// Begins a transaction that no other one that changes definitions overlaps.
    pub async fn begin_setup(&self) -> Result<Transaction> {
        let mut tx = self.begin().await?;
        // A command that freezes has no lease to lose, and would keep every other from changing them.
        tx.run("set local idle_in_transaction_session_timeout = '1min'").await?;
        tx.run(format!("select pg_advisory_xact_lock({SETUP_LOCK})")).await?;
        Ok(tx)
    }
}
