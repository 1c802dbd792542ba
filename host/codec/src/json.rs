//! Values as natural JSON.
//!
//! Booleans, numbers, arrays and `json` are themselves, timestamps are RFC 3339, and the rest are strings as in
//! [`text`]. So is a number that JSON's readers would change, such as `NaN` or the numeric `12.50`.

use std::borrow::Borrow;

use arrow::array::ArrayRef;
use millrace_model::{Column, Type};
use serde_json::{Number, Value as Json, value::RawValue};

use crate::{
    CellError,
    text::{self, Parser, calendar::format_timestamp},
    value::Value,
};

/// A row's value. A `json` value is parsed, which rounds its longest numbers; [`to_string`] keeps them.
pub fn to_value(ty: &Type, column: &Column, row: usize) -> Json {
    natural(ty, &Value::at(ty, &column.values, column.entry(row)))
}

/// A row's value as JSON text, in which a `json` value stands as it was written.
pub fn to_string(ty: &Type, column: &Column, row: usize) -> String {
    verbatim(ty, &Value::at(ty, &column.values, column.entry(row)))
}

/// Reads what [`to_value`] gives. A string may also spell a value as [`text::parse`] reads it, unless `ty` is
/// `json`. The error names no column.
pub fn parse(ty: &Type, values: impl IntoIterator<Item = impl Borrow<Json>>) -> Result<ArrayRef, CellError> {
    let mut parser = Parser::new(ty);
    for (row, value) in values.into_iter().enumerate() {
        let raw = serde_json::value::to_raw_value(value.borrow()).expect("a JSON value can be written");
        parser.push_json(&raw).map_err(|message| CellError::new(row, "", message))?;
    }
    Ok(parser.finish())
}

fn natural(ty: &Type, value: &Value<'_>) -> Json {
    match (value, ty) {
        (Value::Null, _) => Json::Null,
        (Value::Bool(value), _) => (*value).into(),
        (Value::Int(micros), Type::Timestamp) => format_timestamp(*micros, 'T', "").into(),
        (Value::Int(micros), Type::Timestamptz) => format_timestamp(*micros, 'T', "Z").into(),
        (Value::Int(number), _) if ty.is_integer() => (*number).into(),
        (Value::Float64(number), _) if number.is_finite() => (*number).into(),
        // Through its digits, or 0.1 would show as 0.10000000149011612.
        (Value::Float32(number), _) if number.is_finite() => number.to_string().parse::<f64>().ok().into(),
        (Value::Text(decimal), Type::Numeric) => match decimal.parse::<Number>() {
            Ok(number) if number.to_string() == **decimal => number.into(),
            _ => (**decimal).into(),
        },
        (Value::Text(json), Type::Json) => serde_json::from_str(json).unwrap_or_else(|_| (**json).into()),
        (Value::List(items), Type::Array(item)) => items.iter().map(|value| natural(item, value)).collect(),
        _ => text::to_text(ty, value).into(),
    }
}

fn verbatim(ty: &Type, value: &Value<'_>) -> String {
    match (value, ty) {
        (Value::Text(json), Type::Json) if text::is_valid(ty, json) => json.to_string(),
        (Value::List(items), Type::Array(item)) => {
            format!("[{}]", items.iter().map(|value| verbatim(item, value)).collect::<Vec<_>>().join(","))
        }
        _ => natural(ty, value).to_string(),
    }
}

pub(crate) fn from_raw<'a>(ty: &Type, raw: &'a RawValue) -> Result<Value<'a>, String> {
    let json = raw.get();
    let broken = |error: serde_json::Error| format!("{} is not a valid {ty}: {error}", text::quote(json));
    match (json.as_bytes().first(), ty) {
        (Some(b'n'), _) => Ok(Value::Null),
        (_, Type::Json) => Ok(Value::Text(json.into())),
        (Some(b'"'), _) if !json.contains('\\') => text::to_value(ty, &json[1..json.len() - 1]),
        (Some(b'"'), _) => Ok(text::to_value(ty, &serde_json::from_str::<String>(json).map_err(broken)?)?.into_owned()),
        (Some(b'['), Type::Array(item)) => {
            let items: Vec<&RawValue> = serde_json::from_str(json).map_err(broken)?;
            items.into_iter().map(|raw| from_raw(item, raw)).collect::<Result<_, _>>().map(Value::List)
        }
        (_, Type::Array(_)) => Err(format!("{} is not a valid {ty}: expected an array", text::quote(json))),
        _ => text::to_value(ty, json),
    }
}
