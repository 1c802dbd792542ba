//! Rows in columns.

use std::sync::Arc;

use arrow::{
    array::{RecordBatch, RecordBatchOptions, new_empty_array},
    buffer::ScalarBuffer,
    datatypes::{Field as ArrowField, Schema},
};

use crate::{Column, Field, Fields};

/// Equally long named columns.
#[derive(Clone, Debug)]
pub struct Batch {
    fields: Fields,
    columns: Vec<Column>,
    rows: usize,
}

impl Batch {
    /// Panics unless there is one column of `rows` rows for each field.
    pub fn new(fields: impl Into<Fields>, columns: Vec<Column>, rows: usize) -> Self {
        let fields = fields.into();
        assert_eq!(fields.len(), columns.len(), "one column a field");
        assert!(columns.iter().all(|column| column.rows() == rows), "columns are equally long");
        debug_assert!(fields.iter().zip(&columns).all(|(f, c)| f.ty.arrow() == *c.values.data_type()));
        Self { fields, columns, rows }
    }

    pub fn from_pairs(pairs: impl IntoIterator<Item = (Field, Column)>, rows: usize) -> Self {
        let (fields, columns): (Vec<_>, _) = pairs.into_iter().unzip();
        Self::new(fields, columns, rows)
    }

    pub fn empty(fields: impl Into<Fields>) -> Self {
        let fields = fields.into();
        let columns = fields.iter().map(|field| Column::plain(new_empty_array(&field.ty.arrow()))).collect();
        Self::new(fields, columns, 0)
    }

    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&Field, &Column)> {
        self.fields.iter().zip(&self.columns)
    }

    pub fn get(&self, name: &str) -> Option<(&Field, &Column)> {
        self.pairs().find(|(field, _)| field.name == name)
    }

    /// The named columns, in the given order, or `None` if one is missing.
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        let pairs = names.into_iter().map(|name| self.get(name.as_ref()).map(|(f, c)| (f.clone(), c.clone())));
        Some(Self::from_pairs(pairs.collect::<Option<Vec<_>>>()?, self.rows))
    }

    /// Only the columns for which `keep` holds.
    pub fn retain(&self, keep: impl Fn(&Field) -> bool) -> Self {
        Self::from_pairs(self.pairs().filter(|(f, _)| keep(f)).map(|(f, c)| (f.clone(), c.clone())), self.rows)
    }

    /// With the columns of `other`: each in the place of the one of its name, or else at the end.
    pub fn with_columns(&self, other: &Self) -> Self {
        let kept = self.pairs().map(|(field, column)| other.get(&field.name).unwrap_or((field, column)));
        let added = other.pairs().filter(|(field, _)| self.get(&field.name).is_none());
        Self::from_pairs(kept.chain(added).map(|(f, c)| (f.clone(), c.clone())), self.rows)
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: impl Into<ScalarBuffer<u32>>) -> Self {
        let rows = rows.into();
        self.map_columns(rows.len(), |column| column.take(&rows))
    }

    /// The rows for whose number `keep` holds.
    pub fn filter(&self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let kept: Vec<u32> = (0..self.rows as u32).filter(|&row| keep(row as usize)).collect();
        if kept.len() == self.rows { self.clone() } else { self.take(kept) }
    }

    pub fn slice(&self, offset: usize, rows: usize) -> Self {
        self.map_columns(rows, |column| column.slice(offset, rows))
    }

    /// The same rows without unused dictionary entries.
    pub fn compact(&self) -> Self {
        self.map_columns(self.rows, Column::compact)
    }

    pub fn memory_bytes(&self) -> usize {
        self.columns.iter().map(Column::memory_bytes).sum()
    }

    /// The same rows for Arrow's own readers and writers, with no dictionaries.
    pub fn to_record_batch(&self) -> RecordBatch {
        let fields: Vec<_> = self.fields.iter().map(|f| ArrowField::new(&f.name, f.ty.arrow(), true)).collect();
        let arrays = self.columns.iter().map(Column::to_plain).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
            .expect("columns have their fields' types")
    }

    fn map_columns(&self, rows: usize, change: impl Fn(&Column) -> Column) -> Self {
        Self { fields: self.fields.clone(), columns: self.columns.iter().map(change).collect(), rows }
    }
}
