//! `millrace diff`.

use itertools::Itertools;
use millrace_engine::{DiffRequest, Error};
use millrace_server::api;
use serde_json::json;

use super::run::RegionArgs;
use crate::{
    Failure,
    output::{self, Format},
    project::ProjectArgs,
    signals,
};

#[derive(clap::Args)]
pub struct Diff {
    /// Default: all that the edits affect.
    #[arg(value_name = "PIPELINE")]
    pipelines: Vec<String>,
    #[command(flatten)]
    region: RegionArgs,
    /// How many rows of each kind of difference to show for each table.
    #[arg(long, default_value_t = 3, value_name = "N")]
    samples: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Diff {
    pub async fn run(self) -> Result<(), Failure> {
        let stop = signals::stop_token()?;
        let project = self.project.open_stored().await?;
        let request = DiffRequest { pipelines: self.pipelines, region: self.region.region(), samples: self.samples };
        let comparing = project.engine.definitions().diff(project.definitions().await?, &request);
        let found = stop.run_until_cancelled(comparing).await.unwrap_or(Err(Error::Aborted));
        let found = found.map_err(|error| project.explain(error))?;
        let tables = output::public::<api::difference::TableDifference, _>(&found.tables);
        self.format.print(&json!({ "tables": tables, "notes": found.notes }), || {
            if found.tables.is_empty() {
                return "The file has no edit to preview.".to_owned();
            }
            let notes = found.notes.iter().map(|note| format!("note: {}\n", output::printable(note))).join("");
            let differences = output::differences(&found.tables, "- in force, + edited");
            format!("{differences}\n\n{notes}Nothing was applied. `millrace apply --dry-run` says whether a reset is needed.")
        })
    }
}
