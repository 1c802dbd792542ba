//! How large rows are with their dictionary entries written out, which is what later stages may have to hold.

use arrow::{
    array::{Array, AsArray},
    datatypes::DataType,
};

use crate::Column;

pub const OFFSET_BYTES: usize = size_of::<u32>();

/// The bytes of each row in the given columns.
pub fn row_bytes<'a>(columns: impl IntoIterator<Item = &'a Column>, rows: usize) -> Vec<usize> {
    let mut sizes = vec![0; rows];
    for column in columns {
        let layout = Layout::of(&column.values);
        for (row, size) in sizes.iter_mut().enumerate() {
            let entry = column.entry(row);
            *size += layout.bytes(entry, entry + 1);
        }
    }
    sizes
}

/// The bytes of all of a column's rows.
pub fn column_bytes(column: &Column) -> usize {
    match (Layout::of(&column.values), &column.keys) {
        (layout @ Layout::Varying { .. }, Some(keys)) => {
            keys.iter().map(|&key| layout.bytes(key as usize, key as usize + 1)).fold(0, usize::saturating_add)
        }
        (layout, _) => layout.bytes(0, column.rows()),
    }
}

/// The bytes of one value of a fixed size. A boolean counts as one.
pub fn width(ty: &DataType) -> usize {
    match ty {
        DataType::FixedSizeBinary(width) => *width as usize,
        other => other.primitive_width().unwrap_or(1),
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
    #[inline]
    fn bytes(&self, start: usize, end: usize) -> usize {
        match self {
            Self::Fixed(width) => (end - start) * width,
            Self::Varying { offsets, items } => {
                let from = offsets[start] as usize;
                let to = offsets[end] as usize;
                (end - start) * OFFSET_BYTES + items.as_ref().map_or(to - from, |items| items.bytes(from, to))
            }
        }
    }
}
