//! A column of any type.

use std::ops::Range;

use crate::{ColumnType, Error, IntoValue, Reader, Result, Type};

/// A column whose type is known at run time. Most plugins use the typed [`Reader`] and [`Rows`](crate::Rows).
///
/// A column is a list of *entries*. If it is dictionary-encoded, each *row* has a key that names its entry, so
/// that work done for an entry serves all its rows; entries may repeat, and some may belong to no row. Otherwise
/// rows and entries are the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub(crate) ty: Type,
    pub(crate) length: usize,
    /// Empty until there is a null.
    pub(crate) validity: Vec<u8>,
    pub(crate) offsets: Vec<u32>,
    pub(crate) values: Vec<u8>,
    pub(crate) keys: Option<Vec<u32>>,
    pub(crate) items: Option<Box<Column>>,
}

// A call costs several times more in Wasm than natively, hence `inline(always)` on what runs for each row.

/// Reading.
impl Column {
    /// Its type.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// How many rows it has.
    #[inline]
    pub fn rows(&self) -> usize {
        self.keys.as_ref().map_or(self.length, Vec::len)
    }

    /// How many entries it has.
    #[inline]
    pub fn entries(&self) -> usize {
        self.length
    }

    /// The entry of each row, if it is dictionary-encoded.
    #[inline]
    pub fn keys(&self) -> Option<&[u32]> {
        self.keys.as_deref()
    }

    /// The entry of a row.
    #[inline]
    pub fn entry(&self, row: usize) -> usize {
        self.keys.as_ref().map_or(row, |keys| keys[row] as usize)
    }

    /// Whether an entry is null.
    #[inline(always)]
    pub fn is_null(&self, entry: usize) -> bool {
        !self.validity.is_empty() && !bit(&self.validity, entry)
    }

    /// Reads it as type `T`, or fails if it has another.
    pub fn reader<T: ColumnType>(&self) -> Result<Reader<'_, T>> {
        if self.ty != T::TYPE {
            return Err(Error::other(format_args!("the column is {}, not {}", self.ty, T::TYPE)));
        }
        Ok(Reader::new(self))
    }

    /// The bytes of an entry as the WIT lays them out, but a whole byte for a `bool`; `None` for a null.
    ///
    /// Panics for an array.
    #[inline(always)]
    pub fn raw(&self, entry: usize) -> Option<&[u8]> {
        if self.is_null(entry) {
            return None;
        }
        Some(match (self.ty, self.ty.width()) {
            (Type::Array(_), _) => panic!("an array has items rather than bytes"),
            (Type::Bool, _) if self.bit(entry) => &[1],
            (Type::Bool, _) => &[0],
            (_, Some(width)) => &self.values[entry * width..][..width],
            (_, None) => self.varying(entry),
        })
    }

    /// The number that an entry of a `bool`, integer, date or time column is stored as. Arbitrary for a null.
    #[inline(always)]
    pub fn integer(&self, entry: usize) -> i64 {
        match self.ty {
            Type::Int64 | Type::Time | Type::Timestamp | Type::Timestamptz => i64::from_le_bytes(self.fixed(entry)),
            Type::Int32 | Type::Date => i32::from_le_bytes(self.fixed(entry)).into(),
            Type::Int16 => i16::from_le_bytes(self.fixed(entry)).into(),
            Type::Bool => self.bit(entry).into(),
            _ => panic!("the column is not stored as integers"),
        }
    }

    /// The items of all arrays. Panics for another type.
    #[inline]
    pub fn items(&self) -> &Self {
        self.items.as_ref().expect("the column holds arrays")
    }

    /// Which entries of [`items`](Self::items) an array has. Arbitrary for a null.
    #[inline]
    pub fn span(&self, entry: usize) -> Range<usize> {
        self.offsets[entry] as usize..self.offsets[entry + 1] as usize
    }

    /// The size of its buffers.
    pub fn size_bytes(&self) -> usize {
        let numbers = self.offsets.len() + self.keys().map_or(0, <[u32]>::len);
        let items = self.items.as_deref().map_or(0, Self::size_bytes);
        self.validity.len() + self.values.len() + numbers * size_of::<u32>() + items
    }

    /// Computes something for each row from its entry. Calls `compute` once for each entry that a row has.
    ///
    /// An error is charged to the first row that has the entry.
    #[inline]
    pub fn try_map_entries<R: Clone, E: std::fmt::Display>(
        &self,
        mut compute: impl FnMut(usize) -> Result<R, E>,
    ) -> Result<Vec<R>> {
        let mut results = Vec::with_capacity(self.rows());
        let mut known: Vec<Option<R>> = vec![None; if self.keys.is_some() { self.length } else { 0 }];
        // One loop for both encodings leaves `compute` one call site, where it is inlined.
        for row in 0..self.rows() {
            let entry = self.entry(row);
            let slot = known.get_mut(entry);
            if let Some(Some(result)) = &slot {
                results.push(result.clone());
                continue;
            }
            let result = compute(entry).map_err(|error| Error::row(row, error))?;
            if let Some(slot) = slot {
                *slot = Some(result.clone());
            }
            results.push(result);
        }
        Ok(results)
    }

    /// The same as [`try_map_entries`](Self::try_map_entries), for what cannot fail.
    #[inline]
    pub fn map_entries<R: Clone>(&self, mut compute: impl FnMut(usize) -> R) -> Vec<R> {
        let Some(keys) = self.keys() else { return (0..self.length).map(compute).collect() };
        let mut known: Vec<Option<R>> = vec![None; self.length];
        keys.iter().map(|&key| known[key as usize].get_or_insert_with(|| compute(key as usize)).clone()).collect()
    }

    #[inline]
    pub(crate) fn fixed<const N: usize>(&self, entry: usize) -> [u8; N] {
        self.values.as_chunks().0[entry]
    }

    #[inline(always)]
    pub(crate) fn varying(&self, entry: usize) -> &[u8] {
        &self.values[self.span(entry)]
    }

    #[inline]
    pub(crate) fn bit(&self, entry: usize) -> bool {
        bit(&self.values, entry)
    }
}

/// Building.
impl Column {
    /// A column with no entries.
    pub fn new(ty: Type) -> Self {
        let offsets = if ty.width().is_some() { Vec::new() } else { vec![0] };
        let items = if let Type::Array(item) = ty { Some(Box::new(Self::new(*item))) } else { None };
        Self { ty, length: 0, validity: Vec::new(), offsets, values: Vec::new(), keys: None, items }
    }

    /// A column of the given values: `Column::of::<Int32>([Some(1), None])`.
    pub fn of<T: ColumnType>(values: impl IntoIterator<Item = impl IntoValue<T>>) -> Self {
        let mut column = Self::new(T::TYPE);
        values.into_iter().for_each(|value| value.append_to(&mut column));
        column
    }

    /// The same entries as a dictionary, with the given entry for each row.
    #[must_use]
    pub fn with_keys(self, keys: Vec<u32>) -> Self {
        Self { keys: Some(keys), ..self }
    }

    /// Adds an entry. Panics if the column is not of type `T`.
    #[inline]
    pub fn push<T: ColumnType>(&mut self, value: impl IntoValue<T>) {
        assert!(self.ty == T::TYPE, "the column is {}, not {}", self.ty, T::TYPE);
        value.append_to(self);
    }

    /// Adds a null entry.
    pub fn push_null(&mut self) {
        if self.validity.is_empty() {
            self.validity = vec![0xff; self.length.div_ceil(8)];
        }
        push_bit(&mut self.validity, self.length, false);
        match (self.ty, self.ty.width()) {
            (Type::Bool, _) => push_bit(&mut self.values, self.length, false),
            (_, Some(width)) => self.values.resize(self.values.len() + width, 0),
            (_, None) => self.offsets.push(self.offsets[self.length]),
        }
        self.length += 1;
    }

    /// Adds an entry from bytes such as [`raw`](Self::raw) gives. Panics for an array or the wrong width.
    #[inline(always)]
    pub fn push_raw(&mut self, bytes: &[u8]) {
        match (self.ty, self.ty.width()) {
            (Type::Array(_), _) => panic!("an array has items rather than bytes"),
            (Type::Bool, _) => push_bit(&mut self.values, self.length, bytes[0] != 0),
            (_, Some(width)) => {
                assert!(bytes.len() == width, "the value is not as wide as the column's type");
                self.values.extend_from_slice(bytes);
            }
            (_, None) => {
                self.values.extend_from_slice(bytes);
                self.offsets.push(self.values.len() as u32);
            }
        }
        self.end_value();
    }

    /// Adds an entry from a number such as [`integer`](Self::integer) gives, which must fit the column's type.
    #[inline(always)]
    pub fn push_integer(&mut self, value: i64) {
        match self.ty.width() {
            Some(8) => self.push_raw(&value.to_le_bytes()),
            Some(4) => self.push_raw(&(value as i32).to_le_bytes()),
            Some(2) => self.push_raw(&(value as i16).to_le_bytes()),
            _ => self.push_raw(&[u8::from(value != 0)]),
        }
    }

    /// Adds an array of the items that `fill` adds. Panics for another type.
    pub fn push_array(&mut self, fill: impl FnOnce(&mut Self)) {
        let items = self.items.as_mut().expect("the column holds arrays");
        fill(items);
        self.offsets.push(items.length as u32);
        self.end_value();
    }

    /// Adds an entry of another column of the same type.
    pub fn push_from(&mut self, other: &Self, entry: usize) {
        if other.is_null(entry) {
            self.push_null();
        } else if let Some(from) = &other.items {
            self.push_array(|items| other.span(entry).for_each(|item| items.push_from(from, item)));
        } else {
            self.push_raw(other.raw(entry).unwrap_or_default());
        }
    }

    /// A copy of the given rows. If it is dictionary-encoded, the copy has only the entries that they use.
    #[must_use]
    pub fn take(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        if let Some(keys) = self.keys() {
            return self.dictionary(rows.into_iter().map(|row| keys[row] as usize));
        }
        let mut copy = Self::new(self.ty);
        rows.into_iter().for_each(|row| copy.push_from(self, row));
        copy
    }

    /// A dictionary-encoded column with a row for each of the given entries, and no other entries.
    #[must_use]
    pub fn dictionary(&self, entries: impl IntoIterator<Item = usize>) -> Self {
        let mut copy = Self::new(self.ty);
        let mut renumbered = vec![u32::MAX; self.length];
        let keys = entries.into_iter().map(|entry| {
            let slot = &mut renumbered[entry];
            if *slot == u32::MAX {
                *slot = copy.length as u32;
                copy.push_from(self, entry);
            }
            *slot
        });
        let keys = keys.collect();
        copy.with_keys(keys)
    }

    #[inline(always)]
    fn end_value(&mut self) {
        if !self.validity.is_empty() {
            push_bit(&mut self.validity, self.length, true);
        }
        self.length += 1;
    }
}

#[inline]
fn bit(bits: &[u8], index: usize) -> bool {
    bits[index / 8] >> (index % 8) & 1 != 0
}

#[inline]
fn push_bit(bits: &mut Vec<u8>, index: usize, value: bool) {
    if index / 8 == bits.len() {
        bits.push(0);
    }
    let byte = &mut bits[index / 8];
    *byte = *byte & !(1 << (index % 8)) | u8::from(value) << (index % 8);
}
