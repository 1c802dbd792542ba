//! The steps between a source and some sinks, before any is opened.

use millrace_codec::Target;
use millrace_model::{Batch, StepKind, definition::OnError};
use millrace_sandbox::PluginError;

use crate::{Error, Result};

/// The shared steps, and a branch for each output that they feed.
pub struct Graph {
    pub shared: Vec<StepFactory>,
    pub branches: Vec<Branch>,
    pub on_error: OnError,
}

/// An output: its steps, then its sink and the outputs that it feeds.
pub struct Branch {
    pub name: String,
    pub steps: Vec<StepFactory>,
    pub sink: Option<SinkColumns>,
    pub branches: Vec<Branch>,
}

/// What a sink takes of the rows that reach it.
pub struct SinkColumns {
    /// Its index among the outputs of a run.
    pub sink: usize,
    /// The name that the rows have for each of `targets`.
    pub taken: Vec<String>,
    pub targets: Vec<Target>,
}

/// Opens fresh instances of one step.
pub struct StepFactory {
    /// Names it in messages.
    pub label: String,
    pub kind: StepKind,
    pub open: Box<dyn Fn() -> Result<Box<dyn Step>, PluginError> + Send + Sync>,
}

/// One instance of a step. After a failure it has lost what it held.
pub trait Step: Send {
    /// Takes a batch. Collect what it yields with [`Self::next`] before the next call.
    fn push(&mut self, rows: &Batch) -> Result<(), PluginError>;

    fn next(&mut self) -> Result<Option<Batch>, PluginError>;

    /// Has an aggregator or an ordered step yield all that it holds.
    fn flush(&mut self) -> Result<(), PluginError>;

    /// Combines an aggregator's own columns, row by row.
    fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, PluginError>;

    /// What it takes now, or for an aggregator the most before it is flushed.
    fn memory_bytes(&self) -> usize;
}

impl StepFactory {
    pub(crate) fn failed(&self, cause: PluginError) -> Error {
        Error::Plugin { at: self.label.clone(), cause }
    }
}

impl Branch {
    /// Its own sink, and those of all the branches that it feeds.
    pub(crate) fn sinks(&self) -> Vec<usize> {
        self.sink.iter().map(|columns| columns.sink).chain(self.branches.iter().flat_map(Self::sinks)).collect()
    }
}
