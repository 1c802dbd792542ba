//! How far each shard of a source has been checked against what was counted.

use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::types::Json;

use super::Checks;
use crate::{Result, Transaction};

#[derive(Clone, Debug, Default, PartialEq, sqlx::FromRow)]
pub struct Check<State> {
    pub shard: String,
    /// Rises with each sign that counted rows, or their parents, have changed.
    pub signs: i64,
    /// Its value when the last check of the whole source began.
    pub checked_signs: i64,
    pub checked_at: Option<DateTime<Utc>>,
    /// Its value when Millrace itself last removed rows from the source, which is another pipeline's table.
    pub removal_signs: i64,
    /// Its value when a parent last changed.
    pub parent_signs: i64,
    #[sqlx(json)]
    pub state: State,
}

/// What Millrace has learnt by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// Counted rows may have changed.
    Change,
    /// It has removed rows from the source.
    Removal,
    ParentChange,
}

impl<State> Check<State> {
    pub fn has_changed_parents(&self) -> bool {
        self.parent_signs > self.checked_signs
    }

    pub fn has_unchecked_signs(&self) -> bool {
        self.signs > self.checked_signs
    }

    /// Whether rows that are missing are taken to have been removed by another pipeline's recompute.
    pub fn expects_removals(&self) -> bool {
        self.removal_signs > self.checked_signs
    }
}

impl Checks<'_> {
    pub async fn list<State>(self, pipeline: &str) -> Result<Vec<Check<State>>>
    where
        State: DeserializeOwned + Send + Unpin + 'static,
    {
        let found = sqlx::query_as("select * from millrace.checks where (project, pipeline) = ($1, $2)");
        Ok(found.bind(self.project()).bind(pipeline).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Keeps others from changing it until the transaction ends.
    pub async fn lock<State>(self, tx: &mut Transaction, pipeline: &str, shard: &str) -> Result<Check<State>>
    where
        State: DeserializeOwned + Send + Unpin + 'static,
    {
        let found = sqlx::query_as(
            "insert into millrace.checks as c (project, pipeline, shard) values ($1, $2, $3)
             on conflict (project, pipeline, shard) do update set signs = c.signs returning *",
        );
        Ok(found.bind(self.project()).bind(pipeline).bind(shard).fetch_one(&mut **tx).await?)
    }

    /// The caller has locked it.
    pub async fn put(self, tx: &mut Transaction, pipeline: &str, check: &Check<impl Serialize + Sync>) -> Result<()> {
        let put = sqlx::query(
            "update millrace.checks set (signs, checked_signs, checked_at, state) = ($4, $5, $6, $7)
             where (project, pipeline, shard) = ($1, $2, $3)",
        );
        let put =
            put.bind(self.project()).bind(pipeline).bind(&check.shard).bind(check.signs).bind(check.checked_signs);
        Ok(put.bind(check.checked_at).bind(Json(&check.state)).execute(&mut **tx).await.map(drop)?)
    }

    /// Once all rows have been made anew, the changes of parents up to a value of `parent_signs` do not matter.
    pub async fn forget_parent_changes(self, pipeline: &str, shard: &str, through: i64) -> Result<()> {
        let forget = sqlx::query(
            "update millrace.checks set parent_signs = 0 where (project, pipeline, shard) = ($1, $2, $3) and parent_signs <= $4",
        );
        let forget = forget.bind(self.project()).bind(pipeline).bind(shard).bind(through);
        Ok(forget.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// For one shard or all.
    pub async fn signal(self, tx: &mut Transaction, pipeline: &str, shard: Option<&str>, sign: Sign) -> Result<()> {
        let signal = sqlx::query(
            "update millrace.checks set signs = signs + 1, removal_signs = case when $4 then signs + 1 else removal_signs end,
                                        parent_signs = case when $5 then signs + 1 else parent_signs end
             where (project, pipeline) = ($1, $2) and shard = coalesce($3, shard)",
        );
        let signal = signal
            .bind(self.project())
            .bind(pipeline)
            .bind(shard)
            .bind(sign == Sign::Removal)
            .bind(sign == Sign::ParentChange);
        Ok(signal.execute(&mut **tx).await.map(drop)?)
    }
}
