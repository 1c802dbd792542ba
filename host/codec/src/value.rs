//! One value, for the conversions that go a value at a time.

use std::borrow::Cow;

use arrow::{
    array::{Array, AsArray},
    datatypes::{
        Date32Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type, Time64MicrosecondType,
        TimestampMicrosecondType,
    },
};
use millrace_model::Type;

/// A value as it is stored. The [`Type`] that travels with it says what it means.
#[derive(Debug)]
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    /// An integer, date, time or timestamp.
    Int(i64),
    Float32(f32),
    Float64(f64),
    /// Text, JSON or a numeric.
    Text(Cow<'a, str>),
    /// Bytes, bits or a UUID.
    Bytes(Cow<'a, [u8]>),
    Interval(Interval),
    List(Vec<Value<'a>>),
}

impl<'a> Value<'a> {
    /// Panics unless `array` has the Arrow type of `ty`.
    pub fn at(ty: &Type, array: &'a dyn Array, index: usize) -> Self {
        if array.is_null(index) {
            return Self::Null;
        }
        match ty {
            Type::Bool => Self::Bool(array.as_boolean().value(index)),
            Type::Int16 => Self::Int(array.as_primitive::<Int16Type>().value(index).into()),
            Type::Int32 => Self::Int(array.as_primitive::<Int32Type>().value(index).into()),
            Type::Int64 => Self::Int(array.as_primitive::<Int64Type>().value(index)),
            Type::Float32 => Self::Float32(array.as_primitive::<Float32Type>().value(index)),
            Type::Float64 => Self::Float64(array.as_primitive::<Float64Type>().value(index)),
            Type::Date => Self::Int(array.as_primitive::<Date32Type>().value(index).into()),
            Type::Time => Self::Int(array.as_primitive::<Time64MicrosecondType>().value(index)),
            Type::Timestamp | Type::Timestamptz => {
                Self::Int(array.as_primitive::<TimestampMicrosecondType>().value(index))
            }
            Type::Numeric | Type::Text | Type::Json => Self::Text(array.as_string::<i32>().value(index).into()),
            Type::Bytes | Type::Bits => Self::Bytes(array.as_binary::<i32>().value(index).into()),
            Type::Uuid => Self::Bytes(array.as_fixed_size_binary().value(index).into()),
            Type::Interval => {
                let bytes = array.as_fixed_size_binary().value(index);
                Self::Interval(Interval::from_stored(bytes.try_into().expect("an interval has 16 bytes")))
            }
            Type::Array(item) => {
                let list = array.as_list::<i32>();
                let items = list.value_offsets()[index] as usize..list.value_offsets()[index + 1] as usize;
                Self::List(items.map(|index| Self::at(item, list.values(), index)).collect())
            }
        }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(value),
            Self::Int(value) => Value::Int(value),
            Self::Float32(value) => Value::Float32(value),
            Self::Float64(value) => Value::Float64(value),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Self::Interval(interval) => Value::Interval(interval),
            Self::List(items) => Value::List(items.into_iter().map(Self::into_owned).collect()),
        }
    }

    /// `number` as a value of the integer type `ty`, if it fits.
    pub fn integer(ty: &Type, number: i64) -> Option<Self> {
        let fits = match ty {
            Type::Int16 => i16::try_from(number).is_ok(),
            Type::Int32 => i32::try_from(number).is_ok(),
            _ => true,
        };
        fits.then_some(Self::Int(number))
    }
}

/// The three parts of an interval, none of which converts to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
    /// As PostgreSQL 17 and later store `infinity`.
    pub const INFINITY: Self = Self { months: i32::MAX, days: i32::MAX, micros: i64::MAX };
    pub const NEG_INFINITY: Self = Self { months: i32::MIN, days: i32::MIN, micros: i64::MIN };

    fn from_stored(bytes: [u8; 16]) -> Self {
        let all = u128::from_le_bytes(bytes);
        Self { months: all as i32, days: (all >> 32) as i32, micros: (all >> 64) as i64 }
    }

    pub fn to_stored(self) -> [u8; 16] {
        (u128::from(self.months as u32) | u128::from(self.days as u32) << 32 | u128::from(self.micros as u64) << 64)
            .to_le_bytes()
    }
}

/// The length and the packed bits of a stored `bits` value, or `None` if it is malformed.
pub(crate) fn split_bits(stored: &[u8]) -> Option<(usize, &[u8])> {
    let (&unused, packed) = stored.split_first()?;
    let length = (packed.len() * 8).checked_sub(unused.into())?;
    (unused < 8).then_some((length, packed))
}
