//! A table of the metrics database. Its rows commit with their checkpoint, and merge with those that are there.

mod register;

use std::sync::Arc;

use async_trait::async_trait;
use millrace_codec::{Target, conform};
use millrace_dataflow::Sorting;
use millrace_model::Batch;
use millrace_postgres::{
    Horizon, Transaction,
    sink::{Extent, Load, Table},
};
use millrace_sort::{KeyColumn, Layout, Sorter};
pub(super) use register::{as_it_is, check, register};

use super::protocol::{Commit, Earliest, Sink};
use crate::{
    context::Context,
    error::{Error, Result},
    waiting::{Drained, blocking},
};

pub(crate) struct TableSink {
    cx: Context,
    table: Arc<Table>,
}

impl TableSink {
    pub fn new(cx: &Context, table: Table) -> Self {
        Self { cx: cx.clone(), table: Arc::new(table) }
    }
}

#[async_trait]
impl Sink for TableSink {
    fn name(&self) -> &str {
        &self.table.name
    }

    fn label(&self) -> String {
        format!("table `{}`", self.table.name)
    }

    fn columns(&self) -> Vec<Target> {
        self.table.targets()
    }

    fn layout(&self) -> Layout {
        let table = &self.table;
        let key =
            table.key.iter().flatten().map(|part| KeyColumn { index: part.column, blank_is_null: part.blank_is_null });
        Layout {
            fields: table.fields().into(),
            key: key.collect(),
            rules: table.rules.clone(),
            keyed: table.key.is_some(),
        }
    }

    fn table(&self) -> Option<&Arc<Table>> {
        Some(&self.table)
    }

    async fn write(&self, tx: &mut Transaction, commit: Commit) -> Result<u64> {
        let Commit { rows, sorting, tenants, replaces, mut merger, .. } = commit;
        let table = self.table.clone();
        let mut rows = Drained::new(&sorting, rows, move |rows| Ok((table.encode(&rows), rows)));
        let mut load = Load::begin(&self.table, tx, tenants.as_ref()).await?;
        if let Some(replacement) = replaces {
            let mut replaced = Drained::new(&sorting, replacement.rows, Ok);
            while let Some(rows) = replaced.next().await? {
                load.replace(&rows, replacement.gone.as_deref()).await?;
            }
        }
        while let Some((mut encoded, fresh)) = rows.next().await? {
            if let Some(mut plugin) = merger.take() {
                let (found, stored) = load.stored(&encoded).await?;
                let table = self.table.clone();
                let sorting = sorting.clone();
                (encoded, merger) = blocking(move || {
                    if !found.is_empty() {
                        let merged = conform(&plugin.with_stored(&fresh, &found, &stored)?, &table.targets());
                        encoded = table.encode(&merged.map_err(|refused| sorting.refused(refused.to_string()))?);
                    }
                    Ok::<_, Error>((encoded, Some(plugin)))
                })
                .await?;
            }
            load.write(encoded).await?;
        }
        Ok(load.finish().await?)
    }

    async fn earliest(&self, _: i64, extent: &Extent, _: &Horizon) -> Result<Vec<Earliest>> {
        Ok(self.table.earliest(&mut *self.cx.store.database().connection().await?, extent).await?)
    }
}

/// Loads sorted rows into a table of its own, each batch as `prepare` makes it.
pub(super) async fn fill(
    cx: &Context,
    table: &Table,
    sorting: &Sorting,
    rows: Sorter,
    prepare: impl Fn(Batch) -> Result<Batch> + Send + 'static,
) -> Result<()> {
    let encoding = table.clone();
    let mut rows = Drained::new(sorting, rows, move |rows| Ok(encoding.encode(&prepare(rows)?)));
    let mut tx = cx.store.begin().await?;
    let mut load = Load::begin(table, &mut tx, None).await?;
    while let Some(encoded) = rows.next().await? {
        if encoded.rows() > 0 {
            load.write(encoded).await?;
        }
    }
    load.finish().await?;
    Ok(tx.commit().await?)
}
