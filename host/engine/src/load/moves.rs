//! Rows that move between shards.
//!
//! Each output commits, with its rows, the identity of every source row that went on to the steps. A read passes over
//! the rows that are there already. If two shards count one row at the same time, the later commit finds it there,
//! and its unit is read again.

use hashbrown::HashSet;
use millrace_postgres::store::EntryKind;

use super::{context::RunContext, rows::Filtered};
use crate::error::{Error, Result};

/// The most rows in a unit, whose identities are all in memory.
pub(super) const MAX_UNIT_ROWS: u64 = 250_000;

/// What one read knows about moved rows.
pub(super) struct Moves<'a> {
    run: &'a RunContext,
    /// The outputs that share the read.
    outputs: Vec<i64>,
    met: HashSet<String>,
    /// A scan passes over only what other shards have counted, and counts nothing.
    is_scan: bool,
}

impl<'a> Moves<'a> {
    /// Gives `None` if the source's rows are not followed.
    pub fn of(run: &'a RunContext, outputs: Vec<i64>, is_scan: bool) -> Option<Self> {
        run.dedupes().then(|| Self { run, outputs, met: HashSet::new(), is_scan })
    }

    /// Stops the rows that were counted before. Fails with [`Error::Diverged`] if only some outputs counted one.
    pub async fn pass_over(&mut self, filtered: &Filtered, goes_on: &mut [bool]) -> Result<()> {
        let mut rows = Vec::new();
        let mut identities = Vec::new();
        for (row, goes_on) in goes_on.iter_mut().enumerate().filter(|(_, on)| **on) {
            let identity = self.run.plan.identity_of(&filtered.batch, row)?;
            *goes_on = self.is_scan || self.met.insert(identity.clone());
            rows.push(row);
            identities.push(identity);
        }
        let store = &self.run.cx.store;
        let except = self.is_scan.then_some(self.run.plan.shard.as_str());
        for (index, outputs) in store.ledger().counted(&self.outputs, self.run.generation, except, &identities).await? {
            if outputs < self.outputs.len() && !self.is_scan {
                return Err(Error::Diverged);
            }
            goes_on[rows[index]] = false;
        }
        Ok(())
    }

    /// Notes the rows that go on to the steps. One that waits for a parent is not counted yet, and may still move.
    pub fn count(&self, filtered: &mut Filtered) -> Result<()> {
        for row in (0..filtered.batch.rows()).filter(|_| !self.is_scan) {
            filtered.entries.push(self.run.plan.entry(&filtered.batch, row, EntryKind::Counted)?);
        }
        Ok(())
    }
}
