//! Each tenant's periods, and the cutoffs that follow from them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use millrace_model::{
    Grain, Place, Problem, Span, Zone,
    definition::{ExpiringTable, Pipeline},
};
use millrace_postgres::{
    Doing, Horizon,
    source::{Source, Tenant, or_problem},
    sql::TableName,
    store::{Periods, Store},
};

use super::{Plan, Storage, TimeColumn};
use crate::{context::Context, error::Result};

/// Where a pipeline's retention stood when it was planned.
#[derive(Default)]
pub(crate) struct Cutoffs {
    pub raw: Horizon,
    pub metrics: Horizon,
    /// The periods of the tenants that have their own.
    pub periods: BTreeMap<Tenant, Periods>,
    pub stated: StatedPeriods,
}

/// A pipeline's periods, by where they are given. A stored setting goes before the query, and that before the defaults.
#[derive(Clone, Default)]
pub(crate) struct StatedPeriods {
    pub stored: BTreeMap<Tenant, Periods>,
    pub queried: BTreeMap<Tenant, Periods>,
    pub default: Periods,
}

impl StatedPeriods {
    pub async fn read(
        store: &Store,
        name: &str,
        definition: &Pipeline,
        source: &Source,
        problems: &mut Vec<Problem>,
    ) -> Result<Self> {
        let retention = definition.retention.clone().unwrap_or_default();
        let mut queried = BTreeMap::new();
        if let Some(query) = &retention.query {
            let place = Place::pipeline(name).at("retention").at("query");
            match source.database().periods(query).await.doing(|| "the query of periods".to_owned()) {
                Err(error) if error.is_data() => problems.push(place.problem(error.to_string())),
                found => queried = or_problem(found, &place, problems)?.unwrap_or_default(),
            }
        }
        let settings = match store.retention().settings(name).await {
            // `check` comes before the first `apply`, and sets nothing up.
            Err(_) if !store.schema().is_current().await? => Vec::new(),
            settings => settings?,
        };
        let mut stored: BTreeMap<_, _> =
            settings.into_iter().map(|setting| (setting.tenant, setting.periods)).collect();
        for periods in [&mut stored, &mut queried] {
            periods.retain(|tenant, _| tenant.is_none() || definition.source.tenant.is_some());
        }
        Ok(Self { stored, queried, default: Periods { raw: retention.raw, metrics: retention.metrics } })
    }

    /// Those that have periods of their own. One may come twice.
    pub fn tenants(&self) -> impl Iterator<Item = &Tenant> {
        self.stored.keys().chain(self.queried.keys())
    }

    pub fn of(&self, tenant: &Tenant) -> Periods {
        let own = |periods: &BTreeMap<Tenant, Periods>| periods.get(tenant).copied().unwrap_or_default();
        own(&self.stored).or(own(&self.queried)).or(self.default)
    }

    /// As they are now, where days begin in `zone`.
    pub fn cutoffs(self, zone: Option<Zone>) -> Cutoffs {
        let periods: BTreeMap<_, _> = self.tenants().map(|tenant| (tenant.clone(), self.of(tenant))).collect();
        let now = Utc::now();
        let days = TimeColumn::new(Some(Grain::Day), zone.unwrap_or_default());
        let horizon = |period: fn(&Periods) -> Option<Span>| {
            let cutoff = |own: &Periods| period(own).map(|period| cutoff(now, period, days));
            Horizon {
                default: cutoff(&self.default),
                tenants: periods.iter().map(|(tenant, own)| (tenant.clone(), cutoff(own))).collect(),
            }
        };
        let raw = horizon(|own| own.raw);
        let metrics = horizon(|own| own.metrics);
        Cutoffs { raw, metrics, periods, stated: self }
    }
}

pub(crate) async fn plan_retention(cx: &Context, plan: &mut Plan, problems: &mut Vec<Problem>) -> Result<()> {
    let stated = StatedPeriods::read(&cx.store, &plan.name, &plan.definition, &plan.source, problems).await?;
    plan.set_periods(stated);
    for (output, storage) in plan.stored() {
        let names = || storage.shape.columns.iter().map(|column| column.field.name.as_str());
        let named = plan.definition.outputs[&plan.outputs[output].name].retain_by.as_ref();
        problems.extend(named.filter(|name| names().all(|stored| stored != *name)).map(|name| {
            plan.place(output)
                .at("retain_by")
                .problem(format!("the output stores no column `{name}`"))
                .suggest(name, names())
        }));
    }
    Ok(())
}

/// A period of whole days, or of more than one, reaches back to a midnight, so that a day expires all at once.
fn cutoff(now: DateTime<Utc>, period: Span, days: TimeColumn) -> DateTime<Utc> {
    let within_a_day = !period.0.is_zero() && period < Span::seconds(86_400);
    if within_a_day { now - period.0 } else { days.floor(now - period.0) }
}

impl Plan {
    /// Gives it its cutoffs, and keeps its source from reading rows whose metrics have expired.
    pub(crate) fn set_periods(&mut self, stated: StatedPeriods) {
        self.cutoffs = stated.cutoffs(self.definition.source.zone);
        // What an ordered step gives for a row can depend on rows of any age.
        if self.definition.source.time.is_some() && self.stored().all(|(_, it)| it.ordered_step.is_none()) {
            self.source.horizon = self.read_horizon();
        }
    }

    /// Before this no output keeps a bucket, so that every bucket which stays is read whole.
    pub(crate) fn read_horizon(&self) -> Horizon {
        let times = || self.stored().filter_map(|(_, storage)| Some(storage.time.as_ref()?.1));
        self.cutoffs.metrics.map(|cutoff| times().map(|time| time.earliest_row(cutoff)).fold(cutoff, Ord::min))
    }

    /// The buckets of an output that ended before the cutoff.
    pub(crate) fn expired_buckets(&self, storage: &Storage) -> Horizon {
        let Some((_, time)) = storage.time.as_ref() else { return Horizon::default() };
        self.for_rows_of(storage, &self.cutoffs.metrics, Horizon::earliest).map(|cutoff| time.floor(cutoff))
    }

    /// A horizon as it applies to an output. Rows that combine tenants have the one cutoff that `choose` picks.
    pub(crate) fn for_rows_of(
        &self,
        storage: &Storage,
        horizon: &Horizon,
        choose: fn(&Horizon) -> Option<DateTime<Utc>>,
    ) -> Horizon {
        if self.combines_tenants(storage) { Horizon::for_all(choose(horizon)) } else { horizon.clone() }
    }

    pub(crate) fn combines_tenants(&self, storage: &Storage) -> bool {
        self.definition.source.tenant.is_some() && storage.tenant.is_none()
    }

    /// Whether an output's rows go on counting source rows that are too old to be read again, although its
    /// definition does not say how they expire.
    pub(crate) fn outlives_period(&self, output: usize) -> bool {
        let storage = self.storage(output);
        let definition = &self.definition.outputs[&self.outputs[output].name];
        let listed = self.definition.retention.iter().zip(&definition.table);
        let horizon = &self.source.horizon;
        let uneven = self.combines_tenants(storage) && horizon.earliest() != horizon.latest();
        let told = definition.retain_by.is_some() || { listed }
            .any(|(retention, table)| lists(&retention.metrics_tables, table));
        horizon.is_set() && (storage.time.is_none() || uneven) && !told
    }
}

pub(crate) fn retention_place(plan: &Plan) -> Place {
    Place::pipeline(&plan.name).at("retention")
}

/// Whether a list has an entry for a table.
pub(crate) fn lists(tables: &[ExpiringTable], table: &str) -> bool {
    tables.iter().any(|listed| is_same_table(&listed.table, table))
}

/// In any schema, if one of the names has none.
pub(crate) fn is_same_table(one: &str, other: &str) -> bool {
    let both = TableName::parse(one).ok().zip(TableName::parse(other).ok());
    both.is_some_and(|(a, b)| a.table == b.table && (a.schema == b.schema || a.schema.is_none() || b.schema.is_none()))
}
