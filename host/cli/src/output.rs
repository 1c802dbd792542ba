//! Reports on standard output, as tables or as JSON.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
};

use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;
use millrace_engine::{
    TableDifference,
    store::{Repair, Run, RunKind},
};
use serde::Serialize;

use crate::Failure;

/// The legend of a rebuild's samples.
pub const REBUILT: &str = "- live, + rebuilt";

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Prints the report as JSON.
    #[arg(long)]
    pub json: bool,
}

impl Format {
    pub fn print(self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<(), Failure> {
        print(if self.json { serde_json::to_string_pretty(json).map_err(Failure::failed)? } else { text() })
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: impl Display) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::failed(error)),
        _ => Ok(()),
    }
}

/// Numbers are set to the right. Control characters are escaped, so that no value can drive the terminal.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let is_number = |cell: &String| cell.trim_end_matches(['%', 's', ' ']).replace(',', "").parse::<f64>().is_ok();
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.iter().map(|name| printable(name.as_ref())))
        .add_rows(rows.clone());
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if rows.iter().filter_map(|row| row.get(index)).filter(|cell| !cell.is_empty()).all(is_number) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// As [`table`], without the columns that no row fills.
pub fn sparse_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let is_filled =
        |column: &usize| rows.is_empty() || rows.iter().any(|row| row.get(*column).is_some_and(|it| !it.is_empty()));
    let filled = || (0..header.len()).filter(is_filled);
    let cells = |row: &Vec<String>| filled().filter_map(|column| row.get(column).cloned()).collect();
    table(&filled().map(|column| header[column]).collect::<Vec<_>>(), rows.iter().map(cells))
}

pub fn printable(text: &str) -> String {
    millrace_model::text::escape(text, &['\n'])
}

/// Items in the form that the API gives them.
pub fn public<A, T: Clone + Into<A>>(items: &[T]) -> Vec<A> {
    items.iter().cloned().map(Into::into).collect()
}

pub fn count(rows: impl TryInto<u64>) -> String {
    HumanCount(rows.try_into().unwrap_or_default()).to_string()
}

pub fn duration(run: &Run) -> String {
    format!("{:.1} s", (run.finished_at.unwrap_or_else(chrono::Utc::now) - run.started_at).as_seconds_f64())
}

/// One line for each output of each run.
pub fn balances<'a>(runs: impl IntoIterator<Item = &'a Run> + Clone) -> String {
    let only_looks = runs.clone().into_iter().any(|run| matches!(run.kind, RunKind::Verify | RunKind::Diff));
    let last = if only_looks { "rebuilt aside" } else { "written" };
    let header = ["pipeline", "state", "time", "output", "read", "ignored", "waiting", "set aside", "passed", last];
    let mut rows = Vec::new();
    let mut repairs = Vec::new();
    for run in runs {
        repairs.extend(run.repairs.iter().map(repair));
        let mut first = vec![of_shard(&run.pipeline, &run.shard), run.state.to_string(), duration(run)];
        if run.outputs.is_empty() {
            rows.push([first.clone(), vec![String::new(), count(run.progress.rows_read)]].concat());
        }
        for output in &run.outputs {
            let b = output.balance;
            let counts = [b.rows_read, b.rows_ignored, b.rows_waiting, b.rows_set_aside, b.rows_passed, b.rows_written]
                .map(count);
            rows.push(
                [std::mem::replace(&mut first, vec![String::new(); 3]), vec![output.output.clone()], counts.into()]
                    .concat(),
            );
        }
    }
    [table(&header, rows)].into_iter().chain(repairs).collect::<Vec<_>>().join("\n")
}

fn repair(repair: &Repair) -> String {
    let Repair { table_name, cause, region, rows_read, added, removed, changed } = repair;
    let part = |key: &str, word: &str| region[key].as_str().map(|value| format!(" {word} {value}")).unwrap_or_default();
    printable(&format!(
        "repaired {table_name}{}{}{} from {} source row(s), because {cause}: {} added, {} removed, {} changed",
        part("tenant", "for tenant"),
        part("from", "between"),
        part("to", "and"),
        count(*rows_read),
        count(*added),
        count(*removed),
        count(*changed),
    ))
}

/// A pipeline's name, with its shard's if it has one.
pub fn of_shard(pipeline: &str, shard: &str) -> String {
    if shard.is_empty() { pipeline.to_owned() } else { format!("{pipeline} ({shard})") }
}

/// A value for a table, cut short.
pub fn cell(value: &Option<String>) -> String {
    value.as_deref().unwrap_or("null").chars().take(40).collect()
}

/// The counts for each table, then each table's samples. `legend` says what their two sides are.
pub fn differences(tables: &[TableDifference], legend: &str) -> String {
    let counts = tables.iter().map(|table| {
        let is_on_both_sides =
            |column: &String| !table.added_columns.contains(column) && !table.unwritten_columns.contains(column);
        let mut columns = Vec::new();
        for (column, rows) in table.changed_columns.iter().filter(|(column, _)| is_on_both_sides(column)) {
            columns.push(format!("{column} ({})", count(*rows)));
        }
        columns.extend(table.added_columns.iter().map(|column| format!("{column} (new)")));
        let dropped = table.unwritten_columns.iter().filter(|column| table.changed_columns.contains_key(*column));
        columns.extend(dropped.map(|column| format!("{column} (no longer written)")));
        vec![table.table.clone(), count(table.added), count(table.removed), count(table.changed), columns.join(", ")]
    });
    let mut text = table(&["table", "added", "removed", "changed", "in columns"], counts);
    for difference in tables {
        let sides = difference.samples.iter().flat_map(|sample| [("-", &sample.before), ("+", &sample.after)]);
        let sides: Vec<_> = sides.filter_map(|(sign, row)| Some((sign, row.as_ref()?))).collect();
        // Rows with another key have other columns.
        for alike in sides.chunk_by(|one, other| one.1.keys().eq(other.1.keys())) {
            let header: Vec<&str> = [""].into_iter().chain(alike[0].1.keys().map(String::as_str)).collect();
            let rows =
                alike.iter().map(|(sign, row)| [sign.to_string()].into_iter().chain(row.values().map(cell)).collect());
            text += &format!("\n\n{} ({legend})\n{}", difference.table, table(&header, rows));
        }
    }
    text
}
