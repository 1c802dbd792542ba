//! The reads of a pipeline that captures changes. A row that changed is treated as one that is due again.

use std::ops::ControlFlow;

use itertools::Itertools;
use millrace_codec::text;
use millrace_model::{
    Batch, Column, Field, Fields,
    definition::{Missing, OnError},
};
use millrace_postgres::{
    sink::Replaced,
    source::{Position, Rows},
    store::DueRow,
};
use millrace_sort::{Layout, Sorter};

use super::{Goal, Group, PAGE, Pass, Slice, arrived, groups, parts_of, rows::joined};
use crate::{Error, Result, claim::Sink};

impl Pass {
    /// Makes mirrors hold what the source now has for these identities, and leaves the checkpoints' positions.
    pub async fn replace(&self, identities: Vec<Vec<String>>) -> Result<()> {
        if identities.is_empty() {
            return Ok(());
        }
        let due = |identity: &Vec<String>| (joined(identity), DueRow { position: None, expired_at: None });
        let retried = identities.iter().map(due).collect();
        let slice = Slice { rows: Some(Rows::Listed(identities)), retried, ..Slice::default() };
        for mut group in self.mirror_groups().await? {
            let slice = Slice { position: group.position, settled: group.settled, ..slice.clone() };
            whole(self.slice_or_narrow(&mut group, slice).await?)?;
        }
        Ok(())
    }

    /// Takes rows out of the ledger that the source no longer has.
    pub async fn forget(&self, identities: &[Vec<String>]) -> Result<()> {
        let (store, ids) = (self.engine.store(), self.checkpoints().await?.iter().map(|c| c.id).collect_vec());
        let identities = identities.iter().map(|identity| joined(identity)).collect_vec();
        Ok(store.settle_entries(&mut *store.database().connection().await?, &ids, &identities).await?)
    }

    /// Reads again the rows in mirrors' ledgers that are due.
    pub async fn replace_due_rows(&self) -> Result<()> {
        for mut group in self.mirror_groups().await? {
            whole(self.retry_due_rows(&mut group).await?)?;
        }
        Ok(())
    }

    /// Whether any row in the ledger may be due.
    pub async fn has_due_rows(&self) -> Result<bool> {
        let (store, source) = (self.engine.store(), &self.plan.source);
        let ids = self.checkpoints().await?.iter().filter(|c| c.has_unfinished).map(|c| c.id).collect_vec();
        if ids.is_empty() {
            return Ok(false);
        }
        let parents = store.missing_parents(&ids, false, None, PAGE).await?;
        let expiring = source.joins.iter().filter(|join| join.definition.expired != Missing::Wait);
        let (arrived, expiring) = (arrived(source, &parents).await?, expiring.map(|j| j.label.clone()).collect_vec());
        Ok(parents.len() == PAGE || !store.due_entries(&ids, (&arrived, &expiring), "", 1).await?.is_empty())
    }

    /// Moves the checkpoints on without reading.
    pub async fn skip_to(&self, position: Position) -> Result<()> {
        let (store, mut checkpoints) = (self.engine.store(), self.checkpoints().await?);
        checkpoints.retain(|checkpoint| checkpoint.position < Some(position));
        if checkpoints.is_empty() {
            return Ok(());
        }
        let mut tx = store.begin().await?;
        store.advance(&mut tx, &checkpoints, Some(position), None).await?;
        Ok(tx.end("commit").await?)
    }

    /// Reads some rows in one slice, under checkpoints that are new.
    pub async fn read_once(&self, rows: Rows, position: Position) -> Result<()> {
        let new = self.sinks.iter().map(|sink| (sink.id, None, None)).collect_vec();
        self.engine.store().add_checkpoints(&self.plan.shard, self.generation, &new).await?;
        let slice = Slice { rows: Some(rows), position: Some(position), ..Slice::default() };
        self.slice_for_each(slice, self.checkpoints().await?).await
    }

    /// How a mirror finds what it stores for some source rows.
    pub fn replaced(&self, sink: &Sink, identities: Vec<Vec<String>>) -> Replaced {
        let (plan, found_by) = (&self.plan, &self.plan.storage(sink.output).found_by);
        let stored = |name| found_by.iter().find(|(source, _)| source == name).map(|(_, stored)| stored.clone());
        let gone = plan.definition.outputs[&plan.outputs[sink.output].name].gone.clone();
        Replaced { columns: plan.source.identity.iter().filter_map(stored).collect(), identities, gone }
    }

    /// The rows that a slice replaces in a mirror, if it does.
    pub(super) fn replaced_by(&self, sink: &Sink, slice: &Slice) -> Option<Replaced> {
        let replaces = self.replaces_rows(sink) && !slice.retried.is_empty();
        replaces.then(|| self.replaced(sink, slice.retried.keys().map(|identity| parts_of(identity)).collect()))
    }

    /// The identities as an export takes them, which marks as deleted each that gives no row.
    pub(super) fn as_changed(&self, Replaced { identities, .. }: Replaced) -> Result<Sorter> {
        let source = &self.plan.source;
        let fields: Fields = source.identity.iter().filter_map(|name| Some(source.column(name)?.field())).collect();
        let column = |(part, field): (usize, &Field)| {
            text::parse(&field.ty, identities.iter().map(|identity| Some(identity[part].as_str()))).map(Column::plain)
        };
        let columns = fields.iter().enumerate().map(column).try_collect().map_err(millrace_postgres::Error::from)?;
        let layout = Layout { rules: vec![None; fields.len()], fields: fields.clone(), key: Vec::new(), keyed: false };
        // One page, which is in memory already.
        let mut sorter = Sorter::new(layout, usize::MAX / 2, self.engine.0.spill_dir.clone(), None);
        sorter.push(Batch::new(fields, columns, identities.len())).map_err(|error| Error::Host(error.to_string()))?;
        Ok(sorter)
    }

    /// Outputs that set rows aside read on their own. To trace a refusal among several, all of a slice's rows would
    /// have to wait, and so would leave the mirror for that time.
    async fn mirror_groups(&self) -> Result<Vec<Group>> {
        let checkpoints = self.checkpoints().await?;
        let together = if self.plan.definition.on_error == OnError::SetAside { 1 } else { self.sinks.len().max(1) };
        let of = |sinks| groups::of(checkpoints.clone(), sinks, &Goal::Through(None));
        Ok(self.sinks.chunks(together).flat_map(of).filter(|group| !group.members.is_empty()).collect())
    }
}

/// A group of one never needs to be formed anew; were it so, the run would begin again from its checkpoints.
fn whole(flow: ControlFlow<()>) -> Result<()> {
    flow.continue_value().ok_or(Error::Database(millrace_postgres::Error::Fenced))
}
