//! The one guard of figures whose raw rows are no longer there.
//!
//! | Purpose | Such figures |
//! |---|---|
//! | a reset | refuse it, unless it allows their loss or keeps them |
//! | a run or a repair | stay as they are; a change to one of their rows is reported |
//! | a comparison | are left out, since it cannot judge them |

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Region, Tenant, TimeRange, Times};
use millrace_postgres::{Horizon, sink::Extent, store::Seal};

use super::shadow::{ShadowTables, writers};
use crate::{
    error::{Error, Result, show_tenant},
    history::{self, Replaced, Review, Sealed, note_older_buckets, note_purges},
    load::RunContext,
    request::{Purpose, RebuildRequest},
    sink::{self, OpenOutput},
    source_state::SourceState,
};

/// How many losses a refusal spells out.
const LISTED_LOSSES: usize = 20;

/// What the guard has found once the rows are read.
#[derive(Default)]
pub(super) struct Guarded {
    /// For each shard of each output that has digests.
    pub reviews: Vec<Review>,
    /// The outputs some of whose rows stay as they are.
    pub spared: Vec<(OpenOutput, Sealed)>,
    /// Why changed rows are not taken in, although the rest is.
    pub left_out: Option<Error>,
}

/// Rows of one sink that a recompute could not make again.
struct Loss {
    why: String,
    /// The time from which the sink could be recomputed, if there is one.
    safe_from: Option<DateTime<Utc>>,
}

/// What is known once a reset has read its rows.
struct Read {
    unrecorded: Vec<Loss>,
    /// The mirrors that have no sealed row which the reset lacks.
    whole_mirrors: Vec<i64>,
}

pub(super) async fn before_read(live: &[RunContext], request: &RebuildRequest) -> Result<()> {
    if request.purpose != Purpose::Reset {
        return Ok(());
    }
    for own in live {
        note_purges(own, if request.allow_loss { Replaced::TakeForPurge } else { Replaced::Refuse }).await?;
        if keeps_history(request) {
            let checkpoints = own.checkpoints().await?;
            note_older_buckets(
                &own.only(|it| checkpoints.iter().any(|c| c.output_id == it.id && c.digested.as_deref() == Some(""))),
            )
            .await?;
        }
    }
    if request.allow_loss { Ok(()) } else { refuse_loss(live, request, None).await }
}

/// Narrows the tables' extents to what may be compared. A purge just before the read shows only now.
pub(super) async fn after_read(
    live: &[RunContext],
    tables: &mut ShadowTables,
    request: &RebuildRequest,
) -> Result<Guarded> {
    let purpose = request.purpose;
    let may_lose = purpose == Purpose::Reset && request.allow_loss;
    for own in live.iter().filter(|_| !may_lose).collect_vec() {
        note_purges(own, Replaced::Refuse).await?;
    }
    if matches!(purpose, Purpose::Verify | Purpose::Diff) {
        return skip_lost(live, tables).await.map(|()| Guarded::default());
    }
    let mut guarded =
        Guarded { reviews: review(live, tables, may_lose, request.moves_checkpoints()).await?, ..Guarded::default() };
    if purpose == Purpose::Reset && !keeps_history(request) {
        if !may_lose {
            let whole_mirrors = whole_mirrors(&guarded.reviews, tables).await?;
            let others = guarded.reviews.iter().filter(|review| !whole_mirrors.contains(&review.output.id));
            let read = Read { unrecorded: others.flat_map(unrecorded_loss).collect(), whole_mirrors };
            refuse_loss(live, request, Some(read)).await?;
        }
        guarded.reviews = guarded.reviews.iter().map(Review::settled).collect();
        return Ok(guarded);
    }
    for (own, output) in writers(live) {
        let review =
            guarded.reviews.iter().find(|it| it.output.id == output.id && it.live.plan.shard == own.plan.shard);
        let mut sealed = match review {
            Some(review) => review.sealed.clone(),
            None => Sealed::of(own, output).await?,
        };
        sealed.add(review.into_iter().flat_map(|review| review.held.ranges.clone()));
        if sealed.is_empty() {
            continue;
        }
        match tables.pairs.iter_mut().find(|pair| pair.name == output.sink.name()) {
            Some(pair) => sealed.narrow(&mut pair.extent, purpose),
            // Files and messages are replaced together with all in their region.
            None if touches(&sealed, own) => {
                return Err(review.and_then(too_many_deletes).unwrap_or_else(|| cannot_follow(own, output)));
            }
            None => {}
        }
        guarded.spared.push((output.clone(), sealed));
    }
    for review in &mut guarded.reviews {
        if purpose == Purpose::Update {
            review.find_reported().await?;
        }
        if matches!(purpose, Purpose::Update | Purpose::Repair) && review.output.sink.table().is_some() {
            review.find_null_zones().await?;
        }
    }
    let behind = guarded.reviews.iter().find(|review| purpose == Purpose::Update && !review.missed_edits().is_empty());
    let behind = behind.map(|review| cannot_follow(&review.live, &review.output));
    guarded.left_out = guarded.reviews.iter().find_map(too_many_deletes).or(behind);
    Ok(guarded)
}

async fn whole_mirrors(reviews: &[Review], tables: &ShadowTables) -> Result<Vec<i64>> {
    let mut whole = Vec::new();
    for shards in reviews.chunk_by(|one, other| one.output.id == other.output.id).collect_vec() {
        let Review { live, output, .. } = &shards[0];
        let pair = tables.pairs.iter().find(|pair| pair.name == output.sink.name());
        let Some(pair) = pair.filter(|_| is_digested_mirror(live, output)) else { continue };
        let mut extent = pair.extent.clone();
        let sealed = shards.iter().flat_map(|review| [&review.sealed, &review.held]).filter(|it| !it.is_empty());
        sealed.for_each(|sealed| sealed.narrow(&mut extent, Purpose::Reset));
        let mut tx = live.cx.store.begin().await?;
        if extent.sealed_rows.is_some() && !pair.live.has_unmatched_sealed(&mut tx, &pair.shadow, &extent).await? {
            whole.push(output.id);
        }
        tx.commit().await?;
    }
    Ok(whole)
}

fn is_digested_mirror(live: &RunContext, output: &OpenOutput) -> bool {
    let storage = live.plan.storage(output.index);
    live.plan.has_digests() && storage.is_plain_mirror() && storage.ordered_step.is_none()
}

fn keeps_history(request: &RebuildRequest) -> bool {
    request.keep_history || !request.columns.is_empty() && !request.allow_loss
}

/// Sets the digests of the shadow tables against the live ones.
async fn review(live: &[RunContext], tables: &ShadowTables, may_lose: bool, has_grown: bool) -> Result<Vec<Review>> {
    let mut reviews = Vec::new();
    for (own, shadow) in live.iter().zip(&tables.shadows).filter(|(own, _)| own.plan.has_digests()).collect_vec() {
        for output in &own.outputs {
            reviews.push(Review::of_shadow(own, shadow, output).await?);
        }
    }
    reviews.sort_by_key(|review| review.output.id);
    for shards in
        reviews.chunk_by_mut(|one, other| one.output.id == other.output.id).filter(|_| !may_lose).collect_vec()
    {
        history::review(shards, has_grown).await?;
    }
    Ok(reviews)
}

/// Whether any of a context's region is sealed.
fn touches(sealed: &Sealed, live: &RunContext) -> bool {
    let listed = sealed.before.tenants.keys().chain(sealed.ranges.iter().map(|seal| &seal.tenant)).cloned();
    let tenants = live.region.tenant.clone().map_or_else(|| listed.chain([None]).collect(), |only| vec![only]);
    tenants.iter().any(|tenant| live.region.times.ranges().iter().any(|times| sealed.touches(tenant, times)))
}

fn too_many_deletes(review: &Review) -> Option<Error> {
    (review.held_rows > 0).then(|| {
        Error::Refused(format!(
            "{} counted rows have left {}, and they are not its oldest; their figures stay for now\n  \
             help: on the source, set `deletes = \"follow\"` to take them out, or `deletes = \"keep\"` to keep them",
            review.held_rows, review.live.plan.source.label
        ))
    })
}

/// Rows that have gone since the last check, and whose figures a run would not have taken out.
fn unrecorded_loss(review: &Review) -> Vec<Loss> {
    let gone = review.new_seals.iter().chain(&review.held.ranges);
    gone.map(|seal| loss_of_seal(&review.live, &review.output, seal)).collect()
}

fn loss_of_seal(live: &RunContext, output: &OpenOutput, Seal { tenant, times }: &Seal) -> Loss {
    let whose = live.plan.definition.source.tenant.as_ref().map(|_| format!(" for tenant {}", show_tenant(tenant)));
    let when = times.from.zip(times.to).map(|(from, to)| format!(" from {} to {}", from.to_rfc3339(), to.to_rfc3339()));
    let label = output.sink.label();
    Loss {
        why: format!("{label} counts raw rows{}{} that have gone", whose.unwrap_or_default(), when.unwrap_or_default()),
        safe_from: live.plan.storage(output.index).time.as_ref().and_then(|(_, time)| time.round_out(*times).to),
    }
}

/// Lists all that would be lost, and gives only such ways out as would not be refused in turn.
async fn refuse_loss(live: &[RunContext], request: &RebuildRequest, read: Option<Read>) -> Result<()> {
    let is_read = read.is_some();
    let Read { unrecorded, whole_mirrors } = read.unwrap_or(Read { unrecorded: Vec::new(), whole_mirrors: Vec::new() });
    let mut losses = Vec::new();
    for (_, shard) in departed_shards(live).await? {
        let why = format!(
            "the metrics count rows of shard `{shard}`, which is no longer listed; unless they have moved to other \
             shards, list it as `retired`"
        );
        losses.push(Loss { why, safe_from: None });
    }
    let mut can_keep = losses.is_empty() && (unrecorded.is_empty() || live[0].plan.definition.source.deletes.is_some());
    let mut can_narrow = true;
    // Whether a mirror would lose rows shows only once the source has been read.
    let mut is_certain = is_read || !losses.is_empty();
    let outputs = writers(live).into_iter().unique_by(|(_, output)| output.id);
    for (own, output) in outputs.filter(|(own, _)| !own.plan.capabilities().deletes).collect_vec() {
        let is_table = output.sink.table().is_some();
        let is_safe = keeps_history(request) && is_table || whole_mirrors.contains(&output.id);
        let found = if is_safe { Vec::new() } else { losses_of(live, own, output).await? };
        let goes_on = sink::can_go_on(&own.cx, &own.plan, std::slice::from_ref(output)).await?;
        can_keep &= goes_on && (is_table || found.is_empty());
        let ranged = Region { tenant: None, times: Times::between(Some(Utc::now()), None) };
        can_narrow &= goes_on
            && own.plan.storage(output.index).has_ranges()
            && own.plan.inseparable(output.index, &ranged).is_none();
        is_certain |= !found.is_empty() && !is_digested_mirror(own, output);
        losses.extend(found);
    }
    losses.extend(unrecorded);
    if losses.is_empty() || !is_certain {
        return Ok(());
    }
    let from =
        losses.iter().map(|loss| loss.safe_from).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max());
    let from = from.filter(|from| can_narrow && request.region.times.span().to.is_none_or(|to| *from < to));
    let ways = [
        can_keep.then(|| "rebuild all the rest with `--keep-history`".to_owned()),
        from.map(|from| format!("reset `--from {}`", from.to_rfc3339())),
        Some("accept the loss with `--allow-loss`".to_owned()),
    ];
    let mut listed = losses.iter().map(|loss| loss.why.clone()).unique().collect_vec();
    if listed.len() > LISTED_LOSSES {
        let more = listed.split_off(LISTED_LOSSES).len();
        listed.push(format!("and {more} more such ranges, which `millrace status --json` lists"));
    }
    Err(Error::Refused(format!(
        "a reset would lose history: {}\n  help: {}",
        listed.join(";\n  "),
        ways.into_iter().flatten().join(", or ")
    )))
}

async fn losses_of(all: &[RunContext], live: &RunContext, output: &OpenOutput) -> Result<Vec<Loss>> {
    let plan = &live.plan;
    let label = output.sink.label();
    let storage = plan.storage(output.index);
    let sealed = Sealed::of(live, output).await?;
    let is_in_region = |seal: &&Seal| {
        let is_during = |times: &TimeRange| !sealed.has_time() || times.overlaps(&seal.times);
        live.region.tenant.iter().all(|only| *only == seal.tenant) && live.region.times.ranges().iter().any(is_during)
    };
    let mut losses =
        sealed.ranges.iter().filter(is_in_region).map(|seal| loss_of_seal(live, output, seal)).collect_vec();
    let removed = sealed.purged.clone();
    let time = storage.reach();
    // A folder's files may hold longer times than its rows.
    let replaced = storage.time.as_ref().map(|(_, buckets)| *buckets).or(time);
    // Where there are digests, every purge is on record.
    let own = live.cx.store.checkpoints().of(&[output.id], None).await?;
    let is_digested = plan.has_digests() && !own.is_empty() && own.iter().all(|it| it.digested.as_deref() != Some(""));
    let may_be_unrecorded = !is_digested && (time.is_some() || plan.outlives_period(output.index));
    if !removed.is_set() && !may_be_unrecorded {
        return Ok(losses);
    }
    // Rows that were stored under another key may lack their tenant.
    let has_tenants = sink::can_go_on(&live.cx, plan, std::slice::from_ref(output)).await?
        && !output.sink.mixes_tenants(output.id).await?;
    let tenant_column = storage.tenant.clone().filter(|_| has_tenants);
    let removed = if tenant_column.is_some() { removed } else { Horizon::for_all(removed.latest()) };
    let extent = plan.extent_by_reach(output.index, &live.region);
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
        if let Some(newest) = removed.of(&tenant).filter(|newest| {
            since.is_none_or(|since| since <= *newest || time.is_some_and(|time| since < time.next(*newest)))
        }) {
            let until = plan
                .definition
                .source
                .time
                .as_ref()
                .map_or(String::new(), |_| format!(" up to {}", newest.to_rfc3339()));
            let why = match plan.outlives_period(output.index) && Some(newest) < plan.source.horizon.latest() {
                true => format!("{label} counts raw rows{whose} that are older than the metrics period"),
                false => format!("{label} counts raw rows{whose}{until} that a purge or retention has removed"),
            };
            return Some(Loss { why, safe_from: replaced.map(|time| time.next(newest)) });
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
            safe_from: replaced.zip(oldest).map(|(time, oldest)| time.next(oldest)),
        })
    };
    losses.extend(stored.into_iter().filter_map(loss));
    Ok(losses)
}

fn cannot_follow(live: &RunContext, output: &OpenOutput) -> Error {
    Error::Refused(format!(
        "{} cannot take in rows that have changed, since it counts them together with raw rows that were purged\n  \
         help: to count only the rows that are left, use `millrace run {} --reset --allow-loss`; to follow later \
         purges too, set `deletes = \"follow\"`",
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
        let horizon = &plan.source.horizon;
        let mut unread = Horizon::default();
        if horizon.is_set() {
            let oldest = plan.source.earliest(None).await?.into_iter();
            let behind = oldest.filter(|(tenant, oldest)| Some(*oldest) < horizon.of(tenant));
            unread.tenants.extend(behind.map(|(tenant, _)| (tenant.clone(), horizon.of(&tenant))));
        }
        for output in &live.outputs {
            let storage = plan.storage(output.index);
            let sealed = Sealed::of(live, output).await?;
            let removed = &sealed.purged;
            let lost = match &storage.time {
                Some((_, time)) => (removed.map(|newest| time.next(newest)))
                    .zip(&plan.cutoffs.metrics.map(|cutoff| time.floor(cutoff)), Ord::max),
                None if storage.earliest.is_some() => Horizon::default(),
                None => removed.zip(&unread, Ord::max),
            };
            if !sealed.is_empty() || storage.time.is_none() && unread.is_set() {
                live.log.warn(format!(
                    "rows of {} that count raw rows which have gone are not compared",
                    output.sink.label()
                ));
            }
            for pair in tables.pairs.iter_mut().filter(|pair| pair.name == output.sink.name()) {
                let lost = plan.for_rows_of(storage, &lost, Horizon::latest);
                pair.extent.skipped = pair.extent.skipped.zip(&lost, Ord::max);
                sealed.narrow(&mut pair.extent, Purpose::Verify);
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
