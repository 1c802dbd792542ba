//! Gathers batches into one.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, new_empty_array},
    compute,
};
use millrace_model::{Batch, Column, Fields, Type};

use crate::dictionary::Dictionary;

/// The rows of all the batches, in order. Text and bytes come out dictionary-encoded.
///
/// Panics if there is no batch, if their types differ, or if a column would take 2 GiB.
pub fn concat(batches: &[Batch]) -> Batch {
    let fields = batches.first().expect("there is a batch").fields();
    let columns = fields.iter().enumerate().map(|(index, field)| {
        concat_columns(&field.ty, &batches.iter().map(|batch| &batch.columns()[index]).collect::<Vec<_>>())
    });
    Batch::new(fields.clone(), columns.collect(), batches.iter().map(Batch::rows).sum())
}

pub(crate) fn concat_columns(ty: &Type, columns: &[&Column]) -> Column {
    let shared = &columns[0].values;
    let keys = columns.iter().map(|column| column.keys.as_deref().filter(|_| Arc::ptr_eq(&column.values, shared)));
    if let Some(keys) = keys.collect::<Option<Vec<_>>>() {
        return Column::dictionary(shared.clone(), keys.concat());
    }
    let mut builder = Builder::new(ty);
    columns.iter().for_each(|column| builder.append(column));
    builder.finish(ty)
}

/// A copy of the rows that it was given, so that it keeps nothing else alive.
pub(crate) struct Buffer {
    fields: Fields,
    builders: Vec<Builder>,
    rows: usize,
}

impl Buffer {
    pub fn new(fields: &Fields) -> Self {
        let builders = fields.iter().map(|field| Builder::new(&field.ty)).collect();
        Self { fields: fields.clone(), builders, rows: 0 }
    }

    pub fn append(&mut self, batch: &Batch) {
        self.builders.iter_mut().zip(batch.columns()).for_each(|(builder, column)| builder.append(column));
        self.rows += batch.rows();
    }

    /// Makes room for `rows` more at once, which saves the copies and the waste of growing by doubling.
    pub fn reserve(&mut self, rows: usize) {
        for builder in &mut self.builders {
            if let Builder::Encoded { keys, .. } = builder {
                keys.reserve_exact(rows);
            }
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn memory_bytes(&self) -> usize {
        self.builders.iter().map(Builder::memory_bytes).sum()
    }

    /// Takes the rows out.
    pub fn drain(&mut self) -> Batch {
        let Self { fields, builders, rows } = std::mem::replace(self, Self::new(&self.fields));
        let columns = builders.into_iter().zip(&*fields).map(|(builder, field)| builder.finish(&field.ty)).collect();
        Batch::new(fields, columns, rows)
    }
}

enum Builder {
    Encoded { dictionary: Dictionary, keys: Vec<u32> },
    Plain { pieces: Vec<ArrayRef>, bytes: usize },
}

impl Builder {
    fn new(ty: &Type) -> Self {
        match Dictionary::new(ty) {
            Some(dictionary) => Self::Encoded { dictionary, keys: Vec::new() },
            None => Self::Plain { pieces: Vec::new(), bytes: 0 },
        }
    }

    fn append(&mut self, column: &Column) {
        match self {
            Self::Encoded { dictionary, keys } => dictionary.encode(column, keys),
            Self::Plain { pieces, bytes } => {
                let keys = column.keys.clone().unwrap_or_else(|| (0..column.rows() as u32).collect());
                let copy = Column::dictionary(column.values.clone(), keys).to_plain();
                *bytes += copy.get_array_memory_size();
                pieces.push(copy);
            }
        }
    }

    fn memory_bytes(&self) -> usize {
        match self {
            Self::Encoded { dictionary, keys } => dictionary.memory_bytes() + size_of_val(&keys[..]),
            Self::Plain { bytes, .. } => *bytes,
        }
    }

    fn finish(self, ty: &Type) -> Column {
        match self {
            Self::Encoded { dictionary, keys } => Column::dictionary(dictionary.into_array(), keys),
            Self::Plain { pieces, .. } if pieces.is_empty() => Column::plain(new_empty_array(&ty.arrow())),
            Self::Plain { pieces, .. } => {
                let pieces: Vec<&dyn Array> = pieces.iter().map(AsRef::as_ref).collect();
                Column::plain(compute::concat(&pieces).expect("the pieces have one type and total under 2 GiB"))
            }
        }
    }
}
