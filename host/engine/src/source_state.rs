//! What the last run learnt about a source. It is stored as JSON.

use millrace_model::Type;
use millrace_postgres::source::{Memory, OldestRow};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SourceState {
    pub memory: Memory,
    pub cursor_type: Option<Type>,
    /// What kept it from the newest rows.
    pub held_by: Option<String>,
    /// How many rows it left out for their null cursor.
    pub null_cursors: i64,
    /// The server and database that it was first read from.
    pub database: Option<(i64, String)>,
    /// Set where a purge must be noticed.
    pub oldest: Option<OldestRows>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OldestRows {
    /// A fingerprint of the source, and of the columns that the rows are known by.
    pub of: String,
    pub rows: Vec<OldestRow>,
}
