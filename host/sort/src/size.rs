//! Cuts rows by their size.

use std::ops::Range;

/// Cuts rows of the given sizes into stretches of at most `max_bytes`, each with its bytes.
/// A row that is larger stands alone.
pub(crate) fn stretches(sizes: &[usize], max_bytes: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let mut total = *sizes.get(start)?;
        end += 1;
        while let Some(more) = sizes.get(end).map(|&size| total + size).filter(|&more| more <= max_bytes) {
            total = more;
            end += 1;
        }
        Some((start..end, total))
    })
}
