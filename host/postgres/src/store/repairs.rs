//! What runs have repaired.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Runs;
use crate::{Result, Transaction};

/// One recompute of a table's rows because counted source rows had changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repair {
    pub table_name: String,
    pub cause: String,
    /// Its tenant, if it has just one, and the span of its times.
    pub region: serde_json::Value,
    pub rows_read: u64,
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
}

#[derive(sqlx::FromRow)]
pub struct StoredRepair {
    pub id: i64,
    pub run_id: i64,
    /// When its run began.
    pub started_at: DateTime<Utc>,
    #[sqlx(json)]
    pub repair: Repair,
}

impl Runs<'_> {
    /// Newest first, from the one before the given id.
    pub async fn repairs(self, pipeline: &str, before: Option<i64>, limit: u32) -> Result<Vec<StoredRepair>> {
        let found = sqlx::query_as(
            "select p.id, run_id, r.started_at, to_jsonb(p) as repair from millrace.repairs p join millrace.runs r on r.id = run_id
             where (project, pipeline) = ($1, $2) and p.id < $3 order by p.id desc limit $4",
        );
        let found = found.bind(self.project()).bind(pipeline).bind(before.unwrap_or(i64::MAX)).bind(i64::from(limit));
        Ok(found.fetch_all(&mut *self.connection().await?).await?)
    }

    /// Gives its id.
    pub async fn add_repair(self, tx: &mut Transaction, run: i64, repair: &Repair) -> Result<i64> {
        let added = sqlx::query_scalar(
            "insert into millrace.repairs (run_id, table_name, cause, region, rows_read, added, removed, changed)
             select $1, table_name, cause, region, rows_read, added, removed, changed
             from jsonb_populate_record(null::millrace.repairs, $2) returning id",
        );
        Ok(added.bind(run).bind(sqlx::types::Json(repair)).fetch_one(&mut **tx).await?)
    }
}
