//! How much each pipeline has read lately.

use std::collections::BTreeMap;

use axum::{Json, extract::State};
use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use super::Result;
use crate::Server;

const RUNS: u32 = 24;

#[derive(Default, Serialize, ToSchema)]
pub struct Throughput {
    /// Each pipeline's last 24 incremental runs, oldest first.
    pipelines: BTreeMap<String, Vec<RowsRead>>,
}

#[derive(Serialize, ToSchema)]
pub struct RowsRead {
    started_at: DateTime<Utc>,
    rows_read: i64,
}

/// Gives the rows that each pipeline's latest runs have read.
#[utoipa::path(get, path = "/throughput", tag = "runs",
    responses((status = OK, description = "The figures.", body = Throughput)))]
pub async fn get_throughput(State(server): State<Server>) -> Result<Json<Throughput>> {
    let mut throughput = Throughput::default();
    for (pipeline, started_at, rows_read) in server.engine().runs().recent_reads(RUNS).await? {
        throughput.pipelines.entry(pipeline).or_default().push(RowsRead { started_at, rows_read });
    }
    Ok(Json(throughput))
}
