//! A time as people give it to a command or a route.

use std::str::FromStr;

use chrono::{DateTime, Datelike, Days, FixedOffset, NaiveDate, NaiveDateTime, Offset, TimeZone, Utc};
use serde::Deserialize;

use crate::Zone;

/// A date, with or without a time of day and an offset.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Time {
    local: NaiveDateTime,
    offset: Option<FixedOffset>,
}

impl Time {
    /// `zone` counts only where no offset was given. A time that its clocks show twice is the first, and one
    /// that they skip is read as if they had not yet changed.
    pub fn in_zone(self, Zone(zone): Zone) -> DateTime<Utc> {
        let of_zone = || {
            let shown = zone.offset_from_local_datetime(&self.local).earliest();
            shown.unwrap_or_else(|| zone.offset_from_utc_datetime(&(self.local - Days::new(1)))).fix()
        };
        (self.local - self.offset.unwrap_or_else(of_zone)).and_utc()
    }

    pub fn utc(self) -> DateTime<Utc> {
        self.in_zone(Zone::default())
    }
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let spaced = text.trim().replacen(['T', 't'], " ", 1);
        let zoned =
            ["%F %T%.f%#z", "%F %R%#z"].iter().find_map(|format| DateTime::parse_from_str(&spaced, format).ok());
        let local = zoned.map(|time| time.naive_local()).or_else(|| {
            let timed = ["%F %T%.f", "%F %R"].iter().find_map(|it| NaiveDateTime::parse_from_str(&spaced, it).ok());
            timed.or_else(|| Some(spaced.parse::<NaiveDate>().ok()?.into()))
        });
        // A shorter year is more likely the day of another order, as in 31-01-27.
        let local = local.filter(|time| spaced.find('-') == Some(4) && (1..=9999).contains(&time.year()));
        let local = local.ok_or("write a time such as 2027-01-31, 2027-01-31T08:00 or 2027-01-31T08:00:00+01:00")?;
        Ok(Self { local, offset: zoned.map(|time| *time.offset()) })
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let hint = if text.contains(' ') { ", and in a URL the `+` as %2B" } else { "" };
        text.parse().map_err(|form| format!("{form}{hint}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_counts_only_without_an_offset() {
        let berlin = "Europe/Berlin".parse().unwrap();
        for (text, expected) in [
            ("2027-01-31", "2027-01-30T23:00:00+00:00"),
            (" 2027-07-31 08:00 ", "2027-07-31T06:00:00+00:00"),
            ("2027-01-31T08:00:00.5Z", "2027-01-31T08:00:00.500+00:00"),
            ("2027-01-31T08:00-05", "2027-01-31T13:00:00+00:00"),
            ("2027-03-28T02:30", "2027-03-28T01:30:00+00:00"),
            ("2027-10-31T02:30", "2027-10-31T00:30:00+00:00"),
        ] {
            assert_eq!(text.parse::<Time>().unwrap().in_zone(berlin).to_rfc3339(), expected);
        }
    }

    #[test]
    fn what_could_mean_another_time_is_refused() {
        for text in ["", "31-01-27", "2027-02-30", "2027-01-31T08:00:00 01:00", "+262142-01-01", "0000-01-01"] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}
