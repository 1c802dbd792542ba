//! Sorts an output's rows by key and combines those with equal keys, in bounded memory.
//!
//! ```text
//! push -> buffer --full--> rank, sort, combine --shrank--> back to the buffer
//!                                   |
//!                                   v
//!                           runs in spill files --> windows of all runs --> rank, sort, combine --> next
//! ```
//!
//! Rows are never compared as such. Each key column's distinct values are ranked once, and the ranks are packed
//! into integers and sorted. Text stays dictionary-encoded throughout.

mod buffer;
mod combine;
mod dictionary;
mod error;
mod fold;
mod groups;
mod layout;
mod merge;
mod numeric;
mod order;
mod plugin;
mod rank;
mod shared_dictionary;
mod size;
mod sorter;
mod spill;
mod sum;
#[cfg(test)]
mod tests;

pub use buffer::concat;
pub use error::SortError;
pub use layout::{KeyColumn, Layout};
pub use plugin::PluginMerge;
pub use sorter::{Sorted, Sorter};
