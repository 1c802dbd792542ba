//! The values that PostgreSQL would refuse. Its own error would abort the whole COPY.

use std::borrow::Cow;

use arrow::array::{Array, AsArray};
use millrace_model::Type;
use serde::de::IgnoredAny;

use crate::{
    Target,
    builder::Reason,
    numeric::Numeric,
    value::{Value, split_bits},
    wire::{DATES, DAY_MICROS, TIMESTAMPS},
};

/// Whether a look at the whole array shows that [`check`] would pass each of its values.
pub(crate) fn all_acceptable(ty: &Type, array: &dyn Array, target: &Target) -> bool {
    match ty {
        Type::Text => {
            let array = array.as_string::<i32>();
            let offsets = array.value_offsets();
            let short = |max: u32| offsets.windows(2).all(|ends| (ends[1] - ends[0]) as u32 <= max);
            let bytes = &array.value_data()[offsets[0] as usize..offsets[array.len()] as usize];
            !bytes.contains(&0) && target.max_chars.is_none_or(short)
        }
        Type::Array(item) => {
            let list = array.as_list::<i32>();
            let start = list.value_offsets()[0] as usize;
            let end = list.value_offsets()[list.len()] as usize;
            all_acceptable(item, &list.values().slice(start, end - start), target)
        }
        Type::Numeric | Type::Json | Type::Bits | Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz => {
            false
        }
        Type::Bool | Type::Int16 | Type::Int32 | Type::Int64 | Type::Float32 | Type::Float64 => true,
        Type::Bytes | Type::Uuid | Type::Interval => true,
    }
}

/// Says why the column `target` would not take `value`, or an item of type `ty` in its array.
pub(crate) fn check(ty: &Type, value: &Value<'_>, target: &Target) -> Result<(), Cow<'static, str>> {
    let max = target.max_chars.map_or(usize::MAX, |max| max as usize);
    let reason = match (ty, value) {
        (Type::Array(item), Value::List(items)) => {
            return items.iter().try_for_each(|value| check(item, value, target));
        }
        (Type::Text, Value::Text(text)) if text.contains('\0') => {
            "the text holds U+0000, which PostgreSQL cannot store"
        }
        // PostgreSQL cuts off spaces past the limit without complaint.
        (Type::Text, Value::Text(text)) if text.len() > max && text.trim_end_matches(' ').chars().count() > max => {
            return Err(format!("the text has {} characters, and the column takes {max}", text.chars().count()).into());
        }
        (Type::Json, Value::Text(text)) => {
            check_json(text)?;
            return if target.jsonb { Ok(check_jsonb(text)?) } else { Ok(()) };
        }
        (Type::Numeric, Value::Text(text)) => return Ok(Numeric::parse(text).map(drop)?),
        (Type::Bits, Value::Bytes(stored)) => match split_bits(stored) {
            None => "the bits do not start with a valid count of unused bits",
            Some((length, _)) if length > max => {
                return Err(format!("the value has {length} bits, and the column takes {max}").into());
            }
            Some(_) => return Ok(()),
        },
        (Type::Date, Value::Int(days)) if !DATES.contains(days) && !matches!(*days as i32, i32::MIN | i32::MAX) => {
            "the date is outside PostgreSQL's range, 4714 BC to 5874897"
        }
        (Type::Time, Value::Int(micros)) if !(0..=DAY_MICROS).contains(micros) => {
            "the time is not between 00:00:00 and 24:00:00"
        }
        (Type::Timestamp | Type::Timestamptz, Value::Int(micros))
            if *micros < TIMESTAMPS.start && *micros != i64::MIN =>
        {
            "the timestamp is before 4714 BC, where PostgreSQL's range starts"
        }
        _ => return Ok(()),
    };
    Err(reason.into())
}

/// Checks the syntax. The message gives a place in the text, and none of the text.
pub(crate) fn check_json(text: &str) -> Result<(), String> {
    serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|error| format!("the text is not valid JSON: {error}"))
}

/// Checks what jsonb asks beyond syntax: it stores strings as text and numbers as numerics.
fn check_jsonb(valid: &str) -> Result<(), Reason> {
    let bytes = valid.as_bytes();
    let escaped_at = |at: usize| u16::from_str_radix(valid.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut at = 0;
    let mut in_string = false;
    while let Some(&byte) = bytes.get(at) {
        at += match byte {
            b'"' => {
                in_string = !in_string;
                1
            }
            b'\\' => match escaped_at(at) {
                Some(0) => return Err("the JSON holds \\u0000, which jsonb cannot store"),
                Some(0xD800..0xDC00) if matches!(escaped_at(at + 6), Some(0xDC00..0xE000)) => 12,
                Some(0xD800..0xE000) => return Err("the JSON holds half a surrogate pair, which jsonb cannot store"),
                _ => 2,
            },
            b'0'..=b'9' if !in_string => {
                let length = bytes[at..].iter().take_while(|c| c.is_ascii_digit() || b".eE+-".contains(c)).count();
                Numeric::parse(&valid[at..at + length]).map_err(|_| "the JSON holds a number out of jsonb's range")?;
                length
            }
            _ => 1,
        };
    }
    Ok(())
}
