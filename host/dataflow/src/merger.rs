//! An aggregator's `merge`, over columns that have their sink's names and order.

use millrace_model::{Batch, Field};
use millrace_sort::{PluginMerge, concat};

use crate::{Result, Step, StepFactory};

/// Sketches are large, and what one call returns is limited.
const ROWS_PER_CALL: usize = 512;

pub struct Merger {
    factory: StepFactory,
    step: Box<dyn Step>,
    /// The aggregator's name for each column.
    fields: Vec<Field>,
}

impl Merger {
    pub fn open(factory: StepFactory, fields: Vec<Field>) -> Result<Self> {
        Ok(Self { step: (factory.open)().map_err(|cause| factory.failed(cause))?, factory, fields })
    }

    /// `fresh`, with the aggregator's columns of the `found` rows merged with what is `stored` for them.
    pub fn with_stored(&mut self, fresh: &Batch, found: &[u32], stored: &Batch) -> Result<Batch> {
        let ours = fresh.select(stored.fields().iter().map(|field| &field.name)).expect("both have the sink's names");
        let mut pieces = vec![ours.clone()];
        for (call, rows) in found.chunks(ROWS_PER_CALL).enumerate() {
            let stored = stored.slice(call * ROWS_PER_CALL, rows.len()).compact();
            pieces.push(self.combine(&stored, &ours.take(rows.to_vec()).compact())?);
        }
        let mut chosen: Vec<u32> = (0..fresh.rows() as u32).collect();
        found.iter().enumerate().for_each(|(index, &row)| chosen[row as usize] = (fresh.rows() + index) as u32);
        Ok(fresh.with_columns(&concat(&pieces).take(chosen)))
    }

    fn combine(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch> {
        let renamed = |side: &Batch| Batch::new(self.fields.clone(), side.columns().to_vec(), side.rows());
        let merged = self.step.merge(&renamed(stored), &renamed(fresh)).map_err(|cause| self.factory.failed(cause))?;
        let merged = merged.select(self.fields.iter().map(|field| &field.name)).expect("`merge` keeps the columns");
        Ok(Batch::new(fresh.fields().clone(), merged.columns().to_vec(), merged.rows()))
    }
}

impl PluginMerge for Merger {
    fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.combine(stored, fresh)?)
    }
}
