//! `top`: the most frequent values. To be exact after any merge, it keeps the count of every value.

use std::{cmp::Reverse, mem, ops::Range};

use millrace_plugin::{Column, Result, Type};

use super::{Accumulator, damaged_state};
use crate::{
    groups::Hits,
    interner::{Interner, NULL},
    order::compare,
};

pub struct Top {
    limit: usize,
    interner: Interner,
    /// For each group, the numbers of its values, perhaps repeated, each with a count.
    counts: Vec<Vec<(u32, i64)>>,
}

impl Top {
    pub fn new(item: Type, limit: usize) -> Self {
        Self { limit, interner: Interner::new(item), counts: Vec::new() }
    }
}

impl Accumulator for Top {
    /// Takes values, or arrays of values and of their counts.
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.counts.resize(hits.group_count, Vec::new());
        let [values, counts] = inputs else {
            let numbers = self.interner.numbers(inputs[0]);
            hits.present(inputs[0]).for_each(|hit| note(&mut self.counts[hit.group], numbers.get(hit.row), 1));
            return Ok(());
        };
        let numbers = self.interner.numbers(values.items());
        for hit in hits.all(values) {
            let entry = counts.entry(hit.row);
            if values.is_null(hit.entry)
                || counts.is_null(entry)
                || values.span(hit.entry).len() != counts.span(entry).len()
            {
                return Err(damaged_state());
            }
            for (value, count) in values.span(hit.entry).zip(counts.span(entry)) {
                if numbers.get(value) == NULL || counts.items().is_null(count) {
                    return Err(damaged_state());
                }
                note(&mut self.counts[hit.group], numbers.get(value), counts.items().integer(count));
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        let values = self.interner.values();
        let raw = |number: u32| values.raw(number as usize).unwrap_or_default();
        for counts in &mut self.counts[groups] {
            let mut counts = mem::take(counts);
            add_up(&mut counts);
            counts.sort_unstable_by(|a, b| {
                Reverse(a.1).cmp(&Reverse(b.1)).then_with(|| compare(values.ty(), raw(a.0), raw(b.0)))
            });
            for (column, limit) in out.iter_mut().zip([self.limit, counts.len()]) {
                column.push_array(|items| counts.iter().take(limit).for_each(|(value, _)| items.push_raw(raw(*value))));
            }
            out[2].push_array(|items| counts.iter().for_each(|(_, count)| items.push_integer(*count)));
        }
        Ok(())
    }
}

fn note(counts: &mut Vec<(u32, i64)>, value: u32, count: i64) {
    if counts.len() == counts.capacity() {
        // Leaving half the room free makes this rare.
        add_up(counts);
        counts.reserve(counts.len());
    }
    counts.push((value, count));
}

fn add_up(counts: &mut Vec<(u32, i64)>) {
    counts.sort_unstable_by_key(|(value, _)| *value);
    counts.dedup_by(|later, earlier| {
        let same = later.0 == earlier.0;
        if same {
            earlier.1 += later.1;
        }
        same
    });
}
