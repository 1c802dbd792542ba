//! Where a source of files stands, as the API shows it.

use chrono::{DateTime, Utc};
use millrace_engine::{self as engine, store::inbox};
use serde::Serialize;
use utoipa::ToSchema;

/// How many files went to each folder, and what needs attention.
#[derive(Serialize, ToSchema)]
pub struct InboxStatus {
    done: i64,
    imperror: i64,
    skipped: i64,
    /// Of all those, how many have yet to leave the inbox.
    unmoved: i64,
    /// The first that are not closed, and the latest that is.
    intervals: Vec<Interval>,
    /// The latest that went to `imperror/` and have not been loaded since.
    refused: Vec<RefusedFile>,
}

#[derive(Serialize, ToSchema)]
pub struct Interval {
    starts_at: DateTime<Utc>,
    /// `open`, `loaded` or `closed`.
    state: String,
    /// The collectors that have delivered.
    delivered: Vec<String>,
    missing: Vec<String>,
    rows: i64,
    duplicates: i64,
    opened_at: DateTime<Utc>,
    closed_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, ToSchema)]
pub struct RefusedFile {
    collector: String,
    name: String,
    cause: String,
}

impl From<engine::InboxStatus> for InboxStatus {
    fn from(status: engine::InboxStatus) -> Self {
        let inbox::FileCounts { done, imperror, skipped, unmoved } = status.counts;
        let intervals = status.intervals.into_iter().map(|it| {
            let inbox::Interval { starts_at, state, delivered, missing, rows, duplicates, opened_at, closed_at } = it;
            Interval { starts_at, state, delivered, missing, rows, duplicates, opened_at, closed_at }
        });
        let refused = status.refused.into_iter().map(|it| RefusedFile {
            collector: it.collector,
            name: it.name,
            cause: it.cause,
        });
        Self { done, imperror, skipped, unmoved, intervals: intervals.collect(), refused: refused.collect() }
    }
}
