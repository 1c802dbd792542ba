//! The open steps of one read, and finding the rows that they or the tables refuse.
//!
//! An aggregator that fails has lost what it held, so a bad row cannot simply be skipped. To find one, a batch is
//! passed through and flushed on its own, and split again and again with fresh instances where that fails.

use std::{sync::Arc, time::Instant};

use arrow::{array::AsArray, datatypes::Int64Type};
use itertools::Itertools;
use millrace_codec::{Target, conform};
use millrace_model::{Batch, StepKind, definition::OnError};
use millrace_postgres::source::Tenant;
use millrace_sandbox::{PluginError, Step};

use super::{Pass, rows::ROW};
use crate::{Error, Result, claim::Sink, journal::Work, plan::PlannedStep};

/// What comes out for one sink.
pub(super) enum Yield {
    /// Rows that fit its table.
    Rows(Batch),
    /// So many more source rows have reached its table or its first aggregator.
    Passed(u64),
    /// This row of the source's batch is set aside.
    Refused { row: usize, error: Arc<Error> },
}

type Accept<'a> = &'a mut dyn FnMut(usize, Yield) -> Result<()>;

/// A branch's index, and the parts of its [`Fault`].
type FailedBranch = (usize, Arc<Error>, Option<i64>);

/// A failure, and the number in [`ROW`] of the source row that caused it, if that is known.
struct Fault {
    error: Error,
    row: Option<i64>,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, row: None }
    }
}

/// The shared steps, and a branch for each output that they feed.
pub(super) struct Tree {
    context: Context,
    shared: Vec<OpenStep>,
    branches: Vec<Branch>,
}

#[derive(Clone)]
struct Context {
    pass: Arc<Pass>,
    sinks: Vec<Sink>,
    tenants: Option<Vec<Tenant>>,
    started: Instant,
}

struct Branch {
    output: usize,
    steps: Vec<OpenStep>,
    /// Its own sink, if that is being loaded, with the table's columns.
    sink: Option<(usize, Vec<Target>)>,
    branches: Vec<Branch>,
    /// Its sink and those of all that it feeds.
    sinks: Vec<usize>,
    /// The last source row that was counted as passed.
    counted: Option<i64>,
}

struct OpenStep {
    planned: Arc<PlannedStep>,
    step: Step,
    output: Option<usize>,
    rows: u64,
    context: Arc<Pass>,
    started: Instant,
}

impl Tree {
    pub fn open(pass: &Arc<Pass>, sinks: &[Sink], tenants: Option<Vec<Tenant>>, started: Instant) -> Result<Self> {
        Self::within(Context { pass: pass.clone(), sinks: sinks.to_vec(), tenants, started })
    }

    fn within(context: Context) -> Result<Self> {
        Ok(Self { shared: context.steps(None)?, branches: context.branches(None)?, context })
    }

    pub fn on_error(&self) -> OnError {
        self.context.pass.plan.definition.on_error
    }

    /// Passes a batch on; aggregators keep it. A failure names the row at fault, if one is.
    pub fn stream(&mut self, source: &Batch, accept: Accept<'_>) -> Result<()> {
        let (pass, branches) = (&self.context.pass, &mut self.branches);
        let Err(Fault { error, row }) = push(&mut self.shared, source, &mut |rows| {
            branches.iter_mut().try_for_each(|branch| branch.push(pass, Some(&rows), accept))
        }) else {
            return Ok(());
        };
        let mut row = row.and_then(|number| row_numbered(source, number));
        if row.is_none() && may_be_one_rows_fault(&error) {
            // The first refusal ends the search.
            let mut find = |_, piece| match piece {
                Yield::Refused { row: found, .. } => row.replace(found).map_or(Err(Error::Aborted), |_| Ok(())),
                _ => Ok(()),
            };
            Self::within(self.context.clone()).and_then(|mut fresh| fresh.sift(source, &mut find)).ok();
        }
        let at_row = |at: String| {
            row.map_or(at.clone(), |row| format!("{at}, at {}", self.context.pass.plan.show_row(source, row)))
        };
        Err(match error {
            Error::Plugin { at, cause } => Error::Plugin { at: at_row(at), cause },
            Error::Data { at, cause } => Error::Data { at: at_row(at), cause },
            other => other,
        })
    }

    /// Yields all that aggregators hold.
    pub fn flush(&mut self, accept: Accept<'_>) -> Result<()> {
        self.branches
            .iter_mut()
            .try_for_each(|branch| branch.push(&self.context.pass, None, accept))
            .map_err(|fault| fault.error)
    }

    /// Passes a batch through to the end, refusing the rows that fail.
    pub fn sift(&mut self, source: &Batch, accept: Accept<'_>) -> Result<()> {
        let mut parts = vec![(0..source.rows(), (0..self.branches.len()).collect_vec())];
        while let Some((rows, branches)) = parts.pop() {
            let part = if rows.len() == source.rows() {
                source.clone()
            } else {
                source.slice(rows.start, rows.len()).compact()
            };
            let failed = self.try_whole(&part, &branches, accept)?;
            if rows.len() == 1 {
                for (branch, error, _) in failed {
                    let refuse = |&sink: &usize| accept(sink, Yield::Refused { row: rows.start, error: error.clone() });
                    self.branches[branch].sinks.iter().try_for_each(refuse)?;
                }
            } else if !failed.is_empty() {
                let named = failed
                    .iter()
                    .find_map(|(_, _, number)| row_numbered(source, (*number)?))
                    .filter(|row| rows.contains(row));
                let cuts = [rows.start, rows.start.midpoint(rows.end), rows.end]
                    .into_iter()
                    .chain(named)
                    .chain(named.map(|row| row + 1));
                let branches = failed.iter().map(|(branch, ..)| *branch).collect_vec();
                parts.extend(
                    cuts.sorted().rev().dedup().tuple_windows().map(|(end, start)| (start..end, branches.clone())),
                );
            }
        }
        Ok(())
    }

    /// Yields the whole result of each branch that takes all the rows, and nothing of the others, which it returns.
    fn try_whole(&mut self, source: &Batch, branches: &[usize], accept: Accept<'_>) -> Result<Vec<FailedBranch>> {
        let bearable = |fault: Fault| {
            if may_be_one_rows_fault(&fault.error) { Ok((Arc::new(fault.error), fault.row)) } else { Err(fault.error) }
        };
        let mut shared = Vec::new();
        let pushed = push(&mut self.shared, source, &mut |rows| {
            shared.push(rows);
            Ok(())
        });
        if let Err(fault) = pushed {
            let (error, row) = bearable(fault)?;
            self.shared = self.context.steps(None)?;
            return Ok(branches.iter().map(|&branch| (branch, error.clone(), row)).collect());
        }
        let mut failed = Vec::new();
        for &index in branches {
            let (branch, mut held) = (&mut self.branches[index], Vec::new());
            let mut hold = |sink, piece| {
                held.push((sink, piece));
                Ok(())
            };
            match shared
                .iter()
                .map(Some)
                .chain([None])
                .try_for_each(|rows| branch.push(&self.context.pass, rows, &mut hold))
            {
                Ok(()) => held.into_iter().try_for_each(|(sink, piece)| accept(sink, piece))?,
                Err(fault) => {
                    let (error, row) = bearable(fault)?;
                    *branch = self.context.branch(branch.output)?;
                    failed.push((index, error, row));
                }
            }
        }
        Ok(failed)
    }
}

impl Context {
    /// Fresh instances of an output's steps, or else of the shared ones.
    fn steps(&self, output: Option<usize>) -> Result<Vec<OpenStep>> {
        let open = |planned: &Arc<PlannedStep>| {
            let step = planned.open(self.tenants.as_deref(), &self.pass.surroundings)?;
            Ok(OpenStep {
                planned: planned.clone(),
                step,
                output,
                rows: 0,
                context: self.pass.clone(),
                started: self.started,
            })
        };
        output.map_or(&self.pass.plan.shared, |output| &self.pass.plan.outputs[output].steps).iter().map(open).collect()
    }

    /// The branches that `parent` feeds and that lead to a sink.
    fn branches(&self, parent: Option<usize>) -> Result<Vec<Branch>> {
        let fed = self.pass.plan.outputs.iter().positions(|output| output.parent == parent);
        fed.filter(|&output| !self.sinks_under(output).is_empty()).map(|output| self.branch(output)).collect()
    }

    fn branch(&self, output: usize) -> Result<Branch> {
        let sink =
            self.sinks.iter().position(|sink| sink.output == output).map(|index| (index, self.sinks[index].targets()));
        let (steps, branches) = (self.steps(Some(output))?, self.branches(Some(output))?);
        Ok(Branch { output, steps, sink, branches, sinks: self.sinks_under(output), counted: None })
    }

    fn sinks_under(&self, output: usize) -> Vec<usize> {
        self.sinks.iter().positions(|sink| self.pass.plan.lineage(sink.output).contains(&output)).collect()
    }
}

impl Branch {
    /// Takes some rows, or with `None` flushes itself and all that it feeds.
    fn push(&mut self, pass: &Pass, rows: Option<&Batch>, accept: Accept<'_>) -> Result<(), Fault> {
        let Self { output, steps, sink, branches, sinks, counted } = self;
        let first_aggregator = steps.iter().position(|open| open.planned.plan.kind == StepKind::Aggregator);
        let by_row = first_aggregator.unwrap_or(steps.len());
        let (by_row, aggregating) = steps.split_at_mut(by_row);
        let own: Vec<usize> = sink.iter().map(|(index, _)| *index).collect();
        let mut deliver = |rows: Batch, accept: Accept<'_>| {
            if let Some((index, targets)) = sink {
                let taken =
                    rows.select(&pass.plan.storage(*output).taken).expect("the plan has every stored column read");
                let fitted = conform(&taken, targets).map_err(|refused| Fault {
                    row: number_of(&rows, refused.row),
                    error: Error::Data {
                        at: format!("output `{}`", pass.plan.outputs[*output].name),
                        cause: refused.to_string(),
                    },
                })?;
                accept(*index, Yield::Rows(fitted))?;
            }
            branches.iter_mut().try_for_each(|branch| branch.push(pass, Some(&rows), accept))
        };
        let Some(rows) = rows else {
            flush(aggregating, &mut |rows| deliver(rows, accept))?;
            *counted = None;
            return branches.iter_mut().try_for_each(|branch| branch.push(pass, None, accept));
        };
        push(by_row, rows, &mut |rows| {
            // Past an aggregator rows have no numbers, and were counted before it.
            if let Some((_, numbers)) = rows.get(ROW) {
                let values = numbers.values.as_primitive::<Int64Type>();
                let new = (0..rows.rows())
                    .map(|row| values.value(numbers.entry(row)))
                    .filter(|&number| counted.replace(number) != Some(number));
                let passed = new.count() as u64;
                if first_aggregator.is_some() { &*sinks } else { &own }
                    .iter()
                    .try_for_each(|&sink| accept(sink, Yield::Passed(passed)))?;
            }
            push(aggregating, &rows, &mut |rows| deliver(rows, accept))
        })
    }
}

type Emit<'a> = &'a mut dyn FnMut(Batch) -> Result<(), Fault>;

fn push(steps: &mut [OpenStep], rows: &Batch, emit: Emit<'_>) -> Result<(), Fault> {
    let Some((open, rest)) = steps.split_first_mut().filter(|_| rows.rows() > 0) else {
        return if rows.rows() > 0 { emit(rows.clone()) } else { Ok(()) };
    };
    open.rows += rows.rows() as u64;
    open.step.push(rows).map_err(|cause| open.fault(cause, Some(rows)))?;
    open.drain(Some(rows), rest, emit)
}

fn flush(steps: &mut [OpenStep], emit: Emit<'_>) -> Result<(), Fault> {
    let Some((open, rest)) = steps.split_first_mut() else { return Ok(()) };
    if open.planned.plan.kind == StepKind::Aggregator {
        open.step.flush().map_err(|cause| open.fault(cause, None))?;
        open.drain(None, rest, emit)?;
    }
    flush(rest, emit)
}

impl OpenStep {
    fn drain(&mut self, pushed: Option<&Batch>, rest: &mut [Self], emit: Emit<'_>) -> Result<(), Fault> {
        while let Some(rows) = self.step.next().map_err(|cause| self.fault(cause, pushed))? {
            push(rest, &rows, emit)?;
        }
        Ok(())
    }

    fn fault(&self, cause: PluginError, pushed: Option<&Batch>) -> Fault {
        let row =
            if let PluginError::Row { row, .. } = cause { pushed.and_then(|rows| number_of(rows, row)) } else { None };
        Fault { error: self.planned.failed(cause), row }
    }
}

impl Drop for OpenStep {
    fn drop(&mut self) {
        let (Pass { journal, plan, .. }, usage) = (&*self.context, self.step.usage());
        journal.used(&self.planned.code, usage);
        let work = Work { elapsed: self.started.elapsed(), busy: usage.time, rows: self.rows, bytes: 0 };
        journal.stage(self.output.map(|output| &*plan.outputs[output].name), "transform", work);
    }
}

fn may_be_one_rows_fault(error: &Error) -> bool {
    matches!(error, Error::Data { .. }) || matches!(error, Error::Plugin { cause, .. } if cause.may_be_one_rows_fault())
}

fn number_of(rows: &Batch, row: usize) -> Option<i64> {
    let (_, numbers) = rows.get(ROW).filter(|_| row < rows.rows())?;
    Some(numbers.values.as_primitive::<Int64Type>().value(numbers.entry(row)))
}

/// The source's rows are numbered without gaps.
fn row_numbered(source: &Batch, number: i64) -> Option<usize> {
    usize::try_from(number - number_of(source, 0)?).ok().filter(|&row| row < source.rows())
}
