//! Columns that tell the time, and where their buckets begin.

use chrono::{DateTime, Datelike, Days, Months, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Timelike, Utc};
use millrace_model::{Grain, Zone};

/// How a column tells the source's `time`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeColumn {
    /// None if it has the times as they are.
    pub grain: Option<Grain>,
    /// Where its buckets begin, and what its wall clock shows if it has no zone of its own.
    pub zone: Zone,
}

impl TimeColumn {
    /// Where the bucket of an instant begins.
    pub(crate) fn floor(&self, instant: DateTime<Utc>) -> DateTime<Utc> {
        let Some(grain) = self.grain else { return instant };
        let wall = instant.with_timezone(&self.zone.0).naive_local();
        let date = wall.date();
        let time = wall.time();
        let first_of = |month: u32| date.with_day(1).and_then(|date| date.with_month0(month)).unwrap_or(date);
        let day = match grain {
            Grain::Second | Grain::Minute | Grain::Hour => {
                let into = i64::from(time.num_seconds_from_midnight()) % seconds_in(grain);
                return instant - TimeDelta::seconds(into) - TimeDelta::nanoseconds(time.nanosecond().into());
            }
            Grain::Day => date,
            Grain::Week => date - Days::new(date.weekday().num_days_from_monday().into()),
            Grain::Month => first_of(date.month0()),
            Grain::Quarter => first_of(date.month0() / 3 * 3),
            Grain::Year => first_of(0),
        };
        first_instant(day.and_time(NaiveTime::MIN), self.zone)
    }

    /// Where the bucket after an instant's begins.
    pub(crate) fn next(&self, instant: DateTime<Utc>) -> DateTime<Utc> {
        let floor = self.floor(instant);
        let day = floor.with_timezone(&self.zone.0).date_naive();
        let day = match self.grain {
            None => return instant + TimeDelta::microseconds(1),
            Some(grain @ (Grain::Second | Grain::Minute | Grain::Hour)) => {
                return floor + TimeDelta::seconds(seconds_in(grain));
            }
            Some(Grain::Day) => day + Days::new(1),
            Some(Grain::Week) => day + Days::new(7),
            Some(Grain::Month) => day + Months::new(1),
            Some(Grain::Quarter) => day + Months::new(3),
            Some(Grain::Year) => day + Months::new(12),
        };
        first_instant(day.and_time(NaiveTime::MIN), self.zone)
    }
}

fn seconds_in(grain: Grain) -> i64 {
    match grain {
        Grain::Second => 1,
        Grain::Minute => 60,
        _ => 3600,
    }
}

/// Where the clocks skip a midnight, the day begins with the next hour.
fn first_instant(wall: NaiveDateTime, zone: Zone) -> DateTime<Utc> {
    let shown = (0..=24).find_map(|hours| zone.0.from_local_datetime(&(wall + TimeDelta::hours(hours))).earliest());
    shown.map_or(wall.and_utc(), |shown| shown.to_utc())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_follow_their_zone() {
        let bucket = |grain, zone: &str, instant: &str| {
            let time = TimeColumn { grain: Some(grain), zone: zone.parse().unwrap() };
            let instant = instant.parse().unwrap();
            format!("{} {}", time.floor(instant).format("%F %R"), time.next(instant).format("%F %R"))
        };
        assert_eq!(bucket(Grain::Hour, "Asia/Kolkata", "2027-01-01T10:10:00Z"), "2027-01-01 09:30 2027-01-01 10:30");
        assert_eq!(bucket(Grain::Day, "Europe/Berlin", "2027-03-28T12:00:00Z"), "2027-03-27 23:00 2027-03-28 22:00");
        assert_eq!(bucket(Grain::Week, "UTC", "2027-01-03T12:00:00Z"), "2026-12-28 00:00 2027-01-04 00:00");
        assert_eq!(bucket(Grain::Quarter, "UTC", "2027-05-31T12:00:00Z"), "2027-04-01 00:00 2027-07-01 00:00");
    }
}
