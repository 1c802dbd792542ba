//! A pipeline's rows: those that it has written, and those that it has set aside.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use chrono::{DateTime, Utc};
use millrace_engine::{TextRows, store};
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Result,
    page::{Page, Paging},
    pipelines::stored_pipeline,
};
use crate::{ApiError, Server};

#[derive(Serialize, ToSchema)]
pub struct OutputRows {
    table: String,
    /// Empty until the table exists.
    columns: Vec<String>,
    /// Each row's values as PostgreSQL writes them, cut at 2,000 characters.
    items: Vec<Vec<Option<String>>>,
    /// The `cursor` of the next page, or null if this is the last.
    next: Option<i64>,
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

/// Lists the rows of an output's table, in the order of its key.
#[utoipa::path(get, path = "/pipelines/{name}/outputs/{output}/rows", tag = "pipelines", params(Paging),
    responses((status = OK, description = "A page of rows.", body = OutputRows)))]
pub async fn list_output_rows(
    State(server): State<Server>,
    Path((name, output)): Path<(String, String)>,
    Query(paging): Query<Paging>,
) -> Result<Json<OutputRows>> {
    let pipeline = stored_pipeline(&server, &name).await?;
    let wanted = paging.wanted()?;
    let table = pipeline.definition.outputs.get(&output).and_then(|output| output.table.clone());
    let table =
        table.ok_or_else(|| ApiError::not_found(format!("pipeline `{name}` has no output `{output}` with a table")))?;
    let registered = server.engine().outputs().list().await?;
    let stored =
        registered.iter().find(|it| it.pipeline == name && it.name == output && it.table_exists && it.is_on(&table));
    let TextRows { columns, rows, .. } = match stored {
        Some(stored) => server.engine().outputs().rows(stored, paging.offset(), wanted).await?,
        None => TextRows::default(),
    };
    let Page { items, next } = paging.by_offset(rows);
    Ok(Json(OutputRows { table, columns, items, next }))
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
