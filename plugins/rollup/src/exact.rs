//! Exact sums and averages of decimals, with the scale that PostgreSQL gives them.

use std::fmt;

use millrace_plugin::Decimal;
use num_bigint::{BigInt, BigUint, Sign};

/// PostgreSQL's limits on the digits before and after the point.
const MAX_WHOLE_DIGITS: i64 = 131_072;
const MAX_SCALE: i64 = 16_383;

/// A `numeric`: finite ones are an integer and how many of its digits follow the point.
#[derive(Clone, Debug)]
pub enum Exact {
    Small(i128, u32),
    Big(BigInt, u32),
    /// NaN or an infinity, which add as floats do.
    Special(f64),
}

impl Default for Exact {
    fn default() -> Self {
        Self::Small(0, 0)
    }
}

impl Exact {
    pub fn parse(text: &[u8]) -> Result<Self, &'static str> {
        let (negative, whole, fraction, exponent) = match Decimal::parse(text).ok_or("the value is not a number")? {
            Decimal::Finite { negative, whole, fraction, exponent } => (negative, whole, fraction, exponent),
            Decimal::NegativeInfinity => return Ok(Self::Special(f64::NEG_INFINITY)),
            Decimal::Infinity => return Ok(Self::Special(f64::INFINITY)),
            Decimal::NaN => return Ok(Self::Special(f64::NAN)),
        };
        let scale = fraction.len() as i64 - i64::from(exponent);
        if scale > MAX_SCALE || whole.len() as i64 + i64::from(exponent) > MAX_WHOLE_DIGITS {
            return Err("the value has more digits than a numeric holds");
        }
        let digits = whole.iter().chain(fraction).map(|digit| digit - b'0');
        if whole.len() + fraction.len() <= 18 && scale >= 0 {
            let units = digits.fold(0, |units, digit| units * 10 + i64::from(digit));
            return Ok(Self::Small(if negative { -units } else { units }.into(), scale as u32));
        }
        let sign = if negative { Sign::Minus } else { Sign::Plus };
        let units = BigInt::from_radix_be(sign, &digits.collect::<Vec<_>>(), 10).unwrap_or_default();
        Ok(Self::Big(shift(units, (-scale).max(0) as u32), scale.max(0) as u32))
    }

    pub fn add(&mut self, other: &Self) {
        if let (Self::Small(a, a_scale), Self::Small(b, b_scale)) = (&*self, other) {
            let scale = *a_scale.max(b_scale);
            let at_scale = |units: i128, own| if own == scale { Some(units) } else { small_shift(units, scale - own) };
            if let Some(sum) = at_scale(*a, *a_scale).zip(at_scale(*b, *b_scale)).and_then(|(a, b)| a.checked_add(b)) {
                *self = Self::Small(sum, scale);
                return;
            }
        }
        *self = match (self.finite(), other.finite()) {
            (Ok((a, a_scale)), Ok((b, b_scale))) => {
                let scale = a_scale.max(b_scale);
                Self::Big(shift(a, scale - a_scale) + shift(b, scale - b_scale), scale)
            }
            (a, b) => Self::Special(a.err().unwrap_or(0.0) + b.err().unwrap_or(0.0)),
        };
    }

    /// The quotient by a positive count, rounded half away from zero to 16 significant digits or more.
    pub fn divide(&self, count: u64) -> Self {
        let Ok((units, scale)) = self.finite() else { return self.clone() };
        let (sign, units) = units.into_parts();
        let count = BigUint::from(count);
        let ((weight, first), (count_weight, count_first)) = (leading(&units, scale), leading(&count, 0));
        let quotient_weight = weight - count_weight - i64::from(first <= count_first);
        let quotient_scale = (16 - 4 * quotient_weight).max(scale.into()).min(1000) as u32;
        let power = |digits| BigUint::from(10u8).pow(digits);
        let dividend = units * power(quotient_scale.saturating_sub(scale));
        let divisor = count * power(scale.saturating_sub(quotient_scale));
        Self::Big(BigInt::from_biguint(sign, (dividend + (&divisor >> 1)) / divisor), quotient_scale)
    }

    fn finite(&self) -> Result<(BigInt, u32), f64> {
        match self {
            Self::Small(units, scale) => Ok(((*units).into(), *scale)),
            Self::Big(units, scale) => Ok((units.clone(), *scale)),
            Self::Special(value) => Err(*value),
        }
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (units, scale) = match self {
            Self::Small(units, scale) => (units.to_string(), *scale as usize),
            Self::Big(units, scale) => (units.to_string(), *scale as usize),
            Self::Special(value) if value.is_nan() => return f.write_str("NaN"),
            Self::Special(value) => return f.write_str(if *value > 0.0 { "Infinity" } else { "-Infinity" }),
        };
        if scale == 0 {
            return f.write_str(&units);
        }
        let (sign, digits) = units.split_at(units.starts_with('-').into());
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        write!(f, "{sign}{whole:0>1}.{fraction:0>scale$}")
    }
}

fn small_shift(units: i128, digits: u32) -> Option<i128> {
    units.checked_mul(10i128.checked_pow(digits)?)
}

fn shift(units: BigInt, digits: u32) -> BigInt {
    if digits == 0 { units } else { units * BigInt::from(10u8).pow(digits) }
}

/// The place and the value of the first digit in base 10,000, from which PostgreSQL estimates a quotient's size.
fn leading(units: &BigUint, scale: u32) -> (i64, u32) {
    if *units == BigUint::ZERO {
        return (0, 0);
    }
    let digits = units.to_string();
    let place = digits.len() as i64 - 1 - i64::from(scale);
    let first = digits.bytes().chain([b'0'; 3]).take(place.rem_euclid(4) as usize + 1);
    (place.div_euclid(4), first.fold(0, |value, digit| value * 10 + u32::from(digit - b'0')))
}
