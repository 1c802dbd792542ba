//! The times that an expression names on a clock that is never changed.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDateTime, NaiveTime};
use croner::parser::CronParser;

use crate::{
    CronError,
    field::{Days, HOUR, MINUTE, MONTH, QUARTZ_WEEKDAY, SECOND, UNIX_WEEKDAY, YEAR},
};

#[derive(Clone, Debug)]
pub(crate) struct WallClock {
    /// A time is named if any of these has it.
    patterns: Vec<Pattern>,
    pub is_every_hour: bool,
    /// Whether the minutes are written as an interval, with `*` or `/`.
    pub has_minute_interval: bool,
}

#[derive(Clone, Debug)]
struct Pattern {
    cron: croner::Cron,
    /// If given, only months of this many days count.
    month_length: Option<u32>,
}

impl WallClock {
    pub fn parse(expression: &str) -> Result<Self, CronError> {
        let fields: Vec<&str> = without_nickname(expression.trim())?.split_whitespace().collect();
        let (is_quartz, [second, minute, hour, day, month, weekday, year]) = match fields[..] {
            [minute, hour, day, month, weekday] => (false, ["0", minute, hour, day, month, weekday, "*"]),
            [second, minute, hour, day, month, weekday] => (true, [second, minute, hour, day, month, weekday, "*"]),
            _ => (true, fields[..].try_into().map_err(|_| CronError::FieldCount(fields.len()))?),
        };
        let any = |field| if field == "?" { "*" } else { field };
        let seconds = SECOND.parse(second)?;
        let minutes = MINUTE.parse(minute)?;
        let hours = HOUR.parse(hour)?;
        let days = Days::parse(any(day))?;
        let months = MONTH.parse(month)?;
        let weekdays = if is_quartz { QUARTZ_WEEKDAY } else { UNIX_WEEKDAY }.parse_weekdays(any(weekday))?;
        let years = YEAR.parse(year)?;
        if is_quartz {
            check_quartz_days(day, weekday)?;
        }

        // Unix cron takes a day that is in either field, unless one of them begins with `*`.
        let every_weekday = UNIX_WEEKDAY.parse_weekdays("*")?;
        let mut choices = Vec::new();
        let weekdays = if any(day).starts_with('*') || any(weekday).starts_with('*') {
            &weekdays
        } else {
            choices.extend(Days::parse("*")?.lists().into_iter().map(|days| (days, &weekdays)));
            &every_weekday
        };
        choices.extend(days.lists().into_iter().map(|days| (days, weekdays)));

        let parser = CronParser::builder().dom_and_dow(true).build();
        let patterns =
            choices.iter().filter(|((_, days), _)| !days.is_empty()).map(|((month_length, days), weekdays)| {
                let lists = [&seconds, &minutes, &hours, days, &months, weekdays, &years].map(list);
                let cron = parser.parse(&lists.join(" ")).expect("the lists hold only values that were checked");
                Pattern { cron, month_length: *month_length }
            });
        Ok(Self {
            patterns: patterns.collect(),
            is_every_hour: hours.len() == 24,
            has_minute_interval: minute.contains(['*', '/']),
        })
    }

    /// The times after `time`, in order.
    pub fn times_after(&self, time: NaiveDateTime) -> impl Iterator<Item = NaiveDateTime> {
        let next = |time: &NaiveDateTime| self.patterns.iter().filter_map(|pattern| pattern.next_after(*time)).min();
        std::iter::successors(next(&time), next)
    }
}

impl Pattern {
    fn next_after(&self, mut time: NaiveDateTime) -> Option<NaiveDateTime> {
        loop {
            time = self.cron.find_next_occurrence(&time.and_utc(), false).ok()?.naive_utc();
            let length = time.date().num_days_in_month().into();
            if self.month_length.is_none_or(|wanted| wanted == length) {
                return Some(time);
            }
            time = time.date().with_day(length)?.and_time(NaiveTime::from_hms_opt(23, 59, 59)?);
        }
    }
}

fn without_nickname(expression: &str) -> Result<&str, CronError> {
    Ok(match expression.to_ascii_lowercase().as_str() {
        "@hourly" => "0 * * * *",
        "@daily" | "@midnight" => "0 0 * * *",
        "@weekly" => "0 0 * * SUN",
        "@monthly" => "0 0 1 * *",
        "@yearly" | "@annually" => "0 0 1 1 *",
        other if other.starts_with('@') => return Err(CronError::Nickname(expression.into())),
        _ => expression,
    })
}

/// Quartz demands one `?`. A `*` is taken in its place, unless the expression may then be of a dialect that has
/// six fields and other numbers for the weekdays.
fn check_quartz_days(day: &str, weekday: &str) -> Result<(), CronError> {
    let has_weekday_number = || weekday.split([',', '-']).any(|item| item.starts_with(|c: char| c.is_ascii_digit()));
    match (day, weekday) {
        ("?", "?") => Err(CronError::DayAndWeekday),
        ("?", _) | (_, "?" | "*") => Ok(()),
        ("*", _) if has_weekday_number() => Err(CronError::WeekdayNumbers),
        ("*", _) => Ok(()),
        _ => Err(CronError::DayAndWeekday),
    }
}

fn list(values: &BTreeSet<String>) -> String {
    values.iter().map(String::as_str).collect::<Vec<_>>().join(",")
}
