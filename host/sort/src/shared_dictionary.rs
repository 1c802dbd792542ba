//! Values that stay in memory while their rows are on disk.

use std::sync::Arc;

use arrow::{array::ArrayRef, buffer::ScalarBuffer};
use millrace_model::Column;

use crate::{Layout, dictionary::Dictionary};

/// One dictionary a column for all runs, up to a limit.
///
/// A run whose values it admits is written as numbers alone, and runs that share it are merged without reading a
/// string. Other runs carry their values with them.
pub(crate) struct SharedDictionary {
    dictionaries: Vec<Option<Dictionary>>,
    /// What the runs that are being read have as their values.
    lent: Vec<Option<ArrayRef>>,
    max_bytes: usize,
}

impl SharedDictionary {
    pub fn new(layout: &Layout, max_bytes: usize) -> Self {
        let fields = layout.fields.iter().enumerate();
        let dictionaries = fields.map(|(i, field)| Dictionary::new(&field.ty).filter(|_| !layout.makes_values(i)));
        Self { dictionaries: dictionaries.collect(), lent: Vec::new(), max_bytes }
    }

    pub fn memory_bytes(&self) -> usize {
        self.dictionaries.iter().flatten().map(Dictionary::memory_bytes).sum()
    }

    /// The number of each row's value, if the column is admitted.
    pub fn admit(&mut self, index: usize, column: &Column) -> Option<ScalarBuffer<u32>> {
        if self.lent.get(index).and_then(Option::as_ref).is_some_and(|lent| Arc::ptr_eq(lent, &column.values)) {
            return column.keys.clone();
        }
        let room = self.max_bytes.saturating_sub(self.memory_bytes());
        // Values that hardly repeat would use up the room and save nothing. Once a run has shown that they do, even
        // a short one is admitted, since one run with values of its own slows the merge of all.
        let repeats = column.values.len() * 3 <= column.rows() * 2;
        let dictionary = self.dictionaries[index].as_mut().filter(|known| repeats || known.entries() > 0)?;
        dictionary.encode_within(column, room).map(Into::into)
    }

    /// The values by their numbers, for reading the runs that have been written so far.
    pub fn lend(&mut self) -> Vec<Option<ArrayRef>> {
        self.lent = self.dictionaries.iter().map(|known| known.clone().map(Dictionary::into_array)).collect();
        self.lent.clone()
    }

    pub fn end_loan(&mut self) {
        self.lent.clear();
    }

    /// As [`Self::lend`], without a copy.
    pub fn into_values(self) -> Vec<Option<ArrayRef>> {
        self.dictionaries.into_iter().map(|known| known.map(Dictionary::into_array)).collect()
    }
}
