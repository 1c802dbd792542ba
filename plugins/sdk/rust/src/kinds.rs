//! The five kinds of plugin.

use std::ops::Range;

use crate::{Batch, Error, Result, Rows, Setup};

/// Keeps or ignores each row.
pub trait Filter: Sized + 'static {
    /// Checks the settings and declares the columns to read.
    fn open(setup: &mut Setup) -> Result<Self>;

    /// Says for each row whether to keep it.
    fn keep(&mut self, batch: &Batch) -> Result<Vec<bool>>;
}

/// Adds or replaces columns. The others pass by.
pub trait Map: Sized + 'static {
    /// Checks the settings and declares the columns to read, [write](Setup::write) and [remove](Setup::remove).
    fn open(setup: &mut Setup) -> Result<Self>;

    /// Writes one value to each output column for each row.
    fn map(&mut self, batch: &Batch, out: &mut Rows) -> Result<()>;
}

/// Makes any number of rows from each row. Columns that it does not write follow each row's origin.
pub trait Transform: Sized + 'static {
    /// Checks the settings and declares the columns to read, [write](Setup::write) and [remove](Setup::remove).
    fn open(setup: &mut Setup) -> Result<Self>;

    /// For each row made, calls [`Rows::begin_row`] and writes one value to each output column.
    fn transform(&mut self, batch: &Batch, out: &mut Rows) -> Result<()>;
}

/// Combines rows into partial results, which the host merges into the stored ones.
pub trait Aggregator: Sized + 'static {
    /// Checks the settings and declares the columns to read, the [key](Setup::key) and the
    /// [merged](Setup::merged) columns.
    fn open(setup: &mut Setup) -> Result<Self>;

    /// Gathers some rows.
    fn push(&mut self, batch: &Batch) -> Result<()>;

    /// Writes out all that was gathered and forgets it. The host may ask after any batch.
    fn flush(&mut self, out: &mut Rows) -> Result<()>;

    /// Combines two partial results row by row, in the columns whose rule is [`Merge::Plugin`](crate::Merge).
    /// The other columns are empty.
    ///
    /// Must be associative and commutative, and must leave alone what `push` has gathered.
    fn merge(&mut self, stored: &Rows, fresh: &Rows, out: &mut Rows) -> Result<()> {
        let _ = (stored, fresh, out);
        Err(Error::other("a column has the rule `plugin`, but the plugin does not implement `merge`"))
    }
}

/// Is given each group's rows whole and in order, and makes final rows from them.
///
/// ```text
/// open -> ( begin_group -> push ... -> end_group )*
/// ```
///
/// Write a row as soon as it is known, and keep no more of a group than you need: it can be of any size.
pub trait Ordered: Sized + 'static {
    /// Checks the settings and declares the [groups](Setup::group_by), their [order](Setup::order_by), and the
    /// columns to read and [write](Setup::write). Those declared as a [key](Setup::key) identify a row in its group.
    fn open(setup: &mut Setup) -> Result<Self>;

    /// Forgets the previous group.
    fn begin_group(&mut self) {}

    /// Takes the group's next rows, which are those of `batch` in `rows`. For each row made, writes one value to
    /// each output column but those that it groups by.
    fn push(&mut self, batch: &Batch, rows: Range<usize>, out: &mut Rows) -> Result<()>;

    /// Writes the group's remaining rows.
    fn end_group(&mut self, out: &mut Rows) -> Result<()> {
        let _ = out;
        Ok(())
    }
}
