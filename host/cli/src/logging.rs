//! Logs, which go to standard error.

use std::io::{self, IsTerminal, Write};

use tracing_subscriber::{EnvFilter, fmt};

use crate::progress;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct LogOptions {
    /// What to log: error, warn, info, debug or trace, or a filter such as `millrace_engine=debug`. Default: the level in
    /// LOG_LEVEL, if there is one.
    #[arg(long, global = true, env = "MILLRACE_LOG", value_name = "LEVEL")]
    log: Option<String>,
    /// How to write logs.
    #[arg(long, global = true, env = "MILLRACE_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LogOptions {
    /// Unless told otherwise, logs only warnings; with `chatty` also each run's start, progress and end.
    pub fn install(self, chatty: bool) {
        // Drill4J's backend, like many programs, is told by this variable.
        let general = std::env::var("LOG_LEVEL").ok().filter(|level| level.parse::<tracing::Level>().is_ok());
        let wanted = self.log.or(general).unwrap_or_else(|| if chatty { "info" } else { "warn" }.to_owned());
        // A bare level is for Millrace alone. The compiler's debug log would drown it.
        let filter = if wanted.parse::<tracing::Level>().is_ok() { format!("error,millrace={wanted}") } else { wanted };
        let logs = fmt().with_env_filter(EnvFilter::new(filter)).with_target(false).with_writer(|| AboveBars);
        match self.log_format {
            Format::Text => logs.with_ansi(io::stderr().is_terminal()).init(),
            Format::Json => logs.json().flatten_event(true).init(),
        }
    }
}

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        progress::BARS.suspend(|| io::stderr().write_all(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
