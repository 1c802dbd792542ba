//! How large rows are once their dictionaries are expanded, which is what later stages may have to hold.

use arrow::{
    array::{Array, AsArray},
    datatypes::DataType,
};
use millrace_model::{Batch, Column};

use super::records;

const OFFSET_BYTES: usize = size_of::<u32>();

/// The bytes of all rows. A row with no columns still counts, so that the size bounds the number of rows.
pub fn batch_bytes(batch: &Batch) -> usize {
    let columns = batch.columns().iter().map(column_bytes).fold(0, usize::saturating_add);
    columns.max(batch.rows() * OFFSET_BYTES)
}

/// The bytes of a guest's buffers. The host holds them all, also those that no row uses.
pub fn sent_bytes(batch: &records::Batch) -> usize {
    let bytes = |column: &records::Column| {
        let indices = column.offsets.len() + column.keys.as_ref().map_or(0, Vec::len);
        column.validity.len() + column.values.len() + indices * OFFSET_BYTES
    };
    batch.columns.iter().map(bytes).sum()
}

/// The bytes of each row.
pub fn row_bytes(batch: &Batch) -> Vec<usize> {
    let mut rows = vec![0; batch.rows()];
    for column in batch.columns() {
        let layout = Layout::of(&column.values);
        for (row, bytes) in rows.iter_mut().enumerate() {
            let entry = column.entry(row);
            *bytes += layout.bytes(entry, entry + 1);
        }
    }
    rows
}

/// The bytes of one value of a fixed size. A boolean counts as one.
pub fn width(ty: &DataType) -> usize {
    match ty {
        DataType::FixedSizeBinary(width) => *width as usize,
        other => other.primitive_width().unwrap_or(1),
    }
}

fn column_bytes(column: &Column) -> usize {
    match (Layout::of(&column.values), &column.keys) {
        (layout @ Layout::Varying { .. }, Some(keys)) => {
            keys.iter().map(|&key| layout.bytes(key as usize, key as usize + 1)).fold(0, usize::saturating_add)
        }
        (layout, _) => layout.bytes(0, column.rows()),
    }
}

enum Layout<'a> {
    Fixed(usize),
    Varying { offsets: &'a [i32], items: Option<Box<Self>> },
}

impl<'a> Layout<'a> {
    fn of(array: &'a dyn Array) -> Self {
        match array.data_type() {
            DataType::Utf8 => Self::Varying { offsets: array.as_string::<i32>().value_offsets(), items: None },
            DataType::Binary => Self::Varying { offsets: array.as_binary::<i32>().value_offsets(), items: None },
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                Self::Varying { offsets: list.value_offsets(), items: Some(Box::new(Self::of(list.values()))) }
            }
            fixed => Self::Fixed(width(fixed)),
        }
    }

    /// The bytes of the values `start..end`.
    fn bytes(&self, start: usize, end: usize) -> usize {
        match self {
            Self::Fixed(width) => (end - start) * width,
            Self::Varying { offsets, items } => {
                let (from, to) = (offsets[start] as usize, offsets[end] as usize);
                (end - start) * OFFSET_BYTES + items.as_ref().map_or(to - from, |items| items.bytes(from, to))
            }
        }
    }
}
