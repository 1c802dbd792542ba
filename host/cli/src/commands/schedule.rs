//! `millrace schedule`: when an expression fires next.

use std::{
    io::{self, ErrorKind, Write},
    process::ExitCode,
};

use chrono::{DateTime, SecondsFormat, Utc};
use millrace_model::{Time, Zone};
use millrace_schedule::Cron;

#[derive(clap::Args)]
pub struct ScheduleCommand {
    /// A Quartz expression such as '0 0/5 * * * ?', or a Unix one such as '*/5 * * * *'.
    #[arg(value_name = "EXPR")]
    cron: Cron,
    /// Starts after this time rather than now, such as 2027-01-31T08:00. Without an offset, it is in `--zone`.
    #[arg(long, value_name = "TIME")]
    after: Option<Time>,
    /// How many times to print.
    #[arg(long, value_name = "N", default_value_t = 5)]
    count: usize,
    /// The time zone of the expression and of the times printed, such as Europe/Berlin.
    #[arg(long, default_value_t)]
    zone: Zone,
}

impl ScheduleCommand {
    pub fn run(self) -> ExitCode {
        match self.print(&mut io::stdout().lock()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                eprintln!("error: cannot print the times: {error}");
                ExitCode::FAILURE
            }
            _ => ExitCode::SUCCESS,
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let show = |time: DateTime<Utc>| time.with_timezone(&self.zone.0).to_rfc3339_opts(SecondsFormat::Secs, true);
        let mut after = self.after.map_or_else(Utc::now, |time| time.in_zone(self.zone));
        for _ in 0..self.count {
            let Some(next) = self.cron.next_after(after, self.zone) else {
                eprintln!("note: the expression does not fire after {}", show(after));
                break;
            };
            writeln!(out, "{}", show(next))?;
            after = next;
        }
        Ok(())
    }
}
