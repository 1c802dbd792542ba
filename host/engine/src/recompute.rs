//! Makes a region of the metrics anew. Runs, resets, `verify` and `diff` differ only in what becomes of the difference.
//!
//! ```text
//! begin    guard history; make shadow tables, or find those of an interrupted reset
//!          the caller fills them, under checkpoints of their own        live runs may go on
//! fence    the caller now holds the run locks, and fills in the rest    live runs wait
//! finish   guard history again; compare; write or report                one transaction for all tables and checkpoints
//! ```
//!
//! The live tables stay, with their views, grants and indexes. A recompute that is interrupted has changed nothing.

mod baseline;
mod difference;
mod guard;
mod ordered;
mod promote;
mod shadow;

use std::time::Instant;

use chrono::{DateTime, Utc};
pub use difference::{RowChange, TableDifference};
use itertools::Itertools;
use millrace_postgres::{Doing, Transaction, store::Checkpoint};
use shadow::{ShadowTables, TablePair, writers};

use crate::{
    context::Context,
    error::{Error, Result, no_rows_of},
    fault, hints,
    history::{Replaced, note_purges},
    load::RunContext,
    request::{Purpose, RebuildRequest},
    run_log::Work,
    sink::OpenOutput,
};

pub(crate) struct Recompute<'a> {
    cx: Context,
    request: &'a RebuildRequest,
    /// One for each shard of each pipeline.
    live: Vec<RunContext>,
    tables: ShadowTables,
    /// The live checkpoints, as they stood once the live runs were fenced.
    fenced: Vec<Checkpoint>,
    /// When each source had last been checked, as the recompute began.
    checked: Vec<Option<DateTime<Utc>>>,
    /// Why a repair is made, for its record.
    pub cause: String,
}

pub(crate) struct Recomputed {
    /// For each sink, as it was before any was written.
    pub differences: Vec<TableDifference>,
    /// Why changed rows were not taken in, although the rest is committed.
    pub left_out: Option<Error>,
}

impl<'a> Recompute<'a> {
    /// The caller holds locks that keep others with the same purpose from the pipelines.
    pub async fn begin(live: Vec<RunContext>, request: &'a RebuildRequest) -> Result<Self> {
        guard::before_read(&live, request).await?;
        let tables = ShadowTables::prepare(&live, request).await?;
        let checked = last_checks(&live, request).await?;
        Ok(Self { cx: live[0].cx.clone(), request, live, tables, fenced: Vec::new(), checked, cause: String::new() })
    }

    pub fn live(&self) -> &[RunContext] {
        &self.live
    }

    /// For each of [`Self::live`], one that writes the shadow tables.
    pub fn shadows(&self) -> &[RunContext] {
        &self.tables.shadows
    }

    /// Whether it goes on from an interrupted reset.
    pub fn is_resumed(&self) -> bool {
        self.tables.is_resumed
    }

    /// The caller holds the run locks. If a run that has lost its lock still commits, [`Self::finish`] fails.
    pub async fn fence(&mut self) -> Result<()> {
        self.fenced = self.cx.store.checkpoints().of(&self.output_ids(), None).await?;
        Ok(())
    }

    #[tracing::instrument(level = "debug", name = "compare", skip_all)]
    pub async fn finish(mut self) -> Result<Recomputed> {
        let started = Instant::now();
        let guarded = guard::after_read(&self.live, &mut self.tables, self.request).await?;
        let store = &self.cx.store;
        let purpose = self.request.purpose;
        if matches!(purpose, Purpose::Verify | Purpose::Diff) {
            self.tables.read_back(&self.live).await?;
        }
        self.live.iter().for_each(|live| live.log.doing("comparing"));
        let shadowed = store.checkpoints().of(&self.output_ids(), Some(self.tables.id)).await?;
        let checkpoints = [&self.fenced[..], &shadowed].concat();
        self.check_tenant(&checkpoints).await?;

        let is_overtaken = self.is_resumed() || last_checks(&self.live, self.request).await? != self.checked;
        let mut tx = store.begin().await?;
        store.rebuilds().fence(&mut tx, self.tables.id, &self.output_ids(), &checkpoints).await?;
        let mut differences = Vec::new();
        // In one order, since each comparison takes its table's lock.
        for pair in self.tables.pairs.iter().sorted_by_key(|pair| &pair.live.name).collect_vec() {
            differences.push(self.compare(&mut tx, pair).await?);
        }
        if purpose == Purpose::Baseline {
            baseline::keep_digests(&mut tx, &guarded.reviews).await?;
        }
        if purpose.writes() {
            let promotion =
                promote::Promotion { live: &self.live, tables: &self.tables, request: self.request, is_overtaken };
            promotion.commit_to(&mut tx, &checkpoints, &guarded, &mut differences).await?;
        }
        if !store.rebuilds().remove(&mut tx, self.tables.id).await? {
            return Err(Error::Overtaken);
        }
        fault::point("rebuild.before_commit").await?;
        tx.commit().await?;
        fault::point("rebuild.after_commit").await?;

        for live in self.live.iter().unique_by(|live| &live.plan.name) {
            let is_own = |found: &&TableDifference| live.outputs.iter().any(|it| it.sink.name() == found.table);
            let rows = differences.iter().filter(is_own).map(TableDifference::rows).sum();
            live.log.stage(None, "compare", Work::since(started, rows));
        }
        if purpose.writes() {
            self.deliver().await?;
        }
        for live in self.live.iter().filter(|_| purpose == Purpose::Reset).collect_vec() {
            note_purges(live, Replaced::TakeForPurge).await?;
        }
        Ok(Recomputed { differences, left_out: guarded.left_out })
    }

    async fn compare(&self, tx: &mut Transaction, pair: &TablePair) -> Result<TableDifference> {
        let mut own = writers(&self.live);
        own.retain(|(_, output)| output.sink.name() == pair.name);
        if self.request.purpose == Purpose::Baseline {
            return baseline::seal_differences(tx, pair, &own, self.tables.id)
                .await
                .map(|()| TableDifference::default());
        }
        let (live, output) = own[0];
        if output.sink.ordered_table().is_none() {
            return self.compare_tables(tx, pair, &own).await;
        }
        let Some(made) = ordered::remake(tx, pair, live, output, self.request).await? else {
            return Ok(TableDifference { table: pair.name.clone(), ..TableDifference::default() });
        };
        let found = self.compare_tables(tx, &made, &own).await?;
        made.shadow.drop_table(tx).await?;
        if self.request.purpose.writes() {
            // A change within the region may reach beyond it.
            live.replace_changed_groups(tx, output).await?;
        }
        Ok(found)
    }

    async fn compare_tables(
        &self,
        tx: &mut Transaction,
        pair: &TablePair,
        own: &[(&RunContext, &OpenOutput)],
    ) -> Result<TableDifference> {
        let mut emptied = 0;
        if self.request.purpose == Purpose::Reset {
            let registered = self.cx.store.outputs().list_in(tx).await?;
            let rekeyed = own.iter().find_map(|(live, output)| {
                let stored = &registered.iter().find(|stored| stored.id == output.id)?.registration;
                let storage = live.plan.storage(output.index);
                (stored.key.is_some() && stored.key != storage.row_key())
                    .then_some((storage.output_shape(), stored.created))
            });
            if let Some((shape, created)) = rekeyed {
                emptied = pair.live.change_key(tx, shape, created).await?;
            }
        }
        let found = difference::compare(tx, pair, self, own[0].0).await.doing(|| format!("comparing {}", pair.name))?;
        if self.request.purpose.writes() {
            let has_rows = !pair.live.is_empty(tx).await?;
            for (_, output) in own {
                self.cx.store.outputs().set_had_rows(tx, output.id, has_rows).await?;
            }
        }
        Ok(TableDifference { removed: found.removed + emptied, ..found })
    }

    /// Says so if the region's tenant has no rows. A reset of one tenant first registers those that no run has met,
    /// since its checkpoint is about to pass their rows.
    async fn check_tenant(&self, checkpoints: &[Checkpoint]) -> Result<()> {
        let tenant = self.request.region.tenant.as_ref().filter(|_| self.request.purpose != Purpose::Repair);
        let Some(tenant) = tenant else { return Ok(()) };
        let is_reset = self.request.purpose == Purpose::Reset;
        for (live, shadow) in self.live.iter().zip(self.shadows()).filter(|_| is_reset).collect_vec() {
            let start = |id: i64| live.outputs.iter().find(|output| output.id == id).and_then(|it| it.adopted_at);
            let new = shadow.checkpoints().await?.into_iter().map(|c| (c.output_id, c.tenant, start(c.output_id)));
            self.cx.store.checkpoints().add(&live.plan.shard, None, &new.collect_vec()).await?;
        }
        if checkpoints.iter().all(|checkpoint| checkpoint.tenant != *tenant)
            && self.live.iter().all(|live| live.log.progress().rows_read == 0)
        {
            // Finding no difference would pass for a sign that all is well.
            if !is_reset || !self.request.candidates.is_empty() {
                return Err(Error::NotFound(no_rows_of(tenant)));
            }
            self.live[0].log.warn(no_rows_of(tenant));
        }
        Ok(())
    }

    async fn deliver(&self) -> Result<()> {
        let mut failures = Vec::new();
        for (live, output) in writers(&self.live) {
            failures.extend(output.sink.resume(output.id, &live.log).await.err());
        }
        if self.request.purpose == Purpose::Reset && !failures.is_empty() {
            return Err(Error::Undelivered(failures));
        }
        // A run that is tried again begins by delivering, and meets the other failures then.
        failures.into_iter().next().map_or(Ok(()), Err)
    }

    fn output_ids(&self) -> Vec<i64> {
        self.live.iter().flat_map(RunContext::output_ids).unique().collect()
    }
}

/// Only a reset lets live runs, and so checks, go on while it reads.
async fn last_checks(live: &[RunContext], request: &RebuildRequest) -> Result<Vec<Option<DateTime<Utc>>>> {
    let mut times = Vec::new();
    for RunContext { cx, plan, .. } in live.iter().filter(|_| request.purpose == Purpose::Reset).collect_vec() {
        times.push(hints::stored(cx, &plan.name, &plan.shard).await?.checked_at);
    }
    Ok(times)
}
