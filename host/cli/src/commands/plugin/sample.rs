//! `millrace plugin sample`.

use crate::{Failure, output::Format, project::ProjectArgs};

#[derive(clap::Args)]
pub struct Sample {
    /// A pipeline in force that uses the plugin. Its step's settings and lookups go into the case.
    pipeline: String,
    /// How many source rows to read.
    #[arg(long, default_value_t = 20, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    rows: u32,
    /// Reads just the row that an error names, such as `502`. Repeat it for each column of the source's identity.
    #[arg(long, value_name = "VALUE", conflicts_with = "rows")]
    row: Vec<String>,
    /// Names the file in tests/. Default: the pipeline's name.
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Sample {
    pub async fn run(self) -> Result<(), Failure> {
        let folder = super::current_folder()?;
        let project = self.project.open_stored().await?;
        project.warn_if_unapplied().await?;
        let sample = project.engine.sample(&self.pipeline, &folder.name, self.rows, &self.row).await;
        let sample = sample.map_err(|error| project.explain(error))?;
        let case = self.case.as_ref().unwrap_or(&self.pipeline);
        let rows = sample.input.rows();
        let path = millrace_authoring::write_sample_case(
            &folder.cases(),
            case,
            &sample.settings,
            &sample.lookups,
            &sample.input,
        );
        let path = path.map_err(|error| Failure::failed(format!("{error:#}")))?.display().to_string();
        self.format.print(&serde_json::json!({ "case": path, "rows": rows }), || {
            format!("Wrote {rows} row(s) to {path}.\nNext: `millrace plugin test --update` records what the plugin makes of them.")
        })
    }
}
