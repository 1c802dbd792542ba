//! Removes the files of time buckets that have expired. A topic has its own retention.

use itertools::Itertools;

use super::{Expired, Period, Report, RetainRequest};
use crate::{
    Engine, Result,
    claim::{Sink, Target},
    plan::{Form, Plan},
};

impl Engine {
    pub(super) async fn retain_files(
        &self,
        plan: &Plan,
        request: &RetainRequest,
        report: &mut Report<'_>,
    ) -> Result<()> {
        for (output, export) in plan.exports().filter(|(_, it)| matches!(it.form, Form::Files(_))).collect_vec() {
            let (storage, name) = (plan.storage(output), &plan.outputs[output].name);
            let horizon = request.narrow(&plan.expired_buckets(storage), plan);
            if !horizon.is_set() || request.tenant.is_some() && storage.tenant.is_none() {
                continue;
            }
            // Files that were laid out otherwise may reach past the cutoff.
            let Some(claim) = self.store().outputs().await?.into_iter().find(|it| {
                (&it.pipeline, &it.name, &it.claim.table_name) == (&plan.name, name, &export.label)
                    && it.claim.state_format == storage.state_format()
            }) else {
                continue;
            };
            let expired = self.store().expire_files(claim.id, &horizon, request.dry_run).await?;
            if !request.dry_run && !expired.is_empty() {
                let target = Target::Export(self.open_export(plan, output)?.into());
                self.resume_export(&Sink { output, id: claim.id, target, adopted_at: claim.adopted_at }, None).await?;
            }
            report.extend(expired.into_iter().map(|(tenant, rows)| Expired {
                period: Period::Metrics,
                shard: String::new(),
                table: export.label.clone(),
                cutoff: horizon.of(&tenant),
                tenant,
                removed: rows as u64,
                held: 0,
                held_by: [].into(),
            }));
        }
        Ok(())
    }
}
