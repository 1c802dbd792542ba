//! `millrace plugin`.

mod client;
mod life;
mod sample;

use std::process::ExitCode;

use millrace_authoring::PluginFolder;

use crate::{Failure, finish};

#[derive(clap::Subcommand)]
pub enum PluginCommand {
    #[command(flatten)]
    Authoring(millrace_authoring::Command),
    /// Writes real rows of a pipeline as a test case of the plugin in this folder.
    Sample(sample::Sample),
    /// Uploads a version to a server.
    Push(life::Push),
    /// Lists a server's plugins, or the versions of one.
    List(life::List),
    /// Shows what a version would make of the metrics, changing nothing.
    Diff(life::Diff),
    /// Has runs use a version from their next checkpoint on, or resets the metrics with it.
    Activate(life::Activate),
    /// Activates the version that was active before.
    Rollback(life::Rollback),
    /// Shows what a plugin printed in recent runs.
    Logs(life::Logs),
}

impl PluginCommand {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Authoring(command) => command.run(),
            Self::Sample(command) => finish(command.run()),
            Self::Push(command) => finish(command.run()),
            Self::List(command) => finish(command.run()),
            Self::Diff(command) => finish(command.run()),
            Self::Activate(command) => finish(command.run()),
            Self::Rollback(command) => finish(command.run()),
            Self::Logs(command) => finish(command.run()),
        }
    }
}

fn current_folder() -> Result<PluginFolder, Failure> {
    PluginFolder::find(".".as_ref()).map_err(Failure::usage)
}
