//! Change capture. The log says which rows changed, and those are read as they now are.
//!
//! ```text
//! a stretch of the log -+-> identities --> mirrors: read them again, remove what is not there -+-> checkpoints -> slot
//!                       +-> times -------> other outputs: rebuild those buckets ---------------+
//! ```
//!
//! Reading a row again does no harm, so a checkpoint moves only after its rows, and the slot only after every
//! checkpoint. Whenever the log does not tell enough, the output is rebuilt whole.

mod outlook;
mod ranges;
mod rebuild;
mod shards;
mod slots;
mod touched;

use std::time::Duration;

use itertools::Itertools;
use millrace_model::definition::Mode;
use millrace_postgres::{
    source::{Log, Position, Rows},
    store::StoredSlot,
};
pub(crate) use outlook::Looks;
pub use outlook::SlotStatus;
use ranges::Ranges;
use tokio::time::{Instant, sleep};
use touched::Touched;

use crate::{
    Engine, Error, Result, Scope,
    claim::Sink,
    export::{Export, Outlet},
    fault,
    pass::{PAGE, Pass, SourceState},
    plan::Plan,
};

/// How an output takes a change.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Upkeep {
    /// It has the latest version of each source row, under its identity.
    ByRow,
    /// Each stored row comes from the source rows of one time bucket.
    ByTime,
    Whole,
}

impl Upkeep {
    fn of(plan: &Plan, output: usize) -> Self {
        match plan.storage(output) {
            // An export says that a row has gone by its key, of which the log gives only the identity.
            storage if storage.export.is_some() => {
                let by_identity = storage.mirrors && storage.found_by.len() == plan.source.identity.len();
                if by_identity { Self::ByRow } else { Self::Whole }
            }
            storage if storage.mirrors => Self::ByRow,
            storage if storage.time.is_some() && plan.definition.source.time.is_some() => Self::ByTime,
            _ => Self::Whole,
        }
    }
}

impl Pass {
    /// Whether a live output takes a changed row in place of what it has under that identity.
    pub(crate) fn replaces_rows(&self, sink: &Sink) -> bool {
        self.plan.definition.source.mode == Mode::Changes
            && self.generation.is_none()
            && Upkeep::of(&self.plan, sink.output) == Upkeep::ByRow
    }

    fn only(&self, wanted: impl Fn(&Sink) -> bool) -> Self {
        Self { sinks: self.sinks.iter().filter(|sink| wanted(sink)).cloned().collect(), ..self.clone() }
    }

    fn kept(&self, how: Upkeep) -> Self {
        self.only(|sink| Upkeep::of(&self.plan, sink.output) == how)
    }
}

impl Engine {
    /// Takes in all that was committed before the call. The caller holds the pipeline's run lock.
    pub(crate) async fn follow(&self, live: &Pass) -> Result<()> {
        // One checkpoint serves all tenants, since a row can move between them.
        let live = &Pass { scope: Scope::default(), ..live.clone() };
        let log = self.checked_log(&live.plan).await?;
        self.check_shards_listed(live).await?;
        let slot = self.ready_slot(live, &log, false).await?;
        self.add_flags(live).await?;
        let goal = log.end().await?;
        self.copy(live, &log, slot).await?;
        live.kept(Upkeep::ByRow).replace_due_rows().await?;
        self.rebuild_due_rows(live, &log).await?;

        let (mut held_by, mut patience) = (None, Instant::now() + self.tuning().writer_wait.0);
        loop {
            let after = self.lowest_position(live).await?;
            fault::point("changes.before_advance").await?;
            // An export that is stalled takes no part in the run, but still needs the log.
            let every = self.defined_checkpoints(live.plan.reader()).await?;
            log.slot.advance(every.iter().filter_map(|checkpoint| checkpoint.position).fold(after, Ord::min)).await?;
            if after >= goal || held_by.is_some() {
                break;
            }
            let touched = Touched::read(live, &log, (after, goal), Some(self.tuning().commit_rows)).await?;
            if touched.stretch.held_by.is_some() && Instant::now() < patience {
                sleep(Duration::from_millis(20).max(touched.took)).await;
                continue;
            }
            held_by = touched.stretch.held_by;
            fault::point("changes.read").await?;
            self.take_in(live, &log, touched).await?;
            self.check_current(&live.plan, &Default::default()).await?;
            patience = Instant::now() + self.tuning().writer_wait.0;
        }
        self.note_holder(live, held_by).await
    }

    /// Fills the outputs that are new, or rebuilds all if the table has changed in a way that the log does not show.
    async fn copy(&self, live: &Pass, log: &Log<'_>, slot: StoredSlot) -> Result<()> {
        let (store, layout) = (self.store(), log.layout().await?);
        let checkpoints = store.checkpoints(&live.output_ids(), None).await?;
        let read =
            |sink: &Sink| checkpoints.iter().filter(|c| c.output_id == sink.id && c.position.is_some()).collect_vec();
        let is_new = |sink: &Sink| read(sink).iter().all(|checkpoint| checkpoint.shard != live.plan.shard);
        let followed = slot.layout.as_ref().is_some_and(|earlier| layout.follows(earlier));
        let (mut empty, mut filled) = (live.only(|_| false), live.only(|_| false));
        for sink in live.sinks.iter().filter(|sink| is_new(sink) || !followed) {
            let is_topic = matches!(sink.export(), Some(Export { outlet: Outlet::Topic(..), .. }));
            if is_topic && is_new(sink) && live.plan.definition.outputs[&live.plan.outputs[sink.output].name].adopt {
                let start = (sink.id, None, Some(self.copy_position(log).await?));
                store.add_checkpoints(&live.plan.shard, None, &[start]).await?;
                continue;
            }
            // Rows are merged straight in where the table has none, or only those of other shards.
            let direct = match sink.table() {
                _ if !is_new(sink) => false,
                _ if !read(sink).is_empty() => true,
                Some(table) => table.is_empty(&mut *store.database().connection().await?).await?,
                None => false,
            };
            if direct { &mut empty } else { &mut filled }.sinks.push(sink.clone());
        }
        if !empty.sinks.is_empty() || !filled.sinks.is_empty() {
            let position = self.copy_position(log).await?;
            if !empty.sinks.is_empty() {
                empty.read_once(Rows::All, position).await?;
            }
            self.rebuild_part(&filled, &[], position).await?;
        }
        // An export that is stalled has yet to be rebuilt.
        if slot.layout.as_ref() != Some(&layout) && (followed || live.sinks.len() == live.plan.stored().count()) {
            store.put_slot(&StoredSlot { layout: Some(layout), ..slot }).await?;
        }
        Ok(())
    }

    /// Where a read of the whole table that begins now leaves its checkpoint. If writers stay open, that is the
    /// slot's own position, and the changes since are taken in once more.
    async fn copy_position(&self, log: &Log<'_>) -> Result<Position> {
        match log.present(self.tuning().writer_wait.0).await? {
            Some(position) => Ok(position),
            None => Ok(log.slot.state().await?.and_then(|state| state.confirmed).ok_or_else(overtaken)?),
        }
    }

    async fn take_in(&self, live: &Pass, log: &Log<'_>, mut touched: Touched) -> Result<()> {
        let (stretch, checkpoints) = (touched.stretch, live.checkpoints().await?);
        let is_behind =
            |sink: &Sink| checkpoints.iter().any(|c| c.output_id == sink.id && c.position < Some(stretch.through));
        // Changes past a transaction that is held are taken in although the position stays.
        let behind = live.only(|sink| stretch.changes > 0 && (stretch.held_by.is_some() || is_behind(sink)));
        let [by_row, by_time, whole] = touched.divide(&behind);

        if !by_row.sinks.is_empty() {
            let most = self.tuning().commit_rows.min(PAGE as u64) as usize;
            while let Some(identities) = touched.identities(log, most).await? {
                live.journal.expect(identities.len() as u64);
                by_row.replace(self.load_moved(&by_row, identities).await?).await?;
            }
            by_row.skip_to(stretch.through).await?;
        }
        self.rebuild_part(&by_time, &touched.ranges.unwrap_or_default(), stretch.through).await?;
        if !whole.sinks.is_empty() {
            // It sees more than this stretch, and need not be rebuilt for each of those that follow.
            let present = log.present(Duration::ZERO).await?;
            self.rebuild_part(&whole, &[], present.unwrap_or(stretch.through)).await?;
        }
        live.skip_to(stretch.through).await
    }

    /// Rebuilds the part of outputs other than mirrors where rows wait or are to be replayed, once any is due.
    async fn rebuild_due_rows(&self, live: &Pass, log: &Log<'_>) -> Result<()> {
        for how in [Upkeep::ByTime, Upkeep::Whole] {
            let pass = live.kept(how);
            if pass.sinks.is_empty() || !pass.has_due_rows().await? {
                continue;
            }
            let checkpoints = pass.checkpoints().await?;
            let times = self.store().pending_times(&checkpoints.iter().map(|c| c.id).collect_vec()).await?;
            let mut ranges = Ranges::of(&pass);
            times.into_iter().for_each(|time| ranges.add(time));
            let (ranges, position) = match ranges.finish().filter(|_| how == Upkeep::ByTime) {
                Some(ranges) => (ranges, self.lowest_position(&pass).await?),
                None => (Vec::new(), self.copy_position(log).await?),
            };
            self.rebuild_part(&pass, &ranges, position).await?;
        }
        Ok(())
    }

    async fn lowest_position(&self, live: &Pass) -> Result<Position> {
        let checkpoints = live.checkpoints().await?;
        let lowest = checkpoints.iter().map(|checkpoint| checkpoint.position).min().flatten();
        lowest.filter(|_| checkpoints.len() == live.sinks.len()).ok_or_else(overtaken)
    }

    /// Adds the columns that flag rows which have gone.
    async fn add_flags(&self, live: &Pass) -> Result<()> {
        for sink in &live.sinks {
            let gone = &live.plan.definition.outputs[&live.plan.outputs[sink.output].name].gone;
            if let Some((name, table)) =
                gone.as_ref().zip(sink.table()).filter(|(name, it)| !it.all_columns.contains(name))
            {
                let mut tx = self.store().begin().await?;
                table.add_gone_column(&mut tx, name).await?;
                tx.end("commit").await?;
            }
        }
        Ok(())
    }

    async fn note_holder(&self, live: &Pass, xid: Option<u32>) -> Result<()> {
        let held_by = xid.map(|xid| format!("transaction {xid}, whose commit is not visible yet"));
        if let Some(holder) = &held_by {
            live.journal.warn(format!("the checkpoint in the log of {} stays before {holder}", live.plan.source.label));
        }
        let before: SourceState = self.store().source_state(&live.plan.name, &live.plan.shard).await?;
        if before.held_by != held_by {
            self.store()
                .put_source_state(&live.plan.name, &live.plan.shard, &SourceState { held_by, ..before })
                .await?;
        }
        Ok(())
    }
}

/// What the run began with has gone. It begins again, and then finds the cause.
fn overtaken() -> Error {
    millrace_postgres::Error::Fenced.into()
}
