//! One module for each command.

pub mod plugin;
pub mod schedule;
