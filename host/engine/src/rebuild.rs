//! One rebuild, three uses: `reset` writes what differs, `verify` reports it, and `diff` does so for new code.
//!
//! ```text
//! rebuild aside, under checkpoints of its own      live runs go on; readers see the live tables
//! take the pipelines' run locks, and catch up      live runs wait
//! compare; a reset writes the difference           one transaction for all tables and checkpoints
//! ```
//!
//! The live tables stay, with their views, grants and indexes. A reset that is interrupted has changed nothing, and
//! the next one with the same scope and logic goes on from its checkpoints.

mod aside;
mod conclude;
mod exports;
mod history;
mod purges;
mod read_back;
mod refresh;
mod scope;
mod stale;

use std::sync::Arc;

use aside::Aside;
pub use conclude::{RowChange, TableDifference};
use futures::{
    FutureExt,
    future::{BoxFuture, try_join_all},
};
use itertools::Itertools;
use millrace_model::definition::Mode;
use millrace_postgres::{
    sink::{Fit, Table},
    source::Memory,
    sql::TableName,
    store::{Checkpoint, Run, RunKind, StoredPipeline},
};
pub(crate) use purges::OldestRows;
pub use scope::Scope;

use crate::{
    Call, Candidates, Engine, Error, Guarded, Outcome, Result,
    claim::{Sink, Taking, Target},
    fault,
    pass::{Goal, Outlook, Pass, SourceState},
    plan::{Plan, Planning, basis},
    supervisor::Attempt,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Writes the difference, and activates the candidates with it.
    Reset,
    /// Reports it, overlooking what rounding and the inner form of sketches explain.
    #[default]
    Verify,
    /// Reports it for the candidates.
    Diff,
}

#[derive(Clone, Debug, Default)]
pub struct RebuildRequest {
    pub purpose: Purpose,
    /// Any other pipeline that writes one of their tables is rebuilt with them.
    pub pipelines: Vec<String>,
    pub scope: Scope,
    pub candidates: Candidates,
    /// The version that is left, if a reset activates its candidate as a rollback.
    pub rolls_back_from: Option<u32>,
    /// How many rows of each kind of change to show for each table.
    pub samples: u32,
    /// Whether a reset may remove metrics that are older than any raw row.
    pub allow_loss: bool,
    /// Whether nobody has asked for it. It then removes no row for the lack of its parent.
    pub automatic: bool,
}

impl Engine {
    /// As [`Self::rebuild`], but a pipeline that comes `after` another is rebuilt once that one has been, since it may
    /// read its tables. Each such stage is a transaction of its own.
    pub async fn rebuild_all(&self, request: &RebuildRequest, call: &Call) -> Outcome<Vec<TableDifference>> {
        let mut waiting = match self.select(&request.pipelines, &[]).await {
            Ok(pipelines) => pipelines,
            Err(error) => return error.into(),
        };
        waiting.retain(|pipeline| request.pipelines.contains(&pipeline.name));
        if let Err(refusal) = self.check_followers(&waiting, &request.scope).await {
            return refusal.into();
        }
        let (mut runs, mut tables) = (Vec::<Run>::new(), Vec::new());
        while !waiting.is_empty() {
            let is_waiting = |name: &String| waiting.iter().any(|pipeline| pipeline.name == *name);
            let ready = waiting.iter().filter(|pipeline| !pipeline.definition.after.iter().any(is_waiting));
            let mut pipelines = ready.map(|pipeline| pipeline.name.clone()).collect_vec();
            if pipelines.is_empty() {
                pipelines.push(waiting[0].name.clone());
            }
            let stage = RebuildRequest { pipelines, ..request.clone() };
            let outcome = self.rebuild(&stage, call).await;
            runs.extend(outcome.runs);
            match outcome.result {
                Ok(found) => tables.extend(found),
                Err(error) => return Outcome { runs, result: Err(error) },
            }
            waiting.retain(|pipeline| {
                !stage.pipelines.contains(&pipeline.name) && runs.iter().all(|run| run.pipeline != pipeline.name)
            });
        }
        Outcome { result: exports::compared(&runs, tables), runs }
    }

    /// Gives the difference for each table, as it was before any was written.
    pub fn rebuild<'a>(
        &'a self,
        request: &'a RebuildRequest,
        call: &'a Call,
    ) -> BoxFuture<'a, Outcome<Vec<TableDifference>>> {
        Box::pin(async move {
            let pipelines = match request.scope.check_range().and(self.with_fellow_writers(&request.pipelines).await) {
                Ok(pipelines) if pipelines.is_empty() => return Outcome { runs: Vec::new(), result: Ok(Vec::new()) },
                Ok(pipelines) => pipelines,
                Err(error) => return error.into(),
            };
            let kind = match request.purpose {
                Purpose::Reset => RunKind::Reset,
                Purpose::Verify => RunKind::Verify,
                Purpose::Diff => RunKind::Diff,
            };
            let work = |attempt| self.try_rebuild(&pipelines, kind, request, attempt).boxed();
            let guarded = Guarded { pipelines: &pipelines, kind, scope: &request.scope, share: None };
            let outcome = self.supervise((guarded, None), call, &work).await;
            if outcome.result.is_err()
                && let Err(error) = self.sweep_rebuilds().await
            {
                tracing::warn!("the tables of a failed rebuild are left for the next one to remove: {error}");
            }
            outcome
        })
    }

    /// The pipelines, and all others that have written or will write any of their tables.
    async fn with_fellow_writers(&self, names: &[String]) -> Result<Vec<String>> {
        let (all, claims) = (self.store().pipelines().await?, self.store().outputs().await?);
        let mut chosen = if names.is_empty() { Vec::new() } else { self.select(names, &[]).await? };
        let tables = |pipeline: &StoredPipeline| {
            let claimed = claims.iter().filter(|claim| claim.pipeline == pipeline.name && !claim.is_export);
            let claimed = claimed.map(|claim| &claim.claim.table_name);
            let named = pipeline.definition.outputs.values().flat_map(|output| &output.table);
            named.chain(claimed).filter_map(|table| TableName::parse(table).ok()).collect_vec()
        };
        let writes = |pipeline: &StoredPipeline| {
            pipeline.definition.enabled
                || claims.iter().any(|claim| claim.pipeline == pipeline.name && !claim.claim.basis.is_empty())
        };
        loop {
            let taken = chosen.iter().flat_map(tables).collect_vec();
            let is_new = |pipeline: &StoredPipeline| chosen.iter().all(|other| other.name != pipeline.name);
            match all.iter().find(|p| is_new(p) && writes(p) && tables(p).iter().any(|table| taken.contains(table))) {
                Some(fellow) => chosen.push(fellow.clone()),
                None => return Ok(chosen.into_iter().map(|pipeline| pipeline.name).collect()),
            }
        }
    }

    async fn try_rebuild(
        &self,
        names: &[String],
        kind: RunKind,
        request: &RebuildRequest,
        attempt: Attempt,
    ) -> Result<Vec<TableDifference>> {
        attempt.locks.lock().await.rebuild(names).await?;
        let (scope, stored) = (&request.scope, self.store().plugins().await?);
        let mut live = Vec::new();
        for journal in &attempt.journals {
            let definition = self.definition_of(&journal.pipeline).await?;
            self.wait_for_shards(&definition, journal).await?;
            self.before_rebuild(&definition, request, journal).await?;
            journal.doing("opening plugins");
            let (name, surroundings) = (&journal.pipeline, self.surroundings(Some(journal), &attempt.abort));
            let planning = Planning {
                stored: &stored,
                candidates: &request.candidates,
                all_tenants: false,
                surroundings: &surroundings,
            };
            for shard in definition.source.shards() {
                let source = self.describe_source(name, &definition, &shard).await?;
                let plan = self.plan(name, &definition, (&shard, source), planning).await?;
                scope.check(&plan)?;
                if let Some(Some(tenant)) = &scope.tenant {
                    // The table would take `007` for 7, and the checkpoints would not.
                    let spelling = plan.source.spelling(tenant).await?;
                    if spelling != *tenant {
                        return Err(Error::Refused(format!(
                            "there is no tenant `{tenant}`\n  help: write it as `{spelling}`"
                        )));
                    }
                }
                live.push(Pass::new(self, plan, scope.clone(), journal, surroundings.clone()));
            }
        }
        for pass in &mut live {
            pass.sinks = match request.purpose {
                Purpose::Reset => {
                    self.claim(&pass.plan, if scope.is_whole() { Taking::Replace } else { Taking::Mend }, None).await?
                }
                Purpose::Verify | Purpose::Diff => {
                    [self.claimed(&pass.plan).await?, self.claimed_folders(pass).await?].concat()
                }
            };
        }
        if request.purpose == Purpose::Reset {
            self.check_reset(&live, request).await?;
            for pass in &live {
                self.watch(&pass.plan, &pass.output_ids()).await?;
            }
        }

        let mut aside = Aside::prepare(self, &live, kind).await?;
        if request.purpose != Purpose::Reset {
            self.skip_lost_history(&live, &mut aside).await?;
        }
        // What reads everything at once is read only once, with the live runs fenced.
        try_join_all(
            live.iter()
                .zip(&aside.passes)
                .filter(|(live, _)| !live.plan.refreshes())
                .map(|pair| self.advance(pair, request)),
        )
        .await?;
        fault::point("rebuild.caught_up").await?;
        attempt.journals.iter().for_each(|journal| journal.doing("waiting for live runs"));
        attempt.locks.lock().await.run(names).await?;
        for pass in &live {
            self.check_current(&pass.plan, &request.candidates).await?;
        }
        let outputs = live.iter().flat_map(Pass::output_ids).collect_vec();
        let fenced = self.store().checkpoints(&outputs, None).await?;
        try_join_all(live.iter().zip(&aside.passes).map(|pair| self.advance(pair, request))).await?;
        for pair in live.iter().zip(&aside.passes) {
            Box::pin(self.overlook_changes(pair, request)).await?;
        }
        fault::point("rebuild.fenced").await?;
        if request.automatic {
            self.check_parents(&live[0], &aside).await?;
        }
        let purgeable = live.iter().filter(|pass| pass.plan.rebuilds_beside_history()).cloned().collect_vec();
        if request.purpose == Purpose::Reset && !request.allow_loss {
            self.check_history(&purgeable).await?;
        }
        let differences = self.conclude(&live, &aside, request, fenced).await?;
        self.after_rebuild(&live, request).await;
        for pass in purgeable.iter().filter(|_| request.purpose == Purpose::Reset).collect_vec() {
            self.note_purges(pass).await?;
        }
        Ok(differences)
    }

    /// The tables and claims that outputs already have, for a rebuild that must change nothing.
    async fn claimed(&self, plan: &Plan) -> Result<Vec<Sink>> {
        let claims = self.store().outputs().await?;
        let mut sinks = Vec::new();
        for (output, storage) in plan.tables() {
            let name = &plan.outputs[output].name;
            let claim = claims.iter().find(|claim| {
                claim.pipeline == plan.name && claim.name == *name && claim.claim.basis == basis(&plan.source)
            });
            let (mut shape, mut problems) = (storage.shape.clone(), Vec::new());
            let mut connection = self.store().database().connection().await?;
            // New columns are left out of the comparison, and reported by name.
            let table = loop {
                match shape.fit(&mut connection, &plan.place(output).at("table"), &mut problems).await? {
                    Some(Fit::Fits(table)) => break Some(table),
                    Some(Fit::Lacks { columns, .. }) => shape = shape.without(&columns),
                    Some(Fit::Missing) => break None,
                    None => return Err(Error::Definition(problems)),
                }
            };
            let Some((claim, table)) = claim.zip(table) else {
                return Err(Error::Refused(format!(
                    "output `{name}` has nothing to compare with\n  help: run pipeline `{}` first",
                    plan.name
                )));
            };
            sinks.push(Sink {
                output,
                id: claim.id,
                target: Target::Table(Arc::new(table)),
                adopted_at: claim.adopted_at,
            });
        }
        Ok(sinks)
    }

    /// Makes a rebuild cover exactly the rows of the live checkpoints, for where those stay.
    async fn reach_live(&self, aside: &Pass, live: &[Checkpoint], purpose: Purpose) -> Result<()> {
        let goal = Goal::Live(live.iter().map(|c| ((c.output_id, c.tenant.clone()), c.position)).collect());
        if purpose == Purpose::Reset {
            // It brings its own ledger.
            return aside.catch_up(&goal).await;
        }
        // Outputs share a read only if the same rows wait in each, as they do unless a run ended between their commits.
        let of = |sink: &Sink| live.iter().filter(|checkpoint| checkpoint.output_id == sink.id).collect_vec();
        let ledger = |sink: &Sink| of(sink).iter().fold(0, |digest, checkpoint| digest ^ checkpoint.ledger_digest);
        for sinks in aside.sinks.iter().cloned().into_group_map_by(ledger).into_values() {
            let checkpoints = of(&sinks[0]).iter().map(|checkpoint| checkpoint.id).collect_vec();
            let withheld = Arc::new(self.store().pending_rows(&checkpoints).await?);
            Pass { sinks, withheld, ..aside.clone() }.catch_up(&goal).await?;
        }
        Ok(())
    }

    /// Brings a rebuild as far as it may go for now.
    async fn advance(&self, (live, aside): (&Pass, &Pass), request: &RebuildRequest) -> Result<()> {
        let (source, store) = (&live.plan.source, self.store());
        if source.definition.mode == Mode::Changes {
            return Box::pin(self.rebuild_captured((live, aside), request)).await;
        }
        let Some(cursor) = &source.cursor else { return aside.read_all(None).await };
        let (_turn, checkpoints) = (self.turn_to_read(&live.plan).await, live.checkpoints().await?);
        if request.purpose != Purpose::Reset || request.scope.is_ranged() {
            if live.plan.refreshes() {
                return aside.read_all(None).await;
            }
            if source.definition.mode == Mode::Updated {
                // A row that has changed since has left their range. Overwriting it early does no harm; losing it would.
                let outlook = Outlook::of(source, cursor, live.sinks.len(), &checkpoints).await?;
                if outlook.probe.newest > outlook.highest && request.purpose != Purpose::Reset {
                    live.journal.warn(format!(
                        "rows of {} have changed since the last run, and may differ for that",
                        source.label
                    ));
                } else if outlook.probe.newest.is_some() && request.purpose == Purpose::Reset {
                    let bound =
                        self.bound(source, cursor, &outlook.probe, &mut Memory::default(), &aside.journal).await?;
                    return aside.catch_up(&Goal::Through(bound.through.max(outlook.highest))).await;
                }
            }
            return self.reach_live(aside, &checkpoints, request.purpose).await;
        }

        let outlook = Outlook::of(source, cursor, live.sinks.len(), &aside.checkpoints().await?).await?;
        let bound = self.bound(source, cursor, &outlook.probe, &mut Memory::default(), &aside.journal).await?;
        let mut through = bound.through;
        if let Some(holder) = bound.held_by {
            // What the live checkpoints have passed is safe. Without that, the reset would take rows from readers.
            let passed = checkpoints.iter().map(|checkpoint| checkpoint.position).max().flatten();
            let mut memory = store.source_state::<SourceState>(&live.plan.name, &live.plan.shard).await?.memory;
            let claims = store.outputs().await?;
            let same_basis = claims
                .iter()
                .filter(|claim| live.output_ids().contains(&claim.id))
                .all(|claim| claim.claim.basis == basis(source));
            if passed.is_none() || !same_basis || source.check_not_rewound(cursor, passed, &mut memory).await.is_err() {
                return Err(Error::Refused(format!(
                    "{} cannot be read whole because of {holder}\n  help: reset again when that has ended",
                    source.label
                )));
            }
            through = through.max(passed);
        }
        if live.plan.refreshes() {
            aside.read_all(through).await
        } else {
            aside.catch_up(&Goal::Through(through)).await
        }
    }
}

/// The passes of each pipeline, one for each of its shards.
fn by_pipeline(passes: &[Pass]) -> Vec<&[Pass]> {
    passes.chunk_by(|one, other| one.plan.name == other.plan.name).collect()
}

/// Every output that is rebuilt, with its pass; once for each shard.
fn writers(passes: &[Pass]) -> Vec<(&Pass, &Sink)> {
    passes.iter().flat_map(|pass| pass.sinks.iter().map(move |sink| (pass, sink))).collect()
}

/// Those of them that have a table.
fn table_writers(passes: &[Pass]) -> Vec<(&Pass, &Sink, &Table)> {
    writers(passes).into_iter().filter_map(|(pass, sink)| Some((pass, sink, &**sink.table()?))).collect()
}
