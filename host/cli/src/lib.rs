//! The commands of Millrace.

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
    /// Prints a completion script for a shell.
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match Cli::parse().command {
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
