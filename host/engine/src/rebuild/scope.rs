//! The part of the metrics that a rebuild covers, and whether it can be rebuilt on its own.

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use millrace_postgres::{sink::Extent, source::Tenant, store::StoredPipeline};
use serde::Serialize;

use crate::{Engine, Error, Result, plan::Plan};

/// The default is everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Tenant>,
    /// Only rows whose `time` is at or after this.
    pub from: Option<DateTime<Utc>>,
    /// Only rows whose `time` is before this.
    pub to: Option<DateTime<Utc>>,
}

impl Scope {
    pub(crate) fn is_ranged(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    pub(crate) fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    /// Refuses what is wrong for any pipeline, so that it need not be recorded as a run.
    pub(crate) fn check_range(&self) -> Result<()> {
        match self.from.zip(self.to).is_some_and(|(from, to)| from >= to) {
            true => Err(Error::Refused("the time range is empty\n  help: `--from` must come before `--to`".to_owned())),
            false => Ok(()),
        }
    }

    /// Refuses a scope that would cut through any stored row.
    pub(crate) fn check(&self, plan: &Plan) -> Result<()> {
        let refuse = |why: String, help: &str| Err(Error::Refused(format!("{why}\n  help: {help}")));
        let source = &plan.definition.source;
        if self.tenant.is_some() && source.tenant.is_none() {
            return refuse(
                format!("pipeline `{}` has no tenants", plan.name),
                "leave out the tenant, or name other pipelines",
            );
        }
        if self.is_ranged() && source.time.is_none() {
            return refuse(
                format!("pipeline `{}` does not say when its rows happened", plan.name),
                "set `time` on its source, or leave out the range",
            );
        }
        for (index, storage) in plan.stored() {
            let output = format!("output `{}` of pipeline `{}`", plan.outputs[index].name, plan.name);
            if let Some((why, help)) = storage.inseparable(self) {
                return refuse(format!("{output} {why}"), help);
            }
            if self.tenant.is_some() && storage.tenant.is_none() {
                return refuse(
                    format!("{output} combines the rows of several tenants"),
                    "leave out the tenant, or add its column to the output's key",
                );
            }
            for limit in self.from.into_iter().chain(self.to) {
                let Some((_, time)) = &storage.time else {
                    return refuse(
                        format!("{output} combines rows of any time, so a range would cut through them"),
                        "leave out the range; or group by a time bucket, or declare the output's `time` and `grain`",
                    );
                };
                if let Some(grain) = time.grain.filter(|_| time.floor(limit) != limit) {
                    let (before, after) = (time.floor(limit).to_rfc3339(), time.next(limit).to_rfc3339());
                    return refuse(
                        format!("{} is inside one {grain} of {output}", limit.to_rfc3339()),
                        &format!("use {before} or {after}"),
                    );
                }
            }
        }
        Ok(())
    }

    pub(crate) fn extent(&self, plan: &Plan, output: usize) -> Extent {
        let storage = plan.storage(output);
        Extent {
            tenant_column: storage.tenant.clone(),
            tenant: self.tenant.clone(),
            skipped: Default::default(),
            expired: plan.expired_buckets(storage),
            gone: plan.definition.outputs[&plan.outputs[output].name].gone.clone(),
            time: storage.time.as_ref().map(|(field, time)| (field.clone(), time.zone)),
            from: self.from,
            to: self.to,
            ranges: Vec::new(),
        }
    }
}

impl Engine {
    /// Refuses at once a scope that a later stage would refuse, when the earlier ones had been written.
    pub(super) fn check_followers<'a>(
        &'a self,
        pipelines: &'a [StoredPipeline],
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for StoredPipeline { name, definition, .. } in pipelines {
                let follows = pipelines.iter().any(|other| definition.after.contains(&other.name));
                // The table that it reads may be made only by an earlier stage.
                if follows
                    && !scope.is_whole()
                    && let Ok(plan) = self.plan_in_force(name, definition).await
                {
                    scope.check(&plan)?;
                }
            }
            Ok(())
        })
    }
}
