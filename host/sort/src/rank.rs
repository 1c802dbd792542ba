//! Numbers the values of an array in their order.

use arrow::array::Array;
use millrace_model::Type;

use crate::{dictionary::Strings, error::Fault, order};

/// For each entry of an array, how many distinct values are less.
pub(crate) struct Ranks {
    pub of_entry: Vec<u32>,
    /// How many bits the greatest rank takes.
    pub bits: u32,
}

impl Ranks {
    /// Nulls rank last, or with the empty string if `null_is_blank`.
    pub fn new(ty: &Type, values: &dyn Array, null_is_blank: bool) -> Result<Self, Fault> {
        let nulls = values.nulls();
        let is_null = |entry: usize| nulls.is_some_and(|nulls| nulls.is_null(entry));
        let ranked = (0..values.len()).filter(|&entry| null_is_blank || !is_null(entry));
        if let (Type::Text | Type::Bytes, Some(strings)) = (ty, Strings::of(values)) {
            return Ok(Self::of_bytes(values.len(), ranked, |entry| strings.get(entry).unwrap_or_default()));
        }
        let mut bytes = Vec::new();
        let mut offsets = vec![0];
        for entry in 0..values.len() {
            if !is_null(entry) {
                order::write_value(ty, values, entry, &mut bytes)?;
            }
            offsets.push(bytes.len());
        }
        Ok(Self::of_bytes(values.len(), ranked, |entry| &bytes[offsets[entry]..offsets[entry + 1]]))
    }

    /// Sorts by eight bytes at a time, and reads further only within ties, so that a long common prefix is read
    /// once rather than in every comparison.
    fn of_bytes<'a>(entries: usize, ranked: impl Iterator<Item = usize>, bytes: impl Fn(usize) -> &'a [u8]) -> Self {
        let mut items: Vec<Item> = ranked.map(|entry| Item { word: 0, left: 0, entry: entry as u32 }).collect();
        let mut is_greater = vec![false; items.len()];
        let mut ties = vec![(0..items.len(), 0)];
        while let Some((range, depth)) = ties.pop() {
            let mut start = range.start;
            let tied = &mut items[range];
            tied.iter_mut().for_each(|item| item.load(&bytes(item.entry as usize)[depth..]));
            tied.sort_unstable_by_key(Item::key);
            for equal in tied.chunk_by(|a, b| a.key() == b.key()) {
                is_greater[start] = start > 0;
                if equal.len() > 1 && equal[0].left > WORD as u32 {
                    ties.push((start..start + equal.len(), depth + WORD));
                }
                start += equal.len();
            }
        }

        let distinct = is_greater.iter().filter(|&&greater| greater).count() as u32 + u32::from(!items.is_empty());
        let mut of_entry = vec![distinct; entries];
        let mut rank = 0;
        for (item, greater) in items.iter().zip(is_greater) {
            rank += u32::from(greater);
            of_entry[item.entry as usize] = rank;
        }
        let greatest = if items.len() < entries { distinct } else { rank };
        Self { of_entry, bits: bits_for(greatest) }
    }
}

pub(crate) fn bits_for(greatest: u32) -> u32 {
    u32::BITS - greatest.leading_zeros()
}

const WORD: usize = size_of::<u64>();

struct Item {
    /// The next bytes, padded with zeros.
    word: u64,
    /// How many of them are not padding; one more than a word if others follow.
    left: u32,
    entry: u32,
}

impl Item {
    fn load(&mut self, rest: &[u8]) {
        self.word = u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; WORD];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        }));
        self.left = rest.len().min(WORD + 1) as u32;
    }

    fn key(&self) -> u128 {
        u128::from(self.word) << 64 | u128::from(self.left)
    }
}
