//! Sorting one output's rows in bounded memory, with failures that name the output.

use std::{path::PathBuf, sync::Arc};

use millrace_model::{Batch, Fields};
use millrace_sort::{Layout, SortError, Sorter};

use crate::{Error, Merger, Result};

#[derive(Clone)]
pub struct Sorting {
    /// The output's name.
    pub output: Arc<str>,
    /// The most rows in a batch that is read back.
    pub batch_rows: usize,
    pub memory_bytes: usize,
    pub spill_dir: PathBuf,
}

impl Sorting {
    /// It needs a `merger` if a column's rule is `plugin`.
    pub fn sorter(&self, layout: Layout, merger: Option<Merger>) -> Sorter {
        Sorter::new(layout, self.memory_bytes, self.spill_dir.clone(), merger.map(|merger| Box::new(merger) as _))
    }

    /// Keeps rows in their order. They are seldom many, and get a part of the memory.
    pub fn queue(&self, fields: Fields) -> Sorter {
        let layout = Layout { rules: vec![None; fields.len()], fields, key: Vec::new(), keyed: false };
        Sorter::new(layout, self.memory_bytes / 4, self.spill_dir.clone(), None)
    }

    pub fn push(&self, sorter: &mut Sorter, rows: Batch) -> Result<()> {
        sorter.push(rows).map_err(|error| self.failed(error))
    }

    pub fn batches(&self, sorter: Sorter) -> Result<impl Iterator<Item = Result<Batch>> + use<'_>> {
        let mut sorted = sorter.finish().map_err(|error| self.failed(error))?;
        Ok(std::iter::from_fn(move || sorted.next(self.batch_rows).map_err(|error| self.failed(error)).transpose()))
    }

    pub fn refused(&self, cause: String) -> Error {
        Error::Data { at: format!("output `{}`", self.output), cause }
    }

    fn failed(&self, error: SortError) -> Error {
        let output = &self.output;
        match error {
            SortError::Plugin(cause) => cause.downcast().map_or_else(|other| Error::Host(other.to_string()), |it| *it),
            SortError::DiskFull { .. } => Error::Host(format!("output `{output}`: {error}")),
            SortError::Spill { ref source, .. } => Error::Host(format!("output `{output}`: {error}: {source}")),
            other => self.refused(other.to_string()),
        }
    }
}
