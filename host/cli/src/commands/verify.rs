//! `millrace verify`.

use millrace_engine::{Purpose, RebuildRequest, TableDifference};

use super::run::{Selection, as_it_stands};
use crate::{Failure, output::Format, project::ProjectArgs, signals};

#[derive(clap::Args)]
pub struct Verify {
    #[command(flatten)]
    selection: Selection,
    /// How many rows of each kind of difference to show for each table.
    #[arg(long, default_value_t = 3, value_name = "N")]
    samples: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Verify {
    pub async fn run(self) -> Result<(), Failure> {
        let stop = signals::stop_token()?;
        let project = as_it_stands(&self.project, &stop).await?;
        let request = RebuildRequest { purpose: Purpose::Verify, samples: self.samples, ..RebuildRequest::default() };
        let summary = self.selection.rebuild(&project, request, &stop).await?;
        let differing: u64 = summary.tables.iter().flatten().map(TableDifference::rows).sum();
        summary.report(&project, self.format)?;
        match differing {
            0 => Ok(()),
            rows => Err(Failure::failed(format!(
                "{rows} row(s) differ from a rebuild\n  help: `millrace status` may say why; `millrace run --reset` mends them"
            ))),
        }
    }
}
