//! Keeps this process's lease, and takes over from nodes that have lost theirs.
//!
//! ```text
//! renew, ten times a term --> another has lapsed --> end its backends --> end its lease --> its tasks are free
//! ```

use std::{convert::Infallible, sync::Arc, time::Duration};

use millrace_engine::{
    DatabaseError, Engine, Result,
    store::{Lease, Renewal},
    within,
};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{STOP_PATIENCE, sources};

const RENEWALS_PER_TERM: u32 = 10;

/// This process as one of a project's nodes. From the start, others end its backends if it falls silent; it takes
/// tasks only once a [`crate::Scheduler`] runs.
pub struct Node {
    engine: Engine,
    serves: watch::Sender<bool>,
    guard: watch::Receiver<Option<LeaseGuard>>,
    news: Arc<Notify>,
    task: AbortOnDropHandle<()>,
}

/// The time under one lease.
#[derive(Clone)]
pub(crate) struct LeaseGuard {
    pub lease: Lease,
    /// Cancelled when the lease is found to have ended, or the server stops.
    pub over: CancellationToken,
}

impl Node {
    /// It waits for the schema if that is not there yet, and outlasts any outage.
    pub fn join(engine: &Engine, stop: &CancellationToken) -> Self {
        let (serves, wanted) = watch::channel(false);
        let (holder, guard) = watch::channel(None);
        let news = Arc::new(Notify::new());
        let lapses = Arc::new(Notify::new());
        let heartbeat = Heartbeat {
            engine: engine.clone(),
            term: engine.tuning().lease.0,
            stop: stop.clone(),
            wanted,
            guard: holder,
            news: news.clone(),
            lapses: lapses.clone(),
            last: None,
            is_shut_out: false,
        };
        let own = engine.clone();
        let task = tokio::spawn(async move {
            tokio::join!(heartbeat.run(), take_over(&own, &lapses));
        });
        Self { engine: engine.clone(), serves, guard, news, task: AbortOnDropHandle::new(task) }
    }

    /// Hands its tasks to the other nodes at once.
    pub async fn leave(self) {
        self.task.abort();
        self.task.await.ok();
        let left = timeout(STOP_PATIENCE, self.engine.nodes().leave()).await;
        if self.guard.borrow().is_some() && !matches!(left, Ok(Ok(()))) {
            tracing::warn!("the lease could not be given up, so other nodes take over only when it lapses");
        }
    }

    /// Asks for a lease, or gives it up.
    pub(crate) fn serve(&self, serves: bool) {
        self.serves.send_if_modified(|current| std::mem::replace(current, serves) != serves);
    }

    pub(crate) fn guard(&self) -> Option<LeaseGuard> {
        self.guard.borrow().clone()
    }

    /// Waits until something may have changed since the last call returned.
    pub(crate) async fn news(&self) {
        self.news.notified().await;
    }
}

struct Heartbeat {
    engine: Engine,
    term: Duration,
    stop: CancellationToken,
    wanted: watch::Receiver<bool>,
    guard: watch::Sender<Option<LeaseGuard>>,
    news: Arc<Notify>,
    lapses: Arc<Notify>,
    last: Option<Renewal>,
    /// Whether a migration has left this release behind.
    is_shut_out: bool,
}

impl Heartbeat {
    async fn run(mut self) {
        let mut reported = None;
        loop {
            let began = Instant::now();
            let Err(error) = self.attend().await;
            let error = error.to_string();
            if *self.wanted.borrow_and_update() && (began.elapsed() > self.term || reported.as_ref() != Some(&error)) {
                tracing::warn!("the lease is not being renewed: {error}");
                reported = Some(error);
            }
            timeout(self.term / RENEWALS_PER_TERM, self.wanted.changed()).await.ok();
        }
    }

    /// Renews, and passes on news, for as long as one connection lasts.
    async fn attend(&mut self) -> Result<Infallible> {
        let term = self.term;
        let beat = self.term / RENEWALS_PER_TERM;
        let mut connection =
            within(term, "the database", self.engine.nodes().connect(self.engine.node(), term)).await?;
        self.news.notify_one();
        let [mut steady_since, mut renewed, mut swept] = [Instant::now(); 3];
        loop {
            let serves = *self.wanted.borrow_and_update() && !self.is_shut_out;
            if !serves {
                self.hold(None);
            }
            let renewal = within(term, "the database", connection.renew(serves)).await?;
            self.note(renewal).await?;

            // If this node was late, the database may have kept the others out too. They get time to come back.
            if std::mem::replace(&mut renewed, Instant::now()).elapsed() > term / 2 {
                steady_since = renewed;
            }
            // A node that is lost may still open a connection, and freeze again.
            if steady_since.elapsed() > term / 4 && (renewal.any_lapsed || renewal.any_lost && swept.elapsed() > term) {
                swept = renewed;
                self.lapses.notify_one();
            }
            loop {
                tokio::select! {
                    biased;
                    () = sleep_until(renewed + beat) => break,
                    Ok(()) = self.wanted.changed() => break,
                    news = connection.news() => news.map(|()| self.news.notify_one())?,
                }
            }
        }
    }

    async fn note(&mut self, renewal: Renewal) -> Result<()> {
        if self.last.is_some_and(|last| last.schema_version != renewal.schema_version) {
            match timeout(self.term / 2, self.engine.schema().follow_migration()).await {
                Ok(Err(error @ DatabaseError::Unsuitable(_))) => {
                    tracing::error!("this node takes no more tasks: {error}");
                    self.is_shut_out = true;
                }
                Ok(followed) => followed?,
                Err(_) => return Ok(()),
            }
        }
        if renewal.is_name_shared && self.last.is_none_or(|last| !last.is_name_shared) {
            tracing::warn!("another node is named `{}` too; each has its own lease and tasks", self.engine.node());
        }
        if self.guard.borrow().as_ref().is_some_and(|guard| Some(guard.lease) != renewal.lease) {
            tracing::warn!("this node was taken for lost; its runs stop, and it joins anew");
        }
        self.hold(renewal.lease);
        self.last = Some(renewal);
        Ok(())
    }

    fn hold(&self, lease: Option<Lease>) {
        if self.guard.borrow().as_ref().map(|guard| guard.lease) != lease {
            let before =
                self.guard.send_replace(lease.map(|lease| LeaseGuard { lease, over: self.stop.child_token() }));
            before.inspect(|guard| guard.over.cancel());
            self.news.notify_one();
        }
    }
}

/// Apart from the renewals, which must never wait for it.
async fn take_over(engine: &Engine, lapses: &Notify) {
    /// Backends take a moment to end, and until they have, their commits hold the lease.
    const MOMENT: Duration = Duration::from_millis(50);
    let term = engine.tuning().lease.0;
    // A source that is down must not hold up the next takeover.
    let mut _sweeping = None;
    loop {
        lapses.notified().await;
        let taking = async {
            let lapsed = engine.nodes().lapsed().await?;
            for &process in &lapsed {
                let mut name = engine.nodes().take_over(process).await?;
                if name.is_none() {
                    sleep(MOMENT).await;
                    name = engine.nodes().take_over(process).await?;
                }
                name.inspect(|node| {
                    tracing::warn!(node, "a node's lease has lapsed; its backends are ended, and its tasks free")
                });
            }
            Ok::<_, DatabaseError>(lapsed)
        };
        match within(term, "the database", taking).await {
            Ok(lapsed) => {
                _sweeping = Some(AbortOnDropHandle::new(tokio::spawn(sources::end_backends(engine.clone(), lapsed))))
            }
            Err(error) => tracing::warn!("a node that has lapsed could not be taken over from: {error}"),
        }
    }
}
