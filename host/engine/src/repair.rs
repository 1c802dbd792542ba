//! Checks what the outputs have counted against the source, and recomputes what differs.
//!
//! ```text
//! compare parents -> scan: digests, without steps -> notice purges -> for each table: recompute the ranges that differ
//! ```
//!
//! A repair moves no checkpoint. It commits with its digests, so one that is cut short is found due again.

mod baseline;
mod exports;
mod parents;
mod sent;
mod writers;

use std::time::Instant;

pub(crate) use baseline::{digest_after_load, digest_before_load, rescan};
use chrono::Utc;
use itertools::Itertools;
use millrace_model::{Region, Times};
use millrace_postgres::store::Digest;
pub(crate) use parents::ParentsBefore;
use writers::Writers;

use crate::{
    change::UpdateStrategy,
    digest::Compared,
    error::{Error, Result, RetryPolicy},
    fault,
    feed::fewest_ranges,
    hints::{self, Checked, Depth, Look},
    history::{Replaced, Review, Sealed, note_purges},
    load::{Goal, RunContext},
    plan::PipelineShard,
    request::{Checking, Purpose, RebuildRequest},
    run_log::Work,
    sink::{self, OpenOutput},
    supervisor::Attempt,
};

/// About how many of the newest rows a check of just those covers.
const RECENT_ROWS: i64 = 100_000;

/// Makes whatever check is due. The attempt may hold other locks afterwards.
#[tracing::instrument(level = "debug", name = "check", skip_all)]
pub(crate) async fn check(run: &RunContext, mut look: Look, attempt: &Attempt) -> Result<()> {
    let live = &RunContext { log: run.log.aside(), tenants: None, ..run.clone() };
    let result = async {
        if look.are_parents_due() {
            run.log.doing("comparing parents");
            compare_parents(live, &mut look).await?;
        }
        look.refresh(live).await?;
        let due = |look: &Look, is_comparable: bool| look.depth().max((!is_comparable).then_some(Depth::Whole));
        let is_comparable = baseline::is_comparable(live).await?;
        if due(&look, is_comparable).is_some() && run.tenants.is_some() {
            // Runs of the shard's other tenants are under way, and one of them may have checked it meanwhile.
            let mut locks = attempt.locks.lock().await;
            locks.end_run().await?;
            locks.run_shard(&live.plan.name, &live.plan.shard, false).await?;
            look.refresh(live).await?;
        }
        let Some(depth) = due(&look, is_comparable) else {
            return look.check.state.failure.map_or(Ok(()), |failure| Err(Error::Refused(failure)));
        };
        // Most edits are to recent rows, and need not wait for a slow scan.
        if depth == Depth::Whole && is_comparable && look.is_recent_due() {
            check_to(Depth::Recent, run, live, &mut look, attempt).await?;
        }
        check_to(depth, run, live, &mut look, attempt).await
    };
    let result = Box::pin(result).await;
    run.log.take_notes(&live.log);
    result
}

async fn check_to(depth: Depth, run: &RunContext, live: &RunContext, look: &mut Look, attempt: &Attempt) -> Result<()> {
    run.log.doing("checking the source");
    let began_at = Utc::now();
    let started = Instant::now();
    let read_before = live.log.progress().rows_read;
    let slept_before = live.log.slept();
    let worked = || started.elapsed().saturating_sub(live.log.slept() - slept_before);
    let mut reading = None;
    let result = async {
        let reviews = scan(live, look, depth).await?;
        reading = Some(worked());
        run.log.stage(None, "check", Work::since(started, (live.log.progress().rows_read - read_before) as u64));
        fault::point("repair.scanned").await?;
        run.log.doing("repairing");
        repair(live, reviews, look, attempt).await
    };
    let result = Box::pin(result).await;
    let is_lasting = |error: &Error| matches!(error.retry_policy(), RetryPolicy::GiveUp | RetryPolicy::Isolate);
    if live.region.is_whole() && result.as_ref().err().is_none_or(|it| is_lasting(it) && !matches!(it, Error::Aborted))
    {
        let failure = result.as_ref().err().map(Error::to_string);
        let took = worked();
        look.note_check(live, Checked { depth, began_at, reading: reading.unwrap_or(took), took, failure }).await?;
    }
    result
}

/// Before the load: refuses another table or database in the source's place, if that lacks the oldest counted rows.
pub(crate) async fn check_replaced(live: &RunContext, look: Option<&Look>) -> Result<()> {
    if look.is_some_and(Look::is_replaced) { note_purges(live, Replaced::Refuse).await } else { Ok(()) }
}

/// After a reset that went on from an interrupted one, whose rows may have changed since it read them. The attempt
/// holds the pipeline's locks, and keeps them.
pub(crate) async fn check_resumed(run: &RunContext, attempt: &Attempt) -> Result<()> {
    let is_resumable = |output: &OpenOutput| output.sink.table().is_some() || !run.plan.recomputes();
    let live = &RunContext { log: run.log.aside(), ..run.only(is_resumable) };
    let found = live.scan(None).await?;
    note_purges(live, Replaced::Refuse).await?;
    for (output, found) in live.outputs.iter().zip(found.digests) {
        let review = Review::new(live, output, found, i64::MIN).await?;
        if output.sink.table().is_some() {
            repair_table(&review, None, attempt).await?;
        } else if review.is_comparable {
            exports::follow(review).await?;
        }
    }
    let recorded = live.only(|output| live.plan.records_sent_rows(output.index));
    if recorded.has_due_rows().await? {
        recorded.load_new_rows(&Goal::Through(None)).await?;
    }
    run.log.take_notes(&live.log);
    Ok(())
}

/// Follows any sign of a change, whatever the budget, unless a run has to come first. The attempt holds the shard's lock.
pub(crate) async fn check_without_load(planned: RunContext, at: &PipelineShard, attempt: &Attempt) -> Result<()> {
    let live = match sink::registered(&planned.cx, &planned.plan, &planned.log.aside()).await {
        Err(Error::Refused(_)) => return Ok(()),
        outputs => RunContext { outputs: outputs?, ..planned },
    };
    if live.checkpoints().await?.is_empty() || !baseline::is_comparable(&live).await? {
        return Ok(());
    }
    match hints::look(&live.cx, at, &live.plan.source, None, Checking::Always).await? {
        Some(look) => check(&live, look, attempt).await,
        None => Ok(()),
    }
}

async fn compare_parents(live: &RunContext, look: &mut Look) -> Result<()> {
    let started = Instant::now();
    if live.parent_history().await?.is_none() {
        return Ok(());
    }
    let changes = (0..live.plan.source.joins.len()).map(|join| look.parent_change(join)).collect_vec();
    parents::compare(live, |join| changes[join]).await?;
    look.note_parents(live, started.elapsed()).await
}

async fn scan(live: &RunContext, look: &Look, depth: Depth) -> Result<Vec<Review>> {
    if !live.plan.has_digests() {
        return exports::note_parent_change(live, look).await.map(|()| Vec::new());
    }
    let since = match depth {
        // Only the oldest rows show whether a new one is the duplicate of one that was purged.
        Depth::Recent if !live.plan.definition.source.dedupe.is_empty() => return Ok(Vec::new()),
        Depth::Recent => match recent_age(live).await? {
            None => return Ok(Vec::new()),
            since => since,
        },
        Depth::Whole => None,
    };
    let found = live.scan(since).await?;
    note_purges(live, Replaced::Refuse).await?;
    let mut tx = live.cx.store.begin().await?;
    live.note_oldest_rows(&mut tx, &found.oldest[..if since.is_none() { found.oldest.len() } else { 0 }]).await?;
    tx.commit().await?;
    let mut reviews = Vec::new();
    for (output, found) in live.outputs.iter().zip(found.digests) {
        reviews.push(Review::new(live, output, found, since.unwrap_or(i64::MIN)).await?);
    }
    Ok(reviews)
}

/// The age from which on the source has about [`RECENT_ROWS`], unless that is all of it.
async fn recent_age(live: &RunContext) -> Result<Option<i64>> {
    let digests = live.cx.store.digests().list(live.digest_set(&live.outputs[0])).await?;
    let mut rows = 0;
    let mut newest_first = digests.iter().sorted_by_key(|digest| std::cmp::Reverse(digest.starts));
    let enough = |digest: &&Digest| {
        rows += digest.rows;
        rows >= RECENT_ROWS
    };
    let age = newest_first.find(enough).map(|digest| digest.starts);
    Ok(age.filter(|age| newest_first.any(|older| older.starts < *age)))
}

/// One output that fails holds back no other.
async fn repair(live: &RunContext, reviews: Vec<Review>, look: &Look, attempt: &Attempt) -> Result<()> {
    let mut failures = Vec::new();
    let mut repaired_tables = Vec::new();
    for review in reviews {
        let table = review.output.sink.table().map(|table| table.name.clone());
        let is_recomputed = live.plan.recomputes() && live.plan.strategy(review.output.index) != UpdateStrategy::ByKey;
        // A repair for another output of the same table may have changed this one's digests.
        let review = match table.is_some() && repaired_tables.contains(&table) {
            true => {
                Review::new(
                    live,
                    &review.output,
                    live.only(|it| it.id == review.output.id).scan(None).await?.digests.remove(0),
                    i64::MIN,
                )
                .await?
            }
            false => review,
        };
        let done = if !review.is_comparable {
            baseline::replace_digests(&review, look.check.has_unchecked_signs()).await
        } else if table.is_some() || is_recomputed {
            repair_table(&review, Some(look), attempt).await
        } else {
            exports::follow(review).await
        };
        failures.extend(done.err());
        repaired_tables.push(table);
    }
    failures.into_iter().next().map_or(Ok(()), Err)
}

/// Without a `look`, the attempt holds the locks of all that write the table.
async fn repair_table(review: &Review, look: Option<&Look>, attempt: &Attempt) -> Result<()> {
    let Review { live, output, sealed, .. } = review;
    let store = &live.cx.store;
    let is_emptied = look.is_some_and(|look| look.emptied.contains(&output.id));
    // Purged rows that lie between two buckets call for no recompute.
    let is_purged = |group: &Compared| group.found.is_empty() && review.explains_loss(group);
    let (kept, open): (Vec<_>, Vec<_>) =
        review.changes.iter().cloned().partition(|it| review.is_sealed(it) || is_purged(it));
    if !kept.is_empty() || is_emptied {
        let mut tx = store.begin().await?;
        review.with_changes(kept).accept(&mut tx).await?;
        if is_emptied {
            store.outputs().set_had_rows(&mut tx, output.id, false).await?;
            note_lost_history(review, sealed, &mut tx).await?;
        }
        tx.commit().await?;
    }
    if open.is_empty() {
        return Ok(());
    }
    let Some(writers) = Writers::of(live, output).await? else {
        return exports::give_up(
            &review.with_changes(open),
            "its table is also written from files, or by another project",
        )
        .await;
    };
    if look.is_some() {
        writers.lock(attempt).await?;
    }
    register_tenants(live, &open).await?;
    let request = RebuildRequest {
        purpose: Purpose::Repair,
        region: writers.separable(region_of(review, &open)),
        ..RebuildRequest::default()
    };
    writers.recompute(&request, cause_of(&open, look, is_emptied)).await
}

async fn note_lost_history(review: &Review, sealed: &Sealed, tx: &mut millrace_postgres::Transaction) -> Result<()> {
    const LOST: &str = "its table was emptied, and the figures of purged rows cannot be made again";
    let Review { live, output, .. } = review;
    if !sealed.is_empty() && !live.plan.cutoffs.metrics.is_set() && output.sink.ordered_table().is_none() {
        live.log.warn(format!("{} is incomplete: {LOST}", output.sink.label()));
        live.cx.store.checkpoints().mark_unrepaired(tx, output.id, &[None], LOST).await?;
    }
    Ok(())
}

fn region_of(review: &Review, changes: &[Compared]) -> Region {
    let tenant = changes.iter().map(|group| &group.tenant).dedup().exactly_one().ok().cloned();
    let ranges = changes.iter().map(|group| review.times(group)).collect_vec();
    let times = match fewest_ranges(&ranges) {
        Some(ranges) if review.output.sink.table().is_some() => Times::Only(ranges),
        Some(ranges) => Times::Only(vec![Times::Only(ranges).span()]),
        None => Times::All,
    };
    Region { tenant, times }
}

/// Gives checkpoints to the tenants that have rows only behind those of the others.
async fn register_tenants(live: &RunContext, changes: &[Compared]) -> Result<()> {
    if live.plan.tenant().is_none() {
        return Ok(());
    }
    let checkpoints = live.checkpoints().await?;
    let mut new = Vec::new();
    for output in &live.outputs {
        let own = checkpoints.iter().filter(|checkpoint| checkpoint.output_id == output.id).collect_vec();
        let lowest = own.iter().map(|checkpoint| checkpoint.position).min().flatten();
        let tenants = changes.iter().map(|group| &group.tenant).dedup();
        let unknown =
            tenants.filter(|tenant| !own.is_empty() && own.iter().all(|checkpoint| checkpoint.tenant != **tenant));
        new.extend(unknown.map(|tenant| (output.id, tenant.clone(), lowest)));
    }
    if new.is_empty() { Ok(()) } else { Ok(live.cx.store.checkpoints().add(&live.plan.shard, None, &new).await?) }
}

fn cause_of(changes: &[Compared], look: Option<&Look>, is_emptied: bool) -> String {
    let any = |holds: fn(i64) -> bool| changes.iter().any(|group| group.is_exact() && holds(group.lost_rows()));
    let causes = [
        (is_emptied, "the table was emptied"),
        (look.is_some_and(|look| look.check.has_changed_parents()), "parents changed"),
        (any(|lost| lost == 0), "counted rows changed"),
        (any(|lost| lost > 0), "counted rows have gone"),
        (any(|lost| lost < 0), "rows appeared behind the checkpoint"),
    ];
    let causes = causes.into_iter().filter_map(|(holds, cause)| holds.then_some(cause));
    causes.pad_using(1, |_| "counted rows changed").join("; ")
}
