//! The places other than PostgreSQL where rows come from and go to.

pub mod files;
