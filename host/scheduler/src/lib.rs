//! What `serve` does unasked: starts runs, publishes how they ended, keeps house and checks itself.
//!
//! ```text
//! definitions, standings --> agenda --> move a mark --> engine --> outbox --> publisher
//!      (the database)        (pure)     (one server wins)
//! ```
//!
//! All that must outlast a process is in the database, so any number of servers may do this for one project.

mod agenda;
mod dispatch;
mod lookout;
mod publish;
mod self_check;
mod upkeep;

use std::time::Duration;

use millrace_engine::Engine;
use millrace_model::definition::History;
pub use publish::Publisher;
use tokio_util::sync::CancellationToken;
pub use upkeep::prune;

pub struct Scheduler {
    engine: Engine,
    publisher: Publisher,
    history: History,
}

impl Scheduler {
    pub fn new(engine: Engine, publisher: Publisher, history: History) -> Self {
        Self { engine, publisher, history }
    }

    /// Works until `stop`, which aborts its runs, and returns once they are recorded. It outlasts any outage.
    pub async fn run(self, stop: CancellationToken) {
        let Self { engine, publisher, history } = &self;
        let dispatched = CancellationToken::new();
        let dispatching = async {
            let _done = dispatched.drop_guard_ref();
            dispatch::run(engine, &stop).await;
        };
        let chores = async { tokio::join!(upkeep::run(engine, history), self_check::run(engine)) };
        tokio::join!(dispatching, publisher.run(&dispatched), stop.run_until_cancelled(chores));
    }
}

/// A pause that is one second after the first time, and doubles with each further one.
fn back_off(times: u32, longest: Duration) -> Duration {
    Duration::from_secs(2u64.saturating_pow(times.saturating_sub(1))).min(longest)
}
