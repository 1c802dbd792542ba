//! Finds the values that repeat within a batch, so that each is decoded, validated and stored once.

use std::{hash::BuildHasher, hash::Hasher, mem};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{
    builder::{Builder, Reason},
    wire,
};

/// The keys of a column's rows, and what finds the key of a value in its binary form.
#[derive(Default)]
pub(crate) struct Dictionary {
    keys: Vec<u32>,
    /// The binary forms of the entries, end to end.
    cells: Vec<u8>,
    entries: HashTable<Entry>,
    hasher: RandomState,
    /// Rows that were inserted together tend to share values, and comparing is cheaper than hashing.
    previous: Option<Entry>,
    null: Option<u32>,
}

#[derive(Clone, Copy)]
struct Entry {
    start: usize,
    length: u32,
    key: u32,
}

impl Entry {
    #[inline]
    fn cell(self, cells: &[u8]) -> &[u8] {
        &cells[self.start..self.start + self.length as usize]
    }

    #[inline]
    fn holds(self, cells: &[u8], cell: &[u8]) -> bool {
        self.length as usize == cell.len() && self.cell(cells) == cell
    }
}

impl Dictionary {
    /// Adds a row, and its value to `values` if that is new. Adds neither if the value cannot be decoded.
    #[inline]
    pub fn push(&mut self, values: &mut Builder, cell: &[u8]) -> Result<(), Reason> {
        let entry = match self.previous {
            Some(previous) if previous.holds(&self.cells, cell) => previous,
            _ => self.find_or_add(values, cell)?,
        };
        self.previous = Some(entry);
        self.keys.push(entry.key);
        Ok(())
    }

    #[inline]
    fn find_or_add(&mut self, values: &mut Builder, cell: &[u8]) -> Result<Entry, Reason> {
        let hash_of = |cell: &[u8]| {
            let mut hasher = self.hasher.build_hasher();
            hasher.write(cell);
            hasher.finish()
        };
        let hash = hash_of(cell);
        if let Some(entry) = self.entries.find(hash, |entry| entry.holds(&self.cells, cell)) {
            return Ok(*entry);
        }
        let entry = Entry { start: self.cells.len(), length: cell.len() as u32, key: values.len() as u32 };
        wire::decode(values, cell)?;
        self.cells.extend_from_slice(cell);
        self.entries.insert_unique(hash, entry, |entry| hash_of(entry.cell(&self.cells)));
        Ok(entry)
    }

    pub fn push_null(&mut self, values: &mut Builder) {
        let key = *self.null.get_or_insert_with(|| {
            values.push_null();
            values.len() as u32 - 1
        });
        self.keys.push(key);
    }

    /// Takes the keys, and forgets the entries.
    pub fn finish(&mut self) -> Vec<u32> {
        self.cells.clear();
        self.entries.clear();
        (self.previous, self.null) = (None, None);
        let next = Vec::with_capacity(self.keys.len());
        mem::replace(&mut self.keys, next)
    }
}
