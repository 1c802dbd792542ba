//! Arithmetic on times, and their fields.

use exact::Exact;
use millrace_plugin::{IntervalValue, Type};

use super::{Fault, Value, cast::midnight};
use crate::calendar::{DAY, HOUR, MINUTE, SECOND, Zone, civil, first_day, is_infinite, month_of};

/// Months, then days, on the zone's clock; then the rest. A month that is too short gives its last day.
pub fn add(mut time: i64, interval: &Value, zone: &Zone) -> Option<i64> {
    let Value::Interval(interval) = interval else { unreachable!("the type was checked") };
    if is_infinite(time) {
        return Some(time);
    }
    if interval.months != 0 {
        let wall = zone.wall(time);
        let day = wall.div_euclid(DAY);
        let month = month_of(day) + i64::from(interval.months);
        let moved = (first_day(month) + day - first_day(month_of(day))).min(first_day(month + 1) - 1);
        time = zone.instant(wall.checked_add((moved - day).checked_mul(DAY)?)?);
    }
    if interval.days != 0 {
        time = zone.instant(zone.wall(time).checked_add(i64::from(interval.days).checked_mul(DAY)?)?);
    }
    time.checked_add(interval.microseconds)
}

/// Days between dates, or an interval of days and the rest between times.
pub fn elapsed(end: i64, start: i64, ty: Type) -> Result<Value<'static>, Fault> {
    if !is_finite(end, ty) || !is_finite(start, ty) {
        return Err(Fault::Invalid("an infinite time cannot be subtracted"));
    }
    let length = end.checked_sub(start).ok_or(Fault::OUT_OF_RANGE)?;
    Ok(match ty {
        Type::Date => Value::Integer(length),
        _ => Value::Interval(IntervalValue { months: 0, days: (length / DAY) as i32, microseconds: length % DAY }),
    })
}

fn is_finite(time: i64, ty: Type) -> bool {
    if ty == Type::Date { !midnight(time).is_ok_and(is_infinite) } else { !is_infinite(time) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Epoch,
    Year,
    Quarter,
    Month,
    Week,
    Day,
    DayOfYear,
    DayOfWeek,
    IsoDayOfWeek,
    Hour,
    Minute,
    Second,
}

impl Field {
    pub fn of(self, value: &Value, ty: Type) -> Value<'static> {
        let time = match value {
            Value::Interval(IntervalValue { months, days, microseconds }) => {
                let quarter_days =
                    i128::from(months / 12) * 1461 + (i128::from(months % 12) * 30 + i128::from(*days)) * 4;
                return Exact::Small(quarter_days * i128::from(DAY / 4) + i128::from(*microseconds), 6).into();
            }
            other => other.integer(),
        };
        if !is_finite(time, ty) {
            let infinity = Exact::Special(f64::INFINITY.copysign(time as f64));
            return if matches!(self, Self::Epoch | Self::Year) { infinity.into() } else { Value::Null };
        }
        let (year, date) = civil(if ty == Type::Date { time } else { time.div_euclid(DAY) });
        let whole = match self {
            Self::Epoch if ty == Type::Date => time * (DAY / SECOND),
            Self::Epoch => return Exact::Small(time.into(), 6).into(),
            Self::Second => return Exact::Small(time.rem_euclid(MINUTE).into(), 6).into(),
            // There was no year 0.
            Self::Year => year - i64::from(year <= 0),
            Self::Quarter => i64::from(date.month() + 2) / 3,
            Self::Month => date.month().into(),
            Self::Week => date.iso_week_date().week().into(),
            Self::Day => date.day().into(),
            Self::DayOfYear => date.day_of_year().into(),
            Self::DayOfWeek => date.weekday().to_sunday_zero_offset().into(),
            Self::IsoDayOfWeek => date.weekday().to_monday_one_offset().into(),
            Self::Hour => time.rem_euclid(DAY) / HOUR,
            Self::Minute => time.rem_euclid(HOUR) / MINUTE,
        };
        Exact::from(whole).into()
    }
}
