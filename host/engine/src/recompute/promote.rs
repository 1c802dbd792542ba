//! Makes all else that a recompute has made the live state, in the transaction that writes its tables.

use itertools::Itertools;
use millrace_postgres::{
    Transaction,
    store::{Balance, Checkpoint, OutputBalance, Registration, Sign, Store, Terms},
};

use super::{
    difference::{TableDifference, with_state_columns},
    guard::Guarded,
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
    /// Whether a check may have dealt with a change that came after the recompute had read the row.
    pub is_overtaken: bool,
}

impl Promotion<'_> {
    /// `checkpoints` are the live ones and the shadows'. Adds what it does to exports to the `differences`.
    pub async fn commit_to(
        &self,
        tx: &mut Transaction,
        checkpoints: &[Checkpoint],
        guarded: &Guarded,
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
        if self.request.purpose == Purpose::Reset {
            self.note_rows_replaced(tx, differences).await?;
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
        let request = self.request;
        let spares_rows = !guarded.spared.is_empty();
        if spares_rows {
            store.rebuilds().inherit_provenance(tx, self.tables.id).await?;
        }
        if request.columns.is_empty() {
            self.move_checkpoints(tx).await?;
            for review in &guarded.reviews {
                review.accept(tx).await?;
            }
        }
        let replaces_all =
            request.replaces_outputs() || request.purpose == Purpose::Update && request.region.is_whole();
        if spares_rows || !replaces_all {
            self.note_mixture(tx, checkpoints).await?;
        }
        for found in differences.iter().filter(|found| found.removed + found.changed > 0).collect_vec() {
            store.history().signal_readers(tx, &found.table, found.removed > 0).await?;
        }
        if request.purpose != Purpose::Reset {
            return Ok(());
        }
        if request.replaces_outputs() {
            self.register_anew(tx).await?;
        }
        self.settle_history(tx, guarded).await?;
        if !request.region.is_ranged() {
            self.note_filled(tx, checkpoints, guarded, differences).await?;
        }
        for code in self.request.candidates.values() {
            if let Some(version) = code.version {
                store.plugins().activate(tx, &code.name, version, self.request.rolls_back_from).await?;
            }
        }
        Ok(())
    }

    /// So far the run's record counts the rows of the shadow tables. It is to count those that changed in the live ones.
    async fn note_rows_replaced(&self, tx: &mut Transaction, differences: &[TableDifference]) -> Result<()> {
        let columns = &self.request.columns;
        for (live, output) in writers(self.live).into_iter().unique_by(|(_, output)| output.id).collect_vec() {
            let Some(found) = differences.iter().find(|found| found.table == output.sink.name()) else { continue };
            let in_columns = columns.iter().filter_map(|column| found.changed_columns.get(column)).max().copied();
            let balance = OutputBalance {
                output: live.plan.outputs[output.index].name.clone(),
                table_name: found.table.clone(),
                balance: Balance {
                    rows_written: if columns.is_empty() {
                        found.added + found.changed
                    } else {
                        in_columns.unwrap_or(0)
                    },
                    rows_removed: columns.is_empty().then_some(found.removed),
                    ..Balance::default()
                },
            };
            self.store().runs().set_rows_replaced(tx, live.log.id, &balance).await?;
        }
        Ok(())
    }

    async fn move_checkpoints(&self, tx: &mut Transaction) -> Result<()> {
        let rebuilds = self.store().rebuilds();
        let id = self.tables.id;
        let tenant = self.request.region.tenant.as_ref();
        let moves = self.request.moves_checkpoints()
            || self.request.purpose == Purpose::Update && !self.request.region.is_ranged();
        // Shards share their outputs, although a repair leaves out those that have yet to read one.
        for (live, output) in writers(self.live).into_iter().unique_by(|(_, output)| output.id).collect_vec() {
            // Where one checkpoint serves all tenants, only a recompute of them all may move it.
            if moves && (tenant.is_none() || !live.plan.recomputes()) {
                rebuilds.promote_checkpoints(tx, id, &[output.id], tenant).await?;
            } else if !moves && (self.request.purpose != Purpose::Update || live.plan.keeps_ledger()) {
                for range in live.region.times.ranges() {
                    rebuilds.promote_ledger(tx, id, &[output.id], *range, tenant).await?;
                }
            }
        }
        Ok(())
    }

    /// After a reset: forgets the history that it has dropped, and has the next run check what it may have missed.
    async fn settle_history(&self, tx: &mut Transaction, guarded: &Guarded) -> Result<()> {
        let store = self.store();
        let request = self.request;
        let tenant = request.region.tenant.as_ref();
        for (live, output) in writers(self.live).into_iter().unique_by(|(_, output)| output.id).collect_vec() {
            if request.moves_checkpoints() {
                let shards = live.plan.definition.source.shards().into_iter().map(|shard| shard.name).collect_vec();
                store.digests().keep_shards(tx, output.id, &shards, tenant).await?;
            }
            let is_spared = guarded.spared.iter().any(|(spared, _)| spared.id == output.id);
            for range in live.region.times.ranges().iter().filter(|_| !is_spared && request.columns.is_empty()) {
                store.history().unseal(tx, output.id, tenant, *range).await?;
            }
        }
        for name in self.live.iter().map(|live| &live.plan.name).unique().collect_vec() {
            if request.moves_checkpoints() && request.outputs.is_empty() {
                store.history().forget_removals(tx, name, tenant).await?;
            }
            if self.is_overtaken {
                store.checks().signal(tx, name, None, Sign::Change).await?;
            }
        }
        Ok(())
    }

    /// After a reset of all times: notes which columns are filled, and which outputs are no longer stale.
    async fn note_filled(
        &self,
        tx: &mut Transaction,
        checkpoints: &[Checkpoint],
        guarded: &Guarded,
        differences: &[TableDifference],
    ) -> Result<()> {
        let store = self.store();
        let request = self.request;
        let registered = store.outputs().list_in(tx).await?;
        for (live, output) in writers(self.live) {
            let plan = &live.plan;
            let sealed = guarded.spared.iter().find(|(spared, _)| spared.id == output.id).map(|(_, sealed)| sealed);
            let untouched = sealed.filter(|_| !plan.storage(output.index).is_sealed_in_part());
            if untouched.is_some() {
                live.log.warn(format!(
                    "{} combines all times, so what is sealed in it stays as it is",
                    output.sink.label()
                ));
            }
            let is_rebuilt = |checkpoint: &&Checkpoint| match plan.recomputes() {
                true => request.region.is_whole() && untouched.is_none(),
                false => {
                    request.region.tenant.iter().all(|only| *only == checkpoint.tenant)
                        && untouched.is_none_or(|sealed| !sealed.touches(&checkpoint.tenant, &Default::default()))
                }
            };
            let is_whole = request.region.is_whole() && untouched.is_none();
            let written = output
                .sink
                .table()
                .filter(|_| !request.columns.is_empty())
                .map(|it| with_state_columns(it, &request.columns));
            let is_written = |column: &String| written.as_ref().is_none_or(|written| written.contains(column));
            let stored = registered.iter().find(|stored| stored.id == output.id).ok_or(Error::Superseded)?;
            let left = stored.unfilled.iter().filter(|column| !is_written(column)).cloned().collect_vec();
            let ends = sealed.map(|it| it.ranges.iter().map(|seal| seal.times.to).fold(it.before.latest(), Ord::max));
            match ends {
                _ if !is_whole => {}
                Some(ends) if left.is_empty() => {
                    store.outputs().set_unfilled(tx, output.id, &stored.unfilled, ends).await?
                }
                Some(_) => {}
                None => store.outputs().set_unfilled(tx, output.id, &left, None).await?,
            }
            let found = differences.iter().find(|found| found.table == output.sink.name());
            let is_all_written = written.is_none()
                || found.is_some_and(|found| {
                    found.added + found.removed == 0 && found.changed_columns.keys().all(is_written)
                });
            if !request.moves_checkpoints() && is_all_written {
                let own = checkpoints.iter().filter(|it| it.output_id == output.id && it.shard == plan.shard);
                let own = own.filter(is_rebuilt).collect_vec();
                let made = own.iter().map(|it| (it.id, plan.made_with(output.index, Some(&it.tenant)))).collect_vec();
                store.checkpoints().clear_stale(tx, &made).await?;
                if written.is_some() {
                    let review =
                        guarded.reviews.iter().find(|it| it.output.id == output.id && it.live.plan.shard == plan.shard);
                    for review in review.iter() {
                        review.accept(tx).await?;
                    }
                }
                let ids = own.iter().map(|checkpoint| checkpoint.id).collect_vec();
                store.checkpoints().note_digested(tx, &ids, &plan.digest_basis(output.index), true).await?;
            }
            if is_whole {
                store.outputs().set_awaits_digests(tx, output.id, false).await?;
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
        let is_replaced = |table: &String| self.tables.pairs.iter().any(|pair| pair.name == *table);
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
        if !self.request.is_whole_reset() {
            return Ok(());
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

    fn store(&self) -> &Store {
        &self.live[0].cx.store
    }
}
