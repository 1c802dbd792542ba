//! Whether a region of the metrics can be recomputed on its own, and where its rows are.

use itertools::Itertools;
use millrace_model::{Region, TimeRange, Times};
use millrace_postgres::Horizon;
use millrace_postgres::sink::Extent;

use super::{Plan, TimeColumn};
use crate::error::{Error, Result};

impl Plan {
    /// The region in whole buckets of an output. Buckets in each row's own zone overlap, so that is all of time.
    pub fn round_out(&self, output: usize, region: &Region) -> Region {
        let (Some((_, time)), Times::Only(ranges)) = (&self.storage(output).time, &region.times) else {
            return region.clone();
        };
        if time.is_local() {
            return Region::of_tenant(region.tenant.clone());
        }
        let rounded = ranges.iter().map(|range| time.round_out(*range));
        let apart = rounded.coalesce(|one, next| match one.to.zip(next.from).is_some_and(|(to, from)| to < from) {
            true => Err((one, next)),
            false => Ok(TimeRange { from: one.from, to: next.to }),
        });
        Region { tenant: region.tenant.clone(), times: Times::Only(apart.collect()) }
    }

    /// Refuses a region that some of the outputs cannot tell from the rest, or a limit at which no bucket of any begins.
    pub fn check_region(&self, outputs: &[usize], region: &Region) -> Result<()> {
        let refuse = |why: String, help: &str| Err(Error::Refused(format!("{why}\n  help: {help}")));
        let source = &self.definition.source;
        if region.tenant.is_some() && source.tenant.is_none() {
            return refuse(
                format!("pipeline `{}` has no tenants", self.name),
                "leave out the tenant, or name other pipelines",
            );
        }
        if region.is_ranged() && source.time.is_none() {
            return refuse(
                format!("pipeline `{}` does not say when its rows happened", self.name),
                "set `time` on its source, or leave out the range",
            );
        }
        for &index in outputs {
            let storage = self.storage(index);
            let output = format!("output `{}` of pipeline `{}`", self.outputs[index].name, self.name);
            if let Some((why, help)) = self.inseparable(index, &self.round_out(index, region)) {
                return refuse(format!("{output} {why}"), help);
            }
            if region.tenant.is_some() && storage.tenant.is_none() {
                return refuse(
                    format!("{output} combines the rows of several tenants"),
                    "leave out the tenant, or add its column to the output's key",
                );
            }
            for limit in region.times.ranges().iter().flat_map(|range| [range.from, range.to]).flatten() {
                let Some((_, time)) = &storage.time else {
                    return refuse(
                        format!("{output} combines rows of any time, so a range would cut through them"),
                        "leave out the range; or group by a time bucket, or declare the output's `time` and `grain`",
                    );
                };
                let all = outputs.iter().filter_map(|&other| Some(self.storage(other).time.as_ref()?.1));
                let mut in_one_zone = all.filter(|other| !other.is_local());
                let is_inside = !time.is_local() && in_one_zone.all(|other| other.floor(limit) != limit);
                if let Some(width) = time.width.filter(|_| is_inside) {
                    let before = time.floor(limit).to_rfc3339();
                    let after = time.next(limit).to_rfc3339();
                    return refuse(
                        format!("{} is inside one {width} of {output}", limit.to_rfc3339()),
                        &format!("use {before} or {after}"),
                    );
                }
            }
        }
        Ok(())
    }

    pub fn extent(&self, output: usize, region: &Region) -> Extent {
        let storage = self.storage(output);
        Extent {
            region: region.clone(),
            tenant_column: storage.tenant.clone(),
            time: storage.time.as_ref().map(|(field, time)| (field.clone(), time.zone)),
            skipped: Horizon::default(),
            sealed: Vec::new(),
            // It has the rows whose zone is null.
            null_is_any_time: storage.time.as_ref().is_some_and(|(_, time)| time.is_local()),
            sealed_rows: None,
            // Later rows may depend on an ordered step's expired input, which is therefore cut by its groups.
            expired: if storage.ordered_step.is_some() { Horizon::default() } else { self.expired_buckets(storage) },
            gone: self.definition_of(output).gone.clone(),
            condition: None,
        }
    }
}

impl TimeColumn {
    /// The least range of whole buckets that holds the given one.
    pub(crate) fn round_out(&self, TimeRange { from, to }: TimeRange) -> TimeRange {
        let end = |to| if self.floor(to) == to { to } else { self.next(to) };
        TimeRange { from: from.map(|from| self.floor(from)), to: to.map(end) }
    }
}
