//! Reads that do not follow the cursor: all of a region, or rows by their identity.

use itertools::Itertools;
use millrace_model::definition::OnError;
use millrace_postgres::{
    sink::Replaced,
    source::{Position, Rows},
    store::DueRow,
};

use super::{
    context::RunContext,
    groups::{self, Goal, Group},
    rows::joined,
    unit::CommitUnit,
};
use crate::{
    error::{Error, Result},
    sink::OpenOutput,
};

impl RunContext {
    /// Reads the whole region as one unit, under checkpoints that are new and are left at `position`. What is refused
    /// has been set aside when it returns.
    pub async fn load_region(&self, position: Option<Position>) -> Result<()> {
        let new = self.outputs.iter().map(|output| (output.id, None, None)).collect_vec();
        self.cx.store.checkpoints().add(&self.plan.shard, self.generation, &new).await?;
        let unit = CommitUnit {
            rows: Some(Rows::All),
            tenants: self.region.tenant.clone().map(|tenant| vec![tenant]),
            position,
            settled: self.plan.settled_at(position),
            ..CommitUnit::default()
        };
        for mut group in self.groups(self.outputs.len()).await? {
            // Where it breaks, each of the group's outputs has committed the rows, or has them waiting.
            _ = self.commit_or_bisect(&mut group, unit.clone()).await?;
        }
        if self.plan.definition.on_error == OnError::SetAside { self.settle_refused().await } else { Ok(()) }
    }

    /// Reads again the rows of units that were refused, until each is loaded or set aside.
    pub(super) async fn settle_refused(&self) -> Result<()> {
        let mut regroup = true;
        while std::mem::take(&mut regroup) {
            for mut group in self.groups(self.outputs.len()).await? {
                regroup |= self.retry_due_rows(&mut group).await?.is_break();
            }
        }
        Ok(())
    }

    /// Makes mirrors hold what the source now has for these identities, and leaves the checkpoints' positions.
    pub async fn replace(&self, identities: Vec<Vec<String>>) -> Result<()> {
        if identities.is_empty() {
            return Ok(());
        }
        let retried = identities.iter().map(|it| (joined(it), DueRow { position: None, expired_at: None })).collect();
        let unit = CommitUnit { rows: Some(Rows::Listed(identities)), retried, ..CommitUnit::default() };
        for mut group in self.mirror_groups().await? {
            let unit = CommitUnit { position: group.position, settled: group.settled, ..unit.clone() };
            self.commit_or_bisect(&mut group, unit).await?.continue_value().ok_or(Error::Overtaken)?;
        }
        Ok(())
    }

    /// Reads again the rows in mirrors' ledgers that are due.
    pub async fn replace_due_rows(&self) -> Result<()> {
        for mut group in self.mirror_groups().await? {
            self.retry_due_rows(&mut group).await?.continue_value().ok_or(Error::Overtaken)?;
        }
        Ok(())
    }

    /// Takes rows out of the ledger that the source no longer has.
    pub async fn forget(&self, identities: &[Vec<String>]) -> Result<()> {
        let ids = self.checkpoints().await?.iter().map(|checkpoint| checkpoint.id).collect_vec();
        let mut tx = self.cx.store.begin().await?;
        self.cx.store.ledger().settle(&mut tx, &ids, &identities.iter().map(|it| joined(it)).collect_vec()).await?;
        Ok(tx.commit().await?)
    }

    /// How a mirror finds what it stores for some source rows.
    pub fn replaced(&self, output: &OpenOutput, identities: Vec<Vec<String>>) -> Replaced {
        let found_by = &self.plan.storage(output.index).found_by;
        let stored = |name| found_by.iter().find(|(source, _)| source == name).map(|(_, stored)| stored.clone());
        Replaced { columns: self.plan.source.identity.iter().filter_map(stored).collect(), identities }
    }

    /// Outputs that set rows aside read on their own, and so are never grouped anew. To trace a refusal among several,
    /// all of a unit's rows would have to wait, and would leave the mirror for that time.
    async fn mirror_groups(&self) -> Result<Vec<Group>> {
        self.groups(if self.plan.definition.on_error == OnError::SetAside { 1 } else { self.outputs.len() }).await
    }

    async fn groups(&self, most_outputs: usize) -> Result<Vec<Group>> {
        let checkpoints = self.checkpoints().await?;
        let of = |outputs| groups::of(checkpoints.clone(), outputs, &Goal::Through(None));
        Ok(self.outputs.chunks(most_outputs.max(1)).flat_map(of).filter(|group| !group.members.is_empty()).collect())
    }
}
