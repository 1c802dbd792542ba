//! How a plan's rows are divided among digests.

use std::ops::Range;

use chrono::{DateTime, Utc};
use millrace_model::{Grain, TimeRange};

use super::{Plan, TimeColumn};
use crate::fingerprint::fingerprint;

/// The ages of the rows whose `time` is null or infinite.
pub(crate) const TIMELESS: Range<i64> = i64::MIN..i64::MIN + 1;

/// What a row's age is, and how ages are cut into ranges.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Axis {
    /// Microseconds of the source's `time`, cut where these buckets begin.
    Time(TimeColumn),
    /// The cursor's position, cut at multiples of this.
    Position(i64),
    /// There is no time, and no cursor that stays as it is. All rows have the age 0.
    Single,
}

impl Plan {
    /// Whether its outputs keep digests of the rows that they count.
    pub fn has_digests(&self) -> bool {
        self.definition.source.is_checked()
    }

    pub fn axis(&self, output: usize) -> Axis {
        let source = &self.definition.source;
        let cut_by = |grain| TimeColumn::new(Some(grain), source.zone.unwrap_or_default());
        match (&source.time, &self.storage(output).time, &self.source.cursor) {
            (Some(_), Some((_, buckets)), _) if buckets.is_local() => Axis::Time(cut_by(Grain::Day)),
            // An edit to one day of a month must not hide behind the purge of another.
            (Some(_), Some((_, buckets)), _)
                if matches!(buckets.grain(), Some(Grain::Week | Grain::Month | Grain::Quarter | Grain::Year)) =>
            {
                Axis::Time(TimeColumn::new(Some(Grain::Day), buckets.zone))
            }
            (Some(_), Some((_, buckets)), _) if buckets.width.is_some() => Axis::Time(*buckets),
            (Some(_), Some(_), _) => Axis::Time(cut_by(Grain::Hour)),
            (Some(_), None, _) => Axis::Time(cut_by(Grain::Day)),
            (None, _, Some(cursor)) if !self.capabilities().updates => {
                Axis::Position(if cursor.ty.is_integer() { 1 << 10 } else { 1 << 32 })
            }
            (None, ..) => Axis::Single,
        }
    }

    /// A fingerprint of all that decides an output's digests, other than the source's data.
    pub fn digest_basis(&self, output: usize) -> String {
        let source = &self.definition.source;
        // Where two ranges of ages begin says more steadily how they are cut than a type's name would.
        let cuts = match self.axis(output) {
            Axis::Time(buckets) => {
                let some_time = DateTime::from_timestamp(1_000_000_000, 0).expect("in range");
                [buckets.floor(some_time), buckets.next(some_time)].map(|cut| cut.timestamp())
            }
            Axis::Position(width) => [0, width],
            Axis::Single => [0, 0],
        };
        fingerprint(&(
            self.source_fingerprint(),
            self.columns_for([output]),
            &source.time,
            &source.tenant,
            source.zone,
            cuts,
            self.records_sent_rows(output),
        ))
    }

    /// When the rows of some ages happened. That is any time, unless their ages tell.
    pub fn times_of(&self, ages: &Range<i64>) -> TimeRange {
        let time = |age| DateTime::<Utc>::from_timestamp_micros(age);
        match self.definition.source.time.is_some() && *ages != TIMELESS {
            true => TimeRange { from: time(ages.start), to: time(ages.end) },
            false => TimeRange::default(),
        }
    }
}
