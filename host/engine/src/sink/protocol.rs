//! What the engine asks of a sink. `output` is always the id under which its output is registered.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use millrace_codec::Target;
use millrace_dataflow::{Merger, Sorting};
use millrace_model::Tenant;
use millrace_postgres::{
    Horizon, Transaction,
    sink::{Extent, Table, Tenants},
    source::Position,
    store::Generation,
};
use millrace_sort::{Layout, Sorter};

use crate::{error::Result, run_log::RunLog};

#[async_trait]
pub(crate) trait Sink: Send + Sync {
    /// The name under which it is registered.
    fn name(&self) -> &str;

    /// For a sentence.
    fn label(&self) -> String {
        self.name().to_owned()
    }

    /// What the codec must turn each column into.
    fn columns(&self) -> Vec<Target>;

    /// How the rows of one commit are sorted and combined.
    fn layout(&self) -> Layout;

    /// The table that a recompute shadows. Any other sink holds a recompute's rows back until [`Self::promote`].
    fn table(&self) -> Option<&Arc<Table>> {
        None
    }

    /// The table that an ordered step makes from the rows in [`Self::table`]. The sink has that table's name.
    fn ordered_table(&self) -> Option<&Table> {
        None
    }

    /// Whether what it holds can be read, and so compared.
    fn is_readable(&self) -> bool {
        true
    }

    /// Refuses a sink that is no longer the one which the output has been writing.
    async fn check_ownership(&self, _output: i64) -> Result<()> {
        Ok(())
    }

    /// Finishes what earlier runs left.
    async fn resume(&self, output: i64, log: &RunLog) -> Result<()> {
        self.deliver(output, log).await
    }

    /// Records rows in the transaction of their checkpoints, and counts them. Readers see nothing before its commit.
    async fn write(&self, tx: &mut Transaction, commit: Commit) -> Result<u64>;

    /// Hands over all that has been committed, whoever committed it. It can be repeated after a crash.
    async fn deliver(&self, _output: i64, _log: &RunLog) -> Result<()> {
        Ok(())
    }

    /// Each tenant that has rows in an extent, with their earliest time if that is known. `removed` is the newest
    /// time among the raw rows that are gone.
    async fn earliest(&self, output: i64, extent: &Extent, removed: &Horizon) -> Result<Vec<Earliest>>;

    /// Whether it has rows that cannot be told apart by tenant as its output now tells them.
    async fn mixes_tenants(&self, _output: i64) -> Result<bool> {
        Ok(false)
    }

    /// Puts the rows that it has held back for a recompute in the place of those in an extent.
    async fn promote(
        &self,
        _tx: &mut Transaction,
        _output: i64,
        _rebuild: i64,
        _: &Extent,
    ) -> Result<Option<Promoted>> {
        Ok(None)
    }

    /// Unless it is a table, loads what a reader would find in an extent into `table`.
    async fn read_back(&self, _output: i64, _table: &Table, _: &Extent, _log: &RunLog) -> Result<()> {
        Ok(())
    }
}

pub(crate) type Earliest = (Tenant, Option<DateTime<Utc>>);

/// A registered output with its sink.
#[derive(Clone)]
pub(crate) struct OpenOutput {
    /// Its index in the plan.
    pub index: usize,
    /// Its id in the store.
    pub id: i64,
    pub sink: Arc<dyn Sink>,
    /// Where a new tenant starts.
    pub adopted_at: Option<Position>,
}

impl OpenOutput {
    /// The table of its ordered step's input, and its own.
    pub fn ordered_tables(&self) -> (&Table, &Table) {
        let input = self.sink.table().map(|input| &**input);
        input.zip(self.sink.ordered_table()).expect("the output has an ordered step")
    }
}

/// One output's rows of one commit.
pub(crate) struct Commit {
    pub output: i64,
    pub generation: Generation,
    pub rows: Sorter,
    pub sorting: Sorting,
    /// Whose rows they are. Default: anyone's.
    pub tenants: Option<Tenants>,
    /// Set if the rows are all that is to be stored for some source rows.
    pub replaces: Option<Replacement>,
    /// Set if a column's rule is `plugin`.
    pub merger: Option<Merger>,
    /// Whether the output has committed nothing before.
    pub is_first: bool,
    /// Whether the rows belong to a recompute that will replace all that the sink holds.
    pub replaces_all: bool,
    pub log: Arc<RunLog>,
}

pub(crate) struct Replacement {
    /// The source rows, in the stored columns that find what they gave.
    pub rows: Sorter,
    /// The column that marks a row as removed, in place of deleting it.
    pub gone: Option<String>,
}

pub(crate) struct Promoted {
    pub added: u64,
    pub removed: u64,
}
