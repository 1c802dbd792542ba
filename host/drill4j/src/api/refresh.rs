//! Refreshing the metrics, and asking how fresh they are.

use std::time::Instant;

use axum::{
    Extension,
    extract::{OriginalUri, Query},
};
use millrace_engine::{
    Call, Checking, Engine, Error, Outcome, Purpose, RebuildRequest, Region, Result, RunRequest, store::PipelineLocks,
};
use millrace_postgres::Doing;
use millrace_server::ApiError;
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::{Api, Reply, Shared, data, deletion::existing, message};
use crate::{
    bookkeeping::{self, is_locked},
    installation::{PER_TEST, SCHEDULED, is_the_presets},
};

/// How many times as long as one run a refresh waits for the backend's open transactions.
const WRITER_WAITS: u32 = 15;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Parameters {
    group_id: Option<String>,
    reset: bool,
    skip_if_locked: bool,
}

pub(super) async fn refresh(
    Extension(api): Shared,
    OriginalUri(uri): OriginalUri,
    Query(asked): Query<Parameters>,
) -> Reply {
    let Parameters { group_id: group, reset, skip_if_locked } = asked;
    if group.as_ref().is_some_and(String::is_empty) {
        return Err(ApiError::bad_request("`groupId` is empty; leave it out for all groups"));
    }
    if skip_if_locked && is_locked(api.server.engine().database(), group.as_deref(), api.installation.zone).await? {
        return Err(ApiError::internal("the refresh was skipped, because Drill4J's backend holds the lock"));
    }
    let work = move |engine: Engine, call: Call| async move {
        let result = if reset { replace(&engine, group, &call).await } else { catch_up(&engine, group, &call).await };
        Outcome { runs: Vec::new(), result }
    };
    api.server.start(None, format!("POST {uri}"), work).await?.outcome().await.result.map_err(ApiError::internal)?;
    message("Metrics were refreshed.")
}

/// Succeeds only once all that was committed before the call is loaded.
pub(super) async fn catch_up(engine: &Engine, group: Option<String>, call: &Call) -> Result<()> {
    let request = RunRequest { tenant: group.map(Some), checking: Checking::Always, ..RunRequest::default() };
    let began = Instant::now();
    let mut behind = engine.select(&[], &[]).await?;
    loop {
        let outcomes = engine.run_all(&behind, &request, call).await;
        outcomes.into_iter().try_for_each(|(_, outcome)| outcome.result)?;
        let mut holder = None;
        for pipeline in std::mem::take(&mut behind) {
            let own = engine.held_by(&pipeline.name).await?;
            behind.extend(own.is_some().then_some(pipeline));
            holder = holder.or(own);
        }
        match holder {
            None => return Ok(()),
            Some(holder) if began.elapsed() > engine.tuning().writer_wait.0 * WRITER_WAITS => {
                return Err(Error::Refused(format!("the newest rows are not loaded yet, because of {holder}")));
            }
            Some(_) => {}
        }
    }
}

/// Waits until none of the preset's pipelines is being run or rebuilt, and keeps it so.
pub(super) async fn hold_pipelines(engine: &Engine) -> Result<PipelineLocks> {
    let names: Vec<String> = SCHEDULED.into_iter().chain([PER_TEST]).map(str::to_owned).collect();
    let mut locks = engine.locks().await?;
    locks.rebuild(&names).await?;
    locks.run(&names).await?;
    Ok(locks)
}

/// Replaces everything in Drill4J's tables, even history whose raw rows have expired.
async fn replace(engine: &Engine, group: Option<String>, call: &Call) -> Result<()> {
    let pipelines = in_use(engine).await?;
    if pipelines.iter().all(|name| name != PER_TEST) {
        clear_per_test_table(engine, group.as_deref()).await?;
    }
    let region = Region::of_tenant(group.clone().map(Some));
    let request = RebuildRequest { purpose: Purpose::Reset, pipelines, region, allow_loss: true, ..Default::default() };
    engine.rebuild(&request, call).await.result?;
    catch_up(engine, group, call).await
}

/// Without its pipeline the table is filled on demand by the backend, which must start over too, as must the pipeline
/// if it is ever enabled.
async fn clear_per_test_table(engine: &Engine, group: Option<&str>) -> Result<()> {
    const TABLE: &str = "build_method_test_definition_coverage";
    let mut locks = engine.locks().await?;
    locks.run(&[PER_TEST.to_owned()]).await?;
    let mut tx = engine.database().begin().await?;
    for table in existing(&mut tx, &[TABLE, "etl_metadata"]).await? {
        let which = if table == TABLE { "true".to_owned() } else { format!("pipeline_name = '{TABLE}'") };
        let clear = format!("delete from metrics.{table} where group_id = coalesce($1, group_id) and {which}");
        sqlx::query(AssertSqlSafe(clear)).bind(group).execute(&mut *tx).await.doing(|| format!("clearing {table}"))?;
    }
    let registered = engine.outputs().list_in(&mut tx).await?;
    let own: Vec<i64> =
        registered.iter().filter(|output| output.pipeline == PER_TEST).map(|output| output.id).collect();
    engine.outputs().remove(&mut tx, &own).await?;
    tx.commit().await?;
    Ok(locks.release().await?)
}

/// The preset's pipelines that are enabled and not paused.
pub(super) async fn in_use(engine: &Engine) -> Result<Vec<String>> {
    let names = engine.select(&[], &[]).await?.into_iter().map(|pipeline| pipeline.name);
    Ok(names.filter(|name| is_the_presets(name)).collect())
}

pub(super) async fn status(Extension(api): Shared, Query(asked): Query<Parameters>) -> Reply {
    let Api { server, installation, .. } = &*api;
    let groups = match asked.group_id {
        Some(group) => vec![group],
        None => installation.groups(server.engine()).await?,
    };
    data(bookkeeping::status(server.engine(), &in_use(server.engine()).await?, &groups).await?)
}
