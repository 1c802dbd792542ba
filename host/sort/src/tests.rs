mod cases;
mod model;
mod properties;

use std::{error::Error, sync::Arc};

use arrow::{
    array::{AsArray, StringArray},
    util::display::{ArrayFormatter, FormatOptions},
};
use millrace_model::{Batch, Column};

use crate::{Layout, PluginMerge, SortError, Sorter};

fn sort(
    layout: &Layout,
    memory_bytes: usize,
    merger: Option<Box<dyn PluginMerge + Send>>,
    batches: &[Batch],
    max_rows: usize,
) -> Result<Vec<Batch>, SortError> {
    let dir = tempfile::tempdir().unwrap();
    let mut sorter = Sorter::new(layout.clone(), memory_bytes, dir.path().into(), merger);
    batches.iter().try_for_each(|batch| sorter.push(batch.clone()))?;
    let mut sorted = sorter.finish()?;
    assert_eq!(dir.path().read_dir().unwrap().count(), 0, "spill files have no names");
    std::iter::from_fn(|| sorted.next(max_rows).transpose()).collect()
}

/// One line a row.
fn shown(batches: &[Batch]) -> Vec<String> {
    let options = FormatOptions::new().with_null("null");
    let lines = |batch: &Batch| -> Vec<String> {
        let arrays: Vec<_> = batch.columns().iter().map(Column::to_plain).collect();
        let columns: Vec<_> = arrays.iter().map(|array| ArrayFormatter::try_new(array, &options).unwrap()).collect();
        let line = |row| columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join("|");
        (0..batch.rows()).map(line).collect()
    };
    batches.iter().flat_map(lines).collect()
}

/// Joins texts.
struct Join;

impl PluginMerge for Join {
    fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, Box<dyn Error + Send + Sync>> {
        let join = |(a, b): (&Column, &Column)| {
            let (a, b) = (a.to_plain(), b.to_plain());
            let pairs = a.as_string::<i32>().iter().zip(b.as_string::<i32>());
            let joined = pairs.map(|(a, b)| a.or(b).map(|_| [a.unwrap_or_default(), b.unwrap_or_default()].concat()));
            Column::plain(Arc::new(joined.collect::<StringArray>()))
        };
        let columns = stored.columns().iter().zip(fresh.columns()).map(join).collect();
        Ok(Batch::new(stored.fields().clone(), columns, stored.rows()))
    }
}
