//! Accepts connections, and bounds their number and their time.
//!
//! A connection is anonymous until a request on it shows a valid key. When too many are, the oldest is
//! closed, rather than the newest turned away, so clients that sit idle cannot keep out one that has a request.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{Router, extract::Request, serve::Listener};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    time::sleep,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MAX_ANONYMOUS: usize = 256;
/// Further connections with a key count as anonymous.
const MAX_AUTHENTICATED: usize = 256;
/// How long a connection may take to send the head of its next request, idle time included. An anonymous one takes
/// no further request once it is this old, and is closed at twice the age.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// How long a client may pause in reading a reply.
#[cfg(target_os = "linux")]
const STALL: Duration = Duration::from_secs(60);
const MAX_HEAD_BYTES: usize = 128 << 10;

/// Serves until `stop` is cancelled and the requests under way have ended.
pub(crate) async fn serve(mut listener: TcpListener, app: Router, stop: &CancellationToken) {
    let open = Arc::<Mutex<OpenConnections>>::default();
    let connections = TaskTracker::new();
    while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        connections.spawn(serve_connection(stream, app.clone(), ConnectionPermit::acquire(&open), stop.clone()));
        // Lets a connection that was closed give its handle back before the next is taken.
        tokio::task::yield_now().await;
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

#[derive(Default)]
struct OpenConnections {
    accepted: u64,
    /// What closes each, by its number, oldest first.
    anonymous: BTreeMap<u64, CancellationToken>,
    authenticated: usize,
}

/// One connection's right to stay open. Each of its requests has it among its extensions.
pub(crate) struct ConnectionPermit {
    open: Arc<Mutex<OpenConnections>>,
    number: u64,
    evicted: CancellationToken,
    is_authenticated: AtomicBool,
}

impl ConnectionPermit {
    fn acquire(all: &Arc<Mutex<OpenConnections>>) -> Arc<Self> {
        let mut open = all.lock().expect("never poisoned");
        if open.anonymous.len() >= MAX_ANONYMOUS
            && let Some((_, oldest)) = open.anonymous.pop_first()
        {
            oldest.cancel();
        }
        open.accepted += 1;
        let number = open.accepted;
        let evicted = CancellationToken::new();
        open.anonymous.insert(number, evicted.clone());
        Arc::new(Self { open: all.clone(), number, evicted, is_authenticated: AtomicBool::new(false) })
    }

    /// The connection has shown a key, and is anonymous no longer.
    pub(crate) fn authenticate(&self) {
        let mut open = self.open();
        if open.authenticated < MAX_AUTHENTICATED && open.anonymous.remove(&self.number).is_some() {
            open.authenticated += 1;
            self.is_authenticated.store(true, Ordering::Relaxed);
        }
    }

    /// Ends once the connection is this old, if it is still anonymous.
    async fn expires_after(&self, age: Duration) {
        sleep(age).await;
        if self.is_authenticated.load(Ordering::Relaxed) {
            std::future::pending().await
        }
    }

    fn open(&self) -> MutexGuard<'_, OpenConnections> {
        self.open.lock().expect("never poisoned")
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let mut open = self.open();
        open.anonymous.remove(&self.number);
        open.authenticated -= usize::from(self.is_authenticated.load(Ordering::Relaxed));
    }
}

async fn serve_connection(stream: TcpStream, app: Router, permit: Arc<ConnectionPermit>, stop: CancellationToken) {
    #[cfg(target_os = "linux")]
    if let Err(error) = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(STALL)) {
        tracing::debug!("a client may take any time to read: {error}");
    }
    let app = TowerToHyperService::new(app);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(permit.clone());
        app.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    let serving = async {
        tokio::select! {
            ended = connection.as_mut() => return ended,
            () = stop.cancelled() => {}
            () = permit.expires_after(HEAD_TIME) => {}
        }
        connection.as_mut().graceful_shutdown();
        connection.await
    };
    tokio::select! {
        ended = serving => ended.unwrap_or_else(|error| tracing::trace!("a client's connection has ended: {error}")),
        () = permit.evicted.cancelled() => {}
        () = permit.expires_after(2 * HEAD_TIME) => {}
    }
}
