//! Reads again the rows in the ledger that are due: their parent has come, their wait is over, or they are replayed.

use std::ops::ControlFlow;

use itertools::Itertools;
use millrace_model::definition::Missing;
use millrace_postgres::{
    source::{Rows, Source},
    store::MissingParent,
};

use super::{context::RunContext, groups::Group, rows::parts_of, unit::CommitUnit};
use crate::error::{Error, Result};

/// How many parents are looked for, and how many rows are read again, at a time.
pub(crate) const PAGE: usize = 100_000;

impl RunContext {
    /// Whether any row in the ledger may be due.
    pub async fn has_due_rows(&self) -> Result<bool> {
        let store = &self.cx.store;
        let source = &self.plan.source;
        let ids = self.checkpoints().await?.iter().filter(|c| c.has_unfinished).map(|c| c.id).collect_vec();
        if ids.is_empty() {
            return Ok(false);
        }
        let parents = store.ledger().missing_parents(&ids, None, PAGE).await?;
        let arrived = arrived(source, &parents).await?;
        Ok(parents.len() == PAGE
            || !store.ledger().due(&ids, &arrived, &expiring_joins(source), "", 1).await?.is_empty())
    }

    /// Asks for each missing parent once, so that rows which go on waiting are not read at all.
    pub(super) async fn retry_due_rows(&self, group: &mut Group) -> Result<ControlFlow<()>> {
        let unfinished = group.members[0].checkpoints.iter().filter(|checkpoint| checkpoint.has_unfinished);
        let (ids, tenants): (Vec<_>, Vec<_>) =
            unfinished.map(|checkpoint| (checkpoint.id, checkpoint.tenant.clone())).unzip();
        if ids.is_empty() {
            return Ok(ControlFlow::Continue(()));
        }
        let store = &self.cx.store;
        let source = &self.plan.source;
        let expiring = expiring_joins(source);
        let mut parents = store.ledger().missing_parents(&ids, None, PAGE).await?;
        loop {
            let arrived = arrived(source, &parents).await?;
            let mut after = String::new();
            loop {
                let due = store.ledger().due(&ids, &arrived, &expiring, &after, PAGE).await?;
                let Some((last, _)) = due.last() else { break };
                after = last.clone();
                let identities = due.iter().map(|(identity, _)| parts_of(identity)).collect_vec();
                if identities.iter().any(|parts| parts.len() != source.identity.len()) {
                    return Err(Error::Refused(format!(
                        "the key of {} has changed, so its rows that wait or were set aside cannot be found\n  \
                         help: rebuild with `millrace run {} --reset`",
                        source.label, self.plan.name
                    )));
                }
                let unit = CommitUnit {
                    rows: Some(Rows::Listed(identities)),
                    tenants: self.plan.tenant().map(|_| tenants.clone()),
                    position: group.position,
                    settled: group.settled,
                    retried: due.into_iter().collect(),
                    ..CommitUnit::default()
                };
                if self.commit_or_bisect(group, unit).await?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            if parents.len() < PAGE {
                return Ok(ControlFlow::Continue(()));
            }
            parents = store.ledger().missing_parents(&ids, parents.last(), PAGE).await?;
        }
    }
}

/// The labels of the joins at which a wait can be over.
fn expiring_joins(source: &Source) -> Vec<String> {
    source.joins.iter().filter(|join| join.definition.expired != Missing::Wait).map(|join| join.label.clone()).collect()
}

/// Those of the parents that are there now, or that the definition no longer waits for.
async fn arrived(source: &Source, parents: &[MissingParent]) -> Result<Vec<MissingParent>> {
    let mut arrived = Vec::new();
    for (label, missing) in parents.iter().into_group_map_by(|missing| &missing.parent) {
        match source.joins.iter().find(|join| join.label == *label && join.definition.missing == Missing::Wait) {
            Some(join) => {
                let keys: Vec<Vec<String>> = missing.iter().map(|missing| parts_of(&missing.parent_key)).collect();
                arrived.extend(
                    join.existing(source.database(), &keys).await?.into_iter().map(|index| missing[index].clone()),
                );
            }
            None => arrived.extend(missing.into_iter().cloned()),
        }
    }
    Ok(arrived)
}
