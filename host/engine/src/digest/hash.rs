//! Hashes of values and rows. They are stored, so they must be the same in every release and on every machine.

use std::collections::BTreeSet;

use arrow::{
    array::{Array, AsArray},
    datatypes::{Float32Type, Float64Type, Int64Type, TimestampMicrosecondType},
};
use millrace_codec::text;
use millrace_model::{Batch, Column, Type};
use millrace_postgres::source::Position;
use twox_hash::XxHash3_64;

const NULL: u64 = 0x9e37_79b9_7f4a_7c15;

/// For each row. An integer has the same hash whatever its width.
pub(super) fn of_column(ty: &Type, column: &Column) -> Vec<u64> {
    let values = &column.values;
    let each = |hash: &dyn Fn(usize) -> u64| (0..values.len()).map(hash).collect::<Vec<_>>();
    let mut entries = match ty {
        Type::Int16 | Type::Int32 | Type::Int64 | Type::Date | Type::Timestamp | Type::Timestamptz => {
            numbers(ty, &Column::plain(values.clone())).into_iter().map(|number| number as u64).collect()
        }
        Type::Float32 => values.as_primitive::<Float32Type>().values().iter().map(|it| it.to_bits().into()).collect(),
        Type::Float64 => values.as_primitive::<Float64Type>().values().iter().map(|it| it.to_bits()).collect(),
        Type::Bool => values.as_boolean().values().iter().map(u64::from).collect(),
        Type::Text | Type::Numeric | Type::Json => {
            // Steps order and tell apart the same text in another way for each of these.
            let seed = u64::from(*ty == Type::Numeric) + 2 * u64::from(*ty == Type::Json);
            let texts = values.as_string::<i32>();
            each(&|entry| XxHash3_64::oneshot_with_seed(seed, texts.value(entry).as_bytes()))
        }
        Type::Bytes | Type::Bits => {
            let bytes = values.as_binary::<i32>();
            each(&|entry| XxHash3_64::oneshot(bytes.value(entry)))
        }
        Type::Uuid | Type::Interval => {
            let bytes = values.as_fixed_size_binary();
            each(&|entry| XxHash3_64::oneshot(bytes.value(entry)))
        }
        Type::Time | Type::Array(_) => each(&|entry| match values.is_valid(entry) {
            true => XxHash3_64::oneshot(text::format(ty, values, entry).as_bytes()),
            false => NULL,
        }),
    };
    for (entry, is_valid) in entries.iter_mut().zip(values.nulls().into_iter().flatten()) {
        *entry = if is_valid { *entry } else { NULL };
    }
    match &column.keys {
        Some(keys) => keys.iter().map(|&entry| entries[entry as usize]).collect(),
        None => entries,
    }
}

/// Given the hashes of their columns, in one order. Each is spread evenly over 62 bits, so that sums do not cancel.
pub(super) fn of_rows<'a>(columns: impl Iterator<Item = &'a [u64]>, rows: usize) -> Vec<i64> {
    let mix = |value: u64| {
        let product = u128::from(value ^ 0x2d35_8dcc_aa6c_78a5) * 0x8bb8_4b93_962e_acc9;
        product as u64 ^ (product >> 64) as u64
    };
    let mut hashes = vec![0; rows];
    for column in columns {
        hashes.iter_mut().zip(column).for_each(|(hash, value)| *hash = mix(*hash ^ value));
    }
    hashes.into_iter().map(|hash| (mix(hash) >> 2) as i64).collect()
}

/// The hash of each row's values in some columns.
pub(crate) fn row_hashes(columns: &BTreeSet<String>, batch: &Batch) -> Vec<i64> {
    let columns = columns.iter().filter_map(|name| batch.get(name));
    let hashes: Vec<_> = columns.map(|(field, column)| of_column(&field.ty, column)).collect();
    of_rows(hashes.iter().map(Vec::as_slice), batch.rows())
}

/// Each row's value as a [`Position`] has it. A null is the least number.
pub(super) fn numbers(ty: &Type, column: &Column) -> Vec<i64> {
    let values = &column.values;
    match ty {
        _ if column.keys.is_some() || values.null_count() > 0 => {}
        Type::Int64 => return values.as_primitive::<Int64Type>().values().to_vec(),
        Type::Timestamp | Type::Timestamptz => {
            return values.as_primitive::<TimestampMicrosecondType>().values().to_vec();
        }
        _ => {}
    }
    (0..column.rows()).map(|row| Position::of(column, ty, row).map_or(i64::MIN, |position| position.0)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int32Array, Int64Array, StringArray};

    use super::*;

    #[test]
    fn a_hash_depends_on_the_values_and_not_on_their_layout() {
        let plain = Column::plain(Arc::new(StringArray::from(vec![Some("a"), None, Some(""), Some("a")])));
        let dictionary =
            Column::dictionary(Arc::new(StringArray::from(vec![None, Some(""), Some("a")])), vec![2, 0, 1, 2]);
        let texts = of_column(&Type::Text, &plain);
        assert_eq!(texts, of_column(&Type::Text, &dictionary));
        assert_ne!(texts[1], texts[2]);
        assert_ne!(texts, of_column(&Type::Numeric, &plain));

        let narrow = of_column(&Type::Int32, &Column::plain(Arc::new(Int32Array::from(vec![-1, 2]))));
        let wide = of_column(&Type::Int64, &Column::plain(Arc::new(Int64Array::from(vec![-1, 2]))));
        assert_eq!(narrow, wide);
    }

    #[test]
    fn rows_that_swap_values_have_another_sum() {
        let sum = |one: &[u64], other: &[u64]| of_rows([one, other].into_iter(), 2).iter().sum::<i64>();
        assert_eq!(sum(&[1, 2], &[10, 20]), sum(&[2, 1], &[20, 10]));
        assert_ne!(sum(&[1, 2], &[10, 20]), sum(&[1, 2], &[20, 10]));
        assert_ne!(sum(&[1, 2], &[10, 20]), sum(&[10, 20], &[1, 2]));
    }
}
