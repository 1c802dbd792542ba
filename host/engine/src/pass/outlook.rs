//! Whether a source has anything new, and how far it is safe to read.

use std::collections::HashSet;

use millrace_model::Type;
use millrace_postgres::{
    source::{Bound, Cursor, Memory, Position, Probe, Source, Tenant},
    store::Checkpoint,
};
use serde::{Deserialize, Serialize};

use crate::{Engine, Journal, Result, rebuild::OldestRows};

/// What the last run learnt about a source.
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

/// A source as it was at one moment, set against some checkpoints.
pub(crate) struct Outlook {
    pub probe: Probe,
    /// Whether the checkpoints have anything to do other than to read new rows.
    pub has_backlog: bool,
    /// The furthest of them.
    pub highest: Option<Position>,
}

/// The position past which rows may be unread for any of so many outputs, of all tenants or `only` some.
pub(super) fn lowest(
    outputs: usize,
    (checkpoints, only): (&[Checkpoint], Option<&HashSet<Tenant>>),
    indexed: Option<&[Tenant]>,
    cursor: &Cursor,
) -> Option<Position> {
    let known: HashSet<&Tenant> = checkpoints.iter().map(|checkpoint| &checkpoint.tenant).collect();
    let shared = checkpoints.iter().any(|checkpoint| checkpoint.shared);
    let all_known = shared || indexed.into_iter().flatten().all(|tenant| known.contains(tenant));
    let complete = all_known && checkpoints.len() == known.len() * outputs;
    let start = |checkpoint: &Checkpoint| if cursor.window > 0 { checkpoint.settled } else { checkpoint.position };
    of_tenants(checkpoints, only).into_iter().map(start).min().flatten().filter(|_| complete)
}

/// All of them if the tenants have none, since the run then looks for new tenants.
fn of_tenants<'a>(checkpoints: &'a [Checkpoint], only: Option<&HashSet<Tenant>>) -> Vec<&'a Checkpoint> {
    let only = only.filter(|only| checkpoints.iter().any(|checkpoint| only.contains(&checkpoint.tenant)));
    checkpoints.iter().filter(|checkpoint| only.is_none_or(|only| only.contains(&checkpoint.tenant))).collect()
}

impl Outlook {
    pub async fn of(source: &Source, cursor: &Cursor, outputs: usize, checkpoints: &[Checkpoint]) -> Result<Self> {
        Self::for_tenants(source, cursor, outputs, (checkpoints, None)).await
    }

    pub async fn for_tenants(
        source: &Source,
        cursor: &Cursor,
        outputs: usize,
        (checkpoints, only): (&[Checkpoint], Option<&HashSet<Tenant>>),
    ) -> Result<Self> {
        let indexed = source.indexed_tenants().await?;
        let probe = source
            .probe(cursor, lowest(outputs, (checkpoints, only), indexed.as_deref(), cursor), indexed.as_deref())
            .await?;
        Ok(Self {
            probe,
            has_backlog: of_tenants(checkpoints, only).iter().any(|checkpoint| checkpoint.has_unfinished),
            highest: checkpoints.iter().map(|checkpoint| checkpoint.position).max().flatten(),
        })
    }
}

impl Engine {
    /// Waits briefly for the source's writers, and says in the journal what is left unread.
    pub(crate) async fn bound(
        &self,
        source: &Source,
        cursor: &Cursor,
        probe: &Probe,
        memory: &mut Memory,
        journal: &Journal,
    ) -> Result<Bound> {
        // Files land one load at a time, in the order of their positions.
        if source.definition.files.is_some() {
            return Ok(Bound { through: probe.newest, held_by: None });
        }
        journal.doing("waiting for the source's writers");
        let bound = source.bound(cursor, probe, memory, self.tuning().writer_wait.0).await?;
        if let Some(holder) = &bound.held_by {
            journal.warn(format!("the newest rows of {} are left for a later run, because of {holder}", source.label));
        }
        if probe.future_rows {
            journal.warn(format!(
                "rows of {} are stamped in the future, and are read only when that time comes; check the source's `zone`",
                source.label
            ));
        }
        if probe.null_cursors > 0 {
            journal.warn(format!(
                "{} row(s) of {} are left out because `{}` is null",
                probe.null_cursors, source.label, cursor.name
            ));
        }
        Ok(bound)
    }
}
