//! Reset, verify and diff, where changes are captured. Each reads the table once, with the live runs fenced, so no
//! rebuild ever needs the slot to hold anything back for it.

use std::sync::Arc;

use itertools::Itertools;
use millrace_model::definition::Mode;
use millrace_postgres::{sink::Extent, source::Position};

use super::Touched;
use crate::{
    Engine, Purpose, RebuildRequest, Result,
    claim::Sink,
    pass::{PAGE, Pass},
    shards::shard_named,
};

impl Engine {
    /// Fills a rebuild's tables. The caller holds the pipeline's run lock.
    pub(crate) async fn rebuild_captured(&self, (live, aside): (&Pass, &Pass), request: &RebuildRequest) -> Result<()> {
        let retired = shard_named(&live.plan.definition, &live.plan.shard)?.retired;
        if request.purpose != Purpose::Reset {
            let checkpoints = live.checkpoints().await?.iter().map(|checkpoint| checkpoint.id).collect_vec();
            let withheld = Arc::new(self.store().pending_rows(&checkpoints).await?);
            return Pass { withheld, ..aside.clone() }.read_all(None).await;
        }
        if retired {
            // It has no slot, since no run would move one on.
            return aside.read_all(Some(Position(0))).await;
        }
        let log = self.checked_log(&live.plan).await?;
        self.ready_slot(live, &log, request.scope.is_whole()).await?;
        aside.read_all(Some(self.copy_position(&log).await?)).await
    }

    /// Has a finished rebuild agree with the live tables about what has changed since their checkpoints, where those
    /// stay. A comparison would take it for a difference, and a reset of a part could meet a row that has moved there.
    pub(crate) async fn overlook_changes(&self, (live, aside): (&Pass, &Pass), request: &RebuildRequest) -> Result<()> {
        let (plan, store, reset) = (&live.plan, self.store(), request.purpose == Purpose::Reset);
        let captures =
            plan.definition.source.mode == Mode::Changes && !shard_named(&plan.definition, &plan.shard)?.retired;
        if !captures || reset && request.scope.is_whole() {
            return Ok(());
        }
        let log = &self.log(plan.reader(), &plan.source).await?;
        let unsure = || {
            let label = &plan.source.label;
            live.journal.warn(format!("rows of {label} have changed since the last run, and may differ for that"));
        };
        let standing = self.standing(plan.reader(), log).await?;
        let followed = standing.slot.as_ref().and_then(|slot| slot.layout.as_ref());
        let layout = log.layout().await?;
        let intact = standing.fault.is_none() && followed.is_some_and(|earlier| layout.follows(earlier));
        let Some(after) = standing.lowest.filter(|_| intact) else {
            unsure();
            return Ok(());
        };
        let mut touched = Touched::read(live, log, (after, log.end().await?), None).await?;
        if touched.stretch.changes == 0 {
            return Ok(());
        }
        let [by_row, by_time, whole] = touched.divide(aside).map(|part| {
            let twins = |rebuilt: Sink| {
                let sink = live.sinks.iter().find(|sink| sink.id == rebuilt.id)?;
                Some((sink, sink.table()?, rebuilt.table()?.clone()))
            };
            part.sinks.into_iter().filter_map(twins).collect_vec()
        });
        if !reset && (!whole.is_empty() || aside.sinks.iter().any(|sink| plan.storage(sink.output).export.is_some())) {
            unsure();
        }
        let mut tx = store.begin().await?;
        for (sink, table, rebuilt) in by_time.into_iter().filter(|_| !reset).collect_vec() {
            let ranges = touched.ranges.clone().unwrap_or_default();
            let extent = Extent { ranges, ..live.scope.extent(plan, sink.output) };
            rebuilt.concede(&mut tx, table, &extent, None).await?;
        }
        while let Some(identities) = touched.identities(log, PAGE).await? {
            for (sink, table, rebuilt) in &by_row {
                let (extent, rows) = (live.scope.extent(plan, sink.output), live.replaced(sink, identities.clone()));
                rebuilt.concede(&mut tx, table, &extent, Some(&rows)).await?;
            }
        }
        Ok(tx.end("commit").await?)
    }
}
