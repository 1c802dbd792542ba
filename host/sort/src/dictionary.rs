//! Distinct values of varying size.

use std::{hash::BuildHasher, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, BinaryArray, StringArray},
    buffer::{NullBuffer, OffsetBuffer},
    datatypes::DataType,
};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use millrace_model::{Column, Type};

/// Gives each distinct string, and null, a number that never changes.
#[derive(Clone)]
pub(crate) struct Dictionary {
    is_text: bool,
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    null: Option<u32>,
    /// Each entry with its hash, so that growing reads no string.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Dictionary {
    /// Whether the type is held as strings of text or of bytes.
    pub fn suits(ty: &Type) -> bool {
        matches!(ty.arrow(), DataType::Utf8 | DataType::Binary)
    }

    pub fn new(ty: &Type) -> Option<Self> {
        Self::suits(ty).then(|| Self {
            is_text: ty.arrow() == DataType::Utf8,
            bytes: Vec::new(),
            offsets: vec![0],
            null: None,
            table: HashTable::new(),
            hasher: RandomState::default(),
        })
    }

    /// Appends the number of each row's value to `keys`.
    pub fn encode(&mut self, column: &Column, keys: &mut Vec<u32>) {
        /// Beyond this many entries a row, a table of the entries seen costs more than it saves.
        const SPARSE: usize = 64;
        let strings = Strings::of(&column.values).expect("the column has the dictionary's type");
        match &column.keys {
            Some(entries) if column.values.len() <= entries.len() * SPARSE => {
                // Marking first lets the strings be read in the order in which they lie.
                let mut numbers = vec![0; column.values.len()];
                entries.iter().for_each(|&entry| numbers[entry as usize] = 1);
                for (entry, number) in numbers.iter_mut().enumerate().filter(|(_, used)| **used == 1) {
                    *number = self.insert(strings.get(entry));
                }
                keys.extend(entries.iter().map(|&entry| numbers[entry as usize]));
            }
            _ => keys.extend((0..column.rows()).map(|row| self.insert(strings.get(column.entry(row))))),
        }
    }

    /// The number of each row's value, unless the column's new values take more than about `room_bytes`.
    pub fn encode_within(&mut self, column: &Column, room_bytes: usize) -> Option<Vec<u32>> {
        let limit = self.memory_bytes() + room_bytes;
        let strings = Strings::of(&column.values)?;
        let numbers = (0..column.values.len()).map(|entry| {
            let value = strings.get(entry);
            let has_room = self.memory_bytes() + value.map_or(0, <[u8]>::len) <= limit;
            if has_room { Some(self.insert(value)) } else { self.find(value) }
        });
        let numbers: Vec<u32> = numbers.collect::<Option<_>>()?;
        Some((0..column.rows()).map(|row| numbers[column.entry(row)]).collect())
    }

    fn find(&self, value: Option<&[u8]>) -> Option<u32> {
        value.map_or(self.null, |value| self.find_hashed(value, self.hash(value)))
    }

    fn find_hashed(&self, value: &[u8], hash: u32) -> Option<u32> {
        let stored = |entry: usize| &self.bytes[self.offsets[entry] as usize..self.offsets[entry + 1] as usize];
        let found = self.table.find(spread(hash), |&(entry, other)| other == hash && stored(entry as usize) == value);
        found.map(|&(entry, _)| entry)
    }

    fn insert(&mut self, value: Option<&[u8]>) -> u32 {
        let next = self.entries() as u32;
        let entry = match value {
            None => *self.null.get_or_insert(next),
            Some(value) => {
                let hash = self.hash(value);
                self.find_hashed(value, hash).unwrap_or_else(|| {
                    self.table.insert_unique(spread(hash), (next, hash), |&(_, hash)| spread(hash));
                    next
                })
            }
        };
        if entry == next {
            self.bytes.extend(value.unwrap_or_default());
            self.offsets.push(self.bytes.len().try_into().expect("a column's distinct values total under 2 GiB"));
        }
        entry
    }

    fn hash(&self, value: &[u8]) -> u32 {
        self.hasher.hash_one(value) as u32
    }

    fn entries(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.len() + self.entries() * size_of::<i32>() + self.table.capacity() * size_of::<(u32, u32)>()
    }

    /// The values, by their numbers.
    pub fn into_array(self) -> ArrayRef {
        let nulls = self.null.map(|null| (0..self.entries() as u32).map(|entry| entry != null).collect::<NullBuffer>());
        let (offsets, bytes) = (OffsetBuffer::new(self.offsets.into()), self.bytes.into());
        if self.is_text {
            Arc::new(StringArray::new(offsets, bytes, nulls))
        } else {
            Arc::new(BinaryArray::new(offsets, bytes, nulls))
        }
    }
}

/// The table reads both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// An array of text or of bytes, read as bytes.
pub(crate) struct Strings<'a> {
    pub offsets: &'a [i32],
    bytes: &'a [u8],
    nulls: Option<&'a NullBuffer>,
}

impl<'a> Strings<'a> {
    pub fn of(values: &'a dyn Array) -> Option<Self> {
        let text = values.as_string_opt::<i32>().map(|text| (text.value_offsets(), text.value_data()));
        let (offsets, bytes) = text.or_else(|| values.as_binary_opt().map(|b| (b.value_offsets(), b.value_data())))?;
        Some(Self { offsets, bytes, nulls: values.nulls() })
    }

    #[inline]
    pub fn get(&self, entry: usize) -> Option<&'a [u8]> {
        let is_valid = self.nulls.is_none_or(|nulls| nulls.is_valid(entry));
        is_valid.then(|| &self.bytes[self.offsets[entry] as usize..self.offsets[entry + 1] as usize])
    }
}
