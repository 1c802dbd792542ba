//! What the engine asks of a feed.
//!
//! ```text
//! a run:       exclusion -> begin -> next, next_identities ... until None -> end
//! a rebuild:   before_rebuild -> describe -> fill -> reconcile -> after_rebuild
//! ```

use async_trait::async_trait;
use millrace_postgres::source::{Position, Source};

use crate::{
    change::ChangeSet,
    error::Result,
    findings::Findings,
    hints::Look,
    load::RunContext,
    plan::Plan,
    request::{CheckOptions, RebuildRequest, RunRequest},
    run_log::RunLog,
};

/// One shard of one pipeline, for one piece of work.
#[async_trait]
pub(crate) trait ChangeFeed: Send + Sync {
    /// The rows as SQL can read them.
    async fn describe(&self) -> Result<Source>;

    /// Looks for work. It is far cheaper than a run.
    async fn pending(&self, request: &RunRequest) -> Result<Pending>;

    fn exclusion(&self) -> Exclusion;

    /// Settles how far this run reads. Gives `None` if there is nothing to do, so that no plugin need be opened.
    async fn begin(&mut self, request: &RunRequest, log: &RunLog) -> Result<Option<Start>>;

    /// Gives `None` once the outputs have all that was committed before [`Self::begin`]. Calling it again says that
    /// the last update has landed.
    async fn next(&mut self, live: &RunContext) -> Result<Option<Update>>;

    /// The next page of the rows that the latest update lists, spelt as the ledger has them.
    async fn next_identities(&mut self, _live: &RunContext) -> Result<Option<Vec<Vec<String>>>> {
        Ok(None)
    }

    /// Where a read of the whole source that begins now leaves its checkpoints, given the latest update's position.
    async fn present(&self, _live: &RunContext, through: Option<Position>) -> Result<Option<Position>> {
        Ok(through)
    }

    /// Is told how a run that began has ended, and gives how it is recorded.
    async fn end(&mut self, result: Result<()>, _request: &RunRequest, _log: &RunLog) -> Result<()> {
        result
    }

    /// Makes every row readable. The caller holds the rebuild's lock.
    async fn before_rebuild(&self, _request: &RebuildRequest, _log: &RunLog) -> Result<()> {
        Ok(())
    }

    /// Reads into `shadow` as far as it may for now. Unless the plan recomputes, it is called again to catch up.
    async fn fill(&self, live: &RunContext, shadow: &RunContext, request: &RebuildRequest) -> Result<()>;

    /// Once every shard is read, has `shadow` agree with the live tables about rows that runs have yet to take in.
    async fn reconcile(&self, _live: &RunContext, _shadow: &RunContext, _request: &RebuildRequest) -> Result<()> {
        Ok(())
    }

    /// The rebuild has been committed, and its locks are still held.
    async fn after_rebuild(&self, _request: &RebuildRequest, _log: &RunLog) {}

    /// States the guarantee, what stands in its way, and what would make runs cheaper.
    async fn check(&self, plan: &Plan, options: CheckOptions, findings: &mut Findings) -> Result<()>;

    /// Has the last word on what `check` has found, even if the pipeline could not be planned.
    async fn amend_findings(&self, found: Result<Findings>) -> Result<Findings> {
        found
    }

    /// Stores what `status` is to show of the feed's hold on its source.
    async fn record_health(&self) -> Result<()> {
        Ok(())
    }
}

/// What a run would find to do. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pending {
    /// The position of the newest row that may be unread.
    pub newest: Option<i64>,
    /// Whether there are rows to try again or tables to make, or there is no cursor to tell by.
    pub has_other_work: bool,
}

/// What a run must have to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exclusion {
    Pipeline,
    Shard,
    /// Its tenants of its shard.
    Tenants,
}

/// A run that has something to do.
pub(crate) struct Start {
    pub source: Source,
    /// The position that a filled table is taken to cover, if an output adopts one.
    pub adoptable: Option<Position>,
    /// None if neither the source nor its parents are checked.
    pub look: Option<Look>,
}

/// Some changes, and the outputs that have yet to take them in.
pub(crate) struct Update {
    pub outputs: RunContext,
    pub changes: ChangeSet,
}

impl Pending {
    pub(crate) const OTHER_WORK: Self = Self { newest: None, has_other_work: true };
}
