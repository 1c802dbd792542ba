//! When one pipeline's jobs fall due.

use std::collections::HashSet;

use chrono::{DateTime, TimeDelta, Utc};
use millrace_engine::store::{Cause, ClusterState, JobKind, Mark, MarkState, PipelineState, RunState, StoredPipeline};
use millrace_model::definition::Schedules;
use millrace_schedule::Timetable;

use super::Move;

/// How often stale metrics are looked for.
const STALE_INTERVAL: TimeDelta = TimeDelta::seconds(15);
/// What `continuous` means for retention.
const RETENTION_INTERVAL: TimeDelta = TimeDelta::minutes(1);

/// A pipeline, and where it stands.
pub struct Entry<'a> {
    pub pipeline: &'a StoredPipeline,
    stored: &'a PipelineState,
    timetable: Timetable,
}

impl<'a> Entry<'a> {
    pub fn of(pipeline: &'a StoredPipeline, cluster: &'a ClusterState) -> Option<Self> {
        let timetable = timetable(pipeline.definition.schedules());
        Some(Self { pipeline, stored: cluster.pipelines.get(&pipeline.name)?, timetable })
    }

    pub fn name(&self) -> &str {
        &self.pipeline.name
    }

    pub fn has(&self, job: JobKind) -> bool {
        has(self.pipeline, job)
    }

    pub fn is_continuous(&self) -> bool {
        self.timetable.is_continuous()
    }

    fn schedule_text(&self, job: JobKind) -> String {
        serde_json::json!(schedules(self.pipeline, job)).to_string()
    }

    /// Its mark, unless that is a place in another schedule.
    pub fn mark(&self, job: JobKind) -> Option<&Mark> {
        self.stored.marks.get(&job).filter(|mark| mark.schedule == self.schedule_text(job))
    }

    pub fn moved(&self, job: JobKind, at: DateTime<Utc>, cause: Option<Cause>) -> Move {
        let state = if cause.is_some() { MarkState::Started } else { MarkState::Armed };
        let from = self.stored.marks.get(&job).map(|mark| mark.at);
        let to = Mark { schedule: self.schedule_text(job), at, state, cause };
        Move { pipeline: self.name().to_owned(), job, from, to }
    }

    /// The first time that has not been served. However many more have passed, one start serves them all.
    pub fn next_time(&self, job: JobKind) -> Option<DateTime<Utc>> {
        let mark = self.mark(job)?;
        match job {
            _ if mark.state == MarkState::Owed => Some(mark.at),
            JobKind::Run => self.timetable.next_after(mark.at),
            JobKind::Retention => match timetable(schedules(self.pipeline, job)) {
                timetable if timetable.is_continuous() => Some(mark.at + RETENTION_INTERVAL),
                timetable => timetable.next_after(mark.at),
            },
            JobKind::RebuildStale => Some(mark.at + STALE_INTERVAL),
        }
    }

    /// Those that it comes `after`.
    pub fn before<'b>(&self, entries: &'b [Self]) -> Vec<&'b Self> {
        let named = |name| entries.iter().find(|other| other.name() == name);
        self.pipeline
            .definition
            .after
            .iter()
            .collect::<HashSet<_>>()
            .into_iter()
            .filter_map(|name| named(name.as_str()))
            .collect()
    }

    pub fn has_failed(&self) -> bool {
        self.stored.last.as_ref().is_some_and(|last| last.state != RunState::Complete)
    }

    /// Whether it is running or about to, other than continuously.
    pub fn is_coming(&self, now: DateTime<Utc>) -> bool {
        let is_due = || self.stored.is_due || self.next_time(JobKind::Run).is_some_and(|time| time <= now);
        !self.is_continuous() && (self.stored.is_running || self.has(JobKind::Run) && is_due())
    }

    /// When the other last ended, if all its tasks have since this one last began. Those of a continuous one run only
    /// when they have rows, so there it is enough that one has.
    pub fn news_from(&self, other: &Self) -> Option<DateTime<Utc>> {
        let fired = self.stored.marks.get(&JobKind::Run).filter(|mark| mark.state != MarkState::Armed);
        let began = self.stored.last.as_ref().map(|last| last.first_started_at).max(fired.map(|mark| mark.at));
        // A run that only turned files away brought nothing.
        if other.pipeline.definition.source.files.is_some() && other.stored.news_at <= began {
            return None;
        }
        let last = other.stored.last.as_ref()?;
        let first = last.first_finished_at?;
        let ended = if other.is_continuous() { last.last_finished_at } else { first };
        (Some(ended) > began).then_some(last.last_finished_at)
    }

    /// When the last of those that it follows brought news, if all have. A continuous one with nothing to do makes no
    /// runs, so it need only have run once.
    pub fn released_by(&self, before: &[&Self]) -> Option<DateTime<Utc>> {
        let has_run = |other: &Self| other.stored.last.as_ref().is_some_and(|last| last.first_finished_at.is_some());
        let is_done = |other: &&Self| self.news_from(other).is_some() || other.is_continuous() && has_run(other);
        let all_done = before.len() == self.pipeline.definition.after.iter().collect::<HashSet<_>>().len()
            && before.iter().all(is_done);
        before.iter().filter_map(|other| self.news_from(other)).max().filter(|_| all_done)
    }
}

/// A schedule that is stored but cannot be read never fires.
pub fn timetable(schedules: Option<&Schedules>) -> Timetable {
    schedules.and_then(|schedules| Timetable::new(schedules.as_slice()).ok()).unwrap_or_default()
}

/// Whether the job is ever to be started unasked.
pub fn has(pipeline: &StoredPipeline, job: JobKind) -> bool {
    let definition = &pipeline.definition;
    let unscheduled = match job {
        JobKind::Run => !definition.after.is_empty(),
        JobKind::Retention => false,
        JobKind::RebuildStale => millrace_engine::can_go_stale(definition),
    };
    definition.enabled && !pipeline.paused && (unscheduled || schedules(pipeline, job).is_some())
}

fn schedules(pipeline: &StoredPipeline, job: JobKind) -> Option<&Schedules> {
    match job {
        JobKind::Run => pipeline.definition.schedules(),
        JobKind::Retention => pipeline.definition.retention.as_ref()?.schedule.as_ref(),
        JobKind::RebuildStale => None,
    }
}
