//! Gives digests to figures that have none, or whose digests cover other columns. No figure is rewritten.

use itertools::Itertools;
use millrace_model::Region;

use super::{Writers, sent};
use crate::{
    error::Result,
    history::{Replaced, Review, has_lost_oldest, note_older_buckets, note_purges},
    load::RunContext,
    request::{Purpose, RebuildRequest},
    staleness,
    supervisor::Attempt,
};

/// Whether each output's digests cover what a scan would.
pub(super) async fn is_comparable(live: &RunContext) -> Result<bool> {
    let checkpoints =
        if live.plan.has_digests() && live.region.is_whole() { live.checkpoints().await? } else { Vec::new() };
    Ok(live.outputs.iter().all(|output| {
        let basis = live.plan.digest_basis(output.index);
        let mut own = checkpoints.iter().filter(|checkpoint| checkpoint.output_id == output.id);
        own.all(|checkpoint| checkpoint.digested.iter().all(|digested| *digested == basis))
    }))
}

/// Takes the source as it is for what was counted. If it `may_have_changed`, what has is then not known.
pub(super) async fn replace_digests(review: &Review, may_have_changed: bool) -> Result<()> {
    let Review { live, output, .. } = review;
    if !live.region.is_whole() {
        return Ok(());
    }
    let store = &live.cx.store;
    let own =
        live.only(|it| it.id == output.id).checkpoints().await?.iter().map(|checkpoint| checkpoint.id).collect_vec();
    let mut tx = store.begin().await?;
    review.accept(&mut tx).await?;
    sent::take_as_sent(review, &mut tx).await?;
    store.checkpoints().note_digested(&mut tx, &own, &live.plan.digest_basis(output.index), true).await?;
    store.outputs().set_awaits_digests(&mut tx, output.id, false).await?;
    if may_have_changed {
        let why = "the source may have changed at the same time as what is read of it";
        store.checkpoints().mark_unrepaired(&mut tx, output.id, &[None], why).await?;
    }
    Ok(tx.commit().await?)
}

/// Where a run recomputes, it must know first what has been purged.
pub(crate) async fn digest_before_load(run: &RunContext) -> Result<()> {
    if !run.plan.recomputes() {
        return Ok(());
    }
    let checkpoints = run.checkpoints().await?;
    note_older_buckets(
        &run.only(|it| checkpoints.iter().all(|c| c.output_id != it.id || c.digested.as_deref() == Some(""))),
    )
    .await?;
    rescan(&undigested(run).await?).await?;
    // A row that has just got an old time would pass for the oldest that the purge has left. The digests show better.
    if run.plan.notices_purges() && !run.plan.definition.source.follows_deletes() && has_lost_oldest(run).await? {
        let live = RunContext { log: run.log.aside(), ..run.clone() };
        let found = live.scan(None).await?.digests;
        note_purges(&live, Replaced::Refuse).await?;
        for (output, found) in live.outputs.iter().zip(found) {
            Review::new(&live, output, found, i64::MIN).await?;
        }
        run.log.take_notes(&live.log);
    }
    Ok(())
}

/// Figures that were adopted, or counted by an earlier release, are compared with a recompute. Those that count rows
/// which are no longer there are sealed.
pub(crate) async fn digest_after_load(run: &RunContext, attempt: &Attempt) -> Result<()> {
    let live = undigested(run).await?;
    if live.outputs.is_empty() {
        return Ok(());
    }
    run.log.doing("taking the first digests");
    let mut locks = attempt.locks.lock().await;
    locks.end_run().await?;
    locks.run_shard(&live.plan.name, &live.plan.shard, false).await?;
    drop(locks);
    staleness::review(&live.cx, &live.plan).await?;
    note_older_buckets(&live).await?;
    for output in live.outputs.iter().filter(|output| output.sink.table().is_some()).collect_vec() {
        let is_done = undigested(&live).await?.outputs.iter().all(|left| left.id != output.id);
        if let Some(writers) = Writers::of(&live, output).await?.filter(|_| !is_done) {
            writers.lock(attempt).await?;
            writers
                .recompute(&RebuildRequest { purpose: Purpose::Baseline, ..Default::default() }, String::new())
                .await?;
        }
    }
    let done = rescan(&undigested(&live).await?).await;
    run.log.take_notes(&live.log);
    done
}

/// For all tenants, and with a log of its own.
async fn undigested(run: &RunContext) -> Result<RunContext> {
    let checkpoints = if run.plan.has_digests() { run.checkpoints().await? } else { Vec::new() };
    let lacks_digests = |id| checkpoints.iter().any(|it| it.output_id == id && it.digested.as_deref() == Some(""));
    Ok(RunContext {
        region: Region::default(),
        tenants: None,
        log: run.log.aside(),
        ..run.only(|it| lacks_digests(it.id))
    })
}

pub(crate) async fn rescan(live: &RunContext) -> Result<()> {
    if live.outputs.is_empty() {
        return Ok(());
    }
    let found = live.scan(None).await?;
    let mut tx = live.cx.store.begin().await?;
    live.note_oldest_rows(&mut tx, &found.oldest).await?;
    tx.commit().await?;
    for (output, found) in live.outputs.iter().zip(found.digests) {
        replace_digests(&Review::new(live, output, found, i64::MIN).await?, false).await?;
    }
    Ok(())
}
