//! What a recompute tells about figures that were counted without digests.

use itertools::Itertools;
use millrace_model::{Tenant, TimeRange};
use millrace_postgres::{Transaction, sink::ChangedPlace, store::Seal};

use super::shadow::TablePair;
use crate::{error::Result, history::Review, load::RunContext, sink::OpenOutput};

const DIFFERS: &str = "it differed from the source when its first digests were taken";

/// Seals the stored rows that count source rows which are no longer there, as far as that can be told: those that the
/// source no longer gives at all, those whose parents have gone, and those that differ at a tenant's oldest end.
pub(super) async fn seal_differences(
    tx: &mut Transaction,
    pair: &TablePair,
    writers: &[(&RunContext, &OpenOutput)],
    rebuild: i64,
) -> Result<()> {
    let (live, first) = writers[0];
    let store = &live.cx.store;
    let plan = &live.plan;
    let checkpoints = store.checkpoints().of(&[first.id], None).await?;
    let made =
        store.checkpoints().provenance(&checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec()).await?;
    let has_same_logic = made.iter().all(|made| made.stale.is_empty() && made.outdated.is_empty());
    let mut places = Vec::new();
    let mut lacks_rows = false;
    if has_same_logic {
        let found = pair.live.difference(tx, &pair.shadow, &pair.extent, false).await?;
        lacks_rows = found.added > 0;
        places = found.places(tx, &plan.extent_by_reach(first.index, &live.region)).await?;
    }

    let time = plan.storage(first.index).reach().filter(|_| plan.definition.source.time.is_some());
    let mut oldest = Vec::new();
    for (writer, _) in writers.iter().filter(|_| time.is_some() && !places.is_empty()).collect_vec() {
        oldest.extend(writer.plan.source.earliest(None).await?);
    }
    let oldest_of = |tenant: &Tenant| {
        let own = oldest.iter().filter(|(other, _)| pair.extent.tenant_column.is_none() || other == tenant);
        own.map(|(_, oldest)| *oldest).min()
    };
    // Where loading a row twice changes nothing, values differ mostly because another program wrote them otherwise.
    // A reset that has begun shows that someone takes the differences for corrections.
    let is_being_reset = store.rebuilds().list().await?.iter().any(|rebuild| rebuild.is_reset_of(&plan.name));
    let adds_up = !plan.storage(first.index).is_idempotent() && !is_being_reset;
    let is_history = |place: &ChangedPlace| {
        place.has_removed
            || adds_up && (time.is_none() || oldest_of(&place.tenant).is_none_or(|oldest| place.time <= Some(oldest)))
    };
    let seal = |tenant: Tenant, at| {
        let times = time.zip(at).map(|(time, at)| TimeRange { from: Some(time.floor(at)), to: Some(time.next(at)) });
        Seal { tenant, times: times.unwrap_or_default() }
    };
    let (history, others): (Vec<_>, Vec<_>) = places.into_iter().partition(is_history);
    let mut seals = history.into_iter().map(|place| seal(place.tenant, place.time)).collect_vec();
    for (_, output) in writers {
        seals.extend(
            store.rebuilds().newly_waiting(rebuild, output.id).await?.into_iter().map(|(tenant, at)| seal(tenant, at)),
        );
    }
    let seals = joined(seals.into_iter().filter(|_| !plan.definition.source.follows_deletes()).collect());
    let registered = store.outputs().list_in(tx).await?;
    for (_, output) in writers {
        store.history().seal(tx, output.id, &seals).await?;
        let is_adopted =
            registered.iter().any(|it| it.id == output.id && (it.awaits_digests || !it.registration.created));
        if (lacks_rows || !others.is_empty()) && !is_adopted {
            live.log.warn(format!("{} is not repaired: {DIFFERS}", output.sink.label()));
            store.checkpoints().mark_unrepaired(tx, output.id, &[None], DIFFERS).await?;
        }
    }
    if !seals.is_empty() {
        live.log.warn(format!(
            "{} has figures of rows that have left the source; they stay, and are sealed",
            first.sink.label()
        ));
    }
    Ok(())
}

/// One for each run of a tenant's buckets, and for a table of single rows one for each run of hours.
fn joined(mut seals: Vec<Seal>) -> Vec<Seal> {
    seals.sort_by_key(|seal| (seal.tenant.clone(), seal.times.from));
    let follows = |one: &Seal, next: &Seal| {
        let gap = one.times.to.zip(next.times.from).map(|(end, start)| start - end);
        one.tenant == next.tenant && gap.is_some_and(|gap| gap < chrono::TimeDelta::hours(1))
    };
    let join = |one: Seal, next: Seal| match follows(&one, &next) {
        true => Ok(Seal { times: TimeRange { from: one.times.from, to: one.times.to.max(next.times.to) }, ..one }),
        false => Err((one, next)),
    };
    seals.into_iter().dedup().coalesce(join).collect()
}

pub(super) async fn keep_digests(tx: &mut Transaction, reviews: &[Review]) -> Result<()> {
    for review in reviews.iter().filter(|review| !review.is_comparable) {
        let Review { live, output, .. } = review;
        let store = &live.cx.store;
        review.accept(tx).await?;
        let own = live.only(|it| it.id == output.id).checkpoints().await?.iter().map(|it| it.id).collect_vec();
        store.checkpoints().note_digested(tx, &own, &live.plan.digest_basis(output.index), true).await?;
        store.outputs().set_awaits_digests(tx, output.id, false).await?;
    }
    Ok(())
}
