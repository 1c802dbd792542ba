//! Dates and times as text, over PostgreSQL's whole range.

use chrono::{Datelike, NaiveDate};

use crate::wire::{DATES, DAY_MICROS, TIMESTAMPS};

/// The calendar repeats every 400 years, which lets chrono serve years far past its own range.
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;
pub(super) const SECOND_MICROS: i64 = 1_000_000;

pub(super) fn format_date(days: i32) -> String {
    match days {
        i32::MIN => "-infinity".to_owned(),
        i32::MAX => "infinity".to_owned(),
        _ => {
            let (day, era) = day_and_era(days.into());
            day + era
        }
    }
}

pub(crate) fn format_timestamp(micros: i64, separator: char, zone: &str) -> String {
    match micros {
        i64::MIN => "-infinity".to_owned(),
        i64::MAX => "infinity".to_owned(),
        _ => {
            let (day, era) = day_and_era(micros.div_euclid(DAY_MICROS));
            format!("{day}{separator}{}{zone}{era}", format_clock(micros.rem_euclid(DAY_MICROS)))
        }
    }
}

/// Hours, minutes and seconds, with a fraction only if there is one.
pub(super) fn format_clock(micros: i64) -> String {
    let sign = if micros < 0 { "-" } else { "" };
    let seconds = (micros / SECOND_MICROS).abs();
    let fraction = (micros % SECOND_MICROS).abs();
    let clock = format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if fraction == 0 { clock } else { format!("{clock}.{fraction:06}").trim_end_matches('0').to_owned() }
}

fn day_and_era(days: i64) -> (String, &'static str) {
    let date = NaiveDate::from_epoch_days(days.rem_euclid(CYCLE_DAYS) as i32).expect("within 400 years of 1970");
    let year = i64::from(date.year()) + days.div_euclid(CYCLE_DAYS) * CYCLE_YEARS;
    let (year, era) = if year > 0 { (year, "") } else { (1 - year, " BC") };
    (format!("{year:04}-{:02}-{:02}", date.month(), date.day()), era)
}

/// Also takes a timestamp at midnight, which is how many programs write a date.
pub(super) fn parse_date(text: &str) -> Option<i32> {
    if let Some(negative) = infinity(text) {
        return Some(if negative { i32::MIN } else { i32::MAX });
    }
    let (days, micros, offset) = parse_parts(text)?;
    (DATES.contains(&days) && micros == 0 && offset.unwrap_or(0) == 0).then_some(days as i32)
}

pub(super) fn parse_time(text: &str) -> Option<i64> {
    parse_clock(text).filter(|&micros| micros <= DAY_MICROS.into()).map(|micros| micros as i64)
}

/// Takes an offset from UTC only if `zoned`, since a wall clock would have to drop it.
pub(super) fn parse_timestamp(text: &str, zoned: bool) -> Option<i64> {
    if let Some(negative) = infinity(text) {
        return Some(if negative { i64::MIN } else { i64::MAX });
    }
    let (days, micros, offset) = parse_parts(text).filter(|(.., offset)| zoned || offset.is_none())?;
    let micros = i128::from(days) * i128::from(DAY_MICROS) + i128::from(micros - offset.unwrap_or(0));
    i64::try_from(micros).ok().filter(|micros| TIMESTAMPS.contains(micros))
}

/// If `text` is an infinity, whether it is the negative one.
pub(super) fn infinity(text: &str) -> Option<bool> {
    text.strip_prefix(['-', '+']).unwrap_or(text).eq_ignore_ascii_case("infinity").then(|| text.starts_with('-'))
}

/// Days since 1970, microseconds since midnight, and any offset from UTC in microseconds.
fn parse_parts(text: &str) -> Option<(i64, i64, Option<i64>)> {
    let before_christ = text.strip_suffix(" BC");
    let text = before_christ.unwrap_or(text);
    let (day, time) = text.split_once([' ', 'T', 't']).unwrap_or((text, "0:00"));

    let (year, rest) = day.split_once('-').filter(|(year, _)| year.len() >= 4)?;
    let (month, day) = rest.split_once('-')?;
    let year = i64::from(digits(year).filter(|&year| year > 0)?);
    let year = if before_christ.is_some() { 1 - year } else { year };
    let date = NaiveDate::from_ymd_opt(year.rem_euclid(CYCLE_YEARS) as i32, digits(month)?, digits(day)?)?;
    let days = i64::from(date.to_epoch_days()) + year.div_euclid(CYCLE_YEARS) * CYCLE_DAYS;

    let (clock, zone) = time.split_at(time.find(['+', '-', 'Z', 'z', 'U', 'G']).unwrap_or(time.len()));
    let offset = if zone.is_empty() { None } else { Some(parse_offset(zone)?) };
    Some((days, parse_time(clock.trim())?, offset))
}

fn parse_offset(zone: &str) -> Option<i64> {
    if matches!(zone, "Z" | "z" | "UTC" | "GMT") {
        return Some(0);
    }
    let size = zone.strip_prefix(['+', '-'])?;
    let micros = match size.len() {
        _ if size.contains(':') => parse_time(size)?,
        1 | 2 => i64::from(digits(size)?) * 3600 * SECOND_MICROS,
        4 => parse_time(&format!("{}:{}", size.get(..2)?, size.get(2..)?))?,
        _ => return None,
    };
    (micros < DAY_MICROS).then_some(if zone.starts_with('-') { -micros } else { micros })
}

/// The microseconds in `H:MM` or `H:MM:SS.ffffff`, with any number of hours. A leap second runs into the next minute.
pub(super) fn parse_clock(text: &str) -> Option<i128> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let minutes = i128::from(digits(hours)?) * 60 + i128::from(digits(minutes).filter(|&minutes| minutes < 60)?);
    let seconds = parse_seconds(seconds).filter(|&micros| micros < (61 * SECOND_MICROS).into())?;
    Some(minutes * 60 * i128::from(SECOND_MICROS) + seconds)
}

/// The microseconds in `S` or `S.ffffff`, rounded.
pub(super) fn parse_seconds(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    if fraction.is_empty() || !fraction.bytes().all(|c| c.is_ascii_digit()) {
        return None;
    }
    let tenths_of_micros = fraction.bytes().chain([b'0'; 7]).take(7).fold(0, |sum, c| sum * 10 + i128::from(c - b'0'));
    Some(i128::from(digits(whole)?) * i128::from(SECOND_MICROS) + (tenths_of_micros + 5) / 10)
}

fn digits(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
