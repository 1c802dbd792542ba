//! `millrace demo`.

use millrace_drill4j::sample;
use millrace_model::Variables;

use super::{run::Selection, sql};
use crate::{
    Failure,
    output::{self, Format},
    project::{Project, ProjectArgs},
    signals,
};

#[derive(clap::Args)]
pub struct Demo {}

impl Demo {
    pub async fn run(self) -> Result<(), Failure> {
        let stop = signals::stop_token()?;
        let folder =
            tempfile::tempdir().map_err(|error| Failure::failed(format!("cannot make a temporary folder: {error}")))?;
        // With no variables, so that it can never touch a database of the user's.
        let preset = ProjectArgs { preset: Some(millrace_drill4j::PRESET.name.to_owned()), file: None };
        let (mut loaded, variables) = preset.load(Variables::default())?;
        loaded.dir = folder.path().to_owned();
        eprintln!("Starting a temporary PostgreSQL, and compiling the plugins...");
        let project = Project::open(loaded, variables, None).await?;
        let database = project.engine.store().database();
        database.run_script(&format!("{};{}", sample::SCHEMA, sample::GENERATOR)).await?;
        project.prepare(false).await?;

        for (builds, heading) in
            [(2, "Two builds of a made-up shop arrive in raw_data."), (1, "A third arrives. Only its rows are read.")]
        {
            output::print(format_args!("\n{heading}\n"))?;
            for _ in 0..builds {
                database.run_script("select raw_data.add_sample_build()").await?;
            }
            Selection::default().catch_up(&project, false, &stop).await?.report(&project, Format { json: false })?;
        }
        let report = database.run_script(sample::REPORT).await?;
        output::print(format_args!(
            "\nCoverage by build and package, from the metrics schema:\n\n{}",
            sql::table(&report[0])
        ))?;
        output::print("\nNext: `millrace init` writes a project of your own.")
    }
}
