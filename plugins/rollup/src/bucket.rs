//! Time buckets, as PostgreSQL's `date_trunc` and `date_bin` make them.

use std::{fmt, ops::Range};

use millrace_plugin::{Column, Error, Grain, Result, Type};

use crate::calendar::{CYCLE_DAYS, DAY, HOUR, MINUTE, SECOND, Zone, first_day, is_infinite, month_of, parse_interval};

/// Buckets are counted from 2001-01-01, which began both a year and a week.
const ORIGIN_DAY: i64 = 11_323;
/// A century, and a little more.
const MAX_DAYS: i64 = 36_600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    Microseconds(i64),
    Months(i64),
}

impl From<Grain> for Width {
    fn from(grain: Grain) -> Self {
        match grain {
            Grain::Second => Self::Microseconds(SECOND),
            Grain::Minute => Self::Microseconds(MINUTE),
            Grain::Hour => Self::Microseconds(HOUR),
            Grain::Day => Self::Microseconds(DAY),
            Grain::Week => Self::Microseconds(7 * DAY),
            Grain::Month => Self::Months(1),
            Grain::Quarter => Self::Months(3),
            Grain::Year => Self::Months(12),
        }
    }
}

impl Width {
    pub fn parse(text: &str) -> Result<Self> {
        let width = parse_interval(text).and_then(|interval| {
            let fixed = i64::from(interval.days).checked_mul(DAY)?.checked_add(interval.microseconds)?;
            match interval.months {
                0 => (1..=MAX_DAYS * DAY).contains(&fixed).then_some(Self::Microseconds(fixed)),
                months => (fixed == 0 && (1..=1200).contains(&months)).then_some(Self::Months(months.into())),
            }
        });
        width.ok_or_else(|| {
            Error::settings(format_args!(
                "`{text}` is no width of a bucket; write a fixed length such as '5m', '6h' or '2w', or months such as \
                 '6mo', up to a century"
            ))
        })
    }

    /// Whether each of its buckets lies within one of the other's, on the same clock.
    pub fn divides(self, other: Self) -> bool {
        match (self, other) {
            (Self::Microseconds(a), Self::Microseconds(b)) | (Self::Months(a), Self::Months(b)) => b % a == 0,
            (Self::Microseconds(a), Self::Months(_)) => DAY % a == 0,
            (Self::Months(_), Self::Microseconds(_)) => false,
        }
    }

    pub fn is_whole_days(self) -> bool {
        Self::from(Grain::Day).divides(self)
    }

    /// The longest grain that divides it.
    pub fn grain(self) -> Grain {
        Grain::ALL.iter().copied().rfind(|grain| Self::from(*grain).divides(self)).unwrap_or(Grain::Second)
    }

    /// As the host reads it.
    pub fn property(self) -> String {
        match self {
            Self::Microseconds(length) => format!("{length}us"),
            Self::Months(months) => format!("{months}mo"),
        }
    }

    pub fn from_property(text: &str) -> Option<Self> {
        let number = |unit| text.strip_suffix(unit)?.parse().ok().filter(|number| *number > 0);
        number("us").map(Self::Microseconds).or(number("mo").map(Self::Months))
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grain = self.grain();
        match (*self, Self::from(grain)) {
            (own, named) if own == named => write!(f, "{}s", grain.name()),
            (Self::Microseconds(own), Self::Microseconds(unit)) | (Self::Months(own), Self::Months(unit)) => {
                write!(f, "{}-{} buckets", own as f64 / unit as f64, grain.name())
            }
            _ => f.write_str("buckets"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bucket {
    pub width: Width,
    /// UTC for times on a wall clock, and for dates.
    pub zone: Zone,
}

impl Bucket {
    /// The start of each value's bucket, dictionary-encoded. The infinities are their own buckets.
    pub fn apply(&self, column: &Column) -> Column {
        const NULL: u32 = 0;
        let mut starts = Column::new(column.ty());
        starts.push_null();
        // Rows mostly come in order of time, so the last entry usually serves again.
        let (mut known, mut key) = (0..0, NULL);
        let key_of = |entry| {
            if column.is_null(entry) {
                return NULL;
            }
            let time = column.integer(entry);
            if !known.contains(&time) {
                key = starts.entries() as u32;
                let start;
                (known, start) = self.find(time, column.ty());
                starts.push_integer(start);
            }
            key
        };
        let keys = (0..column.rows()).map(|row| column.entry(row)).map(key_of).collect();
        starts.with_keys(keys)
    }

    /// Some values around `time` that are in its bucket, and the start of that.
    #[inline(never)]
    pub fn find(&self, time: i64, ty: Type) -> (Range<i64>, i64) {
        let finite_days = i64::from(i32::MIN) + 1..i32::MAX.into();
        match ty {
            Type::Date if finite_days.contains(&time) => {
                let days = self.days(time);
                let start = days.start.max(finite_days.start);
                (start..days.end.min(finite_days.end), start)
            }
            Type::Date => (0..0, time),
            _ => self.find_time(time),
        }
    }

    fn find_time(&self, time: i64) -> (Range<i64>, i64) {
        // The margin leaves room for the arithmetic.
        if !(i64::MIN + 2 * MAX_DAYS * DAY..i64::MAX - 2 * MAX_DAYS * DAY).contains(&time) {
            return self.find_near_the_end(time);
        }
        if self.zone == Zone::UTC {
            let bucket = self.on_wall_clock(time);
            return (bucket.clone(), bucket.start);
        }
        let offset = self.zone.offset_at(time);
        let local = self.on_wall_clock(time + offset);
        // An hour that the clocks repeat has its buckets twice.
        let start = match self.width.divides(Grain::Hour.into()) {
            true => local.start - offset,
            false => self.zone.first_instant(local.start),
        };
        let ahead = time + HOUR;
        let steady = if self.zone.offset_at(ahead) == offset { ahead } else { time + 1 };
        (time..steady.min(local.end - offset), start)
    }

    #[cold]
    fn find_near_the_end(&self, time: i64) -> (Range<i64>, i64) {
        if is_infinite(time) {
            return (0..0, time);
        }
        let cycle = time.signum() * CYCLE_DAYS * DAY;
        (0..0, self.find_time(time - cycle).1.saturating_add(cycle).max(i64::MIN + 1))
    }

    fn on_wall_clock(&self, time: i64) -> Range<i64> {
        let Width::Microseconds(length) = self.width else {
            let days = self.days(time.div_euclid(DAY));
            return days.start * DAY..days.end * DAY;
        };
        bin(time, ORIGIN_DAY * DAY, length)
    }

    /// The days of the bucket that holds a day.
    fn days(&self, day: i64) -> Range<i64> {
        match self.width {
            Width::Microseconds(length) => bin(day, ORIGIN_DAY, (length / DAY).max(1)),
            Width::Months(months) => {
                let months = bin(month_of(day), 0, months);
                first_day(months.start)..first_day(months.end)
            }
        }
    }
}

fn bin(value: i64, origin: i64, length: i64) -> Range<i64> {
    let start = value - (value - origin).rem_euclid(length);
    start..start + length
}
