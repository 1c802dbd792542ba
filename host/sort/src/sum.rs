//! The `sum` rule.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, FixedSizeBinaryArray, PrimitiveArray, StringArray},
    datatypes::{ArrowPrimitiveType, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type},
};
use millrace_model::{Column, Type};

use crate::{error::Fault, fold::each_tie, groups::Groups, numeric::Numeric};

/// The sum for each key that has several rows.
pub(crate) fn sum(ty: &Type, column: &Column, groups: &Groups) -> Result<ArrayRef, Fault> {
    match ty {
        Type::Int16 => integers::<Int16Type>(column, groups),
        Type::Int32 => integers::<Int32Type>(column, groups),
        Type::Int64 => integers::<Int64Type>(column, groups),
        Type::Float32 => floats::<Float32Type>(column, groups, |total| total as f32),
        Type::Float64 => floats::<Float64Type>(column, groups, |total| total),
        Type::Numeric => numerics(column, groups),
        Type::Interval => intervals(column, groups),
        _ => Err(Fault::BadRule),
    }
}

fn integers<T>(column: &Column, groups: &Groups) -> Result<ArrayRef, Fault>
where
    T: ArrowPrimitiveType<Native: Into<i128> + TryFrom<i128>>,
{
    let values = column.values.as_primitive::<T>();
    let sums = each_tie(column, groups, |entries| narrow(entries.iter().map(|&e| values.value(e).into()).sum()))?;
    Ok(Arc::new(sums.into_iter().collect::<PrimitiveArray<T>>()))
}

fn floats<T>(column: &Column, groups: &Groups, round: impl Fn(f64) -> T::Native) -> Result<ArrayRef, Fault>
where
    T: ArrowPrimitiveType<Native: Into<f64>>,
{
    let values = column.values.as_primitive::<T>();
    let sums = each_tie(column, groups, |entries| {
        let mut terms = entries.iter().map(|&entry| values.value(entry).into());
        let total = round(terms.clone().sum());
        let overflowed = !total.into().is_finite() && terms.all(f64::is_finite);
        if overflowed { Err(Fault::Overflow) } else { Ok(total) }
    })?;
    Ok(Arc::new(sums.into_iter().collect::<PrimitiveArray<T>>()))
}

fn numerics(column: &Column, groups: &Groups) -> Result<ArrayRef, Fault> {
    let values = column.values.as_string::<i32>();
    let sums = each_tie(column, groups, |entries| {
        let mut total = Numeric::Finite(0.into());
        for &entry in entries {
            total = total.plus(Numeric::parse(values.value(entry))?);
        }
        if total.is_in_range() { Ok(total.to_string()) } else { Err(Fault::Overflow) }
    })?;
    Ok(Arc::new(StringArray::from(sums)))
}

fn intervals(column: &Column, groups: &Groups) -> Result<ArrayRef, Fault> {
    let values = column.values.as_fixed_size_binary();
    let sums = each_tie(column, groups, |entries| {
        let parts = entries.iter().map(|&entry| interval_parts(values.value(entry)));
        let [months, days, microseconds] = parts.fold([0; 3], |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
        let (months, days, microseconds): (i32, i32, i64) = (narrow(months)?, narrow(days)?, narrow(microseconds)?);
        Ok([&months.to_le_bytes()[..], &days.to_le_bytes(), &microseconds.to_le_bytes()].concat())
    })?;
    let sums = FixedSizeBinaryArray::try_from_sparse_iter_with_size(sums.into_iter(), 16);
    Ok(Arc::new(sums.expect("an interval takes 16 bytes")))
}

/// Months, days and microseconds.
pub(crate) fn interval_parts(bytes: &[u8]) -> [i128; 3] {
    let all = i128::from_le_bytes(bytes.try_into().expect("an interval takes 16 bytes"));
    [(all as i32).into(), ((all >> 32) as i32).into(), all >> 64]
}

fn narrow<T: TryFrom<i128>>(total: i128) -> Result<T, Fault> {
    total.try_into().map_err(|_| Fault::Overflow)
}
