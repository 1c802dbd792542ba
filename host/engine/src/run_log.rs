//! What one run has done so far.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use chrono::Utc;
use itertools::Itertools;
use millrace_postgres::store::{PluginUse, Progress, Run, RunState, Stage};
use millrace_sandbox::{GuestLog, Usage};

use crate::plugins::Resolved;

/// A run's own lines in its log. What plugins print has a limit of its own.
const MAX_NOTES: usize = 200;

/// How the lines of a run's log begin that a plugin printed.
pub fn printed_by(plugin: &str) -> String {
    format!("plugin {plugin}: ")
}

/// A run in progress, which any thread may add to or look at.
pub struct RunLog {
    pub id: i64,
    pub pipeline: String,
    pub(crate) guest_log: GuestLog,
    counts_rows: bool,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    processing: bool,
    activity: &'static str,
    progress: Progress,
    stages: Vec<Stage>,
    plugins: Vec<PluginUse>,
    notes: Vec<String>,
    /// Whether a commit has left less of a backlog since that was last asked.
    has_advanced: bool,
    slept: Duration,
    ended: bool,
}

/// Some work of one stage.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    /// From its beginning until now.
    pub elapsed: Duration,
    pub busy: Duration,
    pub rows: u64,
    pub bytes: u64,
}

impl Work {
    /// Work that has been busy all the time.
    pub fn since(started: Instant, rows: u64) -> Self {
        Self { elapsed: started.elapsed(), busy: started.elapsed(), rows, bytes: 0 }
    }
}

impl RunLog {
    pub(crate) fn new(id: i64, pipeline: &str) -> Self {
        let contents = Contents { activity: "waiting for another run", ..Contents::default() };
        Self {
            id,
            pipeline: pipeline.to_owned(),
            guest_log: GuestLog::default(),
            counts_rows: true,
            contents: Mutex::new(contents),
        }
    }

    pub(crate) fn note_advance(&self) {
        self.contents.lock().expect("never poisoned").has_advanced = true;
    }

    pub(crate) fn take_advance(&self) -> bool {
        std::mem::take(&mut self.contents.lock().expect("never poisoned").has_advanced)
    }

    /// Lets time pass that is no work, and so takes nothing from the budget of checks.
    pub(crate) async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
        self.contents().slept += duration;
    }

    pub(crate) fn slept(&self) -> Duration {
        self.contents().slept
    }

    /// A log for reading again what has been counted, whose rows are not among the run's.
    pub(crate) fn aside(&self) -> Arc<Self> {
        Arc::new(Self { counts_rows: false, ..Self::new(self.id, &self.pipeline) })
    }

    /// Takes over the warnings of a log that was kept [`Self::aside`].
    pub(crate) fn take_notes(&self, aside: &Self) {
        let notes = std::mem::take(&mut aside.contents().notes);
        notes.into_iter().for_each(|line| self.note(line));
    }

    pub(crate) fn counts_rows(&self) -> bool {
        self.counts_rows
    }

    pub fn progress(&self) -> Progress {
        self.contents().progress
    }

    /// A few words on what the run is doing.
    pub fn activity(&self) -> &'static str {
        self.contents().activity
    }

    pub fn has_ended(&self) -> bool {
        self.contents().ended
    }

    pub(crate) fn is_processing(&self) -> bool {
        self.contents().processing
    }

    pub(crate) fn doing(&self, activity: &'static str) {
        let mut contents = self.contents();
        (contents.processing, contents.activity) = (true, activity);
    }

    /// Says how many more rows there are to read.
    pub(crate) fn expect(&self, rows: u64) {
        let progress = &mut self.contents().progress;
        progress.rows_expected = progress.rows_read + rows as i64;
    }

    pub(crate) fn read(&self, rows: usize, bytes: usize) {
        let progress = &mut self.contents().progress;
        progress.rows_read += rows as i64;
        progress.bytes_read += bytes as i64;
        progress.rows_expected = progress.rows_expected.max(progress.rows_read);
    }

    /// Adds work that has just ended to its stage.
    pub(crate) fn stage(&self, output: Option<&str>, name: &str, work: Work) {
        let now = Utc::now();
        let stages = &mut self.contents().stages;
        let index = stages
            .iter()
            .position(|stage| stage.output.as_deref() == output && stage.stage == name)
            .unwrap_or_else(|| {
                let output = output.map(str::to_owned);
                let stage = name.to_owned();
                stages.push(Stage {
                    output,
                    stage,
                    started_at: now - work.elapsed,
                    finished_at: now,
                    busy_seconds: 0.0,
                    rows: 0,
                    bytes: 0,
                });
                stages.len() - 1
            });
        let stage = &mut stages[index];
        stage.finished_at = now;
        stage.busy_seconds += work.busy.as_secs_f64();
        stage.rows += work.rows;
        stage.bytes += work.bytes;
    }

    pub(crate) fn used(&self, code: &Resolved, usage: Usage) {
        let plugins = &mut self.contents().plugins;
        let index = plugins
            .iter()
            .position(|used| used.name == code.name && used.digest == code.plugin.digest())
            .unwrap_or_else(|| {
                let name = code.name.clone();
                let digest = code.plugin.digest().to_owned();
                plugins.push(PluginUse {
                    name,
                    version: code.version,
                    digest,
                    busy_seconds: 0.0,
                    peak_memory_bytes: 0,
                });
                plugins.len() - 1
            });
        plugins[index].busy_seconds += usage.time.as_secs_f64();
        plugins[index].peak_memory_bytes = plugins[index].peak_memory_bytes.max(usage.peak_memory as u64);
    }

    /// Logs a warning, and keeps it with the run.
    pub(crate) fn warn(&self, message: String) {
        let notes = &mut self.contents().notes;
        if notes.len() < MAX_NOTES && !notes.contains(&message) {
            tracing::warn!(pipeline = self.pipeline, run = self.id, "{message}");
            notes.push(message);
        }
    }

    /// Keeps a line with the run.
    pub(crate) fn note(&self, line: String) {
        let notes = &mut self.contents().notes;
        notes.extend((notes.len() < MAX_NOTES).then_some(line));
    }

    /// Writes all that the log holds into the run's record.
    pub(crate) fn close(&self, run: &mut Run, state: RunState, error: Option<String>) {
        // A plugin that fails is run again on fewer rows, to find the one at fault.
        let printed = self.guest_log.take().into_iter().dedup_with_count();
        let printed =
            printed.map(|(times, line)| if times > 1 { format!("{line} [{times} times]") } else { line }).collect_vec();
        for line in &printed {
            tracing::info!(pipeline = self.pipeline, run = self.id, "{line}");
        }
        let mut contents = self.contents();
        contents.ended = true;
        (run.state, run.error, run.finished_at, run.progress) = (state, error, Some(Utc::now()), contents.progress);
        (run.stages, run.plugins) = (contents.stages.clone(), contents.plugins.clone());
        run.log = contents.notes.iter().cloned().chain(printed).collect();
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().expect("never poisoned")
    }
}
