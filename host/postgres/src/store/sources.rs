//! What the last run learnt about each shard of a source.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::{PgConnection, types::Json};

use super::Sources;
use crate::{Result, Transaction};

/// One shard of a source: what its last run learnt, and what was last seen of it.
#[derive(sqlx::FromRow)]
pub struct StoredSource<State, Slot> {
    pub shard: String,
    #[sqlx(json)]
    pub state: State,
    #[sqlx(json(nullable))]
    pub slot: Option<Slot>,
    /// Why staleness could not be judged.
    pub problem: Option<String>,
}

impl Sources<'_> {
    pub async fn list<State, Slot>(self, pipeline: &str) -> Result<Vec<StoredSource<State, Slot>>>
    where
        State: DeserializeOwned + Send + Unpin + 'static,
        Slot: DeserializeOwned + Send + Unpin + 'static,
    {
        let found =
            sqlx::query_as("select * from millrace.sources where (project, pipeline) = ($1, $2) order by shard");
        Ok(found.bind(self.project()).bind(pipeline).fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn put_problem(self, pipeline: &str, shard: &str, problem: Option<&str>) -> Result<()> {
        let put = sqlx::query(
            "insert into millrace.sources as s (project, pipeline, shard, state, problem) select $1, $2, $3, '{}', $4
             where $4 is not null or exists (select from millrace.sources
                                             where (project, pipeline, shard) = ($1, $2, $3) and problem is not null)
             on conflict (project, pipeline, shard) do update set problem = $4",
        );
        let put = put.bind(self.project()).bind(pipeline).bind(shard).bind(problem);
        Ok(put.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    pub async fn put_slot_status(
        self,
        pipeline: &str,
        shard: &str,
        slot: Option<&(impl Serialize + Sync)>,
    ) -> Result<()> {
        let put = sqlx::query(
            "insert into millrace.sources (project, pipeline, shard, state, slot) values ($1, $2, $3, '{}', $4)
             on conflict (project, pipeline, shard) do update set slot = $4",
        );
        let put = put.bind(self.project()).bind(pipeline).bind(shard).bind(slot.map(Json));
        Ok(put.execute(&mut *self.connection().await?).await.map(drop)?)
    }

    pub async fn state<T>(self, pipeline: &str, shard: &str) -> Result<T>
    where
        T: DeserializeOwned + Default + Send + Unpin + 'static,
    {
        let found =
            sqlx::query_scalar("select state from millrace.sources where (project, pipeline, shard) = ($1, $2, $3)");
        let found: Option<Json<T>> = found
            .bind(self.project())
            .bind(pipeline)
            .bind(shard)
            .fetch_optional(&mut *self.connection().await?)
            .await?;
        Ok(found.map(|state| state.0).unwrap_or_default())
    }

    /// Each with its shard's name.
    pub async fn states<T>(self, pipeline: &str) -> Result<Vec<(String, T)>>
    where
        T: DeserializeOwned + Send + Unpin + 'static,
    {
        let found = sqlx::query_as(
            "select shard, state from millrace.sources where (project, pipeline) = ($1, $2) order by shard",
        );
        let found: Vec<(String, Json<T>)> =
            found.bind(self.project()).bind(pipeline).fetch_all(&mut *self.connection().await?).await?;
        Ok(found.into_iter().map(|(shard, state)| (shard, state.0)).collect())
    }

    pub async fn put_state(self, pipeline: &str, shard: &str, state: &(impl Serialize + Sync)) -> Result<()> {
        self.put_state_in(&mut *self.connection().await?, pipeline, shard, state).await
    }

    pub async fn put_state_in(
        self,
        connection: &mut PgConnection,
        pipeline: &str,
        shard: &str,
        state: &(impl Serialize + Sync),
    ) -> Result<()> {
        let put = sqlx::query(
            "insert into millrace.sources (project, pipeline, shard, state) values ($1, $2, $3, $4)
             on conflict (project, pipeline, shard) do update set state = excluded.state",
        );
        Ok(put.bind(self.project()).bind(pipeline).bind(shard).bind(Json(state)).execute(connection).await.map(drop)?)
    }

    pub async fn forget(self, tx: &mut Transaction, pipeline: &str) -> Result<()> {
        let forget = sqlx::query("delete from millrace.sources where (project, pipeline) = ($1, $2)");
        Ok(forget.bind(self.project()).bind(pipeline).execute(&mut **tx).await.map(drop)?)
    }
}
