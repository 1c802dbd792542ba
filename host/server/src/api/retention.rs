//! Tenants' own retention periods, and removing what has expired.

use std::collections::{BTreeMap, BTreeSet};

use axum::{
    Extension, Json,
    extract::{OriginalUri, Path, Query, State},
    http::StatusCode,
};
use chrono::{DateTime, Utc};
use millrace_engine::{self as engine, Candidates, CheckOptions, Outcome, ProposedSetting, RetainRequest, store};
use millrace_model::{Place, Problem, Span};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    input::JsonBody,
    page::{Page, Paging},
    pipelines::stored_pipeline,
};
use crate::{ApiError, Audited, Caller, Mistake, Server};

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

#[derive(Serialize, ToSchema)]
pub struct SavedPeriods {
    #[serde(flatten)]
    periods: Periods,
    /// What may lose history, or keep the periods from having an effect.
    warnings: Vec<Mistake>,
}

#[derive(Serialize, ToSchema)]
pub struct PreviewedPeriods {
    /// As they were understood.
    #[serde(flatten)]
    periods: Periods,
    /// What would have expired under them now. Null if that could not be counted; a warning then says why.
    tables: Option<Vec<Expired>>,
    warnings: Vec<Mistake>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RetainQuery {
    /// Only this tenant's rows.
    tenant: Option<String>,
    /// Counts what would be removed, and removes nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, ToSchema)]
pub struct RetentionReport {
    /// The id of its run, or null if the pipeline has no retention.
    run: Option<i64>,
    tables: Vec<Expired>,
}

/// What became of one tenant's expired rows in one table.
#[derive(Serialize, ToSchema)]
pub struct Expired {
    /// Which period applies: `raw` or `metrics`.
    period: String,
    /// The shard whose raw rows they are. Empty if the source has none, and for metrics.
    shard: String,
    table: String,
    tenant: Option<String>,
    /// Rows before this have expired.
    cutoff: Option<DateTime<Utc>>,
    /// In a dry run, how many would be.
    removed: u64,
    /// How many stay for now.
    held: u64,
    /// Why, each reason with its rows. A row may have several.
    held_by: BTreeMap<String, u64>,
}

impl From<engine::Expired> for Expired {
    fn from(engine::Expired { period, shard, table, tenant, cutoff, removed, held, held_by }: engine::Expired) -> Self {
        Self { period: period.to_string(), shard, table, tenant, cutoff, removed, held, held_by }
    }
}

/// Removes what has expired, and replies when that is done. It goes on if the client goes away.
#[utoipa::path(post, path = "/pipelines/{name}/retention/runs", tag = "runs", params(RetainQuery),
    responses((status = OK, description = "Each table and tenant that had expired rows.", body = RetentionReport)))]
pub async fn run_retention(
    State(server): State<Server>,
    OriginalUri(uri): OriginalUri,
    Path(name): Path<String>,
    Query(RetainQuery { tenant, dry_run }): Query<RetainQuery>,
) -> Result<Json<RetentionReport>> {
    stored_pipeline(&server, &name).await?;
    let request = RetainRequest { tenant: tenant.map(Some), dry_run, ..RetainRequest::default() };
    let started = server
        .start(None, format!("POST {uri}"), |engine, call| async move { engine.retain(&name, &request, &call).await });
    let Outcome { runs, result } = started.await?.outcome().await;
    let tables = result.map_err(|error| ApiError::of_runs(error, &runs))?.into_iter().map(Expired::from);
    Ok(Json(RetentionReport { run: runs.first().map(|run| run.id), tables: tables.collect() }))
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
    Ok(Json(paging.of(server.engine().retention().settings(&name).await?)?.map(|setting| {
        let store::RetentionSetting { tenant, periods: store::Periods { raw, metrics }, updated_at, updated_by } =
            setting;
        RetentionSetting { tenant, periods: Periods { raw, metrics }, updated_at, updated_by }
    })))
}

/// Sets how long one tenant's rows are kept. Older ones are removed when retention next runs.
#[utoipa::path(put, path = "/pipelines/{name}/retention", tag = "pipelines", params(TenantQuery),
    request_body = Periods, responses((status = OK, description = "The periods.", body = SavedPeriods)))]
pub async fn put_retention_setting(
    State(server): State<Server>,
    caller: Caller,
    Path(name): Path<String>,
    Query(TenantQuery { tenant }): Query<TenantQuery>,
    JsonBody(periods): JsonBody<Periods>,
) -> Result<(Extension<Audited>, Json<SavedPeriods>)> {
    let pipeline = stored_pipeline(&server, &name).await?;
    let doubts = check_setting(&server, &pipeline, &tenant, periods).await?;
    if !server.engine().retention().put_setting(&name, &tenant, periods.into(), &caller.name).await? {
        return Err(ApiError::not_found(format!("there is no pipeline `{name}`")));
    }
    let warnings = doubts.into_iter().chain(warnings(&server, pipeline).await).map(Mistake::from).collect();
    let audited = format!("raw rows: {}; metrics: {}", spelt(periods.raw), spelt(periods.metrics));
    Ok((Extension(Audited(audited)), Json(SavedPeriods { periods, warnings })))
}

/// Counts the rows that would have expired if a tenant had these periods, and stores nothing.
#[utoipa::path(post, path = "/pipelines/{name}/retention/preview", tag = "pipelines", params(TenantQuery),
    request_body = Periods, responses((status = OK, description = "What would go.", body = PreviewedPeriods)))]
pub async fn preview_retention_setting(
    State(server): State<Server>,
    OriginalUri(uri): OriginalUri,
    Path(name): Path<String>,
    Query(TenantQuery { tenant }): Query<TenantQuery>,
    JsonBody(periods): JsonBody<Periods>,
) -> Result<Json<PreviewedPeriods>> {
    let pipeline = stored_pipeline(&server, &name).await?;
    let mut warnings = check_setting(&server, &pipeline, &tenant, periods).await?;
    let place = Place::pipeline(&name).at("retention");
    let request = RetainRequest {
        tenant: pipeline.definition.source.tenant.is_some().then(|| tenant.clone()),
        dry_run: true,
        proposed: None,
        proposed_setting: Some(ProposedSetting { tenant, periods: periods.into() }),
    };
    let started = server
        .start(None, format!("POST {uri}"), |engine, call| async move { engine.retain(&name, &request, &call).await });
    let counted = started.await?.outcome().await.result;
    let counted =
        counted.map_err(|error| warnings.push(place.problem(format!("the rows could not be counted: {error}"))));
    let tables = counted.ok().map(|tables| tables.into_iter().map(Expired::from).collect());
    Ok(Json(PreviewedPeriods { periods, tables, warnings: warnings.into_iter().map(Mistake::from).collect() }))
}

/// Refuses a setting that cannot be meant, and gives warnings about one that may not be.
async fn check_setting(
    server: &Server,
    pipeline: &store::StoredPipeline,
    tenant: &Option<String>,
    periods: Periods,
) -> Result<Vec<Problem>> {
    let name = &pipeline.name;
    let source = &pipeline.definition.source;
    let refuse = |lack| ApiError::new(StatusCode::CONFLICT, format!("the source of `{name}` names no `{lack}` column"));
    if source.time.is_none() {
        return Err(refuse("time"));
    }
    if tenant.is_some() && source.tenant.is_none() {
        return Err(refuse("tenant"));
    }
    let place = Place::pipeline(name).at("retention");
    let mut warnings = Vec::new();
    for (kind, period) in [("raw", periods.raw), ("metrics", periods.metrics)] {
        if period.is_some_and(|period| period.0.is_zero()) {
            let zero = format!(
                "the {kind} period is zero, which would remove all older rows\n  help: leave it out for the default"
            );
            return Err(ApiError::bad_request(zero));
        }
        if period.is_some_and(|period| period < Span::seconds(3600)) {
            let short = place.problem(format!("the {kind} period is less than an hour"));
            warnings.push(short.help("`m` stands for minutes; write months as in `6 months`"));
        }
    }

    let Some(tenant) = tenant else { return Ok(warnings) };
    let outputs = server.engine().status(pipeline).await?.outputs;
    let known: BTreeSet<&str> =
        outputs.iter().flat_map(|it| &it.checkpoints).filter_map(|it| it.tenant.as_deref()).collect();
    if known.contains(tenant.as_str()) {
        return Ok(warnings);
    }
    if known.contains(tenant.trim()) {
        let spaced =
            format!("there is no tenant `{tenant}`\n  help: write it as `{}`, with no space around it", tenant.trim());
        return Err(ApiError::new(StatusCode::CONFLICT, spaced));
    }
    // Where one checkpoint serves all tenants, none is known by name.
    if !known.is_empty() {
        let unknown = place
            .problem(format!("no rows of tenant `{tenant}` have been read, so these periods apply to none so far"));
        warnings.push(unknown.help("check its spelling"));
    }
    Ok(warnings)
}

/// Whole days as days, where a length of time would show months of 30.44 days.
fn spelt(period: Option<Span>) -> String {
    const DAY: u64 = 86_400;
    match period {
        None => "the default".to_owned(),
        Some(period) if period.0.as_secs() > DAY && period.0.as_secs().is_multiple_of(DAY) => {
            format!("{} days", period.0.as_secs() / DAY)
        }
        Some(period) => period.to_string(),
    }
}

impl From<Periods> for store::Periods {
    fn from(Periods { raw, metrics }: Periods) -> Self {
        Self { raw, metrics }
    }
}

/// The periods are stored by now, so a source that cannot be examined is one more warning.
async fn warnings(server: &Server, pipeline: store::StoredPipeline) -> Vec<Problem> {
    let place = Place::pipeline(&pipeline.name).at("retention");
    let is_scheduled = pipeline.definition.retention.as_ref().is_some_and(|retention| retention.schedule.is_some());
    let pipelines = [(pipeline.name, pipeline.definition)].into();
    let how = CheckOptions { before_reset: true, ..CheckOptions::default() };
    let mut warnings = match server.engine().definitions().check(&pipelines, &Candidates::new(), how).await {
        Ok(findings) => findings.warnings.into_iter().filter(|warning| warning.place == place).collect(),
        Err(error) => vec![place.problem(format!("the periods could not be checked: {error}"))],
    };
    if !is_scheduled {
        let warning =
            place.problem("the pipeline's retention has no schedule, so rows are removed only when that is asked for");
        warnings.push(warning.help("set `retention.schedule` in its definition"));
    }
    warnings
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
    match server.engine().retention().clear_setting(&name, &tenant).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(ApiError::not_found("the tenant has no periods of its own")),
    }
}
