//! Accepts connections, and bounds their number and their time.
//!
//! A connection is a guest until a request on it shows a valid key. When there are too many guests the oldest is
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

const MAX_GUESTS: usize = 256;
/// Further connections with a key stay guests.
const MAX_KEYED: usize = 256;
/// How long a connection may take to send the head of its next request, idle time included. A guest takes no further
/// request once it is this old, and is closed at twice the age.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// How long a client may pause in reading a reply.
#[cfg(target_os = "linux")]
const STALL: Duration = Duration::from_secs(60);
const MAX_HEAD_BYTES: usize = 128 << 10;

/// Serves until `stop` is cancelled and the requests under way have ended.
pub(crate) async fn serve(mut listener: TcpListener, app: Router, stop: &CancellationToken) {
    let seats = Arc::<Mutex<Seats>>::default();
    let connections = TaskTracker::new();
    while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        connections.spawn(converse(stream, app.clone(), Seat::take(&seats), stop.clone()));
        // Lets a guest that was closed give its handle back before the next is taken.
        tokio::task::yield_now().await;
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

#[derive(Default)]
struct Seats {
    arrivals: u64,
    /// What closes each, by its arrival.
    guests: BTreeMap<u64, CancellationToken>,
    keyed: usize,
}

/// One connection's place. Each of its requests has it among its extensions.
pub(crate) struct Seat {
    seats: Arc<Mutex<Seats>>,
    arrival: u64,
    evicted: CancellationToken,
    is_reserved: AtomicBool,
}

impl Seat {
    fn take(all: &Arc<Mutex<Seats>>) -> Arc<Self> {
        let mut seats = all.lock().expect("never poisoned");
        if seats.guests.len() >= MAX_GUESTS
            && let Some((_, oldest)) = seats.guests.pop_first()
        {
            oldest.cancel();
        }
        seats.arrivals += 1;
        let arrival = seats.arrivals;
        let evicted = CancellationToken::new();
        seats.guests.insert(arrival, evicted.clone());
        Arc::new(Self { seats: all.clone(), arrival, evicted, is_reserved: AtomicBool::new(false) })
    }

    /// The connection has shown a key, and is a guest no longer.
    pub(crate) fn reserve(&self) {
        let mut seats = self.seats();
        if seats.keyed < MAX_KEYED && seats.guests.remove(&self.arrival).is_some() {
            seats.keyed += 1;
            self.is_reserved.store(true, Ordering::Relaxed);
        }
    }

    /// Ends once the connection is this old, if it is still a guest.
    async fn outstays(&self, age: Duration) {
        sleep(age).await;
        if self.is_reserved.load(Ordering::Relaxed) {
            std::future::pending().await
        }
    }

    fn seats(&self) -> MutexGuard<'_, Seats> {
        self.seats.lock().expect("never poisoned")
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = self.seats();
        seats.guests.remove(&self.arrival);
        seats.keyed -= usize::from(self.is_reserved.load(Ordering::Relaxed));
    }
}

async fn converse(stream: TcpStream, app: Router, seat: Arc<Seat>, stop: CancellationToken) {
    #[cfg(target_os = "linux")]
    if let Err(error) = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(STALL)) {
        tracing::debug!("a client may take any time to read: {error}");
    }
    let app = TowerToHyperService::new(app);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(seat.clone());
        app.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    let talking = async {
        tokio::select! {
            ended = connection.as_mut() => return ended,
            () = stop.cancelled() => {}
            () = seat.outstays(HEAD_TIME) => {}
        }
        connection.as_mut().graceful_shutdown();
        connection.await
    };
    tokio::select! {
        ended = talking => ended.unwrap_or_else(|error| tracing::trace!("a client's connection has ended: {error}")),
        () = seat.evicted.cancelled() => {}
        () = seat.outstays(2 * HEAD_TIME) => {}
    }
}
