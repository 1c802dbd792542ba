//! A small number for each distinct key.

use std::ops::Range;

use millrace_plugin::{Column, Result, Type};

use crate::{
    interner::{Interner, NULL, Numbers},
    layout::Layout,
};

/// A column with more values than this can become fine.
const FEW_VALUES: usize = 256;
/// Up to this many contexts, the layout is not worth changing.
const FEW_CONTEXTS: usize = 4096;
/// Unnesting multiplies rows; this bounds how many wait for the accumulators.
const MAX_HITS: usize = 1 << 18;

/// Rows of a batch, each with a group that it belongs to. The rows of a group are in order.
pub struct Hits<'a> {
    pub rows: &'a [u32],
    pub groups: &'a [u32],
    /// How many groups there are in all.
    pub group_count: usize,
}

pub struct Hit {
    pub row: usize,
    pub group: usize,
    /// The row's entry in the column that was asked for.
    pub entry: usize,
}

impl Hits<'_> {
    #[inline]
    pub fn all<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = Hit> {
        let keys = column.keys();
        self.rows.iter().zip(self.groups).map(move |(&row, &group)| {
            let entry = keys.map_or(row, |keys| keys[row as usize]);
            Hit { row: row as usize, group: group as usize, entry: entry as usize }
        })
    }

    /// Those whose value is not null.
    #[inline]
    pub fn present<'a>(&'a self, column: &'a Column) -> impl Iterator<Item = Hit> {
        self.all(column).filter(|hit| !column.is_null(hit.entry))
    }
}

/// Numbers groups densely, in order of appearance.
pub struct Groups {
    interners: Vec<Interner>,
    /// The key that stands for each item of an array. It is always part of the context.
    unnest: Option<usize>,
    layout: Layout,
}

impl Groups {
    pub fn new(types: &[Type], unnest: Option<usize>) -> Self {
        let interners = types.iter().copied().map(Interner::new).collect();
        Self { interners, unnest, layout: Layout::new(types.len(), Vec::new()) }
    }

    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Forgets every group, and keeps the layout that suited them.
    pub fn clear(&mut self) {
        self.interners.iter_mut().for_each(|interner| *interner = Interner::new(interner.values().ty()));
        self.layout = Layout::new(self.interners.len(), self.layout.fine.clone());
    }

    /// One key column of some groups, dictionary-encoded.
    pub fn column(&self, key: usize, groups: Range<usize>) -> Column {
        self.interners[key].values().dictionary(self.layout.values(key, groups).map(|number| number as usize))
    }

    /// Finds the groups of a batch's rows, and hands them to `gather` in one or more parts.
    pub fn assign(&mut self, keys: &[&Column], rows: usize, gather: &mut dyn FnMut(&Hits) -> Result<()>) -> Result<()> {
        let mut items = Numbers::Same(NULL);
        let mut numbers = Vec::new();
        for (key, (column, interner)) in keys.iter().zip(&mut self.interners).enumerate() {
            if self.unnest == Some(key) {
                items = interner.numbers(column.items());
                numbers.push(Numbers::Each((0..rows).map(|row| column.entry(row) as u32).collect()));
            } else {
                numbers.push(interner.numbers(column));
            }
        }
        self.adapt_layout(&numbers, rows);
        let layout = &mut self.layout;
        let details = layout.details(&numbers, rows);
        let coarse: Vec<&Numbers> = layout.coarse.iter().map(|&key| &numbers[key]).collect();
        let unnest = self.unnest.and_then(|key| Some((keys[key], layout.coarse.iter().position(|&k| k == key)?)));

        let (mut hit_rows, mut hit_groups) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        let mut context = vec![NULL; coarse.len()];
        for run in run_bounds(&coarse, rows).windows(2) {
            let run = run[0] as usize..run[1] as usize;
            context.iter_mut().zip(&coarse).for_each(|(slot, numbers)| *slot = numbers.get(run.start));
            let array = unnest.map(|(arrays, slot)| (arrays, context[slot] as usize));
            let span = array.filter(|(arrays, entry)| !arrays.is_null(*entry)).map_or(0..0, |(a, entry)| a.span(entry));
            // Once for each item, and once if there are none.
            for item in span.start..span.end.max(span.start + 1) {
                if let Some((_, slot)) = unnest {
                    context[slot] = if span.is_empty() { NULL } else { items.get(item) };
                }
                let context = layout.context(&context);
                for row in run.clone() {
                    hit_rows.push(row as u32);
                    hit_groups.push(details.get(row).map_or(context, |&detail| layout.group(context, detail)));
                }
                if hit_rows.len() >= MAX_HITS {
                    gather(&Hits { rows: &hit_rows, groups: &hit_groups, group_count: layout.len() })?;
                    hit_rows.clear();
                    hit_groups.clear();
                }
            }
        }
        gather(&Hits { rows: &hit_rows, groups: &hit_groups, group_count: layout.len() })
    }

    /// When contexts are nearly as many as groups, moves out of them the columns that take many values and change
    /// often in this batch.
    fn adapt_layout(&mut self, numbers: &[Numbers], rows: usize) {
        let layout = &self.layout;
        if layout.contexts() <= FEW_CONTEXTS.max(layout.len() / 8) {
            return;
        }
        let restless = |key: usize| {
            self.unnest != Some(key)
                && self.interners[key].values().entries() > FEW_VALUES
                && run_bounds(&[&numbers[key]], rows).len() > rows / 4
        };
        let fine: Vec<usize> = (0..numbers.len()).filter(|&key| layout.fine.contains(&key) || restless(key)).collect();
        if fine != layout.fine && fine.len() < numbers.len() {
            self.layout = layout.with_fine(fine);
        }
    }
}

/// The first row of each run of rows that are alike in all the columns, and then the number of rows.
fn run_bounds(columns: &[&Numbers], rows: usize) -> Vec<u32> {
    let mut changed = vec![false; rows + 1];
    for column in columns {
        if let Numbers::Each(numbers) = column {
            let pairs = numbers.iter().zip(numbers.get(1..).unwrap_or_default());
            changed[1..].iter_mut().zip(pairs).for_each(|(changed, (a, b))| *changed |= a != b);
        }
    }
    (changed[0], changed[rows]) = (true, true);
    (0..).zip(changed).filter(|(_, changed)| *changed).map(|(row, _)| row).collect()
}
