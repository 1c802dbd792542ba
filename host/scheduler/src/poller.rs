//! Watches the sources of continuous pipelines between their runs.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};
use futures::future::select_all;
use millrace_engine::{Engine, Pending, TaskSet, Tenant, store::StoredPipeline};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::{back_off, planner::TaskGroupKey};

const POLL: Duration = Duration::from_millis(40);
const LONGEST_POLL: Duration = Duration::from_millis(250);
/// The longest that work which is not new, such as rows that wait for a parent, is left.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// How often an idle pipeline records that it is not behind.
const CAUGHT_UP_INTERVAL: Duration = Duration::from_secs(5);

/// One poller for each task group that waits for work.
pub struct Pollers {
    engine: Engine,
    watching: HashMap<TaskGroupKey, Poller>,
    memories: HashMap<TaskGroupKey, Memory>,
}

struct Poller {
    /// The time of the definition that it watches by, and the tenants that it watches.
    terms: (DateTime<Utc>, Option<Vec<Tenant>>),
    found: AbortOnDropHandle<Memory>,
}

impl Pollers {
    pub fn new(engine: Engine) -> Self {
        Self { engine, watching: HashMap::new(), memories: HashMap::new() }
    }

    /// Watches these and no others.
    pub fn keep<'a>(&mut self, task_groups: impl IntoIterator<Item = (&'a StoredPipeline, TaskSet)>) {
        let mut before = std::mem::take(&mut self.watching);
        for (pipeline, task_group) in task_groups {
            let key = (pipeline.name.clone(), task_group.shard.clone());
            let terms = (pipeline.updated_at, task_group.tenants.clone());
            let poller = before.remove(&key).filter(|poller| poller.terms == terms).unwrap_or_else(|| {
                let memory = self.memories.get(&key).copied().unwrap_or_default();
                let found = tokio::spawn(watch(self.engine.clone(), pipeline.clone(), task_group, memory));
                Poller { terms, found: AbortOnDropHandle::new(found) }
            });
            self.watching.insert(key, poller);
        }
    }

    /// Waits until a task group should run, and stops watching it. Cancelling this loses nothing.
    pub async fn found_work(&mut self) -> TaskGroupKey {
        if self.watching.is_empty() {
            return std::future::pending().await;
        }
        let (keys, found): (Vec<_>, Vec<_>) = self.watching.iter_mut().map(|(key, it)| (key, &mut it.found)).unzip();
        let (memory, index, _) = select_all(found).await;
        let key = keys[index].clone();
        self.watching.remove(&key);
        self.memories.insert(key.clone(), memory.unwrap_or_default());
        key
    }
}

async fn watch(engine: Engine, pipeline: StoredPipeline, task_group: TaskSet, memory: Memory) -> Memory {
    let began = Instant::now();
    let mut noted = Instant::now();
    let mut quickest = LONGEST_POLL;
    loop {
        let asked = Instant::now();
        // Whatever is wrong, the run will meet it too, and put it on record.
        let Ok(pending) = engine.pending(&pipeline, Some(&task_group)).await else { return memory };
        if let Some(memory) = memory.runs_for(pending, began.elapsed()) {
            return memory;
        }
        quickest = quickest.min(asked.elapsed());
        if pending == Pending::default() && noted.elapsed() >= CAUGHT_UP_INTERVAL {
            noted = Instant::now();
            let ago = asked.elapsed().as_secs_f64();
            // If the database has gone, so will the next look.
            engine
                .tasks()
                .note_caught_up(&pipeline.name, &task_group.shard, task_group.tenants.as_deref(), ago)
                .await
                .ok();
        }
        // A look costs more with each tenant, so those at a quiet source with many are spaced out.
        sleep((quickest * 20).min(began.elapsed()).clamp(POLL, LONGEST_POLL)).await;
    }
}

/// What the last run was started for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Memory {
    newest: Option<i64>,
    /// How many runs in a row were started for nothing new.
    repeats: u32,
}

impl Memory {
    /// What to remember if it is time to run. New rows are read at once; what a run has left, ever more seldom.
    fn runs_for(self, pending: Pending, idle: Duration) -> Option<Self> {
        if pending.newest.is_some() && pending.newest != self.newest {
            return Some(Self { newest: pending.newest, repeats: 0 });
        }
        let repeats = self.repeats.saturating_add(1);
        (pending != Pending::default() && idle >= back_off(repeats, LONGEST_PAUSE)).then_some(Self { repeats, ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_rows_start_a_run_at_once_and_leftovers_ever_later() {
        let held = Pending { newest: Some(7), has_other_work: false };
        let waiting = Pending { newest: None, has_other_work: true };
        let mut memory = Memory::default().runs_for(held, Duration::ZERO).unwrap();
        for (pending, seconds) in [(held, 1), (held, 2), (waiting, 4), (waiting, 8), (held, 10), (waiting, 10)] {
            let pause = Duration::from_secs(seconds);
            assert_eq!(memory.runs_for(pending, pause - POLL), None);
            memory = memory.runs_for(pending, pause).unwrap();
        }
        assert_eq!(memory.runs_for(Pending::default(), Duration::MAX), None);
        let more = Pending { newest: Some(8), has_other_work: true };
        assert_eq!(memory.runs_for(more, Duration::ZERO), Some(Memory { newest: Some(8), repeats: 0 }));
    }
}
