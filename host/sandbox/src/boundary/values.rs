//! Checks the types whose values are not just any bytes.

use arrow::{
    array::{Array, AsArray},
    datatypes::Time64MicrosecondType,
};
use millrace_model::Type;

const MICROS_A_DAY: i64 = 86_400_000_000;

/// Checks every value that is not null, whether a row uses it or not. The error shows no value, since logs must not.
pub fn check_values(array: &dyn Array, ty: &Type) -> Result<(), String> {
    let (first_bad, fault) = match ty {
        Type::Numeric => (
            first_bad(array.as_string::<i32>(), is_numeric),
            "is not a decimal number with at most 131072 digits before the point and 16383 after it",
        ),
        Type::Bits => (
            first_bad(array.as_binary::<i32>(), is_bits),
            "is not a count of 0 to 7 unused bits followed by bytes that end in so many zeros",
        ),
        Type::Time => (
            first_bad(array.as_primitive::<Time64MicrosecondType>(), |time| (0..=MICROS_A_DAY).contains(&time)),
            "is not a time from 00:00:00 to 24:00:00",
        ),
        _ => return Ok(()),
    };
    first_bad.map_or(Ok(()), |index| Err(format!("value {index} {fault}")))
}

fn first_bad<T>(values: impl IntoIterator<Item = Option<T>>, good: impl Fn(T) -> bool) -> Option<usize> {
    values.into_iter().position(|value| value.is_some_and(|value| !good(value)))
}

/// Within PostgreSQL's range, which also keeps an exponent from standing for gigabytes of digits.
fn is_numeric(text: &str) -> bool {
    if matches!(text, "NaN" | "Infinity" | "-Infinity") {
        return true;
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let Ok(exponent) = exponent.parse::<i32>().map(i64::from) else { return false };
    whole.len() + fraction.len() > 0
        && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        && whole.len() as i64 + exponent <= 131_072
        && fraction.len() as i64 - exponent <= 16_383
}

fn is_bits(bytes: &[u8]) -> bool {
    match *bytes {
        [] => false,
        [unused] => unused == 0,
        [unused, .., last] => unused < 8 && last.trailing_zeros() >= u32::from(unused),
    }
}
