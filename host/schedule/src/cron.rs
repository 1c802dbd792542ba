//! A cron expression, and what it means where clocks change.

use std::str::FromStr;

use chrono::{DateTime, Datelike, MappedLocalTime, NaiveDateTime, Offset, TimeZone, Utc};
use chrono_tz::{GapInfo, Tz};
use millrace_model::Zone;

use crate::{CronError, wall_clock::WallClock};

/// A Quartz expression (six or seven fields) or a Unix one (five). `docs/schedules.md` has the syntax.
#[derive(Clone, Debug)]
pub struct Cron {
    times: WallClock,
}

impl Cron {
    /// An expression that is well formed but never fires, such as one for 30 February, is no error.
    pub fn parse(expression: &str) -> Result<Self, CronError> {
        WallClock::parse(expression).map(|times| Self { times })
    }

    /// The first fire time strictly after `after`, or `None` if there is none from 1970 to 2199.
    ///
    /// Times that the zone's clocks skip fire once, as the clocks change, unless the expression fires every hour.
    /// Times that they repeat fire the first time only, unless it fires every hour or at an interval of minutes.
    pub fn next_after(&self, after: DateTime<Utc>, Zone(zone): Zone) -> Option<DateTime<Utc>> {
        if after.year() > 2200 {
            return None;
        }
        const DAY_BEFORE_1970: i64 = -86_400;
        let after = zone.timestamp_opt(after.timestamp().max(DAY_BEFORE_1970), 0).single()?;
        let shown = after.naive_local();
        let ahead = self.first_after(after, shown);
        // If the clocks are about to go back, times that they have already shown may come again before `ahead`.
        let again = match zone.from_local_datetime(&shown) {
            MappedLocalTime::Ambiguous(first, second) if first == after && self.fires_in_repeats() => {
                let is_before_change =
                    |time: &DateTime<Tz>| *time < second && time.offset().fix() == first.offset().fix();
                ahead.filter(is_before_change).or_else(|| self.first_repeat(zone, shown - (second - first), shown))
            }
            _ => None,
        };
        ahead.into_iter().chain(again).min().map(|time| time.to_utc())
    }

    fn fires_in_repeats(&self) -> bool {
        self.times.is_every_hour || self.times.has_minute_interval
    }

    /// The first fire time after `after` at which the clocks show more than `shown`.
    fn first_after(&self, after: DateTime<Tz>, shown: NaiveDateTime) -> Option<DateTime<Tz>> {
        let zone = after.timezone();
        self.times.times_after(shown).find_map(|time| match zone.from_local_datetime(&time) {
            MappedLocalTime::Single(only) => Some(only),
            MappedLocalTime::Ambiguous(first, _) if first > after => Some(first),
            MappedLocalTime::Ambiguous(_, second) => self.fires_in_repeats().then_some(second),
            MappedLocalTime::None if self.times.is_every_hour => None,
            MappedLocalTime::None => GapInfo::new(&time, &zone)?.end,
        })
    }

    /// When the clocks first show again a fire time that lies after `from` and up to `to`.
    fn first_repeat(&self, zone: Tz, from: NaiveDateTime, to: NaiveDateTime) -> Option<DateTime<Tz>> {
        self.times.times_after(from).take_while(|&time| time <= to).find_map(|time| {
            match zone.from_local_datetime(&time) {
                MappedLocalTime::Ambiguous(_, second) => Some(second),
                _ => None,
            }
        })
    }
}

impl FromStr for Cron {
    type Err = CronError;

    fn from_str(expression: &str) -> Result<Self, CronError> {
        Self::parse(expression)
    }
}
