//! The time buckets that changes have touched, in bounded memory.

use std::{collections::BTreeMap, ops::Range};

use chrono::{DateTime, Datelike, TimeDelta, Utc};
use itertools::Itertools;
use millrace_model::{TimeRange, Type};

use crate::{
    change::{Dirty, UpdateStrategy},
    load::RunContext,
    plan::TimeColumn,
};

/// How many ranges one recompute reads. Past that, those that lie closest are joined with what is between them.
const MAX_RANGES: usize = 64;

/// Ranges of time that begin and end where a bucket of every output does.
pub(super) struct Ranges {
    columns: Vec<TimeColumn>,
    /// Where the clocks go back, a time without a zone stands for two instants.
    margin: TimeDelta,
    /// Ends by beginnings. None once a time has come that no range can hold.
    ranges: Option<BTreeMap<DateTime<Utc>, DateTime<Utc>>>,
}

impl Ranges {
    pub fn of(live: &RunContext) -> Self {
        let plan = &live.plan;
        let source = &live.plan.source.definition;
        let by_time = live
            .outputs
            .iter()
            .filter(|it| matches!(plan.strategy(it.index), UpdateStrategy::ByTime | UpdateStrategy::BySpan));
        let columns = by_time.filter_map(|output| Some(plan.storage(output.index).time.as_ref()?.1));
        let time = source.time.as_deref().and_then(|name| plan.source.column(name));
        let ambiguous = source.zone.is_some() && time.is_some_and(|time| time.sql_type.ty == Type::Timestamp);
        Self::new(columns.collect(), TimeDelta::hours(if ambiguous { 2 } else { 0 }))
    }

    fn new(columns: Vec<TimeColumn>, margin: TimeDelta) -> Self {
        Self { ranges: (!columns.is_empty()).then(BTreeMap::new), columns, margin }
    }

    pub fn add(&mut self, time: Option<DateTime<Utc>>) {
        let Some(mut ranges) = self.ranges.take() else { return };
        let Some(time) = time.filter(|time| (2..9999).contains(&time.year())) else { return };
        let first = time - self.margin;
        let last = time + self.margin;
        if ranges.range(..=first).next_back().is_none_or(|(_, end)| *end <= last) {
            let Some(Range { start, end }) = self.aligned(first, last) else { return };
            ranges.entry(start).and_modify(|known| *known = end.max(*known)).or_insert(end);
        }
        if ranges.len() > 16 * MAX_RANGES {
            ranges = fewest(ranges).into_iter().map(|range| (range.start, range.end)).collect();
        }
        self.ranges = Some(ranges);
    }

    /// In order, and apart.
    pub fn finish(self) -> Dirty<Vec<TimeRange>> {
        let closed = |range: Range<_>| TimeRange { from: Some(range.start), to: Some(range.end) };
        match self.ranges {
            None => Dirty::Unknown,
            Some(ranges) if ranges.is_empty() => Dirty::Nothing,
            Some(ranges) => Dirty::Only(fewest(ranges).into_iter().map(closed).collect()),
        }
    }

    /// Gives `None` where the outputs' buckets do not meet anywhere near, as with days in different zones.
    fn aligned(&self, mut start: DateTime<Utc>, last: DateTime<Utc>) -> Option<Range<DateTime<Utc>>> {
        let mut end = self.columns.iter().map(|column| column.next(last)).max()?;
        for _ in 0..64 {
            let cuts = |instant| self.columns.iter().find(|column| column.floor(instant) != instant);
            match (cuts(start), cuts(end)) {
                (None, None) => return Some(start..end),
                (before, after) => {
                    start = before.map_or(start, |column| column.floor(start));
                    end = after.map_or(end, |column| column.next(end));
                }
            }
        }
        None
    }
}

/// In order, apart, and few enough for one recompute. Gives `None` if any is open.
pub(crate) fn fewest_ranges(ranges: &[TimeRange]) -> Option<Vec<TimeRange>> {
    let closed = ranges.iter().map(|range| range.from.zip(range.to)).collect::<Option<Vec<_>>>()?;
    let ends = closed.into_iter().sorted().collect();
    Some(fewest(ends).into_iter().map(|range| TimeRange { from: Some(range.start), to: Some(range.end) }).collect())
}

fn fewest(ranges: BTreeMap<DateTime<Utc>, DateTime<Utc>>) -> Vec<Range<DateTime<Utc>>> {
    let bridge = |ranges: Vec<Range<DateTime<Utc>>>, widest: TimeDelta| {
        let joined = ranges.into_iter().coalesce(|one, next| match next.start - one.end <= widest {
            true => Ok(one.start..one.end.max(next.end)),
            false => Err((one, next)),
        });
        joined.collect_vec()
    };
    let apart = bridge(ranges.into_iter().map(|(start, end)| start..end).collect(), TimeDelta::zero());
    let gaps = apart.iter().tuple_windows().map(|(one, next)| next.start - one.end);
    let widest = gaps.sorted().rev().nth(MAX_RANGES - 1);
    bridge(apart, widest.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use millrace_model::Grain;

    use super::*;

    fn ranges(
        buckets: &[(Grain, &str)],
        times: impl IntoIterator<Item = DateTime<Utc>>,
    ) -> Option<Vec<Range<DateTime<Utc>>>> {
        let column = |&(grain, zone): &(Grain, &str)| TimeColumn::new(Some(grain), zone.parse().unwrap());
        let mut ranges = Ranges::new(buckets.iter().map(column).collect(), TimeDelta::zero());
        times.into_iter().for_each(|time| ranges.add(Some(time)));
        ranges.ranges.map(fewest)
    }

    fn at(time: &str) -> DateTime<Utc> {
        format!("{time}:00:00Z").parse().unwrap()
    }

    #[test]
    fn ranges_cut_through_no_bucket() {
        let times = ["2027-01-05T10", "2020-06-01T03", "2027-01-06T23"].map(at);
        assert_eq!(
            ranges(&[(Grain::Hour, "UTC"), (Grain::Day, "UTC")], times).unwrap(),
            [at("2020-06-01T00")..at("2020-06-02T00"), at("2027-01-05T00")..at("2027-01-07T00")]
        );
        let both = ranges(&[(Grain::Week, "UTC"), (Grain::Month, "UTC")], [at("2027-02-10T00")]).unwrap();
        assert_eq!((both.len(), &both[0]), (1, &(at("2027-02-01T00")..at("2027-03-01T00"))));
        assert_eq!(ranges(&[(Grain::Day, "UTC"), (Grain::Day, "Asia/Tokyo")], times), None);
        assert_eq!(ranges(&[(Grain::Day, "UTC")], [DateTime::<Utc>::MAX_UTC]), None);
    }

    #[test]
    fn many_times_make_few_ranges_that_hold_them_all() {
        let times =
            (0..5000_i64).map(|n| at("2020-01-01T00") + TimeDelta::minutes(n * n * 7 % 9_999_991)).collect_vec();
        let found = ranges(&[(Grain::Hour, "UTC")], times.clone()).unwrap();
        assert!((2..=MAX_RANGES).contains(&found.len()), "{}", found.len());
        assert!(times.iter().all(|time| found.iter().any(|range| range.contains(time))));
    }
}
