//! What a guest's output counts for against its limits.

use millrace_model::{
    Batch,
    bytes::{OFFSET_BYTES, column_bytes},
};

use super::records;

/// The bytes of all rows. A row with no columns still counts, so that the size bounds the number of rows.
pub fn batch_bytes(batch: &Batch) -> usize {
    let columns = batch.columns().iter().map(column_bytes).fold(0, usize::saturating_add);
    columns.max(batch.rows() * OFFSET_BYTES)
}

/// The bytes of a guest's buffers. The host holds them all, also those that no row uses.
pub fn sent_bytes(batch: &records::Batch) -> usize {
    let bytes = |column: &records::Column| {
        let indices = column.offsets.len() + column.keys.as_ref().map_or(0, Vec::len);
        column.validity.len() + column.values.len() + indices * OFFSET_BYTES
    };
    batch.columns.iter().map(bytes).sum()
}
