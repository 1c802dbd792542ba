//! What the edits of a project file would do, without applying them: `apply --dry-run` and `diff`.

use std::collections::BTreeSet;

use futures::future::BoxFuture;
use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::{Region, definition::Pipeline};
use millrace_postgres::sql::TableName;
use serde_json::{Value, json};

use super::{Action, Applied, ApplyOptions, Definitions, Object, ProjectDefinitions, apply::compare, uses};
use crate::{
    error::{Error, Result},
    feed,
    plan::{PipelineShard, PlanOptions},
    plugins::Candidates,
    preview::{Preview, Previewed},
    recompute::TableDifference,
    request::CheckOptions,
    staleness,
};

/// What follows from one change.
#[derive(Clone, Debug)]
pub struct Impact {
    pub change: Applied,
    /// The keys of a changed pipeline that differ, such as `source.where`.
    pub fields: Vec<String>,
    /// Why no run could go on without a reset.
    pub obstacles: Vec<String>,
    /// Why the stored rows would be stale until a reset.
    pub stale: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct DiffRequest {
    /// Default: all that the edits affect.
    pub pipelines: Vec<String>,
    pub region: Region,
    /// How many rows of each kind of change to show for each table.
    pub samples: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// Empty if no edit affects the pipelines.
    pub tables: Vec<TableDifference>,
    /// What the tables do not show.
    pub notes: Vec<String>,
}

/// The pipelines in force, and as they would be.
struct Edits {
    changes: Vec<Applied>,
    before: IndexMap<String, Pipeline>,
    after: IndexMap<String, Pipeline>,
    candidates: Candidates,
}

impl<'a> Definitions<'a> {
    /// What [`Self::apply`] would change, each with what follows from it.
    pub fn impacts(self, file: ProjectDefinitions, options: &'a ApplyOptions) -> BoxFuture<'a, Result<Vec<Impact>>> {
        Box::pin(async move {
            let mut edits = self.edits(file, options).await?;
            for code in edits.candidates.values_mut().collect_vec() {
                code.results = self.judge_results(code).await?;
            }
            let mut impacts = Vec::new();
            for change in &edits.changes {
                let mut impact =
                    Impact { change: change.clone(), fields: Vec::new(), obstacles: Vec::new(), stale: Vec::new() };
                if change.object == Object::Pipeline && change.action == Action::Change {
                    let name = &change.name;
                    add_differing_keys(&json!(edits.before[name]), &json!(edits.after[name]), "", &mut impact.fields);
                }
                for name in edits.affected_by(change) {
                    if edits.before.contains_key(&name) {
                        self.add_need_for_reset(&edits, &name, &mut impact).await?;
                    }
                }
                impacts.push(impact);
            }
            Ok(impacts)
        })
    }

    /// Passes the source's rows through the pipelines as they are in force, and as the file has them.
    pub fn diff(self, file: ProjectDefinitions, request: &'a DiffRequest) -> BoxFuture<'a, Result<Diff>> {
        Box::pin(async move {
            let edits = self.edits(file, &ApplyOptions::default()).await?;
            if let Some(unknown) = request.pipelines.iter().find(|name| !edits.after.contains_key(*name)) {
                return Err(Error::no_such("pipeline", unknown, edits.after.keys().map(String::as_str)));
            }
            let mut names = edits.changes.iter().flat_map(|change| edits.affected_by(change)).collect_vec();
            names.retain(|name| match request.pipelines.is_empty() {
                true => edits.after[name].enabled,
                false => request.pipelines.contains(name),
            });
            let names = edits.with_co_writers(names);
            let chosen = |all: &IndexMap<String, Pipeline>| -> IndexMap<String, Pipeline> {
                all.clone().into_iter().filter(|(name, _)| names.contains(name)).collect()
            };
            let preview = Preview {
                before: chosen(&edits.before),
                after: chosen(&edits.after),
                candidates: edits.candidates.clone(),
                region: request.region.clone(),
                samples: request.samples,
                logs: Vec::new(),
            };

            let mut reading_files = names.clone();
            reading_files.retain(|name| edits.after[name].source.files.is_some());
            let mut locks = self.0.store.locks().await?;
            if !reading_files.is_empty() {
                locks.rebuild(&reading_files).await?;
            }
            let previewed = preview.run(self.0).await?;
            locks.release().await?;
            match previewed {
                Previewed::Differences(tables) => Ok(Diff { tables, notes: self.unshown(&edits, &names).await? }),
                Previewed::NoBaseline(error) => Err(Error::Refused(format!(
                    "there is nothing to compare the edits with, since what is in force fails: {error}"
                ))),
            }
        })
    }

    async fn edits(&self, mut file: ProjectDefinitions, options: &ApplyOptions) -> Result<Edits> {
        let digests = self.make_comparable(&mut file);
        let (pipelines, plugins) = self.in_force().await?;
        let changes = compare(&file, &digests, &pipelines, &plugins, options)?;
        let live = pipelines.into_iter().filter(|pipeline| !pipeline.removed);
        let before: IndexMap<String, Pipeline> = live.map(|pipeline| (pipeline.name, pipeline.definition)).collect();
        let mut after = before.clone();
        let mut code = Vec::new();
        for Applied { object, name, action, .. } in &changes {
            match (object, action) {
                (Object::Pipeline, Action::Add | Action::Change) => {
                    after.insert(name.clone(), file.pipelines[name].clone());
                }
                (Object::Pipeline, Action::Remove) => {
                    after.shift_remove(name);
                }
                (Object::Plugin, Action::Add | Action::Change) => code.push((name, &file.plugins[name])),
                _ => {}
            }
        }
        let candidates = self.candidates(code).await?;
        Ok(Edits { changes, before, after, candidates })
    }

    async fn add_need_for_reset(&self, edits: &Edits, name: &str, impact: &mut Impact) -> Result<()> {
        let definition = &edits.after[name];
        let alone = IndexMap::from([(name.to_owned(), definition.clone())]);
        let as_it_is = self.check(&alone, &edits.candidates, CheckOptions::default()).await?.errors;
        if !as_it_is.is_empty() {
            let how = CheckOptions { before_reset: true, ..CheckOptions::default() };
            let lasting = self.check(&alone, &edits.candidates, how).await?.errors;
            Error::unless_empty(lasting)?;
            impact.obstacles.extend(as_it_is.into_iter().map(|problem| problem.message));
        }
        let options = PlanOptions { candidates: edits.candidates.clone(), ..PlanOptions::default() };
        let mut causes = BTreeSet::from_iter(std::mem::take(&mut impact.stale));
        for at in PipelineShard::all(name, definition) {
            let plan = match feed::plan(self.0, &at, &options).await {
                // A shard that is down stops no `apply`.
                Err(_) if definition.source.is_sharded() => continue,
                plan => plan?,
            };
            for (_, outdated) in staleness::outdated(self.0, &plan).await? {
                causes.extend(outdated);
            }
        }
        impact.stale = causes.into_iter().collect();
        Ok(())
    }

    /// What a preview of some pipelines leaves out.
    async fn unshown(&self, edits: &Edits, names: &[String]) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for name in names {
            let targets = |all: &IndexMap<String, Pipeline>| {
                all.get(name).iter().flat_map(|it| it.outputs.values()).filter_map(|it| it.target()).collect_vec()
            };
            let kept = targets(&edits.after);
            for left in targets(&edits.before).into_iter().filter(|target| !kept.contains(target)) {
                notes.push(format!("pipeline `{name}` would no longer write {left}, which stays as it is"));
            }
            for (other, _) in edits.after.iter().filter(|(_, other)| other.after.contains(name)) {
                notes.push(format!("pipeline `{other}` runs after `{name}`, and what would follow there is not shown"));
            }
            let Some(stored) = self.0.store.pipelines().get(name).await? else { continue };
            if !crate::status::status(self.0, &stored).await?.sealed.is_empty() {
                notes.push(format!("pipeline `{name}` has sealed figures, which stay as they are; what is shown for them counts only the rows still in the source"));
            }
            if stored.definition.retention != edits.after[name].retention {
                notes.push(format!("what pipeline `{name}` would expire shows in `millrace retention --dry-run`"));
            }
        }
        Ok(notes)
    }
}

impl Edits {
    /// The pipelines whose rows a change may alter.
    fn affected_by(&self, change: &Applied) -> Vec<String> {
        let is_affected = |name: &String, pipeline: &Pipeline| match change.object {
            Object::Pipeline => *name == change.name,
            Object::Plugin => uses(pipeline, &change.name),
        };
        let stores = matches!(change.action, Action::Add | Action::Change);
        self.after.iter().filter(|(name, it)| stores && is_affected(name, it)).map(|(name, _)| name.clone()).collect()
    }

    fn with_co_writers(&self, mut names: Vec<String>) -> Vec<String> {
        let tables = |pipeline: &Pipeline| {
            pipeline.outputs.values().filter_map(|output| TableName::parse(output.table.as_ref()?).ok()).collect_vec()
        };
        loop {
            let taken = names.iter().flat_map(|name| tables(&self.after[name])).collect_vec();
            let shares = |pipeline: &Pipeline| pipeline.enabled && tables(pipeline).iter().any(|it| taken.contains(it));
            let next = self.after.iter().find(|(name, pipeline)| !names.contains(name) && shares(pipeline));
            match next {
                Some((name, _)) => names.push(name.clone()),
                None => return names.into_iter().unique().collect(),
            }
        }
    }
}

/// Names the innermost keys that differ. The order of keys counts, since it is that of columns.
fn add_differing_keys(before: &Value, after: &Value, path: &str, found: &mut Vec<String>) {
    let within = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    let already = found.len();
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys()).unique() {
                add_differing_keys(&before[key], &after[key], &within(key), found);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() && old.iter().all(Value::is_object) => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                add_differing_keys(old, new, &within(&index.to_string()), found);
            }
        }
        _ => {}
    }
    let [old_text, new_text] = [before, after].map(Value::to_string);
    if found.len() == already && old_text != new_text {
        found.push(path.to_owned());
    }
}
