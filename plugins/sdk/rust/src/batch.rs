//! Rows coming in, rows going out, and the handles that name their columns.

use std::{convert::Infallible, fmt::Display, marker::PhantomData};

use crate::{Column, ColumnType, Error, Field, IntoValue, Reader, Result, closest, types::Any};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T = Any>(pub(crate) usize, PhantomData<T>);

        impl<T> $name<T> {
            pub(crate) fn new(index: usize) -> Self {
                Self(index, PhantomData)
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> PartialEq for $name<T> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }
    )*};
}

handles! {
    /// Names a column of type `T` in every [`Batch`]. [`Setup::read`](crate::Setup::read) gives it.
    Input,
    /// Names a column of type `T` in all [`Rows`]. [`Setup::write`](crate::Setup::write) and its like give it.
    Output,
}

/// Some rows of the columns that the plugin reads.
#[derive(Clone, Debug)]
pub struct Batch {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<Column>,
}

impl Batch {
    /// A batch of the columns that the plan reads, in that order. Panics unless each has `rows` rows.
    pub fn new(rows: usize, columns: Vec<Column>) -> Self {
        assert!(columns.iter().all(|column| column.rows() == rows), "each column has {rows} rows");
        Self { rows, columns }
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Reads a column.
    pub fn get<T: ColumnType>(&self, input: Input<T>) -> Reader<'_, T> {
        Reader::new(self.column(input))
    }

    /// A column of any type.
    pub fn column<T>(&self, input: Input<T>) -> &Column {
        &self.columns[input.0]
    }
}

/// The whole result of a small named query.
#[derive(Clone, Debug)]
pub struct Lookup {
    pub(crate) name: String,
    pub(crate) rows: usize,
    pub(crate) columns: Vec<(String, Column)>,
}

impl Lookup {
    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Reads a column, or explains that it is missing or of another type.
    pub fn get<T: ColumnType>(&self, name: &str) -> Result<Reader<'_, T>> {
        self.column(name)?.reader().map_err(|error| error.within(format_args!("`{name}` of lookup `{}`", self.name)))
    }

    /// A column of any type, or an explanation that it is missing.
    pub fn column(&self, name: &str) -> Result<&Column> {
        self.columns.iter().find(|(known, _)| known == name).map(|(_, column)| column).ok_or_else(|| {
            let known: Vec<&str> = self.columns.iter().map(|(name, _)| name.as_str()).collect();
            Error::settings(format_args!("lookup `{}` has no column `{name}`; {}", self.name, closest(name, &known)))
        })
    }
}

/// Rows of the columns that the plugin writes. Every column must end up equally long.
#[derive(Clone, Debug)]
pub struct Rows {
    pub(crate) columns: Vec<Column>,
    pub(crate) origins: Vec<u32>,
    pub(crate) unfinished: bool,
}

impl Rows {
    pub(crate) fn new(fields: &[Field]) -> Self {
        Self::of(fields.iter().map(|field| Column::new(field.ty)).collect())
    }

    pub(crate) fn of(columns: Vec<Column>) -> Self {
        Self { columns, origins: Vec::new(), unfinished: false }
    }

    /// How many rows the longest column has.
    pub fn rows(&self) -> usize {
        self.columns.iter().map(Column::rows).max().unwrap_or(self.origins.len())
    }

    /// Adds a value to a column. `None` adds a null.
    #[inline]
    pub fn push<T: ColumnType>(&mut self, output: Output<T>, value: impl IntoValue<T>) {
        value.append_to(self.column_mut(output));
    }

    /// Fills a column with what `compute` gives for each row of `from`, called once for each dictionary entry.
    pub fn map<'a, F: ColumnType, T: ColumnType, V: IntoValue<T>>(
        &mut self,
        output: Output<T>,
        from: Reader<'a, F>,
        mut compute: impl FnMut(Option<F::Value<'a>>) -> V,
    ) {
        self.try_map(output, from, |value| Ok::<_, Infallible>(compute(value))).expect("nothing fails");
    }

    /// Like [`map`](Self::map), and charges an error to the first row that has the value.
    pub fn try_map<'a, F: ColumnType, T: ColumnType, V: IntoValue<T>, E: Display>(
        &mut self,
        output: Output<T>,
        from: Reader<'a, F>,
        compute: impl FnMut(Option<F::Value<'a>>) -> Result<V, E>,
    ) -> Result<()> {
        *self.column_mut(output) = from.derive(compute)?;
        Ok(())
    }

    /// In a transform, begins a row that comes from row `origin` of the batch. Origins never fall.
    pub fn begin_row(&mut self, origin: usize) {
        self.origins.push(origin as u32);
    }

    /// In an aggregator's `flush`, asks to be called again, so that a large result need not be built at once.
    pub fn more_to_come(&mut self) {
        self.unfinished = true;
    }

    /// Reads a column.
    pub fn get<T: ColumnType>(&self, output: Output<T>) -> Reader<'_, T> {
        Reader::new(self.column(output))
    }

    /// A column of any type.
    pub fn column<T>(&self, output: Output<T>) -> &Column {
        &self.columns[output.0]
    }

    /// A column of any type, to add to or to replace.
    pub fn column_mut<T>(&mut self, output: Output<T>) -> &mut Column {
        &mut self.columns[output.0]
    }

    /// Every column, in the order of their declaration.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// For each row that a transform made, the row of the batch that it came from.
    pub fn origins(&self) -> &[u32] {
        &self.origins
    }
}
