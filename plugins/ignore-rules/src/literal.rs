//! The values of `equals`.

use std::fmt;

use jiff::{Timestamp, civil, fmt::temporal::Pieces, tz::Offset};
use millrace_plugin::{Column, Decimal, Error, Result, Type};
use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, Visitor},
};

use crate::equality::Equality;

/// One value or a list of them, as text. The column's type says what each means.
pub struct Literals(Vec<String>);

impl Literals {
    /// The [identity](Column::identity) of each, in a column of type `ty`.
    pub fn identities(&self, ty: Type, equality: Equality) -> Result<Vec<Vec<u8>>> {
        let hint = match ty {
            Type::Bytes | Type::Bits | Type::Interval | Type::Array(_) => {
                return Err(Error::settings(format_args!("`equals` cannot take a column of {ty}")));
            }
            Type::Timestamptz => " with an offset, such as \"2026-01-31T08:00:00Z\"",
            Type::Timestamp => " without an offset",
            _ => "",
        };
        let identity = |text: &String| {
            let mut column = Column::new(if ty.is_integer() { Type::Int64 } else { ty });
            push(&mut column, text).ok_or_else(|| Error::settings(format_args!("`{text}` is no {ty}{hint}")))?;
            Ok(equality.identity(&column, 0, &mut Vec::new()).unwrap_or_default().to_vec())
        };
        self.0.iter().map(identity).collect()
    }
}

fn push(column: &mut Column, text: &str) -> Option<()> {
    const DAY: i64 = 86_400_000_000;
    let pieces = || Pieces::parse(text).ok();
    let wall_clock = |pieces: &Pieces| {
        let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        Offset::UTC.to_timestamp(time).ok().map(Timestamp::as_microsecond)
    };
    match (column.ty(), text) {
        (Type::Bool, _) => column.push_integer(text.parse::<bool>().ok()?.into()),
        (Type::Int64, _) => column.push_integer(text.parse().ok()?),
        (Type::Float32, _) => column.push_raw(&text.parse::<f32>().ok()?.to_le_bytes()),
        (Type::Float64, _) => column.push_raw(&text.parse::<f64>().ok()?.to_le_bytes()),
        (Type::Numeric, _) => column.push_raw(Decimal::parse(text.as_bytes()).and(Some(text.as_bytes()))?),
        (Type::Uuid, _) => {
            let digits = Some(text.replace('-', "")).filter(|digits| digits.len() == 32 && !digits.starts_with('+'))?;
            column.push_raw(&u128::from_str_radix(&digits, 16).ok()?.to_be_bytes());
        }
        (Type::Date, "infinity") => column.push_integer(i32::MAX.into()),
        (Type::Date, "-infinity") => column.push_integer(i32::MIN.into()),
        (Type::Timestamp | Type::Timestamptz, "infinity") => column.push_integer(i64::MAX),
        (Type::Timestamp | Type::Timestamptz, "-infinity") => column.push_integer(i64::MIN),
        (Type::Date, _) => column.push_integer(wall_clock(&pieces().filter(|p| p.time().is_none())?)? / DAY),
        (Type::Timestamp, _) => column.push_integer(wall_clock(&pieces().filter(|p| p.offset().is_none())?)?),
        (Type::Timestamptz, _) => {
            let pieces = pieces()?;
            column.push_integer(wall_clock(&pieces)? - i64::from(pieces.to_numeric_offset()?.seconds()) * 1_000_000);
        }
        (Type::Time, _) => {
            let since_midnight = text.parse::<civil::Time>().ok()?.duration_since(civil::Time::midnight());
            column.push_integer(since_midnight.as_micros() as i64);
        }
        _ => column.push_raw(text.as_bytes()),
    }
    Some(())
}

impl<'de> Deserialize<'de> for Literals {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AsText)
    }
}

struct AsText;

macro_rules! as_text {
    ($($method:ident: $ty:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $ty) -> Result<Literals, E> {
            Ok(Literals(vec![value.to_string()]))
        }
    )*};
}

impl<'de> Visitor<'de> for AsText {
    type Value = Literals;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a number, a boolean, or a list of them")
    }

    as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Literals, A::Error> {
        let mut all = Vec::new();
        while let Some(Literals(some)) = list.next_element()? {
            all.extend(some);
        }
        Ok(Literals(all))
    }
}
