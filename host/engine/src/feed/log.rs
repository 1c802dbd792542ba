//! The feed of PostgreSQL's log. It only says which rows changed, and those are read as they now are.
//!
//! Reading a row again does no harm, so a checkpoint moves only after its rows, and the slot only after every
//! checkpoint. Whatever the log does not tell is reported as unknown.

mod check;
mod poll;
mod slots;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use async_trait::async_trait;
use itertools::Itertools;
use millrace_model::Times;
use millrace_postgres::{
    source::{Log, LogSegment, Position, Source},
    store::StoredSlot,
};
pub use slots::SlotStatus;
use slots::Slots;
pub(crate) use slots::release_slots;
use tokio::time::{Instant, sleep};

use super::{
    changed_rows::{self, Identities},
    protocol::{ChangeFeed, Exclusion, Pending, Start, Update},
};
use crate::{
    change::{Action, ChangeSet, Dirty, RowSet, choose},
    context::Context,
    error::{Error, Result},
    fault,
    findings::Findings,
    hints,
    load::RunContext,
    plan::{PipelineShard, Plan},
    request::{CheckOptions, Purpose, RebuildRequest, RunRequest},
    run_log::{RunLog, Work},
    sink::{self, OpenOutput},
    source_state::SourceState,
};

pub(super) struct LogFeed {
    slots: Slots,
    phase: Phase,
    /// The end of the log when the run began.
    goal: Position,
    queued: VecDeque<Update>,
    identities: Identities,
}

enum Phase {
    NewOutputs,
    /// Once the queued copies have landed, the slot is recorded so.
    DueRows(Option<Box<StoredSlot>>),
    /// `held_by` is the transaction that ended the last segment, if one did.
    Segments {
        held_by: Option<u32>,
    },
    Done,
}

impl LogFeed {
    pub fn new(cx: &Context, at: &PipelineShard) -> Self {
        let slots = Slots { cx: cx.clone(), at: at.clone() };
        Self {
            slots,
            phase: Phase::NewOutputs,
            goal: Position(0),
            queued: VecDeque::new(),
            identities: Identities::default(),
        }
    }

    /// Queues a copy for the outputs that are new, or for all if the table has changed in a way that the log does not
    /// show. Gives the slot as it is to be recorded afterwards, if that differs.
    async fn queue_copies(&mut self, live: &RunContext) -> Result<Option<StoredSlot>> {
        let store = &live.cx.store;
        let plan = &live.plan;
        let log = self.slots.checked_log(plan).await?;
        let checkpoints = store.checkpoints().of(&live.output_ids(), None).await?;
        let listed = plan.definition.source.shards();
        if checkpoints.iter().any(|c| c.position.is_some() && listed.iter().all(|shard| shard.name != c.shard)) {
            return Err(Error::Refused(format!(
                "the tables hold rows of a database that the source no longer lists under that name\n  \
                 help: list it as before, or rebuild with `millrace run {} --reset --allow-loss`",
                plan.name
            )));
        }
        let slot = self.slots.ready(live, &log, false).await?;
        self.goal = log.end().await?;

        let layout = log.layout().await?;
        let furthest = checkpoints.iter().filter(|c| c.shard == plan.shard).filter_map(|c| c.position).max();
        let is_followed = match &slot.layout {
            Some(earlier) => log.follows(&layout, earlier, furthest).await?,
            None => false,
        };
        let mut merged = Vec::new();
        let mut recomputed = Vec::new();
        for output in &live.outputs {
            let read = checkpoints.iter().filter(|c| c.output_id == output.id && c.position.is_some()).collect_vec();
            if read.iter().any(|checkpoint| checkpoint.shard == plan.shard) {
                recomputed.extend((!is_followed).then_some(output.id));
            } else if plan.definition_of(output.index).adopt && !output.sink.is_readable() {
                let start = (output.id, None, Some(copy_position(live, &log).await?));
                store.checkpoints().add(&plan.shard, None, &[start]).await?;
            } else if !read.is_empty() && !plan.dedupes_recomputes()
                || read.is_empty() && is_empty_table(live, output).await?
            {
                // It has no rows, or only those of other shards.
                merged.push(output.id);
            } else {
                recomputed.push(output.id);
            }
        }
        if !merged.is_empty() || !recomputed.is_empty() {
            let through = Some(copy_position(live, &log).await?);
            let all = ChangeSet { through, appended: Some(RowSet::All), ..ChangeSet::default() };
            for (ids, changes) in [(merged, all), (recomputed, ChangeSet::unknown(through))] {
                self.queued.push_back(Update { outputs: live.only(|output| ids.contains(&output.id)), changes });
            }
        }
        // An export that is stalled has yet to be recomputed.
        let is_known = is_followed || live.outputs.len() == plan.stored().count();
        Ok((is_known && slot.layout.as_ref() != Some(&layout)).then_some(StoredSlot { layout: Some(layout), ..slot }))
    }

    /// Moves the slot up to the checkpoints, and queues the segment that follows them.
    async fn queue_segment(&mut self, live: &RunContext, held_by: Option<u32>) -> Result<Phase> {
        let log = self.slots.log(&live.plan.source).await?;
        let after = live.lowest_position().await?;
        fault::point("changes.before_advance").await?;
        // An export that is stalled takes no part in the run, but still needs the log.
        let every = self.slots.checkpoints().await?;
        log.slot.advance(every.iter().filter_map(|checkpoint| checkpoint.position).fold(after, Ord::min)).await?;
        if after >= self.goal || held_by.is_some() {
            note_holder(live, held_by).await?;
            return Ok(Phase::Done);
        }
        live.plan.check_current(&live.cx, &Default::default()).await?;
        let deadline = Instant::now() + live.cx.tuning.writer_wait.0;
        let (segment, changes, identities) = loop {
            let started = Instant::now();
            let read = read(live, &log, after..self.goal, Some(live.cx.tuning.commit_rows)).await?;
            if read.0.held_by.is_none() || Instant::now() >= deadline {
                break read;
            }
            sleep(Duration::from_millis(20).max(started.elapsed())).await;
        };
        fault::point("changes.read").await?;
        let checkpoints = live.checkpoints().await?;
        let is_behind = |id| checkpoints.iter().any(|c| c.output_id == id && c.position < Some(segment.through));
        // Changes past a transaction that is held are taken in although the position stays.
        let outputs = live.only(|output| segment.held_by.is_some() || is_behind(output.id));
        self.identities = identities;
        match changes.times {
            Dirty::Unknown => self.queued.extend(changed_rows::by_digests(outputs, changes).await?),
            _ => self.queued.push_back(Update { outputs, changes }),
        }
        Ok(Phase::Segments { held_by: segment.held_by })
    }
}

#[async_trait]
impl ChangeFeed for LogFeed {
    async fn describe(&self) -> Result<Source> {
        self.slots.at.describe(&self.slots.cx).await
    }

    async fn pending(&self, _: &RunRequest) -> Result<Pending> {
        let source = self.describe().await?;
        let readiness = sink::readiness(&self.slots.cx, &self.slots.at, &source).await?;
        let mut pending = poll::pending(&self.slots, &source, readiness.is_ready).await?;
        pending.has_other_work |=
            pending == Pending::default() && hints::is_pending(&self.slots.cx, &self.slots.at, &source).await?;
        Ok(pending)
    }

    fn exclusion(&self) -> Exclusion {
        // One shard's run may read the others: to recompute what they all add to, or to find a row that has moved.
        Exclusion::Pipeline
    }

    async fn begin(&mut self, request: &RunRequest, _: &RunLog) -> Result<Option<Start>> {
        let source = self.describe().await?;
        let look = hints::look(&self.slots.cx, &self.slots.at, &source, None, request.checking).await?;
        Ok(Some(Start { source, adoptable: None, look }))
    }

    async fn next(&mut self, live: &RunContext) -> Result<Option<Update>> {
        while self.queued.is_empty() {
            self.phase = match std::mem::replace(&mut self.phase, Phase::Done) {
                Phase::NewOutputs => Phase::DueRows(self.queue_copies(live).await?.map(Box::new)),
                Phase::DueRows(slot) => {
                    if let Some(slot) = slot {
                        live.cx.store.slots().put(&slot).await?;
                    }
                    self.queued.extend(changed_rows::due_rows(live).await?);
                    Phase::Segments { held_by: None }
                }
                Phase::Segments { held_by } => self.queue_segment(live, held_by).await?,
                Phase::Done => break,
            };
        }
        Ok(self.queued.pop_front())
    }

    async fn next_identities(&mut self, live: &RunContext) -> Result<Option<Vec<Vec<String>>>> {
        self.identities.next_page(live).await
    }

    /// Such a read sees more than the latest segment, and need not be repeated for each of those that follow.
    async fn present(&self, live: &RunContext, through: Option<Position>) -> Result<Option<Position>> {
        Ok(self.slots.log(&live.plan.source).await?.present(Duration::ZERO).await?.or(through))
    }

    /// It reads the table once, with the live runs fenced, so no rebuild needs the slot to hold anything back for it.
    async fn fill(&self, live: &RunContext, shadow: &RunContext, request: &RebuildRequest) -> Result<()> {
        if request.purpose != Purpose::Reset {
            let checkpoints = live.checkpoints().await?.iter().map(|checkpoint| checkpoint.id).collect_vec();
            let withheld = Arc::new(live.cx.store.ledger().pending_rows(&checkpoints).await?);
            return RunContext { withheld, ..shadow.clone() }.load_region(None).await;
        }
        if self.slots.at.shard.retired {
            // It has no slot, since no run would move one on.
            return shadow.load_region(Some(Position::BEFORE_ANY_LOG)).await;
        }
        let log = self.slots.checked_log(&live.plan).await?;
        self.slots.ready(live, &log, request.is_whole_reset()).await?;
        shadow.load_region(Some(copy_position(live, &log).await?)).await
    }

    /// A comparison would take such a row for a difference, and a reset of a part could meet one that has moved there.
    async fn reconcile(&self, live: &RunContext, shadow: &RunContext, request: &RebuildRequest) -> Result<()> {
        if self.slots.at.shard.retired || request.replaces_outputs() {
            return Ok(());
        }
        let log = self.slots.log(&live.plan.source).await?;
        let health = self.slots.health(&log).await?;
        let is_intact = health.fault.is_none() && health.follows(&log.layout().await?);
        let Some(after) = health.lowest.filter(|_| is_intact) else {
            live.warn_of_later_changes();
            return Ok(());
        };
        let (_, changes, mut identities) = read(live, &log, after..log.end().await?, None).await?;
        let mut tx = live.cx.store.begin().await?;
        let mut mirrors = Vec::new();
        for (output, shadowed) in live.outputs.iter().zip(&shadow.outputs) {
            let tables = output.sink.table().zip(shadowed.sink.table());
            let mut extent = live.plan.extent(output.index, &live.region);
            match (choose(live.plan.strategy(output.index), &changes).pop(), tables) {
                (Some(Action::ReplaceKeys(_)), Some(tables)) => mirrors.push((output, tables, extent)),
                (None, _) => {}
                _ if request.purpose == Purpose::Reset => {}
                (Some(Action::Recompute(times @ Times::Only(_))), Some((table, shadow))) => {
                    extent.region.times = times;
                    shadow.copy_from_live(&mut tx, table, &extent, None).await?;
                }
                _ => live.warn_of_later_changes(),
            }
        }
        while let Some(page) = identities.next_page(live).await? {
            for (output, (table, shadow), extent) in &mirrors {
                shadow.copy_from_live(&mut tx, table, extent, Some(&live.replaced(output, page.clone()))).await?;
            }
        }
        Ok(tx.commit().await?)
    }

    async fn check(&self, plan: &Plan, options: CheckOptions, findings: &mut Findings) -> Result<()> {
        check::state_guarantee(&self.slots, plan, options, findings).await
    }

    async fn record_health(&self) -> Result<()> {
        self.slots.record_status().await
    }
}

/// The changes in a range of the log, up to the transaction that makes `limit` of them.
async fn read(
    live: &RunContext,
    log: &Log<'_>,
    range: std::ops::Range<Position>,
    limit: Option<u64>,
) -> Result<(LogSegment, ChangeSet, Identities)> {
    live.log.doing("reading the log");
    let started = std::time::Instant::now();
    let (segment, mut changes, identities) = changed_rows::collect(live, |rows| log.read(range, limit, rows)).await?;
    live.log.stage(None, "decode", Work::since(started, segment.changes));
    changes.through = Some(segment.through);
    if segment.changes == 0 {
        changes.times = Dirty::Nothing;
        return Ok((segment, changes, identities));
    }
    changes.keys = if segment.any_row { Dirty::Unknown } else { Dirty::Only(RowSet::Listed) };
    if segment.any_time {
        changes.times = Dirty::Unknown;
    }
    Ok((segment, changes, identities))
}

/// Where a read of the whole table that begins now leaves its checkpoint. If writers stay open, that is the slot's own
/// position, and the changes since are taken in once more.
async fn copy_position(live: &RunContext, log: &Log<'_>) -> Result<Position> {
    match log.present(live.cx.tuning.writer_wait.0).await? {
        Some(position) => Ok(position),
        None => log.slot.state().await?.and_then(|state| state.confirmed).ok_or(Error::Overtaken),
    }
}

async fn is_empty_table(live: &RunContext, output: &OpenOutput) -> Result<bool> {
    let Some(table) = output.sink.table() else { return Ok(false) };
    Ok(table.is_empty(&mut *live.cx.store.database().connection().await?).await?)
}

async fn note_holder(live: &RunContext, xid: Option<u32>) -> Result<()> {
    let store = &live.cx.store;
    let plan = &live.plan;
    let held_by = xid.map(|xid| format!("transaction {xid}, whose commit is not visible yet"));
    if let Some(holder) = &held_by {
        live.log.warn(format!("the checkpoint in the log of {} stays before {holder}", plan.source.label));
    }
    let before: SourceState = store.sources().state(&plan.name, &plan.shard).await?;
    if before.held_by != held_by {
        store.sources().put_state(&plan.name, &plan.shard, &SourceState { held_by, ..before }).await?;
    }
    Ok(())
}
