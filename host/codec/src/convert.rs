//! Conversions between types that lose nothing.

use millrace_model::Type;

use crate::{
    numeric::Numeric,
    text,
    value::Value,
    wire::{DAY_MICROS, TIMESTAMPS},
};

/// Whether a column of type `from` may be stored in one of type `to`. Single values may still not fit.
pub fn can_convert(from: &Type, to: &Type) -> bool {
    let is_number = |ty: &Type| ty.is_integer() || matches!(ty, Type::Float32 | Type::Float64 | Type::Numeric);
    match (from, to) {
        (_, Type::Text) | (Type::Text, Type::Json | Type::Uuid) => true,
        (Type::Date, Type::Timestamp) | (Type::Timestamp, Type::Date) => true,
        (Type::Array(from), Type::Array(to)) => can_convert(from, to),
        _ => from == to || is_number(from) && is_number(to),
    }
}

/// The same value in another type, or `None` if that type does not have it. Needs [`can_convert`] to hold.
pub(crate) fn convert<'a>(value: Value<'a>, from: &Type, to: &Type) -> Option<Value<'a>> {
    Some(match (value, from, to) {
        (Value::Null, ..) => Value::Null,
        (value @ Value::Text(_), _, Type::Text | Type::Json) => value,
        (value, _, Type::Text) => Value::Text(text::to_text(from, &value).into()),
        (Value::List(items), Type::Array(from), Type::Array(to)) => {
            Value::List(items.into_iter().map(|item| convert(item, from, to)).collect::<Option<_>>()?)
        }
        (Value::Text(uuid), _, Type::Uuid) => text::to_value(to, &uuid).ok()?.into_owned(),
        (Value::Int(days), Type::Date, _) => Value::Int(match days as i32 {
            i32::MIN => i64::MIN,
            i32::MAX => i64::MAX,
            _ => days.checked_mul(DAY_MICROS).filter(|micros| TIMESTAMPS.contains(micros))?,
        }),
        (Value::Int(micros), Type::Timestamp, _) => Value::Int(match micros {
            i64::MIN => i32::MIN.into(),
            i64::MAX => i32::MAX.into(),
            _ => (micros % DAY_MICROS == 0).then_some(micros / DAY_MICROS)?,
        }),
        (number, _, Type::Numeric) => Value::Text(text::to_text(from, &number).into()),
        (Value::Int(number), _, Type::Float32 | Type::Float64) => {
            from_float(Some(number as f64).filter(|&float| float as i128 == i128::from(number))?, to)?
        }
        (Value::Int(number), ..) => Value::integer(to, number)?,
        (Value::Float32(number), ..) => from_float(number.into(), to)?,
        (Value::Float64(number), ..) => from_float(number, to)?,
        // A float holds a decimal if it prints as that decimal, as 0.1 does.
        (Value::Text(decimal), _, Type::Float32 | Type::Float64) => {
            let float = text::to_value(to, &decimal).ok()?;
            let printed = text::to_text(to, &float);
            Numeric::parse(&decimal).ok()?.same_number(Numeric::parse(&printed).ok()?).then(|| float.into_owned())?
        }
        (Value::Text(decimal), ..) => Value::integer(to, Numeric::parse(&decimal).ok()?.to_integer()?)?,
        _ => return None,
    })
}

fn from_float(number: f64, to: &Type) -> Option<Value<'static>> {
    match to {
        Type::Float64 => Some(Value::Float64(number)),
        Type::Float32 => {
            (number.is_nan() || f64::from(number as f32) == number).then_some(Value::Float32(number as f32))
        }
        _ if number.fract() == 0.0 => Value::integer(to, i64::try_from(number as i128).ok()?),
        _ => None,
    }
}
