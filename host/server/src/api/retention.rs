//! Tenants' own retention periods.

use axum::{
    Extension, Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use chrono::{DateTime, Utc};
use millrace_engine::store;
use millrace_model::Span;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    input::JsonBody,
    page::{Page, Paging},
    pipelines::stored_pipeline,
};
use crate::{ApiError, Audited, Caller, Server};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TenantQuery {
    /// Default: the rows whose tenant is null, which are all rows if the source names no tenant column.
    tenant: Option<String>,
}

/// Lengths of time, such as `30d`. One that is null is left to the pipeline's definition.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Periods {
    /// How long the source's rows are kept.
    #[schema(value_type = Option<String>, example = "30d")]
    raw: Option<Span>,
    /// How long the outputs' rows are kept.
    #[schema(value_type = Option<String>, example = "365d")]
    metrics: Option<Span>,
}

#[derive(Serialize, ToSchema)]
pub struct RetentionSetting {
    tenant: Option<String>,
    #[serde(flatten)]
    periods: Periods,
    updated_at: DateTime<Utc>,
    updated_by: String,
}

/// Lists the tenants that have periods of their own.
#[utoipa::path(get, path = "/pipelines/{name}/retention", tag = "pipelines", params(Paging),
    responses((status = OK, description = "A page of settings.", body = Page<RetentionSetting>)))]
pub async fn list_retention_settings(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RetentionSetting>>> {
    stored_pipeline(&server, &name).await?;
    Ok(Json(paging.of(server.store().retention_settings(&name).await?)?.map(|setting| {
        let store::RetentionSetting { tenant, periods: store::Periods { raw, metrics }, updated_at, updated_by } =
            setting;
        RetentionSetting { tenant, periods: Periods { raw, metrics }, updated_at, updated_by }
    })))
}

/// Sets how long one tenant's rows are kept. Older ones are removed when retention next runs.
#[utoipa::path(put, path = "/pipelines/{name}/retention", tag = "pipelines", params(TenantQuery),
    request_body = Periods, responses((status = OK, description = "The periods.", body = Periods)))]
pub async fn put_retention_setting(
    State(server): State<Server>,
    caller: Caller,
    Path(name): Path<String>,
    Query(TenantQuery { tenant }): Query<TenantQuery>,
    JsonBody(periods): JsonBody<Periods>,
) -> Result<(Extension<Audited>, Json<Periods>)> {
    let source = stored_pipeline(&server, &name).await?.definition.source;
    let refuse = |lack| ApiError::new(StatusCode::CONFLICT, format!("the source of `{name}` names no `{lack}` column"));
    if source.time.is_none() {
        return Err(refuse("time"));
    }
    if tenant.is_some() && source.tenant.is_none() {
        return Err(refuse("tenant"));
    }
    let stored = store::Periods { raw: periods.raw, metrics: periods.metrics };
    if !server.store().put_retention_setting(&name, &tenant, stored, &caller.name).await? {
        return Err(ApiError::not_found(format!("there is no pipeline `{name}`")));
    }
    Ok((Extension(Audited(serde_json::json!(periods).to_string())), Json(periods)))
}

/// Leaves a tenant's periods to the pipeline's definition again.
#[utoipa::path(delete, path = "/pipelines/{name}/retention", tag = "pipelines", params(TenantQuery),
    responses((status = NO_CONTENT, description = "They are gone.")))]
pub async fn delete_retention_setting(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(TenantQuery { tenant }): Query<TenantQuery>,
) -> Result<StatusCode> {
    stored_pipeline(&server, &name).await?;
    match server.store().clear_retention_setting(&name, &tenant).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(ApiError::not_found("the tenant has no periods of its own")),
    }
}
