//! What cannot be recomputed: folders and topics, which cannot take rows back, and the outputs of files.

use itertools::Itertools;
use millrace_model::{Tenant, Times};
use millrace_postgres::Transaction;

use super::sent;
use crate::{
    error::Result,
    feed::fewest_ranges,
    hints::Look,
    history::{self, Review},
    load::RunContext,
};

const CANNOT_TAKE_BACK: &str = "source rows have changed, and an export cannot take back what it has sent";

/// One that is keyed by the source's identity sends again what has changed. Any other becomes stale.
pub(super) async fn follow(mut review: Review) -> Result<()> {
    history::review(std::slice::from_mut(&mut review), false).await?;
    let live = &review.live;
    let plan = &live.plan;
    if plan.records_sent_rows(review.output.index) {
        super::register_tenants(live, &review.changes).await?;
        let mut tx = live.cx.store.begin().await?;
        let behind = sent::replay_differing(&review, &mut tx).await?;
        return accept(&review, tx, &behind, CANNOT_TAKE_BACK).await;
    }
    let changes = review.changes.iter().filter(|group| !review.is_known_loss(group)).collect_vec();
    let is_behind = if plan.capabilities().updates {
        // The log has reported every change.
        false
    } else if plan.storage(review.output.index).mirrors && !plan.definition.source.follows_moves() {
        let ranges =
            changes.iter().filter(|group| !group.found.is_empty()).map(|group| review.times(group)).collect_vec();
        if !ranges.is_empty() {
            let mut again = live.only(|output| output.id == review.output.id);
            again.region.times = fewest_ranges(&ranges).map_or(Times::All, Times::Only);
            super::register_tenants(live, &review.changes).await?;
            again.send_again().await?;
        }
        // A duplicate that takes the place of its first leaves the count as it was.
        changes.iter().any(|group| group.lost_rows() > 0 || !plan.definition.source.dedupe.is_empty())
    } else {
        !changes.is_empty()
    };
    let behind = if is_behind { changed_tenants(&review) } else { Vec::new() };
    accept(&review, live.cx.store.begin().await?, &behind, CANNOT_TAKE_BACK).await
}

/// Marks the output as stale for these changes, and takes them as known.
pub(super) async fn give_up(review: &Review, why: &str) -> Result<()> {
    accept(review, review.live.cx.store.begin().await?, &changed_tenants(review), why).await
}

fn changed_tenants(review: &Review) -> Vec<Tenant> {
    review.changes.iter().map(|group| group.tenant.clone()).dedup().pad_using(1, |_| None).collect()
}

/// Commits the digests that were found, and marks the output as stale for the tenants that are `behind`.
async fn accept(review: &Review, mut tx: Transaction, behind: &[Tenant], why: &str) -> Result<()> {
    let Review { live, output, .. } = review;
    review.settled().accept(&mut tx).await?;
    if !behind.is_empty() {
        live.log.warn(format!("{} is not repaired: {why}", output.sink.label()));
        live.cx.store.checkpoints().mark_unrepaired(&mut tx, output.id, behind, why).await?;
    }
    Ok(tx.commit().await?)
}

/// The rows of files are not kept where a check could read them again.
pub(super) async fn note_parent_change(live: &RunContext, look: &Look) -> Result<()> {
    if look.check.has_changed_parents() { mark_parent_change(live).await } else { Ok(()) }
}

pub(super) async fn mark_parent_change(live: &RunContext) -> Result<()> {
    let mut tx = live.cx.store.begin().await?;
    live.cx.store.checkpoints().mark_stale(&mut tx, &live.output_ids(), &[None], "a parent").await?;
    Ok(tx.commit().await?)
}
