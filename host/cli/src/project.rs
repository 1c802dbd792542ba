//! From a project file to an engine on its database.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use millrace_drill4j::{Bookkeeping, Installation};
use millrace_embedded::Embedded;
use millrace_engine::{Action, Applied, ApplyOptions, Call, Engine, EngineOptions, Error, Impact, ProjectDefinitions};
use millrace_model::{Place, Variables};
use millrace_project::{Input, Loaded, Preset};
use millrace_sandbox::{MAX_PLUGIN_SIZE, Sandbox, SandboxOptions};
use millrace_scheduler::Publisher;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{Failure, progress};

pub const FILE_NAME: &str = "millrace.toml";
pub const PRESETS: [Preset<'static>; 1] = [millrace_drill4j::PRESET];

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Project")]
pub struct ProjectArgs {
    /// The project file. Default: millrace.toml.
    #[arg(short, long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// A built-in project, in place of a file.
    #[arg(long, conflicts_with = "file", value_parser = PRESETS.map(|preset| preset.name))]
    pub preset: Option<String>,
}

/// A project that is connected to its database.
pub struct Project {
    pub loaded: Loaded,
    pub engine: Engine,
    /// Set if the project is the Drill4J preset, or extends it.
    pub drill4j: Option<Installation>,
    /// Stops when this is dropped, unless another command is using it too.
    _embedded: Option<Embedded>,
}

/// What a command goes on to do once it has applied the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Run,
    Reset,
    Serve,
}

impl ProjectArgs {
    pub fn load(&self, mut variables: Variables) -> Result<(Loaded, Variables), Failure> {
        let added = millrace_drill4j::add_variables(&mut variables);
        let file = || Input::File(self.file.clone().unwrap_or_else(|| FILE_NAME.into()));
        let loaded =
            millrace_project::load(self.preset.clone().map_or_else(file, Input::Preset), &PRESETS, &variables)?;
        // Any other project may have variables of those names by chance.
        if loaded.preset.as_deref() == Some(millrace_drill4j::PRESET.name) {
            added.map_err(Failure::usage)?;
        }
        Ok((loaded, variables))
    }

    /// Names the project's file, as its findings do.
    pub fn name(&self) -> String {
        match (&self.preset, &self.file) {
            (Some(preset), _) => format!("preset {preset}"),
            (None, Some(file)) => file.display().to_string(),
            (None, None) => FILE_NAME.to_owned(),
        }
    }

    pub async fn open(&self) -> Result<Project, Failure> {
        let (loaded, variables) = self.load(environment())?;
        Project::open(loaded, variables, None).await
    }

    /// For commands that only look at, or act on, what is stored.
    pub async fn open_stored(&self) -> Result<Project, Failure> {
        let project = self.open().await?;
        project.engine.schema().migrate().await?;
        project.engine.runs().close_orphaned().await?;
        Ok(project)
    }
}

pub fn environment() -> Variables {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

impl Project {
    pub async fn open(loaded: Loaded, variables: Variables, node: Option<String>) -> Result<Self, Failure> {
        let named = loaded.project.database.as_deref().or(variables.get("DATABASE_URL")).map(str::to_owned);
        let (database, embedded) = match named {
            Some(url) => (url, None),
            None => {
                let embedded = Embedded::start(&loaded.dir.join(".millrace"), Default::default())
                    .await
                    .map_err(Failure::failed)?;
                (embedded.url().to_owned(), Some(embedded))
            }
        };
        let host = || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        let drill4j = Installation::of(&loaded, &variables);
        let engine = Engine::connect(EngineOptions {
            database,
            project: loaded.project.name.clone(),
            tuning: loaded.project.tuning.clone(),
            variables,
            sandbox: Sandbox::new(SandboxOptions::default()),
            node: node.unwrap_or_else(|| format!("{}:{}", host(), std::process::id())),
            dir: loaded.dir.clone(),
            spill_dir: std::env::temp_dir(),
        });
        let mut engine = engine.await?;
        if let Some(installation) = &drill4j {
            engine = engine.clone().guarded_by(Bookkeeping::new(engine, installation.clone()));
        }
        // Gives this process the passwords that the file has and the stored definitions lack.
        for pipeline in loaded.project.pipelines.values() {
            engine.databases().hide_passwords(&mut pipeline.clone());
        }
        Ok(Self { engine, loaded, drill4j, _embedded: embedded })
    }

    /// The file's pipelines, and the code of its plugins.
    pub async fn definitions(&self) -> Result<ProjectDefinitions, Failure> {
        if !self.loaded.absent_plugins.is_empty() {
            return Err(self.loaded.absent_plugins.clone().into());
        }
        let mut definitions = self.pipelines_alone().await?;
        for (name, path) in &self.loaded.project.plugins {
            let problem = |error| Place::default().at("plugins").at(name).problem(error);
            definitions.plugins.insert(
                name.clone(),
                read_plugin(path).map_err(|error| self.explain(Error::Definition(vec![problem(error)])))?,
            );
        }
        Ok(definitions)
    }

    async fn pipelines_alone(&self) -> Result<ProjectDefinitions, Failure> {
        let mut pipelines = self.loaded.project.pipelines.clone();
        if let Some(drill4j) = &self.drill4j {
            for (name, pipeline) in &mut pipelines {
                drill4j.adapt(&self.engine, name, pipeline).await?;
            }
        }
        Ok(ProjectDefinitions { pipelines, ..ProjectDefinitions::default() })
    }

    /// Gives the file's pipelines the schedules that they were last applied with, if a server is following those.
    async fn keep_schedules(&self, file: &mut ProjectDefinitions) -> Result<(), Failure> {
        let engine = &self.engine;
        if !engine.schema().is_current().await? || engine.nodes().list().await?.iter().all(|node| node.state == "lost")
        {
            return Ok(());
        }
        let mut differs = false;
        for stored in engine.pipelines().list().await? {
            let Some((own, applied)) = file.pipelines.get_mut(&stored.name).zip(stored.applied) else { continue };
            let before = own.clone();
            own.schedule = applied.schedule;
            if let Some((own, applied)) = own.retention.as_mut().zip(applied.retention) {
                own.schedule = applied.schedule;
            }
            differs |= *own != before;
        }
        if differs {
            tracing::warn!("the running server keeps its schedules, although this command was given others");
        }
        Ok(())
    }

    /// Stores what has changed in the file.
    pub async fn apply(&self, options: ApplyOptions) -> Result<Vec<Applied>, Failure> {
        self.store(self.to_apply().await?, options).await
    }

    /// What [`Self::apply`] would change, and what would follow.
    pub async fn impacts(&self, options: &ApplyOptions) -> Result<Vec<Impact>, Failure> {
        let file = self.to_apply().await?;
        self.engine.definitions().impacts(file, options).await.map_err(|error| self.explain(error))
    }

    async fn to_apply(&self) -> Result<ProjectDefinitions, Failure> {
        let mut file = self.definitions().await?;
        if self.drill4j.as_ref().is_some_and(|drill4j| !drill4j.parked_with_the_backend().is_empty()) {
            self.keep_schedules(&mut file).await?;
        }
        Ok(file)
    }

    async fn store(&self, file: ProjectDefinitions, options: ApplyOptions) -> Result<Vec<Applied>, Failure> {
        let options = ApplyOptions { by: format!("project file on {}", self.engine.node()), ..options };
        let publisher = self.publisher()?;
        let changes = self.engine.definitions().apply(file, &options).await.map_err(|error| self.explain(error))?;
        if !options.dry_run {
            publisher.register(options.prune).await?;
        }
        Ok(changes)
    }

    /// The file's destinations.
    pub fn publisher(&self) -> Result<Publisher, Failure> {
        Publisher::new(self.engine.clone(), &self.loaded.project.publish).map_err(|error| self.explain(error))
    }

    /// Does for a command's runs what a server would: publishes them, and prunes the history.
    pub async fn tidy_up(&self) -> Result<(), Failure> {
        self.publisher()?.flush().await;
        if let Err(error) = millrace_scheduler::prune(&self.engine, &self.loaded.project.history).await {
            tracing::warn!("the history was not pruned: {error}");
        }
        Ok(())
    }

    /// Applies the file before running anything, and warns where what is in force is not what the file says.
    pub async fn prepare(&self, work: Work) -> Result<(), Failure> {
        let mut file = self.definitions().await?;
        if work != Work::Serve {
            self.keep_schedules(&mut file).await?;
        }
        let options = ApplyOptions { before_reset: work == Work::Reset, before_run: true, ..ApplyOptions::default() };
        for Applied { object, name, action, rolled_back } in self.store(file, options).await? {
            match action {
                Action::Overridden if rolled_back.is_some() => tracing::warn!(
                    "{object} `{name}` was changed by API, and that holds: the file's build was rolled back; \
                     `millrace apply --force` brings it back"
                ),
                Action::Leave => tracing::warn!(
                    "{object} `{name}` is in force but not in the file; `millrace apply --prune` removes it"
                ),
                Action::Overridden => tracing::warn!(
                    "{object} `{name}` was changed by API, and that holds; `millrace apply --force` undoes it"
                ),
                Action::Change => tracing::info!("{object} `{name}` has changed in the file, and that is now in force"),
                Action::Add | Action::Remove => tracing::debug!("{object} `{name}`: {action}"),
            }
        }
        for trap in self.drill4j.iter().filter(|_| work == Work::Serve).flat_map(Installation::parked_with_the_backend)
        {
            tracing::warn!("{}; {}", trap.message, trap.help.unwrap_or_default());
        }
        self.engine.runs().close_orphaned().await?;
        Ok(())
    }

    /// For a command that must change nothing: warns where the file is not what is in force.
    pub async fn warn_if_unapplied(&self) -> Result<(), Failure> {
        let file = match self.definitions().await {
            Ok(file) => file,
            Err(failure) => {
                failure.into_report()?.diagnostics.iter().for_each(|it| tracing::warn!("{}", it.problem.message));
                self.pipelines_alone().await?
            }
        };
        match self.engine.definitions().unapplied(file).await {
            Ok(changes) => {
                changes.iter().filter(|it| it.action.stores()).for_each(|Applied { object, name, .. }| {
                    tracing::warn!(
                        "{object} `{name}` is not in force as the file has it; `millrace apply` makes it so"
                    );
                })
            }
            Err(Error::Definition(conflicts)) => conflicts.iter().for_each(|it| tracing::warn!("{}", it.message)),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Ties problems with definitions to their lines.
    pub fn explain(&self, error: Error) -> Failure {
        match error {
            Error::Definition(problems) => self.loaded.locator.report(problems).into(),
            other => other.into(),
        }
    }
}

/// Does some runs for this command, with progress bars.
pub async fn with_call<T>(cancel: &CancellationToken, work: impl AsyncFnOnce(&Call) -> T) -> T {
    let (started, logs) = mpsc::unbounded_channel();
    let text = ["millrace".into()]
        .into_iter()
        .chain(std::env::args_os().skip(1))
        .map(|word| word.to_string_lossy().into_owned());
    let call = Call {
        trigger: "cli".to_owned(),
        text: text.collect::<Vec<_>>().join(" "),
        cancel: cancel.clone(),
        started: Some(started),
        ..Call::default()
    };
    progress::watch(logs, work(&call)).await
}

/// Refuses a file that is too large without reading it.
pub fn read_plugin(path: &Path) -> Result<Arc<[u8]>, String> {
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    if std::fs::metadata(path).map_err(unreadable)?.len() > MAX_PLUGIN_SIZE.0 as u64 {
        return Err(format!("{} is larger than the limit of {MAX_PLUGIN_SIZE}", path.display()));
    }
    Ok(std::fs::read(path).map_err(unreadable)?.into())
}
