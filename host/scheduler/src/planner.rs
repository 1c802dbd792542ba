//! Decides what to fire and what to start. It reads no clock and does no I/O.
//!
//! A schedule fires for the whole pipeline, on whichever node comes first, and that makes each of its tasks due. Each
//! node then starts the due tasks that it holds, as one run for each *task group*: its tasks of one shard.

mod entry;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use chrono::{DateTime, Utc};
use entry::Entry;
pub use entry::timetable;
use itertools::Itertools;
use millrace_engine::{
    TaskSet,
    store::{Cause, ClusterState, JobKind, Mark, OwnTaskGroup, StoredPipeline},
};

use crate::back_off;

/// The longest that a continuous pipeline rests after a failure.
const LONGEST_REST: Duration = Duration::from_secs(60);

/// A pipeline and one of its shards.
pub type TaskGroupKey = (String, String);

/// What one node remembers between rounds.
pub struct Planner {
    parallel_runs: usize,
    runs: HashSet<TaskGroupKey>,
    housekeeping: HashSet<(String, JobKind)>,
    continuous: HashMap<TaskGroupKey, Continuous>,
}

/// A task group of a continuous pipeline, for as long as its definition stays the same.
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
    pub starts: Vec<Start>,
    /// The task groups of continuous pipelines that wait for work.
    pub watch: Vec<(String, TaskSet)>,
    /// When something next falls due.
    pub wake_at: Option<DateTime<Utc>>,
}

/// A mark to move. If that fires housekeeping, the node that moves it does the work.
#[derive(Clone, Debug)]
pub struct Move {
    pub pipeline: String,
    pub job: JobKind,
    pub from: Option<DateTime<Utc>>,
    pub to: Mark,
}

#[derive(Clone, Debug)]
pub struct Start {
    pub pipeline: String,
    pub task_group: TaskSet,
    pub cause: Cause,
}

impl Round {
    fn wake_by(&mut self, time: DateTime<Utc>) {
        self.wake_at = Some(self.wake_at.map_or(time, |other| other.min(time)));
    }
}

impl Planner {
    pub fn new(parallel_runs: usize) -> Self {
        Self { parallel_runs, runs: HashSet::new(), housekeeping: HashSet::new(), continuous: HashMap::new() }
    }

    pub fn decide(&mut self, pipelines: &[StoredPipeline], cluster: &ClusterState) -> Round {
        let entries: Vec<Entry> = pipelines.iter().filter_map(|pipeline| Entry::of(pipeline, cluster)).collect();
        let mut round = Round::default();
        self.fire(&entries, cluster.now, &mut round);
        self.start(&entries, cluster, &mut round);
        round
    }

    fn fire(&self, entries: &[Entry], now: DateTime<Utc>, round: &mut Round) {
        let mut ready = Vec::new();
        for (entry, job) in itertools::iproduct!(entries, [JobKind::Run, JobKind::Retention, JobKind::RebuildStale]) {
            if !entry.has(job) || self.housekeeping.contains(&(entry.name().to_owned(), job)) {
                continue;
            }
            if entry.mark(job).is_none() {
                round.moves.push(entry.moved(job, now, None));
                continue;
            }
            let mut times: Vec<_> = entry.next_time(job).map(|time| (time, Cause::Schedule)).into_iter().collect();
            if job == JobKind::Run {
                let before = entry.before(entries);
                if before.iter().any(|other| other.has_failed()) {
                    continue;
                }
                // What it follows is about to bring new rows, and its success will be cause enough.
                if before.iter().any(|other| entry.news_from(other).is_none() && other.is_coming(now)) {
                    times.clear();
                }
                times.extend(entry.released_by(&before).map(|time| (time, Cause::After)));
            }
            match times.into_iter().min_by_key(|(time, _)| *time) {
                Some((time, cause)) if time <= now => ready.push((time, entry.moved(job, now, Some(cause)))),
                next => next.into_iter().for_each(|(time, _)| round.wake_by(time)),
            }
        }
        // One job of each kind of housekeeping runs at a time, longest due first, so that it never holds up a run.
        let mut busy: HashSet<JobKind> = self.housekeeping.iter().map(|(_, job)| *job).collect();
        let ready = ready.into_iter().sorted_by_key(|(time, _)| *time).map(|(_, fire)| fire);
        round.moves.extend(ready.filter(|fire| fire.job == JobKind::Run || busy.insert(fire.job)));
    }

    fn start(&mut self, entries: &[Entry], cluster: &ClusterState, round: &mut Round) {
        let by_name: HashMap<&str, &Entry> = entries.iter().map(|entry| (entry.name(), entry)).collect();
        let mut known = std::mem::take(&mut self.continuous);
        let mut ready = Vec::new();
        for own in &cluster.task_groups {
            let Some(entry) = by_name.get(own.pipeline.as_str()).filter(|entry| entry.has(JobKind::Run)) else {
                continue;
            };
            let key = (own.pipeline.clone(), own.shard.clone());
            let is_running = own.is_taken || self.runs.contains(&key);
            let continuous = entry.is_continuous().then(|| {
                let continuous = Continuous::follow(known.remove(&key), entry, own, is_running, cluster.now);
                self.continuous.entry(key).insert_entry(continuous).get().due_at
            });
            if is_running || entry.before(entries).iter().any(|other| other.has_failed()) {
                continue;
            }
            let task_group = |tenants: &Vec<_>| {
                let is_all = own.is_whole && tenants.len() == own.tenants.len();
                TaskSet { shard: own.shard.clone(), tenants: (!is_all).then(|| tenants.clone()) }
            };
            let fired = entry.mark(JobKind::Run).and_then(|mark| mark.cause).filter(|_| !own.due.is_empty());
            let (task_group, cause) = match continuous {
                None if own.due.is_empty() => continue,
                None => (task_group(&own.due), Cause::Schedule),
                Some(due_at) if !own.due.is_empty() || due_at.is_some_and(|time| time <= cluster.now) => {
                    (task_group(&own.tenants), Cause::Continuous)
                }
                Some(Some(later)) => {
                    round.wake_by(later);
                    continue;
                }
                Some(None) => {
                    round.watch.push((own.pipeline.clone(), task_group(&own.tenants)));
                    continue;
                }
            };
            let start = Start { pipeline: own.pipeline.clone(), task_group, cause: fired.unwrap_or(cause) };
            ready.push((own.last_started_at, start));
        }

        // Each shard has its own limit, which one that is down may use up. The longest unserved goes first.
        let mut busy = self.runs.iter().map(|(_, shard)| shard.clone()).counts();
        for (_, start) in ready.into_iter().sorted_by_key(|(served, _)| *served) {
            let busy = busy.entry(start.task_group.shard.clone()).or_default();
            if *busy < self.parallel_runs {
                *busy += 1;
                round.starts.push(start);
            }
        }
    }

    pub fn is_running(&self, pipeline: &str, shard: &str) -> bool {
        self.runs.contains(&(pipeline.to_owned(), shard.to_owned()))
    }

    pub fn run_started(&mut self, key: TaskGroupKey) {
        self.runs.insert(key);
    }

    pub fn run_ended(&mut self, key: &TaskGroupKey, succeeded: bool, now: DateTime<Utc>) {
        self.runs.remove(key);
        if let Some(continuous) = self.continuous.get_mut(key) {
            continuous.failures = if succeeded { 0 } else { continuous.failures + 1 };
            continuous.due_at = (!succeeded).then(|| now + back_off(continuous.failures, LONGEST_REST));
        }
    }

    pub fn housekeeping_started(&mut self, pipeline: &str, job: JobKind) {
        self.housekeeping.insert((pipeline.to_owned(), job));
    }

    pub fn housekeeping_ended(&mut self, pipeline: &str, job: JobKind) {
        self.housekeeping.remove(&(pipeline.to_owned(), job));
    }

    pub fn found_work(&mut self, key: &TaskGroupKey, now: DateTime<Utc>) {
        if let Some(continuous) = self.continuous.get_mut(key) {
            continuous.due_at.get_or_insert(now);
        }
    }
}

impl Continuous {
    /// Brings what is remembered into line with what is in force.
    fn follow(known: Option<Self>, entry: &Entry, own: &OwnTaskGroup, is_running: bool, now: DateTime<Utc>) -> Self {
        let defined_at = entry.pipeline.updated_at;
        let same = known.filter(|known| known.defined_at == defined_at);
        let mut continuous = same.unwrap_or(Self { defined_at, ..Self::default() });
        if continuous.failures == 0 && is_running {
            // The work that was found is being done.
            continuous.due_at = None;
        } else if own.lacks_success {
            // Else a quiet shard would keep its pipeline failing, or its followers waiting, until it had new rows.
            continuous.due_at.get_or_insert(now);
        }
        continuous
    }
}

/// Whether a pipeline's tasks are ever started unasked.
pub fn is_active(pipeline: &StoredPipeline) -> bool {
    entry::has(pipeline, JobKind::Run)
}
