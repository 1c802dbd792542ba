//! How a recompute differs from the live rows.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::MergeRule;
use millrace_postgres::{
    Result, Transaction,
    sink::{Change, Sample, Table},
    store::Repair,
};
use serde::{Deserialize, Serialize};

use super::{Recompute, shadow::TablePair};
use crate::{load::RunContext, request::Purpose};

const ONLY_ADDED: &str = "source rows have changed, and its sealed rows take in only what that adds";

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

    /// What a reset of just these columns has written. Of several, the one with the most changes counts the rows.
    pub(crate) fn in_columns(self, columns: &[String]) -> Self {
        let changed_columns: BTreeMap<_, _> =
            self.changed_columns.into_iter().filter(|(name, _)| columns.contains(name)).collect();
        let changed = changed_columns.values().copied().max().unwrap_or_default();
        Self { table: self.table, changed, changed_columns, ..Self::default() }
    }
}

/// Also writes the difference, if that is the purpose.
pub(super) async fn compare(
    tx: &mut Transaction,
    pair: &TablePair,
    recompute: &Recompute<'_>,
    live: &RunContext,
) -> Result<TableDifference> {
    let request = recompute.request;
    let merges = pair.extent.sealed_rows.as_ref().is_some_and(|rows| rows.may_change);
    let dated =
        live.outputs.iter().find(|it| it.sink.name() == pair.name && live.plan.storage(it.index).earliest.is_some());
    if let Some(output) = dated.filter(|_| merges)
        && pair.live.merge_sealed_into(tx, &pair.shadow, &pair.extent).await? > 0
    {
        live.log.warn(format!("{} is repaired in part: {ONLY_ADDED}", output.sink.label()));
        // The reset that `rebuild_stale` would start could do no more.
        if !live.plan.definition.rebuild_stale {
            let tenants = [request.region.tenant.clone().flatten()];
            live.cx.store.checkpoints().mark_unrepaired(tx, output.id, &tenants, ONLY_ADDED).await?;
        }
    }
    let found = pair.live.difference(tx, &pair.shadow, &pair.extent, request.purpose.writes()).await?;
    let names = |table: &Table| table.fields().into_iter().map(|field| field.name).collect_vec();
    let columns = names(&pair.live);
    let named = |cells: Vec<Option<String>>| columns.iter().cloned().zip(cells).collect();
    let samples = if request.samples > 0 { found.samples(tx, request.samples).await? } else { Vec::new() };
    let change =
        |Sample { change, before, after }| RowChange { change, before: before.map(named), after: after.map(named) };
    let rows = found.added + found.removed + found.changed;
    if request.purpose == Purpose::Repair && rows > 0 {
        let repair = Repair {
            table_name: pair.name.clone(),
            cause: recompute.cause.clone(),
            region: serde_json::json!(request.region),
            rows_read: live.log.progress().rows_read as u64,
            added: found.added,
            removed: found.removed,
            changed: found.changed,
        };
        tracing::info!(pipeline = live.plan.name, table = pair.name, rows, "repaired, because {}", repair.cause);
        let id = live.cx.store.runs().add_repair(tx, live.log.id, &repair).await?;
        found.keep_replaced(tx, id).await?;
    }
    if !request.columns.is_empty() {
        found.apply_columns(tx, &with_state_columns(&pair.live, &request.columns)).await?;
    } else if request.purpose.writes() {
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

/// The named columns, and those in which a plugin keeps what it needs to merge them, such as `p95_sketch`.
pub(super) fn with_state_columns(table: &Table, named: &[String]) -> Vec<String> {
    let columns = table.fields().into_iter().map(|field| field.name).zip(&table.rules).collect_vec();
    let is_merged_by_plugin = |name: &String| columns.contains(&(name.clone(), &Some(MergeRule::Plugin)));
    let is_state = |name: &String| {
        let is_of = |owner: &String| name.strip_prefix(owner).is_some_and(|rest| rest.starts_with('_'));
        named.iter().any(|owner| is_of(owner) && is_merged_by_plugin(owner)) && is_merged_by_plugin(name)
    };
    columns.iter().map(|(name, _)| name).filter(|name| named.contains(name) || is_state(name)).cloned().collect()
}
