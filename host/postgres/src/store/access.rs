//! API keys and the audit log.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{Access, RunState};
use crate::{Result, Transaction};

#[derive(Clone, sqlx::FromRow)]
pub struct StoredKey {
    pub id: i64,
    pub name: String,
    pub role: String,
    /// How the key begins. It is no secret.
    pub prefix: String,
    pub hash: Vec<u8>,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
    pub revoked_at: Option<DateTime<Utc>>,
}

pub struct NewKey<'a> {
    pub name: &'a str,
    pub role: &'a str,
    pub prefix: &'a str,
    pub hash: &'a [u8],
    pub by: &'a str,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    pub action: String,
    pub target: String,
    pub status: Option<i16>,
    pub detail: Option<String>,
    pub run_id: Option<i64>,
    /// None once the run has left the history.
    pub run_state: Option<RunState>,
    pub run_error: Option<String>,
}

/// How a request ended.
#[derive(Default)]
pub struct AuditedEnd<'a> {
    pub status: u16,
    pub detail: Option<&'a str>,
    /// The first run that it started.
    pub run: Option<i64>,
}

/// Which entries to list. They come newest first.
pub struct AuditFilter {
    /// Anywhere in the actor, action, target or detail, whatever the case.
    pub text: Option<String>,
    /// Only requests that were refused or failed, or whose run did.
    pub only_failures: bool,
    /// Only entries with a lower id, to turn the page.
    pub before: Option<i64>,
    pub limit: u32,
}

impl Access<'_> {
    /// Begins a transaction that no other such overlaps.
    pub async fn begin_exclusive(self) -> Result<Transaction> {
        self.store.begin_setup().await
    }

    pub async fn add_key(self, connection: &mut PgConnection, key: &NewKey<'_>) -> Result<StoredKey> {
        let added = sqlx::query_as(
            "insert into millrace.keys (project, name, role, prefix, hash, created_by) values ($1, $2, $3, $4, $5, $6) returning *",
        );
        let added = added.bind(self.project()).bind(key.name).bind(key.role).bind(key.prefix).bind(key.hash);
        Ok(added.bind(key.by).fetch_one(connection).await?)
    }

    /// Oldest first, with those that were revoked.
    pub async fn keys(self) -> Result<Vec<StoredKey>> {
        let found = sqlx::query_as("select * from millrace.keys where project = $1 order by id");
        Ok(found.bind(self.project()).fetch_all(&mut *self.connection().await?).await?)
    }

    /// The key that begins with `prefix`, unless it was revoked.
    pub async fn valid_key(self, prefix: &str) -> Result<Option<StoredKey>> {
        let found =
            sqlx::query_as("select * from millrace.keys where (project, prefix) = ($1, $2) and revoked_at is null");
        Ok(found.bind(self.project()).bind(prefix).fetch_optional(&mut *self.connection().await?).await?)
    }

    /// Gives `None` if there is no such key. Revoking one again changes nothing.
    pub async fn revoke_key(self, connection: &mut PgConnection, id: i64) -> Result<Option<StoredKey>> {
        let revoked = sqlx::query_as(
            "update millrace.keys set revoked_at = coalesce(revoked_at, now()) where (project, id) = ($1, $2) returning *",
        );
        Ok(revoked.bind(self.project()).bind(id).fetch_optional(connection).await?)
    }

    /// Adds to the audit log, and gives the entry's id.
    pub async fn audit(self, connection: &mut PgConnection, actor: &str, action: &str, target: &str) -> Result<i64> {
        let added = sqlx::query_scalar(
            "insert into millrace.audit (project, actor, action, target) values ($1, $2, $3, $4) returning id",
        );
        Ok(added.bind(self.project()).bind(actor).bind(action).bind(target).fetch_one(connection).await?)
    }

    /// Notes how the request of an entry ended.
    pub async fn finish_audit(self, id: i64, end: AuditedEnd<'_>) -> Result<()> {
        let update = sqlx::query("update millrace.audit set (status, detail, run_id) = ($2, $3, $4) where id = $1");
        let update = update.bind(id).bind(end.status as i16).bind(end.detail).bind(end.run);
        Ok(update.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    pub async fn audit_log(self, filter: &AuditFilter) -> Result<Vec<AuditEntry>> {
        let found = sqlx::query_as(
            "select a.*, r.state as run_state, r.error as run_error from millrace.audit a left join millrace.runs r on r.id = run_id
             where a.project = $1 and a.id < $2 and (not $5 or status >= 400 or r.state in ('error', 'timeout'))
               and ($4::text is null
                    or strpos(lower(concat_ws(' ', actor, action, replace(action, '_', ' '), target, detail, r.error)), lower($4)) > 0)
             order by a.id desc limit $3",
        );
        let found = found.bind(self.project()).bind(filter.before.unwrap_or(i64::MAX)).bind(i64::from(filter.limit));
        let found = found.bind(&filter.text).bind(filter.only_failures);
        Ok(found.fetch_all(&mut *self.connection().await?).await?)
    }
}
