//! A run, as the API shows it.

use chrono::{DateTime, Utc};
use millrace_engine::store;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One execution of a pipeline.
#[derive(Serialize, ToSchema)]
pub struct Run {
    id: i64,
    pipeline: String,
    /// The shard that it read. Empty if the source has none, and for a rebuild, which reads them all.
    shard: String,
    /// Such as `incremental`, `reset`, `verify`, `diff`, `retention` or `count`.
    kind: String,
    /// Such as `api`, `cli` or `schedule`.
    trigger: String,
    /// The request or command, as it was given.
    call: String,
    pub node: String,
    /// The chain of runs that it is in.
    pub chain: Option<String>,
    /// The `tenant`, `from` and `to` that it is limited to, unless it covers everything.
    #[schema(value_type = Option<Object>)]
    scope: Option<serde_json::Value>,
    state: RunState,
    started_at: DateTime<Utc>,
    finished_at: Option<DateTime<Utc>>,
    /// An estimate.
    rows_expected: i64,
    rows_read: i64,
    bytes_read: i64,
    /// An estimate, while it is reading.
    seconds_left: Option<f64>,
    plugins: Vec<PluginUse>,
    error: Option<String>,
    /// Its warnings, and what its plugins printed.
    log: Vec<String>,
    outputs: Vec<OutputBalance>,
    stages: Vec<Stage>,
    repairs: Vec<Repair>,
}

/// A recompute of some of a table's rows, because source rows that it had counted had changed.
#[derive(Serialize, ToSchema)]
pub struct Repair {
    table: String,
    cause: String,
    /// Its `tenant`, if it has just one, and the span of its times in `from` and `to`.
    #[schema(value_type = Object)]
    region: serde_json::Value,
    /// The source rows that went to the steps again.
    rows_read: u64,
    added: u64,
    removed: u64,
    changed: u64,
}

impl From<store::Repair> for Repair {
    fn from(repair: store::Repair) -> Self {
        let store::Repair { table_name: table, cause, region, rows_read, added, removed, changed } = repair;
        Self { table, cause, region, rows_read, added, removed, changed }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Waiting,
    Processing,
    Complete,
    Error,
    Aborted,
    Timeout,
}

/// A plugin as one run used it.
#[derive(Serialize, ToSchema)]
pub struct PluginUse {
    name: String,
    /// Null for a standard plugin.
    version: Option<u32>,
    digest: String,
    busy_seconds: f64,
    peak_memory_bytes: u64,
}

/// What became of the rows that an output was offered: read = ignored + waiting + set aside + passed.
#[derive(Serialize, ToSchema)]
pub struct OutputBalance {
    output: String,
    /// Or the folder or topic.
    table: String,
    rows_read: u64,
    rows_ignored: u64,
    rows_waiting: u64,
    rows_set_aside: u64,
    rows_passed: u64,
    /// Rows of the table that were added or changed. For a rebuild that has not replaced any, those made aside.
    rows_written: u64,
    /// Rows of the table that a reset removed. Null for any other run.
    rows_removed: Option<u64>,
}

/// One kind of work in a run, from when it first began to when it last ended.
#[derive(Serialize, ToSchema)]
pub struct Stage {
    /// Null if all outputs share it.
    output: Option<String>,
    stage: String,
    started_at: DateTime<Utc>,
    finished_at: DateTime<Utc>,
    busy_seconds: f64,
    rows: u64,
    bytes: u64,
}

impl From<store::Run> for Run {
    fn from(run: store::Run) -> Self {
        Self {
            seconds_left: run.seconds_left(),
            id: run.id,
            pipeline: run.pipeline,
            shard: run.shard,
            kind: run.kind.to_string(),
            trigger: run.trigger,
            call: run.call,
            node: run.node,
            chain: run.chain,
            scope: run.scope,
            state: run.state.into(),
            started_at: run.started_at,
            finished_at: run.finished_at,
            rows_expected: run.progress.rows_expected,
            rows_read: run.progress.rows_read,
            bytes_read: run.progress.bytes_read,
            plugins: run.plugins.into_iter().map(Into::into).collect(),
            error: run.error,
            log: run.log,
            outputs: run.outputs.into_iter().map(Into::into).collect(),
            stages: run.stages.into_iter().map(Into::into).collect(),
            repairs: run.repairs.into_iter().map(Into::into).collect(),
        }
    }
}

macro_rules! same_states {
    ($from:ty => $to:ty: $($state:ident)*) => {
        impl From<$from> for $to {
            fn from(state: $from) -> Self {
                match state {
                    $(<$from>::$state => Self::$state,)*
                }
            }
        }
    };
}

same_states!(store::RunState => RunState: Waiting Processing Complete Error Aborted Timeout);
same_states!(RunState => store::RunState: Waiting Processing Complete Error Aborted Timeout);

impl From<store::PluginUse> for PluginUse {
    fn from(used: store::PluginUse) -> Self {
        let store::PluginUse { name, version, digest, busy_seconds, peak_memory_bytes, .. } = used;
        Self { name, version, digest, busy_seconds, peak_memory_bytes }
    }
}

impl From<store::OutputBalance> for OutputBalance {
    fn from(store::OutputBalance { output, table_name: table, balance, .. }: store::OutputBalance) -> Self {
        let store::Balance {
            rows_read,
            rows_ignored,
            rows_waiting,
            rows_set_aside,
            rows_passed,
            rows_written,
            rows_removed,
            ..
        } = balance;
        Self {
            output,
            table,
            rows_read,
            rows_ignored,
            rows_waiting,
            rows_set_aside,
            rows_passed,
            rows_written,
            rows_removed,
        }
    }
}

impl From<store::Stage> for Stage {
    fn from(stage: store::Stage) -> Self {
        let store::Stage { output, stage, started_at, finished_at, busy_seconds, rows, bytes, .. } = stage;
        Self { output, stage, started_at, finished_at, busy_seconds, rows, bytes }
    }
}
