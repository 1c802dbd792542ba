//! Puts rows in key order and finds those with equal keys.

use std::{ops::Range, sync::Arc};

use arrow::array::ArrayRef;
use millrace_model::{Column, Field};

use crate::{
    KeyColumn, Layout, SortError,
    rank::{Ranks, bits_for},
};

/// The rows of a batch in key order; those with equal keys in the order of the batch.
pub(crate) struct Groups {
    pub rows: Vec<u32>,
    /// The stretches of `rows`, ascending, in which two or more have one key.
    pub ties: Vec<Range<usize>>,
}

impl Groups {
    /// Packs the ranks of as many key columns as fit into one integer a row, above the row's number, and sorts
    /// those. Later columns are looked at only for the rows that are still tied, if any.
    pub fn new(layout: &Layout, columns: &[Column], rows: usize, ranker: &mut Ranker) -> Result<Self, SortError> {
        let row_bits = bits_for(rows as u32);
        let row_of = |item: u64| item & ((1 << row_bits) - 1);
        let mut items: Vec<u64> = (0..rows as u64).collect();
        let mut ties: Vec<_> = (rows > 1).then_some(0..rows).into_iter().collect();
        let mut keys = layout.key.iter().peekable();
        while keys.peek().is_some() && !ties.is_empty() {
            let mut free_bits = u64::BITS - row_bits;
            while let Some(&&key) = keys.peek() {
                let column = &columns[key.index];
                let ranks = ranker.ranks(layout, key, &column.values)?;
                let Some(shift) = free_bits.checked_sub(ranks.bits) else { break };
                let of_entry = &ranks.of_entry[..];
                let entries = column.keys.as_deref();
                for tie in ties.iter().filter(|_| ranks.bits > 0) {
                    for item in &mut items[tie.clone()] {
                        let row = row_of(*item) as usize;
                        let rank = of_entry[entries.map_or(row, |entries| entries[row] as usize)];
                        *item |= u64::from(rank) << (shift + row_bits);
                    }
                }
                free_bits = shift;
                keys.next();
            }
            for tie in std::mem::take(&mut ties) {
                let mut start = tie.start;
                let tied = &mut items[tie];
                tied.sort_unstable();
                for equal in tied.chunk_by(|a, b| a >> row_bits == b >> row_bits) {
                    if equal.len() > 1 {
                        ties.push(start..start + equal.len());
                    }
                    start += equal.len();
                }
                tied.iter_mut().for_each(|item| *item = row_of(*item));
            }
        }
        Ok(Self { rows: items.iter().map(|&row| row as u32).collect(), ties })
    }

    /// The rows of each key that has several.
    pub fn tied(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.ties.iter().map(|tie| &self.rows[tie.clone()])
    }

    /// The rows of each key.
    pub fn all(&self) -> impl Iterator<Item = &[u32]> {
        let mut ties = self.ties.iter().peekable();
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = end;
            end = ties.next_if(|tie| tie.start == start).map_or(start + 1, |tie| tie.end);
            self.rows.get(start..end)
        })
    }

    /// One number for each key in order: its only row, or the next of `chosen` if it has several.
    pub fn pick(&self, chosen: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let mut picked = Vec::with_capacity(self.rows.len() - self.tied().map(|rows| rows.len() - 1).sum::<usize>());
        let mut done = 0;
        for (tie, row) in self.ties.iter().zip(chosen) {
            picked.extend(&self.rows[done..tie.start]);
            picked.push(row);
            done = tie.end;
        }
        picked.extend(&self.rows[done..]);
        picked
    }
}

/// Ranks the key columns, and remembers the ranks of each for as long as it keeps its dictionary.
#[derive(Default)]
pub(crate) struct Ranker {
    known: Vec<Option<(ArrayRef, Ranks)>>,
}

impl Ranker {
    fn ranks(&mut self, layout: &Layout, key: KeyColumn, values: &ArrayRef) -> Result<&Ranks, SortError> {
        self.known.resize_with(layout.fields.len(), || None);
        let field: &Field = &layout.fields[key.index];
        let slot = &mut self.known[key.index];
        let known = match slot.take().filter(|(ranked, _)| Arc::ptr_eq(ranked, values)) {
            Some(known) => known,
            None => {
                (values.clone(), Ranks::new(&field.ty, values, layout.null_is_blank(key)).map_err(|f| f.of(field))?)
            }
        };
        Ok(&slot.insert(known).1)
    }

    /// Lets go of the arrays that nothing else holds, since they cannot come again.
    pub fn forget_unused(&mut self) {
        for slot in &mut self.known {
            slot.take_if(|(values, _)| Arc::strong_count(values) == 1);
        }
    }
}
