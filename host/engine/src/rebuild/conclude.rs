//! Compares a finished rebuild with the live tables, and for a reset puts it in their place.

use std::{collections::BTreeMap, time::Instant};

use indexmap::IndexMap;
use itertools::Itertools;
use millrace_postgres::{
    Doing, Session,
    sink::{Change, Sample},
    store::{Checkpoint, Claim},
};
use serde::{Deserialize, Serialize};

use super::{Aside, Purpose, RebuildRequest, aside::TablePair, by_pipeline, table_writers, writers};
use crate::{
    Engine, Error, Examination, Result,
    claim::AWAITS_RESET,
    error::no_rows_of,
    fault,
    journal::Work,
    pass::{Pass, SourceState},
    plan::basis,
};

/// How a rebuilt table differs from the live one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableDifference {
    pub table: String,
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    /// How many rows changed in each column.
    pub changed_columns: BTreeMap<String, u64>,
    /// Columns that only the rebuild has.
    pub added_columns: Vec<String>,
    /// Columns of the live table that the rebuild does not write.
    pub unwritten_columns: Vec<String>,
    pub samples: Vec<RowChange>,
}

/// One row that differs, with each value as PostgreSQL writes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowChange {
    pub change: Change,
    pub before: Option<IndexMap<String, Option<String>>>,
    pub after: Option<IndexMap<String, Option<String>>>,
}

impl TableDifference {
    pub fn rows(&self) -> u64 {
        self.added + self.removed + self.changed
    }
}

impl Engine {
    /// Refuses a reset that would lose rows which it cannot make again, or whose candidates break another pipeline.
    pub(super) async fn check_reset(&self, live: &[Pass], request: &RebuildRequest) -> Result<()> {
        let rebuilt = |name: &String| live.iter().any(|pass| pass.plan.name == *name);
        if !request.candidates.is_empty() {
            let mut others = self.users_of(&request.candidates).await?;
            others.retain(|name, _| !rebuilt(name));
            Error::unless_empty(self.examine(&others, &request.candidates, Examination::default()).await?.errors)?;
        }
        for table in table_writers(live).into_iter().map(|(.., table)| &table.name).unique().collect_vec() {
            if let Some(project) = self.store().other_writers(table).await?.first() {
                // A claim that was made just for this reset would keep that project from its own.
                let claims = self.store().outputs().await?;
                let void = claims.iter().filter(|claim| rebuilt(&claim.pipeline) && claim.claim.basis == AWAITS_RESET);
                let void = void.map(|claim| claim.id).collect_vec();
                self.store().remove_outputs(&mut *self.store().database().connection().await?, &void).await?;
                return Err(Error::Refused(format!(
                    "project `{project}` also writes table `{table}`, and its rows would be lost"
                )));
            }
        }
        if request.allow_loss { Ok(()) } else { self.check_history(live).await }
    }

    /// The caller must have fenced the live runs, at the checkpoints in `fenced`. The rebuild is gone afterwards.
    pub(super) async fn conclude(
        &self,
        live: &[Pass],
        aside: &Aside,
        request: &RebuildRequest,
        mut fenced: Vec<Checkpoint>,
    ) -> Result<Vec<TableDifference>> {
        let (store, started, reset) = (self.store(), Instant::now(), request.purpose == Purpose::Reset);
        if !reset {
            self.read_back(live, aside).await?;
        }
        live.iter().for_each(|pass| pass.journal.doing("comparing"));
        if reset && request.scope.tenant.is_some() {
            for (live, aside) in live.iter().zip(&aside.passes) {
                self.register_other_tenants(live, aside).await?;
            }
        }
        let outputs = live.iter().flat_map(Pass::output_ids).collect_vec();
        fenced.extend(store.checkpoints(&outputs, Some(aside.id)).await?);
        if let Some(tenant) = &request.scope.tenant
            && fenced.iter().all(|checkpoint| checkpoint.tenant != *tenant)
            && live.iter().all(|pass| pass.journal.progress().rows_read == 0)
        {
            // Finding no difference would pass for a sign that all is well.
            if !reset || !request.candidates.is_empty() {
                return Err(Error::NotFound(no_rows_of(tenant)));
            }
            live[0].journal.warn(no_rows_of(tenant));
        }
        let mut tx = store.begin().await?;
        store.fence(&mut tx, aside.id, &outputs, &fenced).await?;
        let mut differences = Vec::new();
        // In one order, since each comparison takes its table's lock.
        for pair in aside.tables.iter().sorted_by_key(|pair| &pair.live.name) {
            let emptied = if reset { self.change_key(&mut tx, live, pair).await? } else { 0 };
            let found = compare(&mut tx, pair, request).await.doing(|| format!("comparing {}", pair.name))?;
            differences.push(TableDifference { removed: found.removed + emptied, ..found });
        }
        if reset {
            differences.extend(self.promote_exports(&mut tx, live, aside.id).await?);
            self.promote(&mut tx, live, aside, request).await?;
            if !request.scope.is_whole() {
                self.note_mixture(&mut tx, live, &fenced).await?;
            }
            self.mark_followers(&mut tx, &differences).await?;
        }
        if !store.remove_rebuild(&mut tx, aside.id).await? {
            return Err(millrace_postgres::Error::Fenced.into());
        }
        fault::point("rebuild.before_commit").await?;
        tx.end("commit").await?;
        fault::point("rebuild.after_commit").await?;
        if reset {
            self.deliver_rebuilt(live).await?;
        }
        for pass in by_pipeline(live).into_iter().map(|shards| &shards[0]) {
            let own =
                differences.iter().filter(|difference| pass.sinks.iter().any(|sink| sink.name() == difference.table));
            let work = Work {
                elapsed: started.elapsed(),
                busy: started.elapsed(),
                rows: own.map(TableDifference::rows).sum(),
                bytes: 0,
            };
            pass.journal.stage(None, "compare", work);
        }
        Ok(differences)
    }

    /// Empties a table whose rows have another key than the rebuilt ones, and counts them.
    async fn change_key(&self, tx: &mut Session, live: &[Pass], pair: &TablePair) -> Result<u64> {
        let claims = self.store().outputs_in(tx).await?;
        let changed =
            writers(live).into_iter().filter(|(_, sink)| sink.name() == pair.name).find_map(|(pass, sink)| {
                let claim = &claims.iter().find(|claim| claim.id == sink.id)?.claim;
                let storage = pass.plan.storage(sink.output);
                (claim.key.is_some() && claim.key != storage.row_key()).then_some((&storage.shape, claim.created))
            });
        let Some((shape, created)) = changed else { return Ok(0) };
        Ok(pair.live.change_key(tx, shape, created).await?)
    }

    /// One tenant's checkpoint is about to pass rows of tenants that no live run has met yet.
    async fn register_other_tenants(&self, live: &Pass, aside: &Pass) -> Result<()> {
        let found = aside.checkpoints().await?;
        let start = |output: i64| live.sinks.iter().find(|sink| sink.id == output).and_then(|sink| sink.adopted_at);
        let new =
            found.into_iter().map(|checkpoint| (checkpoint.output_id, checkpoint.tenant, start(checkpoint.output_id)));
        Ok(self.store().add_checkpoints(&live.plan.shard, None, &new.collect_vec()).await?)
    }

    /// After a reset of some rows: records the logic and the state format that are now stored beside the others'.
    pub(super) async fn note_mixture(&self, tx: &mut Session, live: &[Pass], checkpoints: &[Checkpoint]) -> Result<()> {
        let store = self.store();
        let claims = store.outputs_in(tx).await?;
        for (pass, sink) in writers(live) {
            let in_scope = |c: &&Checkpoint| {
                pass.plan.refreshes() || pass.scope.tenant.as_ref().is_none_or(|only| *only == c.tenant)
            };
            let own =
                checkpoints.iter().filter(|c| c.output_id == sink.id && c.shard == pass.plan.shard).filter(in_scope);
            let made =
                own.map(|checkpoint| (checkpoint.id, pass.plan.made_with(sink.output, Some(&checkpoint.tenant))));
            store.note_made_with(tx, &made.collect_vec()).await?;

            let stored = claims.iter().find(|claim| claim.id == sink.id).ok_or(Error::Superseded)?;
            let formats =
                stored.claim.state_format.lines().chain(pass.plan.storage(sink.output).state_format().lines());
            let claim = Claim { state_format: formats.unique().join("\n"), ..stored.claim.clone() };
            store.put_claim(tx, &stored.pipeline, &stored.name, &claim).await?;
        }
        Ok(())
    }

    /// Marks as stale the pipelines that read a table whose rows a reset has changed behind their cursors.
    async fn mark_followers(&self, tx: &mut Session, differences: &[TableDifference]) -> Result<()> {
        let claims = self.store().outputs_in(tx).await?;
        for difference in differences.iter().filter(|difference| difference.rows() > 0) {
            let table = format!("table `{}`", difference.table);
            let followers = claims.iter().filter(|claim| claim.claim.basis.starts_with(&table)).map(|claim| claim.id);
            self.store().mark_stale(tx, &followers.collect_vec(), &[None], &table).await?;
        }
        Ok(())
    }

    async fn promote(&self, tx: &mut Session, live: &[Pass], aside: &Aside, request: &RebuildRequest) -> Result<()> {
        let (store, scope) = (self.store(), &request.scope);
        if scope.is_ranged() {
            store.promote_ledger(tx, aside.id, (scope.from, scope.to), scope.tenant.as_ref()).await?;
        }
        // Where runs rebuild, one checkpoint serves all tenants, and only a rebuild of them all may move it.
        let moves = |pass: &Pass| !scope.is_ranged() && (scope.tenant.is_none() || !pass.plan.refreshes());
        for shards in by_pipeline(live) {
            let pass = &shards[0];
            if !moves(pass) {
                continue;
            }
            store.promote_checkpoints(tx, aside.id, &pass.output_ids(), scope.tenant.as_ref()).await?;
            store.forget_removals(tx, &pass.plan.name, scope.tenant.as_ref()).await?;
            if pass.plan.refreshes() {
                self.share_checkpoints(tx, pass).await?;
            }
        }
        if scope.is_whole() {
            let claims = store.outputs_in(tx).await?;
            let is_ours = |id: i64| live.iter().any(|pass| pass.output_ids().contains(&id));
            let replaced = |table: &String| aside.tables.iter().any(|pair| pair.live.name == *table);
            let void = claims.iter().filter(|claim| {
                !is_ours(claim.id) && replaced(&claim.claim.table_name) && !claim.claim.basis.is_empty()
            });
            store.remove_outputs(tx, &void.map(|claim| claim.id).collect_vec()).await?;
            for (pass, sink) in writers(live) {
                let stored = claims.iter().find(|claim| claim.id == sink.id).ok_or(Error::Superseded)?;
                let storage = pass.plan.storage(sink.output);
                let (state_format, key) = (storage.state_format().to_owned(), storage.row_key());
                store
                    .put_claim(
                        tx,
                        &stored.pipeline,
                        &stored.name,
                        &Claim { basis: basis(&pass.plan.source), state_format, key, ..stored.claim.clone() },
                    )
                    .await?;
                store.set_adopted_at(tx, sink.id, None).await?;
            }
            for shards in by_pipeline(live) {
                store.forget_source_states(tx, &shards[0].plan.name).await?;
            }
            for Pass { plan, .. } in live {
                let state = SourceState {
                    cursor_type: plan.source.cursor.as_ref().map(|cursor| cursor.ty.clone()),
                    database: plan.source.database().identity().await.ok(),
                    ..SourceState::default()
                };
                store.put_source_state_in(tx, &plan.name, &plan.shard, &state).await?;
            }
        }
        for (name, version) in request.candidates.values().filter_map(|code| Some((&code.name, code.version?))) {
            store.activate_plugin(tx, name, version, request.rolls_back_from).await?;
        }
        Ok(())
    }
}

pub(super) async fn compare(
    tx: &mut Session,
    pair: &TablePair,
    request: &RebuildRequest,
) -> millrace_postgres::Result<TableDifference> {
    let found = pair.live.difference(tx, &pair.rebuilt, &pair.extent, request.purpose == Purpose::Reset).await?;
    let names =
        |table: &millrace_postgres::sink::Table| table.fields().into_iter().map(|field| field.name).collect_vec();
    let columns = names(&pair.live);
    let named = |cells: Vec<Option<String>>| columns.iter().cloned().zip(cells).collect();
    let samples = if request.samples > 0 { found.samples(tx, request.samples).await? } else { Vec::new() };
    let samples = samples.into_iter().map(|Sample { change, before, after }| RowChange {
        change,
        before: before.map(named),
        after: after.map(named),
    });
    let samples = samples.collect();
    if request.purpose == Purpose::Reset {
        found.apply(tx).await?;
    }
    Ok(TableDifference {
        table: pair.name.clone(),
        added: found.added,
        removed: found.removed,
        changed: found.changed,
        changed_columns: found.changed_columns,
        added_columns: names(&pair.rebuilt).into_iter().filter(|name| !columns.contains(name)).collect(),
        unwritten_columns: pair.live.all_columns.iter().filter(|name| !columns.contains(name)).cloned().collect(),
        samples,
    })
}
