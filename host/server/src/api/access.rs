//! Keys and the audit log.

use axum::{
    Extension, Json,
    extract::{Path, Query, State},
    http::StatusCode,
    response::IntoResponse,
};
use chrono::{DateTime, Utc};
use millrace_engine::store::{self, AuditFilter, StoredKey};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    input::JsonBody,
    page::{Page, Paging},
    runs::RunState,
};
use crate::{ApiError, Audited, Caller, Role, Server, keys};

#[derive(Serialize, ToSchema)]
pub struct Key {
    pub id: i64,
    pub name: String,
    #[schema(value_type = Role)]
    pub role: String,
    /// How the key begins.
    pub prefix: String,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
    pub revoked_at: Option<DateTime<Utc>>,
}

impl From<StoredKey> for Key {
    fn from(key: StoredKey) -> Self {
        let StoredKey { id, name, role, prefix, created_at, created_by, revoked_at, .. } = key;
        Self { id, name, role, prefix, created_at, created_by, revoked_at }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRequest {
    /// Whose it is, or what it is for.
    #[schema(min_length = 1, max_length = 100)]
    name: String,
    role: Role,
}

#[derive(Serialize, ToSchema)]
pub struct CreatedKey {
    #[serde(flatten)]
    pub stored: Key,
    /// The key itself. It is never shown again.
    pub key: String,
}

#[derive(Serialize, ToSchema)]
pub struct AuditEntry {
    id: i64,
    at: DateTime<Utc>,
    actor: String,
    /// For a request, the id of its operation.
    action: String,
    /// For a request, its path and query.
    target: String,
    /// The status of the reply. Null if none was sent, or the change did not come by HTTP.
    status: Option<i16>,
    /// What came of it.
    detail: Option<String>,
    /// The first run that the request started, which may have failed after the reply.
    run: Option<i64>,
    /// Null once that run has left the history.
    run_state: Option<RunState>,
    run_error: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// Only entries with this text in their actor, action, target or detail, whatever its case.
    search: Option<String>,
    /// Only requests that were refused or failed, or whose run did.
    #[serde(default)]
    failed: bool,
    /// The most items to give. Default: 50.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<u32>,
    /// The `next` of the page before.
    #[param(minimum = 0)]
    cursor: Option<i64>,
}

/// Says whose key was sent, and its role.
#[utoipa::path(get, path = "/me", tag = "access", responses((status = OK, description = "The caller.", body = Caller)))]
pub async fn get_caller(caller: Caller) -> Json<Caller> {
    Json(caller)
}

/// Lists the keys, oldest first, with those that were revoked.
#[utoipa::path(get, path = "/keys", tag = "access", params(Paging),
    responses((status = OK, description = "A page of keys.", body = Page<Key>)))]
pub async fn list_keys(State(server): State<Server>, Query(paging): Query<Paging>) -> Result<Json<Page<Key>>> {
    Ok(Json(paging.of(server.engine().access().keys().await?)?.map(Key::from)))
}

/// Makes a key.
#[utoipa::path(post, path = "/keys", tag = "access", request_body = KeyRequest,
    responses((status = CREATED, description = "The new key.", body = CreatedKey)))]
pub async fn create_key(
    State(server): State<Server>,
    caller: Caller,
    JsonBody(KeyRequest { name, role }): JsonBody<KeyRequest>,
) -> Result<impl IntoResponse> {
    let mut connection = server.engine().database().connection().await?;
    let (stored, key) = keys::create(server.engine(), &mut connection, &name, role, &caller.name).await?;
    let audited = Audited(format!("{} with role {role}", keys::label(&stored)));
    Ok((StatusCode::CREATED, Extension(audited), Json(CreatedKey { stored: stored.into(), key })))
}

/// Revokes a key, at once and on every node.
#[utoipa::path(delete, path = "/keys/{id}", tag = "access",
    responses((status = OK, description = "The revoked key.", body = Key)))]
pub async fn revoke_key(State(server): State<Server>, Path(id): Path<i64>) -> Result<Json<Key>> {
    let mut connection = server.engine().database().connection().await?;
    let revoked = server.engine().access().revoke_key(&mut connection, id).await?;
    Ok(Json(revoked.ok_or_else(|| ApiError::not_found(format!("there is no key {id}")))?.into()))
}

/// Lists every change, and every attempt at one by a known key, newest first.
#[utoipa::path(get, path = "/audit", tag = "access", params(AuditQuery),
    responses((status = OK, description = "A page of entries.", body = Page<AuditEntry>)))]
pub async fn list_audit_log(
    State(server): State<Server>,
    Query(query): Query<AuditQuery>,
) -> Result<Json<Page<AuditEntry>>> {
    let paging = Paging { limit: query.limit, cursor: query.cursor };
    let filter =
        AuditFilter { text: query.search, only_failures: query.failed, before: paging.cursor, limit: paging.wanted()? };
    let entries = server.engine().access().audit_log(&filter).await?;
    Ok(Json(paging.by_id(entries, |entry| entry.id).map(|entry| {
        let store::AuditEntry { id, at, actor, action, target, status, detail, run_id: run, run_state, run_error } =
            entry;
        AuditEntry {
            id,
            at,
            actor,
            action,
            target,
            status,
            detail,
            run,
            run_state: run_state.map(Into::into),
            run_error,
        }
    })))
}
