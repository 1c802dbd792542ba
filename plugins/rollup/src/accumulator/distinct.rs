//! `distinct`, by the HyperLogLog of Apache DataSketches.

use std::{mem, ops::Range};

use datasketches::{
    hash::value::raw_bytes,
    hll::{Coupon, HllSketch, HllType, HllUnion},
};
use millrace_plugin::{
    Column, Result,
    types::{Bytes, Int64},
};

use super::Accumulator;
use crate::{groups::Hits, order::is_integral};

/// 16,384 registers: a standard error of 0.81%, in 16 KiB of memory and 8 KiB when stored.
const LOG_REGISTERS: u8 = 14;

#[derive(Default)]
pub struct OfValues(Vec<Option<HllSketch>>);

impl Accumulator for OfValues {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.0.resize(hits.group_count, None);
        let (column, mut scratch) = (inputs[0], Vec::new());
        let coupons = if is_integral(column.ty()) {
            column.map_entries(|entry| (!column.is_null(entry)).then(|| Coupon::from_value(column.integer(entry))))
        } else {
            let coupon = |identity: &[u8]| Coupon::from_value(raw_bytes::from_slice(identity));
            column.map_entries(|entry| column.identity(entry, &mut scratch).map(coupon))
        };
        for hit in hits.all(column) {
            if let Some(coupon) = coupons[hit.row] {
                self.0[hit.group].get_or_insert_with(empty).update_with_coupon(coupon);
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for sketch in &mut self.0[groups] {
            let mut union = empty_union();
            sketch.take().inspect(|sketch| union.update(sketch));
            write(&union, out);
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct OfSketches(Vec<HllUnion>);

impl Accumulator for OfSketches {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.0.resize_with(hits.group_count, empty_union);
        for hit in hits.all(inputs[0]) {
            let sketch = HllSketch::deserialize(inputs[0].raw(hit.entry).ok_or_else(super::no_sketch)?);
            let sketch = sketch.map_err(super::bad_sketch)?;
            if sketch.lg_config_k() != LOG_REGISTERS {
                return Err(super::bad_sketch("it has another number of registers"));
            }
            self.0[hit.group].update(&sketch);
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        self.0[groups].iter_mut().for_each(|union| write(&mem::replace(union, empty_union()), out));
        Ok(())
    }
}

fn empty() -> HllSketch {
    HllSketch::new(LOG_REGISTERS, HllType::Hll8).expect("the size is in range")
}

fn empty_union() -> HllUnion {
    HllUnion::new(LOG_REGISTERS).expect("the size is in range")
}

/// Both columns depend only on the set of values, so that a rebuild finds no difference.
fn write(union: &HllUnion, out: &mut [Column]) {
    out[0].push::<Int64>(union.composite_estimate().round() as i64);
    out[1].push::<Bytes>(without_history(union.serialize(HllType::Hll4)));
}

/// Removes from a serialized sketch what tells the order of its values. It remains a valid DataSketches image.
fn without_history(mut image: Vec<u8>) -> Vec<u8> {
    const FLAGS: usize = 5;
    const OUT_OF_ORDER: u8 = 16;
    const MODE: usize = 7;
    const REGISTERS_MODE: u8 = 2;
    const RUNNING_ESTIMATE: Range<usize> = 8..16;

    if image[MODE] & 3 == REGISTERS_MODE {
        image[FLAGS] |= OUT_OF_ORDER;
        image[RUNNING_ESTIMATE].fill(0);
    } else {
        // The first byte counts the words of the header, and a word for each hash follows.
        let header = usize::from(image[0]) * 4;
        image[header..].as_chunks_mut::<4>().0.sort_unstable_by_key(|word| u32::from_le_bytes(*word));
    }
    image
}
