//! Tells a build or a session that the backend has deleted from rows that were purged.
//!
//! In `raw_data` the two look alike. Only a deletion also takes the build or the session out of the metrics, and the
//! backend does that afterwards. A run that comes in between presumes a purge, which is then taken back.

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use millrace_engine::{Engine, Result};
use millrace_postgres::{Connection, Doing, Transaction, store::PresumedPurge};

use super::WRITING;
use crate::{Installation, installation::PER_TEST};

/// The pipelines that would otherwise take a deletion for a purge, or for too many deletes.
const FOLLOWING: [&str; 5] = ["coverage", PER_TEST, "methods", "test_sessions", "test_launches"];

/// How long the backend is given to take a build or a session out of the metrics.
const LONGEST_DELETION_SECONDS: i64 = 3600;

/// Counts the groups' builds and sessions in the metrics, and expects deletes where there are fewer than before.
pub(super) async fn notice(engine: &Engine, installation: &Installation, groups: &[String]) -> Result<()> {
    let counting = || "counting Drill4J's builds and sessions".to_owned();
    let mut tx = engine.database().begin().await?;
    let exist = sqlx::query_scalar(
        "select num_nulls(to_regclass('metrics.builds'), to_regclass('metrics.test_sessions'),
                          to_regclass('metrics.build_method_coverage')) = 0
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
    for purge in engine.history().presumed_purges(&mut tx, &FOLLOWING).await? {
        if let Some(group) = purge.tenant.as_ref().filter(|group| groups.contains(group)) {
            judge(engine, installation, &mut tx, &purge, shrunk.contains(group)).await?;
        }
    }
    for group in shrunk {
        expect_deletes(engine, installation, &mut tx, &group).await?;
    }
    Ok(tx.commit().await?)
}

/// A purge was a deletion if the builds and sessions that had left `raw_data` have now left the metrics too.
async fn judge(
    engine: &Engine,
    installation: &Installation,
    tx: &mut Transaction,
    purge: &PresumedPurge,
    has_shrunk: bool,
) -> Result<()> {
    let group = purge.tenant.as_deref().unwrap_or_default();
    let mut raw = installation.raw(engine).await?.connection().await?;
    let cutoff = raw_cutoff(installation, &mut raw, group).await?;
    let since = cutoff.max(purge.certain).map(|since| since.with_timezone(&installation.zone.0).naive_local());
    let counted = sqlx::query_as(
        "select array(select build_id::text from metrics.builds where group_id = $1 and (created_at <= $2) is not true),
                array(select test_session_id::text from metrics.test_sessions where group_id = $1 and (created_at <= $2) is not true)",
    );
    let judging = || "telling a deletion from a purge".to_owned();
    let (builds, sessions): (Vec<String>, Vec<String>) =
        counted.bind(group).bind(since).fetch_one(&mut **tx).await.doing(judging)?;
    let any_gone = sqlx::query_scalar(
        "select exists (select unnest($1::text[]) except select id from raw_data.builds)
             or exists (select unnest($2::text[]) except select id from raw_data.test_sessions)",
    );
    let any_gone: bool = any_gone.bind(builds).bind(sessions).fetch_one(&mut *raw).await.doing(judging)?;
    if has_shrunk && !any_gone {
        engine.history().take_back_purge(tx, &FOLLOWING, &purge.tenant, cutoff).await?;
    } else if !any_gone || purge.seconds_ago > LONGEST_DELETION_SECONDS {
        engine.history().confirm_purge(tx, &FOLLOWING, &purge.tenant).await?;
    }
    Ok(())
}

/// The time before which a group's raw rows have expired.
async fn raw_cutoff(installation: &Installation, raw: &mut Connection, group: &str) -> Result<Option<DateTime<Utc>>> {
    let cutoff = sqlx::query_scalar(
        "select timezone($2, (timezone($2, now())::date - retention_period_days)::timestamp) from raw_data.group_settings
         where group_id = $1 and retention_period_days between 0 and 99999",
    );
    let cutoff = cutoff.bind(group).bind(installation.zone.to_string()).fetch_optional(raw);
    Ok(cutoff.await.doing(|| "reading raw_data.group_settings".to_owned())?)
}

/// Has the next checks take out the share of a group's rows that have gone, unless they were past its raw period.
pub(crate) async fn expect_deletes(
    engine: &Engine,
    installation: &Installation,
    tx: &mut Transaction,
    group: &str,
) -> Result<()> {
    let mut raw = installation.raw(engine).await?.connection().await?;
    let cutoff = raw_cutoff(installation, &mut raw, group).await?;
    let tenant = Some(group.to_owned());
    let deleting = || "following a deletion".to_owned();
    if let Some(day) = last_day_of_collateral(engine, &mut raw, tx, group).await.doing(deleting)? {
        let end = (day + TimeDelta::days(1)).and_local_timezone(installation.zone.0).earliest();
        let newest = end.map_or_else(Utc::now, |end| end.to_utc() - TimeDelta::microseconds(1));
        for pipeline in ["coverage", PER_TEST] {
            engine.history().note_removal(pipeline, &tenant, newest).await?;
        }
    }
    // Coverage of a deleted build stays in raw_data if its instance has moved on, and must not keep its parent.
    let forget = sqlx::query(
        "delete from millrace.parents
         where project = $1 and pipeline = any($2) and \"join\" like 'raw_data.builds %' and key ->> 0 = $3
           and key ->> 2 not in (select build_id from metrics.builds where group_id = $3)",
    );
    forget.bind(engine.project()).bind(FOLLOWING).bind(group).execute(&mut **tx).await.doing(deleting)?;
    for pipeline in FOLLOWING {
        engine.history().expect_deletes(tx, pipeline, Some(&tenant), cutoff).await?;
    }
    Ok(())
}

/// The backend deletes coverage by instance, and so also that of the builds which the instance ran before. Gives the
/// last day on which a build that is still there had coverage from an instance that has none left.
async fn last_day_of_collateral(
    engine: &Engine,
    raw: &mut Connection,
    tx: &mut Transaction,
    group: &str,
) -> sqlx::Result<Option<NaiveDateTime>> {
    let ran = sqlx::query_as(
        "select key ->> 1, key ->> 2, version -> 'values' ->> 'build_id' as build
         from millrace.parents, jsonb_array_elements(versions) version
         where (project, pipeline) = ($1, 'coverage') and \"join\" like 'raw_data.instances %' and key ->> 0 = $2
           and version -> 'values' ->> 'build_id' in (select build_id from metrics.builds where group_id = $2)",
    );
    let ran: Vec<(String, String, String)> = ran.bind(engine.project()).bind(group).fetch_all(&mut **tx).await?;
    let (apps, (instances, builds)): (Vec<_>, (Vec<_>, Vec<_>)) =
        ran.into_iter().map(|(app, instance, build)| (app, (instance, build))).unzip();
    let robbed = sqlx::query_scalar(
        "select distinct build from unnest($2::text[], $3::text[], $4::text[]) ran (app, instance, build)
         where not exists (select from raw_data.instances where id = instance)
           and not exists (select from raw_data.method_coverage where (instance_id, app_id, group_id) = (instance, app, $1))",
    );
    let robbed: Vec<String> = robbed.bind(group).bind(apps).bind(instances).bind(builds).fetch_all(raw).await?;
    let last = sqlx::query_scalar(
        "select max(updated_at_day) from metrics.build_method_coverage where group_id = $1 and build_id = any($2)",
    );
    last.bind(group).bind(robbed).fetch_one(&mut **tx).await
}
