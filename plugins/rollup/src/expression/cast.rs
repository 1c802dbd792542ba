//! Casts that need no zone.

use exact::Exact;
use jiff::{fmt::temporal::Pieces, tz::Offset};
use millrace_plugin::Type;

use super::{Fault, Value, arithmetic::integer};
use crate::calendar::{DAY, SECOND, Zone, civil, is_infinite, parse_interval};

const NO_NUMBER: Fault = Fault::Invalid("the value is not a number of the type that it is cast to");

pub fn cast(value: Value<'_>, from: Type, to: Type) -> Result<Value<'_>, Fault> {
    let is_float = matches!(to, Type::Float32 | Type::Float64);
    match &value {
        Value::Integer(number) => match (from, to) {
            (Type::Bool, Type::Text) => Ok((*number != 0).to_string().into()),
            (Type::Date, Type::Text) => Ok(show_date(*number).into()),
            (Type::Date, _) => midnight(*number).map(Value::Integer),
            (_, Type::Date) => Ok(Value::Integer(day_of(*number))),
            (_, Type::Text) => Ok(number.to_string().into()),
            (_, Type::Bool) => Ok((*number != 0).into()),
            (_, Type::Numeric) => Ok(Exact::from(*number).into()),
            (_, Type::Float32) => Ok(Value::Float((*number as f32).into())),
            (_, Type::Float64) => Ok(Value::Float(*number as f64)),
            _ => integer(*number, to),
        },
        Value::Float(number) if to == Type::Float32 => narrowed(*number, (*number as f32).into()),
        Value::Float(_) if is_float => Ok(value),
        Value::Float(number) if to == Type::Numeric => Ok(decimal(*number, from)?.into()),
        Value::Float(number) => {
            let whole = number.round_ties_even();
            let fits = (i64::MIN as f64..i64::MAX as f64).contains(&whole);
            if fits { integer(whole as i64, to) } else { Err(Fault::OUT_OF_RANGE) }
        }
        Value::Numeric(number) if to == Type::Text => Ok(number.to_string().into()),
        Value::Numeric(number) if is_float => parse(&number.to_string(), to),
        Value::Numeric(number) => integer(number.to_integer().ok_or(Fault::OUT_OF_RANGE)?, to),
        Value::Bytes(bytes) if from == Type::Uuid => Ok(show_uuid(bytes).into()),
        Value::Bytes(_) if to == Type::Text => Ok(value),
        Value::Bytes(_) if from == Type::Json => match (value.text(), to) {
            (truth @ ("true" | "false"), Type::Bool) => Ok((truth == "true").into()),
            (_, Type::Bool) => Err(Fault::Invalid("the JSON value is not a boolean")),
            (number, Type::Numeric) => parse(number, to),
            (number, _) => cast(parse(number, Type::Numeric)?, Type::Numeric, to),
        },
        _ => parse(value.text(), to),
    }
}

pub fn within_precision(value: Value<'_>, digits: u32) -> Result<Value<'_>, Fault> {
    if matches!(&value, Value::Numeric(number) if number.fits(digits)) { Ok(value) } else { Err(Fault::OUT_OF_RANGE) }
}

fn parse(text: &str, to: Type) -> Result<Value<'static>, Fault> {
    let text = text.trim_ascii();
    match to {
        Type::Float32 | Type::Float64 => {
            let number = if to == Type::Float32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
            let number = number.or(Err(NO_NUMBER))?;
            let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
            if mantissa.contains(|c| matches!(c, '1'..='9')) { narrowed(1.0, number) } else { Ok(Value::Float(number)) }
        }
        Type::Numeric if !text.contains(|c: char| c.is_ascii_digit()) => {
            Ok(Exact::Special(text.parse().or(Err(NO_NUMBER))?).into())
        }
        Type::Numeric => Ok(Exact::parse(text.as_bytes()).map_err(Fault::Invalid)?.into()),
        Type::Bool => {
            let text = text.to_ascii_lowercase();
            let begins = |words: [&str; 4]| words.iter().any(|word| word.starts_with(&text));
            match (begins(["true", "yes", "on", "1"]), begins(["false", "no", "off", "0"])) {
                (yes, no) if yes == no => Err(Fault::Invalid("the text is not a boolean")),
                (yes, _) => Ok(yes.into()),
            }
        }
        Type::Uuid => {
            let digits =
                text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text).replace('-', "");
            let number = u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32 && !digits.contains('+'));
            Ok(Value::Bytes(number.ok_or(Fault::Invalid("the text is not a uuid"))?.to_be_bytes().to_vec().into()))
        }
        Type::Date => Ok(Value::Integer(day_of(parse_time(text, None)?))),
        Type::Timestamp => parse_time(text, None).map(Value::Integer),
        Type::Interval => {
            let fault = Fault::Invalid("the text is not whole numbers with units, such as '1 day 12 hours'");
            parse_interval(text).map(Value::Interval).ok_or(fault)
        }
        _ => integer(text.parse().or(Err(NO_NUMBER))?, to),
    }
}

/// An instant if there is a zone for text without an offset, and otherwise the time on the wall clock.
pub fn parse_time(text: &str, zone: Option<&Zone>) -> Result<i64, Fault> {
    const FAULT: Fault = Fault::Invalid("the text is not a time as ISO 8601 writes it");
    let pieces = match text.trim_ascii() {
        "infinity" => return Ok(i64::MAX),
        "-infinity" => return Ok(i64::MIN),
        text => Pieces::parse(text).or(Err(FAULT))?,
    };
    let time = Offset::UTC.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).or(Err(FAULT))?;
    let wall = time.as_second() * SECOND + (f64::from(time.subsec_nanosecond()) / 1000.0).round_ties_even() as i64;
    Ok(match (zone, pieces.to_numeric_offset()) {
        (None, _) => wall,
        (Some(_), Some(offset)) => wall - i64::from(offset.seconds()) * SECOND,
        (Some(zone), None) => zone.instant(wall),
    })
}

/// Fails if a number has become zero or an infinity only because its type is too narrow.
fn narrowed(wide: f64, narrow: f64) -> Result<Value<'static>, Fault> {
    let is_lost = wide.is_finite() && wide != 0.0 && (narrow == 0.0 || narrow.is_infinite());
    if is_lost { Err(Fault::OUT_OF_RANGE) } else { Ok(Value::Float(narrow)) }
}

/// To the significant digits that a float of that type always keeps.
fn decimal(number: f64, from: Type) -> Result<Exact, Fault> {
    if !number.is_finite() {
        return Ok(Exact::Special(number));
    }
    let places = if from == Type::Float32 { 5 } else { 14 };
    Ok(Exact::parse(format!("{number:.places$e}").as_bytes()).map_err(Fault::Invalid)?.trimmed())
}

pub fn midnight(day: i64) -> Result<i64, Fault> {
    match day as i32 {
        i32::MIN => Ok(i64::MIN),
        i32::MAX => Ok(i64::MAX),
        _ => day.checked_mul(DAY).ok_or(Fault::OUT_OF_RANGE),
    }
}

fn day_of(time: i64) -> i64 {
    if is_infinite(time) { time.clamp(i32::MIN.into(), i32::MAX.into()) } else { time.div_euclid(DAY) }
}

fn show_date(day: i64) -> String {
    let (year, date) = civil(day);
    match day as i32 {
        i32::MIN => "-infinity".into(),
        i32::MAX => "infinity".into(),
        _ if year > 0 => format!("{year:04}-{:02}-{:02}", date.month(), date.day()),
        _ => format!("{:04}-{:02}-{:02} BC", 1 - year, date.month(), date.day()),
    }
}

fn show_uuid(bytes: &[u8]) -> String {
    let mut text = format!("{:032x}", u128::from_be_bytes(bytes.try_into().unwrap_or_default()));
    [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
    text
}
