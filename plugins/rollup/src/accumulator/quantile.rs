//! `quantile`, by the DDSketch of Apache DataSketches.

use std::{mem, ops::Range};

use datasketches::ddsketch::{DdSketch, StoreKind};
use millrace_plugin::{
    Column, Error, Result, Type,
    types::{Bytes, Float64},
};

use super::{Accumulator, bad_sketch, no_sketch};
use crate::{groups::Hits, order::float};

const RELATIVE_ACCURACY: f64 = 0.01;
/// Up to this many values take less memory than a sketch of them.
const FEW: usize = 128;

pub struct Quantile {
    rank: f64,
    /// Whether the input is sketches rather than values.
    sketches: bool,
    groups: Vec<Group>,
}

#[derive(Clone)]
enum Group {
    Few(Vec<f64>),
    Many(Box<DdSketch>),
}

impl Quantile {
    pub fn new(rank: f64, sketches: bool) -> Self {
        Self { rank, sketches, groups: Vec::new() }
    }
}

impl Accumulator for Quantile {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.groups.resize(hits.group_count, Group::Few(Vec::new()));
        let column = inputs[0];
        if self.sketches {
            return hits.all(column).try_for_each(|hit| {
                let image = column.raw(hit.entry).ok_or_else(no_sketch)?;
                let sketch = DdSketch::deserialize_compat(image, StoreKind::default()).map_err(bad_sketch)?;
                self.groups[hit.group].sketch().merge(&sketch).map_err(bad_sketch)
            });
        }
        for hit in hits.present(column) {
            let value = number(column, hit.entry);
            if !value.is_finite() {
                return Err(Error::row(hit.row, "a quantile cannot take NaN or an infinity"));
            }
            match &mut self.groups[hit.group] {
                Group::Many(sketch) => sketch.update(value),
                Group::Few(values) if values.len() < FEW => values.push(value),
                full => full.sketch().update(value),
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for group in &mut self.groups[groups] {
            let sketch = without_history(mem::replace(group, Group::Few(Vec::new())).sketch());
            out[0].push::<Float64>(at_rank(&sketch, self.rank));
            out[1].push::<Bytes>(sketch.serialize_compat()?);
        }
        Ok(())
    }
}

impl Group {
    fn sketch(&mut self) -> &mut DdSketch {
        if let Self::Few(values) = self {
            let mut sketch = empty();
            values.iter().for_each(|&value| sketch.update(value));
            *self = Self::Many(Box::new(sketch));
        }
        let Self::Many(sketch) = self else { unreachable!("it was just made") };
        sketch
    }
}

#[inline(always)]
fn number(column: &Column, entry: usize) -> f64 {
    let raw = || column.raw(entry).unwrap_or_default();
    // Adding zero turns -0 into 0.
    0.0 + match column.ty() {
        Type::Float32 | Type::Float64 => float(raw()),
        Type::Numeric => str::from_utf8(raw()).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN),
        _ => column.integer(entry) as f64,
    }
}

/// As `percentile_disc`, the first value at or before which that share of the values lies.
fn at_rank(sketch: &DdSketch, rank: f64) -> Option<f64> {
    let (min, max) = sketch.min_value().zip(sketch.max_value())?;
    let position = (rank * sketch.total_weight() as f64).ceil() as u64;
    if position <= 1 {
        return Some(min);
    }
    if position >= sketch.total_weight() {
        return Some(max);
    }
    let mut seen = 0;
    let found = sketch.iter().find(|(_, weight)| {
        seen += weight;
        seen >= position
    });
    found.map(|(value, _)| value.clamp(min, max))
}

fn empty() -> DdSketch {
    DdSketch::new(RELATIVE_ACCURACY).expect("the accuracy is in range")
}

/// The same buckets and extremes. A sketch also keeps a sum, whose rounding depends on the order of the values and
/// would show as a difference after every rebuild.
fn without_history(sketch: &DdSketch) -> DdSketch {
    let (Some(min), Some(max)) = (sketch.min_value(), sketch.max_value()) else { return sketch.clone() };
    let mut copy = empty();
    let (total, mut seen) = (sketch.total_weight(), 0);
    // The maximum goes first because it decides which low buckets are collapsed.
    copy.update(max);
    copy.update_with_weight(min, u64::from(total > 1));
    for (value, weight) in sketch.iter() {
        let extremes = u64::from(seen == 0) + u64::from(seen + weight == total);
        copy.update_with_weight(value.clamp(min, max), weight.saturating_sub(extremes));
        seen += weight;
    }
    copy
}
