//! Sums up the rows that go to an output's steps, so that reading them again shows what has changed. No I/O.
//!
//! A row is hashed after `where`, `computed` and the joins. So one comparison finds an update, a delete, a row behind
//! the checkpoint, a changed parent, and an expression that now gives something else.

mod compare;
mod digester;
mod hash;

pub(crate) use compare::{Compared, compare, merge_small, should_merge};
pub(crate) use digester::{Digested, Digester};
pub(crate) use hash::row_hashes;
