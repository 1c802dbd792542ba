//! What has changed in a source, and how each output takes that in. Nothing here does I/O.

use millrace_model::{TimeRange, Times};
use millrace_postgres::source::Position;

/// What a feed reports.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChangeSet {
    /// Where the checkpoints stand afterwards. None where the source has no positions, or no new row.
    pub through: Option<Position>,
    /// Rows that no output has seen.
    pub appended: Option<RowSet>,
    /// The rows that have changed or gone.
    pub keys: Dirty<RowSet>,
    /// The times that those had and have, in whole buckets.
    pub times: Dirty<Vec<TimeRange>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dirty<T> {
    #[default]
    Nothing,
    Only(T),
    /// Something has changed, and the feed cannot say what.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RowSet {
    All,
    /// Those whose cursor is past their tenant's checkpoint, up to `through`; and those that are due.
    PastCheckpoint,
    /// Those whose identities the feed lists.
    Listed,
    /// Those in the ledger whose parent has come, whose wait is over, or that are replayed.
    Due,
}

/// The least that an output can write anew when a source row changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UpdateStrategy {
    /// It has the latest version of each source row, under its identity.
    ByKey,
    /// Each stored row comes from the source rows of one time bucket.
    ByTime,
    /// As `ByTime`, but it can replace only one range at a time.
    BySpan,
    Whole,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    /// Combine the rows with what is stored.
    Merge(RowSet),
    /// Read the rows again, and store what they now give in place of what they gave.
    ReplaceKeys(RowSet),
    /// Make these times anew from the source, and write what differs.
    Recompute(Times),
}

impl ChangeSet {
    /// Anything may have changed.
    pub fn unknown(through: Option<Position>) -> Self {
        Self { through, appended: None, keys: Dirty::Unknown, times: Dirty::Unknown }
    }
}

/// What an output does about some changes, in order. This is the only place that knows the combinations.
pub(crate) fn choose(strategy: UpdateStrategy, changes: &ChangeSet) -> Vec<Action> {
    use UpdateStrategy::{ByKey, BySpan, ByTime};
    let repair = match (strategy, &changes.keys, &changes.times) {
        (_, Dirty::Nothing, Dirty::Nothing) | (ByKey, Dirty::Nothing, _) => None,
        (ByKey, Dirty::Only(rows), _) => Some(Action::ReplaceKeys(*rows)),
        (ByTime, _, Dirty::Only(ranges)) => Some(Action::Recompute(Times::Only(ranges.clone()))),
        (BySpan, _, Dirty::Only(ranges)) => {
            Some(Action::Recompute(Times::Only(vec![Times::Only(ranges.clone()).span()])))
        }
        // It reads the appended rows too.
        _ => return vec![Action::Recompute(Times::All)],
    };
    changes.appended.map(Action::Merge).into_iter().chain(repair).collect()
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::{Action::*, Dirty::*, UpdateStrategy::*, *};

    #[test]
    fn each_output_does_the_least_that_is_right() {
        let range =
            |from, to| TimeRange { from: DateTime::from_timestamp(from, 0), to: DateTime::from_timestamp(to, 0) };
        let two = || vec![range(0, 1), range(5, 6)];
        let new = RowSet::PastCheckpoint;
        let listed = RowSet::Listed;
        let all = || vec![Recompute(Times::All)];
        let cases = [
            (Whole, None, Nothing, Nothing, vec![]),
            (Whole, Some(new), Nothing, Nothing, vec![Merge(new)]),
            (ByKey, Some(new), Nothing, Unknown, vec![Merge(new)]),
            (ByKey, None, Only(listed), Unknown, vec![ReplaceKeys(listed)]),
            (ByKey, Some(new), Only(listed), Only(two()), vec![Merge(new), ReplaceKeys(listed)]),
            (ByKey, None, Unknown, Only(two()), all()),
            (ByTime, None, Unknown, Only(two()), vec![Recompute(Times::Only(two()))]),
            (ByTime, None, Only(listed), Unknown, all()),
            (ByTime, None, Only(listed), Nothing, all()),
            (BySpan, None, Only(listed), Only(two()), vec![Recompute(Times::Only(vec![range(0, 6)]))]),
            (Whole, Some(new), Only(listed), Only(two()), all()),
        ];
        for (strategy, appended, keys, times, expected) in cases {
            let changes = ChangeSet { through: None, appended, keys, times };
            assert_eq!(choose(strategy, &changes), expected, "{strategy:?} with {changes:?}");
        }
    }
}
