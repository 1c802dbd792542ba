//! Sets digests against each other, and merges small ones.

use std::ops::Range;

use itertools::Itertools;
use millrace_model::Tenant;
use millrace_postgres::store::{Digest, HASH_MODULUS};

use crate::plan::TIMELESS;

/// Up to so many digests of an output are left as they are, since they take little room.
const FEW: usize = 2048;
/// The most rows that small digests are merged up to.
const MERGED_ROWS: i64 = 768;

/// The digests of one tenant whose ages overlap, as they were counted and as the source gives them now.
#[derive(Clone, Debug)]
pub(crate) struct Compared {
    pub tenant: Tenant,
    pub ages: Range<i64>,
    pub stored: Vec<Digest>,
    pub found: Vec<Digest>,
}

impl Compared {
    pub fn is_exact(&self) -> bool {
        self.stored.iter().chain(&self.found).all(|digest| digest.is_exact)
    }

    pub fn differs(&self) -> bool {
        let hash = |digests: &[Digest]| digests.iter().fold(0, |sum, digest| (sum + digest.hash) % HASH_MODULUS);
        !self.is_exact() || self.lost_rows() != 0 || hash(&self.stored) != hash(&self.found)
    }

    pub fn stored_rows(&self) -> i64 {
        rows(&self.stored)
    }

    /// Negative if there are more now. Digests that are not exact count only some of their rows, and so show no loss.
    pub fn lost_rows(&self) -> i64 {
        let lost = rows(&self.stored) - rows(&self.found);
        if self.found.iter().all(|digest| digest.is_exact) { lost } else { lost.min(0) }
    }
}

fn rows(digests: &[Digest]) -> i64 {
    digests.iter().map(|digest| digest.rows).sum()
}

/// In the order of tenants and ages.
pub(crate) fn compare(stored: Vec<Digest>, found: Vec<Digest>) -> Vec<Compared> {
    let all = stored.into_iter().map(|digest| (digest, true)).chain(found.into_iter().map(|digest| (digest, false)));
    let mut groups: Vec<Compared> = Vec::new();
    for (digest, is_stored) in all.sorted_by(|(a, _), (b, _)| (&a.tenant, a.starts).cmp(&(&b.tenant, b.starts))) {
        if groups.last().is_none_or(|last| last.tenant != digest.tenant || last.ages.end <= digest.starts) {
            let ages = digest.starts..digest.ends;
            groups.push(Compared { tenant: digest.tenant.clone(), ages, stored: Vec::new(), found: Vec::new() });
        }
        let group = groups.last_mut().expect("just made");
        group.ages.end = group.ages.end.max(digest.ends);
        if is_stored { &mut group.stored } else { &mut group.found }.push(digest);
    }
    groups
}

/// Whether so many digests take too much room for their rows.
pub(crate) fn should_merge(digests: usize, rows: i64) -> bool {
    digests > FEW && digests as i64 * MERGED_ROWS / 4 > rows
}

/// Adds up those that start alike, and if they [`should_merge`], neighbours with few rows.
///
/// Neighbours are merged only within a range whose length is a power of two, and which starts at a multiple of that.
/// Such ranges nest, so digests that were merged apart never overlap in a chain.
pub(crate) fn merge_small(mut digests: Vec<Digest>) -> Vec<Digest> {
    digests.sort_by(|a, b| (&a.tenant, a.starts).cmp(&(&b.tenant, b.starts)));
    let merges = should_merge(digests.len(), rows(&digests));
    let mut merged = Vec::new();
    let mut parts = digests.chunk_by(|a, b| a.tenant == b.tenant && a.starts != TIMELESS.start).collect_vec();
    while let Some(part) = parts.pop() {
        let unsigned = |digest: &Digest| digest.starts as u64 ^ 1 << 63;
        let differing = unsigned(&part[0]) ^ unsigned(&part[part.len() - 1]);
        if differing == 0 || merges && rows(part) <= MERGED_ROWS {
            merged.extend(part.iter().cloned().reduce(add));
        } else {
            let (lower, upper) = part.split_at(part.partition_point(|it| unsigned(it) >> differing.ilog2() & 1 == 0));
            parts.extend([lower, upper]);
        }
    }
    merged
}

fn add(one: Digest, other: Digest) -> Digest {
    Digest {
        starts: one.starts.min(other.starts),
        ends: one.ends.max(other.ends),
        earliest: one.earliest.min(other.earliest),
        latest: one.latest.max(other.latest),
        least_position: one.least_position.min(other.least_position),
        rows: one.rows + other.rows,
        hash: (one.hash + other.hash) % HASH_MODULUS,
        is_exact: one.is_exact && other.is_exact,
        tenant: one.tenant,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(starts: i64, rows: i64) -> Digest {
        let hash = (starts * 7919 + 13).rem_euclid(HASH_MODULUS);
        Digest {
            tenant: None,
            starts,
            ends: starts + 10,
            earliest: starts,
            latest: starts,
            least_position: 0,
            rows,
            hash,
            is_exact: true,
        }
    }

    #[test]
    fn digests_that_were_merged_apart_compare_equal_and_an_edit_stays_local() {
        let all = (-5000..5000).map(|number| digest(number * 10, 3)).collect_vec();
        let (even, odd): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|digest| digest.starts % 20 == 0);
        let stored = [merge_small(even), merge_small(odd)].concat();
        assert!(stored.len() < 150, "{}", stored.len());
        assert!(!compare(stored.clone(), all.clone()).iter().any(Compared::differs));

        let mut edited = all;
        edited[7000].hash += 1;
        let differing = compare(stored, edited).into_iter().filter(Compared::differs).collect_vec();
        assert_eq!(differing.len(), 1);
        assert!(differing[0].ages.contains(&20_000) && differing[0].stored_rows() <= 2 * MERGED_ROWS);
    }

    #[test]
    fn few_digests_stay_apart() {
        let merged = merge_small(vec![digest(0, 1), digest(10, 1), digest(0, 2)]);
        assert_eq!(merged.iter().map(|it| (it.starts, it.rows)).sorted().collect_vec(), [(0, 3), (10, 1)]);
    }
}
