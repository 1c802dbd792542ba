//! Whether a pipeline can be trusted to keep up with its source, from stored state alone.

use chrono::{DateTime, TimeDelta, Utc};
use millrace_engine::{
    PipelineStatus,
    store::{RunKind, RunState, TaskGroupStatus},
};
use millrace_schedule::Timetable;
use serde::Serialize;
use utoipa::ToSchema;

/// How long a run may take to start and end before the pipeline counts as behind.
const GRACE: TimeDelta = TimeDelta::minutes(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Freshness {
    /// The last run of some tenant or shard failed or timed out.
    Failing,
    /// Something keeps new rows out: a pause, an abort, a source that is away, or a run that is late.
    Behind,
    /// It has yet to catch up for the first time.
    NotLoaded,
    /// It caught up when it last ran, and has no schedule. Rows may have arrived since.
    Unscheduled,
    /// It has caught up as often as its schedule asks.
    Fresh,
}

impl Freshness {
    pub fn of(status: &PipelineStatus, tasks: &[TaskGroupStatus], timetable: Option<&Timetable>) -> Self {
        if status.is_failing {
            return Self::Failing;
        }
        let Some(caught_up_at) = status.caught_up_at else { return Self::NotLoaded };
        let was_aborted = status
            .last_run
            .as_ref()
            .is_some_and(|run| run.kind == RunKind::Incremental && run.state == RunState::Aborted);
        let is_kept_back = status.paused
            || !status.enabled
            || was_aborted
            || status.held_by.is_some()
            || tasks.iter().any(|group| group.placement.connection == "unreachable");
        match timetable {
            _ if is_kept_back => Self::Behind,
            None => Self::Unscheduled,
            Some(timetable) if is_late(timetable, caught_up_at, Utc::now()) => Self::Behind,
            Some(_) => Self::Fresh,
        }
    }
}

fn is_late(timetable: &Timetable, caught_up_at: DateTime<Utc>, now: DateTime<Utc>) -> bool {
    let due = if timetable.is_continuous() { Some(caught_up_at) } else { timetable.next_after(caught_up_at) };
    due.is_some_and(|due| due + GRACE < now)
}
