//! Values that Rust has no type for.

use std::{cmp::Ordering, marker::PhantomData, ops::Range};

use crate::{Column, ColumnType};

/// The items of one array.
pub struct Items<'a, T> {
    column: &'a Column,
    start: usize,
    end: usize,
    ty: PhantomData<T>,
}

impl<'a, T: ColumnType> Items<'a, T> {
    pub(crate) fn new(column: &'a Column, Range { start, end }: Range<usize>) -> Self {
        Self { column, start, end, ty: PhantomData }
    }

    /// How many there are.
    pub fn len(self) -> usize {
        self.end - self.start
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Each item, or `None` for a null.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<T::Value<'a>>> {
        (self.start..self.end).map(|item| (!self.column.is_null(item)).then(|| T::value(self.column, item)))
    }
}

impl<T> Clone for Items<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Items<'_, T> {}

/// A string of bits, numbered from the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BitString<'a>(&'a [u8]);

impl<'a> BitString<'a> {
    /// From the bytes that [`Column::raw`] gives.
    #[inline]
    pub fn from_raw(raw: &'a [u8]) -> Self {
        Self(raw)
    }

    pub(crate) fn raw(self) -> &'a [u8] {
        self.0
    }

    pub(crate) fn pack(bits: &[bool]) -> Vec<u8> {
        let unused = (bits.len().next_multiple_of(8) - bits.len()) as u8;
        let byte = |bits: &[bool]| bits.iter().enumerate().map(|(i, &bit)| u8::from(bit) << (7 - i)).sum::<u8>();
        std::iter::once(unused).chain(bits.chunks(8).map(byte)).collect()
    }

    /// How many bits there are.
    #[inline]
    pub fn len(self) -> usize {
        self.bytes().len() * 8 - usize::from(self.0[0])
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.bytes().is_empty()
    }

    /// The bits, most significant first, with zeros after the last.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.0[1..]
    }

    /// How many bits are set.
    pub fn count_ones(self) -> usize {
        self.bytes().iter().map(|byte| byte.count_ones() as usize).sum()
    }

    /// Each bit.
    pub fn iter(self) -> impl ExactSizeIterator<Item = bool> {
        (0..self.len()).map(move |bit| self.bytes()[bit / 8] & (0x80 >> (bit % 8)) != 0)
    }
}

/// A PostgreSQL interval. Its parts are apart because months and days vary in length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct IntervalValue {
    /// Whole months.
    pub months: i32,
    /// Whole days.
    pub days: i32,
    /// The rest.
    pub microseconds: i64,
}

impl IntervalValue {
    /// From the bytes that [`Column::raw`] gives.
    pub fn from_le_bytes(bytes: [u8; 16]) -> Self {
        let all = i128::from_le_bytes(bytes);
        Self { months: all as i32, days: (all >> 32) as i32, microseconds: (all >> 64) as i64 }
    }

    /// The bytes that [`Column::push_raw`] takes.
    pub fn to_le_bytes(self) -> [u8; 16] {
        let (months, days) = (i128::from(self.months as u32), i128::from(self.days as u32));
        (months | days << 32 | i128::from(self.microseconds) << 64).to_le_bytes()
    }

    /// Its length as SQL compares it, with months of 30 days and days of 24 hours.
    pub fn nominal_microseconds(self) -> i128 {
        (i128::from(self.months) * 30 + i128::from(self.days)) * 86_400_000_000 + i128::from(self.microseconds)
    }
}

/// The text of a `numeric`, taken apart. It compares as in SQL: `1.0` equals `1.00`, and `NaN` is the greatest.
#[derive(Clone, Copy, Debug)]
pub enum Decimal<'a> {
    /// `-Infinity`.
    NegativeInfinity,
    /// The number `whole.fraction` times ten to the power of `exponent`.
    Finite {
        /// Whether there is a minus sign.
        negative: bool,
        /// The ASCII digits before the point.
        whole: &'a [u8],
        /// The ASCII digits after the point.
        fraction: &'a [u8],
        /// The number after `e`, or zero.
        exponent: i32,
    },
    /// `Infinity`.
    Infinity,
    /// `NaN`.
    NaN,
}

impl<'a> Decimal<'a> {
    /// Gives `None` if the text is no decimal.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (negative, unsigned) = match text {
            b"NaN" => return Some(Self::NaN),
            b"Infinity" | b"+Infinity" => return Some(Self::Infinity),
            b"-Infinity" => return Some(Self::NegativeInfinity),
            [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
            _ => (false, text),
        };
        let digits = |text: &'a [u8]| text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let (whole, rest) = digits(unsigned);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self::Finite { negative, whole, fraction, exponent })
    }

    /// What equal numbers share: a rank by sign and kind, the place of the first digit, and the digits without
    /// the zeros around them.
    pub(crate) fn normal(self) -> (i8, i64, impl Iterator<Item = u8> + 'a) {
        let (rank, whole, fraction, exponent): (_, &[u8], &[u8], _) = match self {
            Self::NegativeInfinity => (-2, &[], &[], 0),
            Self::Finite { negative, whole, fraction, exponent } => {
                (1 - 2 * i8::from(negative), whole, fraction, exponent)
            }
            Self::Infinity => (2, &[], &[], 0),
            Self::NaN => (3, &[], &[], 0),
        };
        let all = || whole.iter().chain(fraction).copied();
        let leading = all().take_while(|&digit| digit == b'0').count();
        let trailing = all().rev().take_while(|&digit| digit == b'0').count();
        let count = (whole.len() + fraction.len()).saturating_sub(leading + trailing);
        let place = if count == 0 { 0 } else { whole.len() as i64 - leading as i64 + i64::from(exponent) };
        (if count == 0 && rank.abs() == 1 { 0 } else { rank }, place, all().skip(leading).take(count))
    }
}

impl Ord for Decimal<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let ((rank, place, digits), (other_rank, other_place, other_digits)) = (self.normal(), other.normal());
        let size = place.cmp(&other_place).then_with(|| digits.cmp(other_digits));
        rank.cmp(&other_rank).then(if rank < 0 { size.reverse() } else { size })
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal<'_> {}
