//! The parents that rows have been joined to, with the values that they had.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::Parents;
use crate::{Result, Transaction, source::Position};

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct StoredParent {
    /// The text of each part.
    #[sqlx(json)]
    pub key: Vec<String>,
    /// Never empty, and in order.
    #[sqlx(json)]
    pub versions: Vec<ParentVersion>,
}

/// A parent as the rows past a position have it, up to the next version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParentVersion {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Position>,
    /// The text of each column, by its name in the parent. None if the parent was not there.
    pub values: Option<BTreeMap<String, Option<String>>>,
    /// With `as_of`: whether it has been deleted, and only goes on holding here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_purged: bool,
}

impl ParentVersion {
    pub fn new(after: Option<Position>, values: Option<BTreeMap<String, Option<String>>>) -> Self {
        Self { after, values, is_purged: false }
    }
}

/// Some of a join's parents, in an order of their own.
pub struct ParentPage {
    /// Whether to list only those that were missing when they were last looked for.
    pub only_missing: bool,
    /// The key that it follows.
    pub after: Option<Vec<String>>,
    pub limit: usize,
}

impl Parents<'_> {
    /// Those of the keys that are known.
    pub async fn find(
        self,
        pipeline: &str,
        shard: &str,
        join: &str,
        keys: &[Vec<String>],
    ) -> Result<Vec<StoredParent>> {
        // `limit` keeps the planner to one probe for each key, whatever it believes about a table that grows fast.
        let found = sqlx::query_as(
            "select found.* from jsonb_array_elements($5) wanted, lateral (
                 select key, versions from millrace.parents
                 where (project, pipeline, shard, \"join\", hash) = ($1, $2, $3, $4, md5(wanted::text)::uuid) limit 1) found",
        );
        let found = found.bind(self.project()).bind(pipeline).bind(shard).bind(join).bind(Json(keys));
        Ok(found.fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn page(self, pipeline: &str, shard: &str, join: &str, page: &ParentPage) -> Result<Vec<StoredParent>> {
        let found = sqlx::query_as(
            "select key, versions from millrace.parents
             where (project, pipeline, shard, \"join\") = ($1, $2, $3, $4) and (not $5 or versions -> -1 -> 'values' = 'null')
               and hash > coalesce(md5($6::jsonb::text), repeat('0', 32))::uuid
             order by hash limit $7",
        );
        let found = found.bind(self.project()).bind(pipeline).bind(shard).bind(join).bind(page.only_missing);
        let found = found.bind(page.after.as_ref().map(Json)).bind(page.limit as i64);
        Ok(found.persistent(false).fetch_all(&mut *self.connection().await?).await?)
    }

    /// How many have gone whose last values are still given to rows.
    pub async fn count_gone(self, pipeline: &str) -> Result<i64> {
        let count = sqlx::query_scalar(
            "select count(*) from millrace.parents
             where (project, pipeline) = ($1, $2) and jsonb_array_length(versions) > 1
               and (versions -> -1 -> 'values' = 'null' or versions -> -1 ? 'is_purged')",
        );
        Ok(count.bind(self.project()).bind(pipeline).fetch_one(&mut *self.connection().await?).await?)
    }

    pub async fn put(
        self,
        tx: &mut Transaction,
        pipeline: &str,
        shard: &str,
        join: &str,
        parents: &[StoredParent],
    ) -> Result<()> {
        let put = sqlx::query(
            "insert into millrace.parents
             select $1, $2, $3, $4, md5(key::text)::uuid, key, versions from jsonb_to_recordset($5) new (key jsonb, versions jsonb)
             order by 5 on conflict (project, pipeline, shard, \"join\", hash) do update set versions = excluded.versions",
        );
        let put = put.bind(self.project()).bind(pipeline).bind(shard).bind(join).bind(Json(parents));
        Ok(put.execute(&mut **tx).await.map(drop)?)
    }
}
