//! The four kinds of plugin.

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
