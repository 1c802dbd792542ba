//! The nodes that serve a project, and their leases.
//!
//! Every change here is one statement, so that a node which freezes holds no lock that a takeover needs.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::{
    postgres::{PgListener, PgRow},
    types::Json,
};

use super::{Nodes, RELEASE};
use crate::{Error, Process, Result, Role, Transaction};

/// The right to hold tasks, from when a node joins until it leaves or is taken for lost. It never returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct Lease(pub i64);

/// The connection on which a node renews its lease and hears of changes. Drop it after any error.
pub struct NodeConnection {
    listener: PgListener,
    project: String,
    name: String,
    term: Duration,
}

/// What a node learns as it renews.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Renewal {
    pub lease: Option<Lease>,
    /// Whether another node, of any project, has lapsed and is not yet taken for lost.
    pub any_lapsed: bool,
    pub any_lost: bool,
    /// Whether another node has this one's name.
    pub is_name_shared: bool,
    pub schema_version: i32,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct NodeStatus {
    pub name: String,
    pub release: String,
    /// `serving`; `standby` while it starts, or cannot use the schema or definitions; `silent` if its lease has run
    /// out and no other node has taken over; or `lost`.
    pub state: String,
    pub tasks: i64,
    pub joined_at: DateTime<Utc>,
    pub renewed_at: DateTime<Utc>,
}

impl Lease {
    /// Makes it last until the transaction ends, or fails if it has ended.
    pub(super) async fn hold(self, tx: &mut Transaction) -> Result<()> {
        let held = sqlx::query("select from millrace.nodes where lease = $1 for key share").bind(self);
        let lost = || Error::Unsuitable("this node has lost its lease, and another goes on with its tasks".to_owned());
        held.fetch_optional(&mut **tx).await?.map(|_: PgRow| ()).ok_or_else(lost)
    }
}

impl Nodes<'_> {
    pub async fn connect(self, name: &str, term: Duration) -> Result<NodeConnection> {
        // A pool of its own, so that its lock and channel end with it.
        let mut listener = self.store.database.sibling(Role::Lock, 1).listener().await?;
        sqlx::raw_sql("set default_transaction_isolation = 'read committed'").execute(&mut listener).await?;
        sqlx::query("select pg_advisory_lock_shared(~$1)").bind(Process::this()).execute(&mut listener).await?;
        listener.listen("millrace").await?;
        Ok(NodeConnection { listener, project: self.project().to_owned(), name: name.to_owned(), term })
    }

    /// Frees this process's tasks for the other nodes at once.
    pub async fn leave(self) -> Result<()> {
        let leave = sqlx::query("delete from millrace.nodes where process = $1").bind(Process::this());
        Ok(leave.execute(&mut *self.store.locks.connection().await?).await.map(drop)?)
    }

    /// The other nodes that have lapsed, of any project, since locks such as the setup lock span projects.
    /// Forgets those that have been lost for an hour.
    ///
    /// This and [`Self::take_over`] keep off the store's pool, which may be full of work that waits for a frozen node.
    pub async fn lapsed(self) -> Result<Vec<Process>> {
        let found = sqlx::query_scalar(
            "with forgotten as (delete from millrace.nodes where lost_at < now() - interval '1 hour')
             select process from millrace.nodes where process <> $1 and millrace.has_lapsed(process, renewed_at, term)",
        );
        Ok(found.bind(Process::this()).fetch_all(&mut *self.store.locks.connection().await?).await?)
    }

    /// Ends a lapsed node's backends, then its lease, its leases of destinations and its housekeeping. Gives its name,
    /// unless it has renewed, was lost already, or has a commit that is not yet over.
    pub async fn take_over(self, process: Process) -> Result<Option<String>> {
        // Without the right to end them, a takeover still succeeds where they are in nobody's way.
        let ended = self.store.locks.end_backends(process).await;
        let lost = sqlx::query_scalar(
            "with lost as (
                 update millrace.nodes set lease = null, lost_at = now(), connections = '{}' where process in (
                     select process from millrace.nodes
                     where process = $1 and lost_at is null and millrace.has_lapsed(process, renewed_at, term)
                     for update skip locked)
                 returning process, name),
             destinations_freed as (update millrace.destinations set due_at = now(), process = null
                       where process in (select process from lost)),
             jobs_owed as (update millrace.schedule_marks set state = 'owed', process = null
                        where process in (select process from lost))
             select name from lost",
        );
        let name: Option<String> =
            lost.bind(process).fetch_optional(&mut *self.store.locks.connection().await?).await?;
        if name.is_some() { Ok(name) } else { ended.map(|()| None) }
    }

    /// Records, for `pipeline/shard`, why this process cannot reach that database, or that it can.
    pub async fn note_connections(self, connections: &BTreeMap<String, Option<String>>) -> Result<()> {
        let note = sqlx::query("update millrace.nodes set connections = $2 where process = $1 and connections <> $2");
        note.bind(Process::this()).bind(Json(connections)).execute(&mut *self.connection().await?).await?;
        Ok(())
    }

    pub async fn list(self) -> Result<Vec<NodeStatus>> {
        let found = sqlx::query_as(
            "select name, release, joined_at, renewed_at, coalesce(held.tasks, 0) as tasks,
                    case when lost_at is not null then 'lost' when renewed_at < now() - term then 'silent'
                         when lease is null then 'standby' else 'serving' end as state
             from millrace.nodes
             left join (select lease, count(*) as tasks from millrace.tasks where project = $1 group by 1) held using (lease)
             where project = $1 order by lost_at is not null, name, joined_at",
        );
        Ok(found.bind(self.project()).fetch_all(&mut *self.connection().await?).await?)
    }
}

impl NodeConnection {
    /// Says that the node lives, in one statement however many tasks it has. If it `serves` and has no lease, it gets
    /// a new one; if it does not, its lease ends.
    pub async fn renew(&mut self, serves: bool) -> Result<Renewal> {
        loop {
            // Not an upsert, which would lock the key, and so wait for every commit under the lease.
            let renew = sqlx::query_as(
                "update millrace.nodes this
                 set renewed_at = now(), lost_at = null, lease = case when $2 then coalesce(lease, (random() * 2 ^ 52)::bigint) end
                 where process = $1
                 returning lease,
                     exists (select from millrace.nodes
                             where process <> $1 and lost_at is null and millrace.has_lapsed(process, renewed_at, term)) as any_lapsed,
                     exists (select from millrace.nodes where process <> $1 and lost_at is not null) as any_lost,
                     exists (select from millrace.nodes
                             where process <> $1 and (project, name) = (this.project, this.name)
                               and renewed_at > this.joined_at and lease is not null) as is_name_shared,
                     (select max(version) from millrace.migrations) as schema_version",
            );
            if let Some(renewal) = renew.bind(Process::this()).bind(serves).fetch_optional(&mut self.listener).await? {
                return Ok(renewal);
            }
            let join = sqlx::query(
                "insert into millrace.nodes (process, project, name, release, term)
                 values ($1, $2, $3, $4, make_interval(secs => $5)) on conflict do nothing",
            );
            let join = join.bind(Process::this()).bind(&self.project).bind(&self.name).bind(RELEASE);
            join.bind(self.term.as_secs_f64()).execute(&mut self.listener).await?;
        }
    }

    /// Waits until something has changed that may give a node of this project work. Cancelling this loses nothing.
    pub async fn news(&mut self) -> Result<()> {
        while self.listener.try_recv().await?.ok_or_else(Error::lost_connection)?.payload() != self.project {}
        Ok(())
    }
}
