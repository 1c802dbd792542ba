//! Whether a region of the metrics can be recomputed on its own, and where its rows are.

use millrace_model::Region;
use millrace_postgres::sink::Extent;

use super::Plan;
use crate::error::{Error, Result};

impl Plan {
    /// Refuses a region that would cut through any stored row.
    pub fn check_region(&self, region: &Region) -> Result<()> {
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
        for (index, storage) in self.stored() {
            let output = format!("output `{}` of pipeline `{}`", self.outputs[index].name, self.name);
            if let Some((why, help)) = storage.inseparable(region) {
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
                if let Some(width) = time.width.filter(|_| time.floor(limit) != limit) {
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
            skipped: Default::default(),
            expired: self.expired_buckets(storage),
            gone: self.definition_of(output).gone.clone(),
        }
    }
}
