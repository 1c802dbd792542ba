//! How long each tenant's rows are really kept.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use millrace_engine::{self as engine, PeriodOrigin};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Result,
    page::{Page, Paging},
    pipelines::stored_pipeline,
};
use crate::Server;

#[derive(Serialize, ToSchema)]
pub struct PeriodsInForce {
    /// Whether these are the periods of all tenants that are not listed.
    is_default: bool,
    tenant: Option<String>,
    /// For the source's own table. Null keeps rows for ever.
    raw: Option<PeriodInForce>,
    metrics: Option<PeriodInForce>,
}

#[derive(Serialize, ToSchema)]
pub struct PeriodInForce {
    /// Such as `30days`.
    length: String,
    /// The tenant's `setting`; the definition's `query` or `default`; or an `other` pipeline with the same raw table.
    origin: &'static str,
    /// Names that pipeline.
    other: Option<String>,
}

/// Lists the periods that apply: the defaults first, then those of each tenant that has others. It asks the source.
#[utoipa::path(get, path = "/pipelines/{name}/retention/periods", tag = "pipelines", params(Paging),
    responses((status = OK, description = "A page of periods.", body = Page<PeriodsInForce>)))]
pub async fn list_periods_in_force(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PeriodsInForce>>> {
    stored_pipeline(&server, &name).await?;
    Ok(Json(paging.of(server.engine().periods_in_force(&name).await?)?.map(|it| PeriodsInForce {
        is_default: it.tenant.is_none(),
        tenant: it.tenant.flatten(),
        raw: it.raw.map(Into::into),
        metrics: it.metrics.map(Into::into),
    })))
}

impl From<engine::PeriodInForce> for PeriodInForce {
    fn from(period: engine::PeriodInForce) -> Self {
        let (origin, other) = match period.origin {
            PeriodOrigin::Setting => ("setting", None),
            PeriodOrigin::Query => ("query", None),
            PeriodOrigin::Default => ("default", None),
            PeriodOrigin::Other(pipeline) => ("other", Some(pipeline)),
        };
        Self { length: period.length.to_string(), origin, other }
    }
}
