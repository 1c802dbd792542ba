//! `millrace demo`.

mod drill4j;
mod events;

use std::{fs, path::Path, time::Duration};

use millrace_model::Variables;
use millrace_server::{Role, keys};
use tokio_util::sync::CancellationToken;

use super::{run::Selection, serve};
use crate::{
    Failure,
    output::{self, Format},
    project::{FILE_NAME, PRESETS, Project, ProjectArgs, Work},
    signals,
};

const SCHEDULE: &str = "0/10 * * * * ?";
const ARRIVAL_INTERVAL: Duration = Duration::from_secs(20);
/// So that a demo which is left running does not fill the disk.
const MAX_ARRIVALS: usize = 60;

#[derive(clap::Args)]
pub struct Demo {
    /// Shows a built-in project. Default: a rollup of API requests.
    #[arg(long, value_parser = PRESETS.map(|preset| preset.name))]
    preset: Option<String>,
    /// Serves the console, while sample data keeps arriving, until Ctrl-C.
    #[arg(long)]
    serve: bool,
    /// The address and port to listen on. With port 0 a free one is chosen.
    #[arg(long, requires = "serve", value_name = "ADDR", default_value = serve::DEFAULT_ADDRESS)]
    listen: String,
}

/// A project with one plugin of its own, and its sample data.
struct Scene {
    file: &'static str,
    /// The statements that make its raw tables.
    setup: &'static [&'static str],
    /// The statement that adds more data, and what that is.
    arrival: &'static str,
    arrives: &'static str,
    plugin: &'static str,
    /// The column that the plugin reads. Its name has ten bytes, as that in the plugin's text does.
    column: &'static str,
    /// The beginnings of the values that the plugin's first and second versions ignore.
    prefixes: [&'static str; 2],
}

impl Demo {
    pub async fn run(self) -> Result<(), Failure> {
        let stop = signals::stop_token()?;
        let folder =
            tempfile::tempdir().map_err(|error| Failure::failed(format!("cannot make a temporary folder: {error}")))?;
        let folder = folder.path();
        match (self.preset.is_some(), self.serve) {
            (true, true) => drill4j::SCENE.serve(folder, &self.listen, &stop).await,
            (true, false) => drill4j::tell(folder, &stop).await,
            (false, true) => events::SCENE.serve(folder, &self.listen, &stop).await,
            (false, false) => events::tell(folder, &stop).await,
        }
    }
}

impl Scene {
    async fn serve(&self, folder: &Path, address: &str, stop: &CancellationToken) -> Result<(), Failure> {
        let listener = serve::listen(address).await?;
        let preparing = async {
            let project = self.open(&self.write(folder)?, folder).await?;
            project.engine.definitions().upload(self.plugin, self.code(self.prefixes[1])?.into(), "demo").await?;
            self.add_data(&project).await?;
            Ok::<_, Failure>(project)
        };
        let Some(project) = stop.run_until_cancelled(preparing).await.transpose()? else { return Ok(()) };
        Selection::default().catch_up(&project, false, stop).await?.report(&project, Format { json: false })?;

        let engine = &project.engine;
        let (_, key) =
            keys::create(engine, &mut *engine.database().connection().await?, "demo", Role::Admin, "demo").await?;
        output::print(format_args!(
            "\nThe console: http://{}/#key={key}\n\n\
             {} arrives every {} seconds, up to {MAX_ARRIVALS} times.\n\
             Plugin `{}` ignores {}. Its version 2, which ignores {} instead, is ready to diff.\n\
             Ctrl-C stops the demo and removes its database.",
            listener.local_addr().map_err(Failure::failed)?,
            self.arrives,
            ARRIVAL_INTERVAL.as_secs(),
            self.plugin,
            self.prefixes[0],
            self.prefixes[1],
        ))?;
        let arriving = async {
            for _ in 1..MAX_ARRIVALS {
                if let Err(failure) = self.add_data(&project).await {
                    failure.print();
                }
                tokio::time::sleep(ARRIVAL_INTERVAL).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            served = serve::serve(&project, listener, None, stop) => served,
            never = arriving => never,
        }
    }

    /// Writes the project and its plugin into `folder`.
    fn write(&self, folder: &Path) -> Result<ProjectArgs, Failure> {
        let file = folder.join(FILE_NAME);
        fs::write(&file, self.file).map_err(Failure::failed)?;
        let code = self.code(self.prefixes[0])?;
        fs::write(folder.join(format!("{}.wasm", self.plugin)), code).map_err(Failure::failed)?;
        Ok(ProjectArgs { file: Some(file), preset: None })
    }

    /// Applies a project to a new database in `folder`.
    async fn open(&self, arguments: &ProjectArgs, folder: &Path) -> Result<Project, Failure> {
        // None of the user's variables, so that it can never touch a database of theirs.
        let mut variables = Variables::default();
        variables.set("MILLRACE_DRILL4J_CRON", SCHEDULE);
        let (mut loaded, variables) = arguments.load(variables)?;
        loaded.dir = folder.to_owned();
        eprintln!("Starting a temporary PostgreSQL, and compiling the plugins...");
        let project = Project::open(loaded, variables, Some("demo".to_owned())).await?;
        project.engine.database().run_script(&self.setup.join(";")).await?;
        project.prepare(Work::Serve).await?;
        Ok(project)
    }

    async fn add_data(&self, project: &Project) -> Result<(), Failure> {
        project.engine.database().run_script(self.arrival).await?;
        Ok(())
    }

    fn code(&self, prefix: &str) -> Result<Vec<u8>, Failure> {
        let text = include_str!("../../demo/skip-package.wat").replace("class_name", self.column);
        let module = wat::parse_str(text.replace("{prefix}", prefix));
        millrace_authoring::wrap(module.map_err(Failure::failed)?).map_err(Failure::failed)
    }
}
