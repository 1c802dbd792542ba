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
                let used: Vec<usize> = (0..numbers.len()).filter(|&entry| numbers[entry] == 1).collect();
                self.insert_all(&strings, &used, |entry, number| numbers[entry] = number);
                keys.extend(entries.iter().map(|&entry| numbers[entry as usize]));
            }
            _ => {
                let entries: Vec<usize> = (0..column.rows()).map(|row| column.entry(row)).collect();
                self.insert_all(&strings, &entries, |_, number| keys.push(number));
            }
        }
    }

    /// The number of each row's value, unless the column's new values take more than about `room_bytes`.
    pub fn encode_within(&mut self, column: &Column, room_bytes: usize) -> Option<Vec<u32>> {
        let limit = self.memory_bytes() + room_bytes;
        let strings = Strings::of(&column.values)?;
        let numbers = (0..column.values.len()).map(|entry| {
            let value = strings.get(entry);
            let has_room = self.memory_bytes() + value.map_or(0, <[u8]>::len) <= limit;
            let hash = self.hash(value);
            if has_room { Some(self.insert(value, hash)) } else { self.find(value, hash) }
        });
        let numbers: Vec<u32> = numbers.collect::<Option<_>>()?;
        Some(match &column.keys {
            Some(entries) => entries.iter().map(|&entry| numbers[entry as usize]).collect(),
            None => numbers,
        })
    }

    /// Takes a block of values through each step in turn. The steps wait on memory, and those of one value depend
    /// on each other; those of different values overlap.
    fn insert_all(&mut self, strings: &Strings, entries: &[usize], mut numbered: impl FnMut(usize, u32)) {
        const BLOCK: usize = 64;
        for entries in entries.chunks(BLOCK) {
            let mut hashes = [0; BLOCK];
            for (hash, &entry) in hashes.iter_mut().zip(entries) {
                *hash = self.hash(strings.get(entry));
            }
            let mut likely = [None; BLOCK];
            for (likely, &hash) in likely.iter_mut().zip(&hashes[..entries.len()]) {
                *likely = self.table.find(spread(hash), |&(_, other)| other == hash).map(|&(number, _)| number);
            }
            let mut stored = [&[][..]; BLOCK];
            for (stored, number) in stored.iter_mut().zip(likely).filter_map(|(stored, number)| Some((stored, number?)))
            {
                *stored = self.get(number);
            }
            for ((likely, stored), &entry) in likely.iter_mut().zip(stored).zip(entries) {
                likely.take_if(|_| strings.get(entry) != Some(stored));
            }
            for ((likely, hash), &entry) in likely.into_iter().zip(hashes).zip(entries) {
                numbered(entry, likely.unwrap_or_else(|| self.insert(strings.get(entry), hash)));
            }
        }
    }

    fn get(&self, entry: u32) -> &[u8] {
        &self.bytes[self.offsets[entry as usize] as usize..self.offsets[entry as usize + 1] as usize]
    }

    fn find(&self, value: Option<&[u8]>, hash: u32) -> Option<u32> {
        let Some(value) = value else { return self.null };
        let found = self.table.find(spread(hash), |&(entry, other)| other == hash && self.get(entry) == value);
        found.map(|&(entry, _)| entry)
    }

    fn insert(&mut self, value: Option<&[u8]>, hash: u32) -> u32 {
        self.find(value, hash).unwrap_or_else(|| {
            let entry = self.entries() as u32;
            match value {
                None => self.null = Some(entry),
                Some(value) => {
                    self.table.insert_unique(spread(hash), (entry, hash), |&(_, hash)| spread(hash));
                    self.bytes.extend(value);
                }
            }
            self.offsets.push(self.bytes.len().try_into().expect("a column's distinct values total under 2 GiB"));
            entry
        })
    }

    fn hash(&self, value: Option<&[u8]>) -> u32 {
        self.hasher.hash_one(value.unwrap_or_default()) as u32
    }

    pub fn entries(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.len() + self.entries() * size_of::<i32>() + self.table.capacity() * size_of::<(u32, u32)>()
    }

    /// The values, by their numbers.
    pub fn into_array(self) -> ArrayRef {
        let nulls = self.null.map(|null| (0..self.entries() as u32).map(|entry| entry != null).collect::<NullBuffer>());
        let offsets = OffsetBuffer::new(self.offsets.into());
        let bytes = self.bytes.into();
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
