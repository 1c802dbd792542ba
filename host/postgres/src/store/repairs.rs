//! What runs have repaired.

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

impl Runs<'_> {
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
