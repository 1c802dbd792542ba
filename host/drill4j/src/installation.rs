//! Where a project's Drill4J keeps its raw data, and by which clock.

use millrace_engine::{Engine, Result};
use millrace_model::{Place, Span, Template, Variables, Zone};
use millrace_postgres::{Database, Doing};
use millrace_project::Loaded;

use crate::PRESET;

/// The preset's pipelines that do what Drill4J's scheduled job does.
pub(crate) const SCHEDULED: [&str; 7] =
    ["coverage", "methods", "builds", "test_definitions", "test_sessions", "test_launches", "test_session_builds"];

/// The pipeline whose table Drill4J fills on demand.
pub(crate) const PER_TEST: &str = "per_test_coverage";

/// The Drill4J that a project works for.
#[derive(Clone)]
pub struct Installation {
    raw: Option<Template>,
    pub(crate) zone: Zone,
    pub(crate) delay: Span,
    pub(crate) variables: Variables,
}

impl Installation {
    /// Gives `None` unless the project is the preset or extends it.
    pub fn of(loaded: &Loaded, variables: &Variables) -> Option<Self> {
        loaded.preset.as_ref().filter(|name| *name == PRESET.name)?;
        let source = &loaded.project.pipelines.get(SCHEDULED[0])?.source;
        let raw = source.database.clone();
        let zone = source.zone.unwrap_or_default();
        Some(Self { raw, zone, delay: source.delay, variables: variables.clone() })
    }

    /// Read-only connections to the database that has `raw_data` and `auth`.
    pub(crate) async fn raw(&self, engine: &Engine) -> Result<Database> {
        engine.databases().source(self.raw.as_ref(), &Place::pipeline(SCHEDULED[0]).at("source").at("database")).await
    }

    /// The groups that Drill4J's own job would refresh.
    pub(crate) async fn groups(&self, engine: &Engine) -> Result<Vec<String>> {
        let groups = sqlx::query_scalar(
            "select group_id::text from raw_data.builds where group_id is not null
             union select group_id::text from raw_data.group_settings",
        );
        let mut connection = self.raw(engine).await?.connection().await?;
        Ok(groups.fetch_all(&mut *connection).await.doing(|| "listing Drill4J's groups".to_owned())?)
    }

    /// The group, unless nothing has been stored for it, as when it is misspelt.
    pub(crate) async fn existing_group(&self, engine: &Engine, group: &Option<String>) -> Result<Option<String>> {
        let found = sqlx::query_scalar(
            "select group_id::text from (
                 select group_id from raw_data.builds union all select group_id from raw_data.group_settings
                 union all select group_id from raw_data.test_sessions
                 union all select group_id from raw_data.test_definitions) stored
             where group_id = $1 limit 1",
        );
        let mut connection = self.raw(engine).await?.connection().await?;
        Ok(found.bind(group).fetch_optional(&mut *connection).await.doing(|| "finding Drill4J's group".to_owned())?)
    }
}

pub(crate) fn is_the_presets(pipeline: &str) -> bool {
    SCHEDULED.contains(&pipeline) || pipeline == PER_TEST
}
