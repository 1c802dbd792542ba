//! Passes groups of a stored input through an ordered step, and brings the step's table up to date with what it gives.

use std::time::Instant;

use itertools::Itertools;
use millrace_codec::Decoder;
use millrace_dataflow::{self as dataflow, Branch, Graph, SinkColumns};
use millrace_model::{Batch, Region, definition::OnError};
use millrace_postgres::{
    Transaction,
    sink::{Extent, Fit, Groups, Load, Shape, Table},
    sql::TableName,
};
use millrace_sort::Layout;
use tokio::sync::mpsc;

use super::{context::RunContext, graph::Steps};
use crate::{
    error::{Error, Result},
    fault,
    plan::{OrderedPlan, Plan},
    sink::OpenOutput,
    waiting::{Drained, blocking},
};

impl RunContext {
    /// Replaces the rows of the groups that have changed, for each ordered step. One that fails holds back no other.
    pub async fn update_ordered(&self) -> Result<()> {
        let mut failures = Vec::new();
        for output in self.outputs.iter().filter(|output| output.sink.ordered_table().is_some()).collect_vec() {
            let updated = async {
                let mut tx = self.cx.store.begin().await?;
                let written = self.replace_changed_groups(&mut tx, output).await?;
                let name = &self.plan.outputs[output.index].name;
                if self.log.counts_rows() && !self.plan.recomputes() {
                    self.cx.store.runs().set_rows_written(&mut tx, self.log.id, name, written).await?;
                }
                fault::point("ordered.before_commit").await?;
                Ok::<_, Error>(tx.commit().await?)
            };
            failures.extend(Box::pin(updated).await.err());
        }
        failures.into_iter().next().map_or(Ok(()), Err)
    }

    /// Counts the rows that it adds, changes and removes.
    pub async fn replace_changed_groups(&self, tx: &mut Transaction, output: &OpenOutput) -> Result<u64> {
        let store = &self.cx.store;
        let (input, table) = output.ordered_tables();
        let Some(groups) = self.take_changed_groups(tx, output).await? else { return Ok(0) };
        if groups == Groups::All {
            self.expire_input(tx, output, input).await?;
        }
        let made = self.run_ordered(tx, output, input, groups).await?;
        let found = table.difference(tx, &made, &self.extent_of(output, groups), true).await?;
        found.apply(tx).await?;
        let written = found.added + found.changed + found.removed;
        if written > 0 {
            store.history().signal_readers(tx, &table.name, found.removed > 0).await?;
        }
        made.drop_table(tx).await?;
        if groups == Groups::All {
            input.analyze(tx).await?;
            table.analyze(tx).await?;
        }
        let has_rows = !table.is_empty(tx).await?;
        store.outputs().set_had_rows(tx, output.id, has_rows).await?;
        Ok(written)
    }

    /// After a read of its region, which brings back the rows that retention has removed.
    pub async fn expire_input(&self, tx: &mut Transaction, output: &OpenOutput, input: &Table) -> Result<()> {
        let horizon = self.plan.expired_buckets(self.plan.storage(output.index));
        if self.region.times.span().from < horizon.latest() {
            let extent = self.plan.extent(output.index, &self.region);
            self.ordered_plan(output).input.expire(tx, input, &extent, &horizon).await?;
        }
        Ok(())
    }

    /// Keeps other commits from the input until the transaction ends. A table that someone has emptied is filled again.
    pub async fn take_changed_groups(&self, tx: &mut Transaction, output: &OpenOutput) -> Result<Option<Groups>> {
        let (input, table) = output.ordered_tables();
        let ordered = self.ordered_plan(output);
        input.lock(tx).await?;
        let registered = self.cx.store.outputs().list_in(tx).await?;
        let stored = registered.iter().find(|stored| stored.id == output.id).ok_or(Error::Superseded)?;
        if stored.had_rows && table.is_empty(tx).await? {
            ordered.input.note_all_changed(tx).await?;
        }
        Ok(ordered.input.take_changes(tx).await?)
    }

    /// The rows of the step's table that some groups give.
    pub fn extent_of(&self, output: &OpenOutput, groups: Groups) -> Extent {
        let condition = self.ordered_plan(output).input.output_of(groups);
        Extent { condition, ..self.plan.ordered_extent(output.index, &Region::default()) }
    }

    pub fn ordered_plan(&self, output: &OpenOutput) -> &OrderedPlan {
        self.plan.storage(output.index).ordered_step.as_ref().expect("the output has an ordered step")
    }

    /// Gives a temporary table with what the step makes of some groups of `input`. The caller drops it.
    pub async fn run_ordered(
        &self,
        tx: &mut Transaction,
        output: &OpenOutput,
        input: &Table,
        groups: Groups,
    ) -> Result<Table> {
        self.log.doing("running an ordered step");
        let ordered = self.ordered_plan(output);
        let name = &self.plan.outputs[output.index].name;
        let made = self.temporary_table(tx, output).await?;
        let steps = Steps { run: self, tenants: None, started: Instant::now() };
        let branch = Branch {
            name: name.clone(),
            steps: vec![steps.factory(&ordered.step, Some(output.index))],
            sink: Some(SinkColumns { sink: 0, taken: ordered.taken.clone(), targets: made.targets() }),
            branches: Vec::new(),
        };
        let graph = Graph { shared: Vec::new(), branches: vec![branch], on_error: OnError::Fail };
        // Two rows with one key are the step's mistake, so they are not combined.
        let fields = made.fields();
        let layout = Layout { rules: vec![None; fields.len()], fields: fields.into(), key: Vec::new(), keyed: false };
        let sorting = self.cx.sorting(name);
        let mut outputs =
            [dataflow::Output { rows: sorting.sorter(layout, None), sorting: sorting.clone(), passed: 0 }];

        let (sender, batches) = mpsc::channel(2);
        let plan = self.plan.clone();
        let transforming = blocking(move || {
            dataflow::run(&graph, &mut InputRows { plan: &plan, batches }, &mut outputs, dataflow::Workers::ONE)?;
            let [output] = outputs;
            Ok::<_, Error>(output.rows)
        });
        let tuning = &self.cx.tuning;
        let is_full = |rows: &Decoder| rows.rows() >= tuning.batch_rows || rows.bytes() >= tuning.batch_bytes.0;
        let reading = async { Ok(ordered.input.read(tx, input, groups, is_full, sender).await?) };
        let ((), rows) = tokio::try_join!(reading, transforming)?;

        let encoding = made.clone();
        let mut rows = Drained::new(&sorting, rows, move |rows| Ok(encoding.encode(&rows)));
        let mut load = Load::begin(&made, tx, None).await?;
        while let Some(encoded) = rows.next().await? {
            load.write(encoded).await?;
        }
        load.finish().await?;
        Ok(made)
    }

    async fn temporary_table(&self, tx: &mut Transaction, output: &OpenOutput) -> Result<Table> {
        let ordered = self.ordered_plan(output);
        let name =
            TableName { schema: Some("pg_temp".to_owned()), table: format!("millrace_{}", ordered.input.name()) };
        Shape::create_shadow(&[&ordered.shape], tx, &name).await?;
        let mut problems = Vec::new();
        match (Shape { name, ..ordered.shape.clone() }).fit(tx, &self.plan.place(output.index), &mut problems).await? {
            Some(Fit::Fits(table)) => Ok(table.refusing_like(output.ordered_tables().1)),
            _ => Err(Error::Definition(problems)),
        }
    }
}

struct InputRows<'a> {
    plan: &'a Plan,
    batches: mpsc::Receiver<Batch>,
}

impl dataflow::Source for InputRows<'_> {
    type Error = Error;

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        Ok(self.batches.blocking_recv())
    }

    fn set_aside(&mut self, _: usize, _: &Batch, _: usize, error: std::sync::Arc<dataflow::Error>) -> Result<()> {
        Err(Error::Host(error.to_string()))
    }

    fn show_row(&self, batch: &Batch, row: usize) -> String {
        self.plan.show_row(batch, row)
    }
}
