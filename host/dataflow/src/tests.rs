//! The runner, with native steps over rows in memory.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use arrow::{
    array::{AsArray, Int64Array},
    datatypes::Int64Type,
};
use millrace_codec::Target;
use millrace_model::{Batch, Column, Field, StepKind, Type, definition::OnError};
use millrace_sandbox::{Limit, PluginError};

use crate::{Branch, Error, Graph, Output, Result, SinkColumns, Sorting, Source, Step, StepFactory, Workers, run};

fn batch(values: &[i64]) -> Batch {
    let column = Column::plain(Arc::new(Int64Array::from(values.to_vec())));
    Batch::from_pairs([(Field::new("n", Type::Int64), column)], values.len())
}

fn values(rows: &Batch) -> Vec<i64> {
    let (_, column) = rows.get("n").unwrap();
    (0..rows.rows()).map(|row| column.values.as_primitive::<Int64Type>().value(column.entry(row))).collect()
}

/// A filter or a sum, whose `judge` keeps, drops or fails each value.
struct Native {
    kind: StepKind,
    judge: Judge,
    sum: Option<i64>,
    ready: Option<Batch>,
}

type Judge = fn(i64) -> Result<bool, PluginError>;

impl Step for Native {
    fn push(&mut self, rows: &Batch) -> Result<(), PluginError> {
        let kept: Vec<bool> = values(rows).into_iter().map(self.judge).collect::<Result<_, _>>()?;
        let kept = rows.filter(|row| kept[row]);
        match self.kind {
            StepKind::Aggregator => *self.sum.get_or_insert(0) += values(&kept).iter().sum::<i64>(),
            _ => self.ready = Some(kept),
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Batch>, PluginError> {
        Ok(self.ready.take())
    }

    fn flush(&mut self) -> Result<(), PluginError> {
        self.ready = self.sum.take().map(|sum| batch(&[sum]));
        Ok(())
    }

    fn merge(&mut self, _: &Batch, _: &Batch) -> Result<Batch, PluginError> {
        unreachable!("no column's rule is `plugin`")
    }

    fn memory_bytes(&self) -> usize {
        100
    }
}

fn step(kind: StepKind, judge: Judge) -> StepFactory {
    let open = move || Ok(Box::new(Native { kind, judge, sum: None, ready: None }) as Box<dyn Step>);
    StepFactory { label: "the step".to_owned(), kind, open: Box::new(open) }
}

fn branch(sink: usize, steps: Vec<StepFactory>, branches: Vec<Branch>) -> Branch {
    let columns = SinkColumns { sink, taken: vec!["n".to_owned()], targets: vec![Target::new("n", Type::Int64)] };
    Branch { name: format!("output {sink}"), steps, sink: Some(columns), branches }
}

fn fails_at_13(value: i64) -> Result<bool, PluginError> {
    if value == 13 { Err(PluginError::Failed { message: "unlucky".to_owned(), stack: Vec::new() }) } else { Ok(true) }
}

/// The numbers from 1 to 20, in batches of eight.
#[derive(Default)]
struct Numbers {
    given: i64,
    set_aside: Vec<(usize, i64)>,
}

impl Source for Numbers {
    type Error = Error;

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let next: Vec<i64> = (self.given + 1..=20).take(8).collect();
        self.given += 8;
        Ok((!next.is_empty()).then(|| batch(&next)))
    }

    fn set_aside(&mut self, sink: usize, batch: &Batch, row: usize, _: Arc<Error>) -> Result<()> {
        self.set_aside.push((sink, values(batch)[row]));
        Ok(())
    }

    fn show_row(&self, batch: &Batch, row: usize) -> String {
        format!("row {}", values(batch)[row])
    }
}

/// For each sink, the sum of what it got and how many source rows passed.
/// That, and what is set aside, must not depend on the number of workers.
fn totals(graph: &Graph, source: &mut Numbers) -> Result<Vec<(i64, u64)>> {
    let mut shared = Numbers::default();
    let together = totals_on(graph, &mut shared, Workers { most: 3, memory_bytes: usize::MAX });
    let alone = totals_on(graph, source, Workers::ONE);
    assert_eq!(format!("{together:?} {:?}", shared.set_aside), format!("{alone:?} {:?}", source.set_aside));
    alone
}

fn totals_on(graph: &Graph, source: &mut Numbers, workers: Workers) -> Result<Vec<(i64, u64)>> {
    let sorting = Sorting { output: "o".into(), batch_rows: 100, memory_bytes: 1 << 24, spill_dir: "unused".into() };
    let output = |_| Output { rows: sorting.queue(batch(&[]).fields().clone()), sorting: sorting.clone(), passed: 0 };
    let mut outputs: Vec<Output> = graph.branches.iter().flat_map(Branch::sinks).map(output).collect();
    run(graph, source, &mut outputs, workers)?;
    let sum = |rows| sorting.batches(rows).unwrap().flat_map(|rows| values(&rows.unwrap())).sum();
    Ok(outputs.into_iter().map(|output| (sum(output.rows), output.passed)).collect())
}

#[test]
fn each_sink_gets_what_passes_its_steps_and_those_that_feed_it() {
    for on_error in [OnError::Fail, OnError::SetAside] {
        let summed = branch(1, vec![step(StepKind::Aggregator, |_| Ok(true))], vec![branch(2, vec![], vec![])]);
        let small = branch(0, vec![step(StepKind::Filter, |n| Ok(n <= 10))], vec![summed]);
        let shared = vec![step(StepKind::Filter, |n| Ok(n % 8 == 1))];
        let graph = Graph { shared, branches: vec![small, branch(3, vec![], vec![])], on_error };
        assert_eq!(totals(&graph, &mut Numbers::default()).unwrap(), [(10, 2), (10, 2), (10, 2), (27, 3)]);
    }
}

#[test]
fn a_failure_names_the_row_though_the_step_does_not() {
    let branches = vec![branch(0, vec![step(StepKind::Aggregator, fails_at_13)], vec![])];
    let error = totals(&Graph { shared: vec![], branches, on_error: OnError::Fail }, &mut Numbers::default());
    assert_eq!(error.unwrap_err().to_string(), "the step, at row 13: the plugin failed: unlucky");
}

#[test]
fn a_bad_row_is_set_aside_only_for_the_sinks_behind_its_step() {
    let failing = branch(0, vec![step(StepKind::Aggregator, fails_at_13)], vec![branch(1, vec![], vec![])]);
    let graph =
        Graph { shared: vec![], branches: vec![failing, branch(2, vec![], vec![])], on_error: OnError::SetAside };
    let mut source = Numbers::default();
    assert_eq!(totals(&graph, &mut source).unwrap(), [(197, 19), (197, 19), (210, 20)]);
    assert_eq!(source.set_aside, [(0, 13), (1, 13)]);
}

#[test]
fn a_limit_is_blamed_on_no_row() {
    let shared = vec![step(StepKind::Filter, |_| Err(Limit::Count { what: "things", most: 1 }.into()))];
    let graph = Graph { shared, branches: vec![branch(0, vec![], vec![])], on_error: OnError::SetAside };
    let mut source = Numbers::default();
    assert!(matches!(totals(&graph, &mut source), Err(Error::Plugin { cause: PluginError::Limit(_), .. })));
    assert_eq!(source.set_aside, []);
}

#[test]
fn there_are_no_more_workers_than_their_memory_allows() {
    for (memory_bytes, instances) in [(199, 1), (200, 2)] {
        let opened = Arc::new(AtomicUsize::new(0));
        let plain = step(StepKind::Filter, |_| Ok(true));
        let counter = opened.clone();
        let open = move || (plain.open)().inspect(|_| _ = counter.fetch_add(1, Ordering::Relaxed));
        let shared = vec![StepFactory { label: String::new(), kind: StepKind::Filter, open: Box::new(open) }];
        let graph = Graph { shared, branches: vec![branch(0, vec![], vec![])], on_error: OnError::Fail };
        let totals = totals_on(&graph, &mut Numbers::default(), Workers { most: 8, memory_bytes }).unwrap();
        assert_eq!((totals, opened.load(Ordering::Relaxed)), (vec![(210, 20)], instances));
    }
}
