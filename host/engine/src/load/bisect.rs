//! Finds the rows that are refused only once they are merged or loaded, such as by a check constraint or because a
//! sum overflows. By then no row can be told from the others, so:
//!
//! ```text
//! a unit is refused -> its rows wait in the ledger -> they are read again in halves -> single rows are set aside
//! ```
//!
//! Each step is an ordinary commit, so a run may end between any two.

use std::{ops::ControlFlow, sync::Arc};

use itertools::Itertools;
use millrace_model::definition::OnError;
use millrace_postgres::{Error as DatabaseError, source::Rows, store::MissingParent};

use super::{
    context::RunContext,
    groups::Group,
    rows::parts_of,
    unit::{CommitUnit, Diversion},
};
use crate::error::{Error, Result};

impl RunContext {
    /// As [`Self::commit_unit`], but follows `on_error` for any refusal. Breaks if the checkpoints must be grouped anew.
    pub(super) async fn commit_or_bisect(&self, group: &mut Group, unit: CommitUnit) -> Result<ControlFlow<()>> {
        let tried = self.commit_unit(group, &unit).await;
        self.bisect_if_refused(group, unit, tried).await
    }

    /// The same, for a unit that has been `tried` once.
    pub(super) async fn bisect_if_refused(
        &self,
        group: &mut Group,
        unit: CommitUnit,
        tried: Result<()>,
    ) -> Result<ControlFlow<()>> {
        if self.plan.definition.on_error == OnError::Fail {
            let rows = self.show_range(unit.rows.as_ref());
            let error = match tried {
                Err(Error::Database(error @ DatabaseError::Sql { .. })) if error.is_data() => error,
                other => return other.map(ControlFlow::Continue),
            };
            if error.is_too_long() {
                Box::pin(self.fail_at_long_row(group, &unit, &error)).await?;
            }
            return Err(match rows {
                Some(at) => Error::Data { at, cause: error.to_string() },
                None => error.into(),
            });
        }
        let mut parts = vec![unit];
        let mut tried = Some(tried);
        while let Some(unit) = parts.pop() {
            let tried = match tried.take() {
                Some(tried) => tried,
                None => self.commit_unit(group, &unit).await,
            };
            let error = match tried {
                Ok(()) => continue,
                Err(error @ Error::Data { .. }) => error,
                Err(Error::Database(error @ DatabaseError::Sql { .. })) if error.is_data() => error.into(),
                Err(error) => return Err(error),
            };
            if unit.retried.is_empty() || group.members.len() > 1 {
                return self.defer(group, unit).await.map(ControlFlow::Break);
            } else if unit.retried.len() == 1 {
                self.commit_unit(group, &CommitUnit { diversion: Some(Diversion::SetAside(Arc::new(error))), ..unit })
                    .await?;
            } else {
                parts.extend(halves(unit));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Fails with the name of the first row that is too long for a table or its index, if there is one. Only the
    /// server knows how well a value compresses, so parts of the unit are loaded and rolled back.
    async fn fail_at_long_row(&self, group: &Group, unit: &CommitUnit, error: &DatabaseError) -> Result<()> {
        const FIRST_PART_ROWS: u64 = 1024;
        let Some(rows) = &unit.rows else { return Ok(()) };
        for member in group.members.iter().filter(|member| member.output.sink.table().is_some()) {
            let alone = std::slice::from_ref(&member.output);
            let mut part = 0..FIRST_PART_ROWS;
            let mut is_near = false;
            loop {
                let trial = CommitUnit { part: Some(part.clone()), ..unit.clone() };
                let gathered = self.gather(alone, &trial, rows).await?.remove(0);
                let size = part.end - part.start;
                // It is rolled back when it is dropped.
                let mut tx = self.cx.store.begin().await?;
                part = match self.write(&mut tx, member, gathered).await {
                    Ok(balance) if balance.rows_read > 0 => part.end..part.end + if is_near { size } else { size * 2 },
                    Err(Error::Database(refusal)) if refusal.is_too_long() && size > 1 => {
                        is_near = true;
                        part.start..part.start + size / 2
                    }
                    Err(Error::Database(refusal)) if refusal.is_too_long() => {
                        let named = CommitUnit { diversion: Some(Diversion::Fail(error.to_string())), ..trial };
                        return self.gather(alone, &named, rows).await.map(drop);
                    }
                    _ => break,
                };
            }
        }
        Ok(())
    }

    /// Has the unit's rows wait, for each output that did not commit them.
    async fn defer(&self, group: &mut Group, unit: CommitUnit) -> Result<()> {
        let current = self.checkpoints().await?;
        for member in std::mem::take(&mut group.members) {
            let first = &member.checkpoints[0];
            if current.iter().any(|checkpoint| (checkpoint.id, checkpoint.revision) == (first.id, first.revision)) {
                // With a ledger like no other's, the output shares no read, and a refusal is its own.
                let parent = MissingParent { parent: format!("#output {}", member.output.id), parent_key: "[]".into() };
                let unit = CommitUnit { diversion: Some(Diversion::Wait(parent)), ..unit.clone() };
                self.commit_unit(&mut Group { members: vec![member], ..*group }, &unit).await?;
            }
        }
        Ok(())
    }

    fn show_range(&self, rows: Option<&Rows>) -> Option<String> {
        let (Rows::Range { after, through }, cursor) = (rows?, self.plan.source.cursor.as_ref()?) else { return None };
        let after = after.map_or(String::new(), |after| format!("after {} and ", after.show(&cursor.ty)));
        Some(format!("among the rows with {} {after}up to {}", cursor.name, through.show(&cursor.ty)))
    }
}

/// The later half of some rows from the ledger, then the earlier.
fn halves(mut unit: CommitUnit) -> [CommitUnit; 2] {
    let mut earlier = unit.retried.drain().collect_vec();
    earlier.sort_by(|(one, ours), (other, theirs)| (ours.position, one).cmp(&(theirs.position, other)));
    unit.rows = None;
    [earlier.split_off(earlier.len() / 2), earlier].map(|due| CommitUnit {
        rows: Some(Rows::Listed(due.iter().map(|(identity, _)| parts_of(identity)).collect())),
        retried: due.into_iter().collect(),
        ..unit.clone()
    })
}
