//! A small number for each distinct key.
//!
//! A key is a tuple of interned values. In a wide key, most columns take few values and change seldom from row to
//! row. They are numbered together as a *context*, once for each run of rows, and a group is then its context and
//! the remaining *fine* columns: two words, typically, however wide the key is.

use std::ops::Range;

use hashbrown::HashTable;
use millrace_plugin::{Column, Result, Type};

use crate::interner::{Interner, NULL, Numbers, widen};

pub const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// A column with more values than this can become fine.
const FEW_VALUES: usize = 256;
/// Up to this many contexts, the layout is not worth changing.
const FEW_CONTEXTS: usize = 4096;
/// Unnesting multiplies rows; this bounds how many wait for the accumulators.
const MAX_HITS: usize = 1 << 18;

/// Rows of a batch, in order, each with a group that it belongs to.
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
        self.adapt_layout();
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
        let layout = &mut self.layout;
        let coarse: Vec<&Numbers> = layout.coarse.iter().map(|&key| &numbers[key]).collect();
        let fine: Vec<&Numbers> = layout.fine.iter().map(|&key| &numbers[key]).collect();
        let unnest = self.unnest.and_then(|key| Some((keys[key], layout.coarse.iter().position(|&k| k == key)?)));

        let (mut hit_rows, mut hit_groups) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        let (mut context, mut group) = (vec![0; coarse.len()], vec![0; 1 + fine.len()]);
        let mut contexts = Vec::new();
        for (row, changed) in changes(&coarse, rows).into_iter().enumerate() {
            if changed {
                context.iter_mut().zip(&coarse).for_each(|(slot, numbers)| *slot = numbers.get(row));
                contexts.clear();
                if let Some((arrays, slot)) = unnest {
                    let entry = context[slot] as usize;
                    for item in if arrays.is_null(entry) { 0..0 } else { arrays.span(entry) } {
                        context[slot] = items.get(item);
                        contexts.push(layout.contexts.number(&context));
                    }
                    context[slot] = NULL;
                }
                if contexts.is_empty() {
                    contexts.push(layout.contexts.number(&context));
                }
            }
            group[1..].iter_mut().zip(&fine).for_each(|(slot, numbers)| *slot = numbers.get(row));
            for &context in &contexts {
                group[0] = context;
                hit_rows.push(row as u32);
                hit_groups.push(layout.number(&group));
            }
            if hit_rows.len() >= MAX_HITS || row + 1 == rows {
                gather(&Hits { rows: &hit_rows, groups: &hit_groups, group_count: layout.len() })?;
                hit_rows.clear();
                hit_groups.clear();
            }
        }
        Ok(())
    }

    /// When contexts are nearly as many as groups, moves the columns with many values out of them.
    fn adapt_layout(&mut self) {
        let (old, keys) = (&self.layout, self.interners.len());
        if old.contexts.len() <= FEW_CONTEXTS.max(old.len() / 8) {
            return;
        }
        let many = |key: &usize| self.interners[*key].values().entries() > FEW_VALUES && self.unnest != Some(*key);
        let fine: Vec<usize> = (0..keys).filter(many).collect();
        if fine.len() <= old.fine.len() || keys - fine.len() < 2 {
            return;
        }
        let mut new = Layout::new(keys, fine);
        let (mut context, mut group) = (Vec::new(), Vec::new());
        // Adding the groups in order gives each the number that it had.
        for number in 0..old.len() {
            let value = |&key: &usize| old.values(key, number..number + 1);
            context.clear();
            context.extend(new.coarse.iter().flat_map(value));
            group.clear();
            group.push(new.contexts.number(&context));
            group.extend(new.fine.iter().flat_map(value));
            new.number(&group);
        }
        self.layout = new;
    }
}

/// For each row, whether any of the columns differs from the row before.
fn changes(columns: &[&Numbers], rows: usize) -> Vec<bool> {
    let mut changed = vec![false; rows];
    let Some((first, others)) = changed.split_first_mut() else { return changed };
    *first = true;
    for column in columns {
        if let Numbers::Each(numbers) = column {
            others.iter_mut().zip(numbers.iter().zip(&numbers[1..])).for_each(|(changed, (a, b))| *changed |= a != b);
        }
    }
    changed
}

struct Layout {
    /// The keys that make up a context.
    coarse: Vec<usize>,
    /// The other keys. Without any, each context is a group.
    fine: Vec<usize>,
    contexts: Tuples,
    groups: Tuples,
}

impl Layout {
    fn new(keys: usize, fine: Vec<usize>) -> Self {
        let coarse: Vec<usize> = (0..keys).filter(|key| !fine.contains(key)).collect();
        Self { contexts: Tuples::new(coarse.len()), groups: Tuples::new(1 + fine.len()), coarse, fine }
    }

    fn len(&self) -> usize {
        if self.fine.is_empty() { self.contexts.len() } else { self.groups.len() }
    }

    /// The group of a context and the fine values that follow it.
    #[inline]
    fn number(&mut self, group: &[u32]) -> u32 {
        match *group {
            [context] => context,
            // With the width known, the loops unroll.
            [context, value] => self.groups.number(&[context, value]),
            _ => self.groups.number(group),
        }
    }

    /// The value of one key in each of some groups.
    fn values(&self, key: usize, groups: Range<usize>) -> impl Iterator<Item = u32> {
        let (fine, coarse) = (self.fine.binary_search(&key).ok(), self.coarse.partition_point(|&other| other < key));
        groups.map(move |group| match fine {
            Some(slot) => self.groups.get(group, 1 + slot),
            None if self.fine.is_empty() => self.contexts.get(group, coarse),
            None => self.contexts.get(self.groups.get(group, 0) as usize, coarse),
        })
    }
}

/// Numbers tuples of one width densely, in order of appearance.
struct Tuples {
    width: usize,
    words: Vec<u32>,
    table: HashTable<u32>,
}

impl Tuples {
    fn new(width: usize) -> Self {
        Self { width, words: Vec::new(), table: HashTable::new() }
    }

    fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    fn get(&self, number: usize, slot: usize) -> u32 {
        self.words[number * self.width + slot]
    }

    #[inline(always)]
    fn number(&mut self, tuple: &[u32]) -> u32 {
        let same = |&number: &u32| {
            let known = &self.words[number as usize * tuple.len()..][..tuple.len()];
            known.iter().zip(tuple).all(|(a, b)| a == b)
        };
        match self.table.find(hash(tuple), same) {
            Some(&number) => number,
            None => self.add(tuple),
        }
    }

    #[inline(never)]
    fn add(&mut self, tuple: &[u32]) -> u32 {
        let number = self.table.len() as u32;
        tuple.iter().for_each(|&word| self.words.push(word));
        let rehash = |&number: &u32| hash(&self.words[number as usize * self.width..][..self.width]);
        if self.table.len() == self.table.capacity() {
            // Growing by hand frees the old table first, and reads the tuples in order rather than at random.
            self.table = HashTable::new();
            self.table.reserve(2 * number as usize, rehash);
            (0..number).for_each(|known| _ = self.table.insert_unique(rehash(&known), known, rehash));
        }
        self.table.insert_unique(hash(tuple), number, rehash);
        number
    }
}

#[inline(always)]
fn hash(tuple: &[u32]) -> u64 {
    let mixed = tuple.iter().fold(0u64, |hash, &word| (hash.rotate_left(29) ^ u64::from(word)).wrapping_mul(GOLDEN));
    widen((mixed >> 32) as u32)
}
