//! Notices a purge that has spared a few old rows, such as late ones, and so the oldest row may not show.

use std::ops::Range;

use itertools::Itertools;
use millrace_model::definition::{Missing, Source};

use super::purges::note_purge;
use crate::{digest::Compared, error::Result, hints, load::RunContext, plan::TIMELESS};

/// A purge takes at least so many of the oldest rows for each that it leaves.
const PURGED_PER_SPARED: i64 = 9;

/// A row counts as so many where nothing else explains that it is left: it did not come late, and no row near it has gone.
const UNEXPLAINED_WEIGHT: i64 = 10;

/// A tenant's ranges up to some age, nearly all of whose rows have gone.
#[derive(Debug, PartialEq)]
struct Emptied {
    /// The greatest age that one of those can have had.
    newest: i64,
    rows: i64,
    /// The ages of the last of the ranges, and how many rows it had and has lost.
    last_ages: Range<i64>,
    last_stored: i64,
    last_lost: i64,
}

/// `ranges` are all of one output's, of some tenants or all, in order.
pub(super) async fn note_purges_among(live: &RunContext, ranges: &[Compared]) -> Result<()> {
    let plan = &live.plan;
    let source = &plan.definition.source;
    let Some(cursor) = plan.source.cursor.as_ref().filter(|_| !source.follows_deletes() && !source.follows_moves())
    else {
        return Ok(());
    };
    let known = live.cx.store.history().removals(&plan.name).await?;
    let net_loss: i64 = ranges.iter().map(Compared::lost_rows).sum();
    for own in ranges.chunk_by(|one, other| one.tenant == other.tenant).collect_vec() {
        let tenant = &own[0].tenant;
        let purged = known.of(tenant).map(|newest| newest.timestamp_micros());
        let found = emptied(own, purged).filter(|_| source.time.is_some() || purged.is_none());
        let Some(Emptied { newest, rows, last_ages, last_stored, last_lost }) = found else { continue };
        let is_most = |part: i64| part * 2 > rows;
        // Rows may also have moved to other ranges, or have ceased to count.
        let is_deleted = match hints::deleted_since_check(live).await? {
            Some(deleted) if is_most(deleted) => true,
            _ if may_filter(source) => {
                let present = plan.source.count_ages(cursor, tenant, &[i64::MIN..last_ages.start, last_ages]).await?;
                let deleted = rows - last_lost - present[0] + (last_stored - present[1]).clamp(0, last_lost);
                is_most(net_loss.min(deleted))
            }
            _ => is_most(net_loss) && is_most(hints::deleted_at_most(live, rows).await?),
        };
        if is_deleted && !hints::expects_removals(live).await? {
            note_purge(live, tenant, newest).await?;
        }
    }
    Ok(())
}

/// Whether a row can cease to count while it is still there.
pub(super) fn may_filter(source: &Source) -> bool {
    source.condition.is_some() || !source.dedupe.is_empty() || source.joins.iter().any(|it| it.missing != Missing::Null)
}

/// The most ranges of one tenant that pass for purged, past those that are known to be.
fn emptied(ranges: &[Compared], purged: Option<i64>) -> Option<Emptied> {
    let mut emptied = None;
    let mut lost = 0;
    let mut spared = 0;
    let mut intact = Vec::new();
    for range in ranges.iter().filter(|range| range.ages != TIMELESS) {
        let earliest_left = range.found.iter().map(|digest| digest.earliest).min();
        let latest = range.stored.iter().map(|digest| digest.latest).max();
        if latest <= purged {
            continue;
        }
        let left = range.stored_rows() - range.lost_rows();
        lost += range.lost_rows().max(0);
        // Where the earliest row has gone, the purge may end just before those that are left.
        let ends_within = range.stored.iter().any(|digest| Some(digest.earliest) < earliest_left);
        let newest = if ends_within { earliest_left.map(|age| age - 1).min(latest) } else { latest };
        let least_position = range.stored.iter().map(|digest| digest.least_position).min();
        if range.lost_rows() <= 0 {
            intact.push((least_position, left));
            spared += left;
            continue;
        }
        let unexplained: i64 = intact.iter().filter(|(least, _)| *least < least_position).map(|(_, rows)| rows).sum();
        let older = spared + unexplained * (UNEXPLAINED_WEIGHT - 1) + if ends_within { 0 } else { left };
        let has_lost_enough = ends_within || range.lost_rows() > left;
        if has_lost_enough && lost >= PURGED_PER_SPARED * older.max(1) && newest > purged {
            emptied = newest.map(|newest| Emptied {
                newest,
                rows: lost,
                last_ages: range.ages.clone(),
                last_stored: range.stored_rows(),
                last_lost: range.lost_rows(),
            });
        }
        spared += left;
    }
    emptied
}
