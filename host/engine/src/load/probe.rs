//! Whether a source has anything past some checkpoints.

use std::collections::HashSet;

use millrace_postgres::{
    source::{Cursor, Position, Probe, Source, Tenant},
    store::Checkpoint,
};

use crate::error::Result;

/// A source as it was at one moment, set against some checkpoints.
pub(crate) struct SourceProbe {
    pub probe: Probe,
    /// Whether the checkpoints have anything to do other than to read new rows.
    pub has_backlog: bool,
    /// The furthest of them.
    pub highest: Option<Position>,
}

/// The position past which rows may be unread for any of so many outputs, of all tenants or `only` some.
pub(super) fn lowest(
    outputs: usize,
    checkpoints: &[Checkpoint],
    only: Option<&HashSet<Tenant>>,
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

impl SourceProbe {
    pub async fn take(
        source: &Source,
        outputs: usize,
        checkpoints: &[Checkpoint],
        only: Option<&HashSet<Tenant>>,
    ) -> Result<Self> {
        let cursor = source.cursor.as_ref().expect("only a source with a cursor is probed");
        let indexed = source.indexed_tenants().await?;
        let probe = source
            .probe(cursor, lowest(outputs, checkpoints, only, indexed.as_deref(), cursor), indexed.as_deref())
            .await?;
        Ok(Self {
            probe,
            has_backlog: of_tenants(checkpoints, only).iter().any(|checkpoint| checkpoint.has_unfinished),
            highest: checkpoints.iter().map(|checkpoint| checkpoint.position).max().flatten(),
        })
    }
}
