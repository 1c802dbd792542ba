//! Passes a source's batches through a pipeline's steps, and sorts what each sink gets.
//!
//! All of this blocks, and none of it needs a database. A [`Graph`] can be shared, so several threads can each [`run`]
//! it over rows of their own.

mod error;
mod graph;
mod merger;
mod runner;
mod sorting;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use error::{Error, Result};
pub use graph::{Branch, Graph, SinkColumns, Step, StepFactory};
pub use merger::Merger;
use millrace_model::{Batch, definition::OnError};
use millrace_sort::Sorter;
use runner::{Event, StepRunner};
pub use sorting::Sorting;

/// Where rows come from, and where those go that are set aside.
pub trait Source {
    type Error: From<Error>;

    /// Gives `None` once all rows have been given.
    fn next_batch(&mut self) -> Result<Option<Batch>, Self::Error>;

    /// Takes a row of the latest batch that a step or a column has refused on its way to one sink.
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

/// Adds the rows of each sink to its entry in `outputs`. A failure names the row at fault, if one is.
pub fn run<S: Source>(graph: &Graph, source: &mut S, outputs: &mut [Output]) -> Result<(), S::Error> {
    let mut runner = StepRunner::open(graph)?;
    let mut refused = Vec::new();
    while let Some(batch) = source.next_batch()? {
        let accept = &mut |sink, event| take(outputs, sink, event, &mut refused);
        match graph.on_error {
            OnError::Fail => runner.stream(&batch, accept, |row| source.show_row(&batch, row))?,
            OnError::SetAside => runner.isolate_bad_rows(&batch, accept)?,
        }
        for Refusal { sink, row, error } in refused.drain(..) {
            source.set_aside(sink, &batch, row, error)?;
        }
    }
    Ok(runner.flush(&mut |sink, event| take(outputs, sink, event, &mut refused))?)
}

struct Refusal {
    sink: usize,
    row: usize,
    error: Arc<Error>,
}

fn take(outputs: &mut [Output], sink: usize, event: Event, refused: &mut Vec<Refusal>) -> Result<()> {
    let output = &mut outputs[sink];
    match event {
        Event::Rows(rows) => output.sorting.push(&mut output.rows, rows)?,
        Event::Passed(rows) => output.passed += rows,
        Event::Refused { row, error } => refused.push(Refusal { sink, row, error }),
    }
    Ok(())
}
