//! Decides which of the rows that were read go on to the steps, and joins them to their parents.

use std::{sync::Arc, time::Instant};

use arrow::array::{AsArray, Int64Array};
use chrono::{DateTime, Utc};
use millrace_model::{
    Batch, Column, Field, Type,
    definition::{Missing, Mode, OnError},
};
use millrace_postgres::{
    source::{Chunk, Join, Joiner, KEEP, RowError, TENANT, Unmatched},
    store::{Balance, Entry, EntryKind, MissingParent},
};
use tokio::sync::mpsc;

use super::{
    Pass, Slice,
    moves::Moves,
    narrow::Diversion,
    rows::{ROW, joined},
};
use crate::{Error, Result, fault, journal::Work};

/// What one batch of the source leaves for the steps, and for every output's books.
pub(super) struct Fed {
    /// The rows that go on, numbered in [`ROW`].
    pub batch: Batch,
    /// Counts rows read, waiting and set aside.
    pub balance: Balance,
    pub entries: Vec<Entry>,
    /// In mode `updated`, every row that was read, whether it goes on or not.
    pub changed: Option<Batch>,
}

pub(super) struct Feed<'a> {
    pass: &'a Pass,
    slice: &'a Slice,
    joiner: Joiner<'a>,
    moves: Option<Moves<'a>>,
    /// The columns that are still needed after the joins.
    kept: &'a [String],
    now: DateTime<Utc>,
    numbered: i64,
    read: Work,
}

impl<'a> Feed<'a> {
    pub fn new(
        pass: &'a Pass,
        (slice, moves): (&'a Slice, Option<Moves<'a>>),
        joiner: Joiner<'a>,
        kept: &'a [String],
        now: DateTime<Utc>,
    ) -> Self {
        Self { pass, slice, joiner, moves, kept, now, numbered: 0, read: Work::default() }
    }

    /// Stops early if `fed` is closed.
    pub async fn run(&mut self, mut chunks: mpsc::Receiver<Chunk>, fed: &mpsc::Sender<Option<Fed>>) -> Result<()> {
        while let Some(chunk) = chunks.recv().await {
            fault::point("source.batch").await?;
            if fed.send(Some(self.admit(chunk).await?)).await.is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Gives how much was read.
    pub async fn end(self) -> Result<Work> {
        self.joiner.end().await?;
        Ok(self.read)
    }

    async fn admit(&mut self, Chunk { batch, bytes, errors }: Chunk) -> Result<Fed> {
        let plan = &self.pass.plan;
        let mut fed = Fed { batch, balance: Balance::default(), entries: Vec::new(), changed: None };
        let mut goes_on = self.unseen(&mut fed)?;
        fed.balance.rows_read = goes_on.iter().filter(|&&new| new).count() as u64;
        self.pass.journal.read(fed.balance.rows_read as usize, bytes);
        self.read.rows += fed.balance.rows_read;
        self.read.bytes += bytes as u64;

        if let Some((_, keep)) = fed.batch.get(KEEP) {
            goes_on.iter_mut().enumerate().for_each(|(row, on)| *on &= keep.values.as_boolean().value(keep.entry(row)));
            fed.changed = Some(fed.batch.clone());
        }
        if let Some(moves) = &mut self.moves {
            moves.pass_over(&fed, &mut goes_on).await?;
        }
        self.refuse(errors, &mut fed, &mut goes_on)?;
        self.withhold(&mut fed, &mut goes_on)?;
        if let Some(Diversion::Wait(_)) = &self.slice.diversion {
            // What is stored for these rows stays until they are read again, and can then be updated in place.
            fed.changed = fed.changed.map(|changed| changed.filter(|row| !goes_on[row]));
        }
        fed.batch = fed.batch.filter(|row| goes_on[row]);
        if let Some(diversion) = &self.slice.diversion {
            self.divert(diversion, &mut fed)?;
        }

        for (index, join) in plan.source.joins.iter().enumerate() {
            let started = Instant::now();
            let found = self.joiner.join(index, &fed.batch).await?;
            fed.batch = found.batch;
            let mut goes_on = vec![true; fed.batch.rows()];
            self.refuse(found.failed, &mut fed, &mut goes_on)?;
            self.hold_back(join, &found.unmatched, &mut fed, &mut goes_on)?;
            if goes_on.contains(&false) {
                fed.batch = fed.batch.filter(|row| goes_on[row]);
            }
            let rows = if index == 0 { fed.balance.rows_read } else { 0 };
            self.pass.journal.stage(
                None,
                "join",
                Work { elapsed: started.elapsed(), busy: started.elapsed(), rows, bytes: 0 },
            );
        }

        if let Some(moves) = &self.moves {
            moves.count(&mut fed)?;
        }
        let rows = fed.batch.rows();
        let numbers = Column::plain(Arc::new(Int64Array::from_iter_values(self.numbered..self.numbered + rows as i64)));
        self.numbered += rows as i64;
        let kept = fed.batch.retain(|field| field.name == TENANT || self.kept.contains(&field.name));
        fed.batch = kept.with_columns(&Batch::from_pairs([(Field::new(ROW, Type::Int64), numbers)], rows));
        Ok(fed)
    }

    /// For each row, whether no earlier run has read it. Notes the rows that the next run's window will cover.
    fn unseen(&self, fed: &mut Fed) -> Result<Vec<bool>> {
        let (plan, slice) = (&self.pass.plan, self.slice);
        let mut unseen = vec![true; fed.batch.rows()];
        // Overwriting a row with itself does no harm, and a row that was seen may have changed since.
        if plan.definition.source.mode != Mode::Append
            || slice.retried.is_empty() && slice.seen.is_empty() && slice.settled == slice.position
        {
            return Ok(unseen);
        }
        for (row, unseen) in unseen.iter_mut().enumerate() {
            let position = plan.position_of(&fed.batch, row);
            if !slice.retried.is_empty() {
                // A row that was written anew further on is counted when the cursor reaches it.
                let due = slice.retried.get(&plan.identity_of(&fed.batch, row)?);
                *unseen = due.is_none_or(|due| position <= due.position);
            } else if !slice.seen.is_empty() || position > slice.settled {
                let identity = Entry::seen_as(&plan.identity_of(&fed.batch, row)?, position);
                *unseen = !slice.seen.contains(&identity);
                if *unseen && position > slice.settled {
                    fed.entries.push(Entry { identity, ..plan.entry(&fed.batch, row, EntryKind::Seen)? });
                }
            }
        }
        Ok(unseen)
    }

    /// Follows `on_error` for the rows that cannot be read.
    fn refuse(&self, errors: Vec<RowError>, fed: &mut Fed, goes_on: &mut [bool]) -> Result<()> {
        let plan = &self.pass.plan;
        for RowError { row, cause } in errors {
            if std::mem::take(&mut goes_on[row]) {
                let error = Error::Data { at: format!("reading {}", plan.show_row(&fed.batch, row)), cause };
                if plan.definition.on_error == OnError::Fail {
                    return Err(error);
                }
                fed.entries.push(plan.set_aside(&fed.batch, row, &error)?);
                fed.balance.rows_set_aside += 1;
            }
        }
        Ok(())
    }

    fn withhold(&self, fed: &mut Fed, goes_on: &mut [bool]) -> Result<()> {
        let Pass { plan, withheld, .. } = self.pass;
        for (row, goes_on) in goes_on.iter_mut().enumerate().filter(|(_, on)| **on && !withheld.is_empty()) {
            if let Some(parent) = withheld.get(&plan.identity_of(&fed.batch, row)?) {
                fed.entries.push(plan.entry(
                    &fed.batch,
                    row,
                    EntryKind::Waiting { parent: parent.clone(), due_at: self.now },
                )?);
                fed.balance.rows_waiting += 1;
                *goes_on = false;
            }
        }
        Ok(())
    }

    fn divert(&self, diversion: &Diversion, fed: &mut Fed) -> Result<()> {
        let (plan, batch) = (&self.pass.plan, &fed.batch);
        for row in 0..batch.rows() {
            let (entry, count) = match diversion {
                Diversion::Wait(parent) => {
                    let kind = EntryKind::Waiting { parent: parent.clone(), due_at: self.now };
                    (plan.entry(batch, row, kind)?, &mut fed.balance.rows_waiting)
                }
                Diversion::SetAside(error) => (plan.set_aside(batch, row, error)?, &mut fed.balance.rows_set_aside),
                Diversion::Fail(cause) => {
                    return Err(Error::Data { at: format!("at {}", plan.show_row(batch, row)), cause: cause.clone() });
                }
            };
            fed.entries.push(entry);
            *count += 1;
        }
        fed.batch = fed.batch.filter(|_| false);
        Ok(())
    }

    /// Stops the rows that wait for a parent or are dropped for the lack of one.
    fn hold_back(&self, join: &Join, unmatched: &[Unmatched], fed: &mut Fed, goes_on: &mut [bool]) -> Result<()> {
        let (plan, definition) = (&self.pass.plan, &join.definition);
        for Unmatched { key, rows } in unmatched {
            if definition.missing != Missing::Wait {
                rows.iter().for_each(|&row| goes_on[row as usize] = definition.missing == Missing::Null);
                // An automatic reset must tell a parent that was never there from one that has gone.
                let first = rows.iter().map(|&row| row as usize).min_by_key(|&row| plan.position_of(&fed.batch, row));
                if let Some(row) = first.filter(|_| plan.definition.rebuild_stale) {
                    let parent = MissingParent { parent: join.label.clone(), parent_key: joined(key) };
                    fed.entries.push(plan.orphan(&fed.batch, row, parent));
                }
                continue;
            }
            let parent = MissingParent { parent: join.label.clone(), parent_key: joined(key) };
            let mut orphans = Vec::new();
            for row in rows.iter().map(|&row| row as usize) {
                let mut entry = plan.entry(&fed.batch, row, EntryKind::Orphan { parent: parent.clone() })?;
                let due_at = entry.happened_at.map_or(self.now, |happened| happened.min(self.now)) + definition.wait.0;
                let over = due_at <= self.now
                    || self
                        .slice
                        .retried
                        .get(&entry.identity)
                        .is_some_and(|due| due.expired_at.as_ref() == Some(&join.label));
                goes_on[row] = over && definition.expired == Missing::Null;
                if over && definition.expired != Missing::Wait {
                    orphans.push(row);
                } else {
                    entry.kind = EntryKind::Waiting { parent: parent.clone(), due_at };
                    fed.entries.push(entry);
                    fed.balance.rows_waiting += 1;
                }
            }
            let first = orphans.into_iter().min_by_key(|&row| plan.position_of(&fed.batch, row));
            fed.entries.extend(first.map(|row| plan.orphan(&fed.batch, row, parent)));
        }
        Ok(())
    }
}
