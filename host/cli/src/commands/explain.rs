//! `millrace explain`.

use itertools::Itertools;
use millrace_engine::{Cell, ExplainRequest, Explanation, SourceRows};
use millrace_server::api;

use super::run::as_it_stands;
use crate::{
    Failure,
    output::{self, Format, count, printable},
    project::ProjectArgs,
    signals,
};

#[derive(clap::Args)]
pub struct Explain {
    /// The table, or the name of its output.
    table: String,
    /// The row's key, or any values that find one stored row. A time without an offset is in UTC.
    #[arg(value_name = "COLUMN=VALUE", value_parser = parse_value)]
    values: Vec<Cell>,
    /// A column that is null in the row.
    #[arg(long = "null", value_name = "COLUMN")]
    nulls: Vec<String>,
    /// How many source rows to show.
    #[arg(long, default_value_t = 10, value_name = "N")]
    rows: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Explain {
    pub async fn run(self) -> Result<(), Failure> {
        let stop = signals::stop_token()?;
        let project = as_it_stands(&self.project, &stop).await?;
        let values = self.values.into_iter().chain(self.nulls.into_iter().map(|column| (column, None))).collect();
        let request = ExplainRequest { table: self.table, values, recomputes: true, rows: self.rows };
        let found = stop.run_until_cancelled(project.engine.explain(&request)).await;
        let found = found.unwrap_or(Err(millrace_engine::Error::Aborted)).map_err(|error| project.explain(error))?;
        self.format.print(&api::explain::Explanation::from(found.clone()), || text(&found))
    }
}

fn parse_value(text: &str) -> Result<Cell, String> {
    let (column, value) = text.split_once('=').ok_or("write it as COLUMN=VALUE")?;
    Ok((column.to_owned(), Some(value.to_owned())))
}

fn text(found: &Explanation) -> String {
    let key = found.key.iter().map(|(name, value)| format!("{name} = {}", value.as_deref().unwrap_or("null")));
    let heading = [found.table.clone()].into_iter().chain(key).join(", ");
    let mut parts = vec![printable(&heading)];
    parts.extend(versions(found));
    parts.push(printable(&verdict(found).join("\n")));
    parts.extend(found.source.iter().map(source_rows));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// The row as it is stored, recomputed and was before, in the columns that are not its key.
fn versions(found: &Explanation) -> Option<String> {
    let recomputed = found.recomputed.as_ref().and_then(|it| it.row.as_ref());
    let mut rows = Vec::new();
    rows.extend(found.stored.as_ref().map(|row| ("stored".to_owned(), row)));
    rows.extend(recomputed.map(|row| ("recomputed".to_owned(), row)));
    rows.extend(found.earlier.iter().map(|it| (format!("before run {}", it.run), &it.row)));
    let names = rows.iter().flat_map(|(_, row)| row.iter().map(|cell| cell.0.as_str())).unique();
    let names = names.filter(|name| found.key.iter().all(|cell| cell.0 != *name)).collect_vec();
    let mut lines = Vec::new();
    for (label, row) in &rows {
        let cell = |name: &&str| row.iter().find(|cell| cell.0 == *name).map(|cell| output::cell(&cell.1));
        lines.push(
            [label.clone()].into_iter().chain(names.iter().map(|name| cell(name).unwrap_or_default())).collect_vec(),
        );
    }
    (!lines.is_empty()).then(|| output::table(&[&[""][..], &names[..]].concat(), lines))
}

fn verdict(found: &Explanation) -> Vec<String> {
    let mut lines = Vec::new();
    if found.stored.is_none() {
        lines.push("The table has no such row.".to_owned());
    }
    lines.extend(found.recomputed.iter().map(|recomputed| match (&found.stored, &recomputed.row) {
        (_, None) => "A recompute gives no such row.".to_owned(),
        (None, Some(_)) => "A recompute would add it.".to_owned(),
        _ if recomputed.agrees => "A recompute gives the same.".to_owned(),
        _ => format!("A recompute differs in {}.", recomputed.differs_in.join(", ")),
    }));
    if !found.stale.is_empty() {
        lines.push(format!("The output is stale, because {}.", found.stale.join("; ")));
    }
    for earlier in &found.earlier {
        let at = earlier.replaced_at.format("%F %T");
        lines.push(format!("Run {} repaired it at {at} UTC, because {}.", earlier.run, earlier.cause));
    }
    lines.extend(found.notes.iter().map(|note| format!("note: {note}")));
    lines
}

fn source_rows(source: &SourceRows) -> String {
    let mut text = format!("The source now has {} row(s) for it", count(source.count));
    if source.unread > 0 {
        text += &format!(", of which no run has loaded {} yet", count(source.unread));
    }
    text.push('.');
    if !source.rows.is_empty() && (source.rows.len() as u64) < source.count {
        text += &format!(" Here are {}; `--rows N` shows more.", source.rows.len());
    }
    // The outputs of one table may read different sources.
    for alike in source.rows.chunk_by(|one, other| names(one) == names(other)) {
        let rows = alike.iter().map(|row| row.iter().map(|cell| output::cell(&cell.1)).collect_vec());
        text += &format!("\n\n{}", output::table(&names(&alike[0]), rows));
    }
    text
}

fn names(row: &[Cell]) -> Vec<&str> {
    row.iter().map(|cell| cell.0.as_str()).collect()
}
