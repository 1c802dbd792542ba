//! The commands of Millrace.

mod commands;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Keeps a metrics schema up to date from raw data in PostgreSQL, through sandboxed WebAssembly plugins.
#[derive(Parser)]
#[command(name = "millrace", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Writes, builds and tests plugins.
    #[command(subcommand)]
    Plugin(commands::plugin::PluginCommand),
    /// Prints the next fire times of a cron expression.
    Schedule(commands::schedule::ScheduleCommand),
    /// Prints a completion script for a shell.
    Completions { shell: clap_complete::Shell },
    /// The sandbox's compiler, as a child process.
    #[command(name = millrace_sandbox::COMPILE_COMMAND, hide = true)]
    CompilePlugin { memory_bytes: u64, seconds: u64 },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match Cli::parse().command {
        Command::CompilePlugin { memory_bytes, seconds } => millrace_sandbox::compile_plugin(memory_bytes, seconds),
        Command::Plugin(command) => command.run(),
        Command::Schedule(command) => command.run(),
        Command::Completions { shell } => {
            clap_complete::generate(
                shell,
                &mut <Cli as clap::CommandFactory>::command(),
                "millrace",
                &mut std::io::stdout(),
            );
            ExitCode::SUCCESS
        }
    }
}
