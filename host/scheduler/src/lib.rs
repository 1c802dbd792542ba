//! What `serve` does unasked: starts runs, publishes how they ended, keeps house and checks itself.
//!
//! ```text
//! definitions, cluster -+-> balance --> take or give up tasks
//!      (the database)     +-> planner --> move a mark: one node wins, and every task is due
//!                             (pure) `--> run its own due tasks --> outbox --> publisher
//! ```
//!
//! All that must outlast a process is in the database, so any number of nodes may do this for one project.

mod balance;
mod cleanup;
mod dispatch;
mod node;
mod planner;
mod poller;
mod publish;
mod self_check;
mod sources;

use std::time::Duration;

pub use cleanup::prune;
use millrace_engine::Engine;
use millrace_model::definition::History;
pub use node::Node;
pub use publish::Publisher;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// How long stopping waits for the database.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

pub struct Scheduler {
    engine: Engine,
    publisher: Publisher,
    history: History,
}

impl Scheduler {
    pub fn new(engine: Engine, publisher: Publisher, history: History) -> Self {
        Self { engine, publisher, history }
    }

    /// Works until `stop`, which aborts its runs, and returns once they are recorded and the node has left. It
    /// outlasts any outage.
    pub async fn run(self, node: Node, stop: CancellationToken) {
        let Self { engine, publisher, history } = &self;
        let dispatched = CancellationToken::new();
        let (holder, held) = watch::channel(Vec::new());
        let dispatching = async {
            let _done = dispatched.drop_guard_ref();
            dispatch::run(engine, &node, holder, &stop).await;
            node.leave().await;
        };
        let chores = async {
            tokio::join!(cleanup::run(engine, history), self_check::run(engine), sources::report(engine, held))
        };
        tokio::join!(dispatching, publisher.run(&dispatched), stop.run_until_cancelled(chores));
    }
}

/// A pause that is one second after the first time, and doubles with each further one.
fn back_off(times: u32, longest: Duration) -> Duration {
    Duration::from_secs(2u64.saturating_pow(times.saturating_sub(1))).min(longest)
}
