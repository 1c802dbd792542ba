//! Splits each group's events into sessions. `docs/standard-plugins.md` is the manual.

use std::ops::Range;

use millrace_plugin::{Batch, Error, Input, Ordered, Output, Result, Rows, Setup, Type, types::Int64};
use serde::Deserialize;

/// Changes whenever the same input would give other results.
const BEHAVIOUR: &str = "1";

const DAY_MICROSECONDS: i128 = 86_400_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(default)]
    by: Vec<String>,
    time: String,
    gap: String,
}

/// The plugin.
pub struct Sessions {
    time: Input,
    /// In the unit of the time column: days or microseconds.
    gap: i128,
    started_at: Output,
    ended_at: Output,
    events: Output<Int64>,
    open: Option<Session>,
}

struct Session {
    started_at: i64,
    ended_at: i64,
    events: i64,
}

millrace_plugin::export!(ordered: Sessions);

impl Ordered for Sessions {
    fn open(setup: &mut Setup) -> Result<Self> {
        setup.behaviour(BEHAVIOUR);
        let settings: Settings = setup.settings()?;
        let gap = parse_gap(&settings.gap)?;
        settings.by.iter().try_for_each(|name| setup.group_by(name))?;
        setup.order_by(&settings.time)?;
        setup.time_column("started_at");
        setup.gap_microseconds(gap);
        if let Some(zone) = setup.property(&settings.time, "zone").map(str::to_owned) {
            setup.set_property("started_at", "zone", &zone);
            setup.set_property("ended_at", "zone", &zone);
        }
        let (time, ty) = setup.read_any(&settings.time)?;
        Ok(Self {
            time,
            gap: i128::from(gap) / if ty == Type::Date { DAY_MICROSECONDS } else { 1 },
            started_at: setup.key_any("started_at", ty),
            ended_at: setup.write_any("ended_at", ty),
            events: setup.write("events"),
            open: None,
        })
    }

    fn push(&mut self, batch: &Batch, rows: Range<usize>, out: &mut Rows) -> Result<()> {
        let times = batch.column(self.time);
        for row in rows {
            let time = times.integer(times.entry(row));
            match &mut self.open {
                Some(session) if i128::from(time) - i128::from(session.ended_at) <= self.gap => {
                    session.ended_at = time;
                    session.events += 1;
                }
                _ => {
                    self.end_session(out);
                    self.open = Some(Session { started_at: time, ended_at: time, events: 1 });
                }
            }
        }
        Ok(())
    }

    fn end_group(&mut self, out: &mut Rows) -> Result<()> {
        self.end_session(out);
        Ok(())
    }
}

impl Sessions {
    fn end_session(&mut self, out: &mut Rows) {
        if let Some(session) = self.open.take() {
            out.column_mut(self.started_at).push_integer(session.started_at);
            out.column_mut(self.ended_at).push_integer(session.ended_at);
            out.push(self.events, session.events);
        }
    }
}

/// In microseconds. It is written, and bounded, as the lengths of time in a project file are.
fn parse_gap(text: &str) -> Result<u64> {
    const LONGEST: u128 = 1000 * 366 * DAY_MICROSECONDS as u128;
    match humantime::parse_duration(text.trim()).map(|gap| gap.as_micros()) {
        Ok(microseconds @ ..=LONGEST) => Ok(microseconds as u64),
        Ok(_) => Err(Error::settings(format_args!("with.gap: `{text}` is longer than 1000 years"))),
        Err(_) => Err(Error::settings(format_args!(
            "with.gap: `{text}` is not a length of time, such as `90s`, `30m`, `2h` or `7d`"
        ))),
    }
}
