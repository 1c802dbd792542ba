//! How a recompute differs from the live rows.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use millrace_postgres::{
    Result, Transaction,
    sink::{Change, Sample, Table},
};
use serde::{Deserialize, Serialize};

use super::shadow::TablePair;
use crate::request::RebuildRequest;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableDifference {
    pub table: String,
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    /// How many rows changed in each column.
    pub changed_columns: BTreeMap<String, u64>,
    /// Columns that only the recompute has.
    pub added_columns: Vec<String>,
    /// Columns of the live table that the recompute does not write.
    pub unwritten_columns: Vec<String>,
    pub samples: Vec<RowChange>,
}

/// One row that differs, with each value as PostgreSQL writes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowChange {
    pub change: Change,
    pub before: Option<IndexMap<String, Option<String>>>,
    pub after: Option<IndexMap<String, Option<String>>>,
}

impl TableDifference {
    pub fn rows(&self) -> u64 {
        self.added + self.removed + self.changed
    }
}

/// Also writes the difference, if that is the purpose.
pub(super) async fn compare(
    tx: &mut Transaction,
    pair: &TablePair,
    request: &RebuildRequest,
) -> Result<TableDifference> {
    let found = pair.live.difference(tx, &pair.shadow, &pair.extent, request.purpose.writes()).await?;
    let names = |table: &Table| table.fields().into_iter().map(|field| field.name).collect_vec();
    let columns = names(&pair.live);
    let named = |cells: Vec<Option<String>>| columns.iter().cloned().zip(cells).collect();
    let samples = if request.samples > 0 { found.samples(tx, request.samples).await? } else { Vec::new() };
    let change =
        |Sample { change, before, after }| RowChange { change, before: before.map(named), after: after.map(named) };
    if request.purpose.writes() {
        found.apply(tx).await?;
    }
    Ok(TableDifference {
        table: pair.name.clone(),
        added: found.added,
        removed: found.removed,
        changed: found.changed,
        changed_columns: found.changed_columns,
        added_columns: names(&pair.shadow).into_iter().filter(|name| !columns.contains(name)).collect(),
        unwritten_columns: pair.live.all_columns.iter().filter(|name| !columns.contains(name)).cloned().collect(),
        samples: samples.into_iter().map(change).collect(),
    })
}
