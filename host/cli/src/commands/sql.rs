//! `millrace sql`.

use itertools::Itertools;
use millrace_engine::TextRows;

use crate::{
    Failure,
    output::{self, Format},
    project::ProjectArgs,
};

#[derive(clap::Args)]
pub struct Sql {
    /// One or more statements, which run as one transaction. Default, or `-`: standard input.
    statements: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Sql {
    pub async fn run(self) -> Result<(), Failure> {
        let statements = match self.statements.filter(|statements| statements != "-") {
            Some(statements) => statements,
            None => std::io::read_to_string(std::io::stdin())
                .map_err(|error| Failure::usage(format!("cannot read the statements: {error}")))?,
        };
        let project = self.project.open().await?;
        let answers = project.engine.database().run_script(statements.trim_start_matches('\u{feff}')).await?;
        // As JSON, the last statement's rows; each value is its text, so that no number is rounded.
        let rows = answers
            .last()
            .into_iter()
            .flat_map(|answer| answer.rows.iter().map(|row| answer.columns.iter().zip(row).collect()))
            .collect::<Vec<indexmap::IndexMap<_, _>>>();
        self.format.print(&rows, || {
            let with_rows = answers.iter().filter(|answer| !answer.rows.is_empty()).map(table).join("\n\n");
            if with_rows.is_empty() {
                format!("({} rows)", answers.last().map_or(0, |answer| answer.rows_affected))
            } else {
                with_rows
            }
        })
    }
}

pub fn table(answer: &TextRows) -> String {
    output::table(
        &answer.columns,
        answer.rows.iter().map(|row| row.iter().map(|cell| cell.clone().unwrap_or_default()).collect()),
    )
}
