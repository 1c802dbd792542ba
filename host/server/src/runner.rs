//! Runs that requests start. The server owns them, so a client that goes away does not stop them.

use axum::http::StatusCode;
use millrace_engine::{Call, Chain, Engine, Error, Outcome};
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{ApiError, MAX_RUNS, Server};

/// Work that goes on whether or not this is kept.
pub struct Started<T> {
    /// The id of its first run, or `None` if it has ended without one.
    pub first: Option<i64>,
    /// Aborts it.
    pub cancel: CancellationToken,
    task: JoinHandle<Outcome<T>>,
}

impl<T> Started<T> {
    pub async fn outcome(self) -> Outcome<T> {
        self.task.await.unwrap_or_else(|panic| Error::Host(panic.to_string()).into())
    }
}

impl Server {
    /// Starts some runs, unless too many are under way, and returns once the first is recorded.
    /// `request` goes into their history.
    pub async fn start<T, F>(
        &self,
        chain: Option<Chain>,
        request: String,
        work: impl FnOnce(Engine, Call) -> F,
    ) -> Result<Started<T>, ApiError>
    where
        T: Send + 'static,
        F: Future<Output = Outcome<T>> + Send + 'static,
    {
        let place = self.0.runs.clone().try_acquire_owned().map_err(|_| {
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, format!("{MAX_RUNS} requested runs are under way already"))
        })?;
        let (started, mut logs) = mpsc::unbounded_channel();
        let cancel = self.0.stop.child_token();
        let mut call = Call { trigger: "api".to_owned(), text: request, cancel: cancel.clone(), ..Call::default() };
        (call.started, call.chain) = (Some(started), chain.clone());
        let engine = self.engine().clone();
        let working = work(self.engine().clone(), call);
        let task = self.0.tasks.spawn(async move {
            let _place = place;
            let outcome = working.await;
            engine.finish_chain(chain.as_ref(), outcome.result.is_ok()).await;
            outcome
        });
        Ok(Started { first: logs.recv().await.map(|log| log.id), cancel, task })
    }
}
