//! Single values in PostgreSQL's binary form, and the ranges that it accepts.

use std::ops::Range;

use millrace_model::Type;

use crate::{
    builder::{Builder, Reason},
    numeric,
};

/// What starts a binary COPY: the signature, no flags and no extension.
pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
/// What ends a binary COPY.
pub const TRAILER: &[u8] = b"\xff\xff";

pub(crate) const DAY_MICROS: i64 = 86_400_000_000;
/// PostgreSQL counts from 2000-01-01, and Arrow from 1970-01-01.
pub(crate) const EPOCH_DAYS: i32 = 10_957;
pub(crate) const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * DAY_MICROS;
/// The finite dates, from 4714-11-24 BC to 5874897-12-31, in days since 1970.
pub(crate) const DATES: Range<i64> = -2_440_588..2_145_042_906;
/// The finite timestamps, from 4714-11-24 BC to 294247-01-10, in microseconds since 1970.
pub(crate) const TIMESTAMPS: Range<i64> = DATES.start * DAY_MICROS..i64::MAX;

pub(crate) const MALFORMED: Reason = "the value is not in the binary form of the column's type";

/// Takes the next `N` bytes off `input`.
#[inline]
pub(crate) fn take<const N: usize>(input: &mut &[u8]) -> Result<[u8; N], Reason> {
    let (head, rest) = input.split_first_chunk().ok_or(MALFORMED)?;
    *input = rest;
    Ok(*head)
}

/// Takes a length and that many bytes off `input`; a length of -1 is a null.
#[inline]
pub(crate) fn take_cell<'a>(input: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Reason> {
    match i32::from_be_bytes(take(input)?) {
        -1 => Ok(None),
        length => input.split_off(..length as usize).map(Some).ok_or(MALFORMED),
    }
}

/// Adds the value in `cell` to `builder`, or nothing if that fails.
#[inline]
pub(crate) fn decode(builder: &mut Builder, mut cell: &[u8]) -> Result<(), Reason> {
    match builder.ty() {
        Type::Text | Type::Json | Type::Bytes => builder.push_varying([cell])?,
        Type::Bool => builder.push_fixed(exactly::<1>(cell)?),
        Type::Int16 => builder.push_fixed(u16::from_be_bytes(exactly(cell)?).to_le_bytes()),
        Type::Int32 | Type::Float32 => builder.push_fixed(u32::from_be_bytes(exactly(cell)?).to_le_bytes()),
        Type::Int64 | Type::Float64 | Type::Time => {
            builder.push_fixed(u64::from_be_bytes(exactly(cell)?).to_le_bytes());
        }
        Type::Uuid => builder.push_fixed(exactly::<16>(cell)?),
        // Microseconds, days and months, big-endian, are the stored form backwards.
        Type::Interval => builder.push_fixed(u128::from_be_bytes(exactly(cell)?).to_le_bytes()),
        Type::Date => {
            let days = match i32::from_be_bytes(exactly(cell)?) {
                infinite @ (i32::MIN | i32::MAX) => infinite,
                days => days.checked_add(EPOCH_DAYS).ok_or(MALFORMED)?,
            };
            builder.push_fixed(days.to_le_bytes());
        }
        Type::Timestamp | Type::Timestamptz => {
            let micros = match i64::from_be_bytes(exactly(cell)?) {
                infinite @ (i64::MIN | i64::MAX) => infinite,
                micros if micros < i64::MAX - EPOCH_MICROS => micros + EPOCH_MICROS,
                _ => return Err("the timestamp is after 294247-01-10, the last that Millrace can hold"),
            };
            builder.push_fixed(micros.to_le_bytes());
        }
        Type::Numeric => builder.push_varying([&numeric::decode(cell)?])?,
        Type::Bits => {
            let length = u32::from_be_bytes(take(&mut cell)?) as usize;
            if cell.len() != length.div_ceil(8) {
                return Err(MALFORMED);
            }
            builder.push_varying([&[(cell.len() * 8 - length) as u8], cell])?;
        }
        Type::Array(_) => builder.push_list(|items| decode_items(items, cell))?,
    }
    Ok(())
}

fn decode_items(items: &mut Builder, mut cell: &[u8]) -> Result<(), Reason> {
    let dimensions = u32::from_be_bytes(take(&mut cell)?);
    let _flags_and_item_type = take::<8>(&mut cell)?;
    match dimensions {
        0 => return Ok(()),
        1 => {}
        _ => return Err("the array has more than one dimension; cast the column to text to keep it"),
    }
    let length = u32::from_be_bytes(take(&mut cell)?);
    if i32::from_be_bytes(take(&mut cell)?) != 1 {
        return Err("the array's first index is not 1; cast the column to text to keep it");
    }
    for _ in 0..length {
        match take_cell(&mut cell)? {
            Some(item) => decode(items, item)?,
            None => items.push_null(),
        }
    }
    Ok(())
}

#[inline]
fn exactly<const N: usize>(cell: &[u8]) -> Result<[u8; N], Reason> {
    cell.try_into().map_err(|_| MALFORMED)
}
