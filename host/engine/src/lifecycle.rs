//! A stored plugin's life: upload, activation and rollback.

use std::sync::Arc;

use indexmap::IndexMap;
use millrace_model::definition::Pipeline;

use crate::{Candidates, Engine, Error, Examination, Result};

/// Whether any step of the pipeline names the plugin.
pub(crate) fn uses(pipeline: &Pipeline, plugin: &str) -> bool {
    pipeline
        .steps
        .iter()
        .chain(pipeline.outputs.values().flat_map(|output| &output.steps))
        .any(|step| step.plugin == plugin)
}

impl Engine {
    /// Validates, compiles and stores code as a version that is not yet active, and gives its number. The same code
    /// under the same name keeps its number.
    pub async fn upload(&self, name: &str, wasm: Arc<[u8]>, by: &str) -> Result<u32> {
        let plugin = self.compile(name, wasm.clone()).await?;
        let mut tx = self.store().begin_setup().await?;
        let version = self.store().add_plugin_version(&mut tx, name, plugin.digest(), &wasm, by).await?;
        tx.end("commit").await?;
        Ok(version)
    }

    /// Makes a version the active one, unless it would break a pipeline or could not read what is stored.
    /// Runs take it up at their next checkpoint.
    pub async fn activate(&self, name: &str, version: u32) -> Result<()> {
        self.swap(name, version, false).await
    }

    /// Activates the version that was active before, and gives its number.
    pub async fn roll_back(&self, name: &str) -> Result<u32> {
        let stored = self.store().plugins().await?;
        let plugin = stored.iter().find(|plugin| plugin.name == name);
        let plugin =
            plugin.ok_or_else(|| Error::no_such("plugin", name, stored.iter().map(|plugin| plugin.name.as_str())))?;
        let previous = plugin
            .previous()
            .ok_or_else(|| Error::Refused(format!("no other version of plugin `{name}` was active before")))?;
        self.swap(name, previous.version, true).await.map(|()| previous.version)
    }

    /// The pipelines in force that name any of the plugins.
    pub async fn users_of(&self, plugins: &Candidates) -> Result<IndexMap<String, Pipeline>> {
        let pipelines =
            self.store().pipelines().await?.into_iter().map(|pipeline| (pipeline.name, pipeline.definition));
        Ok(pipelines.filter(|(_, pipeline)| plugins.keys().any(|plugin| uses(pipeline, plugin))).collect())
    }

    async fn swap(&self, name: &str, version: u32, rollback: bool) -> Result<()> {
        let candidates = Candidates::from([(name.to_owned(), self.plugin_version(name, version).await?)]);
        let users = self.users_of(&candidates).await?;
        Error::unless_empty(self.examine(&users, &candidates, Examination::default()).await?.errors)?;
        let mut tx = self.store().begin_setup().await?;
        self.store().activate_plugin(&mut tx, name, version, rollback).await?;
        Ok(tx.end("commit").await?)
    }
}
