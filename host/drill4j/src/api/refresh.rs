//! Refreshing the metrics, and asking how fresh they are.

use axum::{
    Extension,
    extract::{OriginalUri, Query},
};
use millrace_engine::{Call, Engine, Outcome, Purpose, RebuildRequest, Result, RunRequest, Scope};
use millrace_postgres::Doing;
use millrace_server::ApiError;
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::{Api, Reply, Shared, data, deletion::existing, message};
use crate::{
    books::{self, is_locked},
    installation::{PER_TEST, is_the_presets},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Parameters {
    group_id: Option<String>,
    reset: bool,
    skip_if_locked: bool,
    // These make Drill4J read a period again for rows that it missed. No run here misses any.
    #[serde(rename = "initTimestamp")]
    _from: Option<i64>,
    #[serde(rename = "finalTimestamp")]
    _to: Option<i64>,
}

pub(super) async fn refresh(
    Extension(api): Shared,
    OriginalUri(uri): OriginalUri,
    Query(asked): Query<Parameters>,
) -> Reply {
    let Parameters { group_id: group, reset, skip_if_locked, .. } = asked;
    if group.as_ref().is_some_and(String::is_empty) {
        return Err(ApiError::bad_request("`groupId` is empty; leave it out for all groups"));
    }
    if skip_if_locked && is_locked(api.server.store().database(), group.as_deref(), api.installation.zone).await? {
        return Err(ApiError::internal("the refresh was skipped, because Drill4J's backend holds the lock"));
    }
    let work = move |engine: Engine, call: Call| async move {
        let result = if reset { replace(&engine, group, &call).await } else { catch_up(&engine, group, &call).await };
        Outcome { runs: Vec::new(), result }
    };
    api.server.start(format!("POST {uri}"), work).await?.outcome().await.result.map_err(ApiError::internal)?;
    message("Metrics were refreshed.")
}

async fn catch_up(engine: &Engine, group: Option<String>, call: &Call) -> Result<()> {
    let request = RunRequest { tenant: group.map(Some), ..RunRequest::default() };
    let outcomes = engine.run_all(&engine.select(&[], &[]).await?, &request, call).await;
    outcomes.into_iter().try_for_each(|(_, outcome)| outcome.result)
}

/// Replaces everything in Drill4J's tables, even history whose raw rows have expired.
async fn replace(engine: &Engine, group: Option<String>, call: &Call) -> Result<()> {
    let pipelines = in_use(engine).await?;
    if pipelines.iter().all(|name| name != PER_TEST) {
        clear_per_test_table(engine, group.as_deref()).await?;
    }
    let scope = Scope { tenant: group.map(Some), ..Scope::default() };
    let request = RebuildRequest { purpose: Purpose::Reset, pipelines, scope, allow_loss: true, ..Default::default() };
    engine.rebuild_all(&request, call).await.result.map(drop)
}

/// Without its pipeline the table is filled on demand by the backend, which must start over too, as must the pipeline
/// if it is ever enabled.
async fn clear_per_test_table(engine: &Engine, group: Option<&str>) -> Result<()> {
    const TABLE: &str = "build_method_test_definition_coverage";
    let (store, mut locks) = (engine.store(), engine.store().locks().await?);
    locks.run(&[PER_TEST.to_owned()]).await?;
    let mut tx = store.begin().await?;
    for table in existing(&mut tx, &[TABLE, "etl_metadata"]).await? {
        let which = if table == TABLE { "true".to_owned() } else { format!("pipeline_name = '{TABLE}'") };
        let clear = format!("delete from metrics.{table} where group_id = coalesce($1, group_id) and {which}");
        sqlx::query(AssertSqlSafe(clear)).bind(group).execute(&mut *tx).await.doing(|| format!("clearing {table}"))?;
    }
    let claims = store.outputs_in(&mut tx).await?;
    let own: Vec<i64> = claims.iter().filter(|claim| claim.pipeline == PER_TEST).map(|claim| claim.id).collect();
    store.remove_outputs(&mut tx, &own).await?;
    tx.end("commit").await?;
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
    data(books::status(server.store(), &in_use(server.engine()).await?, &groups).await?)
}
