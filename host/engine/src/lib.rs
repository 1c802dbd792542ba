//! Plans, runs and rebuilds pipelines. The CLI, the API and the scheduler all work through [`Engine`].
//!
//! `docs/architecture.md` has the map and the invariants. Modules import one way, in the order that it gives.

mod backfill;
mod change;
mod check;
mod context;
mod databases;
mod definitions;
mod digest;
mod engine;
mod error;
mod explain;
mod fault;
mod feed;
mod findings;
mod fingerprint;
mod guard;
mod hints;
mod history;
mod hooks;
mod load;
mod plan;
mod plugins;
mod preview;
mod rebuild;
mod recompute;
mod repair;
mod request;
mod retention;
mod run;
mod run_log;
mod sample;
mod scratch;
mod sink;
mod source_state;
mod staleness;
mod status;
mod supervisor;
mod update;
mod waiting;

pub use context::EngineOptions;
pub use databases::Databases;
pub use definitions::{
    Action, Applied, ApplyOptions, Definitions, Diff, DiffRequest, Impact, Object, ProjectDefinitions, uses,
};
pub use engine::Engine;
pub use error::{Error, Result};
pub use explain::{ExplainRequest, Explanation, Recomputed};
pub use feed::{InboxStatus, Pending, SlotStatus};
pub use findings::Findings;
pub use guard::{Guard, Guarded, Permit};
pub use hooks::{Chain, ChainName};
pub use load::SourceRows;
pub use millrace_connectors::{choose_cryptography, finish_aborting_uploads};
pub use millrace_model::{Region, Tenant, Times};
pub use millrace_postgres::{Error as DatabaseError, Process, TextRows, sink::Cell, store};
pub use plugins::{Candidates, Resolved, STANDARD_PLUGINS};
pub use recompute::{RowChange, TableDifference};
pub use request::{CheckOptions, Checking, Purpose, RebuildRequest, RunRequest, TaskSet};
pub use retention::{Expired, Period, PeriodInForce, PeriodOrigin, ProposedSetting, RetainRequest, TenantPeriods};
pub use run_log::{RunLog, printed_by};
pub use sample::Sample;
pub use staleness::can_go_stale;
pub use status::{CheckpointStatus, OutputStatus, PipelineStatus, SealedHistory, TaskStatus};
pub use supervisor::{Call, Outcome};
pub use waiting::within;
