//! `millrace plugin`.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum PluginCommand {
    #[command(flatten)]
    Authoring(millrace_authoring::Command),
}

impl PluginCommand {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Authoring(command) => command.run(),
        }
    }
}
