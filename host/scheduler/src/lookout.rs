//! Watches the sources of continuous pipelines between their runs.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, Utc};
use futures::future::select_all;
use millrace_engine::{Engine, Pending, store::StoredPipeline};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::back_off;

const POLL: Duration = Duration::from_millis(40);
/// The longest that work which is not new, such as rows that wait for a parent, is left.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// How often an idle pipeline records that it is not behind.
const CAUGHT_UP_INTERVAL: Duration = Duration::from_secs(5);

/// One task for each pipeline that waits for work.
pub struct Lookouts {
    engine: Engine,
    /// Each with the time of the definition that it watches by.
    watching: HashMap<String, (DateTime<Utc>, AbortOnDropHandle<Memory>)>,
    memories: HashMap<String, Memory>,
}

impl Lookouts {
    pub fn new(engine: Engine) -> Self {
        Self { engine, watching: HashMap::new(), memories: HashMap::new() }
    }

    /// Watches these and no others.
    pub fn keep<'a>(&mut self, pipelines: impl IntoIterator<Item = &'a StoredPipeline>) {
        let mut before = std::mem::take(&mut self.watching);
        for pipeline in pipelines {
            let same = before.remove(&pipeline.name).filter(|(defined_at, _)| *defined_at == pipeline.updated_at);
            let lookout = same.unwrap_or_else(|| {
                let memory = self.memories.get(&pipeline.name).copied().unwrap_or_default();
                let task = tokio::spawn(watch(self.engine.clone(), pipeline.clone(), memory));
                (pipeline.updated_at, AbortOnDropHandle::new(task))
            });
            self.watching.insert(pipeline.name.clone(), lookout);
        }
    }

    /// Waits until a pipeline should run, and stops watching it. Cancelling this loses nothing.
    pub async fn found_work(&mut self) -> String {
        if self.watching.is_empty() {
            return std::future::pending().await;
        }
        let (names, tasks): (Vec<_>, Vec<_>) = self.watching.iter_mut().map(|(name, (_, task))| (name, task)).unzip();
        let (memory, index, _) = select_all(tasks).await;
        let name = names[index].clone();
        self.watching.remove(&name);
        self.memories.insert(name.clone(), memory.unwrap_or_default());
        name
    }
}

async fn watch(engine: Engine, pipeline: StoredPipeline, memory: Memory) -> Memory {
    let (began, mut noted) = (Instant::now(), Instant::now());
    loop {
        let asked = Instant::now();
        // Whatever is wrong, the run will meet it too, and put it on record.
        let Ok(pending) = engine.pending(&pipeline, None).await else { return memory };
        if let Some(memory) = memory.runs_for(pending, began.elapsed()) {
            return memory;
        }
        if pending == Pending::default() && noted.elapsed() >= CAUGHT_UP_INTERVAL {
            noted = Instant::now();
            // If the database has gone, so will the next look.
            engine.store().note_caught_up(&pipeline.name, asked.elapsed().as_secs_f64()).await.ok();
        }
        sleep(POLL).await;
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
        let (held, waiting) =
            (Pending { newest: Some(7), has_other_work: false }, Pending { newest: None, has_other_work: true });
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
