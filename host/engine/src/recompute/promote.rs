//! Makes all else that a recompute has made the live state, in the transaction that writes its tables.

use itertools::Itertools;
use millrace_model::{Region, Times};
use millrace_postgres::{
    Transaction,
    store::{Checkpoint, Registration, Store, Terms},
};

use super::{
    difference::TableDifference,
    history::Sealed,
    shadow::{ShadowTables, writers},
};
use crate::{
    error::{Error, Result},
    load::RunContext,
    plan::source_signature,
    request::{Purpose, RebuildRequest},
    source_state::SourceState,
};

pub(super) struct Promotion<'a> {
    pub live: &'a [RunContext],
    pub tables: &'a ShadowTables,
    pub request: &'a RebuildRequest,
}

impl Promotion<'_> {
    /// `checkpoints` are the live ones and the shadows'. Adds what it does to exports to the `differences`.
    pub async fn commit_to(
        &self,
        tx: &mut Transaction,
        checkpoints: &[Checkpoint],
        sealed: &Sealed,
        differences: &mut Vec<TableDifference>,
    ) -> Result<()> {
        let store = self.store();
        if self.request.purpose == Purpose::Update {
            let live = &self.live[0];
            for (found, output) in differences.iter().cartesian_product(&live.outputs).collect_vec() {
                if output.sink.name() == found.table {
                    store
                        .runs()
                        .set_rows_written(tx, live.log.id, &live.plan.outputs[output.index].name, found.rows())
                        .await?;
                }
            }
        }
        // In one order, since each takes a lock. Shards share their outputs.
        for (live, output) in writers(self.live).into_iter().unique_by(|(_, it)| it.id).sorted_by_key(|(_, it)| it.id) {
            let extent = live.plan.extent(output.index, &live.region);
            if let Some(rows) = output.sink.promote(tx, output.id, self.tables.id, &extent).await? {
                let table = output.sink.name().to_owned();
                differences.push(TableDifference {
                    table,
                    added: rows.added,
                    removed: rows.removed,
                    ..Default::default()
                });
            }
        }
        if sealed.is_any {
            store.rebuilds().inherit_provenance(tx, self.tables.id).await?;
        }
        self.move_checkpoints(tx).await?;
        if sealed.is_any || !self.request.region.is_whole() {
            self.note_mixture(tx, checkpoints).await?;
        }
        let behind = sealed.behind.iter().map(|output| output.id).collect_vec();
        store
            .checkpoints()
            .mark_stale(tx, &behind, &[None], "a raw row that is counted together with purged ones")
            .await?;
        if self.request.purpose != Purpose::Reset {
            return Ok(());
        }
        if self.request.region.is_whole() {
            self.register_anew(tx).await?;
        }
        for code in self.request.candidates.values() {
            if let Some(version) = code.version {
                store.plugins().activate(tx, &code.name, version, self.request.rolls_back_from).await?;
            }
        }
        self.mark_followers(tx, differences).await
    }

    async fn move_checkpoints(&self, tx: &mut Transaction) -> Result<()> {
        let store = self.store();
        let id = self.tables.id;
        let Region { tenant, times } = &self.request.region;
        if let Times::Only(ranges) = times {
            let has_ledger = self.request.purpose == Purpose::Reset || self.live[0].plan.keeps_ledger();
            for range in ranges.iter().filter(|_| has_ledger).collect_vec() {
                store.rebuilds().promote_ledger(tx, id, *range, tenant.as_ref()).await?;
            }
            return Ok(());
        }
        // Where one checkpoint serves all tenants, only a recompute of them all may move it.
        let pipelines = self.live.iter().unique_by(|live| &live.plan.name);
        for live in pipelines.filter(|live| tenant.is_none() || !live.plan.recomputes()).collect_vec() {
            store.rebuilds().promote_checkpoints(tx, id, &live.output_ids(), tenant.as_ref()).await?;
            if self.request.purpose == Purpose::Reset {
                store.retention().forget_removals(tx, &live.plan.name, tenant.as_ref()).await?;
            }
        }
        Ok(())
    }

    /// Where some rows stay: records the logic and the state format that are now stored beside theirs.
    async fn note_mixture(&self, tx: &mut Transaction, checkpoints: &[Checkpoint]) -> Result<()> {
        let store = self.store();
        let registered = store.outputs().list_in(tx).await?;
        for (RunContext { plan, region, .. }, output) in writers(self.live) {
            let is_covered = |c: &&Checkpoint| plan.recomputes() || region.tenant.iter().all(|only| *only == c.tenant);
            let own =
                checkpoints.iter().filter(|c| c.output_id == output.id && c.shard == plan.shard).filter(is_covered);
            let made = own.map(|checkpoint| (checkpoint.id, plan.made_with(output.index, Some(&checkpoint.tenant))));
            store.checkpoints().note_made_with(tx, &made.collect_vec()).await?;

            let stored = registered.iter().find(|stored| stored.id == output.id).ok_or(Error::Superseded)?;
            let registration = stored.registration.with_format(plan.storage(output.index).state_format());
            store.outputs().register(tx, &stored.pipeline, &stored.name, &registration).await?;
        }
        Ok(())
    }

    /// After a reset of everything, nothing that was known of the earlier rows holds.
    async fn register_anew(&self, tx: &mut Transaction) -> Result<()> {
        let store = self.store();
        let registered = store.outputs().list_in(tx).await?;
        let is_ours = |id: i64| self.live.iter().any(|live| live.output_ids().contains(&id));
        let is_replaced = |table: &String| self.tables.pairs.iter().any(|pair| pair.live.name == *table);
        let void = registered.iter().filter(|stored| {
            !is_ours(stored.id)
                && is_replaced(&stored.registration.sink)
                && stored.registration.terms != Terms::Reserved
        });
        store.outputs().remove(tx, &void.map(|stored| stored.id).collect_vec()).await?;
        for (RunContext { plan, .. }, output) in writers(self.live) {
            let stored = registered.iter().find(|stored| stored.id == output.id).ok_or(Error::Superseded)?;
            let storage = plan.storage(output.index);
            let registration = Registration {
                terms: Terms::Reads(source_signature(&plan.source)),
                state_format: storage.state_format().to_owned(),
                key: storage.row_key(),
                ..stored.registration.clone()
            };
            store.outputs().register(tx, &stored.pipeline, &stored.name, &registration).await?;
            store.outputs().set_adopted_at(tx, output.id, None).await?;
        }
        for name in self.live.iter().map(|live| &live.plan.name).unique().collect_vec() {
            store.sources().forget(tx, name).await?;
        }
        for RunContext { plan, .. } in self.live {
            let state = SourceState {
                cursor_type: plan.source.cursor.as_ref().map(|cursor| cursor.ty.clone()),
                database: plan.source.database().identity().await.ok(),
                ..SourceState::default()
            };
            store.sources().put_state_in(tx, &plan.name, &plan.shard, &state).await?;
        }
        Ok(())
    }

    /// Marks as stale the pipelines that read a table whose rows have changed behind their cursors.
    async fn mark_followers(&self, tx: &mut Transaction, differences: &[TableDifference]) -> Result<()> {
        let registered = self.store().outputs().list_in(tx).await?;
        for TableDifference { table, .. } in differences.iter().filter(|found| found.rows() > 0).collect_vec() {
            let followers = registered.iter().filter(|stored| stored.registration.reads_table(table));
            let followers = followers.map(|stored| stored.id).collect_vec();
            self.store().checkpoints().mark_stale(tx, &followers, &[None], &format!("table `{table}`")).await?;
        }
        Ok(())
    }

    fn store(&self) -> &Store {
        &self.live[0].cx.store
    }
}
