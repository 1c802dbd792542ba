//! Plugins: immutable numbered versions, of which one is active.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::Plugins;
use crate::{Error, Result, Transaction};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredPlugin {
    pub name: String,
    /// The versions that were activated and not rolled back; the last is the active one.
    pub activated: Vec<i32>,
    /// The digest of the file that the project file last named.
    pub applied: Option<String>,
    /// Oldest first.
    #[sqlx(json)]
    pub versions: Vec<PluginVersion>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct PluginVersion {
    pub version: u32,
    pub digest: String,
    pub bytes: u64,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
    /// Whether it first came by API, and not from a project file.
    pub pushed: bool,
    /// Versions that agree in this and in their `behaviour` are known to give the same rows.
    #[serde(default)]
    pub results: Option<String>,
    /// Whether a rollback has left it, and nothing has activated it since.
    #[serde(default)]
    pub rolled_back: bool,
}

impl StoredPlugin {
    pub fn version(&self, number: u32) -> Option<&PluginVersion> {
        self.versions.iter().find(|version| version.version == number)
    }

    pub fn active(&self) -> Option<&PluginVersion> {
        self.version(*self.activated.last()? as u32)
    }

    /// The version that a rollback would return to.
    pub fn previous(&self) -> Option<&PluginVersion> {
        self.version(*self.activated.iter().nth_back(1)? as u32)
    }
}

impl Plugins<'_> {
    pub async fn list(self) -> Result<Vec<StoredPlugin>> {
        let found = sqlx::query_as(
            "select name, activated, applied,
                    (select coalesce(jsonb_agg(to_jsonb(v) || jsonb_build_object('bytes', octet_length(wasm)) order by version), '[]')
                     from millrace.plugin_versions v join millrace.plugin_code using (digest)
                     where (v.project, v.name) = (p.project, p.name)) as versions
             from millrace.plugins p where project = $1 order by name",
        );
        Ok(found.bind(self.project()).fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn code(self, digest: &str) -> Result<Vec<u8>> {
        let found = sqlx::query_scalar("select wasm from millrace.plugin_code where digest = $1");
        Ok(found.bind(digest).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Gives the version's number, which is the old one if the same code was stored under this name before.
    /// Call it inside [`Store::begin_setup`], as with every change to plugins.
    pub async fn add_version(
        self,
        tx: &mut Transaction,
        name: &str,
        digest: &str,
        wasm: &[u8],
        by: &str,
        pushed: bool,
    ) -> Result<u32> {
        let known = sqlx::query_scalar(
            "select version from millrace.plugin_versions where (project, name, digest) = ($1, $2, $3)",
        );
        if let Some::<i32>(version) =
            known.bind(self.project()).bind(name).bind(digest).fetch_optional(&mut **tx).await?
        {
            return Ok(version as u32);
        }
        let version: i32 = sqlx::query_scalar(
            "with code as (insert into millrace.plugin_code values ($3, $4) on conflict do nothing),
                  plugin as (insert into millrace.plugins as p (project, name, last_version) values ($1, $2, 1)
                             on conflict (project, name) do update set last_version = p.last_version + 1
                             returning last_version)
             insert into millrace.plugin_versions (project, name, version, digest, created_by, pushed, results)
             select $1, $2, last_version, $3, $5, $6, $3 from plugin returning version",
        )
        .bind(self.project())
        .bind(name)
        .bind(digest)
        .bind(wasm)
        .bind(by)
        .bind(pushed)
        .fetch_one(&mut **tx)
        .await?;
        Ok(version as u32)
    }

    /// Makes a version the active one. A rollback names the version that it leaves, to which no later one returns.
    pub async fn activate(
        self,
        tx: &mut Transaction,
        name: &str,
        version: u32,
        rolls_back_from: Option<u32>,
    ) -> Result<()> {
        let done = sqlx::query(
            "with marked as (update millrace.plugin_versions set rolled_back = version <> $3
                             where (project, name) = ($1, $2) and version in ($3::int, $4::int))
             update millrace.plugins
             set activated = array_remove(array_remove(activated, $4), $3) || $3
             where (project, name, $3) in (select project, name, version from millrace.plugin_versions)
               and (project, name) = ($1, $2)",
        )
        .bind(self.project())
        .bind(name)
        .bind(version as i32)
        .bind(rolls_back_from.map(|version| version as i32))
        .execute(&mut **tx)
        .await?;
        if done.rows_affected() == 0 {
            return Err(Error::Unsuitable(format!("version {version} of plugin `{name}` has been deleted")));
        }
        Ok(())
    }

    pub async fn set_results(
        self,
        tx: &mut Transaction,
        name: &str,
        version: u32,
        results: Option<&str>,
    ) -> Result<()> {
        let update = sqlx::query(
            "update millrace.plugin_versions set results = $4 where (project, name, version) = ($1, $2, $3)",
        );
        update.bind(self.project()).bind(name).bind(version as i32).bind(results).execute(&mut **tx).await?;
        Ok(())
    }

    /// Notes the digest of the file that the project file names, or that it names none.
    pub async fn set_applied(self, tx: &mut Transaction, name: &str, digest: Option<&str>) -> Result<()> {
        let update = sqlx::query("update millrace.plugins set applied = $3 where (project, name) = ($1, $2)");
        Ok(update.bind(self.project()).bind(name).bind(digest).execute(&mut **tx).await.map(drop)?)
    }

    /// Removes one version, or the plugin with all of them, and any code that no version then has.
    pub async fn remove(self, tx: &mut Transaction, name: &str, version: Option<u32>) -> Result<()> {
        let statement = match version {
            Some(_) => {
                "with forgotten as (update millrace.plugins set activated = array_remove(activated, $3) where (project, name) = ($1, $2))
                 delete from millrace.plugin_versions where (project, name, version) = ($1, $2, $3)"
            }
            None => "delete from millrace.plugins where (project, name) = ($1, $2) and $3::int is null",
        };
        sqlx::query(statement)
            .bind(self.project())
            .bind(name)
            .bind(version.map(|version| version as i32))
            .execute(&mut **tx)
            .await?;
        let unused =
            "delete from millrace.plugin_code where digest not in (select digest from millrace.plugin_versions)";
        Ok(sqlx::query(unused).execute(&mut **tx).await.map(drop)?)
    }
}
