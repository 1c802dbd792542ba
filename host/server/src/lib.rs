//! The HTTP API of Millrace, with its keys and audit log.
//!
//! ```text
//! request -> problems -> guard: key, audit, role -> handler -> engine
//! ```

mod access;
pub mod api;
mod connections;
mod console;
pub mod keys;
mod problem;
mod runner;

use std::{io, sync::Arc, time::Duration};

pub use access::{Audited, Caller, Guard, Role, presented_key};
use axum::{Router, extract::DefaultBodyLimit, middleware};
use millrace_engine::Engine;
use millrace_model::Size;
pub use problem::{ApiError, Mistake};
pub use runner::Started;
use tokio::{net::TcpListener, sync::Semaphore, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// For every body but a plugin's.
const MAX_BODY: Size = Size::mib(1);
/// Runs that were started by request and have not ended. Each holds a connection, even while it waits.
const MAX_RUNS: usize = 16;
/// Uploads that are being received or compiled.
const MAX_UPLOADS: usize = 2;
/// How long requests, and then runs, may take to end once the server is stopping.
const GRACE: Duration = Duration::from_secs(10);

/// What all routes share, cheap to clone.
#[derive(Clone)]
pub struct Server(Arc<Parts>);

struct Parts {
    engine: Engine,
    admin_key: Option<keys::Hash>,
    stop: CancellationToken,
    tasks: TaskTracker,
    runs: Arc<Semaphore>,
    uploads: Arc<Semaphore>,
}

impl Server {
    /// `admin_key` is accepted beside the stored keys. Cancelling `stop` ends serving, and aborts the runs.
    pub fn new(engine: Engine, admin_key: Option<&str>, stop: CancellationToken) -> Self {
        Self(Arc::new(Parts {
            engine,
            admin_key: admin_key.map(keys::hash),
            stop,
            tasks: TaskTracker::new(),
            runs: Arc::new(Semaphore::new(MAX_RUNS)),
            uploads: Arc::new(Semaphore::new(MAX_UPLOADS)),
        }))
    }

    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// Cancelled when the server begins to stop. A reply that never ends by itself must end then.
    pub fn stopping(&self) -> &CancellationToken {
        &self.0.stop
    }

    /// Serves the API, the console and the `extra` routes, which guard themselves, until the server is stopped.
    pub async fn serve(&self, listener: TcpListener, extra: impl IntoIterator<Item = Router<Self>>) -> io::Result<()> {
        let app = extra.into_iter().fold(api::router(self), Router::merge).merge(console::router());
        let app = app.layer(middleware::from_fn_with_state(self.clone(), console::recognise));
        let app = app.layer(DefaultBodyLimit::max(MAX_BODY.0)).layer(middleware::from_fn(problem::only_problems));
        tracing::info!("the console and the API are listening on http://{}", listener.local_addr()?);
        let serving = connections::serve(listener, app.with_state(self.clone()), &self.0.stop);
        let out_of_patience = async {
            self.0.stop.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            () = serving => {}
            () = out_of_patience => tracing::warn!("some requests had not ended, and were cut off"),
        }
        self.0.tasks.close();
        if timeout(GRACE, self.0.tasks.wait()).await.is_err() {
            tracing::warn!("some runs had not ended; the next start closes them");
        }
        tracing::info!("stopped");
        Ok(())
    }
}
