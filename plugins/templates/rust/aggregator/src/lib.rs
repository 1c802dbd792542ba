//! Counts the requests for each path, and finds the slowest of them.

use std::cmp::Reverse;
use std::collections::HashMap;

use millrace_plugin::types::{Int32, Int64, Text};
use millrace_plugin::{Aggregator, Batch, Input, Merge, Output, Result, Rows, Setup};

struct Paths {
    id: Input<Int64>,
    path: Input<Text>,
    ms: Input<Int32>,
    key: Output<Text>,
    requests: Output<Int64>,
    slowest_ms: Output<Int32>,
    slowest_id: Output<Int64>,
    groups: HashMap<Option<String>, Group>,
}

#[derive(Default)]
struct Group {
    requests: i64,
    slowest: Option<Request>,
}

/// Ordered by time, and then so that the lower id wins a tie.
type Request = (i32, Reverse<i64>);

impl Aggregator for Paths {
    fn open(setup: &mut Setup) -> Result<Self> {
        // Change this name when `merge` can no longer read what is stored.
        setup.state_format("slowest-1", &[]);
        Ok(Self {
            id: setup.read("id")?,
            path: setup.read("path")?,
            ms: setup.read("ms")?,
            key: setup.key("path"),
            requests: setup.merged("requests", Merge::Sum),
            // No built-in rule keeps two columns together, so `merge` below does.
            slowest_ms: setup.merged("slowest_ms", Merge::Plugin),
            slowest_id: setup.merged("slowest_id", Merge::Plugin),
            groups: HashMap::new(),
        })
    }

    fn push(&mut self, batch: &Batch) -> Result<()> {
        let (id, ms) = (batch.get(self.id), batch.get(self.ms));
        for (row, path) in batch.get(self.path).iter().enumerate() {
            let request = ms.get(row).zip(id.get(row).map(Reverse));
            let group = self.groups.entry(path.map(String::from)).or_default();
            group.requests += 1;
            group.slowest = group.slowest.max(request);
        }
        Ok(())
    }

    fn flush(&mut self, out: &mut Rows) -> Result<()> {
        for (path, group) in std::mem::take(&mut self.groups) {
            out.push(self.key, path.as_deref());
            out.push(self.requests, group.requests);
            self.write(out, group.slowest);
        }
        Ok(())
    }

    fn merge(&mut self, stored: &Rows, fresh: &Rows, out: &mut Rows) -> Result<()> {
        for row in 0..stored.rows() {
            self.write(out, self.read(stored, row).max(self.read(fresh, row)));
        }
        Ok(())
    }
}

impl Paths {
    fn read(&self, rows: &Rows, row: usize) -> Option<Request> {
        let ms = rows.get(self.slowest_ms).get(row)?;
        Some((ms, Reverse(rows.get(self.slowest_id).get(row)?)))
    }

    fn write(&self, out: &mut Rows, slowest: Option<Request>) {
        out.push(self.slowest_ms, slowest.map(|(ms, _)| ms));
        out.push(self.slowest_id, slowest.map(|(_, Reverse(id))| id));
    }
}

millrace_plugin::export!(aggregator: Paths);
