//! What one read covers.

use std::{ops::Range, sync::Arc};

use hashbrown::HashMap;
use millrace_model::Tenant;
use millrace_postgres::{
    source::{Position, Rows},
    store::{DueRow, MissingParent},
};

use crate::error::Error;

/// Rows to read, and where they leave the checkpoints. Each output commits all of them or none.
#[derive(Clone, Default)]
pub(super) struct CommitUnit {
    /// None if there are known to be none.
    pub rows: Option<Rows>,
    /// About how many there are, if that is known.
    pub expected_rows: Option<u64>,
    /// Whose rows to read. Default: everyone's.
    pub tenants: Option<Vec<Tenant>>,
    pub position: Option<Position>,
    pub settled: Option<Position>,
    /// Whether it covers a window, some of whose rows were read before.
    pub looks_back: bool,
    /// Rows that are read again, by identity.
    pub retried: HashMap<String, DueRow>,
    /// Whether the rows are only compared with their digests.
    pub is_scan: bool,
    /// Whether the rows have been counted, and are in the digests.
    pub is_repeat: bool,
    pub diversion: Option<Diversion>,
    /// Only the rows at these places, by cursor and identity. Such a unit is tried, and never committed.
    pub part: Option<Range<u64>>,
}

/// Where all of a unit's rows go in place of the steps.
#[derive(Clone)]
pub(super) enum Diversion {
    /// They wait for a parent that no join has, and so are due at once.
    Wait(MissingParent),
    SetAside(Arc<Error>),
    /// The first fails the read, with its name and this cause.
    Fail(String),
}
