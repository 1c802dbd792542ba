//! The record of replication slots that pipelines have in their sources.

use sqlx::types::Json;

use super::Slots;
use crate::{Result, source::Layout};

#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct StoredSlot {
    pub name: String,
    pub pipeline: String,
    pub shard: String,
    /// The source's URL as the definition has it. Default: the metrics database.
    pub database: Option<String>,
    /// None until the slot is ready.
    #[sqlx(json(nullable))]
    pub layout: Option<Layout>,
}

impl Slots<'_> {
    pub async fn list(self) -> Result<Vec<StoredSlot>> {
        let found = sqlx::query_as("select * from millrace.slots where project = $1 order by name");
        Ok(found.bind(self.project()).fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn put(self, slot: &StoredSlot) -> Result<()> {
        let put = sqlx::query(
            "insert into millrace.slots (project, name, pipeline, database, layout, shard)
             values ($1, $2, $3, $4, $5, $6)
             on conflict (project, name) do update set (database, layout) = ($4, $5)",
        );
        let put = put.bind(self.project()).bind(&slot.name).bind(&slot.pipeline).bind(&slot.database);
        let put = put.bind(slot.layout.as_ref().map(Json)).bind(&slot.shard);
        Ok(put.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    pub async fn forget(self, name: &str) -> Result<()> {
        let delete = sqlx::query("delete from millrace.slots where (project, name) = ($1, $2)");
        Ok(delete.bind(self.project()).bind(name).execute(&mut *self.connection().await?).await.map(drop)?)
    }
}
