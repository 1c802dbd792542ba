//! Where a pipeline's rows come from.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Selection, ShardEntry};
use crate::{Span, Template, Zone};

/// A table or query, and the parent tables joined to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// The URL of the database to read. Default, or if empty: the metrics database.
    #[serde(default)]
    pub database: Option<Template>,
    /// In place of `database`, the databases that the source is split over: each a URL, or a table.
    #[serde(default)]
    pub shards: Vec<ShardEntry>,
    /// With `shards` and `identity`, how long after it is read a row may still move to another shard. Default: for ever.
    #[serde(default)]
    pub moves_within: Option<Span>,
    /// The table or view that drives the pipeline, named as in SQL.
    #[serde(default)]
    pub table: Option<String>,
    /// A query to read in place of a table.
    #[serde(default)]
    pub query: Option<String>,
    /// Files to read in place of a table, such as `inbox/*.csv`.
    #[serde(default)]
    pub files: Option<super::Files>,
    /// How rows change.
    #[serde(default)]
    pub mode: Mode,
    /// The integer, timestamp or version 7 uuid that rises as rows are added, or in mode `updated` as they change.
    #[serde(default)]
    pub cursor: Option<String>,
    /// Vouches that the database's sequence or clock fills the cursor of a query, view or computed column, where
    /// `check` cannot see that. It changes only what `check` says.
    #[serde(default)]
    pub trust_cursor: bool,
    /// What rows whose cursor is null do to a run.
    #[serde(default)]
    pub null_cursor: NullCursor,
    /// The columns that identify a row. Default: the table's primary key. With `shards`, declare them to have a
    /// row that moves count once; they must then be unique across all shards.
    #[serde(default)]
    pub identity: Vec<String>,
    /// The column that says when a row happened; needed for `--from`, `--to` and retention.
    #[serde(default)]
    pub time: Option<String>,
    /// The column whose values each have their own checkpoint, retention and reset.
    #[serde(default)]
    pub tenant: Option<String>,
    /// What becomes of the figures of rows that leave the source. Default: those of a purge stay, and others follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletes: Option<Deletes>,
    /// An SQL condition that rows must meet.
    #[serde(default, rename = "where")]
    pub condition: Option<String>,
    /// Of the rows that agree in these columns, only the first by the cursor counts. One with a null in them always does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dedupe: Vec<String>,
    /// Further columns, each an SQL expression over the table's. One with a column's name replaces it.
    #[serde(default)]
    pub computed: IndexMap<String, String>,
    /// The zone of the writers' clock, for timestamps without one, and the zone in which `computed`, `where`, views
    /// and queries run. Default: UTC.
    #[serde(default)]
    pub zone: Option<Zone>,
    /// How old a row must be before it is read.
    #[serde(default)]
    pub delay: Span,
    /// How far behind the checkpoint each run looks again for late rows: a time, or a number of ids.
    #[serde(default)]
    pub window: Option<Window>,
    /// Whether it is meant that row-level security hides rows of the source from Millrace. Default: that is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_row_security: bool,
    /// Parent tables whose columns are added to each row, in order.
    #[serde(default)]
    pub joins: Vec<Join>,
}

/// How a source's rows change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// New rows have a higher cursor. Other changes are found by checking, and repaired.
    #[default]
    Append,
    /// Rows change, and their cursor rises when they do.
    Updated,
    /// There is no cursor: each run reads everything and writes what differs.
    Full,
    /// There is no cursor: PostgreSQL's log says which rows were inserted, updated or deleted.
    Changes,
}

/// What becomes of the figures of rows that leave the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Deletes {
    /// They go too, also after a purge or with a parent.
    Follow,
    /// They stay, and their buckets are sealed.
    Keep,
}

/// What the feed of a source can report. Planning goes by this, and not by the mode.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// That rows which were read before have changed.
    pub updates: bool,
    /// That rows have gone. The figures then follow; otherwise such rows stay counted.
    pub deletes: bool,
    /// Which rows those are.
    pub keys: bool,
}

impl Capabilities {
    /// Only PostgreSQL's log does.
    pub fn names_deleted_rows(self) -> bool {
        self.deletes && self.keys
    }
}

impl Source {
    /// Whether it is read from a database by its cursor or its log, so that what was counted can be checked against it.
    pub fn is_checked(&self) -> bool {
        self.files.is_none() && self.mode != Mode::Full
    }

    /// Whether every row that leaves the source, or whose parent does, leaves the figures.
    pub fn follows_deletes(&self) -> bool {
        self.capabilities().deletes || self.deletes == Some(Deletes::Follow)
    }

    pub fn capabilities(&self) -> Capabilities {
        match self.mode {
            Mode::Append => Capabilities { updates: false, deletes: false, keys: false },
            Mode::Updated => Capabilities { updates: true, deletes: false, keys: true },
            Mode::Full => Capabilities { updates: true, deletes: true, keys: false },
            Mode::Changes => Capabilities { updates: true, deletes: true, keys: true },
        }
    }
}

/// What rows whose cursor is null do to a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NullCursor {
    /// The run fails.
    #[default]
    Fail,
    /// They are counted and left out.
    Skip,
}

/// A distance along a cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Window {
    Ids(u32),
    Time(Span),
}

/// A parent table. It must have at most one row for each key, or with `as_of` for each key and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Join {
    /// The table or view, named as in SQL.
    #[serde(default)]
    pub table: Option<String>,
    /// A query to join in place of a table.
    #[serde(default)]
    pub query: Option<String>,
    /// Pairs of a row's column, or `coalesce(a, b)` of several, and the parent's column that must equal it.
    /// A row with a null here names no parent, and goes on with nulls.
    pub on: IndexMap<String, String>,
    /// One pair of a row's time and the parent's column that says from when it holds. A row gets the parent with the
    /// greatest value there that is not after its own.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub as_of: IndexMap<String, String>,
    /// The parent's columns to add, each `name` or `name as other`.
    #[serde(default)]
    pub columns: Vec<Selection>,
    /// What happens to a row whose parent is not there.
    #[serde(default)]
    pub missing: Missing,
    /// How long a row waits, counted from the source's `time` if it has one.
    #[serde(default = "one_hour")]
    pub wait: Span,
    /// What happens to a row when its wait is over. With `wait` it goes on waiting, and is reported as overdue.
    #[serde(default)]
    pub expired: Missing,
    /// Whether a row keeps the parent's values that it was loaded with. Default: the figures follow the parent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub history: bool,
    /// Whether it is meant that row-level security hides rows of the parent from Millrace. Default: that is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_row_security: bool,
}

/// What happens to a row whose parent is not there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// It waits for the parent, without holding back other rows.
    #[default]
    Wait,
    /// It goes on with nulls for the parent's columns.
    Null,
    /// It is ignored.
    Drop,
}

fn one_hour() -> Span {
    Span::seconds(3600)
}
