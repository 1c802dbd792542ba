//! Makes running guests look at the time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::Engine;

/// How late a deadline or an abort may be noticed.
const TICK: Duration = Duration::from_millis(20);

/// In place of a count of calls, tells the thread to end.
const STOP: usize = usize::MAX;

/// Advances the engine's epoch while any guest runs. Its thread is parked otherwise, and ends on drop.
pub struct Ticker {
    calls: Arc<AtomicUsize>,
    thread: Thread,
}

/// Keeps the ticker going.
pub struct Ticking<'a>(&'a Ticker);

impl Ticker {
    pub fn start(engine: Engine) -> Self {
        let calls = Arc::new(AtomicUsize::new(0));
        let watched = calls.clone();
        let tick = move || {
            loop {
                thread::sleep(TICK);
                engine.increment_epoch();
                match watched.load(SeqCst) {
                    STOP => return,
                    0 => thread::park(),
                    _ => {}
                }
            }
        };
        let thread = thread::Builder::new().name("plugin-ticker".into()).spawn(tick).expect("a thread can start");
        Self { calls, thread: thread.thread().clone() }
    }

    pub fn ticking(&self) -> Ticking<'_> {
        self.calls.fetch_add(1, SeqCst);
        self.thread.unpark();
        Ticking(self)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.calls.store(STOP, SeqCst);
        self.thread.unpark();
    }
}
