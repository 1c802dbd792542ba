//! Changing when a pipeline runs, and nothing else about it.

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use millrace_engine::{CheckOptions, Error};
use millrace_model::definition::Pipeline;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Result, input::JsonBody, pipelines::stored_pipeline, status::PipelineStatus};
use crate::{Audited, Caller, Server};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleRequest {
    /// As `schedule` in a pipeline's definition, or null for none.
    #[serde(deserialize_with = "Value::deserialize")]
    #[schema(example = "0 0/5 * * * ?")]
    schedule: Value,
}

/// Replaces a pipeline's schedules, and leaves the rest of its definition as it is.
#[utoipa::path(put, path = "/pipelines/{name}/schedule", tag = "pipelines", request_body = ScheduleRequest,
    responses((status = OK, description = "The pipeline.", body = PipelineStatus)))]
pub async fn put_schedule(
    State(server): State<Server>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(ScheduleRequest { schedule }): JsonBody<ScheduleRequest>,
) -> Result<(Extension<Audited>, Json<PipelineStatus>)> {
    let edit = |in_force: Option<&Pipeline>| {
        let mut json = json!(in_force.ok_or_else(|| Error::NotFound(format!("there is no pipeline `{name}`")))?);
        json["schedule"] = schedule.clone();
        millrace_project::pipeline_from_json(&name, &json).map_err(Error::Definition)
    };
    // Whether the pipeline awaits a reset has nothing to do with its schedule.
    let how = CheckOptions { before_reset: true, ..CheckOptions::default() };
    server.engine().definitions().edit_pipeline(&name, edit, how, &caller.name).await?;
    let status = PipelineStatus::of(server.engine(), stored_pipeline(&server, &name).await?).await?;
    Ok((Extension(Audited(schedule.to_string())), Json(status)))
}
