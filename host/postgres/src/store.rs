//! Millrace's own state, in schema `millrace` of the metrics database.

mod access;
mod browse;
mod checkpoints;
mod console;
mod counted;
mod definitions;
mod export_files;
mod exports;
mod ledger;
mod locks;
mod outbox;
mod outputs;
mod plugins;
mod rebuilds;
mod retention;
mod runs;
mod schedules;
mod sources;
mod statistics;
mod watches;

use std::sync::Arc;

pub use access::{AuditEntry, NewKey, StoredKey};
pub use checkpoints::{Checkpoint, Generation, LedgerCounts, MadeWith};
pub use definitions::StoredPipeline;
pub use export_files::{DueFiles, NewFile, Staging};
pub use exports::{DueParcel, Parcel};
pub use ledger::{DueRow, Entry, EntryKind, MissingParent, SetAsideRow};
pub use locks::PipelineLocks;
pub use outbox::{Turn, Unsent};
pub use outputs::{Claim, StoredOutput};
pub use plugins::{PluginVersion, StoredPlugin};
pub use rebuilds::StoredRebuild;
pub use retention::{Periods, RetentionSetting};
pub use runs::{Balance, NewRun, OutputBalance, PluginUse, Progress, Run, RunFilter, RunKind, RunState, Stage};
pub use schedules::{LastRun, Mark, MarkState, Standing, Standings, Task};
use sqlx::{Postgres, pool::PoolConnection};
pub use statistics::Figure;
pub use watches::Digests;

use crate::{Database, Doing, Error, Result, Role, Session};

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
];

/// The advisory lock under which migrations run and tables are claimed.
const SETUP_LOCK: i64 = 0x6d69_6c6c_7261_6365;

/// One for each pipeline that runs at once, which something else always limits to fewer.
const LOCK_CONNECTIONS: u32 = 1024;

/// One project's state, cheap to clone.
#[derive(Clone)]
pub struct Store {
    database: Database,
    locks: Database,
    project: Arc<str>,
}

impl Store {
    /// Connects, and changes nothing.
    pub async fn connect(url: &str, project: &str, connections: u32) -> Result<Self> {
        let database = Database::connect(url, Role::Store, connections).await?;
        Ok(Self { locks: database.sibling(Role::Lock, LOCK_CONNECTIONS), database, project: project.into() })
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    /// Whether the schema is there and up to date. One from a newer release is an error.
    pub async fn is_current(&self) -> Result<bool> {
        Ok(version(&mut *self.connection().await?).await? == MIGRATIONS.len())
    }

    /// Creates the schema or brings it up to date.
    pub async fn migrate(&self) -> Result<()> {
        if self.is_current().await? {
            return Ok(());
        }
        let migrated: Result<()> = async {
            let mut session = self.begin_setup().await?;
            // Asked first, since `if not exists` needs the right to create even when there is nothing to do.
            if sqlx::query_scalar("select to_regnamespace('millrace') is null").fetch_one(&mut *session).await? {
                session.run("create schema millrace").await?;
            }
            let table = "create table if not exists millrace.migrations (version integer primary key, applied_at timestamptz not null default now())";
            session.run(table).await?;
            let done = version(&mut session).await?;
            for (index, migration) in MIGRATIONS.iter().enumerate().skip(done) {
                session.run(format!("{migration}; insert into millrace.migrations (version) values ({})", index + 1)).await?;
            }
            session.end("commit").await
        }
        .await;
        migrated.doing(|| format!("setting up schema `millrace` in {}", self.database.label()))
    }

    /// Begins a transaction for long work.
    pub async fn begin(&self) -> Result<Session> {
        let mut session = self.database.session().await?;
        session.run("begin; set local statement_timeout = 0").await?;
        Ok(session)
    }

    /// Begins a transaction that no other one that changes definitions or claims tables overlaps.
    pub async fn begin_setup(&self) -> Result<Session> {
        let mut session = self.begin().await?;
        session.run(format!("select pg_advisory_xact_lock({SETUP_LOCK})")).await?;
        Ok(session)
    }

    async fn connection(&self) -> Result<PoolConnection<Postgres>> {
        self.database.connection().await
    }
}

async fn version(connection: &mut sqlx::PgConnection) -> Result<usize> {
    let exists = sqlx::query_scalar(
        "select exists (select from pg_tables where (schemaname, tablename) = ('millrace', 'migrations'))",
    );
    if !exists.fetch_one(&mut *connection).await? {
        return Ok(0);
    }
    let version: i32 =
        sqlx::query_scalar("select coalesce(max(version), 0) from millrace.migrations").fetch_one(connection).await?;
    if version as usize > MIGRATIONS.len() {
        return Err(Error::Unsuitable(format!(
            "schema `millrace` is at version {version}, but this release knows only {}\n  help: upgrade Millrace",
            MIGRATIONS.len()
        )));
    }
    Ok(version as usize)
}
