//! Sets what an output has counted against what the source gives now, and decides what may follow from that.

use std::{collections::HashMap, ops::Range};

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use millrace_model::{Region, Tenant, TimeRange, definition::Deletes};
use millrace_postgres::{
    Horizon, Transaction,
    sink::Extent,
    sql,
    store::{Checkpoint, Digest, Seal},
};

use super::{Sealed, spared};
use crate::{
    digest::{Compared, compare},
    error::Result,
    hints,
    load::RunContext,
    plan::Axis,
    sink::OpenOutput,
};

/// More lost rows than this are not taken for ordinary deletes, where they are over a tenth of their ranges.
const MANY_ROWS: i64 = 1000;

const MISSED_EDIT: &str = "source rows have changed that are counted together with rows which have gone";

/// One output in one shard, within its context's region.
#[derive(Clone)]
pub(crate) struct Review {
    pub live: RunContext,
    pub output: OpenOutput,
    pub sealed: Sealed,
    /// The ranges that differ.
    pub changes: Vec<Compared>,
    /// Those that reach out of the region, or behind the metrics period, and so cannot be compared.
    cut: Vec<Compared>,
    /// Whether the stored digests cover the same columns and rules as those that were found.
    pub is_comparable: bool,
    /// Where rows have gone whose figures are to stay.
    pub new_seals: Vec<Seal>,
    /// Where so many have gone that Millrace does not guess, and how many.
    pub held: Sealed,
    pub held_rows: i64,
    /// The tenants with a change to a sealed bucket that the digests do not show as one.
    reported: Vec<Tenant>,
    /// Whether any range has gained rows, which may then have left another.
    may_have_moved: bool,
    /// Where the source has no time, the position of each tenant's oldest row.
    oldest: HashMap<Tenant, i64>,
}

impl Review {
    /// `found` are the digests of the rows from the age `since` on.
    pub async fn new(live: &RunContext, output: &OpenOutput, found: Vec<Digest>, since: i64) -> Result<Self> {
        Self::among(live.checkpoints().await?, live, output, found, since).await
    }

    /// Sets the digests of a recompute against the live ones. A reset that goes on may have begun without digests.
    pub async fn of_shadow(live: &RunContext, shadow: &RunContext, output: &OpenOutput) -> Result<Self> {
        let found = live.cx.store.digests().list(shadow.digest_set(output)).await?;
        let checkpoints = [live.checkpoints().await?, shadow.checkpoints().await?].concat();
        Self::among(checkpoints, live, output, found, i64::MIN).await
    }

    /// The `checkpoints` say what the digests on both sides cover.
    async fn among(
        checkpoints: Vec<Checkpoint>,
        live: &RunContext,
        output: &OpenOutput,
        found: Vec<Digest>,
        since: i64,
    ) -> Result<Self> {
        let plan = &live.plan;
        let basis = plan.digest_basis(output.index);
        let mut own = checkpoints.iter().filter(|checkpoint| checkpoint.output_id == output.id);
        let is_comparable = own.all(|checkpoint| checkpoint.digested.iter().all(|digested| *digested == basis));
        let stored = live.cx.store.digests().list(live.digest_set(output)).await?;
        let mut changes = Vec::new();
        let mut cut = Vec::new();
        let mut groups = compare(stored, found);
        groups.retain(|group| live.region.tenant.iter().all(|only| *only == group.tenant));
        if is_comparable && since == i64::MIN && !live.region.is_ranged() {
            let horizon = |group: &Compared| plan.source.horizon.of(&group.tenant).map(|at| at.timestamp_micros());
            let read = groups.iter().filter(|group| horizon(group) <= Some(group.ages.start)).cloned().collect_vec();
            spared::note_purges_among(live, &read).await?;
        }
        for group in groups {
            let times = plan.times_of(&group.ages);
            let is_dated = times != TimeRange::default();
            let horizon = plan.source.horizon.of(&group.tenant).filter(|_| is_dated);
            let region = live.region.times.ranges();
            let is_outside = group.ages.start < since
                || live.region.is_ranged() && !(is_dated && region.iter().any(|range| range.overlaps(&times)))
                || horizon.is_some_and(|horizon| times.to <= Some(horizon));
            let is_behind =
                |digest: &Digest| horizon.is_some_and(|horizon| digest.earliest < horizon.timestamp_micros());
            if is_outside {
                continue;
            }
            if !region.iter().any(|range| range.contains(&times)) {
                cut.push(group);
            } else if group.stored.iter().any(is_behind) {
                // How many of its rows have expired is not known.
                let unknown = |digest| Digest { rows: 0, is_exact: false, ..digest };
                changes.push(Compared { stored: group.stored.into_iter().map(unknown).collect(), ..group });
            } else if !is_comparable || group.differs() {
                changes.push(group);
            }
        }
        let mut review = Self {
            live: live.clone(),
            output: output.clone(),
            sealed: Sealed::of(live, output).await?,
            may_have_moved: !plan.capabilities().updates && changes.iter().any(|group| group.lost_rows() < 0),
            changes,
            cut,
            is_comparable,
            new_seals: Vec::new(),
            held: Sealed::nothing(live, output),
            held_rows: 0,
            reported: Vec::new(),
            oldest: HashMap::new(),
        };
        if matches!(plan.axis(output.index), Axis::Position(_)) && review.sealed.purged.is_set() {
            let rows = live.cx.store.history().oldest_rows(&plan.name, &plan.shard, &plan.source.row_finders()).await?;
            review.oldest = rows.into_iter().map(|row| (row.tenant, row.age)).collect();
        }
        if !plan.definition.source.dedupe.is_empty() {
            review.seal_uncovered_duplicates();
        }
        Ok(review)
    }

    /// A purge makes first rows of the duplicates that it leaves. Their ranges count them already, through purged rows.
    fn seal_uncovered_duplicates(&mut self) {
        if self.is_comparable && self.changes.iter().any(|group| self.is_known_loss(group)) {
            self.new_seals = self.changes.iter().filter(|it| it.lost_rows() < 0).map(|it| self.seal(it)).collect();
            self.sealed.add(self.new_seals.clone());
        }
    }

    /// The same review of just these changes.
    pub fn with_changes(&self, changes: Vec<Compared>) -> Self {
        Self { changes, ..self.clone() }
    }

    /// The same review, for changes that have been dealt with in another way than by a recompute.
    pub fn settled(&self) -> Self {
        Self { is_comparable: false, held: Sealed::nothing(&self.live, &self.output), ..self.clone() }
    }

    pub fn times(&self, group: &Compared) -> TimeRange {
        self.live.plan.times_of(&group.ages)
    }

    /// Whether what is on record explains that the range has lost rows. A purge does so once, and reaches no further
    /// than the oldest row that is left.
    pub fn explains_loss(&self, group: &Compared) -> bool {
        let times = self.times(group);
        let is_purged = |newest: DateTime<Utc>| match times.from {
            Some(_) => group.stored.iter().any(|digest| digest.earliest <= newest.timestamp_micros()),
            None => self.oldest.get(&group.tenant).is_none_or(|oldest| group.ages.start <= *oldest),
        };
        let is_kept = |seal: &Seal| seal.tenant == group.tenant && seal.times.overlaps(&times);
        self.sealed.purged.of(&group.tenant).is_some_and(is_purged)
            || !self.may_have_moved && self.sealed.ranges.iter().any(is_kept)
    }

    /// Whether the range has lost rows, and that is explained.
    pub fn is_known_loss(&self, group: &Compared) -> bool {
        group.lost_rows() > 0 && self.explains_loss(group)
    }

    pub fn is_sealed(&self, group: &Compared) -> bool {
        self.sealed.covers(&group.tenant, &self.times(group))
    }

    /// Each tenant that has rows past the checkpoint, with their earliest time.
    async fn unread(&self) -> Result<Vec<(Tenant, Option<DateTime<Utc>>)>> {
        let source = &self.live.plan.source;
        let own = self.live.only(|output| output.id == self.output.id).checkpoints().await?;
        match source.cursor.as_ref().zip(own.iter().filter_map(|checkpoint| checkpoint.position).min()) {
            Some((cursor, after)) => Ok(source.earliest_past(cursor, after).await?),
            None => Ok(Vec::new()),
        }
    }

    /// Where runs recompute: looks for rows past the checkpoint that fall in sealed buckets. A purge can hide those from
    /// the digests.
    pub async fn find_reported(&mut self) -> Result<()> {
        if self.sealed.is_empty() {
            return Ok(());
        }
        for (tenant, time) in self.unread().await? {
            let times = TimeRange { from: time, to: time.map(|time| time + TimeDelta::microseconds(1)) };
            self.reported.extend(self.sealed.covers(&tenant, &times).then_some(tenant));
        }
        Ok(())
    }

    /// Rows whose own zone is null share one bucket, which any purge seals. Any change may then be one of theirs.
    pub async fn find_null_zones(&mut self) -> Result<()> {
        let extent = self.live.plan.extent(self.output.index, &self.live.region);
        let Some((time, _)) = extent.time.as_ref().filter(|_| extent.null_is_any_time && self.is_comparable) else {
            return Ok(());
        };
        let condition = Some(format!("t.{} is null", sql::name(&time.name)));
        let nulls = Extent { condition, region: Region::default(), ..extent };
        let owners = self.output.sink.earliest(self.output.id, &nulls, &Horizon::default()).await?;
        let is_missed = |group: &&Compared| {
            owners.iter().any(|(tenant, _)| nulls.tenant_column.is_none() || *tenant == group.tenant)
                && self.sealed.touches(&group.tenant, &TimeRange::default())
                && !self.is_known_loss(group)
        };
        let tenants = self.changes.iter().filter(is_missed).map(|group| group.tenant.clone()).collect_vec();
        self.reported.extend(tenants);
        Ok(())
    }

    /// The tenants with changes in sealed buckets that the loss of rows does not explain.
    pub fn missed_edits(&self) -> Vec<Tenant> {
        let missed = self.changes.iter().filter(|group| {
            self.is_comparable
                && group.is_exact()
                && self.is_sealed(group)
                && !self.is_known_loss(group)
                && !(group.lost_rows() < 0 && self.new_seals.contains(&self.seal(group)))
        });
        missed.map(|group| &group.tenant).chain(&self.reported).unique().cloned().collect()
    }

    /// Makes the digests that were found the output's, other than where it is held. The figures have just been made
    /// from the same rows, or are sealed.
    pub async fn accept(&self, tx: &mut Transaction) -> Result<()> {
        let store = &self.live.cx.store;
        let set = self.live.digest_set(&self.output);
        let taken = self.changes.iter().filter(|group| !self.held.touches(&group.tenant, &self.times(group)));
        let old =
            taken.clone().chain(&self.cut).flat_map(|group| [&group.stored[..], &group.found].concat()).collect_vec();
        let unsure =
            self.cut.iter().flat_map(|group| if group.stored.is_empty() { &group.found } else { &group.stored });
        let unsure = unsure.map(|digest| Digest { is_exact: false, ..digest.clone() });
        let new = taken.flat_map(|group| group.found.clone()).chain(unsure).collect_vec();
        store.digests().remove(tx, set, &old).await?;
        store.digests().add(tx, set, &new).await?;
        store.history().seal(tx, self.output.id, &self.new_seals).await?;
        let tenants = self.missed_edits();
        if !tenants.is_empty() {
            self.live.log.warn(format!("{} is not repaired: {MISSED_EDIT}", self.output.sink.label()));
            store.checkpoints().mark_unrepaired(tx, self.output.id, &tenants, MISSED_EDIT).await?;
        }
        Ok(())
    }

    /// The ranges that have lost rows without that being on record.
    fn unexplained(&self) -> impl Iterator<Item = &Compared> {
        self.changes.iter().filter(|group| self.is_comparable && !self.explains_loss(group))
    }

    /// Those that have lost over a tenth of their rows, each with how many.
    async fn emptied(&self) -> Result<Vec<(Seal, i64)>> {
        let source = &self.live.plan.source;
        let is_emptied = |group: &Compared, lost: i64| lost * 10 > group.stored_rows();
        let groups = self.unexplained().filter(|group| is_emptied(group, group.lost_rows())).collect_vec();
        let may_filter = spared::may_filter(&source.definition);
        let is_many = groups.iter().map(|group| group.lost_rows()).sum::<i64>() > MANY_ROWS;
        let mut emptied = Vec::new();
        for own in groups.chunk_by(|one, other| one.tenant == other.tenant).collect_vec() {
            // Rows that are still there, and only no longer count, have not been deleted.
            let present = match source.cursor.as_ref().filter(|_| may_filter && is_many) {
                Some(cursor) => {
                    source.count_ages(cursor, &own[0].tenant, &own.iter().map(|it| self.ages(it)).collect_vec()).await?
                }
                None => vec![0; own.len()],
            };
            for (group, present) in own.iter().zip(present) {
                let lost = group.lost_rows().min(group.stored_rows() - present);
                emptied.extend(is_emptied(group, lost).then(|| (self.seal(group), lost)));
            }
        }
        Ok(emptied)
    }

    fn ages(&self, group: &Compared) -> Range<i64> {
        if matches!(self.live.plan.axis(self.output.index), Axis::Single) {
            i64::MIN..i64::MAX
        } else {
            group.ages.clone()
        }
    }

    fn seal(&self, group: &Compared) -> Seal {
        Seal { tenant: group.tenant.clone(), times: self.times(group) }
    }
}

/// Decides about the rows that have gone from one output's source, given its review in each shard. Where the source
/// `has_grown` since the stored digests, a surplus in one range is no sign that rows have moved there from another.
pub(crate) async fn review(shards: &mut [Review], has_grown: bool) -> Result<()> {
    let source = &shards[0].live.plan.definition.source;
    let lost = shards.iter().flat_map(Review::unexplained).map(Compared::lost_rows);
    let lost = lost.map(|rows| if has_grown { rows.max(0) } else { rows }).collect_vec();
    let net: i64 = lost.iter().sum();
    if source.deletes == Some(Deletes::Keep) && shards[0].live.plan.storage(shards[0].output.index).is_plain_mirror() {
        // Its rows can be sealed whatever else has happened, since those that are still in the source go on following it.
        for shard in shards {
            shard.new_seals = shard.unexplained().filter(|it| it.lost_rows() > 0).map(|it| shard.seal(it)).collect();
            let unsure = shard.unexplained().filter(|it| it.lost_rows() > 0 || !it.is_exact()).map(|it| shard.seal(it));
            shard.sealed.add(unsure.collect_vec());
        }
        return Ok(());
    }
    if source.follows_deletes() || net == 0 || lost.iter().all(|rows| *rows <= 0) {
        return Ok(());
    }
    let keeps = source.deletes == Some(Deletes::Keep);
    let net = match &*shards {
        [only] if net > 0 && (keeps || net > MANY_ROWS) => hints::deleted_at_most(&only.live, net).await?,
        _ => net,
    };
    if keeps && net != 0 {
        for shard in &mut *shards {
            let lost = shard.unexplained().filter(|group| group.lost_rows() > 0).map(|it| shard.seal(it)).collect_vec();
            shard.new_seals.extend(lost);
        }
        let seals = shards.iter().flat_map(|shard| shard.new_seals.clone()).collect_vec();
        shards.iter_mut().for_each(|shard| shard.sealed.add(seals.clone()));
        return Ok(());
    }
    if net <= MANY_ROWS || hints::expects_removals(&shards[0].live).await? {
        return Ok(());
    }
    let mut emptied = Vec::new();
    for shard in &*shards {
        emptied.extend(shard.emptied().await?);
    }
    let rows = emptied.iter().map(|(_, rows)| rows).sum::<i64>().min(net);
    for shard in shards.iter_mut().filter(|_| rows > MANY_ROWS) {
        shard.held.add(emptied.iter().map(|(seal, _)| seal.clone()));
        shard.held_rows = rows;
    }
    Ok(())
}
