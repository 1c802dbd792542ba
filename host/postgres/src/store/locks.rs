//! Keeps runs of one pipeline apart, across processes.
//!
//! The locks spare wasted work; they are not what makes rows count once. A run that loses its connection, and so
//! its lock, is fenced by its checkpoints' revisions.

use super::Store;
use crate::{Process, Result, Session};

/// Locks that last until they are released or dropped, or the process dies.
pub struct PipelineLocks {
    session: Session,
    project: String,
}

impl Store {
    /// A holder with no locks yet.
    pub async fn locks(&self) -> Result<PipelineLocks> {
        Ok(PipelineLocks { session: self.locks.companion().await?, project: self.project().to_owned() })
    }
}

impl PipelineLocks {
    /// Waits until no other run has any of the pipelines.
    pub async fn run(&mut self, pipelines: &[String]) -> Result<()> {
        self.take("run", pipelines).await
    }

    /// Waits until no run has the whole pipeline, or this shard of it. Runs of `some_tenants` do not wait for one
    /// another.
    pub async fn run_shard(&mut self, pipeline: &str, shard: &str, some_tenants: bool) -> Result<()> {
        let lock = sqlx::query(
            "select pg_advisory_lock_shared(hashtextextended(concat_ws('/', 'millrace', 'run', $1, $2), 0)),
                    case when $4 then pg_advisory_lock_shared(shard) else pg_advisory_lock(shard) end
             from hashtextextended(concat_ws('/', 'millrace', 'shard', $1, $2, $3), 0) shard",
        );
        let lock = lock.bind(&self.project).bind(pipeline).bind(shard).bind(some_tenants);
        Ok(lock.execute(&mut *self.session).await.map(drop)?)
    }

    /// Gives up the locks that keep other runs away, so that wider ones can be waited for without a deadlock.
    pub async fn end_run(&mut self) -> Result<()> {
        let unlock = sqlx::query(
            "select case mode when 'ShareLock' then pg_advisory_unlock_shared(key) else pg_advisory_unlock(key) end
             from (select mode, classid::bigint << 32 | objid::bigint as key from pg_locks
                   where pid = pg_backend_pid() and locktype = 'advisory' and objsubid = 1) held where key <> $1",
        );
        Ok(unlock.bind(Process::this()).execute(&mut *self.session).await.map(drop)?)
    }

    /// Waits until no other rebuild has any of the pipelines.
    pub async fn rebuild(&mut self, pipelines: &[String]) -> Result<()> {
        self.take("rebuild", pipelines).await
    }

    /// Takes what [`Self::rebuild`] takes, unless that would mean waiting.
    pub async fn try_rebuild(&mut self, pipelines: &[String]) -> Result<bool> {
        self.try_take("rebuild", pipelines).await
    }

    /// Takes what [`Self::run`] takes, unless that would mean waiting.
    pub async fn try_run(&mut self, pipelines: &[String]) -> Result<bool> {
        self.try_take("run", pipelines).await
    }

    /// Waits until no other process removes expired rows, for any project.
    pub async fn retention(&mut self) -> Result<()> {
        self.session.run("select pg_advisory_lock(hashtextextended('millrace/retention', 0))").await.map(drop)
    }

    /// Shows that a run is alive. One whose mark has gone was orphaned.
    pub(super) async fn mark(&mut self, run: i64) -> Result<()> {
        let mark = sqlx::query("select pg_advisory_lock($1, ($2 % 2147483648)::int)").bind(RUN_MARKS).bind(run);
        Ok(mark.execute(&mut *self.session).await.map(drop)?)
    }

    pub(super) fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    pub async fn release(self) -> Result<()> {
        self.session.end(&format!("select pg_advisory_unlock_all(); {}", Process::marking())).await
    }

    async fn try_take(&mut self, purpose: &str, pipelines: &[String]) -> Result<bool> {
        let taken = sqlx::query_scalar(
            "select bool_and(pg_try_advisory_lock(hashtextextended(concat_ws('/', 'millrace', $1, $2, name), 0)))
             from unnest($3::text[]) name",
        );
        Ok(taken.bind(purpose).bind(&self.project).bind(pipelines).fetch_one(&mut *self.session).await?)
    }

    /// In one order, so that two holders of several cannot deadlock.
    async fn take(&mut self, purpose: &str, pipelines: &[String]) -> Result<()> {
        for name in itertools::sorted(pipelines) {
            let lock =
                sqlx::query("select pg_advisory_lock(hashtextextended(concat_ws('/', 'millrace', $1, $2, $3), 0))");
            lock.bind(purpose).bind(&self.project).bind(name).execute(&mut *self.session).await?;
        }
        Ok(())
    }
}

/// The first half of the advisory lock that marks a run as alive.
pub(super) const RUN_MARKS: i32 = 0x6d72_726e;
