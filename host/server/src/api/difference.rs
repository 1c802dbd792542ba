//! What a rebuild found, as the API shows it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use millrace_engine as engine;
use millrace_postgres::sink;
use serde::Serialize;
use utoipa::ToSchema;

/// How a rebuilt table differs from the live one.
#[derive(Serialize, ToSchema)]
pub struct TableDifference {
    table: String,
    added: u64,
    removed: u64,
    changed: u64,
    /// How many rows changed in each column.
    changed_columns: BTreeMap<String, u64>,
    /// Columns that only the rebuild has.
    added_columns: Vec<String>,
    /// Columns of the live table that the rebuild does not write.
    unwritten_columns: Vec<String>,
    samples: Vec<RowChange>,
}

/// One row that differs, with each value as PostgreSQL writes it.
#[derive(Serialize, ToSchema)]
pub struct RowChange {
    change: Change,
    before: Option<IndexMap<String, Option<String>>>,
    after: Option<IndexMap<String, Option<String>>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Removed,
    Changed,
}

impl From<engine::TableDifference> for TableDifference {
    fn from(found: engine::TableDifference) -> Self {
        let samples = found.samples.into_iter().map(|row| {
            let change = match row.change {
                sink::Change::Added => Change::Added,
                sink::Change::Removed => Change::Removed,
                sink::Change::Changed => Change::Changed,
            };
            RowChange { change, before: row.before, after: row.after }
        });
        Self {
            table: found.table,
            added: found.added,
            removed: found.removed,
            changed: found.changed,
            changed_columns: found.changed_columns,
            added_columns: found.added_columns,
            unwritten_columns: found.unwritten_columns,
            samples: samples.collect(),
        }
    }
}
