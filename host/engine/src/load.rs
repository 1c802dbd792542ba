//! Reads rows into outputs, live or shadow, with their ledgers and checkpoints.
//!
//! ```text
//! groups of equal checkpoints -> for each: the rows that are due again, then units of new rows
//!
//! a unit:  read --> filter, join --> steps --> sort  ==>  one commit for each output, in parallel
//! ```

mod bisect;
mod commit;
mod context;
mod digests;
mod due;
mod filter;
mod graph;
mod groups;
mod moves;
mod new_rows;
mod ordered;
mod preview;
mod probe;
mod read;
mod replace;
mod rows;
mod scan;
mod sent;
mod stored;
mod trace;
mod unit;

pub(crate) use context::RunContext;
pub(crate) use due::PAGE;
pub(crate) use groups::Goal;
pub(crate) use probe::SourceProbe;
pub(crate) use rows::parts_of;
pub use trace::SourceRows;
