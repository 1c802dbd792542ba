//! The project file, which is also the form of stored definitions and of the API's.
//!
//! These types are a public format. Their comments become the reference in `docs/project-file.md`.

mod defaults;
mod export;
mod files;
mod operations;
mod output;
mod retention;
mod shard;
mod source;
mod step;

use std::path::PathBuf;

pub use export::{FilesOutput, KafkaOutput, MessageFormat};
pub use files::{Collectors, DateOrder, DecimalMark, FileFormat, Files, Inbox, MarkUse};
use indexmap::IndexMap;
pub use operations::{
    ClientCertificate, Conditions, Destination, EventFormat, EventKind, History, KafkaDestination, KafkaLogin,
    OnSuccess, SaslMechanism,
};
pub use output::{Output, Selection};
pub use retention::{ExpiringTable, Retention};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use shard::{Shard, ShardEntry, ShardTable};
pub use source::{Capabilities, Deletes, Join, Missing, Mode, NullCursor, Source, Window};
pub use step::{Limits, Lookup, Step};

use crate::{Size, Span, Zone};

/// The version of the format that this release reads and writes.
pub const VERSION: u32 = 1;

/// A project: pipelines and the plugins that they use.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Project {
    /// The version of this format: 1.
    pub version: u32,
    /// Keeps this project's state apart from that of others in the same database.
    pub name: String,
    /// The URL of the metrics database. Default: `DATABASE_URL`, else the embedded database.
    #[serde(default)]
    pub database: Option<String>,
    /// The `.wasm` file of each plugin, relative to this file. The standard plugins need no entry.
    #[serde(default)]
    pub plugins: IndexMap<String, PathBuf>,
    /// Sizes and limits of the engine.
    #[serde(default)]
    pub tuning: Tuning,
    /// How much of the past is kept.
    #[serde(default)]
    pub history: History,
    /// Who is told of runs, by name.
    #[serde(default)]
    pub publish: IndexMap<String, Destination>,
    /// The pipelines, by name.
    #[serde(default)]
    pub pipelines: IndexMap<String, Pipeline>,
}

/// One source, shared steps, and named outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pipeline {
    /// If false, the pipeline runs only when asked for by name.
    #[serde(default = "yes")]
    pub enabled: bool,
    /// When `serve` runs it: a cron expression, `"continuous"`, `{ cron, zone }`, or a list of those.
    #[serde(default)]
    pub schedule: Option<Schedules>,
    /// Pipelines that must succeed first. `serve` starts it when they all have.
    #[serde(default)]
    pub after: Vec<String>,
    /// What follows each run or reset that succeeds.
    #[serde(default)]
    pub on_success: Option<OnSuccess>,
    /// Stops an incremental run that takes longer; resets, comparisons and retention go on. Default: no limit.
    #[serde(default)]
    pub timeout: Option<Span>,
    /// The node that should run it while that is healthy. Default: any.
    #[serde(default)]
    pub node: Option<String>,
    /// What a row that a step or a table refuses does to the run.
    #[serde(default)]
    pub on_error: OnError,
    /// Where rows come from.
    pub source: Source,
    /// Filters, maps and transforms that every output shares.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// Where rows go, by name. The name identifies the output's checkpoints.
    pub outputs: IndexMap<String, Output>,
    /// How long raw rows and metrics are kept. Default: for ever.
    #[serde(default)]
    pub retention: Option<Retention>,
    /// Queries of parents, by name. The metrics are stale once a row that one gave has changed or gone.
    #[serde(default)]
    pub watch: IndexMap<String, Watch>,
    /// Whether `serve` resets stale metrics by itself, where that loses no history.
    #[serde(default)]
    pub rebuild_stale: bool,
}

/// A query of the source's database whose rows the metrics depend on. New rows are no change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    /// The query. It should give each row's key, and only those other columns that the metrics use.
    pub query: String,
    /// The column that gives each row's tenant, so that one tenant's change leaves the others fresh.
    #[serde(default)]
    pub tenant: Option<String>,
    /// Whether it is meant that row-level security hides rows of the query from Millrace. Default: that is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_row_security: bool,
}

/// One schedule or several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Schedules {
    One(Schedule),
    Several(Vec<Schedule>),
}

impl Schedules {
    pub fn as_slice(&self) -> &[Schedule] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Several(several) => several,
        }
    }
}

/// When a pipeline runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Schedule {
    /// A cron expression in UTC, or `continuous`.
    Plain(String),
    /// A cron expression in a time zone.
    Zoned { cron: String, zone: Zone },
}

/// What a row that a step or a table refuses does to the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    /// The run fails and the checkpoint stays.
    #[default]
    Fail,
    /// The row is stored for inspection and replay, and the others load.
    SetAside,
}

/// Sizes and limits of the engine. None of them changes a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    /// The most rows in a batch.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub batch_rows: usize,
    /// The size at which a batch ends, whatever its rows.
    pub batch_bytes: Size,
    /// How many rows the source may be ahead of the steps; at least one batch.
    #[schemars(range(min = 1))]
    pub read_ahead_rows: usize,
    /// About how many source rows one commit covers. Rows with the same cursor value are never split.
    #[schemars(range(min = 1))]
    pub commit_rows: u64,
    /// How many instances of each step work on one read, and the most connections that it takes. Default: one for
    /// each core.
    #[schemars(range(min = 1))]
    pub workers: Option<usize>,
    /// How much memory those of one read may take together. There are fewer workers where more would pass it.
    pub worker_memory: Size,
    /// How much an aggregator's memory may grow before it is flushed.
    pub aggregate_memory: Size,
    /// How many rows an aggregator may take before it is flushed. Default: no limit.
    #[schemars(range(min = 1))]
    pub aggregate_rows: Option<u64>,
    /// How much of its result each output keeps in memory before it spills sorted runs to disk.
    pub sort_memory: Size,
    /// How many parent rows each join keeps in memory.
    #[schemars(range(min = 1))]
    pub join_cache_rows: usize,
    /// How many rows are sent to the metrics database at a time.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub load_rows: usize,
    /// How many pipelines run at once.
    #[schemars(range(min = 1))]
    pub parallel_pipelines: usize,
    /// The most connections that read each source database.
    #[schemars(range(min = 1))]
    pub source_connections: u32,
    /// The most connections that write the metrics database.
    #[schemars(range(min = 1))]
    pub store_connections: u32,
    /// How long a run waits for the source's open transactions before it stops short of their rows.
    pub writer_wait: Span,
    /// The share of the time, in percent, that a pipeline may spend checking a source that changes.
    #[schemars(range(min = 1, max = 100))]
    pub check_percent: u32,
    /// How often a source that shows no sign of a change is checked all the same.
    pub sweep_interval: Span,
    /// How often in a row a run tries again after a transient fault, such as a lost connection.
    pub retries: usize,
    /// A run fails once it has set aside more than so many new rows for one commit, if they are over half of its rows.
    pub max_set_aside_rows: u64,
    /// How often a long run logs its progress.
    pub progress_interval: Span,
    /// How often `serve` checks its databases, runs and lags.
    pub self_check_interval: Span,
    /// How long a node may be silent before others take over its tasks; from 1 second to 1 hour.
    pub lease: Span,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            batch_rows: 32_768,
            batch_bytes: Size::mib(8),
            read_ahead_rows: 65_536,
            commit_rows: 5_000_000,
            workers: None,
            worker_memory: Size::mib(256),
            aggregate_memory: Size::mib(48),
            aggregate_rows: None,
            sort_memory: Size::mib(32),
            join_cache_rows: 100_000,
            load_rows: 8_192,
            parallel_pipelines: 4,
            source_connections: 8,
            store_connections: 8,
            writer_wait: Span::seconds(2),
            check_percent: 5,
            sweep_interval: Span::seconds(86_400),
            retries: 8,
            max_set_aside_rows: 100_000,
            progress_interval: Span::seconds(10),
            self_check_interval: Span::seconds(300),
            lease: Span::seconds(10),
        }
    }
}

fn yes() -> bool {
    true
}
