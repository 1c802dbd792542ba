//! Reads that leave no trace: no checkpoint, ledger, digest or parent is written.

use std::sync::Arc;

use itertools::Itertools;
use millrace_postgres::{
    Transaction,
    sink::Groups,
    source::{Position, Rows},
    store::Generation,
};

use super::{context::RunContext, read::Gathered, unit::CommitUnit};
use crate::{error::Result, sink::Commit};

/// No rebuild has this id, so nothing has been counted in it.
pub(super) const PREVIEW: Generation = Some(-1);

impl RunContext {
    /// The same, for reads that are only looked at. Just the rows that wait in the live ledgers wait in them.
    pub async fn for_preview(self) -> Result<Self> {
        let store = &self.cx.store;
        let mut own = store.outputs().list().await?;
        own.retain(|stored| stored.pipeline == self.plan.name);
        let ids = own.iter().map(|stored| stored.id).collect_vec();
        let checkpoints = store.checkpoints().of_shard(&ids, &self.plan.shard, None).await?;
        let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();
        let waiting = store.ledger().pending_rows(&ids).await?;
        Ok(Self { generation: PREVIEW, still_waiting: Some(Arc::new(waiting.into_keys().collect())), ..self })
    }

    /// All that a reset would read now.
    pub async fn rows_now(&self) -> Result<Rows> {
        let source = &self.plan.source;
        let Some(cursor) = source.cursor.as_ref().filter(|_| !self.plan.capabilities().updates) else {
            return Ok(Rows::All);
        };
        let indexed = source.indexed_tenants().await?;
        Ok(match source.probe(cursor, None, indexed.as_deref()).await?.newest {
            Some(through) => Rows::Range { after: None, through },
            None => Rows::Range { after: Some(Position(0)), through: Position(0) },
        })
    }

    /// Passes the rows of its region to its outputs, whose tables are temporary ones of `tx`.
    pub async fn preview(&self, tx: &mut Transaction, rows: &Rows) -> Result<()> {
        let gathered = self.gather(&self.outputs, &self.unit_of_region(), rows).await?;
        for (output, Gathered { rows, bookkeeping, merger }) in self.outputs.iter().zip(gathered).collect_vec() {
            let commit = Commit {
                output: output.id,
                generation: self.generation,
                rows,
                sorting: bookkeeping.sorting,
                tenants: None,
                replaces: None,
                merger,
                is_first: true,
                replaces_all: false,
                log: self.log.clone(),
            };
            output.sink.write(tx, commit).await?;
            if let Some(table) = output.sink.ordered_table() {
                let made = self.run_ordered(tx, output, output.ordered_tables().0, Groups::All).await?;
                table.difference(tx, &made, &self.extent_of(output, Groups::All), true).await?.apply(tx).await?;
                made.drop_table(tx).await?;
            }
            tx.commit_and_begin().await?;
        }
        Ok(())
    }

    pub(super) fn unit_of_region(&self) -> CommitUnit {
        CommitUnit { tenants: self.region.tenant.clone().map(|tenant| vec![tenant]), ..CommitUnit::default() }
    }
}
