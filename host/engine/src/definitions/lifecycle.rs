//! Changes to what is in force, one object at a time: a plugin's life, and pipelines that come by API.
//!
//! Each change is checked without a lock, since that opens plugins and may take seconds, and is stored only if nothing
//! in force has changed meanwhile. Otherwise it is checked again.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::{
    Place, Problem, StepKind,
    definition::{Pipeline, Step},
};
use millrace_postgres::{Error as DatabaseError, Transaction, store::StoredPlugin};

use super::Definitions;
use crate::{
    error::{Error, Result},
    feed,
    plan::{PlanOptions, PlannedStep},
    plugins::{Candidates, Resolved, STANDARD_PLUGINS},
    request::CheckOptions,
};

fn steps_of<'a>(pipeline: &'a Pipeline, plugin: &'a str) -> impl Iterator<Item = &'a Step> {
    let steps = pipeline.steps.iter().chain(pipeline.outputs.values().flat_map(|output| &output.steps));
    steps.filter(move |step| step.plugin == plugin)
}

/// Whether any step of the pipeline names the plugin.
pub fn uses(pipeline: &Pipeline, plugin: &str) -> bool {
    steps_of(pipeline, plugin).next().is_some()
}

/// What a change is checked against.
struct InForce {
    pipelines: IndexMap<String, Pipeline>,
    plugins: Vec<StoredPlugin>,
}

impl InForce {
    fn plugin(&self, name: &str) -> Result<&StoredPlugin> {
        let found = self.plugins.iter().find(|plugin| plugin.name == name);
        found.ok_or_else(|| Error::no_such("plugin", name, self.plugins.iter().map(|plugin| plugin.name.as_str())))
    }

    fn users_of(&self, plugin: &str) -> IndexMap<String, Pipeline> {
        self.pipelines.clone().into_iter().filter(|(_, pipeline)| uses(pipeline, plugin)).collect()
    }

    fn is_same(&self, other: &Self) -> bool {
        let outline = |plugin: &StoredPlugin| {
            (plugin.name.clone(), plugin.activated.clone(), plugin.versions.iter().map(|it| it.version).collect_vec())
        };
        self.pipelines == other.pipelines && self.plugins.iter().map(outline).eq(other.plugins.iter().map(outline))
    }
}

impl Definitions<'_> {
    /// Validates, compiles and stores code as a version that is not yet active, and gives its number. The same code
    /// under the same name keeps its number.
    pub async fn upload(&self, name: &str, wasm: Arc<[u8]>, by: &str) -> Result<u32> {
        Error::unless_empty(millrace_project::validate_name("plugin", name, &Place::default()).into_iter().collect())?;
        let plugin = self.0.plugins.compile(name, wasm.clone()).await?;
        let mut tx = self.0.store.begin_setup().await?;
        let version = self.0.store.plugins().add_version(&mut tx, name, plugin.digest(), &wasm, by, true).await?;
        tx.commit().await?;
        Ok(version)
    }

    /// Makes a version the active one, unless it would break a pipeline or could not read what is stored.
    /// Runs take it up at their next checkpoint.
    pub async fn activate(&self, name: &str, version: u32) -> Result<()> {
        self.swap(name, |_| Ok((None, version))).await.map(drop)
    }

    /// Activates the version that was active before, and gives its number. Refuses if that is not the `expected` one.
    pub async fn roll_back(&self, name: &str, expected: Option<u32>) -> Result<u32> {
        self.swap(name, |seen| rollback_of(seen.plugin(name)?, expected).map(|(from, to)| (Some(from), to))).await
    }

    /// The version that a rollback would leave, and the one that it would activate.
    pub async fn next_rollback(&self, name: &str, expected: Option<u32>) -> Result<(u32, u32)> {
        rollback_of(self.look_at_force().await?.plugin(name)?, expected)
    }

    /// Removes one version, or all, unless a step runs it. Where a stored plugin has taken the place of a standard one,
    /// removing all of it brings that back, with the checks of an activation.
    pub async fn remove_plugin(&self, name: &str, version: Option<u32>) -> Result<()> {
        loop {
            let seen = self.look_at_force().await?;
            let plugin = seen.plugin(name)?;
            let users = seen.users_of(name);
            if let Some(version) = version.filter(|version| plugin.version(*version).is_none()) {
                return Err(Error::NotFound(format!("plugin `{name}` has no version {version}")));
            }
            let standard = STANDARD_PLUGINS.iter().find(|(standard, _)| *standard == name && version.is_none());
            let followed = plugin.active().filter(|_| standard.is_none()).map(|active| active.version);
            let is_gone = |used: u32| version.is_none_or(|version| version == used);
            let runs_it =
                |pipeline| steps_of(pipeline, name).any(|step| step.version.or(followed).is_some_and(is_gone));
            if let Some((user, _)) = users.iter().find(|(_, pipeline)| runs_it(*pipeline)) {
                return Err(Error::Refused(format!(
                    "pipeline `{user}` uses it\n  help: change that pipeline, or activate another version, first"
                )));
            }
            // Otherwise the one before it would become active, unchecked.
            if version.is_some() && version == followed && plugin.versions.len() > 1 {
                return Err(Error::Refused(
                    "it is the active version\n  help: activate another first, or delete the whole plugin".to_owned(),
                ));
            }
            if let Some((_, wasm)) = standard {
                let plugin = self.0.plugins.compile(name, *wasm).await?;
                self.check_swap(&users, Resolved { name: name.to_owned(), version: None, results: None, plugin })
                    .await?;
            }
            let Some(mut tx) = self.begin_if_unchanged(&seen).await? else { continue };
            self.0.store.plugins().remove(&mut tx, name, version).await?;
            tx.commit().await?;
            return self.review(|_, pipeline| uses(pipeline, name)).await;
        }
    }

    /// Stores what `edit` makes of the pipeline in force, if there is one, with the checks that `apply` makes. Gives the
    /// warnings. `edit` is called again if another change comes first.
    pub async fn edit_pipeline(
        &self,
        name: &str,
        edit: impl Fn(Option<&Pipeline>) -> Result<Pipeline>,
        how: CheckOptions,
        by: &str,
    ) -> Result<Vec<Problem>> {
        let place = Place::pipeline(name);
        loop {
            let seen = self.look_at_force().await?;
            let pipeline = edit(seen.pipelines.get(name))?;
            if !pipeline.clone().take_secrets().is_empty() {
                let problem = place.problem("a URL has its password written out, and would be stored with it");
                let help = "set it in the server's environment, and write `${NAME}`, with no default, in its place";
                return Err(Error::Definition(vec![problem.help(help)]));
            }
            let changed = IndexMap::from([(name.to_owned(), pipeline.clone())]);
            let after = seen.pipelines.clone().into_iter().chain(changed.clone()).collect();
            Error::unless_empty(millrace_project::validate_order(&after))?;
            let findings = match self.check(&changed, &Candidates::new(), how).await {
                Err(Error::Database(error)) if self.is_anothers_fault(&error) => {
                    return Err(Error::Definition(vec![place.problem(error.to_string())]));
                }
                other => other?,
            };
            Error::unless_empty(findings.errors)?;
            let Some(mut tx) = self.begin_if_unchanged(&seen).await? else { continue };
            self.0.store.pipelines().put(&mut tx, name, &pipeline, false, by).await?;
            tx.commit().await?;
            self.review(|other, _| other == name).await?;
            return feed::release_slots(self.0).await.map(|()| findings.warnings);
        }
    }

    /// Removes a pipeline with its checkpoints, and stops its runs. Its tables and its history stay.
    pub async fn remove_pipeline(&self, name: &str) -> Result<()> {
        let mut tx = self.0.store.begin_setup().await?;
        let InForce { pipelines, .. } = self.look_at_force().await?;
        if !pipelines.contains_key(name) {
            return Err(Error::no_such("pipeline", name, pipelines.keys().map(String::as_str)));
        }
        if let Some((other, _)) = pipelines.iter().find(|(_, other)| other.after.iter().any(|it| it == name)) {
            return Err(Error::Refused(format!(
                "pipeline `{other}` runs after `{name}`\n  help: take it out of that pipeline's `after` first"
            )));
        }
        self.0.store.runs().request_abort(None, Some(name)).await?;
        self.0.store.pipelines().remove(&mut tx, name, false).await?;
        tx.commit().await?;
        feed::release_slots(self.0).await
    }

    /// The pipelines in force that name any of the plugins.
    pub async fn users_of(&self, plugins: &Candidates) -> Result<IndexMap<String, Pipeline>> {
        let pipelines =
            self.0.store.pipelines().list().await?.into_iter().map(|pipeline| (pipeline.name, pipeline.definition));
        Ok(pipelines.filter(|(_, pipeline)| plugins.keys().any(|plugin| uses(pipeline, plugin))).collect())
    }

    /// `choose` gives the version that a rollback leaves, if it is one, and the version to activate.
    async fn swap(&self, name: &str, choose: impl Fn(&InForce) -> Result<(Option<u32>, u32)>) -> Result<u32> {
        loop {
            let seen = self.look_at_force().await?;
            let (left, version) = choose(&seen)?;
            let code = self.plugin_version(name, version).await?;
            self.check_swap(&seen.users_of(name), code.clone()).await?;
            let results = self.judge_results(&code).await?;
            let Some(mut tx) = self.begin_if_unchanged(&seen).await? else { continue };
            self.0.store.plugins().set_results(&mut tx, name, version, results.as_deref()).await?;
            self.0.store.plugins().activate(&mut tx, name, version, left).await?;
            tx.commit().await?;
            return self.review(|_, pipeline| uses(pipeline, name)).await.map(|()| version);
        }
    }

    async fn check_swap(&self, users: &IndexMap<String, Pipeline>, code: Resolved) -> Result<()> {
        let candidates = Candidates::from([(code.name.clone(), code)]);
        Error::unless_empty(self.check(users, &candidates, CheckOptions::default()).await?.errors)?;
        let options = PlanOptions { candidates, ..PlanOptions::default() };
        for (name, definition) in users {
            // A swap may be the cure for a pipeline that cannot be planned as it is.
            let Ok(before) = feed::plan_any(self.0, name, definition, &PlanOptions::default()).await else { continue };
            let after = feed::plan_any(self.0, name, definition, &options).await?;
            let combining = |step: &PlannedStep| {
                Some(step.plan.kind).filter(|kind| matches!(kind, StepKind::Aggregator | StepKind::Ordered))
            };
            if let Some((old, new)) =
                before.steps().zip(after.steps()).find(|(old, new)| combining(old) != combining(new))
            {
                let problem = Place::pipeline(name).problem(format!(
                    "{} is {} {}, but this version is {}",
                    old.label,
                    if combining(old).is_some() { "an" } else { "no" },
                    combining(old).unwrap_or(new.plan.kind).noun(),
                    if combining(old).is_some() { "not" } else { "one" },
                ));
                let help = "check that this is the right file; if it is, activate it together with a reset";
                return Err(Error::Definition(vec![problem.help(help)]));
            }
        }
        Ok(())
    }

    /// Whether a database that a definition names is at fault, rather than the metrics database.
    fn is_anothers_fault(&self, error: &DatabaseError) -> bool {
        match error {
            DatabaseError::Connect { database, .. } => database != self.0.store.database().label(),
            other => !other.is_transient(),
        }
    }

    async fn look_at_force(&self) -> Result<InForce> {
        let pipelines = self.0.store.pipelines().list().await?;
        let pipelines = pipelines.into_iter().map(|pipeline| (pipeline.name, pipeline.definition)).collect();
        Ok(InForce { pipelines, plugins: self.0.store.plugins().list().await? })
    }

    async fn begin_if_unchanged(&self, seen: &InForce) -> Result<Option<Transaction>> {
        let tx = self.0.store.begin_setup().await?;
        Ok(self.look_at_force().await?.is_same(seen).then_some(tx))
    }
}

fn rollback_of(plugin: &StoredPlugin, expected: Option<u32>) -> Result<(u32, u32)> {
    let none = || Error::Refused(format!("no other version of plugin `{}` was active before", plugin.name));
    let (from, to) =
        plugin.active().zip(plugin.previous()).map(|(from, to)| (from.version, to.version)).ok_or_else(none)?;
    match expected {
        Some(expected) if expected != to => Err(Error::Refused(format!(
            "version {from} of plugin `{}` is active now, so a rollback would activate version {to}, not {expected}",
            plugin.name
        ))),
        _ => Ok((from, to)),
    }
}
