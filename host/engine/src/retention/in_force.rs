//! How long a pipeline's rows are really kept, once settings, queries, defaults and other pipelines have had their say.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use millrace_model::{Span, Tenant};
use millrace_postgres::store::Periods;

use super::{
    ProposedSetting,
    shared::{Remover, other_removers},
};
use crate::{
    context::Context,
    error::Result,
    feed,
    plan::{Plan, StatedPeriods},
};

/// A period that is not given keeps rows for ever.
#[derive(Clone, Debug)]
pub struct TenantPeriods {
    /// None for all tenants that are not listed.
    pub tenant: Option<Tenant>,
    /// For the source's own table.
    pub raw: Option<PeriodInForce>,
    pub metrics: Option<PeriodInForce>,
}

#[derive(Clone, Debug)]
pub struct PeriodInForce {
    pub length: Span,
    pub origin: PeriodOrigin,
}

#[derive(Clone, Debug)]
pub enum PeriodOrigin {
    Setting,
    Query,
    Default,
    /// Another pipeline, which this names, has the longest period for the same table, or the only one.
    Other(String),
}

/// Those of all tenants first, then of each that has its own in any pipeline.
pub(crate) async fn periods_in_force(cx: &Context, name: &str) -> Result<Vec<TenantPeriods>> {
    let plan = feed::plan_any(cx, name, &cx.definition_of(name).await?, &Default::default()).await?;
    let others = removers_of_source(cx, &plan).await?;
    let stated = &plan.cutoffs.stated;
    let alike = others.iter().filter(|other| other.tenant == plan.definition.source.tenant);
    let listed: BTreeSet<_> = alike.flat_map(|other| other.periods.tenants()).chain(stated.tenants()).collect();
    let describe = |tenant: Option<&Tenant>| {
        let own = own_period(stated, tenant, |it| it.raw).filter(|_| plan.source.table_name().is_some());
        let raw = others.iter().filter_map(|other| raw_period_of(other, &plan, tenant)).chain(own);
        TenantPeriods {
            tenant: tenant.cloned(),
            raw: raw.max_by_key(|period| period.length),
            metrics: own_period(stated, tenant, |it| it.metrics),
        }
    };
    Ok([None].into_iter().chain(listed.into_iter().map(Some)).map(describe).collect_vec())
}

/// Gives a plan a tenant's proposed periods. If that leaves it no raw period, it gets the one by which other pipelines
/// would then remove the rows, so that a dry run counts those too.
pub(super) async fn propose(cx: &Context, plan: &mut Plan, setting: &ProposedSetting) -> Result<()> {
    let ProposedSetting { tenant, periods } = setting;
    let mut stated = plan.cutoffs.stated.clone();
    stated.stored.insert(tenant.clone(), *periods);
    if stated.of(tenant).raw.is_none() {
        let others = removers_of_source(cx, plan).await?;
        let raw = others.iter().filter_map(|other| raw_period_of(other, plan, Some(tenant))).map(|it| it.length).max();
        stated.stored.insert(tenant.clone(), Periods { raw, ..*periods });
    }
    plan.set_periods(stated);
    Ok(())
}

async fn removers_of_source(cx: &Context, plan: &Plan) -> Result<Vec<Remover>> {
    match plan.source.table_name() {
        Some(table) => other_removers(cx, &plan.name, plan.source.database(), table).await,
        None => Ok(Vec::new()),
    }
}

fn own_period(
    stated: &StatedPeriods,
    tenant: Option<&Tenant>,
    of: fn(&Periods) -> Option<Span>,
) -> Option<PeriodInForce> {
    let among = |periods: &BTreeMap<Tenant, Periods>| of(periods.get(tenant?)?);
    let given = [
        (among(&stated.stored), PeriodOrigin::Setting),
        (among(&stated.queried), PeriodOrigin::Query),
        (of(&stated.default), PeriodOrigin::Default),
    ];
    given.into_iter().find_map(|(length, origin)| Some(PeriodInForce { length: length?, origin }))
}

/// Where its tenants are others, any of them may have some of these rows, so only its shortest period is certain.
fn raw_period_of(other: &Remover, plan: &Plan, tenant: Option<&Tenant>) -> Option<PeriodInForce> {
    let periods = &other.periods;
    let length = match other.tenant == plan.definition.source.tenant {
        true => tenant.map_or(periods.default, |tenant| periods.of(tenant)).raw,
        false => periods.tenants().filter_map(|tenant| periods.of(tenant).raw).chain(periods.default.raw).min(),
    };
    Some(PeriodInForce { length: length?, origin: PeriodOrigin::Other(other.label.clone()) })
}
