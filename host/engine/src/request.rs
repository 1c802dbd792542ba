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
    /// Default: every shard and tenant.
    pub tasks: Option<TaskSet>,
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
    /// Whether nobody has asked for it. It then removes no row for the lack of its parent.
    pub automatic: bool,
}

/// What is done with the difference between a recompute and the live rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// A run writes it, to take in rows that have changed.
    Update,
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
        self.purpose == Purpose::Reset && self.region.is_whole()
    }
}

impl Purpose {
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Update | Self::Reset)
    }

    pub(crate) fn run_kind(self) -> RunKind {
        match self {
            Self::Update => RunKind::Incremental,
            Self::Reset => RunKind::Reset,
            Self::Verify => RunKind::Verify,
            Self::Diff => RunKind::Diff,
        }
    }
}
