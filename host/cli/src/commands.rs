//! One module for each command.

pub mod abort;
pub mod apply;
pub mod check;
pub mod demo;
pub mod diff;
pub mod explain;
pub mod init;
pub mod keys;
pub mod plugin;
pub mod retention;
pub mod run;
pub mod runs;
pub mod schedule;
pub mod serve;
pub mod set_aside;
pub mod sql;
pub mod status;
pub mod verify;
