//! Looks in the log for work, without running.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use millrace_postgres::source::{Position, Source};
use tokio::time::{Instant, sleep_until};

use super::slots::Slots;
use crate::{error::Result, feed::protocol::Pending};

/// After so much log without a change to the table, a run is due just to move the slot on.
const IDLE_LOG_BYTES: i64 = 4 << 20;
/// Decoding starts some way before the slot each time, so it is not repeated as often as a cursor's probe.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);

/// For each slot: how far this process has found no change, and when it may look again.
#[derive(Default)]
struct Polls(Mutex<HashMap<String, (Position, Instant)>>);

/// `is_ready` says whether every output has its table, and nothing to deliver.
pub(super) async fn pending(slots: &Slots, source: &Source, is_ready: bool) -> Result<Pending> {
    let log = slots.log(source).await?;
    let polls = slots.cx.cache::<Polls>();
    let last = polls.0.lock().expect("never poisoned").get(&log.slot.name).copied();
    if let Some((_, again)) = last {
        sleep_until(again).await;
    }
    let health = slots.health(&log).await?;
    let is_copied = is_ready && health.checkpoints.iter().all(|checkpoint| checkpoint.position.is_some());
    let in_step = health.lowest.zip(health.state).filter(|(lowest, state)| state.confirmed == Some(*lowest));
    let Some((lowest, state)) = in_step.filter(|_| is_copied && health.fault.is_none()) else {
        return Ok(Pending::OTHER_WORK);
    };
    let has_other_work = state.flushed.0 - lowest.0 > IDLE_LOG_BYTES
        || health.checkpoints.iter().any(|checkpoint| checkpoint.has_unfinished);
    if state.flushed <= last.map_or(lowest, |(through, _)| through.max(lowest)) {
        return Ok(Pending { newest: None, has_other_work });
    }

    let started = Instant::now();
    if let Some(first) = log.first_change(state.flushed).await? {
        return Ok(Pending { newest: Some(first.0), has_other_work });
    }
    if !health.follows(&log.layout().await?) {
        return Ok(Pending::OTHER_WORK);
    }
    let again = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * 9);
    polls.0.lock().expect("never poisoned").insert(log.slot.name.clone(), (state.flushed, again));
    Ok(Pending { newest: None, has_other_work })
}
