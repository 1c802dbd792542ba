//! Checks the extensions by which a plan says that its step is ordered.

use std::str::FromStr;

use millrace_model::{Field, Grouping, Reach, Type};

use super::plan::{check_input_has, check_names};
use crate::{PluginError, error::malformed, text};

const BY: &str = "ordered.by";
const ORDER: &str = "ordered.order";
const NOT_NULL: &str = "ordered.not-null";
const TIME: &str = "ordered.time";
const GAP: &str = "ordered.gap";
const PRECEDING: &str = "ordered.preceding";

type Extensions = [(String, String)];

pub fn is_stated(extensions: &Extensions) -> bool {
    extensions.iter().any(|(name, _)| [BY, ORDER, NOT_NULL, TIME, GAP, PRECEDING].contains(&name.as_str()))
}

pub fn check(
    extensions: &Extensions,
    input: &[Field],
    output: &[Field],
    key: &[String],
) -> Result<Grouping, PluginError> {
    let by = columns(extensions, BY, input)?;
    let order = columns(extensions, ORDER, input)?;
    let Some(first) = order.first() else {
        return Err(malformed(format!("the plan's `{ORDER}` names no column")));
    };
    check_output(&by, output, key)?;

    let mut not_null = names(columns(extensions, NOT_NULL, input)?);
    let time = value(extensions, TIME)?;
    if let Some(time) = time {
        check_time(time, first, output)?;
        if !not_null.contains(&first.name) {
            not_null.push(first.name.clone());
        }
    }
    let reach = reach(extensions)?;
    if reach != Reach::Group && time.is_none() {
        return Err(malformed(format!("a plan with `{GAP}` or `{PRECEDING}` needs `{TIME}`")));
    }
    Ok(Grouping { by: names(by), order: names(order), time: time.map(str::to_owned), reach, not_null })
}

fn check_output(by: &[&Field], output: &[Field], key: &[String]) -> Result<(), PluginError> {
    if output.is_empty() {
        return Err(malformed("the ordered step has no output columns"));
    }
    if let Some(name) = key.iter().find(|name| !output.iter().any(|field| field.name == **name)) {
        return Err(malformed(format!("`{name}` is a key, but is not an output column")));
    }
    for &field in by {
        let Field { name, ty } = field;
        if !output.contains(field) {
            return Err(malformed(format!(
                "the plan groups by `{name}`, but has no output column `{name}` of type {ty}"
            )));
        }
        if !key.is_empty() && !key.contains(name) {
            return Err(malformed(format!("the plan groups by `{name}`, but its key lacks `{name}`")));
        }
    }
    Ok(())
}

fn check_time(time: &str, first: &Field, output: &[Field]) -> Result<(), PluginError> {
    let Field { name, ty } = first;
    if !matches!(ty, Type::Date | Type::Timestamp | Type::Timestamptz) {
        return Err(PluginError::Settings(format!("the plugin orders by a date or a timestamp, but `{name}` is {ty}")));
    }
    if !output.iter().any(|field| field.name == time && field.ty == *ty) {
        let time = text::name(time);
        return Err(malformed(format!("the plan's `{TIME}` is `{time}`, which is not an output column of type {ty}")));
    }
    Ok(())
}

fn reach(extensions: &Extensions) -> Result<Reach, PluginError> {
    match (count(extensions, GAP)?, count(extensions, PRECEDING)?) {
        (None, None) => Ok(Reach::Group),
        (Some(microseconds), None) => Ok(Reach::Gap { microseconds }),
        (None, Some(rows)) => Ok(Reach::Preceding { rows }),
        (Some(_), Some(_)) => Err(malformed(format!("the plan has both `{GAP}` and `{PRECEDING}`"))),
    }
}

fn count<T: FromStr>(extensions: &Extensions, name: &str) -> Result<Option<T>, PluginError> {
    let Some(value) = value(extensions, name)? else { return Ok(None) };
    value.parse().ok().filter(|_| !value.starts_with('-')).map(Some).ok_or_else(|| {
        let value = text::name(value);
        malformed(format!("the plan's `{name}` is `{value}`, which is negative, too large or not a whole number"))
    })
}

fn columns<'a>(extensions: &Extensions, name: &str, input: &'a [Field]) -> Result<Vec<&'a Field>, PluginError> {
    let names: Vec<String> = serde_json::from_str(value(extensions, name)?.unwrap_or("[]"))
        .map_err(|_| malformed(format!("the plan's `{name}` is not a JSON array of names")))?;
    check_names(name, names.iter())?;
    names.iter().try_for_each(|column| check_input_has(input, column))?;
    Ok(names.iter().filter_map(|column| input.iter().find(|field| field.name == *column)).collect())
}

fn names(fields: Vec<&Field>) -> Vec<String> {
    fields.into_iter().map(|field| field.name.clone()).collect()
}

fn value<'a>(extensions: &'a Extensions, name: &str) -> Result<Option<&'a str>, PluginError> {
    let mut values = extensions.iter().filter(|(known, _)| known == name).map(|(_, value)| value.as_str());
    match (values.next(), values.next()) {
        (value, None) => Ok(value),
        _ => Err(malformed(format!("the plan has `{name}` twice"))),
    }
}
