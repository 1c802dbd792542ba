//! Finds each path's outages: runs of failed requests, which a success or five quiet minutes end.

use std::ops::Range;

use millrace_plugin::types::{Int32, Int64, Timestamptz};
use millrace_plugin::{Batch, Input, Ordered, Output, Result, Rows, Setup};
use serde::Deserialize;

const QUIET_MICROSECONDS: u64 = 300_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    min_failures: Option<i64>,
}

struct Outages {
    at: Input<Timestamptz>,
    status: Input<Int32>,
    started_at: Output<Timestamptz>,
    failures: Output<Int64>,
    min_failures: i64,
    outage: Option<Outage>,
}

struct Outage {
    started_at: i64,
    latest: i64,
    failures: i64,
}

impl Ordered for Outages {
    fn open(setup: &mut Setup) -> Result<Self> {
        let settings: Settings = setup.settings()?;
        setup.group_by("path")?;
        setup.order_by("at")?;
        setup.not_null("status")?;
        // With these two, a late row makes Millrace recompute only the rows around it, and not the whole group.
        setup.time_column("started_at");
        setup.gap_microseconds(QUIET_MICROSECONDS);
        Ok(Self {
            at: setup.read("at")?,
            status: setup.read("status")?,
            started_at: setup.write("started_at"),
            failures: setup.write("failures"),
            min_failures: settings.min_failures.unwrap_or(2),
            outage: None,
        })
    }

    // Called with a path's next rows, in order.
    fn push(&mut self, batch: &Batch, rows: Range<usize>, out: &mut Rows) -> Result<()> {
        for row in rows {
            let (Some(at), Some(status)) = (batch.get(self.at).get(row), batch.get(self.status).get(row)) else {
                continue;
            };
            let quiet = self.outage.as_ref().is_some_and(|outage| at.abs_diff(outage.latest) >= QUIET_MICROSECONDS);
            if status < 500 || quiet {
                self.end_outage(out);
            }
            if status >= 500 {
                let outage = self.outage.get_or_insert(Outage { started_at: at, latest: at, failures: 0 });
                outage.latest = at;
                outage.failures += 1;
            }
        }
        Ok(())
    }

    fn end_group(&mut self, out: &mut Rows) -> Result<()> {
        self.end_outage(out);
        Ok(())
    }
}

impl Outages {
    fn end_outage(&mut self, out: &mut Rows) {
        if let Some(outage) = self.outage.take().filter(|outage| outage.failures >= self.min_failures) {
            out.push(self.started_at, outage.started_at);
            out.push(self.failures, outage.failures);
        }
    }
}

millrace_plugin::export!(ordered: Outages);
