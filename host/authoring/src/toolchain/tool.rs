//! Finds and runs the programs of a toolchain.

use std::{
    env, fmt, io,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::project::Project;

/// A program that a build needs.
pub(super) struct Tool {
    /// Its names on `PATH`, the best first.
    pub names: &'static [&'static str],
    /// An environment variable that names the program instead.
    pub variable: &'static str,
    /// The command that installs it.
    pub install: &'static str,
}

impl Tool {
    /// A command that runs the program in the plugin's folder.
    pub fn command(&self, project: &Project) -> Result<Command> {
        let program = match env::var_os(self.variable).filter(|value| !value.is_empty()) {
            Some(value) => which::which(&value)
                .map_err(|_| self.missing(format!("the program `{}` that {} names", value.display(), self.variable))),
            None => (self.names.iter().find_map(|name| which::which(name).ok()))
                .ok_or_else(|| self.missing(format!("`{}`", self.names[0]))),
        }?;
        let mut command = Command::new(std::path::absolute(program)?);
        command.current_dir(&project.dir).stdin(Stdio::null());
        Ok(command)
    }

    /// The error for the program, or a part of it, not being installed.
    pub fn missing(&self, what: impl fmt::Display) -> anyhow::Error {
        anyhow::anyhow!("{what} is not installed\n  help: install it with `{}`", self.install)
    }
}

/// Runs a command to its end, with all that it prints on standard error.
pub(super) fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(io::stderr())).map(drop)
}

/// Runs a command to its end and returns its standard output.
pub(super) fn output(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let done = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start `{program}`"))?;
    ensure!(done.status.success(), "`{program}` failed ({})", done.status);
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}
