//! A pipeline's rows: those that it has written, and those that it has set aside.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use chrono::{DateTime, Utc};
use millrace_engine::store::{self, RowOrder};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    outputs::OpenTable,
    page::{Page, Paging},
    pipelines::stored_pipeline,
};
use crate::Server;

/// Counting stops here, so that a large table answers at once.
const MAX_COUNTED: i64 = 1_000_000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RowQuery {
    /// Conditions that rows must all meet, as JSON: `[{"column": "n", "op": "gt", "value": "5"}]`. `op` is `eq`, the
    /// default, `ne`, `lt`, `le`, `gt`, `ge` or `contains`. A value is text or null.
    filter: Option<String>,
    /// The column to order by. Nulls come last.
    sort: Option<String>,
    #[serde(default)]
    descending: bool,
    /// Also counts the rows that meet the filter, up to a million.
    #[serde(default)]
    count: bool,
    /// The most items to give. Default: 50.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<u32>,
    /// How many rows to pass over, such as the `next` of the page before.
    #[param(minimum = 0)]
    cursor: Option<i64>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct OutputRows {
    table: String,
    /// Empty until the table exists.
    columns: Vec<String>,
    /// Each row's values as PostgreSQL writes them, cut at 2,000 characters.
    items: Vec<Vec<Option<String>>>,
    /// The `cursor` of the next page, or null if this is the last.
    next: Option<i64>,
    /// Null unless `count` is set.
    total: Option<i64>,
    /// Whether there are more rows than `total`.
    exceeds_total: bool,
}

/// A row that a step or a table refused.
#[derive(Serialize, ToSchema)]
pub struct SetAsideRow {
    output: String,
    tenant: Option<String>,
    /// A JSON array of the identity's columns as text.
    identity: String,
    error: String,
    #[schema(value_type = Object)]
    data: serde_json::Value,
    /// Whether the next run will try it again.
    replaying: bool,
    recorded_at: DateTime<Utc>,
}

impl From<store::SetAsideRow> for SetAsideRow {
    fn from(row: store::SetAsideRow) -> Self {
        let store::SetAsideRow { output, tenant, identity, error, data, replaying, recorded_at, .. } = row;
        Self { output, tenant, identity, error, data, replaying, recorded_at }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Replay {
    /// How many rows the next run will try again, counted once for each output.
    replaying: u64,
}

/// Lists the rows of an output's table, by default in the order of its key.
#[utoipa::path(get, path = "/pipelines/{name}/outputs/{output}/rows", tag = "pipelines", params(RowQuery),
    responses((status = OK, description = "A page of rows.", body = OutputRows)))]
pub async fn list_output_rows(
    State(server): State<Server>,
    Path((name, output)): Path<(String, String)>,
    Query(query): Query<RowQuery>,
) -> Result<Json<OutputRows>> {
    let paging = Paging { limit: query.limit, cursor: query.cursor };
    let (table, open) = OpenTable::find(&server, &name, &output).await?;
    let wanted = paging.wanted()?;
    let Some(open) = open else {
        return Ok(Json(OutputRows { table, total: query.count.then_some(0), ..OutputRows::default() }));
    };
    let filter = open.filter(query.filter.as_deref())?;
    let sorted = query.sort.map(|name| open.column(&name)).transpose()?;
    let order = sorted.map(|column| RowOrder { column: column.name.clone(), is_descending: query.descending });
    let outputs = server.engine().outputs();
    let rows = outputs.rows(&open.table, &filter, order.as_ref(), paging.offset(), wanted).await?;
    let counted =
        if query.count { Some(outputs.count_rows(&open.table, &filter, MAX_COUNTED + 1).await?) } else { None };
    let Page { items, next } = paging.by_offset(rows);
    Ok(Json(OutputRows {
        table,
        columns: open.table.columns.into_iter().map(|column| column.name).collect(),
        items,
        next,
        total: counted.map(|counted| counted.min(MAX_COUNTED)),
        exceeds_total: counted > Some(MAX_COUNTED),
    }))
}

/// Lists the rows that a pipeline has set aside, oldest first.
#[utoipa::path(get, path = "/pipelines/{name}/set-aside", tag = "pipelines", params(Paging),
    responses((status = OK, description = "A page of rows.", body = Page<SetAsideRow>)))]
pub async fn list_set_aside_rows(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<SetAsideRow>>> {
    stored_pipeline(&server, &name).await?;
    let rows = server.engine().set_aside().list(&name, paging.offset() as u64, paging.wanted()?).await?;
    Ok(Json(paging.by_offset(rows).map(SetAsideRow::from)))
}

/// Has the next run try the set-aside rows again, as the source then has them.
#[utoipa::path(post, path = "/pipelines/{name}/set-aside/replay", tag = "pipelines",
    responses((status = OK, description = "They are marked.", body = Replay)))]
pub async fn replay_set_aside_rows(State(server): State<Server>, Path(name): Path<String>) -> Result<Json<Replay>> {
    stored_pipeline(&server, &name).await?;
    Ok(Json(Replay { replaying: server.engine().set_aside().replay(&name).await? }))
}
