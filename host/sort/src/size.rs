//! How large rows are with their dictionary entries written out.

use std::ops::Range;

use arrow::{
    array::{Array, AsArray},
    datatypes::DataType,
};
use millrace_model::Column;

use crate::dictionary::Strings;

const OFFSET_BYTES: usize = size_of::<i32>();

/// The bytes of each row in the given columns.
pub(crate) fn row_sizes<'a>(columns: impl IntoIterator<Item = &'a Column>, rows: usize) -> Vec<u32> {
    let mut sizes = vec![0_u32; rows];
    let mut fixed = 0;
    for column in columns {
        if let Some(Strings { offsets, .. }) = Strings::of(&column.values) {
            fixed += OFFSET_BYTES;
            add(&mut sizes, column, |entry| (offsets[entry + 1] - offsets[entry]) as u32);
        } else if column.values.data_type().is_nested() {
            add(&mut sizes, column, |entry| bytes(&column.values, entry..entry + 1).try_into().unwrap_or(u32::MAX));
        } else {
            fixed += bytes(&column.values, 0..1);
        }
    }
    sizes.iter_mut().for_each(|size| *size = size.saturating_add(fixed as u32));
    sizes
}

fn add(sizes: &mut [u32], column: &Column, of_entry: impl Fn(usize) -> u32) {
    let grow = |(size, entry): (&mut u32, usize)| *size = size.saturating_add(of_entry(entry));
    match &column.keys {
        Some(keys) => sizes.iter_mut().zip(keys.iter().map(|&key| key as usize)).for_each(grow),
        None => sizes.iter_mut().zip(0..).for_each(grow),
    }
}

fn bytes(values: &dyn Array, entries: Range<usize>) -> usize {
    let between = |offsets: &[i32]| offsets[entries.start] as usize..offsets[entries.end] as usize;
    if let Some(strings) = Strings::of(values) {
        return entries.len() * OFFSET_BYTES + between(strings.offsets).len();
    }
    match values.data_type() {
        DataType::List(_) => {
            let list = values.as_list::<i32>();
            entries.len() * OFFSET_BYTES + bytes(list.values(), between(list.value_offsets()))
        }
        DataType::FixedSizeBinary(width) => entries.len() * *width as usize,
        other => entries.len() * other.primitive_width().unwrap_or(1),
    }
}

/// Cuts rows of the given sizes into stretches of at most `max_bytes`, each with its bytes.
/// A row that is larger stands alone.
pub(crate) fn stretches(sizes: &[u32], max_bytes: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let mut total = *sizes.get(start)? as usize;
        end += 1;
        while let Some(more) = sizes.get(end).map(|&size| total + size as usize).filter(|&more| more <= max_bytes) {
            total = more;
            end += 1;
        }
        Some((start..end, total))
    })
}
