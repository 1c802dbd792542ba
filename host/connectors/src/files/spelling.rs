//! Numbers and dates as people write them, respelled as the codec reads them.

use std::borrow::Cow;

use chrono::{Datelike, NaiveDate, NaiveTime};
use millrace_model::Type;

use super::{DateOrder, DecimalMark};

/// One of two ways to read a value, between which only the rest of the file or an option can decide.
pub(super) trait Convention: Copy + PartialEq {
    const BOTH: [Self; 2];
    /// The option that decides, for a message.
    const OPTION: &str;

    /// The standard spelling of `text`, if it makes sense this way.
    fn read(self, text: &str) -> Option<Cow<'_, str>>;

    fn describe(self) -> &'static str;

    fn readings(text: &str) -> [Option<Cow<'_, str>>; 2] {
        Self::BOTH.map(|convention| convention.read(text))
    }
}

pub(super) fn is_number(ty: &Type) -> bool {
    ty.is_integer() || matches!(ty, Type::Float32 | Type::Float64 | Type::Numeric)
}

pub(super) fn is_moment(ty: &Type) -> bool {
    matches!(ty, Type::Date | Type::Timestamp | Type::Timestamptz)
}

pub(super) fn is_number_or_date(text: &str) -> bool {
    DecimalMark::readings(text).iter().chain(&DateOrder::readings(text)).any(Option::is_some)
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit())
}

/// Whether `text` is an `int64` just as it would be printed.
pub(super) fn is_plain_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    is_digits(digits) && digits.len() <= i64::MAX.ilog10() as usize && (text == "0" || !digits.starts_with('0'))
}

impl Convention for DecimalMark {
    const BOTH: [Self; 2] = [Self::Point, Self::Comma];
    const OPTION: &str = "`decimal_mark` to `point` or `comma`";

    fn read(self, text: &str) -> Option<Cow<'_, str>> {
        if is_digits(text.strip_prefix('-').unwrap_or(text)) {
            return Some(text.into());
        }
        let (mark, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let negative = (text.strip_prefix(['-', '\u{2212}']))
            .or_else(|| text.strip_suffix('-'))
            .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        let size = negative.or_else(|| text.strip_prefix('+')).unwrap_or(text);
        let (mantissa, exponent) = size.split_at(size.find(['e', 'E']).unwrap_or(size.len()));
        let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));

        let sound =
            (if whole.is_empty() { !fraction.is_empty() } else { is_digits(whole) || is_grouped(whole, thousands) })
                && (fraction.is_empty() || is_digits(fraction))
                && exponent.get(1..).is_none_or(|power| is_digits(power.strip_prefix(['-', '+']).unwrap_or(power)));
        if !sound {
            return None;
        }
        if self == Self::Point && is_digits(whole) && text.strip_prefix('-').unwrap_or(text) == size {
            return Some(text.into());
        }
        let mut standard = String::from(if negative.is_some() { "-" } else { "" });
        standard.extend(whole.chars().filter(char::is_ascii_digit));
        standard.extend([if fraction.is_empty() { "" } else { "." }, fraction, exponent]);
        Some(standard.into())
    }

    fn describe(self) -> &'static str {
        if self == Self::Point { "a decimal point" } else { "a decimal comma" }
    }
}

/// Whether `whole` is digits in groups of three, or in the Indian groups of two before the last.
fn is_grouped(whole: &str, thousands: char) -> bool {
    let is_mark = |c: &char| [thousands, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'].contains(c);
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()).filter(is_mark) else { return false };
    let mut groups = whole.split(mark);
    let (Some(first), Some(last)) = (groups.next(), groups.next_back()) else { return false };
    let sized = |size: usize| first.len() <= size && groups.clone().all(|group| group.len() == size);
    whole.split(mark).all(is_digits)
        && !first.starts_with('0')
        && last.len() == 3
        && (sized(3) || mark == ',' && sized(2))
}

impl Convention for DateOrder {
    const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];
    const OPTION: &str = "`date_order` to `day_first` or `month_first`";

    fn read(self, text: &str) -> Option<Cow<'_, str>> {
        let iso = text.split_once('-').is_some_and(|(year, rest)| {
            year.len() >= 4 && is_digits(year) && rest.split_once('-').is_some_and(|(month, _)| is_digits(month))
        });
        if iso && !text.ends_with(['M', 'm']) {
            return Some(text.into());
        }
        let ordered = match self {
            Self::DayFirst => ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"],
            Self::MonthFirst => ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"],
        };
        let plain = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d, %Y", "%B %d %Y"];
        let compact = (text.len() == 8 && is_digits(text)).then_some("%Y%m%d");
        let (date, time) = ordered.into_iter().chain(plain).chain(compact).find_map(|format| {
            // A year of two digits does not say its century, nor which of the three numbers it is.
            NaiveDate::parse_and_remainder(text, format).ok().filter(|(date, _)| date.year() >= 1000)
        })?;
        if time.is_empty() {
            return Some(date.to_string().into());
        }
        let time = time.strip_prefix([' ', ',', 'T'])?.trim_start();
        Some(format!("{date} {}", clock(time)).into())
    }

    fn describe(self) -> &'static str {
        if self == Self::DayFirst { "the day first" } else { "the month first" }
    }
}

/// A time of day on the 24-hour clock.
pub(super) fn clock(text: &str) -> Cow<'_, str> {
    let formats = ["%I:%M:%S%.f %p", "%I:%M %p"].into_iter().filter(|_| text.ends_with(['M', 'm']));
    let time = formats.filter_map(|format| NaiveTime::parse_from_str(text, format).ok()).next();
    time.map_or(text.into(), |time| time.to_string().into())
}
