//! Values as text that both people and PostgreSQL read.

mod array;
pub(crate) mod calendar;
mod interval;

use std::fmt::{Display, LowerExp};

use arrow::array::{Array, ArrayRef};
use millrace_model::{Column, Type};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::{
    CellError,
    builder::Builder,
    json,
    numeric::Numeric,
    refusal::check_json,
    value::{Value, split_bits},
};

/// A value as PostgreSQL reads it back, unquoted; `NULL` for a null. Times with a zone are given in UTC.
///
/// Panics unless `array` has the Arrow type of `ty`.
pub fn format(ty: &Type, array: &dyn Array, index: usize) -> String {
    to_text(ty, &Value::at(ty, array, index))
}

/// A row's value as [`format`] gives it, or `None` for a null.
pub fn cell(ty: &Type, column: &Column, row: usize) -> Option<String> {
    (!column.is_null(row)).then(|| format(ty, &column.values, column.entry(row)))
}

/// Reads what [`format`] gives, PostgreSQL's own ISO output, and RFC 3339.
///
/// A `timestamptz` without an offset is in UTC. Fractions of a microsecond are rounded. The error names no column.
pub fn parse<'a>(ty: &Type, values: impl IntoIterator<Item = Option<&'a str>>) -> Result<ArrayRef, CellError> {
    let mut parser = Parser::new(ty);
    for (row, text) in values.into_iter().enumerate() {
        parser.push(text).map_err(|message| CellError::new(row, "", message))?;
    }
    Ok(parser.finish())
}

/// Parses values one by one into an array. A value that fails adds nothing, and its error quotes it.
pub struct Parser {
    values: Builder,
}

impl Parser {
    pub fn new(ty: &Type) -> Self {
        Self { values: Builder::new(ty) }
    }

    /// Adds a value as [`parse`] reads it.
    pub fn push(&mut self, text: Option<&str>) -> Result<(), String> {
        let value = text.map_or(Ok(Value::Null), |text| to_value(self.values.ty(), text))?;
        Ok(self.values.push(&value)?)
    }

    /// Adds a value as [`json::parse`] reads it, with every digit of its numbers.
    pub fn push_json(&mut self, json: &RawValue) -> Result<(), String> {
        let value = json::from_raw(self.values.ty(), json)?;
        Ok(self.values.push(&value)?)
    }

    /// Takes the array, and starts the next.
    pub fn finish(&mut self) -> ArrayRef {
        self.values.finish()
    }
}

/// Whether [`parse`] reads `text` as a value of type `ty`.
pub fn is_valid(ty: &Type, text: &str) -> bool {
    try_value(ty, text).is_ok()
}

/// A user's text for a message: quoted, escaped and cut short.
pub fn quote(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    let mut quoted = String::from('`');
    for c in text.chars().take(MAX_CHARS) {
        if c.is_control() { quoted.extend(c.escape_default()) } else { quoted.push(c) }
    }
    quoted + if text.chars().nth(MAX_CHARS).is_some() { "…`" } else { "`" }
}

pub(crate) fn to_text(ty: &Type, value: &Value<'_>) -> String {
    match (value, ty) {
        (Value::Null, _) => "NULL".to_owned(),
        (Value::Bool(value), _) => value.to_string(),
        (Value::Int(days), Type::Date) => calendar::format_date(*days as i32),
        (Value::Int(micros), Type::Time) => calendar::format_clock(*micros),
        (Value::Int(micros), Type::Timestamp) => calendar::format_timestamp(*micros, ' ', ""),
        (Value::Int(micros), Type::Timestamptz) => calendar::format_timestamp(*micros, ' ', "+00"),
        (Value::Int(number), _) => number.to_string(),
        (Value::Float32(number), _) => format_float(*number),
        (Value::Float64(number), _) => format_float(*number),
        (Value::Text(text), _) => text.to_string(),
        (Value::Bytes(bytes), Type::Uuid) => Uuid::from_slice(bytes).expect("a UUID has 16 bytes").to_string(),
        (Value::Bytes(stored), Type::Bits) => {
            let (length, packed) = split_bits(stored).unwrap_or_default();
            (0..length).map(|bit| if packed[bit / 8] & (0x80 >> (bit % 8)) == 0 { '0' } else { '1' }).collect()
        }
        (Value::Bytes(bytes), _) => format!("\\x{}", hex::encode(bytes)),
        (Value::Interval(value), _) => interval::format(*value),
        (Value::List(items), Type::Array(item)) => array::format(item, items),
        (Value::List(_), _) => unreachable!("only arrays have items"),
    }
}

/// The fewest digits that read back as the same float.
fn format_float<F: Copy + Into<f64> + Display + LowerExp>(number: F) -> String {
    match number.into() {
        f64::INFINITY => "Infinity".to_owned(),
        f64::NEG_INFINITY => "-Infinity".to_owned(),
        wide if wide == 0.0 || (1e-5..1e16).contains(&wide.abs()) => number.to_string(),
        _ => format!("{number:e}"),
    }
}

pub(crate) fn to_value<'a>(ty: &Type, text: &'a str) -> Result<Value<'a>, String> {
    try_value(ty, text).map_err(|cause| {
        format!("{} is not a valid {ty}: {}", quote(text), cause.as_deref().unwrap_or_else(|| expectation(ty)))
    })
}

/// The error has a cause if there is more to say than the type's [`expectation`].
fn try_value<'a>(ty: &Type, untrimmed: &'a str) -> Result<Value<'a>, Option<String>> {
    let text = untrimmed.trim();
    let value = match ty {
        Type::Text => Some(Value::Text(untrimmed.into())),
        Type::Json => check_json(untrimmed).map(|()| Some(Value::Text(untrimmed.into())))?,
        Type::Bool => parse_bool(text).map(Value::Bool),
        Type::Int16 | Type::Int32 | Type::Int64 => {
            let number = text.parse().ok().or_else(|| Numeric::parse(text).ok()?.to_integer());
            number.and_then(|number| Value::integer(ty, number))
        }
        Type::Float32 => text.parse().ok().filter(|&number| in_range(f64::from(number), text)).map(Value::Float32),
        Type::Float64 => text.parse().ok().filter(|&number| in_range(number, text)).map(Value::Float64),
        Type::Numeric => Some(Value::Text(match Numeric::parse(text).map_err(|reason| reason.to_owned())? {
            Numeric::NaN => "NaN".into(),
            Numeric::Infinite { negative } => if negative { "-Infinity" } else { "Infinity" }.into(),
            Numeric::Finite(_) => text.trim_start_matches('+').into(),
        })),
        Type::Bytes => text.strip_prefix("\\x").and_then(|hex| hex::decode(hex).ok()).map(|b| Value::Bytes(b.into())),
        Type::Uuid => Uuid::try_parse(text).ok().map(|uuid| Value::Bytes(uuid.as_bytes().to_vec().into())),
        Type::Date => calendar::parse_date(text).map(|days| Value::Int(days.into())),
        Type::Time => calendar::parse_time(text).map(Value::Int),
        Type::Timestamp => calendar::parse_timestamp(text, false).map(Value::Int),
        Type::Timestamptz => calendar::parse_timestamp(text, true).map(Value::Int),
        Type::Interval => interval::parse(text).map(Value::Interval),
        Type::Bits => parse_bits(text).map(|stored| Value::Bytes(stored.into())),
        Type::Array(item) => match array::split(text) {
            Some(items) => {
                let parse =
                    |text: Option<String>| text.map_or(Ok(Value::Null), |text| Ok(to_value(item, &text)?.into_owned()));
                Some(Value::List(items.into_iter().map(parse).collect::<Result<_, String>>()?))
            }
            None => None,
        },
    };
    value.ok_or(None)
}

fn expectation(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "expected true or false",
        Type::Int16 => "expected a whole number from -32768 to 32767",
        Type::Int32 => "expected a whole number from -2147483648 to 2147483647",
        Type::Int64 => "expected a whole number that fits 64 bits",
        Type::Float32 | Type::Float64 | Type::Numeric => "expected a number in its range, such as -12.5 or 1e-30",
        Type::Bytes => "expected \\x and pairs of hexadecimal digits",
        Type::Uuid => "expected 32 hexadecimal digits",
        Type::Date => "expected a day such as 2024-01-31",
        Type::Time => "expected a time such as 13:45:00",
        Type::Timestamp => "expected a time such as 2024-01-31 13:45:00, with no zone",
        Type::Timestamptz => "expected a time such as 2024-01-31T13:45:00Z",
        Type::Interval => "expected a span such as 1 year 2 mons 3 days 04:05:06",
        Type::Bits => "expected only 0 and 1",
        Type::Array(_) => "expected one dimension of items, such as {1,2,NULL}",
        Type::Text | Type::Json => "expected text",
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    let among = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let yes = among(["true", "t", "yes", "y", "on", "1"]);
    (yes || among(["false", "f", "no", "n", "off", "0"])).then_some(yes)
}

/// Rust's parser gives an infinity or a zero for a number past the range of its type.
fn in_range(parsed: f64, text: &str) -> bool {
    let mut mantissa = text.bytes().take_while(|c| !c.eq_ignore_ascii_case(&b'e'));
    !(parsed.is_infinite() || parsed == 0.0) || !mantissa.any(|c| matches!(c, b'1'..=b'9'))
}

fn parse_bits(text: &str) -> Option<Vec<u8>> {
    let mut stored = vec![(text.len().wrapping_neg() % 8) as u8];
    for digits in text.as_bytes().chunks(8) {
        let byte = digits.iter().try_fold(0, |byte, c| matches!(c, b'0' | b'1').then(|| byte << 1 | (c - b'0')))?;
        stored.push(byte << (8 - digits.len()));
    }
    Some(stored)
}
