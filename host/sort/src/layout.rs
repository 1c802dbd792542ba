//! What identifies a row, and how rows combine.

use millrace_model::{Batch, Fields, MergeRule, Type};

use crate::{SortError, order};

/// The columns of an output, its key and its merge rules.
///
/// Keys are equal as in SQL (`1.0` and `1.00`, `-0` and `0`, `1 day` and `24 hours`, JSON as `jsonb`), except that
/// null equals null. Text is ordered by its bytes, and nulls come last. Of equal keys, and of equal candidates for
/// `min`, `max` and `union`, the spelling that was pushed first is kept.
#[derive(Clone, Debug)]
pub struct Layout {
    pub fields: Fields,
    /// Most significant first. If empty, all rows combine into one.
    pub key: Vec<KeyColumn>,
    /// One a field; `None` for key columns.
    pub rules: Vec<Option<MergeRule>>,
    /// If false, rows are neither sorted nor combined, and come out as they were pushed.
    pub keyed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyColumn {
    /// The column's place among the fields.
    pub index: usize,
    /// As under a unique index over `coalesce(column, '')`: null and `''` are one key, which sorts as `''`.
    /// The combined row has `''` if any of its rows had.
    pub blank_is_null: bool,
}

impl Layout {
    /// Whether a null in this key column counts as an empty string.
    pub(crate) fn null_is_blank(&self, key: KeyColumn) -> bool {
        key.blank_is_null && matches!(self.fields[key.index].ty, Type::Text | Type::Bytes)
    }

    /// Whether combining makes new values in this column, so that its rows may stop sharing dictionary entries.
    pub(crate) fn makes_values(&self, index: usize) -> bool {
        use MergeRule::{BitOr, Plugin, Sum, Union};
        self.keyed && matches!(self.rules[index], Some(Sum | BitOr | Union | Plugin))
    }

    /// Bytes that compare as the row's key does. Too slow to make for every row.
    pub fn key_of(&self, batch: &Batch, row: usize) -> Result<Vec<u8>, SortError> {
        let mut bytes = Vec::with_capacity(256);
        for &key in &self.key {
            let field = &self.fields[key.index];
            let column = &batch.columns()[key.index];
            if self.null_is_blank(key) && column.is_null(row) {
                order::write_blank(&mut bytes);
            } else {
                order::write(&field.ty, &column.values, column.entry(row), &mut bytes).map_err(|f| f.of(field))?;
            }
        }
        Ok(bytes)
    }
}
