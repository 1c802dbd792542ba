//! Stores what has changed in a project file since it was last applied.
//!
//! The definitions in force are the database's. Each object has three forms: in the file, as last applied, and in
//! force. Only a difference between the first two is stored, so a restart never undoes a change made by API.

use std::sync::Arc;

use futures::future::BoxFuture;
use indexmap::IndexMap;
use millrace_model::{Place, Problem, definition::Pipeline};
use millrace_postgres::{
    sql::TableName,
    store::{StoredPipeline, StoredPlugin},
};
use millrace_sandbox::digest;
use serde::Serialize;

use super::{Definitions, lifecycle::uses};
use crate::{
    error::{Error, Result},
    feed,
    plugins::{Candidates, Resolved},
    request::CheckOptions,
};

/// What a project file defines.
#[derive(Clone, Default)]
pub struct ProjectDefinitions {
    pub pipelines: IndexMap<String, Pipeline>,
    pub plugins: IndexMap<String, Arc<[u8]>>,
}

#[derive(Clone, Debug, Default)]
pub struct ApplyOptions {
    /// Whether to remove what the file once had and has no longer.
    pub prune: bool,
    /// Whether to stop short of storing anything.
    pub dry_run: bool,
    /// Whether the file wins where the API has changed the same object.
    pub force: bool,
    /// Whether the tables are about to be replaced, so that what they hold does not matter.
    pub before_reset: bool,
    /// Whether a plugin that cannot even be opened is left to fail its own run and no other.
    pub before_run: bool,
    pub by: String,
}

/// One object that differs between the file and the database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    pub object: Object,
    pub name: String,
    pub action: Action,
    /// Set if the file has a version of a plugin that was rolled back.
    pub rolled_back: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Object {
    Pipeline,
    Plugin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Add,
    Change,
    Remove,
    /// The file no longer has it, but it stays in force until it is pruned.
    Leave,
    /// The API has changed it and the file has not, so the API's form stays.
    Overridden,
}

impl Object {
    /// Where the project file defines one.
    pub fn place(self, name: &str) -> Place {
        match self {
            Self::Pipeline => Place::pipeline(name),
            Self::Plugin => Place::default().at("plugins").at(name),
        }
    }
}

impl Action {
    pub fn stores(self) -> bool {
        !matches!(self, Self::Leave | Self::Overridden)
    }
}

millrace_model::shown_by_name!(Object, Action);

impl<'a> Definitions<'a> {
    /// Checks what would change, with the pipelines that it affects, and stores all of it or none.
    pub fn apply(self, mut file: ProjectDefinitions, options: &'a ApplyOptions) -> BoxFuture<'a, Result<Vec<Applied>>> {
        Box::pin(async move {
            let digests = self.make_comparable(&mut file);
            let store = &self.0.store;
            loop {
                let (pipelines, plugins) = self.in_force().await?;
                let changes = compare(&file, &digests, &pipelines, &plugins, options)?;
                let stored = |object| {
                    changes
                        .iter()
                        .filter(move |c| c.object == object && matches!(c.action, Action::Add | Action::Change))
                        .map(|c| &c.name)
                };
                let removed = |object| {
                    changes.iter().filter(move |c| c.object == object && c.action == Action::Remove).map(|c| &c.name)
                };

                let candidates =
                    self.candidates(stored(Object::Plugin).map(|name| (name, &file.plugins[name]))).await?;
                let live = pipelines.iter().filter(|pipeline| {
                    !pipeline.removed && !removed(Object::Pipeline).any(|name| *name == pipeline.name)
                });
                let mut after: IndexMap<String, Pipeline> =
                    live.map(|pipeline| (pipeline.name.clone(), pipeline.definition.clone())).collect();
                after.extend(stored(Object::Pipeline).map(|name| (name.clone(), file.pipelines[name].clone())));
                let in_use = removed(Object::Plugin)
                    .filter_map(|plugin| Some((plugin, after.iter().find(|(_, pipeline)| uses(pipeline, plugin))?.0)));
                let in_use = in_use.map(|(plugin, user)| {
                    Place::pipeline(user)
                        .problem(format!("plugin `{plugin}` cannot be pruned: pipeline `{user}` uses it"))
                });
                Error::unless_empty(in_use.collect())?;
                let left = changes.iter().filter(|c| c.object == Object::Pipeline && c.action == Action::Leave);
                let renamed = itertools::iproduct!(left, stored(Object::Pipeline));
                Error::unless_empty(renamed.filter_map(|(old, new)| doubled(&old.name, new, &after)).collect())?;
                after.retain(|name, pipeline| {
                    stored(Object::Pipeline).any(|changed| changed == name)
                        || candidates.keys().any(|plugin| uses(pipeline, plugin))
                });
                let how = CheckOptions { before_reset: options.before_reset, ..CheckOptions::default() };
                let each: Vec<IndexMap<_, _>> = after.into_iter().map(|pipeline| [pipeline].into()).collect();
                let examining: Vec<_> = each.iter().map(|one| self.check(one, &candidates, how)).collect();
                let mut problems = Vec::new();
                for findings in futures::future::join_all(examining).await {
                    match findings {
                        Err(Error::Plugin { .. }) if options.before_run => {}
                        findings => problems.extend(findings?.errors),
                    }
                }
                Error::unless_empty(problems)?;
                if options.dry_run {
                    return Ok(changes);
                }
                store.schema().migrate().await?;
                if !changes.iter().any(|change| change.action.stores()) {
                    return feed::release_slots(self.0).await.map(|()| changes);
                }

                let mut results = IndexMap::new();
                for (name, code) in &candidates {
                    results.insert(name.clone(), self.judge_results(code).await?);
                }
                let mut tx = store.begin_setup().await?;
                let (pipelines, plugins) = self.in_force().await?;
                if compare(&file, &digests, &pipelines, &plugins, options)? != changes {
                    continue;
                }
                for name in stored(Object::Plugin) {
                    let version = store
                        .plugins()
                        .add_version(&mut tx, name, &digests[name], &file.plugins[name], &options.by, false)
                        .await?;
                    store.plugins().set_results(&mut tx, name, version, results[name].as_deref()).await?;
                    store.plugins().activate(&mut tx, name, version, None).await?;
                    store.plugins().set_applied(&mut tx, name, Some(&digests[name])).await?;
                }
                for name in stored(Object::Pipeline) {
                    store.pipelines().put(&mut tx, name, &file.pipelines[name], true, &options.by).await?;
                }
                for name in removed(Object::Pipeline) {
                    store.pipelines().remove(&mut tx, name, true).await?;
                }
                for name in removed(Object::Plugin) {
                    store.plugins().remove(&mut tx, name, None).await?;
                }
                for Applied { object, name, action, .. } in changes.iter().filter(|change| change.action.stores()) {
                    store.access().audit(&mut tx, &options.by, &format!("{action}_{object}"), name).await?;
                }
                tx.commit().await?;
                let is_affected = |name: &str, pipeline: &Pipeline| {
                    changes.iter().filter(|change| change.action.stores()).any(|change| match change.object {
                        Object::Pipeline => change.name == name,
                        Object::Plugin => uses(pipeline, &change.name),
                    })
                };
                self.review(is_affected).await?;
                return feed::release_slots(self.0).await.map(|()| changes);
            }
        })
    }

    /// What [`Self::apply`] would change, or its conflicts. It checks nothing else, and opens no plugin.
    pub async fn unapplied(&self, mut file: ProjectDefinitions) -> Result<Vec<Applied>> {
        let digests = self.make_comparable(&mut file);
        let (pipelines, plugins) = self.in_force().await?;
        compare(&file, &digests, &pipelines, &plugins, &ApplyOptions::default())
    }

    /// Gives the file's pipelines the form in which they are stored, and each of its plugins' digests.
    pub(super) fn make_comparable(&self, file: &mut ProjectDefinitions) -> IndexMap<String, String> {
        for pipeline in file.pipelines.values_mut() {
            self.0.databases.hide_passwords(pipeline);
        }
        file.plugins.iter().map(|(name, wasm)| (name.clone(), digest(wasm))).collect()
    }

    /// Compiles the plugins of a project file.
    pub async fn candidates<'f>(
        &self,
        files: impl IntoIterator<Item = (&'f String, &'f Arc<[u8]>)>,
    ) -> Result<Candidates> {
        let mut candidates = Candidates::new();
        let mut problems = Vec::new();
        for (name, wasm) in files.into_iter().collect::<Vec<_>>() {
            match self.0.plugins.compile(name, wasm.clone()).await {
                Ok(plugin) => {
                    let results = Some(plugin.digest().to_owned());
                    candidates.insert(name.clone(), Resolved { name: name.clone(), version: None, results, plugin });
                }
                Err(error) => problems.push(Place::default().at("plugins").at(name).problem(error.to_string())),
            }
        }
        Error::unless_empty(problems).map(|()| candidates)
    }

    pub(super) async fn in_force(&self) -> Result<(Vec<StoredPipeline>, Vec<StoredPlugin>)> {
        if !self.0.store.schema().is_current().await? {
            return Ok(Default::default());
        }
        let pipelines = self.0.store.pipelines().list_with_removed().await?;
        Ok((pipelines, self.0.store.plugins().list().await?))
    }
}

pub(super) fn compare(
    file: &ProjectDefinitions,
    digests: &IndexMap<String, String>,
    pipelines: &[StoredPipeline],
    plugins: &[StoredPlugin],
    options: &ApplyOptions,
) -> Result<Vec<Applied>> {
    // As text, since the order of keys is the order of columns.
    let text = |pipeline: &Pipeline| serde_json::to_string(pipeline).expect("plain data");
    let mut changes = Vec::new();
    let mut conflicts = Vec::new();
    let mut consider =
        |object, name: &String, forms: [Option<String>; 3], rolled_back: Option<u32>| match decide(forms, options) {
            Ok(action) => {
                changes.extend(action.map(|action| Applied { object, name: name.clone(), action, rolled_back }))
            }
            Err(Conflict) => conflicts.push(conflict(object, name)),
        };
    for name in itertools::Itertools::unique(file.plugins.keys().chain(plugins.iter().map(|plugin| &plugin.name))) {
        let stored = plugins.iter().find(|plugin| plugin.name == *name);
        let active = stored.and_then(|plugin| Some(plugin.active()?.digest.clone()));
        let own = digests.get(name).cloned();
        let mut applied = stored.and_then(|plugin| plugin.applied.clone());
        // Building in place changes the file. Once that build is pushed, the API says whether it is active.
        let mut pushed = stored.iter().flat_map(|it| &it.versions).filter(|it| it.pushed);
        let is_pushed = pushed.any(|version| Some(&version.digest) == own.as_ref());
        // So it does of one that was rolled back, whichever copy of the project was applied last.
        let mut left = stored.iter().flat_map(|it| &it.versions).filter(|it| it.rolled_back);
        let rolled_back = left.find(|version| Some(&version.digest) == own.as_ref()).map(|it| it.version);
        if active.is_some() && active != own && (is_pushed || rolled_back.is_some()) {
            applied.clone_from(&own);
        }
        consider(Object::Plugin, name, [own, applied, active], rolled_back);
    }
    for name in
        itertools::Itertools::unique(file.pipelines.keys().chain(pipelines.iter().map(|pipeline| &pipeline.name)))
    {
        let stored = pipelines.iter().find(|pipeline| pipeline.name == *name);
        let in_force = stored.filter(|pipeline| !pipeline.removed).map(|pipeline| text(&pipeline.definition));
        consider(
            Object::Pipeline,
            name,
            [file.pipelines.get(name).map(text), stored.and_then(|p| p.applied.as_ref()).map(text), in_force],
            None,
        );
    }
    Error::unless_empty(conflicts).map(|()| changes)
}

struct Conflict;

fn decide([file, applied, in_force]: [Option<String>; 3], options: &ApplyOptions) -> Result<Option<Action>, Conflict> {
    let storing = if in_force.is_some() { Action::Change } else { Action::Add };
    Ok(match () {
        () if file.is_none() && applied.is_none() => None,
        () if file.is_none() && (options.prune || in_force.is_none()) => Some(Action::Remove),
        () if file.is_none() => Some(Action::Leave),
        () if file == applied && file == in_force => None,
        () if file == applied && !options.force => Some(Action::Overridden),
        () if in_force == applied || in_force == file || options.force => Some(storing),
        () => return Err(Conflict),
    })
}

/// Why a pipeline cannot be stored beside one that has left the file but stays in force, as after a rename.
fn doubled(old: &str, new: &str, pipelines: &IndexMap<String, Pipeline>) -> Option<Problem> {
    let named = |table: &Option<String>| TableName::parse(table.as_ref()?).ok();
    let reads = |name: &str| {
        let source = &pipelines[name].source;
        (&source.database, &source.shards, named(&source.table), &source.query)
    };
    let writes = |name: &str| pipelines[name].outputs.values().filter_map(|output| named(&output.table));
    let table = writes(new).find(|table| reads(old) == reads(new) && writes(old).any(|other| other == *table))?;
    let problem = Place::pipeline(new).problem(format!(
        "pipeline `{old}` is still in force, and loads the same source into {table}, so rows would count twice"
    ));
    Some(problem.help(format!("remove `{old}` with `millrace apply --prune`")))
}

fn conflict(object: Object, name: &str) -> Problem {
    let problem = object.place(name).problem(format!("{object} `{name}` was changed both in this file and by API"));
    problem.help("make the file match what is in force, or let the file win with `millrace apply --force`")
}
