//! The demo of the Drill4J preset.

use std::path::Path;

use millrace_drill4j::sample;
use tokio_util::sync::CancellationToken;

use super::Scene;
use crate::{
    Failure,
    commands::{run::Selection, sql},
    output::{self, Format},
    project::ProjectArgs,
};

pub(super) static SCENE: Scene = Scene {
    file: include_str!("../../../demo/drill4j.toml"),
    setup: &[sample::SCHEMA, sample::GENERATOR],
    arrival: "select raw_data.add_sample_build()",
    arrives: "A build of a made-up shop",
    plugin: "skip-package",
    column: "class_name",
    prefixes: ["com/shop/stock/", "com/shop/pricing/"],
};

pub(super) async fn tell(folder: &Path, stop: &CancellationToken) -> Result<(), Failure> {
    let preset = ProjectArgs { preset: Some(millrace_drill4j::PRESET.name.to_owned()), file: None };
    let project = SCENE.open(&preset, folder).await?;
    for (builds, heading) in
        [(2, "Two builds of a made-up shop arrive in raw_data."), (1, "A third arrives. Only its rows are read.")]
    {
        output::print(format_args!("\n{heading}\n"))?;
        for _ in 0..builds {
            SCENE.add_data(&project).await?;
        }
        Selection::default().catch_up(&project, false, stop).await?.report(&project, Format { json: false })?;
    }
    let report = project.engine.database().run_script(sample::REPORT).await?;
    output::print(format_args!(
        "\nCoverage by build and package, from the metrics schema:\n\n{}",
        sql::table(&report[0])
    ))?;
    output::print(
        "\nNext: `--serve` shows the console, and `millrace init --preset drill4j` writes a project of your own.",
    )
}
