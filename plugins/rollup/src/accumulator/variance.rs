//! `variance` and `stddev`. Each accumulator takes values, or the three companions that it writes.

use std::ops::Range;

use exact::Exact;
use millrace_plugin::{
    Column, Error, Result,
    types::{Float64, Int64, Numeric},
};

use super::{Accumulator, damaged_state};
use crate::{groups::Hits, order::float};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// Whether it is that of a sample rather than of a population.
    pub sample: bool,
    /// Whether it is the standard deviation.
    pub root: bool,
}

impl Spread {
    /// What the sum of squared deviations is divided by, unless there are too few values.
    fn degrees_of_freedom(self, count: i64) -> Option<i64> {
        Some(count - i64::from(self.sample)).filter(|degrees| *degrees > 0)
    }
}

#[derive(Clone, Default)]
struct Sums<T> {
    count: i64,
    sum: T,
    squares: T,
}

/// The raw companions in a row.
fn stored<'a>(inputs: &[&'a Column], row: usize) -> Result<Sums<&'a [u8]>> {
    let raw = |index: usize| inputs[index].raw(inputs[index].entry(row)).ok_or_else(damaged_state);
    let count = raw(0).map(|_| inputs[0].integer(inputs[0].entry(row)))?;
    if count < 0 { Err(damaged_state()) } else { Ok(Sums { count, sum: raw(1)?, squares: raw(2)? }) }
}

/// Exact, from the sums of the values and of their squares.
pub struct OfDecimals {
    spread: Spread,
    groups: Vec<Sums<Exact>>,
}

impl OfDecimals {
    pub fn new(spread: Spread) -> Self {
        Self { spread, groups: Vec::new() }
    }

    fn result(&self, Sums { count, sum, squares }: &Sums<Exact>) -> Option<Exact> {
        let degrees = self.spread.degrees_of_freedom(*count)?;
        let mut deviations = squares.times(&(*count).into());
        deviations.add(&sum.times(sum).negated());
        if deviations.sign() <= 0.0 {
            return Some(Exact::default());
        }
        let variance = deviations.divide(&Exact::from(*count).times(&degrees.into()))?;
        Some(if self.spread.root { variance.root() } else { variance })
    }
}

impl Accumulator for OfDecimals {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.groups.resize(hits.group_count, Sums::default());
        let column = inputs[0];
        for hit in hits.all(column) {
            let parse = |raw| Exact::parse(raw).map_err(|message| Error::row(hit.row, message));
            let more = if inputs.len() > 1 {
                let Sums { count, sum, squares } = stored(inputs, hit.row)?;
                Sums { count, sum: parse(sum)?, squares: parse(squares)? }
            } else {
                let Some(raw) = column.raw(hit.entry) else { continue };
                let value = if column.ty().is_integer() { column.integer(hit.entry).into() } else { parse(raw)? };
                Sums { count: 1, squares: value.times(&value), sum: value }
            };
            let group = &mut self.groups[hit.group];
            group.count += more.count;
            group.sum.add(&more.sum);
            group.squares.add(&more.squares);
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for group in &self.groups[groups] {
            out[0].push::<Numeric>(self.result(group).map(|result| result.to_string()));
            out[1].push::<Int64>(group.count);
            out[2].push::<Numeric>(group.sum.to_string());
            out[3].push::<Numeric>(group.squares.to_string());
        }
        Ok(())
    }
}

/// From the squares of the deviations from the mean, since those of large values would cancel to nothing.
pub struct OfFloats {
    spread: Spread,
    groups: Vec<Sums<f64>>,
}

impl OfFloats {
    pub fn new(spread: Spread) -> Self {
        Self { spread, groups: Vec::new() }
    }
}

impl Accumulator for OfFloats {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.groups.resize(hits.group_count, Sums::default());
        for hit in hits.all(inputs[0]) {
            let more = if inputs.len() > 1 {
                let Sums { count, sum, squares } = stored(inputs, hit.row)?;
                Sums { count, sum: float(sum), squares: float(squares) }
            } else {
                let Some(value) = inputs[0].raw(hit.entry).map(float) else { continue };
                Sums { count: 1, sum: value, squares: if value.is_finite() { 0.0 } else { f64::NAN } }
            };
            let group = &mut self.groups[hit.group];
            if group.count > 0 && more.count > 0 {
                let held = group.count as f64;
                let added = more.count as f64;
                let gap = group.sum / held - more.sum / added;
                group.squares += gap * gap * held * added / (held + added);
            }
            group.count += more.count;
            group.sum += more.sum;
            group.squares += more.squares;
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for group in &self.groups[groups] {
            let variance = self.spread.degrees_of_freedom(group.count).map(|degrees| group.squares / degrees as f64);
            out[0].push::<Float64>(if self.spread.root { variance.map(f64::sqrt) } else { variance });
            out[1].push::<Int64>(group.count);
            out[2].push::<Float64>(group.sum);
            out[3].push::<Float64>(group.squares);
        }
        Ok(())
    }
}
