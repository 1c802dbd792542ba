//! Notices that a source's oldest rows have been purged, and records how far.
//!
//! Each tenant's oldest counted row is remembered, and looked up again. Look after a read, so that a purge just before
//! it is known.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};
use futures::future::try_join_all;
use itertools::Itertools;
use millrace_postgres::{
    Horizon,
    sink::Extent,
    source::{Cursor, OldestLeft, OldestRow, Position, Tenant},
    store::{Digest, DigestSet},
};

use crate::{
    error::{Error, Result, show_tenant},
    hints,
    load::RunContext,
    plan::{PipelineShard, Plan, TIMELESS},
};

const LOOKS_FOR_MOVED_ROWS: usize = 3;

/// What to make of counted rows that are missing from another table or database in the source's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replaced {
    Refuse,
    TakeForPurge,
}

pub(crate) async fn note_purges(live: &RunContext, replaced: Replaced) -> Result<()> {
    let store = &live.cx.store;
    let plan = &live.plan;
    let source = &plan.source;
    let Some(cursor) = source.cursor.as_ref().filter(|_| plan.has_digests()) else { return Ok(()) };
    let known = store.history().oldest_rows(&plan.name, &plan.shard, &source.row_finders()).await?;
    if known.is_empty() {
        return Ok(());
    }
    let found = source.find_again(cursor, &known).await?.into_iter().into_group_map_by(|row| row.found_by.clone());
    // Such a value may be that of several tenants' rows.
    let is_unique = source.row_finders() == source.identity || cursor.ty.is_integer();
    let as_now = |row: &OldestRow| {
        let alike = found.get(&row.found_by).into_iter().flatten();
        alike.filter(|now| is_unique || now.tenant == row.tenant).collect_vec()
    };
    let has_time = source.definition.time.is_some();
    let is_expired = |row: &OldestRow| has_time && Some(time_of(row.age)) < source.horizon.of(&row.tenant);
    if known.iter().all(|row| !is_expired(row) && as_now(row).contains(&row)) {
        return Ok(());
    }

    let gone = known.iter().filter(|row| as_now(row).is_empty() && !source.definition.follows_deletes());
    let gone = in_no_shard(live, cursor, gone.cloned().collect()).await?;
    if !gone.is_empty()
        && replaced == Replaced::Refuse
        && source.definition.deletes.is_none()
        && hints::is_replaced(live).await?
    {
        return Err(Error::Refused(format!(
            "{} is not the one that was counted: it is another table, or in another database, and lacks the oldest rows\n  \
             help: if that is meant, keep their figures with `deletes = \"keep\"`, or drop them with `millrace run {} \
             --reset --allow-loss`",
            source.label, plan.name
        )));
    }
    let furthest = store.checkpoints().furthest(&plan.name, &plan.shard).await?;
    let through = furthest.filter(|_| !plan.capabilities().updates).unwrap_or(Position(i64::MAX));
    let left = source.oldest_rows(cursor, through).await?;
    let counted = if gone.is_empty() { Vec::new() } else { digests_by_tenant(live).await? };
    let checked = hints::checked_through(live).await?;
    // Those scans take long, and meanwhile the rows may have been reported as deleted.
    let known = store.history().oldest_rows(&plan.name, &plan.shard, &source.row_finders()).await?;
    let known: HashSet<&Tenant> = known.iter().map(|row| &row.tenant).collect();
    for row in gone.iter().filter(|row| known.contains(&row.tenant) && (!is_expired(row) || !plan.recomputes())) {
        let left = left.iter().find(|left| left.row.tenant == row.tenant);
        let each =
            counted.iter().filter_map(|digests| Some(newest_purged(live, digests.get(&row.tenant)?, left, checked)));
        // The finest digests tell it best.
        let Some(newest) = each.min().flatten() else { continue };
        match is_expired(row) {
            true => store.history().note_removal(&plan.name, &row.tenant, time_of(newest)).await?,
            false => note_purge(live, &row.tenant, newest).await?,
        }
    }
    let mut tx = store.begin().await?;
    store.history().forget_oldest_rows(&mut tx, &plan.name, &plan.shard).await?;
    live.note_oldest_rows(&mut tx, &left.into_iter().map(|left| left.row).collect_vec()).await?;
    Ok(tx.commit().await?)
}

/// Whether any tenant's oldest counted row has left the source since purges were last noted.
pub(crate) async fn has_lost_oldest(live: &RunContext) -> Result<bool> {
    let Plan { name, shard, source, .. } = &*live.plan;
    let known = live.cx.store.history().oldest_rows(name, shard, &source.row_finders()).await?;
    let Some(cursor) = source.cursor.as_ref().filter(|_| !known.is_empty()) else { return Ok(false) };
    let found: HashSet<_> = source.find_again(cursor, &known).await?.into_iter().map(|row| row.found_by).collect();
    Ok(known.iter().any(|row| !found.contains(&row.found_by)))
}

/// Records that a tenant's rows have been purged up to an age, and says so the first time.
pub(super) async fn note_purge(live: &RunContext, tenant: &Tenant, newest: i64) -> Result<()> {
    let history = live.cx.store.history();
    let plan = &live.plan;
    let source = &plan.definition.source;
    let newest = source.time.as_ref().map(|_| time_of(newest));
    if history.removals(&plan.name).await?.of(tenant).is_none() {
        let whose = source.tenant.as_ref().map(|_| format!(" of tenant {}", show_tenant(tenant)));
        live.log.warn(format!(
            "the oldest rows{} have left {}{}; their figures stay, and are sealed",
            whose.unwrap_or_default(),
            plan.source.label,
            newest.map(|newest| format!(", up to {}", newest.to_rfc3339())).unwrap_or_default()
        ));
    }
    Ok(history.presume_purge(&plan.name, tenant, newest.unwrap_or_else(Utc::now)).await?)
}

/// The greatest age that a purged row can have had. The last whole check covered the rows up to `checked`.
fn newest_purged(
    live: &RunContext,
    digests: &[Digest],
    left: Option<&OldestLeft>,
    checked: Option<Position>,
) -> Option<i64> {
    let Some(OldestLeft { row: oldest, position, least }) = left else {
        return digests.iter().map(|digest| digest.latest).max();
    };
    // If the oldest row has come since, those that have gone from its time on were loaded anew.
    let may_be_by_cursor = !live.plan.capabilities().updates && checked.is_none_or(|checked| *position <= checked);
    let purged = digests.iter().filter_map(|digest| {
        // A purge by the cursor takes some rows that are younger than the oldest which it leaves.
        if digest.least_position < least.0 && may_be_by_cursor && digest.earliest >= oldest.age {
            return Some(digest.latest);
        }
        (digest.earliest < oldest.age || live.plan.definition.source.time.is_none())
            .then(|| digest.latest.min(oldest.age - 1))
    });
    purged.max()
}

/// For each of the pipeline's outputs.
async fn digests_by_tenant(live: &RunContext) -> Result<Vec<HashMap<Tenant, Vec<Digest>>>> {
    let store = &live.cx.store;
    let mut all = Vec::new();
    for stored in store.outputs().list().await?.iter().filter(|stored| stored.pipeline == live.plan.name) {
        let digests =
            store.digests().list(DigestSet { output: stored.id, shard: &live.plan.shard, generation: None }).await?;
        all.push(
            digests.into_iter().filter(|it| it.starts != TIMELESS.start).into_group_map_by(|it| it.tenant.clone()),
        );
    }
    Ok(all)
}

/// Where rows move between shards, those that are in none.
///
/// The shards have no snapshot in common, so a row that moves during a look can be missed. It would have to move during
/// each.
async fn in_no_shard(live: &RunContext, cursor: &Cursor, mut gone: Vec<OldestRow>) -> Result<Vec<OldestRow>> {
    let plan = &live.plan;
    if gone.is_empty() || !plan.definition.source.is_sharded() || plan.definition.source.identity.is_empty() {
        return Ok(gone);
    }
    let shards = PipelineShard::all(&plan.name, &plan.definition);
    let sources = try_join_all(shards.iter().map(|shard| shard.describe(&live.cx)).collect_vec()).await?;
    for _ in 0..LOOKS_FOR_MOVED_ROWS {
        let found = try_join_all(sources.iter().map(|source| source.find_again(cursor, &gone)).collect_vec()).await?;
        let found: HashSet<_> = found.into_iter().flatten().map(|row| row.found_by).collect();
        gone.retain(|row| !found.contains(&row.found_by));
        if gone.is_empty() {
            break;
        }
    }
    Ok(gone)
}

/// For figures that were counted without digests, a purge shows only in a bucket that is older than any raw row.
pub(crate) async fn note_older_buckets(live: &RunContext) -> Result<()> {
    let plan = &live.plan;
    if plan.definition.source.time.is_none()
        || plan.definition.source.follows_deletes()
        || plan.definition.source.is_sharded()
    {
        return Ok(());
    }
    let mut raw = None;
    for output in live.outputs.iter().filter(|output| output.sink.is_readable()).collect_vec() {
        let storage = plan.storage(output.index);
        let Some(time) = storage.reach() else { continue };
        let extent = plan.extent_by_reach(output.index, &Default::default());
        let unexpired = Extent { skipped: extent.expired.clone(), ..extent };
        let stored = output.sink.earliest(output.id, &unexpired, &Horizon::default()).await?;
        if !stored.is_empty() && raw.is_none() {
            raw = Some(plan.source.earliest(None).await?);
        }
        for (tenant, since) in stored {
            let own = raw.iter().flatten().filter(|(other, _)| storage.tenant.is_none() || *other == tenant);
            let oldest = own.map(|(_, oldest)| *oldest).min().unwrap_or_else(Utc::now);
            if since.is_some_and(|since| since < time.floor(oldest)) {
                // Whatever removed them is taken to have kept to the raw period.
                let cutoff = plan.cutoffs.raw.of(&tenant).filter(|cutoff| since < Some(*cutoff));
                let oldest = cutoff.map_or(oldest, |cutoff| cutoff.min(oldest));
                live.cx.store.history().note_removal(&plan.name, &tenant, oldest - TimeDelta::microseconds(1)).await?;
            }
        }
    }
    Ok(())
}

/// Times such as `infinity` count as the years 1 and 9999, whose buckets can still be worked out.
fn time_of(age: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(age.clamp(-62_135_596_800_000_000, 253_402_214_400_000_000)).expect("in range")
}
