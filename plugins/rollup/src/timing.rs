//! How an expression tells the time of an input column, so that the host can rebuild a range of its buckets, and
//! buckets are only made of buckets that they do not cut through.

use std::fmt;

use millrace_plugin::{Error, Result, Setup};

use crate::{
    bucket::Width,
    calendar::{DAY, MINUTE, Zone, first_day},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    /// The input column.
    pub source: String,
    /// For a `timestamp` or a `date`, the clock that it is on, if that is known.
    pub clock: Option<Clock>,
    pub buckets: Option<Buckets>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Buckets {
    pub width: Width,
    pub clock: Clock,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Clock {
    Fixed(Zone),
    /// Each row has its own zone.
    Local,
}

impl Timing {
    pub fn of(setup: &Setup, column: &str) -> Self {
        let buckets = setup.property(column, "bucket").and_then(|text| {
            let (width, clock) = text.split_once(' ')?;
            Some(Buckets { width: Width::from_property(width)?, clock: Clock::named(clock)? })
        });
        Self { source: column.into(), clock: setup.property(column, "zone").and_then(Clock::named), buckets }
    }

    /// Tells the host and later steps that an output column is timed so.
    pub fn declare(&self, setup: &mut Setup, column: &str) {
        if let Some(clock) = &self.clock {
            setup.set_property(column, "zone", clock.name());
        }
        if let Some(Buckets { width, clock }) = &self.buckets {
            setup.set_property(column, "bucket", &format!("{} {}", width.property(), clock.name()));
        }
    }

    /// Fails unless each bucket that it has lies within one of the new ones.
    pub fn in_buckets(self, coarse: Buckets) -> Result<Self> {
        if let Some(fine) = self.buckets.as_ref().filter(|fine| !fine.nest_in(&coarse)) {
            return Err(Error::settings(format_args!(
                "`{}` holds {fine}, which {coarse} would cut through; start from finer buckets, or from the rows",
                self.source
            )));
        }
        Ok(Self { buckets: Some(coarse), ..self })
    }
}

impl Buckets {
    fn nest_in(&self, coarse: &Self) -> bool {
        let aligned = |apart: i64| match self.width {
            Width::Microseconds(length) => apart % length == 0,
            Width::Months(_) => apart == 0,
        };
        let clocks_agree = match (&self.clock, &coarse.clock) {
            (Clock::Fixed(a), Clock::Fixed(b)) => {
                // From 2000 until the rules of today have repeated many times.
                let since = first_day(-12) * DAY;
                let until = first_day(12 * 60) * DAY;
                let changes = [a, b].map(|zone| zone.changes_after(since).take_while(|time| *time < until));
                changes.into_iter().flatten().chain([since]).all(|time| aligned(a.offset_at(time) - b.offset_at(time)))
            }
            (Clock::Local, Clock::Local) => true,
            // Every zone in use is some quarters of an hour from UTC.
            _ => aligned(15 * MINUTE),
        };
        clocks_agree && self.width.divides(coarse.width)
    }
}

impl fmt::Display for Buckets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.clock {
            Clock::Fixed(zone) => write!(f, "{} in zone {}", self.width, zone.name()),
            Clock::Local => write!(f, "{} in each row's zone", self.width),
        }
    }
}

impl Clock {
    const LOCAL: &str = "*";

    fn named(name: &str) -> Option<Self> {
        if name == Self::LOCAL { Some(Self::Local) } else { Zone::named(name).ok().map(Self::Fixed) }
    }

    fn name(&self) -> &'static str {
        self.zone().map_or(Self::LOCAL, Zone::name)
    }

    pub fn zone(&self) -> Option<&Zone> {
        if let Self::Fixed(zone) = self { Some(zone) } else { None }
    }
}
