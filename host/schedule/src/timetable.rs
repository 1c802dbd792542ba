//! All the schedules of one pipeline.

use chrono::{DateTime, Utc};
use millrace_model::{Zone, definition::Schedule};

use crate::{Cron, CronError};

/// Fires whenever one of its schedules does, and once when several do together.
#[derive(Clone, Debug, Default)]
pub struct Timetable {
    crons: Vec<(Cron, Zone)>,
    is_continuous: bool,
}

impl Timetable {
    /// An error comes with the index of the first schedule that is wrong.
    pub fn new(schedules: &[Schedule]) -> Result<Self, (usize, CronError)> {
        let mut timetable = Self::default();
        for (index, schedule) in schedules.iter().enumerate() {
            let (expression, zone) = match schedule {
                Schedule::Plain(expression) => (expression, Zone::default()),
                Schedule::Zoned { cron, zone } => (cron, *zone),
            };
            if expression.trim().eq_ignore_ascii_case("continuous") {
                timetable.is_continuous = true;
            } else {
                timetable.crons.push((Cron::parse(expression).map_err(|error| (index, error))?, zone));
            }
        }
        Ok(timetable)
    }

    /// Whether one of the schedules is `continuous`.
    pub fn is_continuous(&self) -> bool {
        self.is_continuous
    }

    /// The first fire time strictly after `after`. `continuous` has no fire times.
    pub fn next_after(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.crons.iter().filter_map(|(cron, zone)| cron.next_after(after, *zone)).min()
    }
}
