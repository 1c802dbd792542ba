//! A small number for each distinct value of a column.

use hashbrown::HashTable;
use millrace_plugin::{Column, Type};

use crate::{
    hashing::{equal, hash_bytes, slot, widen},
    order::is_integral,
};

/// The number of the null.
pub const NULL: u32 = 0;
const RECENT_SLOTS: usize = 2048;

/// Numbers values densely, in order of appearance. Values that SQL groups together share a number.
pub struct Interner {
    /// The first value seen for each number.
    values: Column,
    /// What is compared, unless that is `values`.
    identities: Option<Column>,
    /// Numbers with their hashes, so that growing reads no value.
    table: HashTable<(u32, u32)>,
    /// For integers and times, which repeat: values and numbers in a cache that needs no probing.
    recent: Vec<(i64, u32)>,
    scratch: Vec<u8>,
}

/// The number of each row's value.
pub enum Numbers {
    Same(u32),
    Each(Vec<u32>),
}

impl Numbers {
    #[inline]
    pub fn get(&self, row: usize) -> u32 {
        match self {
            Self::Same(number) => *number,
            Self::Each(numbers) => numbers[row],
        }
    }
}

impl Interner {
    pub fn new(ty: Type) -> Self {
        let with_null = |ty| {
            let mut column = Column::new(ty);
            column.push_null();
            column
        };
        let identities = (!ty.is_its_own_identity()).then(|| with_null(Type::Bytes));
        let recent = vec![(0, NULL); if is_integral(ty) { RECENT_SLOTS } else { 0 }];
        Self { values: with_null(ty), identities, table: HashTable::new(), recent, scratch: Vec::new() }
    }

    /// The value of each number, as its entry.
    pub fn values(&self) -> &Column {
        &self.values
    }

    /// Looks at each dictionary entry at most once.
    pub fn numbers(&mut self, column: &Column) -> Numbers {
        match column.keys() {
            Some(keys @ [first, ..]) if keys.iter().fold(0, |differ, key| differ | (key ^ first)) == 0 => {
                Numbers::Same(self.number(column, *first as usize))
            }
            _ => Numbers::Each(column.map_entries(|entry| self.number(column, entry))),
        }
    }

    #[inline(always)]
    fn number(&mut self, column: &Column, entry: usize) -> u32 {
        if self.recent.is_empty() || column.is_null(entry) {
            return self.look_up(column, entry);
        }
        let value = column.integer(entry);
        let slot = slot(value as u64, RECENT_SLOTS);
        if self.recent[slot].0 != value || self.recent[slot].1 == NULL {
            self.recent[slot] = (value, self.look_up(column, entry));
        }
        self.recent[slot].1
    }

    #[inline(never)]
    fn look_up(&mut self, column: &Column, entry: usize) -> u32 {
        let Some(identity) = column.identity(entry, &mut self.scratch) else { return NULL };
        let hash = hash_bytes(identity);
        let known = self.identities.as_ref().unwrap_or(&self.values);
        let same = |&(number, other): &(u32, u32)| {
            other == hash && known.raw(number as usize).is_some_and(|known| equal(known, identity))
        };
        if let Some(&(number, _)) = self.table.find(widen(hash), same) {
            return number;
        }
        let number = self.values.entries() as u32;
        self.values.push_from(column, entry);
        if let Some(identities) = &mut self.identities {
            identities.push_raw(identity);
        }
        self.table.insert_unique(widen(hash), (number, hash), |&(_, hash)| widen(hash));
        number
    }
}
