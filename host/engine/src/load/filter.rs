//! Decides which of the rows that were read go on to the steps, and joins them to their parents.

use std::time::Instant;

use arrow::array::AsArray;
use chrono::{DateTime, Utc};
use millrace_model::definition::{Missing, OnError};
use millrace_postgres::{
    source::{Chunk, Join, Joiner, KEEP, RowError, TENANT, Unmatched},
    store::{Balance, Entry, EntryKind, MissingParent},
};
use tokio::sync::mpsc;

use super::{
    context::RunContext,
    moves::Moves,
    rows::{Filtered, joined},
    unit::{CommitUnit, Diversion},
};
use crate::{
    error::{Error, Result},
    fault,
    run_log::Work,
    sink::OpenOutput,
};

pub(super) struct RowFilter<'a> {
    run: &'a RunContext,
    unit: &'a CommitUnit,
    joiner: Joiner<'a>,
    moves: Option<Moves<'a>>,
    /// The columns that are still needed after the joins.
    kept: &'a [String],
    now: DateTime<Utc>,
    read: Work,
    first_output: Option<i64>,
    /// The checkpoints whose ledger has the rows that were seen. Those of the other outputs have the same.
    window: Vec<i64>,
}

impl<'a> RowFilter<'a> {
    pub fn new(
        run: &'a RunContext,
        outputs: &[OpenOutput],
        unit: &'a CommitUnit,
        joiner: Joiner<'a>,
        kept: &'a [String],
        now: DateTime<Utc>,
    ) -> Self {
        let moves = Moves::of(run, outputs.iter().map(|output| output.id).collect(), unit.is_scan);
        Self {
            run,
            unit,
            joiner,
            moves,
            kept,
            now,
            read: Work::default(),
            first_output: outputs.first().map(|output| output.id),
            window: Vec::new(),
        }
    }

    /// Stops early if `filtered` is closed.
    pub async fn run(
        &mut self,
        mut chunks: mpsc::Receiver<Chunk>,
        filtered: &mpsc::Sender<Option<Filtered>>,
    ) -> Result<()> {
        if self.unit.looks_back {
            let own = self.run.only(|output| Some(output.id) == self.first_output);
            self.window = own.checkpoints().await?.iter().map(|checkpoint| checkpoint.id).collect();
        }
        while let Some(mut chunk) = chunks.recv().await {
            fault::point("source.batch").await?;
            while chunk.batch.rows() > 0 {
                let part = chunk.split_to(self.joiner.rows_at_a_time(self.run.cx.tuning.batch_bytes.0));
                if filtered.send(Some(self.admit(part).await?)).await.is_err() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Gives how much was read.
    pub async fn end(self) -> Result<Work> {
        self.joiner.end().await?;
        Ok(self.read)
    }

    async fn admit(&mut self, Chunk { batch, bytes, errors }: Chunk) -> Result<Filtered> {
        let plan = &self.run.plan;
        let mut filtered = Filtered { batch, balance: Balance::default(), entries: Vec::new(), changed: None };
        let mut goes_on = self.unseen(&mut filtered).await?;
        filtered.balance.rows_read = goes_on.iter().filter(|&&new| new).count() as u64;
        self.run.log.read(filtered.balance.rows_read as usize, bytes);
        self.read.rows += filtered.balance.rows_read;
        self.read.bytes += bytes as u64;

        if let Some((_, keep)) = filtered.batch.get(KEEP) {
            goes_on.iter_mut().enumerate().for_each(|(row, on)| *on &= keep.values.as_boolean().value(keep.entry(row)));
            filtered.changed = Some(filtered.batch.clone());
        }
        if let Some(moves) = &mut self.moves {
            moves.pass_over(&filtered, &mut goes_on).await?;
        }
        self.refuse(errors, &mut filtered, &mut goes_on)?;
        self.withhold(&mut filtered, &mut goes_on)?;
        if let Some(Diversion::Wait(_)) = &self.unit.diversion {
            // What is stored for these rows stays until they are read again, and can then be updated in place.
            filtered.changed = filtered.changed.map(|changed| changed.filter(|row| !goes_on[row]));
        }
        filtered.batch = filtered.batch.filter(|row| goes_on[row]);
        if let Some(diversion) = &self.unit.diversion {
            self.divert(diversion, &mut filtered)?;
        }

        for (index, join) in plan.source.joins.iter().enumerate() {
            let started = Instant::now();
            let found = self.joiner.join(index, &filtered.batch).await?;
            filtered.batch = found.batch;
            let mut goes_on = vec![true; filtered.batch.rows()];
            self.refuse(found.failed, &mut filtered, &mut goes_on)?;
            self.hold_back(join, &found.unmatched, &mut filtered, &mut goes_on)?;
            if goes_on.contains(&false) {
                filtered.batch = filtered.batch.filter(|row| goes_on[row]);
            }
            let rows = if index == 0 { filtered.balance.rows_read } else { 0 };
            self.run.log.stage(None, "join", Work::since(started, rows));
        }

        if let Some(moves) = &self.moves {
            moves.count(&mut filtered)?;
        }
        filtered.batch = filtered.batch.retain(|field| field.name == TENANT || self.kept.contains(&field.name));
        Ok(filtered)
    }

    /// For each row, whether no earlier run has read it. Notes the rows that the next run's window will cover.
    async fn unseen(&mut self, filtered: &mut Filtered) -> Result<Vec<bool>> {
        let plan = &self.run.plan;
        let unit = self.unit;
        let mut unseen = vec![true; filtered.batch.rows()];
        // Overwriting a row with itself does no harm, and a row that was seen may have changed since.
        if plan.capabilities().updates || unit.retried.is_empty() && !unit.looks_back && unit.settled == unit.position {
            return Ok(unseen);
        }
        let batch = filtered.batch.clone();
        let seen_as = |row| plan.identity_of(&batch, row).map(|it| Entry::seen_as(&it, plan.position_of(&batch, row)));
        let asked = (0..batch.rows()).filter(|_| unit.looks_back).map(seen_as).collect::<Result<Vec<_>>>()?;
        let seen = self.run.cx.store.ledger().seen_among(&self.window, &asked).await?;
        for (row, unseen) in unseen.iter_mut().enumerate() {
            let position = plan.position_of(&filtered.batch, row);
            if !unit.retried.is_empty() {
                // A row that was written anew further on is counted when the cursor reaches it.
                let due = unit.retried.get(&plan.identity_of(&filtered.batch, row)?);
                *unseen = due.is_none_or(|due| position <= due.position);
            } else if unit.looks_back || position > unit.settled {
                let identity = seen_as(row)?;
                *unseen = !seen.contains(&identity);
                if *unseen && position > unit.settled {
                    filtered.entries.push(Entry { identity, ..plan.entry(&filtered.batch, row, EntryKind::Seen)? });
                }
            }
        }
        Ok(unseen)
    }

    /// Follows `on_error` for the rows that cannot be read.
    fn refuse(&self, errors: Vec<RowError>, filtered: &mut Filtered, goes_on: &mut [bool]) -> Result<()> {
        let plan = &self.run.plan;
        for RowError { row, cause } in errors {
            if std::mem::take(&mut goes_on[row]) {
                let error = Error::Data { at: format!("reading {}", plan.show_row(&filtered.batch, row)), cause };
                if plan.definition.on_error == OnError::Fail {
                    return Err(error);
                }
                filtered.entries.push(plan.set_aside(&filtered.batch, row, &error)?);
                filtered.balance.rows_set_aside += 1;
            }
        }
        Ok(())
    }

    fn withhold(&self, filtered: &mut Filtered, goes_on: &mut [bool]) -> Result<()> {
        let RunContext { plan, withheld, .. } = self.run;
        for (row, goes_on) in goes_on.iter_mut().enumerate().filter(|(_, on)| **on && !withheld.is_empty()) {
            if let Some(parent) = withheld.get(&plan.identity_of(&filtered.batch, row)?) {
                filtered.entries.push(plan.entry(
                    &filtered.batch,
                    row,
                    EntryKind::Waiting { parent: parent.clone(), due_at: self.now },
                )?);
                filtered.balance.rows_waiting += 1;
                *goes_on = false;
            }
        }
        Ok(())
    }

    fn divert(&self, diversion: &Diversion, filtered: &mut Filtered) -> Result<()> {
        let plan = &self.run.plan;
        let batch = &filtered.batch;
        for row in 0..batch.rows() {
            let (entry, count) = match diversion {
                Diversion::Wait(parent) => {
                    let kind = EntryKind::Waiting { parent: parent.clone(), due_at: self.now };
                    (plan.entry(batch, row, kind)?, &mut filtered.balance.rows_waiting)
                }
                Diversion::SetAside(error) => {
                    (plan.set_aside(batch, row, error)?, &mut filtered.balance.rows_set_aside)
                }
                Diversion::Fail(cause) => {
                    return Err(Error::Data { at: format!("at {}", plan.show_row(batch, row)), cause: cause.clone() });
                }
            };
            filtered.entries.push(entry);
            *count += 1;
        }
        filtered.batch = filtered.batch.filter(|_| false);
        Ok(())
    }

    /// Stops the rows that wait for a parent or are dropped for the lack of one.
    fn hold_back(
        &self,
        join: &Join,
        unmatched: &[Unmatched],
        filtered: &mut Filtered,
        goes_on: &mut [bool],
    ) -> Result<()> {
        let plan = &self.run.plan;
        let definition = &join.definition;
        for Unmatched { key, rows } in unmatched {
            if definition.missing != Missing::Wait {
                rows.iter().for_each(|&row| goes_on[row as usize] = definition.missing == Missing::Null);
                continue;
            }
            let parent = MissingParent { parent: join.label.clone(), parent_key: joined(key) };
            for row in rows.iter().map(|&row| row as usize) {
                let mut entry = plan.entry(&filtered.batch, row, EntryKind::Seen)?;
                let due_at = entry.happened_at.map_or(self.now, |happened| happened.min(self.now)) + definition.wait.0;
                let retried = self.unit.retried.get(&entry.identity);
                let is_over = due_at <= self.now
                    || retried.is_some_and(|due| due.expired_at.as_ref() == Some(&join.label))
                    || self.run.still_waiting.as_ref().is_some_and(|waiting| !waiting.contains(&entry.identity));
                goes_on[row] = is_over && definition.expired == Missing::Null;
                if !is_over || definition.expired == Missing::Wait {
                    entry.kind = EntryKind::Waiting { parent: parent.clone(), due_at };
                    filtered.entries.push(entry);
                    filtered.balance.rows_waiting += 1;
                }
            }
        }
        Ok(())
    }
}
