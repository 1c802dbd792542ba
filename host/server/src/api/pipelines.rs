//! Looking at pipelines, and changing them.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use millrace_engine::{CheckOptions, Error, store::StoredPipeline};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    input::JsonBody,
    page::{Page, Paging},
    status::{Definition, PipelineStatus},
};
use crate::{Caller, Mistake, Server};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PutQuery {
    /// Accepts a change that the checkpoints or the stored state do not fit. Runs then fail until a reset.
    #[serde(default)]
    before_reset: bool,
}

#[derive(Serialize, ToSchema)]
pub struct SavedPipeline {
    #[serde(flatten)]
    pipeline: PipelineStatus,
    /// What may give wrong figures or slow runs.
    warnings: Vec<Mistake>,
}

/// Lists the pipelines in force, each with its status.
#[utoipa::path(get, path = "/pipelines", tag = "pipelines", params(Paging),
    responses((status = OK, description = "A page of pipelines.", body = Page<PipelineStatus>)))]
pub async fn list_pipelines(
    State(server): State<Server>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PipelineStatus>>> {
    let Page { items: pipelines, next } = paging.of(server.engine().pipelines().list().await?)?;
    let mut items = Vec::new();
    for pipeline in pipelines {
        items.push(PipelineStatus::of(server.engine(), pipeline).await?);
    }
    Ok(Json(Page { items, next }))
}

/// Shows one pipeline, with its status.
#[utoipa::path(get, path = "/pipelines/{name}", tag = "pipelines",
    responses((status = OK, description = "The pipeline.", body = PipelineStatus)))]
pub async fn get_pipeline(State(server): State<Server>, Path(name): Path<String>) -> Result<Json<PipelineStatus>> {
    Ok(Json(status(&server, &name).await?))
}

/// Creates or replaces a pipeline, with the checks that a project file gets.
#[utoipa::path(put, path = "/pipelines/{name}", tag = "pipelines", params(PutQuery), request_body = Definition,
    responses((status = OK, description = "It was replaced.", body = SavedPipeline),
              (status = CREATED, description = "It was created.", body = SavedPipeline)))]
pub async fn put_pipeline(
    State(server): State<Server>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<PutQuery>,
    JsonBody(Definition(json)): JsonBody<Definition>,
) -> Result<(StatusCode, Json<SavedPipeline>)> {
    let pipeline = millrace_project::pipeline_from_json(&name, &json).map_err(Error::Definition)?;
    let code =
        if server.engine().pipelines().get(&name).await?.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    let how = CheckOptions { before_reset: query.before_reset, ..CheckOptions::default() };
    let warnings =
        server.engine().definitions().edit_pipeline(&name, |_| Ok(pipeline.clone()), how, &caller.name).await?;
    let warnings = warnings.into_iter().map(Mistake::from).collect();
    Ok((code, Json(SavedPipeline { pipeline: status(&server, &name).await?, warnings })))
}

/// Removes a pipeline with its checkpoints, and stops its runs. Its tables and its history stay.
#[utoipa::path(delete, path = "/pipelines/{name}", tag = "pipelines",
    responses((status = NO_CONTENT, description = "It is gone.")))]
pub async fn delete_pipeline(State(server): State<Server>, Path(name): Path<String>) -> Result<StatusCode> {
    server.engine().definitions().remove_pipeline(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Has a pipeline run only when it is asked for by name. A run that is under way goes on.
#[utoipa::path(post, path = "/pipelines/{name}/pause", tag = "pipelines",
    responses((status = OK, description = "The pipeline.", body = PipelineStatus)))]
pub async fn pause_pipeline(State(server): State<Server>, Path(name): Path<String>) -> Result<Json<PipelineStatus>> {
    server.engine().pipelines().set_paused(&name, true).await?;
    Ok(Json(status(&server, &name).await?))
}

/// Ends a pause.
#[utoipa::path(post, path = "/pipelines/{name}/resume", tag = "pipelines",
    responses((status = OK, description = "The pipeline.", body = PipelineStatus)))]
pub async fn resume_pipeline(State(server): State<Server>, Path(name): Path<String>) -> Result<Json<PipelineStatus>> {
    server.engine().pipelines().set_paused(&name, false).await?;
    Ok(Json(status(&server, &name).await?))
}

async fn status(server: &Server, name: &str) -> Result<PipelineStatus> {
    PipelineStatus::of(server.engine(), stored_pipeline(server, name).await?).await
}

pub async fn stored_pipeline(server: &Server, name: &str) -> Result<StoredPipeline> {
    Ok(server.engine().select(&[name.to_owned()], &[]).await?.remove(0))
}
