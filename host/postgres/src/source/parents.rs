//! The parents that one join has fetched.

use arrow::{
    array::{Array, ArrayRef, new_null_array},
    buffer::ScalarBuffer,
    compute::interleave,
};
use hashbrown::HashMap;
use millrace_codec::text;
use millrace_model::{Batch, Column, Fields, Size};

use super::Position;

/// Bounds a cache of wide rows, which its limit in rows would not.
const MAX_SIZE: Size = Size::mib(64);

/// A chunk, and a row in it.
type RowIndex = (usize, usize);

/// The first chunk is one row of nulls.
const NULLS: RowIndex = (0, 0);

/// A cache by key, from which each batch gets a dictionary of just the parents that it names.
pub(super) struct Parents {
    fields: Fields,
    max_rows: usize,
    bytes: usize,
    /// The columns of each fetch.
    chunks: Vec<Vec<ArrayRef>>,
    by_key: HashMap<Box<str>, Parent>,
    batch: u64,
    /// The current batch's dictionary.
    entries: Vec<RowIndex>,
    /// Keys in the current batch that have not been fetched, and their entries.
    unknown: (Vec<String>, Vec<u32>),
    /// Why the parents of these entries cannot be read. They are asked for again by each batch.
    failures: HashMap<u32, String>,
    /// For the keys whose rows do not all get the parent as it is now: each version, with the position that it follows.
    versions: HashMap<Box<str>, Vec<(Option<Position>, RowIndex)>>,
    /// The same for the current batch, by entries.
    version_entries: HashMap<u32, Vec<(Option<Position>, u32)>>,
}

struct Parent {
    index: RowIndex,
    /// The last batch that named it, and its entry there.
    batch: u64,
    entry: u32,
}

impl Parents {
    /// The entry of rows that name no parent.
    pub const NONE: u32 = 0;

    pub fn new(fields: Fields, max_rows: usize) -> Self {
        let chunks = vec![fields.iter().map(|field| new_null_array(&field.ty.arrow(), 1)).collect()];
        Self {
            fields,
            max_rows,
            bytes: 0,
            chunks,
            by_key: HashMap::new(),
            batch: 0,
            entries: Vec::new(),
            unknown: Default::default(),
            failures: HashMap::new(),
            versions: HashMap::new(),
            version_entries: HashMap::new(),
        }
    }

    /// Starts a new dictionary, first emptying the cache if it is full.
    pub fn begin_batch(&mut self) {
        if self.by_key.len() > self.max_rows || self.bytes > MAX_SIZE.0 {
            *self = Self::new(self.fields.clone(), self.max_rows);
        }
        self.batch += 1;
        self.entries = vec![NULLS];
        self.unknown = Default::default();
        self.failures.clear();
        self.version_entries.clear();
    }

    /// The entry for a key in the current dictionary.
    pub fn entry(&mut self, key: &str) -> u32 {
        let next = self.entries.len() as u32;
        match self.by_key.get_mut(key) {
            Some(parent) if parent.batch == self.batch => return parent.entry,
            Some(parent) => {
                (parent.batch, parent.entry) = (self.batch, next);
                self.entries.push(parent.index);
                self.enter_versions(key, next);
            }
            None => {
                self.by_key.insert(key.into(), Parent { index: NULLS, batch: self.batch, entry: next });
                self.entries.push(NULLS);
                self.unknown.0.push(key.to_owned());
                self.unknown.1.push(next);
                self.bytes += key.len();
            }
        }
        next
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn unknown(&self) -> &[String] {
        &self.unknown.0
    }

    /// Takes the parents that were found for [`Self::unknown`], each with the position of its key.
    pub fn learn(&mut self, found: &[usize], rows: &Batch) {
        for (row, &position) in found.iter().enumerate() {
            let index = (self.chunks.len(), row);
            self.entries[self.unknown.1[position] as usize] = index;
            self.by_key.get_mut(self.unknown.0[position].as_str()).expect("added with its entry").index = index;
        }
        if !found.is_empty() {
            let arrays: Vec<ArrayRef> = rows.columns().iter().map(Column::to_plain).collect();
            self.bytes += arrays.iter().map(|array| array.get_array_memory_size()).sum::<usize>();
            self.chunks.push(arrays);
        }
    }

    /// The text of each column of the parent at a position of [`Self::unknown`], if it was found. Gives `None` if it
    /// could not be read.
    pub fn fetched(&self, position: usize) -> Option<Option<Vec<Option<String>>>> {
        let (chunk, row) = self.by_key.get(self.unknown.0[position].as_str())?.index;
        let cells = self.fields.iter().zip(&self.chunks[chunk]);
        let cells = cells.map(|(field, array)| array.is_valid(row).then(|| text::format(&field.ty, array, row)));
        Some(((chunk, row) != NULLS).then(|| cells.collect()))
    }

    /// Has the rows of the key at a position of [`Self::unknown`] get these versions. One with no row is missing.
    pub fn learn_versions(&mut self, position: usize, versions: Vec<(Option<Position>, Option<Vec<ArrayRef>>)>) {
        let mut indexes = Vec::new();
        for (after, row) in versions {
            self.bytes += row.iter().flatten().map(|array| array.get_array_memory_size()).sum::<usize>();
            indexes.push((after, if row.is_some() { (self.chunks.len(), 0) } else { NULLS }));
            self.chunks.extend(row);
        }
        let key = self.unknown.0[position].clone();
        self.versions.insert(key.as_str().into(), indexes);
        self.enter_versions(&key, self.unknown.1[position]);
    }

    fn enter_versions(&mut self, key: &str, entry: u32) {
        let Some(versions) = self.versions.get(key) else { return };
        let first = self.entries.len() as u32;
        self.entries.extend(versions.iter().map(|(_, index)| *index));
        self.version_entries.insert(entry, versions.iter().map(|(after, _)| *after).zip(first..).collect());
    }

    pub fn has_versions(&self) -> bool {
        !self.version_entries.is_empty()
    }

    /// The entry for a row at a position, given that of its key.
    pub fn version_at(&self, entry: u32, position: impl FnOnce() -> Option<Position>) -> u32 {
        let Some(versions) = self.version_entries.get(&entry) else { return entry };
        let position = position();
        versions.iter().rfind(|(after, _)| *after < position).map_or(entry, |(_, entry)| *entry)
    }

    /// Notes why the parent at a position of [`Self::unknown`] cannot be read.
    pub fn fail(&mut self, position: usize, cause: String) {
        self.by_key.remove(self.unknown.0[position].as_str());
        self.failures.insert(self.unknown.1[position], cause);
    }

    pub fn failure(&self, entry: u32) -> Option<&str> {
        self.failures.get(&entry).map(String::as_str)
    }

    pub fn is_missing(&self, entry: u32) -> bool {
        entry != Self::NONE && self.entries[entry as usize] == NULLS
    }

    /// The parents' columns for rows with the given entries.
    pub fn columns(&self, keys: &ScalarBuffer<u32>) -> Batch {
        let column = |index: usize| {
            let arrays: Vec<&dyn Array> = self.chunks.iter().map(|chunk| &*chunk[index]).collect();
            Column::dictionary(interleave(&arrays, &self.entries).expect("chunks are of one type"), keys.clone())
        };
        Batch::new(self.fields.clone(), (0..self.fields.len()).map(column).collect(), keys.len())
    }
}
