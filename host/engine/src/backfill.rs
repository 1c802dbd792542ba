//! Fills a new output whose source has been purged: from the table that feeds it, or else in part, saying so.

use itertools::Itertools;

use crate::{
    error::Result,
    history::{Replaced, Sealed, note_purges},
    load::RunContext,
    repair,
    sink::OpenOutput,
    supervisor::Attempt,
    update::other_shards,
};

const INCOMPLETE: &str = "it lacks the rows that had left the source before it was filled";

/// The outputs that are about to get their first rows, although the source no longer has all that others count.
#[derive(Default)]
pub(crate) struct Backfill {
    /// Each after the one that feeds it.
    from_tables: Vec<OpenOutput>,
    incomplete: Vec<OpenOutput>,
}

impl Backfill {
    /// Takes the outputs that it will fill out of `live`.
    pub async fn plan(live: &mut RunContext) -> Result<Self> {
        let store = live.cx.store.clone();
        let plan = live.plan.clone();
        let mut backfill = Self::default();
        if !plan.has_digests() || plan.capabilities().deletes {
            return Ok(backfill);
        }
        let checkpoints = store.checkpoints().of(&live.output_ids(), None).await?;
        let is_new = |output: &OpenOutput| checkpoints.iter().all(|checkpoint| checkpoint.output_id != output.id);
        if !live.outputs.iter().any(is_new) {
            return Ok(backfill);
        }
        note_purges(live, Replaced::Refuse).await?;
        let registered = store.outputs().list().await?;
        let removals = store.history().removals(&plan.name).await?;
        let is_purged = removals.tenants.iter().any(|(tenant, newest)| *newest >= plan.source.horizon.of(tenant));
        for output in live.outputs.iter().filter(|output| is_new(output)).collect_vec() {
            let is_sole_writer =
                |it: &&OpenOutput| registered.iter().filter(|o| o.registration.sink == it.sink.name()).count() == 1;
            let is_filled =
                |it: &&OpenOutput| !is_new(it) || backfill.from_tables.iter().any(|filled| filled.id == it.id);
            let feeder = live
                .stored_feeder(output)
                .filter(is_filled)
                .filter(is_sole_writer)
                .filter(|_| !plan.capabilities().updates);
            let is_adopted = registered.iter().any(|stored| stored.id == output.id && stored.awaits_digests);
            match feeder {
                _ if is_adopted => {}
                Some(feeder) if is_purged || !Sealed::of(live, feeder).await?.ranges.is_empty() => {
                    backfill.from_tables.push(output.clone())
                }
                _ if is_purged => backfill.incomplete.push(output.clone()),
                _ => {}
            }
        }
        live.outputs.retain(|output| backfill.from_tables.iter().all(|later| later.id != output.id));
        Ok(backfill)
    }

    /// Whether the feeders' tables must be checked first.
    pub fn reads_tables(&self) -> bool {
        !self.from_tables.is_empty()
    }

    /// Once the incomplete outputs have their checkpoints.
    pub async fn mark_incomplete(&self, live: &RunContext) -> Result<()> {
        for output in &self.incomplete {
            live.log.warn(format!("{} is incomplete: {INCOMPLETE}", output.sink.label()));
            let mut tx = live.cx.store.begin().await?;
            live.cx.store.checkpoints().mark_unrepaired(&mut tx, output.id, &[None], INCOMPLETE).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// Once the outputs in `live` are up to date.
    pub async fn fill(self, live: &RunContext, attempt: &Attempt) -> Result<()> {
        if self.from_tables.is_empty() {
            return Ok(());
        }
        let mut locks = attempt.locks.lock().await;
        locks.end_run().await?;
        locks.run(std::slice::from_ref(&live.plan.name)).await?;
        drop(locks);
        let outputs = [live.outputs.clone(), self.from_tables.clone()].concat();
        let all =
            RunContext { outputs, region: Default::default(), tenants: None, log: live.log.aside(), ..live.clone() };
        for output in &self.from_tables {
            let feeder = all.stored_feeder(output).expect("it was found before");
            // Another shard's run may have come first.
            if live.cx.store.checkpoints().of(&[output.id], None).await?.is_empty() {
                all.load_stored(feeder, output).await?;
                live.log.note(format!("{} was filled from {}", output.sink.label(), feeder.sink.label()));
            }
            let own = all.only(|it| it.id == output.id);
            for shard in other_shards(&own).await?.iter().chain([&own]).collect_vec() {
                repair::rescan(shard).await?;
            }
        }
        Ok(())
    }
}
