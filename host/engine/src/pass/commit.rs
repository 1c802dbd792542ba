//! Commits one output's rows, ledger and checkpoints together.

use std::{sync::Arc, time::Instant};

use itertools::Itertools;
use millrace_codec::conform;
use millrace_model::{Batch, Field};
use millrace_postgres::{
    Doing, Session,
    sink::{Encoded, Load, Replaced, Table},
    source::Tenant,
    store::{Balance, OutputBalance},
};
use millrace_sort::{Sorter, concat};
use tokio::sync::mpsc;

use super::{
    Pass, Slice,
    flow::{Gathered, Merger},
    groups::Member,
};
use crate::{Error, Result, blocking, claim::Target, fault, journal::Work};

impl Pass {
    /// If cancelled, all of it lands or none does. Read the checkpoints again to learn which.
    pub(super) async fn commit(&self, member: &Member, slice: &Slice, gathered: Option<Gathered>) -> Result<()> {
        let (store, started) = (self.engine.store(), Instant::now());
        let name = &self.plan.outputs[member.sink.output].name;
        let mut tx = store.begin().await?;
        store.advance(&mut tx, &member.checkpoints, slice.position, slice.settled).await?;
        if slice.settled != member.checkpoints[0].position
            || member.checkpoints[0].settled != member.checkpoints[0].position
        {
            store.forget_seen(&mut tx, &member.ids(), slice.settled).await?;
        }
        if !slice.retried.is_empty() {
            store.settle_entries(&mut tx, &member.ids(), &slice.retried.keys().cloned().collect_vec()).await?;
        }
        let mut balance = Balance::default();
        if let Some(gathered) = gathered {
            balance = self.load(&mut tx, member, slice, gathered).await.map_err(|error| match error {
                Error::Database(error) => Error::Database(
                    Err::<(), _>(error).doing(|| format!("loading {}", member.sink.name())).unwrap_err(),
                ),
                other => other,
            })?;
            let read = |tenant| self.plan.tenant().is_none() || slice.tenants.iter().flatten().contains(tenant);
            let read = member.checkpoints.iter().filter(|checkpoint| balance.rows_read > 0 && read(&checkpoint.tenant));
            let made = read
                .map(|checkpoint| (checkpoint.id, self.plan.made_with(member.sink.output, Some(&checkpoint.tenant))));
            store.note_made_with(&mut tx, &made.collect_vec()).await?;
            let table_name = self.plan.definition.outputs[name].target().unwrap_or_default();
            store
                .add_balance(&mut tx, self.journal.id, &OutputBalance { output: name.clone(), table_name, balance })
                .await?;
        }
        fault::point("sink.before_commit").await?;
        tx.end("commit").await?;
        fault::point("sink.after_commit").await?;
        if self.generation.is_none() {
            self.engine.deliver(&member.sink, Some(&self.journal)).await?;
        }
        tracing::trace!(pipeline = self.plan.name, output = name, position = ?slice.position, ?balance, "committed");
        let work = Work { elapsed: started.elapsed(), busy: started.elapsed(), rows: balance.rows_written, bytes: 0 };
        self.journal.stage(Some(name), "load", work);
        Ok(())
    }

    /// Loads a table in a transaction that is then undone.
    pub(super) async fn try_load(&self, member: &Member, slice: &Slice, gathered: Gathered) -> Result<Balance> {
        let mut tx = self.engine.store().begin().await?;
        let balance = self.load(&mut tx, member, slice, gathered).await?;
        tx.end("rollback").await?;
        Ok(balance)
    }

    async fn load(&self, tx: &mut Session, member: &Member, slice: &Slice, gathered: Gathered) -> Result<Balance> {
        let Gathered { rows, entries, changed, mut balance, tenants } = gathered;
        let (store, replaced) = (self.engine.store(), self.replaced_by(&member.sink, slice));
        balance.rows_written = match &member.sink.target {
            Target::Table(table) => self.load_table(tx, member, table, (rows, changed, replaced), tenants).await?,
            Target::Export(export) => {
                let changed = changed.or(replaced.map(|rows| self.as_changed(rows)).transpose()?);
                self.export(tx, member, export, (rows, changed)).await?
            }
        };
        let mut entries = self.drain(member, entries, |rows| rows);
        while let Some(entries) = entries.recv().await.transpose()? {
            if !store.add_entries(tx, &member.ids(), &entries, self.plan.definition.source.follows_moves()).await? {
                return Err(Error::Counted);
            }
        }
        Ok(balance)
    }

    /// Gives how many rows were written.
    async fn load_table(
        &self,
        tx: &mut Session,
        member: &Member,
        table: &Arc<Table>,
        (rows, changed, replaced): (Sorter, Option<Sorter>, Option<Replaced>),
        tenants: Option<Vec<Tenant>>,
    ) -> Result<u64> {
        let (store, sink, encoding) = (self.engine.store(), &member.sink, table.clone());
        let mut rows = self.drain(member, rows, move |rows| (encoding.encode(&rows), rows));
        let mut merger = {
            let (pass, sink) = (self.clone(), sink.clone());
            blocking(move || Merger::open(&pass, &sink, tenants.as_deref())).await?
        };

        let mut load = Load::begin(table, tx).await?;
        if let Some(replaced) = replaced {
            load.replace(replaced).await?;
        }
        if let Some(changed) = changed {
            let mut changed = self.drain(member, changed, |rows| rows);
            while let Some(changed) = changed.recv().await.transpose()? {
                let identities: Vec<String> =
                    (0..changed.rows()).map(|row| self.plan.identity_of(&changed, row)).try_collect()?;
                store.settle_entries(load.session(), &member.ids(), &identities).await?;
                let stored = self.plan.storage(sink.output).found_by.iter().zip(changed.pairs());
                let stored =
                    stored.map(|((_, name), (field, column))| (Field::new(name, field.ty.clone()), column.clone()));
                load.replace_matching(&Batch::from_pairs(stored, changed.rows())).await?;
            }
        }
        while let Some((mut encoded, fresh)) = rows.recv().await.transpose()? {
            if let Some(mut plugin) = merger.take() {
                let (found, stored) = load.stored(&encoded).await?;
                let (table, name) = (table.clone(), self.plan.outputs[sink.output].name.clone());
                (encoded, merger) = blocking(move || {
                    let merged = if found.is_empty() {
                        encoded
                    } else {
                        with_stored(&mut plugin, (&name, &table), &fresh, (found, &stored))?
                    };
                    Ok::<_, Error>((merged, Some(plugin)))
                })
                .await?;
            }
            load.write(encoded).await?;
        }
        Ok(load.finish().await?)
    }

    /// Sorts and prepares rows on another thread, a little ahead of their use. That stops when the receiver goes.
    fn drain<T: Send + 'static>(
        &self,
        member: &Member,
        sorter: Sorter,
        prepare: impl Fn(Batch) -> T + Send + 'static,
    ) -> Drained<T> {
        let (name, most) = (self.plan.outputs[member.sink.output].name.clone(), self.engine.tuning().load_rows);
        let (sender, receiver) = mpsc::channel(2);
        let task = tokio::task::spawn_blocking(move || {
            let mut sorted = sorter.finish().map_err(|error| Error::sorting(&name, error))?;
            while let Some(rows) = sorted.next(most).map_err(|error| Error::sorting(&name, error))? {
                sender.blocking_send(prepare(rows)).map_err(|_| Error::Aborted)?;
            }
            Ok(())
        });
        Drained { receiver, task }
    }
}

/// Rows from a sorter. They are complete only if its thread ends well, whatever else closes the channel.
struct Drained<T> {
    receiver: mpsc::Receiver<T>,
    task: tokio::task::JoinHandle<Result<()>>,
}

impl<T> Drained<T> {
    async fn recv(&mut self) -> Option<Result<T>> {
        match self.receiver.recv().await {
            Some(item) => Some(Ok(item)),
            None => (&mut self.task).await.unwrap_or_else(|panic| Err(Error::Host(panic.to_string()))).err().map(Err),
        }
    }
}

/// `fresh`, with the plugin's columns of the `found` rows merged with what is `stored` for them.
fn with_stored(
    plugin: &mut Merger,
    (output, table): (&str, &Arc<Table>),
    fresh: &Batch,
    (found, stored): (Vec<u32>, &Batch),
) -> Result<Encoded> {
    /// Sketches are large, and what one call returns is limited.
    const ROWS_PER_CALL: usize = 512;
    let ours = fresh.select(stored.fields().iter().map(|field| &field.name)).expect("both have the table's names");
    let mut pieces = vec![ours.clone()];
    for (call, rows) in found.chunks(ROWS_PER_CALL).enumerate() {
        pieces.push(
            plugin.combine(
                &stored.slice(call * ROWS_PER_CALL, rows.len()).compact(),
                &ours.take(rows.to_vec()).compact(),
            )?,
        );
    }
    let mut chosen: Vec<u32> = (0..fresh.rows() as u32).collect();
    found.iter().enumerate().for_each(|(index, &row)| chosen[row as usize] = (fresh.rows() + index) as u32);
    let merged = conform(&fresh.with_columns(&concat(&pieces).take(chosen)), &table.targets());
    Ok(table.encode(
        &merged.map_err(|refused| Error::Data { at: format!("output `{output}`"), cause: refused.to_string() })?,
    ))
}
