//! What goes wrong when Millrace and a Drill4J backend share a database and an environment.
//!
//! The backend's settings are taken to be in this process's variables. Nothing is asked but the two databases.

use chrono::{TimeDelta, Utc};
use millrace_engine::{Engine, Result};
use millrace_model::{Place, Problem, Zone, definition::Project};
use millrace_postgres::Doing;
use millrace_schedule::Cron;

use crate::{
    Installation,
    bookkeeping::Tables,
    installation::PER_TEST,
    variables::{CREATE_TABLES, ETL, Job, RETENTION, flag},
    version::Version,
};

const PARKED: &str = "0 0 0 1 1 ? 2099";
const BACKENDS_PORT: &str = "8090";

impl Installation {
    /// `listen` is the address that `serve` would take.
    pub async fn traps(&self, engine: &Engine, project: &Project, listen: &str) -> Result<Vec<Problem>> {
        let mut traps = self.parked_with_the_backend();
        let is_left_out = project.pipelines.get(PER_TEST).is_none_or(|pipeline| !pipeline.enabled);
        if is_left_out && self.version(engine).await.is_ok_and(|found| found.is_some_and(Version::recommends_tests)) {
            let problem = Place::pipeline(PER_TEST).problem(format!(
                "without pipeline `{PER_TEST}`, Drill4J's `recommended-tests` gives agents a wrong list of tests to skip"
            ));
            traps.push(problem.help("enable it, unless no agent skips tests"));
        }
        let has_backend = Tables::find(&mut *engine.database().connection().await?).await?.etl_metadata;
        let is_configured = ["DRILL_DB_HOST", "PORT", ETL.theirs].iter().any(|name| self.variables.get(name).is_some());
        if !has_backend && !is_configured {
            return Ok(traps);
        }
        let trap = |message: String| Place::default().problem(message);
        let parking =
            |job: &Job| format!("start the backend with {}='{PARKED}', and set {} here", job.theirs, job.ours);

        if !is_parked(ETL.backends_cron(&self.variables)) {
            traps.push(
                trap("the backend's own ETL is not parked, and would repeat each run's work".into())
                    .help(parking(&ETL)),
            );
        }
        let port = self.variables.get("PORT").unwrap_or(BACKENDS_PORT).trim();
        if listen.rsplit(':').next() == Some(port) {
            let problem = trap(format!("`serve` would listen on port {port}, as the backend does"));
            traps.push(problem.help("if they share a host, set MILLRACE_LISTEN or pass `--listen`"));
        }
        if !is_parked(RETENTION.backends_cron(&self.variables))
            && let Some((group, days)) = self.shortest_metrics_period(engine).await?
        {
            let problem = trap(format!(
                "the backend's retention is not parked, and applies the {days} days of group `{}` to the metrics of every group",
                group.escape_debug()
            ));
            traps.push(problem.help(parking(&RETENTION)));
        }
        Ok(traps)
    }

    /// Why no run may begin: it would create tables on which the backend's migrations then fail.
    pub async fn unmigrated(&self, engine: &Engine) -> Result<Option<Problem>> {
        let exists = sqlx::query_scalar("select to_regclass('metrics.builds') is not null");
        let exists: bool = exists
            .fetch_one(&mut *engine.database().connection().await?)
            .await
            .doing(|| "looking for metrics.builds".to_owned())?;
        if exists || flag(&self.variables, CREATE_TABLES) == Ok(true) || self.version(engine).await?.is_none() {
            return Ok(None);
        }
        let problem = Place::default().problem(
            "Drill4J's backend has yet to create its metrics tables, and would fail to start if Millrace created them",
        );
        Ok(Some(problem.help(format!(
            "start the backend once with this metrics database; if it never uses this one, set {CREATE_TABLES}=true"
        ))))
    }

    /// The schedules that were meant to park the backend's jobs, and park ours too.
    pub fn parked_with_the_backend(&self) -> Vec<Problem> {
        let parked =
            [(ETL, "refresh the metrics"), (RETENTION, "remove what has expired")].into_iter().filter(|(job, _)| {
                let theirs = job.backends_cron(&self.variables);
                is_parked(theirs) && self.variables.get(job.ours) == Some(theirs)
            });
        let trap = |(job, work): (Job, &str)| {
            let problem =
                Place::default().problem(format!("{} parks Millrace too: `serve` would not {work}", job.theirs));
            problem.help(format!("set {}='{}'", job.ours, job.default))
        };
        parked.map(trap).collect()
    }

    async fn shortest_metrics_period(&self, engine: &Engine) -> Result<Option<(String, i32)>> {
        let shortest = sqlx::query_as(
            "select group_id::text, metrics_period_days from raw_data.group_settings
             where metrics_period_days is not null order by 2, 1 limit 1",
        );
        let mut connection = self.raw(engine).await?.connection().await?;
        Ok(shortest.fetch_optional(&mut *connection).await.doing(|| "reading raw_data.group_settings".to_owned())?)
    }
}

/// Whether an expression will not fire within a year.
fn is_parked(expression: &str) -> bool {
    let now = Utc::now();
    Cron::parse(expression)
        .is_ok_and(|cron| cron.next_after(now, Zone::default()).is_none_or(|next| next - now > TimeDelta::days(366)))
}
