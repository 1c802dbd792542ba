//! Removes the expired input of ordered steps. Their tables follow, so a group's rows go with the last that they count.

use itertools::Itertools;

use super::{Expired, RetainRequest, run::Report};
use crate::{
    error::{Error, Result},
    load::RunContext,
    sink,
};

/// `planned` has no outputs yet.
pub(super) async fn retain_ordered(
    planned: RunContext,
    request: &RetainRequest,
    report: &mut Report<'_>,
) -> Result<()> {
    let plan = planned.plan.clone();
    if !plan.cutoffs.metrics.is_set() || plan.stored().all(|(_, storage)| storage.ordered_step.is_none()) {
        return Ok(());
    }
    let outputs = match sink::registered(&planned.cx, &plan, &planned.log.aside()).await {
        // It has not run.
        Err(Error::Refused(_)) => return Ok(()),
        outputs => outputs?,
    };
    let live = RunContext { outputs, ..planned };
    let registered = live.cx.store.outputs().list().await?;
    for output in live.outputs.iter().filter(|output| output.sink.ordered_table().is_some()).collect_vec() {
        let storage = plan.storage(output.index);
        let input = &live.ordered_plan(output).input;
        let horizon = request.narrow(&plan.expired_buckets(storage), &plan);
        let is_in_use = registered.iter().any(|stored| stored.registration.ordered_input() == Some(input.name()));
        if !is_in_use || !horizon.is_set() || request.tenant.is_some() && storage.tenant.is_none() {
            continue;
        }
        let mut tx = live.cx.store.begin().await?;
        live.replace_changed_groups(&mut tx, output).await?;
        input.expire(&mut tx, output.ordered_tables().0, &plan.extent(output.index, &live.region), &horizon).await?;
        let removed = live.replace_changed_groups(&mut tx, output).await?;
        if !request.dry_run {
            tx.commit().await?;
        }
        let tenant = request.tenant.clone().flatten();
        report.extend((removed > 0).then(|| Expired::of_metrics(output.sink.name(), &horizon, tenant, removed)));
    }
    Ok(())
}
