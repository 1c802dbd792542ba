//! The open steps of one read, and finding the rows that they or the sinks' columns refuse.
//!
//! An aggregator that fails has lost what it held, so a bad row cannot simply be skipped. To find one, a batch is
//! passed through and flushed on its own, and split again and again with fresh instances where that fails.

use std::{
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use arrow::{
    array::{AsArray, Int64Array},
    datatypes::Int64Type,
};
use itertools::Itertools;
use millrace_codec::conform;
use millrace_model::{Batch, Column, Field, StepKind, Type, definition::OnError};
use millrace_sandbox::PluginError;

use crate::{Branch, Error, Graph, Result, Step, StepFactory};

/// The hidden column that numbers a batch's rows, so that any row which a step yields can be traced to one.
const ROW: &str = "#row";

/// A step gets this many rows until its pace is known, and then as many as it takes [`CALL_TIME`] for. So a slow one
/// stays far from its time limit.
const FIRST_CALL_ROWS: usize = 1024;
const CALL_TIME: Duration = Duration::from_secs(1);

pub(crate) struct StepRunner<'a> {
    graph: &'a Graph,
    shared: Vec<OpenStep<'a>>,
    branches: Vec<OpenBranch<'a>>,
}

/// What comes out for one sink.
pub(crate) enum Event {
    /// Rows that fit its columns.
    Rows(Batch),
    /// So many more source rows have reached it, or its first aggregator.
    Passed(u64),
    /// This row of the source's batch is set aside.
    Refused { row: usize, error: Arc<Error> },
}

type Accept<'a> = &'a mut dyn FnMut(usize, Event) -> Result<()>;
type Emit<'a> = &'a mut dyn FnMut(Batch) -> Result<(), Fault>;

/// A failure, and the source row that caused it, if that is known.
#[derive(Clone)]
pub(crate) struct Fault {
    pub error: Error,
    pub row: Option<usize>,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, row: None }
    }
}

struct OpenBranch<'a> {
    branch: &'a Branch,
    steps: Vec<OpenStep<'a>>,
    branches: Vec<OpenBranch<'a>>,
    /// The last row of the source's batch that was counted as passed.
    counted: Option<usize>,
}

struct OpenStep<'a> {
    factory: &'a StepFactory,
    step: Box<dyn Step>,
    /// The most rows that it is given at once.
    rows_per_call: usize,
    /// How long its calls for the last rows took.
    busy: Duration,
}

impl<'a> StepRunner<'a> {
    pub fn open(graph: &'a Graph) -> Result<Self> {
        let branches = graph.branches.iter().map(OpenBranch::open).try_collect()?;
        Ok(Self { graph, shared: open(&graph.shared)?, branches })
    }

    /// Passes a batch on, and follows `on_error` for the rows that fail.
    pub fn pass(&mut self, source: &Batch, accept: Accept<'_>) -> Result<(), Fault> {
        match self.graph.on_error {
            OnError::Fail => self.stream(source, accept),
            OnError::SetAside => Ok(self.bisect(&numbered(source), accept, ControlFlow::Continue(())).map(drop)?),
        }
    }

    /// What its instances may come to take.
    pub fn memory_bytes(&self) -> usize {
        memory_bytes(&self.shared, &self.branches)
    }

    /// Aggregators keep the rows.
    fn stream(&mut self, source: &Batch, accept: Accept<'_>) -> Result<(), Fault> {
        let source = numbered(source);
        self.branches.iter_mut().for_each(OpenBranch::begin_batch);
        let emit = &mut |rows| self.branches.iter_mut().try_for_each(|branch| branch.push(&rows, accept));
        let Err(Fault { error, mut row }) = push(&mut self.shared, &source, emit) else { return Ok(()) };
        if row.is_none() && error.may_be_one_rows_fault() {
            let search = |mut fresh: Self| fresh.bisect(&source, &mut |_, _| Ok(()), ControlFlow::Break(()));
            row = Self::open(self.graph).and_then(search).ok().flatten();
        }
        Err(Fault { error, row })
    }

    /// Yields all that aggregators hold.
    pub fn flush(&mut self, accept: Accept<'_>) -> Result<(), Fault> {
        self.branches.iter_mut().try_for_each(|branch| branch.flush(accept))
    }

    /// Gives the first row that fails, if `on_refusal` breaks there.
    fn bisect(&mut self, source: &Batch, accept: Accept<'_>, on_refusal: ControlFlow<()>) -> Result<Option<usize>> {
        let mut parts = vec![(0..source.rows(), (0..self.branches.len()).collect_vec())];
        while let Some((rows, branches)) = parts.pop() {
            let is_whole = rows.len() == source.rows();
            let part = if is_whole { source.clone() } else { source.slice(rows.start, rows.len()).compact() };
            let failed = self.try_whole(&part, &branches, accept)?;
            if failed.is_empty() {
                continue;
            }
            if rows.len() > 1 {
                let named = failed.iter().find_map(|(_, fault)| fault.row).filter(|row| rows.contains(row));
                let around = named.into_iter().flat_map(|row| [row, row + 1]);
                let cuts = around.chain([rows.start, rows.start.midpoint(rows.end), rows.end]).sorted().rev().dedup();
                let branches = failed.iter().map(|(branch, _)| *branch).collect_vec();
                parts.extend(cuts.tuple_windows().map(|(end, start)| (start..end, branches.clone())));
            } else if on_refusal.is_break() {
                return Ok(Some(rows.start));
            } else {
                for (branch, fault) in failed {
                    let error = Arc::new(fault.error);
                    let refuse = |sink| accept(sink, Event::Refused { row: rows.start, error: error.clone() });
                    self.graph.branches[branch].sinks().into_iter().try_for_each(refuse)?;
                }
            }
        }
        Ok(None)
    }

    /// Yields the whole result of each branch that takes all the rows, and nothing of the others, which it returns.
    fn try_whole(&mut self, source: &Batch, branches: &[usize], accept: Accept<'_>) -> Result<Vec<(usize, Fault)>> {
        let bearable = |fault: Fault| if fault.error.may_be_one_rows_fault() { Ok(fault) } else { Err(fault.error) };
        let mut shared = Vec::new();
        let keep = &mut |rows| {
            shared.push(rows);
            Ok(())
        };
        if let Err(fault) = push(&mut self.shared, source, keep) {
            let fault = bearable(fault)?;
            self.shared = open(&self.graph.shared)?;
            return Ok(branches.iter().map(|&branch| (branch, fault.clone())).collect());
        }
        let mut failed = Vec::new();
        for &index in branches {
            let branch = &mut self.branches[index];
            let mut held = Vec::new();
            let hold = &mut |sink, event| {
                held.push((sink, event));
                Ok(())
            };
            branch.begin_batch();
            match shared.iter().try_for_each(|rows| branch.push(rows, hold)).and_then(|()| branch.flush(hold)) {
                Ok(()) => held.into_iter().try_for_each(|(sink, event)| accept(sink, event))?,
                Err(fault) => {
                    failed.push((index, bearable(fault)?));
                    *branch = OpenBranch::open(branch.branch)?;
                }
            }
        }
        Ok(failed)
    }
}

impl<'a> OpenBranch<'a> {
    fn open(branch: &'a Branch) -> Result<Self> {
        let branches = branch.branches.iter().map(Self::open).try_collect()?;
        Ok(Self { branch, steps: open(&branch.steps)?, branches, counted: None })
    }

    fn begin_batch(&mut self) {
        self.counted = None;
        self.branches.iter_mut().for_each(Self::begin_batch);
    }

    fn push(&mut self, rows: &Batch, accept: Accept<'_>) -> Result<(), Fault> {
        let Self { branch, steps, branches, counted } = self;
        let aggregator = steps.iter().position(|open| open.factory.kind == StepKind::Aggregator);
        let counting =
            if aggregator.is_some() { branch.sinks() } else { branch.sink.iter().map(|it| it.sink).collect() };
        let by_row = aggregator.unwrap_or(steps.len());
        let (by_row, aggregating) = steps.split_at_mut(by_row);
        push(by_row, rows, &mut |rows| {
            // Past an aggregator rows have no numbers, and were counted before it.
            if let Some((_, numbers)) = rows.get(ROW) {
                let values = numbers.values.as_primitive::<Int64Type>();
                let numbers = (0..rows.rows()).map(|row| values.value(numbers.entry(row)) as usize);
                let passed = numbers.filter(|&number| counted.replace(number) != Some(number)).count() as u64;
                counting.iter().try_for_each(|&sink| accept(sink, Event::Passed(passed)))?;
            }
            push(aggregating, &rows, &mut |rows| deliver(branch, branches, &rows, accept))
        })
    }

    /// Flushes its steps, and then all that it feeds.
    fn flush(&mut self, accept: Accept<'_>) -> Result<(), Fault> {
        let Self { branch, steps, branches, .. } = self;
        flush(steps, &mut |rows| deliver(branch, branches, &rows, accept))?;
        branches.iter_mut().try_for_each(|branch| branch.flush(accept))
    }
}

/// Gives the rows that have passed a branch's steps to its sink, and to the branches that it feeds.
fn deliver(branch: &Branch, fed: &mut [OpenBranch<'_>], rows: &Batch, accept: Accept<'_>) -> Result<(), Fault> {
    if let Some(columns) = &branch.sink {
        let taken = rows.select(&columns.taken).expect("the plan has every stored column read");
        let fitted = conform(&taken, &columns.targets).map_err(|refused| Fault {
            row: number_of(rows, refused.row),
            error: Error::Data { at: format!("output `{}`", branch.name), cause: refused.to_string() },
        })?;
        accept(columns.sink, Event::Rows(fitted))?;
    }
    fed.iter_mut().try_for_each(|branch| branch.push(rows, accept))
}

fn open(factories: &[StepFactory]) -> Result<Vec<OpenStep<'_>>> {
    let open = |factory| {
        let opened = |step| OpenStep { factory, step, rows_per_call: FIRST_CALL_ROWS, busy: Duration::ZERO };
        (factory.open)().map(opened).map_err(|cause| factory.failed(cause))
    };
    factories.iter().map(open).collect()
}

fn memory_bytes(steps: &[OpenStep<'_>], branches: &[OpenBranch<'_>]) -> usize {
    let fed = branches.iter().map(|branch| memory_bytes(&branch.steps, &branch.branches));
    steps.iter().map(|open| open.step.memory_bytes()).chain(fed).sum()
}

fn push(steps: &mut [OpenStep<'_>], rows: &Batch, emit: Emit<'_>) -> Result<(), Fault> {
    if rows.rows() == 0 {
        return Ok(());
    }
    let Some((open, rest)) = steps.split_first_mut() else { return emit(rows.clone()) };
    let mut start = 0;
    while start < rows.rows() {
        let count = open.rows_per_call.min(rows.rows() - start);
        let part = if count == rows.rows() { rows.clone() } else { rows.slice(start, count).compact() };
        open.busy = Duration::ZERO;
        open.timed(|step| step.push(&part)).map_err(|cause| open.fault(cause, Some(&part)))?;
        open.drain(Some(&part), rest, emit)?;
        open.rows_per_call = ((count as f64 * CALL_TIME.div_duration_f64(open.busy)) as usize).max(1);
        start += count;
    }
    Ok(())
}

fn flush(steps: &mut [OpenStep<'_>], emit: Emit<'_>) -> Result<(), Fault> {
    let Some((open, rest)) = steps.split_first_mut() else { return Ok(()) };
    if matches!(open.factory.kind, StepKind::Aggregator | StepKind::Ordered) {
        open.step.flush().map_err(|cause| open.fault(cause, None))?;
        open.drain(None, rest, emit)?;
    }
    flush(rest, emit)
}

impl OpenStep<'_> {
    fn timed<T>(&mut self, call: impl FnOnce(&mut dyn Step) -> T) -> T {
        let started = Instant::now();
        let answer = call(&mut *self.step);
        self.busy += started.elapsed();
        answer
    }

    fn drain(&mut self, pushed: Option<&Batch>, rest: &mut [Self], emit: Emit<'_>) -> Result<(), Fault> {
        while let Some(rows) = self.timed(|step| step.next()).map_err(|cause| self.fault(cause, pushed))? {
            push(rest, &rows, emit)?;
        }
        Ok(())
    }

    fn fault(&self, cause: PluginError, pushed: Option<&Batch>) -> Fault {
        let blamed = if let PluginError::Row { row, .. } = cause { Some(row) } else { None };
        Fault {
            row: pushed.zip(blamed).and_then(|(rows, row)| number_of(rows, row)),
            error: self.factory.failed(cause),
        }
    }
}

fn numbered(rows: &Batch) -> Batch {
    let numbers = Column::plain(Arc::new(Int64Array::from_iter_values(0..rows.rows() as i64)));
    rows.with_columns(&Batch::from_pairs([(Field::new(ROW, Type::Int64), numbers)], rows.rows()))
}

fn number_of(rows: &Batch, row: usize) -> Option<usize> {
    let (_, numbers) = rows.get(ROW).filter(|_| row < rows.rows())?;
    Some(numbers.values.as_primitive::<Int64Type>().value(numbers.entry(row)) as usize)
}
