//! Each tenant's periods, and the cutoffs that follow from them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use millrace_model::{Grain, Place, Problem, Span, definition::ExpiringTable};
use millrace_postgres::{
    Doing, Horizon,
    source::{Tenant, or_problem},
    sql::TableName,
    store::Periods,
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
}

/// Gives a plan its cutoffs, and keeps its source from reading rows whose metrics have expired.
/// A stored setting goes before the definition's query, and that before its defaults.
pub(crate) async fn plan_retention(cx: &Context, plan: &mut Plan, problems: &mut Vec<Problem>) -> Result<()> {
    let retention = plan.definition.retention.clone().unwrap_or_default();
    let default = Periods { raw: retention.raw, metrics: retention.metrics };
    let mut periods = BTreeMap::new();
    if let Some(query) = &retention.query {
        let place = retention_place(plan).at("query");
        match plan.source.database().periods(query).await.doing(|| "the query of periods".to_owned()) {
            Err(error) if error.is_data() => problems.push(place.problem(error.to_string())),
            found => periods = or_problem(found, &place, problems)?.unwrap_or_default(),
        }
    }
    let stored = match cx.store.retention().settings(&plan.name).await {
        // `check` comes before the first `apply`, and sets nothing up.
        Err(_) if !cx.store.schema().is_current().await? => Vec::new(),
        stored => stored?,
    };
    for setting in stored {
        let own: &mut Periods = periods.entry(setting.tenant).or_default();
        *own = setting.periods.or(*own);
    }
    periods.retain(|tenant, _| tenant.is_none() || plan.definition.source.tenant.is_some());
    periods.values_mut().for_each(|own| *own = own.or(default));

    let now = Utc::now();
    let days = TimeColumn::new(Some(Grain::Day), plan.definition.source.zone.unwrap_or_default());
    let horizon = |period: fn(&Periods) -> Option<Span>| {
        let cutoff = |own| period(own).map(|period| cutoff(now, period, days));
        Horizon {
            default: cutoff(&default),
            tenants: periods.iter().map(|(tenant, own)| (tenant.clone(), cutoff(own))).collect(),
        }
    };
    plan.cutoffs = Cutoffs { raw: horizon(|own| own.raw), metrics: horizon(|own| own.metrics), periods };
    if plan.definition.source.time.is_some() {
        plan.source.horizon = plan.read_horizon();
    }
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

/// Whether a list has an entry for a table, in any schema if one of the names has none.
pub(crate) fn lists(tables: &[ExpiringTable], table: &str) -> bool {
    let both =
        tables.iter().filter_map(|listed| TableName::parse(&listed.table).ok().zip(TableName::parse(table).ok()));
    { both }.any(|(a, b)| a.table == b.table && (a.schema == b.schema || a.schema.is_none() || b.schema.is_none()))
}
