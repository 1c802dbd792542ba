//! When pipelines run: Quartz and Unix cron expressions, in time zones. Nothing here reads a clock.

mod cron;
mod error;
mod field;
#[cfg(test)]
mod tests;
mod timetable;
mod wall_clock;

pub use cron::Cron;
pub use error::CronError;
pub use timetable::Timetable;
