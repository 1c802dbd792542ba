//! Passes a source's batches through a pipeline's steps, and sorts what each sink gets.
//!
//! All of this blocks, and none of it needs a database. Several workers can share a [`Graph`], each with instances of its own.

mod error;
mod graph;
mod merger;
mod runner;
mod sorting;
#[cfg(test)]
mod tests;
mod workers;

use std::sync::Arc;

pub use error::{Error, Result};
pub use graph::{Branch, Graph, SinkColumns, Step, StepFactory};
pub use merger::Merger;
use millrace_model::Batch;
use millrace_sort::Sorter;
pub use sorting::Sorting;
pub use workers::{Workers, run};

/// Where rows come from, and where those go that are set aside.
pub trait Source {
    type Error: From<Error>;

    /// Gives `None` once all rows have been given.
    fn next_batch(&mut self) -> Result<Option<Batch>, Self::Error>;

    /// Takes a row of a batch that a step or a column has refused on its way to one sink.
    fn set_aside(&mut self, sink: usize, batch: &Batch, row: usize, error: Arc<Error>) -> Result<(), Self::Error>;

    /// Names a row in a message.
    fn show_row(&self, batch: &Batch, row: usize) -> String;
}

/// What one sink gets.
pub struct Output {
    pub rows: Sorter,
    /// Names the sink's output in messages.
    pub sorting: Sorting,
    /// How many source rows reached the sink, or the first aggregator before it.
    pub passed: u64,
}
