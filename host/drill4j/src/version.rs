//! Which Drill4J has made the raw data, told by its migrations.

use std::fmt;

use millrace_engine::{Engine, Result};
use millrace_model::{
    Place, Problem,
    definition::{Join, Missing, Pipeline},
};
use millrace_postgres::Doing;

use crate::{Installation, installation::SCHEDULED};

/// The number of the last migration of `raw_data`.
#[derive(Clone, Copy)]
pub(crate) struct Version(i32);

impl Version {
    fn name(self) -> Option<&'static str> {
        match self.0 {
            30 => Some("0.10.0"),
            31 => Some("0.10.1"),
            32 => Some("0.10.2"),
            33..=36 => Some("a preview of 0.10.3"),
            _ => None,
        }
    }

    pub fn counts_coverage_without_launch(self) -> bool {
        self.0 < 32
    }

    /// Whether it has the route `recommended-tests`, which reads the per-test table.
    pub fn recommends_tests(self) -> bool {
        self.0 < 36
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (migration {} of raw_data)", self.name().unwrap_or("one that Millrace does not know"), self.0)
    }
}

impl Installation {
    /// Gives `None` if `raw_data` was not made by Drill4J's migrations.
    pub(crate) async fn version(&self, engine: &Engine) -> Result<Option<Version>> {
        let mut connection = self.raw(engine).await?.connection().await?;
        let reading = || "reading raw_data.flyway_schema_history".to_owned();
        let exists = sqlx::query_scalar("select to_regclass('raw_data.flyway_schema_history') is not null");
        if !exists.fetch_one(&mut *connection).await.doing(reading)? {
            return Ok(None);
        }
        let last = sqlx::query_scalar::<_, Option<i32>>(
            "select max(substring(version from '^[0-9]{1,9}')::int) from raw_data.flyway_schema_history where success",
        );
        Ok(last.fetch_one(&mut *connection).await.doing(reading)?.map(Version))
    }

    /// Names the version, and says whether the preset is known to work with it.
    pub async fn describe_version(&self, engine: &Engine) -> (Problem, bool) {
        let known = "the preset is made for 0.10.0 to 0.10.2, and previews of 0.10.3 up to migration 36";
        let said = |what: String| Place::default().problem(format!("Drill4J's version is {what}"));
        match self.version(engine).await {
            Ok(Some(version)) if version.name().is_some() => (said(version.to_string()), true),
            Ok(Some(version)) => (said(version.to_string()).help(known), false),
            Ok(None) => (said("not known, since raw_data has no record of migrations".to_owned()).help(known), false),
            Err(error) => (said(format!("not known: {error}")).help(known), false),
        }
    }

    /// Has coverage with no launch count where the version counts it. If that cannot be read now, it stays as it is.
    pub async fn adapt(&self, engine: &Engine, name: &str, pipeline: &mut Pipeline) -> Result<()> {
        let is_launch = |join: &Join| join.on.contains_key("launch_id");
        let join = pipeline.source.joins.iter_mut().find(|join| is_launch(join) && join.expired == Missing::Wait);
        let Some(join) = join.filter(|_| name == SCHEDULED[0]) else { return Ok(()) };
        let counts = match self.version(engine).await {
            Ok(version) => version.is_some_and(Version::counts_coverage_without_launch),
            Err(_) if engine.schema().is_current().await? => {
                let stored = engine.pipelines().list().await?;
                let mut joins = stored.iter().filter(|it| it.name == name).flat_map(|it| &it.definition.source.joins);
                joins.any(|join| is_launch(join) && join.expired == Missing::Null)
            }
            Err(_) => false,
        };
        if counts {
            join.expired = Missing::Null;
        }
        Ok(())
    }
}
