//! Numerics: decimal text on our side, base-10,000 digits on PostgreSQL's.

use millrace_model::{MAX_SCALE, MAX_WHOLE_DIGITS};

use crate::{
    builder::Reason,
    wire::{MALFORMED, take},
};

const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xC000;
const INFINITY: u16 = 0xD000;
const NEG_INFINITY: u16 = 0xF000;

/// The text of a numeric that PostgreSQL accepts, taken apart.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Numeric<'a> {
    Finite(Decimal<'a>),
    NaN,
    Infinite { negative: bool },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimal<'a> {
    negative: bool,
    /// From the first digit other than 0 to the last, with the point if it lies between. Empty for zero.
    significant: &'a str,
    /// The power of ten of the first significant digit.
    magnitude: i64,
    /// How many digits show after the point.
    scale: u16,
}

impl<'a> Numeric<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Reason> {
        const NOT_A_NUMBER: Reason = "expected a decimal number, such as -12.5";
        let negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if text.eq_ignore_ascii_case("nan") {
            return Ok(Self::NaN);
        }
        if unsigned.eq_ignore_ascii_case("infinity") || unsigned.eq_ignore_ascii_case("inf") {
            return Ok(Self::Infinite { negative });
        }
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, i64::from(exponent.parse::<i32>().map_err(|_| NOT_A_NUMBER)?)),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|c| c.is_ascii_digit()) {
            return Err(NOT_A_NUMBER);
        }
        let from_first = mantissa.trim_start_matches(['0', '.']);
        let before_point = whole.len() as i64 - (mantissa.len() - from_first.len()) as i64;
        let significant = from_first.trim_end_matches(['0', '.']);
        let magnitude = if significant.is_empty() { 0 } else { exponent + before_point - i64::from(before_point > 0) };
        let scale = (fraction.len() as i64 - exponent).max(0);
        if magnitude >= MAX_WHOLE_DIGITS || scale > MAX_SCALE || exponent >= i64::from(i32::MAX / 2) {
            return Err("the number has more than 131,072 digits before the point or 16,383 after it");
        }
        let negative = negative && !significant.is_empty();
        Ok(Self::Finite(Decimal { negative, significant, magnitude, scale: scale as u16 }))
    }

    /// The number, if it is whole and fits.
    pub fn to_integer(self) -> Option<i64> {
        let Self::Finite(decimal) = self else { return None };
        let zeros = u32::try_from(decimal.magnitude + 1 - decimal.digits().count() as i64).ok()?;
        let digits = decimal.digits().try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit.into()))?;
        let size = digits.checked_mul(10_i128.checked_pow(zeros)?)?;
        i64::try_from(if decimal.negative { -size } else { size }).ok()
    }

    /// Whether both are the same number, whatever their scales.
    pub fn same_number(self, other: Numeric<'_>) -> bool {
        match (self, other) {
            (Self::Finite(a), Numeric::Finite(b)) => {
                (a.negative, a.magnitude) == (b.negative, b.magnitude) && a.digits().eq(b.digits())
            }
            (Self::Infinite { negative: a }, Numeric::Infinite { negative: b }) => a == b,
            (Self::NaN, Numeric::NaN) => true,
            _ => false,
        }
    }

    /// Appends PostgreSQL's binary form.
    pub fn encode(self, out: &mut Vec<u8>) {
        let mut put = |words: &[u16]| words.iter().for_each(|word| out.extend_from_slice(&word.to_be_bytes()));
        let decimal = match self {
            Self::Finite(decimal) => decimal,
            Self::NaN => return put(&[0, 0, NAN, 0]),
            Self::Infinite { negative } => return put(&[0, 0, if negative { NEG_INFINITY } else { INFINITY }, 0]),
        };
        let count = decimal.digits().count();
        let padding = 3 - decimal.magnitude.rem_euclid(4) as usize;
        let groups = if count == 0 { 0 } else { (padding + count).div_ceil(4) };
        let sign = if decimal.negative { NEGATIVE } else { 0 };
        put(&[groups as u16, decimal.magnitude.div_euclid(4) as u16, sign, decimal.scale]);
        let mut digits = std::iter::repeat_n(0, padding).chain(decimal.digits());
        for _ in 0..groups {
            put(&[(0..4).fold(0, |group, _| group * 10 + u16::from(digits.next().unwrap_or(0)))]);
        }
    }
}

impl Decimal<'_> {
    fn digits(&self) -> impl Iterator<Item = u8> {
        self.significant.bytes().filter(|&c| c != b'.').map(|c| c - b'0')
    }
}

/// The text that PostgreSQL prints for a numeric in binary form.
pub(crate) fn decode(mut cell: &[u8]) -> Result<Vec<u8>, Reason> {
    let mut word = || take(&mut cell).map(u16::from_be_bytes);
    let count = word()?;
    let weight = i32::from(word()? as i16);
    let sign = word()?;
    let scale = usize::from(word()?);
    match sign {
        NAN => return Ok(b"NaN".into()),
        INFINITY => return Ok(b"Infinity".into()),
        NEG_INFINITY => return Ok(b"-Infinity".into()),
        0 | NEGATIVE if cell.len() == usize::from(count) * 2 => {}
        _ => return Err(MALFORMED),
    }
    let (groups, _) = cell.as_chunks::<2>();
    let digits_at = |power: i32| {
        let group = usize::try_from(weight - power).ok().and_then(|index| groups.get(index));
        let group = group.map_or(0, |group| u16::from_be_bytes(*group));
        [1000, 100, 10, 1].map(|place| b'0' + (group / place % 10) as u8)
    };
    let mut text = Vec::with_capacity(weight.max(0) as usize * 4 + scale + 6);
    if sign == NEGATIVE {
        text.push(b'-');
    }
    let start = text.len();
    text.extend((0..=weight).rev().flat_map(digits_at).skip_while(|&digit| digit == b'0'));
    if text.len() == start {
        text.push(b'0');
    }
    if scale > 0 {
        text.push(b'.');
        text.extend((1..).flat_map(|place| digits_at(-place)).take(scale));
    }
    Ok(text)
}
