//! What a value would lose in a type that nobody declared. Such a type is not inferred, and where earlier files have
//! settled it, the value is refused.

use std::net::Ipv4Addr;

use bigdecimal::BigDecimal;
use millrace_codec::text::quote;
use millrace_model::Type;

use super::spelling::{is_digits, is_moment, is_number};

/// What text would lose as a value of `ty`.
pub(super) fn of_text(ty: &Type, text: &str) -> Option<&'static str> {
    match ty {
        _ if is_number(ty) && is_code(text) => Some("its spelling as a number"),
        _ if is_moment(ty) && is_calendar_version(text) => Some("its spelling as a date"),
        Type::Time | Type::Timestamp | Type::Timestamptz if is_finer_than_micros(text) => Some("digits as a time"),
        _ => of_number(ty, text),
    }
}

/// What a number in standard spelling would lose as a value of `ty`.
pub(super) fn of_number(ty: &Type, number: &str) -> Option<&'static str> {
    let prints_alike = |float: f64| format!("{float:e}").parse::<BigDecimal>().ok() == number.parse().ok();
    let is_long = *ty == Type::Float64 && number.len() > f64::DIGITS as usize;
    (is_long && number.parse().is_ok_and(|float| !prints_alike(float))).then_some("digits as a float")
}

pub(super) fn refusal(text: &str, loss: &str) -> String {
    format!("{} would lose {loss}; declare the column's type in `columns`", quote(text))
}

/// Such as `007`, `+4930123` or `192.168.100.200`.
fn is_code(number: &str) -> bool {
    matches!(number.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..])
        || number.strip_prefix('+').is_some_and(is_digits)
        || number.len() > 12 && number.parse::<Ipv4Addr>().is_ok()
}

/// Whether a whole number could as well be a code: `1.100.200`, `555 123 456` or `12E3`.
pub(super) fn may_be_code(number: &str) -> bool {
    let has_bare_exponent = number.split_once(['e', 'E']).is_some_and(|(a, b)| is_digits(a) && is_digits(b));
    has_bare_exponent || number.contains(' ') || number.matches('.').count() > 1
}

/// Such as `2024.1.5`. A date with the year first has two digits for the month and the day.
fn is_calendar_version(text: &str) -> bool {
    text.len() < "2024.01.05".len() && text.find('.') == Some(4)
}

fn is_finer_than_micros(time: &str) -> bool {
    let fraction = time.rsplit_once('.').map_or("", |(_, fraction)| fraction);
    fraction.bytes().take_while(u8::is_ascii_digit).skip(6).any(|digit| digit != b'0')
}
