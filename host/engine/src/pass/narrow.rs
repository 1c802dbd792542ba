//! Finds the rows that are refused only once they are merged or loaded, such as by a check constraint or because a
//! sum overflows. By then no row can be told from the others, so:
//!
//! ```text
//! a slice is refused -> its rows wait in the ledger -> they are read again in halves -> single rows are set aside
//! ```
//!
//! Each step is an ordinary commit, so a run may end between any two.

use std::{ops::ControlFlow, sync::Arc};

use itertools::Itertools;
use millrace_model::definition::OnError;
use millrace_postgres::{
    Error as DatabaseError,
    source::Rows,
    store::{Checkpoint, MissingParent},
};

use super::{Goal, Group, Pass, Slice, groups, rows::parts_of};
use crate::{Error, Result};

/// Where all of a slice's rows go in place of the steps.
#[derive(Clone)]
pub(super) enum Diversion {
    /// They wait for a parent that no join has, and so are due at once.
    Wait(MissingParent),
    SetAside(Arc<Error>),
    /// The first fails the read, with its name and this cause.
    Fail(String),
}

impl Pass {
    /// As [`Self::slice`], but follows `on_error` for any refusal. Breaks if the checkpoints must be grouped anew.
    pub(super) async fn slice_or_narrow(&self, group: &mut Group, slice: Slice) -> Result<ControlFlow<()>> {
        if self.plan.definition.on_error == OnError::Fail {
            let rows = self.show_range(slice.rows.as_ref());
            let error = match self.slice(group, slice.clone()).await {
                Err(Error::Database(error @ DatabaseError::Sql { .. })) if error.is_data() => error,
                other => return other.map(ControlFlow::Continue),
            };
            if error.is_too_long() {
                Box::pin(self.fail_at_long_row(group, &slice, &error)).await?;
            }
            return Err(match rows {
                Some(at) => Error::Data { at, cause: error.to_string() },
                None => error.into(),
            });
        }
        let mut parts = vec![slice];
        while let Some(slice) = parts.pop() {
            let error = match self.slice(group, slice.clone()).await {
                Ok(()) => continue,
                Err(error @ Error::Data { .. }) => error,
                Err(Error::Database(error @ DatabaseError::Sql { .. })) if error.is_data() => error.into(),
                Err(error) => return Err(error),
            };
            if slice.retried.is_empty() || group.members.len() > 1 {
                return self.defer(group, slice).await.map(ControlFlow::Break);
            } else if slice.retried.len() == 1 {
                self.slice(group, Slice { diversion: Some(Diversion::SetAside(Arc::new(error))), ..slice }).await?;
            } else {
                parts.extend(halves(slice));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Commits one slice under each of the checkpoints, and sets aside what is refused before it returns.
    pub(super) async fn slice_for_each(&self, slice: Slice, checkpoints: Vec<Checkpoint>) -> Result<()> {
        let grouped = |checkpoints| groups::of(checkpoints, &self.sinks, &Goal::Through(None));
        for mut group in grouped(checkpoints) {
            // Where it breaks, each of the group's outputs has committed the rows, or has them waiting.
            _ = self.slice_or_narrow(&mut group, slice.clone()).await?;
        }
        let mut regroup = self.plan.definition.on_error == OnError::SetAside;
        while std::mem::take(&mut regroup) {
            for mut group in grouped(self.checkpoints().await?) {
                regroup |= self.retry_due_rows(&mut group).await?.is_break();
            }
        }
        Ok(())
    }

    /// Fails with the name of the first row that is too long for a table or its index, if there is one. Only the
    /// server knows how well a value compresses, so parts of the slice are loaded and rolled back.
    async fn fail_at_long_row(&self, group: &Group, slice: &Slice, error: &DatabaseError) -> Result<()> {
        const FIRST_PART_ROWS: u64 = 1024;
        let Some(rows) = &slice.rows else { return Ok(()) };
        for member in group.members.iter().filter(|member| member.sink.table().is_some()) {
            let alone = Group { members: vec![member.clone()], ..*group };
            let mut part = 0..FIRST_PART_ROWS;
            let mut is_near = false;
            loop {
                let trial = Slice { part: Some(part.clone()), ..slice.clone() };
                let gathered = self.gather(&alone, &trial, rows.clone()).await?.remove(0);
                let size = part.end - part.start;
                part = match self.try_load(member, &trial, gathered).await {
                    Ok(balance) if balance.rows_read > 0 => part.end..part.end + if is_near { size } else { size * 2 },
                    Err(Error::Database(refusal)) if refusal.is_too_long() && size > 1 => {
                        is_near = true;
                        part.start..part.start + size / 2
                    }
                    Err(Error::Database(refusal)) if refusal.is_too_long() => {
                        let named = Slice { diversion: Some(Diversion::Fail(error.to_string())), ..trial };
                        return self.gather(&alone, &named, rows.clone()).await.map(drop);
                    }
                    _ => break,
                };
            }
        }
        Ok(())
    }

    /// Has the slice's rows wait, for each output that did not commit them.
    async fn defer(&self, group: &mut Group, slice: Slice) -> Result<()> {
        let current = self.checkpoints().await?;
        for member in std::mem::take(&mut group.members) {
            let first = &member.checkpoints[0];
            if current.iter().any(|checkpoint| (checkpoint.id, checkpoint.revision) == (first.id, first.revision)) {
                // With a ledger like no other's, the output shares no read, and a refusal is its own.
                let parent = MissingParent { parent: format!("#output {}", member.sink.id), parent_key: "[]".into() };
                let slice = Slice { diversion: Some(Diversion::Wait(parent)), ..slice.clone() };
                self.slice(&mut Group { members: vec![member], ..*group }, slice).await?;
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
fn halves(mut slice: Slice) -> [Slice; 2] {
    let mut earlier = slice.retried.drain().collect_vec();
    earlier.sort_by(|(one, ours), (other, theirs)| (ours.position, one).cmp(&(theirs.position, other)));
    slice.rows = None;
    [earlier.split_off(earlier.len() / 2), earlier].map(|due| Slice {
        rows: Some(Rows::Listed(due.iter().map(|(identity, _)| parts_of(identity)).collect())),
        retried: due.into_iter().collect(),
        ..slice.clone()
    })
}
