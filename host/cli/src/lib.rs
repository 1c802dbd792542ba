//! The commands of Millrace.

mod commands;
mod failure;
mod logging;
mod memory;
mod output;
mod progress;
mod project;
#[cfg(test)]
mod reference;
mod signals;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use commands::{
    abort, apply, check, demo, diff, explain, init, keys, plugin, retention, run, runs, schedule, serve, set_aside,
    sql, status, verify,
};
use failure::Failure;

/// Keeps a metrics schema up to date from raw data in PostgreSQL, through sandboxed WebAssembly plugins.
///
/// Exit codes: 0 done, 1 failed, 2 bad usage or definition. Logs and progress go to standard error.
#[derive(Parser)]
#[command(name = "millrace", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::LogOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Does the whole job on sample data, in a temporary database.
    Demo(demo::Demo),
    /// Writes a project: for a table or a query of yours, or a sample to edit.
    Init(init::Init),
    /// Validates the project against its databases and plugins, and states each source's guarantee.
    Check(check::Check),
    /// Catches up with all that was committed before it started, or rebuilds; then exits.
    Run(run::Run),
    /// Rebuilds aside and reports the rows that differ; exits with 1 if any do.
    Verify(verify::Verify),
    /// Shows what the project file's edits would change in the data, without applying them.
    Diff(diff::Diff),
    /// Shows one row's source rows, what a recompute gives, and the values that repairs have replaced.
    Explain(explain::Explain),
    /// Applies the project file, then serves the API until it is stopped.
    Serve(serve::Serve),
    /// Removes the raw rows and metrics that are older than their period.
    Retention(retention::Retention),
    /// Stores what has changed in the project file.
    Apply(apply::Apply),
    /// Shows where each output stands, and what is behind or stale.
    Status(status::Status),
    /// Lists past runs, or shows one.
    Runs(runs::Runs),
    /// Stops a run, wherever it is running.
    Abort(abort::Abort),
    /// Lists the rows that a pipeline has set aside, or has them tried again.
    SetAside(set_aside::SetAside),
    /// Runs SQL in the metrics database.
    Sql(sql::Sql),
    /// Creates, lists and revokes API keys, straight in the database.
    #[command(subcommand)]
    Keys(keys::KeysCommand),
    /// Writes, builds and tests plugins, and changes those of a server.
    #[command(subcommand)]
    Plugin(plugin::PluginCommand),
    /// Prints the next fire times of a cron expression.
    Schedule(schedule::ScheduleCommand),
    /// Prints a completion script for a shell.
    Completions { shell: clap_complete::Shell },
    /// The sandbox's compiler, as a child process.
    #[command(name = millrace_sandbox::COMPILE_COMMAND, hide = true)]
    CompilePlugin { memory_bytes: u64, seconds: u64 },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Cli { command, logging } = Cli::parse();
    let has_runs = matches!(command, Command::Run(_) | Command::Verify(_));
    logging.install(matches!(command, Command::Serve(_)) || has_runs && !progress::is_shown());
    match command {
        Command::Demo(command) => finish(command.run()),
        Command::Init(command) => finish(command.run()),
        Command::Check(command) => finish(command.run()),
        Command::Run(command) => finish(command.run()),
        Command::Verify(command) => finish(command.run()),
        Command::Diff(command) => finish(command.run()),
        Command::Explain(command) => finish(command.run()),
        Command::Serve(command) => finish(command.run()),
        Command::Retention(command) => finish(command.run()),
        Command::Apply(command) => finish(command.run()),
        Command::Status(command) => finish(command.run()),
        Command::Runs(command) => finish(command.run()),
        Command::Abort(command) => finish(command.run()),
        Command::SetAside(command) => finish(command.run()),
        Command::Sql(command) => finish(command.run()),
        Command::Keys(command) => finish(command.run()),
        Command::Plugin(command) => command.run(),
        Command::Schedule(command) => command.run(),
        Command::Completions { shell } => finish(async {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "millrace", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())
        }),
        Command::CompilePlugin { memory_bytes, seconds } => millrace_sandbox::compile_plugin(memory_bytes, seconds),
    }
}

/// Unoptimised, polling a run can take more than the default of 2 MiB. Only what is touched takes memory.
const STACK_BYTES: usize = 8 << 20;

/// A connection to a database takes three handles, so the usual soft limit of 1,024 is too few for a server with
/// many shards or clients.
fn allow_more_files() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    /// The most that macOS grants.
    const WANTED: u64 = 10_240;
    let raised =
        getrlimit(RLIMIT_NOFILE).and_then(|(soft, hard)| setrlimit(RLIMIT_NOFILE, WANTED.clamp(soft, hard), hard));
    if let Err(error) = raised {
        tracing::debug!("the limit on open files stays as it is: {error}");
    }
}

/// Runs a command to its end, and reports its failure.
fn finish(command: impl Future<Output = Result<(), Failure>>) -> ExitCode {
    allow_more_files();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let result = runtime.map_err(Failure::failed).and_then(|runtime| {
        let result = runtime.block_on(command);
        runtime.block_on(millrace_engine::finish_aborting_uploads());
        // A plugin may still be compiling for work that was aborted. The moment is for tasks to be dropped, which
        // ends the `ssh` processes of SFTP connections.
        runtime.shutdown_timeout(std::time::Duration::from_millis(500));
        result
    });
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
