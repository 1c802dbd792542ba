//! The table of an output: what its columns mean, and conditions on its rows.

use axum::{
    Json,
    extract::{Path, State},
};
use millrace_engine::store::{Aggregate, Comparison, Condition, OutputSchema, StoredColumn, StoredOutput, StoredTable};
use millrace_model::{Grain, Place};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Result, pipelines::stored_pipeline};
use crate::{ApiError, Server};

#[derive(Serialize, ToSchema)]
pub struct OutputTable {
    table: String,
    /// Empty until the table exists.
    columns: Vec<OutputColumn>,
    /// The columns that tell its rows apart.
    key: Vec<String>,
    /// Null if it has none, and until a run has written rows.
    time: Option<OutputTime>,
    /// The column that flags the rows whose source row has gone. A series leaves those out.
    gone: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct OutputColumn {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    is_number: bool,
    /// Which of `avg`, `sum`, `min` and `max` give a right figure over several rows. None does for a ratio or a quantile.
    #[schema(value_type = Vec<String>)]
    aggregates: Vec<Aggregate>,
}

#[derive(Serialize, ToSchema)]
pub struct OutputTime {
    column: String,
    /// Where its buckets begin. Null if its type has no zone.
    zone: Option<String>,
    /// The lengths by which a series can regroup its rows, such as `day` and `month`.
    #[schema(value_type = Vec<String>)]
    grains: Vec<Grain>,
}

/// An output whose table exists.
pub(super) struct OpenTable {
    pub output: StoredOutput,
    pub table: StoredTable,
    pub schema: OutputSchema,
}

/// Describes an output's table: its columns, its key and its time.
#[utoipa::path(get, path = "/pipelines/{name}/outputs/{output}", tag = "pipelines",
    responses((status = OK, description = "The table.", body = OutputTable)))]
pub async fn get_output(
    State(server): State<Server>,
    Path((name, output)): Path<(String, String)>,
) -> Result<Json<OutputTable>> {
    let (table, open) = OpenTable::find(&server, &name, &output).await?;
    let (columns, schema) = open.map(|it| (it.table.columns, it.schema)).unwrap_or_default();
    let describe = |StoredColumn { name, type_name, is_number, .. }| {
        let aggregates = schema.aggregates.get(&name).filter(|_| is_number).cloned().unwrap_or_default();
        OutputColumn { name, type_name, is_number, aggregates }
    };
    let columns = columns.into_iter().map(describe).collect();
    let time = schema.time.map(|it| OutputTime {
        column: it.column,
        zone: it.zone.map(|zone| zone.to_string()),
        grains: it.grains,
    });
    Ok(Json(OutputTable { table, columns, key: schema.key, time, gone: schema.gone }))
}

impl OpenTable {
    /// The table's name in the definition, and the table if a run has made it.
    pub async fn find(server: &Server, pipeline: &str, name: &str) -> Result<(String, Option<Self>)> {
        let definition = stored_pipeline(server, pipeline).await?.definition;
        let missing = || ApiError::not_found(format!("pipeline `{pipeline}` has no output `{name}` with a table"));
        let named = definition.outputs.get(name).and_then(|output| output.table.clone()).ok_or_else(missing)?;
        let registered = server.engine().outputs().list().await?;
        let is_it =
            |it: &StoredOutput| it.pipeline == pipeline && it.name == name && it.table_exists && it.is_on(&named);
        let Some(output) = registered.into_iter().find(is_it) else { return Ok((named, None)) };
        let table = server.engine().outputs().table(&output).await?;
        Ok((named, Some(Self { schema: output.schema.clone().unwrap_or_default(), output, table })))
    }

    pub fn column(&self, name: &str) -> Result<&StoredColumn> {
        let columns = &self.table.columns;
        columns.iter().find(|column| column.name == name).ok_or_else(|| {
            let problem = Place::default().problem(format!("table `{}` has no column `{name}`", self.table.name));
            ApiError::not_found(problem.suggest(name, columns.iter().map(|column| column.name.as_str())))
        })
    }

    /// Reads the parameter `filter`.
    pub fn filter(&self, json: Option<&str>) -> Result<Vec<Condition>> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            column: String,
            #[serde(default)]
            op: Comparison,
            value: Option<String>,
        }
        let malformed = |_| {
            ApiError::bad_request(
                r#"write `filter` as in [{"column": "n", "op": "gt", "value": "5"}], where `op` is one of eq, ne, lt, le, gt, ge and contains"#,
            )
        };
        let given: Vec<Given> = serde_json::from_str(json.unwrap_or("[]")).map_err(malformed)?;
        let check = |Given { column, op, value }| {
            self.column(&column)?;
            if value.as_ref().is_some_and(|value| value.contains('\0')) {
                return Err(ApiError::bad_request("`filter` holds U+0000"));
            }
            Ok(Condition { column, comparison: op, value })
        };
        given.into_iter().map(check).collect()
    }
}
