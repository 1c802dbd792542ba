//! The rows of one output that may not be recomputed.

use chrono::{DateTime, TimeDelta, Utc};
use millrace_model::{Region, Tenant, TimeRange};
use millrace_postgres::{
    Horizon,
    sink::{Extent, SealedRows},
    store::Seal,
};

use crate::{error::Result, load::RunContext, plan::TimeColumn, request::Purpose, sink::OpenOutput};

#[derive(Clone)]
pub(crate) struct Sealed {
    /// For each tenant, the newest time among its purged rows.
    pub purged: Horizon,
    /// The stored rows that count those are behind this.
    pub before: Horizon,
    /// Further ones, in whole buckets.
    pub ranges: Vec<Seal>,
    /// None if its rows combine all times.
    time: Option<TimeColumn>,
    has_tenant: bool,
    unit: Unit,
}

/// What is sealed as a whole.
#[derive(Clone)]
enum Unit {
    /// A time bucket, or without those all of a tenant.
    Bucket,
    /// A row of a mirror, and only while the source lacks it.
    MirroredRow,
    /// A row that reaches back to rows which have gone, by the time in this extent.
    Row(Box<Extent>),
}

impl Sealed {
    pub async fn of(live: &RunContext, output: &OpenOutput) -> Result<Self> {
        let store = &live.cx.store;
        let plan = &live.plan;
        let mut sealed = Self::nothing(live, output);
        if plan.capabilities().deletes {
            return Ok(sealed);
        }
        let mut purged = store.history().removals(&plan.name).await?;
        let horizon = &plan.source.horizon;
        let storage = plan.storage(output.index);
        // Rows that are never read again are as good as purged.
        let mut unread = Horizon::default();
        if plan.recomputes() {
            // Each run leaves out what is behind the metrics period, so no figure counts it.
            purged = purged.zip(horizon, |newest, horizon| newest.filter(|newest| Some(*newest) >= horizon));
        } else if storage.earliest.is_some() {
            unread = horizon.clone();
        } else if horizon.is_set() && (sealed.time.is_none() || plan.outlives_period(output.index)) {
            let counted = store.digests().list(live.digest_set(output)).await?;
            let behind = counted
                .iter()
                .filter(|it| horizon.of(&it.tenant).is_some_and(|at| it.earliest < at.timestamp_micros()));
            unread.tenants.extend(behind.map(|digest| (digest.tenant.clone(), horizon.of(&digest.tenant))));
        }
        let gone = purged.zip(&unread.map(|at| at - TimeDelta::microseconds(1)), Ord::max);
        if plan.outlives_period(output.index) {
            purged = gone.clone();
        }
        let end_of_time = DateTime::<Utc>::from_timestamp(253_370_764_800, 0).expect("in range");
        let buckets = sealed.time.or(storage.earliest.as_ref().map(|(_, days)| *days));
        let before = gone.map(|newest| buckets.map_or(end_of_time, |time| time.next(newest)));
        sealed.before = if sealed.has_tenant { before } else { Horizon::for_all(before.latest()) };
        sealed.purged = purged;
        sealed.add(store.history().seals(output.id).await?);
        Ok(sealed)
    }

    pub fn nothing(live: &RunContext, output: &OpenOutput) -> Self {
        let storage = live.plan.storage(output.index);
        let time = storage.time.as_ref().filter(|_| live.plan.definition.source.time.is_some()).map(|(_, time)| *time);
        let has_tenant = storage.tenant.is_some();
        let unit = match &storage.earliest {
            Some(_) => Unit::Row(live.plan.extent_by_reach(output.index, &Region::default()).into()),
            None if storage.is_plain_mirror() => Unit::MirroredRow,
            None => Unit::Bucket,
        };
        Self { purged: Horizon::default(), before: Horizon::default(), ranges: Vec::new(), time, has_tenant, unit }
    }

    pub fn add(&mut self, seals: impl IntoIterator<Item = Seal>) {
        let time = self.time;
        let rounded = |seal: Seal| Seal { times: time.map_or(seal.times, |time| time.round_out(seal.times)), ..seal };
        self.ranges.extend(seals.into_iter().map(rounded));
    }

    pub fn is_empty(&self) -> bool {
        !self.before.is_set() && self.ranges.is_empty()
    }

    pub fn has_time(&self) -> bool {
        self.time.is_some()
    }

    /// Whether all stored rows are sealed that count a tenant's rows of these times.
    pub fn covers(&self, tenant: &Tenant, times: &TimeRange) -> bool {
        matches!(self.unit, Unit::Bucket)
            && self.of_tenant(tenant).any(|sealed| self.time.is_none() || sealed.contains(&self.stored_times(times)))
    }

    /// Whether any of them is.
    pub fn touches(&self, tenant: &Tenant, times: &TimeRange) -> bool {
        self.of_tenant(tenant).any(|sealed| self.time.is_none() || sealed.overlaps(&self.stored_times(times)))
    }

    /// Where rows of some times are counted, which in each row's own zone reaches beyond those times.
    fn stored_times(&self, times: &TimeRange) -> TimeRange {
        self.time.filter(TimeColumn::is_local).map_or(*times, |time| time.round_out(*times))
    }

    /// Keeps a recompute of an extent from the sealed rows.
    pub fn narrow(&self, extent: &mut Extent, purpose: Purpose) {
        let (others, may_change) = match &self.unit {
            Unit::Bucket => return self.leave_out(extent),
            Unit::MirroredRow => (Extent { sealed_rows: None, ..extent.clone() }, true),
            // With other logic, the recomputed rows and the stored ones would not go together.
            Unit::Row(by_reach) => ((**by_reach).clone(), purpose == Purpose::Repair),
        };
        self.leave_out(&mut extent.sealed_rows.get_or_insert(SealedRows { others, may_change }.into()).others);
    }

    fn leave_out(&self, extent: &mut Extent) {
        extent.skipped = extent.skipped.zip(&self.before, Ord::max);
        let in_output = |Seal { tenant, times }: &Seal| {
            let times = match self.unit {
                Unit::Row(_) => TimeRange { from: None, to: times.to },
                _ => self.time.map_or(TimeRange::default(), |_| *times),
            };
            Seal { tenant: tenant.clone(), times }
        };
        extent.sealed.extend(self.ranges.iter().map(in_output));
    }

    fn of_tenant(&self, tenant: &Tenant) -> impl Iterator<Item = TimeRange> {
        let own = self.ranges.iter().filter(move |seal| !self.has_tenant || seal.tenant == *tenant);
        let purged = self.before.of(tenant).map(|end| TimeRange { from: None, to: Some(end) });
        purged.into_iter().chain(own.map(|seal| seal.times))
    }
}
