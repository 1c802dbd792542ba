//! Chooses a cursor, a time and a rollup for a table, from its catalog and its first rows.

use heck::ToSnakeCase;
use itertools::Itertools;
use millrace_model::Type;
use millrace_postgres::{Database, SqlColumn, TableProfile, Variety};

use super::draft::{Draft, Naming, identifier, setting, usual_zone};
use crate::Failure;

const MAX_DIMENSIONS: usize = 2;
const MAX_DIMENSION_VALUES: i64 = 50;
const MAX_MEASURES: usize = 4;
/// A table whose first rows span more days is rolled up by day, and not by hour.
const MAX_HOURLY_DAYS: i64 = 31;
/// Above this, reading everything at each run is worse than a cursor that the writers fill.
const MAX_FULL_BYTES: i64 = 64 << 20;
/// Leaves room for a prefix within PostgreSQL's limit.
const MAX_MEASURE_NAME_BYTES: usize = 50;

const NOTE_ON_PURGES: &str =
    "If the oldest rows are deleted, their figures stay. To take them out, add `deletes = \"follow\"` to the source.";

/// Words in the names of columns that say when a row happened, and of those that tell some other time.
const HAPPENED: &[&str] = &["occurred", "happened", "event", "ts", "timestamp", "time", "placed", "started"];
const NOT_HAPPENED: &[&str] = &[
    "updated", "modified", "changed", "deleted", "expires", "expiry", "due", "birth", "until", "end", "ended", "last",
    "mtime",
];
/// Words in the names of columns that put rows in a few classes.
const CLASSES: &[&str] = &[
    "status", "state", "kind", "type", "category", "level", "method", "plan", "country", "region", "currency", "code",
];
/// Words in the names of numbers that are not to be added up.
const LABELS: &[&str] = &["id", "no", "number", "key", "version", "year", "zip", "port", "lat", "lon", "lng"];

/// In the order in which to try them.
pub async fn drafts(database: &Database, table: &TableProfile) -> Result<Vec<Draft>, Failure> {
    let variety = database.variety(table).await?;
    let time = time_of(table);
    let is_hourly =
        |time: &SqlColumn| time.sql_type.ty != Type::Date && distinct(table, &variety, time) <= MAX_HOURLY_DAYS;
    let (output, unit) = match time {
        Some(time) if is_hourly(time) => ("hourly", "hour"),
        Some(_) => ("daily", "day"),
        None => ("summary", ""),
    };
    let mut dimensions = table.columns.iter().filter(|it| is_dimension(table, &variety, it)).collect_vec();
    dimensions.retain(|column| column.name != unit && column.name != "row_count");
    dimensions.sort_by_key(|column| !has_word(column, CLASSES));
    dimensions.truncate(MAX_DIMENSIONS);

    let mut by = time.iter().map(|time| format!("{unit}({}) as {unit}", identifier(&time.name))).collect_vec();
    by.extend(dimensions.iter().map(|column| column.name.clone()));
    let mut columns = vec![("row_count".to_owned(), "count".to_owned())];
    for column in table.columns.iter().filter(|column| is_measure(table, column)).take(MAX_MEASURES) {
        columns.push((format!("total_{}", column.name), format!("sum({})", identifier(&column.name))));
        columns.push((format!("max_{}", column.name), format!("max({})", identifier(&column.name))));
    }
    columns.retain(|(name, _)| dimensions.iter().all(|dimension| dimension.name != *name));

    let naming = Naming::free(database, table, output).await?;
    let zone = usual_zone(database).await?.filter(|_| time.is_some());
    let grouping = if by.is_empty() { String::new() } else { format!(", by {}", by.join(", ")) };
    let draft = |cursor: Option<&SqlColumn>| {
        let mut source = vec![setting("table", &table.name), reading(cursor.map(|cursor| cursor.name.as_str()))];
        source.extend(time.map(|time| setting("time", &time.name)));
        let mut notes =
            vec![format!("It rolls {} up into {}{grouping}.", table.name, naming.table), note_on_reading(cursor)];
        notes.extend(cursor.map(|_| NOTE_ON_PURGES.to_owned()));
        Draft { naming: naming.clone(), source, zone, by: by.clone(), columns: columns.clone(), notes }
    };
    Ok(cursor_of(table).map(Some).into_iter().chain([None]).map(draft).collect())
}

/// The setting that says how a source is read.
pub fn reading(cursor: Option<&str>) -> String {
    cursor.map_or_else(|| setting("mode", "full"), |cursor| setting("cursor", cursor))
}

pub fn note_on_reading(cursor: Option<&SqlColumn>) -> String {
    match cursor {
        Some(cursor) => format!("Runs find new rows by `{}`, and repair the figures of rows that change.", cursor.name),
        None => "No column is known to rise as rows are added, so each run reads all rows, and the figures of deleted \
                 rows go."
            .to_owned(),
    }
}

/// A column that rises as rows are added, preferably one that the database fills.
pub fn cursor_of(table: &TableProfile) -> Option<&SqlColumn> {
    let rank = |column: &SqlColumn| {
        let default = column.default.as_deref().unwrap_or_default().to_lowercase();
        let ty = &column.sql_type.ty;
        let is_instant = matches!(ty, Type::Timestamp | Type::Timestamptz)
            && !has_word(column, NOT_HAPPENED)
            && !table.future_times.contains(&column.name);
        let is_clocked =
            ["now()", "current_timestamp", "localtimestamp", "_timestamp()"].iter().any(|it| default.contains(it));
        let ranks = [
            ty.is_integer() && column.is_serial(),
            *ty == Type::Uuid && default.contains("v7"),
            is_instant && is_clocked,
            ty.is_integer() && table.keys.first().is_some_and(|key| key.len() == 1 && key[0] == column.name),
            is_instant && table.bytes > MAX_FULL_BYTES,
        ];
        ranks.iter().position(|holds| *holds && column.not_null)
    };
    let ranked = table.columns.iter().filter_map(|column| Some((rank(column)?, column)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, column)| column)
}

/// The column that most likely says when a row happened.
pub fn time_of(table: &TableProfile) -> Option<&SqlColumn> {
    let times = table.columns.iter().filter(|column| is_time(column));
    times.min_by_key(|column| {
        let is_named = column.name == "at" || has_word(column, HAPPENED);
        (has_word(column, NOT_HAPPENED), !column.not_null, !is_named)
    })
}

pub fn is_time(column: &SqlColumn) -> bool {
    matches!(column.sql_type.ty, Type::Timestamp | Type::Timestamptz | Type::Date)
}

fn is_dimension(table: &TableProfile, variety: &Variety, column: &SqlColumn) -> bool {
    let sql_type = &column.sql_type;
    let is_text = sql_type.ty == Type::Text && matches!(sql_type.disguised(), None | Some("bpchar"));
    let is_enum = sql_type.ty == Type::Text && !sql_type.labels.is_empty();
    let is_class = has_word(column, CLASSES) && (is_text || sql_type.ty.is_integer());
    let values = distinct(table, variety, column);
    let repeats = values > 0 && values * 2 <= variety.rows;
    let is_unique = table.keys.iter().any(|key| key.len() == 1 && key[0] == column.name);
    let suits = is_enum || is_class || sql_type.ty == Type::Bool || is_text && repeats;
    suits && !is_unique && values <= MAX_DIMENSION_VALUES
}

fn is_measure(table: &TableProfile, column: &SqlColumn) -> bool {
    let ty = &column.sql_type.ty;
    let is_number = ty.is_integer() || matches!(ty, Type::Float32 | Type::Float64 | Type::Numeric);
    let is_key = table.keys.iter().flatten().chain(&table.references).any(|name| *name == column.name);
    let is_label = has_word(column, LABELS) || has_word(column, CLASSES);
    is_number && !is_key && !column.is_serial() && !is_label && column.name.len() <= MAX_MEASURE_NAME_BYTES
}

fn distinct(table: &TableProfile, variety: &Variety, column: &SqlColumn) -> i64 {
    table.columns.iter().position(|other| other.name == column.name).map_or(0, |index| variety.distinct[index])
}

fn has_word(column: &SqlColumn, words: &[&str]) -> bool {
    column.name.to_snake_case().split('_').any(|word| words.contains(&word))
}
