//! One column of a batch.

use arrow::{
    array::{Array, ArrayRef, UInt32Array, new_null_array},
    buffer::ScalarBuffer,
    compute::take,
};

use crate::Type;

/// An Arrow array, optionally dictionary-encoded.
///
/// Unlike in Arrow's own dictionaries, a null is an entry of `values` and never a null key, and the encoding is
/// no part of the type: each batch chooses. Entries may repeat, and some may belong to no row.
#[derive(Clone, Debug)]
pub struct Column {
    /// Of the type that [`Type::arrow`] gives.
    pub values: ArrayRef,
    /// If given, row `i` has entry `keys[i]`; otherwise entry `i`.
    pub keys: Option<ScalarBuffer<u32>>,
}

impl Column {
    pub fn plain(values: ArrayRef) -> Self {
        Self { values, keys: None }
    }

    /// Every key must be an index of `values`.
    pub fn dictionary(values: ArrayRef, keys: impl Into<ScalarBuffer<u32>>) -> Self {
        Self { values, keys: Some(keys.into()) }
    }

    pub fn nulls(ty: &Type, rows: usize) -> Self {
        Self::dictionary(new_null_array(&ty.arrow(), 1), vec![0; rows])
    }

    pub fn rows(&self) -> usize {
        self.keys.as_ref().map_or(self.values.len(), |keys| keys.len())
    }

    /// The index in `values` of a row's value.
    #[inline]
    pub fn entry(&self, row: usize) -> usize {
        self.keys.as_ref().map_or(row, |keys| keys[row] as usize)
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.values.is_null(self.entry(row))
    }

    /// The given rows, in the given order. Values of varying size are shared rather than copied.
    pub fn take(&self, rows: &ScalarBuffer<u32>) -> Self {
        match &self.keys {
            Some(keys) => {
                Self::dictionary(self.values.clone(), rows.iter().map(|&row| keys[row as usize]).collect::<Vec<_>>())
            }
            None if self.values.data_type().is_primitive() => Self::plain(gather(&self.values, rows.clone())),
            None => Self::dictionary(self.values.clone(), rows.clone()),
        }
    }

    pub fn slice(&self, offset: usize, rows: usize) -> Self {
        match &self.keys {
            Some(keys) => Self::dictionary(self.values.clone(), keys.slice(offset, rows)),
            None => Self::plain(self.values.slice(offset, rows)),
        }
    }

    /// The same rows without the entries that none of them uses.
    pub fn compact(&self) -> Self {
        let Some(keys) = &self.keys else { return self.clone() };
        let mut renumbered = vec![u32::MAX; self.values.len()];
        let mut used = Vec::new();
        let keys: Vec<u32> = keys
            .iter()
            .map(|&key| {
                let slot = &mut renumbered[key as usize];
                if *slot == u32::MAX {
                    *slot = used.len() as u32;
                    used.push(key);
                }
                *slot
            })
            .collect();
        if used.len() == self.values.len() {
            return self.clone();
        }
        Self::dictionary(gather(&self.values, used.into()), keys)
    }

    /// One value a row. Panics if they total 2 GiB, which the limits on batches rule out.
    pub fn to_plain(&self) -> ArrayRef {
        self.keys.as_ref().map_or_else(|| self.values.clone(), |keys| gather(&self.values, keys.clone()))
    }

    /// The memory that the column keeps alive, shared or not.
    pub fn memory_bytes(&self) -> usize {
        self.values.get_buffer_memory_size() + self.keys.as_ref().map_or(0, |keys| keys.len() * size_of::<u32>())
    }
}

fn gather(values: &ArrayRef, entries: ScalarBuffer<u32>) -> ArrayRef {
    take(values, &UInt32Array::new(entries, None), None).expect("entries are in range and total under 2 GiB")
}
