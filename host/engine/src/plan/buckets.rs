//! Columns that tell the time, and where their buckets begin.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, MappedLocalTime, Months, NaiveDate, NaiveDateTime, TimeDelta, TimeZone, Utc};
use millrace_model::{Grain, Zone};

/// Buckets are counted from this day, which began both a year and a week.
const ORIGIN: NaiveDateTime = NaiveDate::from_ymd_opt(2001, 1, 1).expect("a date").and_time(chrono::NaiveTime::MIN);
/// No clock has ever been further from UTC.
const MAX_OFFSET: TimeDelta = TimeDelta::hours(16);
const TICK: TimeDelta = TimeDelta::microseconds(1);

pub(super) const GRAINS: [Grain; 8] =
    [Grain::Second, Grain::Minute, Grain::Hour, Grain::Day, Grain::Week, Grain::Month, Grain::Quarter, Grain::Year];

/// How a column tells the source's `time`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeColumn {
    /// None if it has the times as they are.
    pub width: Option<Width>,
    /// Where its buckets begin, and what its wall clock shows if it has no zone of its own.
    pub zone: Zone,
    pub clock: Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    /// It holds instants, so an hour that the clocks repeat has its buckets twice.
    Instant,
    /// It holds what the zone's clocks show.
    Wall,
    /// It holds what the clocks of each row's own zone show, which is read as if that were UTC. An instant can then be
    /// in several buckets: `floor` gives the start of the first, and `next` the end of the last.
    Local,
}

/// The length of a bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Microseconds(i64),
    Months(u32),
}

impl TimeColumn {
    pub(crate) fn new(grain: Option<Grain>, zone: Zone) -> Self {
        Self { width: grain.map(Width::from), zone, clock: Clock::Instant }
    }

    /// The shortest grain whose buckets hold its own whole.
    pub(crate) fn grain(&self) -> Option<Grain> {
        GRAINS.into_iter().find(|grain| self.width.is_some_and(|width| width.divides((*grain).into())))
    }

    /// All that do, shortest first.
    pub(crate) fn grains(&self) -> Vec<Grain> {
        GRAINS.into_iter().filter(|grain| self.width.is_none_or(|width| width.divides((*grain).into()))).collect()
    }

    /// Where the bucket of an instant begins. Buckets that a repeated hour interleaves count as one.
    pub(crate) fn floor(&self, instant: DateTime<Utc>) -> DateTime<Utc> {
        let Some(width) = self.width else { return instant };
        if self.is_local() {
            return width.floor(instant.checked_sub_signed(MAX_OFFSET).unwrap_or(instant).naive_utc()).and_utc();
        }
        let wall = self.wall(instant);
        let mut start = width.floor(wall);
        if self.repeats_buckets(width) {
            return instant - (wall - start);
        }
        while self.is_within_repeat(start) {
            start = width.floor(Width::from(Grain::Minute).floor(start - TICK));
        }
        self.first_instant(start)
    }

    /// Where the bucket after an instant's begins.
    pub(crate) fn next(&self, instant: DateTime<Utc>) -> DateTime<Utc> {
        let Some(width) = self.width else { return instant + TICK };
        if self.is_local() {
            return width.next(instant.checked_add_signed(MAX_OFFSET).unwrap_or(instant).naive_utc()).and_utc();
        }
        let wall = self.wall(instant);
        let mut end = width.next(wall);
        if self.repeats_buckets(width) {
            return instant + (end - wall);
        }
        while self.is_within_repeat(end) {
            end = width.next(Width::from(Grain::Minute).next(end) - TICK);
        }
        self.first_instant(end)
    }

    /// The earliest time of a row that shares a bucket with one of this instant or later.
    pub(crate) fn earliest_row(&self, instant: DateTime<Utc>) -> DateTime<Utc> {
        self.floor(instant) - if self.is_local() { MAX_OFFSET } else { TimeDelta::zero() }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.clock == Clock::Local
    }

    fn wall(&self, instant: DateTime<Utc>) -> NaiveDateTime {
        instant.with_timezone(&self.zone.0).naive_local()
    }

    fn repeats_buckets(&self, width: Width) -> bool {
        self.clock == Clock::Instant && width.divides(Grain::Hour.into())
    }

    /// Whether the clocks show it twice, and earlier times in between.
    fn is_within_repeat(&self, wall: NaiveDateTime) -> bool {
        let is_repeated = |wall| matches!(self.zone.0.from_local_datetime(&wall), MappedLocalTime::Ambiguous(..));
        is_repeated(wall) && is_repeated(wall - TICK)
    }

    /// A time that the clocks skip stands for the moment at which they jump.
    fn first_instant(&self, wall: NaiveDateTime) -> DateTime<Utc> {
        let later = std::iter::successors(Some(wall), |wall| Some(Width::from(Grain::Minute).next(*wall)));
        let shown = later.take(25 * 60).find_map(|wall| self.zone.0.from_local_datetime(&wall).earliest());
        shown.map_or(wall.and_utc(), |shown| shown.to_utc())
    }
}

impl Width {
    const DAY: i64 = 86_400_000_000;

    /// Whether each of its buckets lies within one of the other's.
    fn divides(self, other: Self) -> bool {
        match (self, other) {
            (Self::Microseconds(a), Self::Microseconds(b)) => b % a == 0,
            (Self::Microseconds(a), Self::Months(_)) => Self::DAY % a == 0,
            (Self::Months(a), Self::Months(b)) => b % a == 0,
            (Self::Months(_), Self::Microseconds(_)) => false,
        }
    }

    pub(super) fn longest_seconds(self) -> f64 {
        match (self.named(), self) {
            (Some(grain), _) => grain.longest_seconds() as f64,
            (None, Self::Microseconds(length)) => length as f64 / 1e6,
            (None, Self::Months(months)) => (i64::from(months) * Grain::Month.longest_seconds()) as f64,
        }
    }

    /// The grain that it is, if any.
    pub(super) fn named(self) -> Option<Grain> {
        GRAINS.into_iter().find(|grain| Self::from(*grain) == self)
    }

    fn floor(self, wall: NaiveDateTime) -> NaiveDateTime {
        let start = match self {
            Self::Microseconds(length) => {
                let since = i128::from(wall.and_utc().timestamp_micros() - ORIGIN.and_utc().timestamp_micros());
                let start = wall.and_utc().timestamp_micros() - since.rem_euclid(length.into()) as i64;
                DateTime::from_timestamp_micros(start).map(|start| start.naive_utc())
            }
            Self::Months(months) => {
                let since = (wall.year() - ORIGIN.year()) * 12 + wall.month0() as i32;
                let start = since - since.rem_euclid(months as i32);
                let year = ORIGIN.with_year(ORIGIN.year() + start.div_euclid(12));
                year.and_then(|year| year.with_month0(start.rem_euclid(12) as u32))
            }
        };
        start.unwrap_or(wall)
    }

    fn next(self, wall: NaiveDateTime) -> NaiveDateTime {
        let end = match self {
            Self::Microseconds(length) => self.floor(wall).checked_add_signed(TimeDelta::microseconds(length)),
            Self::Months(months) => self.floor(wall).checked_add_months(Months::new(months)),
        };
        end.unwrap_or(NaiveDateTime::MAX)
    }
}

impl From<Grain> for Width {
    fn from(grain: Grain) -> Self {
        match grain {
            Grain::Second => Self::Microseconds(1_000_000),
            Grain::Minute => Self::Microseconds(60_000_000),
            Grain::Hour => Self::Microseconds(3_600_000_000),
            Grain::Day => Self::Microseconds(Self::DAY),
            Grain::Week => Self::Microseconds(7 * Self::DAY),
            Grain::Month => Self::Months(1),
            Grain::Quarter => Self::Months(3),
            Grain::Year => Self::Months(12),
        }
    }
}

/// As a plugin writes it: `300000000us` or `6mo`, of a century at most.
impl FromStr for Width {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let number = |unit, most: i64| text.strip_suffix(unit)?.parse().ok().filter(|it| (1..=most).contains(it));
        let months = number("mo", 1200).map(|months| Self::Months(months as u32));
        number("us", 36_600 * Self::DAY).map(Self::Microseconds).or(months).ok_or(())
    }
}

/// What one bucket is called.
impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = GRAINS.into_iter().rfind(|grain| Self::from(*grain).divides(*self)).unwrap_or(Grain::Second);
        match (*self, Self::from(unit)) {
            (own, named) if own == named => write!(f, "{unit}"),
            (Self::Microseconds(own), Self::Microseconds(one)) => {
                write!(f, "{}-{unit} bucket", own as f64 / one as f64)
            }
            (Self::Months(own), _) => write!(f, "{own}-month bucket"),
            (Self::Microseconds(_), Self::Months(_)) => unreachable!("months divide only months"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bucket(width: Width, zone: &str, clock: Clock, instant: &str) -> String {
        let time = TimeColumn { width: Some(width), zone: zone.parse().unwrap(), clock };
        let instant = instant.parse().unwrap();
        format!("{} {}", time.floor(instant).format("%F %R"), time.next(instant).format("%F %R"))
    }

    #[test]
    fn buckets_follow_their_zone() {
        let bucket = |grain: Grain, zone, instant| bucket(grain.into(), zone, Clock::Instant, instant);
        assert_eq!(bucket(Grain::Hour, "Asia/Kolkata", "2027-01-01T10:10:00Z"), "2027-01-01 09:30 2027-01-01 10:30");
        assert_eq!(bucket(Grain::Day, "Europe/Berlin", "2027-03-28T12:00:00Z"), "2027-03-27 23:00 2027-03-28 22:00");
        assert_eq!(bucket(Grain::Week, "UTC", "2027-01-03T12:00:00Z"), "2026-12-28 00:00 2027-01-04 00:00");
        assert_eq!(bucket(Grain::Quarter, "UTC", "2027-05-31T12:00:00Z"), "2027-04-01 00:00 2027-07-01 00:00");
    }

    #[test]
    fn a_range_never_parts_the_two_halves_of_a_repeated_bucket() {
        let berlin = |minutes: i64, clock, instant| {
            bucket(Width::Microseconds(minutes * 60_000_000), "Europe/Berlin", clock, instant)
        };
        assert_eq!(berlin(5, Clock::Instant, "2027-10-31T01:12:00Z"), "2027-10-31 01:10 2027-10-31 01:15");
        assert_eq!(berlin(5, Clock::Wall, "2027-10-31T01:12:00Z"), "2027-10-31 00:00 2027-10-31 02:00");
        assert_eq!(berlin(45, Clock::Instant, "2027-10-31T00:20:00Z"), "2027-10-30 23:30 2027-10-31 02:00");
        assert_eq!(berlin(120, Clock::Instant, "2027-03-28T01:30:00Z"), "2027-03-28 01:00 2027-03-28 02:00");
    }
}
