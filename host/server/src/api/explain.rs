//! Why a row of an output holds what it does.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use millrace_engine::{self as engine, ExplainRequest};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Result, pipelines::stored_pipeline};
use crate::{ApiError, Caller, Role, Server};

const MAX_ROWS: usize = 100;

/// One row of a table. Each value is as PostgreSQL writes it.
#[derive(Serialize, ToSchema)]
pub struct Explanation {
    table: String,
    key: IndexMap<String, Option<String>>,
    /// Null if the table has no such row.
    stored: Option<IndexMap<String, Option<String>>>,
    /// Null if `notes` says why not.
    recomputed: Option<RecomputedRow>,
    /// Null if `notes` says why not.
    source: Option<SourceRows>,
    /// Whether the stored row may count rows that have left the source.
    sealed: bool,
    /// What has changed since the output's rows were made.
    stale: Vec<String>,
    /// What repairs have replaced, newest first.
    earlier: Vec<EarlierRow>,
    notes: Vec<String>,
}

/// What the source and the logic in force now give.
#[derive(Serialize, ToSchema)]
pub struct RecomputedRow {
    /// Null if they give no such row.
    row: Option<IndexMap<String, Option<String>>>,
    differs_in: Vec<String>,
    agrees: bool,
}

/// The rows that the source now has for it.
#[derive(Serialize, ToSchema)]
pub struct SourceRows {
    count: u64,
    /// How many of them no run has loaded yet.
    unread: u64,
    /// Some of them, in the columns that are read.
    #[schema(value_type = Vec<Object>)]
    rows: Vec<IndexMap<String, Option<String>>>,
}

#[derive(Serialize, ToSchema)]
pub struct EarlierRow {
    replaced_at: DateTime<Utc>,
    run: i64,
    cause: String,
    row: IndexMap<String, Option<String>>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ExplainQuery {
    /// A JSON object with the text, or null, of each column of the key; or of any columns that find one stored row.
    key: String,
    /// How many source rows to show. Default: 10.
    #[param(maximum = 100)]
    rows: Option<usize>,
}

/// Explains one row: what is stored, what it held before, what a recompute gives, and from which source rows.
///
/// The recompute and the count of source rows need role `operate`, and those rows' values role `admin`.
#[utoipa::path(get, path = "/pipelines/{name}/outputs/{output}/explain", tag = "pipelines", params(ExplainQuery),
    responses((status = OK, description = "What is known of the row.", body = Explanation)))]
pub async fn explain_row(
    State(server): State<Server>,
    caller: Caller,
    Path((name, output)): Path<(String, String)>,
    Query(query): Query<ExplainQuery>,
) -> Result<Json<Explanation>> {
    let values: IndexMap<String, Option<String>> = serde_json::from_str(&query.key)
        .map_err(|error| ApiError::bad_request(format!("`key` must be a JSON object of texts and nulls: {error}")))?;
    if values.values().flatten().any(|value| value.contains('\0')) {
        return Err(ApiError::bad_request("`key` holds U+0000"));
    }
    let rows = query.rows.unwrap_or(10);
    if rows > MAX_ROWS {
        return Err(ApiError::bad_request(format!("`rows` must be {MAX_ROWS} at most")));
    }
    let pipeline = stored_pipeline(&server, &name).await?;
    let table = pipeline.definition.outputs.get(&output).and_then(|output| output.table.clone());
    let table =
        table.ok_or_else(|| ApiError::not_found(format!("pipeline `{name}` has no output `{output}` with a table")))?;
    let registered = server.engine().outputs().list().await?;
    let stored =
        registered.iter().find(|it| it.pipeline == name && it.name == output && it.table_exists && it.is_on(&table));
    let stored = stored.ok_or_else(|| engine::Error::Refused(format!("output `{output}` has not run yet")))?;

    let request = ExplainRequest {
        table: stored.registration.sink.clone(),
        values: values.into_iter().collect(),
        recomputes: caller.role >= Role::Operate,
        rows: if caller.role == Role::Admin { rows } else { 0 },
    };
    let mut found = server.engine().explain(&request).await?;
    match caller.role {
        Role::Read => found.notes.push("a recompute and the count of source rows need role `operate`".to_owned()),
        Role::Operate => found.notes.push("the values of source rows need role `admin`".to_owned()),
        Role::Admin => {}
    }
    Ok(Json(found.into()))
}

impl From<engine::Explanation> for Explanation {
    fn from(found: engine::Explanation) -> Self {
        let earlier = found.earlier.into_iter().map(|it| EarlierRow {
            replaced_at: it.replaced_at,
            run: it.run,
            cause: it.cause,
            row: by_name(it.row),
        });
        Self {
            table: found.table,
            key: by_name(found.key),
            stored: found.stored.map(by_name),
            recomputed: found.recomputed.map(|it| RecomputedRow {
                row: it.row.map(by_name),
                differs_in: it.differs_in,
                agrees: it.agrees,
            }),
            source: found.source.map(|it| SourceRows {
                count: it.count,
                unread: it.unread,
                rows: it.rows.into_iter().map(by_name).collect(),
            }),
            sealed: found.sealed,
            stale: found.stale,
            earlier: earlier.collect(),
            notes: found.notes,
        }
    }
}

fn by_name(cells: Vec<engine::Cell>) -> IndexMap<String, Option<String>> {
    cells.into_iter().collect()
}
