//! Exact arithmetic on decimals, with the scale that PostgreSQL gives them.

use std::{cmp::Ordering, fmt};

use millrace_plugin::Decimal;
use num_bigint::{BigInt, BigUint, Sign};

/// PostgreSQL's limits on the digits before and after the point.
const MAX_WHOLE_DIGITS: i64 = 131_072;
const MAX_SCALE: i64 = 16_383;

/// A `numeric`: finite ones are an integer and how many of its digits follow the point.
#[derive(Clone, Debug, PartialEq)]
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

impl From<i64> for Exact {
    fn from(integer: i64) -> Self {
        Self::Small(integer.into(), 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    /// Half away from zero.
    Nearest,
    Floor,
    Ceiling,
    TowardsZero,
}

impl Rounding {
    fn divide(self, dividend: BigInt, divisor: BigInt) -> BigInt {
        let sign = dividend.sign() * divisor.sign();
        let divisor = divisor.magnitude();
        let lift = match (self, sign) {
            (Self::Nearest, _) => divisor >> 1,
            (Self::Floor, Sign::Minus) | (Self::Ceiling, Sign::Plus) => divisor - 1u8,
            _ => BigUint::ZERO,
        };
        BigInt::from_biguint(sign, (dividend.magnitude() + lift) / divisor)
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

    pub fn negated(&self) -> Self {
        self.times(&Self::from(-1))
    }

    pub fn times(&self, other: &Self) -> Self {
        if let (Self::Small(a, a_scale), Self::Small(b, b_scale)) = (self, other)
            && let Some(product) = a.checked_mul(*b)
        {
            return Self::Small(product, a_scale + b_scale);
        }
        match (self.finite(), other.finite()) {
            (Ok((a, a_scale)), Ok((b, b_scale))) => Self::Big(a * b, a_scale + b_scale),
            _ => Self::Special(self.sign() * other.sign()),
        }
    }

    /// The quotient, rounded half away from zero to 16 significant digits or more. `None` for a division by zero.
    pub fn divide(&self, divisor: &Self) -> Option<Self> {
        if divisor.sign() == 0.0 && !self.sign().is_nan() {
            return None;
        }
        let (Ok((units, scale)), Ok((by, by_scale))) = (self.finite(), divisor.finite()) else {
            let quotient = self.sign() / divisor.sign();
            return Some(if quotient == 0.0 { Self::default() } else { Self::Special(quotient) });
        };
        let (weight, first) = leading(units.magnitude(), scale);
        let (by_weight, by_first) = leading(by.magnitude(), by_scale);
        let quotient_weight = weight - by_weight - i64::from(first <= by_first);
        let quotient_scale = (16 - 4 * quotient_weight).max(scale.max(by_scale).into()).min(1000) as u32;
        let quotient = Rounding::Nearest.divide(shift(units, quotient_scale + by_scale), shift(by, scale));
        Some(Self::Big(quotient, quotient_scale))
    }

    /// What is left of a division that rounds towards zero. `None` for a division by zero.
    pub fn remainder(&self, divisor: &Self) -> Option<Self> {
        if divisor.sign() == 0.0 && !self.sign().is_nan() {
            return None;
        }
        Some(match (self.finite(), divisor.finite()) {
            (Ok((a, a_scale)), Ok((b, b_scale))) => {
                let scale = a_scale.max(b_scale);
                Self::Big(shift(a, scale - a_scale) % shift(b, scale - b_scale), scale)
            }
            (Ok(_), Err(divisor)) if divisor.is_infinite() => self.clone(),
            _ => Self::Special(f64::NAN),
        })
    }

    /// With so many digits after the point. A negative number of them rounds to tens, hundreds and so on.
    pub fn round(&self, digits: i32, rounding: Rounding) -> Self {
        let Ok((units, scale)) = self.finite() else { return self.clone() };
        let kept = digits.max(0) as u32;
        if digits >= scale as i32 {
            return Self::Big(shift(units, kept - scale), kept);
        }
        let rounded = rounding.divide(units, shift(1.into(), (scale as i32 - digits) as u32));
        Self::Big(shift(rounded, (-digits).max(0) as u32), kept)
    }

    /// The square root of a number that is not negative, to as many places as it has.
    pub fn root(&self) -> Self {
        let Ok((units, scale)) = self.finite() else { return self.clone() };
        Self::Big(shift(units, scale + 2).sqrt(), scale + 1).round(scale as i32, Rounding::Nearest)
    }

    /// Without the zeros that end its fraction.
    pub fn trimmed(&self) -> Self {
        let Ok((mut units, mut scale)) = self.finite() else { return self.clone() };
        while scale > 0 && &units % 10 == BigInt::ZERO {
            units /= 10;
            scale -= 1;
        }
        Self::Big(units, scale)
    }

    /// NaN equals itself, and is the greatest.
    pub fn compare(&self, other: &Self) -> Ordering {
        if matches!(self, Self::Special(_)) || matches!(other, Self::Special(_)) {
            return compare_floats(self.sign(), other.sign());
        }
        let mut difference = other.negated();
        difference.add(self);
        compare_floats(difference.sign(), 0.0)
    }

    /// -1, 0 or 1 if it is finite, and otherwise its value.
    pub fn sign(&self) -> f64 {
        match self {
            Self::Small(units, _) => units.signum() as f64,
            Self::Big(units, _) => f64::from(units.sign().cmp(&Sign::NoSign) as i8),
            Self::Special(value) => *value,
        }
    }

    /// How many digits follow the point.
    pub fn scale(&self) -> u32 {
        if let Self::Small(_, scale) | Self::Big(_, scale) = self { *scale } else { 0 }
    }

    /// The nearest integer, if it fits.
    pub fn to_integer(&self) -> Option<i64> {
        i64::try_from(self.round(0, Rounding::Nearest).finite().ok()?.0).ok()
    }

    /// Whether it is NaN, or has no more than so many digits in all.
    pub fn fits(&self, precision: u32) -> bool {
        match self.finite() {
            Ok((units, _)) => units.magnitude() < shift(1.into(), precision).magnitude(),
            Err(special) => special.is_nan(),
        }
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

/// As SQL does: -0 equals 0, and NaN equals itself and is the greatest.
#[inline]
pub fn compare_floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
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
