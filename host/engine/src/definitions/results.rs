//! Whether a new build of a plugin gives the same rows, where its author says so by keeping `behaviour`.

use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::definition::Pipeline;

use super::{Definitions, uses};
use crate::{
    error::Result,
    feed,
    fingerprint::fingerprint,
    plan::{Plan, PlanOptions},
    plugins::{Candidates, Resolved},
    preview::{Preview, Previewed},
    recompute::TableDifference,
};

/// How long a swap may spend on showing that nothing changes. After that, the metrics are taken to be stale.
const PATIENCE: Duration = Duration::from_secs(20);

impl Definitions<'_> {
    /// The `results` that code is to have when it takes the place of the active version.
    pub(super) async fn judge_results(&self, code: &Resolved) -> Result<Option<String>> {
        let store = &self.0.store;
        if !store.schema().is_current().await? {
            return Ok(code.results.clone());
        }
        let digest = code.plugin.digest();
        let stored = store.plugins().list().await?.into_iter().find(|plugin| plugin.name == code.name);
        let known = stored.iter().flat_map(|plugin| &plugin.versions).find(|version| version.digest == digest);
        let own = known.map_or_else(|| code.results.clone(), |version| version.results.clone());
        let active = stored.as_ref().and_then(|plugin| plugin.active()).cloned();
        if active.as_ref().is_some_and(|active| active.digest == digest) {
            return Ok(own);
        }
        let active = active.and_then(|active| active.results);

        let registered = store.outputs().list().await?;
        let mut users = store.pipelines().list().await?;
        users.retain(|it| uses(&it.definition, &code.name) && registered.iter().any(|own| own.pipeline == it.name));
        let users = users.into_iter().map(|pipeline| (pipeline.name, pipeline.definition)).collect();
        Ok(match tokio::time::timeout(PATIENCE, self.gives_the_same(users, code)).await {
            Ok(Ok(true)) => active,
            _ if own != active => own,
            _ => Some(fingerprint(&(digest, active))),
        })
    }

    async fn gives_the_same(&self, users: IndexMap<String, Pipeline>, code: &Resolved) -> Result<bool> {
        if users.is_empty() || users.values().any(|pipeline| pipeline.source.files.is_some()) {
            return Ok(false);
        }
        let candidates = Candidates::from([(code.name.clone(), code.clone())]);
        let options = PlanOptions { candidates: candidates.clone(), ..PlanOptions::default() };
        for (name, definition) in &users {
            let before = feed::plan_any(self.0, name, definition, &PlanOptions::default()).await?;
            let after = feed::plan_any(self.0, name, definition, &options).await?;
            let stated = behaviours(&before, &code.name);
            if stated != behaviours(&after, &code.name) || stated.iter().any(String::is_empty) {
                return Ok(false);
            }
        }
        let preview = Preview { before: users.clone(), after: users, candidates, ..Preview::default() };
        let Previewed::Differences(tables) = preview.run(self.0).await? else { return Ok(false) };
        let is_same = |it: &TableDifference| it.rows() == 0 && it.added_columns.len() + it.unwritten_columns.len() == 0;
        Ok(tables.iter().all(is_same))
    }
}

fn behaviours(plan: &Plan, plugin: &str) -> Vec<String> {
    plan.steps().filter(|step| step.code.name == plugin).map(|step| step.plan.behaviour.clone()).collect_vec()
}
