//! Rows in PostgreSQL's binary form into batches.

use std::mem;

use millrace_model::{Batch, Column, Fields, Type};

use crate::{
    CellError, HEADER, TRAILER,
    builder::{Builder, Reason},
    dictionary::Dictionary,
    wire::{self, take, take_cell},
};

/// Gathers rows into one batch after another.
///
/// The query must cast json, jsonb, enums and types that Millrace does not know to text. A value that cannot be
/// represented becomes a null and an entry of [`Self::take_errors`], which the caller must not ignore.
pub struct Decoder {
    fields: Fields,
    columns: Vec<ColumnDecoder>,
    rows: usize,
    bytes: usize,
    errors: Vec<CellError>,
}

impl Decoder {
    pub fn new(fields: Fields) -> Self {
        let columns = fields.iter().map(|field| ColumnDecoder::new(&field.ty)).collect();
        Self { fields, columns, rows: 0, bytes: 0, errors: Vec::new() }
    }

    /// Takes one CopyData message of `COPY ... TO STDOUT (FORMAT binary)`: whole rows, the header or the trailer.
    ///
    /// Fails if the message is not that, or has other columns than the fields; the batch is then of no use.
    pub fn push_copy(&mut self, mut bytes: &[u8]) -> Result<(), CellError> {
        self.bytes += bytes.len();
        // No row looks like the header, which would give it more columns than PostgreSQL allows.
        if bytes.first() == HEADER.first() {
            bytes = bytes.strip_prefix(HEADER).unwrap_or(bytes);
        }
        while !bytes.is_empty() && bytes != TRAILER {
            let row = self.rows;
            let count = take(&mut bytes).map(|count| usize::from(u16::from_be_bytes(count)));
            if count != Ok(self.columns.len()) || !self.push_cells(|| take_cell(&mut bytes).ok()) {
                return Err(self.wrong_shape(row));
            }
        }
        Ok(())
    }

    /// Takes one row of a query's binary results, with one cell a field.
    pub fn push_row<'a>(&mut self, mut cells: impl Iterator<Item = Option<&'a [u8]>>) {
        let row = self.rows;
        let mut bytes = 2;
        let whole = self.push_cells(|| cells.next().inspect(|cell| bytes += 4 + cell.map_or(0, <[u8]>::len)));
        self.bytes += bytes;
        if !whole || cells.next().is_some() {
            self.errors.push(self.wrong_shape(row));
        }
    }

    /// Adds a row. Returns false, having filled it with nulls, if the cells run out.
    #[inline]
    fn push_cells<'a>(&mut self, mut next: impl FnMut() -> Option<Option<&'a [u8]>>) -> bool {
        let mut whole = true;
        for (column, field) in self.columns.iter_mut().zip(self.fields.iter()) {
            match next() {
                Some(Some(cell)) => {
                    if let Err(reason) = column.push(cell) {
                        column.push_null();
                        self.errors.push(CellError::new(self.rows, &field.name, reason));
                    }
                }
                absent => {
                    whole &= absent.is_some();
                    column.push_null();
                }
            }
        }
        self.rows += 1;
        whole
    }

    #[cold]
    fn wrong_shape(&self, row: usize) -> CellError {
        CellError::new(row, "", format!("the server did not send a binary row of {} columns", self.columns.len()))
    }

    /// The rows taken since the last batch.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The size on the wire of the rows taken since the last batch.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes the batch, and starts the next.
    pub fn finish(&mut self) -> Batch {
        let rows = mem::take(&mut self.rows);
        self.bytes = 0;
        let mut columns = Vec::with_capacity(self.columns.len());
        for (decoder, field) in self.columns.iter_mut().zip(self.fields.iter()) {
            let (column, broken) = decoder.finish(rows);
            if !broken.is_empty() {
                let at_fault = (0..rows).filter(|&row| broken.binary_search(&column.entry(row)).is_ok());
                self.errors.extend(at_fault.map(|row| CellError::new(row, &field.name, "the text is not UTF-8")));
            }
            columns.push(column);
        }
        Batch::new(self.fields.clone(), columns, rows)
    }

    /// The values that became nulls, in row order. Call it after each [`Self::finish`], which finds the last ones.
    pub fn take_errors(&mut self) -> Vec<CellError> {
        self.errors.sort_by_key(|error| error.row);
        mem::take(&mut self.errors)
    }
}

/// The smallest batch that shows whether a column's values repeat.
const MIN_ROWS_TO_JUDGE: usize = 256;
/// How many batches stay plain after one whose values hardly repeated, before a dictionary is tried again.
const PLAIN_BATCHES: u32 = 31;

struct ColumnDecoder {
    values: Builder,
    encoding: Encoding,
}

enum Encoding {
    Plain,
    Dictionary(Dictionary),
    PlainForNow { batches_left: u32 },
}

impl ColumnDecoder {
    fn new(ty: &Type) -> Self {
        let repeats = *ty == Type::Text || matches!(ty, Type::Array(item) if **item == Type::Text);
        let encoding = if repeats { Encoding::Dictionary(Dictionary::default()) } else { Encoding::Plain };
        Self { values: Builder::new(ty), encoding }
    }

    #[inline]
    fn push(&mut self, cell: &[u8]) -> Result<(), Reason> {
        match &mut self.encoding {
            Encoding::Dictionary(dictionary) => dictionary.push(&mut self.values, cell),
            _ => wire::decode(&mut self.values, cell),
        }
    }

    fn push_null(&mut self) {
        match &mut self.encoding {
            Encoding::Dictionary(dictionary) => dictionary.push_null(&mut self.values),
            _ => self.values.push_null(),
        }
    }

    /// The column, and those of its entries that are null because they were not UTF-8.
    fn finish(&mut self, rows: usize) -> (Column, Vec<usize>) {
        let entries = self.values.len();
        let (values, broken) = self.values.finish_checked();
        let mut column = Column::plain(values);
        match &mut self.encoding {
            Encoding::Plain => {}
            Encoding::Dictionary(dictionary) => {
                let keys = dictionary.finish();
                // With an entry for each row, the keys only count upwards.
                column.keys = (entries < rows).then(|| keys.into());
                if rows >= MIN_ROWS_TO_JUDGE && entries > rows - rows / 8 {
                    self.encoding = Encoding::PlainForNow { batches_left: PLAIN_BATCHES };
                }
            }
            Encoding::PlainForNow { batches_left: 1 } => self.encoding = Encoding::Dictionary(Dictionary::default()),
            Encoding::PlainForNow { batches_left } => *batches_left -= 1,
        }
        (column, broken)
    }
}
