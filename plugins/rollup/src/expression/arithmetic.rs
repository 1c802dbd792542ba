//! Arithmetic, which fails where PostgreSQL's does.

use exact::Rounding;
use millrace_plugin::{IntervalValue, Type};

use super::{Fault, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub fn apply(self, a: &Value, b: &Value, ty: Type) -> Result<Value<'static>, Fault> {
        match (a, b) {
            (Value::Integer(day), _) if ty == Type::Date && integer(*day, ty).is_err() => Ok(Value::Integer(*day)),
            (Value::Integer(a), Value::Integer(b)) => integer(self.of_integers(*a, *b)?, ty),
            (Value::Float(a), Value::Float(b)) => self.of_floats(*a, *b, ty).map(Value::Float),
            (Value::Numeric(a), Value::Numeric(b)) => {
                let result = match self {
                    Self::Add | Self::Subtract => {
                        let mut sum = if self == Self::Add { (**b).clone() } else { b.negated() };
                        sum.add(a);
                        Some(sum)
                    }
                    Self::Multiply => Some(a.times(b)),
                    Self::Divide => a.divide(b),
                    Self::Remainder => a.remainder(b),
                };
                result.map(Value::from).ok_or(Fault::DIVISION_BY_ZERO)
            }
            (Value::Interval(a), Value::Interval(b)) => {
                let part =
                    |a: i32, b: i32| self.of_integers(a.into(), b.into())?.try_into().or(Err(Fault::OUT_OF_RANGE));
                Ok(Value::Interval(IntervalValue {
                    months: part(a.months, b.months)?,
                    days: part(a.days, b.days)?,
                    microseconds: self.of_integers(a.microseconds, b.microseconds)?,
                }))
            }
            _ => unreachable!("the types were checked"),
        }
    }

    fn of_integers(self, a: i64, b: i64) -> Result<i64, Fault> {
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            _ if b == 0 => return Err(Fault::DIVISION_BY_ZERO),
            Self::Divide => a.checked_div(b),
            Self::Remainder => Some(a.wrapping_rem(b)),
        };
        result.ok_or(Fault::OUT_OF_RANGE)
    }

    fn of_floats(self, a: f64, b: f64, ty: Type) -> Result<f64, Fault> {
        let result = match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            _ if b == 0.0 && !a.is_nan() => return Err(Fault::DIVISION_BY_ZERO),
            Self::Divide | Self::Remainder => a / b,
        };
        let result = if ty == Type::Float32 { f64::from(result as f32) } else { result };
        let scales = matches!(self, Self::Multiply | Self::Divide) && a != 0.0 && b != 0.0;
        let is_lost = a.is_finite() && b.is_finite() && (result.is_infinite() || scales && result == 0.0);
        if is_lost { Err(Fault::OUT_OF_RANGE) } else { Ok(result) }
    }
}

/// Fails unless it is a finite value of the type.
pub fn integer(value: i64, ty: Type) -> Result<Value<'static>, Fault> {
    let fits = match ty {
        Type::Int16 => i16::try_from(value).is_ok(),
        Type::Int32 => i32::try_from(value).is_ok(),
        Type::Date => value > i32::MIN.into() && value < i32::MAX.into(),
        _ => true,
    };
    if fits { Ok(Value::Integer(value)) } else { Err(Fault::OUT_OF_RANGE) }
}

pub fn negate(value: &Value, ty: Type) -> Result<Value<'static>, Fault> {
    match value {
        Value::Float(value) => Ok(Value::Float(-value)),
        Value::Numeric(value) => Ok(value.negated().into()),
        Value::Interval(_) => Arithmetic::Subtract.apply(&Value::Interval(IntervalValue::default()), value, ty),
        _ => Arithmetic::Subtract.apply(&Value::Integer(0), value, ty),
    }
}

pub fn abs(value: Value<'_>, ty: Type) -> Result<Value<'_>, Fault> {
    match &value {
        Value::Float(value) => Ok(Value::Float(value.abs())),
        Value::Numeric(number) if number.sign() < 0.0 => negate(&value, ty),
        Value::Integer(..0) => negate(&value, ty),
        _ => Ok(value),
    }
}

pub fn sqrt(value: &Value) -> Result<Value<'static>, Fault> {
    match value {
        Value::Float(value) if *value < 0.0 => Err(Fault::Undefined("a negative number has no square root")),
        Value::Float(value) => Ok(Value::Float(value.sqrt())),
        _ => unreachable!("the type was checked"),
    }
}

pub fn round(value: &Value, rounding: Rounding, digits: i32) -> Value<'static> {
    match value {
        Value::Numeric(number) => number.round(digits, rounding).into(),
        Value::Float(value) => Value::Float(match rounding {
            Rounding::Nearest => value.round_ties_even(),
            Rounding::Floor => value.floor(),
            Rounding::Ceiling => value.ceil(),
            Rounding::TowardsZero => value.trunc(),
        }),
        _ => unreachable!("the type was checked"),
    }
}

pub fn normalize(value: Value<'_>) -> Value<'_> {
    match value {
        Value::Numeric(number) => number.trimmed().into(),
        Value::Float(value) => Value::Float(value + 0.0),
        other => other,
    }
}
