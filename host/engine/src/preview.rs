//! What a change of logic does to the rows: the same source rows go through the logic before it and after it.
//!
//! The stored rows play no part, so whatever else is wrong with them is not put down to the change.

mod compare;

use std::{collections::HashMap, sync::Arc};

use futures::future::BoxFuture;
use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::{Region, StepKind, definition::Pipeline};
use millrace_postgres::{sink::Shape, source::Rows, sql::TableName, store::StoredOutput};
use tokio_util::sync::CancellationToken;

use crate::{
    context::Context,
    error::{Error, Result, no_rows_of},
    feed,
    fingerprint::fingerprint,
    load::RunContext,
    plan::{PipelineShard, Plan, PlanOptions, PluginEnv, source_signature},
    plugins::Candidates,
    recompute::TableDifference,
    request::{Purpose, RebuildRequest},
    run_log::RunLog,
    scratch::Scratch,
};

/// A change to preview.
#[derive(Default)]
pub(crate) struct Preview {
    /// With the plugins in force.
    pub before: IndexMap<String, Pipeline>,
    pub after: IndexMap<String, Pipeline>,
    pub candidates: Candidates,
    pub region: Region,
    pub samples: u32,
    /// Where the work after the change is recorded, for the pipelines that have a run.
    pub logs: Vec<Arc<RunLog>>,
}

pub(crate) enum Previewed {
    /// For each table, folder and topic that is written after the change.
    Differences(Vec<TableDifference>),
    /// The logic before the change fails.
    NoBaseline(Error),
}

/// The shapes of all the outputs that write each sink, by its name.
type Shapes = IndexMap<String, Vec<Shape>>;

/// The logic before the change, or after it.
struct Side {
    /// One for each shard of each pipeline.
    runs: Vec<RunContext>,
    shapes: Shapes,
    /// The temporary table of each sink.
    tables: IndexMap<String, TableName>,
}

impl Preview {
    /// If any pipeline reads files, the caller holds its rebuild's lock.
    pub fn run<'a>(&'a self, cx: &'a Context) -> BoxFuture<'a, Result<Previewed>> {
        Box::pin(self.with_files_landed(cx))
    }

    async fn with_files_landed(&self, cx: &Context) -> Result<Previewed> {
        let request = RebuildRequest { purpose: Purpose::Diff, ..RebuildRequest::default() };
        let mut inboxes = Vec::new();
        for (name, definition) in self.after.iter().filter(|(_, it)| it.source.files.is_some()).collect_vec() {
            if self.before.get(name).is_none_or(|before| before.source.files != definition.source.files) {
                return Err(Error::Refused(format!(
                    "pipeline `{name}` would read its files in another way, and that cannot be previewed\n  \
                     help: leave it out, by naming the other pipelines"
                )));
            }
            let at = PipelineShard::all(name, &self.before[name]).remove(0);
            inboxes.push((feed::open(cx, &at)?, self.log_of(name)));
        }
        for (feed, log) in &inboxes {
            feed.before_rebuild(&request, log).await?;
        }
        let previewed = self.compare_sides(cx).await;
        for (feed, log) in &inboxes {
            feed.after_rebuild(&request, log).await;
        }
        previewed
    }

    async fn compare_sides(&self, cx: &Context) -> Result<Previewed> {
        let abort = CancellationToken::new();
        let env = PluginEnv::new(cx, abort.clone());
        let _stop_plugins = abort.drop_guard();
        let registered = cx.store.outputs().list().await?;
        let mut after = self.plan(cx, true, &env, &registered).await?;
        let mut before = match self.plan(cx, false, &env, &registered).await {
            Ok(before) => before,
            Err(error) => return no_baseline(error),
        };
        let region = self.region_for(&before, &after)?;

        let mut scratch = Scratch::open(cx).await?;
        for (name, new) in &after.shapes {
            let old = before.shapes.get(name).map_or(&[][..], Vec::as_slice);
            let (old_table, new_table) = compare::create_pair(&mut scratch, old, new).await?;
            before.tables.extend(old_table.map(|table| (name.clone(), table)));
            after.tables.insert(name.clone(), new_table);
        }
        let mut bounds = HashMap::new();
        if let Err(error) = before.fill(&mut scratch, &region, &registered, &mut bounds).await {
            return no_baseline(error);
        }
        after.fill(&mut scratch, &region, &registered, &mut bounds).await?;
        if let Some(tenant) = &region.tenant
            && before.runs.iter().chain(&after.runs).all(|run| run.log.progress().rows_read == 0)
        {
            return Err(Error::NotFound(no_rows_of(tenant)));
        }

        let mut differences = Vec::new();
        for name in after.shapes.keys().sorted().collect_vec() {
            let found = compare::tables(&mut scratch, before.filled(name), after.filled(name), self.samples).await?;
            differences.push(TableDifference { table: name.clone(), ..found });
        }
        Ok(Previewed::Differences(differences))
    }

    async fn plan(&self, cx: &Context, is_after: bool, env: &PluginEnv, registered: &[StoredOutput]) -> Result<Side> {
        let mut side = Side { runs: Vec::new(), shapes: Shapes::new(), tables: IndexMap::new() };
        let pipelines = if is_after { &self.after } else { &self.before };
        for (name, definition) in pipelines {
            let log = if is_after { self.log_of(name) } else { self.log_of(name).aside() };
            let env = PluginEnv { log: log.guest_log.clone(), ..env.clone() };
            let candidates = if is_after { self.candidates.clone() } else { Candidates::new() };
            let options = PlanOptions { candidates, env: Some(env.clone()), ..PlanOptions::default() };
            for at in PipelineShard::all(name, definition) {
                let plan = feed::plan(cx, &at, &options).await?;
                for (output, storage) in plan.stored() {
                    side.shapes
                        .entry(sink_name(&plan, output, registered))
                        .or_default()
                        .push(storage.output_shape().clone());
                }
                side.runs.push(RunContext::new(cx, plan, Region::default(), &log, env.clone()));
            }
        }
        Ok(side)
    }

    /// The region in whole buckets of every output.
    fn region_for(&self, before: &Side, after: &Side) -> Result<Region> {
        let mut region = self.region.clone();
        for RunContext { plan, .. } in before.runs.iter().chain(&after.runs) {
            if self.region.is_ranged() && plan.steps().any(|step| step.plan.kind == StepKind::Ordered) {
                return Err(Error::Refused(format!(
                    "a range would cut through the groups of pipeline `{}`\n  help: leave out the range",
                    plan.name
                )));
            }
            plan.check_region(&plan.stored_indexes(), &self.region)?;
            region = plan.stored().fold(region, |region, (output, _)| plan.round_out(output, &region));
        }
        Ok(region)
    }

    fn log_of(&self, pipeline: &str) -> Arc<RunLog> {
        let recorded = self.logs.iter().find(|log| log.pipeline == pipeline).cloned();
        recorded.unwrap_or_else(|| Arc::new(RunLog::new(0, pipeline)))
    }
}

impl Side {
    /// `bounds` has the rows that the other side has read of each source, so that new ones make no difference.
    async fn fill(
        &self,
        scratch: &mut Scratch,
        region: &Region,
        registered: &[StoredOutput],
        bounds: &mut HashMap<String, Rows>,
    ) -> Result<()> {
        for run in &self.runs {
            let plan = &run.plan;
            let mut outputs = Vec::new();
            for index in plan.stored_indexes() {
                let Some(name) = self.tables.get(&sink_name(plan, index, registered)) else { continue };
                let table = scratch.view(name, plan.storage(index).output_shape()).await?;
                outputs.push(scratch.output(plan, index, table).await?);
            }
            if outputs.is_empty() {
                continue;
            }
            let run = RunContext { outputs, region: region.clone(), ..run.clone() }.for_preview().await?;
            let source = &plan.definition.source;
            let signature = source_signature(&plan.source).to_string();
            let source =
                fingerprint(&(&plan.shard, signature, &source.database, &source.shards, &source.query, source.mode));
            let rows = match bounds.get(&source).cloned() {
                Some(rows) => rows,
                None => run.rows_now().await?,
            };
            run.preview(&mut scratch.tx, &rows).await?;
            bounds.insert(source, rows);
        }
        Ok(())
    }

    fn filled(&self, sink: &str) -> Option<compare::Filled<'_>> {
        Some(compare::Filled { name: self.tables.get(sink)?, shapes: self.shapes.get(sink)? })
    }
}

/// The name under which an output's sink is registered, or else as it is written.
fn sink_name(plan: &Plan, output: usize, registered: &[StoredOutput]) -> String {
    let target = plan.definition_of(output).target().unwrap_or_default();
    let known = registered.iter().filter(|stored| stored.is_on(&target));
    let known = known.min_by_key(|stored| stored.pipeline != plan.name).map(|stored| stored.registration.sink.clone());
    known.unwrap_or(target)
}

fn no_baseline(error: Error) -> Result<Previewed> {
    match error {
        Error::Definition(_) | Error::Plugin { .. } | Error::Data { .. } => Ok(Previewed::NoBaseline(error)),
        other => Err(other),
    }
}

/// What the candidates of a request change. Gives `None` if the plugins in force fail, having said so.
pub(crate) async fn of_candidates(
    cx: &Context,
    request: &RebuildRequest,
    logs: &[Arc<RunLog>],
) -> Result<Option<Vec<TableDifference>>> {
    let mut pipelines = IndexMap::new();
    for log in logs {
        pipelines.insert(log.pipeline.clone(), cx.definition_of(&log.pipeline).await?);
    }
    let preview = Preview {
        before: pipelines.clone(),
        after: pipelines,
        candidates: request.candidates.clone(),
        region: request.region.clone(),
        samples: request.samples,
        logs: logs.to_vec(),
    };
    match preview.run(cx).await? {
        Previewed::Differences(found) => Ok(Some(found)),
        Previewed::NoBaseline(error) => {
            logs[0].warn(format!("the stored rows are compared, since the active version fails: {error}"));
            Ok(None)
        }
    }
}
