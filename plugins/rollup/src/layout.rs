//! The table of groups.
//!
//! A key is a tuple of interned values. In a wide key, most columns are *coarse*: they take few values and seldom
//! change from row to row. Those are numbered together as a *context*, once for each run of rows, and the other,
//! *fine* columns as a *detail*. A group is then two words however wide its key is, and since each context has a
//! table of its own, the rows of a batch touch little memory however many groups there are.

use std::ops::Range;

use hashbrown::HashTable;

use crate::{
    hashing::{hash_words, slot, widen},
    interner::Numbers,
};

pub struct Layout {
    /// The keys that make up a context, in order.
    pub coarse: Vec<usize>,
    /// The other keys, in order. Without any, each context is a group. With one, its value is the detail.
    pub fine: Vec<usize>,
    contexts: Tuples,
    details: Tuples,
    /// For each context, its groups by their detail.
    members: Vec<Members>,
    /// The context and the detail of each group.
    groups: Vec<(u32, u32)>,
}

impl Layout {
    pub fn new(keys: usize, fine: Vec<usize>) -> Self {
        let coarse: Vec<usize> = (0..keys).filter(|key| !fine.contains(key)).collect();
        let (contexts, details) = (Tuples::new(coarse.len()), Tuples::new(fine.len()));
        Self { coarse, fine, contexts, details, members: Vec::new(), groups: Vec::new() }
    }

    /// The same groups, with the same numbers, in another layout.
    pub fn with_fine(&self, fine: Vec<usize>) -> Self {
        let mut new = Self::new(self.coarse.len() + self.fine.len(), fine);
        let mut tuple = Vec::new();
        for group in 0..self.len() {
            tuple.clear();
            tuple.extend(new.coarse.iter().chain(&new.fine).flat_map(|&key| self.values(key, group..group + 1)));
            let (context, detail) = tuple.split_at(new.coarse.len());
            let context = new.context(context);
            let detail = if let [only] = detail { *only } else { new.details.number(detail) };
            new.group(context, detail);
        }
        new
    }

    pub fn len(&self) -> usize {
        if self.fine.is_empty() { self.contexts() } else { self.groups.len() }
    }

    pub fn contexts(&self) -> usize {
        self.contexts.table.len()
    }

    /// The number of the values of the coarse keys.
    #[inline(always)]
    pub fn context(&mut self, values: &[u32]) -> u32 {
        let context = self.contexts.number(values);
        if !self.fine.is_empty() && context as usize == self.members.len() {
            self.members.push(Members::new(2));
        }
        context
    }

    /// The detail of each row, from the values of all keys. Empty without fine keys.
    pub fn details(&mut self, keys: &[Numbers], rows: usize) -> Vec<u32> {
        match self.fine[..] {
            [] => Vec::new(),
            [only] => (0..rows).map(|row| keys[only].get(row)).collect(),
            _ => {
                let mut tuple = vec![0; self.fine.len()];
                let detail = |row| {
                    tuple.iter_mut().zip(&self.fine).for_each(|(slot, &key)| *slot = keys[key].get(row));
                    self.details.number(&tuple)
                };
                (0..rows).map(detail).collect()
            }
        }
    }

    #[inline(always)]
    pub fn group(&mut self, context: u32, detail: u32) -> u32 {
        match *self.members[context as usize].find(detail) {
            (_, VACANT) => self.add_group(context, detail),
            (_, group) => group,
        }
    }

    #[inline(never)]
    fn add_group(&mut self, context: u32, detail: u32) -> u32 {
        let group = self.groups.len() as u32;
        self.groups.push((context, detail));
        self.members[context as usize].add(detail, group);
        group
    }

    /// The value of one key in each of some groups.
    #[inline]
    pub fn values(&self, key: usize, groups: Range<usize>) -> impl Iterator<Item = u32> {
        let (fine, coarse) = (self.fine.binary_search(&key).ok(), self.coarse.partition_point(|&other| other < key));
        groups.map(move |group| match (fine, self.fine.len()) {
            (None, 0) => self.contexts.get(group as u32, coarse),
            (None, _) => self.contexts.get(self.groups[group].0, coarse),
            (Some(_), 1) => self.groups[group].1,
            (Some(slot), _) => self.details.get(self.groups[group].1, slot),
        })
    }
}

const VACANT: u32 = u32::MAX;

/// Details and their groups, by linear probing. A hit is one read, where a general table needs two and, in Wasm,
/// several times the instructions.
struct Members {
    /// A power of two of them, never all taken.
    slots: Box<[(u32, u32)]>,
    taken: usize,
}

impl Members {
    fn new(slots: usize) -> Self {
        Self { slots: vec![(0, VACANT); slots].into(), taken: 0 }
    }

    /// The slot that holds a detail, or else the one that would.
    #[inline(always)]
    fn find(&mut self, detail: u32) -> &mut (u32, u32) {
        let mut at = slot(detail.into(), self.slots.len());
        while self.slots[at].0 != detail && self.slots[at].1 != VACANT {
            at = (at + 1) & (self.slots.len() - 1);
        }
        &mut self.slots[at]
    }

    fn add(&mut self, detail: u32, group: u32) {
        self.taken += 1;
        if self.taken * 4 > self.slots.len() * 3 {
            let old = std::mem::take(&mut self.slots);
            self.slots = Self::new(2 * old.len()).slots;
            old.iter().filter(|(_, group)| *group != VACANT).for_each(|&member| *self.find(member.0) = member);
        }
        *self.find(detail) = (detail, group);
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

    #[inline(always)]
    fn get(&self, number: u32, slot: usize) -> u32 {
        self.words[number as usize * self.width + slot]
    }

    #[inline(always)]
    fn number(&mut self, tuple: &[u32]) -> u32 {
        let same = |&number: &u32| {
            let known = &self.words[number as usize * tuple.len()..][..tuple.len()];
            known.iter().zip(tuple).all(|(a, b)| a == b)
        };
        match self.table.find(widen(hash_words(tuple)), same) {
            Some(&number) => number,
            None => self.add(tuple),
        }
    }

    #[inline(never)]
    fn add(&mut self, tuple: &[u32]) -> u32 {
        let number = self.table.len() as u32;
        tuple.iter().for_each(|&word| self.words.push(word));
        let hash = |&number: &u32| widen(hash_words(&self.words[number as usize * self.width..][..self.width]));
        if self.table.len() == self.table.capacity() {
            // Growing by hand frees the old table first, and reads the tuples in order rather than at random.
            self.table = HashTable::new();
            self.table.reserve(2 * number as usize, hash);
            (0..number).for_each(|known| _ = self.table.insert_unique(hash(&known), known, hash));
        }
        self.table.insert_unique(hash(&number), number, hash);
        number
    }
}
