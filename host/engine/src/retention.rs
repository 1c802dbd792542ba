//! Removes raw rows and metrics that are older than their tenant's period.

mod holds;
mod in_force;
mod ordered;
mod run;
mod shared;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use holds::{Reader, hold_for_readers};
pub(crate) use in_force::periods_in_force;
pub use in_force::{PeriodInForce, PeriodOrigin, TenantPeriods};
use itertools::Itertools;
use millrace_model::{
    Place, Problem,
    definition::{ExpiringTable, Pipeline, Retention},
};
use millrace_postgres::{
    Database, Doing, Horizon, Role,
    expiry::{Age, Expiry},
    sink::Extent,
    source::{Reach, Source, Tenant},
    sql,
    store::{Periods, StoredOutput},
};
use run::Report;
pub(crate) use run::{failed_retention, retain};
use serde::Serialize;

use crate::{
    context::Context,
    error::{Error, Result, show_tenant},
    fault, feed,
    findings::Findings,
    plan::{Cutoffs, Plan, lists, retention_place},
    sink,
    staleness::unwatched,
};

#[derive(Clone, Debug, Default)]
pub struct RetainRequest {
    /// Only this tenant's rows.
    pub tenant: Option<Tenant>,
    /// Whether to count rows and remove none.
    pub dry_run: bool,
    /// What a dry run tries in place of the retention that is in force.
    pub proposed: Option<Retention>,
    /// What it tries in place of one tenant's stored periods.
    pub proposed_setting: Option<ProposedSetting>,
}

#[derive(Clone, Debug)]
pub struct ProposedSetting {
    pub tenant: Tenant,
    pub periods: Periods,
}

impl RetainRequest {
    fn proposed(&self) -> Option<&Retention> {
        self.proposed.as_ref().filter(|_| self.dry_run)
    }

    fn proposed_setting(&self) -> Option<&ProposedSetting> {
        self.proposed_setting.as_ref().filter(|_| self.dry_run)
    }
}

/// What became of one tenant's expired rows in one table.
#[derive(Clone, Debug)]
pub struct Expired {
    pub period: Period,
    /// The shard whose raw rows they are. Empty if the source has none, and for metrics.
    pub shard: String,
    /// The table, or `statement N`.
    pub table: String,
    pub tenant: Tenant,
    /// Rows before this have expired.
    pub cutoff: Option<DateTime<Utc>>,
    /// In a dry run, how many would be.
    pub removed: u64,
    /// How many stay for now.
    pub held: u64,
    /// Why, each reason with its rows. A row may have several.
    pub held_by: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Raw,
    Metrics,
}

millrace_model::shown_by_name!(Period);

/// A table to remove rows from.
struct Target {
    table: String,
    age: Age,
    keep: Option<String>,
    horizon: Horizon,
    place: Place,
}

async fn retain_raw(cx: &Context, plan: &Plan, request: &RetainRequest, report: &mut Report<'_>) -> Result<()> {
    let targets = due(raw_targets(plan), plan, request);
    if targets.is_empty() {
        return Ok(());
    }
    let writable = writable(cx, plan).await?;
    for target in targets {
        let mut expiry = target.describe(plan.source.database()).await?;
        shared::hold_for_other_periods(cx, plan, &mut expiry).await;
        let readers = hold_for_readers(cx, &mut expiry, plan.source.database(), &target).await?;
        let removal = remove(Period::Raw, &target, &expiry, &writable, &readers.each, request);
        let removed = match request.dry_run {
            true => removal.await?,
            false => unwatched(cx, plan, &expiry.table, removal).await?,
        };
        report.extend(removed.into_iter().map(|expired| Expired { shard: plan.shard.clone(), ..expired }));
        for locks in readers.locks {
            locks.release().await?;
        }
    }
    Ok(())
}

async fn retain_metrics(cx: &Context, plan: &Plan, request: &RetainRequest, report: &mut Report<'_>) -> Result<()> {
    let store = &cx.store;
    let registered = store.outputs().list().await?;
    let database = store.database().sibling(Role::Store, 3);
    for mut target in due(metrics_targets(plan, &registered), plan, request) {
        let table = target.describe(&database).await?.table;
        // A table that several pipelines write keeps what any of them keeps.
        let co_writers =
            registered.iter().filter(|stored| stored.registration.sink == table && stored.pipeline != plan.name);
        for name in co_writers.map(|stored| &stored.pipeline).unique().collect_vec() {
            let co_writer = feed::plan_any(cx, name, &cx.definition_of(name).await?, &Default::default()).await?;
            target.horizon = target.horizon.zip(&co_writer.read_horizon(), Ord::min);
        }
        let mut expiry = target.describe(&database).await?;
        for project in store.outputs().other_writers(&table).await? {
            expiry.hold_all(format!("project `{project}` also writes the table"));
        }
        report.extend(remove(Period::Metrics, &target, &expiry, &database, &[], request).await?);
    }

    let statements = plan.definition.retention.as_ref().map_or(&[][..], |retention| &retention.statements);
    let own = registered.iter().filter(|stored| stored.pipeline == plan.name).map(|stored| stored.id).collect_vec();
    let horizon = request.narrow(&plan.cutoffs.metrics, plan);
    let loaded = store.checkpoints().of(&own, None).await?.into_iter().map(|checkpoint| checkpoint.tenant);
    let tenants = loaded.chain(horizon.tenants.keys().cloned()).sorted().dedup().collect_vec();
    for (tenant, (index, statement)) in tenants.into_iter().cartesian_product(statements.iter().enumerate()) {
        let (Some(cutoff), table) = (horizon.of(&tenant), format!("statement {}", index + 1)) else { continue };
        let done = database.run_for_tenant(statement, &tenant, cutoff, request.dry_run).await;
        let removed = done.doing(|| format!("retention's {table}"))?;
        report.extend((removed > 0).then(|| Expired::of_metrics(&table, &horizon, tenant, removed)));
    }
    Ok(())
}

/// Removes the files of time buckets that have expired.
async fn retain_exports(cx: &Context, plan: &Plan, request: &RetainRequest, report: &mut Report<'_>) -> Result<()> {
    for (output, export) in plan.exports().collect_vec() {
        let storage = plan.storage(output);
        let horizon = request.narrow(&plan.expired_buckets(storage), plan);
        if request.tenant.is_some() && storage.tenant.is_none() {
            continue;
        }
        if !request.dry_run {
            sink::expire_sent(cx, plan, output, &request.narrow(&plan.source.horizon, plan), &horizon).await?;
        }
        if !horizon.is_set() {
            continue;
        }
        let expired = sink::expire(cx, plan, output, &horizon, request.dry_run, report.log).await?;
        report.extend(
            expired.into_iter().map(|(tenant, rows)| Expired::of_metrics(&export.label, &horizon, tenant, rows as u64)),
        );
    }
    Ok(())
}

/// Connections that may delete from the source's database.
async fn writable(cx: &Context, plan: &Plan) -> Result<Database> {
    let place = retention_place(plan).at("database");
    let source = plan.source.database();
    let template = plan.definition.retention.as_ref().and_then(|retention| retention.database.as_ref());
    let url = template.map(|template| cx.databases.expand(template, &place)).transpose()?.unwrap_or_default();
    if url.is_empty() {
        return Ok(source.sibling(Role::Store, 2));
    }
    let writable = Database::connect(&url, Role::Store, 2).await?;
    if writable.identity().await? != source.identity().await? {
        let problem = place.problem(format!("{} is not the source's database", writable.label()));
        return Err(Error::Definition(vec![problem.help("name the database that the source reads, or its primary")]));
    }
    Ok(writable)
}

/// Adds what `check` has to say about a pipeline's retention.
pub(crate) async fn check_retention(plan: &Plan, findings: &mut Findings) -> Result<()> {
    findings.warnings.extend(plan.retention_warnings());
    for target in raw_targets(plan).into_iter().filter(|_| plan.cutoffs.raw.is_set()) {
        match target.describe(plan.source.database()).await {
            Err(Error::Definition(problems)) => findings.errors.extend(problems),
            other => drop(other?),
        }
    }
    Ok(())
}

impl Expired {
    fn of_metrics(table: &str, horizon: &Horizon, tenant: Tenant, removed: u64) -> Self {
        let cutoff = horizon.of(&tenant);
        Self {
            period: Period::Metrics,
            shard: String::new(),
            table: table.to_owned(),
            tenant,
            cutoff,
            removed,
            held: 0,
            held_by: [].into(),
        }
    }
}

impl RetainRequest {
    fn narrow(&self, horizon: &Horizon, plan: &Plan) -> Horizon {
        match (&self.tenant, &plan.definition.source.tenant) {
            (None, _) => horizon.clone(),
            (Some(tenant), Some(_)) => horizon.only(tenant),
            (Some(_), None) => Horizon::default(),
        }
    }
}

impl Target {
    fn listed(definition: &Pipeline, place: &Place, tables: &[ExpiringTable], horizon: &Horizon) -> Vec<Self> {
        let source = &definition.source;
        let target = |(index, listed): (usize, &ExpiringTable)| Self {
            table: listed.table.clone(),
            age: Age {
                tenant: listed.tenant.as_deref().or(source.tenant.as_deref()).map(sql::name),
                time: sql::name(&listed.time),
                zone: source.zone.unwrap_or_default(),
            },
            keep: listed.keep.clone(),
            horizon: horizon.clone(),
            place: place.at(index),
        };
        tables.iter().enumerate().map(target).collect()
    }

    async fn describe(&self, database: &Database) -> Result<Expiry> {
        let Self { table, age, keep, horizon, place } = self;
        let mut problems = Vec::new();
        let described = Expiry::describe(database, table, age, keep.as_deref(), horizon, place, &mut problems).await?;
        described.ok_or(Error::Definition(problems))
    }
}

/// The targets that have a cutoff within the request.
fn due(mut targets: Vec<Target>, plan: &Plan, request: &RetainRequest) -> Vec<Target> {
    targets.retain_mut(|target| {
        target.horizon = request.narrow(&target.horizon, plan);
        target.horizon.is_set() && (request.tenant.is_none() || target.age.tenant.is_some())
    });
    targets
}

fn raw_targets(plan: &Plan) -> Vec<Target> {
    raw_targets_of(&plan.definition, &retention_place(plan), &plan.source, &plan.cutoffs.raw)
}

fn raw_targets_of(definition: &Pipeline, place: &Place, source: &Source, horizon: &Horizon) -> Vec<Target> {
    let listed = definition.retention.as_ref().map_or(&[][..], |retention| &retention.raw_tables);
    let own = source.table_name().filter(|table| !lists(listed, table)).zip(source.age()).map(|(table, age)| Target {
        table: table.to_owned(),
        age,
        keep: None,
        horizon: horizon.clone(),
        place: place.at("raw"),
    });
    own.into_iter().chain(Target::listed(definition, &place.at("raw_tables"), listed, horizon)).collect()
}

fn metrics_targets(plan: &Plan, registered: &[StoredOutput]) -> Vec<Target> {
    let listed = plan.definition.retention.as_ref().map_or(&[][..], |retention| &retention.metrics_tables);
    let own = plan.tables().filter_map(|(output, storage)| {
        let name = &plan.outputs[output].name;
        let place = plan.place(output);
        let stored = registered
            .iter()
            .find(|stored| stored.pipeline == plan.name && stored.name == *name && stored.table_exists);
        let table = stored.map(|stored| stored.registration.sink.clone()).filter(|table| !lists(listed, table))?;
        if storage.ordered_step.is_some() {
            let Extent { time, tenant_column, expired, .. } = plan.ordered_extent(output, &Default::default());
            let (time, zone) = time?;
            let age = Age { tenant: tenant_column.as_deref().map(sql::name), time: sql::name(&time.name), zone };
            return Some(Target { table, age, keep: None, horizon: expired, place });
        }
        let (time, zone, horizon) = match &plan.definition.outputs[name].retain_by {
            Some(column) => {
                let horizon = plan.for_rows_of(storage, &plan.cutoffs.metrics, Horizon::earliest);
                (column, plan.definition.source.zone.unwrap_or_default(), horizon)
            }
            None => {
                storage.time.as_ref().map(|(field, time)| (&field.name, time.zone, plan.expired_buckets(storage)))?
            }
        };
        let age = Age { tenant: storage.tenant.as_deref().map(sql::name), time: sql::name(time), zone };
        Some(Target { table, age, keep: None, horizon, place })
    });
    let mut further =
        Target::listed(&plan.definition, &retention_place(plan).at("metrics_tables"), listed, &plan.cutoffs.metrics);
    // An output's table is missing until its first run.
    further.retain(|target| {
        let named = plan.definition.outputs.values().any(|output| output.table.as_ref() == Some(&target.table));
        !named || registered.iter().any(|stored| stored.is_on(&target.table) && stored.table_exists)
    });
    own.chain(further).collect()
}

async fn remove(
    period: Period,
    target: &Target,
    expiry: &Expiry,
    writable: &Database,
    readers: &[Reader],
    request: &RetainRequest,
) -> Result<Vec<Expired>> {
    let expired = expiry.expired().await?;
    let removed = match request.dry_run {
        _ if expired.is_empty() => return Ok(Vec::new()),
        true => expiry.removable().await?,
        false => delete(expiry, writable, &target.horizon, readers).await?,
    };
    let held_by = if expired == removed { Vec::new() } else { expiry.held().await? };
    let report = expired.into_iter().map(|(tenant, expired)| {
        let removed = removed.get(&tenant).copied().unwrap_or_default();
        let held_by = held_by.iter().filter_map(|(reason, rows)| Some((reason.to_string(), *rows.get(&tenant)?)));
        let table = expiry.table.clone();
        let cutoff = target.horizon.of(&tenant);
        let held = expired.saturating_sub(removed);
        Expired { period, shard: String::new(), table, cutoff, removed, held, held_by: held_by.collect(), tenant }
    });
    Ok(report.collect())
}

async fn delete(
    expiry: &Expiry,
    writable: &Database,
    horizon: &Horizon,
    readers: &[Reader],
) -> Result<BTreeMap<Tenant, u64>> {
    let (direct, indirect): (Vec<_>, Vec<_>) = readers.iter().partition(|reader| reader.reach == Reach::Directly);
    let counted_by = direct.iter().map(|reader| reader.source.counted_by()).collect_vec();
    let mut removal = expiry.begin(writable, &counted_by).await?;
    let mut counts = BTreeMap::new();
    while let Some(parts) = removal.next().await? {
        // Noted before the rows go, since the two may be in different databases: a note too many only refuses a reset.
        for part in parts {
            let Some(reader) = part.reader.map(|index| direct[index as usize]) else {
                for reader in &indirect {
                    let tenant = part.tenant.clone().filter(|_| reader.source.definition.tenant.is_some());
                    let newest = horizon.of(&part.tenant).unwrap_or_else(Utc::now);
                    reader.store.history().note_removal(&reader.at.pipeline, &tenant, newest).await?;
                }
                *counts.entry(part.tenant).or_default() += part.rows as u64;
                continue;
            };
            reader
                .store
                .history()
                .note_removal(&reader.at.pipeline, &part.tenant, part.newest.unwrap_or_else(Utc::now))
                .await?;
        }
        fault::point("retention.before_commit").await?;
        removal.commit().await?;
    }
    Ok(counts)
}

impl Plan {
    fn retention_warnings(&self) -> Vec<Problem> {
        let place = retention_place(self);
        let name = &self.name;
        let Cutoffs { raw, metrics, .. } = &self.cutoffs;
        let mut warnings = Vec::new();
        let shorter = raw.tenants.keys().find(|tenant| raw.of(tenant) > metrics.of(tenant));
        if raw.default > metrics.default || shorter.is_some() {
            let whose = shorter.filter(|_| raw.default <= metrics.default);
            let whose = whose.map_or(String::new(), |tenant| format!(" for tenant {}", show_tenant(tenant)));
            let problem = place.problem(format!("pipeline `{name}` keeps raw rows for less time than metrics{whose}"));
            warnings
                .push(problem.help("older metrics cannot be rebuilt: a reset will need `--from`, or `--allow-loss`"));
        }
        if raw.is_set() && raw_targets(self).is_empty() {
            let problem =
                place.problem(format!("pipeline `{name}` has a raw period, but no table with a time to apply it to"));
            warnings.push(problem.help("give the source a `table` and a `time`, or list tables in `raw_tables`"));
        }
        for (output, _) in self.stored().filter(|(output, _)| self.outlives_period(*output)) {
            let problem = self.place(output).problem(format!(
                "the rows of output `{}` do not expire with the metrics period, but a reset would count only that period",
                self.outputs[output].name
            ));
            warnings.push(
                problem.help("name a column in `retain_by`, or move the output to a pipeline without a metrics period"),
            );
        }
        warnings
    }
}
