//! `union`: the distinct items of arrays, or the distinct values of another column, as a sorted array.
//! `count(distinct x)` is its length.

use std::ops::Range;

use millrace_plugin::{Column, Result, Type};

use super::Accumulator;
use crate::{
    groups::Hits,
    interner::{Interner, NULL},
    order::compare,
};

pub struct Union {
    interner: Interner,
    /// The numbers of each group's items, perhaps repeated. `None` until a value is not null.
    sets: Vec<Option<Vec<u32>>>,
}

impl Union {
    pub fn new(item: Type) -> Self {
        Self { interner: Interner::new(item), sets: Vec::new() }
    }
}

impl Accumulator for Union {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.sets.resize(hits.group_count, None);
        let column = inputs[0];
        let arrays = matches!(column.ty(), Type::Array(_));
        let numbers = self.interner.numbers(if arrays { column.items() } else { column });
        for hit in hits.present(column) {
            let set = self.sets[hit.group].get_or_insert_default();
            let items = if arrays { column.span(hit.entry) } else { hit.row..hit.row + 1 };
            for number in items.map(|item| numbers.get(item)).filter(|&number| number != NULL) {
                if set.len() == set.capacity() {
                    // Leaving half the room free makes this rare.
                    deduplicate(set);
                    set.reserve(set.len());
                }
                set.push(number);
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        let values = self.interner.values();
        let raw = |number: u32| values.raw(number as usize).unwrap_or_default();
        for set in &mut self.sets[groups] {
            let Some(mut set) = set.take() else {
                out[0].push_null();
                continue;
            };
            deduplicate(&mut set);
            set.sort_unstable_by(|&a, &b| compare(values.ty(), raw(a), raw(b)));
            out[0].push_array(|items| set.iter().for_each(|&number| items.push_raw(raw(number))));
        }
        Ok(())
    }
}

pub struct CountDistinct(pub Union);

impl Accumulator for CountDistinct {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        let is_state = matches!(inputs[0].ty(), Type::Array(_));
        if is_state && hits.all(inputs[0]).any(|hit| inputs[0].is_null(hit.entry)) {
            return Err(super::damaged_state());
        }
        self.0.add(inputs, hits)
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for set in &mut self.0.sets[groups.clone()] {
            let set = set.get_or_insert_default();
            deduplicate(set);
            out[0].push_integer(set.len() as i64);
        }
        self.0.write(groups, &mut out[1..])
    }
}

fn deduplicate(set: &mut Vec<u32>) {
    set.sort_unstable();
    set.dedup();
}
