//! `millrace demo`.

use std::{fs, path::Path, time::Duration};

use millrace_drill4j::sample;
use millrace_model::Variables;
use millrace_server::{Role, keys};
use tokio_util::sync::CancellationToken;

use super::{run::Selection, serve, sql};
use crate::{
    Failure,
    output::{self, Format},
    project::{FILE_NAME, Project, ProjectArgs, Work},
    signals,
};

const PLUGIN: &str = "skip-package";
/// The classes that the plugin's first and second versions ignore.
const PREFIXES: [&str; 2] = ["com/shop/stock/", "com/shop/pricing/"];
const SCHEDULE: &str = "0/10 * * * * ?";
const BUILD_INTERVAL: Duration = Duration::from_secs(20);
/// So that a demo which is left running does not fill the disk.
const MAX_BUILDS: usize = 60;

#[derive(clap::Args)]
pub struct Demo {
    /// Serves the console, while sample data keeps arriving, until Ctrl-C.
    #[arg(long)]
    serve: bool,
    /// The address and port to listen on. With port 0 a free one is chosen.
    #[arg(long, requires = "serve", value_name = "ADDR", default_value = serve::DEFAULT_ADDRESS)]
    listen: String,
}

impl Demo {
    pub async fn run(self) -> Result<(), Failure> {
        let stop = signals::stop_token()?;
        let folder =
            tempfile::tempdir().map_err(|error| Failure::failed(format!("cannot make a temporary folder: {error}")))?;
        match self.serve {
            true => serve_console(folder.path(), &self.listen, &stop).await,
            false => tell(folder.path(), &stop).await,
        }
    }
}

async fn tell(folder: &Path, stop: &CancellationToken) -> Result<(), Failure> {
    let preset = ProjectArgs { preset: Some(millrace_drill4j::PRESET.name.to_owned()), file: None };
    let project = open(&preset, folder).await?;
    for (builds, heading) in
        [(2, "Two builds of a made-up shop arrive in raw_data."), (1, "A third arrives. Only its rows are read.")]
    {
        output::print(format_args!("\n{heading}\n"))?;
        for _ in 0..builds {
            add_build(&project).await?;
        }
        Selection::default().catch_up(&project, false, stop).await?.report(&project, Format { json: false })?;
    }
    let report = project.engine.database().run_script(sample::REPORT).await?;
    output::print(format_args!(
        "\nCoverage by build and package, from the metrics schema:\n\n{}",
        sql::table(&report[0])
    ))?;
    output::print(
        "\nNext: `millrace demo --serve` shows the console, and `millrace init` writes a project of your own.",
    )
}

async fn serve_console(folder: &Path, address: &str, stop: &CancellationToken) -> Result<(), Failure> {
    let listener = serve::listen(address).await?;
    let file = folder.join(FILE_NAME);
    fs::write(&file, include_str!("../../demo/millrace.toml")).map_err(Failure::failed)?;
    fs::write(folder.join(format!("{PLUGIN}.wasm")), plugin(PREFIXES[0])?).map_err(Failure::failed)?;
    let preparing = async {
        let project = open(&ProjectArgs { file: Some(file), preset: None }, folder).await?;
        project.engine.definitions().upload(PLUGIN, plugin(PREFIXES[1])?.into(), "demo").await?;
        add_build(&project).await?;
        Ok::<_, Failure>(project)
    };
    let Some(project) = stop.run_until_cancelled(preparing).await.transpose()? else { return Ok(()) };
    Selection::default().catch_up(&project, false, stop).await?.report(&project, Format { json: false })?;

    let engine = &project.engine;
    let (_, key) =
        keys::create(engine, &mut *engine.database().connection().await?, "demo", Role::Admin, "demo").await?;
    output::print(format_args!(
        "\nThe console: http://{}/#key={key}\n\n\
         A build of a made-up shop arrives every {} seconds, up to {MAX_BUILDS} builds.\n\
         Plugin `{PLUGIN}` ignores {}. Its version 2, which ignores {} instead, is ready to diff.\n\
         Ctrl-C stops the demo and removes its database.",
        listener.local_addr().map_err(Failure::failed)?,
        BUILD_INTERVAL.as_secs(),
        PREFIXES[0],
        PREFIXES[1],
    ))?;
    let arriving = async {
        for _ in 1..MAX_BUILDS {
            if let Err(failure) = add_build(&project).await {
                failure.print();
            }
            tokio::time::sleep(BUILD_INTERVAL).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        served = serve::serve(&project, listener, None, stop) => served,
        never = arriving => never,
    }
}

/// Applies a project to an empty Drill4J database in `folder`.
async fn open(arguments: &ProjectArgs, folder: &Path) -> Result<Project, Failure> {
    // None of the user's variables, so that it can never touch a database of theirs.
    let mut variables = Variables::default();
    variables.set("MILLRACE_DRILL4J_CRON", SCHEDULE);
    let (mut loaded, variables) = arguments.load(variables)?;
    loaded.dir = folder.to_owned();
    eprintln!("Starting a temporary PostgreSQL, and compiling the plugins...");
    let project = Project::open(loaded, variables, Some("demo".to_owned())).await?;
    project.engine.database().run_script(&format!("{};{}", sample::SCHEMA, sample::GENERATOR)).await?;
    project.prepare(Work::Serve).await?;
    Ok(project)
}

async fn add_build(project: &Project) -> Result<(), Failure> {
    project.engine.database().run_script("select raw_data.add_sample_build()").await?;
    Ok(())
}

fn plugin(prefix: &str) -> Result<Vec<u8>, Failure> {
    let module = wat::parse_str(include_str!("../../demo/skip-package.wat").replace("{prefix}", prefix));
    millrace_authoring::wrap(module.map_err(Failure::failed)?).map_err(Failure::failed)
}
