//! The console's sign-ins.

use std::time::Duration;

use super::{Access, StoredKey};
use crate::Result;

impl Access<'_> {
    /// Also forgets the sign-ins that have expired.
    pub async fn add_sign_in(self, hash: &[u8], key: Option<i64>, lifetime: Duration) -> Result<()> {
        let added = sqlx::query(
            "with expired as (delete from millrace.sign_ins where project = $1 and expires_at < now())
             insert into millrace.sign_ins values ($1, $2, $3, now() + make_interval(secs => $4))",
        );
        let added = added.bind(self.project()).bind(hash).bind(key).bind(lifetime.as_secs_f64());
        Ok(added.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// Finds a sign-in with one of the hashes, unless it has expired or its key was revoked, and gives that key if it
    /// is a stored one.
    pub async fn signed_in(self, hashes: &[Vec<u8>]) -> Result<Option<Option<StoredKey>>> {
        let mut connection = self.connection().await?;
        let found = sqlx::query_scalar(
            "select key_id from millrace.sign_ins where project = $1 and hash = any($2) and expires_at > now()",
        );
        let found: Option<Option<i64>> =
            found.bind(self.project()).bind(hashes).fetch_optional(&mut *connection).await?;
        let Some(Some(id)) = found else { return Ok(found.map(|_| None)) };
        let key = sqlx::query_as("select * from millrace.keys where id = $1 and revoked_at is null");
        Ok(key.bind(id).fetch_optional(&mut *connection).await?.map(Some))
    }

    pub async fn remove_sign_in(self, hashes: &[Vec<u8>]) -> Result<()> {
        let removed = sqlx::query("delete from millrace.sign_ins where project = $1 and hash = any($2)");
        Ok(removed.bind(self.project()).bind(hashes).execute(&mut *self.connection().await?).await.map(drop)?)
    }
}
