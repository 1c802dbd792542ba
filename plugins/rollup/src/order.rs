//! The order of values: that of SQL, but with text compared by its bytes.

use std::cmp::Ordering;

use millrace_plugin::{Column, Decimal, IntervalValue, Type};

pub fn is_ordered(ty: Type) -> bool {
    !matches!(ty, Type::Json | Type::Bits | Type::Array(_))
}

/// Whether [`Column::integer`] reads it.
pub fn is_integral(ty: Type) -> bool {
    ty.is_integer() || matches!(ty, Type::Bool | Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz)
}

/// Compares the raw bytes of two values. Values that SQL holds equal, such as 1.0 and 1.00, are told apart by
/// their bytes, so that the winner never depends on which came first.
pub fn compare(ty: Type, a: &[u8], b: &[u8]) -> Ordering {
    let interval = |raw: &[u8]| raw.first_chunk().map(|raw| IntervalValue::from_le_bytes(*raw).nominal_microseconds());
    let by_value = match ty {
        Type::Numeric => Decimal::parse(a).cmp(&Decimal::parse(b)),
        Type::Interval => interval(a).cmp(&interval(b)),
        Type::Float32 | Type::Float64 => float_ordinal(float(a)).cmp(&float_ordinal(float(b))),
        _ if is_integral(ty) => integer(a).cmp(&integer(b)),
        _ => Ordering::Equal,
    };
    by_value.then_with(|| a.cmp(b))
}

/// Whether [`ordinal`] reads it.
pub fn has_ordinal(ty: Type) -> bool {
    is_integral(ty) || matches!(ty, Type::Float32 | Type::Float64)
}

/// An integer that sorts as the entry does, and from which [`push_ordinal`] restores it.
#[inline(always)]
pub fn ordinal(column: &Column, entry: usize) -> i64 {
    match column.ty() {
        Type::Float32 | Type::Float64 => float_ordinal(column.raw(entry).map_or(0.0, float)),
        _ => column.integer(entry),
    }
}

pub fn push_ordinal(column: &mut Column, ordinal: i64) {
    let value = f64::from_bits(flip(ordinal) as u64);
    match column.ty() {
        Type::Float32 => column.push_raw(&(value as f32).to_le_bytes()),
        Type::Float64 => column.push_raw(&value.to_le_bytes()),
        _ => column.push_integer(ordinal),
    }
}

/// From the raw bytes of a `float32` or `float64`.
#[inline(always)]
pub fn float(raw: &[u8]) -> f64 {
    match (raw.first_chunk(), raw.first_chunk()) {
        (Some(wide), _) => f64::from_le_bytes(*wide),
        (None, narrow) => narrow.map_or(0.0, |narrow| f32::from_le_bytes(*narrow).into()),
    }
}

fn integer(raw: &[u8]) -> i64 {
    let mut bytes = raw.iter().rev();
    let sign = bytes.next().map_or(0, |&byte| i64::from(byte as i8));
    bytes.fold(sign, |value, &byte| value << 8 | i64::from(byte))
}

/// NaN is the greatest.
#[inline(always)]
fn float_ordinal(value: f64) -> i64 {
    flip(if value.is_nan() { f64::NAN.abs() } else { value }.to_bits() as i64)
}

/// Reverses the order of negative numbers. It is its own inverse.
#[inline(always)]
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}
