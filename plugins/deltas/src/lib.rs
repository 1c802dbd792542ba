//! Turns a counter's readings into increases. `docs/standard-plugins.md` is the manual.

mod reading;

use std::ops::Range;

use exact::Exact;
use millrace_plugin::{Batch, Error, Input, Ordered, Output, Result, Rows, Setup, Type};
use serde::Deserialize;

use crate::reading::Reading;

/// Changes whenever the same input would give other results.
const BEHAVIOUR: &str = "1";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(default)]
    by: Vec<String>,
    time: String,
    value: String,
}

/// The plugin.
pub struct Deltas {
    columns: Columns,
    previous: Previous,
}

struct Columns {
    read_time: Input,
    value: Input,
    time: Output,
    delta: Output,
}

/// The group's latest reading.
enum Previous {
    Integer(Option<i64>),
    Float32(Option<f32>),
    Float64(Option<f64>),
    Numeric(Option<Exact>),
}

millrace_plugin::export!(ordered: Deltas);

impl Ordered for Deltas {
    fn open(setup: &mut Setup) -> Result<Self> {
        setup.behaviour(BEHAVIOUR);
        let settings: Settings = setup.settings()?;
        settings.by.iter().try_for_each(|name| setup.group_by(name))?;
        setup.order_by(&settings.time)?;
        // The increase across a missing reading then goes to the next one, so that the sum stays right.
        setup.not_null(&settings.value)?;
        setup.time_column(&settings.time);
        setup.preceding_rows(1);

        let (read_time, time_type) = setup.read_any(&settings.time)?;
        let (value, value_type) = setup.read_any(&settings.value)?;
        let previous = match value_type {
            Type::Int16 | Type::Int32 | Type::Int64 => Previous::Integer(None),
            Type::Float32 => Previous::Float32(None),
            Type::Float64 => Previous::Float64(None),
            Type::Numeric => Previous::Numeric(None),
            other => {
                let name = &settings.value;
                return Err(Error::settings(format_args!("with.value: `{name}` is {other}, which is not a number")));
            }
        };
        if let Some(zone) = setup.property(&settings.time, "zone").map(str::to_owned) {
            setup.set_property(&settings.time, "zone", &zone);
        }
        if let Some(scale) = setup.property(&settings.value, "scale").map(str::to_owned) {
            setup.set_property("delta", "scale", &scale);
        }
        let time = setup.write_any(&settings.time, time_type);
        let delta = setup.write_any("delta", if value_type.is_integer() { Type::Int64 } else { value_type });
        Ok(Self { columns: Columns { read_time, value, time, delta }, previous })
    }

    fn begin_group(&mut self) {
        match &mut self.previous {
            Previous::Integer(previous) => *previous = None,
            Previous::Float32(previous) => *previous = None,
            Previous::Float64(previous) => *previous = None,
            Previous::Numeric(previous) => *previous = None,
        }
    }

    fn push(&mut self, batch: &Batch, rows: Range<usize>, out: &mut Rows) -> Result<()> {
        match &mut self.previous {
            Previous::Integer(previous) => self.columns.write(previous, batch, rows, out),
            Previous::Float32(previous) => self.columns.write(previous, batch, rows, out),
            Previous::Float64(previous) => self.columns.write(previous, batch, rows, out),
            Previous::Numeric(previous) => self.columns.write(previous, batch, rows, out),
        }
    }
}

impl Columns {
    fn write<R: Reading>(
        &self,
        previous: &mut Option<R>,
        batch: &Batch,
        rows: Range<usize>,
        out: &mut Rows,
    ) -> Result<()> {
        let times = batch.column(self.read_time);
        let values = batch.column(self.value);
        for row in rows {
            let blame = |fault| Error::row(row, fault);
            let reading = R::read(values, values.entry(row)).map_err(blame)?;
            out.column_mut(self.time).push_from(times, times.entry(row));
            let deltas = out.column_mut(self.delta);
            match previous {
                None => deltas.push_null(),
                Some(previous) if reading.is_below(previous) => reading.write(deltas),
                Some(previous) => reading.minus(previous).map_err(blame)?.write(deltas),
            }
            *previous = Some(reading);
        }
        Ok(())
    }
}
