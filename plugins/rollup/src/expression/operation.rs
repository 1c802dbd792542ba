//! The operators and functions that give a null for a null.

use std::cmp::Ordering;

use exact::Rounding;
use millrace_plugin::Type;

use super::{
    Arithmetic, Fault, Field, Value, arithmetic,
    cast::{self, cast},
    json, text, time,
};
use crate::{
    bucket::{Bucket, Width},
    calendar::Zone,
    column_type::Labels,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Not,
    Compare(Comparison),
    Arithmetic(Arithmetic),
    Negate,
    Abs,
    Sqrt,
    /// To so many digits after the point.
    Round(Rounding, i32),
    /// Fails if a `numeric` has more digits than this.
    Precision(u32),
    /// The one spelling of all numbers that are equal.
    Normalize,
    Cast,
    /// Of text as a `timestamptz`, in this zone unless it has an offset.
    ParseInstant(Zone),
    /// Where a label stands in its enum.
    Position(Labels),
    Cardinality,

    Concatenate,
    Length,
    Lower,
    Upper,
    Left,
    Right,
    SplitPart,
    StartsWith,
    Like,
    TrimPadding,

    /// `->`. In `jsonb`, a scalar counts as an array of itself.
    JsonField {
        jsonb: bool,
    },
    /// What `->>` makes of that.
    JsonText,
    JsonHasKey,

    Bucket(Bucket),
    /// In the zone that the second argument names.
    BucketIn(Width),
    /// From an instant to the clock of this zone, or else of the one that the second argument names.
    ToWall(Option<Zone>),
    FromWall(Option<Zone>),
    /// Adds an interval to a time, whose days are those of this zone.
    AddInterval(Zone),
    /// The interval from the second time to the first.
    Elapsed,
    Extract(Field),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }

    pub fn needs_order(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual)
    }
}

impl Operation {
    /// `from` is the type of the first argument, and `to` that of the result.
    pub fn apply<'a>(&self, [a, b, c]: [Value<'a>; 3], from: Type, to: Type) -> Result<Value<'a>, Fault> {
        let zone = |fixed: &Option<Zone>| {
            let zone = fixed.clone().or_else(|| Zone::of_value(b.bytes()));
            zone.ok_or(Fault::Invalid("the time zone is not a name such as `Europe/Berlin`"))
        };
        Ok(match self {
            Self::Not => (a.integer() == 0).into(),
            Self::Compare(comparison) => comparison.holds(a.compare(&b)).into(),
            Self::Arithmetic(operator) => operator.apply(&a, &b, to)?,
            Self::Negate => arithmetic::negate(&a, to)?,
            Self::Abs => arithmetic::abs(a, to)?,
            Self::Sqrt => arithmetic::sqrt(&a)?,
            Self::Round(rounding, digits) => arithmetic::round(&a, *rounding, *digits),
            Self::Precision(digits) => cast::within_precision(a, *digits)?,
            Self::Normalize => arithmetic::normalize(a),
            Self::Cast => cast(a, from, to)?,
            Self::ParseInstant(zone) => Value::Integer(cast::parse_time(a.text(), Some(zone))?),
            Self::Position(labels) => {
                Value::Integer(labels.position(a.bytes()).ok_or(Fault::Invalid(Labels::UNKNOWN))? as i64)
            }
            Self::Cardinality => {
                let Value::Array(arrays, entry) = a else { unreachable!("the type was checked") };
                Value::Integer(arrays.span(entry).len() as i64)
            }

            Self::Concatenate => Value::Bytes([a.bytes(), b.bytes()].concat().into()),
            Self::Length => Value::Integer(a.text().chars().count() as i64),
            Self::Lower => text::lower(a.text()).into(),
            Self::Upper => text::upper(a.text()).into(),
            Self::Left => text::left(a.text(), b.integer()).to_owned().into(),
            Self::Right => text::right(a.text(), b.integer()).to_owned().into(),
            Self::SplitPart => text::split_part(a.text(), b.text(), c.integer())?.to_owned().into(),
            Self::StartsWith => a.bytes().starts_with(b.bytes()).into(),
            Self::Like => text::like(a.text(), b.text())?.into(),
            Self::TrimPadding => a.text().trim_end_matches(' ').to_owned().into(),

            Self::JsonField { jsonb } => json::field(a.text(), &b, *jsonb)?.map_or(Value::Null, Value::from),
            Self::JsonText => json::text(a)?,
            Self::JsonHasKey => json::has_key(a.text(), &b)?.into(),

            Self::Bucket(bucket) => Value::Integer(bucket.find(a.integer(), to).1),
            Self::BucketIn(width) => {
                Value::Integer(Bucket { width: *width, zone: zone(&None)? }.find(a.integer(), to).1)
            }
            Self::ToWall(fixed) => Value::Integer(zone(fixed)?.wall(a.integer())),
            Self::FromWall(fixed) => Value::Integer(zone(fixed)?.instant(a.integer())),
            Self::AddInterval(zone) => Value::Integer(time::add(a.integer(), &b, zone).ok_or(Fault::OUT_OF_RANGE)?),
            Self::Elapsed => time::elapsed(a.integer(), b.integer(), from)?,
            Self::Extract(field) => field.of(&a, from),
        })
    }
}
