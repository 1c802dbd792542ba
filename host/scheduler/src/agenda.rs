//! Decides what to start. It reads no clock and does no I/O.

#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};
use millrace_engine::store::{Mark, MarkState, RunState, Standing, Standings, StoredPipeline, Task};
use millrace_model::definition::Schedules;
use millrace_schedule::Timetable;

use crate::back_off;

/// The longest that a continuous pipeline rests after a failure.
const LONGEST_REST: Duration = Duration::from_secs(60);
/// How often stale metrics are looked for.
const STALE_INTERVAL: TimeDelta = TimeDelta::seconds(15);
/// What `continuous` means for retention.
const RETENTION_INTERVAL: TimeDelta = TimeDelta::minutes(1);

/// What one server remembers between rounds.
pub struct Agenda {
    parallel_runs: usize,
    under_way: HashSet<(String, Task)>,
    continuous: HashMap<String, Continuous>,
}

/// A continuous pipeline, for as long as its definition stays the same.
#[derive(Default)]
struct Continuous {
    defined_at: DateTime<Utc>,
    /// When it was found to have work, or is to try again after a failure.
    due_at: Option<DateTime<Utc>>,
    failures: u32,
}

#[derive(Debug, Default)]
pub struct Round {
    pub moves: Vec<Move>,
    /// The continuous pipelines that wait for work.
    pub watch: Vec<String>,
    /// When something next falls due.
    pub wake_at: Option<DateTime<Utc>>,
}

/// A mark to move. The server that moves it starts the task, if there is a cause.
#[derive(Clone, Debug)]
pub struct Move {
    pub pipeline: String,
    pub task: Task,
    pub from: Option<DateTime<Utc>>,
    pub to: Mark,
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Schedule,
    After,
    Continuous,
}

impl Agenda {
    pub fn new(parallel_runs: usize) -> Self {
        Self { parallel_runs, under_way: HashSet::new(), continuous: HashMap::new() }
    }

    pub fn decide(&mut self, pipelines: &[StoredPipeline], standings: &Standings) -> Round {
        let now = standings.now;
        let entries: Vec<Entry> = pipelines.iter().filter_map(|pipeline| Entry::of(pipeline, standings)).collect();
        self.follow(&entries);
        let (mut round, mut ready, mut later) = (Round::default(), Vec::new(), Vec::new());
        for (entry, task) in itertools::iproduct!(&entries, [Task::Run, Task::Retention, Task::RebuildStale]) {
            if !entry.has(task) || self.is_under_way(entry, task) {
                continue;
            }
            if entry.mark(task).is_none() {
                round.moves.push(entry.moved(task, now, None));
                round.wake_at = Some(now);
                continue;
            }
            let mut times: Vec<_> = entry.next_time(task).map(|time| (time, Cause::Schedule)).into_iter().collect();
            if task == Task::Run {
                let before: Vec<&Entry> = entries.iter().filter(|other| entry.follows(other)).collect();
                if before.iter().any(|other| other.has_failed()) {
                    continue;
                }
                // What it follows is about to bring new rows, and its success will be cause enough.
                let is_coming = |other: &&Entry| !other.timetable.is_continuous() && self.is_imminent(other, now);
                if before.iter().filter(|other| entry.news_from(other).is_none()).any(is_coming) {
                    times.clear();
                }
                times.extend(entry.released_by(&before).map(|time| (time, Cause::After)));
                if let Some(continuous) = self.continuous.get(entry.name()) {
                    times.extend(continuous.due_at.map(|time| (time, Cause::Continuous)));
                    round.watch.extend(continuous.due_at.is_none().then(|| entry.name().to_owned()));
                }
            }
            match times.into_iter().min_by_key(|(time, _)| *time) {
                Some((time, cause)) if time <= now => ready.push((time, entry.moved(task, now, Some(cause)))),
                next => later.extend(next.map(|(time, _)| time)),
            }
        }
        round.wake_at = round.wake_at.or(later.into_iter().min());

        // Longest due first, so that a busy pipeline cannot starve another.
        ready.sort_by_key(|(time, _)| *time);
        for (_, start) in ready {
            let starting = round.moves.iter().filter(|other| other.cause.is_some()).map(|other| other.task);
            let busy = self.under_way.iter().map(|(_, task)| *task).chain(starting).filter(|task| *task == start.task);
            // Housekeeping has a place of its own for each kind, so that it never holds up a run.
            if busy.count() < if start.task == Task::Run { self.parallel_runs } else { 1 } {
                round.moves.push(start);
            }
        }
        round
    }

    pub fn started(&mut self, pipeline: &str, task: Task) {
        self.under_way.insert((pipeline.to_owned(), task));
    }

    pub fn ended(&mut self, pipeline: &str, task: Task, succeeded: bool, now: DateTime<Utc>) {
        self.under_way.remove(&(pipeline.to_owned(), task));
        if let Some(continuous) = self.continuous.get_mut(pipeline).filter(|_| task == Task::Run) {
            continuous.failures = if succeeded { 0 } else { continuous.failures + 1 };
            continuous.due_at = (!succeeded).then(|| now + back_off(continuous.failures, LONGEST_REST));
        }
    }

    pub fn found_work(&mut self, pipeline: &str, now: DateTime<Utc>) {
        if let Some(continuous) = self.continuous.get_mut(pipeline) {
            continuous.due_at.get_or_insert(now);
        }
    }

    /// Brings what is remembered into line with what is in force.
    fn follow(&mut self, entries: &[Entry]) {
        let mut known = std::mem::take(&mut self.continuous);
        for entry in entries.iter().filter(|entry| entry.has(Task::Run) && entry.timetable.is_continuous()) {
            let defined_at = entry.pipeline.updated_at;
            let same = known.remove(entry.name()).filter(|known| known.defined_at == defined_at);
            let mut continuous = same.unwrap_or(Continuous { defined_at, ..Continuous::default() });
            // The work that was found is being done, here or elsewhere.
            continuous.due_at.take_if(|_| entry.standing.is_running && continuous.failures == 0);
            self.continuous.insert(entry.name().to_owned(), continuous);
        }
    }

    fn is_under_way(&self, entry: &Entry, task: Task) -> bool {
        task == Task::Run && entry.standing.is_running || self.under_way.contains(&(entry.name().to_owned(), task))
    }

    fn is_imminent(&self, entry: &Entry, now: DateTime<Utc>) -> bool {
        self.is_under_way(entry, Task::Run)
            || entry.has(Task::Run) && entry.next_time(Task::Run).is_some_and(|time| time <= now)
    }
}

/// A schedule that is stored but cannot be read never fires.
pub fn timetable(schedules: Option<&Schedules>) -> Timetable {
    schedules.and_then(|schedules| Timetable::new(schedules.as_slice()).ok()).unwrap_or_default()
}

/// A pipeline, and where it stands.
struct Entry<'a> {
    pipeline: &'a StoredPipeline,
    standing: &'a Standing,
    timetable: Timetable,
}

impl<'a> Entry<'a> {
    fn of(pipeline: &'a StoredPipeline, standings: &'a Standings) -> Option<Self> {
        let timetable = timetable(pipeline.definition.schedule.as_ref());
        Some(Self { pipeline, standing: standings.pipelines.get(&pipeline.name)?, timetable })
    }

    fn name(&self) -> &str {
        &self.pipeline.name
    }

    fn schedules(&self, task: Task) -> Option<&Schedules> {
        match task {
            Task::Run => self.pipeline.definition.schedule.as_ref(),
            Task::Retention => self.pipeline.definition.retention.as_ref()?.schedule.as_ref(),
            Task::RebuildStale => None,
        }
    }

    /// Whether the task is ever to be started unasked.
    fn has(&self, task: Task) -> bool {
        let definition = &self.pipeline.definition;
        let unscheduled = match task {
            Task::Run => !definition.after.is_empty(),
            Task::Retention => false,
            Task::RebuildStale => definition.rebuild_stale,
        };
        definition.enabled && !self.pipeline.paused && (unscheduled || self.schedules(task).is_some())
    }

    fn schedule_text(&self, task: Task) -> String {
        serde_json::json!(self.schedules(task)).to_string()
    }

    /// Its mark, unless that is a place in another schedule.
    fn mark(&self, task: Task) -> Option<&Mark> {
        self.standing.marks.get(&task).filter(|mark| mark.schedule == self.schedule_text(task))
    }

    fn moved(&self, task: Task, at: DateTime<Utc>, cause: Option<Cause>) -> Move {
        let state = if cause.is_some() { MarkState::Started } else { MarkState::Armed };
        let from = self.standing.marks.get(&task).map(|mark| mark.at);
        let to = Mark { schedule: self.schedule_text(task), at, state };
        Move { pipeline: self.name().to_owned(), task, from, to, cause }
    }

    /// The first time that has not been served. However many more have passed, one start serves them all.
    fn next_time(&self, task: Task) -> Option<DateTime<Utc>> {
        let mark = self.mark(task)?;
        match task {
            _ if mark.state == MarkState::Owed => Some(mark.at),
            Task::Run => self.timetable.next_after(mark.at),
            Task::Retention => match timetable(self.schedules(task)) {
                timetable if timetable.is_continuous() => Some(mark.at + RETENTION_INTERVAL),
                timetable => timetable.next_after(mark.at),
            },
            Task::RebuildStale => Some(mark.at + STALE_INTERVAL),
        }
    }

    fn follows(&self, other: &Self) -> bool {
        self.pipeline.definition.after.contains(&other.pipeline.name)
    }

    fn has_failed(&self) -> bool {
        self.standing.last.as_ref().is_some_and(|last| last.state != RunState::Complete)
    }

    /// When the other last ended, if that was since this one last began.
    fn news_from(&self, other: &Self) -> Option<DateTime<Utc>> {
        let claimed = self.standing.marks.get(&Task::Run).filter(|mark| mark.state != MarkState::Armed);
        let began = self.standing.last.as_ref().map(|last| last.started_at).max(claimed.map(|mark| mark.at));
        other.standing.last.as_ref().map(|last| last.finished_at).filter(|ended| Some(*ended) > began)
    }

    /// When the last of those that it follows brought news, if all have. A continuous one with nothing to do makes no
    /// runs, so it need only have run once.
    fn released_by(&self, before: &[&Self]) -> Option<DateTime<Utc>> {
        let is_done = |other: &&Self| {
            self.news_from(other).is_some() || other.timetable.is_continuous() && other.standing.last.is_some()
        };
        let all_done = before.len() == self.pipeline.definition.after.iter().collect::<HashSet<_>>().len()
            && before.iter().all(is_done);
        before.iter().filter_map(|other| self.news_from(other)).max().filter(|_| all_done)
    }
}
