//! Sets the rows that a keyed export was sent against the source, one by one.

use itertools::Itertools;
use millrace_model::{Tenant, Times, definition::Deletes};
use millrace_postgres::{
    Transaction,
    store::{DifferingRow, Entry, EntryKind},
};

use crate::{
    error::Result,
    feed::fewest_ranges,
    history::Review,
    load::{PAGE, RunContext, parts_of},
    update::other_shards,
};

/// Within the ranges whose digests differ, makes the rows due that are not as they were sent. Gives the tenants that
/// have lost rows in a way that the export ought to follow.
pub(super) async fn replay_differing(review: &Review, tx: &mut Transaction) -> Result<Vec<Tenant>> {
    let Review { live, output, changes, .. } = review;
    let plan = &live.plan;
    let ledger = live.cx.store.ledger();
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let mut own = live.only(|it| it.id == output.id);
    let ranges = changes.iter().map(|group| review.times(group)).collect_vec();
    own.region.times = fewest_ranges(&ranges).map_or(Times::All, Times::Only);
    let changed = changes.iter().map(|group| &group.tenant).dedup().collect_vec();
    let mut checkpoints = own.checkpoints().await?;
    checkpoints.retain(|checkpoint| plan.tenant().is_none() || changed.contains(&&checkpoint.tenant));
    let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();

    let mut found = own.unsent_entries(&checkpoints).await?;
    while let Some(entries) = found.next().await? {
        ledger.stage_found(tx, &entries).await?;
    }
    ledger.compare_sent(tx, &ids, &own.region.times).await?;
    let others = other_shards(&own).await?;
    let mut lost = Vec::new();
    loop {
        let rows = ledger.differing_rows(tx, PAGE).await?;
        if rows.is_empty() {
            return Ok(lost);
        }
        let (mut missing, mut due): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.is_missing);
        // Those that have expired are left to retention.
        missing.retain(|row| row.happened_at.is_none_or(|at| Some(at) >= plan.source.horizon.of(&row.row_tenant)));
        let mut entries = missing.iter().map(|row| entry(row, EntryKind::Withdrawn)).collect_vec();
        // One that is still there has another time, or no longer counts.
        let (present, mut absent) = find(&own, missing).await?;
        due.extend(present);
        for other in &others {
            absent = find(other, absent).await?.1;
        }
        // Where the feed has deletes, it has yet to report these.
        let deleted = absent.into_iter().filter(|row| !plan.capabilities().deletes && !stays(review, row));
        lost = lost.into_iter().chain(deleted.map(|row| row.row_tenant)).unique().collect();
        entries.extend(due.iter().map(|row| entry(row, EntryKind::Replay)));
        ledger.add(tx, &ids, &Entry::batch(&entries), false).await?;
    }
}

/// Takes the source's rows as they are for those that were sent.
pub(super) async fn take_as_sent(review: &Review, tx: &mut Transaction) -> Result<()> {
    let own = review.live.only(|it| it.id == review.output.id);
    let ledger = own.cx.store.ledger();
    let checkpoints = own.checkpoints().await?;
    let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();
    ledger.forget_sent(tx, &ids).await?;
    if own.plan.records_sent_rows(review.output.index) && !checkpoints.is_empty() {
        let mut found = own.unsent_entries(&checkpoints).await?;
        while let Some(entries) = found.next().await? {
            ledger.add(tx, &ids, &entries, false).await?;
        }
    }
    Ok(())
}

fn entry(row: &DifferingRow, kind: EntryKind) -> Entry {
    let DifferingRow { tenant, identity, happened_at, .. } = row;
    Entry { kind, tenant: tenant.clone(), identity: identity.clone(), position: None, happened_at: *happened_at }
}

/// The rows that a shard can give again under the key that they were sent with, and the others.
async fn find(shard: &RunContext, rows: Vec<DifferingRow>) -> Result<(Vec<DifferingRow>, Vec<DifferingRow>)> {
    let source = &shard.plan.source;
    let key_has_tenant = shard.plan.storage(shard.outputs[0].index).found_by.len() > source.identity.len();
    let mut present = Vec::new();
    let mut absent = Vec::new();
    for (tenant, rows) in rows.into_iter().into_group_map_by(|row| key_has_tenant.then(|| row.row_tenant.clone())) {
        let identities = rows.iter().map(|row| parts_of(&row.identity)).collect_vec();
        for (row, is_present) in rows.into_iter().zip(source.would_read(&identities, tenant.map(|it| vec![it])).await?)
        {
            if is_present { &mut present } else { &mut absent }.push(row);
        }
    }
    Ok((present, absent))
}

/// Whether a row that has left the source is meant to stay in the export.
fn stays(review: &Review, row: &DifferingRow) -> bool {
    let source = &review.live.plan.definition.source;
    let is_purged = |newest| source.time.is_none() || row.happened_at.is_some_and(|at| at <= newest);
    source.deletes == Some(Deletes::Keep) || review.sealed.purged.of(&row.row_tenant).is_some_and(is_purged)
}
