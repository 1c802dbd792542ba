//! Raw tables for which several pipelines have periods. A row stays for the longest of those that are set for it.

use millrace_model::Place;
use millrace_postgres::{Database, expiry::Expiry};

use super::{
    holds::{label, shard_in},
    raw_targets_of,
};
use crate::{
    context::Context,
    error::{Error, Result},
    plan::{Plan, StatedPeriods, is_same_table, lists},
};

/// Another pipeline that removes rows from a table.
pub(super) struct Remover {
    pub label: String,
    pub periods: StatedPeriods,
    /// The name of its source's tenant column.
    pub tenant: Option<String>,
    expiry: Expiry,
}

pub(super) async fn hold_for_other_periods(cx: &Context, plan: &Plan, expiry: &mut Expiry) {
    match other_removers(cx, &plan.name, plan.source.database(), &expiry.table).await {
        Ok(others) => {
            for other in others {
                expiry.hold_unexpired(format!("{} keeps them for longer", other.label), &other.expiry);
            }
        }
        Err(error) => expiry.hold_all(format!("another pipeline's periods for them cannot be read: {error}")),
    }
}

/// Those of any project, other than pipeline `own` of this one, that have a raw period for a table of `database`.
pub(super) async fn other_removers(cx: &Context, own: &str, database: &Database, table: &str) -> Result<Vec<Remover>> {
    let identity = database.identity().await?;
    let mut removers = Vec::new();
    for store in cx.store.projects().await? {
        for pipeline in store.pipelines().list().await? {
            let name = &pipeline.name;
            let definition = &pipeline.definition;
            let names_table = definition.source.table.as_ref().is_some_and(|read| is_same_table(read, table))
                || definition.retention.as_ref().is_some_and(|retention| lists(&retention.raw_tables, table));
            if !names_table
                || store.project() == cx.store.project() && name == own
                || definition.retention.is_none() && store.retention().settings(name).await?.is_empty()
            {
                continue;
            }
            let Some((_, source)) = shard_in(cx, &store, &pipeline, database, &identity).await? else { continue };
            let mut problems = Vec::new();
            let periods = StatedPeriods::read(&store, name, definition, &source, &mut problems).await?;
            Error::unless_empty(problems)?;
            let horizon = periods.clone().cutoffs(definition.source.zone).raw;
            let mut targets = raw_targets_of(definition, &Place::pipeline(name).at("retention"), &source, &horizon);
            targets.retain(|target| horizon.is_set() && is_same_table(&target.table, table));
            for target in targets {
                let expiry = target.describe(database).await?;
                if expiry.table == table {
                    let tenant = definition.source.tenant.clone();
                    removers.push(Remover { label: label(cx, &store, name), periods: periods.clone(), tenant, expiry });
                }
            }
        }
    }
    Ok(removers)
}
