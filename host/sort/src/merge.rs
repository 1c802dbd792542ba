//! Reads several runs as one.

use std::collections::VecDeque;

use millrace_model::Batch;

use crate::{Layout, SortError, combine::Combiner, concat, spill::RunReader};

/// How many chunks of each run are held. With one, a window would hold a chunk's worth of rows in all, however
/// many runs there were; with two, it holds about that much of each.
pub(crate) const CHUNKS_HELD: usize = 2;

/// Yields windows: all the rows, of all runs, up to the least key that any of them has been read to.
///
/// ```text
/// run 1   a . c . . f | . h        `|` is the window's bound. No later row of
/// run 2   . b c . e f |            any run can have a key up to it, since keys
/// run 3   . . . d . . | g . i j    are unique and ascending within a run.
/// ```
pub(crate) struct Merge {
    /// Oldest first, which keeps rows with equal keys in the order of their pushing.
    heads: Vec<Head>,
}

struct Head {
    reader: RunReader,
    chunks: VecDeque<Chunk>,
}

struct Chunk {
    batch: Batch,
    first_key: Vec<u8>,
    last_key: Vec<u8>,
}

impl Merge {
    pub fn new(readers: Vec<RunReader>) -> Self {
        Self { heads: readers.into_iter().map(|reader| Head { reader, chunks: VecDeque::new() }).collect() }
    }

    pub fn next(&mut self, combiner: &mut Combiner) -> Result<Option<Batch>, SortError> {
        combiner.release();
        let layout = &combiner.layout;
        self.heads.iter_mut().try_for_each(|head| head.fill(layout))?;
        self.heads.retain(|head| !head.chunks.is_empty());
        let Some(bound) = self.heads.iter().filter_map(|head| Some(&head.chunks.back()?.last_key)).min().cloned()
        else {
            return Ok(None);
        };
        let mut pieces = Vec::new();
        let mut runs = 0;
        for head in &mut self.heads {
            let before = pieces.len();
            head.cut(layout, &bound, &mut pieces)?;
            runs += usize::from(pieces.len() > before);
        }
        let window = concat(&pieces);
        drop(pieces);
        if runs == 1 { Ok(Some(window)) } else { combiner.combine(window).map(Some) }
    }
}

impl Head {
    fn fill(&mut self, layout: &Layout) -> Result<(), SortError> {
        while self.chunks.len() < CHUNKS_HELD
            && let Some(batch) = self.reader.next()?
        {
            let first_key = layout.key_of(&batch, 0)?;
            let last_key = layout.key_of(&batch, batch.rows() - 1)?;
            self.chunks.push_back(Chunk { batch, first_key, last_key });
        }
        Ok(())
    }

    /// Moves the rows whose keys are at most `bound` to `pieces`.
    fn cut(&mut self, layout: &Layout, bound: &[u8], pieces: &mut Vec<Batch>) -> Result<(), SortError> {
        while let Some(chunk) = self.chunks.pop_front_if(|chunk| *chunk.last_key <= *bound) {
            pieces.push(chunk.batch);
        }
        let Some(chunk) = self.chunks.front_mut().filter(|chunk| *chunk.first_key <= *bound) else { return Ok(()) };
        let mut within = 0;
        let mut beyond = chunk.batch.rows() - 1;
        while within + 1 < beyond {
            let middle = within.midpoint(beyond);
            if *layout.key_of(&chunk.batch, middle)? <= *bound { within = middle } else { beyond = middle }
        }
        pieces.push(chunk.batch.slice(0, beyond));
        chunk.batch = chunk.batch.slice(beyond, chunk.batch.rows() - beyond);
        chunk.first_key = layout.key_of(&chunk.batch, 0)?;
        Ok(())
    }
}
