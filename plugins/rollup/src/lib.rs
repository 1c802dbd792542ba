//! Groups rows by columns and time buckets and aggregates them. `docs/standard-plugins.md` is the manual.
//!
//! ```text
//! batch -> operands (keys, arguments, filters) -> a number for each group -> accumulators -> derived columns
//! ```

mod accumulator;
mod aggregate;
mod bucket;
mod calendar;
mod column_type;
mod derived;
mod expression;
mod function;
mod groups;
mod hashing;
mod interner;
mod kernel;
mod layout;
mod operand;
mod order;
mod planner;
mod settings;
mod sql;
mod timing;

use millrace_plugin::{Aggregator, Batch, Column, Input, Output, Result, Rows, Setup, Type};

use crate::{
    aggregate::Aggregate,
    derived::Derived,
    groups::{Groups, Hits},
    operand::Operands,
};

/// Changes whenever the same input would give other results.
const BEHAVIOUR: &str = "1";
/// Changes whenever a companion column such as `_sketch` or `_sum` changes meaning.
const STATE_FORMAT: &str = "rollup-1";

const MAX_CHUNK_ROWS: usize = 32_768;
/// A chunk ends early once its aggregates are this large, as sketches soon are.
const MAX_CHUNK_BYTES: usize = 8 << 20;
/// How many groups are written, or merged, between looks at the size.
const STRIDE: usize = 256;

/// The plugin.
pub struct Rollup {
    inputs: Vec<(Input, Type)>,
    operands: Operands,
    /// The operand and the output column of each key.
    keys: Vec<(usize, Output)>,
    groups: Groups,
    aggregates: Vec<Aggregate>,
    derived: Vec<Derived>,
    /// How many groups the flush under way has written.
    written: usize,
    /// Whether it must yet yield the one row that a total has even of no rows.
    owes_total: bool,
}

millrace_plugin::export!(aggregator: Rollup);

impl Aggregator for Rollup {
    fn open(setup: &mut Setup) -> Result<Self> {
        let rollup = planner::plan(setup)?;
        if rollup.aggregates.iter().any(Aggregate::merges_itself) {
            setup.state_format(STATE_FORMAT, &[]);
        }
        Ok(rollup)
    }

    fn push(&mut self, batch: &Batch) -> Result<()> {
        let columns: Vec<&Column> = self.inputs.iter().map(|&(input, _)| batch.column(input)).collect();
        let operands = self.operands.evaluate(&columns, batch.rows())?;
        let keys: Vec<&Column> = self.keys.iter().map(|&(operand, _)| &*operands[operand]).collect();
        self.groups.assign(&keys, batch.rows(), &mut |hits| {
            self.aggregates.iter_mut().try_for_each(|aggregate| aggregate.add(&operands, hits))
        })
    }

    fn flush(&mut self, out: &mut Rows) -> Result<()> {
        if std::mem::take(&mut self.owes_total) && self.groups.len() == 0 {
            self.begin_total()?;
        }
        let start = self.written;
        let all = self.groups.len();
        let last = all.min(start + MAX_CHUNK_ROWS);
        while self.written < last && out.columns().iter().map(Column::size_bytes).sum::<usize>() < MAX_CHUNK_BYTES {
            let stride = self.written..last.min(self.written + STRIDE);
            self.written = stride.end;
            self.aggregates.iter_mut().try_for_each(|aggregate| aggregate.write(stride.clone(), out))?;
        }
        self.derived.iter().try_for_each(|derived| derived.write(&self.aggregates, self.written - start, out))?;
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
        self.derived.iter().try_for_each(|derived| derived.write(&self.aggregates, stored.rows(), out))
    }
}

impl Rollup {
    fn begin_total(&mut self) -> Result<()> {
        self.groups.assign(&[], 1, &mut |_| Ok(()))?;
        let columns: Vec<Column> = self.inputs.iter().map(|(_, ty)| Column::new(*ty)).collect();
        let operands = self.operands.evaluate(&columns.iter().collect::<Vec<_>>(), 0)?;
        let none = Hits { rows: &[], groups: &[], group_count: 1 };
        self.aggregates.iter_mut().try_for_each(|aggregate| aggregate.add(&operands, &none))
    }
}
