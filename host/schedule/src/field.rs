//! Reads one field of an expression into the values that it lists.
//!
//! croner is given only such lists. It has no ranges that wrap, `L-3` or bare `L` weekday, and its errors do not
//! name the field.

use std::collections::BTreeSet;

use crate::CronError;

/// The values that a field can have.
pub(crate) struct Field {
    name: &'static str,
    min: u32,
    max: u32,
    /// After how many values the first comes again, if it does.
    period: Option<u32>,
    /// The names of the values from `min` on.
    names: &'static [&'static str],
}

const MONTH_NAMES: &[&str] = &[
    "JANUARY",
    "FEBRUARY",
    "MARCH",
    "APRIL",
    "MAY",
    "JUNE",
    "JULY",
    "AUGUST",
    "SEPTEMBER",
    "OCTOBER",
    "NOVEMBER",
    "DECEMBER",
];
const WEEKDAY_NAMES: &[&str] = &["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];

pub(crate) const SECOND: Field = Field { name: "second", min: 0, max: 59, period: Some(60), names: &[] };
pub(crate) const MINUTE: Field = Field { name: "minute", ..SECOND };
pub(crate) const HOUR: Field = Field { name: "hour", min: 0, max: 23, period: Some(24), names: &[] };
const DAY: Field = Field { name: "day", min: 1, max: 31, period: Some(31), names: &[] };
pub(crate) const MONTH: Field = Field { name: "month", min: 1, max: 12, period: Some(12), names: MONTH_NAMES };
pub(crate) const QUARTZ_WEEKDAY: Field =
    Field { name: "weekday", min: 1, max: 7, period: Some(7), names: WEEKDAY_NAMES };
pub(crate) const UNIX_WEEKDAY: Field = Field { min: 0, ..QUARTZ_WEEKDAY };
pub(crate) const YEAR: Field = Field { name: "year", min: 1970, max: 2199, period: None, names: &[] };

/// The days of a month.
#[derive(Default)]
pub(crate) struct Days {
    /// As croner writes them.
    plain: BTreeSet<String>,
    /// How many days before the last, and `W` if the nearest weekday is meant.
    before_last: BTreeSet<(u32, &'static str)>,
}

impl Days {
    pub fn parse(text: &str) -> Result<Self, CronError> {
        let mut days = Self::default();
        DAY.each_item(text, |item| {
            let (day, nearest) = item.strip_suffix('W').map_or((item, ""), |day| (day, "W"));
            if let Some(offset) = day.strip_prefix("L-") {
                let offset = number(offset).filter(|&offset| offset <= 30).ok_or("after `L-` come 0 to 30 days")?;
                days.before_last.insert((offset, nearest));
            } else if day == "L" {
                days.plain.insert(item.into());
            } else if nearest.is_empty() {
                days.plain.extend(DAY.expand(item)?.map(|day| day.to_string()));
            } else {
                days.plain
                    .insert(format!("{}W", DAY.value(day).map_err(|_| "before `W` comes one day, 1 to 31 or `L`")?));
            }
            Ok(())
        })?;
        Ok(days)
    }

    /// Lists for croner, each with the length of the months that it is for, if not for all.
    pub fn lists(&self) -> Vec<(Option<u32>, BTreeSet<String>)> {
        let counted_back = (28..=31).map(|length| {
            let within = self.before_last.iter().filter(|(offset, _)| *offset < length);
            (Some(length), within.map(|(offset, nearest)| format!("{}{nearest}", length - offset)).collect())
        });
        [(None, self.plain.clone())].into_iter().chain(counted_back).collect()
    }
}

impl Field {
    /// The values, as croner writes them.
    pub fn parse(&self, text: &str) -> Result<BTreeSet<String>, CronError> {
        let mut values = BTreeSet::new();
        self.each_item(text, |item| {
            values.extend(self.expand(item)?.map(|value| value.to_string()));
            Ok(())
        })?;
        Ok(values)
    }

    /// Weekdays as croner writes them, with Sunday as 0.
    pub fn parse_weekdays(&self, text: &str) -> Result<BTreeSet<String>, CronError> {
        let from_sunday = |value: u32| (value - self.min) % 7;
        let mut values = BTreeSet::new();
        self.each_item(text, |item| {
            if item == "L" {
                values.insert("6".into());
            } else if let Some(weekday) = item.strip_suffix('L') {
                values.insert(format!("{}#L", from_sunday(self.value(weekday)?)));
            } else if let Some((weekday, nth)) = item.split_once('#') {
                let nth = number(nth).filter(|nth| (1..=5).contains(nth)).ok_or("after `#` comes 1 to 5")?;
                values.insert(format!("{}#{nth}", from_sunday(self.value(weekday)?)));
            } else {
                values.extend(self.expand(item)?.map(|value| from_sunday(value).to_string()));
            }
            Ok(())
        })?;
        Ok(values)
    }

    fn each_item(&self, text: &str, mut read: impl FnMut(&str) -> Result<(), String>) -> Result<(), CronError> {
        let refuse = |item: &str, problem| CronError::Field { field: self.name, item: item.into(), problem };
        text.split(',').try_for_each(|item| match item {
            "" => Err(refuse(text, "a comma needs a value on each side, with no space".into())),
            _ => read(&item.to_ascii_uppercase()).map_err(|problem| refuse(item, problem)),
        })
    }

    /// The values of `*`, `a` or `a-b`, each with an optional `/step`.
    fn expand(&self, item: &str) -> Result<impl Iterator<Item = u32>, String> {
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let (first, mut last) = match range.split_once('-') {
            Some((first, last)) => (self.value(first)?, self.value(last)?),
            None if matches!(range, "*" | "") => (self.min, self.max),
            None if step.is_some() => (self.value(range)?, self.max),
            None => (self.value(range)?, self.value(range)?),
        };
        if last < first {
            last += self.period.ok_or("the range ends before it begins")?;
        }
        let period = self.period.unwrap_or(self.max - self.min + 1);
        let step = step.map_or(Some(1), number).filter(|step| (1..=period).contains(step));
        let step = step.ok_or_else(|| format!("after `/` comes a step of 1 to {period}"))?;
        Ok((first..=last).step_by(step as usize).map(move |value| self.min + (value - self.min) % period))
    }

    fn value(&self, text: &str) -> Result<u32, String> {
        let named = (self.min..).zip(self.names).find(|(_, name)| text.len() >= 3 && name.starts_with(text));
        let value = named.map(|(value, _)| value).or_else(|| number(text));
        value.filter(|value| (self.min..=self.max).contains(value)).ok_or_else(|| match self.names {
            _ if text == "?" => "`?` stands alone, as the day or the weekday".into(),
            [first, .., last] => format!("expected {} to {}, or {} to {}", self.min, self.max, &first[..3], &last[..3]),
            _ => format!("expected {} to {}", self.min, self.max),
        })
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
