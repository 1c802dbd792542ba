//! The ledger's entries for the rows that a keyed export is sent, where its feed can miss changes.
//!
//! The feed does not say what a row was before it changed, so digests alone cannot tell its changes from those that it
//! has missed. A table is recomputed where they might differ. An export keeps a hash of each row instead.

use std::{collections::HashSet, sync::Arc};

use itertools::Itertools;
use millrace_model::Batch;
use millrace_postgres::{
    source::Rows,
    store::{Checkpoint, Entry, EntryKind},
};

use super::{context::RunContext, read::Batches, rows::Filtered, unit::CommitUnit};
use crate::{
    digest::row_hashes,
    error::{Error, Result},
    plan::Plan,
    waiting::Drained,
};

impl Plan {
    /// One for each row that goes on, and one for each that was read only to be taken out of the export.
    pub(super) fn sent_entries(&self, output: usize, filtered: &Filtered) -> Result<Vec<Entry>> {
        let batch = &filtered.batch;
        let sent = |(row, hash)| self.entry(batch, row, EntryKind::Sent { hash, tenant: self.tenant_of(batch, row) });
        let mut entries: Vec<Entry> =
            row_hashes(&self.columns_for([output]), batch).into_iter().enumerate().map(sent).try_collect()?;
        if let Some(changed) = filtered.changed.as_ref().filter(|changed| changed.rows() > batch.rows()) {
            let staying: HashSet<_> = entries.iter().map(|entry| entry.identity.clone()).collect();
            for row in 0..changed.rows() {
                let entry = self.entry(changed, row, EntryKind::Withdrawn)?;
                entries.extend((!staying.contains(&entry.identity)).then_some(entry));
            }
        }
        Ok(entries)
    }
}

impl RunContext {
    /// The entries that its one output would get if it were now sent the rows of its region's times, for the tenants of
    /// `checkpoints`. It runs no step.
    pub async fn unsent_entries(&self, checkpoints: &[Checkpoint]) -> Result<Drained<Batch>> {
        let output = self.outputs[0].index;
        let waiting = self.cx.store.ledger().pending_rows(&checkpoints.iter().map(|it| it.id).collect_vec()).await?;
        let run = RunContext { still_waiting: Some(Arc::new(waiting.into_keys().collect())), ..self.clone() };
        let tenants = self.plan.tenant().map(|_| checkpoints.iter().map(|it| it.tenant.clone()).collect());
        let unit = CommitUnit { is_scan: true, tenants, ..CommitUnit::default() };
        let sorting = self.cx.sorting(&self.plan.outputs[output].name);
        let consumer = |mut batches: Batches| {
            let plan = self.plan.clone();
            let sorting = sorting.clone();
            Ok(move || {
                let mut entries = sorting.queue(Entry::fields());
                while let Some(filtered) = batches.blocking_recv().ok_or(Error::Aborted)? {
                    sorting.push(&mut entries, Entry::batch(&plan.sent_entries(output, &filtered)?))?;
                }
                Ok(entries)
            })
        };
        let entries = run.extract(&self.outputs, &unit, &Rows::All, consumer).await?;
        Ok(Drained::new(&sorting, entries, Ok))
    }
}
