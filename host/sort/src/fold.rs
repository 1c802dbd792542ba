//! The rules that look at values, other than `sum`.

use std::{ops::BitOr, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, ListArray, NullBufferBuilder, PrimitiveArray},
    buffer::OffsetBuffer,
    datatypes::{ArrowPrimitiveType, Int16Type, Int32Type, Int64Type},
};
use millrace_model::{Column, Type};

use crate::{error::Fault, groups::Groups, order, rank::Ranks};

/// For each key that has several rows, what `fold` makes of their entries that are not null; null if all are.
pub(crate) fn each_tie<T>(
    column: &Column,
    groups: &Groups,
    mut fold: impl FnMut(&[usize]) -> Result<T, Fault>,
) -> Result<Vec<Option<T>>, Fault> {
    let nulls = column.values.nulls();
    let mut entries = Vec::new();
    let fold = |rows: &[u32]| {
        entries.clear();
        let all = rows.iter().map(|&row| column.entry(row as usize));
        entries.extend(all.filter(|&entry| nulls.is_none_or(|nulls| nulls.is_valid(entry))));
        (!entries.is_empty()).then(|| fold(&entries)).transpose()
    };
    groups.tied().map(fold).collect()
}

/// For each key that has several rows, the first row whose value none `beats`.
pub(crate) fn extreme(
    ty: &Type,
    column: &Column,
    groups: &Groups,
    beats: impl Fn(&[u8], &[u8]) -> bool,
) -> Result<Vec<u32>, Fault> {
    let mut best = Vec::new();
    let mut candidate = Vec::new();
    let choose = |rows: &[u32]| {
        let mut winner = None;
        for &row in rows.iter().filter(|&&row| !column.is_null(row as usize)) {
            candidate.clear();
            order::write_value(ty, &column.values, column.entry(row as usize), &mut candidate)?;
            if winner.is_none() || beats(&candidate, &best) {
                std::mem::swap(&mut best, &mut candidate);
                winner = Some(row);
            }
        }
        Ok(winner.unwrap_or(rows[0]))
    };
    groups.tied().map(choose).collect()
}

/// The `bit_or` for each key that has several rows.
pub(crate) fn bit_or(ty: &Type, column: &Column, groups: &Groups) -> Result<ArrayRef, Fault> {
    match ty {
        Type::Int16 => or_integers::<Int16Type>(column, groups),
        Type::Int32 => or_integers::<Int32Type>(column, groups),
        Type::Int64 => or_integers::<Int64Type>(column, groups),
        Type::Bool => {
            let values = column.values.as_boolean();
            let ored = each_tie(column, groups, |entries| Ok(entries.iter().any(|&entry| values.value(entry))))?;
            Ok(Arc::new(BooleanArray::from(ored)))
        }
        Type::Bits => {
            let values = column.values.as_binary::<i32>();
            let ored = each_tie(column, groups, |entries| Ok(or_bits(entries.iter().map(|&e| values.value(e)))))?;
            Ok(Arc::new(ored.into_iter().collect::<BinaryArray>()))
        }
        _ => Err(Fault::BadRule),
    }
}

fn or_integers<T>(column: &Column, groups: &Groups) -> Result<ArrayRef, Fault>
where
    T: ArrowPrimitiveType<Native: BitOr<Output = T::Native>>,
{
    let values = column.values.as_primitive::<T>();
    let ored = each_tie(column, groups, |entries| {
        Ok(entries.iter().fold(T::Native::default(), |all, &entry| all | values.value(entry)))
    })?;
    Ok(Arc::new(ored.into_iter().collect::<PrimitiveArray<T>>()))
}

fn or_bits<'a>(strings: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut all = vec![0_u8];
    for (&unused, bytes) in strings.filter_map(<[u8]>::split_first) {
        if (bytes.len(), all[0]) > (all.len() - 1, unused) {
            all[0] = unused;
            all.resize(bytes.len() + 1, 0);
        }
        all[1..].iter_mut().zip(bytes).for_each(|(all, byte)| *all |= byte);
    }
    all
}

/// The `union` for every key. An array that is alone is put in order too, so that a result has one form however
/// its items arrived.
pub(crate) fn union(ty: &Type, column: &Column, groups: &Groups) -> Result<ArrayRef, Fault> {
    let Type::Array(item) = ty else { return Err(Fault::BadRule) };
    let lists = column.values.as_list::<i32>();
    let items = lists.values();
    let ranks = Ranks::new(item, items, false)?.of_entry;
    let mut kept = Vec::new();
    let mut lengths = Vec::new();
    let mut nulls = NullBufferBuilder::new(0);
    let mut found: Vec<u32> = Vec::new();
    for rows in groups.all() {
        let entries = rows.iter().map(|&row| column.entry(row as usize)).filter(|&entry| lists.is_valid(entry));
        nulls.append(entries.clone().next().is_some());
        let all = entries.flat_map(|entry| lists.offsets()[entry] as u32..lists.offsets()[entry + 1] as u32);
        found.extend(all.filter(|&index| items.is_valid(index as usize)));
        found.sort_by_key(|&index| ranks[index as usize]);
        found.dedup_by_key(|index| ranks[*index as usize]);
        lengths.push(found.len());
        kept.append(&mut found);
    }
    let kept = Column::dictionary(items.clone(), kept).to_plain();
    let (field, ..) = lists.clone().into_parts();
    Ok(Arc::new(ListArray::new(field, OffsetBuffer::from_lengths(lengths), kept, nulls.finish())))
}
