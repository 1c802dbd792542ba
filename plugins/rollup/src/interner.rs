//! A small number for each distinct value of a column.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use millrace_plugin::{Column, Type};

/// The number of the null.
pub const NULL: u32 = 0;

/// Numbers values densely, in order of appearance. Values that SQL groups together share a number.
pub struct Interner {
    /// The first value seen for each number.
    values: Column,
    /// What is compared, unless that is `values`.
    identities: Option<Column>,
    /// Numbers with their hashes, so that growing reads no value.
    table: HashTable<(u32, u32)>,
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
        Self { values: with_null(ty), identities, table: HashTable::new(), scratch: Vec::new() }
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
            Some(keys) => {
                const UNKNOWN: u32 = u32::MAX;
                let mut known = vec![UNKNOWN; column.entries()];
                let number = |&key: &u32| {
                    let slot = &mut known[key as usize];
                    if *slot == UNKNOWN {
                        *slot = self.number(column, key as usize);
                    }
                    *slot
                };
                Numbers::Each(keys.iter().map(number).collect())
            }
            None if crate::order::is_integral(column.ty()) => Numbers::Each(self.integers(column)),
            None => Numbers::Each((0..column.rows()).map(|row| self.number(column, row)).collect()),
        }
    }

    /// Ids and time buckets repeat, so a cache that needs no probing answers for most rows.
    fn integers(&mut self, column: &Column) -> Vec<u32> {
        const SLOT_BITS: u32 = 11;
        let mut cache = Box::new([(0, NULL); 1 << SLOT_BITS]);
        let number = |row| {
            if column.is_null(row) {
                return NULL;
            }
            let value = column.integer(row);
            let slot = &mut cache[((value as u64).wrapping_mul(crate::groups::GOLDEN) >> (64 - SLOT_BITS)) as usize];
            if slot.0 != value || slot.1 == NULL {
                *slot = (value, self.number(column, row));
            }
            slot.1
        };
        (0..column.rows()).map(number).collect()
    }

    #[inline(never)]
    pub fn number(&mut self, column: &Column, entry: usize) -> u32 {
        let Some(identity) = column.identity(entry, &mut self.scratch) else { return NULL };
        let hash = FixedState::default().hash_one(identity) as u32;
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

/// The table takes bits from both ends of a pointer-sized hash.
#[inline]
pub fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// In Wasm, `==` on slices compares one byte at a time.
#[inline]
fn equal(a: &[u8], b: &[u8]) -> bool {
    let word = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
    match (a.last_chunk(), b.last_chunk()) {
        _ if a.len() != b.len() => false,
        (Some(a_end), Some(b_end)) => {
            word(a_end) == word(b_end) && a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(a, b)| word(a) == word(b))
        }
        _ => a.iter().zip(b).all(|(a, b)| a == b),
    }
}
