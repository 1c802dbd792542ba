//! Past and present runs.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use chrono::{DateTime, Utc};
use millrace_engine::{
    STANDARD_PLUGINS,
    store::{self, RunFilter, RunKind},
};
use millrace_model::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    page::{Page, Paging},
    pipelines::stored_pipeline,
    plugins::stored_plugin,
    runs::{Repair, Run, RunState},
};
use crate::{ApiError, Server};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    pipeline: Option<String>,
    state: Option<RunState>,
    /// Such as `incremental`, `reset`, `verify`, `diff`, `retention` or `count`.
    #[param(value_type = Option<String>)]
    kind: Option<RunKind>,
    /// Only runs that began at or after this time.
    #[param(value_type = Option<String>, format = DateTime)]
    since: Option<Time>,
    /// Only runs that began before this time.
    #[param(value_type = Option<String>, format = DateTime)]
    until: Option<Time>,
    /// The most items to give. Default: 50.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<u32>,
    /// The `next` of the page before.
    #[param(minimum = 0)]
    cursor: Option<i64>,
}

/// What a plugin printed in one run.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct PluginLog {
    pub run: i64,
    pub pipeline: String,
    pub started_at: DateTime<Utc>,
    /// The last version that the run used.
    pub version: Option<u32>,
    pub lines: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct PastRepair {
    run: i64,
    /// When that run began.
    started_at: DateTime<Utc>,
    #[serde(flatten)]
    repair: Repair,
}

/// Lists runs, newest first.
#[utoipa::path(get, path = "/runs", tag = "runs", params(RunQuery),
    responses((status = OK, description = "A page of runs.", body = Page<Run>)))]
pub async fn list_runs(State(server): State<Server>, Query(query): Query<RunQuery>) -> Result<Json<Page<Run>>> {
    let paging = Paging { limit: query.limit, cursor: query.cursor };
    let filter = RunFilter {
        pipeline: query.pipeline,
        state: query.state.map(Into::into),
        kinds: query.kind.map(|kind| vec![kind]),
        since: query.since.map(Time::utc),
        until: query.until.map(Time::utc),
        before: paging.cursor,
        limit: Some(paging.wanted()?),
        ..RunFilter::default()
    };
    Ok(Json(paging.by_id(server.engine().runs().list(&filter).await?, |run| run.id).map(Run::from)))
}

/// Shows one run, with its progress if it has not ended.
#[utoipa::path(get, path = "/runs/{id}", tag = "runs", responses((status = OK, description = "The run.", body = Run)))]
pub async fn get_run(State(server): State<Server>, Path(id): Path<i64>) -> Result<Json<Run>> {
    Ok(Json(stored_run(&server, id).await?.into()))
}

/// Asks a run to stop, on whichever node it is. What it has committed stands.
#[utoipa::path(post, path = "/runs/{id}/abort", tag = "runs",
    responses((status = ACCEPTED, description = "The run, which will soon end.", body = Run)))]
pub async fn abort_run(State(server): State<Server>, Path(id): Path<i64>) -> Result<(StatusCode, Json<Run>)> {
    let asked = server.engine().runs().request_abort(Some(id), None).await?;
    let run = stored_run(&server, id).await?;
    if asked.is_empty() {
        return Err(ApiError::new(StatusCode::CONFLICT, format!("run {id} has ended already, as `{}`", run.state)));
    }
    Ok((StatusCode::ACCEPTED, Json(run.into())))
}

/// Lists what a pipeline's runs have repaired, newest first.
#[utoipa::path(get, path = "/pipelines/{name}/repairs", tag = "runs", params(Paging),
    responses((status = OK, description = "A page of repairs.", body = Page<PastRepair>)))]
pub async fn list_repairs(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PastRepair>>> {
    stored_pipeline(&server, &name).await?;
    let found = server.engine().runs().repairs(&name, paging.cursor, paging.wanted()?).await?;
    let describe =
        |it: store::StoredRepair| PastRepair { run: it.run_id, started_at: it.started_at, repair: it.repair.into() };
    Ok(Json(paging.by_id(found, |repair| repair.id).map(describe)))
}

/// Lists what a plugin printed, by run, newest first.
#[utoipa::path(get, path = "/plugins/{name}/logs", tag = "plugins", params(Paging),
    responses((status = OK, description = "A page of the runs in which it printed.", body = Page<PluginLog>)))]
pub async fn list_plugin_logs(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PluginLog>>> {
    if STANDARD_PLUGINS.iter().all(|(standard, _)| *standard != name) {
        stored_plugin(&server, &name).await?;
    }
    let prefix = millrace_engine::printed_by(&name);
    let ids = server.engine().runs().that_logged(&prefix, paging.cursor, paging.wanted()?).await?;
    let runs = server.engine().runs().list(&RunFilter { ids: Some(ids), ..RunFilter::default() }).await?;
    Ok(Json(paging.by_id(runs, |run| run.id).map(|run| PluginLog {
        version: run.plugins.iter().rfind(|used| used.name == name).and_then(|used| used.version),
        lines: run.log.iter().filter_map(|line| Some(line.strip_prefix(&prefix)?.to_owned())).collect(),
        run: run.id,
        pipeline: run.pipeline,
        started_at: run.started_at,
    })))
}

pub async fn stored_run(server: &Server, id: i64) -> Result<store::Run> {
    let found = server.engine().runs().list(&RunFilter { ids: Some(vec![id]), ..RunFilter::default() }).await?.pop();
    found.ok_or_else(|| ApiError::not_found(format!("there is no run {id}")))
}
