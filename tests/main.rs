//! The end-to-end tests: the built binary against a real PostgreSQL. One binary, so that it is linked once.

mod api;
mod authoring;
mod cases;
mod codec;
mod collectors;
mod commands;
mod compatibility;
mod connections;
mod console;
mod drill4j;
mod exports;
mod full_disk;
mod harness;
mod incremental;
mod manual;
mod nodes;
mod publishing;
mod races;
mod reset;
mod retention;
mod sandbox;
mod schedule_command;
mod scheduler;
mod shards;
mod standard_plugins;
pub mod support;
mod web_traffic;
