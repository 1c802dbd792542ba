//! What the last run learnt about a source. It is stored as JSON.

use millrace_model::Type;
use millrace_postgres::source::Memory;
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
}
