//! Ignores requests for some paths, such as health checks.

use millrace_plugin::{Batch, Filter, Input, Result, Setup, types::Text};

/// The step's `with` table.
#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    prefixes: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let prefixes = vec!["/health".into()];
        Self { prefixes }
    }
}

struct IgnorePaths {
    path: Input<Text>,
    prefixes: Vec<String>,
}

impl Filter for IgnorePaths {
    fn open(setup: &mut Setup) -> Result<Self> {
        let Settings { prefixes } = setup.settings()?;
        let path = setup.read("path")?;
        Ok(Self { path, prefixes })
    }

    fn keep(&mut self, batch: &Batch) -> Result<Vec<bool>> {
        let ignored = |path: &str| self.prefixes.iter().any(|prefix| path.starts_with(prefix));
        // A value is `None` where it is null.
        Ok(batch.get(self.path).map(|path| !path.is_some_and(ignored)))
    }
}

millrace_plugin::export!(filter: IgnorePaths);
