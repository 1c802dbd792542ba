//! Finds and compiles the code that a step names.

use std::{collections::BTreeMap, sync::Mutex};

use indexmap::IndexMap;
use millrace_model::{Place, Problem, definition::Step};
use millrace_postgres::store::{Store, StoredPlugin};
use millrace_sandbox::{Plugin, Sandbox};
use tokio::sync::OnceCell;

use crate::{
    error::{Error, Result},
    waiting::blocking,
};

/// The plugins that the binary embeds. A stored plugin of the same name takes one's place.
pub const STANDARD_PLUGINS: [(&str, &[u8]); 4] = [
    ("ignore-rules", include_bytes!("../dist/ignore-rules.wasm")),
    ("rollup", include_bytes!("../dist/rollup.wasm")),
    ("sessions", include_bytes!("../dist/sessions.wasm")),
    ("deltas", include_bytes!("../dist/deltas.wasm")),
];

/// Code to use in place of the active version, by the plugin's name.
pub type Candidates = BTreeMap<String, Resolved>;

/// A plugin's code, compiled.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub name: String,
    /// None for a standard plugin, or for code that is not stored yet.
    pub version: Option<u32>,
    /// As [`millrace_postgres::store::PluginVersion::results`]. A standard plugin goes by its `behaviour` alone.
    pub results: Option<String>,
    pub plugin: Plugin,
}

/// Spares each run from fetching and hashing its plugins.
pub(crate) struct Plugins {
    sandbox: Sandbox,
    store: Store,
    standard: [OnceCell<Plugin>; STANDARD_PLUGINS.len()],
    /// By digest, the most recently used last.
    stored: Mutex<IndexMap<String, Plugin>>,
}

const KEPT_PLUGINS: usize = 32;

impl Plugins {
    pub fn new(sandbox: Sandbox, store: Store) -> Self {
        Self { sandbox, store, standard: Default::default(), stored: Mutex::default() }
    }

    /// Validates and compiles code, off the async threads, unless that was done before.
    pub async fn compile(&self, name: &str, wasm: impl AsRef<[u8]> + Send + 'static) -> Result<Plugin> {
        let sandbox = self.sandbox.clone();
        blocking(move || sandbox.compile(wasm.as_ref()))
            .await
            .map_err(|cause| Error::Compile { name: name.to_owned(), cause })
    }

    /// One stored version of a plugin.
    pub async fn version(&self, name: &str, version: u32) -> Result<Resolved> {
        let stored = self.store.plugins().list().await?;
        let plugin = stored.iter().find(|plugin| plugin.name == name);
        let plugin =
            plugin.ok_or_else(|| Error::no_such("plugin", name, stored.iter().map(|plugin| plugin.name.as_str())))?;
        let found = plugin
            .version(version)
            .ok_or_else(|| Error::NotFound(format!("plugin `{name}` has no version {version}")))?;
        Ok(Resolved {
            name: name.to_owned(),
            version: Some(version),
            results: found.results.clone(),
            plugin: self.stored_code(name, &found.digest).await?,
        })
    }

    /// Gives `None` if there is no such plugin or version; `problems` then says so.
    pub(crate) async fn resolve(
        &self,
        step: &Step,
        stored: &[StoredPlugin],
        candidates: &Candidates,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Resolved>> {
        let name = &step.plugin;
        if let Some(candidate) = candidates.get(name).filter(|_| step.version.is_none()) {
            return Ok(Some(candidate.clone()));
        }
        let known = stored.iter().find(|plugin| plugin.name == *name);
        let found = known.and_then(|plugin| step.version.map_or(plugin.active(), |pinned| plugin.version(pinned)));
        let standard = STANDARD_PLUGINS.iter().position(|(standard, _)| standard == name);
        let plugin = match (found, step.version, standard) {
            (Some(found), ..) => self.stored_code(name, &found.digest).await?,
            (None, None, Some(index)) => {
                self.standard[index].get_or_try_init(|| self.compile(name, STANDARD_PLUGINS[index].1)).await?.clone()
            }
            (None, pinned, _) => {
                let names = stored.iter().map(|plugin| &*plugin.name).chain(candidates.keys().map(String::as_str));
                problems.push(match pinned {
                    Some(version) => place.at("version").problem(format!("plugin `{name}` has no version {version}")),
                    None if known.is_some() => {
                        place.at("plugin").problem(format!("no version of plugin `{name}` is active"))
                    }
                    None => (place
                        .at("plugin")
                        .problem(format!("there is no plugin `{name}`; name its file under [plugins], or upload it")))
                    .suggest(name, names.chain(STANDARD_PLUGINS.map(|(name, _)| name))),
                });
                return Ok(None);
            }
        };
        let results = found.and_then(|found| found.results.clone());
        Ok(Some(Resolved { name: name.clone(), version: found.map(|found| found.version), results, plugin }))
    }

    async fn stored_code(&self, name: &str, digest: &str) -> Result<Plugin> {
        let kept = || self.stored.lock().expect("never poisoned");
        let known = kept().get(digest).cloned();
        let plugin = match known {
            Some(plugin) => plugin,
            None => self.compile(name, self.store.plugins().code(digest).await?).await?,
        };
        let mut kept = kept();
        kept.shift_remove(digest);
        kept.insert(digest.to_owned(), plugin.clone());
        if kept.len() > KEPT_PLUGINS {
            kept.shift_remove_index(0);
        }
        Ok(plugin)
    }
}
