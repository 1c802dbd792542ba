//! The pipelines in force.

use chrono::{DateTime, Utc};
use millrace_model::{Template, definition::Pipeline};
use sqlx::FromRow;

use super::Pipelines;
use crate::{Result, Transaction};

/// A pipeline in force.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredPipeline {
    pub name: String,
    #[sqlx(json)]
    pub definition: Pipeline,
    /// What the project file last said, unless the pipeline came by API.
    #[sqlx(json(nullable))]
    pub applied: Option<Pipeline>,
    pub paused: bool,
    pub removed: bool,
    pub updated_at: DateTime<Utc>,
    pub updated_by: String,
}

impl StoredPipeline {
    /// Release 0.1.0 stores the secret in `${NAME:-secret}`, and a node of it may still be running.
    fn without_secrets(mut self) -> Self {
        self.take_secrets();
        self
    }

    /// Gives whether there were any.
    fn take_secrets(&mut self) -> bool {
        self.applied.iter_mut().chain([&mut self.definition]).flat_map(Pipeline::take_secrets).count() > 0
    }
}

impl Pipelines<'_> {
    /// In the order in which they were first defined.
    pub async fn list(self) -> Result<Vec<StoredPipeline>> {
        let mut pipelines = self.list_with_removed().await?;
        pipelines.retain(|pipeline| !pipeline.removed);
        Ok(pipelines)
    }

    /// With those that were removed by API while the project file has them.
    pub async fn list_with_removed(self) -> Result<Vec<StoredPipeline>> {
        let found = sqlx::query_as("select * from millrace.pipelines where project = $1 order by ordinal");
        let found = found.bind(self.project()).fetch_all(&mut *self.connection().await?).await?;
        Ok(found.into_iter().map(StoredPipeline::without_secrets).collect())
    }

    pub async fn get(self, name: &str) -> Result<Option<StoredPipeline>> {
        let found = sqlx::query_as("select * from millrace.pipelines where (project, name) = ($1, $2) and not removed");
        let found = found.bind(self.project()).bind(name).fetch_optional(&mut *self.connection().await?).await?;
        Ok(found.map(StoredPipeline::without_secrets))
    }

    /// Rewrites the definitions, and the URLs of slots, that were stored with a secret. One that has been changed in
    /// the meantime is left as it is.
    pub(super) async fn remove_stored_secrets(self) -> Result<()> {
        let mut connection = self.connection().await?;
        let found = sqlx::query("select * from millrace.pipelines where project = $1").bind(self.project());
        for row in found.fetch_all(&mut *connection).await? {
            // One that a later release wrote may not be readable, and has no secret.
            let Ok(mut stored) = StoredPipeline::from_row(&row) else { continue };
            if stored.take_secrets() {
                let text = Pipeline::to_json_without_defaults;
                let update = sqlx::query(
                    "update millrace.pipelines set definition = $4::json, applied = $5::json
                     where (project, name, updated_at) = ($1, $2, $3)",
                );
                let update = update.bind(self.project()).bind(&stored.name).bind(stored.updated_at);
                let update = update.bind(text(&stored.definition)).bind(stored.applied.as_ref().map(text));
                update.execute(&mut *connection).await?;
            }
        }
        let urls =
            sqlx::query_scalar("select database from millrace.slots where project = $1 and database is not null");
        let urls: Vec<String> = urls.bind(self.project()).fetch_all(&mut *connection).await?;
        for stored in urls {
            let mut url = Template(stored.clone());
            if !url.take_passwords().is_empty() {
                let update =
                    sqlx::query("update millrace.slots set database = $3 where (project, database) = ($1, $2)");
                update.bind(self.project()).bind(stored).bind(url.0).execute(&mut *connection).await?;
            }
        }
        Ok(())
    }

    /// `from_file` says that this is what the project file now holds.
    pub async fn put(
        self,
        tx: &mut Transaction,
        name: &str,
        definition: &Pipeline,
        from_file: bool,
        by: &str,
    ) -> Result<()> {
        sqlx::query(
            "insert into millrace.pipelines as p (project, name, definition, applied, updated_by)
             values ($1, $2, $3::json, case when $4 then $3::json end, $5)
             on conflict (project, name) do update
             set definition = excluded.definition, applied = coalesce(excluded.applied, p.applied),
                 removed = false, updated_at = now(), updated_by = excluded.updated_by",
        )
        .bind(self.project())
        .bind(name)
        .bind(definition.to_json_without_defaults())
        .bind(from_file)
        .bind(by)
        .execute(&mut **tx)
        .await?;
        self.store.tasks().define(tx, name, definition).await
    }

    /// Removes the definition and its checkpoints. Its tables and its history stay.
    /// `from_file` says that the project file no longer has it.
    pub async fn remove(self, tx: &mut Transaction, name: &str, from_file: bool) -> Result<()> {
        sqlx::query(
            "with outputs as (delete from millrace.outputs where (project, pipeline) = ($1, $2)),
                  sources as (delete from millrace.sources where (project, pipeline) = ($1, $2)),
                  checks as (delete from millrace.checks where (project, pipeline) = ($1, $2)),
                  oldest as (delete from millrace.oldest_rows where (project, pipeline) = ($1, $2)),
                  parents as (delete from millrace.parents where (project, pipeline) = ($1, $2)),
                  marked as (update millrace.pipelines set removed = true
                             where (project, name) = ($1, $2) and not ($3 or applied is null))
             delete from millrace.pipelines where (project, name) = ($1, $2) and ($3 or applied is null)",
        )
        .bind(self.project())
        .bind(name)
        .bind(from_file)
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Gives false if there is no such pipeline.
    pub async fn set_paused(self, name: &str, paused: bool) -> Result<bool> {
        let update =
            sqlx::query("update millrace.pipelines set paused = $3 where (project, name) = ($1, $2) and not removed");
        Ok(update
            .bind(self.project())
            .bind(name)
            .bind(paused)
            .execute(&mut *self.connection().await?)
            .await?
            .rows_affected()
            == 1)
    }
}
