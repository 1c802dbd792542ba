//! How the values of a timestamp column relate to instants.

use chrono::{DateTime, MappedLocalTime, TimeDelta, TimeZone, Utc};
use millrace_model::{Type, Zone};

use super::Position;

/// The clock that stamps a column.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Clock {
    /// A wall clock in a known zone; UTC for a column with a zone.
    Zoned(Zone),
    /// A wall clock that is taken for UTC, but not trusted to be.
    Unknown,
}

impl Clock {
    pub fn of(ty: &Type, zone: Option<Zone>) -> Self {
        match (ty, zone) {
            (Type::Timestamptz, _) => Self::Zoned(Zone::default()),
            (_, Some(zone)) => Self::Zoned(zone),
            (_, None) => Self::Unknown,
        }
    }

    fn zone(self) -> Zone {
        match self {
            Self::Zoned(zone) => zone,
            Self::Unknown => Zone::default(),
        }
    }

    /// What the clock shows at an instant.
    pub fn shows(self, instant: DateTime<Utc>) -> Position {
        Position(instant.with_timezone(&self.zone().0).naive_local().and_utc().timestamp_micros())
    }

    /// The last instant at which the clock shows a value, if it ever does.
    pub fn instant(self, value: Position) -> Option<DateTime<Utc>> {
        let wall = DateTime::from_timestamp_micros(value.0)?.naive_utc();
        Some(self.zone().0.from_local_datetime(&wall).latest()?.to_utc())
    }

    /// The least that the clock shows at `instant` or ever after. That is less than it shows now if the hour is
    /// about to be repeated.
    pub fn least_from(self, instant: DateTime<Utc>) -> Position {
        let zone = self.zone().0;
        let wall = instant.with_timezone(&zone).naive_local();
        match zone.from_local_datetime(&wall) {
            MappedLocalTime::Ambiguous(first, second) if instant < second => {
                // The clock goes back within one step's length from now; find when.
                let mut before = instant.timestamp();
                let mut after = second.timestamp() + 1;
                let at = |seconds| DateTime::from_timestamp(seconds, 0).expect("within a day of a valid time");
                while after - before > 1 {
                    let middle = (before + after) / 2;
                    *if at(middle).with_timezone(&zone).offset() == first.offset() {
                        &mut before
                    } else {
                        &mut after
                    } = middle;
                }
                self.shows(at(after))
            }
            _ => self.shows(instant),
        }
    }

    /// The least that a transaction which began at `instant` can write, even if the zone is not what it seems.
    pub fn surely_from(self, instant: DateTime<Utc>) -> Position {
        const FURTHEST_WEST: TimeDelta = TimeDelta::hours(12);
        self.least_from(if matches!(self, Self::Unknown) { instant - FURTHEST_WEST } else { instant })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_that_will_be_repeated_holds_the_clock() {
        let berlin = Clock::Zoned("Europe/Berlin".parse().unwrap());
        let least = |instant: &str| berlin.least_from(instant.parse().unwrap()).show(&Type::Timestamp);
        assert_eq!(least("2027-10-30T23:59:00Z"), "2027-10-31 01:59:00");
        assert_eq!(least("2027-10-31T00:00:01Z"), "2027-10-31 02:00:00");
        assert_eq!(least("2027-10-31T00:59:59.5Z"), "2027-10-31 02:00:00");
        assert_eq!(least("2027-10-31T01:30:00Z"), "2027-10-31 02:30:00");
        assert_eq!(least("2027-03-28T01:00:00Z"), "2027-03-28 03:00:00");
    }
}
