//! A pipeline's definition, checked against its source and its plugins, with all that a run needs to know.

mod ages;
mod buckets;
mod decimals;
mod declared_time;
mod earliest;
mod export;
mod lookups;
mod ordered;
mod periods;
mod provenance;
mod region;
mod schema;
mod shard;
mod steps;
mod storage;
mod stream;

use std::{collections::BTreeSet, sync::Arc};

pub(crate) use ages::{Axis, TIMELESS};
pub(crate) use buckets::TimeColumn;
pub(crate) use export::{DELETED, ExportPlan, FileLayout, Form, MODIFIED, MessageLayout, Partition, with_deleted};
use millrace_model::{
    Place, Problem, StepKind,
    definition::{Capabilities, Missing, OnError, Output, Pipeline},
};
use millrace_postgres::source::{Position, Source};
use ordered::OrderedOutput;
pub(crate) use ordered::OrderedPlan;
pub(crate) use periods::{Cutoffs, StatedPeriods, is_same_table, lists, retention_place};
pub(crate) use provenance::source_signature;
pub(crate) use shard::PipelineShard;
use steps::StepPlanner;
pub(crate) use steps::{PlannedStep, PluginEnv};
pub(crate) use storage::Storage;
use stream::Stream;
use tokio_util::sync::CancellationToken;

use crate::{
    change::UpdateStrategy,
    context::Context,
    error::{Error, Result},
    plugins::Candidates,
};

pub(crate) struct Plan {
    pub name: String,
    pub definition: Pipeline,
    /// The name of the shard that `source` reads.
    pub shard: String,
    pub source: Source,
    pub shared: Vec<Arc<PlannedStep>>,
    /// Each after the one that feeds it.
    pub outputs: Vec<PlannedOutput>,
    pub cutoffs: Cutoffs,
}

pub(crate) struct PlannedOutput {
    pub name: String,
    /// The output that feeds it, unless the shared steps do.
    pub parent: Option<usize>,
    pub steps: Vec<Arc<PlannedStep>>,
    /// None if it only feeds others.
    pub storage: Option<Storage>,
}

#[derive(Default)]
pub(crate) struct PlanOptions {
    pub candidates: Candidates,
    /// Whether to try every tenant's lookups. A run leaves that to each tenant's own read, so that one's mistake
    /// fails no other.
    pub all_tenants: bool,
    /// That of the run. A plan without one is only looked at.
    pub env: Option<PluginEnv>,
}

impl Plan {
    /// Fails with every problem that can be found.
    #[tracing::instrument(level = "debug", name = "plan", skip_all)]
    pub async fn new(cx: &Context, at: &PipelineShard, source: Source, options: &PlanOptions) -> Result<Self> {
        let PipelineShard { pipeline: name, definition, shard } = at;
        let stored = match cx.store.plugins().list().await {
            // `check` comes before the first `apply`, and sets nothing up.
            Err(_) if !cx.store.schema().is_current().await? => Vec::new(),
            stored => stored?,
        };
        let abort = CancellationToken::new();
        let env = options.env.clone().unwrap_or_else(|| PluginEnv::new(cx, abort.clone()));
        let _stop_plugins = abort.drop_guard();
        let planner = StepPlanner { cx, stored: &stored, options, env: &env };
        let place = Place::pipeline(name);
        let mut problems = Vec::new();
        let mut plan = Plan {
            name: name.to_owned(),
            definition: definition.clone(),
            shard: shard.name.clone(),
            source,
            shared: Vec::new(),
            outputs: Vec::new(),
            cutoffs: Cutoffs::default(),
        };
        plan.check_identity(&place.at("source"), &mut problems);

        let mut shared = Stream::of(&plan.source);
        let planned = planner.plan(&definition.steps, None, &plan.source, &mut shared, &place, &mut problems);
        let Some(steps) = planned.await? else { return Err(Error::Definition(problems)) };
        plan.shared = steps;

        // Outputs whose feeder failed are left out, since their problems would only echo its.
        let mut streams: Vec<Stream> = Vec::new();
        let mut feeders = std::collections::VecDeque::from([None]);
        while let Some(parent) = feeders.pop_front() {
            let feeder = parent.map(|index: usize| plan.outputs[index].name.clone());
            for (name, output) in definition.outputs.iter().filter(|(_, output)| output.from == feeder) {
                let place = place.at("outputs").at(name);
                let mut stream = parent.map_or(&shared, |index| &streams[index]).clone();
                if let Some(ordered) = &stream.ordered {
                    let problem =
                        place.at("from").problem(format!("{} is ordered, and feeds no output", ordered.label));
                    problems
                        .push(problem.help("read its table in a pipeline `after` this one, with `mode = \"full\"`"));
                    continue;
                }
                let planned = planner.plan(&output.steps, Some(name), &plan.source, &mut stream, &place, &mut problems);
                let Some(steps) = planned.await? else { continue };
                let time = declared_time::check(output, &stream, &plan.source, &place, &mut problems).await?;
                let storage = match &stream.ordered {
                    Some(step) => {
                        let fed_by = parent.into_iter().flat_map(|parent| plan.steps_to(parent));
                        let mut before = steps.iter().chain(fed_by).chain(&plan.shared);
                        let multiplies = before.any(|step| step.plan.kind == StepKind::Transform);
                        OrderedOutput { output, step, stream: &stream, multiplies }.storage(
                            &plan,
                            &place,
                            &mut problems,
                        )
                    }
                    None => Storage::plan(output, &stream, time, &plan, &place, &mut problems),
                };
                feeders.push_back(Some(plan.outputs.len()));
                plan.outputs.push(PlannedOutput { name: name.clone(), parent, steps, storage });
                streams.push(stream);
            }
        }
        plan.check_feeders(&mut problems);
        plan.check_shards(&mut problems);
        if plan.notices_purges() && plan.source.row_finders().is_empty() {
            let problem = place.at("source").problem(format!(
                "runs rebuild from {}, which has no primary key, so they could not tell that rows have been purged",
                plan.source.label
            ));
            problems.push(problem.help("name the columns that identify a row in `identity`, or use `mode = \"full\"`"));
        }
        periods::plan_retention(cx, &mut plan, &mut problems).await?;
        Error::unless_empty(problems).map(|()| plan)
    }

    /// The outputs that have a table, a folder or a topic, with their indexes.
    pub fn stored(&self) -> impl Iterator<Item = (usize, &Storage)> {
        self.outputs.iter().enumerate().filter_map(|(index, output)| Some((index, output.storage.as_ref()?)))
    }

    pub fn stored_indexes(&self) -> Vec<usize> {
        self.stored().map(|(output, _)| output).collect()
    }

    pub fn storage(&self, output: usize) -> &Storage {
        self.outputs[output].storage.as_ref().expect("only outputs with a table are loaded")
    }

    pub fn place(&self, output: usize) -> Place {
        Place::pipeline(&self.name).at("outputs").at(&self.outputs[output].name)
    }

    /// An output and those that feed it, nearest first.
    pub fn lineage(&self, output: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(output), |&index| self.outputs[index].parent)
    }

    /// The steps between the source and an output's table, last first.
    pub fn steps_to(&self, output: usize) -> impl Iterator<Item = &Arc<PlannedStep>> {
        self.lineage(output).flat_map(|index| self.outputs[index].steps.iter().rev()).chain(self.shared.iter().rev())
    }

    pub fn steps(&self) -> impl Iterator<Item = &Arc<PlannedStep>> {
        self.shared.iter().chain(self.outputs.iter().flat_map(|output| &output.steps))
    }

    pub fn definition_of(&self, output: usize) -> &Output {
        &self.definition.outputs[&self.outputs[output].name]
    }

    pub fn capabilities(&self) -> Capabilities {
        self.definition.source.capabilities()
    }

    /// Whether rows change, and every output can take one in place of its last version as the cursor passes it.
    pub fn overwrites(&self) -> bool {
        let Capabilities { updates, deletes, .. } = self.capabilities();
        updates && !deletes && self.stored().all(|(_, storage)| storage.mirrors)
    }

    /// Whether a run may have to recompute. One checkpoint then serves all tenants, since a row can move between them.
    pub fn recomputes(&self) -> bool {
        self.capabilities().updates && !self.overwrites()
    }

    /// Whether a recompute counts once a row that two shards have, as while it moves.
    pub fn dedupes_recomputes(&self) -> bool {
        self.recomputes() && self.definition.source.is_sharded() && !self.definition.source.identity.is_empty()
    }

    /// Whether runs recompute although rows that go from the source are to stay counted.
    pub fn notices_purges(&self) -> bool {
        self.recomputes() && !self.capabilities().deletes
    }

    pub fn strategy(&self, output: usize) -> UpdateStrategy {
        let storage = self.storage(output);
        // An export says that a row has gone by its key, of which a feed gives only the identity.
        let is_by_identity =
            |export: &ExportPlan| export.deletes && storage.found_by.len() == self.source.identity.len();
        match &storage.export {
            export if self.overwrites() || export.as_ref().map_or(storage.mirrors, is_by_identity) => {
                UpdateStrategy::ByKey
            }
            _ if !storage.has_ranges() || self.definition.source.time.is_none() => UpdateStrategy::Whole,
            Some(_) => UpdateStrategy::BySpan,
            None => UpdateStrategy::ByTime,
        }
    }

    /// Whether an output is an export that takes rows by key from a feed which can miss changes. Its ledger then has
    /// each row that it was sent.
    pub fn records_sent_rows(&self, output: usize) -> bool {
        let source = &self.definition.source;
        // The log has every write to the table, and nothing else.
        let follows_only_writes = source.joins.is_empty()
            && source.condition.is_none()
            && source.computed.is_empty()
            && self.source.columns.iter().all(|column| column.sql_type.labels.is_empty());
        let Capabilities { keys, deletes, .. } = self.capabilities();
        keys && !(deletes && follows_only_writes)
            && self.storage(output).export.is_some()
            && self.strategy(output) == UpdateStrategy::ByKey
    }

    /// Where a run that stands at `position` starts to read.
    pub fn settled_at(&self, position: Option<Position>) -> Option<Position> {
        self.source.cursor.as_ref()?.look_back(position)
    }

    /// The column whose values have checkpoints of their own.
    pub fn tenant(&self) -> Option<&str> {
        self.definition.source.tenant.as_deref().filter(|_| !self.recomputes())
    }

    pub fn keeps_ledger(&self) -> bool {
        self.reason_for_ledger().is_some()
    }

    /// Why a row can be loaded after rows with a later cursor, if it can. Such rows are tracked in the ledger.
    pub fn reason_for_ledger(&self) -> Option<&'static str> {
        let source = &self.source;
        let reasons = [
            (source.joins.iter().any(|join| join.definition.missing == Missing::Wait), "rows wait for their parents"),
            (source.cursor.as_ref().is_some_and(|cursor| cursor.window > 0), "`window` finds rows late"),
            (self.definition.on_error == OnError::SetAside, "rows that are set aside are replayed later"),
            (self.definition.source.follows_moves(), "rows may move between shards"),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    /// The columns of the source and its joins that the given outputs need.
    pub fn columns_for(&self, outputs: impl IntoIterator<Item = usize>) -> BTreeSet<String> {
        let mut needed = BTreeSet::new();
        for output in outputs {
            let mut wanted: BTreeSet<&String> = self.storage(output).taken.iter().collect();
            for step in self.steps_to(output).filter(|step| step.plan.kind != StepKind::Ordered) {
                let made = |name: &String| step.plan.output.iter().any(|field| field.name == *name);
                wanted.retain(|name| step.plan.kind != StepKind::Aggregator && !made(name));
                wanted.extend(&step.plan.reads);
            }
            needed.extend(wanted.into_iter().cloned());
        }
        // What names a row in messages, in the ledger, and when it is overwritten.
        let source = &self.definition.source;
        needed.extend(self.source.cursor.iter().map(|cursor| cursor.name.clone()));
        if self.keeps_ledger() || self.capabilities().updates {
            needed.extend(self.source.identity.iter().chain(&source.tenant).chain(&source.time).cloned());
        }
        if self.has_digests() {
            needed.extend(source.tenant.iter().chain(&source.time).cloned().chain(self.source.row_finders()));
        }
        needed
    }

    /// An output is fed the rows on their way to another's table, before that combines those with the same key.
    fn check_feeders(&self, problems: &mut Vec<Problem>) {
        let aggregates = |step: &Arc<PlannedStep>| step.plan.kind == StepKind::Aggregator;
        let combines_rows = |&feeder: &usize| {
            let keyed = self.outputs[feeder].storage.as_ref().filter(|storage| storage.shape.key.is_some());
            keyed.is_some_and(|storage| !storage.is_by_identity) && !self.steps_to(feeder).any(aggregates)
        };
        let counts = |step: &Arc<PlannedStep>| aggregates(step) || step.plan.kind == StepKind::Ordered;
        for (index, output) in self.outputs.iter().enumerate().filter(|(_, it)| it.steps.iter().any(counts)) {
            let Some(feeder) = self.lineage(index).skip(1).find(combines_rows) else { continue };
            let problem = self.place(index).at("from").problem(format!(
                "output `{}` would count every row that reaches `{}`, whose table keeps one for each key",
                output.name, self.outputs[feeder].name
            ));
            problems.push(problem.help(
                "read that table in a pipeline `after` this one; or, to count every row, give this output the same \
                 steps in place of `from`",
            ));
        }
    }

    /// What a pipeline cannot do because its shards are read apart.
    fn check_shards(&self, problems: &mut Vec<Problem>) {
        if !self.definition.source.is_sharded() {
            return;
        }
        if self.recomputes() && !self.capabilities().names_deleted_rows() {
            let place = Place::pipeline(&self.name).at("source").at("shards");
            problems.push(place.problem("each run would rebuild the tables from one shard alone").help(
                "mirror the shards into one table, keyed by the rows' identity, and roll that up in a pipeline `after` this",
            ));
        }
        for (output, _) in self.stored().filter(|(_, storage)| storage.ordered && !self.notices_purges()) {
            let problem = self.place(output).problem("`first` and `last` need rows in order, but shards have none");
            problems.push(problem.help("use `min` or `max`, or roll the column up with `last(COLUMN by TIME)`"));
        }
    }

    fn check_identity(&self, place: &Place, problems: &mut Vec<Problem>) {
        if let Some(reason) = self.reason_for_ledger().filter(|_| self.source.identity.is_empty()) {
            let problem =
                place.problem(format!("{reason}, but {} has no primary key to find them by", self.source.label));
            problems.push(problem.help("name the columns that identify a row in `identity`"));
        }
    }
}
