//! Waiting for work that blocks, or that may never end.

use std::time::Duration;

use millrace_dataflow::Sorting;
use millrace_model::Batch;
use millrace_sort::Sorter;
use tokio::{sync::mpsc, task::JoinHandle};

use crate::error::{Error, Result};

/// Runs work that may block, such as a call of a plugin, off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    let done = tokio::task::spawn_blocking(move || span.in_scope(work)).await;
    done.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

/// A channel from a blocking thread, which is a little ahead of the receiver and stops when that goes.
pub(crate) fn from_blocking<T>() -> (impl FnMut(T) -> Result<()> + use<T>, mpsc::Receiver<T>) {
    let (sender, receiver) = mpsc::channel(2);
    (move |item| sender.blocking_send(item).map_err(|_| Error::Aborted), receiver)
}

/// Gives up on `work` after `limit`, as an outage of `who`.
pub async fn within<T>(
    limit: Duration,
    who: &str,
    work: impl Future<Output = Result<T, impl Into<Error>>>,
) -> Result<T> {
    let done = tokio::time::timeout(limit, work).await;
    done.map_err(|_| Error::Outage(format!("{who} did not answer")))?.map_err(Into::into)
}

/// A sorter's rows, prepared on another thread a little ahead of their use. That stops when this is dropped.
pub(crate) struct Drained<T> {
    receiver: mpsc::Receiver<T>,
    task: JoinHandle<Result<()>>,
}

impl<T: Send + 'static> Drained<T> {
    pub fn new(sorting: &Sorting, rows: Sorter, prepare: impl Fn(Batch) -> Result<T> + Send + 'static) -> Self {
        let sorting = sorting.clone();
        let (mut send, receiver) = from_blocking();
        let task =
            tokio::task::spawn_blocking(move || sorting.batches(rows)?.try_for_each(|rows| send(prepare(rows?)?)));
        Self { receiver, task }
    }

    /// The rows are complete only if the thread has ended well, whatever else closes the channel.
    pub async fn next(&mut self) -> Result<Option<T>> {
        match self.receiver.recv().await {
            Some(item) => Ok(Some(item)),
            None => (&mut self.task).await.map_err(|panic| Error::Host(panic.to_string()))?.map(|()| None),
        }
    }
}
