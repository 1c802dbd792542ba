//! Everything that Millrace says to PostgreSQL: reading sources, loading tables, and keeping its own state.

mod catalog;
mod connect;
mod database;
mod error;
pub mod expiry;
mod horizon;
mod profile;
mod query;
pub mod sink;
mod snapshot;
pub mod source;
pub mod sql;
pub mod store;
mod transaction;

pub use catalog::{SqlColumn, SqlType};
pub use database::{Database, Process, Role, Session};
pub use error::{Doing, Error, Result};
pub use horizon::Horizon;
pub use profile::{Functions, TableProfile, Variety};
pub use query::TextRows;
pub use sqlx::PgConnection as Connection;
pub use transaction::Transaction;
