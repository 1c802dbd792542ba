//! Notices that a source's oldest rows have been purged, where runs recompute and would lose their figures.
//!
//! Each tenant's oldest row is remembered, and looked up by its identity. Look before a read, so that a row which is
//! counted is known, and again after it, so that a purge just before the read is.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use millrace_postgres::{
    Horizon,
    sink::Extent,
    source::{Cursor, OldestRow, Position, Tenant},
};

use crate::{
    error::Result,
    fingerprint::fingerprint,
    load::RunContext,
    plan::{Plan, source_signature},
    source_state::{OldestRows, SourceState},
};

const END: Position = Position(i64::MAX);

/// For each tenant, the newest time that a purged row may have had. Records what it finds.
pub(super) async fn note(live: &RunContext) -> Result<Horizon> {
    let store = &live.cx.store;
    let plan = &live.plan;
    if let Some(cursor) = plan.source.cursor.as_ref().filter(|_| plan.notices_purges()) {
        let before: SourceState = store.sources().state(&plan.name, &plan.shard).await?;
        let finders = plan.source.row_finders().into_iter().map(|column| &column.name).collect_vec();
        let of = fingerprint(&(source_signature(&plan.source).to_string(), finders, &plan.definition.source.time));
        let known = before.oldest.as_ref().filter(|known| known.of == of);
        let read = live.checkpoints().await?.iter().filter_map(|checkpoint| checkpoint.position).min();
        let (rows, purged) = match known.zip(read) {
            Some((known, read)) => look_again(plan, cursor, &known.rows, read).await?,
            None => (plan.source.oldest_rows(cursor, None, END).await?, older_buckets(live).await?),
        };
        for (tenant, newest) in purged {
            store.retention().note_removal(&plan.name, &tenant, newest).await?;
        }
        let state = SourceState { oldest: Some(OldestRows { of, rows }), ..before.clone() };
        if state != before {
            store.sources().put_state(&plan.name, &plan.shard, &state).await?;
        }
    }
    let removed = store.retention().removals(&plan.name).await?;
    if !plan.recomputes() {
        return Ok(removed);
    }
    // Each run leaves out what is behind the metrics period, so no figure counts it.
    Ok(removed.zip(&plan.source.horizon, |newest, horizon| newest.filter(|newest| Some(*newest) >= horizon)))
}

/// Where no oldest rows are known yet, a purge shows in a bucket that is older than any raw row.
async fn older_buckets(live: &RunContext) -> Result<Vec<(Tenant, DateTime<Utc>)>> {
    let plan = &live.plan;
    let mut purged = Vec::new();
    let mut raw = None;
    for output in live.outputs.iter().filter(|output| output.sink.is_readable()).collect_vec() {
        let storage = plan.storage(output.index);
        let Some(time) = storage.time_of_rows().filter(|_| plan.definition.source.time.is_some()) else { continue };
        let extent = plan.extent(output.index, &Default::default());
        let unexpired = Extent { skipped: extent.expired.clone(), ..extent };
        let stored = output.sink.earliest(output.id, &unexpired, &Horizon::default()).await?;
        if !stored.is_empty() && raw.is_none() {
            raw = Some(plan.source.earliest(None).await?);
        }
        for (tenant, since) in stored {
            let own = raw.iter().flatten().filter(|(other, _)| storage.tenant.is_none() || *other == tenant);
            let oldest = own.map(|(_, oldest)| *oldest).min().unwrap_or_else(Utc::now);
            if since.is_some_and(|since| since < time.floor(oldest)) {
                purged.push((tenant, oldest - TimeDelta::microseconds(1)));
            }
        }
    }
    Ok(purged)
}

/// Each tenant's oldest row now, and the tenants whose known one has gone. Rows up to `read` are as they were counted.
async fn look_again(
    plan: &Plan,
    cursor: &Cursor,
    known: &[OldestRow],
    read: Position,
) -> Result<(Vec<OldestRow>, Vec<(Tenant, DateTime<Utc>)>)> {
    let source = &plan.source;
    let found = source.find_again(cursor, known).await?;
    let found = found.iter().into_group_map_by(|row| &row.found_by);
    let as_now = |row: &OldestRow| {
        let alike = found.get(&row.found_by).into_iter().flatten().copied();
        alike.filter(|now| !source.identity.is_empty() || now.tenant == row.tenant).collect_vec()
    };
    let stands = |row: &OldestRow| {
        let is_read = source.definition.time.is_none() || Some(time_of(row.age)) >= source.horizon.of(&row.tenant);
        is_read && as_now(row).iter().any(|now| now.tenant == row.tenant && now.age == row.age)
    };
    if known.iter().all(stands) {
        let changed = source.oldest_rows(cursor, cursor.look_back(Some(read)), END).await?;
        return Ok((oldest_of(known.iter().cloned().chain(changed)), Vec::new()));
    }

    let unchanged = source.oldest_rows(cursor, None, read).await?;
    let changed = source.oldest_rows(cursor, Some(read), END).await?;
    let newest_purged = |row: &OldestRow| {
        if source.definition.time.is_none() {
            return Utc::now();
        }
        // A changed row may be a new one that is dated among the purged.
        let left = unchanged.iter().chain(&changed).find(|left| left.tenant == row.tenant);
        time_of(left.map_or(row.newest, |left| left.age.saturating_sub(1).clamp(row.age, row.newest.max(row.age))))
    };
    let expired =
        |row: &OldestRow| source.definition.time.is_some() && Some(time_of(row.age)) < source.horizon.of(&row.tenant);
    let gone = known.iter().filter(|row| as_now(row).is_empty() && !expired(row));
    let purged = gone.map(|row| (row.tenant.clone(), newest_purged(row))).collect();
    Ok((oldest_of(unchanged.into_iter().chain(changed)), purged))
}

fn oldest_of(rows: impl Iterator<Item = OldestRow>) -> Vec<OldestRow> {
    let mut oldest: BTreeMap<Tenant, OldestRow> = BTreeMap::new();
    for row in rows {
        let known = oldest.entry(row.tenant.clone()).or_insert_with(|| row.clone());
        let newest = known.newest.max(row.newest);
        *known = OldestRow { newest, ..if row.age < known.age { row } else { known.clone() } };
    }
    oldest.into_values().collect()
}

/// Times such as `infinity` count as the years 1 and 9999, whose buckets can still be worked out.
fn time_of(age: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(age.clamp(-62_135_596_800_000_000, 253_402_214_400_000_000)).expect("in range")
}
