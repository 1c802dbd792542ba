//! One value of any type.

use std::{borrow::Cow, cmp::Ordering};

use exact::{Exact, compare_floats};
use millrace_plugin::{Column, IntervalValue, Type};

use crate::order::{float, is_integral};

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    /// Also a boolean, a date or a time, as [`Column::integer`] gives it.
    Integer(i64),
    Float(f64),
    Numeric(Box<Exact>),
    Interval(IntervalValue),
    /// Any other scalar, as [`Column::raw`] gives it.
    Bytes(Cow<'a, [u8]>),
    /// An entry of a column of arrays.
    Array(&'a Column, usize),
}

/// Why an operation has no result. It reaches logs, and so holds no value.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Mathematics gives none.
    Undefined(&'static str),
    Invalid(&'static str),
}

impl Fault {
    pub const OUT_OF_RANGE: Self = Self::Invalid("the result is out of its type's range");
    pub const DIVISION_BY_ZERO: Self = Self::Undefined("division by zero");

    pub fn message(self) -> &'static str {
        let (Self::Undefined(message) | Self::Invalid(message)) = self;
        message
    }
}

impl<'a> Value<'a> {
    #[inline]
    pub fn read(column: &'a Column, entry: usize) -> Result<Self, Fault> {
        let raw = || column.raw(entry).unwrap_or_default();
        Ok(match column.ty() {
            _ if column.is_null(entry) => Self::Null,
            ty if is_integral(ty) => Self::Integer(column.integer(entry)),
            Type::Float32 | Type::Float64 => Self::Float(float(raw())),
            Type::Numeric => Exact::parse(raw()).map_err(Fault::Invalid)?.into(),
            Type::Interval => Self::Interval(IntervalValue::from_le_bytes(raw().try_into().unwrap_or_default())),
            Type::Array(_) => Self::Array(column, entry),
            _ => Self::Bytes(raw().into()),
        })
    }

    pub fn push_to(&self, out: &mut Column) {
        match self {
            Self::Null => out.push_null(),
            Self::Integer(value) => out.push_integer(*value),
            Self::Float(value) if out.ty() == Type::Float32 => out.push_raw(&(*value as f32).to_le_bytes()),
            Self::Float(value) => out.push_raw(&value.to_le_bytes()),
            Self::Numeric(value) => out.push_raw(value.to_string().as_bytes()),
            Self::Interval(value) => out.push_raw(&value.to_le_bytes()),
            Self::Bytes(bytes) => out.push_raw(bytes),
            Self::Array(column, entry) => out.push_from(column, *entry),
        }
    }

    #[inline]
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Integer(value) => Value::Integer(*value),
            Self::Bytes(bytes) => Value::Bytes(Cow::Borrowed(bytes)),
            other => other.clone(),
        }
    }

    /// No constant is an array.
    pub fn into_constant(self) -> Value<'static> {
        match self {
            Self::Null | Self::Array(..) => Value::Null,
            Self::Integer(value) => Value::Integer(value),
            Self::Float(value) => Value::Float(value),
            Self::Numeric(value) => Value::Numeric(value),
            Self::Interval(value) => Value::Interval(value),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn truth(&self) -> Option<bool> {
        if let Self::Integer(value) = self { Some(*value != 0) } else { None }
    }

    /// Of two values of one type. Text compares by its bytes.
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => compare_floats(*a, *b),
            (Self::Numeric(a), Self::Numeric(b)) => a.compare(b),
            (Self::Interval(a), Self::Interval(b)) => a.nominal_microseconds().cmp(&b.nominal_microseconds()),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            _ => unreachable!("the types were checked"),
        }
    }

    pub fn integer(&self) -> i64 {
        let Self::Integer(value) = self else { unreachable!("the type was checked") };
        *value
    }

    pub fn bytes(&self) -> &[u8] {
        let Self::Bytes(bytes) = self else { unreachable!("the type was checked") };
        bytes
    }

    pub fn text(&self) -> &str {
        str::from_utf8(self.bytes()).unwrap_or_default()
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self::Integer(truth.into())
    }
}

impl From<Exact> for Value<'_> {
    fn from(number: Exact) -> Self {
        Self::Numeric(Box::new(number))
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Bytes(text.into_bytes().into())
    }
}
