//! Probes, which need no key.

use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode};
use serde::Serialize;
use utoipa::ToSchema;

use super::Result;
use crate::{ApiError, Server};

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, ToSchema)]
pub struct Health {
    /// Always `ok`.
    status: &'static str,
}

/// Answers while the process lives.
#[utoipa::path(get, path = "/healthz", tag = "health", responses((status = OK, description = "Alive.", body = Health)))]
pub async fn healthz() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Succeeds if the metrics database answers and the server is not stopping.
#[utoipa::path(get, path = "/readyz", tag = "health", responses((status = OK, description = "Ready.", body = Health)))]
pub async fn readyz(State(server): State<Server>) -> Result<Json<Health>> {
    // The cause would name the database, to someone without a key.
    let obstacle = match tokio::time::timeout(PATIENCE, server.engine().schema().is_current()).await {
        _ if server.stopping().is_cancelled() => "the server is stopping",
        Ok(Ok(true)) => return Ok(Json(Health { status: "ok" })),
        _ => "the metrics database cannot be used",
    };
    Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, obstacle))
}
