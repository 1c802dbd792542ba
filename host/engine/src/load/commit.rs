//! Reads one unit, and commits each output's rows, ledger and checkpoints together.

use std::time::Instant;

use futures::future::join_all;
use itertools::Itertools;
use millrace_model::Batch;
use millrace_postgres::{
    Transaction,
    sink::Tenants,
    store::{Advance, Balance, OutputBalance},
};

use super::{
    context::RunContext,
    groups::{Group, Member},
    read::{Bookkeeping, Gathered},
    unit::CommitUnit,
};
use crate::{
    error::{Error, Result, RetryPolicy},
    fault,
    run_log::Work,
    sink::{Commit, OpenOutput, Replacement},
    waiting::Drained,
};

impl RunContext {
    /// Unless every output has committed, `group` is out of date.
    pub(super) async fn commit_unit(&self, group: &mut Group, unit: &CommitUnit) -> Result<()> {
        let gathered = self.gather_unit(&group.outputs(), unit).await;
        self.commit_gathered(group, unit, gathered).await
    }

    /// For each output, its share of the unit's rows, if there can be any.
    pub(super) async fn gather_unit(&self, outputs: &[OpenOutput], unit: &CommitUnit) -> Result<Vec<Option<Gathered>>> {
        Ok(match &unit.rows {
            Some(rows) => self.gather(outputs, unit, rows).await?.into_iter().map(Some).collect(),
            None => outputs.iter().map(|_| None).collect(),
        })
    }

    /// As [`Self::commit_unit`], given how the read of the unit has ended.
    pub(super) async fn commit_gathered(
        &self,
        group: &mut Group,
        unit: &CommitUnit,
        gathered: Result<Vec<Option<Gathered>>>,
    ) -> Result<()> {
        match gathered {
            Err(Error::Diverged) => {
                for alone in group.members.chunks_mut(1) {
                    let gathered = Box::pin(self.gather_unit(std::slice::from_ref(&alone[0].output), unit)).await?;
                    Box::pin(self.commit_together(alone, unit, gathered)).await?;
                }
            }
            gathered => self.commit_together(&mut group.members, unit, gathered?).await?,
        }
        group.position = unit.position;
        group.settled = unit.settled;
        Ok(())
    }

    async fn commit_together(
        &self,
        members: &mut [Member],
        unit: &CommitUnit,
        gathered: Vec<Option<Gathered>>,
    ) -> Result<()> {
        self.log.doing("loading");
        let commits = members.iter().zip(gathered).map(|(member, gathered)| self.commit(member, unit, gathered));
        // A lasting failure says more than a transient one.
        let failures = join_all(commits).await.into_iter().filter_map(Result::err);
        failures.min_by_key(|error| error.retry_policy() == RetryPolicy::Retry).map_or(Ok(()), Err)?;
        members.iter_mut().flat_map(|member| &mut member.checkpoints).for_each(|checkpoint| checkpoint.revision += 1);
        Ok(())
    }

    /// If cancelled, all of it lands or none does. Read the checkpoints again to learn which.
    #[tracing::instrument(level = "debug", name = "load", skip_all, fields(sink = member.output.sink.name()))]
    async fn commit(&self, member: &Member, unit: &CommitUnit, gathered: Option<Gathered>) -> Result<()> {
        let store = &self.cx.store;
        let output = &member.output;
        let name = &self.plan.outputs[output.index].name;
        let started = Instant::now();
        let mut tx = store.begin().await?;
        let to = Advance { position: unit.position, settled: unit.settled, shared: self.plan.recomputes() };
        store.checkpoints().advance(&mut tx, &member.checkpoints, to).await?;
        let first = &member.checkpoints[0];
        if unit.settled != first.position || first.settled != first.position {
            store.ledger().forget_seen(&mut tx, &member.ids(), unit.settled).await?;
        }
        if !unit.retried.is_empty() {
            store.ledger().settle(&mut tx, &member.ids(), &unit.retried.keys().cloned().collect_vec()).await?;
        }
        let mut balance = Balance::default();
        if let Some(mut gathered) = gathered {
            let digests = std::mem::take(&mut gathered.bookkeeping.digests);
            let oldest = std::mem::take(&mut gathered.bookkeeping.oldest);
            let written = self.write(&mut tx, member, gathered).await;
            balance = written.map_err(|error| error.doing(|| format!("loading {}", output.sink.name())))?;
            let is_read = |tenant| self.plan.tenant().is_none() || unit.tenants.iter().flatten().contains(tenant);
            let read =
                member.checkpoints.iter().filter(|checkpoint| balance.rows_read > 0 && is_read(&checkpoint.tenant));
            let made =
                read.map(|checkpoint| (checkpoint.id, self.plan.made_with(output.index, Some(&checkpoint.tenant))));
            store.checkpoints().note_made_with(&mut tx, &made.collect_vec()).await?;
            if self.plan.has_digests() && !unit.is_repeat {
                self.record_digests(&mut tx, member, digests, &oldest).await?;
            }
            let fills_table = output.sink.table().is_some() && output.sink.ordered_table().is_none();
            if self.generation.is_none() && balance.rows_written > 0 && fills_table {
                store.outputs().set_had_rows(&mut tx, output.id, true).await?;
            }
            let has_removed = self.plan.capabilities().deletes && balance.rows_passed < unit.retried.len() as u64;
            if self.generation.is_none() && has_removed && fills_table {
                store.history().signal_readers(&mut tx, output.sink.name(), true).await?;
            }
            if self.log.counts_rows() {
                let table_name = self.plan.definition_of(output.index).target().unwrap_or_default();
                let balance = OutputBalance { output: name.clone(), table_name, balance };
                store.runs().add_balance(&mut tx, self.log.id, &balance).await?;
            }
        }
        fault::point("sink.before_commit").await?;
        tx.commit().await?;
        fault::point("sink.after_commit").await?;
        if self.generation.is_none() {
            output.sink.deliver(output.id, &self.log).await?;
        }
        tracing::trace!(pipeline = self.plan.name, output = name, position = ?unit.position, ?balance, "committed");
        self.log.stage(Some(name), "load", Work::since(started, balance.rows_written));
        Ok(())
    }

    /// Writes the rows and the ledger, and leaves the transaction open.
    pub(super) async fn write(&self, tx: &mut Transaction, member: &Member, gathered: Gathered) -> Result<Balance> {
        let Gathered { rows, bookkeeping, merger } = gathered;
        let Bookkeeping { sorting, entries, replaced, settled, mut balance, .. } = bookkeeping;
        let store = &self.cx.store;
        let output = &member.output;
        let gone = self.plan.definition_of(output.index).gone.clone();
        // Where runs recompute, one checkpoint serves all tenants.
        let column = self.plan.storage(output.index).tenant.clone().filter(|_| self.plan.tenant().is_some());
        let names = member.checkpoints.iter().map(|checkpoint| checkpoint.tenant.clone()).collect();
        let commit = Commit {
            tenants: column.map(|column| Tenants { column, names }),
            output: output.id,
            generation: self.generation,
            rows,
            sorting: sorting.clone(),
            replaces: replaced.map(|rows| Replacement { rows, gone }),
            merger,
            is_first: member.checkpoints.iter().all(|checkpoint| checkpoint.position.is_none()),
            replaces_all: self.generation.is_some() && self.region.is_whole(),
            log: self.log.clone(),
        };
        balance.rows_written = output.sink.write(tx, commit).await?;
        if let Some(settled) = settled {
            let plan = self.plan.clone();
            let identities = move |rows: Batch| (0..rows.rows()).map(|row| plan.identity_of(&rows, row)).collect();
            let mut settled = Drained::<Vec<String>>::new(&sorting, settled, identities);
            while let Some(identities) = settled.next().await? {
                store.ledger().settle(tx, &member.ids(), &identities).await?;
            }
        }
        let mut entries = Drained::new(&sorting, entries, Ok);
        while let Some(entries) = entries.next().await? {
            if !store.ledger().add(tx, &member.ids(), &entries, self.dedupes()).await? {
                return Err(Error::Counted);
            }
        }
        Ok(balance)
    }
}
