//! PostgreSQL's `numeric`, which batches hold as text.

use std::fmt;

use bigdecimal::BigDecimal;
use millrace_model::{MAX_SCALE, MAX_WHOLE_DIGITS};

use crate::error::Fault;

/// Room for every digit, a sign, a point and an exponent.
const MAX_TEXT_BYTES: usize = (MAX_WHOLE_DIGITS + MAX_SCALE) as usize + 32;

pub(crate) enum Numeric {
    NegativeInfinity,
    Finite(BigDecimal),
    Infinity,
    NaN,
}

impl Numeric {
    /// Refuses what PostgreSQL cannot store, before any work that would grow with the exponent.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        const OUT_OF_RANGE: Fault = Fault::BadValue("has more digits than numeric can hold");
        match text {
            "NaN" => Ok(Self::NaN),
            "Infinity" => Ok(Self::Infinity),
            "-Infinity" => Ok(Self::NegativeInfinity),
            _ if text.len() > MAX_TEXT_BYTES => Err(OUT_OF_RANGE),
            _ => {
                let number = text.parse().map_err(|_| Fault::BadValue("is not a number"))?;
                if fits(&number) { Ok(Self::Finite(number)) } else { Err(OUT_OF_RANGE) }
            }
        }
    }

    /// The exact sum, with the larger of the two scales.
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Finite(a), Self::Finite(b)) => {
                let scale = a.fractional_digit_count().max(b.fractional_digit_count()).max(0);
                Self::Finite((a + b).with_scale(scale))
            }
            (Self::Finite(_), special) | (special, Self::Finite(_)) => special,
            (Self::Infinity, Self::Infinity) => Self::Infinity,
            (Self::NegativeInfinity, Self::NegativeInfinity) => Self::NegativeInfinity,
            _ => Self::NaN,
        }
    }

    pub fn is_in_range(&self) -> bool {
        !matches!(self, Self::Finite(number) if !fits(number))
    }
}

fn fits(number: &BigDecimal) -> bool {
    let scale = number.fractional_digit_count();
    scale <= MAX_SCALE && (number.digits() as i64).saturating_sub(scale) <= MAX_WHOLE_DIGITS
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NegativeInfinity => f.write_str("-Infinity"),
            Self::Finite(number) => number.write_plain_string(f),
            Self::Infinity => f.write_str("Infinity"),
            Self::NaN => f.write_str("NaN"),
        }
    }
}
