//! Groups rows by columns and time buckets and aggregates them. `docs/standard-plugins.md` is the manual.
//!
//! ```text
//! batch -> operands (columns, in buckets) -> a number for each key value -> a number for each group -> accumulators
//! ```

mod accumulator;
mod aggregate;
mod bucket;
mod exact;
mod expression;
mod groups;
mod hashing;
mod interner;
mod layout;
mod order;
mod planner;
mod settings;

use std::borrow::Cow;

use millrace_plugin::{Aggregator, Batch, Column, Output, Result, Rows, Setup};

use crate::{aggregate::Aggregate, groups::Groups, planner::Operand};

/// Changes whenever the same input would give other results.
const BEHAVIOUR: &str = "1";
/// Changes whenever a companion column (`_sketch`, `_sum`, `_count`, `_first_by`, `_last_by`) changes meaning.
const STATE_FORMAT: &str = "rollup-1";

const MAX_CHUNK_ROWS: usize = 32_768;
/// A chunk ends early once its aggregates are this large, as sketches soon are.
const MAX_CHUNK_BYTES: usize = 8 << 20;
/// How many groups are written, or merged, between looks at the size.
const STRIDE: usize = 256;

/// The plugin.
pub struct Rollup {
    operands: Vec<Operand>,
    /// The operand and the output column of each key.
    keys: Vec<(usize, Output)>,
    groups: Groups,
    aggregates: Vec<Aggregate>,
    /// How many groups the flush under way has written.
    written: usize,
}

millrace_plugin::export!(aggregator: Rollup);

impl Aggregator for Rollup {
    fn open(setup: &mut Setup) -> Result<Self> {
        setup.behaviour(BEHAVIOUR);
        let rollup = planner::plan(setup)?;
        if rollup.aggregates.iter().any(Aggregate::merges_itself) {
            setup.state_format(STATE_FORMAT, &[]);
        }
        Ok(rollup)
    }

    fn push(&mut self, batch: &Batch) -> Result<()> {
        let operands: Vec<Cow<Column>> = self.operands.iter().map(|operand| operand.evaluate(batch)).collect();
        let keys: Vec<&Column> = self.keys.iter().map(|&(operand, _)| &*operands[operand]).collect();
        self.groups.assign(&keys, batch.rows(), &mut |hits| {
            self.aggregates.iter_mut().try_for_each(|aggregate| aggregate.add(&operands, hits))
        })
    }

    fn flush(&mut self, out: &mut Rows) -> Result<()> {
        let (start, all) = (self.written, self.groups.len());
        let last = all.min(start + MAX_CHUNK_ROWS);
        while self.written < last && out.columns().iter().map(Column::size_bytes).sum::<usize>() < MAX_CHUNK_BYTES {
            let stride = self.written..last.min(self.written + STRIDE);
            self.written = stride.end;
            self.aggregates.iter_mut().try_for_each(|aggregate| aggregate.write(stride.clone(), out))?;
        }
        for (key, &(_, output)) in self.keys.iter().enumerate() {
            *out.column_mut(output) = self.groups.column(key, start..self.written);
        }
        if self.written < all {
            out.more_to_come();
        } else {
            self.written = 0;
            self.groups.clear();
            self.aggregates.iter_mut().for_each(Aggregate::clear);
        }
        Ok(())
    }

    fn merge(&mut self, stored: &Rows, fresh: &Rows, out: &mut Rows) -> Result<()> {
        for start in (0..stored.rows()).step_by(STRIDE) {
            let rows = start..stored.rows().min(start + STRIDE);
            self.aggregates.iter().try_for_each(|aggregate| aggregate.merge([stored, fresh], rows.clone(), out))?;
        }
        Ok(())
    }
}
