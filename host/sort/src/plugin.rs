//! The `plugin` rule.

use std::error::Error;

use millrace_model::{Batch, bytes::row_bytes};

use crate::{SortError, buffer::Buffer, groups::Groups, size::stretches};

const MAX_CALL_ROWS: usize = 8192;
/// For both sides of a call together.
const MAX_CALL_BYTES: usize = 4 << 20;

/// Combines the columns whose rule is `plugin`.
pub trait PluginMerge {
    /// Combines each row of `stored` with the same row of `fresh`, which was pushed later. All three batches have
    /// just those columns, in the layout's order, and equally many rows.
    ///
    /// A call has at most 8,192 pairs and 4 MiB, or else one pair. A row whose key is unique is never passed.
    fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, Box<dyn Error + Send + Sync>>;
}

/// One merged row for each key that has several. Every round halves the rows of every key, so that a key with very
/// many rows takes few calls.
pub(crate) fn merge_ties(plugin: &mut dyn PluginMerge, mut pool: Batch, groups: &Groups) -> Result<Batch, SortError> {
    let mut open: Vec<(usize, Vec<u32>)> = groups.tied().map(<[u32]>::to_vec).enumerate().collect();
    let mut done = Buffer::new(pool.fields());
    let mut place_in_done = vec![0; open.len()];
    while !open.is_empty() {
        let pairs: Vec<[u32; 2]> = open.iter().flat_map(|(_, rows)| rows.as_chunks().0).copied().collect();
        let mut next = merge_pairs(plugin, &pool, &pairs)?;
        let mut merged = 0;
        let mut odd = Vec::new();
        let mut finished = Vec::new();
        open.retain_mut(|(tie, rows)| {
            let count = rows.len() as u32;
            let last = rows[rows.len() - 1];
            rows.clear();
            rows.extend(merged..merged + count / 2);
            merged += count / 2;
            if count % 2 == 1 {
                rows.push((pairs.len() + odd.len()) as u32);
                odd.push(last);
            }
            if let [row] = rows[..] {
                place_in_done[*tie] = (done.rows() + finished.len()) as u32;
                finished.push(row);
            }
            rows.len() > 1
        });
        next.append(&pool.take(odd));
        pool = next.drain();
        done.append(&pool.take(finished));
    }
    Ok(done.drain().take(place_in_done))
}

fn merge_pairs(plugin: &mut dyn PluginMerge, pool: &Batch, pairs: &[[u32; 2]]) -> Result<Buffer, SortError> {
    let mut merged = Buffer::new(pool.fields());
    for pairs in pairs.chunks(MAX_CALL_ROWS) {
        let sides = [0, 1].map(|side| pool.take(pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>()));
        let sizes = row_bytes(sides.iter().flat_map(Batch::columns), pairs.len());
        for (rows, _) in stretches(&sizes, MAX_CALL_BYTES) {
            let [stored, fresh] = sides.each_ref().map(|side| side.slice(rows.start, rows.len()).compact());
            let result = plugin.merge(&stored, &fresh).map_err(SortError::Plugin)?;
            if result.rows() != rows.len() || result.fields() != pool.fields() {
                return Err(SortError::PluginShape);
            }
            merged.append(&result);
        }
    }
    Ok(merged)
}
