//! Intervals as text, in PostgreSQL's default style.

use super::calendar::{SECOND_MICROS, format_clock, infinity, parse_clock, parse_seconds};
use crate::value::Interval;

pub(super) fn format(interval: Interval) -> String {
    match interval {
        Interval::INFINITY => return "infinity".to_owned(),
        Interval::NEG_INFINITY => return "-infinity".to_owned(),
        _ => {}
    }
    let mut parts = Vec::new();
    // In the SQL standard's style, a leading minus would also cover later parts that have no sign.
    let mut plus = "";
    for (count, unit) in [(interval.months / 12, "year"), (interval.months % 12, "mon"), (interval.days, "day")] {
        if count != 0 {
            parts.push(format!(
                "{}{count} {unit}{}",
                if count > 0 { plus } else { "" },
                if count == 1 { "" } else { "s" }
            ));
            plus = if count < 0 { "+" } else { "" };
        }
    }
    if interval.micros == i64::MIN {
        // PostgreSQL prints this one as a clock, but cannot read that back.
        parts.push(format!("{} microseconds", interval.micros));
    } else if interval.micros != 0 || parts.is_empty() {
        parts.push(format!("{}{}", if interval.micros > 0 { plus } else { "" }, format_clock(interval.micros)));
    }
    parts.join(" ")
}

/// Reads counts with their units and a clock, each with its own sign. Only seconds may have a fraction.
pub(super) fn parse(text: &str) -> Option<Interval> {
    if let Some(negative) = infinity(text) {
        return Some(if negative { Interval::NEG_INFINITY } else { Interval::INFINITY });
    }
    let mut months = 0_i128;
    let mut days = 0_i128;
    let mut micros = 0_i128;
    let mut words = text.split_whitespace().peekable();
    words.peek()?;
    while let Some(word) = words.next() {
        let sign = if word.starts_with('-') { -1 } else { 1 };
        let size = word.strip_prefix(['-', '+']).unwrap_or(word);
        if size.contains(':') {
            micros += sign * parse_clock(size)?;
            continue;
        }
        let count = || word.parse::<i64>().ok().map(i128::from);
        let unit = words.next()?.to_ascii_lowercase();
        match unit.strip_suffix('s').unwrap_or(&unit) {
            "year" => months += count()? * 12,
            "mon" | "month" => months += count()?,
            "week" => days += count()? * 7,
            "day" => days += count()?,
            "hour" => micros += count()? * i128::from(3600 * SECOND_MICROS),
            "min" | "minute" => micros += count()? * i128::from(60 * SECOND_MICROS),
            "sec" | "second" => micros += sign * parse_seconds(size)?,
            "microsecond" => micros += count()?,
            _ => return None,
        }
    }
    Some(Interval { months: months.try_into().ok()?, days: days.try_into().ok()?, micros: micros.try_into().ok()? })
}
