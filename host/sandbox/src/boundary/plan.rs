//! Checks a guest's answer to `open`.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use millrace_model::{Field, MergeRule, Properties, StepKind, StepPlan, TimeBucket, Type, closest_name};

use super::{
    grouping,
    records::{self, Kind},
};
use crate::{PluginError, error::malformed, text};

/// The most entries in any list of a plan: as many as a PostgreSQL table has columns.
const MOST_ENTRIES: usize = 1600;

/// The longest name, format or behaviour.
const LONGEST_LABEL_BYTES: usize = 1024;

const MOST_PROPERTY_BYTES: usize = 1 << 20;

/// Checks that a plan is consistent in itself and with the step's input.
///
/// A column that the input lacks is a fault of the settings; anything else is one of the plugin.
pub fn check_plan(raw: records::Plan, input: &[Field]) -> Result<StepPlan, PluginError> {
    check_names("reads", raw.reads.iter())?;
    check_names("drops", raw.drops.iter())?;
    check_names("output", raw.output.iter().map(|field| &field.name))?;
    check_names("key", raw.key.iter())?;
    check_names("merge", raw.merge.iter().map(|(name, _)| name))?;
    check_names("older-state-formats", raw.older_state_formats.iter().filter(|format| !format.is_empty()))?;
    check_label("state-format", &raw.state_format)?;
    check_label("behaviour", &raw.behaviour)?;
    raw.reads.iter().chain(&raw.drops).try_for_each(|name| check_input_has(input, name))?;

    let kind = match raw.kind {
        Kind::Filter => StepKind::Filter,
        Kind::Map => StepKind::Map,
        Kind::Transform => StepKind::Transform,
        Kind::Aggregator if grouping::is_stated(&raw.extensions) => StepKind::Ordered,
        Kind::Aggregator => StepKind::Aggregator,
    };
    let ordered = kind == StepKind::Ordered;
    let aggregates = kind == StepKind::Aggregator;
    let forbidden = [
        ("output", !raw.output.is_empty() && kind == StepKind::Filter),
        ("drops", !raw.drops.is_empty() && !matches!(kind, StepKind::Map | StepKind::Transform)),
        ("key", !raw.key.is_empty() && !aggregates && !ordered),
        ("merge", !raw.merge.is_empty() && !aggregates),
        ("time", raw.time.is_some() && !aggregates),
        ("ordered.*", grouping::is_stated(&raw.extensions) && !ordered),
    ];
    if let Some((part, _)) = forbidden.into_iter().find(|(_, found)| *found) {
        return Err(malformed(format!("the plan has `{part}`, which no {} may have", kind.noun())));
    }
    if let Some(hidden) = raw.drops.iter().chain(raw.output.iter().map(|f| &f.name)).find(|name| name.starts_with('#'))
    {
        return Err(malformed(format!("the plan names column `{hidden}`, but names that start with `#` are reserved")));
    }

    let output = raw.output.into_iter().map(field).collect::<Result<Vec<_>, _>>()?;
    let merge = if aggregates { merge_rules(&output, &raw.key, &raw.merge)? } else { IndexMap::new() };
    let time = raw.time.map(|time| time_bucket(time, input, &output, &raw.key)).transpose()?;
    let grouping = ordered.then(|| grouping::check(&raw.extensions, input, &output, &raw.key)).transpose()?;
    let properties = properties(raw.extensions, &output)?;
    Ok(StepPlan {
        kind,
        reads: raw.reads,
        output,
        drops: raw.drops,
        key: raw.key,
        merge,
        time,
        grouping,
        state_format: raw.state_format,
        older_state_formats: raw.older_state_formats,
        behaviour: raw.behaviour,
        properties,
    })
}

/// Other extensions, and those of columns that the step does not make, are ignored.
fn properties(
    extensions: Vec<(String, String)>,
    output: &[Field],
) -> Result<BTreeMap<String, Properties>, PluginError> {
    let mut properties: BTreeMap<String, Properties> = BTreeMap::new();
    let mut bytes = 0;
    for (name, value) in extensions {
        let Some((property, column)) = name.strip_prefix("output.").and_then(|name| name.split_once('.')) else {
            continue;
        };
        bytes += name.len() + value.len();
        if bytes > MOST_PROPERTY_BYTES {
            return Err(malformed(format!("the properties of the plan's columns pass {MOST_PROPERTY_BYTES} bytes")));
        }
        if output.iter().any(|field| field.name == column) {
            properties.entry(column.to_owned()).or_default().insert(property.to_owned(), value);
        }
    }
    Ok(properties)
}

/// Names that pass can be shown and stored as they are.
pub(super) fn check_names<'a>(part: &str, names: impl Iterator<Item = &'a String>) -> Result<(), PluginError> {
    let mut seen = HashSet::new();
    for name in names {
        check_label(part, name)?;
        if name.is_empty() {
            return Err(malformed(format!("the plan's `{part}` has an empty name")));
        }
        if !seen.insert(name) {
            return Err(malformed(format!("the plan's `{part}` has `{name}` twice")));
        }
        if seen.len() > MOST_ENTRIES {
            return Err(malformed(format!("the plan's `{part}` has more than {MOST_ENTRIES} entries")));
        }
    }
    Ok(())
}

fn check_label(part: &str, label: &str) -> Result<(), PluginError> {
    if label.len() > LONGEST_LABEL_BYTES || label.contains(text::steers) {
        return Err(malformed(format!(
            "`{}` in the plan's `{part}` has a control character or more than {LONGEST_LABEL_BYTES} bytes",
            text::name(label)
        )));
    }
    Ok(())
}

pub(super) fn check_input_has(input: &[Field], name: &str) -> Result<(), PluginError> {
    let names = input.iter().map(|field| field.name.as_str());
    if names.clone().any(|known| known == name) {
        return Ok(());
    }
    let hint = closest_name(name, names).map(|close| format!("; the closest name is `{close}`")).unwrap_or_default();
    Err(PluginError::Settings(format!("the plugin needs a column `{name}`, which its input does not have{hint}")))
}

fn field(raw: records::Field) -> Result<Field, PluginError> {
    let ty =
        text::name(&raw.type_name).parse().map_err(|fault| malformed(format!("column `{}`: {fault}", raw.name)))?;
    Ok(Field::new(raw.name, ty))
}

/// The rules, in the order of the output.
fn merge_rules(
    output: &[Field],
    key: &[String],
    rules: &[(String, String)],
) -> Result<IndexMap<String, MergeRule>, PluginError> {
    if output.is_empty() {
        return Err(malformed("the aggregator has no output columns"));
    }
    let mut named = key.iter().chain(rules.iter().map(|(name, _)| name));
    if let Some(name) = named.find(|name| !output.iter().any(|field| field.name == **name)) {
        return Err(malformed(format!("`{name}` is a key or has a merge rule, but is not an output column")));
    }
    let mut checked = IndexMap::new();
    for Field { name, ty } in output {
        let rule = match (key.contains(name), rules.iter().find(|(ruled, _)| ruled == name)) {
            (true, None) => continue,
            (true, Some(_)) => Err("it is a key and also has a merge rule".to_owned()),
            (false, None) => Err("it is not a key and has no merge rule".to_owned()),
            (false, Some((_, rule))) => match text::name(rule).parse::<MergeRule>() {
                Ok(rule) if rule.suits(ty) => Ok(rule),
                Ok(rule) => Err(format!("the merge rule `{rule}` does not suit its type, {ty}")),
                Err(unknown) => Err(format!("its merge rule is an {unknown}")),
            },
        };
        checked.insert(name.clone(), rule.map_err(|fault| malformed(format!("column `{name}`: {fault}")))?);
    }
    Ok(checked)
}

fn time_bucket(
    raw: records::TimeBucket,
    input: &[Field],
    output: &[Field],
    key: &[String],
) -> Result<TimeBucket, PluginError> {
    let wrong = |fault: String| malformed(format!("the plan's time bucket: {fault}"));
    let is_time = |field: &Field| matches!(field.ty, Type::Date | Type::Timestamp | Type::Timestamptz);
    if !key.contains(&raw.column) || !output.iter().any(|field| field.name == raw.column && is_time(field)) {
        return Err(wrong(format!("`{}` is not a key column of dates or timestamps", text::name(&raw.column))));
    }
    check_label("time", &raw.source)?;
    check_input_has(input, &raw.source)?;
    Ok(TimeBucket {
        column: raw.column,
        grain: text::name(&raw.grain).parse().map_err(|unknown| wrong(format!("its grain is an {unknown}")))?,
        zone: text::name(&raw.zone).parse().map_err(wrong)?,
        source: raw.source,
    })
}
