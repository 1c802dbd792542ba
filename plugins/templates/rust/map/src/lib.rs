//! Adds a column `speed` that says whether a request was slow.

use millrace_plugin::types::{Int32, Text};
use millrace_plugin::{Batch, Input, Map, Output, Result, Rows, Setup};

/// The step's `with` table.
#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    slow_ms: i32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { slow_ms: 500 }
    }
}

struct Speed {
    ms: Input<Int32>,
    speed: Output<Text>,
    settings: Settings,
}

impl Map for Speed {
    fn open(setup: &mut Setup) -> Result<Self> {
        Ok(Self {
            ms: setup.read("ms")?,
            speed: setup.write("speed"),
            settings: setup.settings()?,
        })
    }

    fn map(&mut self, batch: &Batch, out: &mut Rows) -> Result<()> {
        // An error blames its row, which the pipeline can then name or set aside.
        out.try_map(self.speed, batch.get(self.ms), |ms| match ms {
            None => Ok(None),
            Some(..0) => Err("ms is negative"),
            Some(ms) if ms >= self.settings.slow_ms => Ok(Some("slow")),
            Some(_) => Ok(Some("fast")),
        })
    }
}

millrace_plugin::export!(map: Speed);
