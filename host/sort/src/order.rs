//! The one definition of order and equality: each value as bytes that compare as the value does.
//!
//! No encoding is a prefix of another of its type, so those of several values can be joined.

use std::collections::BTreeMap;

use arrow::{
    array::{Array, AsArray},
    datatypes::{
        Date32Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type, Time64MicrosecondType,
        TimestampMicrosecondType,
    },
};
use bigdecimal::num_bigint::Sign;
use millrace_model::Type;
use serde_json::value::RawValue;

use crate::{error::Fault, numeric::Numeric, sum::interval_parts};

const END_OF_ARRAY: u8 = 0;
const VALUE: u8 = 1;
const NULL: u8 = 2;
const MAX_JSON_DEPTH: usize = 256;
const MICROSECONDS_A_DAY: i128 = 86_400_000_000;

/// Appends the encoding of one entry, which may be null.
pub(crate) fn write(ty: &Type, values: &dyn Array, entry: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    if values.is_null(entry) {
        out.push(NULL);
        return Ok(());
    }
    out.push(VALUE);
    write_value(ty, values, entry, out)
}

/// Appends the encoding of an empty string.
pub(crate) fn write_blank(out: &mut Vec<u8>) {
    out.push(VALUE);
    write_bytes(&[], out);
}

/// As [`write`], among values of which none is null.
pub(crate) fn write_value(ty: &Type, values: &dyn Array, entry: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    match ty {
        Type::Bool => out.push(values.as_boolean().value(entry).into()),
        Type::Int16 => write_integer(values.as_primitive::<Int16Type>().value(entry).into(), out),
        Type::Int32 => write_integer(values.as_primitive::<Int32Type>().value(entry).into(), out),
        Type::Int64 => write_integer(values.as_primitive::<Int64Type>().value(entry), out),
        Type::Date => write_integer(values.as_primitive::<Date32Type>().value(entry).into(), out),
        Type::Time => write_integer(values.as_primitive::<Time64MicrosecondType>().value(entry), out),
        Type::Timestamp | Type::Timestamptz => {
            write_integer(values.as_primitive::<TimestampMicrosecondType>().value(entry), out);
        }
        Type::Float32 => write_float(values.as_primitive::<Float32Type>().value(entry).into(), out),
        Type::Float64 => write_float(values.as_primitive::<Float64Type>().value(entry), out),
        Type::Numeric => write_numeric(values.as_string::<i32>().value(entry), out)?,
        Type::Text => write_bytes(values.as_string::<i32>().value(entry).as_bytes(), out),
        Type::Bytes => write_bytes(values.as_binary::<i32>().value(entry), out),
        Type::Uuid => out.extend(values.as_fixed_size_binary().value(entry)),
        Type::Interval => {
            let [months, days, microseconds] = interval_parts(values.as_fixed_size_binary().value(entry));
            let span = (months * 30 + days) * MICROSECONDS_A_DAY + microseconds;
            out.extend((span ^ i128::MIN).to_be_bytes());
        }
        Type::Json => {
            let json = serde_json::from_str(values.as_string::<i32>().value(entry)).map_err(not_json)?;
            write_json(json, 0, out)?;
        }
        Type::Bits => {
            let (unused, bits) = values.as_binary::<i32>().value(entry).split_first().unwrap_or((&0, &[]));
            write_bytes(bits, out);
            out.push(!unused);
        }
        Type::Array(item) => {
            let list = values.as_list::<i32>();
            for index in list.offsets()[entry]..list.offsets()[entry + 1] {
                write(item, list.values(), index as usize, out)?;
            }
            out.push(END_OF_ARRAY);
        }
    }
    Ok(())
}

fn write_integer(number: i64, out: &mut Vec<u8>) {
    out.extend((number ^ i64::MIN).to_be_bytes());
}

fn write_float(number: f64, out: &mut Vec<u8>) {
    let magnitude = number.abs().to_bits() as i64;
    let signed = if number < 0.0 { -magnitude } else { magnitude };
    write_integer(if number.is_nan() { i64::MAX } else { signed }, out);
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    for piece in bytes.split_inclusive(|&byte| byte == 0) {
        out.extend(piece);
        if piece.ends_with(&[0]) {
            out.push(u8::MAX);
        }
    }
    out.extend([0, 0]);
}

fn write_numeric(text: &str, out: &mut Vec<u8>) -> Result<(), Fault> {
    match Numeric::parse(text)? {
        Numeric::NegativeInfinity => out.push(0),
        Numeric::Finite(number) if number.sign() == Sign::NoSign => out.push(2),
        Numeric::Finite(number) => {
            let (integer, scale) = number.into_bigint_and_exponent();
            let digits = integer.magnitude().to_string();
            let negative = integer.sign() == Sign::Minus;
            out.push(if negative { 1 } else { 3 });
            let start = out.len();
            write_integer(digits.len() as i64 - scale, out);
            write_bytes(digits.trim_end_matches('0').as_bytes(), out);
            if negative {
                out[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
        Numeric::Infinity => out.push(4),
        Numeric::NaN => out.push(5),
    }
    Ok(())
}

/// Kinds rank as in `jsonb`. Numbers are taken from the raw text, since a float would make unequal ones equal.
fn write_json(json: &RawValue, depth: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    if depth > MAX_JSON_DEPTH {
        return Err(Fault::BadValue("is JSON nested more than 256 deep, which is too deep for a key"));
    }
    let text = json.get();
    match text.bytes().next() {
        Some(b'n') => out.push(0),
        Some(b'"') => {
            out.push(1);
            write_bytes(serde_json::from_str::<String>(text).map_err(not_json)?.as_bytes(), out);
        }
        Some(b'f') => out.push(3),
        Some(b't') => out.push(4),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(not_json)?;
            out.push(5);
            write_integer(items.len() as i64, out);
            items.into_iter().try_for_each(|item| write_json(item, depth + 1, out))?;
        }
        Some(b'{') => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).map_err(not_json)?;
            out.push(6);
            write_integer(members.len() as i64, out);
            for (name, value) in members {
                write_bytes(name.as_bytes(), out);
                write_json(value, depth + 1, out)?;
            }
        }
        _ => {
            out.push(2);
            write_numeric(text, out)?;
        }
    }
    Ok(())
}

fn not_json(_: serde_json::Error) -> Fault {
    Fault::BadValue("is not JSON")
}
