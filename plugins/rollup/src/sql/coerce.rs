//! Casts, and the type that several values have in common.

use exact::Rounding;
use millrace_plugin::{Error, Result, Type};
use sqlparser::ast::{DataType, ExactNumberInfo, ObjectNamePart, TimezoneInfo};

use super::{Binder, apply, constant, unsupported};
use crate::{
    column_type::SourceType,
    expression::{Expression, Node, Operation, Value},
};

/// Each type is cast to those after it without being asked.
const NUMBERS: [Type; 6] = [Type::Int16, Type::Int32, Type::Int64, Type::Numeric, Type::Float32, Type::Float64];
const TIMES: [Type; 3] = [Type::Date, Type::Timestamp, Type::Timestamptz];

pub fn is_number(ty: Type) -> bool {
    NUMBERS.contains(&ty)
}

pub fn is_time(ty: Type) -> bool {
    TIMES.contains(&ty)
}

pub fn is_untyped(value: &Expression) -> bool {
    matches!(value.node, Node::Untyped(_))
}

fn wider(a: Type, b: Type) -> Option<Type> {
    let family = [&NUMBERS[..], &TIMES[..]].into_iter().find(|family| family.contains(&a) && family.contains(&b));
    if a == b { Some(a) } else { family?.iter().copied().rfind(|ty| *ty == a || *ty == b) }
}

/// The type that `case` and `coalesce` give.
pub fn common_type(values: &[Expression]) -> Result<Type> {
    let mut types = values.iter().filter(|value| !is_untyped(value)).map(|value| value.ty);
    let first = types.next().unwrap_or(Type::Text);
    types.try_fold(first, |a, b| {
        wider(a, b).ok_or_else(|| Error::settings(format_args!("{a} and {b} do not go together; cast one with `::`")))
    })
}

/// The type in which an operator works. A `float32` meets any other number as a `float64`.
pub fn operator_type(values: &[Expression]) -> Result<Type> {
    let ty = common_type(values)?;
    let is_mixed = values.iter().any(|value| !is_untyped(value) && value.ty != ty);
    Ok(if ty == Type::Float32 && is_mixed { Type::Float64 } else { ty })
}

impl Binder<'_> {
    /// As a type that it is cast to without being asked.
    pub(super) fn expect(&self, value: Expression, ty: Type, what: &str) -> Result<Expression> {
        if matches!(value.source_type, SourceType::Enum(_) | SourceType::Other(_)) {
            return Err(value.source_type.unknown("operators and functions"));
        }
        if !is_untyped(&value) && wider(value.ty, ty) != Some(ty) {
            return Err(Error::settings(format_args!("{what} must be {ty}, not {}", value.ty)));
        }
        self.cast(value, ty)
    }

    /// An expression that gives one of some values.
    pub(super) fn one_of(
        &self,
        values: Vec<Expression>,
        node: impl FnOnce(Vec<Expression>) -> Node,
    ) -> Result<Expression> {
        let ty = common_type(&values)?;
        let mut sources = values.iter().filter(|value| !is_untyped(value)).map(|value| &value.source_type);
        let mut source_type = sources.next().cloned().unwrap_or_default();
        if source_type == SourceType::Padded || sources.any(|other| *other != source_type) {
            source_type = SourceType::Plain;
        }
        let convert = |value: Expression| match (&source_type, &value.node) {
            (SourceType::Plain, _) => self.expect(value, ty, "each value"),
            (SourceType::Other(_), Node::Untyped(Some(_))) => Err(source_type.unknown("constants")),
            _ => self.cast(value, ty),
        };
        let values: Vec<Expression> = values.into_iter().map(convert).collect::<Result<_>>()?;
        let scale = values.iter().try_fold(0, |scale, value| Some(value.scale?.max(scale)));
        Ok(Expression { source_type, scale, ..Expression::new(ty, node(values)) })
    }

    pub(super) fn cast_as(&self, value: Expression, written: &DataType) -> Result<Expression> {
        use DataType::*;
        let ty = match written {
            Bool | Boolean => Type::Bool,
            SmallInt(None) | Int2(None) => Type::Int16,
            Int(None) | Int4(None) | Integer(None) => Type::Int32,
            BigInt(None) | Int8(None) => Type::Int64,
            Real | Float4 => Type::Float32,
            Float8 | DoublePrecision | Float(ExactNumberInfo::None) => Type::Float64,
            Numeric(digits) | Decimal(digits) => return self.cast_to_numeric(value, digits),
            Text | Varchar(None) => Type::Text,
            Uuid => Type::Uuid,
            Date => Type::Date,
            Timestamp(None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => Type::Timestamp,
            Timestamp(None, _) => Type::Timestamptz,
            Interval { fields: None, precision: None } => Type::Interval,
            Custom(name, _) => {
                let name = name.0.last().and_then(ObjectNamePart::as_ident).map_or("", |name| &name.value);
                return Err(unsupported(format_args!("a cast to `{name}`")));
            }
            _ => return Err(unsupported("a cast to this type")),
        };
        if ty != Type::Text && matches!(value.source_type, SourceType::Enum(_) | SourceType::Other(_)) {
            return Err(value.source_type.unknown("casts"));
        }
        self.cast(value, ty)
    }

    fn cast_to_numeric(&self, value: Expression, digits: &ExactNumberInfo) -> Result<Expression> {
        if matches!(value.source_type, SourceType::Enum(_) | SourceType::Other(_)) {
            return Err(value.source_type.unknown("casts"));
        }
        let number = self.cast(value, Type::Numeric)?;
        let (precision, scale) = match *digits {
            ExactNumberInfo::None => return Ok(number),
            ExactNumberInfo::Precision(precision @ 1..=1000) => (precision, 0),
            ExactNumberInfo::PrecisionAndScale(precision @ 1..=1000, scale @ 0..=1000) => (precision, scale),
            _ => return Err(unsupported("a numeric of these digits")),
        };
        let rounded = apply(Type::Numeric, Operation::Round(Rounding::Nearest, scale as i32), [number])?;
        let checked = apply(Type::Numeric, Operation::Precision(precision as u32), [rounded])?;
        Ok(Expression { scale: Some(scale as u32), ..checked })
    }

    pub fn cast(&self, mut value: Expression, to: Type) -> Result<Expression> {
        use Type::*;
        if let Node::Untyped(text) = value.node {
            let Some(text) = text else { return Ok(constant(to, Value::Null)) };
            let place = format!("'{text}'");
            return self.cast(constant(Text, text.into()), to).map_err(|error| error.within(place));
        }
        if std::mem::take(&mut value.source_type) == SourceType::Padded && value.ty == Text {
            value = apply(Text, Operation::TrimPadding, [value])?;
        }
        let from = value.ty;
        let is_known = match (from, to) {
            _ if from == to => return Ok(value),
            _ if is_time(from) && is_time(to) => return self.cast_time(value, to),
            (Text, Timestamptz) => return apply(to, Operation::ParseInstant(self.zone_of(&value)), [value]),
            (Bool, Int32) | (Int32, Bool) => true,
            (Bool | Int16 | Int32 | Int64 | Numeric | Uuid | Date | Json, Text) => true,
            (Text, Uuid | Date | Timestamp | Interval) => true,
            (Text | Json, _) => to == Bool || is_number(to),
            _ => is_number(from) && is_number(to),
        };
        if !is_known {
            return Err(unsupported(format_args!("a cast from {from} to {to}")));
        }
        let cast = apply(to, Operation::Cast, [value])?;
        Ok(Expression { scale: cast.scale.or(from.is_integer().then_some(0)), ..cast })
    }
}
