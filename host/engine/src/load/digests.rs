//! Stores the digests of a commit's rows.

use itertools::Itertools;
use millrace_postgres::{Transaction, source::OldestRow, store::Digest};

use super::{context::RunContext, groups::Member};
use crate::{
    digest::{merge_small, should_merge},
    error::Result,
};

/// After so many commits, an output sees whether its digests take too much room.
const COMMITS_PER_MERGE: i64 = 16;

impl RunContext {
    pub(super) async fn record_digests(
        &self,
        tx: &mut Transaction,
        member: &Member,
        mut digests: Vec<Digest>,
        oldest: &[OldestRow],
    ) -> Result<()> {
        let store = &self.cx.store;
        let set = self.digest_set(&member.output);
        // Where rows change, these may stand for some that are in the digests already.
        if self.plan.capabilities().updates && member.checkpoints.iter().any(|checkpoint| checkpoint.revision > 0) {
            digests.iter_mut().for_each(|digest| (digest.rows, digest.is_exact) = (0, false));
        }
        store.digests().add(tx, set, &digests).await?;
        let basis = self.plan.digest_basis(member.output.index);
        if member.checkpoints.iter().any(|checkpoint| checkpoint.digested.as_ref() != Some(&basis)) {
            store.checkpoints().note_digested(tx, &member.ids(), &basis, false).await?;
        }
        if member.checkpoints[0].revision % COMMITS_PER_MERGE == COMMITS_PER_MERGE - 1 || digests.len() > 256 {
            let (count, rows) = store.digests().size(tx, set).await?;
            if should_merge(count as usize, rows) {
                let tenants = digests.into_iter().map(|digest| digest.tenant).unique().collect_vec();
                let own = store.digests().take(tx, set, &tenants).await?;
                store.digests().add(tx, set, &merge_small(own)).await?;
            }
        }
        self.note_oldest_rows(tx, oldest).await
    }

    pub async fn note_oldest_rows(&self, tx: &mut Transaction, rows: &[OldestRow]) -> Result<()> {
        let plan = &self.plan;
        let rows = if plan.capabilities().deletes { &[] } else { rows };
        Ok(self
            .cx
            .store
            .history()
            .note_oldest_rows(tx, &plan.name, &plan.shard, &plan.source.row_finders(), rows)
            .await?)
    }
}
