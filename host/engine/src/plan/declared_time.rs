//! Holds an output's `time` and `grain` against what that column really has. A range of time is found in the source by
//! its `time` and in the table by this column, so a wrong grain would replace a bucket with a part of it.

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use millrace_model::{Place, Problem, Type, Zone, definition::Output};
use millrace_postgres::source::Source;

use super::{
    Stream, TimeColumn,
    buckets::{Clock, GRAINS, Width},
};
use crate::error::Result;

/// Widths that `grain` cannot name, and that a computed column may have.
const MINUTES: [i64; 15] = [2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 120, 180, 240, 360, 720];

/// Gives `None` if the output declares no time, or if `problems` says what is wrong with it.
pub(super) async fn check(
    output: &Output,
    stream: &Stream,
    source: &Source,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Result<Option<TimeColumn>> {
    let Some(name) = &output.time else { return Ok(None) };
    let selected = output.columns.iter().flatten().find(|selection| selection.name() == name);
    let Some(column) = stream.column(selected.map_or(name.as_str(), |selection| selection.source())) else {
        return Ok(None);
    };
    if !matches!(column.field.ty, Type::Timestamp | Type::Timestamptz | Type::Date) {
        return Ok(None);
    }
    let definition = &source.definition;
    let mut declared = TimeColumn::new(output.grain, definition.zone.unwrap_or_default());
    declared.width = column.width().or(declared.width);
    let is_computed = |name: &&String| definition.computed.contains_key(*name);
    let plain_time = definition.time.as_ref().filter(|time| !is_computed(time));

    let found = match (column.time.filter(|time| time.width.is_some()), column.made_from.as_ref().filter(is_computed)) {
        (Some(bucketed), _) => Some(bucketed),
        (None, Some(computed)) if plain_time.is_some() => {
            let found = probe(source, computed, &column.field.ty, declared).await?;
            found.filter(|found| column.width().is_none_or(|own| found.width == Some(own)))
        }
        (None, _) if column.is_computed_key() && column.time.is_none() && definition.time.is_some() => None,
        (None, _) => Some(declared),
    };
    let Some(found) = found else {
        let problem = place.at("time").problem(format!("`{name}` is not a bucket of the source's `time` in one zone"));
        problems.push(problem.help(
            "leave out `time` and `grain`, and group by a bucket such as `bucket(at, '5m')` or `day(at, tz)`; for \
             retention alone, name the column in `retain_by`",
        ));
        return Ok(None);
    };
    match (output.grain, found.width) {
        // Of a width that `grain` cannot name, its unit is the nearest that can be said.
        (Some(grain), Some(width)) if width.named().is_some_and(|named| named != grain) => {
            let problem =
                place.at("grain").problem(format!("`{name}` holds a time for each {width}, not each {grain}"));
            problems.push(problem.help("leave out `grain`"));
            Ok(None)
        }
        _ => Ok(Some(found)),
    }
}

/// Has the database work the column out for times all over a year, and gives the buckets that it puts them in.
async fn probe(source: &Source, computed: &str, ty: &Type, declared: TimeColumn) -> Result<Option<TimeColumn>> {
    let start = DateTime::<Utc>::from_timestamp(1_700_000_000, 123_000_000).expect("in range");
    let mut times = (0..200).map(|step| start + TimeDelta::seconds(step * 158_159)).collect_vec();
    let time = source.definition.time.as_deref().and_then(|time| source.column(time));
    if time.is_some_and(|time| time.sql_type.ty == Type::Date) {
        let days = TimeColumn::new(Some(millrace_model::Grain::Day), declared.zone);
        times.iter_mut().for_each(|time| *time = days.floor(*time));
    }
    let Some(values) = source.computed_for(computed, &times).await? else { return Ok(None) };
    let holds = |check: &dyn Fn(DateTime<Utc>, DateTime<Utc>) -> bool| {
        times.iter().zip(&values).all(|(time, value)| value.is_some_and(|value| check(*time, value)))
    };
    if holds(&|time, value| declared.floor(time) == declared.floor(value)) {
        return Ok(Some(declared));
    }
    let widths = GRAINS.map(Width::from).into_iter().chain(MINUTES.map(|it| Width::Microseconds(it * 60_000_000)));
    let (clock, zones) = match ty {
        Type::Timestamptz => (Clock::Instant, vec![declared.zone, Zone::default()]),
        _ => (Clock::Wall, vec![declared.zone]),
    };
    let mut candidates =
        zones.into_iter().cartesian_product(widths).map(|(zone, width)| TimeColumn { width: Some(width), zone, clock });
    Ok(candidates.find(|buckets| holds(&|time, value| buckets.floor(time) == value)))
}
