//! Clears up after crashes, and keeps the history within its limits.

use std::time::Duration;

use millrace_engine::{Engine, Result};
use millrace_model::definition::History;
use tokio::time::sleep;

/// An orphaned run holds up its pipeline's schedule, so they are looked for often.
const ORPHAN_INTERVAL: Duration = Duration::from_secs(2);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

pub async fn run(engine: &Engine, history: &History) {
    let closing = async {
        loop {
            // The dispatcher reports an outage.
            for run in engine.runs().close_orphaned().await.unwrap_or_default() {
                tracing::warn!(run, "closed as an error, since its process has gone");
            }
            sleep(ORPHAN_INTERVAL).await;
        }
    };
    let sweeping = async {
        loop {
            if let Err(error) = prune(engine, history).await.and(engine.sweep().await) {
                tracing::warn!("clearing up must wait: {error}");
            }
            sleep(SWEEP_INTERVAL).await;
        }
    };
    tokio::join!(closing, sweeping);
}

/// Removes the runs and unsent events that are past the limits.
pub async fn prune(engine: &Engine, limits: &History) -> Result<()> {
    for (destination, events) in engine.outbox().prune(limits).await? {
        tracing::warn!(destination, "dropped {events} unsent event(s) that were past the limits of `history`");
    }
    let runs = engine.runs().prune(limits).await?;
    tracing::debug!(runs, "pruned the history");
    Ok(())
}
