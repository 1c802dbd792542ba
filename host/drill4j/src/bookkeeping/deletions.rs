//! Tells a build or a session that the backend has deleted from rows that were purged.
//!
//! In `raw_data` the two look alike. Only a deletion also takes the build or the session out of the metrics.

use chrono::{DateTime, Utc};
use millrace_engine::{Engine, Result};
use millrace_postgres::{Doing, Transaction};

use super::WRITING;
use crate::{Installation, installation::PER_TEST};

/// The pipelines that would otherwise take a deletion for a purge, or for too many deletes.
const FOLLOWING: [&str; 5] = ["coverage", PER_TEST, "methods", "test_sessions", "test_launches"];

/// Counts the groups' builds and sessions in the metrics, and expects deletes where there are fewer than before.
pub(super) async fn notice(engine: &Engine, installation: &Installation, groups: &[String]) -> Result<()> {
    let counting = || "counting Drill4J's builds and sessions".to_owned();
    let mut tx = engine.database().begin().await?;
    let exist = sqlx::query_scalar(
        "select num_nulls(to_regclass('metrics.builds'), to_regclass('metrics.test_sessions')) = 0
         from pg_advisory_xact_lock($1)",
    );
    if !exist.bind(WRITING).fetch_one(&mut *tx).await.doing(counting)? {
        return Ok(());
    }
    let shrunk = sqlx::query_scalar(
        "with counted as (
             select $1::text as project, group_id,
                    (select count(*) from metrics.builds b where b.group_id = g.group_id) as builds,
                    (select count(*) from metrics.test_sessions s where s.group_id = g.group_id) as sessions
             from unnest($2::text[]) g (group_id)),
         kept as (
             insert into millrace.drill4j_counts table counted except table millrace.drill4j_counts
             on conflict (project, group_id) do update set builds = excluded.builds, sessions = excluded.sessions)
         select group_id from counted join millrace.drill4j_counts before using (project, group_id)
         where counted.builds < before.builds or counted.sessions < before.sessions",
    );
    let shrunk: Vec<String> = shrunk.bind(engine.project()).bind(groups).fetch_all(&mut *tx).await.doing(counting)?;
    for group in shrunk {
        expect_deletes(engine, installation, &mut tx, &group).await?;
    }
    Ok(tx.commit().await?)
}

/// Has the next checks take out the share of a group's rows that have gone, unless they were past its raw period.
pub(crate) async fn expect_deletes(
    engine: &Engine,
    installation: &Installation,
    tx: &mut Transaction,
    group: &str,
) -> Result<()> {
    let cutoff = sqlx::query_scalar(
        "select timezone($2, (timezone($2, now())::date - retention_period_days)::timestamp) from raw_data.group_settings
         where group_id = $1 and retention_period_days between 0 and 99999",
    );
    let mut raw = installation.raw(engine).await?.connection().await?;
    let cutoff = cutoff.bind(group).bind(installation.zone.to_string()).fetch_optional(&mut *raw);
    let cutoff: Option<DateTime<Utc>> = cutoff.await.doing(|| "reading raw_data.group_settings".to_owned())?;
    for pipeline in FOLLOWING {
        engine.history().expect_deletes(tx, pipeline, Some(&Some(group.to_owned())), cutoff).await?;
    }
    Ok(())
}
