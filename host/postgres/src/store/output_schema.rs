//! What the columns of an output mean, kept so that a reader of its table needs no plan.

use std::collections::BTreeMap;

use millrace_model::{Grain, Zone};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::Outputs;
use crate::{Result, Transaction};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OutputSchema {
    /// Empty if rows have no key, or there is only one.
    pub key: Vec<String>,
    pub time: Option<TimeAxis>,
    /// For each column, the aggregates that give a right figure over several rows. Most have one, or none.
    pub aggregates: BTreeMap<String, Vec<Aggregate>>,
    /// The column that flags the rows whose source row has gone.
    pub gone: Option<String>,
    /// Whether the rows of one tenant can be rebuilt on their own.
    pub separates_tenants: bool,
    /// The same for a range of the source's time.
    pub separates_times: bool,
    /// Whether a purge leaves some of a tenant's rows open to a rebuild.
    pub is_sealed_in_part: bool,
}

/// The column along which rows are charted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimeAxis {
    pub column: String,
    /// Where its buckets begin, if it holds instants. Otherwise it holds what some clock showed.
    pub zone: Option<Zone>,
    /// The longest that one of its buckets is. None if it has times as they are.
    pub bucket_seconds: Option<f64>,
    /// Those whose buckets hold its own whole, shortest first.
    pub grains: Vec<Grain>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    Avg,
    Sum,
    Min,
    Max,
}

millrace_model::shown_by_name!(Aggregate);

impl Outputs<'_> {
    pub async fn set_schema(self, tx: &mut Transaction, output: i64, schema: &OutputSchema) -> Result<()> {
        let update =
            sqlx::query("update millrace.outputs set schema = $2 where id = $1 and schema is distinct from $2");
        Ok(update.bind(output).bind(Json(schema)).execute(&mut **tx).await.map(drop)?)
    }
}
