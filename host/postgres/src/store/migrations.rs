//! Bringing schema `millrace` up to date, beside nodes of other releases.
//!
//! A migration's first line may say `-- Oldest release: 1.2.0`. Releases from that one on then go on working with the
//! schema, so it may only add to it. Without the line, it needs the release that brought it.

use std::time::Duration;

use itertools::Itertools;
use sqlx::PgConnection;

use super::{MIGRATIONS, Schema};
use crate::{Doing, Error, Result, Transaction};

/// This release, as three numbers.
pub const RELEASE: &str = concat!(
    env!("CARGO_PKG_VERSION_MAJOR"),
    ".",
    env!("CARGO_PKG_VERSION_MINOR"),
    ".",
    env!("CARGO_PKG_VERSION_PATCH")
);

/// How long a migration that found a table in use leaves it to the nodes.
const PAUSE: Duration = Duration::from_secs(2);

impl Schema<'_> {
    /// Whether the schema is there and has all that this release needs. A newer one that shuts it out is an error.
    pub async fn is_current(self) -> Result<bool> {
        Ok(version(&mut *self.connection().await?).await? >= MIGRATIONS.len())
    }

    /// Creates the schema or brings it up to date, unless that would shut out a node that is serving.
    pub async fn migrate(self) -> Result<()> {
        while !self.is_current().await? {
            match self
                .try_migrate()
                .await
                .doing(|| format!("setting up schema `millrace` in {}", self.store.database.label()))
            {
                Err(error) if error.is_contention() => tracing::warn!("{error}; trying again"),
                done => {
                    done?;
                    break;
                }
            }
            tokio::time::sleep(PAUSE).await;
        }
        self.store.pipelines().remove_stored_secrets().await
    }

    async fn try_migrate(self) -> Result<()> {
        let mut tx = self.store.begin_setup().await?;
        // All that nodes do with a table would queue behind a statement that waits to alter it.
        tx.run("set local lock_timeout = '1s'").await?;
        // Asked first, since `if not exists` needs the right to create even when there is nothing to do.
        if sqlx::query_scalar("select to_regnamespace('millrace') is null").fetch_one(&mut *tx).await? {
            tx.run("create schema millrace").await?;
        }
        let table = "create table if not exists millrace.migrations (
                             version integer primary key, applied_at timestamptz not null default now(), oldest_release text not null)";
        tx.run(table).await?;
        let done = version(&mut tx).await?;
        for (index, migration) in MIGRATIONS.iter().enumerate().skip(done) {
            let oldest = oldest_release(migration);
            refuse_older_nodes(&mut tx, oldest).await?;
            tx.run(*migration).await?;
            let note = sqlx::query("insert into millrace.migrations (version, oldest_release) values ($1, $2)");
            note.bind(index as i32 + 1).bind(oldest).execute(&mut *tx).await?;
        }
        tx.commit().await
    }

    /// After another process has migrated: drops the connections whose prepared statements may no longer fit, and
    /// fails as [`Self::is_current`] does.
    pub async fn follow_migration(self) -> Result<()> {
        self.store.database.renew_connections();
        self.store.locks.renew_connections();
        self.is_current().await.map(drop)
    }
}

fn oldest_release(migration: &str) -> &str {
    migration.lines().next().and_then(|line| line.strip_prefix("-- Oldest release: ")).unwrap_or(RELEASE)
}

async fn has_table(connection: &mut PgConnection, name: &str) -> Result<bool> {
    let exists =
        sqlx::query_scalar("select exists (select from pg_tables where (schemaname, tablename) = ('millrace', $1))");
    Ok(exists.bind(name).fetch_one(connection).await?)
}

async fn version(connection: &mut PgConnection) -> Result<usize> {
    if !has_table(connection, "migrations").await? {
        return Ok(0);
    }
    let found = sqlx::query_as(
        "select coalesce(max(version), 0),
                array_to_string(max(oldest) filter (where version > $1 and oldest > string_to_array($2, '.')::int[]), '.')
         from millrace.migrations, cast(string_to_array(oldest_release, '.') as int[]) oldest",
    );
    let (version, needed): (i32, Option<String>) =
        found.bind(MIGRATIONS.len() as i32).bind(RELEASE).fetch_one(connection).await?;
    match needed {
        None => Ok(version as usize),
        Some(needed) => Err(Error::Unsuitable(format!(
            "schema `millrace` is at version {version}, which needs release {needed} or later, but this is {RELEASE}\n  \
             help: upgrade Millrace"
        ))),
    }
}

async fn refuse_older_nodes(tx: &mut Transaction, oldest: &str) -> Result<()> {
    if !has_table(tx, "nodes").await? {
        return Ok(());
    }
    let older = sqlx::query_scalar(
        "select format('`%s` (%s)', name, release) from millrace.nodes
         where renewed_at > now() - term and string_to_array(release, '.')::int[] < string_to_array($1, '.')::int[] order by name",
    );
    let older: Vec<String> = older.bind(oldest).fetch_all(&mut **tx).await?;
    if older.is_empty() {
        return Ok(());
    }
    Err(Error::Unsuitable(format!(
        "the schema of release {RELEASE} needs every node at {oldest} or later, but these are older: {}\n  \
         help: upgrade them to {oldest} first, or stop them",
        older.iter().join(", ")
    )))
}
