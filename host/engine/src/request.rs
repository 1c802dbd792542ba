//! What callers ask the engine to do.

use millrace_model::{Region, Tenant};
use millrace_postgres::store::RunKind;

use crate::plugins::Candidates;

#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// Only this tenant, where tenants have checkpoints of their own.
    pub tenant: Option<Tenant>,
    /// Whether to take over tables that are already filled.
    pub adopt: bool,
    pub checking: Checking,
    /// Default: every shard and tenant.
    pub tasks: Option<TaskSet>,
}

/// When a run checks a source that shows signs of changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checking {
    WithinBudget,
    /// Also beyond the budget, if that takes little time.
    #[default]
    IfQuick,
    Always,
}

/// The part of a pipeline that one run is to bring up to date.
#[derive(Clone, Debug, Default)]
pub struct TaskSet {
    /// Empty if the source has no shards.
    pub shard: String,
    /// Default: all.
    pub tenants: Option<Vec<Tenant>>,
}

#[derive(Clone, Debug, Default)]
pub struct RebuildRequest {
    pub purpose: Purpose,
    /// Any other pipeline that writes one of their tables is rebuilt with them.
    pub pipelines: Vec<String>,
    pub region: Region,
    pub candidates: Candidates,
    /// The version that is left, if a reset activates its candidate as a rollback.
    pub rolls_back_from: Option<u32>,
    /// How many rows of each kind of change to show for each table.
    pub samples: u32,
    /// Whether a reset may remove metrics whose raw rows are gone.
    pub allow_loss: bool,
    /// Whether a reset leaves those as they are, and rebuilds the rest.
    pub keep_history: bool,
    /// The names of the outputs to rebuild. Default: all.
    pub outputs: Vec<String>,
    /// The names of the columns that a reset writes. Default: whole rows.
    pub columns: Vec<String>,
}

/// What is done with the difference between a recompute and the live rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// A run writes it, to take in rows that have changed.
    Update,
    /// A run writes it, because counted rows no longer give their digests, and keeps the rows that it replaces.
    Repair,
    /// Seals the figures that count rows which are no longer there, and keeps only the digests.
    Baseline,
    /// Writes it, and activates the candidates with it.
    Reset,
    /// Reports it, overlooking what rounding and the inner form of sketches explain.
    #[default]
    Verify,
    /// Reports it for the candidates.
    Diff,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CheckOptions {
    /// Whether to try every tenant's lookups too, as a run does only for those that it reads.
    pub all_tenants: bool,
    /// Whether the tables are about to be replaced, so that what they hold does not matter.
    pub before_reset: bool,
}

impl RebuildRequest {
    pub(crate) fn is_whole_reset(&self) -> bool {
        self.replaces_outputs() && self.outputs.is_empty()
    }

    /// Whether nothing is left of what its outputs held.
    pub(crate) fn replaces_outputs(&self) -> bool {
        self.moves_checkpoints() && self.region.is_whole()
    }

    /// Whether a reset reads as far as the source goes. Otherwise it covers just the rows that runs have counted.
    pub(crate) fn moves_checkpoints(&self) -> bool {
        self.purpose == Purpose::Reset && !self.region.is_ranged() && !self.keep_history && self.columns.is_empty()
    }
}

impl Purpose {
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Update | Self::Repair | Self::Reset)
    }

    pub(crate) fn run_kind(self) -> RunKind {
        match self {
            Self::Update | Self::Repair | Self::Baseline => RunKind::Incremental,
            Self::Reset => RunKind::Reset,
            Self::Verify => RunKind::Verify,
            Self::Diff => RunKind::Diff,
        }
    }
}
