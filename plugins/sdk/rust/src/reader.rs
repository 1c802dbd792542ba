//! Typed access to a column.

use std::{fmt::Display, marker::PhantomData};

use crate::{Column, ColumnType, IntoValue, Result};

/// Reads a column of type `T` without copying it. `None` is a null.
///
/// Prefer the `map` methods to [`iter`](Self::iter) when the work for a value is more than trivial: on a
/// dictionary-encoded column they do it once for each entry rather than once for each row.
pub struct Reader<'a, T> {
    column: &'a Column,
    ty: PhantomData<T>,
}

impl<'a, T: ColumnType> Reader<'a, T> {
    pub(crate) fn new(column: &'a Column) -> Self {
        Self { column, ty: PhantomData }
    }

    /// The column that it reads.
    pub fn column(self) -> &'a Column {
        self.column
    }

    /// The value of a row.
    #[inline]
    pub fn get(self, row: usize) -> Option<T::Value<'a>> {
        self.entry(self.column.entry(row))
    }

    /// The value of an entry.
    #[inline]
    pub fn entry(self, entry: usize) -> Option<T::Value<'a>> {
        (!self.column.is_null(entry)).then(|| T::value(self.column, entry))
    }

    /// The value of each row.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<T::Value<'a>>> {
        (0..self.column.rows()).map(move |row| self.get(row))
    }

    /// Computes something for each row from its value.
    pub fn map<R: Clone>(self, mut compute: impl FnMut(Option<T::Value<'a>>) -> R) -> Vec<R> {
        self.column.map_entries(|entry| compute(self.entry(entry)))
    }

    /// Like [`map`](Self::map), and charges an error to the first row that has the value.
    pub fn try_map<R: Clone, E: Display>(
        self,
        mut compute: impl FnMut(Option<T::Value<'a>>) -> Result<R, E>,
    ) -> Result<Vec<R>> {
        self.column.try_map_entries(|entry| compute(self.entry(entry)))
    }

    /// A column of what `compute` gives for each row, dictionary-encoded if this one is.
    pub(crate) fn derive<U: ColumnType, V: IntoValue<U>, E: Display>(
        self,
        mut compute: impl FnMut(Option<T::Value<'a>>) -> Result<V, E>,
    ) -> Result<Column> {
        let mut derived = Column::new(U::TYPE);
        let keys = self.try_map(|value| {
            compute(value)?.append_to(&mut derived);
            Ok::<_, E>(derived.entries() as u32 - 1)
        })?;
        Ok(if self.column.keys().is_some() { derived.with_keys(keys) } else { derived })
    }
}

impl<T> Clone for Reader<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Reader<'_, T> {}
