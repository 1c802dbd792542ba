//! The commands that change or look at the plugins of a running server.

use std::path::PathBuf;

use itertools::Itertools;
use millrace_engine::{Region, TableDifference};
use millrace_model::Place;
use millrace_server::api::{
    history::PluginLog,
    plugins::{Plugin, PluginVersion},
};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;

use super::{
    client::{Remote, read},
    current_folder,
};
use crate::{Failure, commands::run::RegionArgs, output, project::read_plugin};

#[derive(clap::Args)]
pub struct Push {
    /// A .wasm file. Default: that of the plugin in this folder.
    file: Option<PathBuf>,
    /// Default: the file's name, without .wasm.
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// Also activates it.
    #[arg(long)]
    activate: bool,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct List {
    /// The plugin whose versions to list.
    #[arg(value_parser = parse_name)]
    name: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    candidate: Candidate,
    /// How many rows of each kind of difference to show for each table.
    #[arg(long, default_value_t = 3, value_name = "N")]
    samples: u32,
    #[command(flatten)]
    extent: Extent,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Activate {
    #[command(flatten)]
    candidate: Candidate,
    #[command(flatten)]
    swap: Swap,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Rollback {
    #[command(flatten)]
    plugin: Named,
    #[command(flatten)]
    swap: Swap,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Logs {
    #[command(flatten)]
    plugin: Named,
    /// Of how many runs.
    #[arg(long, default_value_t = 10, value_name = "N")]
    runs: usize,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
struct Named {
    /// Default: the plugin in this folder.
    #[arg(value_parser = parse_name)]
    name: Option<String>,
}

#[derive(clap::Args)]
struct Candidate {
    #[command(flatten)]
    plugin: Named,
    /// Default: the latest.
    #[arg(id = "number", value_name = "VERSION")]
    version: Option<u32>,
}

/// What becomes of the metrics when a version becomes active.
#[derive(clap::Args)]
struct Swap {
    /// Rebuilds the metrics with it, and activates it in the transaction that writes them.
    #[arg(long)]
    reset: bool,
    /// Lets the reset remove metrics that are older than any raw row.
    #[arg(long, requires = "reset")]
    allow_loss: bool,
    #[command(flatten)]
    extent: Extent,
}

/// What to rebuild.
#[derive(clap::Args)]
struct Extent {
    /// Default: the enabled ones that use the plugin.
    #[arg(long = "pipeline", value_name = "PIPELINE", value_delimiter = ',')]
    pipelines: Vec<String>,
    #[command(flatten)]
    region: RegionArgs,
}

#[derive(Deserialize)]
struct Rebuilt {
    tables: Vec<TableDifference>,
}

impl Push {
    pub async fn run(self) -> Result<(), Failure> {
        let built = || {
            let folder = current_folder()?;
            folder.check_built().map(|()| folder.wasm()).map_err(Failure::usage)
        };
        let file = self.file.map_or_else(built, Ok)?;
        let from_file = || parse_name(&file.file_stem().unwrap_or_default().to_string_lossy());
        let name =
            self.name.map_or_else(from_file, Ok).map_err(|error| Failure::usage(format!("{error}, in `--name`")))?;
        let wasm = read_plugin(&file).map_err(Failure::usage)?;
        let request = self.remote.request(Method::PUT, &["plugins", &name])?.query(&[("activate", self.activate)]);
        let reply = self.remote.send(request.header("content-type", "application/wasm").body(wasm.to_vec())).await?;
        let plugin = stored_plugin(&self.remote, &name).await?;
        self.remote.print(&reply, |stored: PluginVersion| match (stored.active, stored.version) {
            (active, version) if plugin.used_by.is_empty() => format!(
                "Version {version} of `{name}` is {}, but no pipeline uses that name.\n\
                 If it is a version of another plugin, push it with `--name`.",
                if active { "active" } else { "stored" }
            ),
            (true, _) => now_active(stored),
            (false, version) => format!(
                "Stored as version {version} of `{name}`.\n\
                 Next: `millrace plugin diff {name} {version}`, then `millrace plugin activate {name} {version}`."
            ),
        })
    }
}

impl List {
    pub async fn run(self) -> Result<(), Failure> {
        let Some(name) = &self.name else {
            return self.remote.print(&self.remote.list(&["plugins"], usize::MAX).await?, |plugins: Vec<Plugin>| {
                let rows = plugins.into_iter().map(|plugin| {
                    let [active, previous, latest] =
                        [plugin.active, plugin.previous, plugin.latest].map(|version| version.iter().join(""));
                    vec![plugin.name, active, previous, latest, plugin.used_by.join(", ")]
                });
                output::table(&["plugin", "active", "previous", "latest", "used by"], rows)
            });
        };
        let reply = self.remote.list(&["plugins", name, "versions"], usize::MAX).await?;
        let Plugin { active, previous, .. } = stored_plugin(&self.remote, name).await?;
        self.remote.print(&reply, |versions: Vec<PluginVersion>| {
            let rows = versions.into_iter().map(|it| {
                let mut states = [(active, "active"), (previous, "previous")].into_iter();
                let state = states.find(|(version, _)| *version == Some(it.version)).map_or("", |(_, state)| state);
                let digest = it.digest.chars().take(12).collect();
                let uploaded = it.created_at.format("%F %T").to_string();
                vec![it.version.to_string(), state.to_owned(), digest, output::count(it.bytes), uploaded, it.created_by]
            });
            output::table(&["version", "state", "digest", "bytes", "uploaded", "by"], rows)
        })
    }
}

impl Diff {
    pub async fn run(self) -> Result<(), Failure> {
        let request = self.remote.request(Method::POST, &["plugins", &self.candidate.plugin.name()?, "diff"])?;
        let request = request.query(&[("version", self.candidate.version), ("samples", Some(self.samples))]);
        let reply = self.remote.send(self.extent.narrow(request)).await?;
        self.remote.print(&reply, |Rebuilt { tables }| {
            let differences = output::differences(&tables, "- before, + after");
            format!(
                "{differences}\n\nCompared with the active version. If the metrics are stale, a reset changes more."
            )
        })
    }
}

impl Activate {
    pub async fn run(self) -> Result<(), Failure> {
        let remote = self.remote;
        let name = self.candidate.plugin.name()?;
        let version = self.candidate.version;
        if !self.swap.resets()? {
            let request = remote.request(Method::POST, &["plugins", &name, "activate"])?.query(&[("version", version)]);
            return remote.print(&remote.send(request).await?, now_active);
        }
        let version = version.or(stored_plugin(&remote, &name).await?.latest);
        let version = version.ok_or_else(|| Failure::usage(format!("`{name}` has no versions")))?;
        self.swap.reset_with(&remote, &name, &version.to_string(), version).await
    }
}

impl Rollback {
    pub async fn run(self) -> Result<(), Failure> {
        let remote = self.remote;
        let name = self.plugin.name()?;
        if !self.swap.resets()? {
            let request = remote.request(Method::POST, &["plugins", &name, "rollback"])?;
            return remote.print(&remote.send(request).await?, now_active);
        }
        // The server refuses if there is none.
        let number = stored_plugin(&remote, &name).await?.previous.unwrap_or_default();
        self.swap.reset_with(&remote, &name, "previous", number).await
    }
}

impl Swap {
    fn resets(&self) -> Result<bool, Failure> {
        if !self.reset && !self.extent.is_whole() {
            return Err(Failure::usage("a pipeline, tenant or time says what to rebuild\n  help: add `--reset`"));
        }
        Ok(self.reset)
    }

    /// `version` is how the request names version `number`.
    async fn reset_with(&self, remote: &Remote, name: &str, version: &str, number: u32) -> Result<(), Failure> {
        let request = remote.request(Method::POST, &["reset"])?.query(&[("activate", format!("{name}@{version}"))]);
        let request = request.query(&[("wait", true), ("allow_loss", self.allow_loss)]);
        let done = match self.extent.is_whole() {
            true => "the metrics are reset",
            false => "that part of the metrics is reset. The rest stays as it is until a reset",
        };
        let reply = remote.send(self.extent.narrow(request)).await?;
        remote.print(&reply, |Rebuilt { tables }| {
            format!(
                "{}\n\nVersion {number} of `{name}` is active, and {done}.",
                output::differences(&tables, output::REBUILT)
            )
        })
    }
}

impl Logs {
    pub async fn run(self) -> Result<(), Failure> {
        let name = self.plugin.name()?;
        self.remote.print(&self.remote.list(&["plugins", &name, "logs"], self.runs).await?, |logs: Vec<PluginLog>| {
            if logs.is_empty() {
                return format!("`{name}` has printed nothing in the runs on record.");
            }
            let show = |log: &PluginLog| {
                let version = log.version.map(|version| format!(", version {version}")).unwrap_or_default();
                let heading =
                    format!("run {} of `{}` at {}{version}", log.run, log.pipeline, log.started_at.format("%F %T"));
                format!("{heading}\n  {}", log.lines.join("\n  "))
            };
            logs.iter().rev().map(show).join("\n")
        })
    }
}

impl Named {
    fn name(self) -> Result<String, Failure> {
        let unnamed = |_| Failure::usage("which plugin?\n  help: give its name, or go to its folder");
        self.name.map_or_else(|| current_folder().map(|folder| folder.name).map_err(unnamed), Ok)
    }
}

impl Extent {
    fn is_whole(&self) -> bool {
        self.pipelines.is_empty() && self.region.region() == Region::default()
    }

    fn narrow(&self, request: RequestBuilder) -> RequestBuilder {
        let Region { tenant, times } = self.region.region();
        let millrace_model::TimeRange { from, to } = times.span();
        let pipelines = Some(self.pipelines.join(",")).filter(|names| !names.is_empty());
        request.query(&[("pipelines", pipelines), ("tenant", tenant.flatten())]).query(&[("from", from), ("to", to)])
    }
}

async fn stored_plugin(remote: &Remote, name: &str) -> Result<Plugin, Failure> {
    read(&remote.send(remote.request(Method::GET, &["plugins", name])?).await?)
}

fn parse_name(name: &str) -> Result<String, String> {
    millrace_project::validate_name("plugin", name, &Place::default())
        .map_or(Ok(name.to_owned()), |it| Err(it.to_string()))
}

fn now_active(PluginVersion { name, version, .. }: PluginVersion) -> String {
    format!("Version {version} of `{name}` is active. Rows that were loaded before stay as they are until a reset.")
}
