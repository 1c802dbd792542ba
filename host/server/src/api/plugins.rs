//! A plugin's life: upload, activation, rollback and removal.

use std::time::Duration;

use axum::{
    Extension, Json,
    body::{Body, HttpBody},
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use chrono::{DateTime, Utc};
use futures::StreamExt;
use millrace_engine::{
    STANDARD_PLUGINS,
    store::{StoredPipeline, StoredPlugin},
    uses,
};
use millrace_sandbox::MAX_PLUGIN_SIZE;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    page::{Page, Paging},
};
use crate::{ApiError, Audited, Caller, MAX_UPLOADS, Server};

/// An upload that stalls for this long gives up its place.
const STALL: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Plugin {
    pub name: String,
    /// The version that steps follow unless they pin one.
    pub active: Option<u32>,
    /// The version that a rollback would return to.
    pub previous: Option<u32>,
    pub latest: Option<u32>,
    /// The pipelines that name it.
    pub used_by: Vec<String>,
    /// Whether a standard plugin has its name. An active version takes the place of that one, until the whole plugin is
    /// deleted.
    #[serde(default)]
    pub has_standard_name: bool,
}

/// Code that never changes.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct PluginVersion {
    pub name: String,
    pub version: u32,
    /// SHA-256 of the code.
    pub digest: String,
    pub bytes: u64,
    pub active: bool,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
}

/// A WebAssembly component.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Wasm(pub Vec<u8>);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    /// Also activates it. If that is refused, the version stays stored.
    #[serde(default)]
    activate: bool,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ActivateQuery {
    /// Default: the latest.
    version: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RollbackQuery {
    /// Refuses a rollback that would activate any other version.
    version: Option<u32>,
}

/// Lists the stored plugins by name.
#[utoipa::path(get, path = "/plugins", tag = "plugins", params(Paging),
    responses((status = OK, description = "A page of plugins.", body = Page<Plugin>)))]
pub async fn list_plugins(State(server): State<Server>, Query(paging): Query<Paging>) -> Result<Json<Page<Plugin>>> {
    let pipelines = server.engine().pipelines().list().await?;
    Ok(Json(paging.of(server.engine().plugins().list().await?)?.map(|plugin| Plugin::of(&plugin, &pipelines))))
}

/// Shows one plugin.
#[utoipa::path(get, path = "/plugins/{name}", tag = "plugins",
    responses((status = OK, description = "The plugin.", body = Plugin)))]
pub async fn get_plugin(State(server): State<Server>, Path(name): Path<String>) -> Result<Json<Plugin>> {
    let pipelines = server.engine().pipelines().list().await?;
    Ok(Json(Plugin::of(&stored_plugin(&server, &name).await?, &pipelines)))
}

/// Validates, compiles and stores a version. The same code under the same name keeps its number.
#[utoipa::path(put, path = "/plugins/{name}", tag = "plugins", params(UploadQuery),
    request_body(content = Wasm, content_type = "application/wasm"),
    responses((status = OK, description = "The version.", body = PluginVersion)))]
pub async fn upload_plugin(
    State(server): State<Server>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<UploadQuery>,
    body: Body,
) -> Result<Response> {
    let place = server.0.uploads.clone().try_acquire_owned().map_err(|_| {
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, format!("{MAX_UPLOADS} plugins are being compiled already"))
    })?;
    let Wasm(wasm) = receive(body).await?;
    let engine = server.engine().clone();
    let plugin = name.clone();
    // A compilation outlives a client that goes away, so its place must too.
    let stored = tokio::spawn(async move {
        let _place = place;
        engine.definitions().upload(&plugin, wasm.into(), &caller.name).await
    });
    let version = stored.await.map_err(ApiError::internal)??;
    if query.activate {
        server.engine().definitions().activate(&name, version).await.map_err(|error| {
            let mut refusal = ApiError::from(error);
            refusal.detail = format!("version {version} is stored, but was not activated: {}", refusal.detail);
            refusal
        })?;
    }
    changed(&server, &name, version).await
}

async fn receive(body: Body) -> Result<Wasm> {
    let within_limit = |bytes: u64| match bytes <= MAX_PLUGIN_SIZE.0 as u64 {
        true => Ok(()),
        false => {
            Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a plugin may have {MAX_PLUGIN_SIZE} at most")))
        }
    };
    within_limit(body.size_hint().lower())?;
    let mut wasm = Vec::new();
    let mut chunks = body.into_data_stream();
    let stalled = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the upload stalled");
    while let Some(chunk) = tokio::time::timeout(STALL, chunks.next()).await.map_err(stalled)? {
        wasm.extend_from_slice(&chunk.map_err(ApiError::bad_request)?);
        within_limit(wasm.len() as u64)?;
    }
    Ok(Wasm(wasm))
}

/// Removes a plugin with all its versions, unless a pipeline uses it.
#[utoipa::path(delete, path = "/plugins/{name}", tag = "plugins",
    responses((status = NO_CONTENT, description = "It is gone.")))]
pub async fn delete_plugin(State(server): State<Server>, Path(name): Path<String>) -> Result<StatusCode> {
    server.engine().definitions().remove_plugin(&name, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Lists a plugin's versions, newest first.
#[utoipa::path(get, path = "/plugins/{name}/versions", tag = "plugins", params(Paging),
    responses((status = OK, description = "A page of versions.", body = Page<PluginVersion>)))]
pub async fn list_plugin_versions(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PluginVersion>>> {
    Ok(Json(paging.of(versions(&stored_plugin(&server, &name).await?))?))
}

/// Downloads a version's code.
#[utoipa::path(get, path = "/plugins/{name}/versions/{version}", tag = "plugins",
    responses((status = OK, description = "The code.", body = Wasm, content_type = "application/wasm")))]
pub async fn download_plugin_version(
    State(server): State<Server>,
    Path((name, version)): Path<(String, u32)>,
) -> Result<impl IntoResponse> {
    let digest = stored_version(&server, &name, Some(version)).await?.digest;
    let file = format!("attachment; filename=\"{name}-{version}.wasm\"");
    let headers = [(header::CONTENT_TYPE, "application/wasm".to_owned()), (header::CONTENT_DISPOSITION, file)];
    Ok((headers, server.engine().plugins().code(&digest).await?))
}

/// Removes a version, unless it is active or pinned. Its number is never used again.
#[utoipa::path(delete, path = "/plugins/{name}/versions/{version}", tag = "plugins",
    responses((status = NO_CONTENT, description = "It is gone.")))]
pub async fn delete_plugin_version(
    State(server): State<Server>,
    Path((name, version)): Path<(String, u32)>,
) -> Result<StatusCode> {
    server.engine().definitions().remove_plugin(&name, Some(version)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Activates a version, unless it would break a pipeline or could not read the stored state.
///
/// Runs on every node take it up at their next checkpoint. To activate with a reset, give that `activate`.
#[utoipa::path(post, path = "/plugins/{name}/activate", tag = "plugins", params(ActivateQuery),
    responses((status = OK, description = "The version that is now active.", body = PluginVersion)))]
pub async fn activate_plugin(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(query): Query<ActivateQuery>,
) -> Result<Response> {
    let version = stored_version(&server, &name, query.version).await?.version;
    server.engine().definitions().activate(&name, version).await?;
    changed(&server, &name, version).await
}

/// Activates the version that was active before, with the same checks.
#[utoipa::path(post, path = "/plugins/{name}/rollback", tag = "plugins", params(RollbackQuery),
    responses((status = OK, description = "The version that is now active.", body = PluginVersion)))]
pub async fn roll_back_plugin(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(query): Query<RollbackQuery>,
) -> Result<Response> {
    let version = server.engine().definitions().roll_back(&name, query.version).await?;
    changed(&server, &name, version).await
}

async fn changed(server: &Server, name: &str, version: u32) -> Result<Response> {
    let found = stored_version(server, name, Some(version)).await?;
    Ok((Extension(Audited(format!("version {version}, digest {}", found.digest))), Json(found)).into_response())
}

impl Plugin {
    fn of(plugin: &StoredPlugin, pipelines: &[StoredPipeline]) -> Self {
        let users = pipelines.iter().filter(|pipeline| uses(&pipeline.definition, &plugin.name));
        Self {
            name: plugin.name.clone(),
            active: plugin.active().map(|it| it.version),
            previous: plugin.previous().map(|it| it.version),
            latest: plugin.versions.last().map(|it| it.version),
            has_standard_name: STANDARD_PLUGINS.iter().any(|(standard, _)| *standard == plugin.name),
            used_by: users.map(|pipeline| pipeline.name.clone()).collect(),
        }
    }
}

/// Newest first.
fn versions(plugin: &StoredPlugin) -> impl Iterator<Item = PluginVersion> {
    plugin.versions.iter().rev().map(|it| PluginVersion {
        name: plugin.name.clone(),
        version: it.version,
        digest: it.digest.clone(),
        bytes: it.bytes,
        active: plugin.active().is_some_and(|active| active.version == it.version),
        created_at: it.created_at,
        created_by: it.created_by.clone(),
    })
}

pub(super) async fn stored_plugin(server: &Server, name: &str) -> Result<StoredPlugin> {
    let found = server.engine().plugins().list().await?.into_iter().find(|plugin| plugin.name == name);
    found.ok_or_else(|| ApiError::not_found(format!("there is no stored plugin `{name}`")))
}

/// Default: the latest.
pub(super) async fn stored_version(server: &Server, name: &str, number: Option<u32>) -> Result<PluginVersion> {
    let plugin = stored_plugin(server, name).await?;
    let found = versions(&plugin).find(|it| number.is_none_or(|number| number == it.version));
    let which = number.map_or("versions".to_owned(), |number| format!("version {number}"));
    found.ok_or_else(|| ApiError::not_found(format!("plugin `{name}` has no {which}")))
}
