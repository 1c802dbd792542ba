//! Values as TOML, written so that a case reads them back the same.

use millrace_codec::{json, text};
use millrace_model::{Batch, Column, Type};
use serde_json::Value as Json;
use toml_edit::{Datetime, InlineTable, Value};

/// A row on one line, as a case would give it.
pub(crate) fn show_row(batch: &Batch, row: usize) -> String {
    self::row(batch, row).to_string()
}

/// A row without its nulls, which TOML cannot spell.
pub(super) fn row(batch: &Batch, row: usize) -> InlineTable {
    batch.pairs().filter_map(|(field, column)| Some((&field.name, cell(&field.ty, column, row)?))).collect()
}

pub(super) fn cell(ty: &Type, column: &Column, row: usize) -> Option<Value> {
    let spelled = text::cell(ty, column, row)?;
    let natural = match (ty, json::to_value(ty, column, row)) {
        (Type::Json, _) => None,
        (Type::Array(item), _) if **item == Type::Json => None,
        (Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz, Json::String(time)) => {
            time.parse::<Datetime>().ok().map(Value::from)
        }
        (_, value) => from_json(&value),
    };
    Some(natural.unwrap_or_else(|| string(&spelled)))
}

/// `None` if it holds a null, or an integer too large for TOML.
pub(super) fn from_json(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Null => return None,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.to_string().parse().ok()?,
        Json::String(text) => string(text),
        Json::Array(items) => Value::Array(items.iter().map(from_json).collect::<Option<_>>()?),
        Json::Object(entries) => {
            Value::InlineTable(entries.iter().map(|(key, item)| Some((key, from_json(item)?))).collect::<Option<_>>()?)
        }
    })
}

/// Always on one line, where no editor or checkout can change its line endings.
pub(super) fn string(text: &str) -> Value {
    if !text.contains(['\n', '\r']) {
        return text.into();
    }
    Json::from(text).to_string().replace('\x7f', "\\u007f").parse().expect("TOML has JSON's escapes")
}

/// A setting as a project file would pass it on.
pub(super) fn setting(value: toml::Value) -> Json {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(setting).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, item)| (key, setting(item))).collect(),
    }
}
