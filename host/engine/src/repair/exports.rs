//! What cannot be recomputed: folders and topics, which cannot take rows back, and the outputs of files.

use itertools::Itertools;
use millrace_model::Times;

use crate::{
    digest::Compared,
    error::Result,
    feed::fewest_ranges,
    hints::Look,
    history::{self, Review},
    load::RunContext,
};

const CANNOT_TAKE_BACK: &str = "source rows have changed, and an export cannot take back what it has sent";

/// One that is keyed by the source's identity sends again the ranges that have changed. Any other becomes stale.
pub(super) async fn follow(mut review: Review, look: &Look) -> Result<()> {
    if review.live.plan.capabilities().updates && !review.unread().await?.is_empty() {
        // The scan has seen rows that the feed has yet to report. A later check judges what may be their doing.
        review.changes.retain(|group| group.lost_rows() > 0 || !group.is_exact());
    }
    history::review(std::slice::from_mut(&mut review), false).await?;
    let live = &review.live;
    let plan = &live.plan;
    let changes = review.changes.iter().filter(|group| !review.is_known_loss(group)).collect_vec();
    let is_behind = if plan.capabilities().updates {
        // The feed has sent each row that it knew of, and left digests that say only how many there are at least.
        let has_lost = !plan.capabilities().deletes && changes.iter().map(|group| group.lost_rows()).sum::<i64>() > 0;
        let is_unreported = |group: &&Compared| group.is_exact() && group.lost_rows() <= 0;
        has_lost
            || look.check.has_changed_parents()
            || !plan.capabilities().deletes && changes.iter().any(is_unreported)
    } else if plan.storage(review.output.index).mirrors && !plan.definition.source.follows_moves() {
        let ranges =
            changes.iter().filter(|group| !group.found.is_empty()).map(|group| review.times(group)).collect_vec();
        if !ranges.is_empty() {
            let mut again = live.only(|output| output.id == review.output.id);
            again.region.times = fewest_ranges(&ranges).map_or(Times::All, Times::Only);
            super::register_tenants(live, &review.changes).await?;
            again.send_again().await?;
        }
        changes.iter().any(|group| group.lost_rows() > 0)
    } else {
        !changes.is_empty()
    };
    if is_behind { give_up(&review, CANNOT_TAKE_BACK).await } else { accept(&review, None).await }
}

/// Marks the output as stale for these changes, and takes them as known.
pub(super) async fn give_up(review: &Review, why: &str) -> Result<()> {
    review.live.log.warn(format!("{} is not repaired: {why}", review.output.sink.label()));
    accept(review, Some(why)).await
}

async fn accept(review: &Review, unrepaired: Option<&str>) -> Result<()> {
    let store = &review.live.cx.store;
    let mut tx = store.begin().await?;
    review.settled().accept(&mut tx).await?;
    if let Some(why) = unrepaired {
        let tenants =
            review.changes.iter().map(|group| group.tenant.clone()).dedup().pad_using(1, |_| None).collect_vec();
        store.checkpoints().mark_unrepaired(&mut tx, review.output.id, &tenants, why).await?;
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
