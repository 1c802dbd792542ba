//! Notices that a row which a watched query gave before has changed or gone.

use itertools::Itertools;
use millrace_model::{Place, Tenant};
use millrace_postgres::{Doing, source::or_problem, sql::TableName, store::WatchedRows};

use crate::{context::Context, error::Result, findings::Findings, fingerprint::fingerprint, plan::Plan};

/// Marks what the watches show to be stale, and remembers their rows. Call it before rows are read, so that a change
/// during the read is found next time.
pub(crate) async fn read_watches(cx: &Context, plan: &Plan, outputs: &[i64]) -> Result<()> {
    let store = &cx.store;
    let watches = &plan.definition.watch;
    if watches.is_empty() {
        return Ok(());
    }
    let of = |shard: &str| watches.iter().map(|watch| fingerprint(&(watch, shard))).collect_vec();
    let all = plan.definition.source.shards().iter().flat_map(|shard| of(&shard.name)).collect_vec();
    let mut tx = store.watches().begin(&plan.name, &all).await?;
    for (name, fingerprint) in watches.keys().zip(&of(&plan.shard)) {
        let then = store.watches().get(&mut tx, &plan.name, fingerprint).await?;
        let now = digests(plan, name).await?;
        store
            .checkpoints()
            .mark_stale(&mut tx, outputs, &changed(plan, &then, &now), &format!("a row of watch `{name}`"))
            .await?;
        let differing = then.keys().chain(now.keys()).unique().filter(|tenant| then.get(tenant) != now.get(tenant));
        for tenant in differing.collect_vec() {
            let digests = now.get(tenant).map_or(&[][..], Vec::as_slice);
            store.watches().put(&mut tx, &plan.name, fingerprint, tenant, digests).await?;
        }
    }
    Ok(tx.commit().await?)
}

/// Removes expired rows from a table. That is no change, even to a watch that names the table.
pub(crate) async fn unwatched<T>(
    cx: &Context,
    plan: &Plan,
    table: &str,
    removal: impl Future<Output = Result<T>>,
) -> Result<T> {
    let name = TableName::parse(table).map_or(String::new(), |name| name.table.to_lowercase());
    if !plan.definition.watch.values().any(|watch| watch.query.to_lowercase().contains(&name)) {
        return removal.await;
    }
    // A run meanwhile would take the removal for a change.
    let mut locks = cx.store.locks().await?;
    locks.run(std::slice::from_ref(&plan.name)).await?;
    let registered = cx.store.outputs().list().await?;
    let own = registered.iter().filter(|stored| stored.pipeline == plan.name).map(|stored| stored.id).collect_vec();
    read_watches(cx, plan, &own).await?;
    let removed = removal.await;
    read_watches(cx, plan, &[]).await?;
    locks.release().await?;
    removed
}

pub(crate) async fn check_watches(plan: &Plan, findings: &mut Findings) -> Result<()> {
    for name in plan.definition.watch.keys() {
        let place = Place::pipeline(&plan.name).at("watch").at(name);
        match digests(plan, name).await {
            Err(error) if error.is_data() => findings.errors.push(place.problem(error.to_string())),
            other => drop(or_problem(other, &place, &mut findings.errors)?),
        }
    }
    Ok(())
}

async fn digests(plan: &Plan, name: &str) -> millrace_postgres::Result<WatchedRows> {
    plan.source.database().digests(&plan.definition.watch[name]).await.doing(|| format!("watch `{name}`"))
}

/// The null tenant stands for all.
fn changed(plan: &Plan, then: &WatchedRows, now: &WatchedRows) -> Vec<Tenant> {
    let is_there = |tenant, digest| now.get(tenant).is_some_and(|now| now.binary_search(digest).is_ok());
    let changed = then.iter().filter(|(tenant, digests)| !digests.iter().all(|digest| is_there(*tenant, digest)));
    changed.map(|(tenant, _)| tenant.clone().filter(|_| plan.tenant().is_some())).collect()
}
