//! Turns the rows of a text file into batches, in two passes.
//!
//! The first pass sees every value, so a type or a spelling never depends on which rows happen to come first.

use millrace_model::{Batch, Column, Field, Fields, Type, definition::MarkUse};

use super::{
    FileError, ReadOptions, Table,
    cells::{Cell, CellReader},
    names,
    options::BATCH_BYTES,
    survey::{Conclusion, Survey},
};

/// A column of a file, with its type if that is declared.
pub(super) struct Heading {
    pub name: String,
    pub ty: Option<Type>,
}

impl From<&Field> for Heading {
    fn from(field: &Field) -> Self {
        Self { name: field.name.clone(), ty: Some(field.ty.clone()) }
    }
}

/// A text format.
pub(super) trait Rows: Send {
    /// The columns known before any row. Rows may bring more, numbered in the order of their first visits.
    fn headings(&self) -> &[Heading];

    /// Whether `1.234` is a fraction when nothing in the file says otherwise.
    fn favours_decimal_point(&self) -> bool;

    fn rewind(&mut self) -> Result<(), FileError>;

    /// Visits the next row's cells, each column at most once, and gives the row's size. Adds the place to an error.
    fn next_row(
        &mut self,
        visit: impl FnMut(usize, &Heading, Cell<'_>) -> Result<(), String>,
    ) -> Result<Option<usize>, FileError>;
}

pub(super) struct TextTable<R> {
    rows: R,
    /// In the file's order, each with the number of values that it has for this batch.
    columns: Vec<(CellReader, usize)>,
    /// For each field, its index in `columns`.
    order: Vec<usize>,
    fields: Fields,
    mark_uses: Vec<(String, MarkUse)>,
    batch_rows: usize,
}

impl<R: Rows> TextTable<R> {
    pub fn new(mut rows: R, options: &ReadOptions) -> Result<Self, FileError> {
        let mut survey = Survey::new(rows.headings(), options);
        let mut observe = |column: usize, heading: &Heading, cell: Cell<'_>| {
            survey.observe(column, heading, cell);
            Ok(())
        };
        while rows.next_row(&mut observe)?.is_some() {}
        rows.rewind()?;

        let mut fields = Vec::new();
        let mut columns = Vec::new();
        let mut mark_uses = Vec::new();
        for Conclusion { field, conventions, mark_use } in survey.conclude(rows.favours_decimal_point())? {
            mark_uses.extend(mark_use.map(|mark_use| (field.name.clone(), mark_use)));
            columns.push((CellReader::new(field.clone(), conventions, options), 0));
            fields.push(field);
        }
        let order = names::order(&fields, options);
        let fields = order.iter().map(|&index| fields[index].clone()).collect();
        Ok(Self { rows, columns, order, fields, mark_uses, batch_rows: options.batch_rows.max(1) })
    }
}

impl<R: Rows> Table for TextTable<R> {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn mark_uses(&self) -> &[(String, MarkUse)] {
        &self.mark_uses
    }

    fn next_batch(&mut self) -> Result<Option<Batch>, FileError> {
        let mut rows = 0;
        let mut bytes = 0;
        while rows < self.batch_rows && bytes < BATCH_BYTES {
            let size = self.rows.next_row(|column, _, cell| {
                let (reader, count) = self.columns.get_mut(column).ok_or("the file changed while it was read")?;
                *count += 1;
                reader.push(cell)
            })?;
            let Some(size) = size else { break };
            rows += 1;
            bytes += size + self.columns.len() * size_of::<u64>();
            for (reader, count) in self.columns.iter_mut().filter(|(_, count)| *count < rows) {
                *count += 1;
                reader.push_null();
            }
        }
        let finish = |&index: &usize| {
            let (reader, count) = &mut self.columns[index];
            *count = 0;
            Column::plain(reader.finish())
        };
        Ok((rows > 0).then(|| Batch::new(self.fields.clone(), self.order.iter().map(finish).collect(), rows)))
    }
}
