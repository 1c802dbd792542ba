//! A pipeline's definition, checked against its source and its plugins, with all that a run needs to know.

mod buckets;
mod export;
mod provenance;
mod steps;
mod storage;
mod stream;

use std::{collections::BTreeSet, sync::Arc};

pub(crate) use buckets::TimeColumn;
pub(crate) use export::{DELETED, ExportPlan, FileLayout, Form, MODIFIED, MessageLayout, Partition, with_deleted};
use futures::future::{BoxFuture, select_ok};
use millrace_model::{
    Place, Problem, StepKind,
    definition::{Missing, Mode, OnError, Pipeline, Shard},
};
use millrace_postgres::{source::Source, store::StoredPlugin};
pub(crate) use provenance::basis;
pub(crate) use steps::{PlannedStep, Surroundings};
pub(crate) use storage::Storage;
use stream::Stream;

use crate::{Candidates, Engine, Error, Result, retention::Cutoffs};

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

/// What steps are opened with while planning.
#[derive(Clone, Copy)]
pub(crate) struct Planning<'a> {
    pub stored: &'a [StoredPlugin],
    pub candidates: &'a Candidates,
    /// Whether to try every tenant's lookups. A run leaves that to each tenant's own read, so that one's mistake
    /// fails no other.
    pub all_tenants: bool,
    pub surroundings: &'a Surroundings,
}

impl Engine {
    pub(crate) async fn describe_source(&self, name: &str, definition: &Pipeline, shard: &Shard) -> Result<Source> {
        if definition.source.files.is_some() {
            return self.describe_inbox(name, definition).await;
        }
        let (place, mut problems) = (Place::pipeline(name).at("source"), Vec::new());
        let database = self.shard_database(name, shard).await?;
        Source::describe(&database, &definition.source, &place, &mut problems).await?.ok_or(Error::Definition(problems))
    }

    /// A plan with the active plugins, to look at and not to run, for whichever shard answers first.
    pub(crate) async fn plan_in_force(&self, name: &str, definition: &Pipeline) -> Result<Plan> {
        self.plan_with(name, definition, &Candidates::new()).await
    }

    /// As [`Self::plan_in_force`], with other code for some plugins.
    pub(crate) async fn plan_with(&self, name: &str, definition: &Pipeline, candidates: &Candidates) -> Result<Plan> {
        let shards = definition.source.shards();
        let plans: Vec<_> = shards.iter().map(|shard| self.shard_plan(name, definition, shard, candidates)).collect();
        Ok(select_ok(plans).await?.0)
    }

    fn shard_plan<'a>(
        &'a self,
        name: &'a str,
        definition: &'a Pipeline,
        shard: &'a Shard,
        candidates: &'a Candidates,
    ) -> BoxFuture<'a, Result<Plan>> {
        Box::pin(async move {
            let source = self.describe_source(name, definition, shard).await?;
            self.plan_to_look(name, definition, (shard, source), candidates).await
        })
    }

    pub(crate) fn shard_plan_in_force<'a>(
        &'a self,
        name: &'a str,
        definition: &'a Pipeline,
        shard: &'a Shard,
    ) -> BoxFuture<'a, Result<Plan>> {
        Box::pin(async move { self.shard_plan(name, definition, shard, &Candidates::new()).await })
    }

    /// A plan whose steps will not be run.
    pub(crate) async fn plan_to_look(
        &self,
        name: &str,
        definition: &Pipeline,
        (shard, source): (&Shard, Source),
        candidates: &Candidates,
    ) -> Result<Plan> {
        let (abort, stored) = (tokio_util::sync::CancellationToken::new(), self.store().plugins().await?);
        let (surroundings, _stop_plugins) = (self.surroundings(None, &abort), abort.drop_guard());
        let planning = Planning { stored: &stored, candidates, all_tenants: false, surroundings: &surroundings };
        self.plan(name, definition, (shard, source), planning).await
    }

    /// Fails with every problem that can be found.
    pub(crate) async fn plan(
        &self,
        name: &str,
        definition: &Pipeline,
        (shard, source): (&Shard, Source),
        planning: Planning<'_>,
    ) -> Result<Plan> {
        let (place, mut problems) = (Place::pipeline(name), Vec::new());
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
        let planned =
            self.plan_steps((&definition.steps, None), &plan.source, &mut shared, planning, &place, &mut problems);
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
                let planned = self.plan_steps(
                    (&output.steps, Some(name)),
                    &plan.source,
                    &mut stream,
                    planning,
                    &place,
                    &mut problems,
                );
                let Some(steps) = planned.await? else { continue };
                let storage = Storage::plan(output, &stream, &plan, &place, &mut problems);
                feeders.push_back(Some(plan.outputs.len()));
                plan.outputs.push(PlannedOutput { name: name.clone(), parent, steps, storage });
                streams.push(stream);
            }
        }
        plan.check_shards(&mut problems);
        if plan.rebuilds_beside_history() && plan.source.row_finders().is_empty() {
            let problem = place.at("source").problem(format!(
                "runs rebuild from {}, which has no primary key, so they could not tell that rows have been purged",
                plan.source.label
            ));
            problems.push(problem.help("name the columns that identify a row in `identity`, or use `mode = \"full\"`"));
        }
        self.plan_retention(&mut plan, &mut problems).await?;
        Error::unless_empty(problems).map(|()| plan)
    }
}

impl Plan {
    /// The outputs that have a table, a folder or a topic, with their indexes.
    pub fn stored(&self) -> impl Iterator<Item = (usize, &Storage)> {
        self.outputs.iter().enumerate().filter_map(|(index, output)| Some((index, output.storage.as_ref()?)))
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

    /// Whether runs rebuild the tables, or in mode `changes` may, because rows that change cannot be merged into them.
    pub fn refreshes(&self) -> bool {
        match self.definition.source.mode {
            Mode::Append => false,
            Mode::Updated => !self.stored().all(|(_, storage)| storage.mirrors),
            Mode::Full | Mode::Changes => true,
        }
    }

    /// The column whose values have checkpoints of their own.
    pub fn tenant(&self) -> Option<&str> {
        self.definition.source.tenant.as_deref().filter(|_| !self.refreshes())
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
            for step in self.steps_to(output) {
                let made = |name: &String| step.plan.output.iter().any(|field| field.name == *name);
                wanted.retain(|name| step.plan.kind != StepKind::Aggregator && !made(name));
                wanted.extend(&step.plan.reads);
            }
            needed.extend(wanted.into_iter().cloned());
        }
        // What names a row in messages, in the ledger, and when it is overwritten.
        let source = &self.definition.source;
        needed.extend(self.source.cursor.iter().map(|cursor| cursor.name.clone()));
        if self.reason_for_ledger().is_some() || source.mode != Mode::Append || self.definition.rebuild_stale {
            needed.extend(self.source.identity.iter().chain(&source.tenant).chain(&source.time).cloned());
        }
        needed
    }

    fn check_identity(&self, place: &Place, problems: &mut Vec<Problem>) {
        if let Some(reason) = self.reason_for_ledger().filter(|_| self.source.identity.is_empty()) {
            let problem =
                place.problem(format!("{reason}, but {} has no primary key to find them by", self.source.label));
            problems.push(problem.help("name the columns that identify a row in `identity`"));
        }
    }
}
