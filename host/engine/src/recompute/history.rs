//! The one guard of figures whose raw rows, or whose parents, are no longer there.
//!
//! | Purpose | Such figures |
//! |---|---|
//! | a reset | refuse it, unless it allows their loss |
//! | a run | stay as they are; it fails if one of their rows has changed |
//! | a comparison | are left out, since it cannot judge them |

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::Tenant;
use millrace_postgres::{Horizon, sink::Extent};

use super::{
    purges,
    shadow::{ShadowTables, writers},
};
use crate::{
    error::{Error, Result, show_tenant},
    load::RunContext,
    request::{Purpose, RebuildRequest},
    sink::OpenOutput,
    source_state::SourceState,
};

/// What a run leaves as it is, because it counts purged rows.
#[derive(Default)]
pub(super) struct Sealed {
    pub is_any: bool,
    /// The outputs in which that includes rows that have changed.
    pub behind: Vec<OpenOutput>,
}

/// Rows of one sink that a recompute could not make again.
struct Loss {
    why: String,
    /// The time from which the sink could be recomputed, if there is one.
    safe_from: Option<DateTime<Utc>>,
}

pub(super) async fn guard_before_read(live: &[RunContext], request: &RebuildRequest) -> Result<()> {
    match request.purpose {
        Purpose::Reset if !request.allow_loss => refuse_loss(live).await,
        Purpose::Update => purges::note(&live[0]).await.map(drop),
        _ => Ok(()),
    }
}

/// Narrows the tables' extents to what may be compared. A purge just before the read shows only now.
pub(super) async fn guard_after_read(
    live: &[RunContext],
    tables: &mut ShadowTables,
    request: &RebuildRequest,
) -> Result<Sealed> {
    if request.automatic {
        refuse_lost_parents(&live[0], tables.id).await?;
    }
    match request.purpose {
        Purpose::Update => return seal(&live[0], tables).await,
        Purpose::Reset if request.allow_loss || !live.iter().any(|live| live.plan.notices_purges()) => {}
        Purpose::Reset => refuse_loss(live).await?,
        Purpose::Verify | Purpose::Diff => skip_lost(live, tables).await?,
    }
    Ok(Sealed::default())
}

/// Gives a range that would lose nothing, if there is one.
async fn refuse_loss(live: &[RunContext]) -> Result<()> {
    let mut losses = Vec::new();
    for (_, shard) in departed_shards(live).await? {
        let why = format!(
            "the metrics count rows of shard `{shard}`, which is no longer listed; unless they have moved to other \
             shards, list it as `retired`"
        );
        losses.push(Loss { why, safe_from: None });
    }
    let outputs = writers(live).into_iter().unique_by(|(_, output)| output.id);
    for (own, output) in outputs.filter(|(own, _)| !own.plan.capabilities().deletes).collect_vec() {
        losses.extend(losses_of(live, own, output).await?);
    }
    let Some(first) = losses.first() else { return Ok(()) };
    let from =
        losses.iter().map(|loss| loss.safe_from).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max());
    let range =
        from.and_then(|from| aligned(live, from)).map(|from| format!("reset `--from {}`, or ", from.to_rfc3339()));
    Err(Error::Refused(format!(
        "a reset would lose history: {}\n  help: {}accept the loss with `--allow-loss`",
        first.why,
        range.unwrap_or_default()
    )))
}

async fn losses_of(all: &[RunContext], live: &RunContext, output: &OpenOutput) -> Result<Vec<Loss>> {
    let plan = &live.plan;
    let label = output.sink.label();
    let storage = plan.storage(output.index);
    let removed = purges::note(live).await?;
    let time = storage.time_of_rows();
    // Where runs recompute, every purge is on record.
    let may_be_unrecorded = !plan.recomputes() && (time.is_some() || plan.outlives_period(output.index));
    if !removed.is_set() && !may_be_unrecorded {
        return Ok(Vec::new());
    }
    let tenant_column = if output.sink.mixes_tenants(output.id).await? { None } else { storage.tenant.clone() };
    let removed = if tenant_column.is_some() { removed } else { Horizon::for_all(removed.latest()) };
    let extent = plan.extent(output.index, &live.region);
    let unexpired = Extent { skipped: extent.expired.clone(), tenant_column: tenant_column.clone(), ..extent };
    let stored = output.sink.earliest(output.id, &unexpired, &removed).await?;

    // Raw rows may have been removed by something else, which only their oldest can show.
    let co_writers = writers(all).into_iter().filter(|(_, other)| other.sink.name() == output.sink.name());
    let sources = co_writers.map(|(other, _)| &other.plan.source).collect_vec();
    let is_dated = may_be_unrecorded && sources.iter().all(|source| source.definition.time.is_some());
    let mut raw = Vec::new();
    for source in sources.iter().filter(|_| may_be_unrecorded && !stored.is_empty()).collect_vec() {
        raw.extend(source.earliest(live.region.tenant.as_ref().map(std::slice::from_ref)).await?);
    }
    let unread = raw.iter().filter(|(tenant, oldest)| Some(*oldest) < plan.source.horizon.of(tenant));
    let unread = unread.map(|(tenant, _)| tenant).collect_vec();
    let owner = |tenant: &Tenant| tenant.clone().filter(|_| tenant_column.is_some());
    let oldest = raw.iter().map(|(tenant, time)| (owner(tenant), *time)).into_grouping_map().min();

    let loss = |(tenant, since): (Tenant, Option<DateTime<Utc>>)| {
        let whose = tenant_column.as_ref().map_or(String::new(), |_| format!(" for tenant {}", show_tenant(&tenant)));
        if let Some(newest) = removed.of(&tenant).filter(|newest| since.is_none_or(|since| since <= *newest)) {
            let until = newest.to_rfc3339();
            let why = format!("{label} counts raw rows{whose} up to {until} that a purge or retention has removed");
            return Some(Loss { why, safe_from: time.map(|time| time.next(newest)) });
        }
        if plan.outlives_period(output.index) && unread.iter().any(|other| owner(other) == tenant) {
            let why = format!("{label} may count raw rows{whose} that are older than the metrics period");
            return Some(Loss { why, safe_from: None });
        }
        let (time, since) = time.zip(since).filter(|_| is_dated)?;
        let oldest = oldest.get(&tenant).copied();
        let left =
            oldest.map_or("no raw rows".to_owned(), |oldest| format!("raw rows only since {}", oldest.to_rfc3339()));
        oldest.is_none_or(|oldest| since < time.floor(oldest)).then(|| Loss {
            why: format!("{label} has rows{whose} since {}, but there are {left}", since.to_rfc3339()),
            safe_from: oldest.map(|oldest| time.next(oldest)),
        })
    };
    Ok(stored.into_iter().filter_map(loss).collect())
}

/// The first time from `from` on at which a bucket of every output begins, if all have buckets and it is near.
fn aligned(live: &[RunContext], mut from: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let times = writers(live).into_iter().map(|(live, output)| Some(live.plan.storage(output.index).time.as_ref()?.1));
    let times: Vec<_> = times.collect::<Option<_>>()?;
    for _ in 0..64 {
        let Some(time) = times.iter().find(|time| time.floor(from) != from) else { return Some(from) };
        from = time.next(from);
    }
    None
}

async fn refuse_lost_parents(live: &RunContext, rebuild: i64) -> Result<()> {
    let capabilities = live.plan.capabilities();
    if capabilities.deletes {
        return Ok(());
    }
    let Some(lost) = live.cx.store.rebuilds().lost_parent(rebuild, capabilities.updates).await? else { return Ok(()) };
    Err(Error::Refused(format!(
        "a rebuild would remove figures: rows that are counted find no row {} in {}\n  \
         help: put that row back, or let them go with `millrace run {} --reset`",
        lost.parent_key, lost.parent, live.plan.name
    )))
}

async fn seal(live: &RunContext, tables: &mut ShadowTables) -> Result<Sealed> {
    let plan = &live.plan;
    let mut sealed = Sealed::default();
    let Some(cursor) = plan.source.cursor.as_ref() else { return Ok(sealed) };
    let removed = purges::note(live).await?;
    if !removed.is_set() {
        return Ok(sealed);
    }
    let checkpoints = live.checkpoints().await?;
    let after = checkpoints.iter().filter_map(|checkpoint| checkpoint.position).min();
    let through = tables.shadows[0].checkpoints().await?.iter().filter_map(|checkpoint| checkpoint.position).max();
    let changed = match after.zip(through) {
        Some((after, through)) => plan.source.earliest_in(cursor, cursor.look_back(Some(after)), through).await?,
        None => Vec::new(),
    };
    for output in live.outputs.iter().filter(|output| checkpoints.iter().any(|c| c.output_id == output.id)) {
        let storage = plan.storage(output.index);
        let ends = storage.time.as_ref().map_or(removed.clone(), |(_, time)| removed.map(|newest| time.next(newest)));
        let ends = if storage.tenant.is_some() { ends } else { Horizon::for_all(ends.latest()) };
        let is_sealed = |(tenant, time): &(Tenant, Option<DateTime<Utc>>)| {
            ends.of(tenant).is_some_and(|end| storage.time.is_none() || time.is_some_and(|time| time < end))
        };
        sealed.is_any = true;
        sealed.behind.extend(changed.iter().any(is_sealed).then(|| output.clone()));
        match tables.pairs.iter_mut().find(|pair| pair.name == output.sink.name()) {
            Some(pair) => pair.extent.skipped = ends,
            // Files and messages are replaced together with all in their region.
            None if live.region.times.span().from < ends.latest() => return Err(cannot_follow(live, output)),
            None => {}
        }
    }
    Ok(sealed)
}

impl Sealed {
    pub fn refusal(&self, live: &RunContext) -> Option<Error> {
        Some(cannot_follow(live, self.behind.first()?))
    }
}

fn cannot_follow(live: &RunContext, output: &OpenOutput) -> Error {
    Error::Refused(format!(
        "{} cannot take in rows that have changed, since it counts them together with raw rows that were purged\n  \
         help: to count only the rows that are left, use `millrace run {} --reset --allow-loss`; to follow every \
         delete, set `mode = \"changes\"` or `\"full\"`",
        output.sink.label(),
        live.plan.name
    ))
}

/// Leaves out the rows that count raw rows which are gone, or which retention keeps from being read.
async fn skip_lost(all: &[RunContext], tables: &mut ShadowTables) -> Result<()> {
    for (live, shard) in departed_shards(all).await? {
        live.log.warn(format!("shard `{shard}` is no longer listed, so rows that it still has will differ"));
    }
    for live in all {
        let plan = &live.plan;
        let removed = purges::note(live).await?;
        let horizon = &plan.source.horizon;
        let mut unread = Horizon::default();
        if horizon.is_set() {
            let oldest = plan.source.earliest(None).await?.into_iter();
            let behind = oldest.filter(|(tenant, oldest)| Some(*oldest) < horizon.of(tenant));
            unread.tenants.extend(behind.map(|(tenant, _)| (tenant.clone(), horizon.of(&tenant))));
        }
        for output in &live.outputs {
            let storage = plan.storage(output.index);
            let lost = match &storage.time {
                Some((_, time)) => (removed.map(|newest| time.next(newest)))
                    .zip(&plan.cutoffs.metrics.map(|cutoff| time.floor(cutoff)), Ord::max),
                None => removed.zip(&unread, Ord::max),
            };
            if removed.is_set() || storage.time.is_none() && unread.is_set() {
                live.log.warn(format!("rows of {} that count expired raw rows are not compared", output.sink.label()));
            }
            for pair in tables.pairs.iter_mut().filter(|pair| pair.name == output.sink.name()) {
                let lost = plan.for_rows_of(storage, &lost, Horizon::latest);
                pair.extent.skipped = pair.extent.skipped.zip(&lost, Ord::max);
            }
        }
    }
    Ok(())
}

/// The shards whose rows the metrics count although their pipeline no longer lists them. Those whose database is
/// listed under another name are left out where everything is recomputed, as that needs no checkpoint.
async fn departed_shards(all: &[RunContext]) -> Result<Vec<(&RunContext, String)>> {
    let mut found = Vec::new();
    for shards in all.chunk_by(|one, other| one.plan.name == other.plan.name).collect_vec() {
        let first = &shards[0];
        let store = &shards[0].cx.store;
        let mut checkpoints = store.checkpoints().of(&first.output_ids(), None).await?;
        checkpoints.retain(|c| c.position.is_some() && shards.iter().all(|live| live.plan.shard != c.shard));
        let mut departed = checkpoints.into_iter().map(|checkpoint| checkpoint.shard).unique().collect_vec();
        for live in shards.iter().filter(|live| live.region.is_whole() && !departed.is_empty()).collect_vec() {
            let database = live.plan.source.database().identity().await.ok();
            let states: Vec<(String, SourceState)> = store.sources().states(&live.plan.name).await?;
            let is_new = states.iter().all(|(name, state)| *name != live.plan.shard || state.database.is_none());
            let same = states.iter().filter(|(_, state)| is_new && database.is_some() && state.database == database);
            same.for_each(|(former, _)| departed.retain(|name| name != former));
        }
        found.extend(departed.into_iter().map(|shard| (first, shard)));
    }
    Ok(found)
}
