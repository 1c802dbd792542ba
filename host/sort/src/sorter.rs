//! Decides what stays in memory, what is spilled, and when runs are merged.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::Arc,
};

use millrace_model::{Batch, Column, Field, bytes::row_bytes};

use crate::{
    Layout, PluginMerge, SortError,
    buffer::Buffer,
    combine::Combiner,
    dictionary::Dictionary,
    merge::{CHUNKS_HELD, Merge},
    shared_dictionary::SharedDictionary,
    size::stretches,
    spill::{Run, RunReader, RunWriter, SpillFile},
};

/// Keeps every column's offsets within 32 bits.
const MAX_MEMORY_BYTES: usize = 1 << 30;
/// The most runs that are merged at once; fewer if their rows are very large.
const FAN_IN: usize = 48;
/// What sorting needs for each row: its packed ranks, its number, and one column in the new order.
const SORT_BYTES_A_ROW: usize = 20;
/// What ranking needs for each row of a key column that is not dictionary-encoded.
const RANK_BYTES_A_ROW: usize = 48;
const MAX_BATCH_BYTES: usize = 8 << 20;

/// Takes rows in any order and gives them back in key order, one a key.
///
/// It blocks on disk and on the plugin. A sum overflows when the total of the rows combined so far does.
pub struct Sorter {
    combiner: Combiner,
    memory_bytes: usize,
    buffer: Buffer,
    /// What the buffer's rows need beyond the buffer, to be sorted and combined.
    working_bytes: usize,
    spill_dir: Arc<Path>,
    shared_dictionary: SharedDictionary,
    /// A run of level `n + 1` is all the runs of level `n`, merged; so higher levels hold older rows.
    levels: Vec<Level>,
}

/// Runs that share a file, so that few files are open.
#[derive(Default)]
struct Level {
    file: Option<Arc<SpillFile>>,
    runs: Vec<Run>,
}

impl Sorter {
    /// Holds about `memory_bytes` (at most 1 GiB), or a few rows if they are larger. The rest goes to unnamed files
    /// in `spill_dir`, which is created when first needed. `merger` is needed if a rule is `plugin`.
    pub fn new(
        layout: Layout,
        memory_bytes: usize,
        spill_dir: PathBuf,
        merger: Option<Box<dyn PluginMerge + Send>>,
    ) -> Self {
        assert!(!layout.keyed || layout.rules.len() == layout.fields.len(), "one rule a field");
        let memory_bytes = memory_bytes.min(MAX_MEMORY_BYTES);
        Self {
            memory_bytes,
            buffer: Buffer::new(&layout.fields),
            working_bytes: 0,
            spill_dir: spill_dir.into(),
            shared_dictionary: SharedDictionary::new(&layout, memory_bytes / 3),
            levels: Vec::new(),
            combiner: Combiner::new(layout, merger),
        }
    }

    /// Panics unless the batch has the layout's types, in its order.
    pub fn push(&mut self, batch: Batch) -> Result<(), SortError> {
        let expected = self.combiner.layout.fields.iter().map(|field| &field.ty);
        assert!(batch.fields().iter().map(|field| &field.ty).eq(expected), "the batch has the layout's types");
        // A large batch is taken in parts. Small dictionaries do not count, since they are held as they are.
        let layout = &self.combiner.layout;
        let grows = |&(index, (field, column)): &(usize, (&Field, &Column))| {
            !Dictionary::suits(&field.ty) || layout.makes_values(index) || column.memory_bytes() > self.memory_bytes / 8
        };
        let sizes = row_bytes(batch.pairs().enumerate().filter(grows).map(|(_, (_, column))| column), batch.rows());
        for (rows, _) in stretches(&sizes, self.memory_bytes / 4) {
            self.hold(&batch.slice(rows.start, rows.len()));
            if self.held_bytes() >= self.room_bytes() {
                self.make_room()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sorted, SortError> {
        let last = self.combiner.combine(self.buffer.drain())?;
        if self.levels.is_empty() {
            return Ok(Sorted::new(self.combiner, last, Rest::InTurn(VecDeque::new())));
        }
        self.spill(last)?;
        for level in 0..self.levels.len() - 1 {
            if self.is_too_wide(self.levels.iter().flat_map(|level| &level.runs)) {
                self.merge_up(level)?;
            }
        }
        let Self { combiner, shared_dictionary, levels, .. } = self;
        let fields = combiner.layout.fields.clone();
        let shared_dictionary = shared_dictionary.into_values();
        let runs = levels.into_iter().rev().flat_map(|level| level.runs);
        let readers =
            runs.map(|run| RunReader::new(run, &fields, &shared_dictionary)).collect::<Result<Vec<_>, _>>()?;
        let rest = if combiner.layout.keyed { Rest::Merged(Merge::new(readers)) } else { Rest::InTurn(readers.into()) };
        Ok(Sorted::new(combiner, Batch::empty(fields), rest))
    }

    fn hold(&mut self, batch: &Batch) {
        let layout = &self.combiner.layout;
        let made = batch.columns().iter().enumerate().filter(|&(index, _)| layout.makes_values(index));
        let made = row_bytes(made.map(|(_, column)| column), batch.rows());
        let plain_keys = layout.key.iter().filter(|key| !Dictionary::suits(&layout.fields[key.index].ty)).count();
        let fixed = SORT_BYTES_A_ROW + plain_keys * RANK_BYTES_A_ROW;
        self.working_bytes += made.into_iter().map(|bytes| bytes + fixed).sum::<usize>();
        self.buffer.append(batch);
    }

    fn drain(&mut self) -> Batch {
        self.working_bytes = 0;
        self.buffer.drain()
    }

    fn held_bytes(&self) -> usize {
        self.buffer.memory_bytes() + self.working_bytes
    }

    fn room_bytes(&self) -> usize {
        self.memory_bytes.saturating_sub(self.shared_dictionary.memory_bytes())
    }

    fn make_room(&mut self) -> Result<(), SortError> {
        let held = self.drain();
        let rows_before = held.rows();
        let mut combined = self.combiner.combine(held)?;
        if combined.rows() <= rows_before / 2 {
            self.hold(&combined);
            drop(combined);
            self.combiner.release();
            if self.held_bytes() <= self.room_bytes() / 3 * 2 {
                return Ok(());
            }
            combined = self.drain();
        }
        self.spill(combined)?;
        let mut level = 0;
        while self.is_too_wide(&self.levels[level].runs) {
            self.merge_up(level)?;
            level += 1;
        }
        self.buffer.reserve(rows_before + rows_before / 8);
        Ok(())
    }

    fn spill(&mut self, batch: Batch) -> Result<(), SortError> {
        let file = self.file_of(0)?;
        let mut writer = RunWriter::new(&file, &self.combiner.layout.fields, self.chunk_bytes())?;
        writer.write(batch, &mut self.shared_dictionary)?;
        self.levels[0].runs.push(writer.finish()?);
        self.combiner.release();
        Ok(())
    }

    /// A merge holds its chunks and a window made of them, beside the shared dictionary. Rows with no key are read back
    /// one chunk at a time.
    fn chunk_bytes(&self) -> usize {
        if self.combiner.layout.keyed { self.memory_bytes / 3 / (FAN_IN * CHUNKS_HELD) } else { self.memory_bytes / 8 }
    }

    /// Whether merging these runs takes all the memory that a merge may have.
    fn is_too_wide<'a>(&self, runs: impl IntoIterator<Item = &'a Run>) -> bool {
        let (count, bytes) = runs.into_iter().fold((0, 0), |(count, bytes), run| (count + 1, bytes + run.chunk_bytes));
        self.combiner.layout.keyed && count > 1 && bytes >= self.chunk_bytes() * FAN_IN
    }

    fn merge_up(&mut self, level: usize) -> Result<(), SortError> {
        let fields = self.combiner.layout.fields.clone();
        let shared_dictionary = self.shared_dictionary.lend();
        let runs = std::mem::take(&mut self.levels[level]).runs;
        let readers = runs.into_iter().map(|run| RunReader::new(run, &fields, &shared_dictionary));
        let mut merge = Merge::new(readers.collect::<Result<_, _>>()?);
        let file = self.file_of(level + 1)?;
        let mut writer = RunWriter::new(&file, &fields, self.chunk_bytes())?;
        while let Some(window) = merge.next(&mut self.combiner)? {
            writer.write(window, &mut self.shared_dictionary)?;
        }
        self.levels[level + 1].runs.push(writer.finish()?);
        drop((merge, shared_dictionary));
        self.shared_dictionary.end_loan();
        self.combiner.release();
        Ok(())
    }

    fn file_of(&mut self, level: usize) -> Result<Arc<SpillFile>, SortError> {
        self.levels.resize_with(self.levels.len().max(level + 1), Level::default);
        let slot = &mut self.levels[level].file;
        let file = slot.take().map_or_else(|| SpillFile::create(&self.spill_dir), Ok)?;
        Ok(slot.insert(file).clone())
    }
}

/// The rows of a [`Sorter`], in key order and one a key; or, with no key, as they were pushed.
pub struct Sorted {
    combiner: Combiner,
    ready: Batch,
    rest: Rest,
}

enum Rest {
    Merged(Merge),
    InTurn(VecDeque<RunReader>),
}

impl Sorted {
    fn new(combiner: Combiner, ready: Batch, rest: Rest) -> Self {
        Self { combiner, ready, rest }
    }

    /// At least one row and at most `max_rows`, which take at most 8 MiB when written out unless there is only one.
    /// A short batch does not mean the end.
    ///
    /// Dictionaries are shared between batches and may hold many entries that a batch does not use.
    pub fn next(&mut self, max_rows: usize) -> Result<Option<Batch>, SortError> {
        if self.ready.rows() == 0 {
            self.ready = Batch::empty(self.ready.fields().clone());
            let Some(more) = self.read()? else { return Ok(None) };
            self.ready = more;
        }
        // Sizing in steps keeps the work in proportion to the rows that are returned.
        const STEP_ROWS: usize = 1024;
        let most = self.ready.rows().min(max_rows.max(1));
        let sizes = (0..most).step_by(STEP_ROWS).flat_map(|start| {
            let step = self.ready.slice(start, STEP_ROWS.min(most - start));
            row_bytes(step.columns(), step.rows())
        });
        let mut bytes = 0;
        let fitting = sizes.take_while(|&size| {
            bytes += size;
            bytes <= MAX_BATCH_BYTES
        });
        let rows = fitting.count().max(1);
        let batch = self.ready.slice(0, rows);
        self.ready = self.ready.slice(rows, self.ready.rows() - rows);
        Ok(Some(batch))
    }

    /// The plugin, for use between calls of [`Self::next`].
    pub fn merger(&mut self) -> Option<&mut (dyn PluginMerge + Send + 'static)> {
        self.combiner.merger.as_deref_mut()
    }

    fn read(&mut self) -> Result<Option<Batch>, SortError> {
        match &mut self.rest {
            Rest::Merged(merge) => merge.next(&mut self.combiner),
            Rest::InTurn(readers) => {
                while let Some(reader) = readers.front_mut() {
                    if let Some(chunk) = reader.next()? {
                        return Ok(Some(chunk));
                    }
                    readers.pop_front();
                }
                Ok(None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::Int64Array;
    use millrace_model::Type;

    use super::*;
    use crate::KeyColumn;

    #[test]
    fn no_merge_reads_more_runs_than_the_fan_in() {
        let key = vec![KeyColumn { index: 0, blank_is_null: false }];
        let layout = Layout { fields: [Field::new("key", Type::Int64)].into(), key, rules: vec![None], keyed: true };
        let mut sorter = Sorter::new(layout.clone(), 32 << 10, std::env::temp_dir(), None);
        for start in (0..60_000).step_by(100) {
            let keys = Column::plain(Arc::new(Int64Array::from_iter_values(start..start + 100)));
            sorter.push(Batch::new(layout.fields.clone(), vec![keys], 100)).unwrap();
            assert!(sorter.held_bytes() < sorter.memory_bytes);
            assert!(sorter.levels.iter().all(|level| level.runs.len() < FAN_IN));
        }
        assert_eq!(sorter.levels[1].runs.len(), 2);
    }
}
