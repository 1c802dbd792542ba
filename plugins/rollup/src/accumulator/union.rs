//! `union`: the distinct items of arrays, or the distinct values of another column, as a sorted array.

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

fn deduplicate(set: &mut Vec<u32>) {
    set.sort_unstable();
    set.dedup();
}
